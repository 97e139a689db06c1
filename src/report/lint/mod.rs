//! Puts `lint`'s diagnoses and warnings into words, and into JSON.

mod json;
mod marks;
mod terms;
mod witness;
mod words;

pub use json::json;
use tilecheck_interp::fix::{self, Fix};
use tilecheck_interp::lint::{Warning, warnings};
use tilecheck_interp::model::{KernelKey, OperandKey, Place};
use tilecheck_interp::{Lint, Plan, refusal};

use super::note::{Note, Severity};
use witness::Witness;

/// Everything that `lint` says of a case: its faults with a checked fix, its waste, and whether
/// the DSL would refuse it.
pub fn notes(plan: &Plan, found: &Lint) -> Vec<Note> {
    notes_with(plan, found, offered_fix(plan, found).as_ref())
}

/// The fix for a schedule that is found to be wrong, if one is known.
pub fn offered_fix(plan: &Plan, found: &Lint) -> Option<Fix> {
    if found.diagnoses.is_empty() { None } else { fix::fix(plan, found) }
}

/// [`notes`], for a caller that already has the fix.
pub fn notes_with(plan: &Plan, found: &Lint, fix: Option<&Fix>) -> Vec<Note> {
    let faults = found.diagnoses.iter().map(|diagnosis| words::note(Witness { plan, diagnosis }));
    let mut notes: Vec<_> = faults.collect();
    if let Some(last) = notes.last_mut() {
        last.help = fix.map(|fix| fix.edits.join(", and "));
    }
    if let Some(limit) = found.undecided {
        let title = format!("the schedule is not proved right; it is {limit}");
        notes.push(Note::new(Severity::Warning, "undecided", title));
    }
    notes.extend(warnings(plan).into_iter().map(|warning| waste(plan, warning)));
    if let Some(why) = refusal::predict(plan) {
        notes.push(Note::new(Severity::Note, "", format!("the DSL would refuse this case: {why}")));
    }
    notes
}

fn waste(plan: &Plan, warning: Warning) -> Note {
    let (code, title, place) = match warning {
        Warning::IdleCubes { level, idle, cubes, .. } => (
            "idle-cubes",
            format!("{idle} of {cubes} cubes have no work"),
            plan.levels()[level].place(),
        ),
        Warning::UnevenShares { level, most, least, .. } => (
            "uneven-shares",
            format!("a full share has {most} steps, and the last has {least}"),
            plan.levels()[level].place(),
        ),
        Warning::RepeatedWork { times, .. } => (
            "repeated-work",
            format!("each leaf is computed {times} times"),
            Place::KernelKey(KernelKey::Lanes),
        ),
        Warning::PageOutOfRange { role, scale, entry, pages, .. } => {
            let place = Place::OperandKey(role, OperandKey::Index);
            (
                "page-out-of-range",
                format!(
                    "the table lists page {entry} of a pool of {pages}, and reads the last instead"
                ),
                scale.map_or(place, |level| place.in_scale(level)),
            )
        }
        unworded => ("waste", format!("{unworded:?}"), Place::Levels),
    };
    let mut note = Note::new(Severity::Warning, code, title);
    note.label(place, "");
    note
}
