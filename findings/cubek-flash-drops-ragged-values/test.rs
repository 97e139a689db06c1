// Flash attention rounds its tiles along a value's length down, and checks only a key's, so the
// last columns are never written.
// Class: defect
// Upstream: cubek-attention forward/routines/blackbox_accelerated.rs:168
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-flash-drops-ragged-values
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::attention::forward::definition::{AttentionGlobalTypes, AttentionOptions};
use cubek::attention::forward::launch::{BlueprintStrategy, Strategy, launch_ref};
use cubek::attention::forward::routines::blackbox_accelerated::BlackboxAcceleratedStrategy;
use half::f16;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    // Every value is 1, so every cell of the output is.
    let zeros = client.create_from_slice(f16::as_bytes(&[f16::ZERO; 16 * 16]));
    let value = client.create_from_slice(f16::as_bytes(&[f16::ONE; 16 * 24]));
    let out = client.create_from_slice(f16::as_bytes(&[f16::ZERO; 16 * 24]));
    let rows = |handle, length| {
        tensor(handle, &[1, 1, 16, length], &[16 * length, 16 * length, length, 1])
    };
    let tiling = BlackboxAcceleratedStrategy { num_planes: 1, seq_q: 1, seq_kv: 1 };
    let types = AttentionGlobalTypes::from_single_float_dtype(
        f16::elem_type_native(),
        u32::elem_type_native(),
    );
    let options = AttentionOptions {
        causal: false,
        sliding_window: None,
        accumulator_precision: Default::default(),
    };
    if let Err(error) = launch_ref(
        Strategy::BlackboxAccelerated(BlueprintStrategy::Inferred(tiling)),
        &client,
        rows(&zeros, 16),
        rows(&zeros, 16),
        rows(&value, 24),
        None,
        rows(&out, 24),
        &types,
        options,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f16::from_bytes(&bytes).iter().zip([1.0; 16 * 24]).enumerate() {
        assert!(
            found.to_f32() == wanted,
            "wrong value: element {at} is {found}, and should be {wanted}"
        );
    }
}
