// `copy_into` bounds its stores by the buffer and not by the tensor, so its surplus units write
// zeros over a permuted output, or past a view.
// Class: defect
// Upstream: cubecl-std tensor/contiguous/base.rs:116
// Group: cubek
// Fails: and should be
// Replay: scripts/exported copy-into-bounds-by-the-buffer
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::std::tensor::copy_into;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    // The copy goes to the first of two rows, and must leave the second alone.
    let input = client.create_from_slice(f32::as_bytes(&[1.0, 2.0, 3.0]));
    let out = client.create_from_slice(f32::as_bytes(&[9.0; 6]));
    copy_into(
        &client,
        tensor(&input, &[1, 3], &[3, 1]),
        tensor(&out, &[1, 3], &[3, 1]),
        f32::elem_type_native(),
    );

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip([1.0, 2.0, 3.0, 9.0, 9.0, 9.0]).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
