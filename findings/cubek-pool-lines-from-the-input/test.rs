// A 2-D pooling picks every buffer's line width from the input alone, so an output or a gradient
// with other strides is misplaced.
// Class: defect
// Upstream: cubek-pool kernel/backward/avg_pool2d_backward.rs:156
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-pool-lines-from-the-input
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::pool::definition::AvgPoolOptions;
use cubek::pool::pool2d_backward;

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    // Two pixels of four channels. The gradient is a view of a tensor whose channels come first.
    let input = client.create_from_slice(f32::as_bytes(&[0.0; 8]));
    let gradient =
        client.create_from_slice(f32::as_bytes(&[1.0, 5.0, 2.0, 6.0, 3.0, 7.0, 4.0, 8.0]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 8]));
    let identity = AvgPoolOptions::new([1, 1], [1, 1], [0, 0], false, true);
    if let Err(error) = pool2d_backward(
        &client,
        tensor(&input, &[1, 1, 2, 4], &[8, 8, 4, 1]),
        tensor(&gradient, &[1, 1, 2, 4], &[8, 2, 1, 2]),
        tensor(&out, &[1, 1, 2, 4], &[8, 8, 4, 1]),
        identity.into(),
        f32::elem_type_native(),
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
