//! Two of the small languages inside a case file's strings: spaces, and maps.

use std::collections::HashMap;
use std::ops::Range;

use super::cursor::Cursor;
use super::error::{Cause, Parsed, fail};
use crate::limits::{self, RANK};
use crate::model::{Divisor, Map, Offset, Place, Scale, Space, Term};

/// The bytes of a file that state each part of its case.
pub(super) type Spans = HashMap<Place, Range<usize>>;

/// `m=8, k=dyn(20)`
pub(super) fn space(cursor: &mut Cursor, spans: &mut Spans) -> Parsed<Space> {
    let mut space = Space::default();
    cursor.list(|cursor| {
        let mark = cursor.mark();
        let name = cursor.name("an axis and its extent, as in `m=8`")?;
        cursor.need("`=`")?;
        let dynamic = cursor.call("dyn");
        let axis = space.push(name, cursor.number()?);
        if dynamic {
            cursor.need("`)`")?;
        }
        limits::within("the number of axes", space.rank() as u64, RANK as u64)
            .or_else(|limit| fail(limit, cursor.since(mark)))?;
        if space.axis(name) != Some(axis) {
            return fail(crate::plan::Flaw::AxisTwice(name.into()), cursor.since(mark));
        }
        space[axis].dynamic = dynamic;
        spans.insert(Place::Extent(axis), cursor.since(mark));
        Ok(())
    })?;
    cursor.end("`,`")?;
    Ok(space)
}

/// `2*oh + rh - 1`, `(4*oh - 2) / 6`, `disjoint(32*kb + ki)` or `0`
pub(super) fn map(cursor: &mut Cursor, space: &Space) -> Parsed<Map> {
    let mut map = Map { disjoint: cursor.call("disjoint"), ..Map::default() };
    let grouped = map.disjoint || cursor.eat("(");
    let summands = sum(cursor, space, &mut map)?;
    if grouped {
        cursor.need("`)`")?;
    }
    if cursor.sees("/") && !grouped && summands > 1 {
        return cursor.expected("parentheses round a sum that is divided, as in `(2*oh + 1) / 3`");
    }
    if cursor.eat("/") {
        let (value, min) =
            if cursor.call("dyn") { bounded(cursor, "`min`")? } else { (cursor.number()?, None) };
        map.divisor = Some(Divisor { value, min });
    }
    cursor.end(if grouped { "`/`, or nothing more" } else { "`+` or `-`" })?;
    Ok(map)
}

/// The rest of `dyn(2, max=3)`. The bound is the value unless it is stated.
fn bounded(cursor: &mut Cursor, key: &'static str) -> Parsed<(u64, Option<u64>)> {
    let value = cursor.number()?;
    let mut bound = value;
    if cursor.eat(",") && !cursor.sees(")") {
        cursor.need(key)?;
        cursor.need("`=`")?;
        bound = cursor.number()?;
    }
    cursor.need("`)`")?;
    Ok((value, Some(bound)))
}

/// Adds summands to `map`, and gives their number.
fn sum(cursor: &mut Cursor, space: &Space, map: &mut Map) -> Parsed<usize> {
    let mut summands = 0;
    let mut negative = cursor.eat("-");
    loop {
        let mark = cursor.mark();
        let mut scale = Scale { value: 1, max: None };
        let mut axis = None;
        if cursor.call("dyn") {
            negative ^= cursor.eat("-");
            (scale.value, scale.max) = bounded(cursor, "`max`")?;
        } else if cursor.sees_digit() {
            scale.value = cursor.number()?;
        } else {
            axis = Some(cursor.axis(space)?);
        }
        match (cursor.eat("*"), axis) {
            (true, None) => axis = Some(cursor.axis(space)?),
            (true, Some(_)) => scale.value = cursor.number()?,
            (false, _) => {}
        }
        summands += 1;
        limits::within("the terms of a map", summands as u64, 64)
            .or_else(|limit| fail(limit, cursor.since(mark)))?;
        match axis {
            Some(_) if negative => {
                return fail(
                    Cause::Expected("a positive coefficient; the DSL has no others"),
                    cursor.since(mark),
                );
            }
            Some(axis) => map.terms.push(Term { axis, scale }),
            None => {
                let value =
                    map.offset.value + scale.value.cast_signed() * if negative { -1 } else { 1 };
                map.offset = Offset { value, dynamic: map.offset.dynamic || scale.max.is_some() };
            }
        }
        let plus = cursor.eat("+");
        negative = cursor.eat("-");
        if !plus && !negative {
            return Ok(summands);
        }
    }
}
