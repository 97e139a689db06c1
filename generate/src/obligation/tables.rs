//! The obligations on an operand's table.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Combine, Indexing};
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
        table.longest_run() <= plan.extents[axis]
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
