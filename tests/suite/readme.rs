//! The README's example.

use cubecl::prelude::*;
use tilecheck::{Check, Op, problem::Types, strategy};

#[test]
fn my_sum_is_right() {
    Check::new(strategy::reduce(Op::Sum, Types::F32)).run(|problem, launch| {
        let cubes = CubeCount::Static(256, (problem.outer * problem.inner).div_ceil(256) as u32, 1);
        let (input, out) = (launch.lhs().arg(), launch.out().arg());
        my_sum::launch(launch.client(), cubes, CubeDim::new_1d(1), input, out);
        Ok(())
    });
}

/// Sums the middle axis of `[outer, length, inner]`.
#[cube(launch)]
fn my_sum(input: &Tensor<f32>, out: &mut Tensor<f32>) {
    let (outer, inner) = (ABSOLUTE_POS / input.shape(2), ABSOLUTE_POS % input.shape(2));
    if outer < input.shape(0) {
        let mut sum = 0f32;
        for k in 0..input.shape(1) {
            sum += input[outer * input.stride(0) + k * input.stride(1) + inner * input.stride(2)];
        }
        let at = outer * out.stride(0) + inner * out.stride(2);
        out[at] = sum;
    }
}

mod softmax;
