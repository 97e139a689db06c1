// Attention's backward pass takes a head of one cell to be as aligned as the dimension outside it,
// asks for lines along the head, and panics when the DSL refuses them.
// Class: defect
// Upstream: cubek-attention-backward kernels/walk.rs:68
// Group: cubek
// Fails: WidthNotServed
// Replay: scripts/exported cubek-attention-gradient-lines-past-one-cell
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::attention::kernels::{AttentionVisibility, QueryPlacement};
use cubek::attention_backward::kernels::{
    AttentionBackwardRoutine, AttentionBackwardTensors, UnitAttentionBackwardRoutine,
    UnitAttentionBackwardRoutineSettings,
};
use cubek::matmul::kernels::tensor::PlainTensor;
use cubek::std::Hardware;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let filled = |value: f32, shape: &[usize], strides: &[usize]| {
        let handle = client.create_from_slice(f32::as_bytes(&[value; 2]));
        PlainTensor::new(tensor(&handle, shape, strides), f32::elem_type_native())
    };
    let by_query = |value| filled(value, &[1, 1, 2, 1], &[2, 2, 1, 1]);
    let by_key = |value| filled(value, &[1, 1, 1, 1], &[1, 1, 1, 1]);
    let launched = AttentionBackwardTensors::new(
        &client,
        by_query(0.0),
        by_key(0.0),
        by_key(1.0),
        by_query(1.0),
        by_query(3.0),
        filled(0.0, &[1, 1, 2], &[2, 2, 1]),
        1.0,
        AttentionVisibility::new(false, None, QueryPlacement::Last),
    )
    .and_then(|tensors| {
        let settings = UnitAttentionBackwardRoutineSettings::DEFAULT;
        UnitAttentionBackwardRoutine.launch_on(&Hardware::from_client(&client), tensors, &settings)
    });
    let out = match launched {
        Ok(gradients) => gradients.value.handle,
        Err(error) => {
            println!("refused: {error:?}");
            return;
        }
    };

    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([6.0]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
