//! Waste in a schedule, which changes no verdict.

use serde::Serialize;

use crate::limits;
use crate::model::Op;
use crate::plan::level::{Level, Scope};
use crate::plan::{Plan, UnitShare};
use crate::schedule::Portion;

/// Something that a schedule does needlessly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Warning {
    /// Some cubes have no tile.
    #[non_exhaustive]
    IdleCubes {
        /// The level.
        level: usize,
        /// The cubes with no tile.
        idle: u64,
        /// The cubes in all.
        cubes: u64,
    },
    /// Several units or planes do the same work.
    #[non_exhaustive]
    RepeatedWork {
        /// How many times it is done.
        times: u64,
    },
    /// The last busy instance has at most half the steps of the others.
    #[non_exhaustive]
    UnevenShares {
        /// The level.
        level: usize,
        /// The steps of a full share.
        most: u64,
        /// The steps of the last.
        least: u64,
    },
}

/// The waste in a schedule.
pub fn warnings(plan: &Plan) -> Vec<Warning> {
    let (mut warnings, partitioning) = (Vec::new(), &plan.partitioning);
    for (level, each) in plan.levels().iter().enumerate() {
        let (busy, most, least) = match each.shared_by {
            Some(shares) => {
                let portion =
                    Portion::new(each.regions(), plan.levels()[level + 1].steps(), shares);
                let busy = portion.total.div_ceil(portion.length);
                (busy, portion.length, portion.total - (busy - 1) * portion.length)
            }
            None => {
                let fewest = |cut: &crate::plan::level::Cut| match cut.interleaved {
                    true => (cut.tiles / cut.instances).max(1),
                    false => cut.tiles - (cut.busy() - 1) * cut.steps(),
                };
                (
                    limits::product(each.cuts.iter().map(|cut| cut.busy())),
                    each.steps(),
                    limits::product(each.cuts.iter().map(fewest)),
                )
            }
        };
        if each.scope == Scope::Cube && busy < each.instances() {
            warnings.push(Warning::IdleCubes {
                level,
                idle: each.instances() - busy,
                cubes: each.instances(),
            });
        }
        if matches!(each.scope, Scope::Cube | Scope::Plane) && 2 * least <= most {
            warnings.push(Warning::UnevenShares { level, most, least });
        }
    }
    let together = plan.has_fragments() || plan.case().op == Op::Copy;
    let units =
        partitioning.level_of(Scope::Unit).filter(|_| plan.unit_share != UnitShare::Repeated);
    let group = |level: &Level| if let Scope::Group(planes) = level.scope { planes } else { 1 };
    let lanes = match units {
        Some((_, level)) if level.launch_wide.is_some() => 1,
        Some((_, level)) => partitioning.lanes.div_ceil(level.instances()),
        None => {
            if together {
                1
            } else {
                partitioning.lanes
            }
        }
    };
    let planes = if plan.case().op == Op::Copy {
        1
    } else {
        limits::product(plan.levels().iter().map(group))
    };
    warnings
        .extend((lanes * planes > 1).then_some(Warning::RepeatedWork { times: lanes * planes }));
    warnings
}
