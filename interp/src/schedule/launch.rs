//! Starts each team of each plane of each cube at the top of the levels.

use super::descent::Descent;
use super::filter::TileFilter;
use super::site::{Instance, Observer, Part, Site};
use super::{order, units};
use crate::limits::{self, Budget, TooLarge};
use crate::model::Combine;
use crate::plan::Plan;
use crate::plan::level::Level;
use crate::point::Point;

/// Runs the schedule of `plan`, one cube after another, within `steps` steps.
pub fn run(
    plan: &Plan,
    filter: &TileFilter,
    steps: u64,
    observer: &mut impl Observer,
) -> Result<(), TooLarge> {
    run_within(plan, filter, &mut Budget::of_steps(steps), observer)
}

/// As [`run`], taking its steps from a budget that the caller keeps.
pub(crate) fn run_within(
    plan: &Plan,
    filter: &TileFilter,
    budget: &mut Budget,
    observer: &mut impl Observer,
) -> Result<(), TooLarge> {
    let most = plan.partitioning.cubes.into_iter().max().unwrap_or(1);
    limits::within("the cubes along a dimension", most, u32::MAX.into())?;
    let [xs, ys, zs] = filter.cubes(plan);
    budget.spend(limits::product([&xs, &ys, &zs].map(|cubes| cubes.end - cubes.start)))?;
    let mut descent = Descent::new(plan, filter, observer, budget);
    let planes = units::planes(plan);
    let teams = units::teams(plan);
    let mut sites = Vec::new();
    for z in zs {
        for y in ys.clone() {
            for x in xs.clone() {
                let cube = [x, y, z].map(|position| position as u32);
                if filter.skips(plan, Instance { cube, ..Instance::default() }) {
                    continue;
                }
                for &plane in &planes {
                    for team in &teams {
                        sites.clear();
                        for (member, &unit) in team.iter().enumerate() {
                            sites.push(start(plan, Instance { cube, plane, unit }, member));
                        }
                        descent.start(&sites)?;
                    }
                }
            }
        }
    }
    Ok(())
}

/// A unit at the top of the levels. Until a level cuts a table's keys, its first entry holds.
fn start(plan: &Plan, who: Instance, member: usize) -> Site {
    let mut site = Site { who, member, part: part(plan, who), ..Site::default() };
    for (input, table) in plan.tables() {
        site.entries[input] = table.entry(&Point::default());
    }
    site
}

/// The part of a split sum that a unit makes. For a last arrival, the descent adds the region.
fn part(plan: &Plan, who: Instance) -> Part {
    let mut part = Part::default();
    match plan.case().kernel.combine {
        Combine::Store | Combine::Atomic | Combine::SharedAtomic => {}
        Combine::Workspace => part.turn = slab(plan, who),
        Combine::SharedSlots => part.turn = writer(plan, who),
        // The round in which it adds to chunk 0. The descent adds the chunk's number.
        Combine::SharedCyclic => {
            part.turn = (plan.merge_writers() - writer(plan, who)) % plan.merge_writers();
        }
        Combine::LastArrival => part.turn = who.cube[0].into(),
        Combine::Relay => {
            let level = &plan.levels()[0];
            let positions = order::positions(&plan.partitioning, level, who);
            for cut in plan.summed(level) {
                if plan.relay_cut().is_some_and(|relay| relay.axis == cut.axis) {
                    part.turn = positions[cut.axis];
                } else {
                    part.sum = part.sum * cut.instances + positions[cut.axis];
                }
            }
        }
    }
    part
}

/// A unit's slab of the workspace. Each level that splits the sum gives a digit of its number.
fn slab(plan: &Plan, who: Instance) -> u64 {
    let mut slab = 0u64;
    for (depth, parts) in plan.splits() {
        let digit = rank_in_the_sum(plan, &plan.levels()[depth], who);
        slab = slab.saturating_mul(parts).saturating_add(digit);
    }
    slab
}

/// A unit's place among the writers of a merge in shared memory.
fn writer(plan: &Plan, who: Instance) -> u64 {
    plan.merging_planes().map_or(0, |(_, level)| rank_in_the_sum(plan, level, who))
}

/// Which of the parts that a level cuts a sum into is a unit's.
fn rank_in_the_sum(plan: &Plan, level: &Level, who: Instance) -> u64 {
    if level.shared_by.is_some() {
        return order::rank(level, who);
    }
    let positions = order::positions(&plan.partitioning, level, who);
    plan.summed(level).fold(0, |rank, cut| rank * cut.instances + positions[cut.axis])
}
