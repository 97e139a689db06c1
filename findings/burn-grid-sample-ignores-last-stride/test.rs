// `grid_sample_2d` takes a point's y from the element after its x, whatever the grid's last
// stride.
// Class: defect
// Upstream: burn-cubecl kernel/grid_sample/bilinear.rs:44
// Group: burn
// Fails: left == right
// Replay: scripts/exported burn-grid-sample-ignores-last-stride
// It needs burn 0.23.0-pre.1 with the features `autodiff` and `wgpu`.

use burn::prelude::*;
use burn::tensor::DeviceKind;
use burn::tensor::ops::GridSampleOptions;

#[test]
fn gives_the_definition() {
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    let image = Tensor::<4>::from_floats([[[[1.0, 2.0], [3.0, 4.0]]]], &device);
    // A plane of x and a plane of y, as a network gives them. Each point is the top right corner.
    let planes = Tensor::<4>::from_floats([[[[1.0; 4]], [[-1.0; 4]]]], &device);
    let options = GridSampleOptions::default().with_align_corners(true);
    let out = image.grid_sample_2d(planes.permute([0, 2, 3, 1]), options);
    assert_eq!(out.try_into_vec_as::<f32>().unwrap(), [2.0; 4]);
}
