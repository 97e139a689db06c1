// Against packed weights, the plane shuffle rounds the rows up to a power of two and shares those
// among its units with no mask, so the surplus units write past the output.
// Class: defect
// Upstream: cubek-microkernel matmul/plane/shuffle/base.rs:319
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-packed-shuffle-overruns-its-rows
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubecl::server::Handle;
use cubek::matmul::kernels::tensor::{PackedTensor, PlainTensor, StoredTensor, WordsLaid};
use cubek::matmul::kernels::{
    MatmulRoutine, PlaneShuffleMatmulRoutine, PlaneShuffleMatmulRoutineSettings,
};
use cubek::microkernel::matmul::plane::PlaneShuffleMicrokernelSettings;
use cubek::std::Hardware;
use cubek::std::layout::stored::Operand;
use cubek::std::matmul_axes::{K, N};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let ty = f32::elem_type_native();
    let matrix = |handle: &Handle, rows: usize, columns: usize, ty| {
        PlainTensor::new(tensor(handle, &[rows, columns], &[columns, 1]), ty)
    };
    let ones = client.create_from_slice(f32::as_bytes(&[1.0; 2048]));
    let words = client.create_from_slice(u32::as_bytes(&[0x0101_0101; 128]));
    let words = matrix(&words, 2, 64, u32::elem_type_native());
    let scales = matrix(&ones, 2, 8, ty);
    let scheme = QuantScheme::default()
        .with_value(QuantValue::Q8F)
        .with_store(QuantStore::PackedU32(0))
        .per_block([1, 32], ScaleDtype::F32);
    let operand = Operand::of_scheme(&scheme, K, [N, K]).unwrap();
    let axes = [(N, 2), (K, 256)];
    let rhs = PackedTensor::new(words, WordsLaid::InRows, scales, None, scheme, operand, axes);
    let out = client.create_from_slice(&[0; 64]);
    let hardware = Hardware::from_client(&client);
    let settings = PlaneShuffleMatmulRoutineSettings {
        microkernel: PlaneShuffleMicrokernelSettings::stepping(2, Some(2)),
        planes: std::num::NonZeroUsize::MIN,
    };
    if let Err(error) = PlaneShuffleMatmulRoutine.launch_into(
        &hardware,
        &client,
        StoredTensor::Plain(matrix(&ones, 6, 256, ty)),
        StoredTensor::Packed(rhs),
        matrix(&out, 6, 2, ty),
        &settings,
    ) {
        println!("refused: {error:?}");
        return;
    }

    // The output's buffer has room for two more rows, which must stay as they were.
    let cells = [[256.0; 12].as_slice(), &[0.0; 4]].concat();
    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip(cells).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
