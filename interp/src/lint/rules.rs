//! What makes a cell wrong. The analysis by boxes and the brute force ask these same questions,
//! the one of a few chosen points and the other of every point.

use super::diagnosis::{Detail, Diagnosis, Found, Kind};
use super::statics;
use crate::machine::CellOutcome;
use crate::model::Monoid;
use crate::plan::layout::{Access, Coordinate, Layout, Rule};
use crate::plan::table::Entry;
use crate::plan::{Entries, Plan, Start, TermValue};
use crate::point::Point;
use crate::schedule::{Instance, Site};

/// Whether the cell at `point` must be written: it is one of the output's, and does not already
/// hold its result. That depends on `point`'s term.
pub(super) fn must_be_written(plan: &Plan, point: &Point) -> bool {
    let is_a_cell = plan.write(point, Rule::Definition).cell().is_some();
    is_a_cell
        && plan.holds(&plan.kept, point)
        && (plan.start() == Start::Poison || plan.defined_term(point) != TermValue::Null)
}

/// The diagnosis of an access at `point` that leaves the buffer of `layout`.
pub(super) fn outside(
    plan: &Plan,
    layout: &Layout,
    point: &Point,
    entry: Entry,
    who: Instance,
) -> Diagnosis {
    let leaves = |each: &&Coordinate| each.side(point, entry).is_ne();
    let dim = layout.coordinates.iter().find(leaves).map_or(0, |each| each.dims[0]);
    let position = layout.position(point, entry);
    let detail = Detail::Outside { role: layout.role, level: layout.level, dim, position };
    Diagnosis::new(Kind::OutOfBounds, detail).at(plan, point).by([who])
}

/// Reports a read by `site` at `point` that is out of bounds or, with `stages`, past its stage.
/// The leaf that holds the point starts at `origin`.
pub(super) fn check_read(
    plan: &Plan,
    site: &Site,
    [origin, point]: [&Point; 2],
    stages: bool,
    found: &mut Found,
) {
    for (input, layout) in plan.inputs.iter().enumerate() {
        let entry = site.entries[input];
        for buffer in layout.with_scales() {
            let at = buffer.level.map_or(point, |it| plan.scale_point(input, it, origin, point));
            if !found.has(Kind::OutOfBounds)
                && buffer.place(at, entry, Rule::Schedule) == Access::Wild
            {
                found.add(outside(plan, buffer, at, entry, site.who));
            }
        }
        if stages
            && !found.has(Kind::StageOverflow)
            && let Some(stage) = &layout.stage
            && let Some(past) = layout.stage_overflow(&site.staged[input], point)
        {
            let dim = layout.coordinates[past.coordinate].dims[0];
            let extent = stage.dims[past.coordinate].extent;
            let detail = Detail::Stage { role: layout.role, dim, cell: past.cell, extent };
            found.add(Diagnosis::new(Kind::StageOverflow, detail).at(plan, point).by([site.who]));
        }
    }
}

/// Reports what is wrong with how the cell at `cell` was written. `priors` counts the times that
/// it holds its earlier value. Returns whether its terms are worth counting.
pub(super) fn check_writes<V>(
    plan: &Plan,
    outcome: &CellOutcome<V>,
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
        return false;
    }
    if let Some(slab) = outcome.unwritten_slab {
        report(Kind::UninitialisedRead, Detail::Slab(slab), &[]);
        return false;
    }
    if outcome.summed && plan.case().op.monoid() != Monoid::Sum {
        report(Kind::WrongCombine, Detail::None, &[writer]);
    }
    if plan.holds(&plan.kept, cell) {
        if priors == 0 && plan.start() == Start::Values {
            report(Kind::MissingTerm, Detail::Prior, &[writer]);
        }
    } else if priors == 0 || plan.clobbers(cell) || plan.masked_reads_show() {
        // Outside the space, only a write that puts back what it read does no harm.
        report(Kind::StrayWrite, Detail::None, &[writer]);
    }
    true
}

/// Compares the terms that a cell holds at `point` with the definition's.
pub(super) fn check_terms(
    plan: &Plan,
    point: &Point,
    held: impl Iterator<Item = (Entries, Instance)> + Clone,
    writer: Instance,
    found: &mut Found,
) {
    let defined = plan.defined_term(point);
    let terms = held.map(|(entries, who)| (plan.term(point, entries, Rule::Schedule), who));
    let live = terms.filter(|(term, _)| *term != TermValue::Null);
    if live.clone().any(|(term, _)| term == TermValue::Wild) {
        return;
    }
    let times = live.clone().filter(|(term, _)| *term == defined).count() as u64;
    let other = live.clone().any(|(term, _)| term != defined);
    let diagnosis = |kind| Diagnosis::new(kind, Detail::Held { times, other }).at(plan, point);
    if times == 0 && defined != TermValue::Null && !found.has(Kind::MissingTerm) {
        found.add(diagnosis(Kind::MissingTerm).by([writer]));
    }
    if (times > 1 || other) && !found.has(Kind::ExtraTerm) {
        found.add(diagnosis(Kind::ExtraTerm).by(live.map(|(_, who)| who).take(2)));
    }
}
