//! From a case's model to the DSL's own values, through its public constructors. They panic on
//! what the DSL refuses.

use cubecl::ir::{ElemType, FloatKind, IntKind};
use cubecl::tile::launch::BoundaryPolicy;
use cubecl::tile::layout::{Divisor, Offset, PhysicalAxisMap, Scale};
use cubecl::tile::space::{CubeOrder, PlaneOrder, UnitCube};
use cubecl::tile::{self, Axis, Level, Levels, Partitioning, Projection, Space, kind};
use tilecheck_interp::model::{self, Boundary, Case, Chain, Map, Method, Operand, Type};

/// The element type.
pub fn element(ty: Type) -> ElemType {
    match ty {
        Type::F16 => ElemType::Float(FloatKind::F16),
        Type::Bf16 => ElemType::Float(FloatKind::BF16),
        Type::Tf32 => ElemType::Float(FloatKind::TF32),
        Type::I32 => ElemType::Int(IntKind::I32),
        _ => ElemType::Float(FloatKind::F32),
    }
}

/// The axis.
pub fn axis(axis: model::Axis) -> Axis {
    Axis(axis.0)
}

/// The axes.
pub fn axes(axes: &[model::Axis]) -> Vec<Axis> {
    axes.iter().copied().map(axis).collect()
}

fn counts(counts: &[(model::Axis, u64)]) -> Vec<(Axis, usize)> {
    counts.iter().map(|&(each, count)| (axis(each), count as usize)).collect()
}

/// The space, with every extent known.
pub fn concrete(space: &model::Space) -> Space {
    Space::new(
        &space.axes().map(|each| (axis(each), space[each].size as usize)).collect::<Vec<_>>(),
    )
}

/// The partitioning, over the space as the kernel is compiled for it.
pub fn partitioning(case: &Case) -> Partitioning {
    let dynamic: Vec<_> =
        case.space.axes().filter(|&each| case.space[each].dynamic).map(axis).collect();
    Partitioning::new(
        concrete(&case.space).with_dynamic(&dynamic),
        case.levels.iter().flat_map(levels).collect(),
    )
}

fn order(order: model::CubeOrder) -> CubeOrder {
    match order {
        model::CubeOrder::SwizzleRow(width) => CubeOrder::SwizzleRow(width as usize),
        model::CubeOrder::SwizzleCol(width) => CubeOrder::SwizzleCol(width as usize),
        _ => CubeOrder::RowMajor,
    }
}

/// A chain's levels, outermost first.
pub fn levels(chain: &Chain) -> Vec<Level> {
    let call = |levels: Levels, method: &Method| match *method {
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
            let blocks = PlaneOrder::new(&counts(&planes.block), order(planes.order));
            let planes = planes.cubes_of.map_or(blocks.planes_per_cube(), |planes| planes as usize);
            levels.launch_planes(&axes(named), blocks.cubes_of(planes))
        }
        Method::LaunchUnits(ref named, units, planes) => levels.launch_units(
            &axes(named),
            UnitCube { plane_width: units as usize, planes: planes as usize },
        ),
        Method::Across(each, cubes) => levels.across(axis(each), cubes as usize),
        Method::SharedBy(shares) => levels.shared_by(shares as usize),
        Method::Ordered(cubes) => levels.ordered(order(cubes)),
        Method::FilledBy(planes) => levels.filled_by(planes as usize),
        Method::Batches(ref named) => levels.batches(&axes(named)),
        Method::Interleaved(each) => levels.interleaved(axis(each)),
        Method::Reversed(each) => levels.reversed(axis(each)),
        _ => unreachable!("the three crates are released together, so every method is known"),
    };
    chain.methods.iter().fold(Levels::leaf(&counts(&chain.leaf)), call).build()
}

/// One dimension's map.
pub fn map(map: &Map) -> PhysicalAxisMap {
    let scale = |scale: model::Scale| match scale.max {
        Some(max) => Scale::Dynamic { max: max as usize },
        None => Scale::Static(scale.value as usize),
    };
    let terms: Vec<_> = map.terms.iter().map(|term| (axis(term.axis), scale(term.scale))).collect();
    let sum = match map.disjoint {
        true => PhysicalAxisMap::disjoint(
            &terms.iter().map(|&(each, scale)| (each, scale.bound())).collect::<Vec<_>>(),
        ),
        false => PhysicalAxisMap::scaled(&terms),
    };
    let shifted = sum.shifted(if map.offset.dynamic {
        Offset::Dynamic
    } else {
        Offset::Static(map.offset.value as isize)
    });
    match map.divisor.map(|divisor| (divisor.value as usize, divisor.min)) {
        None => shifted,
        Some((value, None)) => shifted.over(value),
        Some((_, Some(min))) => shifted.over(Divisor::Dynamic { min: min as usize }),
    }
}

/// An operand's projection.
pub fn projection(operand: &Operand) -> Projection {
    Projection::new(
        &axes(&operand.logical_axes()),
        &operand.dims.iter().map(map).collect::<Vec<_>>(),
    )
}

/// The values that an operand's maps are given at launch.
pub fn runtime_map(operand: &Operand) -> (Vec<u32>, Vec<i32>) {
    let (mut coefficients, mut offsets) = (Vec::new(), Vec::new());
    for map in &operand.dims {
        coefficients.extend(
            map.terms
                .iter()
                .filter(|term| term.scale.max.is_some())
                .map(|term| term.scale.value as u32),
        );
        coefficients.extend(
            map.divisor.filter(|divisor| divisor.min.is_some()).map(|divisor| divisor.value as u32),
        );
        offsets.extend(map.offset.dynamic.then_some(map.offset.value as i32));
    }
    (coefficients, offsets)
}

/// A stated boundary.
pub fn policy(boundary: Boundary) -> BoundaryPolicy {
    match boundary {
        Boundary::Zero => BoundaryPolicy::Every(kind::Boundary::Zero),
        Boundary::Clamp => BoundaryPolicy::Every(kind::Boundary::Clamp),
        _ => BoundaryPolicy::Unchecked,
    }
}

/// What a table places.
pub fn indexing(indexing: model::Indexing) -> tile::Indexing {
    match indexing {
        model::Indexing::Run(each) => tile::Indexing::Run(axis(each)),
        other => tile::Indexing::Coordinate(axis(other.axis())),
    }
}
