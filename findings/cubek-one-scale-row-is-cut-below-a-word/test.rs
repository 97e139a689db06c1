// A packed row that has one scale is shared among a plane's units without regard to its words, so
// a unit's share can be less than a word, and preparing the launch panics.
// Class: defect
// Upstream: cubek-std layout/stored.rs:490
// Group: cubek
// Fails: has a tile of nothing
// Replay: scripts/exported cubek-one-scale-row-is-cut-below-a-word
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubecl::server::Handle;
use cubek::matmul::kernels::PlaneDequantizeMatmulRoutine;
use cubek::matmul::kernels::tensor::{PackedTensor, PlainTensor, WordsLaid};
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
    let words = client.create_from_slice(u32::as_bytes(&[0x0303_0303; 8]));
    let words = PlainTensor::new(tensor(&words, &[1, 8], &[8, 1]), u32::elem_type_native());
    let scales = client.create_from_slice(f32::as_bytes(&[2.0]));
    let scales = PlainTensor::new(tensor(&scales, &[1, 1], &[1, 1]), ty);
    let scheme = QuantScheme::default()
        .with_value(QuantValue::Q8F)
        .with_store(QuantStore::PackedU32(0))
        .per_block([1, 32], ScaleDtype::F32);
    let operand = Operand::of_scheme(&scheme, K, [N, K]).unwrap();
    let axes = [(N, 1), (K, 32)];
    let packed = PackedTensor::new(words, WordsLaid::InRows, scales, None, scheme, operand, axes);
    let hardware = Hardware::from_client(&client);
    let settings = &PlaneDequantizeMatmulRoutine::SETTINGS;
    let out = match PlaneDequantizeMatmulRoutine.launch_on(&hardware, &client, packed, ty, settings)
    {
        Ok(out) => out.handle,
        Err(error) => {
            println!("refused: {error:?}");
            return;
        }
    };

    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([6.0; 32]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
