//! The obligations on how a sum is continued, and on how its parts reach the output.

use std::ops::Range;

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Accumulator, Combine, CopyBy, Monoid, Op, Verb};
use tilecheck_interp::plan::level::{Count, Cut, Scope};
use tilecheck_interp::plan::{Start, UnitShare};

fn combine(plan: &Plan) -> Combine {
    plan.case().kernel.combine
}

/// The depth at which sums are written to the destination: by a drain, or else by each leaf.
fn written_at(plan: &Plan) -> usize {
    plan.promoted_at.unwrap_or(plan.levels().len())
}

/// Whether one instance may take several steps of a sum in these levels.
fn steps_a_sum(plan: &Plan, mut depths: Range<usize>) -> bool {
    depths.any(|depth| plan.steps_a_sum_at(depth))
}

/// Whether a leaf reads the destination's cell and writes it back. `reduce_axis` does, since it
/// stores the identity and then accumulates.
fn reads_and_writes_back(plan: &Plan) -> bool {
    let reduces_in_memory = plan.case().op.is_reduction() && plan.promoted_at.is_none();
    plan.adds_in_place() || (reduces_in_memory && !combine(plan).adds_on_write())
}

pub(super) fn repeated_units_store(plan: &Plan) -> bool {
    // The units of a copy, or of a fragment, each have cells of their own.
    let repeats = plan.unit_share == UnitShare::Repeated
        && plan.partitioning.lanes > 1
        && plan.case().op != Op::Copy
        && !plan.has_fragments();
    !repeats || !reads_and_writes_back(plan)
}

pub(super) fn groups_store(plan: &Plan) -> bool {
    let has_groups = plan.levels().iter().any(|level| matches!(level.scope, Scope::Group(_)));
    // A `wgmma` is shared out over all the units of its group, and so is the DSL's own copy.
    let repeats = has_groups
        && (plan.case().op != Op::Copy || plan.case().kernel.copy == CopyBy::Units)
        && plan.case().kernel.accumulator != Accumulator::Wgmma;
    !repeats || !(reads_and_writes_back(plan) || combine(plan).adds_on_write())
}

pub(super) fn continued(plan: &Plan) -> bool {
    let steps_in_an_accumulator = steps_a_sum(plan, written_at(plan)..plan.levels().len());
    if steps_in_an_accumulator && plan.verb != Verb::Mma {
        return false;
    }
    let starts_from_values = combine(plan) == Combine::Store && plan.start() == Start::Values;
    !starts_from_values || plan.adds_in_place()
}

pub(super) fn one_write(plan: &Plan) -> bool {
    // A relay, a last arrival and a merge have rules of their own.
    let replaces = !combine(plan).always_sums() && !plan.adds_in_place();
    !replaces || !steps_a_sum(plan, 0..written_at(plan))
}

pub(super) fn admitted_write(plan: &Plan) -> bool {
    if plan.promoted_at.is_some() {
        return true;
    }
    if combine(plan).adds_on_write() {
        return plan.case().op.monoid() == Monoid::Sum;
    }
    combine(plan) != Combine::Store || plan.splits().next().is_none()
}

pub(super) fn slabs_written(plan: &Plan) -> bool {
    // A workspace that is added to in place starts at the identity.
    if combine(plan) != Combine::Workspace || plan.adds_in_place() {
        return true;
    }
    !plan.splits().any(|(depth, _)| may_skip_its_slab(plan, depth))
}

/// Whether an instance of level `depth` may leave cells of its slab unwritten.
fn may_skip_its_slab(plan: &Plan, depth: usize) -> bool {
    let level = &plan.levels()[depth];
    let may_idle = |cut: &Cut| {
        let is_short = cut.busy() < cut.instances || plan.counted_at_launch(depth, cut);
        matches!(cut.count, Count::Across(_)) && is_short
    };
    // An accumulator that is opened above the level is drained even if it took no tile.
    let is_written_below = depth < written_at(plan);
    level.shared_by.is_some() || (is_written_below && plan.summed(level).any(may_idle))
}

/// What a relay and a last arrival both need: that only cubes hold parts, and that the output holds
/// nothing to add to.
fn hands_on_whole_parts(plan: &Plan) -> bool {
    plan.start() != Start::Values && plan.splits().all(|(depth, _)| depth == 0)
}

pub(super) fn relay_turns(plan: &Plan) -> bool {
    if combine(plan) != Combine::Relay {
        return true;
    }
    let splits_one_axis = plan.summed(&plan.levels()[0]).count() == 1;
    hands_on_whole_parts(plan) && splits_one_axis && !steps_a_sum(plan, 0..written_at(plan))
}

pub(super) fn merged_parts(plan: &Plan) -> bool {
    if !combine(plan).merges_in_shared_memory() {
        return true;
    }
    let Some((planes, _)) = plan.partitioning.level_of(Scope::Plane) else { return false };
    let opened = planes.min(written_at(plan));
    plan.start() != Start::Values
        && plan.splits().all(|(depth, _)| depth == planes)
        && !steps_a_sum(plan, 0..opened)
}

pub(super) fn arrival_parts(plan: &Plan) -> bool {
    if combine(plan) != Combine::LastArrival {
        return true;
    }
    // Two boxes that differ only along a contracted axis would each replace the same cells.
    let is_one_box = |cut: &Cut| cut.tiles == 1 && !plan.counted_at_launch(0, cut);
    hands_on_whole_parts(plan)
        && plan.summed(&plan.levels()[0]).all(is_one_box)
        && !steps_a_sum(plan, 1..written_at(plan))
}
