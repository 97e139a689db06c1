//! How the DSL takes a tile's axes for a batch of matrices (space/matrix.rs).

use super::tile::Tile;
use super::{Refusal, Verdict, require};
use crate::model::Axis;

/// A tile's axes as a batch of matrices: those of the batch, of the rows and of the columns.
pub type Groups<'a> = [&'a [Axis]; 3];

/// The groups of an accumulator (space/matrix.rs:75). Its columns are its last axis, and the axes
/// before that which the lhs lacks. The axis before those is its rows.
pub(super) fn output_groups<'a>(out: &Tile<'a>, lhs: &Tile) -> Groups<'a> {
    let axes = out.axes;
    let mut first_column = axes.len().saturating_sub(1);
    while first_column > 1 && !lhs.spans(axes[first_column - 1]) {
        first_column -= 1;
    }
    let row = first_column.saturating_sub(1);
    [&axes[..row], &axes[row..first_column], &axes[first_column..]]
}

/// The rows and the columns of an accumulator.
pub(super) fn output_size(out: &Tile, lhs: &Tile) -> [u64; 2] {
    let [_, rows, columns] = output_groups(out, lhs);
    [rows, columns].map(|axes| out.extents.volume(axes))
}

/// A tile's last axes grouped into a matrix of this size, if any are (space/matrix.rs:125). The DSL
/// goes by their extents alone.
pub(super) fn groups<'a>(tile: &Tile<'a>, [rows, columns]: [u64; 2]) -> Option<Groups<'a>> {
    let split_off = |axes: &'a [Axis], volume| {
        let mut splits = (0..=axes.len()).rev().map(|at| axes.split_at(at));
        splits.find(|(_, last)| tile.extents.volume(last) == volume)
    };
    let (rest, columns) = split_off(tile.axes, columns)?;
    let (batch, rows) = split_off(rest, rows)?;
    Some([batch, rows, columns])
}

/// [`groups`] for a tile that may lie transposed. The groups are those of the matrix as it is used.
pub(super) fn oriented_groups<'a>(
    tile: &Tile<'a>,
    [rows, columns]: [u64; 2],
    is_transposed: bool,
) -> Option<Groups<'a>> {
    if is_transposed {
        groups(tile, [columns, rows]).map(|[batch, columns, rows]| [batch, rows, columns])
    } else {
        groups(tile, [rows, columns])
    }
}

/// What a view of a tile as a batch of matrices refuses (`TileMatrix::batch`).
pub(super) fn require_view(tile: &Tile, [batch, rows, columns]: Groups) -> Verdict {
    // tile/kind/memory/view/matrix.rs:71
    let is_long = |axis: &Axis| tile.extents[*axis] > 1;
    let edges = [rows, columns].map(|group| group.iter().copied().rfind(is_long));
    let mut reached = tile.load.iter().filter(|(axis, run)| *run > 1 && is_long(axis));
    require(
        reached.all(|&(axis, _)| edges.contains(&Some(axis))),
        Refusal::Leaf("a matrix's lines lie along its rows or its columns"),
    )?;
    // tile/kind/memory/view/matrix.rs:186 looks each batch axis up among the coordinates. Axes of
    // one position at the batch's end count as rows (space/matrix.rs:146).
    let batch_axes = batch.iter().rposition(|&axis| tile.extents[axis] > 1).map_or(0, |at| at + 1);
    require(
        batch_axes <= tile.maps.len(),
        Refusal::Leaf("a matrix has no more batch axes than its buffer has dimensions"),
    )?;
    tile.require_addressable_lines()
}
