// `launch_direct` steps from one input channel to the next by one element, whatever the stride.
// Class: missing-refusal
// Upstream: cubek-convolution kernels/forward/direct.rs:334
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-direct-conv-ignores-channel-stride
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::prelude::*;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::convolution::{ConvolutionArgs, DirectTensors, launch_direct};

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    let tensor = |cells: &[f32], shape: &[usize], strides: &[usize]| unsafe {
        let handle = client.create_from_slice(f32::as_bytes(cells));
        TensorBinding::from_raw_parts(handle, strides.into(), shape.into())
    };
    let input = tensor(&[1.0, 10.0], &[1, 1, 2], &[2, 2, 1]);
    // A transposed view: the filters are [1, 3] and [2, 4].
    let weight = tensor(&[1.0, 2.0, 3.0, 4.0], &[2, 1, 2], &[1, 4, 2]);
    let handle = client.create_from_slice(f32::as_bytes(&[f32::NAN; 2]));
    let out = unsafe {
        TensorBinding::from_raw_parts(handle.clone(), [2, 2, 1][..].into(), [1, 1, 2][..].into())
    };
    let args = ConvolutionArgs { stride: [1], padding: [0], dilation: [1] };
    let tensors = DirectTensors { input, weight, bias: None, out };
    if let Err(error) = launch_direct(&client, tensors, args, 1, f32::elem_type_native()) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(handle).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([31.0, 42.0]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
