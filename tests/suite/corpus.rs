//! The fuzz targets on stable Rust: their corpus, and some seeded inputs.

use tilecheck::generate::Draw;
use tilecheck_interp::refusal::{Refusal, projection};

use crate::support::{entries, project};
use crate::targets::{self, Check};

fn seeded(count: u64) -> impl Iterator<Item = Vec<u8>> {
    (0..count).map(|seed| {
        let mut draw = Draw::new(&[seed]);
        (0..200).map(|_| draw.any() as u8).collect()
    })
}

fn replay(name: &str, check: Check, count: u64) {
    let run = |bytes: &[u8]| check(bytes).unwrap_or_else(|failure| panic!("{failure}"));
    let corpus = entries(project("fuzz/corpus").join(name));
    assert!(corpus.iter().filter(|path| run(&std::fs::read(path).unwrap())).count() > 0);
    let valid = seeded(count).filter(|bytes| run(bytes)).count() as u64;
    assert!(100 * valid >= 30 * count, "only {valid} of {count} inputs are valid");
}

#[test]
fn validation() {
    replay("validation", targets::validation::check, 2000);
}

#[test]
fn laws() {
    replay("laws", targets::laws::check, 2000);
}

#[test]
fn partitioning() {
    replay("partitioning", targets::partitioning::check, 5000);
}

#[test]
fn schedules() {
    replay("schedules", targets::schedules::check, 100);
}

#[test]
fn case_files() {
    replay("case_files", targets::case_files::check, 2000);
}

#[test]
fn a_fault_planted_in_our_validator_is_found_and_printed_as_a_case() {
    let forgets_a_rule = |dims: &_, axes: &_, width| match projection::validate(dims, axes, width) {
        Err(Refusal::GatherInnermostNotInLines) if width == 4 => Ok(()),
        verdict => verdict,
    };
    let mut verdicts =
        seeded(2000).map(|bytes| targets::validation::against(forgets_a_rule, &bytes));
    let failure = verdicts.find_map(Result::err).unwrap();
    assert_eq!(failure.parse::<tilecheck::Case>().unwrap().lhs.width, 4);
}
