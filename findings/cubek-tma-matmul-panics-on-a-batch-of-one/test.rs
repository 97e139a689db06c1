// The staged matmul's TMA path accepts an rhs that is stored by columns under a batch of one, and
// then asserts that it has two dimensions.
// Class: defect
// Upstream: cubek-matmul kernels/dense/tensors.rs:1080
// Group: cubek
// Fails: a rank-2 view
// Replay: scripts/exported cubek-tma-matmul-panics-on-a-batch-of-one
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::matmul::kernels::tensor::{PlainTensor, StoredTensor};
use cubek::matmul::kernels::{CubeStagedMatmulRoutine, MatmulRoutine};
use cubek::microkernel::matmul::cube::CubeStagedDelivery;
use cubek::std::Hardware;
use cubek::std::routine::Routine;
use half::f16;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let ones = client.create_from_slice(f16::as_bytes(&[f16::ONE; 4096]));
    let out = client.create_from_slice(f16::as_bytes(&[f16::ZERO; 4096]));
    let matrix = |handle, strides: &[usize]| {
        PlainTensor::new(tensor(handle, &[1, 64, 64], strides), f16::elem_type_native())
    };
    let hardware = Hardware::from_client(&client);
    let settings = CubeStagedMatmulRoutine.settings(&hardware);
    let by_tma =
        settings.iter().filter(|it| it.microkernel.fill.delivery == CubeStagedDelivery::Tma);
    let mut launched = Err(None);
    for setting in by_tma {
        launched = launched.or_else(|_| {
            let lhs = StoredTensor::Plain(matrix(&ones, &[4096, 64, 1]));
            let rhs = StoredTensor::Plain(matrix(&ones, &[4096, 1, 64]));
            let out = matrix(&out, &[4096, 64, 1]);
            CubeStagedMatmulRoutine
                .launch_into(&hardware, &client, lhs, rhs, out, setting)
                .map_err(Some)
        });
    }
    if let Err(error) = launched {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in
        f16::from_bytes(&bytes).iter().zip([f16::from_f32(64.0); 4096]).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
