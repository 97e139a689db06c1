//! The generators reach every feature that `docs/coverage.md` names, and cross them as it says.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tilecheck_generate::feature::{self, FEATURES};
use tilecheck_generate::sample;
use tilecheck_interp::Plan;

/// The features of each of some drawn cases.
fn feature_sets(cases: u64) -> BTreeSet<u128> {
    let features = |seed| feature::of(&Plan::new(&sample(seed, None)).unwrap());
    (0..cases).into_par_iter().map(features).collect()
}

/// The rows of the tables under a heading, with the words between backticks in each cell.
fn rows(heading: &str) -> Vec<Vec<Vec<String>>> {
    let page = include_str!("../../docs/coverage.md");
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let quoted = |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect();
    let rows = section.lines().filter_map(|line| line.strip_prefix('|'));
    rows.map(|row| row.split('|').map(quoted).collect()).collect()
}

#[test]
fn every_feature_is_drawn_and_every_one_in_the_map_exists() {
    let reached: BTreeSet<_> = feature_sets(3000).into_iter().flat_map(feature::names).collect();
    let missed: Vec<_> = FEATURES.iter().filter(|(name, _)| !reached.contains(name)).collect();
    assert!(missed.is_empty(), "{missed:?}");
    let mapped: BTreeSet<_> =
        rows("Upstream's tests").into_iter().flat_map(|row| row[1].clone()).collect();
    assert!(mapped.len() > 30);
    for name in mapped {
        assert!(reached.contains(&*name), "`{name}` is no feature");
    }
}

#[test]
#[ignore = "a long check"]
fn every_pair_of_features_is_drawn_or_is_listed_with_its_reason() {
    let mut partners = vec![0; FEATURES.len()];
    for set in feature_sets(200_000) {
        let members = partners.iter_mut().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
        members.for_each(|(_, partners)| *partners |= set);
    }
    let listed = rows("Pairs");
    let is_listed = |a: &str, b: &str| {
        let has = |cell: &[String], name| cell.iter().any(|each| each == name);
        listed
            .iter()
            .any(|row| has(&row[0], a) && has(&row[1], b) || has(&row[0], b) && has(&row[1], a))
    };
    let mut wrong = Vec::new();
    for (bit, (a, _)) in FEATURES.iter().enumerate() {
        for (other, (b, _)) in FEATURES.iter().enumerate().skip(bit + 1) {
            match (partners[bit] >> other & 1 == 1, is_listed(a, b)) {
                (true, true) => wrong.push(format!("{a} + {b} is listed, and is drawn")),
                (false, false) => wrong.push(format!("{a} + {b} is never drawn")),
                _ => {}
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
