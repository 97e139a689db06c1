//! Edits of the operands: their boundaries, buffers, maps and stages.

use super::edit::{Cost, Edits};
use crate::algebra;
use crate::lint::Kind::{
    AliasedOutput, ExtraTerm, FalseDisjoint, MissingTerm, OutOfBounds, PlaneMismatch,
    StageOverflow, StrayWrite, WrongScale,
};
use crate::model::{Bind, Boundary, Operand, Role};
use crate::plan::layout::Layout;
use crate::plan::table::Entry;
use crate::point::{Cuboid, Point};

pub(super) fn suggest(edits: &mut Edits) {
    let plan = edits.plan;
    let is_refused = edits.is_only_refused();
    for (layout, (role, operand)) in plan.layouts().zip(plan.case().operands()) {
        if edits.has(&[OutOfBounds, MissingTerm, ExtraTerm]) {
            boundary(edits, layout, operand);
        }
        if is_refused || edits.has(&[OutOfBounds, ExtraTerm, StrayWrite]) {
            shape(edits, layout, operand);
        }
        if edits.has(&[StageOverflow]) {
            bounds(edits, role);
        }
        if is_refused || edits.has(&[StageOverflow, ExtraTerm, MissingTerm, PlaneMismatch]) {
            let words = format!("read [{role}] in place, with no stage");
            edits.add_to(role, Cost::Removal, words, Operand::remove_stage);
        }
        for (level, scale) in layout.scales.iter().enumerate() {
            if edits.has(&[OutOfBounds, MissingTerm, ExtraTerm, WrongScale]) {
                scale_boundary(edits, level, scale);
            }
            if edits.has(&[WrongScale]) && layout.reader.reads_at_origin(level) {
                leaf_of_one_block(edits, scale);
            }
        }
        if edits.has(&[WrongScale]) && operand.stage == 0 && !layout.scales.is_empty() {
            let words =
                format!("give [{role}] `stage = 1`, whose fill reads each value's own scales");
            edits.add_to(role, Cost::Replacement, words, |operand| operand.stage = 1);
        }
        if edits.has(&[FalseDisjoint]) {
            disjoint(edits, role);
        }
        let is_clamped = operand.boundary == Some(Boundary::Clamp);
        if is_clamped && (is_refused || edits.has(&[ExtraTerm])) {
            let words = format!("state `boundary = \"zero\"` on [{role}]");
            edits.add_to(role, Cost::Replacement, words, |it| it.boundary = Some(Boundary::Zero));
        }
    }
    if edits.has(&[AliasedOutput]) {
        strides(edits);
    }
    if is_refused {
        edits.add(Cost::Removal, "remove each `width`, so that a line is one element", |case| {
            for &role in Role::ALL {
                if let Some(operand) = case.operand_mut(role) {
                    operand.width = 1;
                    operand.stage_width = None;
                }
            }
        });
    }
}

/// States a boundary that the kernel needs and does not get.
fn boundary(edits: &mut Edits, layout: &Layout, operand: &Operand) {
    let hull = Cuboid::new(Point::default(), &edits.plan.hull());
    let is_dropped = layout.coordinates.iter().any(|each| each.compiled != each.stated);
    let matters = layout.table.is_some()
        || !layout.checks.is_empty()
        || layout.wild_corner(&hull, Entry::default()).is_some();
    if !is_dropped || !matters {
        return;
    }
    let role = layout.role;
    let boundary = match operand.boundary {
        None | Some(Boundary::Unchecked | Boundary::Zero) => Boundary::Zero,
        Some(Boundary::Clamp) => Boundary::Clamp,
    };
    let words = format!("state `boundary = \"{boundary}\"` on [{role}]");
    edits.add_to(role, Cost::Slip, words, |operand| operand.boundary = Some(boundary));
    let words = format!(
        "give [{role}] `boundary = \"{boundary}\"` and `bind = \"spec\"`, \
         which keeps it on every dimension"
    );
    edits.add_to(role, Cost::Addition, words, |operand| {
        operand.boundary = Some(boundary);
        operand.bind = Bind::Spec;
    });
}

/// States a boundary that a level of scales needs and does not get.
fn scale_boundary(edits: &mut Edits, level: usize, scale: &Layout) {
    let Some(dropped) = scale.coordinates.iter().find(|each| each.compiled != each.stated) else {
        return;
    };
    let boundary = dropped.stated;
    let role = scale.role;
    let words = format!(
        "give level {level} of the scales of [{role}] `boundary = \"{boundary}\"` and \
         `bind = \"spec\"`, which keeps it on every dimension"
    );
    edits.add_to(role, Cost::Addition, words, |operand| {
        operand.scales[level].boundary = Some(boundary);
        operand.scales[level].bind = Bind::Spec;
    });
}

/// Makes the leaf one position long along the axes that move a level of scales.
fn leaf_of_one_block(edits: &mut Edits, scale: &Layout) {
    let plan = edits.plan;
    let mut axes: Vec<_> =
        scale.moving_axes().filter(|&it| plan.partitioning.leaf[it] > 1).collect();
    axes.dedup();
    let extents: Vec<_> = axes.iter().map(|&axis| format!("{}=1", plan.name(axis))).collect();
    let words = format!("give the leaf `{}`, so that it lies under one scale", extents.join(", "));
    edits.add(Cost::Addition, words, |case| {
        let leaf = case.levels.last_mut().into_iter().flat_map(|chain| &mut chain.leaf);
        leaf.filter(|(axis, _)| axes.contains(axis)).for_each(|(_, extent)| *extent = 1);
    });
}

/// Makes each dimension that is no window end where the space does. A longer buffer keeps its
/// strides, and becomes a view. The shape of given values is the author's data, and stays.
fn shape(edits: &mut Edits, layout: &Layout, operand: &Operand) {
    let mut shape = layout.shape.clone();
    for coordinate in layout.coordinates.iter().filter(|each| each.indexing.is_none()) {
        if let [dim] = coordinate.dims[..]
            && algebra::is_disjoint(&operand.dims[dim])
        {
            shape[dim] = algebra::smallest_extent(&coordinate.map, &edits.plan.case().space);
        }
    }
    if shape == layout.shape || operand.values.is_some() || layout.pages.is_some() {
        return;
    }
    let role = layout.role;
    let mut words = format!("give [{role}] `shape = {shape:?}`, which ends with the space");
    let mut strides = operand.strides.clone();
    let is_a_view = shape.iter().zip(&layout.shape).all(|(new, old)| new <= old);
    if !is_a_view {
        strides = Some(nested(&shape, &layout.strides));
    }
    if let Some(strides) = strides.as_ref().filter(|&it| *it != layout.strides) {
        words += &format!(", with `strides = {strides:?}`");
    } else if edits.plan.stated().operand(role).is_some_and(|it| it.strides.is_none())
        && shape.len() > 1
    {
        words += &format!(", with `strides = {:?}`", layout.strides);
    }
    edits.add_to(role, Cost::Replacement, words, |operand| {
        operand.strides = if shape.len() > 1 { strides } else { operand.strides.take() };
        operand.shape = Some(shape);
    });
}

/// The least strides, ordered as `strides` and no smaller, that give each cell its own address.
fn nested(shape: &[u64], strides: &[u64]) -> Vec<u64> {
    let mut dims: Vec<_> = (0..shape.len()).rev().collect();
    dims.sort_by_key(|&dim| strides[dim]);
    let mut nested = strides.to_vec();
    let mut span = 1;
    for dim in dims.into_iter().filter(|&dim| shape[dim] > 1) {
        nested[dim] = strides[dim].max(span);
        span = nested[dim].saturating_mul(shape[dim]);
    }
    nested
}

fn strides(edits: &mut Edits) {
    let out = &edits.plan.out;
    let strides = nested(&out.shape, &out.strides);
    if strides != out.strides {
        let words =
            format!("give [out] `strides = {strides:?}`, so that no two cells share an address");
        edits.add(Cost::Slip, words, |case| case.out.strides = Some(strides));
    }
    edits.add(Cost::Resize, "remove the output's `strides`", |case| case.out.strides = None);
}

/// Makes the bounds that size a stage hold the values that are passed at launch.
fn bounds(edits: &mut Edits, role: Role) {
    let words = format!("make each `max` and `min` of [{role}] hold its value");
    edits.add_to(role, Cost::Slip, words, |operand| {
        for map in &mut operand.dims {
            for scale in map.terms.iter_mut().map(|term| &mut term.scale) {
                scale.max = scale.max.map(|max| max.max(scale.value));
            }
            if let Some(divisor) = &mut map.divisor {
                divisor.min = divisor.min.map(|min| min.min(divisor.value));
            }
        }
    });
}

fn disjoint(edits: &mut Edits, role: Role) {
    edits.add_to(role, Cost::Addition, format!("remove `disjoint` from [{role}]"), |operand| {
        for map in &mut operand.dims {
            map.disjoint = false;
        }
    });
    let words = "make each coefficient of a `disjoint` the product of the later axes' extents";
    edits.add(Cost::Replacement, words, |case| {
        let sizes = Point::sizes(&case.space);
        for &role in Role::ALL {
            let Some(operand) = case.operand_mut(role) else { continue };
            for map in operand.dims.iter_mut().filter(|map| map.disjoint) {
                let mut radix = 1u64;
                for term in map.terms.iter_mut().rev() {
                    term.scale.value = radix;
                    radix = radix.saturating_mul(sizes[term.axis]);
                }
            }
        }
    });
}
