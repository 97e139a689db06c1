//! A case's values as Rust expressions of the DSL. No name from the case is used as an identifier.

use tilecheck_interp::model::{Axis, Chain, CubeOrder, Map, Method, Operand, Tensor, Type};

fn join(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub fn axis(axis: Axis) -> String {
    format!("A{}", axis.0)
}

pub fn axes(axes: &[Axis]) -> String {
    format!("&[{}]", join(axes.iter().copied().map(axis)))
}

pub fn counts(counts: &[(Axis, u64)]) -> String {
    format!("&[{}]", join(counts.iter().map(|&(each, count)| format!("({}, {count})", axis(each)))))
}

fn order(order: CubeOrder) -> String {
    format!("space::CubeOrder::{order:?}")
}

pub fn chain(chain: &Chain) -> String {
    let call = |method: &Method| {
        let arguments = match method {
            Method::Walk(list) | Method::Units(list) | Method::Planes(list) => counts(list),
            Method::WalkEvery(list) | Method::Cubes(list) | Method::Batches(list) => axes(list),
            Method::UnitsDistributed(each, count)
            | Method::PlanesAcross(each, count)
            | Method::Across(each, count) => format!("{}, {count}", axis(*each)),
            Method::PlaneGroups(planes, list) => format!("{planes}, {}", counts(list)),
            Method::LaunchPlanes(list, planes) => {
                let cubes =
                    planes.cubes_of.map_or(String::new(), |planes| format!(".cubes_of({planes})"));
                format!(
                    "{}, space::PlaneOrder::new({}, {}){cubes}",
                    axes(list),
                    counts(&planes.block),
                    order(planes.order)
                )
            }
            Method::LaunchUnits(list, units, planes) => format!(
                "{}, space::UnitCube {{ plane_width: {units}, planes: {planes} }}",
                axes(list)
            ),
            Method::SharedBy(count) | Method::FilledBy(count) => count.to_string(),
            Method::Ordered(cubes) => order(*cubes),
            Method::Interleaved(each) | Method::Reversed(each) => axis(*each),
            _ => String::new(),
        };
        format!(".{}({arguments})", method.name())
    };
    format!(
        "Levels::leaf({}){}.build()",
        counts(&chain.leaf),
        chain.methods.iter().map(call).collect::<String>()
    )
}

fn map(map: &Map) -> String {
    let fixed: Vec<_> = map.terms.iter().map(|term| (term.axis, term.scale.value)).collect();
    let mut text = match map.terms.iter().any(|term| term.scale.max.is_some()) {
        true => {
            let scale = |term: &tilecheck_interp::model::Term| match term.scale.max {
                Some(max) => {
                    format!("({}, layout::Scale::Dynamic {{ max: {max} }})", axis(term.axis))
                }
                None => {
                    format!("({}, layout::Scale::Static({}))", axis(term.axis), term.scale.value)
                }
            };
            format!("layout::PhysicalAxisMap::scaled(&[{}])", join(map.terms.iter().map(scale)))
        }
        false => format!(
            "layout::PhysicalAxisMap::{}({})",
            if map.disjoint { "disjoint" } else { "affine" },
            counts(&fixed)
        ),
    };
    match (map.offset.dynamic, map.offset.value) {
        (true, _) => text += ".shifted(layout::Offset::Dynamic)",
        (false, 0) => {}
        (false, value) => text += &format!(".shifted({value}isize)"),
    }
    map.divisor.iter().for_each(|divisor| {
        text += &divisor.min.map_or(format!(".over({}usize)", divisor.value), |min| {
            format!(".over(layout::Divisor::Dynamic {{ min: {min} }})")
        });
    });
    text
}

pub fn projection(operand: &Operand) -> String {
    match tilecheck_interp::algebra::is_direct(operand)
        && operand.dims.iter().all(|each| each.identity().is_some())
    {
        true => format!("Projection::direct({})", axes(&operand.logical_axes())),
        false => format!(
            "Projection::new({}, &[{}])",
            axes(&operand.logical_axes()),
            join(operand.dims.iter().map(map))
        ),
    }
}

/// The type, as a type and as an element.
pub fn element(ty: Type) -> String {
    match ty {
        Type::F32 | Type::I32 => format!("{ty}::elem_type_native()"),
        _ => format!("ElemType::Float(cubecl::ir::FloatKind::{})", ty.name().to_uppercase()),
    }
}

/// A tensor's stored bits, row-major, and its values in a comment.
pub fn bits(tensor: &Tensor) -> String {
    if let [first, rest @ ..] = tensor.words()
        && rest.iter().all(|word| word == first)
    {
        let (value, bits) = (first.text(tensor.ty()), first.stored(tensor.ty()));
        return format!("/* {value} */ &[{bits:#x}; {}]", 1 + rest.len());
    }
    let values = join(tensor.words().iter().take(12).map(|word| word.text(tensor.ty())));
    let more = if tensor.words().len() > 12 { ", ..." } else { "" };
    format!(
        "/* {values}{more} */ &[{}]",
        join(tensor.words().iter().map(|word| format!("{:#x}", word.stored(tensor.ty()))))
    )
}
