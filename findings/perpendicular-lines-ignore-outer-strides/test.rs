// `tensor_vector_size_perpendicular` looks at no stride above its axis's, so it allows lines that
// start off a multiple of their width.
// Class: defect
// Upstream: cubecl-core lib.rs:214
// Group: cubek
// Fails: and should be
// Replay: scripts/exported perpendicular-lines-ignore-outer-strides
// It needs cubecl 0.12.0-pre.1 with the feature `wgpu`, and cubek 0.4.0-pre.1.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{WgpuRuntime, WgslCompiler};
use cubek::reduce::components::instructions::ReduceOperationConfig;
use cubek::reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek::reduce::routines::{BlueprintStrategy, unit::UnitStrategy};
use cubek::reduce::{ReduceDtypes, ReduceStrategy, reduce};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let open =
        || <WgpuRuntime<WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default());
    let client = std::panic::catch_unwind(open).unwrap_or_else(|_| panic!("no device: no adapter"));
    // Two matrices of 2 by 4 ones, which lie 9 apart. The cell that parts them is no part of either.
    let mut cells = [1.0; 20];
    cells[8] = 1000.0;
    let input = client.create_from_slice(f32::as_bytes(&cells));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 8]));
    let strategy = ReduceStrategy {
        routine: RoutineStrategy::Unit(BlueprintStrategy::Inferred(UnitStrategy)),
        vectorization: VectorizationStrategy { parallel_output_vectorization: false },
        autotune_level: AutotuneLevel::Balanced,
    };
    let ty = f32::elem_type_native();
    let types = ReduceDtypes { input: ty, output: ty, accumulation: ty };
    if let Err(error) = reduce(
        &client,
        tensor(&input, &[2, 2, 4], &[9, 4, 1]),
        tensor(&out, &[2, 1, 4], &[4, 4, 1]),
        1,
        strategy,
        ReduceOperationConfig::Sum,
        types,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([2.0; 8]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
