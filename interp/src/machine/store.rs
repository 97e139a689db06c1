//! What has been written to each cell of the destination, and what the cell holds in the end.
//!
//! This is also the race detector. Instances are run one after another, but nothing orders them on
//! a device. So two that write one place race, unless they leave the same value there and neither
//! read it first. A relay and a last arrival order the turns of one sum, and nothing else: two
//! instances of one turn race, and so do two separate sums for one cell.

use std::collections::HashMap;
use std::mem::{replace, take};

use smallvec::SmallVec;

use super::domain::{Merge, Sums};
use crate::limits::{Budget, TooLarge};
use crate::model::{Combine, Monoid};
use crate::plan::{Plan, Start};
use crate::schedule::{Instance, Part, Site};

/// The most writes to a cell that are searched one by one. Past it they are indexed.
const SEARCHED: usize = 16;

/// Whether one part of a cell races.
#[derive(Clone, Debug)]
enum Race<V> {
    /// It has had one writer.
    Alone,
    /// Another left a value there. They race unless the last writer ends with the same value.
    Undecided(Box<Overwritten<V>>),
    /// Its value depends on whether this instance or the last writer comes first.
    Certain(Box<Instance>),
}

#[derive(Clone, Debug)]
struct Overwritten<V> {
    writer: Instance,
    value: V,
}

/// One value in memory: the cell itself, or a slab, a share's slot or a turn.
#[derive(Clone, Debug)]
struct Written<V> {
    part: Part,
    value: V,
    writer: Instance,
    race: Race<V>,
}

impl<V> Written<V> {
    /// The instance that the last writer races with, if it writes no more.
    fn rival<S: Sums<Value = V>>(&self, sums: &S) -> Option<Instance> {
        match &self.race {
            Race::Alone => None,
            Race::Undecided(other) if sums.same(&other.value, &self.value) => None,
            Race::Undecided(other) => Some(other.writer),
            Race::Certain(rival) => Some(**rival),
        }
    }

    /// Replaces the value. `was_read` says that the new one was made from the old.
    fn overwrite<S: Sums<Value = V>>(&mut self, sums: &S, who: Instance, value: V, was_read: bool) {
        if self.writer == who {
            self.value = value;
            return;
        }
        let earlier_rival = self.rival(sums).filter(|&rival| rival != who);
        let writer = replace(&mut self.writer, who);
        let value = replace(&mut self.value, value);
        self.race = match earlier_rival {
            Some(rival) => Race::Certain(Box::new(rival)),
            None if was_read => Race::Certain(Box::new(writer)),
            None => Race::Undecided(Box::new(Overwritten { writer, value })),
        };
    }
}

/// A cell after the launch.
#[derive(Clone, Debug, Default)]
pub struct CellOutcome<V> {
    /// Its value, if anything wrote it. Under a race, one that it may have.
    pub value: Option<V>,
    /// The last instance to write it.
    pub writer: Instance,
    /// Two instances whose order can change the value.
    pub race: Option<[Instance; 2]>,
    /// A slab of the workspace that nothing wrote.
    pub unwritten_slab: Option<u64>,
    /// Whether a destination added its parts, whatever the operation's monoid is.
    pub summed: bool,
    /// Its atomic addends, where there are several. They come in any order.
    pub addends: Vec<V>,
}

type Writes<V> = SmallVec<[Written<V>; 1]>;

/// The writes to every slot of a domain.
pub(super) struct Store<'a, V> {
    plan: &'a Plan,
    writes: Vec<Writes<V>>,
    /// Where the latest write of each part is, for the slots that have many.
    index: HashMap<(usize, Part), usize>,
    /// Each slot's atomic addends; empty until a domain that keeps them writes one.
    addends: Vec<SmallVec<[V; 2]>>,
    /// How many more values may be held, besides one in each slot.
    room: Budget,
}

impl<'a, V: Clone + Default> Store<'a, V> {
    pub fn new(plan: &'a Plan, slots: usize, parts: u64) -> Self {
        Self {
            plan,
            writes: vec![Writes::new(); slots],
            index: HashMap::new(),
            addends: Vec::new(),
            room: Budget::new("the parts of sums that are held", parts),
        }
    }

    /// The latest write of one part of a slot.
    #[inline]
    fn latest(&mut self, slot: usize, part: Part) -> Option<&mut Written<V>> {
        let writes = &mut self.writes[slot];
        if writes.len() <= SEARCHED {
            return writes.iter_mut().rfind(|written| written.part == part);
        }
        Some(&mut writes[*self.index.get(&(slot, part))?])
    }

    fn push(&mut self, slot: usize, site: &Site, value: V, race: Race<V>) -> Result<(), TooLarge> {
        let writes = &mut self.writes[slot];
        self.room.spend(u64::from(!writes.is_empty()))?;
        writes.push(Written { part: site.part, value, writer: site.who, race });
        if writes.len() > SEARCHED {
            let indexed = if writes.len() == SEARCHED + 1 { 0 } else { writes.len() - 1 };
            for (position, written) in writes.iter().enumerate().skip(indexed) {
                self.index.insert((slot, written.part), position);
            }
        }
        Ok(())
    }

    /// Takes the value that an in-place `mma` by `site` reads, if an earlier write left one.
    pub fn take(&mut self, slot: usize, site: &Site) -> Option<V> {
        Some(take(&mut self.latest(slot, site.part)?.value))
    }

    /// Writes a result of `site` to a slot, as the kernel's `combine` does.
    pub fn write<S: Sums<Value = V>>(
        &mut self,
        sums: &S,
        slot: usize,
        site: &Site,
        value: V,
    ) -> Result<(), TooLarge> {
        match self.plan.case().kernel.combine {
            Combine::Atomic => self.add_atomically(sums, slot, site, value),
            Combine::Relay if site.part.turn > 0 => {
                // The instances of one turn add to the carry by a plain read and write.
                let race = match self.latest(slot, site.part) {
                    Some(last) if last.writer != site.who => Race::Certain(Box::new(last.writer)),
                    Some(_) | None => Race::Alone,
                };
                self.push(slot, site, value, race)
            }
            Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => {
                self.push(slot, site, value, Race::Alone)
            }
            Combine::Store | Combine::Workspace | Combine::LastArrival | Combine::Relay => {
                let was_read = self.plan.adds_in_place();
                match self.latest(slot, site.part) {
                    Some(earlier) => earlier.overwrite(sums, site.who, value, was_read),
                    None => self.push(slot, site, value, Race::Alone)?,
                }
                Ok(())
            }
        }
    }

    /// Adds to the slot's one running total, which starts from what the output held.
    fn add_atomically<S: Sums<Value = V>>(
        &mut self,
        sums: &S,
        slot: usize,
        site: &Site,
        value: V,
    ) -> Result<(), TooLarge> {
        if sums.keeps_addends() {
            self.addends.resize(self.writes.len(), SmallVec::new());
            self.room.spend(u64::from(!self.addends[slot].is_empty()))?;
            self.addends[slot].push(value.clone());
        }
        if self.writes[slot].is_empty() {
            self.push(slot, site, sums.initial(slot), Race::Alone)?;
        }
        let total = &mut self.writes[slot][0];
        total.value = sums.add(take(&mut total.value), value, Merge::Atomic);
        total.writer = site.who;
        Ok(())
    }

    /// Takes a slot's writes, and combines them as the kernel's `combine` does.
    pub fn finish<S: Sums<Value = V>>(&mut self, sums: &S, slot: usize) -> CellOutcome<V> {
        let mut writes = take(&mut self.writes[slot]);
        let mut outcome = CellOutcome {
            writer: writes.last().map(|last| last.writer).unwrap_or_default(),
            race: writes.iter().find_map(|each| Some([each.rival(sums)?, each.writer])),
            ..CellOutcome::default()
        };
        match self.plan.case().kernel.combine {
            Combine::Store => outcome.value = writes.pop().map(|written| written.value),
            Combine::Atomic => {
                outcome.value = writes.pop().map(|written| written.value);
                outcome.summed = outcome.value.is_some();
                if let Some(addends) = self.addends.get_mut(slot).filter(|them| them.len() > 1) {
                    outcome.addends = take(addends).into_vec();
                }
            }
            Combine::Workspace => self.reduce_slabs(sums, slot, writes, &mut outcome),
            Combine::Relay => self.add_in_turn(sums, writes, Merge::Turn, &mut outcome),
            Combine::LastArrival => self.add_in_turn(sums, writes, Merge::Share, &mut outcome),
            Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => {
                self.store_merges(sums, writes, &mut outcome)
            }
        }
        outcome
    }

    /// The second launch of a workspace: it adds every slab, written or not, in the output's type.
    fn reduce_slabs<S: Sums<Value = V>>(
        &self,
        sums: &S,
        slot: usize,
        mut slabs: Writes<V>,
        outcome: &mut CellOutcome<V>,
    ) {
        let plan = self.plan;
        slabs.sort_by_key(|slab| slab.part);
        let first_gap =
            (0..).zip(&slabs).take_while(|(n, slab)| slab.part.turn == *n).count() as u64;
        let prefilled = plan.adds_in_place();
        if first_gap < plan.slabs() && !prefilled {
            outcome.unwritten_slab = Some(first_gap);
        }
        let mut total = match plan.start() {
            Start::Values => sums.initial(slot),
            Start::Identity | Start::Poison => sums.out_identity(),
        };
        for slab in slabs {
            total = sums.add(total, sums.cast(slab.value, plan.sum_type, plan.out.ty), Merge::Slab);
        }
        outcome.value = Some(total);
    }

    /// Merges in shared memory. Each merge's sum replaces the cell, so a cube leaves its last, and
    /// two cubes race unless they leave the same.
    fn store_merges<S: Sums<Value = V>>(
        &self,
        sums: &S,
        mut parts: Writes<V>,
        outcome: &mut CellOutcome<V>,
    ) {
        parts.sort_by_key(|written| (written.writer.cube, written.part));
        let mut earlier: Option<(Instance, V)> = None;
        for of_cube in parts.chunk_by(|a, b| a.writer.cube == b.writer.cube) {
            let last = &of_cube[of_cube.len() - 1];
            let first = of_cube.partition_point(|written| written.part.sum < last.part.sum);
            let total = self.merge(sums, &of_cube[first..], outcome);
            if let Some((rival, _)) = earlier.filter(|(_, other)| !sums.same(other, &total)) {
                outcome.race.get_or_insert([rival, last.writer]);
            }
            earlier = Some((last.writer, total));
        }
        let Plan { sum_type, out, .. } = self.plan;
        outcome.value = earlier.map(|(_, total)| sums.cast(total, *sum_type, out.ty));
    }

    /// The sum of one merge's parts, which are in the order of their turns.
    fn merge<S: Sums<Value = V>>(
        &self,
        sums: &S,
        parts: &[Written<V>],
        outcome: &mut CellOutcome<V>,
    ) -> V {
        let combine = self.plan.case().kernel.combine;
        let is_atomic = combine.adds_in_any_order();
        let mut addends = Vec::new();
        for turn in parts.chunk_by(|a, b| a.part.turn == b.part.turn) {
            let last = &turn[turn.len() - 1];
            // A slot is replaced, and so is a chunk in its first round.
            let replaces = !is_atomic && (!combine.adds_on_write() || last.part.turn == 0);
            let is_harmless = |other: &Written<V>| {
                is_atomic
                    || other.writer == last.writer
                    || (replaces && sums.same(&other.value, &last.value))
            };
            if let Some(rival) = turn.iter().find(|other| !is_harmless(other)) {
                outcome.race.get_or_insert([rival.writer, last.writer]);
            }
            let kept = if replaces { std::slice::from_ref(last) } else { turn };
            addends.extend(kept.iter().map(|written| written.value.clone()));
        }
        outcome.summed |= is_atomic || addends.len() > 1;
        if is_atomic && sums.keeps_addends() && addends.len() > 1 {
            outcome.addends.clone_from(&addends);
        }
        // Atomic adds go to memory that is zeroed first.
        let adds = self.plan.case().op.monoid() == Monoid::Sum;
        let zero = (is_atomic && adds).then(|| sums.out_identity());
        let all = zero.into_iter().chain(addends);
        all.reduce(|total, part| sums.add(total, part, Merge::Plane)).unwrap_or_default()
    }

    /// A relay or a last arrival: the parts of a sum are added by turn, and replace the cell.
    fn add_in_turn<S: Sums<Value = V>>(
        &self,
        sums: &S,
        mut parts: Writes<V>,
        why: Merge,
        outcome: &mut CellOutcome<V>,
    ) {
        parts.sort_by_key(|written| written.part);
        let Some(last_sum) = parts.last().map(|written| written.part.sum) else { return };
        // Each sum replaces the cell, so two sums race unless one instance makes both.
        if parts[0].part.sum != last_sum
            && let Some(pair) = parts.windows(2).find(|pair| pair[0].writer != pair[1].writer)
        {
            outcome.race.get_or_insert([pair[0].writer, pair[1].writer]);
        }
        parts.retain(|written| written.part.sum == last_sum);
        outcome.summed = parts.len() > 1;
        let values = parts.into_iter().map(|written| written.value);
        let total = values.reduce(|total, part| sums.add(total, part, why));
        outcome.value = total.map(|total| sums.cast(total, self.plan.sum_type, self.plan.out.ty));
    }
}

#[cfg(test)]
mod tests;
