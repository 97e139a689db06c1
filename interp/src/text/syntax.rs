//! The small languages inside a case file's strings: spaces, maps and chains of levels.

use super::Spans;
use super::cursor::Cursor;
use super::error::{Cause, Parsed, fail};
use crate::limits::{self, RANK};
use crate::model::{
    Axis, Call, Chain, CubeOrder, Divisor, Map, Method, Offset, Place, PlaneOrder, Scale, Space,
    Term, UnknownName,
};

const METHODS: [&str; 18] = [
    "walk",
    "walk_every",
    "units",
    "units_distributed",
    "planes",
    "plane_groups",
    "planes_across",
    "cubes",
    "launch_planes",
    "launch_units",
    "across",
    "shared_by",
    "ordered",
    "filled_by",
    "batches",
    "interleaved",
    "reversed",
    "build",
];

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
    cursor.end("`,`").and(Ok(space))
}

/// `m=2`
pub(super) fn counted(cursor: &mut Cursor, space: &Space) -> Parsed<(Axis, u64)> {
    let axis = cursor.axis(space)?;
    cursor.need("`=`")?;
    Ok((axis, cursor.number()?))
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
    cursor.end(if grouped { "`/`, or nothing more" } else { "`+` or `-`" }).and(Ok(map))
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
    cursor.need("`)`").and(Ok((value, Some(bound))))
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

/// `leaf(m=4).walk_every(k).cubes(m)`
pub(super) fn chain(
    cursor: &mut Cursor,
    space: &Space,
    index: usize,
    spans: &mut Spans,
) -> Parsed<Chain> {
    let mut arguments = Arguments { space, spans, call: Call { chain: index, method: None } };
    cursor.eat("Levels::");
    let mark = cursor.mark();
    if !cursor.call("leaf") {
        return cursor.expected("`leaf(..)`, which starts every chain");
    }
    let mut chain = Chain::leaf(&arguments.counts(cursor)?);
    arguments.close(cursor, mark)?;
    while cursor.eat(".") {
        let mark = cursor.mark();
        let name = cursor.name("a method")?;
        if !METHODS.contains(&name) {
            return fail(
                Cause::Unknown("method", UnknownName::new(name, METHODS)),
                cursor.since(mark),
            );
        }
        limits::within("the calls of a chain", chain.methods.len() as u64, 256)
            .or_else(|limit| fail(limit, cursor.since(mark)))?;
        cursor.need("`(`")?;
        arguments.call.method = Some(chain.methods.len());
        chain.methods.extend(arguments.method(cursor, name)?);
        arguments.close(cursor, mark)?;
    }
    cursor.end("`.` and a method").and(Ok(chain))
}

/// Reads the arguments of one call, and records where each is.
struct Arguments<'a> {
    space: &'a Space,
    spans: &'a mut Spans,
    call: Call,
}

impl Arguments<'_> {
    fn close(&mut self, cursor: &mut Cursor, mark: usize) -> Parsed<()> {
        cursor.eat(",");
        cursor.need("`)`")?;
        self.spans.insert(Place::Call(self.call, None), cursor.since(mark));
        Ok(())
    }

    fn axis(&mut self, cursor: &mut Cursor) -> Parsed<Axis> {
        let mark = cursor.mark();
        let axis = cursor.axis(self.space)?;
        self.spans.insert(Place::Call(self.call, Some(axis)), cursor.since(mark));
        Ok(axis)
    }

    fn axes(&mut self, cursor: &mut Cursor) -> Parsed<Vec<Axis>> {
        cursor.list(|cursor| self.axis(cursor))
    }

    fn counts(&mut self, cursor: &mut Cursor) -> Parsed<Vec<(Axis, u64)>> {
        cursor.list(|cursor| {
            let mark = cursor.mark();
            let (axis, count) = counted(cursor, self.space)?;
            self.spans.insert(Place::Call(self.call, Some(axis)), cursor.since(mark));
            Ok((axis, count))
        })
    }

    /// `k, 4`, or `k=4`
    fn axis_and_count(
        &mut self,
        cursor: &mut Cursor,
        method: fn(Axis, u64) -> Method,
    ) -> Parsed<Method> {
        let axis = self.axis(cursor)?;
        if !cursor.eat("=") {
            cursor.need("`,`")?;
        }
        Ok(method(axis, cursor.number()?))
    }

    fn method(&mut self, cursor: &mut Cursor, name: &str) -> Parsed<Option<Method>> {
        Ok(Some(match name {
            "walk" => Method::Walk(self.counts(cursor)?),
            "walk_every" => Method::WalkEvery(self.axes(cursor)?),
            "units" => Method::Units(self.counts(cursor)?),
            "units_distributed" => self.axis_and_count(cursor, Method::UnitsDistributed)?,
            "planes" => Method::Planes(self.counts(cursor)?),
            "plane_groups" => {
                let planes = cursor.number()?;
                cursor.eat(",");
                Method::PlaneGroups(planes, self.counts(cursor)?)
            }
            "planes_across" => self.axis_and_count(cursor, Method::PlanesAcross)?,
            "cubes" => Method::Cubes(self.axes(cursor)?),
            "launch_planes" => self.launch_planes(cursor)?,
            "launch_units" => self.launch_units(cursor)?,
            "across" => self.axis_and_count(cursor, Method::Across)?,
            "shared_by" => Method::SharedBy(cursor.number()?),
            "ordered" => match order(cursor)? {
                Some(order) => Method::Ordered(order),
                None => {
                    return cursor
                        .expected("`row_major`, `swizzle_row(width)` or `swizzle_col(width)`");
                }
            },
            "filled_by" => Method::FilledBy(cursor.number()?),
            "batches" => Method::Batches(self.axes(cursor)?),
            "interleaved" => Method::Interleaved(self.axis(cursor)?),
            "reversed" => Method::Reversed(self.axis(cursor)?),
            _ => return Ok(None),
        }))
    }

    fn launch_planes(&mut self, cursor: &mut Cursor) -> Parsed<Method> {
        let (mut axes, mut planes) = (Vec::new(), PlaneOrder::default());
        cursor.list(|cursor| {
            if cursor.call("block") {
                planes.block = cursor.list(|cursor| counted(cursor, self.space))?;
                return cursor.need("`)`");
            }
            if cursor.call("cubes_of") {
                planes.cubes_of = Some(cursor.number()?);
                return cursor.need("`)`");
            }
            match order(cursor)? {
                Some(order) => planes.order = order,
                None => axes.push(self.axis(cursor)?),
            }
            Ok(())
        })?;
        Ok(Method::LaunchPlanes(axes, planes))
    }

    fn launch_units(&mut self, cursor: &mut Cursor) -> Parsed<Method> {
        let mut axes = Vec::new();
        while !cursor.call("cube") {
            axes.push(self.axis(cursor)?);
            if !cursor.eat(",") || axes.len() > RANK {
                return cursor.expected("`, cube(units, planes)`");
            }
        }
        let units = cursor.number()?;
        cursor.need("`,`")?;
        let planes = cursor.number()?;
        cursor.need("`)`").and(Ok(Method::LaunchUnits(axes, units, planes)))
    }
}

/// An order of cubes, in this file's spelling or the DSL's, if one comes next.
fn order(cursor: &mut Cursor) -> Parsed<Option<CubeOrder>> {
    cursor.eat("CubeOrder::");
    let swizzle = if cursor.call("swizzle_row") || cursor.call("SwizzleRow") {
        CubeOrder::SwizzleRow
    } else if cursor.call("swizzle_col") || cursor.call("SwizzleCol") {
        CubeOrder::SwizzleCol
    } else {
        return Ok(
            (cursor.eat("row_major") || cursor.eat("RowMajor")).then_some(CubeOrder::RowMajor)
        );
    };
    let width = cursor.number()?;
    cursor.need("`)`").and(Ok(Some(swizzle(width))))
}
