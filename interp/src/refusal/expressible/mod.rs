//! The cases for which no kernel can be written, since the DSL has no call that says them.

mod calls;
mod operands;

pub use operands::shared_box_at;

use super::{Refusal, Verdict, require};
use crate::model::{Accumulator, Combine, Op};
use crate::plan::Plan;
use crate::plan::level::{Count, Cut};

fn expressible(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::NoForm(why))
}

/// Checks that a kernel can be written for the case at all.
pub fn no_form(plan: &Plan) -> Verdict {
    // An accumulator is opened at the identity (tile/accumulator/base.rs:132).
    expressible(
        plan.promoted_at.is_none() || !plan.adds_in_place(),
        "a promoted accumulator cannot start from the output; use `atomic`",
    )?;
    if plan.case().op == Op::Copy {
        copy(plan)?;
    }
    for input in &plan.inputs {
        let walked_within = input.table.as_ref().and_then(|table| table.walk());
        // tile/kind/memory/stage.rs:352
        if let (Some(stage), Some(walk)) = (&input.stage, walked_within) {
            expressible(stage.level >= walk, "a stage has no table to be walked within")?;
        }
    }
    for (depth, level) in plan.levels().iter().enumerate() {
        let is_restaged = plan.case().inputs().any(|(_, input)| input.restage_at.contains(&depth));
        if level.fillers > 0 && (plan.is_staged_at(depth) || is_restaged) {
            fillers(plan, depth)?;
        }
    }
    operands::check(plan)?;
    calls::check(plan)?;
    combine(plan)
}

/// `copy_from` moves each cell once, and has no accumulator (tile/base.rs:808).
fn copy(plan: &Plan) -> Verdict {
    let sums = plan.partitioning.leaf.volume(&plan.contracted) > 1
        || plan.adds_in_place()
        || plan.unit_share.reduces();
    expressible(plan.promoted_at.is_none() && !sums, "a copy adds only by way of an atomic output")
}

/// Planes that only fill the stages of level `depth` take a loop of their own
/// (stage/pipeline/base.rs:60), which the general kernel writes in one form.
fn fillers(plan: &Plan, depth: usize) -> Verdict {
    let case = plan.case();
    let is_warpgroup = case.kernel.accumulator == Accumulator::Wgmma;
    let shares_slots = case.rhs.as_ref().is_some_and(|rhs| {
        let has_slots = case.lhs.stage == rhs.stage && (rhs.stage == 1 || is_warpgroup);
        has_slots && rhs.stage_at == Some(depth) && operands::share_stages(&case.lhs, rhs)
    });
    expressible(
        shares_slots && !case.kernel.combine.hands_on(),
        "fillers are given one slot that holds both inputs",
    )?;
    expressible(
        case.inputs().all(|(_, input)| input.restage_at.is_empty()),
        "a stage of a stage is filled at barriers that fillers do not reach",
    )?;
    let is_reached_once = (0..depth).all(|above| takes_one_step(plan, above));
    let is_whole = match plan.walked_within(depth) {
        Some((_, table)) => !table.is_ranged(),
        None => !plan.is_windowed(depth),
    };
    expressible(
        is_reached_once && is_whole,
        "the fillers' barriers are armed once, for a whole walk",
    )?;
    if is_warpgroup {
        // stage/pipeline/async_stage.rs:28
        return expressible(
            plan.promoted_at == Some(depth) && case.kernel.ranges.is_none(),
            "under fillers, the sums of `wgmma` are opened at the staged walk, and no walk is in windows",
        );
    }
    // tile/accumulator/base.rs:821
    expressible(!plan.has_fragments(), "fragments drain at a barrier that fillers do not reach")
}

/// Whether each instance takes one tile of level `depth`, at any extents.
fn takes_one_step(plan: &Plan, depth: usize) -> bool {
    let level = &plan.levels()[depth];
    let stays_one = |cut: &Cut| cut.count == Count::All || !plan.counted_at_launch(depth, cut);
    level.distributes() && level.steps() == 1 && level.cuts.iter().all(stays_one)
}

fn combine(plan: &Plan) -> Verdict {
    match plan.case().kernel.combine {
        // launch/arg/last_arrival.rs:100
        Combine::LastArrival => expressible(
            plan.promoted_at == Some(1),
            "a last arrival takes an accumulator that is opened at level 1",
        ),
        // A drain would take the stacked slabs' extent for the axis's (tile/base.rs:625).
        Combine::Workspace => {
            let drained_at = plan.promoted_at.unwrap_or(plan.levels().len());
            expressible(
                plan.kept.first().is_some_and(|&axis| !plan.is_dynamic_at(drained_at, axis)),
                "slabs are stacked along the output's first axis, whose extent a drain must know",
            )
        }
        Combine::Store | Combine::Atomic | Combine::Relay => Ok(()),
        Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => Ok(()),
    }
}
