//! What a scheduled run does to the output: accumulators, folds between units, and combines.
//!
//! The semantics are written once, in [`Machine`], over any [`Domain`] of values: numbers for
//! `run`, boxes of terms for `lint`, and recipes for `explain` and the fast path.

pub(crate) mod atoms;
mod calculator;
mod form;
mod numbers;
pub(crate) mod recipe;
mod store;

use std::mem::take;

pub use calculator::Calculator;
pub use form::Terms;
pub(crate) use numbers::affordable;
pub use numbers::{Output, interpret};
pub use store::Outcome;

use crate::limits::TooLarge;
use crate::model::{Combine, Type, Verb};
use crate::plan::Plan;
use crate::point::Point;
use crate::schedule::{self, Focus, Observer, Site};
use store::Cell;

crate::keywords! {
    /// Why two partial results are combined.
    Merge {
        /// A lane of a line is folded in.
        Lane = "lane",
        /// A run of a line's terms is added on.
        Run = "run",
        /// Two units' parts meet in a butterfly.
        Units = "units",
        /// A call's total is added to what the cell held.
        Seed = "seed",
        /// A part is added atomically.
        Atomic = "atomic",
        /// A slab of the workspace is reduced.
        Slab = "slab",
        /// A cube takes its turn in a relay.
        Turn = "turn",
        /// The last arrival adds a share's part.
        Share = "share",
    }
}

/// Partial results, and how they combine.
pub trait Sums {
    /// A partial result.
    type Value: Clone + Default;

    /// An empty sum, in the type that leaves add in.
    fn identity(&self) -> Self::Value;

    /// An empty sum, in the output's type.
    fn out_identity(&self) -> Self::Value;

    /// What a slot of the output holds before the launch.
    fn initial(&self, slot: usize) -> Self::Value;

    /// Combines two partial results.
    fn add(&self, a: Self::Value, b: Self::Value, why: Merge) -> Self::Value;

    /// Converts a partial result.
    fn cast(&self, value: Self::Value, from: Type, to: Type) -> Self::Value;

    /// Whether two values are the same for all data, so that either may be stored last.
    fn same(&self, a: &Self::Value, b: &Self::Value) -> bool;

    /// Whether atomic addends are worth keeping apart.
    fn keeps_addends(&self) -> bool {
        false
    }
}

/// Partial results, and how a leaf makes them. A domain follows some cells, each in a slot.
pub trait Domain: Sums {
    /// The number of slots.
    fn slots(&self) -> usize;

    /// The first point of a slot's cells.
    fn point(&self, slot: usize) -> Option<Point>;
    /// Turns to the leaf at `origin`, and gives the number of its cells that are followed.
    fn enter(&mut self, origin: &Point) -> usize;

    /// The slot of each of those cells; `None` where a write reaches none.
    fn locate(&mut self, origin: &Point, slots: &mut Vec<Option<usize>>);

    /// Adds the leaf's terms to each of those cells, whose kept lanes lie side by side.
    fn leaf(&mut self, site: &Site, sums: &mut [Self::Value]) -> Result<(), TooLarge>;
}

/// Runs a schedule over a domain, and gives `visit` the outcome of each slot.
pub(crate) fn execute<D: Domain>(
    plan: &Plan,
    focus: &Focus,
    steps: u64,
    domain: &mut D,
    mut visit: impl FnMut(&D, usize, Outcome<D::Value>) -> Result<(), TooLarge>,
) -> Result<(), TooLarge> {
    let cells = vec![Cell::default(); domain.slots()];
    let mut machine = Machine { plan, domain, cells, blocks: Vec::new(), slots: Vec::new() };
    schedule::run(plan, focus, steps, &mut machine)?;
    let Machine { cells, domain, .. } = machine;
    // A relay's carry, and the sum of several shares, are copied to the output a cube's box at a
    // time. Along an axis that the cubes do not cut, that box ends with the space.
    let combine = plan.case().kernel.combine;
    let mut uncut = plan.kept.clone();
    uncut.retain(|&axis| {
        matches!(combine, Combine::Relay | Combine::LastArrival)
            && plan.levels()[0].cut(axis).is_none()
            && plan.hull()[axis] > plan.extents[axis]
    });
    cells.into_iter().enumerate().try_for_each(|(slot, cell)| {
        let outcome = cell.finish(plan, domain, slot);
        let copied = !uncut.is_empty() && (combine == Combine::Relay || outcome.summed);
        let left = copied && domain.point(slot).is_some_and(|point| !plan.holds(&uncut, &point));
        visit(domain, slot, if left { Outcome::default() } else { outcome })
    })
}

/// One tile of a promoted accumulator: each member's sums.
type Block<V> = Vec<Vec<V>>;

struct Machine<'a, D: Domain> {
    plan: &'a Plan,
    domain: &'a mut D,
    cells: Vec<Cell<D::Value>>,
    /// The open accumulator's blocks, sorted by their keys.
    blocks: Vec<(u64, Block<D::Value>)>,
    slots: Vec<Option<usize>>,
}

impl<D: Domain> Machine<'_, D> {
    /// The type of the memory that results are written to.
    fn stored_type(&self) -> Type {
        match self.plan.case().kernel.combine {
            Combine::Store | Combine::Atomic => self.plan.out.ty,
            _ => self.plan.sum_type,
        }
    }

    /// What an in-place `mma` reads from a slot.
    fn read(&mut self, site: &Site, slot: Option<usize>) -> D::Value {
        let Some(slot) = slot else { return self.domain.identity() };
        match self.cells[slot].take(site) {
            Some(value) => value,
            None if self.plan.case().kernel.combine == Combine::Store => self.domain.initial(slot),
            None => self.domain.identity(),
        }
    }

    fn write(&mut self, site: &Site, slot: Option<usize>, value: D::Value) {
        if let Some(slot) = slot {
            self.cells[slot].write(self.plan, self.domain, site, value);
        }
    }

    /// One call of a leaf whose sums live in the destination.
    fn memory_leaf(&mut self, team: &[Site], cells: usize) -> Result<(), TooLarge> {
        let (leader, in_place) = (&team[0], self.plan.adds_in_place());
        let mut slots = take(&mut self.slots);
        self.domain.locate(&leader.origin, &mut slots);
        if self.plan.unit_share.reduces() {
            let mut parts = vec![vec![self.domain.identity(); cells]; team.len()];
            team.iter()
                .zip(&mut parts)
                .try_for_each(|(site, sums)| self.domain.leaf(site, sums))?;
            for (cell, &slot) in slots.iter().enumerate() {
                let mut total = form::butterfly(
                    self.domain,
                    parts.iter_mut().map(|sums| take(&mut sums[cell])).collect(),
                );
                if in_place {
                    let old = self.read(leader, slot);
                    total = self.domain.add(old, total, Merge::Seed);
                }
                self.write(leader, slot, total);
            }
        } else {
            let seed =
                |&slot| if in_place { self.read(leader, slot) } else { self.domain.identity() };
            let mut sums: Vec<_> = slots.iter().map(seed).collect();
            self.domain.leaf(leader, &mut sums)?;
            slots.iter().zip(sums).for_each(|(&slot, sum)| self.write(leader, slot, sum));
        }
        self.slots = slots;
        Ok(())
    }

    /// The index of the block that holds a site's leaf, which is opened on first use.
    fn block(&mut self, leader: &Site, cells: usize) -> usize {
        self.blocks.binary_search_by_key(&leader.block, |(key, _)| *key).unwrap_or_else(|index| {
            let lanes = self.plan.form.kept_lanes();
            let mut sums = vec![self.domain.identity(); cells * lanes];
            if self.plan.adds_in_place() {
                let mut slots = Vec::new();
                self.domain.locate(&leader.origin, &mut slots);
                for (cell, slot) in slots.into_iter().enumerate() {
                    let held = self.read(leader, slot);
                    sums[cell * lanes] =
                        self.domain.cast(held, self.stored_type(), self.plan.sum_type);
                }
            }
            self.blocks.insert(index, (leader.block, vec![sums]));
            index
        })
    }

    /// Gives a block an empty sum for each member of `team` that has none yet.
    fn widen(&mut self, block: usize, team: &[Site], cells: usize) {
        let (block, members) = (&mut self.blocks[block].1, team[team.len() - 1].member + 1);
        if block.len() < members {
            block
                .resize(members, vec![self.domain.identity(); cells * self.plan.form.kept_lanes()]);
        }
    }
}

impl<D: Domain> Observer for Machine<'_, D> {
    fn leaf(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let cells = self.domain.enter(&team[0].origin);
        if cells == 0 {
            return Ok(());
        }
        if self.plan.promoted_at.is_none() {
            return self.memory_leaf(team, cells);
        }
        let block = self.block(&team[0], cells);
        self.widen(block, team, cells);
        for site in team {
            let sums = &mut self.blocks[block].1[site.member];
            if self.plan.verb == Verb::Mm {
                sums.fill(self.domain.identity());
            }
            self.domain.leaf(site, sums)?;
        }
        Ok(())
    }

    /// Folds across units lane by lane, then folds the lanes, and then casts.
    fn drain(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let (leader, lanes) = (&team[0], self.plan.form.kept_lanes());
        let cells = self.domain.enter(&leader.origin);
        if cells == 0 {
            return Ok(());
        }
        let block = self.block(leader, cells);
        self.widen(block, team, cells);
        let (mut members, mut slots) = (take(&mut self.blocks[block].1), take(&mut self.slots));
        self.domain.locate(&leader.origin, &mut slots);
        for (cell, &slot) in slots.iter().enumerate() {
            let domain = &*self.domain;
            let mut lane = |lane| match &mut members[..] {
                [alone] => take(&mut alone[cell * lanes + lane]),
                all => form::butterfly(
                    domain,
                    all.iter_mut().map(|sums| take(&mut sums[cell * lanes + lane])).collect(),
                ),
            };
            let total =
                if lanes == 1 { lane(0) } else { form::fold_lanes(domain, (0..lanes).map(lane)) };
            let total = domain.cast(total, self.plan.sum_type, self.stored_type());
            self.write(leader, slot, total);
        }
        self.slots = slots;
        Ok(())
    }

    fn close(&mut self) {
        self.blocks.clear();
    }
}
