//! The generators reach every feature, every aim, and every pair of features that can meet.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tilecheck_generate::feature::{self, FEATURES};
use tilecheck_generate::{Draw, DrawnKernel, FeatureSet, Route, Target, Tier, sample};
use tilecheck_interp::Plan;

use crate::exclusions::{BY_DEFINITION, BY_THE_DSL, BY_TILECHECK, Exclusion};

fn feature_sets(cases: u64) -> BTreeSet<FeatureSet> {
    let features = |seed| FeatureSet::of(&Plan::new(&sample(seed, None)).unwrap());
    (0..cases).into_par_iter().map(features).collect()
}

fn drawn_features() -> impl Iterator<Item = &'static str> {
    FEATURES.iter().map(|&(name, _)| name).filter(|name| feature::is_drawn(name))
}

fn exclusions() -> impl Iterator<Item = &'static Exclusion> {
    [BY_DEFINITION, BY_THE_DSL, BY_TILECHECK].into_iter().flatten()
}

/// The reason that is listed for two features never to meet.
fn exclusion(a: &str, b: &str) -> Option<&'static str> {
    let lists = |list: &str, name| list.split(' ').any(|each| each == name);
    let separates = |rule: &Exclusion, a, b| lists(rule.these, a) && lists(rule.those, b);
    let rule = exclusions().find(|rule| separates(rule, a, b) || separates(rule, b, a))?;
    Some(rule.because)
}

#[test]
fn every_feature_is_drawn() {
    let reached: BTreeSet<_> = feature_sets(3000).iter().flat_map(FeatureSet::names).collect();
    assert_eq!(reached, drawn_features().collect());
}

#[test]
fn every_exclusion_names_features() {
    for rule in exclusions() {
        for name in rule.these.split(' ').chain(rule.those.split(' ')) {
            assert!(drawn_features().any(|known| known == name), "`{name}` is no feature");
        }
    }
}

#[test]
#[ignore = "a long check"]
fn every_pair_of_features_is_drawn_or_is_listed_with_its_reason() {
    let mut drawn_pairs = BTreeSet::new();
    for set in feature_sets(200_000) {
        let indices: Vec<_> = set.indices().collect();
        for (place, &a) in indices.iter().enumerate() {
            drawn_pairs.extend(indices[place + 1..].iter().map(|&b| (a, b)));
        }
    }
    let mut wrong = Vec::new();
    for (first, (a, _)) in FEATURES.iter().enumerate() {
        for (second, (b, _)) in FEATURES.iter().enumerate().skip(first + 1) {
            if !feature::is_drawn(a) || !feature::is_drawn(b) {
                continue;
            }
            match (drawn_pairs.contains(&(first, second)), exclusion(a, b)) {
                (true, Some(why)) => wrong.push(format!("{a} + {b} is drawn, though: {why}")),
                (false, None) => wrong.push(format!("{a} + {b} is never drawn")),
                (true, None) | (false, Some(_)) => {}
            }
        }
    }
    println!("{} pairs are drawn", drawn_pairs.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Devices like a GPU, like WebGPU's least, and like the CPU backend on two cores.
fn targets() -> [Target; 3] {
    let mut cpu = Target::default();
    cpu.capabilities.atomic_add = cpu.capabilities.types.clone();
    cpu.capabilities.max_units = 2;
    cpu.capabilities.plane = 1;
    cpu.capabilities.plane_sync = true;
    cpu.arithmetic.plane = 1;
    [Target::everything(), Target::default(), cpu]
}

#[test]
fn every_aim_of_a_device_gives_a_kernel() {
    for target in targets() {
        for aim in target.aims() {
            for (seed, tier) in (0..).zip([Tier::Dynamic, Tier::Static]) {
                let kernel = DrawnKernel::draw(aim, tier, &target, &mut Draw::new(&[seed]));
                assert_eq!(kernel.map(|kernel| kernel.family), Some(aim.family), "{aim:?}");
            }
        }
    }
}

#[test]
fn every_launch_of_a_kernel_drawn_for_a_route_takes_it() {
    let target = Target::everything();
    for &route in Route::ALL {
        for seed in 0..20 {
            let mut draw = Draw::new(&[seed]);
            let kernel = DrawnKernel::draw(route, Tier::Dynamic, &target, &mut draw).unwrap();
            let mut launches = (0..6).map(|_| Plan::new(&kernel.launch(&mut draw)).unwrap());
            assert!(launches.all(|plan| route.is_taken_by(&plan)), "{route}, seed {seed}");
        }
    }
}
