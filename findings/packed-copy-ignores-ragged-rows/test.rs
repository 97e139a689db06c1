// `into_contiguous_packed` rounds each row up to whole words but fills the words as if rows had no
// padding.
// Class: defect
// Upstream: cubecl-std tensor/contiguous/base.rs:172
// Group: cubek
// Fails: and should be
// Replay: scripts/exported packed-copy-ignores-ragged-rows
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::std::tensor::into_contiguous_packed;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    // A 4 by 2 matrix of bytes, with each column in one word, is packed along its rows instead.
    let input = client.create_from_slice(u32::as_bytes(&[0x0705_0301, 0x0806_0402]));
    let packed = into_contiguous_packed(
        &client,
        tensor(&input, &[1, 2], &[2, 1]),
        1,
        &[4, 2],
        4,
        u32::elem_type_native(),
    );

    let bytes = client.read_one(packed.handle).unwrap();
    for (row, wanted) in [0x0201, 0x0403, 0x0605, 0x0807].into_iter().enumerate() {
        let found = u32::from_bytes(&bytes)[row] & 0xffff;
        assert!(found == wanted, "wrong value: row {row} is {found:#x}, and should be {wanted:#x}");
    }
}
