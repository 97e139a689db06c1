// Flash attention steps from one key of a mask to the next by one element, whatever the stride.
// Class: missing-refusal
// Upstream: cubek-attention components/global/simple/reader/mask.rs:155
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-flash-mask-ignores-key-stride
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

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
    // Every score is 0, and value `j` is all `j`. The mask hides all keys but the last from each query.
    let zeros = client.create_from_slice(f32::as_bytes(&[0.0; 16]));
    let cells: Vec<f32> = (0..16).map(|at| (at / 4) as f32).collect();
    let value = client.create_from_slice(f32::as_bytes(&cells));
    let hidden: Vec<u32> = (0..1024).map(|at| u32::from(at / 4 < 3)).collect();
    let mask = client.create_from_slice(u32::as_bytes(&hidden));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 16]));
    let dense = |handle| tensor(handle, &[1, 1, 4, 4], &[16, 16, 4, 1]);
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
        dense(&value),
        Some(tensor(&mask, &[1, 1, 4, 4], &[16, 16, 1, 4])),
        dense(&out),
        &types,
        options,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([3.0; 16]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
