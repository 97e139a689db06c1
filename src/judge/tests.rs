//! Judges launches that no device made: each is the interpreter's output for a faulty twin of the
//! case, so every verdict and cause can be reached at will.

use std::time::Duration;

use tilecheck_interp::model::{Capabilities, Case, Profile, Tensor, Word};
use tilecheck_interp::{Plan, interpret};
use tilecheck_kernels::Backend;
use tilecheck_kernels::launch::{Change, Effort, Finished, Halt, Launched, Purpose};

use super::conclusion::judge_halt;
use super::observed::Observed;
use super::*;
use crate::probe::DeviceInfo;
use crate::symptom::Symptom;

/// Two cubes each add half of each row, atomically.
const SPLIT_SUM: &str = "op = 'sum'
    space = 'm=3, k=8'
    levels = 'leaf(m=1, k=4).cubes(m, k)'
    kernel = { combine = 'atomic' }
    lhs = { dims = ['m', 'k'] }
    out = { dims = ['m'] }";
/// A padded window, into a buffer that is one cell longer than the space.
const WINDOW: &str = "op = 'sum-prod'
    space = 'o=16, r=3'
    levels = 'leaf(o=1).cubes(o)'
    lhs = { dims = ['o + r - 1'], shape = [16], boundary = 'zero' }
    rhs = { dims = ['r'] }
    out = { dims = ['o'], shape = [17] }";

fn case(text: &str) -> Case {
    format!("format = 1\n{text}").parse().unwrap()
}

fn device() -> DeviceInfo {
    DeviceInfo {
        backend: Backend::Cpu,
        api: String::new(),
        adapter: String::new(),
        capabilities: Capabilities::default(),
        arithmetic: Profile::default(),
        modelled: true,
        plane_varies: false,
        notes: Vec::new(),
    }
}

fn prepare(text: &str, comparison: Option<Comparison>) -> PreparedCase {
    let device = device();
    PreparedCase::new(&case(text), &device, comparison, Oracle::Schedule).unwrap()
}

/// What a device gives that runs `twin` in place of the prepared case.
fn output_of(prepared: &PreparedCase, twin: &str) -> Vec<Word> {
    let plan = Plan::new(&case(twin)).unwrap();
    interpret(&plan, &prepared.inputs).unwrap().tensor.words().to_vec()
}

fn finished(words: &[Word]) -> Finished {
    let cells = words.iter().map(|word| word.0.into()).collect();
    Finished { outputs: vec![cells], changes: Vec::new(), kernel: 0 }
}

/// Judges one launch under each poison. `device` edits a right output, given what it held before.
fn observe(prepared: &PreparedCase, device: impl Fn(Poison, &mut [Word])) -> Observed<'_> {
    let mut observed = Observed::new(prepared);
    for poison in [Poison::Loud, Poison::Finite] {
        let before: Tensor = prepared.before(poison);
        let mut words = before.words().to_vec();
        for cell in (0..words.len()).filter(|&cell| prepared.point(cell as u64).is_some()) {
            words[cell] = prepared.expected.tensor.words()[cell];
        }
        device(poison, &mut words);
        observed.add(poison, before, Launched::from(Ok(finished(&words))));
    }
    observed
}

fn judge(prepared: &PreparedCase, device: impl Fn(Poison, &mut [Word])) -> Judgement {
    observe(prepared, device).judge(&[], Options { explains: true, ..Options::default() })
}

fn cause(judgement: Judgement) -> Option<Cause> {
    assert_eq!(judgement.verdict, Verdict::Mismatch);
    judgement.mismatch.unwrap().cause
}

/// The cause that is found when the device runs `twin` in place of [`WINDOW`].
fn cause_of_twin(twin: &str) -> Option<Cause> {
    let prepared = prepare(WINDOW, None);
    let found = output_of(&prepared, twin);
    cause(judge(&prepared, |_, words| words[..16].copy_from_slice(&found[..16])))
}

#[test]
fn a_right_output_agrees_and_has_no_symptom() {
    for text in [SPLIT_SUM, WINDOW] {
        let prepared = prepare(text, None);
        assert_eq!(judge(&prepared, |_, _| {}).verdict, Verdict::Agree);
        assert!(observe(&prepared, |_, _| {}).symptoms(&[]).is_empty());
    }
}

#[test]
fn a_scaled_sum_of_zero_has_either_sign_only_where_the_schedule_is_not_known() {
    let scaled = case(
        "op = 'sum'
         space = 'm=1, k=2'
         levels = 'leaf(m=1, k=2).cubes(m)'
         kernel = { accumulator = 'registers' }
         lhs = { dims = ['m', 'k'], values = [1, -1] }
         out = { dims = ['m'], scale = -1.0 }",
    );
    let verdict = |oracle, found: f32| {
        let prepared = PreparedCase::new(&scaled, &device(), None, oracle).unwrap();
        judge(&prepared, |_, words| words[0] = Word::from_f32(found)).verdict
    };
    assert_eq!(verdict(Oracle::Schedule, -0.0), Verdict::Agree);
    assert_eq!(verdict(Oracle::Schedule, 0.0), Verdict::Mismatch);
    assert_eq!(verdict(Oracle::Definition, 0.0), Verdict::Agree);
    assert_eq!(verdict(Oracle::Definition, 1.0), Verdict::Mismatch);
}

#[test]
fn a_lost_part_is_named() {
    let prepared = prepare(SPLIT_SUM, None);
    let second_half = prepared.expected.addends[&1][1];
    let judgement = judge(&prepared, |_, words| words[1] = second_half);
    assert_eq!(cause(judgement), Some(Cause::PartialLost));
}

#[test]
fn another_boundary_is_named() {
    let cause = cause_of_twin(&WINDOW.replace("'zero'", "'clamp'"));
    assert!(matches!(cause, Some(Cause::Edge { .. })), "{cause:?}");
}

#[test]
fn another_rounding_is_named() {
    let cause = cause_of_twin(&format!("{WINDOW}\narithmetic = {{ fused = false }}"));
    let how = "each product is rounded before it is added".into();
    assert_eq!(cause, Some(Cause::Rounding { how }));
}

#[test]
fn a_cell_outside_the_space_is_not_put_down_to_rounding() {
    let judgement = judge(&prepare(WINDOW, None), |_, words| words[16] = Word(0));
    assert_eq!(cause(judgement), Some(Cause::OutsideTheSpace));
}

#[test]
fn a_nan_is_put_down_to_poison_only_if_it_follows_the_poison() {
    let prepared = prepare(WINDOW, None);
    let nan = Word::from_f32(f32::NAN);
    assert_eq!(cause(judge(&prepared, |_, words| words[3] = nan)), None);
    let reads_poison = |poison, words: &mut [Word]| {
        words[3] = if poison == Poison::Loud { nan } else { Word::from_f32(-54_000.0) };
    };
    assert_eq!(cause(judge(&prepared, reads_poison)), Some(Cause::PoisonRead));
}

#[test]
fn two_launches_within_the_bound_must_still_give_the_same_bits() {
    let prepared = prepare(WINDOW, Some(Comparison::Bounded));
    assert_eq!(judge(&prepared, |_, words| words[3].0 ^= 1).verdict, Verdict::Agree);
    let unsteady =
        judge(&prepared, |poison, words| words[3].0 ^= u32::from(poison == Poison::Loud));
    assert_eq!(unsteady.verdict, Verdict::Mismatch);
    assert_eq!(unsteady.reason.unwrap(), "two launches gave different bits");
}

#[test]
fn a_cell_that_races_excuses_no_damage() {
    let prepared = prepare(&SPLIT_SUM.replace("'atomic'", "'store'"), None);
    assert!(!prepared.expected.unknown.is_empty());
    let mut damaging = finished(prepared.expected.tensor.words());
    damaging.changes.push(Change {
        buffer: 0,
        name: "lhs".into(),
        purpose: Purpose::Input,
        offset: 0,
    });
    let mut observed = Observed::new(&prepared);
    observed.add(Poison::Loud, prepared.before(Poison::Loud), Launched::from(Ok(damaging)));
    assert!(matches!(observed.symptoms(&[])[..], [Symptom::Damage(_)]));
    assert_eq!(observed.judge(&[], Options::default()).verdict, Verdict::Mismatch);
}

#[test]
fn only_the_general_kernel_is_blamed_for_what_a_backend_cannot_compile() {
    let halt = Halt::Uncompilable("no plane operations".into());
    assert_eq!(judge_halt(Oracle::Dsl, &halt).verdict, Verdict::Crash);
    assert_eq!(judge_halt(Oracle::Definition, &halt).verdict, Verdict::Unsupported);
}

/// A replay with this verdict, of a kernel whose one loop has `iterations` steps.
fn replayed(verdict: Verdict, iterations: u64) -> Judgement {
    let mut replay = Judgement::new(verdict, None);
    replay.effort = Some(Effort { steps: iterations, longest_loop: iterations });
    replay.blame = verdict.is_failure().then_some(Blame::Kernel);
    replay
}

#[test]
fn a_replay_says_whose_fault_a_mismatch_is() {
    let blame = |verdict| {
        let mut failure = Judgement::new(Verdict::Mismatch, None);
        replay::blame(&mut failure, &replayed(verdict, 1));
        failure.blame
    };
    assert_eq!(blame(Verdict::Agree), Some(Blame::CompilerOrDriver));
    assert_eq!(blame(Verdict::Hazard), Some(Blame::Kernel));
    assert_eq!(blame(Verdict::Unsupported), None);
}

#[test]
fn a_loop_limit_excuses_only_a_right_kernel_with_a_long_loop() {
    let verdict = |replay: Judgement, terms| {
        let mut failure = Judgement::new(Verdict::Mismatch, None);
        replay::excuse_loop_limit(&mut failure, &replay, 65_535, terms);
        failure.verdict
    };
    assert_eq!(verdict(replayed(Verdict::Agree, 70_000), 70_000), Verdict::Unsupported);
    assert_eq!(verdict(replayed(Verdict::Agree, 300), 70_000), Verdict::Mismatch);
    assert_eq!(verdict(replayed(Verdict::Mismatch, 70_000), 70_000), Verdict::Mismatch);
    assert_eq!(verdict(replayed(Verdict::Unsupported, 0), 32_768), Verdict::Mismatch);
    assert_eq!(verdict(replayed(Verdict::Unsupported, 0), 70_000), Verdict::Unsupported);
}

#[test]
fn a_timeout_is_slow_only_if_the_replay_ends_after_much_work() {
    let verdict = |replay: Judgement| {
        let mut failure = Judgement::new(Verdict::Timeout, None);
        replay::excuse_long_launch(&mut failure, &replay, Duration::from_secs(10));
        failure.verdict
    };
    assert_eq!(verdict(replayed(Verdict::Agree, 1 << 30)), Verdict::Slow);
    assert_eq!(verdict(replayed(Verdict::Agree, 100)), Verdict::Timeout);
    assert_eq!(verdict(replayed(Verdict::Timeout, 1 << 30)), Verdict::Timeout);
}

/// A contraction whose leaf sums `blocks` lines of four, the rhs's under scales.
fn scaled_lines(op: &str, blocks: u64) -> Case {
    case(&format!(
        "op = '{op}'
         space = 'm=1, n=2, kb={blocks}, ki=4'
         levels = 'leaf(m=1, n=1, kb={blocks}, ki=4).cubes(m, n)'
         lhs = {{ dims = ['m', 'kb', 'ki'], width = 4 }}
         rhs = {{ dims = ['n', 'kb', 'ki'], width = 4, scales = [{{ dims = ['kb'] }}] }}
         out = {{ dims = ['m', 'n'] }}"
    ))
}

fn comparison_on(device: &DeviceInfo, case: &Case) -> Comparison {
    PreparedCase::new(case, device, None, Oracle::Dsl).unwrap().comparison
}

#[test]
fn a_scale_that_a_compiler_may_fuse_is_given_exact_data_but_not_on_the_simulator() {
    let mut device = device();
    device.arithmetic.contracts = false;
    assert_eq!(comparison_on(&device, &scaled_lines("sum-prod", 2)), Comparison::Modelled);
    assert_eq!(comparison_on(&device, &scaled_lines("min-sum", 2)), Comparison::ExactData);
    device.backend = Backend::Sim;
    assert_eq!(comparison_on(&device, &scaled_lines("min-sum", 2)), Comparison::Modelled);
}

#[test]
fn lanes_of_two_terms_are_given_exact_data_where_a_compiler_regroups() {
    let mut device = device();
    device.arithmetic.literal = false;
    assert_eq!(comparison_on(&device, &scaled_lines("sum-prod", 2)), Comparison::ExactData);
    assert_eq!(comparison_on(&device, &scaled_lines("sum-prod", 3)), Comparison::Modelled);
}

#[test]
fn a_replayable_case_holds_its_generated_scales() {
    let prepared = PreparedCase::new(&scaled_lines("sum-prod", 2), &device(), None, Oracle::Dsl);
    let prepared = prepared.unwrap();
    let rhs = prepared.replayable().rhs.unwrap();
    assert_eq!(rhs.scales[0].values.as_ref(), Some(&prepared.inputs.scales(1)[0]));
}
