//! The planes and units of a cube that do a leaf's work, and which of them work together.

use std::collections::BTreeMap;

use super::order;
use super::site::Instance;
use crate::plan::level::Scope;
use crate::plan::{Plan, UnitShare};

/// The planes that compute. Fillers of a stage do not, and the first plane of a group stands for
/// all where they work as one.
pub(super) fn planes(plan: &Plan) -> Vec<u32> {
    let idle = plan.levels().iter().enumerate().filter(|&(depth, _)| plan.is_staged_at(depth));
    let planes = plan.partitioning.planes - idle.map(|(_, level)| level.fillers).sum::<u64>();
    let together = plan.levels().iter().find_map(|level| match level.scope {
        Scope::Group(size) if plan.planes_of_a_group_work_as_one() => Some(size as usize),
        _ => None,
    });
    (0..planes as u32).step_by(together.unwrap_or(1)).collect()
}

/// Whether some input is staged at level `depth`.
pub fn is_staged(plan: &Plan, depth: usize) -> bool {
    plan.is_staged_at(depth)
}

/// The units of a plane, in teams that fold their parts of a cell together. The first of a team
/// writes. Of units that all repeat each other, the first stands for the rest.
pub(super) fn teams(plan: &Plan) -> Vec<Vec<u32>> {
    let units = 0..plan.partitioning.lanes as u32;
    match (plan.unit_share, plan.partitioning.level_of(Scope::Unit)) {
        (UnitShare::Whole, _) => units.map(|unit| vec![unit]).collect(),
        (UnitShare::Plane, _) => vec![units.collect()],
        (UnitShare::Group, Some((_, level))) => {
            let mut teams = BTreeMap::<_, Vec<u32>>::new();
            for unit in units {
                let mut cell = order::positions(
                    &plan.partitioning,
                    level,
                    Instance { unit, ..Instance::default() },
                );
                for &axis in &plan.contracted {
                    cell[axis] = 0;
                }
                teams.entry((u64::from(unit) / level.instances(), cell)).or_default().push(unit);
            }
            teams.into_values().collect()
        }
        (UnitShare::Repeated, _) | (UnitShare::Group, None) => vec![vec![0]],
    }
}
