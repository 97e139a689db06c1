//! A judgement in words: what went wrong, where, and whose fault it is.

use super::{cell_name, joined};
use crate::findings::{self, Finding};
use crate::judge::{Blame, Cause, Judgement, Mismatch, Verdict};
use tilecheck_interp::model::Role;

/// The most hazards that are shown in full.
const SHOWN_HAZARDS: usize = 3;

fn known_finding(judgement: &Judgement) -> Option<&'static Finding> {
    findings::named(judgement.known.as_deref()?)
}

/// Whether the case's author made a mistake that comes before the finding, which only says that
/// upstream lets it through.
fn mistake_comes_first(judgement: &Judgement) -> bool {
    let is_authors = |finding: &Finding| finding.class.leads_with_the_mistake();
    !judgement.diagnoses.is_empty() && known_finding(judgement).is_some_and(is_authors)
}

/// A judgement in one line.
pub fn headline(judgement: &Judgement) -> String {
    let mut line = judgement.verdict.to_string();
    if let Some(comparison) = judgement.comparison {
        line += &format!(" ({comparison})");
    }

    let mut facts = Vec::new();
    if !judgement.diagnoses.is_empty() {
        facts.push(joined(&judgement.diagnoses));
    }
    if judgement.verdict == Verdict::Hazard && !judgement.hazards.is_empty() {
        let kinds = judgement.hazards.iter().map(|hazard| hazard.kind);
        facts.push(joined(kinds.collect::<std::collections::BTreeSet<_>>()));
    }
    if let Some(Mismatch { wrong: wrong @ 1.., cells, output, .. }) = &judgement.mismatch {
        let oracle = if output.is_some() { "reference" } else { "interpreter" };
        facts.push(format!("{wrong} of {cells} cells differ from the {oracle}'s"));
    }
    facts.extend(judgement.reason.clone());
    if let Some(name) = &judgement.known
        && !mistake_comes_first(judgement)
    {
        facts.push(format!("known finding `{name}`"));
    }
    if facts.is_empty() { line } else { format!("{line}: {}", facts.join("; ")) }
}

/// What follows the headline: the wrong cells, their cause, whose fault it is, and the hazards.
pub fn details(judgement: &Judgement) -> String {
    let mut lines = Vec::new();
    if let Some(mismatch) = &judgement.mismatch {
        lines.extend(wrong_cells(mismatch));
    }
    lines.extend(blame(judgement));
    if let Some(how) = &judgement.misprediction {
        lines.push(format!("the interpreter's prediction was wrong: {how}"));
    }
    let notes: String = lines.iter().map(|line| format!("  = {line}\n")).collect();
    notes + &hazards(judgement)
}

fn wrong_cells(mismatch: &Mismatch) -> Vec<String> {
    let mut lines = mismatch.patterns.clone();
    for cell in &mismatch.first {
        let name = match &mismatch.output {
            Some(output) => format!("{output}{:?}", cell.cell),
            None => cell_name(Role::Out, &cell.cell),
        };
        let mut line = format!("{name} is {}, and should be {}", cell.found, cell.expected);
        if let Some(ulps) = cell.ulps {
            line += &format!(", {ulps} ulps away");
        }
        lines.push(line);
    }
    match &mismatch.cause {
        // This cause is read off where the cells are. The others reproduce what they hold.
        Some(cause @ Cause::OutsideTheSpace) => lines.push(format!("cause: {cause}")),
        Some(cause) => lines.push(format!("cause: {cause}; that gives the device's values")),
        None => {}
    }
    lines
}

/// Whose fault a failure is. A finding says more than the comparison of results can.
fn blame(judgement: &Judgement) -> Vec<String> {
    match known_finding(judgement) {
        Some(finding) if mistake_comes_first(judgement) => vec![
            whose_fault(Blame::Schedule).into(),
            format!("{} (known finding `{}`)", finding.blame(), finding.name),
        ],
        Some(finding) => vec![finding.blame()],
        None => judgement.blame.map(|blame| whose_fault(blame).into()).into_iter().collect(),
    }
}

fn whose_fault(blame: Blame) -> &'static str {
    match blame {
        Blame::Schedule => "the schedule is at fault: it does not compute the definition",
        Blame::Kernel => {
            "the kernel is at fault, or a library that it calls: its own IR fails on the simulator"
        }
        Blame::CompilerOrDriver => {
            "a compiler or the driver is at fault: the kernel's own IR is right on the simulator"
        }
    }
}

fn hazards(judgement: &Judgement) -> String {
    let mut text = String::new();
    for hazard in judgement.hazards.iter().take(SHOWN_HAZARDS) {
        text += hazard.render().trim_end();
        text += "\n";
    }
    let hidden = judgement.hazards.len().saturating_sub(SHOWN_HAZARDS);
    if hidden > 0 {
        text += &format!("  = and {}\n", super::plural(hidden as u64, "more hazard"));
    }
    text
}
