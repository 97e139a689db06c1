//! Questions about a plan that the conditions of several findings ask.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Boundary};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::plan::level::{Cut, Level, Scope};
use tilecheck_interp::plan::table::Entry;
use tilecheck_interp::point::Point;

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

/// Whether an operand is sure to mask every point past the end of `axis`.
fn masks_past_the_end(plan: &Plan, layout: &Layout, axis: Axis) -> bool {
    let mut first_past = Point::default();
    first_past[axis] = plan.extents[axis];
    layout.coordinates.iter().any(|coordinate| {
        let follows_axis = coordinate.map.axes().any(|own| own == axis);
        if !follows_axis || coordinate.compiled != Boundary::Zero {
            return false;
        }
        match (&layout.table, coordinate.indexing) {
            (Some(table), Some(_)) => table.longest_run() <= plan.extents[axis],
            (None, _) | (_, None) => coordinate.side(&first_past, Entry::default()).is_gt(),
        }
    })
}

/// The ragged contracted axes that no input masks.
pub fn unmasked_sums(plan: &Plan) -> impl Iterator<Item = Axis> + '_ {
    ragged(plan, &plan.contracted)
        .filter(|&axis| !plan.inputs.iter().any(|input| masks_past_the_end(plan, input, axis)))
}

/// The ragged axes of the output that it does not mask. A workspace has none, since its second
/// launch writes only the space.
pub fn unmasked_stores(plan: &Plan) -> impl Iterator<Item = Axis> + '_ {
    let writes_whole_tiles = !plan.case().kernel.combine.has_second_launch();
    ragged(plan, &plan.kept)
        .filter(move |&axis| writes_whole_tiles && !masks_past_the_end(plan, &plan.out, axis))
}

/// Whether `axis` is the outermost of a dimension of the output, as `mb` is of `2*mb + m`.
pub fn leads_its_dimension(plan: &Plan, axis: Axis) -> bool {
    plan.out.coordinates.iter().any(|coordinate| coordinate.map.axes().next() == Some(axis))
}

/// Whether some input has `axis` alone as a coordinate, and not only in a window such as `o + r`.
pub fn is_bare(plan: &Plan, axis: Axis) -> bool {
    let mut coordinates = plan.inputs.iter().flat_map(|input| &input.coordinates);
    coordinates.any(|coordinate| coordinate.map.identity() == Some(axis))
}

/// Whether the kernel tests an operand's accesses against a boundary or a table's run.
pub fn is_masked(layout: &Layout) -> bool {
    !layout.checks.is_empty() || layout.table.is_some()
}
