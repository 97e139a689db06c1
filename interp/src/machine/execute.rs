//! The machine: it watches a scheduled run, holds its accumulators, and writes its results.

use std::collections::BTreeMap;
use std::mem::take;

use super::domain::{Domain, Merge};
use super::order::{butterfly, fold_lanes};
use super::store::{CellOutcome, Store};
use crate::limits::{Budget, TooLarge};
use crate::model::{Axis, Combine, Type, Verb};
use crate::plan::Plan;
use crate::schedule::{self, Observer, Site, TileFilter};

/// Runs a schedule over a domain, and gives `visit` the outcome of each slot.
pub(crate) fn execute<D: Domain>(
    plan: &Plan,
    filter: &TileFilter,
    steps: &mut Budget,
    domain: &mut D,
    mut visit: impl FnMut(&D, usize, CellOutcome<D::Value>) -> Result<(), TooLarge>,
) -> Result<(), TooLarge> {
    let store = Store::new(plan, domain.slots(), D::PARTS);
    let mut machine = Machine { plan, domain, store, blocks: BTreeMap::new(), slots: Vec::new() };
    schedule::run_within(plan, filter, steps, &mut machine)?;
    let Machine { mut store, domain, .. } = machine;
    let trimmed = axes_trimmed_by_a_copy(plan);
    let always_copies = plan.case().kernel.combine == Combine::Relay || plan.merged_at().is_some();
    for slot in 0..domain.slots() {
        let mut outcome = store.finish(domain, slot);
        let is_trimmed = !trimmed.is_empty()
            && (always_copies || outcome.summed)
            && domain.point(slot).is_some_and(|point| !plan.holds(&trimmed, &point));
        if is_trimmed {
            outcome = CellOutcome::default();
        }
        visit(domain, slot, outcome)?;
    }
    Ok(())
}

/// A relay's carry, the sum of several shares and a merge in shared memory are copied to the output
/// a box at a time. Along an axis that no level above it cuts, that box ends with the space, unlike
/// its leaves.
fn axes_trimmed_by_a_copy(plan: &Plan) -> Vec<Axis> {
    let handed_on = plan.case().kernel.combine.hands_on().then_some(1);
    let Some(depth) = handed_on.or(plan.merged_at()) else { return Vec::new() };
    let hull = plan.hull();
    let is_uncut = |axis| plan.levels()[..depth].iter().all(|level| level.cut(axis).is_none());
    let is_trimmed = |&axis: &Axis| is_uncut(axis) && hull[axis] > plan.extents[axis];
    plan.kept.iter().copied().filter(is_trimmed).collect()
}

/// One tile of a promoted accumulator: for each member of the team, the sums of its cells.
type Block<V> = Vec<Vec<V>>;

struct Machine<'a, D: Domain> {
    plan: &'a Plan,
    domain: &'a mut D,
    store: Store<'a, D::Value>,
    /// The open accumulator's blocks, by [`Site::block`].
    blocks: BTreeMap<u128, Block<D::Value>>,
    /// Room for the current leaf's slots, kept to save an allocation.
    slots: Vec<Option<usize>>,
}

impl<D: Domain> Machine<'_, D> {
    /// The type of the memory that results are written to.
    fn stored_type(&self) -> Type {
        if self.plan.case().kernel.combine.writes_output_directly() {
            self.plan.out.ty
        } else {
            self.plan.sum_type
        }
    }

    /// What an in-place `mma` reads from a slot. Scratch memory starts as the identity.
    fn read(&mut self, site: &Site, slot: Option<usize>) -> D::Value {
        let Some(slot) = slot else { return self.domain.identity() };
        match self.store.take(slot, site) {
            Some(value) => value,
            None if self.plan.case().kernel.combine == Combine::Store => self.domain.initial(slot),
            None => self.domain.identity(),
        }
    }

    fn write(&mut self, site: &Site, slot: Option<usize>, value: D::Value) -> Result<(), TooLarge> {
        match slot {
            Some(slot) => self.store.write(self.domain, slot, site, value),
            None => Ok(()),
        }
    }

    /// The slots of the leaf that `site` is at. Put them back in `self.slots` afterwards.
    fn locate(&mut self, site: &Site) -> Vec<Option<usize>> {
        let mut slots = take(&mut self.slots);
        self.domain.locate(&site.origin, &mut slots);
        slots
    }

    /// One unit's call of a leaf whose sums live in the destination.
    fn leaf_in_memory(&mut self, site: &Site) -> Result<(), TooLarge> {
        let slots = self.locate(site);
        let mut sums = if self.plan.adds_in_place() {
            slots.iter().map(|&slot| self.read(site, slot)).collect()
        } else {
            vec![self.domain.identity(); slots.len()]
        };
        self.domain.leaf(site, &mut sums)?;
        for (&slot, sum) in slots.iter().zip(sums) {
            self.write(site, slot, sum)?;
        }
        self.slots = slots;
        Ok(())
    }

    /// A team's call of such a leaf. The members' parts are folded, and the first member writes.
    fn folded_leaf_in_memory(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let leader = &team[0];
        let slots = self.locate(leader);
        let mut parts = vec![vec![self.domain.identity(); slots.len()]; team.len()];
        for (site, sums) in team.iter().zip(&mut parts) {
            self.domain.leaf(site, sums)?;
        }
        for (cell, &slot) in slots.iter().enumerate() {
            let of_cell = parts.iter_mut().map(|sums| take(&mut sums[cell])).collect();
            let mut total = butterfly(self.domain, of_cell);
            if self.plan.adds_in_place() {
                let held = self.read(leader, slot);
                total = self.domain.add(held, total, Merge::Seed);
            }
            self.write(leader, slot, total)?;
        }
        self.slots = slots;
        Ok(())
    }

    /// A team's call of a leaf whose sums live in a promoted accumulator.
    fn leaf_in_a_block(&mut self, team: &[Site], cells: usize) -> Result<(), TooLarge> {
        if self.blocks.get(&team[0].block).is_none_or(|block| block.len() < members(team)) {
            let block = self.take_block(team, cells);
            self.blocks.insert(team[0].block, block);
        }
        let block = self.blocks.entry(team[0].block).or_default();
        for site in team {
            let sums = &mut block[site.member];
            if self.plan.verb == Verb::Mm {
                sums.fill(self.domain.identity());
            }
            self.domain.leaf(site, sums)?;
        }
        Ok(())
    }

    /// Takes out the block of a team's leaf, with sums for every member. It is made on first use.
    fn take_block(&mut self, team: &[Site], cells: usize) -> Block<D::Value> {
        let leader = &team[0];
        let mut block = match self.blocks.remove(&leader.block) {
            Some(block) => block,
            None => vec![self.first_sums(leader, cells)],
        };
        if block.len() < members(team) {
            let empty = vec![self.domain.identity(); cells * self.plan.form.kept_lanes()];
            block.resize(members(team), empty);
        }
        block
    }

    /// What the first member's sums start from in a new block.
    fn first_sums(&mut self, leader: &Site, cells: usize) -> Vec<D::Value> {
        let lanes = self.plan.form.kept_lanes();
        let mut sums = vec![self.domain.identity(); cells * lanes];
        if self.plan.adds_in_place() {
            let slots = self.locate(leader);
            for (cell, &slot) in slots.iter().enumerate() {
                let held = self.read(leader, slot);
                sums[cell * lanes] = self.domain.cast(held, self.stored_type(), self.plan.sum_type);
            }
            self.slots = slots;
        }
        sums
    }
}

/// How many members a block needs sums for, so that each of `team` has its own.
fn members(team: &[Site]) -> usize {
    team[team.len() - 1].member + 1
}

impl<D: Domain> Observer for Machine<'_, D> {
    fn leaf(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let cells = self.domain.enter(&team[0].origin);
        self.domain.charge(cells * team.len())?;
        if cells == 0 {
            Ok(())
        } else if self.plan.promoted_at.is_some() {
            self.leaf_in_a_block(team, cells)
        } else if self.plan.unit_share.reduces() {
            self.folded_leaf_in_memory(team)
        } else {
            self.leaf_in_memory(&team[0])
        }
    }

    /// Scales each part, folds across units lane by lane, then folds the lanes, and then casts.
    fn drain(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let leader = &team[0];
        let cells = self.domain.enter(&leader.origin);
        self.domain.charge(cells * team.len())?;
        if cells == 0 {
            return Ok(());
        }
        let lanes = self.plan.form.kept_lanes();
        let mut block = self.take_block(team, cells);
        for by in self.plan.scalings() {
            for sum in block.iter_mut().flatten() {
                *sum = self.domain.scale(take(sum), by);
            }
        }
        let slots = self.locate(leader);
        for (cell, &slot) in slots.iter().enumerate() {
            let domain = &*self.domain;
            let mut across_units = |lane: usize| {
                let index = cell * lanes + lane;
                match &mut block[..] {
                    [alone] => take(&mut alone[index]),
                    all => {
                        butterfly(domain, all.iter_mut().map(|it| take(&mut it[index])).collect())
                    }
                }
            };
            let total = match lanes {
                1 => across_units(0),
                _ => fold_lanes(domain, (0..lanes).map(across_units)),
            };
            let total = domain.cast(total, self.plan.sum_type, self.stored_type());
            self.write(leader, slot, total)?;
        }
        self.slots = slots;
        Ok(())
    }

    fn close(&mut self) {
        self.blocks.clear();
    }
}
