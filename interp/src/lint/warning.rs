//! Waste in a schedule, which changes no verdict.

use serde::Serialize;

use crate::limits;
use crate::model::{Op, Role};
use crate::plan::layout::Layout;
use crate::plan::level::{Cut, Level, Scope};
use crate::plan::pages::Pages;
use crate::plan::{Plan, UnitShare};
use crate::schedule::Portion;

/// Something that a case does needlessly, or probably by mistake.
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
    /// A page table lists a page that its pool lacks, so the pool's last page is read instead.
    #[non_exhaustive]
    PageOutOfRange {
        /// The operand.
        role: Role,
        /// The level of its scales, if the table is theirs.
        scale: Option<usize>,
        /// The largest entry.
        entry: u32,
        /// The pages in the pool.
        pages: u64,
    },
}

/// The waste in a schedule.
pub fn warnings(plan: &Plan) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (level, each) in plan.levels().iter().enumerate() {
        let Workload { busy, most, least } = Workload::of(plan, level);
        let cubes = each.instances();
        if each.scope == Scope::Cube && busy < cubes {
            warnings.push(Warning::IdleCubes { level, idle: cubes - busy, cubes });
        }
        if matches!(each.scope, Scope::Cube | Scope::Plane) && 2 * least <= most {
            warnings.push(Warning::UnevenShares { level, most, least });
        }
    }
    let times = repeating_units(plan) * repeating_planes(plan);
    if times > 1 {
        warnings.push(Warning::RepeatedWork { times });
    }
    for buffer in plan.buffers() {
        let Some(Pages { stated, count: pages, .. }) = &buffer.pages else { continue };
        let entry = stated.entries.iter().copied().max().unwrap_or(0);
        if u64::from(entry) >= *pages {
            let Layout { role, level: scale, .. } = *buffer;
            warnings.push(Warning::PageOutOfRange { role, scale, entry, pages: *pages });
        }
    }
    warnings
}

/// How a level's steps are spread over its instances.
struct Workload {
    /// The instances that take a step.
    busy: u64,
    /// The most steps that one takes.
    most: u64,
    /// The fewest steps that a busy one takes.
    least: u64,
}

impl Workload {
    fn of(plan: &Plan, depth: usize) -> Self {
        let level = &plan.levels()[depth];
        if let Some(shares) = level.shared_by {
            let portion = Portion::new(level.regions(), plan.levels()[depth + 1].steps(), shares);
            let busy = portion.total.div_ceil(portion.length);
            let least = portion.total - (busy - 1) * portion.length;
            return Self { busy, most: portion.length, least };
        }
        let fewest = |cut: &Cut| {
            if cut.interleaved {
                (cut.tiles / cut.instances).max(1)
            } else {
                cut.tiles - (cut.busy() - 1) * cut.steps()
            }
        };
        Self {
            busy: limits::product(level.cuts.iter().map(Cut::busy)),
            most: level.steps(),
            least: limits::product(level.cuts.iter().map(fewest)),
        }
    }
}

/// How many units of a plane do each piece of work.
fn repeating_units(plan: &Plan) -> u64 {
    let units = plan.partitioning.lanes;
    if plan.unit_share != UnitShare::Repeated
        && let Some((_, level)) = plan.partitioning.level_of(Scope::Unit)
    {
        return if level.launch_wide.is_some() { 1 } else { units.div_ceil(level.instances()) };
    }
    let work_together = plan.has_fragments() || plan.case().op == Op::Copy;
    if work_together { 1 } else { units }
}

/// How many planes of a group do each piece of work.
fn repeating_planes(plan: &Plan) -> u64 {
    if plan.planes_of_a_group_work_as_one() {
        return 1;
    }
    let group = |level: &Level| if let Scope::Group(planes) = level.scope { planes } else { 1 };
    limits::product(plan.levels().iter().map(group))
}
