//! Property sweeps on the devices that are there, and faults planted to show that they can fail.

use cubecl::prelude::Client;
use serde_json::Value;
use tilecheck::generate::{Draw, Target};
use tilecheck::model::{Capabilities, Type};
use tilecheck::proptest::strategy::{Strategy, ValueTree};
use tilecheck::proptest::test_runner::TestRunner;
use tilecheck::{Case, Check, Family, Judgement, Verdict, strategy};
use tilecheck_kernels::{Buffers, Failure, General, Job, Kernel};

use crate::support::{BACKEND, Desk, read};

fn sweep(desk: &Desk, arguments: &str) -> Value {
    desk.run(&format!("sweep --json {arguments}")).exits(0).json()
}

#[test]
fn a_sweep_ends_with_no_new_failure() {
    let cases = if cfg!(feature = "cpu") { 4000 } else { 400 };
    let report = sweep(&Desk::new(), &format!("--backend $BACKEND --seed 1 --cases {cases}"));
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    assert_eq!(report["cases"], cases);
    assert!(2 * count(&report["comparisons"]["modelled"]) >= cases, "{}", report["comparisons"]);
    assert!(2 * count(&report["distinct_geometries"]) >= cases);
    assert_eq!(report["mispredictions"], serde_json::json!({}));
}

#[cfg(feature = "cpu")]
#[test]
fn a_sweep_of_wgsl_ends_with_no_new_failure() {
    assert_eq!(sweep(&Desk::new(), "--backend wgsl --seed 2 --cases 200")["cases"], 200);
}

#[test]
fn four_shards_merged_give_the_counts_of_the_whole_on_any_number_of_jobs() {
    let (desk, common) = (Desk::new(), "--backend $BACKEND --seed 3 --cases 150");
    let whole = sweep(&desk, &format!("{common} --jobs 3"));
    for shard in 1..=4 {
        let ran = desk.run(&format!("sweep {common} --jobs 1 --shard {shard}/4 --json"));
        desk.write(&format!("{shard}.json"), ran.stdout);
    }
    let merged = desk.run("merge ?.json --json --junit sweep.xml").exits(0).json();
    for (key, value) in whole.as_object().unwrap() {
        assert!(merged[key] == *value || ["seconds", "parts"].contains(&&**key), "{key} differs");
    }
    assert!(read(desk.path("sweep.xml")).contains("classname=\"tilecheck.family\""));
    desk.run("merge 1.json 2.json 4.json").exits(3).says("shard 3/4");
    desk.run("merge 1.json 1.json").exits(2).says("overlap");
}

/// The general kernel, launched on a case that differs from the one that it is checked against.
struct Altered(fn(&mut Case));

impl Kernel for Altered {
    fn scratch(&self, case: &Case) -> Result<Vec<tilecheck_kernels::Scratch>, Failure> {
        General.scratch(case)
    }

    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Result<u64, Failure> {
        let mut case = job.case.clone();
        self.0(&mut case);
        General.launch(client, &Job { case: &case, ..*job }, buffers)
    }
}

/// Sweeps a family on a kernel, and gives the judgement of the shrunk failure, which must be tiny.
fn catch(family: Family, kernel: &dyn Kernel) -> Judgement {
    let mut device = Capabilities::default();
    (device.plane, device.max_units, device.atomic_add) = (1, 1, vec![Type::F32]);
    let folder = Desk::new();
    let check = Check::new(strategy::cases(family, device)).backend(BACKEND);
    let check = check.shrink_time(std::time::Duration::from_secs(300));
    let outcome = check.regressions(folder.path("")).outcome_of(kernel);
    let failure = outcome.failure.as_ref().unwrap_or_else(|| panic!("it is missed: {outcome}"));
    assert!(failure.case.space.sizes().iter().all(|&size| size <= 4), "{}", failure.case);
    failure.judgement.clone()
}

#[test]
fn an_off_by_one_in_a_kernels_padding_is_caught_and_shrunk() {
    let padded_more = |case: &mut Case| {
        let padded = case.lhs.dims.iter_mut().filter(|map| map.offset.value < 0);
        padded.for_each(|map| map.offset.value -= 1);
    };
    assert!(catch(Family::Conv1d, &Altered(padded_more)).mismatch.is_some());
}

#[test]
fn an_off_by_one_in_the_interpreters_shares_is_caught_and_shrunk() {
    tilecheck_interp::schedule::plant_short_shares();
    assert_eq!(catch(Family::StreamK, &General).verdict, Verdict::WrongSchedule);
}

#[test]
fn shrinking_ends_whichever_cases_fail() {
    let mut runner = TestRunner::deterministic();
    let families = [Family::Conv1d, Family::Matmul, Family::StreamK, Family::Routed];
    for (family, passes_in_ten) in families.into_iter().flat_map(|each| [(each, 0), (each, 5)]) {
        let cases = strategy::cases(family, Target::everything().capabilities);
        let (mut tree, mut draw) = (cases.new_tree(&mut runner).unwrap(), Draw::new(&[0]));
        let step = |_: &u32| match draw.chance(10 * passes_in_ten) {
            true => tree.complicate() || tree.simplify(),
            false => tree.simplify(),
        };
        assert!((0..5000).take_while(step).count() < 5000, "{family}");
    }
}
