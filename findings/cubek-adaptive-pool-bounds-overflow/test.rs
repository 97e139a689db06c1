// A 2-D adaptive pooling multiplies a position by the input's extent in 32 bits, which the 3-D one
// guards against.
// Class: defect
// Upstream: cubek-pool kernel/forward/adaptive_avg_pool2d.rs:87
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-adaptive-pool-bounds-overflow
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::pool::definition::AdaptiveAvgPoolOptions;
use cubek::pool::pool2d;

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    // Six seconds of sound are halved. Both samples of each pair hold the pair's number.
    let samples: Vec<f32> = (0..100_000).map(|at| (at / 2) as f32).collect();
    let input = client.create_from_slice(f32::as_bytes(&samples));
    let out = client.empty(50_000 * size_of::<f32>());
    if let Err(error) = pool2d(
        &client,
        tensor(&input, &[1, 100_000, 1, 1], &[100_000, 1, 1, 1]),
        tensor(&out, &[1, 50_000, 1, 1], &[50_000, 1, 1, 1]),
        AdaptiveAvgPoolOptions::new([50_000, 1]).into(),
        f32::elem_type_native(),
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip((0..50_000).map(|pair| pair as f32)).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
