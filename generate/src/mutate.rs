//! Makes the mistakes that an author makes, to test `lint` on wrong schedules.

use tilecheck_interp::model::{
    Accumulator, Axis, Boundary, Case, Chain, Combine, Lanes, Method, Operand, Role, Verb,
};

use crate::Draw;

/// What a mutation changes.
#[derive(Clone, Copy)]
enum Mistake {
    Verb,
    Combine,
    Lanes,
    Accumulator,
    Windows,
    Extent,
    ExtraChain,
    Level,
    Operand(OperandMistake),
}

#[derive(Clone, Copy)]
enum OperandMistake {
    Boundary,
    Shape,
    Stride,
    Offset,
    /// A dynamic coefficient, and the tiles that key a table.
    LaunchNumbers,
    /// A scale's buffer, the order of the levels, a page table's length and a window's end.
    Reading,
}

/// Each is as likely as the next, so one that is listed twice is made twice as often.
const MISTAKES: [Mistake; 15] = [
    Mistake::Verb,
    Mistake::Combine,
    Mistake::Lanes,
    Mistake::Accumulator,
    Mistake::Windows,
    Mistake::Extent,
    Mistake::ExtraChain,
    Mistake::Level,
    Mistake::Level,
    Mistake::Operand(OperandMistake::Boundary),
    Mistake::Operand(OperandMistake::Shape),
    Mistake::Operand(OperandMistake::Stride),
    Mistake::Operand(OperandMistake::Offset),
    Mistake::Operand(OperandMistake::LaunchNumbers),
    Mistake::Operand(OperandMistake::Reading),
];

/// Changes one thing in a case, with no regard for obligations. The case may stay right, or become
/// invalid.
pub fn mutate(case: &mut Case, draw: &mut Draw) {
    let role = draw.pick(Role::ALL);
    let axes: Vec<_> = case.space.axes().collect();
    let axis = draw.one_of(&axes);
    let kernel = &mut case.kernel;
    match draw.pick(&MISTAKES) {
        Mistake::Verb => kernel.verb = Some(draw.pick(Verb::ALL)),
        Mistake::Combine => kernel.combine = draw.pick(Combine::ALL),
        Mistake::Lanes => kernel.lanes = Some(Lanes::Count(draw.pick(&[1, 2, 3, 4, 8, 64]))),
        Mistake::Accumulator => {
            kernel.accumulator = Accumulator::Registers;
            kernel.accumulate_at = Some(draw.index(4));
        }
        Mistake::Windows => {
            for (_, steps) in kernel.ranges.iter_mut().flat_map(|ranges| &mut ranges.windows) {
                nudge(steps, draw);
            }
        }
        Mistake::Extent => {
            if let Some(axis) = axis {
                nudge(&mut case.space[axis].size, draw);
            }
        }
        Mistake::ExtraChain => case.levels.extend(axis.map(|axis| extra_chain(axis, draw))),
        Mistake::Level => {
            if let Some(chain) = case.levels.first_mut() {
                mutate_level(&mut chain.methods, draw);
            }
        }
        Mistake::Operand(mistake) => {
            if let Some(operand) = case.operand_mut(role) {
                mutate_operand(role, operand, mistake, draw);
            }
        }
    }
}

/// Makes a number one larger, or one smaller if it stays positive.
fn nudge(number: &mut u64, draw: &mut Draw) {
    if *number > 1 && draw.chance(50) {
        *number -= 1;
    } else {
        *number += 1;
    }
}

/// A walk along `axis`, whose tiles and count need not fit the leaf that it cuts.
fn extra_chain(axis: Axis, draw: &mut Draw) -> Chain {
    let count = draw.within(1..=3);
    let tile = draw.within(1..=3);
    let walk = if draw.chance(50) {
        Method::WalkEvery(vec![axis])
    } else {
        Method::Walk(vec![(axis, count)])
    };
    Chain::leaf(&[(axis, tile)]).then(walk)
}

/// Miscounts a counted level, guesses the count of a walk through every tile, or drops a call.
fn mutate_level(methods: &mut Vec<Method>, draw: &mut Draw) {
    if methods.is_empty() {
        return;
    }
    let index = draw.index(methods.len());
    let method = &mut methods[index];
    if let Method::Walk(counts) | Method::Units(counts) | Method::Planes(counts) = method {
        if let Some((_, count)) = counts.first_mut() {
            nudge(count, draw);
        }
    } else if let Method::WalkEvery(axes) = method {
        let stays_a_walk = draw.chance(50);
        let most = if stays_a_walk { 3 } else { 2 };
        let counts = axes.iter().map(|&axis| (axis, draw.within(1..=most))).collect();
        *method = if stays_a_walk { Method::Walk(counts) } else { Method::Planes(counts) };
    } else {
        methods.remove(index);
    }
}

fn mutate_operand(role: Role, operand: &mut Operand, mistake: OperandMistake, draw: &mut Draw) {
    if operand.dims.is_empty() {
        return;
    }
    let dim = draw.index(operand.dims.len());
    operand.values = None;
    match mistake {
        OperandMistake::Boundary => {
            operand.boundary = draw.pick(&[None, Some(Boundary::Unchecked), Some(Boundary::Clamp)]);
        }
        OperandMistake::Shape => {
            if let Some(shape) = &mut operand.shape {
                nudge(&mut shape[dim], draw);
            }
        }
        OperandMistake::Stride => {
            if let Some(strides) = &mut operand.strides {
                strides[dim] /= 2;
            }
        }
        // An output with an offset is refused outright.
        OperandMistake::Offset if role == Role::Out => {}
        OperandMistake::Offset => operand.dims[dim].offset.value += 1,
        OperandMistake::LaunchNumbers => {
            for term in operand.dims[dim].terms.iter_mut().filter(|term| term.scale.max.is_some()) {
                term.scale.value += 3;
            }
            for (_, positions) in operand.index.iter_mut().flat_map(|table| &mut table.keys) {
                nudge(positions, draw);
            }
        }
        OperandMistake::Reading => mutate_reading(operand, draw),
    }
}

fn mutate_reading(operand: &mut Operand, draw: &mut Draw) {
    if operand.scales.len() > 1 && draw.chance(50) {
        operand.scales.swap(0, 1);
    } else if let Some(scale) = operand.scales.first_mut() {
        let mistake = draw.pick(&[OperandMistake::Shape, OperandMistake::Boundary]);
        mutate_operand(Role::Lhs, scale, mistake, draw);
    } else if let Some(table) = operand.pages.as_mut().filter(|table| table.columns > 1) {
        let rows = table.rows();
        table.columns -= 1;
        table.entries.truncate((rows * table.columns) as usize);
        table.covering = true;
    }
    for until in operand.within.iter_mut().flat_map(|within| &mut within.until) {
        *until += 1;
    }
}
