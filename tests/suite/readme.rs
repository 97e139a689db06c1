//! The README's check of a softmax against the user's own reference.

use cubecl::prelude::*;
use tilecheck::reference::{Accuracy, Problems, Reference};
use tilecheck::{Check, strategy};

fn softmax(shape: &[usize; 2], reference: &mut Reference) {
    let mut y = reference.input::<f32>("x").within(-20.0..=20.0).draw(*shape).exp();
    for mut row in y.rows_mut() {
        row /= row.sum();
    }
    reference.output::<f32>("y", &y, Accuracy::relative(1e-4));
}

#[test]
fn my_softmax_is_right() {
    let problems = Problems::new(strategy::sizes([1..=100, 1..=500]), softmax);
    Check::new(problems).run(|&[rows, _], launch| {
        let cubes = CubeCount::Static(rows.div_ceil(64) as u32, 1, 1);
        let (x, y) = (launch.arg("x"), launch.arg("y"));
        my_softmax::launch(launch.client(), cubes, CubeDim::new_1d(64), x, y);
        Ok(())
    });
}

/// Takes one row with each unit.
#[cube(launch)]
fn my_softmax(x: &Tensor<f32>, y: &mut Tensor<f32>) {
    let row = ABSOLUTE_POS;
    if row < x.shape(0) {
        let first = row * x.stride(0);
        let mut greatest = x[first];
        for k in 0..x.shape(1) {
            greatest = f32::max(greatest, x[first + k * x.stride(1)]);
        }
        let mut sum = 0f32;
        for k in 0..x.shape(1) {
            sum += f32::exp(x[first + k * x.stride(1)] - greatest);
        }
        for k in 0..x.shape(1) {
            let at = row * y.stride(0) + k * y.stride(1);
            y[at] = f32::exp(x[first + k * x.stride(1)] - greatest) / sum;
        }
    }
}
