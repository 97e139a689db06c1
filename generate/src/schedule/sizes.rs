//! The sizes at the two ends of a chain: the leaf's tile, and the space's extents.

use tilecheck_interp::model::{Axis, Case, Fragment, Op};
use tilecheck_interp::point::Point;

use super::builder::{Builder, Roles};
use crate::Draw;

/// The most cells of the output in a software leaf, and the most terms for each.
const LEAF_CELLS: u64 = 12;
const LEAF_TERMS: u64 = 18;

/// The leaf of `steps` matrix instructions along the sum.
pub(super) fn fragment_leaf(
    roles: &Roles,
    grain: &Point,
    fragment: Fragment,
    steps: u64,
    draw: &Draw,
) -> Point {
    let [rows, columns, depth] = fragment.shape.map(u64::from);
    let mut leaf = *grain;
    if let Some(row) = roles.row() {
        leaf[row] = rows;
    }
    let column_axes = &roles.kept[roles.kept.len().saturating_sub(roles.columns)..];
    for (axes, size) in [(column_axes, columns), (&roles.summed, depth * steps)] {
        match *axes {
            [] => {}
            [only] => leaf[only] = size,
            [.., outer, inner] => {
                leaf[outer] = grain[outer].max(if draw.sticky("two blocks", 25) { 2 } else { 1 });
                leaf[inner] = size.div_ceil(leaf[outer]);
            }
        }
    }
    leaf
}

/// A small leaf of whole lines.
pub(super) fn software_leaf(case: &Case, roles: &Roles, grain: &Point, draw: &mut Draw) -> Point {
    let mut leaf = *grain;
    let holds_batches =
        !case.kernel.accumulator.is_promoted() || draw.sticky("batch in the leaf", 8);
    for (from_last, &axis) in roles.kept.iter().rev().enumerate() {
        let is_row_or_column = from_last <= roles.columns;
        let size = if is_row_or_column {
            draw.pick(&[1, 1, 2, 2, 3, 4])
        } else if holds_batches {
            draw.pick(&[1, 1, 1, 2])
        } else {
            1
        };
        if leaf.volume(&roles.kept) * size <= LEAF_CELLS {
            leaf[axis] *= size;
        }
    }
    // A copy's leaf sums nothing.
    if case.op == Op::Copy {
        return leaf;
    }
    for &axis in roles.summed.iter().rev().filter(|axis| !roles.ranged.contains(axis)) {
        let size = draw.pick(&[1, 2, 2, 3, 3, 4]);
        if leaf.volume(&roles.summed) * size <= LEAF_TERMS {
            leaf[axis] *= size;
        }
    }
    leaf
}

/// Gives each axis its extent under a finished chain.
pub(super) fn extents(case: &mut Case, builder: &mut Builder, grain: &Point) {
    for axis in case.space.axes() {
        case.space[axis].size = if builder.roles.placed.contains(&axis) {
            builder.draw.within(1..=4)
        } else if builder.is_open(axis) {
            // No level takes every tile, so the axis is exactly what the counted levels cover.
            builder.tile[axis]
        } else {
            tiled_extent(case, builder, axis, grain[axis])
        };
    }
}

/// An extent of up to three of the outermost tiles, the last of which may be cut short.
fn tiled_extent(case: &Case, builder: &mut Builder, axis: Axis, grain: u64) -> u64 {
    let tile = builder.tile[axis];
    let percent = ragged_percent(case, builder.roles, axis);
    let draw = &mut *builder.draw;
    let tiles = draw.pick(&[1, 2, 2, 3]);
    let is_ragged = draw.sticky(&format!("ragged {}", case.space[axis].name), percent)
        && (grain == 1 || draw.chance(30));
    if is_ragged { draw.ragged(tile / grain.min(tile), tiles) * grain } else { tile * tiles }
}

/// How often an axis ends inside a tile.
fn ragged_percent(case: &Case, roles: &Roles, axis: Axis) -> u64 {
    // A ragged sum is right only where the last tile's surplus reads as the identity.
    let is_bare = case.lhs.dims.iter().any(|map| map.identity() == Some(axis));
    let surplus_is_masked = case.op == Op::SumProd || (case.op.is_reduction() && is_bare);
    if roles.summed.contains(&axis) && !surplus_is_masked {
        5
    } else if case.kernel.accumulator.has_fragments() {
        12
    } else {
        50
    }
}
