//! Questions about a plan that the conditions of several findings ask.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Boundary, Indexing, Operand};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::level::{Cut, Level, Scope};
use tilecheck_interp::plan::table::Entry;
use tilecheck_interp::point::{Cuboid, Point};

/// A level's cuts along the output's axes.
pub fn kept_cuts<'a>(plan: &'a Plan, level: &'a Level) -> impl Iterator<Item = &'a Cut> {
    level.cuts.iter().filter(|cut| plan.kept.contains(&cut.axis))
}

/// The levels inside a promoted accumulator, each with its depth.
pub fn under_accumulator(plan: &Plan) -> impl Iterator<Item = (usize, &Level)> {
    let opened = plan.promoted_at.unwrap_or(usize::MAX);
    plan.levels().iter().enumerate().skip(opened)
}

/// The levels inside a promoted accumulator that deal their tiles to cubes, planes or units.
pub fn dealt_under_accumulator(plan: &Plan) -> impl Iterator<Item = (usize, &Level)> {
    under_accumulator(plan).filter(|(_, level)| level.scope != Scope::Walk)
}

/// Which of a cut's tiles holds `point`. The cut is one of level `depth`.
pub fn tile_holding(plan: &Plan, depth: usize, cut: &Cut, point: &Point) -> u64 {
    let outer_cuts = plan.levels()[..depth].iter().filter_map(|level| level.cut(cut.axis));
    let within_box = outer_cuts.fold(point[cut.axis], |position, outer| position % outer.tile);
    within_box / cut.tile
}

/// The extents of a box at `depth`: of the space at 0, and of a leaf below the last level.
pub fn box_at(plan: &Plan, depth: usize) -> Point {
    plan.levels().get(depth).map_or(plan.partitioning.leaf, |level| level.handed)
}

/// The row-major position of `point` in its leaf, counted over `axes`.
pub fn position_in_leaf(plan: &Plan, axes: &[Axis], point: &Point) -> u64 {
    let leaf = &plan.partitioning.leaf;
    axes.iter().fold(0, |position, &axis| position * leaf[axis] + point[axis] % leaf[axis])
}

/// Those of `axes` that a leaf has more than one position of.
pub fn moving(plan: &Plan, axes: &[Axis]) -> Vec<Axis> {
    axes.iter().copied().filter(|&axis| plan.partitioning.leaf[axis] > 1).collect()
}

/// Those of `axes` along which the last tile passes the end of the space.
pub fn ragged<'a>(plan: &'a Plan, axes: &'a [Axis]) -> impl Iterator<Item = Axis> + 'a {
    let overhanging = axes.iter().copied().filter(|&axis| plan.partitioning.overhangs(axis));
    overhanging.filter(|&axis| plan.hull()[axis] > plan.extents[axis])
}

/// Whether the kernel tests an operand's accesses against a boundary or a table's run.
pub fn is_masked(layout: &Layout) -> bool {
    !layout.checks.is_empty() || layout.table.is_some()
}

/// Whether a coordinate reads zero outside its buffer, or is stated to. A stated boundary that the
/// launcher drops reaches the faults of masks as soon as `zero-boundary-dropped` is mended.
pub fn is_to_read_zero(operand: &Operand, coordinate: &Coordinate) -> bool {
    operand.boundary == Some(Boundary::Zero) || coordinate.compiled == Boundary::Zero
}

/// Whether a table's entry names a coordinate's position.
pub fn is_routed(coordinate: &Coordinate) -> bool {
    matches!(coordinate.indexing, Some(Indexing::Coordinate(_)))
}

/// Whether a coordinate can be outside its buffer, or its run, at some point of `region`.
pub fn may_leave(coordinate: &Coordinate, region: &Cuboid) -> bool {
    let is_outside = |corner| coordinate.side(corner, Entry::default()).is_ne();
    coordinate.indexing.is_some() || is_outside(&region.first) || is_outside(&region.last)
}

/// The extents of one of an input's loads: a line, or the finest of its stored tiles.
pub fn load_extents(input: &Operand) -> Vec<(Axis, u64)> {
    let mut values = u64::from(input.width);
    if input.stored_tiles.is_empty() {
        return input.logical_axes().last().map(|&axis| (axis, values)).into_iter().collect();
    }
    let mut extents = Vec::new();
    for &(axis, tile) in &input.stored_tiles {
        let taken = tile.min(values).max(1);
        extents.push((axis, taken));
        values /= taken;
    }
    extents
}

/// An operand's axes in the order of its dimensions.
pub fn stored_axes(layout: &Layout) -> Vec<Axis> {
    layout.coordinates.iter().flat_map(|each| each.map.axes()).collect()
}
