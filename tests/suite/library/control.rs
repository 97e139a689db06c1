//! What a user can ask of a check, and the problems and failures that are out of the ordinary.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use tilecheck::problem::Reduce;
use tilecheck::proptest::prelude::{Just, Strategy};
use tilecheck::{Case, Launch, Op, Verdict};

use super::{Twist, check, sum_rows};
use crate::support::{Desk, entries};

fn row(length: usize) -> Reduce {
    Reduce::new(Op::Sum, 1, length)
}

#[test]
fn a_problem_that_holds_nan_and_infinity_reaches_the_kernel_and_its_file() {
    let folder = Desk::new();
    let wrong_if_intact = |(_, [a, b]): &(Reduce, [f32; 2]), launch: &Launch| {
        let is_intact = a.is_nan() && *b == f32::NEG_INFINITY;
        sum_rows(launch, if is_intact { Twist::SkipsTheFirst } else { Twist::None })
    };
    let drawn = check(Just((row(3), [f32::NAN, f32::NEG_INFINITY])), &folder);
    let replayed = check(Just((row(3), [0.0; 2])), &folder);
    for outcome in [drawn.outcome(wrong_if_intact), replayed.outcome(wrong_if_intact)] {
        assert_eq!(outcome.verdicts, [(Verdict::Mismatch, 1)].into(), "{outcome}");
        assert!(outcome.failure.unwrap().problem.ends_with("[NaN, -inf])"));
    }
}

#[test]
fn shrinking_ends_on_time_even_in_the_middle_of_a_launch() {
    let folder = Desk::new();
    let problems = (1..1000usize).prop_map(row);
    let check = check(problems, &folder).cases(1).shrink_time(Duration::from_millis(300));
    static FIRST: AtomicU32 = AtomicU32::new(0);
    let began = Instant::now();
    let outcome = check.timeout(Duration::from_secs(3600)).outcome(|problem, launch| {
        let length = problem.length as u32;
        let first = FIRST.compare_exchange(0, length, Ordering::Relaxed, Ordering::Relaxed);
        if first.is_err_and(|first| first != length) {
            std::thread::sleep(Duration::from_secs(600));
        }
        sum_rows(launch, Twist::SkipsTheFirst)
    });
    assert!(began.elapsed() < Duration::from_secs(600));
    assert_eq!(outcome.failure.unwrap().judgement.verdict, Verdict::Mismatch);
}

#[test]
fn a_slow_problem_is_no_pass_and_no_failure() {
    let folder = Desk::new();
    let check = check(Just(row(1)), &folder).cases(1).timeout(Duration::from_millis(500));
    let outcome = check.outcome(|_, launch| {
        let cubes = cubecl::CubeCount::new_single();
        let out = launch.out().arg();
        slow::stalls::launch(launch.client(), cubes, cubecl::CubeDim::new_1d(1), out);
        Ok(())
    });
    assert_eq!(outcome.verdicts, [(Verdict::Slow, 1)].into(), "{outcome}");
    assert!(!outcome.passed() && outcome.failure.is_none() && entries(folder.path("")).is_empty());
}

mod slow {
    use cubecl::prelude::*;

    /// A kernel that takes an hour to compile.
    #[cube(launch)]
    pub fn stalls(out: &mut Tensor<f32>) {
        comptime!(std::thread::sleep(std::time::Duration::from_secs(3600)));
        out[0] = 0f32;
    }
}

#[test]
fn a_problem_past_the_simulators_steps_is_not_checked() {
    let outcome = |steps| {
        let folder = Desk::new();
        let check = check(Just(row(5000)), &folder).cases(1).simulated_steps(steps);
        check.outcome(|_, launch| sum_rows(launch, Twist::None))
    };
    let stopped = outcome(1000);
    assert_eq!(stopped.reasons["too large to simulate quickly"], 1);
    assert!(!stopped.passed() && stopped.failure.is_none());
    assert!(outcome(10_000_000).passed());
}

#[test]
fn examples_run_before_the_drawn_problems_and_are_not_saved() {
    let folder = Desk::new();
    let outcome = check(Just(row(2)), &folder).examples([row(3), row(9)]).outcome(|row, launch| {
        sum_rows(launch, if row.length == 3 { Twist::None } else { Twist::SkipsTheFirst })
    });
    assert_eq!(outcome.cases(), 2);
    assert_eq!(outcome.failure.unwrap().case.space.sizes(), [1, 9, 1]);
    assert!(entries(folder.path("")).is_empty());
}

#[test]
fn a_failure_that_comes_and_goes_is_called_so_and_is_saved_once() {
    let folder = Desk::new();
    static LAUNCHES: AtomicU32 = AtomicU32::new(0);
    for (seed, period) in [(0, 3), (1, 3), (2, 19)] {
        let check = check((2..40usize).prop_map(row), &folder).seed(seed);
        let outcome = check.shrink_time(Duration::ZERO).outcome(|_, launch| {
            let fails = LAUNCHES.fetch_add(1, Ordering::Relaxed) % period == period - 1;
            sum_rows(launch, if fails { Twist::SkipsTheFirst } else { Twist::None })
        });
        assert!(outcome.to_string().contains("it comes and goes"), "{outcome}");
    }
    assert_eq!(entries(folder.path("")), [folder.path("rows.flaky.toml")]);
}

#[test]
fn a_request_for_special_values_that_is_not_met_is_said() {
    let case: Case = "format = 1\nop = 'sum'\nspace = 'm=2, k=3'\ngenerate = 'special'\n\
                      lhs = { dims = ['m', 'k'] }\nout = { dims = ['m'] }"
        .parse()
        .unwrap();
    let outcome =
        check(Just(case), &Desk::new()).outcome(|_, launch| sum_rows(launch, Twist::None));
    assert!(outcome.to_string().contains("asked for `special` data and got `exact`"), "{outcome}");
}
