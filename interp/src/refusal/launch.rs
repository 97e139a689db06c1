//! What the DSL refuses of the levels that deal tiles to units and to cubes.

use super::{Refusal, Verdict, require};
use crate::model::Lanes;
use crate::plan::Plan;
use crate::plan::level::{Count, Level, Scope};

pub(super) fn check(plan: &Plan) -> Verdict {
    for level in plan.levels().iter().filter(|level| level.launch_wide.is_none()) {
        match level.scope {
            Scope::Unit => units(plan, level)?,
            // space/partition/cube_order.rs:162
            Scope::Cube if level.swizzles() => {
                require(level.cuts.iter().any(|cut| cut.rides == 1), Refusal::Swizzle)?;
            }
            Scope::Cube | Scope::Plane | Scope::Group(_) | Scope::Walk => {}
        }
    }
    Ok(())
}

fn units(plan: &Plan, level: &Level) -> Verdict {
    let stated = || level.cuts.iter().filter(|cut| matches!(cut.count, Count::Stated(_)));
    // launch/base.rs:105
    if plan.case().kernel.lanes == Some(Lanes::Plane) {
        let units: u64 = stated().map(|cut| cut.tiles).product();
        require(units == 1 || units == plan.partitioning.lanes, Refusal::GridNotReadOffLevels)?;
    }
    // space/share.rs:48
    require(stated().all(|cut| cut.tiles.is_power_of_two()), Refusal::UnitCount)
}
