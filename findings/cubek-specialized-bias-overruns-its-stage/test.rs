// Every plane of a specialised convolution runs the bias's loader, whose work is cut for some of
// them, so the others store outside its shared array.
// Class: defect
// Upstream: cubek-convolution components/global/read/strategy/sync_bias.rs:80
// Group: cubek
// Fails: out-of-bounds
// Replay: scripts/exported cubek-specialized-bias-overruns-its-stage
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::convolution::{
    AcceleratedTileKind, ConvAlgorithm, ConvolutionArgs, ConvolutionInputs, Strategy, launch_ref,
};
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::std::InputBinding;
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let images = client.create_from_slice(f32::as_bytes(&[1.0; 17 * 17 * 4]));
    let weights = client.create_from_slice(f32::as_bytes(&[1.0; 4]));
    let bias = client.create_from_slice(f32::as_bytes(&[1.0]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 17 * 17]));
    let ty = f32::elem_type_native();
    let types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    let strategy = Strategy::Inferred {
        algorithm: ConvAlgorithm::SpecializedAsyncCyclic,
        tile_kind: AcceleratedTileKind::Cmma,
    };
    let arguments = ConvolutionArgs { stride: [1, 1], padding: [0, 0], dilation: [1, 1] };
    let inputs = ConvolutionInputs::Forward {
        input: InputBinding::new(tensor(&images, &[1, 17, 17, 4], &[1156, 68, 4, 1]), ty),
        weight: InputBinding::new(tensor(&weights, &[1, 1, 1, 4], &[4, 4, 4, 1]), ty),
        bias: Some(InputBinding::new(tensor(&bias, &[1], &[1]), ty)),
        out: tensor(&out, &[1, 17, 17, 1], &[289, 17, 1, 1]),
    };
    if let Err(error) = launch_ref(&strategy, &client, inputs, arguments, types) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([5.0; 17 * 17]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
    let hazards = simulator.take_hazards();
    if let Some(hazard) =
        hazards.iter().find(|hazard| hazard.kind == tilecheck_sim::HazardKind::OutOfBounds)
    {
        panic!("{}", hazard.render());
    }
}
