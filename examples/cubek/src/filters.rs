//! The references of the resizes that no built-in problem states.

use std::f64::consts::PI;

use tilecheck::ndarray::{Array4, Axis};
use tilecheck::operations::{Interpolation, Resize};
use tilecheck::reference::{Accuracy, Reference};

/// The pixels that one position along an axis reads, with their weights.
type Taps = Vec<(usize, f64)>;

/// Where a position of the output lies in the input.
fn place(problem: &Resize, axis: usize, position: usize) -> f64 {
    let (input, output) = (problem.input[axis], problem.output[axis]);
    if problem.aligns_corners {
        (position * (input - 1)) as f64 / (output - 1).max(1) as f64
    } else {
        (position as f64 + 0.5) * input as f64 / output as f64 - 0.5
    }
}

/// Declares the input, and filters it along one axis and then the other.
fn resized(
    problem: &Resize,
    reference: &mut Reference,
    taps: impl Fn(usize, usize) -> Taps,
) -> Array4<f64> {
    let Resize { batch, channels, input: [height, width], .. } = *problem;
    let mut images = reference.input::<f32>("input").draw([batch, height, width, channels]);
    for axis in 0..2 {
        let mut shape = images.raw_dim();
        shape[1 + axis] = problem.output[axis];
        let mut filtered = Array4::zeros(shape);
        for (position, mut cells) in filtered.axis_iter_mut(Axis(1 + axis)).enumerate() {
            for (pixel, weight) in taps(axis, position) {
                cells.scaled_add(weight, &images.index_axis(Axis(1 + axis), pixel));
            }
        }
        images = filtered;
    }
    images
}

/// Each position reads the pixel that holds its centre.
pub fn nearest_to_the_centre(problem: &Resize, reference: &mut Reference) {
    let out = resized(problem, reference, |axis, position| {
        vec![((2 * position + 1) * problem.input[axis] / (2 * problem.output[axis]), 1.0)]
    });
    reference.output::<f32>("out", &out, Accuracy::exact_value());
}

/// Lanczos's filter of three lobes. Taps outside the input are dropped, and the rest add up to 1.
pub fn lanczos(problem: &Resize, reference: &mut Reference) {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    let out = resized(problem, reference, |axis, position| {
        let place = place(problem, axis, position);
        let first = (place - 2.0).floor().max(0.0) as usize;
        let last = ((place + 3.0).floor() as usize).min(problem.input[axis] - 1);
        let weight = |pixel: usize| sinc(place - pixel as f64) * sinc((place - pixel as f64) / 3.0);
        let total: f64 = (first..=last).map(weight).sum();
        (first..=last).map(|pixel| (pixel, weight(pixel) / total)).collect()
    });
    reference.output::<f32>("out", &out, Accuracy::absolute(1e-4));
}

fn nearest_or_linear_taps(problem: &Resize, axis: usize, position: usize) -> Taps {
    let (input, output) = (problem.input[axis], problem.output[axis]);
    if problem.interpolation == Interpolation::Nearest {
        return vec![(position * input / output, 1.0)];
    }
    let place = place(problem, axis, position).max(0.0);
    let pixel = |offset: usize| (place as usize + offset).min(input - 1);
    vec![(pixel(0), 1.0 - place.fract()), (pixel(1), place.fract())]
}

/// The gradient of a nearest or a linear resize's input.
pub fn gradient(problem: &Resize, reference: &mut Reference) {
    let Resize { batch, channels, input, output, .. } = *problem;
    let gradient = reference.input::<f32>("gradient").integers(-7..=7);
    let gradient = gradient.draw([batch, output[0], output[1], channels]);
    let mut out = Array4::<f64>::zeros([batch, input[0], input[1], channels]);
    let mut magnitudes = out.clone();
    for ((image, y, x, channel), value) in gradient.indexed_iter() {
        for (row, row_weight) in nearest_or_linear_taps(problem, 0, y) {
            for (column, column_weight) in nearest_or_linear_taps(problem, 1, x) {
                out[[image, row, column, channel]] += value * row_weight * column_weight;
                magnitudes[[image, row, column, channel]] += value.abs();
            }
        }
    }
    let accuracy = if problem.interpolation == Interpolation::Nearest {
        Accuracy::exact_value()
    } else {
        Accuracy::relative_to(1e-5, &magnitudes)
    };
    reference.output::<f32>("out", &out, accuracy);
}
