//! Reads the keys of an operand, and of each level of its scales.

use std::path::{Path, PathBuf};

use super::error::{Cause, Parsed, fail};
use super::syntax::{self, Spans};
use super::value::Value;
use super::{npy, tables};
use crate::limits::{self, LISTED_VALUES, RANK};
use crate::model::{Map, Operand, OperandKey, Place, Role, Space, Tensor, Type, Word};

/// The keys that a level of scales takes.
const SCALE_KEYS: [OperandKey; 15] = [
    OperandKey::Dims,
    OperandKey::Axes,
    OperandKey::Shape,
    OperandKey::Strides,
    OperandKey::Type,
    OperandKey::Boundary,
    OperandKey::Bind,
    OperandKey::Width,
    OperandKey::Index,
    OperandKey::Values,
    OperandKey::Packed,
    OperandKey::Stage,
    OperandKey::StageAt,
    OperandKey::StageLayout,
    OperandKey::StoredTiles,
];

/// Reads operands. It records where their parts are, and the data files that they name.
pub(super) struct Reader<'a> {
    pub space: &'a Space,
    /// Where data files are looked for.
    pub folder: &'a Path,
    pub spans: &'a mut Spans,
    pub data: &'a mut Vec<PathBuf>,
}

impl Reader<'_> {
    pub fn operand(&mut self, table: Value, role: Role) -> Parsed<Operand> {
        self.note_keys(table, role, OperandKey::ALL, |place| place)?;
        let dims = table.need("dims")?.array(Ok)?;
        for (dim, map) in dims.iter().take(64).enumerate() {
            self.spans.insert(Place::Dim(role, dim), map.span());
        }
        let space = self.space;
        let mut operand = self.buffer(table)?;
        operand.within = table.optional("within", |within| tables::within(within, space))?;
        operand.scale = table.optional("scale", |scale| scale.word(Type::F32))?;
        operand.codebook =
            table.optional("codebook", |entries| entries.array(|entry| entry.word(Type::F32)))?;
        let levels = table.optional("scales", |levels| levels.array(Ok))?.unwrap_or_default();
        for (level, scale) in levels.into_iter().enumerate() {
            limits::within("the levels of scales", level as u64 + 1, limits::SCALES)
                .or_else(|limit| fail(limit, scale.span()))?;
            self.note_keys(scale, role, &SCALE_KEYS, |place| place.in_scale(level))?;
            operand.scales.push(self.buffer(scale)?);
        }
        Ok(operand)
    }

    /// Checks that a table has only these `keys`, and records where it and each of them is.
    fn note_keys(
        &mut self,
        table: Value,
        role: Role,
        keys: &[OperandKey],
        place: impl Fn(Place) -> Place,
    ) -> Parsed<()> {
        let named = keys.iter().map(|&key| (key.name(), key)).chain([("data", OperandKey::Values)]);
        table.table(named.clone().map(|(name, _)| name))?;
        self.spans.insert(place(Place::Operand(role)), table.span());
        for (name, key) in named {
            if let Some(value) = table.get(name) {
                self.spans.insert(place(Place::OperandKey(role, key)), value.span());
            }
        }
        Ok(())
    }

    /// The keys that an operand shares with a level of scales.
    fn buffer(&mut self, table: Value) -> Parsed<Operand> {
        let space = self.space;
        let dims: Vec<Map> =
            table.need("dims")?.array(|map| syntax::map(&mut map.cursor()?, space))?;
        let mut operand = Operand::new(dims);
        operand.axes = table.optional("axes", |axes| tables::axes(axes, space))?;
        operand.shape = table.optional("shape", |shape| shape.array(Value::integer))?;
        operand.strides = table.optional("strides", |strides| strides.array(Value::integer))?;
        operand.ty = table.optional("type", Value::keyword)?;
        operand.packed = table.optional("packed", Value::keyword)?;
        operand.boundary = table.optional("boundary", Value::keyword)?;
        operand.bind = table.optional("bind", Value::keyword)?.unwrap_or_default();
        operand.width = table.optional("width", Value::integer)?.unwrap_or(1);
        operand.stored_tiles = table
            .optional("stored_tiles", |tiles| tables::counts(tiles, space))?
            .unwrap_or_default();
        stage(table, space, &mut operand)?;
        match table.get("index") {
            Some(index) if index.get("paged").is_some() => {
                operand.pages = Some(tables::pages(index, space)?);
            }
            Some(index) => operand.index = Some(tables::index(index, space)?),
            None => {}
        }
        operand.values = match (table.get("data"), table.get("values")) {
            (Some(data), Some(_)) => return fail(Cause::Both("data", "values"), data.span()),
            (Some(data), None) => Some(self.data_file(data)?),
            (None, Some(values)) => Some(listed(values, operand.ty.unwrap_or(Type::F32))?),
            (None, None) => None,
        };
        Ok(operand)
    }

    fn data_file(&mut self, name: Value) -> Parsed<Tensor> {
        let path = self.folder.join(name.string()?);
        self.data.push(path.clone());
        npy::read(&path).or_else(|source| fail(Cause::Data { path, source }, name.span()))
    }
}

/// Reads the keys that describe an operand's stage.
fn stage(table: Value, space: &Space, operand: &mut Operand) -> Parsed<()> {
    operand.stage = table.optional("stage", Value::integer)?.unwrap_or(0);
    if let Some(levels) = table.get("stage_at") {
        let mut all =
            if levels.is_array() { levels.array(Value::integer)? } else { vec![levels.integer()?] };
        if all.is_empty() {
            return levels.expected("a level's number, or a list of them");
        }
        operand.stage_at = Some(all.remove(0));
        operand.restage_at = all;
    }
    operand.stage_width = table.optional("stage_width", Value::integer)?;
    operand.stage_type = table.optional("stage_type", Value::keyword)?;
    operand.stage_layout = table.optional("stage_layout", Value::keyword)?.unwrap_or_default();
    operand.stage_block = table.optional("stage_block", |block| tables::counts(block, space))?;
    operand.prefetch = table.optional("prefetch", Value::keyword)?.unwrap_or_default();
    operand.delivery = table.optional("delivery", Value::keyword)?.unwrap_or_default();
    Ok(())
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
