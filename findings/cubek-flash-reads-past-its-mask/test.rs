// Flash attention reads a whole tile of its mask with no bounds check, so a ragged tile reads past
// the buffer.
// Class: defect
// Upstream: cubek-attention components/global/simple/reader/mask.rs:163
// Group: cubek
// Fails: out-of-bounds
// Replay: scripts/exported cubek-flash-reads-past-its-mask
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.
//
// The values that it reads there are masked away, so only a device that faults, or the simulator,
// shows it.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::attention::forward::definition::{AttentionGlobalTypes, AttentionOptions};
use cubek::attention::forward::launch::{BlueprintStrategy, Strategy, launch_ref};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let zeros = client.create_from_slice(f32::as_bytes(&[0.0; 20]));
    let mask = client.create_from_slice(u32::as_bytes(&[0; 25]));
    let out = client.create_from_slice(f32::as_bytes(&[1.0; 20]));
    let dense = |handle| tensor(handle, &[1, 1, 5, 4], &[20, 20, 4, 1]);
    let types = AttentionGlobalTypes::from_single_float_dtype(
        f32::elem_type_native(),
        u32::elem_type_native(),
    );
    let options = AttentionOptions {
        causal: false,
        sliding_window: None,
        accumulator_precision: Default::default(),
    };
    if let Err(error) = launch_ref(
        Strategy::Unit(BlueprintStrategy::Inferred(())),
        &client,
        dense(&zeros),
        dense(&zeros),
        dense(&zeros),
        Some(tensor(&mask, &[1, 1, 5, 5], &[25, 25, 5, 1])),
        dense(&out),
        &types,
        options,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([0.0; 20]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
    if let Some(hazard) = simulator.take_hazards().first() {
        panic!("{}", hazard.render());
    }
}
