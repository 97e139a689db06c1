// `Strategy::Gemm` counts a packed operand's line in words and its view counts it in values, so
// building the kernel panics.
// Class: defect
// Upstream: cubek-matmul multi_level/routines/gemm/launch.rs:127
// Group: cubek
// Fails: multiple of num_quants
// Replay: scripts/exported cubek-gemm-panics-on-packed-weights
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubecl::server::Handle;
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::{launch::launch_ref, multi_level::Strategy};
use cubek::std::InputBinding;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    // One row of 128 ones, against 128 weights of 1 in four blocks.
    let lhs = client.create_from_slice(f32::as_bytes(&[1.0; 128]));
    let words = client.create_from_slice(u32::as_bytes(&[0x0101_0101; 32]));
    let scales = client.create_from_slice(f32::as_bytes(&[1.0; 4]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0]));
    let ty = f32::elem_type_native();
    let scheme = QuantScheme::default()
        .with_value(QuantValue::Q8F)
        .with_store(QuantStore::PackedU32(0))
        .per_block([1, 32], ScaleDtype::F32);
    let mut rhs = InputBinding::quantized(
        tensor(&words, &[1, 32], &[32, 1]),
        tensor(&scales, &[1, 4], &[4, 1]),
        [1, 128].into(),
        scheme,
        u32::elem_type_native(),
        ty,
    );
    rhs.swap_dims(0, 1);
    let mut types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    if let Err(error) = launch_ref(
        &Strategy::Gemm(Default::default()).into(),
        &client,
        InputBinding::new(tensor(&lhs, &[1, 128], &[128, 1]), ty),
        rhs,
        tensor(&out, &[1, 1], &[1, 1]),
        &mut types,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([128.0]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
