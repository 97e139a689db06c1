//! The plain schedule of a case that states none.

use super::facts::Plan;
use crate::model::{
    Axis, Bind, Case, Chain, Field, IndexTable, Indexing, Map, Method, Operand, TableBy,
};
use crate::point::{Cuboid, Point};

/// Cubes that every device allows along a dimension.
const CUBES: u64 = 65_535;

/// Gives each line of the output a leaf, which takes the whole contraction in order.
pub(super) fn schedule(case: &mut Case) {
    let space = &case.space;
    let placed = |axis| case.inputs().any(|(_, input)| input.placed_axis() == Some(axis));
    let tables: Vec<_> = case.inputs().filter_map(|(_, input)| input.table()).collect();
    let tables = || tables.iter();
    let is_ranged = |table: &IndexTable, axis| {
        table.by == TableBy::Walk && table.indexing == Indexing::Run(axis)
    };
    let mut leaf = Vec::new();
    // The axes of each level, last first: the cubes, the walk of the tables' keys, and the walk.
    let mut cubes = Vec::new();
    let mut keys = Vec::new();
    let mut walked = Vec::new();
    for axis in space.axes().filter(|&axis| !placed(axis)).rev() {
        let lined = case.operands().filter(|(_, each)| each.logical_axes().last() == Some(&axis));
        let width = |each: &Operand| each.width.max(each.packed.map_or(1, Field::per_word));
        let line = lined.map(|(_, each)| u64::from(width(each))).max().unwrap_or(1);
        let outer_scales = outer_scale_maps(case, axis);
        // A leaf reads a level of scales past the first once, so it must lie under one of each.
        let holds_lines = |map: &Map| map.divides_by().is_multiple_of(line) && map.terms.len() == 1;
        let line = if outer_scales.clone().all(holds_lines) { line } else { 1 };
        let key = tables().flat_map(|table| &table.keys).find(|&&(key, _)| key == axis);
        let kept = case.out.spans(axis);
        if let Some(&(_, positions)) = key {
            leaf.push((axis, positions));
            keys.push(axis);
        } else if kept
            || space[axis].dynamic
            || tables().any(|table| is_ranged(table, axis))
            || outer_scales.count() > 0
        {
            leaf.push((axis, line));
            let fits_the_grid = kept && cubes.len() < 3 && space[axis].size <= CUBES;
            let run = tables().any(|table| table.indexing.axis() == axis);
            if fits_the_grid && !run { cubes.push(axis) } else { walked.push(axis) }
        }
    }
    let mut chain = Chain::leaf(&leaf);
    chain.leaf.reverse();
    let staged = case.inputs().any(|(_, input)| input.stage > 0);
    let within = tables().any(|table| table.walk_within);
    let ordered = |axes: Vec<Axis>| axes.into_iter().rev().collect::<Vec<_>>();
    if staged || within || !walked.is_empty() {
        chain = chain.then(Method::WalkEvery(ordered(walked)));
    }
    if !keys.is_empty() {
        chain = chain.then(Method::WalkEvery(ordered(keys)));
    }
    case.levels = vec![chain.then(Method::Cubes(ordered(cubes)))];

    // The DSL's leaves want the lhs to end with a contracted axis. This changes no order of terms.
    if case.lhs.axes.is_none() && case.lhs.width == 1 && case.op.is_contraction() {
        let mut axes = case.lhs.logical_axes();
        if axes.last().is_some_and(|&axis| case.out.spans(axis)) {
            axes.sort_by_key(|&axis| !case.out.spans(axis));
            case.lhs.axes = Some(axes);
        }
    }
}

/// The maps that `axis` moves, in each level of scales past the first.
fn outer_scale_maps(case: &Case, axis: Axis) -> impl Iterator<Item = &Map> + Clone {
    let outer = case.inputs().flat_map(|(_, input)| input.scales.iter().skip(1));
    outer.flat_map(|scale| &scale.dims).filter(move |map| map.axes().any(|each| each == axis))
}

/// Binds directly each operand whose stated boundary is needed, and which the launcher drops.
/// Returns whether there was one.
pub(super) fn keep_boundaries(plan: &Plan, case: &mut Case) -> bool {
    let space = Cuboid::new(Point::default(), &plan.extents);
    let mut changed = false;
    for layout in plan.buffers() {
        let dropped = layout.coordinates.iter().any(|each| {
            let outside = each.side(&space.last, Default::default()).is_ne();
            each.compiled != each.stated && (outside || each.indexing.is_some())
        });
        let Some(operand) = case.operand_mut(layout.role) else { continue };
        let buffer = match layout.level {
            Some(level) => &mut operand.scales[level],
            None => operand,
        };
        if buffer.boundary.is_some() && buffer.bind == Bind::Launcher && dropped {
            buffer.bind = Bind::Spec;
            changed = true;
        }
    }
    changed
}
