//! A user's own runtime. The simulator plays one here, since tilecheck is not told what it is.

use std::time::Duration;

use cubecl::prelude::Client;
use tilecheck::problem::Reduce;
use tilecheck::proptest::prelude::Just;
use tilecheck::runtime::{Sweep, SweepOutcome};
use tilecheck::{Backend, Family, Op};
use tilecheck_sim::{Config, Profile, Simulator};

use super::{Twist, check, sum_rows};
use crate::support::{Desk, entries};

fn sound() -> Client {
    Simulator::new(Config::new(Profile::WebGpu)).client()
}

/// It fails every launch but the very shortest.
fn faulty() -> Client {
    Simulator::new(Config::new(Profile::WebGpu).step_budget(10)).client()
}

fn sweep(open: fn() -> Client, folder: &Desk) -> SweepOutcome {
    let sweep = Sweep::new(open).family(Family::Matmul).cases(3).shrink_time(Duration::ZERO);
    sweep.failures(folder.path("")).outcome()
}

#[test]
fn a_sweep_passes_a_sound_runtime_and_fails_a_faulty_or_a_missing_one() {
    let folder = Desk::new();
    let passed = sweep(sound, &folder);
    assert!(passed.passed && passed.report.contains("custom"), "{passed}");
    let json: serde_json::Value = serde_json::from_str(&passed.json).unwrap();
    assert_eq!(json["verdicts"]["agree"], 3);

    let missing = sweep(|| panic!("no such device"), &folder);
    assert!(!missing.passed && missing.report.contains("no such device"), "{missing}");

    let failed = sweep(faulty, &folder);
    assert!(!failed.passed && !entries(folder.path("")).is_empty(), "{failed}");
}

#[test]
fn a_check_runs_on_the_runtime_that_it_is_given() {
    let outcome = |open| {
        let folder = Desk::new();
        let check = check(Just(Reduce::new(Op::Sum, 2, 30)), &folder).cases(1).runtime(open);
        check.outcome(|_, launch| sum_rows(launch, Twist::None))
    };
    let passed = outcome(sound);
    assert!(passed.passed() && passed.backends[0].backend == Backend::Custom, "{passed}");
    assert!(outcome(faulty).failure.is_some());
}
