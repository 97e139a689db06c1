// The specialised asynchronous convolutions load through the matmul's copies, which know nothing
// of padding, so a padded tap reads another pixel.
// Class: defect
// Upstream: cubek-convolution routines/specialized.rs:31
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-specialized-conv-reads-its-padding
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
    // A 2 by 2 image of four channels, under a window of three columns. Every value is 1.
    let images = client.create_from_slice(f32::as_bytes(&[1.0; 16]));
    let weights = client.create_from_slice(f32::as_bytes(&[1.0; 12]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 4]));
    let ty = f32::elem_type_native();
    let types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    let strategy = Strategy::Inferred {
        algorithm: ConvAlgorithm::SpecializedAsyncCyclic,
        tile_kind: AcceleratedTileKind::Cmma,
    };
    let arguments = ConvolutionArgs { stride: [1, 1], padding: [0, 1], dilation: [1, 1] };
    let inputs = ConvolutionInputs::Forward {
        input: InputBinding::new(tensor(&images, &[1, 2, 2, 4], &[16, 8, 4, 1]), ty),
        weight: InputBinding::new(tensor(&weights, &[1, 1, 3, 4], &[12, 12, 4, 1]), ty),
        bias: None,
        out: tensor(&out, &[1, 2, 2, 1], &[4, 2, 1, 1]),
    };
    if let Err(error) = launch_ref(&strategy, &client, inputs, arguments, types) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([8.0; 4]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
