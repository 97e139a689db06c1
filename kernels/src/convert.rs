//! From a case's model to the DSL's own values, through its public constructors.
//!
//! The constructors panic on what the DSL refuses. The model's enums may grow, and a variant with
//! no arm here is [`Unserved`]: [`check`] returns that error, and the conversions panic with it.

use std::fmt::Debug;

use cubecl::ir::types::Fp8Format;
use cubecl::ir::{ElemType, FloatKind, IntKind};
use cubecl::quant::scheme::QuantValue;
use cubecl::tile::launch::{BoundaryPolicy, Delivery};
use cubecl::tile::layout::{Divisor, Offset, PhysicalAxisMap, Scale};
use cubecl::tile::space::{CubeOrder, PlaneOrder, UnitCube};
use cubecl::tile::stage::{RowChunks, UnitRead};
use cubecl::tile::{
    self, Axis, Level, Levels, Partitioning, Projection, Space, StageStorage, kind,
};
use tilecheck_interp::model::{
    self, Boundary, Case, Chain, Field, Map, Method, Operand, StageLayout, Type,
};

/// A variant of the model that the kernels have no code for.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("tilecheck's kernels do not serve the {kind} `{name}`")]
pub struct Unserved {
    kind: &'static str,
    name: String,
}

impl Unserved {
    /// The refusal of `variant`, which is a `kind` such as "type" or "combine".
    pub fn new(kind: &'static str, variant: impl Debug) -> Self {
        Self { kind, name: format!("{variant:?}") }
    }
}

/// Checks that every type, boundary, table and method of a case has a conversion.
///
/// # Panics
/// If the DSL refuses the case's levels.
#[doc(hidden)]
pub fn check(case: &Case) -> Result<(), Unserved> {
    case.kernel.accumulate_in.map(try_element).transpose()?;
    for operand in case.operands().flat_map(|(_, operand)| operand.with_scales()) {
        try_element(operand.element())?;
        operand.stage_type.map(try_element).transpose()?;
        operand.boundary.map(try_policy).transpose()?;
        operand.index.as_ref().map(|table| try_indexing(table.indexing)).transpose()?;
    }
    for chain in &case.levels {
        try_levels(chain)?;
    }
    Ok(())
}

#[track_caller]
fn served<T>(converted: Result<T, Unserved>) -> T {
    converted.unwrap_or_else(|unserved| panic!("{unserved}"))
}

/// CubeCL's element type for `ty`.
pub fn element(ty: Type) -> ElemType {
    served(try_element(ty))
}

fn try_element(ty: Type) -> Result<ElemType, Unserved> {
    match ty {
        Type::F32 => Ok(ElemType::Float(FloatKind::F32)),
        Type::F16 => Ok(ElemType::Float(FloatKind::F16)),
        Type::Bf16 => Ok(ElemType::Float(FloatKind::BF16)),
        Type::Tf32 => Ok(ElemType::Float(FloatKind::TF32)),
        Type::I32 => Ok(ElemType::Int(IntKind::I32)),
        other => Err(Unserved::new("type", other)),
    }
}

/// The DSL's axis whose label is the axis's position in the space.
pub fn axis(axis: model::Axis) -> Axis {
    Axis(axis.0)
}

/// [`axis`], for each of a list.
pub fn axes(axes: &[model::Axis]) -> Vec<Axis> {
    axes.iter().copied().map(axis).collect()
}

/// A list of axes, each with a number, as the DSL takes it.
pub(crate) fn counts(counts: &[(model::Axis, u64)]) -> Vec<(Axis, usize)> {
    counts.iter().map(|&(each, count)| (axis(each), count as usize)).collect()
}

/// The space, with every extent known.
pub fn concrete(space: &model::Space) -> Space {
    let extents: Vec<_> = space.axes().map(|each| (each, space[each].size)).collect();
    Space::new(&counts(&extents))
}

/// The case's partitioning, over the space as the kernel is compiled for it.
pub fn partitioning(case: &Case) -> Partitioning {
    let dynamic: Vec<_> = case.space.axes().filter(|&each| case.space[each].dynamic).collect();
    let space = concrete(&case.space).with_dynamic(&axes(&dynamic));
    Partitioning::new(space, case.levels.iter().flat_map(levels).collect())
}

/// The case's partitioning, with every extent known.
pub(crate) fn concrete_partitioning(case: &Case) -> Partitioning {
    Partitioning::new(concrete(&case.space), case.levels.iter().flat_map(levels).collect())
}

fn try_order(order: model::CubeOrder) -> Result<CubeOrder, Unserved> {
    match order {
        model::CubeOrder::RowMajor => Ok(CubeOrder::RowMajor),
        model::CubeOrder::SwizzleRow(width) => Ok(CubeOrder::SwizzleRow(width as usize)),
        model::CubeOrder::SwizzleCol(width) => Ok(CubeOrder::SwizzleCol(width as usize)),
        other => Err(Unserved::new("order", other)),
    }
}

/// A chain's levels, outermost first.
pub fn levels(chain: &Chain) -> Vec<Level> {
    served(try_levels(chain))
}

fn try_levels(chain: &Chain) -> Result<Vec<Level>, Unserved> {
    let leaf = Levels::leaf(&counts(&chain.leaf));
    Ok(chain.methods.iter().try_fold(leaf, call)?.build())
}

/// Calls one method of the DSL's builder.
fn call(levels: Levels, method: &Method) -> Result<Levels, Unserved> {
    Ok(match *method {
        Method::Walk(ref stated) => levels.walk(&counts(stated)),
        Method::WalkEvery(ref named) => levels.walk_every(&axes(named)),
        Method::Units(ref stated) => levels.units(&counts(stated)),
        Method::UnitsDistributed(each, count) => {
            levels.units_distributed(axis(each), count as usize)
        }
        Method::Planes(ref stated) => levels.planes(&counts(stated)),
        Method::PlaneGroups(planes, ref stated) => {
            levels.plane_groups(planes as usize, &counts(stated))
        }
        Method::PlanesAcross(each, planes) => levels.planes_across(axis(each), planes as usize),
        Method::Cubes(ref named) => levels.cubes(&axes(named)),
        Method::LaunchPlanes(ref named, ref planes) => {
            let blocks = PlaneOrder::new(&counts(&planes.block), try_order(planes.order)?);
            let planes = planes.cubes_of.map_or(blocks.planes_per_cube(), |planes| planes as usize);
            levels.launch_planes(&axes(named), blocks.cubes_of(planes))
        }
        Method::LaunchUnits(ref named, units, planes) => levels.launch_units(
            &axes(named),
            UnitCube { plane_width: units as usize, planes: planes as usize },
        ),
        Method::Across(each, cubes) => levels.across(axis(each), cubes as usize),
        Method::SharedBy(shares) => levels.shared_by(shares as usize),
        Method::Ordered(cubes) => levels.ordered(try_order(cubes)?),
        Method::FilledBy(planes) => levels.filled_by(planes as usize),
        Method::Batches(ref named) => levels.batches(&axes(named)),
        Method::Interleaved(each) => levels.interleaved(axis(each)),
        Method::Reversed(each) => levels.reversed(axis(each)),
        ref other => return Err(Unserved::new("method", other)),
    })
}

/// The map from a point of the space to one dimension of a buffer.
pub fn map(map: &Map) -> PhysicalAxisMap {
    let scale = |scale: model::Scale| match scale.max {
        Some(max) => Scale::Dynamic { max: max as usize },
        None => Scale::Static(scale.value as usize),
    };
    let terms: Vec<_> = map.terms.iter().map(|term| (axis(term.axis), scale(term.scale))).collect();
    let sum = if map.disjoint {
        let radices: Vec<_> = terms.iter().map(|&(each, scale)| (each, scale.bound())).collect();
        PhysicalAxisMap::disjoint(&radices)
    } else {
        PhysicalAxisMap::scaled(&terms)
    };
    let offset = match map.offset {
        model::Offset { dynamic: true, .. } => Offset::Dynamic,
        model::Offset { value, dynamic: false } => Offset::Static(value as isize),
    };
    let shifted = sum.shifted(offset);
    match map.divisor {
        None => shifted,
        Some(model::Divisor { value, min: None }) => shifted.over(value as usize),
        Some(model::Divisor { min: Some(min), .. }) => {
            shifted.over(Divisor::Dynamic { min: min as usize })
        }
    }
}

/// An operand's logical axes, and the map of each of its dimensions.
pub fn projection(operand: &Operand) -> Projection {
    let maps: Vec<_> = operand.dims.iter().map(map).collect();
    Projection::new(&axes(&operand.logical_axes()), &maps)
}

/// The coefficients and the offsets that an operand's maps are given at launch.
pub fn runtime_map(operand: &Operand) -> (Vec<u32>, Vec<i32>) {
    let mut coefficients = Vec::new();
    let mut offsets = Vec::new();
    for map in &operand.dims {
        let dynamic = map.terms.iter().filter(|term| term.scale.max.is_some());
        coefficients.extend(dynamic.map(|term| term.scale.value as u32));
        if let Some(model::Divisor { value, min: Some(_) }) = map.divisor {
            coefficients.push(value as u32);
        }
        if map.offset.dynamic {
            offsets.push(map.offset.value as i32);
        }
    }
    (coefficients, offsets)
}

/// The policy that states `boundary` on every dimension.
pub fn policy(boundary: Boundary) -> BoundaryPolicy {
    served(try_policy(boundary))
}

fn try_policy(boundary: Boundary) -> Result<BoundaryPolicy, Unserved> {
    match boundary {
        Boundary::Zero => Ok(BoundaryPolicy::Every(kind::Boundary::Zero)),
        Boundary::Clamp => Ok(BoundaryPolicy::Every(kind::Boundary::Clamp)),
        Boundary::Unchecked => Ok(BoundaryPolicy::Unchecked),
        other => Err(Unserved::new("boundary", other)),
    }
}

/// What the entries of an index table place.
pub fn indexing(indexing: model::Indexing) -> tile::Indexing {
    served(try_indexing(indexing))
}

fn try_indexing(indexing: model::Indexing) -> Result<tile::Indexing, Unserved> {
    match indexing {
        model::Indexing::Coordinate(each) => Ok(tile::Indexing::Coordinate(axis(each))),
        model::Indexing::Run(each) => Ok(tile::Indexing::Run(axis(each))),
        other => Err(Unserved::new("table", other)),
    }
}

/// The DSL names an 8-bit float in one way for a value, and in another for a scale.
pub(crate) fn field(field: Field, is_scale: bool) -> Result<kind::Field, Unserved> {
    Ok(match field {
        Field::I8 => QuantValue::Q8F.into(),
        Field::I4 => QuantValue::Q4F.into(),
        Field::I2 => QuantValue::Q2F.into(),
        Field::E2m1 => QuantValue::E2M1.into(),
        Field::E4m3 if is_scale => Fp8Format::E4M3.into(),
        Field::E5m2 if is_scale => Fp8Format::E5M2.into(),
        Field::E4m3 => QuantValue::E4M3.into(),
        Field::E5m2 => QuantValue::E5M2.into(),
        Field::Ue8m0 => Fp8Format::UE8M0.into(),
        Field::F16 => FloatKind::F16.into(),
        Field::Bf16 => FloatKind::BF16.into(),
        Field::F32 => FloatKind::F32.into(),
        Field::U1 | Field::U2 | Field::U4 | Field::U8 => {
            kind::Field::Index { bits: field.bits() as usize }
        }
        other => return Err(Unserved::new("field", other)),
    })
}

/// The elements of its buffer in one of an operand's lines: words, if it is packed.
#[doc(hidden)]
pub fn bound_width(operand: &Operand) -> u32 {
    (operand.width / operand.packed.map_or(1, Field::per_word)).max(1)
}

/// Who moves an operand that is bound as a buffer.
#[doc(hidden)]
pub fn delivery(delivery: model::Delivery) -> Result<Delivery, Unserved> {
    match delivery {
        model::Delivery::Sync => Ok(Delivery::SyncPerUnit),
        model::Delivery::Async => Ok(Delivery::AsyncPerUnit),
        other => Err(Unserved::new("delivery of a buffer", other)),
    }
}

/// How an input's stage is laid out in shared memory.
pub(crate) fn stage_storage(input: &Operand) -> Result<StageStorage, Unserved> {
    let chunks = match input.stage_layout {
        StageLayout::Strided => return Ok(StageStorage::Strided),
        StageLayout::Blocks => RowChunks::InOrder,
        StageLayout::Padded => RowChunks::Padded,
        StageLayout::Swizzled => RowChunks::Swizzled,
        other => return Err(Unserved::new("layout of a stage of values", other)),
    };
    Ok(StageStorage::Tiled { block: counts(input.stage_block.as_deref().unwrap_or(&[])), chunks })
}

/// How a unit reads a stage of scales that the units of its plane hold.
pub(crate) fn unit_read(layout: StageLayout) -> Result<UnitRead, Unserved> {
    match layout {
        StageLayout::Lines => Ok(UnitRead::Shuffle),
        other => Err(Unserved::new("layout of a stage of scales", other)),
    }
}
