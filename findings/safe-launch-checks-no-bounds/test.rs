// A safe `launch` inserts no bounds checks, so a kernel can write past the end of its buffer.
// Class: defect
// Upstream: cubecl-core post_processing/checked_io.rs:49
// Group: cpu
// Fails: and should be
// Replay: scripts/exported safe-launch-checks-no-bounds
// It needs cubecl 0.12.0-pre.1 with the feature `cpu`.
//
// `CheckedIoPass` asks whether the type of a pointer is an array, so it matches no index. The LLVM
// pipeline, which `cpu` and `cuda` use, does not run the pass either (cubecl-llvm
// shared/base.rs:467).

use cubecl::prelude::*;

#[cube(launch)]
fn store_at(buffer: &mut [u32], index: u32) {
    buffer[index as usize] = 7;
}

#[test]
fn gives_the_definition() {
    let device = cubecl::Device::cpu().unwrap_or_else(|error| panic!("no device: {error:?}"));
    let client = device.client();
    // The kernel is given the first half of an allocation, so its stray write does no harm.
    let allocation = client.create_from_slice(u32::as_bytes(&[0; 128]));
    let first_half = allocation.clone().offset_end(64 * 4);
    // SAFETY: the handle holds 64 elements.
    let buffer = unsafe { BufferArg::from_raw_parts(first_half, 64) };
    store_at::launch(&client, CubeCount::Static(1, 1, 1), CubeDim::new_1d(1), buffer, 70);

    let bytes = client.read_one(allocation).unwrap();
    let found = u32::from_bytes(&bytes)[70];
    assert!(found == 0, "wrong value: element 70 of a buffer of 64 is {found}, and should be 0");
}
