// `slice_assign` lets any stride of 1 pass its check for vectors, so overlapping windows are read
// from the vector before them.
// Class: defect
// Upstream: burn-cubecl kernel/index/slice_assign.rs:250
// Group: burn
// Fails: left == right
// Replay: scripts/exported burn-slice-assign-misreads-windows
// It needs burn 0.23.0-pre.1 with the features `autodiff` and `wgpu`.

use burn::prelude::*;
use burn::tensor::DeviceKind;

#[test]
fn gives_the_definition() {
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    let row = Tensor::<1>::from_floats([0.0, 1.0, 2.0, 3.0, 4.0], &device);
    let windows: Tensor<2> = row.unfold(0, 4, 1);
    let out = Tensor::zeros([2, 4], &device).slice_assign(s![.., ..], windows);
    assert_eq!(out.try_into_vec_as::<f32>().unwrap(), [0.0, 1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 4.0]);
}
