//! The width of each operand's lines, and the stored tiles that a load may span.

use tilecheck_interp::algebra;
use tilecheck_interp::model::{Axis, Case, Delivery, Field, Map, Op, Operand, Role};
use tilecheck_interp::point::Point;

use crate::Draw;
use crate::roles::sticky_for;
use crate::sketch::Sketch;

/// Gives some operands one width, and returns the grain.
pub(crate) fn choose(case: &mut Case, sketch: &Sketch, draw: &mut Draw) -> Point {
    let width = width(case, sketch, draw);
    let lined = lined_operands(case, draw);
    let is_a_decoding_copy = case.op == Op::Copy && sketch.is_quantised;
    let mut grain = Point::ONES;
    for &role in Role::ALL {
        let Some(operand) = case.operand_mut(role) else { continue };
        let Some(&axis) = operand.logical_axes().last() else { continue };
        if sketch.delivery(role) == Delivery::Tma {
            // The rows of a box are multiples of 16 bytes.
            grain[axis] = grain[axis].max(if sketch.fragment.is_some() { 8 } else { 4 });
            continue;
        }
        if lined.contains(&role) {
            operand.width = width;
            grain[axis] = grain[axis].max(width.into());
        }
        if role == Role::Out && is_a_decoding_copy && draw.sticky("narrower lines", 30) {
            operand.width = (operand.width / 2).max(1);
        }
        let percent = if operand.packed.is_some() { 15 } else { 2 };
        if role != Role::Out && sticky_for(draw, role, "stored tiles", percent) {
            store_in_tiles(operand, &mut grain, draw);
        }
    }
    grain
}

/// The width of every line. Where an input is packed, it is a whole number of words.
fn width(case: &Case, sketch: &Sketch, draw: &Draw) -> u32 {
    match case.inputs().find_map(|(_, input)| input.packed).map(Field::per_word) {
        Some(per_word) if per_word < 16 && draw.sticky("two words", 15) => 2 * per_word,
        Some(per_word) => per_word,
        None => {
            let wide = if sketch.fragment.is_some() { 3 } else { 0 };
            draw.sticky_pick("width", &[(14, 1), (3, 2), (3, 4), (wide, 8)])
        }
    }
}

/// The operands that have lines: each packed one, and most that lie along the same axis as one.
fn lined_operands(case: &Case, draw: &mut Draw) -> Vec<Role> {
    let last_axis = |operand: &Operand| operand.logical_axes().last().copied();
    let packed = case.inputs().filter(|(_, input)| input.packed.is_some());
    let packed_along: Vec<_> = packed.map(|(_, input)| last_axis(input)).collect();
    let mut lined = Vec::new();
    for (role, operand) in case.operands() {
        let percent = if operand.packed.is_some() {
            100
        } else if packed_along.is_empty() {
            65
        } else if packed_along.contains(&last_axis(operand)) {
            90
        } else {
            15
        };
        if draw.chance(percent) {
            lined.push(role);
        }
    }
    if lined.is_empty() {
        lined.push(Role::Lhs);
    }
    lined
}

/// Stores a direct operand in tiles of a few lines, side by side along another axis. A load then
/// most often takes a whole tile.
fn store_in_tiles(operand: &mut Operand, grain: &mut Point, draw: &mut Draw) {
    let axes: Vec<Axis> = operand.logical_axes();
    let Some((&along, others)) = axes.split_last() else { return };
    let Some(across) = draw.one_of(others) else { return };
    if !algebra::is_direct(operand) || operand.dims.len() > axes.len() {
        return;
    }
    let lines = draw.pick(&[1, 2, 2, 4]);
    operand.axes = Some(axes);
    operand.dims.extend([Map::of(across), Map::of(along)]);
    operand.stored_tiles = vec![(along, operand.width.into()), (across, lines.into())];
    if draw.chance(80) {
        operand.width *= lines;
        grain[across] = grain[across].max(lines.into());
    }
}

/// How many of an operand's last dimensions one load runs over.
pub(crate) fn loaded_dimensions(operand: &Operand) -> usize {
    operand.stored_tiles.len().max(usize::from(operand.width > 1))
}
