// A weight gradient transposes its gradient and its output but not their bounds checks, so a
// ragged side goes unchecked when the other is whole.
// Class: defect
// Upstream: cubek-convolution kernels/backward_weight/args.rs:139
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-weight-gradient-checks-the-wrong-edges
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
    // The 16 output channels are a whole tile, and the 9 positions are not. The gradient's buffer goes
    // on with NaN, as pooled memory may.
    let images = client.create_from_slice(f32::as_bytes(&[1.0; 9]));
    let mut cells = [f32::NAN; 64 * 16];
    cells[..9 * 16].fill(1.0);
    let gradient = client.create_from_slice(f32::as_bytes(&cells));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 16]));
    let ty = f32::elem_type_native();
    let types = MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty });
    let strategy = Strategy::Inferred {
        algorithm: ConvAlgorithm::SimpleSyncCyclic,
        tile_kind: AcceleratedTileKind::Cmma,
    };
    let arguments = ConvolutionArgs { stride: [1, 1], padding: [0, 0], dilation: [1, 1] };
    let inputs = ConvolutionInputs::BackwardWeight {
        input: InputBinding::new(tensor(&images, &[1, 3, 3, 1], &[9, 3, 1, 1]), ty),
        out_grad: InputBinding::new(tensor(&gradient, &[1, 3, 3, 16], &[144, 48, 16, 1]), ty),
        weight_grad: tensor(&out, &[16, 1, 1, 1], &[1, 1, 1, 1]),
    };
    if let Err(error) = launch_ref(&strategy, &client, inputs, arguments, types) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([9.0; 16]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
