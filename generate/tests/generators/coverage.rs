//! The generators reach every feature, every aim, and every pair of features that can meet.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tilecheck_generate::feature::{self, FEATURES};
use tilecheck_generate::{Draw, DrawnKernel, Family, FeatureSet, Route, Target, Tier, sample};
use tilecheck_interp::Plan;
use tilecheck_interp::model::Field;

use crate::exclusions::{BY_DEFINITION, BY_THE_DSL, BY_TILECHECK, Exclusion};
use crate::upstream::{FILES, TestFile};

fn feature_sets(cases: u64) -> BTreeSet<FeatureSet> {
    let features = |seed| FeatureSet::of(&Plan::new(&sample(seed, None)).unwrap());
    (0..cases).into_par_iter().map(features).collect()
}

/// Those of some lists of features that no drawn case has all of. Half of the cases are of any
/// family, and half are of those that favour the rarer features.
fn never_drawn(mut lists: Vec<&'static str>) -> Vec<&'static str> {
    const ROUND: u64 = 200;
    let favoured = [Family::Scaled, Family::Paged, Family::Scaled, Family::TensorCore];
    let features = |seed: u64| {
        let family = favoured.get(seed as usize % (2 * favoured.len())).copied();
        let set = FeatureSet::of(&Plan::new(&sample(seed, family)).unwrap());
        set.names().collect::<BTreeSet<_>>()
    };
    for first in (0..20_000).step_by(ROUND as usize) {
        let drawn: Vec<_> = (first..first + ROUND).into_par_iter().map(features).collect();
        lists
            .retain(|list| !drawn.iter().any(|set| list.split(' ').all(|name| set.contains(name))));
        if lists.is_empty() {
            break;
        }
    }
    lists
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
fn every_feature_is_drawn_and_so_is_what_upstreams_stated_tests_use_together() {
    let upstreams = FILES.iter().flat_map(|file| file.uses).copied();
    assert_eq!(never_drawn(drawn_features().chain(upstreams).collect()), [""; 0]);
    assert!(FILES.iter().all(|file| file.uses.is_empty() == (file.stated() == 0)));
}

fn row(file: &TestFile) -> String {
    let lacking: Vec<_> =
        file.lacking.iter().map(|(tests, what)| format!("{what} ({tests})")).collect();
    format!(
        "| `{}` | {} | {} | {} |\n",
        file.name,
        file.counted(),
        file.stated(),
        lacking.join(". ")
    )
}

/// Set `TILECHECK_BLESS=1` to write the table again.
#[test]
fn the_manual_gives_the_counts_of_upstreams_tests() {
    const START: &str =
        "<!-- This table is written from generate/tests/generators/upstream.rs. -->\n\n";
    let sum = |count: fn(&TestFile) -> u32| FILES.iter().map(count).sum::<u32>();
    let rows: String = FILES.iter().filter(|file| file.counted() > 0).map(row).collect();
    let table = format!(
        "| File | Tests | Stated | The rest need |\n|---|---|---|---|\n{rows}| **All** | **{}** | **{}** | |",
        sum(TestFile::counted),
        sum(TestFile::stated)
    );

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/coverage.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once(START).unwrap();
    let (written, after) = rest.split_once("\n\n").unwrap();
    if std::env::var_os("TILECHECK_BLESS").is_some() {
        std::fs::write(path, format!("{before}{START}{table}\n\n{after}")).unwrap();
    } else {
        assert_eq!(written, table);
    }
}

#[test]
fn scaled_cases_have_every_field_and_paged_cases_have_pages() {
    let mut fields = BTreeSet::new();
    for seed in 0..400 {
        let case = sample(seed, Some(Family::Scaled));
        let mut inputs = case.inputs().map(|(_, input)| input);
        fields.extend(inputs.clone().filter_map(|input| input.packed));
        assert!(inputs.any(|input| input.packed.is_some() || !input.scales.is_empty()), "{case}");
    }
    assert!(fields.iter().eq(Field::ALL), "{fields:?}");
    for case in (0..100).map(|seed| sample(seed, Some(Family::Paged))) {
        assert!(case.inputs().any(|(_, input)| input.pages.is_some()), "{case}");
    }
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
    // The features from this one on are rare, so two of them may fail to meet by chance alone.
    let first_rare = FEATURES.iter().position(|&(name, _)| name == "wide-lines").unwrap();
    let mut wrong = Vec::new();
    for (first, (a, _)) in FEATURES.iter().enumerate() {
        for (second, (b, _)) in FEATURES.iter().enumerate().skip(first + 1) {
            if !feature::is_drawn(a) || !feature::is_drawn(b) {
                continue;
            }
            match (drawn_pairs.contains(&(first, second)), exclusion(a, b)) {
                (true, Some(why)) => wrong.push(format!("{a} + {b} is drawn, though: {why}")),
                (false, None) if second < first_rare => {
                    wrong.push(format!("{a} + {b} is never drawn"))
                }
                (true, None) | (false, _) => {}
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
