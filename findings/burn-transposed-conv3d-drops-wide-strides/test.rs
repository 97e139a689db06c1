// A direct 3-D transposed convolution adds no term if a stride is greater than the dilated kernel.
// Class: defect
// Upstream: burn-cubecl kernel/conv/conv_transpose3d/transpose_direct.rs:77
// Group: burn
// Fails: left == right
// Replay: scripts/exported burn-transposed-conv3d-drops-wide-strides
// It needs burn 0.23.0-pre.1 with the features `autodiff` and `wgpu`.

use burn::prelude::*;
use burn::tensor::DeviceKind;
use burn::tensor::module::conv_transpose3d;
use burn::tensor::ops::ConvTransposeOptions;

#[test]
fn gives_the_definition() {
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    let input = Tensor::<5>::from_floats([[[[[1.0, 2.0]]]]], &device);
    let weight = Tensor::from_floats([[[[[3.0]]]]], &device);
    let options = ConvTransposeOptions::new([1, 1, 2], [0; 3], [0; 3], [1; 3], 1);
    let out = conv_transpose3d(input, weight, None, options);
    assert_eq!(out.try_into_vec_as::<f32>().unwrap(), [3.0, 0.0, 6.0]);
}
