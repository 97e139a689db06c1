//! A softmax and a layer normalisation, with one unit for each row.

use cubecl::prelude::*;
use tilecheck::Declined;
use tilecheck::operations::{LayerNorm, Softmax};
use tilecheck::reference::Launch;

use super::at2;
use crate::planted::{cubes, faults};

faults!(SoftmaxFault {
    /// cubecl PR 1070: a row whose scores are all masked is divided by its sum of 0.
    MaskedRowDividesByZero,
    /// The greatest score is not subtracted, so `exp` overflows.
    GreatestNotSubtracted,
});

faults!(NormFault {
    /// The variance divides by one less than the length.
    UnbiasedVariance,
    /// Epsilon is added to the deviation, and not to the variance.
    EpsilonOutsideTheRoot,
});

#[cube(launch)]
fn weigh(input: &Tensor<f32>, out: &mut Tensor<f32>, #[comptime] fault: Option<SoftmaxFault>) {
    let row = ABSOLUTE_POS;
    if row < input.shape(0) {
        let mut greatest = f32::min_value();
        for k in 0..input.shape(1) {
            greatest = f32::max(greatest, input[at2::<f32>(input, row, k)]);
        }
        if comptime!(fault == Some(SoftmaxFault::GreatestNotSubtracted)) {
            greatest = 0f32;
        }
        let mut sum = 0f32;
        for k in 0..input.shape(1) {
            sum += f32::exp(input[at2::<f32>(input, row, k)] - greatest);
        }
        if comptime!(fault != Some(SoftmaxFault::MaskedRowDividesByZero)) && sum == 0f32 {
            sum = 1f32;
        }
        for k in 0..input.shape(1) {
            let at = at2::<f32>(&*out, row, k);
            out[at] = f32::exp(input[at2::<f32>(input, row, k)] - greatest) / sum;
        }
    }
}

pub fn softmax(
    problem: &Softmax,
    launch: &Launch,
    fault: Option<SoftmaxFault>,
) -> Result<(), Declined> {
    let (count, dim) = cubes(launch.client(), problem.rows);
    weigh::launch(launch.client(), count, dim, launch.arg("input"), launch.arg("out"), fault);
    Ok(())
}

#[cube(launch)]
fn normalise(
    input: &Tensor<f32>,
    scale: &Tensor<f32>,
    bias: &Tensor<f32>,
    out: &mut Tensor<f32>,
    epsilon: f32,
    #[comptime] fault: Option<NormFault>,
) {
    let row = ABSOLUTE_POS;
    let length = input.shape(1);
    if row < input.shape(0) {
        let mut mean = 0f32;
        for k in 0..length {
            mean += input[at2::<f32>(input, row, k)];
        }
        mean /= f32::cast_from(length);
        let mut squares = 0f32;
        for k in 0..length {
            let centred = input[at2::<f32>(input, row, k)] - mean;
            squares += centred * centred;
        }
        let deviation = match fault {
            Some(NormFault::UnbiasedVariance) => {
                f32::sqrt(squares / f32::cast_from(usize::max(length - 1, 1)) + epsilon)
            }
            Some(NormFault::EpsilonOutsideTheRoot) => {
                f32::sqrt(squares / f32::cast_from(length)) + epsilon
            }
            None => f32::sqrt(squares / f32::cast_from(length) + epsilon),
        };
        for k in 0..length {
            let at = at2::<f32>(&*out, row, k);
            out[at] = (input[at2::<f32>(input, row, k)] - mean) / deviation * scale[k] + bias[k];
        }
    }
}

pub fn layer_norm(
    problem: &LayerNorm,
    launch: &Launch,
    fault: Option<NormFault>,
) -> Result<(), Declined> {
    let (count, dim) = cubes(launch.client(), problem.rows);
    let [input, scale, bias, out] = ["input", "scale", "bias", "out"].map(|name| launch.arg(name));
    normalise::launch(launch.client(), count, dim, input, scale, bias, out, problem.epsilon, fault);
    Ok(())
}
