//! The leaf of a copy, in each of the calls that the DSL has for one.

use cubecl::ir::ElemType;
use cubecl::prelude::*;
use cubecl::std::tensor::layout::CoordsDyn;
use cubecl::tile::space::{ComputeScope, Coverage};
use cubecl::tile::{Level, Tile};
use tilecheck_interp::model::{Case, CopyBy, Type};

use super::reading::{is_packed_at_the_leaf, is_scaled_at_the_leaf, stage_decodes};
use crate::convert::{self, Unserved};

/// The call that makes a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CopyCall {
    /// `copy_from`, which the whole cube does together.
    Plain,
    /// `copy_cast_from`, which the holder of the tile does.
    Cast,
    /// `dequantize_from`, which the holder of the tile does.
    Dequantize,
    /// `decoded`, whose lines the cube's units take in turn. They are of this type and width.
    Decoded(ElemType, usize),
    /// `view` and `view_mut`, through which each unit copies every cell. They are of these types.
    Views(ElemType, ElemType),
    /// `product`, of the values and their one scale.
    Product,
}

impl CopyCall {
    /// The call for a copy into `to`: the type of a workspace or a carry, or else the output's.
    pub(super) fn of(case: &Case, to: Type, levels: &[Level]) -> Result<Self, Unserved> {
        let source = &case.lhs;
        let decoded = source.stage_type.filter(|_| stage_decodes(case, source));
        let from = convert::element(decoded.unwrap_or(source.element()));
        let to = convert::element(to);
        let whole_cube = levels.iter().map(Level::coverage).all(|coverage| {
            matches!(coverage, Coverage::Walk | Coverage::Distribute(ComputeScope::Cube))
        });
        let is_packed = is_packed_at_the_leaf(case, source);
        Ok(match case.kernel.copy {
            CopyBy::Decoded => Self::Decoded(to, case.out.width as usize),
            CopyBy::Units => Self::Views(from, to),
            CopyBy::Product => Self::Product,
            CopyBy::Tile if is_scaled_at_the_leaf(case, source) => Self::Dequantize,
            CopyBy::Tile if is_packed && !whole_cube => Self::Dequantize,
            CopyBy::Tile if whole_cube && (is_packed || from == to) => Self::Plain,
            CopyBy::Tile => Self::Cast,
            other => return Err(Unserved::new("copy", other)),
        })
    }
}

#[cube]
fn copy_lines<Value: Float, Width: Size>(out: &mut Tile, source: &Tile) {
    let space = source.space();
    let row = comptime!(space.extent_at(space.rank() - 1)) / Width::value();
    let decoded = source.decoded::<Value, Width>();
    let mut lines = out.flat_mut::<Value, Width>();
    for line in range_stepped(UNIT_POS as usize, lines.shape(), CUBE_DIM as usize) {
        lines.write(line, decoded.read(line / row, line % row));
    }
}

/// The units of the cube take the decoded lines of `source` in turn.
#[cube]
pub fn copy_decoded(
    out: &mut Tile,
    source: &Tile,
    #[comptime] element: ElemType,
    #[comptime] width: usize,
) {
    let define!(Value) = element;
    let size!(Width) = width;
    copy_lines::<Value, Width>(out, source);
}

/// This unit copies every cell of `source`.
#[cube]
pub fn copy_cells(
    out: &mut Tile,
    source: &Tile,
    #[comptime] from: ElemType,
    #[comptime] to: ElemType,
) {
    let define!(Source) = from;
    let define!(Target) = to;
    let space = source.space();
    let extents = comptime!(space.axes().map(|axis| space.extent(axis) as u32).collect::<Vec<_>>());
    let read = source.view::<Source, Const<1>>();
    let mut write = out.view_mut::<Target, Const<1>>();
    for cell in 0..comptime!(extents.iter().product::<u32>()) {
        let mut at = CoordsDyn::new();
        #[unroll]
        for dim in 0..comptime!(extents.len()) {
            let finer = comptime!(extents[dim + 1..].iter().product::<u32>());
            at.push(cell / finer % comptime!(extents[dim]));
        }
        write.write_checked(at.clone(), Vector::cast_from(read.read_checked(at)));
    }
}
