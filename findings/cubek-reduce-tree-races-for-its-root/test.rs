// Every unit of a cube reads the root of a reduction's tree, and no barrier comes before the next
// row overwrites it; only the first unit keeps what it read.
// Class: defect
// Upstream: cubek-reduce components/global/cube.rs:338
// Group: cubek
// Fails: data-race
// Replay: scripts/exported cubek-reduce-tree-races-for-its-root
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.
//
// The sums come out right, so only a race detector shows it.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::reduce::components::instructions::ReduceOperationConfig;
use cubek::reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek::reduce::routines::{BlueprintStrategy, cube::CubeStrategy};
use cubek::reduce::{ReduceDtypes, ReduceStrategy, reduce};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let values: Vec<f32> = (0..4096u16).map(f32::from).collect();
    let input = client.create_from_slice(f32::as_bytes(&values));
    let out = client.create_from_slice(f32::as_bytes(&[0.0; 4]));
    let strategy = ReduceStrategy {
        routine: RoutineStrategy::Cube(BlueprintStrategy::Inferred(CubeStrategy {
            use_planes: false,
        })),
        vectorization: VectorizationStrategy { parallel_output_vectorization: true },
        autotune_level: AutotuneLevel::Balanced,
    };
    let ty = f32::elem_type_native();
    if let Err(error) = reduce(
        &client,
        tensor(&input, &[4, 1024], &[1024, 1]),
        tensor(&out, &[4, 1], &[1, 1]),
        1,
        strategy,
        ReduceOperationConfig::Sum,
        ReduceDtypes { input: ty, output: ty, accumulation: ty },
    ) {
        println!("refused: {error:?}");
        return;
    }

    client.read_one(out).expect("the kernel did not run");
    if let Some(hazard) = simulator.take_hazards().first() {
        panic!("{}", hazard.render());
    }
}
