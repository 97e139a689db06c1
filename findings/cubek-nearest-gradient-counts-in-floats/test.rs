// A nearest resize's gradient works out positions in the tensor's own float type, so in f16 a
// pixel gathers the wrong gradients.
// Class: defect
// Upstream: cubek-interpolate kernel/backward.rs:128
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-nearest-gradient-counts-in-floats
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::interpolate::definition::{InterpolateMode, InterpolateOptions, NearestMode};
use cubek::interpolate::interpolate_backward;
use half::f16;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    // A row of 50 pixels was tripled, so each pixel gathers three gradients of 1.
    let gradient = client.create_from_slice(f16::as_bytes(&[f16::ONE; 150]));
    let input = client.create_from_slice(f16::as_bytes(&[f16::ZERO; 50]));
    let out = client.create_from_slice(f16::as_bytes(&[f16::ZERO; 50]));
    if let Err(error) = interpolate_backward(
        &client,
        tensor(&input, &[1, 1, 50, 1], &[50, 50, 1, 1]),
        tensor(&gradient, &[1, 1, 150, 1], &[150, 150, 1, 1]),
        tensor(&out, &[1, 1, 50, 1], &[50, 50, 1, 1]),
        InterpolateOptions::new(InterpolateMode::Nearest(NearestMode::Floor)),
        f16::elem_type_native(),
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f16::from_bytes(&bytes).iter().zip([3.0; 50]).enumerate() {
        assert!(
            found.to_f32() == wanted,
            "wrong value: element {at} is {found}, and should be {wanted}"
        );
    }
}
