//! The obligations on an operand's table.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Boundary, Combine, Indexing, TableBy};
use tilecheck_interp::plan::Start;

pub(super) fn keys(plan: &Plan) -> bool {
    plan.tables().all(|(_, table)| {
        table.stated.keys.iter().all(|&(key, positions)| {
            match table.level.and_then(|level| plan.levels()[level].cut(key)) {
                Some(cut) => cut.tile == positions,
                None => positions >= plan.extents[key],
            }
        })
    })
}

pub(super) fn run_length(plan: &Plan) -> bool {
    plan.tables().all(|(_, table)| {
        let Indexing::Run(axis) = table.stated.indexing else { return true };
        // A window may be longer than its axis, unless a walk steps through it.
        let is_a_bare_window = table.starts.is_some() && table.walk().is_none();
        is_a_bare_window || table.longest_run() <= plan.extents[axis]
    })
}

pub(super) fn routed_in_range(plan: &Plan) -> bool {
    plan.case().inputs().all(|(_, input)| {
        let Some(table) = input.index.as_ref().filter(|table| table.by == TableBy::Walk) else {
            return true;
        };
        let Indexing::Coordinate(axis) = table.indexing else { return true };
        let is_inside = |&entry: &u32| u64::from(entry) < plan.case().space[axis].size;
        input.boundary != Some(Boundary::Zero) || table.entries.iter().all(is_inside)
    })
}

pub(super) fn covering(plan: &Plan) -> bool {
    plan.case().inputs().flat_map(|(_, input)| input.with_scales()).all(|operand| {
        let Some(table) = operand.pages.as_ref().filter(|table| table.covering) else {
            return true;
        };
        let mut dims = operand.dims.iter().zip(operand.shape.iter().flatten());
        let page = dims.find(|(map, _)| map.identity() == Some(table.position));
        let positions = page.map_or(0, |(_, page)| page.saturating_mul(table.columns));
        table.rows() >= plan.extents[table.sequence] && positions >= plan.extents[table.position]
    })
}

pub(super) fn empty_walks(plan: &Plan) -> bool {
    let into_bare_slabs = plan.case().kernel.combine == Combine::Workspace && !plan.adds_in_place();
    if plan.start() != Start::Poison && !into_bare_slabs {
        return true;
    }
    // An accumulator that is opened outside the walk is drained however few steps that takes.
    let mut walks = plan.tables().filter_map(|(_, table)| table.walk());
    walks.all(|walk| plan.promoted_at.is_some_and(|opened| opened <= walk))
}
