//! Puts a problem's case together, axis by axis.

use tilecheck_interp::model::{Accumulator, Axis, Boundary, Case, Map, Op, Operand, Space, Type};

use super::Window;
use super::data::{Data, Types};

/// The operands' positions in [`Builder::dims`], and in [`Data::layouts`].
pub(super) const LHS: usize = 0;
pub(super) const RHS: usize = 1;
pub(super) const OUT: usize = 2;

/// A case as it is put together.
#[derive(Default)]
pub(super) struct Builder {
    space: Space,
    /// Each operand's dimensions, with their extents.
    pub dims: [Vec<(Map, u64)>; 3],
}

impl Builder {
    /// Adds an axis to the space, and as the next dimension of each of `operands`.
    pub fn axis(&mut self, name: impl Into<String>, size: usize, operands: &[usize]) -> Axis {
        let axis = self.space.push(name, size as u64);
        for &operand in operands {
            self.dims[operand].push((Map::of(axis), size as u64));
        }
        axis
    }

    /// Adds a position and a tap for each window, and the lhs's dimension that they read. The taps
    /// are also dimensions of the operands `taps_in`.
    pub fn windows(&mut self, windows: &[Window], taps_in: &[usize]) {
        for (index, window) in windows.iter().enumerate() {
            let position = self.axis(format!("o{index}"), window.output(), &[OUT]);
            let tap = self.axis(format!("r{index}"), window.size, taps_in);
            let map =
                Map::affine(&[(position, window.stride as u64), (tap, window.dilation as u64)]);
            self.dims[LHS].push((map.shifted(-(window.padding as i64)), window.input as u64));
        }
    }

    fn operand(&self, position: usize, ty: Type, data: &Data) -> Operand {
        let (dims, shape): (Vec<_>, Vec<_>) = self.dims[position].iter().cloned().unzip();
        let mut operand = Operand::new(dims);
        operand.strides = Some(data.layouts[position].strides(&shape, position == OUT));
        operand.shape = Some(shape);
        operand.ty = Some(ty);
        operand.boundary = (position == LHS).then_some(Boundary::Zero);
        operand
    }

    pub fn finish(self, op: Op, data: &Data) -> Case {
        let Types { input, accumulator, output } = data.types;
        let lhs = self.operand(LHS, input, data);
        let rhs = op.is_contraction().then(|| self.operand(RHS, input, data));
        let out = self.operand(OUT, output, data);
        let mut case = Case::new(op, self.space, lhs, rhs, out);
        case.kernel.accumulator = Accumulator::Registers;
        case.kernel.accumulate_in = Some(accumulator);
        case.seed = data.seed;
        case
    }
}
