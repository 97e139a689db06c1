//! How each operand is ordered, bound, read in lines and typed.

use tilecheck_interp::model::{
    Axis, Bind, Boundary, Capabilities, Case, Delivery, Fragment, Map, Op, Operand, Role, Type,
};
use tilecheck_interp::point::Point;

use crate::renumber::renumber;
use crate::roles::{inputs_mut, sticky_for};
use crate::sketch::Sketch;
use crate::{Draw, lines, quantised};

/// Puts the space's axes in another order, which changes the order of every walk.
pub(crate) fn reorder_space(case: &mut Case, draw: &mut Draw) {
    let mut order: Vec<_> = case.space.axes().collect();
    draw.shuffle(&mut order);
    case.space.extents = order.iter().map(|&axis| case.space[axis].clone()).collect();
    renumber(case, &|axis| order.iter().position(|&each| each == axis).map(|at| Axis(at as u8)));
}

/// Reorders each operand's dimensions and axes, and chooses how it is bound, packed, read in lines
/// and scaled.
///
/// Gives the *grain*: what the tiles and the extent of each axis must be a multiple of, so that
/// they hold whole lines.
pub(crate) fn arrange(case: &mut Case, sketch: &Sketch, draw: &mut Draw) -> Point {
    if draw.sticky("transposed rhs", transposed_percent(sketch)) {
        transpose_rhs(case, draw);
    }
    for &role in Role::ALL {
        let Some(operand) = case.operand_mut(role) else { continue };
        if sketch.delivery(role) != Delivery::Tma {
            reorder(role, operand, draw);
            bind(role, operand, draw);
        }
    }
    if sketch.is_quantised {
        quantised::pack(case, sketch, draw);
    }
    let mut grain = lines::choose(case, sketch, draw);
    if sketch.is_quantised {
        quantised::add_scales(case, sketch, &mut grain, draw);
    }
    grain
}

/// How often the rhs lies along the sum.
fn transposed_percent(sketch: &Sketch) -> u64 {
    if sketch.is_warpgroup() {
        100
    } else if sketch.leaf_steps > 1 {
        75
    } else if sketch.is_quantised {
        55
    } else {
        22
    }
}

/// Moves the columns of the rhs in front of its contracted dimensions, so that its lines lie along
/// the sum.
fn transpose_rhs(case: &mut Case, draw: &Draw) {
    let Case { lhs, rhs: Some(rhs), out, .. } = case else { return };
    let is_summed = |input: &Operand, axis| !out.spans(axis) && input.placed_axis() != Some(axis);
    let Some(last_summed) = lhs.logical_axes().into_iter().rfind(|&axis| is_summed(lhs, axis))
    else {
        return;
    };
    let column = out.logical_axes().last().copied();
    if !rhs.spans(last_summed) || rhs.dims.last().and_then(|map| map.axes().last()) != column {
        return;
    }
    let holds_the_sum = |map: &Map| map.axes().any(|axis| is_summed(rhs, axis));
    let Some(first) = rhs.dims.iter().position(holds_the_sum) else { return };
    let columns = rhs.dims.iter().rev().take_while(|map| !holds_the_sum(map)).count();
    rhs.dims[first..].rotate_right(columns);
    rhs.axes = None;
    // In tile order, both kinds of block come before the places inside them.
    if columns == 2 && rhs.dims.len() == first + 4 && draw.sticky("tile order", 50) {
        rhs.dims.swap(first + 1, first + 2);
    }
}

fn reorder(role: Role, operand: &mut Operand, draw: &mut Draw) {
    let shuffles_axes = sticky_for(draw, role, "axes", 5);
    let shuffles_dims = sticky_for(draw, role, "dims", 9);
    let mut axes = operand.logical_axes();
    if shuffles_axes {
        draw.shuffle(&mut axes);
    }
    if shuffles_dims {
        draw.shuffle(&mut operand.dims);
    }
    let axes_follow_dims = shuffles_dims && !shuffles_axes && !draw.chance(60);
    operand.axes = if axes_follow_dims { None } else { Some(axes) };
    if sticky_for(draw, role, "tiling", 5) {
        // An axis in two dimensions is stored in tiles.
        let piece = operand.dims[draw.index(operand.dims.len())].clone();
        operand.dims.push(piece);
    }
}

fn bind(role: Role, operand: &mut Operand, draw: &mut Draw) {
    let binds = [(74, Bind::Launcher), (22, Bind::Spec), (4, Bind::Erased)];
    operand.bind = draw.sticky_pick(&format!("{role} bind"), &binds);
    if operand.boundary.is_none() && sticky_for(draw, role, "stated", 12) {
        operand.boundary = Some(draw.pick(&[Boundary::Zero, Boundary::Zero, Boundary::Unchecked]));
    }
}

/// How the types of a case's inputs, sums and output relate.
#[derive(Clone, Copy)]
enum Types {
    AllF32,
    AllI32,
    OneFloat,
    MixedFloats,
    IntegerLhs,
}

/// Chooses the types of the operands, and of the sums where those are held apart from the output.
pub(crate) fn types(case: &mut Case, device: &Capabilities, draw: &Draw) {
    let floats: Vec<_> =
        device.types.iter().filter(|ty| ty.is_float()).map(|&ty| (1, ty)).collect();
    let float = |name| draw.sticky_pick(name, &floats);
    let choices = [
        (64, Types::AllF32),
        (9, Types::AllI32),
        (12, Types::OneFloat),
        (13, Types::MixedFloats),
        (2, Types::IntegerLhs),
    ];
    let [lhs, rhs, sum, out] = match draw.sticky_pick("types", &choices) {
        Types::AllF32 => [Type::F32; 4],
        Types::AllI32 => [Type::I32; 4],
        Types::OneFloat => [float("type"); 4],
        Types::MixedFloats => ["lhs type", "rhs type", "sum type", "out type"].map(float),
        Types::IntegerLhs if case.op == Op::Copy => [Type::F32; 4],
        Types::IntegerLhs => [Type::I32, Type::F32, Type::F32, Type::F32],
    };
    case.lhs.ty = Some(lhs);
    if let Some(operand) = &mut case.rhs {
        operand.ty = Some(rhs);
    }
    case.out.ty = Some(out);
    let kernel = &mut case.kernel;
    let held_apart = kernel.accumulator.is_promoted() || !kernel.combine.writes_output_directly();
    kernel.accumulate_in = held_apart.then_some(sum);
}

/// Gives a case the types of a matrix instruction. Its output is sometimes cast to f16.
pub(crate) fn fragment_types(case: &mut Case, fragment: Fragment, draw: &Draw) {
    for input in inputs_mut(case) {
        input.ty = Some(fragment.input);
    }
    case.kernel.accumulate_in = Some(fragment.accumulator);
    case.out.ty = Some(draw.sticky_pick("drain", &[(5, fragment.accumulator), (1, Type::F16)]));
}
