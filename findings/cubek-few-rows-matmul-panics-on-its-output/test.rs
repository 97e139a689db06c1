// `launch_into` accepts an output whose rows are not contiguous, and a routine that holds every
// row whole then panics on it.
// Class: missing-refusal
// Upstream: cubek-matmul kernels/dense/tensors.rs:217
// Group: cubek
// Fails: innermost stride must be 1
// Replay: scripts/exported cubek-few-rows-matmul-panics-on-its-output
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::matmul::kernels::tensor::{PlainTensor, StoredTensor};
use cubek::matmul::kernels::{
    MatmulRoutine, PlaneShuffleMatmulRoutine, PlaneShuffleMatmulRoutineSettings,
};
use cubek::std::Hardware;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let ones = client.create_from_slice(f32::as_bytes(&[1.0; 256]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 4]));
    let matrix = |handle, shape: &[usize], strides: &[usize]| {
        PlainTensor::new(tensor(handle, shape, strides), f32::elem_type_native())
    };
    if let Err(error) = PlaneShuffleMatmulRoutine.launch_into(
        &Hardware::from_client(&client),
        &client,
        StoredTensor::Plain(matrix(&ones, &[2, 128], &[128, 1])),
        StoredTensor::Plain(matrix(&ones, &[128, 2], &[1, 128])),
        matrix(&out, &[2, 2], &[1, 2]),
        &PlaneShuffleMatmulRoutineSettings::DEFAULT,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([128.0; 4]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
