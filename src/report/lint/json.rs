//! What `lint` found in one case, as JSON.

use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};
use tilecheck_interp::lint::warnings;
use tilecheck_interp::{CaseFile, Diagnosis, Lint, Plan};

use crate::report::explain;
use crate::report::note::{Note, Severity, position};

/// The word for what was found.
fn verdict(found: &Lint) -> &'static str {
    if !found.diagnoses.is_empty() {
        "wrong-schedule"
    } else if found.undecided.is_some() {
        "undecided"
    } else {
        "agree"
    }
}

fn span(file: &CaseFile, bytes: Range<usize>, label: &str) -> Value {
    let (line, column) = position(file.text(), bytes.start);
    let (end_line, end_column) = position(file.text(), bytes.end);
    json!({
        "line": line,
        "column": column,
        "end_line": end_line,
        "end_column": end_column,
        "label": label,
    })
}

fn diagnosis(file: &CaseFile, plan: &Plan, diagnosis: &Diagnosis, note: &Note) -> Value {
    let spans: Vec<_> = note.spans(file).map(|(bytes, label)| span(file, bytes, label)).collect();
    json!({
        "kind": diagnosis.kind,
        "message": note.title,
        "cell": diagnosis.cell,
        "instances": diagnosis.instances,
        "point": diagnosis.point.as_ref().map(|point| explain::point(plan, point)),
        "spans": spans,
        "notes": note.notes,
    })
}

/// `notes` are those of `found`, and so start with one for each diagnosis.
pub fn json(file: &CaseFile, plan: &Plan, found: &Lint, notes: &[Note]) -> Value {
    let case = plan.case();
    let levels: Vec<_> = case.levels.iter().map(|chain| chain.text(&case.space)).collect();
    let worded = found.diagnoses.iter().zip(notes);
    let diagnoses: Vec<_> = worded.map(|(each, note)| diagnosis(file, plan, each, note)).collect();
    let remarks = notes.iter().filter(|note| note.severity == Severity::Note);
    json!({
        "file": file.path().map(Path::to_string_lossy),
        "verdict": verdict(found),
        "levels": levels,
        "diagnoses": diagnoses,
        "help": notes.iter().find_map(|note| note.help.as_ref()),
        "warnings": warnings(plan),
        "notes": remarks.map(|note| &note.title).collect::<Vec<_>>(),
        "undecided": found.undecided.map(|limit| limit.to_string()),
    })
}
