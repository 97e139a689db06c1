//! Edits of the `[kernel]` table.

use super::edit::{Cost, Edits};
use crate::lint::Kind::{
    ExtraTerm, MissingTerm, NeverWritten, PlaneMismatch, Race, RangeOverrun, StrayWrite,
    UninitialisedRead, WrongCombine,
};
use crate::model::{Accumulator, Combine, Drain, Verb};

pub(super) fn suggest(edits: &mut Edits) {
    let is_refused = edits.is_only_refused();
    if is_refused || edits.has(&[MissingTerm, Race, UninitialisedRead]) {
        verb(edits);
    }
    if edits.has(&[RangeOverrun, MissingTerm, ExtraTerm, NeverWritten]) {
        ranges(edits);
    }
    if is_refused || edits.has(&[Race, PlaneMismatch, NeverWritten, ExtraTerm, MissingTerm]) {
        let words = "remove `lanes`, so that a plane has the units that its levels need";
        edits.add(Cost::Slip, words, |case| case.kernel.lanes = None);
    }
    if is_refused || edits.has(&[Race, UninitialisedRead, WrongCombine, MissingTerm, StrayWrite]) {
        accumulator(edits);
        combine(edits);
    }
}

fn verb(edits: &mut Edits) {
    let (verb, why) = match edits.plan.verb {
        Verb::Mm => (Verb::Mma, "continues the sum"),
        Verb::Mma => (Verb::Mm, "starts a sum"),
    };
    let words = format!("set `verb = \"{verb}\"`, so that each call {why}");
    edits.add(Cost::Slip, words, |case| case.kernel.verb = Some(verb));
}

fn ranges(edits: &mut Edits) {
    let Some(ranges) = &edits.plan.case().kernel.ranges else { return };
    // Each window is made to end where the next one starts, and the first to start at 0.
    let mut windows = ranges.windows.clone();
    let mut order: Vec<_> = (0..windows.len()).collect();
    order.sort_by_key(|&window| windows[window]);
    let mut end = edits.plan.levels()[ranges.level].regions();
    for (rank, &window) in order.iter().enumerate().rev() {
        let first = if rank == 0 { 0 } else { windows[window].0.min(end) };
        windows[window] = (first, end - first);
        end = first;
    }
    let listed: Vec<_> = windows.iter().map(|&(first, steps)| [first, steps]).collect();
    let words = format!("set `windows = {listed:?}`, so that the walk takes each step once");
    edits.add(Cost::Slip, words, |case| {
        if let Some(ranges) = &mut case.kernel.ranges {
            ranges.windows = windows;
        }
    });
    let words = "remove `ranges`, so that the walk takes each step once";
    edits.add(Cost::Removal, words, |case| case.kernel.ranges = None);
}

fn accumulator(edits: &mut Edits) {
    let plan = edits.plan;
    let Some(opened) = plan.promoted_at else {
        edits.add(Cost::Addition, "set `accumulator = \"registers\"`", |case| {
            case.kernel.accumulator = Accumulator::Registers
        });
        return;
    };
    // The nearest level goes first, since an accumulator that is opened further out is larger.
    for level in (0..opened).rev() {
        let words =
            format!("set `accumulate_at = {level}`, so that one accumulator holds the whole sum");
        edits.add(Cost::Slip, words, |case| case.kernel.accumulate_at = Some(level));
    }
    for level in opened + 1..=plan.levels().len() {
        edits.add(Cost::Addition, format!("set `accumulate_at = {level}`"), |case| {
            case.kernel.accumulate_at = Some(level)
        });
    }
    edits.add(Cost::Replacement, "set `accumulator = \"memory\"`", |case| {
        case.kernel.accumulator = Accumulator::Memory;
        case.kernel.accumulate_at = None;
        case.kernel.accumulate_in = None;
        case.kernel.drain = Drain::default();
    });
}

fn combine(edits: &mut Edits) {
    let now = edits.plan.case().kernel.combine;
    let is_about_parts =
        edits.is_only_refused() || edits.has(&[Race, UninitialisedRead, WrongCombine, MissingTerm]);
    let cost = match (is_about_parts, now == Combine::Store) {
        (true, true) => Cost::Addition,
        (true, false) => Cost::Replacement,
        // A combine can hide a stray write, but its cause is a tile or a shape.
        (false, _) => Cost::Removal,
    };
    for combine in [Combine::Atomic, Combine::LastArrival, Combine::Workspace, Combine::Relay] {
        let words =
            format!("set `combine = \"{combine}\"`, so that the parts of a sum are combined");
        edits.add(cost, words, |case| case.kernel.combine = combine);
    }
    // A combine that has no parts to combine is no part of a design.
    if edits.plan.slabs() == 1 {
        let words = "set `combine = \"store\"`, since no sum is split";
        edits.add(Cost::Addition, words, |case| case.kernel.combine = Combine::Store);
    }
}
