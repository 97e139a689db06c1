// A reduction takes the output's cells to lie side by side, so it fills the gaps of a pitched
// output and leaves its last rows unwritten.
// Class: missing-refusal
// Upstream: cubek-reduce components/writers/layout.rs:103
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-reduce-ignores-output-strides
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
    let input = client.create_from_slice(f32::as_bytes(&[1.0; 12]));
    // The sums of `[2, 2, 3]` over its middle axis. Each row of three has a pitch of four.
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
        tensor(&input, &[2, 2, 3], &[6, 3, 1]),
        tensor(&out, &[2, 1, 3], &[4, 4, 1]),
        1,
        strategy,
        ReduceOperationConfig::Sum,
        types,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip([2.0, 2.0, 2.0, 0.0, 2.0, 2.0, 2.0, 0.0]).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
