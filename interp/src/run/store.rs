//! What has been written to each cell of the destination, and what the cell holds in the end.

use smallvec::SmallVec;

use super::{Merge, Sums};
use crate::model::Combine;
use crate::plan::{Plan, Start};
use crate::schedule::{Instance, Part, Site};

/// One value in memory: the cell itself, or a slab, a slot, a turn or an atomic addend.
#[derive(Clone, Debug)]
struct Written<V> {
    part: Part,
    value: V,
    writer: Instance,
    /// Another writer; with the value that it left, while the two may still prove equal.
    rival: Option<Box<(Instance, Option<V>)>>,
}

impl<V> Written<V> {
    /// The writer that this one races with.
    fn rival<S: Sums<Value = V>>(&self, sums: &S) -> Option<Instance> {
        let (rival, left) = self.rival.as_deref()?;
        left.as_ref().is_none_or(|left| !sums.same(left, &self.value)).then_some(*rival)
    }
}

/// The writes to one cell.
#[derive(Clone, Debug, Default)]
pub(super) struct Cell<V>(SmallVec<[Written<V>; 1]>);

/// A cell after the launch.
#[derive(Clone, Debug, Default)]
pub struct Outcome<V> {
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

impl<V: Clone + Default> Cell<V> {
    /// Takes the value that an in-place `mma` by `site` reads, if an earlier write left one.
    pub fn take(&mut self, site: &Site) -> Option<V> {
        let written = self.0.iter_mut().rev().find(|written| written.part == site.part)?;
        Some(std::mem::take(&mut written.value))
    }

    pub fn write<S: Sums<Value = V>>(&mut self, plan: &Plan, sums: &S, site: &Site, value: V) {
        let adds = match plan.case().kernel.combine {
            Combine::Atomic => true,
            Combine::Relay => site.part.turn > 0,
            _ => false,
        };
        let same_part = |written: &&mut Written<V>| written.part == site.part;
        let earlier = if adds { None } else { self.0.iter_mut().rev().find(same_part) };
        let Some(earlier) = earlier else {
            // The instances of one turn add by a plain read and write.
            let relayed = plan.case().kernel.combine == Combine::Relay && site.part.turn > 0;
            let turn =
                relayed.then(|| self.0.iter().rfind(|last| last.part == site.part)).flatten();
            let rival = turn
                .filter(|last| last.writer != site.who)
                .map(|last| Box::new((last.writer, None)));
            return self.0.push(Written { part: site.part, value, writer: site.who, rival });
        };
        let racing = (earlier.writer != site.who).then(|| earlier.rival(sums));
        let left = std::mem::replace(&mut earlier.value, value);
        earlier.rival = match racing {
            None => earlier.rival.take(),
            Some(Some(rival)) if rival != site.who => Some(Box::new((rival, None))),
            Some(_) => Some(Box::new((earlier.writer, (!plan.adds_in_place()).then_some(left)))),
        };
        earlier.writer = site.who;
    }

    /// Combines the writes, as the kernel's `combine` does.
    pub fn finish<S: Sums<Value = V>>(self, plan: &Plan, sums: &S, slot: usize) -> Outcome<V> {
        let mut writes = self.0;
        let mut outcome = Outcome {
            writer: writes.last().map(|last| last.writer).unwrap_or_default(),
            race: writes.iter().find_map(|each| Some([each.rival(sums)?, each.writer])),
            ..Outcome::default()
        };
        let to_out = |value| sums.cast(value, plan.sum_type, plan.out.ty);
        match plan.case().kernel.combine {
            Combine::Store => outcome.value = writes.pop().map(|written| written.value),
            Combine::Atomic if writes.is_empty() => {}
            Combine::Atomic => {
                if writes.len() > 1 && sums.keeps_addends() {
                    outcome.addends = writes.iter().map(|written| written.value.clone()).collect();
                }
                let add = |sum, written: Written<V>| sums.add(sum, written.value, Merge::Atomic);
                outcome.value = Some(writes.into_iter().fold(sums.initial(slot), add));
                outcome.summed = true;
            }
            Combine::Workspace => {
                writes.sort_by_key(|written| written.part);
                let prefilled = plan.adds_in_place();
                let first_gap =
                    (0..).zip(&writes).take_while(|(slab, each)| each.part.turn == *slab).count();
                outcome.unwritten_slab =
                    Some(first_gap as u64).filter(|&slab| slab < plan.slabs() && !prefilled);
                let seed = if plan.start() == Start::Values {
                    sums.initial(slot)
                } else {
                    sums.out_identity()
                };
                let add =
                    |sum, written: Written<V>| sums.add(sum, to_out(written.value), Merge::Slab);
                outcome.value = Some(writes.into_iter().fold(seed, add));
            }
            combine @ (Combine::Relay | Combine::LastArrival) => {
                writes.sort_by_key(|written| written.part);
                let merge = if combine == Combine::Relay { Merge::Turn } else { Merge::Share };
                // Each sum replaces the cell, so two sums race unless one instance makes both.
                if let Some([a, b]) =
                    writes.windows(2).filter_map(|pair| pair.first_chunk()).find(|[a, b]| {
                        a.writer != b.writer
                            && writes[0].part.sum != writes[writes.len() - 1].part.sum
                    })
                {
                    outcome.race.get_or_insert([a.writer, b.writer]);
                }
                let last = writes.last().map(|written| written.part.sum);
                writes.retain(|written| Some(written.part.sum) == last);
                outcome.summed = writes.len() > 1;
                let parts = writes.into_iter().map(|written| written.value);
                outcome.value = parts.reduce(|sum, part| sums.add(sum, part, merge)).map(to_out);
            }
        }
        outcome
    }
}
