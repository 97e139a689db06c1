// The default strategy panics on a layout that it cannot take, where the others return an error.
// Class: defect
// Upstream: cubek-matmul strategy.rs:97
// Group: cubek
// Fails: Unable to launch
// Replay: scripts/exported cubek-auto-panics-on-a-layout
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::prelude::*;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::{launch::launch_ref, strategy::Strategy};
use cubek::std::InputBinding;

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    let handle = client.create_from_slice(f32::as_bytes(&[f32::NAN; 2]));
    let ones = client.create_from_slice(f32::as_bytes(&[1.0; 4]));
    let [lhs, rhs, out] =
        [(&ones, [2, 2]), (&ones, [2, 1]), (&handle, [2, 1])].map(|(handle, shape)| unsafe {
            // The rows of the lhs overlap.
            TensorBinding::from_raw_parts(handle.clone(), [1, 1][..].into(), shape[..].into())
        });
    let ty = f32::elem_type_native();
    let (lhs, rhs) = (InputBinding::new(lhs, ty), InputBinding::new(rhs, ty));
    let mut types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    // An error would be right too.
    if launch_ref(&Strategy::Auto, &client, lhs, rhs, out, &mut types).is_ok() {
        assert_eq!(f32::from_bytes(&client.read_one(handle).unwrap()), [2.0, 2.0]);
    }
}
