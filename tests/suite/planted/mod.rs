//! Faulty kernels, each beside its correct twin, checked through the public library with its
//! default strategies.
//!
//! A kernel takes its fault when it is compiled. With none, it is the twin.

mod matmul;
mod operations;
mod plane;
mod reduce;
mod resize;
mod staged;
mod stream;
mod window;

use std::fmt::Debug;
use std::ops::Range;
use std::time::Duration;

use cubecl::prelude::*;
use tilecheck::problem::{Problem, Types};
use tilecheck::proptest::strategy::Strategy;
use tilecheck::simulator::Profile;
use tilecheck::{Backend, Check, Launch, Op, Outcome, Type, Verdict, strategy};

use crate::library::unless_no_adapter;
use crate::support::Desk;

/// Declares a kernel's faults, and lists them.
macro_rules! faults {
    ($name:ident { $($(#[$doc:meta])* $fault:ident,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$doc])* $fault,)+ }

        impl $name {
            #[allow(dead_code, reason = "some hunts take only a few of a kernel's faults")]
            pub const ALL: &[Self] = &[$(Self::$fault),+];
        }
    };
}
use faults;

/// A grid of at least `units` units.
///
/// Its cubes hold whole planes. Lavapipe runs a plane's idle lanes too, and one that polls an atomic
/// never sees it change, so each cube of one unit would spin until the driver's limit on loops.
fn cubes(client: &Client, units: usize) -> (CubeCount, CubeDim) {
    let width = if client.name() == "cpu" { 1 } else { 64 };
    let count = units.div_ceil(width).max(1);
    let row = count.min(1024);
    (CubeCount::Static(row as u32, count.div_ceil(row) as u32, 1), CubeDim::new_1d(width as u32))
}

/// Where faults are hunted, and how hard.
#[derive(Clone)]
struct Effort {
    backend: Backend,
    /// The one device that the simulator stands in for, if it is not to vary.
    profile: Option<Profile>,
    seeds: Range<u64>,
    /// The problems that a twin is checked on, with the first seed. A fault always gets the
    /// default number.
    twin_cases: u64,
    /// Whether the twin may need what the backend lacks.
    may_be_unsupported: bool,
}

const QUICK: Effort = Effort {
    backend: Backend::Sim,
    profile: Some(Profile::Hopper),
    seeds: 0..1,
    twin_cases: 32,
    may_be_unsupported: false,
};

const TEN_SEEDS: Effort = Effort { profile: None, seeds: 0..10, twin_cases: 256, ..QUICK };

impl Effort {
    fn on(backend: Backend) -> Self {
        Self { backend, twin_cases: 256, ..QUICK }
    }

    fn check<S>(&self, problems: S, seed: u64, is_twin: bool, folder: &Desk) -> Check<S> {
        let check = Check::new(problems).backend(self.backend).seed(seed);
        let check = if is_twin { check.cases(self.twin_cases) } else { check };
        let check = check.shrink_time(Duration::ZERO).regressions(folder.path(""));
        match self.profile {
            Some(profile) => check.profile(profile),
            None => check,
        }
    }

    /// Asserts that the twin passes, and that each fault is caught on each seed. It prints a row
    /// for each fault: the median and the most problems to its failure.
    fn hunt<F: Copy + Debug, C>(&self, faults: &[F], check: impl Fn(u64, Option<F>) -> Outcome<C>) {
        let twin = check(self.seeds.start, None);
        if self.backend != Backend::Sim && twin.cases() == 0 {
            return println!("skipped on {}: {twin}", self.backend);
        }
        let is_unsupported = self.may_be_unsupported && twin.failure.is_none();
        assert!(twin.passed() || is_unsupported, "a correct twin is accused: {twin}");
        print!("the twin: {twin}");
        for &fault in faults {
            let mut cases = Vec::new();
            for seed in self.seeds.clone() {
                let outcome = check(seed, Some(fault));
                let Some(failure) = &outcome.failure else {
                    panic!("{fault:?} is missed on seed {seed}: {outcome}");
                };
                // A crash on the simulator is a mistake in the test, and not the planted fault.
                let has_crashed = failure.judgement.verdict == Verdict::Crash;
                assert!(!has_crashed || self.backend != Backend::Sim, "{fault:?}: {outcome}");
                cases.push(outcome.cases());
            }
            cases.sort_unstable();
            let middle = cases.len() / 2;
            let most = cases[cases.len() - 1];
            println!("| `{fault:?}` | {} | {most} |", cases[middle]);
        }
    }
}

/// Hunts the faults of a kernel whose problems stand for cases.
fn hunt<S: Strategy<Value: Problem> + Clone, F: Copy + Debug>(
    effort: Effort,
    problems: S,
    faults: &[F],
    launch: impl Fn(&S::Value, &Launch, Option<F>),
) {
    effort.hunt(faults, |seed, fault| {
        let folder = Desk::new();
        let mut check = effort.check(problems.clone(), seed, fault.is_none(), &folder);
        // Only the simulator can tell a deadlock without waiting for it.
        if effort.backend != Backend::Sim && format!("{fault:?}").contains("Waits") {
            check = check.timeout(Duration::from_secs(3));
        }
        check.outcome(|problem, buffers| {
            launch(problem, buffers, fault);
            Ok(())
        })
    });
}

/// The real backends that can run these kernels. SPIR-V crashes some software drivers.
fn real_backends() -> impl Iterator<Item = Backend> {
    Backend::linked().filter(|backend| ![Backend::Sim, Backend::Spirv].contains(backend))
}

/// The problem on which cubes of one unit took lavapipe minutes.
#[test]
fn on_a_real_adapter_the_stream_k_twin_passes_and_a_fault_is_caught() {
    let check = |fault| {
        let folder = Desk::new();
        let effort = Effort::on(Backend::Wgsl);
        let check = effort.check(strategy::matmul(Types::F32), 0, true, &folder);
        let check = check.cases(7).examples([tilecheck::problem::Matmul::new(2, 65_537, 1)]);
        unless_no_adapter(check.outcome(|problem, buffers| {
            stream::launch(problem, buffers, fault);
            Ok(())
        }))
    };
    let Some(twin) = check(None) else { return };
    assert_eq!(twin.backends[0].agreed(), 8, "{twin}");
    assert!(check(Some(stream::Fault::SharesRoundedDown)).unwrap().failure.is_some());
}

const HALF: Types = Types::new(Type::F16, Type::F32, Type::F16);

/// Gives each hunt a quick test on the simulator, and two long ones.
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
                hunt(TEN_SEEDS, $problems, $faults, $launch);
            }

            #[test]
            #[ignore = "a long check"]
            fn on_every_real_backend() {
                for backend in real_backends() {
                    hunt(Effort::on(backend), $problems, $faults, $launch);
                }
            }
        }
    )+};
}
use hunts;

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
