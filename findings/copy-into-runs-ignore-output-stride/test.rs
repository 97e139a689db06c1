// In a large `copy_into` each unit stores a run of cells side by side, whatever the stride of the
// output's last dimension.
// Class: defect
// Upstream: cubecl-std tensor/contiguous/base.rs:318
// Group: cubek
// Fails: and should be
// Replay: scripts/exported copy-into-runs-ignore-output-stride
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
    const SIDE: usize = 256;
    let cells: Vec<f32> = (0..SIDE * SIDE).map(|at| at as f32).collect();
    let input = client.create_from_slice(f32::as_bytes(&cells));
    let out = client.empty(SIDE * SIDE * size_of::<f32>());
    copy_into(
        &client,
        tensor(&input, &[SIDE, SIDE], &[SIDE, 1]),
        tensor(&out, &[SIDE, SIDE], &[1, SIDE]),
        f32::elem_type_native(),
    );
    let transposed = (0..SIDE * SIDE).map(|at| cells[at % SIDE * SIDE + at / SIDE]);

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip(transposed).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
