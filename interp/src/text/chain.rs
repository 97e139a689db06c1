//! Reads chains of levels, in the case file's spelling or as they are written in Rust.
//!
//! `leaf(m=4).cubes(m)` and `Levels::leaf(&[(M, 4)]).cubes(&[M]).build()` are the same chain.

use super::cursor::Cursor;
use super::error::{Cause, Parsed, fail};
use super::syntax::Spans;
use crate::limits::{self, LEVELS, RANK};
use crate::model::{Axis, Call, Chain, CubeOrder, Method, Place, PlaneOrder, Space, UnknownName};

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

/// Appends the chains of one string: one chain, or Rust's `[chain, chain].concat()`.
pub(super) fn chains(
    cursor: &mut Cursor,
    space: &Space,
    chains: &mut Vec<Chain>,
    spans: &mut Spans,
) -> Parsed<()> {
    let joined = cursor.eat("[");
    loop {
        let call = Call { chain: chains.len(), method: None };
        chains.push(Reader { space, spans, call, is_rust: false }.chain(cursor)?);
        if !joined || !cursor.eat(",") || cursor.sees("]") {
            break;
        }
        let mark = cursor.mark();
        limits::within("the number of chains", chains.len() as u64 + 1, LEVELS as u64)
            .or_else(|limit| fail(limit, cursor.since(mark)))?;
    }
    if joined {
        for token in ["`]`", "`.`", "`concat`", "`(`", "`)`"] {
            cursor.need(token)?;
        }
    }
    cursor.eat(";");
    cursor.end("`.` and a method")
}

/// The axis that a Rust constant stands for: the one of that name in any case, or else the one that
/// `AXIS_3` or `A3` numbers.
fn constant(space: &Space, name: &str) -> Option<Axis> {
    let spelt = |&axis: &Axis| space[axis].name.to_uppercase() == name.to_uppercase();
    match space.axes().filter(spelt).collect::<Vec<_>>()[..] {
        [axis] => Some(axis),
        [] => {
            let number = name.strip_prefix("AXIS_").or(name.strip_prefix('A'))?;
            space.axes().nth(number.parse().ok()?)
        }
        _ => space.axis(name),
    }
}

/// Reads the calls of one chain, and records where each is.
struct Reader<'a> {
    space: &'a Space,
    spans: &'a mut Spans,
    call: Call,
    /// Whether a list has been spelt as a slice. Axes may then be spelt as constants.
    is_rust: bool,
}

impl Reader<'_> {
    fn chain(&mut self, cursor: &mut Cursor) -> Parsed<Chain> {
        cursor.skip_path();
        let mark = cursor.mark();
        if !cursor.call("leaf") {
            return cursor.expected("`leaf(..)`, which starts every chain");
        }
        let mut chain = Chain::leaf(&self.list(cursor, Self::counted)?);
        self.close(cursor, mark)?;
        while cursor.eat(".") {
            let mark = cursor.mark();
            let name = cursor.name("a method")?;
            if !METHODS.contains(&name) {
                let unknown = UnknownName::new(name, METHODS);
                return fail(Cause::Unknown("method", unknown), cursor.since(mark));
            }
            limits::within("the calls of a chain", chain.methods.len() as u64, 256)
                .or_else(|limit| fail(limit, cursor.since(mark)))?;
            cursor.need("`(`")?;
            self.call.method = Some(chain.methods.len());
            chain.methods.extend(self.method(cursor, name)?);
            self.close(cursor, mark)?;
        }
        Ok(chain)
    }

    fn close(&mut self, cursor: &mut Cursor, mark: usize) -> Parsed<()> {
        end_of_call(cursor)?;
        self.spans.insert(Place::Call(self.call, None), cursor.since(mark));
        Ok(())
    }

    /// `a, b`, or `&[a, b]`
    fn list<T>(
        &mut self,
        cursor: &mut Cursor,
        item: fn(&mut Self, &mut Cursor) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let is_slice = cursor.eat("&");
        if is_slice {
            cursor.need("`[`")?;
            self.is_rust = true;
        }
        let items = cursor.list(|cursor| item(self, cursor))?;
        if is_slice {
            cursor.need("`]`")?;
        }
        Ok(items)
    }

    /// `m`, or `M`
    fn axis(&mut self, cursor: &mut Cursor) -> Parsed<Axis> {
        let mark = cursor.mark();
        let axis = if self.is_rust {
            cursor.skip_path();
            cursor.axis_by(self.space, |name| constant(self.space, name))?
        } else {
            cursor.axis(self.space)?
        };
        self.spans.insert(Place::Call(self.call, Some(axis)), cursor.since(mark));
        Ok(axis)
    }

    /// `m=2`, or `(M, 2)`
    fn counted(&mut self, cursor: &mut Cursor) -> Parsed<(Axis, u64)> {
        let mark = cursor.mark();
        let is_tuple = self.is_rust && cursor.eat("(");
        let axis = self.axis(cursor)?;
        cursor.need(if is_tuple { "`,`" } else { "`=`" })?;
        let count = cursor.number()?;
        if is_tuple {
            end_of_call(cursor)?;
        }
        self.spans.insert(Place::Call(self.call, Some(axis)), cursor.since(mark));
        Ok((axis, count))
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

    /// The arguments of one of [`METHODS`]. `build` adds nothing to the chain.
    fn method(&mut self, cursor: &mut Cursor, name: &str) -> Parsed<Option<Method>> {
        Ok(Some(match name {
            "walk" => Method::Walk(self.list(cursor, Self::counted)?),
            "walk_every" => Method::WalkEvery(self.list(cursor, Self::axis)?),
            "units" => Method::Units(self.list(cursor, Self::counted)?),
            "units_distributed" => self.axis_and_count(cursor, Method::UnitsDistributed)?,
            "planes" => Method::Planes(self.list(cursor, Self::counted)?),
            "plane_groups" => {
                let planes = cursor.number()?;
                cursor.eat(",");
                Method::PlaneGroups(planes, self.list(cursor, Self::counted)?)
            }
            "planes_across" => self.axis_and_count(cursor, Method::PlanesAcross)?,
            "cubes" => Method::Cubes(self.list(cursor, Self::axis)?),
            "launch_planes" if cursor.sees("&") => self.launch_planes_in_rust(cursor)?,
            "launch_planes" => self.launch_planes(cursor)?,
            "launch_units" if cursor.sees("&") => self.launch_units_in_rust(cursor)?,
            "launch_units" => self.launch_units(cursor)?,
            "across" => self.axis_and_count(cursor, Method::Across)?,
            "shared_by" => Method::SharedBy(cursor.number()?),
            "ordered" => Method::Ordered(needed_order(cursor)?),
            "filled_by" => Method::FilledBy(cursor.number()?),
            "batches" => Method::Batches(self.list(cursor, Self::axis)?),
            "interleaved" => Method::Interleaved(self.axis(cursor)?),
            "reversed" => Method::Reversed(self.axis(cursor)?),
            _ => return Ok(None),
        }))
    }

    /// `m, n, block(m=2), swizzle_row(2), cubes_of(4)`
    fn launch_planes(&mut self, cursor: &mut Cursor) -> Parsed<Method> {
        let mut axes = Vec::new();
        let mut planes = PlaneOrder::default();
        cursor.list(|cursor| {
            if cursor.call("block") {
                planes.block = self.list(cursor, Self::counted)?;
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

    /// `&[M, N], PlaneOrder::new(&[(M, 2)], CubeOrder::RowMajor).cubes_of(4)`
    fn launch_planes_in_rust(&mut self, cursor: &mut Cursor) -> Parsed<Method> {
        let axes = self.list(cursor, Self::axis)?;
        cursor.need("`,`")?;
        cursor.skip_path();
        if !cursor.call("new") {
            return cursor.expected("`PlaneOrder::new(block, order)`");
        }
        let block = self.list(cursor, Self::counted)?;
        cursor.need("`,`")?;
        let mut planes = PlaneOrder { block, order: needed_order(cursor)?, cubes_of: None };
        end_of_call(cursor)?;
        if cursor.eat(".") {
            cursor.need("`cubes_of`")?;
            cursor.need("`(`")?;
            planes.cubes_of = Some(cursor.number()?);
            end_of_call(cursor)?;
        }
        Ok(Method::LaunchPlanes(axes, planes))
    }

    /// `m, n, cube(32, 2)`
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
        cursor.need("`)`")?;
        Ok(Method::LaunchUnits(axes, units, planes))
    }

    /// `&[M, N], UnitCube { plane_width: 32, planes: 2 }`
    fn launch_units_in_rust(&mut self, cursor: &mut Cursor) -> Parsed<Method> {
        let axes = self.list(cursor, Self::axis)?;
        cursor.need("`,`")?;
        cursor.skip_path();
        cursor.need("`UnitCube`")?;
        cursor.need("`{`")?;
        let field = |cursor: &mut Cursor, name| {
            cursor.need(name)?;
            cursor.need("`:`")?;
            let value = cursor.number();
            cursor.eat(",");
            value
        };
        let planes_first =
            if cursor.sees("planes") { Some(field(cursor, "`planes`")?) } else { None };
        let units = field(cursor, "`plane_width`")?;
        let planes = match planes_first {
            Some(planes) => planes,
            None => field(cursor, "`planes`")?,
        };
        cursor.need("`}`")?;
        Ok(Method::LaunchUnits(axes, units, planes))
    }
}

/// Takes a closing parenthesis, which a comma may come before.
fn end_of_call(cursor: &mut Cursor) -> Parsed<()> {
    cursor.eat(",");
    cursor.need("`)`")
}

fn needed_order(cursor: &mut Cursor) -> Parsed<CubeOrder> {
    match order(cursor)? {
        Some(order) => Ok(order),
        None => cursor.expected("`row_major`, `swizzle_row(width)` or `swizzle_col(width)`"),
    }
}

/// An order of cubes, in this file's spelling or the DSL's, if one comes next.
fn order(cursor: &mut Cursor) -> Parsed<Option<CubeOrder>> {
    cursor.skip_path();
    if cursor.eat("row_major") || cursor.eat("RowMajor") {
        return Ok(Some(CubeOrder::RowMajor));
    }
    let swizzle = if cursor.call("swizzle_row") || cursor.call("SwizzleRow") {
        CubeOrder::SwizzleRow
    } else if cursor.call("swizzle_col") || cursor.call("SwizzleCol") {
        CubeOrder::SwizzleCol
    } else {
        return Ok(None);
    };
    let width = cursor.number()?;
    cursor.need("`)`")?;
    Ok(Some(swizzle(width)))
}
