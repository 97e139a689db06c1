// The gradient of causal attention's keys skips the queries that cannot see them but keeps the
// whole count of steps, so it walks past the last query.
// Class: defect
// Upstream: cubek-microkernel attention_backward/key_gradient/cube/microkernel.rs:72
// Group: cubek
// Fails: out-of-bounds
// Replay: scripts/exported cubek-key-gradient-walks-past-its-queries
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.
//
// What it reads there has a weight of 0, so it spoils the gradient only if it is not finite.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::attention::kernels::{AttentionVisibility, QueryPlacement};
use cubek::attention_backward::kernels::{
    AttentionBackwardRoutine, AttentionBackwardTensors, CubeStagedAttentionBackwardRoutine,
    CubeStagedAttentionBackwardRoutineSettings,
};
use cubek::matmul::kernels::tensor::PlainTensor;
use cubek::std::Hardware;
use half::f16;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let zeros = || {
        let handle = client.create_from_slice(f16::as_bytes(&[f16::ZERO; 4096]));
        let binding = tensor(&handle, &[1, 1, 256, 16], &[4096, 4096, 16, 1]);
        PlainTensor::new(binding, f16::elem_type_native())
    };
    let log_sums: Vec<f32> = (1..=256u16).map(|seen| f32::from(seen).ln()).collect();
    let log_sums = client.create_from_slice(f32::as_bytes(&log_sums));
    let launched = AttentionBackwardTensors::new(
        &client,
        zeros(),
        zeros(),
        zeros(),
        zeros(),
        zeros(),
        PlainTensor::new(tensor(&log_sums, &[1, 1, 256], &[256, 256, 1]), f32::elem_type_native()),
        0.25,
        AttentionVisibility::new(true, None, QueryPlacement::Last),
    )
    .and_then(|tensors| {
        let hardware = Hardware::from_client(&client);
        let settings = CubeStagedAttentionBackwardRoutineSettings::DEFAULT;
        CubeStagedAttentionBackwardRoutine.launch_on(&hardware, tensors, &settings)
    });
    let out = match launched {
        Ok(gradients) => gradients.key.handle,
        Err(error) => {
            println!("refused: {error:?}");
            return;
        }
    };

    client.read_one(out).expect("the kernel did not run");
    if let Some(hazard) = simulator.take_hazards().first() {
        panic!("{}", hazard.render());
    }
}
