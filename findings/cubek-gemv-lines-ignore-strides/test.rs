// `Strategy::GemvUnitPerpendicular` picks its line width from the shapes alone, and never looks at
// the strides of its vector.
// Class: defect
// Upstream: cubek-matmul multi_level/routines/gemv_unit_perpendicular/launch.rs:33
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-gemv-lines-ignore-strides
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
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    // The vector of 128 ones is the first column of a matrix whose second column is zeros.
    let lhs = client.create_from_slice(f32::as_bytes(&[1.0, 0.0].repeat(128)));
    let rhs = client.create_from_slice(f32::as_bytes(&[1.0; 128 * 128]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 128]));
    let ty = f32::elem_type_native();
    let mut types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    if let Err(error) = launch_ref(
        &Strategy::GemvUnitPerpendicular(Default::default()).into(),
        &client,
        InputBinding::new(tensor(&lhs, &[1, 128], &[1, 2]), ty),
        InputBinding::new(tensor(&rhs, &[128, 128], &[128, 1]), ty),
        tensor(&out, &[1, 128], &[128, 1]),
        &mut types,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([128.0; 128]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
