//! The checks that need no defaults. What follows them may trust a case's axes and numbers.

use super::invalid::{Flaw, Invalid, at, bounded, ensure, positive};
use crate::limits::{self, NUMBER, RANK, UNITS, WIDTH};
use crate::model::{
    Axis, Case, IndexTable, Indexing, KernelKey, Lanes, Map, Operand, OperandKey, Place, Role,
    Space,
};

pub(super) fn case(case: &Case) -> Result<(), Invalid> {
    space(&case.space)?;
    let kernel = &case.kernel;
    let combine = kernel.combine.merges_in_shared_memory().then_some(kernel.combine.name());
    if let Some(name) = case.extensions().next().or(combine) {
        return at(Place::Op, Flaw::Unserved(name));
    }
    match (case.op.is_contraction(), &case.rhs) {
        (true, None) => return at(Place::Op, Flaw::RhsMissing(case.op)),
        (false, Some(_)) => return at(Place::Operand(Role::Rhs), Flaw::RhsUnwanted(case.op)),
        (true, Some(_)) | (false, None) => {}
    }
    for (role, each) in case.operands() {
        operand(&case.space, role, each)?;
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
    bounded("a stage's depth", operand.stage.into(), WIDTH.into(), key(OperandKey::Stage))?;
    if operand.stage == 0 {
        ensure(operand.stage_at.is_none(), key(OperandKey::StageAt), Flaw::NoStage)?;
        ensure(operand.stage_width.is_none(), key(OperandKey::StageWidth), Flaw::NoStage)?;
    }
    if role == Role::Out {
        ensure(operand.stage == 0, key(OperandKey::Stage), Flaw::InputOnly)?;
        ensure(operand.index.is_none(), key(OperandKey::Index), Flaw::InputOnly)?;
    }
    match &operand.index {
        Some(index) => table(space, operand, index, key(OperandKey::Index)),
        None => Ok(()),
    }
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

fn table(space: &Space, operand: &Operand, table: &IndexTable, at: Place) -> Result<(), Invalid> {
    let axis = table.indexing.axis();
    let keys = || table.keys.iter().map(|&(key, _)| key);
    distinct(space, keys(), |_| at)?;
    let carriers: Vec<_> =
        operand.dims.iter().filter(|map| map.axes().any(|a| a == axis)).collect();
    let bare = matches!(carriers[..], [map] if map.identity().is_some());
    ensure(bare && keys().all(|key| key != axis), at, Flaw::IndexedAxis)?;
    let most = match table.indexing {
        Indexing::Run(_) => 1,
        Indexing::Coordinate(_) => RANK,
    };
    ensure((1..=most).contains(&table.keys.len()), at, Flaw::IndexKeys)?;
    table.keys.iter().try_for_each(|&(_, positions)| positive("a key's tile", positions, at))?;
    let found = table.entries.len();
    let expected = limits::product(table.shape(space));
    ensure(found as u64 == expected, at, Flaw::IndexEntries { found, expected })
}
