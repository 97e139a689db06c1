//! The fixes that `lint` offers are right, are accepted by the DSL, and keep the author's design.

use rayon::prelude::*;
use tilecheck_generate::law::{self, Schedule};
use tilecheck_generate::{Draw, mutate};
use tilecheck_interp::fix::{Fix, fix};
use tilecheck_interp::{Plan, lint, refusal};

fn edits(op: &str, space: &str, levels: &str, rest: &str) -> Option<Vec<String>> {
    let text = format!(
        "format = 1\nop = '{op}'\nspace = '{space}'\nlevels = '{levels}'\n\
         lhs = {{ dims = ['i', 'j', 'r'] }}\nout = {{ dims = ['i', 'j'] }}\n{rest}"
    );
    let plan = Plan::new(&text.parse().unwrap()).unwrap();
    assert!(!lint(&plan).is_clean());
    fix(&plan, &lint(&plan)).map(|fix| fix.edits)
}

#[test]
fn a_split_is_given_a_combine_and_is_not_undone() {
    let found = edits("sum", "i=2, j=2, r=16", "leaf(r=2).walk(r=2).cubes(r)", "").unwrap();
    assert_eq!(found, ["set `combine = \"atomic\"`, so that the parts of a sum are combined"]);
}

#[test]
fn the_accumulator_is_moved_before_the_combine_is_swapped() {
    let kernel = "kernel = { accumulator = 'registers', accumulate_at = 2, combine = 'workspace' }";
    let found = edits("sum", "i=2, j=2, r=16", "leaf(r=2).walk(r=2).cubes(r)", kernel).unwrap();
    assert_eq!(found, ["set `accumulate_at = 1`, so that one accumulator holds the whole sum"]);
}

#[test]
fn two_mistakes_of_one_kind_get_two_edits() {
    let found = edits("sum", "i=4, j=6, r=2", "leaf(i=2, j=2).walk(i=1, j=2)", "").unwrap();
    assert_eq!(found, ["take 2 tiles of i, not 1", "take 3 tiles of j, not 2"]);
}

/// What became of a drawn schedule that one or two mistakes made wrong.
enum Mended {
    Not,
    Otherwise,
    AsItWas,
}

fn mend(seed: u64) -> Option<Mended> {
    let original = Plan::new(&law::mutated(seed, 0)?).ok().filter(|plan| lint(plan).is_clean())?;
    let mut draw = Draw::new(&[seed, 3]);
    let mut case = original.stated().clone();
    // Most changes leave a schedule right. Only one that makes the original wrong is a mistake.
    let mut mistakes = 0;
    for _ in 0..40 {
        let mut alone = original.stated().clone();
        let mut together = case.clone();
        mutate(&mut together, &mut draw.clone());
        mutate(&mut alone, &mut draw);
        let is_wrong = |case| Plan::new(case).is_ok_and(|plan| !lint(&plan).diagnoses.is_empty());
        if mistakes <= seed % 2 && together != case && is_wrong(&alone) && is_wrong(&together) {
            case = together;
            mistakes += 1;
        }
        if mistakes > seed % 2 {
            break;
        }
    }
    if mistakes <= seed % 2 {
        return None;
    }
    let plan = Plan::new(&case).unwrap();
    let Some(Fix { case: fixed, .. }) = fix(&plan, &lint(&plan)) else {
        return Some(Mended::Not);
    };
    assert_ne!(law::check(&fixed), Ok(Schedule::Wrong), "{seed}:\n{fixed}");
    let fixed = Plan::new(&fixed).unwrap();
    assert!(lint(&fixed).is_clean() && refusal::predict(&fixed).is_none(), "{seed}:\n{case}");
    Some(if fixed.case() == original.case() { Mended::AsItWas } else { Mended::Otherwise })
}

/// The share of this many wrong schedules that get a fix, in hundredths.
fn share_with_a_fix(schedules: u64) -> u64 {
    let mended: Vec<_> = (0..schedules)
        .into_par_iter()
        .filter_map(|index| (0..).find_map(|attempt| mend(index + (attempt << 32))))
        .collect();
    let fixed = mended.iter().filter(|it| !matches!(it, Mended::Not)).count() as u64;
    let restored = mended.iter().filter(|it| matches!(it, Mended::AsItWas)).count();
    println!("{schedules} wrong schedules: {fixed} get a fix, and {restored} are restored");
    100 * fixed / schedules
}

#[test]
fn most_wrong_schedules_get_a_fix_that_is_right_and_accepted() {
    assert!(share_with_a_fix(100) >= 90);
}

#[test]
#[ignore = "a long check"]
fn nine_in_ten_of_1_000_wrong_schedules_get_such_a_fix() {
    assert!(share_with_a_fix(1000) >= 90);
}
