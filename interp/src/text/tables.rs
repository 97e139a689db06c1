//! Reads the tables that move an operand: `index` and `within`.

use super::error::{Cause, Parsed, fail};
use super::value::Value;
use crate::model::{Axis, IndexTable, Indexing, PageTable, Space, Within};

/// `"m, k"`, or `["m", "k"]`
pub(super) fn axes(value: Value, space: &Space) -> Parsed<Vec<Axis>> {
    if !value.is_string() {
        return value.array(|axis| axis.cursor()?.axis(space));
    }
    let mut cursor = value.cursor()?;
    let axes = cursor.list(|cursor| cursor.axis(space))?;
    cursor.end("`,`")?;
    Ok(axes)
}

/// `"m=4, b"`, where a bare axis counts 1.
pub(super) fn counts(value: Value, space: &Space) -> Parsed<Vec<(Axis, u64)>> {
    let mut cursor = value.cursor()?;
    let counts = cursor.list(|cursor| {
        Ok((cursor.axis(space)?, if cursor.eat("=") { cursor.number()? } else { 1 }))
    })?;
    cursor.end("`,`")?;
    Ok(counts)
}

fn axis(value: Value, space: &Space) -> Parsed<Axis> {
    let mut cursor = value.cursor()?;
    let axis = cursor.axis(space)?;
    cursor.end("one axis")?;
    Ok(axis)
}

/// `{ coordinate = "e", keys = "m=4", entries = [1, 0] }`, or the same with `run`.
pub(super) fn index(table: Value, space: &Space) -> Parsed<IndexTable> {
    table.table(["coordinate", "run", "paged", "keys", "entries", "walk_within", "by"])?;
    let indexing = match (table.get("coordinate"), table.get("run")) {
        (Some(_), Some(run)) => return fail(Cause::Both("coordinate", "run"), run.span()),
        (None, Some(run)) => Indexing::Run(run.cursor()?.axis(space)?),
        _ => Indexing::Coordinate(table.need("coordinate")?.cursor()?.axis(space)?),
    };
    let keys = counts(table.need("keys")?, space)?;
    let mut index = IndexTable::new(indexing, keys, table.need("entries")?.array(Value::integer)?);
    index.walk_within = table.optional("walk_within", Value::boolean)?.unwrap_or(false);
    index.by = table.optional("by", Value::keyword)?.unwrap_or_default();
    Ok(index)
}

/// `{ paged = "b, s", entries = [[2, 0], [1, 3]] }`
pub(super) fn pages(table: Value, space: &Space) -> Parsed<PageTable> {
    table.table(["paged", "entries", "covering"])?;
    let paged = table.need("paged")?;
    let [sequence, position] = axes(paged, space)?[..] else {
        return paged.expected("two axes, the sequence and the position, as in \"b, s\"");
    };
    let mut entries = Vec::new();
    let mut columns = None;
    for row in table.need("entries")?.array(Ok)? {
        if !row.is_array() {
            return row.expected("a list of pages for each sequence, as in `[[2, 0], [1, 3]]`");
        }
        let pages: Vec<u32> = row.array(Value::integer)?;
        if *columns.get_or_insert(pages.len()) != pages.len() {
            return row.expected("a row as long as the first");
        }
        entries.extend(pages);
    }
    let mut pages = PageTable::new(sequence, position, columns.unwrap_or(0) as u64, entries);
    pages.covering = table.optional("covering", Value::boolean)?.unwrap_or(false);
    Ok(pages)
}

/// `{ axis = "s", keys = "b", from = [0, 2], until = [5, 9] }`
pub(super) fn within(table: Value, space: &Space) -> Parsed<Within> {
    table.table(["axis", "keys", "from", "until", "walk_within"])?;
    let positions = |value: Value| {
        if value.is_array() { value.array(Value::integer) } else { Ok(vec![value.integer()?]) }
    };
    let axis = axis(table.need("axis")?, space)?;
    let keys = table.optional("keys", |keys| counts(keys, space))?.unwrap_or_default();
    let mut within = Within::new(axis, keys, positions(table.need("until")?)?);
    if let Some(from) = table.optional("from", positions)? {
        within.from = from;
    }
    within.walk_within = table.optional("walk_within", Value::boolean)?.unwrap_or(false);
    Ok(within)
}
