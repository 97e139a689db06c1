// A max pooling's index starts at 0 and moves only for a greater value, so a window of the type's
// least value points outside itself.
// Class: defect
// Upstream: cubek-pool kernel/forward/max_pool2d.rs:84
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-max-pool-index-starts-at-zero
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::pool::definition::MaxPoolOptions;
use cubek::pool::pool2d_with_indices;

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    // The second window is masked with the least finite value. Its index must be 2 or 3.
    let input = client.create_from_slice(f32::as_bytes(&[1.0, 2.0, f32::MIN, f32::MIN]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 2]));
    let indices = client.create_from_slice(i32::as_bytes(&[-1; 2]));
    let pairs = MaxPoolOptions::new([1, 2], [1, 2], [0, 0], [1, 1], false);
    if let Err(error) = pool2d_with_indices(
        &client,
        tensor(&input, &[1, 1, 4, 1], &[4, 4, 1, 1]),
        tensor(&out, &[1, 1, 2, 1], &[2, 2, 1, 1]),
        tensor(&indices, &[1, 1, 2, 1], &[2, 2, 1, 1]),
        pairs.into(),
        f32::elem_type_native(),
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(indices).unwrap();
    for (at, (found, wanted)) in i32::from_bytes(&bytes).iter().zip([1, 2]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
