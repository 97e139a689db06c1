//! Changes a case file's text to state another case, and keeps its comments and its layout.
//!
//! Both cases are printed, and each key that differs between the two prints is changed in the
//! file, one at a time. Nothing else in the file is touched.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::CaseFile;
use crate::model::Case;
use crate::plan::Plan;

/// One step from a table or an array to a value in it.
#[derive(Clone, Debug)]
enum Step {
    Key(String),
    Index(usize),
}

/// A value to set, in TOML, or with `None` a key to remove.
#[derive(Debug)]
struct Change {
    path: Vec<Step>,
    value: Option<String>,
}

type Value<'a> = Spanned<DeValue<'a>>;

/// The text of `file`, changed so that it reads back as `case`. There is none if that would take
/// other data, since listed values and data files are left as they are.
pub fn restate(file: &CaseFile, case: &Case) -> Option<String> {
    let text = file.text();
    let [old, new] = [file.case(), case].map(|case| case.without_values().to_string());
    let prints = Prints { old: &old, new: &new };
    let mut changes = Vec::new();
    let stated = parse(text)?;
    prints.compare(&[], Some(&stated), Some(&parse(&old)?), Some(&parse(&new)?), &mut changes);
    let edited = changes.iter().try_fold(text.to_string(), apply)?;
    let read_back = CaseFile::parse(&edited, file.path()).ok()?.plan().ok()?;
    (read_back.case() == Plan::new(case).ok()?.case()).then_some(edited)
}

fn parse(text: &str) -> Option<Value<'_>> {
    Some(Spanned::new(0..0, DeValue::Table(DeTable::parse(text).ok()?.into_inner())))
}

fn child<'v, 'a>(value: &'v Value<'a>, step: &Step) -> Option<&'v Value<'a>> {
    match step {
        Step::Key(key) => value.get_ref().get(key.as_str()),
        Step::Index(index) => value.get_ref().get(*index),
    }
}

/// A value of the document `text`, on one line.
fn inline(text: &str, value: &Value) -> String {
    match value.get_ref() {
        DeValue::Table(table) => {
            let entry = |(key, value): (&Spanned<_>, _)| {
                format!("{} = {}", key.get_ref(), inline(text, value))
            };
            format!("{{ {} }}", table.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        DeValue::Array(items) => {
            format!(
                "[{}]",
                items.iter().map(|item| inline(text, item)).collect::<Vec<_>>().join(", ")
            )
        }
        _scalar => text[value.span()].into(),
    }
}

/// The two cases, as they are printed.
struct Prints<'a> {
    old: &'a str,
    new: &'a str,
}

impl Prints<'_> {
    /// Lists the smallest changes that turn `old` into `new`. `stated` is the file's own value.
    fn compare(
        &self,
        path: &[Step],
        stated: Option<&Value>,
        old: Option<&Value>,
        new: Option<&Value>,
        changes: &mut Vec<Change>,
    ) {
        let value = new.map(|new| inline(self.new, new));
        if value == old.map(|old| inline(self.old, old)) {
            return;
        }
        let Some(steps) = parts(path, stated, old, new) else {
            return changes.push(Change { path: path.into(), value });
        };
        for step in steps {
            let [stated, old, new] = [stated, old, new].map(|value| child(value?, &step));
            self.compare(&[path, &[step]].concat(), stated, old, new, changes);
        }
    }
}

/// The parts in which a value can be changed one by one, unless it must be replaced whole.
fn parts(
    path: &[Step],
    stated: Option<&Value>,
    old: Option<&Value>,
    new: Option<&Value>,
) -> Option<Vec<Step>> {
    let [stated, old, new] = [stated, old, new].map(|value| value.map(Spanned::get_ref));
    let is_a_section = path.len() <= 1 && old.or(new).is_some_and(DeValue::is_table);
    if is_a_section || [stated, new].iter().all(|value| value.is_some_and(DeValue::is_table)) {
        let tables = [old, new].into_iter().flatten().filter_map(DeValue::as_table);
        let mut keys: Vec<_> =
            tables.flat_map(DeTable::keys).map(|key| key.get_ref().to_string()).collect();
        keys.sort();
        keys.dedup();
        return Some(keys.into_iter().map(Step::Key).collect());
    }
    let [stated, old, new] = [stated, old, new].map(|value| Some(value?.as_array()?.len()));
    let length = new?;
    (stated == new && old == new).then(|| (0..length).map(Step::Index).collect())
}

fn apply(mut text: String, change: &Change) -> Option<String> {
    let (span, replacement) = splice(&text, change)?;
    text.replace_range(span, &replacement);
    Some(text)
}

/// The bytes of `text` that a change replaces, and what it puts there.
fn splice(text: &str, Change { path, value }: &Change) -> Option<(Range<usize>, String)> {
    let root = parse(text)?;
    let (last, above) = path.split_last()?;
    let parent = above.iter().try_fold(&root, child);
    let stated = parent.and_then(|parent| child(parent, last));
    match (stated, value, last) {
        (Some(stated), Some(value), _) => Some((stated.span(), value.clone())),
        (None, None, _) => Some((0..0, String::new())),
        (Some(_), None, Step::Key(key)) => Some((removal(text, parent?, key)?, String::new())),
        (None, Some(value), Step::Key(key)) => {
            let entry = format!("{key} = {value}");
            match (parent, above) {
                (Some(parent), _) => insertion(text, parent, above.is_empty(), &entry),
                (None, [Step::Key(table)]) => {
                    let end = text.trim_end().len();
                    Some((end..end, format!("\n\n[{table}]\n{entry}")))
                }
                (None, _) => None,
            }
        }
        (_, _, Step::Index(_)) => None,
    }
}

fn line_start(text: &str, byte: usize) -> usize {
    text[..byte].rfind('\n').map_or(0, |newline| newline + 1)
}

fn line_end(text: &str, byte: usize) -> usize {
    text[byte..].find('\n').map_or(text.len(), |newline| byte + newline)
}

fn is_inline(text: &str, table: &Value) -> bool {
    text[table.span()].starts_with('{')
}

/// The bytes of a table's entries that are written `key = value`, in the order of the file.
fn entries(text: &str, table: &Value) -> Option<Vec<(String, Range<usize>)>> {
    let entries = table.get_ref().as_table()?.iter();
    let written =
        entries.filter(|(_, value)| !value.get_ref().is_table() || is_inline(text, value));
    let mut spans: Vec<_> = written
        .map(|(key, value)| (key.get_ref().to_string(), key.span().start..value.span().end))
        .collect();
    spans.sort_by_key(|(_, span)| span.start);
    Some(spans)
}

fn insertion(
    text: &str,
    table: &Value,
    is_root: bool,
    entry: &str,
) -> Option<(Range<usize>, String)> {
    let entries = entries(text, table)?;
    // A key of the root goes after `space`, which every file has above its tables.
    let after =
        if is_root { entries.iter().find(|(key, _)| key == "space") } else { entries.last() };
    Some(match after {
        None if is_inline(text, table) => (table.span(), format!("{{ {entry} }}")),
        Some((_, last)) if is_inline(text, table) => (last.end..last.end, format!(", {entry}")),
        None => {
            let end = line_end(text, table.span().end);
            (end..end, format!("\n{entry}"))
        }
        Some((_, last)) => {
            // The indentation is repeated, and so is the `kernel.` of a dotted key.
            let prefix = &text[line_start(text, last.start)..last.start];
            let end = line_end(text, last.end);
            (end..end, format!("\n{prefix}{entry}"))
        }
    })
}

fn removal(text: &str, table: &Value, key: &str) -> Option<Range<usize>> {
    let entries = entries(text, table)?;
    let index = entries.iter().position(|(name, _)| name == key)?;
    let span = entries[index].1.clone();
    if is_inline(text, table) {
        return Some(match (entries[..index].last(), entries.get(index + 1)) {
            (_, Some((_, next))) => span.start..next.start,
            (Some((_, previous)), None) => previous.end..span.end,
            (None, None) => span,
        });
    }
    // A comment after the entry stays, on a line of its own.
    let start = line_start(text, span.start);
    let end = line_end(text, span.end);
    Some(match text[span.end..end].find('#') {
        Some(comment) => start..span.end + comment,
        None => start..(end + 1).min(text.len()),
    })
}
