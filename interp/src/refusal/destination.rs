//! What the DSL refuses of the way in which the parts of a sum reach the output.

use super::tile::Tile;
use super::{Refusal, Verdict, expressible, require, stage};
use crate::algebra;
use crate::model::{Bind, Combine, Delivery, Monoid, Op, Role, Verb};
use crate::plan::Plan;
use crate::plan::level::{Count, Cut, Scope};

const NOT_DIRECT: Refusal = Refusal::Leaf("parts are combined into a direct output");

pub(super) fn check(plan: &Plan) -> Verdict {
    let case = plan.case();
    match case.kernel.combine {
        Combine::Store | Combine::Atomic => {}
        Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => merge(plan)?,
        // The second launch is a reduction in memory (tile/kind/memory/access.rs:654 and :658).
        Combine::Workspace => require(algebra::is_direct(&case.out), NOT_DIRECT)?,
        Combine::Relay => {
            // launch/arg/relay.rs:232
            let is_across = |cut: &&Cut| matches!(cut.count, Count::Across(_));
            let split_axes = plan.summed(&plan.levels()[0]).filter(is_across).count();
            require(split_axes == 1, Refusal::Accumulator("a relay has one split axis"))?;
            hand_on(plan)?;
        }
        Combine::LastArrival => {
            // launch/arg/last_arrival.rs:176
            let stacked = plan.kept.first();
            require(
                stacked.is_none_or(|&axis| !plan.is_dynamic_at(1, axis)),
                Refusal::DynamicExtent,
            )?;
            hand_on(plan)?;
        }
    }
    if case.out.delivery == Delivery::Tma {
        let opened = expressible::shared_box_at(plan).unwrap_or(0);
        stage::require_a_box(&Tile::of(plan, Role::Out, opened))?;
    }
    // tile/kind/memory/access.rs:199. A reduction in memory reads its cells even to start them.
    let reads_its_cells = plan.verb == Verb::Mma || case.op.is_reduction();
    let sums_in_the_output = plan.promoted_at.is_none() && case.kernel.combine == Combine::Store;
    let is_read = sums_in_the_output && case.op != Op::Copy && reads_its_cells;
    require(case.out.bind != Bind::Erased || !is_read, Refusal::Erased)?;
    // Only a leaf that accumulates in memory asks (tile/accumulator/accumulate_view.rs:72).
    if plan.promoted_at.is_none() && case.op != Op::Copy {
        admits(plan)?;
    }
    Ok(())
}

/// The cube copies the sum of its planes out of shared memory, with `copy_from`.
fn merge(plan: &Plan) -> Verdict {
    let case = plan.case();
    let opened = expressible::shared_box_at(plan).unwrap_or(0);
    let cube_box = Tile::of(plan, Role::Out, opened);
    // tile/kind/memory/stage.rs:596
    cube_box.require_static()?;
    // stage/transport/base.rs:186
    require(
        case.kernel.combine != Combine::SharedAtomic || cube_box.width == 1,
        Refusal::Accumulator("an atomic merge is read one element at a time"),
    )?;
    // stage/transport/straight.rs:141
    require(cube_box.holds_whole_lines(cube_box.width), Refusal::PartialLine)?;
    // stage/transport/base.rs:111 fills a whole, unmasked output straight from a buffer.
    let is_straight = opened == 0 && plan.out.checks.is_empty() && case.out.bind != Bind::Erased;
    require(!is_straight, Refusal::Accumulator("a merge is copied into a window of the output"))
}

/// The last cube copies its box of the total into the output, with `copy_cast_from`.
fn hand_on(plan: &Plan) -> Verdict {
    let cube_box = Tile::of(plan, Role::Out, 1);
    // stage/transport/scanned.rs:53 and :64
    require(cube_box.is_direct(), NOT_DIRECT)?;
    require(cube_box.holds_whole_lines(cube_box.width), Refusal::PartialLine)
}

/// `Write::admits` (tile/kind/memory/base.rs:348).
fn admits(plan: &Plan) -> Verdict {
    let case = plan.case();
    let combine = case.kernel.combine;
    // tile/kind/memory/base.rs:351
    require(!combine.adds_on_write() || case.op.monoid() == Monoid::Sum, Refusal::MonoidIntoSum)?;
    // tile/kind/memory/base.rs:373 and :381
    for (depth, level) in plan.levels().iter().enumerate() {
        let takes_parts = match level.scope {
            Scope::Walk | Scope::Unit => continue,
            Scope::Cube => combine.adds_on_write(),
            Scope::Plane | Scope::Group(_) => {
                matches!(combine, Combine::Atomic | Combine::SharedAtomic)
            }
        };
        require(takes_parts || !may_split_a_cell(plan, depth), Refusal::SplitIntoStore)?;
    }
    Ok(())
}

/// Whether the DSL cannot rule out that instances of level `depth` hold parts of one cell
/// (space/share.rs:160).
fn may_split_a_cell(plan: &Plan, depth: usize) -> bool {
    let level = &plan.levels()[depth];
    let may_be_several = |cut: &Cut| {
        cut.instances > 1 || (cut.count == Count::All && plan.counted_at_launch(depth, cut))
    };
    let mut outside_the_output = level.cuts.iter().filter(|cut| !plan.kept.contains(&cut.axis));
    outside_the_output.any(|cut| level.shared_by.is_some() || may_be_several(cut))
}
