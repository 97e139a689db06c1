//! The scheduled run: every cube, plane and unit descends the levels to its leaves.
//!
//! This module knows who works where and in what order, and nothing of values. An [`Observer`]
//! gives the run its meaning. Tiles are never shortened at a ragged edge.

mod focus;
pub(crate) mod order;
mod own;
mod portion;
mod units;

use std::ops::Range;

pub use focus::Focus;
pub use portion::Portion;
#[cfg(feature = "planted-faults")]
pub use portion::plant_short_shares;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
pub use units::is_staged;

use crate::limits::{self, Budget, TooLarge};
use crate::model::Combine;
use crate::plan::Plan;
use crate::plan::level::Level;
use crate::plan::table::Entry;
use crate::point::Point;
use own::Own;

/// One unit of a launch.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[non_exhaustive]
pub struct Instance {
    /// Its cube's position in the grid.
    pub cube: [u32; 3],
    /// Its plane in the cube.
    pub plane: u32,
    /// Its position in the plane.
    pub unit: u32,
}

impl std::fmt::Display for Instance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.cube {
            [x, 0, 0] => write!(f, "cube {x}")?,
            [x, y, 0] => write!(f, "cube ({x}, {y})")?,
            [x, y, z] => write!(f, "cube ({x}, {y}, {z})")?,
        }
        let inside = [("plane", self.plane), ("unit", self.unit)];
        inside.iter().filter(|(_, at)| *at > 0).try_for_each(|(name, at)| write!(f, " {name} {at}"))
    }
}

/// Where a partial result goes: which of several sums for a cell, and its turn among that sum's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    /// The shared region, or the relay's box.
    pub sum: u64,
    /// The slab, the share or the turn.
    pub turn: u64,
}

/// One unit in one box.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The unit.
    pub who: Instance,
    /// Its place in its team.
    pub member: usize,
    /// The box's first point.
    pub origin: Point,
    /// The steps that led here, as one number.
    pub step: u64,
    /// The table entry that moves each input.
    pub entries: [Entry; 2],
    /// The origin of the tile in each input's stage.
    pub staged: [Point; 2],
    /// A hash of the tiles that choose its block of a promoted accumulator.
    pub block: u64,
    /// Where its results go.
    pub part: Part,
}

/// Something that watches a scheduled run. Each call names a team of units in lockstep.
pub trait Observer {
    /// The team calls a leaf.
    fn leaf(&mut self, team: &[Site]) -> Result<(), TooLarge>;

    /// The team drains one block of its promoted accumulator.
    fn drain(&mut self, _team: &[Site]) -> Result<(), TooLarge> {
        Ok(())
    }

    /// The team has drained every block.
    fn close(&mut self) {}
}

/// Runs the schedule of `plan`, one cube after another, within `steps` steps.
pub fn run(
    plan: &Plan,
    focus: &Focus,
    steps: u64,
    observer: &mut impl Observer,
) -> Result<(), TooLarge> {
    let most = plan.partitioning.cubes.into_iter().max().unwrap_or(1);
    limits::within("the cubes along a dimension", most, u32::MAX.into())?;
    let [xs, ys, zs] = focus.cubes(plan);
    let (planes, teams) = (units::planes(plan), units::teams(plan));
    let mut descent =
        Descent { plan, focus, observer, budget: Budget::new("the steps of the schedule", steps) };
    descent.budget.spend(limits::product([&xs, &ys, &zs].map(|cubes| cubes.end - cubes.start)))?;
    let mut sites = Vec::new();
    for z in zs {
        for y in ys.clone() {
            for x in xs.clone() {
                let cube = [x, y, z].map(|position| position as u32);
                if focus.skips(plan, Instance { cube, ..Instance::default() }) {
                    continue;
                }
                for (&plane, team) in planes.iter().flat_map(|p| teams.iter().map(move |t| (p, t)))
                {
                    let site =
                        |(member, &unit)| start(plan, Instance { cube, plane, unit }, member);
                    sites.clear();
                    sites.extend(team.iter().enumerate().map(site));
                    descent.enter(0, &sites, None)?;
                }
            }
        }
    }
    Ok(())
}

/// A unit at the top of the levels.
fn start(plan: &Plan, who: Instance, member: usize) -> Site {
    let mut site = Site { who, member, ..Site::default() };
    for (input, table) in plan.tables() {
        site.entries[input] = table.entry(&Point::default());
    }
    let positions = |level| order::positions(&plan.partitioning, level, who);
    match plan.case().kernel.combine {
        Combine::Workspace => {
            for (depth, parts) in plan.splits() {
                let level = &plan.levels()[depth];
                let at = positions(level);
                let own = plan.summed(level).fold(0, |own, cut| own * cut.instances + at[cut.axis]);
                let own = if level.shared_by.is_some() { order::rank(level, who) } else { own };
                site.part.turn = site.part.turn.saturating_mul(parts).saturating_add(own);
            }
        }
        Combine::Relay => {
            let at = positions(&plan.levels()[0]);
            for cut in plan.summed(&plan.levels()[0]) {
                if plan.relay_cut().is_some_and(|relay| relay.axis == cut.axis) {
                    site.part.turn = at[cut.axis];
                } else {
                    site.part.sum = site.part.sum * cut.instances + at[cut.axis];
                }
            }
        }
        Combine::LastArrival => site.part.turn = who.cube[0].into(),
        Combine::Store | Combine::Atomic => {}
    }
    site
}

/// What a team does with the boxes of a level.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    /// Calls their leaves.
    Compute,
    /// Drains them. An accumulator has no contracted axes, and knows of no window.
    Drain,
}

type Owned = SmallVec<[Own; 4]>;

struct Descent<'a, O> {
    plan: &'a Plan,
    focus: &'a Focus,
    observer: &'a mut O,
    budget: Budget,
}

impl<O: Observer> Descent<'_, O> {
    /// Does the work of one box. Under a share, `window` is the steps that the share owns.
    fn enter(
        &mut self,
        depth: usize,
        team: &[Site],
        window: Option<Range<u64>>,
    ) -> Result<(), TooLarge> {
        self.budget.spend(team.len() as u64)?;
        let plan = self.plan;
        let relayed = plan.case().kernel.combine == Combine::Relay;
        if depth == 0
            && relayed
            && plan.relay_cut().is_some_and(|cut| team[0].part.turn >= cut.busy())
        {
            return Ok(());
        }
        match plan.levels().get(depth) {
            None => self.observer.leaf(team)?,
            Some(level) => self.walk(depth, level, team, window)?,
        }
        if plan.promoted_at == Some(depth) {
            self.drain(depth, team)?;
            self.observer.close();
        }
        Ok(())
    }

    fn drain(&mut self, depth: usize, team: &[Site]) -> Result<(), TooLarge> {
        self.budget.spend(1)?;
        let Some(level) = self.plan.levels().get(depth) else { return self.observer.drain(team) };
        let mut owned = self.owned(level, team);
        for own in &mut owned {
            let summed =
                level.cuts.iter().zip(own).filter(|(cut, _)| !self.plan.kept.contains(&cut.axis));
            summed.for_each(|(_, own)| own.steps = 0..1);
        }
        self.every_step(depth, team, owned, Pass::Drain)
    }

    /// The tiles of each member of a team. Members differ only at the level of units.
    fn owned(&self, level: &Level, team: &[Site]) -> SmallVec<[Owned; 1]> {
        let differ = level.scope == crate::plan::level::Scope::Unit;
        let own = |site: &Site| {
            let positions = match level.distributes() {
                true => order::positions(&self.plan.partitioning, level, site.who),
                false => Point::default(),
            };
            level.cuts.iter().map(|cut| Own::new(level, cut, positions[cut.axis])).collect()
        };
        team[..if differ { team.len() } else { 1 }].iter().map(own).collect()
    }

    fn walk(
        &mut self,
        depth: usize,
        level: &Level,
        team: &[Site],
        window: Option<Range<u64>>,
    ) -> Result<(), TooLarge> {
        let plan = self.plan;
        let mut owned = self.owned(level, team);
        if let Some(shares) = level.shared_by {
            // Each instance counts the steps below for itself.
            let below = &plan.levels()[depth + 1];
            let stride =
                self.owned(below, team)[0].iter().map(|own| own.steps.end).product::<u64>();
            if stride == 0 {
                return Ok(());
            }
            let portion = Portion::new(level.regions(), stride, shares);
            let mut team = team.to_vec();
            for (region, steps) in portion.regions(order::rank(level, team[0].who)) {
                if depth == 0 && plan.case().kernel.combine == Combine::LastArrival {
                    team.iter_mut().for_each(|site| site.part.sum = region);
                }
                self.steps(depth, &team, &owned, region..region + 1, Some(steps), Pass::Compute)?;
            }
            return Ok(());
        }
        if let Some(window) = window {
            return self.steps(depth, team, &owned, window, None, Pass::Compute);
        }
        if let Some(windows) = plan.ranges_at(depth) {
            let mut each = windows.iter().map(|&(first, steps)| first..first + steps);
            return each.try_for_each(|window| {
                self.steps(depth, team, &owned, window, None, Pass::Compute)
            });
        }
        if let Some((input, table)) = plan.walked_within(depth) {
            let entry = team[0].entries[input];
            if !table.holds(entry) {
                return Ok(());
            }
            for (cut, own) in level.cuts.iter().zip(&mut owned[0]) {
                if plan.run_axis(depth) == Some(cut.axis) && plan.counted_at_launch(depth, cut) {
                    own.steps.end = table.run_length(entry).div_ceil(cut.tile);
                }
            }
        }
        self.every_step(depth, team, owned, Pass::Compute)
    }

    fn every_step(
        &mut self,
        depth: usize,
        team: &[Site],
        mut owned: SmallVec<[Owned; 1]>,
        pass: Pass,
    ) -> Result<(), TooLarge> {
        for own in &mut owned {
            for (cut, own) in self.plan.levels()[depth].cuts.iter().zip(own) {
                if self.plan.kept.contains(&cut.axis) {
                    own.narrow(cut, &self.focus.tiles(depth, cut, team[0].origin[cut.axis]));
                }
            }
        }
        let steps = limits::product(
            owned[0].iter().map(|own| own.steps.end.saturating_sub(own.steps.start)),
        );
        self.steps(depth, team, &owned, 0..steps, None, pass)
    }

    /// Takes the flat `steps` of a level, the last axis of the space fastest.
    fn steps(
        &mut self,
        depth: usize,
        team: &[Site],
        owned: &[Owned],
        steps: Range<u64>,
        below: Option<Range<u64>>,
        pass: Pass,
    ) -> Result<(), TooLarge> {
        if steps.is_empty() || owned[0].iter().any(|own| own.steps.is_empty()) {
            return Ok(());
        }
        self.budget.spend(steps.end - steps.start)?;
        let plan = self.plan;
        let level = &plan.levels()[depth];
        let visited: SmallVec<[_; 4]> = level
            .cuts
            .iter()
            .map(|cut| self.focus.tiles(depth, cut, team[0].origin[cut.axis]))
            .collect();
        let unwrapped = plan.ranges_at(depth).and_then(|_| plan.unwrapped(depth));
        let mut children: SmallVec<[Site; 1]> = team.into();
        let (mut taken, mut tiles) = (Point::default(), Point::default());
        'steps: for step in steps {
            let mut rest = step;
            for ((cut, own), visited) in level.cuts.iter().zip(&owned[0]).zip(&visited).rev() {
                let count = own.steps.end - own.steps.start;
                let digit;
                (rest, digit) = match count {
                    _ if rest < count || unwrapped == Some(cut.axis) => (0, rest),
                    1 => (rest, 0),
                    _ => (rest / count, rest % count),
                };
                taken[cut.axis] = own.steps.start + digit;
                if plan.kept.contains(&cut.axis)
                    && !visited.contains(&own.tile(cut, taken[cut.axis]))
                {
                    continue 'steps;
                }
            }
            // Units that are dealt fewer tiles than the first sit the last round out.
            let mut busy = 0;
            for (index, (parent, child)) in team.iter().zip(&mut children).enumerate() {
                let own = &owned[index.min(owned.len() - 1)];
                if index > 0
                    && owned.len() > 1
                    && level.cuts.iter().zip(own).any(|(cut, own)| taken[cut.axis] >= own.steps.end)
                {
                    break;
                }
                level
                    .cuts
                    .iter()
                    .zip(own)
                    .for_each(|(cut, own)| tiles[cut.axis] = own.tile(cut, taken[cut.axis]));
                self.place(depth, parent, child, &tiles, &taken);
                busy += 1;
            }
            match pass {
                Pass::Compute => self.enter(depth + 1, &children[..busy], below.clone())?,
                Pass::Drain => self.drain(depth + 1, &children[..busy])?,
            }
        }
        Ok(())
    }

    /// Moves `child` to the given tiles of its parent's box.
    #[inline]
    fn place(&self, depth: usize, parent: &Site, child: &mut Site, tiles: &Point, taken: &Point) {
        let plan = self.plan;
        let promoted = plan.promoted_at.is_some_and(|opened| opened <= depth);
        (child.step, child.block) = (parent.step, parent.block);
        for cut in &plan.levels()[depth].cuts {
            child.origin[cut.axis] = parent.origin[cut.axis] + tiles[cut.axis] * cut.tile;
            child.step = child.step.wrapping_mul(cut.steps()).wrapping_add(taken[cut.axis]);
            if promoted && plan.kept.contains(&cut.axis) {
                child.block = crate::data::mix(child.block).wrapping_add(tiles[cut.axis]);
            }
        }
        for (input, layout) in plan.inputs.iter().enumerate() {
            if let Some(table) = layout.table.as_ref().filter(|table| table.level == Some(depth)) {
                child.entries[input] = table.entry(tiles);
            }
            if layout.stage.as_ref().is_some_and(|stage| stage.level == depth) {
                child.staged[input] = child.origin;
            }
        }
    }
}
