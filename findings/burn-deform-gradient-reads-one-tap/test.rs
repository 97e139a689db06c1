// A deformable convolution's gradients of its offsets and its mask weigh every tap by the first
// tap's weights.
// Class: defect
// Upstream: burn-cubecl kernel/conv/deform_conv_transpose2d.rs:343
// Group: burn
// Fails: left == right
// Replay: scripts/exported burn-deform-gradient-reads-one-tap
// It needs burn 0.23.0-pre.1 with the features `autodiff` and `wgpu`.

use burn::prelude::*;
use burn::tensor::DeviceKind;
use burn::tensor::module::deform_conv2d;
use burn::tensor::ops::DeformConvOptions;

#[test]
fn gives_the_definition() {
    let device = Device::wgpu(DeviceKind::DefaultDevice).autodiff();
    let image = Tensor::<4>::from_floats([[[[1.0, 2.0]]]], &device);
    let weight = Tensor::from_floats([[[[3.0, 5.0]]]], &device);
    let offset = Tensor::zeros([1, 4, 1, 1], &device);
    let mask = Tensor::<4>::ones([1, 2, 1, 1], &device).require_grad();
    let options = DeformConvOptions::new([1, 1], [0, 0], [1, 1], 1, 1);
    let out = deform_conv2d(image, offset, weight, Some(mask.clone()), None, options);
    // The output is 3 * 1 * mask[0] + 5 * 2 * mask[1].
    let gradient = mask.grad(&out.backward()).unwrap();
    assert_eq!(gradient.try_into_vec_as::<f32>().unwrap(), [3.0, 10.0]);
}
