//! The interpreter's parts held against each other, on drawn cases. None needs a device.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tilecheck::generate::{Draw, Kernel, Target, Tier};
use tilecheck::model::{Accumulator, BlockModel, HalfRounding, Op, Profile, Type};
use tilecheck::{Case, Family, Plan, explain, lint};
use tilecheck_interp::{Inputs, fast, fix, interpret};

use crate::support::matmul;
use crate::targets::schedules;

/// A case of a sweep on a device that has every feature.
pub fn drawn(seed: u64, family: Option<Family>) -> Case {
    let (target, mut draw) = (Target::everything(), Draw::new(&[seed]));
    let tier = if seed.is_multiple_of(4) { Tier::Static } else { Tier::Dynamic };
    let family = family.unwrap_or_else(|| target.family(&draw));
    Kernel::draw(family, tier, &target, &mut draw).unwrap().launch(&mut draw)
}

/// Judges this many schedules, from the seed `first` on, and gives how many were wrong.
fn wrong_among(schedules: u64, first: u64) -> u64 {
    let (mut judged, mut wrong) = (0, 0);
    for seed in first.. {
        // A spoilt schedule is often still right, so most that are right are passed over.
        let Some(case) = schedules::schedule(seed, 1 + seed % 5) else { continue };
        let right = Plan::new(&case).is_ok_and(|plan| lint(&plan).is_clean());
        if right && judged > 2 * wrong + 10 && !seed.is_multiple_of(4) {
            continue;
        }
        if let Some(is_wrong) = schedules::judge(&case).unwrap_or_else(|case| panic!("{case}")) {
            (judged, wrong) = (judged + 1, wrong + u64::from(is_wrong));
        }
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

#[test]
fn an_offered_fix_lints_clean() {
    let mut offered = 0;
    for case in (0..150).filter_map(|seed| schedules::schedule(seed, 2)) {
        let Ok(plan) = Plan::new(&case) else { continue };
        let found = lint(&plan);
        if let Some(fix) = fix::fix(&plan, &found).filter(|_| !found.is_clean()) {
            assert_eq!(schedules::judge(&fix.case), Ok(Some(false)));
            offered += 1;
        }
    }
    assert!(offered > 10, "only {offered} fixes were offered");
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
        let mut case = drawn(seed, None);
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
    assert!(fast_equals_checked(&matmul("m=203, n=141, k=77", levels, kernel).parse().unwrap()));
    let levels = "leaf(m=8, n=8, k=64).walk_every(k).cubes(m, n)";
    assert!(fast_equals_checked(&matmul("m=7, n=130, k=40000", levels, "").parse().unwrap()));
}

#[test]
fn explain_gives_the_value_that_the_whole_run_gives() {
    let mut cells = 0;
    for seed in 0..300 {
        let mut case = drawn(seed, None);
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
    for case in (0..300).map(|seed| drawn(seed, None)) {
        assert_eq!(case.to_string().parse::<Case>().unwrap(), case);
    }
}
