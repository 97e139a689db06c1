// An axis equal to the rank passes the check that should refuse it, and the launch panics.
// Class: defect
// Upstream: cubek-reduce lib.rs:202
// Group: cubek
// Fails: index out of bounds
// Replay: scripts/exported cubek-reduce-axis-check-off-by-one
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
    let input = client.create_from_slice(f32::as_bytes(&[1.0; 4]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 2]));
    let strategy = ReduceStrategy {
        routine: RoutineStrategy::Unit(BlueprintStrategy::Inferred(UnitStrategy)),
        vectorization: VectorizationStrategy { parallel_output_vectorization: false },
        autotune_level: AutotuneLevel::Balanced,
    };
    let ty = f32::elem_type_native();
    let types = ReduceDtypes { input: ty, output: ty, accumulation: ty };
    let launched = reduce(
        &client,
        tensor(&input, &[2, 2], &[2, 1]),
        tensor(&out, &[2, 1], &[1, 1]),
        2,
        strategy,
        ReduceOperationConfig::Sum,
        types,
    );
    println!("refused: {:?}", launched.expect_err("a matrix has no axis 2"));
}
