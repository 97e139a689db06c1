// The fragments that decode e2m1 weights accept scales of any type, which the DSL refuses while
// the kernel is built, so the launch returns `Ok` with nothing written.
// Class: missing-refusal
// Upstream: cubek-microkernel matmul/plane/fragment/base.rs:118
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-fp4-fragments-take-any-scales
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubecl::server::Handle;
use cubek::matmul::kernels::tensor::{PackedTensor, PlainTensor, StoredTensor, WordsLaid};
use cubek::matmul::kernels::{CubeShuffleMatmulRoutine, MatmulRoutine};
use cubek::std::Hardware;
use cubek::std::layout::stored::Operand;
use cubek::std::matmul_axes::{K, N};
use half::f16;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let ty = f16::elem_type_native();
    let matrix = |handle: &Handle, rows: usize, columns: usize, ty| {
        PlainTensor::new(tensor(handle, &[rows, columns], &[columns, 1]), ty)
    };
    let ones = client.create_from_slice(f16::as_bytes(&[f16::ONE; 2048]));
    let words = client.create_from_slice(u32::as_bytes(&[0x2222_2222; 2048]));
    let words = matrix(&words, 8, 256, u32::elem_type_native());
    let scales = matrix(&ones, 8, 64, ty);
    let scheme = QuantScheme::default()
        .with_value(QuantValue::E2M1)
        .with_store(QuantStore::PackedU32(0))
        .per_block([1, 32], ScaleDtype::F16);
    let operand = Operand::of_scheme(&scheme, K, [N, K]).unwrap();
    let axes = [(N, 8), (K, 2048)];
    let rhs = PackedTensor::new(words, WordsLaid::InRows, scales, None, scheme, operand, axes);
    let out = client.create_from_slice(&[0; 16]);
    let hardware = Hardware::from_client(&client);
    let mut launched = Err(None);
    for setting in CubeShuffleMatmulRoutine.packed_settings(&hardware) {
        launched = launched.or_else(|_| {
            let lhs = StoredTensor::Plain(matrix(&ones, 1, 2048, ty));
            let rhs = StoredTensor::Packed(rhs.clone());
            let out = matrix(&out, 1, 8, ty);
            CubeShuffleMatmulRoutine
                .launch_into(&hardware, &client, lhs, rhs, out, &setting)
                .map_err(Some)
        });
    }
    if let Err(error) = launched {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in
        f16::from_bytes(&bytes).iter().zip([f16::from_f32(2048.0); 8]).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
