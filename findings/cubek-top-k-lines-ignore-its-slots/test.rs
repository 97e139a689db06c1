// A top-k across lines leaves its output's `k` slots out when it asks what lies side by side, so a
// transposed input's rows are mixed.
// Class: defect
// Upstream: cubek-reduce launch/utils.rs:89
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-top-k-lines-ignore-its-slots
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
    // The rows are `[1, 2]` and `[3, 4]`, stored transposed.
    let input = client.create_from_slice(f32::as_bytes(&[1.0, 3.0, 2.0, 4.0]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 4]));
    let strategy = ReduceStrategy {
        routine: RoutineStrategy::Unit(BlueprintStrategy::Inferred(UnitStrategy)),
        vectorization: VectorizationStrategy { parallel_output_vectorization: false },
        autotune_level: AutotuneLevel::Balanced,
    };
    let ty = f32::elem_type_native();
    let types = ReduceDtypes { input: ty, output: ty, accumulation: ty };
    if let Err(error) = reduce(
        &client,
        tensor(&input, &[2, 2], &[1, 2]),
        tensor(&out, &[2, 2], &[2, 1]),
        1,
        strategy,
        ReduceOperationConfig::TopK(2),
        types,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in
        f32::from_bytes(&bytes).iter().zip([2.0, 1.0, 4.0, 3.0]).enumerate()
    {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
