//! What the writes to a cell leave in it.

use std::collections::BTreeMap;

use super::instances::{Unit, hardware_number, instances, position};
use super::worker::{Term, Whence};
use crate::model::Combine;
use crate::plan::level::{Count, Cut, Level};
use crate::plan::{Plan, Start};
use crate::point::Point;

/// What a cell that is written holds after the launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    /// A value that these terms make.
    Holds {
        /// The terms, in no particular order.
        terms: Vec<Term>,
        /// Whether it also holds what the output held before.
        onto_prior: bool,
        /// Whether its parts were added, whatever the operation's monoid is.
        summed: bool,
    },
    /// A value that depends on the order of two instances.
    Race,
    /// A value made from a slab that nothing wrote.
    Uninitialised,
}

pub(super) struct Write {
    by: Unit,
    part: Part,
    terms: Vec<Term>,
}

impl Write {
    pub(super) fn new(plan: &Plan, by: Unit, whence: &Whence, terms: Vec<Term>) -> Self {
        Self { by, part: part(plan, by, whence), terms }
    }
}

/// Which of several sums for a cell a write belongs to, and its turn or slab in that sum.
type Part = (Vec<u64>, Vec<u64>);

fn part(plan: &Plan, who: Unit, whence: &Whence) -> Part {
    let along = |level: &Level, cut: &Cut| position(plan, level, who)[cut.axis];
    let merge = || whence.merge.iter().map(|&step| step as u64).collect();
    let (writer, writers) = match plan.merging_planes() {
        Some((_, level @ Level { shared_by: Some(shares), .. })) => {
            (hardware_number(level, who, 0), *shares)
        }
        Some((_, level)) => plan.summed(level).fold((0, 1), |(writer, writers), cut| {
            let count = instances(plan, level, cut);
            (writer * count + along(level, cut), writers * count)
        }),
        None => (0, 1),
    };
    match plan.case().kernel.combine {
        Combine::Store | Combine::Atomic => Part::default(),
        Combine::LastArrival => (vec![whence.region], vec![who.cube[0]]),
        Combine::Relay => {
            let top = &plan.levels()[0];
            let takes_turns = |cut: &&Cut| matches!(cut.count, Count::Across(_));
            let sum = plan.summed(top).filter(|cut| !takes_turns(cut)).map(|cut| along(top, cut));
            let turn = plan.summed(top).filter(takes_turns).map(|cut| along(top, cut));
            (sum.collect(), turn.collect())
        }
        Combine::Workspace => {
            let mut slab = Vec::new();
            for level in plan.splits().map(|(depth, _)| &plan.levels()[depth]) {
                match level.shared_by {
                    Some(_) => slab.push(hardware_number(level, who, 0)),
                    None => slab.extend(plan.summed(level).map(|cut| along(level, cut))),
                }
            }
            (Vec::new(), slab)
        }
        Combine::SharedAtomic => (merge(), vec![0]),
        Combine::SharedSlots => (merge(), vec![writer]),
        // In round `r`, writer `w` lands the chunk `w + r`.
        Combine::SharedCyclic => {
            let lands = |round: &u64| (writer + round) % writers == whence.fragment % writers;
            (merge(), (0..writers).filter(lands).collect())
        }
    }
}

/// What one cube's last merge in shared memory stores.
fn last_merge(plan: &Plan, writes: &[&Write]) -> Cell {
    let combine = plan.case().kernel.combine;
    let last = writes.iter().map(|write| &write.part.0).max();
    let mut turns = BTreeMap::<u64, Vec<&Write>>::new();
    for write in writes.iter().filter(|write| Some(&write.part.0) == last) {
        turns.entry(write.part.1[0]).or_default().push(write);
    }
    let mut terms = Vec::new();
    let mut parts = 0;
    for (turn, writes) in turns {
        let adds = combine == Combine::SharedCyclic && turn > 0;
        let held = match combine {
            Combine::SharedAtomic => Some(writes.iter().flat_map(|it| it.terms.clone()).collect()),
            _ => settle(&writes, adds),
        };
        let Some(held) = held else { return Cell::Race };
        terms.extend(held);
        parts += if adds { writes.len() } else { 1 };
    }
    terms.sort_unstable();
    Cell::Holds { terms, onto_prior: false, summed: combine == Combine::SharedAtomic || parts > 1 }
}

/// Each cube copies its merges out a box at a time, and that box ends with the space along each
/// axis that no level above it cuts. Cubes that leave different terms race.
fn merge_in_shared_memory(
    plan: &Plan,
    depth: usize,
    cell: &Point,
    writes: &[Write],
) -> Option<Cell> {
    let is_uncut = |axis| plan.levels()[..depth].iter().all(|level| level.cut(axis).is_none());
    if plan.kept.iter().any(|&axis| is_uncut(axis) && cell[axis] >= plan.extents[axis]) {
        return None;
    }
    let mut cubes = BTreeMap::<_, Vec<&Write>>::new();
    for write in writes {
        cubes.entry(write.by.cube).or_default().push(write);
    }
    let stored = cubes.values().map(|writes| last_merge(plan, writes));
    stored.reduce(|earlier, later| if earlier == later { later } else { Cell::Race })
}

/// What one place in memory holds after these writes; `None` for a race. If each `adds` by a read
/// and a write, one instance must make them all. If each replaces, all must leave the same.
fn settle(writes: &[&Write], adds: bool) -> Option<Vec<Term>> {
    let mut left = BTreeMap::<Unit, Vec<Term>>::new();
    for write in writes {
        let held = left.entry(write.by).or_default();
        if !adds {
            held.clear();
        }
        held.extend(&write.terms);
        held.sort_unstable();
    }
    let (_, last) = left.pop_last()?;
    left.values().all(|other| !adds && *other == last).then_some(last)
}

/// What a cell holds in the end; `None` if its writes do not reach the output.
pub(super) fn combine(plan: &Plan, cell: &Point, writes: &[Write]) -> Option<Cell> {
    let combine = plan.case().kernel.combine;
    if combine == Combine::Atomic {
        let terms = writes.iter().flat_map(|write| write.terms.clone()).collect();
        return Some(Cell::Holds { terms, onto_prior: true, summed: true });
    }
    if let Some(depth) = plan.merged_at() {
        return merge_in_shared_memory(plan, depth, cell, writes);
    }
    let mut places = BTreeMap::<&Part, Vec<&Write>>::new();
    for write in writes {
        places.entry(&write.part).or_default().push(write);
    }
    // Where a cell has several sums, each replaces it, and the last stays.
    let last_sum = places.keys().last().map(|(sum, _)| sum);
    let has_several_sums = places.keys().any(|(sum, _)| Some(sum) != last_sum);
    let mut races = has_several_sums && writes.iter().any(|write| write.by != writes[0].by);
    let mut terms = Vec::new();
    let mut parts = 0;
    for ((sum, turn), writes) in &places {
        let adds_to_the_carry = combine == Combine::Relay && turn[0] > 0;
        let held = settle(writes, adds_to_the_carry || plan.adds_in_place());
        races |= held.is_none();
        if Some(sum) == last_sum {
            terms.extend(held.unwrap_or_default());
            parts += if adds_to_the_carry { writes.len() } else { 1 };
        }
    }

    // A second launch covers the space. A carry, or a sum of shares, is copied out a cube's box at
    // a time, and that box ends with the space along each axis that the cubes do not cut.
    let is_copied = combine == Combine::Relay || (combine == Combine::LastArrival && parts > 1);
    let is_left_behind = plan.kept.iter().any(|&axis| {
        let ends =
            combine.has_second_launch() || (is_copied && plan.levels()[0].cut(axis).is_none());
        ends && cell[axis] >= plan.extents[axis]
    });
    if is_left_behind {
        return None;
    }
    if races {
        return Some(Cell::Race);
    }
    if combine.has_second_launch() && (parts as u64) < plan.slabs() && !plan.adds_in_place() {
        return Some(Cell::Uninitialised);
    }
    let onto_prior = match combine {
        Combine::Store | Combine::Atomic => plan.adds_in_place(),
        Combine::Workspace => plan.start() == Start::Values,
        Combine::LastArrival | Combine::Relay => false,
        Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => false,
    };
    Some(Cell::Holds { terms, onto_prior, summed: combine.hands_on() && parts > 1 })
}
