// A resize drops its input's mask if the real outputs' taps stay inside, so the surplus units of a
// ragged tile read past the buffer.
// Class: defect
// Upstream: cubek-interpolate kernel/forward/launch.rs:192
// Group: cubek
// Fails: out-of-bounds
// Replay: scripts/exported cubek-resize-surplus-reads-unmasked
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.
//
// What they read is never stored, so only a device that faults, or the simulator, shows it.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::interpolate::definition::{InterpolateMode, InterpolateOptions, NearestMode};
use cubek::interpolate::{InterpolateStrategy, interpolate};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let input = client.create_from_slice(f32::as_bytes(&[1.0, 2.0]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 4]));
    if let Err(error) = interpolate(
        &client,
        tensor(&input, &[1, 1, 2, 1], &[2, 2, 1, 1]),
        tensor(&out, &[1, 1, 4, 1], &[4, 4, 1, 1]),
        InterpolateOptions::new(InterpolateMode::Nearest(NearestMode::Floor)),
        InterpolateStrategy::MaximizeThroughput,
        f32::elem_type_native(),
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip([1.0, 1.0, 2.0, 2.0]).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
    let hazards = simulator.take_hazards();
    if let Some(hazard) =
        hazards.iter().find(|hazard| hazard.kind == tilecheck_sim::HazardKind::OutOfBounds)
    {
        panic!("{}", hazard.render());
    }
}
