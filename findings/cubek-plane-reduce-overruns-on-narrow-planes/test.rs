// A reduction by planes drops its bounds check if the row is a whole number of the widest planes,
// so on narrower ones its spare units read past the row.
// Class: defect
// Upstream: cubek-reduce routines/plane.rs:129
// Group: cubek
// Fails: out-of-bounds
// Replay: scripts/exported cubek-plane-reduce-overruns-on-narrow-planes
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.
//
// What they read is never stored, so only a device that faults, or the simulator, shows it.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::reduce::components::instructions::ReduceOperationConfig;
use cubek::reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek::reduce::routines::{BlueprintStrategy, plane::PlaneStrategy};
use cubek::reduce::{ReduceDtypes, ReduceStrategy, reduce};
use tilecheck_sim::{Config, Profile, Simulator};

fn tensor(handle: &Handle, shape: &[usize], strides: &[usize]) -> TensorBinding {
    unsafe { TensorBinding::from_raw_parts(handle.clone(), strides.into(), shape.into()) }
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::VariablePlane));
    let client = simulator.client();
    // The device picks a plane's size from the launch, so several counts of rows are tried.
    for rows in 1..=5 {
        let input = client.create_from_slice(f32::as_bytes(&vec![1.0; rows * 128]));
        let out = client.create_from_slice(f32::as_bytes(&vec![0.0; rows]));
        let strategy = ReduceStrategy {
            routine: RoutineStrategy::Plane(BlueprintStrategy::Inferred(PlaneStrategy {
                independent: true,
            })),
            vectorization: VectorizationStrategy { parallel_output_vectorization: false },
            autotune_level: AutotuneLevel::Full,
        };
        let ty = f32::elem_type_native();
        let types = ReduceDtypes { input: ty, output: ty, accumulation: ty };
        if let Err(error) = reduce(
            &client,
            tensor(&input, &[rows, 128], &[128, 1]),
            tensor(&out, &[rows, 1], &[1, 1]),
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
            f32::from_bytes(&bytes).iter().zip(vec![128.0; rows]).enumerate()
        {
            assert!(
                *found == wanted,
                "wrong value: element {at} is {found}, and should be {wanted}"
            );
        }
    }
    let hazards = simulator.take_hazards();
    if let Some(hazard) =
        hazards.iter().find(|hazard| hazard.kind == tilecheck_sim::HazardKind::OutOfBounds)
    {
        panic!("{}", hazard.render());
    }
}
