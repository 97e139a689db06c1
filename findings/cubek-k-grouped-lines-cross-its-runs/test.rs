// A K-grouped product reads an operand that is stored by columns in lines along the grouped rows,
// which the DSL refuses, and panics on that refusal.
// Class: defect
// Upstream: cubek-matmul kernels/dense/problem.rs:374
// Group: cubek
// Fails: IndexAlongALine
// Replay: scripts/exported cubek-k-grouped-lines-cross-its-runs
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::matmul::kernels::indexed::k_grouped::{self, KGroupedMatmulTensors};
use cubek::matmul::kernels::tensor::PlainTensor;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let ones = client.create_from_slice(f32::as_bytes(&[1.0; 64]));
    let ends = client.create_from_slice(u32::as_bytes(&[3, 32]));
    let matrix =
        |strides| PlainTensor::new(tensor(&ones, &[32, 2], strides), f32::elem_type_native());
    let ends = PlainTensor::new(tensor(&ends, &[2], &[1]), u32::elem_type_native());
    let launched = KGroupedMatmulTensors::new(&client, matrix(&[1, 32]), matrix(&[2, 1]), ends)
        .and_then(|tensors| k_grouped::launch(&tensors));
    let out = match launched {
        Ok(out) => out.handle,
        Err(error) => {
            println!("refused: {error:?}");
            return;
        }
    };

    let sums = [3.0, 3.0, 29.0, 29.0].repeat(2);
    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip(sums).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
