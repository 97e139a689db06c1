//! Runs one computation on Burn's CubeCL backend and on Flex, which does not use CubeCL.
//!
//! Under `cargo tilecheck test` the first is the simulator, so a hazard fails a test too.

mod inputs;

use burn::prelude::*;
use burn::tensor::DeviceKind;
pub use inputs::{Inputs, Layout};

/// The largest error, as a share of the largest expected value. Tensor cores round f32 to 11 bits.
const TOLERANCE: f32 = 4e-3;

/// The device under test.
pub fn cubecl() -> Device {
    Device::wgpu(DeviceKind::DefaultDevice)
}

/// A tensor's values, in row-major order.
pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("the tensor is computed")
}

/// Says where two results first differ. `scale` is the least value that errors are a share of.
pub fn compare(actual: &[f32], expected: &[f32], scale: f32) -> Result<(), String> {
    if actual.len() != expected.len() {
        return Err(format!("it has {} values, and should have {}", actual.len(), expected.len()));
    }
    let finite = expected.iter().filter(|value| value.is_finite());
    let bound = TOLERANCE * finite.fold(scale, |most, value| value.abs().max(most));
    for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        let are_both_nan = actual.is_nan() && expected.is_nan();
        if !(are_both_nan || actual == expected || (actual - expected).abs() <= bound) {
            return Err(format!("value {index} is {actual}, and should be {expected}"));
        }
    }
    Ok(())
}
