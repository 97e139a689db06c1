//! The checks that need no defaults. What follows them may trust a case's axes and numbers.

use std::ops::RangeInclusive;

use super::invalid::{Flaw, Invalid, at, bounded, ensure, positive};
use super::quantised;
use crate::limits::{self, NUMBER, RANK, UNITS, WIDTH};
use crate::model::{
    Axis, Case, CopyBy, Delivery, Drain, IndexTable, Indexing, Kernel, KernelKey, Lanes, Map, Op,
    Operand, OperandKey, PageTable, Place, Prefetch, Role, Space, StageLayout, TableBy, Tensor,
};

pub(super) fn case(case: &Case) -> Result<(), Invalid> {
    space(&case.space)?;
    match (case.op.is_contraction(), &case.rhs) {
        (true, None) => return at(Place::Op, Flaw::RhsMissing(case.op)),
        (false, Some(_)) => return at(Place::Operand(Role::Rhs), Flaw::RhsUnwanted(case.op)),
        (true, Some(_)) | (false, None) => {}
    }
    for (role, each) in case.operands() {
        operand(&case.space, role, each)?;
        quantised::check_role(role, each)?;
        quantised::check_stage_type(case, role, each)?;
        let place = Place::OperandKey(role, OperandKey::Scales);
        bounded("the levels of scales", each.scales.len() as u64, limits::SCALES, place)?;
        for (level, scale) in each.scales.iter().enumerate() {
            operand(&case.space, role, scale)
                .and_then(|()| quantised::check_scale(&case.space, role, each, scale))
                .map_err(|invalid| invalid.in_scale(level))?;
        }
    }
    for axis in case.space.axes() {
        let spanning = || case.operands().filter(|(_, each)| each.spans(axis));
        let placed = |each: &Operand| each.placed_axis() == Some(axis);
        let name = || case.space[axis].name.clone();
        if case.space[axis].size > 1 && spanning().next().is_none() {
            return at(Place::Extent(axis), Flaw::AxisUnused(name()));
        }
        if spanning().any(|(_, each)| placed(each))
            && let Some((role, _)) = spanning().find(|(_, each)| !placed(each))
        {
            return at(Place::Operand(role), Flaw::PlacedAxisShared(name()));
        }
    }
    let Kernel { accumulator, copy, drain, .. } = case.kernel;
    let place = Place::KernelKey(KernelKey::Copy);
    ensure(case.op == Op::Copy || copy == CopyBy::Tile, place, Flaw::NotACopy(case.op))?;
    let place = Place::KernelKey(KernelKey::Drain);
    ensure(accumulator.is_promoted() || drain == Drain::Descend, place, Flaw::NoDrain)?;
    if let Some(Lanes::Count(lanes)) = case.kernel.lanes {
        units("`lanes`", lanes, Place::KernelKey(KernelKey::Lanes))?;
    }
    if let Some(ranges) = &case.kernel.ranges {
        for &(first, steps) in &ranges.windows {
            bounded("a step", first.max(steps), NUMBER, Place::KernelKey(KernelKey::Ranges))?;
        }
    }
    if let Some(profile) = &case.arithmetic {
        units("`plane`", profile.plane, Place::Arithmetic)?;
        for model in &profile.tensor_cores {
            let sane = (1..=64).contains(&model.block) && (10..=50).contains(&model.bits);
            ensure(sane, Place::Arithmetic, Flaw::BlockModel)?;
        }
    }
    Ok(())
}

fn units(what: &'static str, count: u32, place: Place) -> Result<(), Invalid> {
    positive(what, count.into(), place)?;
    bounded(what, count.into(), UNITS, place)
}

fn space(space: &Space) -> Result<(), Invalid> {
    bounded("the number of axes", space.rank() as u64, RANK as u64, Place::Space)?;
    for axis in space.axes() {
        let name = &space[axis].name;
        let place = Place::Extent(axis);
        let word = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !word {
            return at(place, Flaw::AxisName(name.escape_debug().to_string()));
        }
        if space.axis(name) != Some(axis) {
            return at(place, Flaw::AxisTwice(name.clone()));
        }
        positive("an extent", space[axis].size, place)?;
    }
    Ok(())
}

/// Checks that each axis is in the space and is given once.
pub(super) fn distinct(
    space: &Space,
    axes: impl IntoIterator<Item = Axis>,
    place: impl Fn(Axis) -> Place,
) -> Result<(), Invalid> {
    let mut seen = [false; RANK];
    for axis in axes {
        ensure(axis.index() < space.rank(), place(axis), Flaw::AxisOutsideSpace(axis.0))?;
        if std::mem::replace(&mut seen[axis.index()], true) {
            return at(place(axis), Flaw::AxisTwice(space[axis].name.clone()));
        }
    }
    Ok(())
}

fn operand(space: &Space, role: Role, operand: &Operand) -> Result<(), Invalid> {
    let key = |key| Place::OperandKey(role, key);
    let dims = operand.dims.len();
    bounded("the number of dimensions", dims as u64, RANK as u64, key(OperandKey::Dims))?;
    for (dim, each) in operand.dims.iter().enumerate() {
        map(space, each, Place::Dim(role, dim))?;
    }
    if let Some(axes) = &operand.axes {
        distinct(space, axes.iter().copied(), |_| key(OperandKey::Axes))?;
        if let Some(axis) = operand.dims.iter().flat_map(Map::axes).find(|a| !axes.contains(a)) {
            return at(key(OperandKey::Axes), Flaw::AxisUnlisted(space[axis].name.clone()));
        }
    }
    if let Some(shape) = &operand.shape {
        let place = key(OperandKey::Shape);
        ensure(shape.len() == dims, place, Flaw::Rank { found: shape.len(), dims })?;
        shape.iter().try_for_each(|&extent| positive("an extent", extent, place))?;
    }
    if let Some(strides) = &operand.strides {
        let place = key(OperandKey::Strides);
        ensure(strides.len() == dims, place, Flaw::Rank { found: strides.len(), dims })?;
        strides.iter().try_for_each(|&step| bounded("a stride", step, limits::PRODUCT, place))?;
    }
    let widths =
        [(Some(operand.width), OperandKey::Width), (operand.stage_width, OperandKey::StageWidth)];
    for (width, name) in widths {
        if let Some(width) = width {
            positive("a width", width.into(), key(name))?;
            bounded("a width", width.into(), WIDTH.into(), key(name))?;
        }
    }
    counts(space, &operand.stored_tiles, key(OperandKey::StoredTiles))?;
    stage(space, role, operand)?;
    quantised::check_field(role, operand)?;
    movers(space, role, operand)
}

/// Checks a list of axes with a count for each, in which an axis may come again.
fn counts(space: &Space, counts: &[(Axis, u64)], place: Place) -> Result<(), Invalid> {
    counts.iter().try_for_each(|&(axis, count)| {
        distinct(space, [axis], |_| place)?;
        positive("an extent", count, place)
    })
}

fn stage(space: &Space, role: Role, operand: &Operand) -> Result<(), Invalid> {
    let key = |key| Place::OperandKey(role, key);
    bounded("a stage's depth", operand.stage.into(), WIDTH.into(), key(OperandKey::Stage))?;
    if role == Role::Out {
        ensure(operand.stage == 0, key(OperandKey::Stage), Flaw::InputOnly)?;
        ensure(operand.delivery != Delivery::Async, key(OperandKey::Delivery), Flaw::InputOnly)?;
    }
    let described = [
        (OperandKey::StageAt, operand.stage_at.is_some() || !operand.restage_at.is_empty()),
        (OperandKey::StageWidth, operand.stage_width.is_some()),
        (OperandKey::StageLayout, operand.stage_layout != StageLayout::Strided),
        (OperandKey::Prefetch, operand.prefetch != Prefetch::None),
        (OperandKey::Delivery, operand.delivery != Delivery::Sync && role != Role::Out),
    ];
    for (name, is_stated) in described {
        ensure(operand.stage > 0 || !is_stated, key(name), Flaw::NoStage)?;
    }
    let levels = operand.stage_at.iter().chain(&operand.restage_at);
    let has_a_first = operand.stage_at.is_some() || operand.restage_at.is_empty();
    let descends = has_a_first && levels.is_sorted_by(|outer, inner| outer < inner);
    ensure(descends, key(OperandKey::StageAt), Flaw::StageOrder)?;
    if let Some(block) = &operand.stage_block {
        let place = key(OperandKey::StageBlock);
        ensure(operand.stage_layout.has_blocks(), place, Flaw::NoBlocks)?;
        distinct(space, block.iter().map(|&(axis, _)| axis), |_| place)?;
        counts(space, block, place)?;
    }
    Ok(())
}

/// Checks the operand's index table, page table and windows.
fn movers(space: &Space, role: Role, operand: &Operand) -> Result<(), Invalid> {
    let index = Place::OperandKey(role, OperandKey::Index);
    let windows = Place::OperandKey(role, OperandKey::Within);
    if let Some(stated) = &operand.index {
        ensure(operand.pages.is_none(), index, Flaw::MovedTwice("keys", "paged"))?;
        ensure(operand.within.is_none(), windows, Flaw::MovedTwice("index", "within"))?;
        let most = match stated.indexing {
            Indexing::Run(_) => 1,
            Indexing::Coordinate(_) => RANK,
        };
        let is_routed = stated.by == TableBy::Walk && operand.placed_axis().is_some();
        ensure(!(is_routed && stated.walk_within), index, Flaw::RoutedWithin)?;
        table(space, operand, stated, 1..=most, index)?;
    }
    if let (Some(within), Some(ends)) = (&operand.within, operand.table()) {
        let from = within.from.len();
        let until = within.until.len();
        ensure(from == until, windows, Flaw::WindowEnds { from, until })?;
        table(space, operand, &ends, 0..=RANK, windows)?;
    }
    match &operand.pages {
        Some(stated) => pages(operand, stated, index),
        None => Ok(()),
    }
}

fn pages(operand: &Operand, table: &PageTable, at: Place) -> Result<(), Invalid> {
    let PageTable { sequence, position, columns, .. } = *table;
    let are_bare = operand.is_bare_along(sequence) && operand.is_bare_along(position);
    ensure(are_bare && sequence != position, at, Flaw::PagedAxes)?;
    let entries = table.entries.len() as u64;
    ensure(entries > 0 && entries.is_multiple_of(columns), at, Flaw::PageRows)?;
    let has_shaped_data = |values: &Tensor| values.shape().len() == operand.dims.len();
    let has_a_shape =
        operand.shape.is_some() || operand.values.as_ref().is_some_and(has_shaped_data);
    ensure(has_a_shape, at, Flaw::PoolWithoutShape)
}

fn map(space: &Space, map: &Map, place: Place) -> Result<(), Invalid> {
    distinct(space, map.axes(), |_| place)?;
    for term in &map.terms {
        positive("a coefficient", term.scale.value, place)?;
        positive("a coefficient's `max`", term.scale.max.unwrap_or(1), place)?;
        ensure(!map.disjoint || term.scale.max.is_none(), place, Flaw::DynamicDisjoint)?;
    }
    bounded("an offset", map.offset.value.unsigned_abs(), NUMBER, place)?;
    positive("a divisor", map.divides_by(), place)?;
    positive("a divisor's `min`", map.divisor.and_then(|divisor| divisor.min).unwrap_or(1), place)
}

fn table(
    space: &Space,
    operand: &Operand,
    table: &IndexTable,
    key_count: RangeInclusive<usize>,
    at: Place,
) -> Result<(), Invalid> {
    let axis = table.indexing.axis();
    let keys = || table.keys.iter().map(|&(key, _)| key);
    distinct(space, keys(), |_| at)?;
    ensure(operand.is_bare_along(axis) && keys().all(|key| key != axis), at, Flaw::IndexedAxis)?;
    ensure(key_count.contains(&table.keys.len()), at, Flaw::IndexKeys)?;
    table.keys.iter().try_for_each(|&(_, positions)| positive("a key's tile", positions, at))?;
    let found = table.entries.len();
    let expected = limits::product(table.shape(space));
    ensure(found as u64 == expected, at, Flaw::IndexEntries { found, expected })
}
