//! The fuzz targets on stable Rust: their corpus, and some seeded inputs.

use tilecheck::generate::Draw;
use tilecheck::{Case, Plan};
use tilecheck_generate::feature::FEATURES;
use tilecheck_generate::law::mutated;
use tilecheck_interp::refusal::{Refusal, projection};

use crate::support::{entries, project};
use crate::targets::input::Input;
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

/// The features that keys of quantised, paged and staged operands give.
const KEYED_FEATURES: &str = "packed codebook stored-tiles scales outer-scales packed-scales \
    scale-at-sum scale-at-leaf output-scale paged within routed-walk block-stage padded-rows \
    swizzled-rows prefetch async-copy tma-load tma-store erased wgmma unit-copy copied-drain";

/// Checks that some valid case has each of the named features. It stops at the last that it needs.
fn assert_reached(names: &str, cases: impl Iterator<Item = Case>) {
    let feature = |name| FEATURES.iter().find(|(own, _)| *own == name).unwrap();
    let mut missing: Vec<_> = names.split(' ').map(feature).collect();
    for plan in cases.filter_map(|case| Plan::new(&case).ok()) {
        missing.retain(|(_, has_it)| !has_it(&plan));
        if missing.is_empty() {
            return;
        }
    }
    panic!("no case has {:?}", missing.iter().map(|(name, _)| name).collect::<Vec<_>>());
}

#[test]
fn valid_case_files_have_the_keys_of_quantised_paged_and_staged_operands() {
    let small = |bytes: Vec<u8>| targets::case_files::small_case(&mut Input::new(&bytes));
    assert_reached(KEYED_FEATURES, seeded(50_000).map(small));
}

#[test]
fn the_schedules_have_those_keys_and_the_merges_in_shared_memory() {
    let names =
        format!("{KEYED_FEATURES} restaged deep-mma shared-atomic shared-cyclic shared-slots");
    assert_reached(&names, (0..10_000).filter_map(|seed| mutated(seed, seed % 4)));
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
