//! What a kernel computes, in the words that its author uses.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;
use tilecheck_interp::model::{Accumulator, Axis, Boundary, Case, Map, Op, Operand, Space, Type};

/// A description of one launch, from which tilecheck can build the case that it must equal.
///
/// Implement it for a type of your own to check an operation that has no problem here.
pub trait Problem: Clone + std::fmt::Debug + Serialize + DeserializeOwned {
    /// The case. If it states no levels, the kernel may add its terms in any order.
    fn case(&self) -> Case;
}

impl Problem for Case {
    fn case(&self) -> Case {
        self.clone()
    }
}

/// A problem with a choice of the kernel's own, such as an algorithm or a tile size.
impl<P: Problem, Choice: Clone + std::fmt::Debug + Serialize + DeserializeOwned> Problem
    for (P, Choice)
{
    fn case(&self) -> Case {
        self.0.case()
    }
}

/// The types of a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Types {
    /// The inputs' type.
    pub input: Type,
    /// The narrowest type that the kernel adds in. Data is drawn so that every sum is exact in it.
    pub accumulator: Type,
    /// The output's type.
    pub output: Type,
}

impl Types {
    /// Everything in f32.
    pub const F32: Self = Self::new(Type::F32, Type::F32, Type::F32);

    /// These types.
    pub const fn new(input: Type, accumulator: Type, output: Type) -> Self {
        Self { input, accumulator, output }
    }
}

keywords! {
    /// How a buffer's strides follow from its shape. A launch's buffers give the strides.
    #[derive(Default)]
    Layout {
        /// Dense, with the last dimension fastest.
        #[default]
        RowMajor = "row-major",
        /// Dense, with the last two dimensions exchanged.
        Transposed = "transposed",
        /// With a gap after each row.
        Pitched = "pitched",
        /// With a stride of 0 along the first dimension. An output is row-major instead.
        Broadcast = "broadcast",
        /// With each row starting one element after the last. An output is row-major instead.
        Overlapping = "overlapping",
    }
}

impl Layout {
    fn strides(self, shape: &[u64], written: bool) -> Vec<u64> {
        let (rank, mut strides, mut step) = (shape.len(), vec![0; shape.len()], 1u64);
        let mut order: Vec<_> = (0..rank).rev().collect();
        if self == Self::Transposed && rank > 1 {
            order.swap(0, 1);
        }
        for (place, dim) in order.into_iter().enumerate() {
            strides[dim] = step;
            step = step.saturating_mul(shape[dim]);
            step = step.saturating_add(if self == Self::Pitched && place == 0 {
                1 + shape[dim] % 4
            } else {
                0
            });
        }
        match self {
            Self::Broadcast if !written && rank > 0 => strides[0] = 0,
            Self::Overlapping if !written && rank > 1 => strides[rank - 2] = 1,
            _ => {}
        }
        strides
    }
}

/// What every problem has besides its sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Data {
    /// Its types.
    pub types: Types,
    /// The layouts of the lhs, the rhs and the output.
    pub layouts: [Layout; 3],
    /// The seed of its values.
    pub seed: u64,
}

impl Default for Data {
    fn default() -> Self {
        Self { types: Types::F32, layouts: Default::default(), seed: 0 }
    }
}

/// A case as it is put together: a space, and each operand's dimensions with their extents.
#[derive(Default)]
struct Builder {
    space: Space,
    dims: [Vec<(Map, u64)>; 3],
}

const LHS: usize = 0;
const RHS: usize = 1;
const OUT: usize = 2;

impl Builder {
    fn axis(&mut self, name: impl Into<String>, size: usize, operands: &[usize]) -> Axis {
        let axis = self.space.push(name, size as u64);
        operands.iter().for_each(|&operand| self.dims[operand].push((Map::of(axis), size as u64)));
        axis
    }

    fn windows(&mut self, windows: &[Window], taps_in: &[usize]) {
        for (index, window) in windows.iter().enumerate() {
            let position = self.axis(format!("o{index}"), window.output(), &[OUT]);
            let tap = self.axis(format!("r{index}"), window.size, taps_in);
            let map =
                Map::affine(&[(position, window.stride as u64), (tap, window.dilation as u64)]);
            self.dims[LHS].push((map.shifted(-(window.padding as i64)), window.input as u64));
        }
    }

    fn finish(self, op: Op, data: &Data) -> Case {
        let operand = |role: usize, ty| {
            let (dims, shape): (Vec<_>, Vec<_>) = self.dims[role].iter().cloned().unzip();
            let mut operand = Operand::new(dims);
            operand.strides = Some(data.layouts[role].strides(&shape, role == OUT));
            (operand.shape, operand.ty, operand.boundary) =
                (Some(shape), Some(ty), Some(Boundary::Zero).filter(|_| role == LHS));
            operand
        };
        let Types { input, accumulator, output } = data.types;
        let (lhs, rhs, out) = (
            operand(LHS, input),
            op.is_contraction().then(|| operand(RHS, input)),
            operand(OUT, output),
        );
        let mut case = Case::new(op, self.space, lhs, rhs, out);
        (case.kernel.accumulator, case.kernel.accumulate_in, case.seed) =
            (Accumulator::Registers, Some(accumulator), data.seed);
        case
    }
}

/// `out[b, m, n] = Σ lhs[b, m, k] · rhs[b, k, n]`
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Matmul {
    /// The number of products.
    pub batch: usize,
    /// Rows.
    pub m: usize,
    /// Columns.
    pub n: usize,
    /// The terms of a cell.
    pub k: usize,
    /// Its types, layouts and seed.
    pub data: Data,
}

impl Matmul {
    /// One dense product, in f32.
    pub fn new(m: usize, n: usize, k: usize) -> Self {
        Self { batch: 1, m, n, k, data: Data::default() }
    }
}

impl Problem for Matmul {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("b", self.batch, &[LHS, RHS, OUT]);
        builder.axis("m", self.m, &[LHS, OUT]);
        builder.axis("k", self.k, &[LHS, RHS]);
        builder.axis("n", self.n, &[RHS, OUT]);
        builder.finish(Op::SumProd, &self.data)
    }
}

/// A window along one spatial axis: tap `r` of position `o` reads `o·stride + r·dilation − padding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Window {
    /// The input's extent.
    pub input: usize,
    /// The taps.
    pub size: usize,
    /// The step between positions.
    pub stride: usize,
    /// The step between taps.
    pub dilation: usize,
    /// The padding on each side.
    pub padding: usize,
}

impl Window {
    /// A window of `size` taps that moves by one, with no padding.
    pub fn new(input: usize, size: usize) -> Self {
        Self { input, size, stride: 1, dilation: 1, padding: 0 }
    }

    /// The output's extent: the positions at which the window fits the padded input.
    pub fn output(&self) -> usize {
        let padded = self.input.saturating_add(self.padding.saturating_mul(2));
        let room = padded.checked_sub(
            self.size.saturating_sub(1).saturating_mul(self.dilation).saturating_add(1),
        );
        room.and_then(|room| room.checked_div(self.stride)).map_or(0, |steps| steps + 1)
    }
}

/// A convolution with channels last. The input is `[batch, spatial.., groups · inputs]`, the
/// weights are `[groups · outputs, taps.., inputs]` and the output is
/// `[batch, spatial.., groups · outputs]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conv {
    /// The number of images.
    pub batch: usize,
    /// The groups of channels.
    pub groups: usize,
    /// Input channels in a group.
    pub inputs: usize,
    /// Output channels in a group.
    pub outputs: usize,
    /// The window along each spatial axis.
    pub windows: Vec<Window>,
    /// Its types, layouts and seed.
    pub data: Data,
}

impl Conv {
    /// One dense, ungrouped convolution, in f32.
    pub fn new(inputs: usize, outputs: usize, windows: Vec<Window>) -> Self {
        Self { batch: 1, groups: 1, inputs, outputs, windows, data: Data::default() }
    }
}

impl Problem for Conv {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("b", self.batch, &[LHS, OUT]);
        builder.windows(&self.windows, &[RHS]);
        let (group, output) =
            (builder.axis("g", self.groups, &[]), builder.axis("co", self.outputs, &[]));
        let input = builder.axis("ci", self.inputs, &[RHS]);
        let grouped = |inner, size: usize| {
            (
                Map::disjoint(&[(group, size as u64), (inner, 1)]),
                self.groups.saturating_mul(size) as u64,
            )
        };
        builder.dims[LHS].push(grouped(input, self.inputs));
        builder.dims[RHS].insert(0, grouped(output, self.outputs));
        builder.dims[OUT].push(grouped(output, self.outputs));
        builder.finish(Op::SumProd, &self.data)
    }
}

/// A pooling with channels last: `[batch, spatial.., channels]`. Padding adds nothing to a cell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pool {
    /// `Sum`, `Prod`, `Min` or `Max`.
    pub op: Op,
    /// The number of images.
    pub batch: usize,
    /// The channels.
    pub channels: usize,
    /// The window along each spatial axis.
    pub windows: Vec<Window>,
    /// Its types, layouts and seed.
    pub data: Data,
}

impl Pool {
    /// One dense pooling, in f32.
    pub fn new(op: Op, channels: usize, windows: Vec<Window>) -> Self {
        Self { op, batch: 1, channels, windows, data: Data::default() }
    }
}

impl Problem for Pool {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("b", self.batch, &[LHS, OUT]);
        builder.windows(&self.windows, &[]);
        builder.axis("c", self.channels, &[LHS, OUT]);
        builder.finish(self.op, &self.data)
    }
}

/// A nearest-neighbour resize along one axis: `out[o, c] = lhs[floor(o · input / output), c]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resize {
    /// The input's rows.
    pub input: usize,
    /// The output's rows.
    pub output: usize,
    /// The channels.
    pub channels: usize,
    /// Its types, layouts and seed.
    pub data: Data,
}

impl Resize {
    /// One dense resize of one channel, in f32.
    pub fn new(input: usize, output: usize) -> Self {
        Self { input, output, channels: 1, data: Data::default() }
    }
}

impl Problem for Resize {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        let row = builder.axis("o", self.output, &[OUT]);
        builder.dims[LHS].push((
            Map::affine(&[(row, self.input as u64)]).over(self.output as u64),
            self.input as u64,
        ));
        builder.axis("c", self.channels, &[LHS, OUT]);
        builder.finish(Op::Copy, &self.data)
    }
}

/// A reduction of the middle axis: from `[outer, length, inner]` to `[outer, 1, inner]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reduce {
    /// `Sum`, `Prod`, `Min` or `Max`.
    pub op: Op,
    /// The extent before the axis.
    pub outer: usize,
    /// The axis's extent.
    pub length: usize,
    /// The extent after it.
    pub inner: usize,
    /// Its types, layouts and seed.
    pub data: Data,
}

impl Reduce {
    /// One dense reduction of each of `outer` rows, in f32.
    pub fn new(op: Op, outer: usize, length: usize) -> Self {
        Self { op, outer, length, inner: 1, data: Data::default() }
    }
}

impl Problem for Reduce {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("outer", self.outer, &[LHS, OUT]);
        builder.axis("k", self.length, &[LHS]);
        builder.dims[OUT].push((Map::default(), 1));
        builder.axis("inner", self.inner, &[LHS, OUT]);
        builder.finish(self.op, &self.data)
    }
}
