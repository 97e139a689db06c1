// Quantising and dequantising pick a line width without the strides of every buffer that is read
// or written in it, so a pitched row is taken from the line before it.
// Class: defect
// Upstream: cubek-quant quantize.rs:450
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-quant-lines-ignore-strides
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubecl::server::Handle;
use cubek::quantization::{dequantize, quantize};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let rows = [1.0, 2.0, 3.0, 4.0, 99.0, 5.0, 6.0, 7.0, 8.0, 99.0];
    let input = client.create_from_slice(f32::as_bytes(&rows));
    let words = client.create_from_slice(u32::as_bytes(&[0; 2]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 8]));
    let scale = || [tensor(&client.create_from_slice(f32::as_bytes(&[1.0])), &[1], &[1])];
    let scheme = QuantScheme::default()
        .with_value(QuantValue::Q8F)
        .with_store(QuantStore::PackedU32(0))
        .per_tensor(ScaleDtype::F32);
    let ty = f32::elem_type_native();
    let packed = || tensor(&words, &[2, 1], &[1, 1]);
    let pitched = tensor(&input, &[2, 4], &[5, 1]);
    let dense = tensor(&out, &[2, 4], &[4, 1]);
    if let Err(error) =
        quantize::launch_ref(&client, pitched, packed(), &scale(), &scale(), &scheme, ty)
            .and_then(|()| dequantize::launch_ref(&client, packed(), dense, &scale(), &scheme, ty))
    {
        println!("refused: {error:?}");
        return;
    }

    let values = (1..=8u8).map(f32::from);
    let bytes = client.read_one(out).expect("the kernel did not run");
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip(values).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
