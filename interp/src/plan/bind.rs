//! Binds an operand: its shape, its strides, and the boundaries that the launcher derives.

use std::collections::HashMap;

use smallvec::smallvec;

use super::invalid::{Flaw, Invalid, at, bounded, ensure, positive};
use super::layout::{Coordinate, Layout};
use super::partitioning::Partitioning;
use super::table::Table;
use crate::algebra;
use crate::limits::{self, PRODUCT};
use crate::model::{
    Bind, Boundary, Indexing, Map, Operand, OperandKey, Place, Role, Space, Tensor, Type,
};
use crate::point::Point;

/// Fills in an operand's defaults, and lays it out.
pub(super) fn bind(
    role: Role,
    operand: &mut Operand,
    space: &Space,
    partitioning: &Partitioning,
) -> Result<Layout, Invalid> {
    let key = |key| Place::OperandKey(role, key);
    let shape = shape(role, operand, space)?;
    bounded(
        "a buffer's cells",
        limits::product(shape.iter().copied()),
        PRODUCT,
        key(OperandKey::Shape),
    )?;
    let mut row_major = vec![1; shape.len()];
    for dim in (1..shape.len()).rev() {
        row_major[dim - 1] = row_major[dim] * shape[dim];
    }
    let strides = operand.strides.get_or_insert_with(|| row_major.clone()).clone();
    let reach =
        shape.iter().zip(&strides).map(|(extent, stride)| stride.saturating_mul(extent - 1));
    bounded("an address", reach.fold(0, u64::saturating_add), PRODUCT, key(OperandKey::Strides))?;

    let mut coordinates = coordinates(operand, &shape);
    let checks = checks(operand, &coordinates, space, partitioning);
    apply_boundaries(role, operand, &checks, &mut coordinates);
    let table = operand.index.as_ref().and_then(|stated| {
        let placed = coordinates.iter().find(|each| each.indexing.is_some())?;
        Some(Table::new(stated, space, &partitioning.levels, placed.size))
    });
    let layout = Layout {
        role,
        ty: operand.element(),
        axes: operand.logical_axes(),
        shape,
        strides,
        row_major,
        coordinates,
        checks,
        width: operand.stage_width.unwrap_or(operand.width),
        stage: None,
        table,
    };
    if let Some(values) = &mut operand.values {
        *values = fit(values, &layout).or_else(|flaw| at(key(OperandKey::Values), flaw))?;
    }
    operand.ty = Some(layout.ty);
    operand.axes = Some(layout.axes.clone());
    operand.shape = Some(layout.shape.clone());
    Ok(layout)
}

/// The largest value of a map's numerator below `ends`, or `u64::MAX`.
pub(super) fn largest_sum(map: &Map, ends: &Point) -> u64 {
    let scaled = map.terms.iter().map(|term| term.scale.value.saturating_mul(ends[term.axis] - 1));
    scaled.fold(0, u64::saturating_add)
}

/// The buffer's extents: as stated, else the data's, else the smallest that hold the space.
fn shape(role: Role, operand: &Operand, space: &Space) -> Result<Vec<u64>, Invalid> {
    if let Some(shape) = &operand.shape {
        return Ok(shape.clone());
    }
    if let Some(values) = operand.values.as_ref().filter(|v| v.shape().len() == operand.dims.len())
    {
        let shape: Vec<_> = values.shape().iter().map(|&extent| extent as u64).collect();
        let place = Place::OperandKey(role, OperandKey::Values);
        shape.iter().try_for_each(|&extent| positive("an extent", extent, place))?;
        return Ok(shape);
    }
    let ends = Point::sizes(space);
    let smallest = |(dim, map): (usize, &Map)| {
        let place = Place::Dim(role, dim);
        let is_tiled = operand.dims[..dim].iter().any(|other| hold_one_axis(other, map));
        ensure(!is_tiled, place, Flaw::TilingWithoutShape)?;
        bounded("a coordinate", largest_sum(map, &ends), PRODUCT, place)?;
        let mut extent = algebra::smallest_extent(map, space);
        if let Some(table) = &operand.index
            && map.identity().map(Indexing::Run) == Some(table.indexing)
        {
            extent = table.entries.iter().fold(1, |most, &end| most.max(end.into()));
        }
        positive("an extent", extent, place)?;
        Ok(extent)
    };
    operand.dims.iter().enumerate().map(smallest).collect()
}

/// Gives data the buffer's shape and type.
fn fit(values: &Tensor, layout: &Layout) -> Result<Tensor, Flaw> {
    let shape = layout.array_shape();
    let misshapen =
        || Flaw::DataShape { found: values.shape().to_vec(), expected: layout.shape.clone() };
    if values.shape().len() > 1 && values.shape() != shape {
        return Err(misshapen());
    }
    let mut values = values.reshaped(&shape).map_err(|_| misshapen())?;
    if values.ty() != layout.ty {
        // NumPy has neither bf16 nor tf32, so those come as f32 that hold their values exactly.
        let exact =
            |&word| crate::arith::cast(word, Type::F32, layout.ty) == word || word.f32().is_nan();
        let carried = values.ty() == Type::F32 && matches!(layout.ty, Type::Bf16 | Type::Tf32);
        if !(carried && values.words().iter().all(exact)) {
            return Err(Flaw::DataType { found: values.ty(), expected: layout.ty });
        }
        values =
            Tensor::new(layout.ty, &shape, values.words().to_vec()).map_err(|_| misshapen())?;
    }
    if layout.may_alias() {
        let mut first = HashMap::new();
        for (cell, word) in values.words().iter().enumerate() {
            let other = *first.entry(layout.address(cell as u64)).or_insert(cell);
            if values.words()[other] != *word {
                return Err(Flaw::ValuesDisagree(other, cell));
            }
        }
    }
    Ok(values)
}

/// Whether two dimensions are pieces of one storage-tiled axis. The DSL cancels a divisor first, so
/// `(3*m) / 3` is `m`.
fn hold_one_axis(first: &Map, second: &Map) -> bool {
    algebra::identity(first).is_some_and(|axis| algebra::identity(second) == Some(axis))
}

/// One coordinate for each dimension, but one for all the dimensions of a storage-tiled axis.
fn coordinates(operand: &Operand, shape: &[u64]) -> Vec<Coordinate> {
    let mut coordinates: Vec<Coordinate> = Vec::with_capacity(shape.len());
    for (dim, map) in operand.dims.iter().enumerate() {
        let bare = map.identity();
        let piece_of = |each: &&mut Coordinate| hold_one_axis(&operand.dims[each.dims[0]], map);
        if let Some(tiled) = coordinates.iter_mut().find(piece_of) {
            tiled.dims.push(dim);
            tiled.size *= shape[dim];
            continue;
        }
        let indexing = operand.index.as_ref().map(|table| table.indexing);
        coordinates.push(Coordinate {
            map: algebra::reduced(map),
            dims: smallvec![dim],
            size: shape[dim],
            stated: Boundary::Zero,
            compiled: Boundary::Unchecked,
            indexing: indexing.filter(|indexing| Some(indexing.axis()) == bare),
        });
    }
    coordinates
}

/// The checks that go into the `TileSpec`. The launcher never looks at the buffer's extents.
fn checks(
    operand: &Operand,
    coordinates: &[Coordinate],
    space: &Space,
    partitioning: &Partitioning,
) -> Vec<Option<Boundary>> {
    let underflows = |each: &Coordinate| each.map.offset.dynamic || each.map.offset.value < 0;
    let overhangs = space.axes().any(|axis| partitioning.overhangs(axis) && operand.spans(axis));
    let mode = match operand.boundary {
        Some(Boundary::Unchecked) => None,
        None => (overhangs || coordinates.iter().any(underflows)).then_some(Boundary::Zero),
        stated => stated,
    };
    // The launcher drops the check of a dimension that it takes to stay inside the buffer.
    let settled = |map: &Map| {
        operand.bind == Bind::Launcher
            && algebra::flattens(map, |axis| space[axis].size)
            && !map.axes().any(|axis| partitioning.overhangs(axis))
    };
    let check = |each: &Coordinate| if settled(&each.map) { None } else { mode };
    let checks: Vec<_> = coordinates.iter().map(check).collect();
    if checks.iter().any(Option::is_some) { checks } else { Vec::new() }
}

/// Sets what each coordinate gives outside the buffer, in the definition and in the kernel.
fn apply_boundaries(
    role: Role,
    operand: &Operand,
    checks: &[Option<Boundary>],
    coordinates: &mut [Coordinate],
) {
    let is_run = |each: &Coordinate| matches!(each.indexing, Some(Indexing::Run(_)));
    // Once one coordinate is checked, all are. A write is skipped, never clamped.
    let checked = !checks.is_empty() || coordinates.iter().any(is_run);
    for (index, each) in coordinates.iter_mut().enumerate() {
        let indexing = each.indexing;
        let applied = |boundary: Option<Boundary>| match (indexing, boundary) {
            (Some(Indexing::Run(_)), _) | (_, Some(Boundary::Zero)) => Boundary::Zero,
            (Some(Indexing::Coordinate(_)), _) => Boundary::Clamp,
            (None, Some(Boundary::Clamp)) if role != Role::Out => Boundary::Clamp,
            (None, None | Some(Boundary::Clamp | Boundary::Unchecked)) => Boundary::Zero,
        };
        each.stated = applied(operand.boundary);
        if checked || indexing.is_some() {
            each.compiled = applied(checks.get(index).copied().flatten());
        }
        // With no boundary stated, an entry out of range means what the binding makes of it.
        if indexing.is_some() && operand.boundary.is_none() {
            each.stated = each.compiled;
        }
    }
}
