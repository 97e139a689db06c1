//! Binds an operand: its shape, its strides, and the boundaries that the launcher derives.

use std::collections::HashMap;

use smallvec::smallvec;

use super::invalid::{Flaw, Invalid, at, bounded, ensure, positive};
use super::layout::{Coordinate, Layout};
use super::pages::Pages;
use super::partitioning::Partitioning;
use super::quantised;
use super::reader::Reader;
use super::table::Table;
use crate::algebra;
use crate::limits::{self, PRODUCT};
use crate::model::{
    Bind, Boundary, Delivery, IndexTable, Indexing, Map, Operand, OperandKey, Place, Role, Space,
    TableBy, Tensor, Type,
};
use crate::point::Point;

/// Fills in the defaults of an operand and of its scales, and lays them out.
pub(super) fn bind(
    role: Role,
    operand: &mut Operand,
    space: &Space,
    partitioning: &Partitioning,
) -> Result<Layout, Invalid> {
    let binder = Binder { role, space, partitioning };
    let stated = operand.table();
    let mut mover = stated.as_ref().map(|table| Mover::new(operand, table, space));
    let mut layout = binder.buffer(operand, mover)?;
    let moved = layout.coordinates.iter().find(|each| each.indexing.is_some());
    if let (Some(stated), Some(moved)) = (stated, moved) {
        let size = moved.size;
        let extent = space[stated.indexing.axis()].size;
        let is_routed = mover.is_some_and(Mover::is_routed);
        let flaw = Flaw::RoutedExtent { space: extent, buffer: size };
        ensure(!is_routed || extent == size, Place::OperandKey(role, OperandKey::Index), flaw)?;
        let starts = operand.within.as_ref().map(|within| within.from.clone());
        // Windows that all start at 0 only hide values, and leave the scales where they are.
        let moves_scales = starts.as_ref().is_none_or(|starts| starts.iter().any(|&it| it > 0));
        mover = mover.filter(|_| moves_scales).map(|mover| Mover { extent: size, ..mover });
        layout.table = Some(Table::new(stated, starts, space, &partitioning.levels, size));
    }
    for (level, scale) in operand.scales.iter_mut().enumerate() {
        let mut bound = binder.buffer(scale, mover).map_err(|invalid| invalid.in_scale(level))?;
        follow_a_clamped_entry(&mut bound, &layout);
        layout.scales.push(Layout { level: Some(level), ..bound });
    }
    Ok(layout)
}

/// Where the values clamp a table's entry, their scales are read at the clamped entry, whatever
/// boundary the scales state (tile/index.rs:325).
fn follow_a_clamped_entry(scales: &mut Layout, values: &Layout) {
    let is_routed = |each: &Coordinate| matches!(each.indexing, Some(Indexing::Coordinate(_)));
    let Some(leader) = values.coordinates.iter().find(|each| is_routed(each)) else { return };
    for follower in scales.coordinates.iter_mut().filter(|each| is_routed(each)) {
        if leader.stated == Boundary::Clamp {
            follower.stated = Boundary::Clamp;
        }
        if leader.compiled == Boundary::Clamp {
            follower.compiled = Boundary::Clamp;
        }
    }
}

/// What a table or a window does to the buffers that span its axis.
#[derive(Clone, Copy)]
struct Mover {
    indexing: Indexing,
    by: TableBy,
    /// The default extent of a buffer along the axis.
    extent: u64,
}

impl Mover {
    fn new(operand: &Operand, table: &IndexTable, space: &Space) -> Self {
        let last_end = table.entries.iter().fold(1, |most, &end| most.max(end.into()));
        let positions = space[table.indexing.axis()].size;
        let extent = match table.indexing {
            Indexing::Coordinate(_) => positions,
            Indexing::Run(_) if operand.within.is_some() => last_end.max(positions),
            Indexing::Run(_) => last_end,
        };
        Self { indexing: table.indexing, by: table.by, extent }
    }

    fn is_routed(self) -> bool {
        self.by == TableBy::Walk && matches!(self.indexing, Indexing::Coordinate(_))
    }
}

struct Binder<'a> {
    role: Role,
    space: &'a Space,
    partitioning: &'a Partitioning,
}

impl Binder<'_> {
    /// Lays out one buffer, without its table or its scales.
    fn buffer(&self, operand: &mut Operand, mover: Option<Mover>) -> Result<Layout, Invalid> {
        let Self { role, space, partitioning } = *self;
        let key = |key| Place::OperandKey(role, key);
        let shape = shape(role, operand, space, mover)?;
        let pages = pages(operand, &shape);
        let bounds = pages.as_ref().map_or(shape.clone(), |pages| pages.bounds(&shape));
        let cells = [&shape, &bounds].map(|extents| limits::product(extents.iter().copied()));
        bounded("a buffer's cells", cells[0].max(cells[1]), PRODUCT, key(OperandKey::Shape))?;
        let strides = operand.strides.get_or_insert_with(|| row_major(&shape)).clone();
        let reach =
            shape.iter().zip(&strides).map(|(extent, stride)| stride.saturating_mul(extent - 1));
        let reach = reach.fold(0, u64::saturating_add);
        bounded("an address", reach, PRODUCT, key(OperandKey::Strides))?;
        if let (Some(field), 1) = (operand.packed, operand.width) {
            operand.width = field.per_word();
        }

        let mut coordinates = coordinates(operand, &bounds, mover);
        let bound = binding_checks(operand, &coordinates, space, partitioning);
        let binds_lines_checked = bound.last().is_some_and(Option::is_some);
        let checks = spec_checks(operand, &coordinates, bound);
        apply_boundaries(role, operand, &checks, mover, &mut coordinates);
        let layout = Layout {
            role,
            ty: operand.element(),
            axes: operand.logical_axes(),
            row_major: row_major(&shape),
            place_strides: row_major(&bounds),
            shape,
            bounds,
            strides,
            coordinates,
            checks,
            binds_lines_checked,
            width: run_of_a_load(operand),
            stage: None,
            table: None,
            pages,
            field: operand.packed,
            codebook: operand.codebook.clone(),
            scales: Vec::new(),
            level: None,
            term_scales: 0,
            reader: Reader::Unscaled(operand.element()),
        };
        if let Some(field) = operand.packed {
            quantised::check_words(&layout, field, operand.width)?;
        }
        if let Some(values) = &mut operand.values {
            *values = fit(values, &layout).or_else(|flaw| at(key(OperandKey::Values), flaw))?;
        }
        operand.ty = Some(layout.ty);
        operand.axes = Some(layout.axes.clone());
        operand.shape = Some(layout.shape.clone());
        Ok(layout)
    }
}

fn row_major(shape: &[u64]) -> Vec<u64> {
    let mut strides = vec![1; shape.len()];
    for dim in (1..shape.len()).rev() {
        strides[dim - 1] = strides[dim] * shape[dim];
    }
    strides
}

fn pages(operand: &Operand, shape: &[u64]) -> Option<Pages> {
    let stated = operand.pages.clone()?;
    let dim = |axis| operand.dims.iter().position(|map| map.identity() == Some(axis));
    let sequence_dim = dim(stated.sequence)?;
    let position_dim = dim(stated.position)?;
    let count = shape[sequence_dim];
    Some(Pages { stated, sequence_dim, position_dim, count, size: shape[position_dim] })
}

/// The values of one load that lie along one axis: all, unless it spans stated storage tiles.
fn run_of_a_load(operand: &Operand) -> u32 {
    let mut tiles = operand.stored_tiles.iter().filter(|&&(_, extent)| extent > 1).peekable();
    let Some(&&(finest, _)) = tiles.peek() else { return operand.width };
    let along = tiles.take_while(|&&(axis, _)| axis == finest).map(|&(_, extent)| extent);
    limits::product(along).min(operand.width.into()) as u32
}

/// The largest value of a map's numerator below `ends`, or `u64::MAX`.
pub(super) fn largest_sum(map: &Map, ends: &Point) -> u64 {
    let scaled = map.terms.iter().map(|term| term.scale.value.saturating_mul(ends[term.axis] - 1));
    scaled.fold(0, u64::saturating_add)
}

/// The buffer's extents: as stated, else the data's, else the smallest that hold the space.
fn shape(
    role: Role,
    operand: &Operand,
    space: &Space,
    mover: Option<Mover>,
) -> Result<Vec<u64>, Invalid> {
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
        if let Some(mover) = mover.filter(|it| map.identity() == Some(it.indexing.axis())) {
            extent = mover.extent;
        }
        positive("an extent", extent, place)?;
        if let Some(field) = operand.packed.filter(|_| dim + 1 == operand.dims.len()) {
            extent = extent.next_multiple_of(field.per_word().into());
        }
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
    if let Some(field) = layout.field {
        let decoded = quantised::decoded(&values, field)?;
        values = Tensor::new(layout.ty, &shape, decoded).map_err(|_| misshapen())?;
    }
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
fn coordinates(operand: &Operand, shape: &[u64], mover: Option<Mover>) -> Vec<Coordinate> {
    let mut coordinates: Vec<Coordinate> = Vec::with_capacity(shape.len());
    for (dim, map) in operand.dims.iter().enumerate() {
        let bare = map.identity();
        let piece_of = |each: &&mut Coordinate| hold_one_axis(&operand.dims[each.dims[0]], map);
        if let Some(tiled) = coordinates.iter_mut().find(piece_of) {
            tiled.dims.push(dim);
            tiled.size *= shape[dim];
            continue;
        }
        let indexing = mover.map(|mover| mover.indexing);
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

/// The check that binding gives each coordinate. The launcher never looks at the buffer's extents.
fn binding_checks(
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
    coordinates.iter().map(check).collect()
}

/// The checks that go into the `TileSpec`: those of its binding, and those of its page table.
fn spec_checks(
    operand: &Operand,
    coordinates: &[Coordinate],
    mut checks: Vec<Option<Boundary>>,
) -> Vec<Option<Boundary>> {
    // A page table's two axes are checked against its extents, as the first checked axis is.
    if let Some(pages) = operand.pages.as_ref().filter(|pages| !pages.covering) {
        let boundary = checks.iter().flatten().next().copied().unwrap_or(Boundary::Zero);
        let is_paged = |axis| axis == pages.sequence || axis == pages.position;
        for (check, each) in checks.iter_mut().zip(coordinates) {
            if each.map.identity().is_some_and(is_paged) {
                *check = Some(boundary);
            }
        }
    }
    if checks.iter().any(Option::is_some) { checks } else { Vec::new() }
}

/// Sets what each coordinate gives outside the buffer, in the definition and in the kernel.
fn apply_boundaries(
    role: Role,
    operand: &Operand,
    checks: &[Option<Boundary>],
    mover: Option<Mover>,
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
        // A routed walk stops at its last tile, and a tensor map masks whatever is stated.
        if indexing.is_some() && mover.is_some_and(Mover::is_routed) {
            each.compiled = Boundary::Clamp;
        }
        if operand.delivery == Delivery::Tma {
            each.compiled = Boundary::Zero;
        }
        // With no boundary stated, an entry out of range means what the binding makes of it.
        if indexing.is_some() && operand.boundary.is_none() {
            each.stated = each.compiled;
        }
    }
}
