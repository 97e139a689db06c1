//! What the DSL refuses of the levels that deal tiles to units, planes and cubes.

use super::{Refusal, Verdict, require};
use crate::model::Lanes;
use crate::plan::Plan;
use crate::plan::level::{Count, Scope};

pub(super) fn check(plan: &Plan) -> Verdict {
    let has_stage = plan.inputs.iter().any(|input| input.stage.is_some());
    for (depth, level) in plan.levels().iter().enumerate() {
        match level.scope {
            _ if level.launch_wide.is_some() => {}
            Scope::Unit => units(plan, depth)?,
            // Every stage asks for the cube's planes (space/walk/base.rs:296).
            Scope::Plane | Scope::Group(_) if has_stage => require_countable(plan, depth)?,
            // space/partition/cube_order.rs:162
            Scope::Cube if level.swizzles() => {
                require(level.cuts.iter().any(|cut| cut.rides == 1), Refusal::Swizzle)?;
            }
            Scope::Cube | Scope::Plane | Scope::Group(_) | Scope::Walk => {}
        }
    }
    Ok(())
}

/// Counting the instances of a level asks for the extent of each axis with a stated count, though
/// it has no use for it (space/partition/base.rs:294).
fn require_countable(plan: &Plan, depth: usize) -> Verdict {
    let level = &plan.levels()[depth];
    let mut stated = level.cuts.iter().filter(|cut| matches!(cut.count, Count::Stated(_)));
    require(stated.all(|cut| !plan.is_dynamic_at(depth, cut.axis)), Refusal::DynamicExtent)
}

fn units(plan: &Plan, depth: usize) -> Verdict {
    let level = &plan.levels()[depth];
    let stated = || level.cuts.iter().filter(|cut| matches!(cut.count, Count::Stated(_)));
    // launch/base.rs:105
    if plan.case().kernel.lanes == Some(Lanes::Plane) {
        require_countable(plan, depth)?;
        let units: u64 = stated().map(|cut| cut.tiles).product();
        require(units == 1 || units == plan.partitioning.lanes, Refusal::GridNotReadOffLevels)?;
    }
    // space/share.rs:48
    require(stated().all(|cut| cut.tiles.is_power_of_two()), Refusal::UnitCount)
}
