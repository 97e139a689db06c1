//! One team's way down the levels.
//!
//! At each level the team works out which tiles it owns, then which steps through them it takes,
//! and enters the box of each step. Under the last level it calls a leaf. Where an accumulator was
//! opened, it then goes down the same levels once more to drain it.

use std::ops::Range;

use smallvec::SmallVec;

use super::filter::TileFilter;
use super::order;
use super::owned::OwnedTiles;
use super::portion::Portion;
use super::site::{Observer, Part, Site};
use crate::limits::{self, Budget, TooLarge};
use crate::model::{Axis, Combine};
use crate::plan::Plan;
use crate::plan::level::{Cut, Scope};
use crate::point::Point;

/// What a team does in the boxes that it steps into.
#[derive(Clone)]
enum Pass {
    /// Does their work. Under a share, `window` is the steps of the next level that it owns.
    Compute { window: Option<Range<u64>> },
    /// Drains them. An accumulator has no contracted axes, and knows of no window.
    Drain,
}

impl Pass {
    const WHOLE: Self = Self::Compute { window: None };
}

/// A unit's tiles at one level, cut by cut.
type Owned = SmallVec<[OwnedTiles; 4]>;

/// The tiles of each member of a team; or one entry, where they all have the same.
type TeamTiles = SmallVec<[Owned; 1]>;

/// What the descent asks of a level at every step, worked out once.
struct LevelFacts {
    /// Whether each cut is along an axis of the output.
    kept: SmallVec<[bool; 4]>,
    /// The most steps that an instance takes along each cut.
    steps: SmallVec<[u64; 4]>,
    /// For each cut that chooses a block of an open accumulator, the tiles that it can reach.
    block_radix: SmallVec<[Option<u64>; 4]>,
    overrun_axis: Option<Axis>,
    /// The number of chunks, if the level's tiles choose a block's chunk of a cyclic merge.
    chunks: Option<u64>,
}

impl LevelFacts {
    fn new(plan: &Plan, depth: usize) -> Self {
        let cuts = || plan.levels()[depth].cuts.iter();
        let is_open = plan.promoted_at.is_some_and(|opened| opened <= depth);
        let is_cyclic = plan.case().kernel.combine == Combine::SharedCyclic;
        let is_walk = plan.levels()[depth].scope == Scope::Walk;
        Self {
            kept: cuts().map(|cut| plan.kept.contains(&cut.axis)).collect(),
            steps: cuts().map(|cut| cut.steps()).collect(),
            block_radix: cuts()
                .map(|cut| {
                    let chooses = is_open && plan.kept.contains(&cut.axis);
                    chooses.then(|| plan.tiles_reached(depth, cut))
                })
                .collect(),
            overrun_axis: plan.overrun_axis(depth),
            chunks: (is_open && is_cyclic && is_walk).then(|| plan.merge_writers()),
        }
    }
}

pub(super) struct Descent<'a, O> {
    plan: &'a Plan,
    filter: &'a TileFilter,
    observer: &'a mut O,
    budget: &'a mut Budget,
    facts: Vec<LevelFacts>,
    /// The depth at which merges in shared memory are opened.
    merged_at: Option<usize>,
    /// How many of those the team has opened.
    merges: u64,
}

impl<'a, O: Observer> Descent<'a, O> {
    pub fn new(
        plan: &'a Plan,
        filter: &'a TileFilter,
        observer: &'a mut O,
        budget: &'a mut Budget,
    ) -> Self {
        let facts = (0..plan.levels().len()).map(|depth| LevelFacts::new(plan, depth)).collect();
        Self { plan, filter, observer, budget, facts, merged_at: plan.merged_at(), merges: 0 }
    }

    /// Does all of a team's work. A cube of a relay that has no tile takes no turn.
    pub fn start(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let is_relay = self.plan.case().kernel.combine == Combine::Relay;
        if is_relay && self.plan.relay_cut().is_some_and(|cut| team[0].part.turn >= cut.busy()) {
            return self.budget.spend(team.len() as u64);
        }
        self.merges = 0;
        self.enter(0, team, None)
    }

    /// Does the work of one box. Under a share, `window` is the steps that the share owns.
    fn enter(
        &mut self,
        depth: usize,
        team: &[Site],
        window: Option<Range<u64>>,
    ) -> Result<(), TooLarge> {
        self.budget.spend(team.len() as u64)?;
        let merging;
        let mut team = team;
        if self.merged_at == Some(depth) {
            merging = self.in_a_new_merge(team);
            team = &merging;
        }
        match self.plan.levels().get(depth).map(|level| level.shared_by) {
            None => self.observer.leaf(team)?,
            Some(Some(shares)) => self.take_share(depth, shares, team)?,
            Some(None) => self.take_level(depth, team, window)?,
        }
        if self.plan.promoted_at == Some(depth) {
            self.drain(depth, team)?;
            self.observer.close();
        }
        Ok(())
    }

    /// The team, with its results going to the next merge in shared memory.
    fn in_a_new_merge(&mut self, team: &[Site]) -> Vec<Site> {
        self.merges += 1;
        team.iter()
            .map(|site| Site { part: Part { sum: self.merges, ..site.part }, ..*site })
            .collect()
    }

    /// Drains the blocks of the accumulator that lie in one box.
    fn drain(&mut self, depth: usize, team: &[Site]) -> Result<(), TooLarge> {
        self.budget.spend(1)?;
        if depth == self.plan.levels().len() {
            return self.observer.drain(team);
        }
        let mut tiles = self.owned(depth, team);
        for member in &mut tiles {
            for (owned, &kept) in member.iter_mut().zip(&self.facts[depth].kept) {
                if !kept {
                    owned.steps = 0..1;
                }
            }
        }
        self.take_every_step(depth, team, tiles, Pass::Drain)
    }

    /// The tiles of a team at a level. Its members differ only at the level of units.
    fn owned(&self, depth: usize, team: &[Site]) -> TeamTiles {
        let level = &self.plan.levels()[depth];
        let of = |site: &Site| {
            let positions = if level.distributes() {
                order::positions(&self.plan.partitioning, level, site.who)
            } else {
                Point::default()
            };
            level.cuts.iter().map(|cut| OwnedTiles::new(level, cut, positions[cut.axis])).collect()
        };
        let members = if level.scope == Scope::Unit { team } else { &team[..1] };
        members.iter().map(of).collect()
    }

    /// Takes the regions of a shared level that the team's share touches.
    fn take_share(&mut self, depth: usize, shares: u64, team: &[Site]) -> Result<(), TooLarge> {
        let plan = self.plan;
        let level = &plan.levels()[depth];
        // Each instance counts the steps below for itself.
        let stride = self.owned(depth + 1, team)[0].iter().map(OwnedTiles::count).product();
        if stride == 0 {
            return Ok(());
        }
        let tiles = self.owned(depth, team);
        let portion = Portion::new(level.regions(), stride, shares);
        let sums_by_region = depth == 0 && plan.case().kernel.combine == Combine::LastArrival;
        let mut team = team.to_vec();
        let share = order::rank(level, team[0].who);
        let Range { start: mut next, end } = portion.touched(share);
        let visited: SmallVec<[_; 4]> = level
            .cuts
            .iter()
            .map(|cut| self.filter.tiles(depth, cut, team[0].origin[cut.axis]))
            .collect();
        while let Some(region) = next_region(&level.cuts, &visited, next).filter(|&it| it < end) {
            next = region + 1;
            if sums_by_region {
                for site in &mut team {
                    site.part.sum = region;
                }
            }
            let pass = Pass::Compute { window: Some(portion.window(share, region)) };
            self.take_steps(depth, &team, &tiles, region..region + 1, pass)?;
        }
        Ok(())
    }

    /// Takes the steps of a level that is not shared: those of its windows, or else all.
    fn take_level(
        &mut self,
        depth: usize,
        team: &[Site],
        window: Option<Range<u64>>,
    ) -> Result<(), TooLarge> {
        let plan = self.plan;
        let mut tiles = self.owned(depth, team);
        if let Some(window) = window {
            return self.take_steps(depth, team, &tiles, window, Pass::WHOLE);
        }
        if let Some(windows) = plan.ranges_at(depth) {
            for &(first, steps) in windows {
                self.budget.spend(u64::from(steps == 0))?;
                self.take_steps(depth, team, &tiles, first..first + steps, Pass::WHOLE)?;
            }
            return Ok(());
        }
        if let Some((input, table)) = plan.walked_within(depth) {
            let entry = team[0].entries[input];
            if !table.holds(entry) {
                return Ok(());
            }
            for (cut, owned) in plan.levels()[depth].cuts.iter().zip(&mut tiles[0]) {
                if plan.run_axis(depth) == Some(cut.axis) && plan.counted_at_launch(depth, cut) {
                    owned.steps.end = table.run_length(entry).div_ceil(cut.tile);
                }
            }
        }
        self.take_every_step(depth, team, tiles, Pass::WHOLE)
    }

    /// Takes every step through `tiles` that the filter does not rule out beforehand.
    fn take_every_step(
        &mut self,
        depth: usize,
        team: &[Site],
        mut tiles: TeamTiles,
        pass: Pass,
    ) -> Result<(), TooLarge> {
        for (index, cut) in self.plan.levels()[depth].cuts.iter().enumerate() {
            if self.facts[depth].kept[index] {
                let visited = self.filter.tiles(depth, cut, team[0].origin[cut.axis]);
                for member in &mut tiles {
                    member[index].narrow(cut, &visited);
                }
            }
        }
        let steps = limits::product(tiles[0].iter().map(OwnedTiles::count));
        self.take_steps(depth, team, &tiles, 0..steps, pass)
    }

    /// Takes the flat `steps` of a level, and goes on into the box of each.
    fn take_steps(
        &mut self,
        depth: usize,
        team: &[Site],
        tiles: &[Owned],
        steps: Range<u64>,
        pass: Pass,
    ) -> Result<(), TooLarge> {
        if steps.is_empty() || tiles[0].iter().any(|owned| owned.steps.is_empty()) {
            return Ok(());
        }
        self.budget.spend(steps.end - steps.start)?;
        let cuts = &self.plan.levels()[depth].cuts;
        let visited: SmallVec<[_; 4]> = cuts
            .iter()
            .map(|cut| self.filter.tiles(depth, cut, team[0].origin[cut.axis]))
            .collect();
        let mut children: SmallVec<[Site; 1]> = team.into();
        let mut taken = Point::default();
        let mut numbers = Point::default();
        for step in steps {
            if !self.unravel(depth, step, &tiles[0], &visited, &mut taken) {
                continue;
            }
            let mut busy = 0;
            for (member, (parent, child)) in team.iter().zip(&mut children).enumerate() {
                let owned = || cuts.iter().zip(tiles.get(member).unwrap_or(&tiles[0]));
                // Units that are dealt fewer tiles than the first sit the last round out.
                let has_its_own = member > 0 && tiles.len() > 1;
                if has_its_own && owned().any(|(cut, owned)| taken[cut.axis] >= owned.steps.end) {
                    break;
                }
                for (cut, owned) in owned() {
                    numbers[cut.axis] = owned.tile(cut, taken[cut.axis]);
                }
                self.place(depth, parent, child, &numbers, &taken);
                busy += 1;
            }
            match &pass {
                Pass::Compute { window } => {
                    self.enter(depth + 1, &children[..busy], window.clone())?
                }
                Pass::Drain => self.drain(depth + 1, &children[..busy])?,
            }
        }
        Ok(())
    }

    /// Splits a flat step into the step `taken` along each cut, the last axis of the space
    /// fastest. Returns whether its tile is among the `visited` ones.
    #[inline]
    fn unravel(
        &self,
        depth: usize,
        step: u64,
        tiles: &Owned,
        visited: &[Range<u64>],
        taken: &mut Point,
    ) -> bool {
        let facts = &self.facts[depth];
        let mut rest = step;
        for (index, cut) in self.plan.levels()[depth].cuts.iter().enumerate().rev() {
            let owned = &tiles[index];
            let count = owned.count();
            // The first two branches also save a division, in the commonest cases.
            let digit = if rest < count || facts.overrun_axis == Some(cut.axis) {
                std::mem::take(&mut rest)
            } else if count == 1 {
                0
            } else {
                let digit = rest % count;
                rest /= count;
                digit
            };
            taken[cut.axis] = owned.steps.start + digit;
            if facts.kept[index] && !visited[index].contains(&owned.tile(cut, taken[cut.axis])) {
                return false;
            }
        }
        true
    }

    /// Moves `child` to the tile of its parent's box that has these `numbers`.
    #[inline]
    fn place(&self, depth: usize, parent: &Site, child: &mut Site, numbers: &Point, taken: &Point) {
        let facts = &self.facts[depth];
        child.step = parent.step;
        child.block = parent.block;
        child.part = parent.part;
        for (index, cut) in self.plan.levels()[depth].cuts.iter().enumerate() {
            let number = numbers[cut.axis];
            child.origin[cut.axis] = parent.origin[cut.axis] + number * cut.tile;
            child.step = child.step.wrapping_mul(facts.steps[index]).wrapping_add(taken[cut.axis]);
            if let Some(radix) = facts.block_radix[index] {
                child.block = child.block.wrapping_mul(radix.into()).wrapping_add(number.into());
            }
            if let Some(chunks) = facts.chunks.filter(|_| facts.kept[index]) {
                child.part.turn = (child.part.turn + number) % chunks;
            }
        }
        for (input, layout) in self.plan.inputs.iter().enumerate() {
            if let Some(table) = layout.table.as_ref().filter(|table| table.level == Some(depth)) {
                child.entries[input] = table.entry(numbers);
            }
            if layout.stage.as_ref().is_some_and(|stage| stage.level == depth) {
                child.staged[input] = child.origin;
            }
        }
    }
}

/// The first region from `from` on whose tile along each cut is among the `visited` ones. Regions
/// are numbered row-major over the cuts.
fn next_region(cuts: &[Cut], visited: &[Range<u64>], from: u64) -> Option<u64> {
    let Some((cut, inner)) = cuts.split_first() else { return (from == 0).then_some(0) };
    let regions_of_a_tile: u64 = inner.iter().map(|cut| cut.tiles).product();
    let current = from / regions_of_a_tile;
    // If the rest of the current tile has none, the next tile has one or no tile has.
    let mut tiles = (current.max(visited[0].start)..visited[0].end.min(cut.tiles)).take(2);
    tiles.find_map(|tile| {
        let from = if tile == current { from % regions_of_a_tile } else { 0 };
        Some(tile * regions_of_a_tile + next_region(inner, &visited[1..], from)?)
    })
}

#[cfg(test)]
mod tests;
