//! Faulty kernels, each beside its correct twin, checked through the public library with its
//! default strategies.
//!
//! A kernel takes its fault when it is compiled. With none, it is the twin.

mod matmul;
mod reduce;
mod resize;
mod stream;
mod window;

use std::fmt::Debug;
use std::ops::Range;
use std::time::Duration;

use cubecl::prelude::*;
use tilecheck::problem::{Problem, Types};
use tilecheck::proptest::strategy::Strategy;
use tilecheck::{Check, Launch, Op, Plan, Type, strategy};

use crate::support::{BACKEND, Desk};

/// Declares a kernel's faults, and lists them.
macro_rules! faults {
    ($name:ident { $($(#[$doc:meta])* $fault:ident,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $fault,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$fault),+];
        }
    };
}
use faults;

/// At least `count` cubes of one unit.
fn cubes(count: usize) -> (CubeCount, CubeDim) {
    let row = count.clamp(1, 1024);
    (CubeCount::Static(row as u32, count.div_ceil(row).max(1) as u32, 1), CubeDim::new_1d(1))
}

/// The seeds to try, and how long to shrink each failure.
#[derive(Clone)]
struct Effort(Range<u64>, Duration);

const QUICK: Effort = Effort(0..1, Duration::ZERO);
const LONG: Effort = Effort(0..10, Duration::from_secs(4));

/// Asserts that each fault is caught on each seed, and that the twin passes.
fn hunt<S: Strategy<Value: Problem> + Clone, F: Copy + Debug>(
    Effort(seeds, shrink_time): Effort,
    problems: S,
    faults: &[F],
    launch: impl Fn(&S::Value, &Launch, Option<F>),
) {
    let check = |seed, fault| {
        let folder = Desk::new();
        let hangs = format!("{fault:?}").contains("Waits");
        let check = Check::new(problems.clone()).backend(BACKEND).seed(seed);
        let check = if hangs { check.timeout(Duration::from_secs(3)) } else { check };
        check.shrink_time(shrink_time).regressions(folder.path("")).outcome(|problem, buffers| {
            launch(problem, buffers, fault);
            Ok(())
        })
    };
    for seed in seeds.clone() {
        let twin = check(seed, None);
        assert!(twin.passed(), "a correct twin is accused on seed {seed}: {twin}");
    }
    for &fault in faults {
        let (mut cases, mut terms): (Vec<_>, Vec<_>) = seeds
            .clone()
            .map(|seed| {
                let outcome = check(seed, Some(fault));
                let Some(failure) = &outcome.failure else {
                    panic!("{fault:?} is missed on seed {seed}: {outcome}");
                };
                (outcome.cases(), Plan::new(&failure.case).unwrap().terms())
            })
            .unzip();
        cases.sort_unstable();
        terms.sort_unstable();
        let middle = cases.len() / 2;
        let most = cases[cases.len() - 1];
        println!("| `{fault:?}` | {} | {most} | {} |", cases[middle], terms[middle]);
    }
}

const HALF: Types = Types::new(Type::F16, Type::F32, Type::F16);

/// Gives each hunt a quick test and a long one.
macro_rules! hunts {
    ($($name:ident: $problems:expr, $faults:expr, $launch:expr;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn each_fault_is_caught_and_the_twin_passes() {
                hunt(QUICK, $problems, $faults, $launch);
            }

            #[test]
            #[ignore = "a long check"]
            fn on_ten_seeds() {
                hunt(LONG, $problems, $faults, $launch);
            }
        }
    )+};
}

hunts! {
    tiled_matmul: strategy::matmul(Types::F32), matmul::Fault::ALL, matmul::launch;
    stream_k: strategy::matmul(Types::F32), stream::Fault::ALL, stream::launch;
    convolution: strategy::conv(1, Types::F32), window::ConvFault::IN_F32, window::conv::<f32>;
    half_convolution:
        strategy::conv(1, HALF), window::ConvFault::IN_F16, window::conv::<half::f16>;
    max_pool: strategy::pool(Op::Max, 1, Types::F32), window::PoolFault::ALL, window::pool;
    nearest_resize: strategy::resize(Types::F32), resize::Fault::ALL, resize::launch;
    half_sum: strategy::reduce(Op::Sum, HALF), reduce::Fault::ALL, reduce::launch;
}
