//! Results are data. This module is where they are put into words.

pub mod explain;
pub mod lint;
pub mod note;
pub mod sweep;

use std::collections::BTreeMap;
use std::fmt::Display;

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Role, Type, Word};

use crate::findings;
use crate::judge::Judgement;

fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `out[3, 1]`
pub fn cell_name(role: Role, position: impl IntoIterator<Item = impl Display>) -> String {
    format!("{role}[{}]", joined(position))
}

/// `oh=0, rh=3`
pub fn point_name(plan: &Plan, point: &[u64]) -> String {
    joined(
        plan.case()
            .space
            .extents
            .iter()
            .zip(point)
            .map(|(extent, at)| format!("{}={at}", extent.name)),
    )
}

/// `agree 10, refused 2`
pub fn counts<K: Display>(counts: &BTreeMap<K, u64>) -> String {
    joined(counts.iter().map(|(key, count)| format!("{key} {count}")))
}

/// A value in the fewest digits that tell it from its neighbours.
pub fn number(word: Word, ty: Type) -> String {
    let text = word.text(ty);
    text.strip_suffix(".0").map_or(text.clone(), String::from)
}

pub fn bits(word: Word, ty: Type) -> String {
    format!("{:#0width$x}", word.stored(ty), width = 2 + 2 * ty.size())
}

/// Rows in aligned columns. A row of one cell takes the whole line.
pub fn table(rows: &[Vec<String>]) -> String {
    let mut widths = Vec::new();
    for row in rows.iter().filter(|row| row.len() > 1) {
        widths.resize(widths.len().max(row.len()), 0);
        widths
            .iter_mut()
            .zip(row)
            .for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            format!("{cell:0$}  ", widths.get(column).copied().unwrap_or(0).min(200))
        });
        cells.collect::<String>().trim_end().to_string() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A judgement in one line.
pub fn headline(judgement: &Judgement) -> String {
    let mut line = judgement.verdict.to_string();
    judgement.comparison.iter().for_each(|comparison| line += &format!(" ({comparison})"));
    let mismatch = judgement.mismatch.as_ref().filter(|mismatch| mismatch.wrong > 0);
    let details = [
        (!judgement.diagnoses.is_empty()).then(|| joined(&judgement.diagnoses)),
        mismatch.map(|mismatch| {
            format!("{} of {} cells differ from the interpreter's", mismatch.wrong, mismatch.cells)
        }),
        judgement.reason.clone(),
        judgement.known.as_ref().map(|name| format!("known finding `{name}`")),
    ];
    details
        .into_iter()
        .flatten()
        .zip(std::iter::once(":").chain(std::iter::repeat(";")))
        .for_each(|(detail, mark)| line += &format!("{mark} {detail}"));
    line
}

/// What follows the headline: the wrong cells, their pattern, their cause, and whose fault it is.
pub fn details(judgement: &Judgement) -> String {
    let mut lines = Vec::new();
    if let Some(mismatch) = &judgement.mismatch {
        lines.extend(mismatch.patterns.iter().cloned());
        lines.extend(mismatch.first.iter().map(|cell| {
            let apart = cell.ulps.map_or(String::new(), |ulps| format!(", {ulps} ulps away"));
            format!(
                "{} is {}, and should be {}{apart}",
                cell_name(Role::Out, &cell.cell),
                cell.found,
                cell.expected
            )
        }));
        lines.extend(
            mismatch
                .cause
                .iter()
                .map(|cause| format!("cause: {cause}; that gives the device's values")),
        );
    }
    let known = judgement.known.as_deref().and_then(findings::named);
    lines.extend(known.map(findings::Finding::blame));
    lines.extend(
        judgement
            .misprediction
            .iter()
            .map(|how| format!("the interpreter's prediction was wrong: {how}")),
    );
    lines.iter().map(|line| format!("  = {line}\n")).collect()
}
