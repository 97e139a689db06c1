// A staged resize pads its stage whenever the input's lines are narrower than a block of channels,
// which the DSL allows only of single cells, so nothing is written.
// Class: defect
// Upstream: cubek-interpolate kernel/forward/launch.rs:181
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-resize-pads-a-lined-input
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::interpolate::definition::{InterpolateMode, InterpolateOptions};
use cubek::interpolate::{InterpolateStrategy, interpolate};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let input = client.create_from_slice(f32::as_bytes(&[1.0; 3072]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 2048]));
    if let Err(error) = interpolate(
        &client,
        tensor(&input, &[1, 8, 64, 4], &[3072, 384, 6, 1]),
        tensor(&out, &[1, 8, 64, 4], &[2048, 256, 4, 1]),
        InterpolateOptions::new(InterpolateMode::Bilinear),
        InterpolateStrategy::MinimizeLatency,
        f32::elem_type_native(),
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip(std::iter::repeat(1.0)).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
