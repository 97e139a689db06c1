//! Reads the keys of a case file.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::{Cause, Parsed, fail};
use super::syntax::{self, Spans};
use super::value::Value;
use super::{chain, operand};
use crate::limits::{self, LEVELS};
use crate::model::{Case, Kernel, KernelKey, Lanes, Op, Place, Profile, Ranges, Role};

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
    let mut reader = operand::Reader { space: &space, folder, spans, data };
    let lhs = reader.operand(root.need("lhs")?, Role::Lhs)?;
    let rhs = root.optional("rhs", |table| reader.operand(table, Role::Rhs))?;
    let out = reader.operand(root.need("out")?, Role::Out)?;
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
        copy: table.optional("copy", Value::keyword)?.unwrap_or_default(),
        drain: table.optional("drain", Value::keyword)?.unwrap_or_default(),
        scale_at: table.optional("scale_at", Value::keyword)?.unwrap_or_default(),
    })
}
