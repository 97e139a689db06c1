//! Reads the keys of a case file.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::{Cause, Parsed, fail};
use super::syntax::{self, Spans};
use super::value::Value;
use super::{chain, npy};
use crate::limits::{self, LEVELS, LISTED_VALUES, RANK};
use crate::model::{
    Case, IndexTable, Indexing, Kernel, KernelKey, Lanes, Map, Op, Operand, OperandKey, Place,
    Profile, Ranges, Role, Space, Tensor, Type, Word,
};

/// The version of the format that is read and written.
pub(super) const FORMAT: u64 = 1;

/// Operations that a user may try as an `op`, and that are no misspelling of one.
const LIBRARY_PROBLEMS: [&str; 12] = [
    "mean",
    "average",
    "avg",
    "variance",
    "softmax",
    "logsumexp",
    "argmax",
    "argmin",
    "attention",
    "layernorm",
    "rmsnorm",
    "norm",
];

const KEYS: [&str; 11] = [
    "format",
    "op",
    "space",
    "levels",
    "seed",
    "generate",
    "lhs",
    "rhs",
    "out",
    "kernel",
    "arithmetic",
];

/// Reads a case. Its `data` files are looked for in `folder`, and listed in `data`.
pub(super) fn case(
    file: &str,
    folder: &Path,
    spans: &mut Spans,
    data: &mut Vec<PathBuf>,
) -> Parsed<Case> {
    let document = Spanned::new(0..0, DeValue::Table(DeTable::parse(file)?.into_inner()));
    let root = Value { file, toml: &document };
    let format = root.need("format")?;
    match format.integer()? {
        FORMAT => {}
        other => return fail(Cause::Format(other), format.span()),
    }
    root.table(KEYS)?;
    for (key, place) in [
        ("op", Place::Op),
        ("space", Place::Space),
        ("levels", Place::Levels),
        ("arithmetic", Place::Arithmetic),
    ] {
        spans.extend(root.get(key).map(|value| (place, value.span())));
    }
    let op = operation(root.need("op")?)?;
    let space = syntax::space(&mut root.need("space")?.cursor()?, spans)?;
    let levels = root.optional("levels", |levels| {
        let strings = if levels.is_string() { vec![levels] } else { levels.array(Ok)? };
        let mut chains = Vec::new();
        for string in strings {
            chain::chains(&mut string.cursor()?, &space, &mut chains, spans)?;
            limits::within("the number of chains", chains.len() as u64, LEVELS as u64)
                .or_else(|limit| fail(limit, levels.span()))?;
        }
        Ok(chains)
    })?;
    let mut read = |role, table: Value| {
        data.extend(table.optional("data", |name| Ok(folder.join(name.string()?)))?);
        operand(table, role, &space, folder, spans)
    };
    let lhs = read(Role::Lhs, root.need("lhs")?)?;
    let rhs = root.optional("rhs", |table| read(Role::Rhs, table))?;
    let out = read(Role::Out, root.need("out")?)?;
    let mut case = Case::new(op, space, lhs, rhs, out);
    case.levels = levels.unwrap_or_default();
    case.seed = root.optional("seed", Value::integer)?.unwrap_or(0);
    case.generate = root.optional("generate", Value::keyword)?.unwrap_or_default();
    case.kernel = root.optional("kernel", |table| kernel(table, spans))?.unwrap_or_default();
    case.arithmetic = root.optional("arithmetic", |table| table.table(Profile::KEYS)?.decode())?;
    Ok(case)
}

fn operation(value: Value) -> Parsed<Op> {
    let name = value.string()?.trim().to_lowercase().replace(['-', '_'], "");
    if LIBRARY_PROBLEMS.contains(&name.as_str()) {
        return fail(Cause::LibraryProblem(name), value.span());
    }
    value.keyword()
}

/// The `values` of an operand: a flat list, or lists nested as deep as the buffer has dimensions.
fn listed(values: Value, ty: Type) -> Parsed<Tensor> {
    let mut shape = vec![values.array(Ok)?.len()];
    let mut first = values;
    while let Some(row) = first.first_item().filter(|item| item.is_array()) {
        shape.push(row.array(Ok)?.len());
        first = row;
    }
    let mut words = Vec::new();
    limits::within("the number of dimensions", shape.len() as u64, RANK as u64)
        .or_else(|limit| fail(limit, values.span()))?;
    flatten(values, &shape, ty, &mut words)?;
    limits::within("the values in a case file (use `data`)", words.len() as u64, LISTED_VALUES)
        .or_else(|limit| fail(limit, 0..0))?;
    Tensor::new(ty, &shape, words).or_else(|_| values.expected("rows of equal length"))
}

fn flatten(value: Value, shape: &[usize], ty: Type, words: &mut Vec<Word>) -> Parsed<()> {
    let Some((&length, inner)) = shape.split_first() else {
        words.push(value.word(ty)?);
        return Ok(());
    };
    if value.array(|item| flatten(item, inner, ty, words))?.len() != length {
        return value.expected("a row as long as the first");
    }
    Ok(())
}

fn operand(
    table: Value,
    role: Role,
    space: &Space,
    folder: &Path,
    spans: &mut Spans,
) -> Parsed<Operand> {
    table.table(OperandKey::ALL.iter().map(|key| key.name()).chain(["data"]))?;
    spans.insert(Place::Operand(role), table.span());
    for (name, key) in
        OperandKey::ALL.iter().map(|&key| (key.name(), key)).chain([("data", OperandKey::Values)])
    {
        spans.extend(table.get(name).map(|value| (Place::OperandKey(role, key), value.span())));
    }
    let dims = table.need("dims")?.array(Ok)?;
    spans.extend(
        dims.iter().take(64).enumerate().map(|(dim, map)| (Place::Dim(role, dim), map.span())),
    );
    let dims: Parsed<Vec<Map>> =
        dims.iter().map(|map| syntax::map(&mut map.cursor()?, space)).collect();
    let mut operand = Operand::new(dims?);
    operand.axes = table.optional("axes", |axes| {
        if !axes.is_string() {
            return axes.array(|axis| axis.cursor()?.axis(space));
        }
        let mut cursor = axes.cursor()?;
        let axes = cursor.list(|cursor| cursor.axis(space))?;
        cursor.end("`,`")?;
        Ok(axes)
    })?;
    operand.shape = table.optional("shape", |shape| shape.array(Value::integer))?;
    operand.strides = table.optional("strides", |strides| strides.array(Value::integer))?;
    operand.ty = table.optional("type", Value::keyword)?;
    operand.boundary = table.optional("boundary", Value::keyword)?;
    operand.bind = table.optional("bind", Value::keyword)?.unwrap_or_default();
    operand.width = table.optional("width", Value::integer)?.unwrap_or(1);
    operand.stage = table.optional("stage", Value::integer)?.unwrap_or(0);
    operand.stage_at = table.optional("stage_at", Value::integer)?;
    operand.stage_width = table.optional("stage_width", Value::integer)?;
    operand.index = table.optional("index", |index| index_table(index, space))?;
    operand.values = match (table.get("data"), table.get("values")) {
        (Some(data), Some(_)) => return fail(Cause::Both("data", "values"), data.span()),
        (Some(data), None) => {
            let path = folder.join(data.string()?);
            Some(
                npy::read(&path)
                    .or_else(|source| fail(Cause::Data { path, source }, data.span()))?,
            )
        }
        (None, Some(values)) => Some(listed(values, operand.ty.unwrap_or(Type::F32))?),
        (None, None) => None,
    };
    Ok(operand)
}

fn index_table(table: Value, space: &Space) -> Parsed<IndexTable> {
    table.table(["coordinate", "run", "keys", "entries", "walk_within"])?;
    let indexing = match (table.get("coordinate"), table.get("run")) {
        (Some(_), Some(run)) => return fail(Cause::Both("coordinate", "run"), run.span()),
        (None, Some(run)) => Indexing::Run(run.cursor()?.axis(space)?),
        _ => Indexing::Coordinate(table.need("coordinate")?.cursor()?.axis(space)?),
    };
    let mut cursor = table.need("keys")?.cursor()?;
    let keys = cursor.list(|cursor| {
        Ok((cursor.axis(space)?, if cursor.eat("=") { cursor.number()? } else { 1 }))
    })?;
    cursor.end("`,`")?;
    let mut index = IndexTable::new(indexing, keys, table.need("entries")?.array(Value::integer)?);
    index.walk_within = table.optional("walk_within", Value::boolean)?.unwrap_or(false);
    Ok(index)
}

fn kernel(table: Value, spans: &mut Spans) -> Parsed<Kernel> {
    table.table(KernelKey::ALL.iter().map(|key| key.name()))?;
    for &key in KernelKey::ALL {
        spans.extend(table.get(key.name()).map(|value| (Place::KernelKey(key), value.span())));
    }
    let lanes = |lanes: Value| match lanes.string() {
        Ok("plane") => Ok(Lanes::Plane),
        Ok(_) => lanes.expected("a number, or \"plane\""),
        Err(_) => lanes.integer().map(Lanes::Count),
    };
    let block = |block: Value| {
        block.table(["budget", "split_edge", "component_fanout", "partials"])?.decode()
    };
    Ok(Kernel {
        accumulator: table.optional("accumulator", Value::keyword)?.unwrap_or_default(),
        accumulate_in: table.optional("accumulate_in", Value::keyword)?,
        accumulate_at: table.optional("accumulate_at", Value::integer)?,
        combine: table.optional("combine", Value::keyword)?.unwrap_or_default(),
        verb: table.optional("verb", Value::keyword)?,
        lanes: table.optional("lanes", lanes)?,
        block: table.optional("block", block)?.unwrap_or_default(),
        mma_io: table
            .optional("mma_io", |io| io.table(["lhs", "rhs", "acc"])?.decode())?
            .unwrap_or_default(),
        ranges: table
            .optional("ranges", |ranges| ranges.table(["level", "windows"])?.decode::<Ranges>())?,
    })
}
