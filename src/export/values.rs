//! A case's levels, maps and data, as Rust expressions of the DSL.

use itertools::Itertools;
use tilecheck_interp::model::{
    Boundary, Chain, CubeOrder, Divisor, Indexing, Map, Method, Operand, Tensor, Term, Type, Word,
};
use tilecheck_kernels::convert::Unserved;

use super::names::Names;

fn order(order: CubeOrder) -> String {
    format!("space::CubeOrder::{order:?}")
}

fn arguments(names: &Names, method: &Method) -> Result<String, Unserved> {
    Ok(match method {
        Method::Walk(list) | Method::Units(list) | Method::Planes(list) => names.counts(list),
        Method::WalkEvery(list) | Method::Cubes(list) | Method::Batches(list) => names.axes(list),
        Method::UnitsDistributed(axis, count)
        | Method::PlanesAcross(axis, count)
        | Method::Across(axis, count) => format!("{}, {count}", names.axis(*axis)),
        Method::PlaneGroups(planes, list) => format!("{planes}, {}", names.counts(list)),
        Method::LaunchPlanes(list, planes) => {
            let block = names.counts(&planes.block);
            let blocks = format!("space::PlaneOrder::new({block}, {})", order(planes.order));
            match planes.cubes_of {
                Some(planes) => format!("{}, {blocks}.cubes_of({planes})", names.axes(list)),
                None => format!("{}, {blocks}", names.axes(list)),
            }
        }
        Method::LaunchUnits(list, units, planes) => {
            let cube = format!("space::UnitCube {{ plane_width: {units}, planes: {planes} }}");
            format!("{}, {cube}", names.axes(list))
        }
        Method::SharedBy(count) | Method::FilledBy(count) => count.to_string(),
        Method::Ordered(cubes) => order(*cubes),
        Method::Interleaved(axis) | Method::Reversed(axis) => names.axis(*axis).into(),
        other => return Err(Unserved::new("method", other)),
    })
}

/// A `Vec<Level>` of the chains' levels.
pub fn levels(names: &Names, chains: &[Chain]) -> Result<String, Unserved> {
    let mut built = Vec::new();
    for chain in chains {
        let mut text = format!("Levels::leaf({})", names.counts(&chain.leaf));
        for method in &chain.methods {
            text += &format!(".{}({})", method.name(), arguments(names, method)?);
        }
        built.push(text + ".build()");
    }
    Ok(match &built[..] {
        [only] => only.clone(),
        several => format!("[{}].concat()", several.join(", ")),
    })
}

/// The sum of a map's terms.
fn sum(names: &Names, map: &Map) -> String {
    if map.disjoint {
        let radix = |term: &Term| (term.axis, term.scale.max.unwrap_or(term.scale.value));
        let radices: Vec<_> = map.terms.iter().map(radix).collect();
        return format!("disjoint({})", names.counts(&radices));
    }
    if map.terms.iter().any(|term| term.scale.max.is_some()) {
        let scaled = |term: &Term| match (names.axis(term.axis), term.scale.max) {
            (axis, Some(max)) => format!("({axis}, layout::Scale::Dynamic {{ max: {max} }})"),
            (axis, None) => format!("({axis}, layout::Scale::Static({}))", term.scale.value),
        };
        return format!("scaled(&[{}])", map.terms.iter().map(scaled).join(", "));
    }
    let terms: Vec<_> = map.terms.iter().map(|term| (term.axis, term.scale.value)).collect();
    match terms[..] {
        [(axis, 1)] => format!("of({})", names.axis(axis)),
        _ => format!("affine({})", names.counts(&terms)),
    }
}

fn map(names: &Names, map: &Map) -> String {
    let mut text = format!("layout::PhysicalAxisMap::{}", sum(names, map));
    if map.offset.dynamic {
        text += ".shifted(layout::Offset::Dynamic)";
    } else if map.offset.value != 0 {
        text += &format!(".shifted({}isize)", map.offset.value);
    }
    match map.divisor {
        None => text,
        Some(Divisor { value, min: None }) => format!("{text}.over({value}usize)"),
        Some(Divisor { min: Some(min), .. }) => {
            format!("{text}.over(layout::Divisor::Dynamic {{ min: {min} }})")
        }
    }
}

pub fn projection(names: &Names, operand: &Operand) -> String {
    let axes = operand.logical_axes();
    let bare: Option<Vec<_>> = operand.dims.iter().map(Map::identity).collect();
    if bare.as_ref() == Some(&axes) {
        return format!("Projection::direct({})", names.axes(&axes));
    }
    let maps = operand.dims.iter().map(|each| map(names, each)).join(", ");
    format!("Projection::new({}, &[{maps}])", names.axes(&axes))
}

/// The call that states a boundary, if there is one.
pub fn boundary(boundary: Option<Boundary>) -> Result<&'static str, Unserved> {
    match boundary {
        None => Ok(""),
        Some(Boundary::Unchecked) => Ok(".boundary(launch::BoundaryPolicy::Unchecked)"),
        Some(Boundary::Zero) => {
            Ok(".boundary(launch::BoundaryPolicy::Every(kind::Boundary::Zero))")
        }
        Some(Boundary::Clamp) => {
            Ok(".boundary(launch::BoundaryPolicy::Every(kind::Boundary::Clamp))")
        }
        Some(other) => Err(Unserved::new("boundary", other)),
    }
}

pub fn indexing(names: &Names, indexing: Indexing) -> Result<String, Unserved> {
    match indexing {
        Indexing::Coordinate(axis) => Ok(format!("Indexing::Coordinate({})", names.axis(axis))),
        Indexing::Run(axis) => Ok(format!("Indexing::Run({})", names.axis(axis))),
        other => Err(Unserved::new("table", other)),
    }
}

/// An `f32` that equals a float of any type, or an `i32`.
pub fn literal(word: Word, ty: Type) -> String {
    match word.value(ty) {
        value if value.is_nan() => "f32::NAN".into(),
        f64::INFINITY => "f32::INFINITY".into(),
        f64::NEG_INFINITY => "f32::NEG_INFINITY".into(),
        _ => word.text(ty),
    }
}

/// The same value, as an `f64`.
pub fn wide_literal(value: f64) -> String {
    match value {
        f64::INFINITY => "f64::INFINITY".into(),
        f64::NEG_INFINITY => "f64::NEG_INFINITY".into(),
        _ if value.is_nan() => "f64::NAN".into(),
        _ => format!("{value:?}"),
    }
}

/// The constant `name`, which lists a tensor's values row-major.
pub fn constant(name: &str, tensor: &Tensor) -> String {
    let ty = tensor.ty();
    let mut literals = tensor.words().iter().map(|&word| literal(word, ty));
    let list = match tensor.words() {
        [first, rest @ ..] if !rest.is_empty() && rest.iter().all(|word| word == first) => {
            format!("{}; {}", literal(*first, ty), 1 + rest.len())
        }
        _ => literals.join(", "),
    };
    format!("const {name}: &[{}] = &[{list}];", if ty.is_float() { "f32" } else { "i32" })
}
