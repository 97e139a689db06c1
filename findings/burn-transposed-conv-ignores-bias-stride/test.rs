// A direct transposed convolution reads its bias as a dense buffer, whatever its stride.
// Class: defect
// Upstream: burn-cubecl kernel/conv/conv_transpose2d/transpose_direct.rs:292
// Group: burn
// Fails: a kernel has a hazard
// Replay: scripts/exported burn-transposed-conv-ignores-bias-stride
// It needs burn 0.23.0-pre.1 with the features `autodiff` and `wgpu`.

use burn::prelude::*;
use burn::tensor::DeviceKind;
use burn::tensor::module::conv_transpose2d;
use burn::tensor::ops::ConvTransposeOptions;

#[test]
fn gives_the_definition() {
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    let input = Tensor::<4>::zeros([1, 1, 1, 1], &device);
    let weight = Tensor::zeros([1, 2, 1, 1], &device);
    let bias = Tensor::<1>::from_floats([7.0], &device).expand([2]);
    let options = ConvTransposeOptions::new([1; 2], [0; 2], [0; 2], [1; 2], 1);
    let out = conv_transpose2d(input, weight, Some(bias), options);
    assert_eq!(out.try_into_vec_as::<f32>().unwrap(), [7.0, 7.0]);
}
