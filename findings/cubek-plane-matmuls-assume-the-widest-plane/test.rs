// The matmuls that sum across a plane take it to be `plane_size_max` wide, and do not refuse a
// device that may pick a narrower one.
// Class: missing-refusal
// Upstream: cubek-matmul multi_level/routine.rs:55
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-plane-matmuls-assume-the-widest-plane
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::{launch::launch_ref, multi_level::Strategy};
use cubek::std::InputBinding;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::VariablePlane));
    let client = simulator.client();
    // The device picks a plane's size from the launch, so several lengths are tried.
    for length in [32, 64, 96, 128, 160] {
        let ones = client.create_from_slice(f32::as_bytes(&[1.0; 160]));
        let out = client.create_from_slice(f32::as_bytes(&[0.0]));
        let ty = f32::elem_type_native();
        let mut types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
        if let Err(error) = launch_ref(
            &Strategy::Gemm(Default::default()).into(),
            &client,
            InputBinding::new(tensor(&ones, &[1, length], &[length, 1]), ty),
            InputBinding::new(tensor(&ones, &[length, 1], &[1, 1]), ty),
            tensor(&out, &[1, 1], &[1, 1]),
            &mut types,
        ) {
            println!("refused: {error:?}");
            return;
        }

        let bytes = client.read_one(out).unwrap();
        for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([length as f32]).enumerate()
        {
            assert!(
                *found == wanted,
                "wrong value: element {at} is {found}, and should be {wanted}"
            );
        }
    }
}
