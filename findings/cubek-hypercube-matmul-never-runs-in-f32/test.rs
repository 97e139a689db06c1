// The hypercube microkernel does not pass on that its cubes round f32 to tf32, so the kernel does
// not compile, and the launch returns `Ok` with nothing written.
// Class: defect
// Upstream: cubek-microkernel matmul/hypercube/staged/base.rs:221
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-hypercube-matmul-never-runs-in-f32
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.
//
// The compiler's error is that the device has no fragment of f32. No read reports it, because the
// kernel takes its output by `&`, and a failed launch marks only the buffers that it declares as
// written.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::matmul::kernels::tensor::{PlainTensor, StoredTensor};
use cubek::matmul::kernels::{
    HypercubeRelayMatmulRoutine, HypercubeRelayMatmulRoutineSettings, MatmulRoutine,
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
    let ones = client.create_from_slice(f32::as_bytes(&[1.0; 4]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 4]));
    let square =
        |handle| PlainTensor::new(tensor(handle, &[2, 2], &[2, 1]), f32::elem_type_native());
    if let Err(error) = HypercubeRelayMatmulRoutine.launch_into(
        &Hardware::from_client(&client),
        &client,
        StoredTensor::Plain(square(&ones)),
        StoredTensor::Plain(square(&ones)),
        square(&out),
        &HypercubeRelayMatmulRoutineSettings::DEFAULT,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([2.0; 4]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
