//! What makes a cell wrong. The analysis by boxes and the brute force ask these same questions,
//! the one of a few chosen points and the other of every point.

use super::diagnosis::{Detail, Diagnosis, Found, Kind};
use super::statics;
use crate::model::{Combine, Monoid};
use crate::plan::layout::{Access, Layout, Rule};
use crate::plan::table::Entry;
use crate::plan::{Plan, Start};
use crate::point::Point;
use crate::run::Outcome;
use crate::schedule::{Instance, Site};
use crate::term::Term;

/// What a write at `point` reaches.
pub(super) fn write(plan: &Plan, point: &Point) -> Access {
    plan.out.access(point, Entry::default(), Rule::Schedule)
}

/// Whether the cell at `point` must be written: it is one of the output's, and does not already
/// hold its result. That depends on `point`'s term.
pub(super) fn is_owed(plan: &Plan, point: &Point) -> bool {
    let cell = plan.out.access(point, Entry::default(), Rule::Definition).cell().is_some();
    cell && plan.holds(&plan.kept, point)
        && (plan.start() == Start::Poison || plan.defined_term(point) != Term::Null)
}

/// Whether an outcome reaches the output. A workspace is reduced over the space alone.
pub(super) fn lands(plan: &Plan, cell: &Point) -> bool {
    plan.case().kernel.combine != Combine::Workspace || plan.holds(&plan.kept, cell)
}

pub(super) fn outside(
    plan: &Plan,
    layout: &Layout,
    point: &Point,
    entry: Entry,
    who: Instance,
) -> Diagnosis {
    let leaves = |each: &&crate::plan::layout::Coordinate| each.side(point, entry).is_ne();
    let dim = layout.coordinates.iter().find(leaves).map_or(0, |each| each.dims[0]);
    let detail =
        Detail::Outside { role: layout.role, dim, position: layout.position(point, entry) };
    Diagnosis::new(Kind::OutOfBounds, detail).at(plan, point).by([who])
}

/// Reports a read by `site` at `point` that is out of bounds or, with `stages`, past its stage.
pub(super) fn check_read(plan: &Plan, site: &Site, point: &Point, stages: bool, found: &mut Found) {
    for (input, layout) in plan.inputs.iter().enumerate() {
        let entry = site.entries[input];
        if !found.has(Kind::OutOfBounds)
            && layout.access(point, entry, Rule::Schedule) == Access::Wild
        {
            found.add(outside(plan, layout, point, entry, site.who));
        }
        if let Some(stage) =
            layout.stage.as_ref().filter(|_| stages && !found.has(Kind::StageOverflow))
            && let Some(past) = stage.overflow(&layout.coordinates, &site.staged[input], point)
        {
            let (dim, extent) =
                (layout.coordinates[past.coordinate].dims[0], stage.dims[past.coordinate].extent);
            let detail = Detail::Stage { role: layout.role, dim, cell: past.cell, extent };
            found.add(Diagnosis::new(Kind::StageOverflow, detail).at(plan, point).by([site.who]));
        }
    }
}

/// Reports what is wrong with how the cell at `cell` was written. `priors` counts the times that
/// it holds its earlier value. Returns whether its terms are worth counting.
pub(super) fn check_writes<V>(
    plan: &Plan,
    outcome: &Outcome<V>,
    priors: usize,
    cell: &Point,
    found: &mut Found,
) -> bool {
    let mut report = |kind, detail, who: &[Instance]| {
        if !found.has(kind) {
            found.add(Diagnosis::new(kind, detail).at(plan, cell).by(who.iter().copied()));
        }
    };
    let writer = outcome.writer;
    let repeated =
        statics::repeats_in_place(plan).then_some([writer, Instance { unit: 1, ..writer }]);
    if let Some(pair) = outcome.race.or(repeated) {
        report(Kind::Race, Detail::None, &pair);
    } else if let Some(slab) = outcome.unwritten_slab {
        report(Kind::UninitialisedRead, Detail::Slab(slab), &[]);
    } else {
        if outcome.summed && plan.case().op.monoid() != Monoid::Sum {
            report(Kind::WrongCombine, Detail::None, &[writer]);
        }
        match (plan.holds(&plan.kept, cell), priors) {
            (true, 0) if plan.start() == Start::Values => {
                report(Kind::MissingTerm, Detail::Prior, &[writer])
            }
            (false, _) if priors == 0 || plan.clobbers(cell) => {
                report(Kind::StrayWrite, Detail::None, &[writer])
            }
            _ => {}
        }
        return true;
    }
    false
}

/// Compares the terms that a cell holds at `point` with the definition's.
pub(super) fn check_terms(
    plan: &Plan,
    point: &Point,
    held: impl Iterator<Item = ([Entry; 2], Instance)> + Clone,
    writer: Instance,
    found: &mut Found,
) {
    let defined = plan.defined_term(point);
    let terms = held.map(|(entries, who)| (plan.term(point, entries, Rule::Schedule), who));
    let live = terms.filter(|(term, _)| *term != Term::Null);
    if live.clone().any(|(term, _)| term == Term::Wild) {
        return;
    }
    let times = live.clone().filter(|(term, _)| *term == defined).count() as u64;
    let other = live.clone().any(|(term, _)| term != defined);
    let diagnosis = |kind| Diagnosis::new(kind, Detail::Held { times, other }).at(plan, point);
    if times == 0 && defined != Term::Null && !found.has(Kind::MissingTerm) {
        found.add(diagnosis(Kind::MissingTerm).by([writer]));
    }
    if (times > 1 || other) && !found.has(Kind::ExtraTerm) {
        found.add(diagnosis(Kind::ExtraTerm).by(live.map(|(_, who)| who).take(2)));
    }
}
