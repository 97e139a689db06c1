// `cpu` claims bf16 on every host, and a kernel that rounds to it fails to link where the
// processor has no instruction for that and libgcc is older than 13.
// Class: defect
// Upstream: cubecl-llvm cpu/jit/lljit.rs:86
// Group: cpu
// Fails: Failed to materialize symbols
// Only on: a processor that cannot round to bf16, with a libgcc older than 13
// Replay: scripts/exported cpu-bf16-does-not-link
// It needs cubecl 0.12.0-pre.1 with the feature `cpu`.
//
// Without AVX512-BF16 or AVX-NE-CONVERT, LLVM rounds to bf16 by calling `__truncsfbf2`. The JIT
// looks for that in the process, and the libgcc of Debian 12 or Ubuntu 22.04 does not have it.
// On another host this test passes.

use cubecl::prelude::*;
use half::bf16;

#[cube(launch)]
fn round_to_bf16(wide: &[f32], narrow: &mut [bf16]) {
    narrow[0] = bf16::cast_from(wide[0]);
}

#[test]
fn gives_the_definition() {
    let device = cubecl::Device::cpu().unwrap_or_else(|error| panic!("no device: {error:?}"));
    let client = device.client();
    let wide = client.create_from_slice(f32::as_bytes(&[1.5]));
    let narrow = client.empty(size_of::<bf16>());
    // SAFETY: each handle holds one element.
    let [input, output] =
        [wide, narrow.clone()].map(|handle| unsafe { BufferArg::from_raw_parts(handle, 1) });
    round_to_bf16::launch(&client, CubeCount::new_single(), CubeDim::new_single(), input, output);

    let bytes = client.read_one(narrow).unwrap_or_else(|error| panic!("{error}"));
    let found = bf16::from_bytes(&bytes)[0].to_f32();
    assert!(found == 1.5, "wrong value: the output is {found}, and should be 1.5");
}
