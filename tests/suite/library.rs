//! What a user of `Check` sees: causes, hostile memory, regression files and declined problems.

mod backends;
mod control;
mod pytorch;
mod references;
mod runtimes;
mod threads;

use std::io::Write;

use cubecl::prelude::*;
use tilecheck::problem::{Layout, Problem, Reduce, Types};
use tilecheck::proptest::prelude::{Just, Strategy};
use tilecheck::simulator::{HazardKind, Profile};
use tilecheck::{
    Backend, Case, Cause, Check, Comparison, Declined, Launch, Op, Outcome, Verdict, strategy,
};

use crate::support::{Desk, entries};

/// How [`rows`] departs from a sum of each row, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Twist {
    None,
    ReadsPastTheEnd,
    SkipsTheFirst,
    AddsTheLastTwice,
    ReadsTheNextRow,
    LeavesOddRows,
    WritesPastTheEnd,
    Backwards,
    AddsANan,
}

#[cube(launch)]
fn rows(input: &Tensor<f32>, out: &mut Tensor<f32>, #[comptime] twist: Twist) {
    let mut row = CUBE_POS;
    let mut first = 0usize;
    let mut end = input.shape(1);
    match twist {
        Twist::ReadsPastTheEnd => end += usize::cast_from(row + 1 == input.shape(0)),
        Twist::SkipsTheFirst => first += 1,
        Twist::ReadsTheNextRow => row += 1,
        Twist::WritesPastTheEnd => out[input.shape(0)] = 1f32,
        _ => {}
    }
    let mut sum = 0f32;
    for k in first..end {
        let at = if comptime!(twist == Twist::Backwards) { end - 1 - k } else { k };
        if row < input.shape(0) {
            sum += input[row * input.stride(0) + at * input.stride(1)];
        }
    }
    if comptime!(twist == Twist::AddsTheLastTwice) {
        sum += input[row * input.stride(0) + (end - 1) * input.stride(1)];
    }
    if comptime!(twist == Twist::AddsANan) {
        // A GPU's compiler may simplify 0 / 0 away, so the NaN is made from bits that it cannot see.
        sum += f32::reinterpret(0x7fc0_0000u32 * input.shape(2) as u32);
    }
    if comptime!(twist != Twist::LeavesOddRows) || CUBE_POS & 1 == 0 {
        let at = CUBE_POS * out.stride(0);
        out[at] = sum;
    }
}

pub fn sum_rows(launch: &Launch, twist: Twist) -> Result<(), Declined> {
    let cubes = CubeCount::Static(launch.lhs().shape()[0] as u32, 1, 1);
    let (input, out) = (launch.lhs().arg(), launch.out().arg());
    rows::launch(launch.client(), cubes, CubeDim::new_1d(1), input, out, twist);
    Ok(())
}

/// A small check on the simulator, as one device.
pub fn check<S>(problems: S, folder: &Desk) -> Check<S> {
    let check = Check::new(problems).backend(Backend::Sim).profile(Profile::Hopper);
    check.cases(16).regressions(folder.path("")).name("rows")
}

/// The outcome of a check on `wgsl`. Where there is no adapter, this says that the test is skipped.
#[expect(clippy::explicit_write, reason = "the harness hides what `eprintln!` prints")]
pub fn unless_no_adapter<C>(outcome: Outcome<C>) -> Option<Outcome<C>> {
    if outcome.error.as_ref().is_some_and(|error| error.contains("wgpu found no adapter")) {
        let test = std::thread::current().name().unwrap_or_default().to_string();
        writeln!(std::io::stderr(), "skipped, since wgpu has no adapter: {test}").unwrap();
        return None;
    }
    Some(outcome)
}

fn twisted_on_an_adapter(problem: impl Problem, twist: Twist) -> Option<Outcome> {
    let folder = Desk::new();
    let check = check(Just(problem), &folder).cases(1).backend(Backend::Wgsl);
    unless_no_adapter(check.outcome(|_, launch| sum_rows(launch, twist)))
}

fn twisted(problem: impl Problem, twist: Twist) -> Outcome {
    check(Just(problem), &Desk::new()).cases(1).outcome(|_, launch| sum_rows(launch, twist))
}

fn cause(outcome: &Outcome) -> Option<Cause> {
    outcome.failure.as_ref()?.judgement.mismatch.as_ref()?.cause.clone()
}

#[test]
fn a_read_past_the_end_of_a_buffer_reaches_the_margin() {
    let problem = Reduce::new(Op::Sum, 2, 3);
    let Some(outcome) = twisted_on_an_adapter(problem, Twist::ReadsPastTheEnd) else { return };
    assert_eq!(cause(&outcome), Some(Cause::PoisonRead), "{outcome}");
    let judgement = outcome.failure.unwrap().judgement;
    assert_eq!(judgement.verdict, Verdict::Mismatch);
    assert_eq!(judgement.hazards[0].kind, HazardKind::OutOfBounds, "the replay finds the read");
}

#[test]
fn a_nan_that_the_kernel_makes_is_not_put_down_to_poison() {
    let problem = Reduce::new(Op::Sum, 2, 3);
    let simulated = twisted(problem.clone(), Twist::AddsANan);
    let real = twisted_on_an_adapter(problem, Twist::AddsANan);
    for outcome in real.into_iter().chain([simulated]) {
        assert!(outcome.to_string().contains("is nan, and should be"), "{outcome}");
        assert_eq!(cause(&outcome), None, "{outcome}");
    }
}

#[test]
fn a_cause_is_named_if_it_gives_the_devices_values() {
    let found = |twist| cause(&twisted(Reduce::new(Op::Sum, 8, 5), twist));
    assert_eq!(found(Twist::None), None);
    assert_eq!(found(Twist::SkipsTheFirst), Some(Cause::TermsDropped { first: 0, count: 1 }));
    assert_eq!(found(Twist::AddsTheLastTwice), Some(Cause::TermsDoubled { first: 4, count: 1 }));
    assert!(matches!(found(Twist::ReadsTheNextRow), Some(Cause::OffByOne { dim: 0, by: 1, .. })));
}

#[test]
fn a_mismatch_gives_its_count_its_pattern_and_its_cause() {
    let mut outcome = twisted(Reduce::new(Op::Sum, 8, 5), Twist::LeavesOddRows);
    outcome.failure.as_mut().unwrap().file = Some("rows.toml".into());
    insta::assert_snapshot!("mismatch", outcome);
}

#[test]
fn a_write_into_a_margin_fails_although_every_cell_is_right() {
    let outcome = twisted(Reduce::new(Op::Sum, 2, 3), Twist::WritesPastTheEnd);
    assert!(outcome.to_string().contains("outside the output's cells, at offset 2"), "{outcome}");
}

#[test]
fn a_stated_schedule_holds_the_kernel_to_its_order_of_rounding() {
    let free = "format = 1\nop = 'sum'\nspace = 'm=16, k=9'\n\
                lhs = { dims = ['m', 'k'] }\nout = { dims = ['m'] }\n";
    let stated: Case = format!("{free}levels = 'leaf(m=1).cubes(m)'").parse().unwrap();
    assert!(twisted(free.parse::<Case>().unwrap(), Twist::Backwards).passed());
    assert!(twisted(stated.clone(), Twist::None).passed());
    let outcome = twisted(stated, Twist::Backwards);
    assert_eq!(cause(&outcome), None, "no listed cause reproduces a reversed order");
    assert_eq!(outcome.failure.unwrap().judgement.comparison, Some(Comparison::Modelled));
}

#[test]
fn a_launch_that_writes_nothing_never_ran() {
    let outcome = check(strategy::matmul(Types::F32), &Desk::new()).outcome(|_, _| Ok(()));
    assert_eq!(outcome.failure.unwrap().judgement.verdict, Verdict::NeverRan);
}

#[test]
fn declining_every_problem_is_no_pass() {
    let decline = |_: &_, _: &Launch| Err(Declined::new("too odd"));
    let outcome = check(strategy::matmul(Types::F32), &Desk::new()).outcome(decline);
    assert!(!outcome.passed() && outcome.failure.is_none());
    assert_eq!(outcome.reasons["too odd"], 16);
}

#[test]
fn a_failure_is_shrunk_saved_and_replayed_first() {
    let folder = Desk::new();
    let problems = (1..40usize, 1..40usize).prop_map(|(rows, length)| {
        let mut problem = Reduce::new(Op::Sum, rows, length);
        problem.data.layouts[0] = Layout::Pitched;
        problem
    });
    let faulty = |problem: &Reduce, launch: &Launch| {
        sum_rows(launch, if problem.length > 6 { Twist::SkipsTheFirst } else { Twist::None })
    };
    let failure = check(problems, &folder).outcome(faulty).failure.unwrap();
    assert_eq!(failure.case.space.sizes(), [1, 7, 1]);

    let harmless = || check(Just(Reduce::new(Op::Sum, 1, 1)), &folder);
    let replayed = harmless().outcome(faulty);
    let mended = harmless().outcome(|_, launch| sum_rows(launch, Twist::None));
    assert_eq!((replayed.cases(), replayed.passed()), (1, false));
    assert_eq!((mended.cases(), mended.passed()), (17, true));
    assert_eq!(entries(folder.path("")), [failure.file.unwrap()]);
}

#[test]
#[should_panic(expected = "tilecheck: 1 case on")]
fn run_panics_with_the_report() {
    let problems = Just(Reduce::new(Op::Sum, 2, 3));
    check(problems, &Desk::new()).run(|_, launch| sum_rows(launch, Twist::SkipsTheFirst));
}

/// Debian's lavapipe ends a loop after 65,535 steps, which is no fault of the kernel's.
#[test]
fn a_right_kernel_is_not_blamed_for_a_drivers_loop_limit() {
    let problem = Reduce::new(Op::Sum, 1, 70_000);
    let Some(outcome) = twisted_on_an_adapter(problem, Twist::None) else { return };
    let is_excused = outcome.reasons.keys().any(|reason| reason.contains("loop"));
    assert!(outcome.failure.is_none() && (outcome.passed() || is_excused), "{outcome}");
}

#[test]
fn a_wrong_sum_is_a_failure_however_near_or_far_past_the_loop_limit_it_is() {
    for length in [32_768, 70_000] {
        let problem = Reduce::new(Op::Sum, 1, length);
        let Some(outcome) = twisted_on_an_adapter(problem, Twist::SkipsTheFirst) else { return };
        assert_eq!(outcome.verdicts, [(Verdict::Mismatch, 1)].into(), "{outcome}");
    }
}
