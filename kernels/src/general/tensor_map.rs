//! The descriptor through which the tensor memory accelerator moves an operand's boxes.

use cubecl::prelude::*;
use cubecl::tile::launch::{Delivery, TmaBox};
use cubecl::tile::{Axis, StageStorage, TileArgLaunch};
use tilecheck_interp::model::{self, Case, Operand, Role};

use super::program::Program;
use crate::convert::{self, Unserved};
use crate::{Buffer, Failure};

/// A descriptor has three dimensions: batches, rows and columns.
#[derive(Clone, Debug)]
pub struct Descriptor {
    pub axes: Vec<Axis>,
    pub shape: [usize; 3],
    pub strides: [usize; 3],
    /// The extents of the box that one copy moves.
    pub tile: [usize; 3],
    pub swizzle: TensorMapSwizzle,
}

/// Three numbers, from two and the one that goes before them.
fn with_batch(numbers: impl IntoIterator<Item = usize>, batch: usize) -> Option<[usize; 3]> {
    match numbers.into_iter().collect::<Vec<_>>()[..] {
        [rows, columns] => Some([batch, rows, columns]),
        [batches, rows, columns] => Some([batches, rows, columns]),
        _ => None,
    }
}

impl Descriptor {
    /// The descriptor of an operand, if it is delivered by one.
    pub fn of(
        case: &Case,
        program: &Program,
        role: Role,
        operand: &Operand,
    ) -> Result<Option<Self>, Failure> {
        if operand.delivery != model::Delivery::Tma {
            return Ok(None);
        }
        let unserved = || Unserved::new("tensor map of", role);
        let (depth, storage) = match (role, operand.stage_at, &program.shared_box) {
            (Role::Out, _, Some(shared)) => (shared.opens_at, StageStorage::Strided),
            (_, Some(level), _) => (level + 1, convert::stage_storage(operand)?),
            (_, None, _) => return Err(unserved().into()),
        };
        let axes = convert::axes(&operand.logical_axes());
        let mut moved = convert::concrete(&case.space).subspace(&axes);
        for level in &convert::partitioning(case).levels()[..depth] {
            moved = level.child(&moved);
        }
        Delivery::Tma.moves(&moved)?;
        let swizzle = storage.tma_swizzle(&moved, 1, operand.element().bits())?;

        let stated = |numbers: &Option<Vec<u64>>| -> Vec<usize> {
            numbers.iter().flatten().map(|&number| number as usize).collect()
        };
        let shape = with_batch(stated(&operand.shape), 1).ok_or_else(unserved)?;
        let strides = stated(&operand.strides);
        let matrix = shape[1] * strides.first().unwrap_or(&0);
        let strides = with_batch(strides, matrix).ok_or_else(unserved)?;
        let tile =
            with_batch(axes.iter().map(|&axis| moved.extent(axis)), 1).ok_or_else(unserved)?;
        Ok(Some(Self { axes, shape, strides, tile, swizzle }))
    }

    /// The operand's extents, as the DSL takes them.
    pub fn extents(&self) -> TmaBox {
        let [batches, rows, cols] = self.shape.map(|extent| extent as u32);
        TmaBox { rows, cols, batch: (self.axes.len() == 3).then_some(batches), transposed: false }
    }

    pub(super) fn arg(&self, buffer: &Buffer) -> TileArgLaunch {
        let tensor = buffer.laid_out(self.shape.into(), self.strides.into()).arg();
        let boxes = TiledArgs { tile_size: self.tile.into() };
        let map = TensorMapArg::new(boxes, tensor, buffer.element()).with_swizzle(self.swizzle);
        TileArgLaunch::tensor_map(map, &self.axes, self.extents())
    }
}
