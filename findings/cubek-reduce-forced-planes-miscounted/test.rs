// A forced cube blueprint with planes must have an accumulator for each lane, though each plane
// fills one, so unwritten ones join the result.
// Class: defect
// Upstream: cubek-reduce routines/cube.rs:44
// Group: cubek
// Fails: and should be
// Replay: scripts/exported cubek-reduce-forced-planes-miscounted
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::reduce::components::instructions::ReduceOperationConfig;
use cubek::reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek::reduce::routines::{BlueprintStrategy, CubeBlueprint};
use cubek::reduce::{BoundChecks, IdleMode, ReduceDtypes, ReduceStrategy, reduce};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let input = client.create_from_slice(f32::as_bytes(&[1.0; 64]));
    let out = client.create_from_slice(f32::as_bytes(&[0.0]));
    // Two planes. This is the only count of accumulators that is accepted.
    let lanes = client.properties().hardware.plane_size_max;
    let blueprint = CubeBlueprint {
        cube_idle: IdleMode::Terminate,
        bound_checks: BoundChecks::Mask,
        num_shared_accumulators: lanes as usize,
        use_planes: true,
    };
    let strategy = ReduceStrategy {
        routine: RoutineStrategy::Cube(BlueprintStrategy::Forced((
            blueprint,
            CubeDim::new_2d(lanes, 2),
        ))),
        vectorization: VectorizationStrategy { parallel_output_vectorization: false },
        autotune_level: AutotuneLevel::Balanced,
    };
    let ty = f32::elem_type_native();
    let types = ReduceDtypes { input: ty, output: ty, accumulation: ty };
    if let Err(error) = reduce(
        &client,
        tensor(&input, &[1, 64], &[64, 1]),
        tensor(&out, &[1, 1], &[1, 1]),
        1,
        strategy,
        ReduceOperationConfig::Prod,
        types,
    ) {
        println!("refused: {error:?}");
        return;
    }

    let bytes = client.read_one(out).unwrap();
    for (at, (found, wanted)) in f32::from_bytes(&bytes).iter().zip([1.0]).enumerate() {
        assert!(*found == wanted, "wrong value: element {at} is {found}, and should be {wanted}");
    }
}
