// An average pooling adds f16 values in f16, where the adaptive one adds in f32, so a mean that
// f16 holds comes out infinite.
// Class: defect
// Upstream: cubek-pool kernel/forward/avg_pool2d.rs:39
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-average-pool-sums-in-f16
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::pool::definition::AvgPoolOptions;
use cubek::pool::pool2d;
use half::f16;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let input = client.create_from_slice(f16::as_bytes(&[f16::from_f32(2048.0); 49]));
    let out = client.create_from_slice(f16::as_bytes(&[f16::ZERO; 2]));
    let whole = AvgPoolOptions::new([7, 7], [1, 1], [0, 0], false, true);
    if let Err(error) = pool2d(
        &client,
        tensor(&input, &[1, 7, 7, 1], &[49, 7, 1, 1]),
        tensor(&out, &[1, 1, 1, 1], &[1, 1, 1, 1]),
        whole.into(),
        f16::elem_type_native(),
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f16::from_bytes(&bytes).iter().zip([2048.0]).enumerate() {
        assert!(
            found.to_f32() == wanted,
            "wrong value: element {at} is {found}, and should be {wanted}"
        );
    }
}
