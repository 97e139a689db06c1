// `Strategy::Gemm` picks its line width from `k` alone, so a pitched row is read from the line
// before it.
// Class: defect
// Upstream: cubek-matmul multi_level/routines/gemm/launch.rs:33
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-gemm-lines-ignore-strides
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::prelude::*;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::{launch::launch_ref, multi_level::Strategy};
use cubek::std::InputBinding;

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    let tensor = |cells: &[f32], shape: &[usize], strides: &[usize]| unsafe {
        let handle = client.create_from_slice(f32::as_bytes(cells));
        TensorBinding::from_raw_parts(handle, strides.into(), shape.into())
    };
    let ty = f32::elem_type_native();
    // Two rows of ones. The cell that parts them is no part of the matrix.
    let mut rows = [1.0; 260];
    rows[128] = 1000.0;
    let lhs = InputBinding::new(tensor(&rows, &[2, 128], &[129, 1]), ty);
    let rhs = InputBinding::new(tensor(&[1.0; 128], &[128, 1], &[1, 1]), ty);
    let handle = client.create_from_slice(f32::as_bytes(&[f32::NAN; 2]));
    let out = unsafe {
        TensorBinding::from_raw_parts(handle.clone(), [1, 1][..].into(), [2, 1][..].into())
    };
    let mut types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    if let Err(error) =
        launch_ref(&Strategy::Gemm(Default::default()).into(), &client, lhs, rhs, out, &mut types)
    {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(handle).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([128.0, 128.0]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
