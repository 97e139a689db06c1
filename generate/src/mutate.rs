//! Makes the mistakes that an author makes, to test `lint` on wrong schedules.

use tilecheck_interp::model::{
    Accumulator, Boundary, Case, Chain, Combine, Lanes, Method, Role, Verb,
};

use super::Draw;

fn nudge(number: &mut u64, draw: &mut Draw) {
    *number = if *number > 1 && draw.chance(50) { *number - 1 } else { *number + 1 };
}

/// Changes one thing in a case, with no regard for obligations. It may stay right, or become invalid.
pub fn mutate(case: &mut Case, draw: &mut Draw) {
    let (role, axis) = (draw.pick(Role::ALL), draw.one_of(&case.space.axes().collect::<Vec<_>>()));
    let kernel = &mut case.kernel;
    match draw.within(0..=13) {
        0 => kernel.verb = Some(draw.pick(Verb::ALL)),
        1 => kernel.combine = draw.pick(Combine::ALL),
        2 => kernel.lanes = Some(Lanes::Count(draw.pick(&[1, 2, 3, 4, 8, 64]))),
        3 => {
            (kernel.accumulator, kernel.accumulate_at) =
                (Accumulator::Registers, Some(draw.within(0..=3) as usize))
        }
        4 => kernel
            .ranges
            .iter_mut()
            .flat_map(|ranges| &mut ranges.windows)
            .for_each(|(_, steps)| nudge(steps, draw)),
        5 => axis.into_iter().for_each(|axis| nudge(&mut case.space[axis].size, draw)),
        6 => case.levels.extend(axis.map(|axis| {
            let counts = vec![(axis, draw.within(1..=3))];
            Chain::leaf(&[(axis, draw.within(1..=3))]).then(if draw.chance(50) {
                Method::WalkEvery(vec![axis])
            } else {
                Method::Walk(counts)
            })
        })),
        7 | 8 => {
            let Some(methods) = case
                .levels
                .first_mut()
                .map(|chain| &mut chain.methods)
                .filter(|methods| !methods.is_empty())
            else {
                return;
            };
            let index = draw.within(0..=methods.len() as u64 - 1) as usize;
            match &mut methods[index] {
                Method::Walk(counts) | Method::Units(counts) | Method::Planes(counts) => {
                    counts.iter_mut().take(1).for_each(|(_, count)| nudge(count, draw))
                }
                Method::WalkEvery(axes) if draw.chance(50) => {
                    methods[index] =
                        Method::Walk(axes.iter().map(|&axis| (axis, draw.within(1..=3))).collect())
                }
                Method::WalkEvery(axes) => {
                    methods[index] = Method::Planes(
                        axes.iter().map(|&axis| (axis, draw.within(1..=2))).collect(),
                    )
                }
                _ => drop(methods.remove(index)),
            }
        }
        choice => {
            let Some(operand) = case.operand_mut(role).filter(|operand| !operand.dims.is_empty())
            else {
                return;
            };
            let dim = draw.within(0..=operand.dims.len() as u64 - 1) as usize;
            operand.values = None;
            match choice {
                9 => {
                    operand.boundary =
                        draw.pick(&[None, Some(Boundary::Unchecked), Some(Boundary::Clamp)])
                }
                10 => operand.shape.iter_mut().for_each(|shape| nudge(&mut shape[dim], draw)),
                11 => operand.strides.iter_mut().for_each(|strides| strides[dim] /= 2),
                12 if role != Role::Out => operand.dims[dim].offset.value += 1,
                _ => {
                    operand.dims[dim]
                        .terms
                        .iter_mut()
                        .filter(|term| term.scale.max.is_some())
                        .for_each(|term| term.scale.value += 3);
                    operand
                        .index
                        .iter_mut()
                        .flat_map(|table| &mut table.keys)
                        .for_each(|(_, positions)| nudge(positions, draw));
                }
            }
        }
    }
}
