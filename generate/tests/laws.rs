//! The interpreter's parts held against each other, on drawn cases. None needs a device.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tilecheck_generate::law::Schedule;
use tilecheck_generate::{Draw, Target, law, sample};
use tilecheck_interp::model::{Accumulator, BlockModel, Case, HalfRounding, Op, Profile, Type};
use tilecheck_interp::{Inputs, Plan, explain, fast, interpret, lint};

/// A plain matrix product under these levels, with `rest` after its operands.
fn matmul(space: &str, levels: &str, rest: &str) -> Case {
    let text = format!(
        "format = 1\nop = 'sum-prod'\nspace = '{space}'\nlevels = '{levels}'\n\
         lhs.dims = ['m', 'k']\nrhs.dims = ['k', 'n']\nout.dims = ['m', 'n']\n{rest}\n"
    );
    text.parse().unwrap()
}

/// Judges this many schedules, from the seed `first` on, and gives how many were wrong.
fn wrong_among(schedules: u64, first: u64) -> u64 {
    let mut judged = 0;
    let mut wrong = 0;
    for seed in first.. {
        // A mutated schedule is often still right, so most that are right are passed over.
        let Some(case) = law::mutated(seed, 1 + seed % 5) else { continue };
        let right = Plan::new(&case).is_ok_and(|plan| lint(&plan).is_clean());
        if right && judged > 2 * wrong + 10 && !seed.is_multiple_of(4) {
            continue;
        }
        let schedule = law::check(&case).unwrap_or_else(|broken| panic!("# {broken}\n{case}"));
        judged += u64::from(schedule != Schedule::Undecided);
        wrong += u64::from(schedule == Schedule::Wrong);
        if judged == schedules {
            break;
        }
    }
    wrong
}

fn lint_equals_brute_force(judged: u64) {
    let wrong: u64 =
        (0..judged / 500).into_par_iter().map(|part| wrong_among(500, part << 20)).sum();
    println!("{judged} schedules, {wrong} of them wrong");
    assert!((40..=60).contains(&(100 * wrong / judged)), "{wrong} of {judged} are wrong");
}

#[test]
fn lint_and_brute_force_agree() {
    lint_equals_brute_force(500);
}

#[test]
#[ignore = "a long check"]
fn lint_and_brute_force_agree_on_100_000_schedules() {
    lint_equals_brute_force(100_000);
}

fn profile(seed: u64) -> Profile {
    let (mut profile, mut draw) = (Profile::default(), Draw::new(&[seed, 1]));
    (profile.fused, profile.subnormals) = (draw.chance(60), draw.chance(70));
    (profile.f16, profile.half_subnormals) = (draw.pick(&HalfRounding::ALL[..3]), draw.chance(70));
    for fragment in Target::everything().capabilities.fragments {
        let (instruction, input) = (fragment.instruction, fragment.input);
        let block = draw.pick(&[4, 8, 16]);
        profile.tensor_cores.push(BlockModel::new(instruction, input, Type::F32, block, 25));
    }
    profile
}

/// Whether the fast path takes a case. If it does, it must give the checked interpreter's bits.
fn fast_equals_checked(case: &Case) -> bool {
    let plan = Plan::new(case).unwrap();
    let inputs = Inputs::new(&plan).unwrap();
    let Some(quick) = fast::fast(&plan, &inputs).unwrap() else { return false };
    let checked = interpret(&plan, &inputs).unwrap();
    for (cell, (a, b)) in quick.tensor.words().iter().zip(checked.tensor.words()).enumerate() {
        assert!(a == b || a.f32().is_nan() && b.f32().is_nan(), "cell {cell} differs:\n{case}");
    }
    true
}

#[test]
fn the_fast_path_gives_the_checked_interpreters_bits() {
    let mut served = BTreeSet::new();
    for seed in 0..1500 {
        let mut case = sample(seed, None);
        case.arithmetic = Some(profile(seed));
        if fast_equals_checked(&case) {
            served.insert((case.kernel.accumulator, case.kernel.combine));
        }
    }
    assert!(
        served.len() >= 14 && served.iter().any(|kind| kind.0 == Accumulator::Mma),
        "{served:?}"
    );
}

#[test]
fn the_fast_path_gives_them_across_its_blocks_and_panels() {
    let kernel = "[kernel]\naccumulator = 'registers'\ncombine = 'last-arrival'";
    let levels = "leaf(m=128, n=128, k=8).walk_every(k).cubes(m, n).shared_by(7)";
    assert!(fast_equals_checked(&matmul("m=203, n=141, k=77", levels, kernel)));
    let levels = "leaf(m=8, n=8, k=64).walk_every(k).cubes(m, n)";
    assert!(fast_equals_checked(&matmul("m=7, n=130, k=40000", levels, "")));
}

#[test]
fn explain_gives_the_value_that_the_whole_run_gives() {
    let mut cells = 0;
    for seed in 0..300 {
        let mut case = sample(seed, None);
        case.arithmetic = Some(profile(seed));
        let plan = Plan::new(&case).unwrap();
        let output = interpret(&plan, &Inputs::new(&plan).unwrap()).unwrap();
        let cell = Draw::new(&[seed]).within(0..=plan.out.cells() - 1);
        let told = explain(&plan, &plan.out.unravel(cell)).unwrap();
        if let Some(value) = told.value.filter(|_| output.unknown.is_empty()) {
            let run = output.tensor.words()[cell as usize];
            assert!(value == run || value.f32().is_nan() && run.f32().is_nan(), "{cell}:\n{case}");
            cells += u64::from(case.op != Op::Copy);
        }
    }
    assert!(cells > 200);
}

#[test]
fn a_printed_case_reads_back_the_same() {
    for case in (0..300).map(|seed| sample(seed, None)) {
        assert_eq!(case.to_string().parse::<Case>().unwrap(), case);
    }
}
