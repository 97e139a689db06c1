// A reduction across lines counts every axis that input and output order alike, and not only the
// leading ones, so a line mixes rows.
// Class: defect
// Upstream: cubek-reduce launch/utils.rs:93
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-reduce-lines-skip-an-axis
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
    // A dense `[2, 4, 3, 2]` is viewed with its last two axes exchanged, and summed over its first.
    let cells: Vec<f32> = (0..48).map(|at| at as f32).collect();
    let input = client.create_from_slice(f32::as_bytes(&cells));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 24]));
    let strategy = ReduceStrategy {
        routine: RoutineStrategy::Unit(BlueprintStrategy::Inferred(UnitStrategy)),
        vectorization: VectorizationStrategy { parallel_output_vectorization: false },
        autotune_level: AutotuneLevel::Balanced,
    };
    let ty = f32::elem_type_native();
    let types = ReduceDtypes { input: ty, output: ty, accumulation: ty };
    if let Err(error) = reduce(
        &client,
        tensor(&input, &[2, 4, 2, 3], &[24, 6, 1, 2]),
        tensor(&out, &[1, 4, 2, 3], &[24, 6, 3, 1]),
        0,
        strategy,
        ReduceOperationConfig::Sum,
        types,
    ) {
        println!("refused: {error:?}");
        return;
    }
    let first_term = |at: usize| at / 6 * 6 + at / 3 % 2 + at % 3 * 2;
    let sums = (0..24).map(|at| cells[first_term(at)] + cells[24 + first_term(at)]);

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip(sums).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
