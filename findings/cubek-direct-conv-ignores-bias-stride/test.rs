// `launch_direct` passes its bias as a bare buffer, so a strided or broadcast one is misread.
// Class: missing-refusal
// Upstream: cubek-convolution kernels/forward/direct.rs:445
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-direct-conv-ignores-bias-stride
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::convolution::{ConvolutionArgs, DirectTensors, launch_direct};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    // The weights are zeros, so each of two channels is its bias. Those lie two cells apart.
    let zeros = client.create_from_slice(f32::as_bytes(&[0.0; 2]));
    let bias = client.create_from_slice(f32::as_bytes(&[7.0, 1000.0, 8.0, 1000.0]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 2]));
    let tensors = DirectTensors {
        input: tensor(&zeros, &[1, 1, 1], &[1, 1, 1]),
        weight: tensor(&zeros, &[2, 1, 1], &[1, 1, 1]),
        bias: Some(tensor(&bias, &[2], &[2])),
        out: tensor(&out, &[1, 1, 2], &[2, 2, 1]),
    };
    let arguments = ConvolutionArgs { stride: [1], padding: [0], dilation: [1] };
    if let Err(error) = launch_direct(&client, tensors, arguments, 1, f32::elem_type_native()) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([7.0, 8.0]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
