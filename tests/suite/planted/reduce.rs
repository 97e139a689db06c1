//! A sum of f16 values, taken two at a time into an f32.

use cubecl::prelude::*;
use half::f16;
use tilecheck::Launch;
use tilecheck::problem::Reduce;

use super::{cubes, faults};

faults!(Fault {
    /// cubek PR 80: the sum is held in f16.
    SumInF16,
    /// The last element of an odd length has no partner, and is left out.
    OddElementDropped,
});

#[cube(launch)]
fn sum(input: &Tensor<f16>, out: &mut Tensor<f16>, #[comptime] fault: Option<Fault>) {
    let (outer, inner) = (ABSOLUTE_POS / input.shape(2), ABSOLUTE_POS % input.shape(2));
    let (first, step) = (outer * input.stride(0) + inner * input.stride(2), input.stride(1));
    let pairs = input.shape(1) / 2;
    if outer < input.shape(0) {
        let mut total = 0f32;
        for pair in 0..pairs {
            total += f32::cast_from(input[first + 2 * pair * step]);
            total += f32::cast_from(input[first + (2 * pair + 1) * step]);
            if comptime!(fault == Some(Fault::SumInF16)) {
                total = f32::cast_from(f16::cast_from(total));
            }
        }
        if comptime!(fault != Some(Fault::OddElementDropped)) && 2 * pairs < input.shape(1) {
            total += f32::cast_from(input[first + 2 * pairs * step]);
        }
        let at = outer * out.stride(0) + inner * out.stride(2);
        out[at] = f16::cast_from(total);
    }
}

pub fn launch(problem: &Reduce, launch: &Launch, fault: Option<Fault>) {
    let (count, dim) = cubes(launch.client(), problem.outer * problem.inner);
    sum::launch(launch.client(), count, dim, launch.lhs().arg(), launch.out().arg(), fault);
}
