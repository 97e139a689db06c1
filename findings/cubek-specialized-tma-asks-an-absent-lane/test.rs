// After one lane is elected to load, the rest of its plane ask that lane for their role, by a
// broadcast that it never joins.
// Class: defect
// Upstream: cubek-matmul multi_level/plane_flow.rs:191
// Group: cubek
// Fails: uninitialised
// Replay: scripts/exported cubek-specialized-tma-asks-an-absent-lane
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.
//
// The value that they get is undefined, and decides whether they compute. The product is right on
// a device that happens to give them 0.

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
    let ones = client.create_from_slice(f32::as_bytes(&[1.0; 256]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 256]));
    let ty = f32::elem_type_native();
    let mut types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    let square = |handle| tensor(handle, &[16, 16], &[16, 1]);
    if let Err(error) = launch_ref(
        &Strategy::SpecializedTmaCmma(Default::default()).into(),
        &client,
        InputBinding::new(square(&ones), ty),
        InputBinding::new(square(&ones), ty),
        square(&out),
        &mut types,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([16.0; 256]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
    let hazards = simulator.take_hazards();
    if let Some(hazard) =
        hazards.iter().find(|hazard| hazard.kind == tilecheck_sim::HazardKind::Uninitialised)
    {
        panic!("{}", hazard.render());
    }
}
