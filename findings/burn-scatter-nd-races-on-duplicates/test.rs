// `scatter_nd` adds with a plain load and store, so updates of one index race, though it documents
// that they accumulate.
// Class: defect
// Upstream: burn-cubecl kernel/index/scatter_nd.rs:113
// Group: burn
// Fails: a kernel has a hazard
// Replay: scripts/exported burn-scatter-nd-races-on-duplicates
// It needs burn 0.23.0-pre.1 with the features `autodiff` and `wgpu`.

use burn::prelude::*;
use burn::tensor::DeviceKind;
use burn::tensor::IndexingUpdateOp;

#[test]
fn gives_the_definition() {
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    let sums = Tensor::<1>::zeros([1], &device);
    let indices = Tensor::<2, Int>::from_ints([[0], [0]], &device);
    let values = Tensor::<1>::from_floats([1.0, 2.0], &device);
    let out = sums.scatter_nd(indices, values, IndexingUpdateOp::Add);
    assert_eq!(out.try_into_vec_as::<f32>().unwrap(), [3.0]);
}
