// Flash attention picks its line widths from the shapes alone, so a transposed or pitched operand
// is misread.
// Class: defect
// Upstream: cubek-attention forward/definition/vectorization.rs:91
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-flash-lines-ignore-strides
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
    // Every score is 0, so the output is the mean of the four values. They are stored transposed.
    let zeros = client.create_from_slice(f32::as_bytes(&[0.0; 16]));
    let cells: Vec<f32> = (0..16).map(|at| (at / 4) as f32).collect();
    let value = client.create_from_slice(f32::as_bytes(&cells));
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
        tensor(&value, &[1, 1, 4, 4], &[16, 16, 1, 4]),
        None,
        dense(&out),
        &types,
        options,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip([0.0, 1.0, 2.0, 3.0].repeat(4)).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
