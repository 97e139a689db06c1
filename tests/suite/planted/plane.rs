//! A sum that one plane takes together, and the ways to be wrong about the plane's size.

use std::time::Duration;

use cubecl::prelude::*;
use tilecheck::problem::{Reduce, Types};
use tilecheck::simulator::Profile;
use tilecheck::{Backend, Buffer, Check, Declined, Op, Outcome, operations, reference, strategy};

use super::faults;
use crate::support::Desk;

faults!(Fault {
    /// A plane is taken to have 32 units.
    AssumesThirtyTwo,
    /// cubek 174: a plane is taken to be as wide as the host says that it can be.
    SizeFromTheHost,
});

#[cube(launch)]
fn sum(input: &Tensor<f32>, out: &mut Tensor<f32>, widest: u32, #[comptime] fault: Option<Fault>) {
    let (outer, inner) = (CUBE_POS / input.shape(2), CUBE_POS % input.shape(2));
    let mut width = PLANE_DIM;
    match fault {
        Some(Fault::AssumesThirtyTwo) => width = 32,
        Some(Fault::SizeFromTheHost) => width = widest,
        None => {}
    }
    if outer < input.shape(0) && UNIT_POS < PLANE_DIM {
        let mut part = 0f32;
        for k in range_stepped(UNIT_POS as usize, input.shape(1), width as usize) {
            part += input[outer * input.stride(0) + k * input.stride(1) + inner * input.stride(2)];
        }
        let total = plane_sum(part);
        if UNIT_POS == 0 {
            let at = outer * out.stride(0) + inner * out.stride(2);
            out[at] = total;
        }
    }
}

fn launch_on(client: &Client, input: &Buffer, out: &Buffer, fault: Option<Fault>) {
    let widest = client.properties().hardware.plane_size_max;
    let cells = out.shape().iter().product::<usize>() as u32;
    let count = CubeCount::Static(cells.min(1024), cells.div_ceil(1024), 1);
    sum::launch(client, count, CubeDim::new_1d(widest), input.arg(), out.arg(), widest, fault);
}

pub fn launch_operation(
    _: &operations::Reduction,
    launch: &reference::Launch,
    fault: Option<Fault>,
) -> Result<(), Declined> {
    launch_on(launch.client(), launch.buffer("input"), launch.buffer("out"), fault);
    Ok(())
}

fn check(edit: impl Fn(Problems) -> Problems, fault: Option<Fault>) -> Outcome {
    let folder = Desk::new();
    let check = Check::new(strategy::reduce(Op::Sum, Types::F32)).backend(Backend::Sim);
    let check = check.shrink_time(Duration::ZERO).regressions(folder.path(""));
    edit(check).outcome(|_, launch| {
        launch_on(launch.client(), launch.lhs(), launch.out(), fault);
        Ok(())
    })
}

type Problems = Check<strategy::Drawn<Reduce>>;

#[test]
fn with_no_real_device_a_kernel_that_assumes_a_planes_size_is_caught() {
    for &fault in Fault::ALL {
        let varied = check(|check| check, Some(fault));
        assert!(varied.failure.is_some(), "{fault:?}: {varied}");
        let on_hopper = check(|check| check.profile(Profile::Hopper).cases(7), Some(fault));
        assert!(on_hopper.passed(), "{fault:?}: {on_hopper}");
    }
}

/// One profile has no plane operations, so its problems go to another.
#[test]
fn a_kernel_that_asks_for_its_planes_size_passes_every_problem() {
    let outcome = check(|check| check.cases(22), None);
    assert!(outcome.passed() && outcome.backends[0].agreed() >= 20, "{outcome}");
}

#[cfg(feature = "cpu")]
#[test]
fn an_operation_that_the_cpu_lacks_is_unsupported_there() {
    let outcome = check(|check| check.backend(Backend::Cpu).cases(2), None);
    assert_eq!(outcome.verdicts, [(tilecheck::Verdict::Unsupported, 2)].into(), "{outcome}");
    assert!(!outcome.passed(), "a backend that the user named must check something");
}
