// A staged resize sizes each cube's stage for the whole output and not for the cube's tile, so a
// large image is never written and a small one overruns the stage.
// Class: defect
// Upstream: cubek-interpolate kernel/forward/compute.rs:87
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-resize-stages-the-whole-image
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
    let shape = [1, 128, 128, 4];
    let strides = [65536, 512, 4, 1];
    let input = client.create_from_slice(f32::as_bytes(&vec![1.0; 65536]));
    let out = client.create_from_slice(f32::as_bytes(&vec![0.0; 65536]));
    if let Err(error) = interpolate(
        &client,
        tensor(&input, &shape, &strides),
        tensor(&out, &shape, &strides),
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
