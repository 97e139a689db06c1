// A convolution's data gradient refuses one TMA algorithm and not the other, whose copies then
// overrun their stage and never end.
// Class: missing-refusal
// Upstream: cubek-convolution launch/base.rs:93
// Group: cubek
// Fails: Deadlock
// Replay: scripts/exported cubek-data-gradient-takes-specialized-tma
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
    let gradient = client.create_from_slice(f32::as_bytes(&[1.0; 4]));
    let weights = client.create_from_slice(f32::as_bytes(&[1.0; 16]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 4]));
    let ty = f32::elem_type_native();
    let types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    let strategy = Strategy::Inferred {
        algorithm: ConvAlgorithm::SpecializedTma,
        tile_kind: AcceleratedTileKind::Cmma,
    };
    let arguments = ConvolutionArgs { stride: [1, 1], padding: [0, 0], dilation: [1, 1] };
    let inputs = ConvolutionInputs::BackwardData {
        out_grad: InputBinding::new(tensor(&gradient, &[1, 1, 1, 4], &[4, 4, 4, 1]), ty),
        weights: InputBinding::new(tensor(&weights, &[4, 1, 1, 4], &[4, 4, 4, 1]), ty),
        in_grad: tensor(&out, &[1, 1, 1, 4], &[4, 4, 4, 1]),
    };
    if let Err(error) = launch_ref(&strategy, &client, inputs, arguments, types) {
        println!("refused: {error:?}");
        return;
    }

    let bytes =
        client.read_one(out).unwrap_or_else(|_| panic!("it stops: {:?}", simulator.take_stop()));
    assert_eq!(f32::from_bytes(&bytes), [4.0; 4]);
}
