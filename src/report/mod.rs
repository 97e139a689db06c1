//! Results are data. This module is where they are put into words.

pub mod device;
pub mod explain;
mod judgement;
pub mod lint;
pub mod note;

use std::collections::BTreeMap;
use std::fmt::Display;

use itertools::Itertools;
pub use judgement::{details, headline};
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Role, Type, Word};

/// The widest that a column of a table is padded to.
const COLUMN_WIDTH: usize = 200;

fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().join(", ")
}

/// `a, b, c`, or `none`
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let text = joined(items);
    if text.is_empty() { "none".into() } else { text }
}

/// `1 case`, or `2 cases`
pub fn plural(count: u64, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

/// `out[3, 1]`
pub fn cell_name(role: Role, position: impl IntoIterator<Item = impl Display>) -> String {
    format!("{role}[{}]", joined(position))
}

/// `rhs`, or for a level of its scales `rhs.scales[0]`
pub fn buffer_name(role: Role, level: Option<usize>) -> String {
    level.map_or(role.to_string(), |level| format!("{role}.scales[{level}]"))
}

/// `rhs[3, 1]`, or `rhs.scales[0][3]`
pub fn read_name(role: Role, level: Option<usize>, position: &[i64]) -> String {
    format!("{}[{}]", buffer_name(role, level), joined(position))
}

/// `oh=0, rh=3`
pub fn point_name(plan: &Plan, point: &[u64]) -> String {
    let extents = &plan.case().space.extents;
    joined(extents.iter().zip(point).map(|(extent, at)| format!("{}={at}", extent.name)))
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

/// A value as it is stored, in hexadecimal.
pub fn bits(word: Word, ty: Type) -> String {
    format!("{:#0width$x}", word.stored(ty), width = 2 + 2 * ty.size())
}

/// Rows in aligned columns. A row of one cell takes the whole line.
pub fn table(rows: &[Vec<String>]) -> String {
    let mut widths = Vec::new();
    for row in rows.iter().filter(|row| row.len() > 1) {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().clamp(*width, COLUMN_WIDTH);
        }
    }
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate() {
            let width = widths.get(column).copied().unwrap_or(0);
            line += &format!("{cell:width$}  ");
        }
        text += line.trim_end();
        text += "\n";
    }
    text
}
