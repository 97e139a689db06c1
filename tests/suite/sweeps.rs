//! What a sweep draws and reports, and that a failure among drawn cases is shrunk.

use cubecl::prelude::Client;
use serde_json::{Value, json};
use tilecheck::generate::{Draw, Target};
use tilecheck::model::{Capabilities, Type};
use tilecheck::proptest::strategy::{Strategy, ValueTree};
use tilecheck::proptest::test_runner::TestRunner;
use tilecheck::{Case, CaseFile, Check, Family, Judgement, Verdict, strategy};
use tilecheck_kernels::{Buffers, Failure, General, Job, Kernel};

use crate::support::{BACKEND, Desk, read};

fn sweep(desk: &Desk, arguments: &str) -> Value {
    desk.run(&format!("sweep --json {arguments}")).exits(0).json()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Asserts that each family is either out of the device's reach, or has evidence.
#[track_caller]
fn has_evidence_for_all_that_it_runs(report: &Value) {
    let backend = &report["backends"][0];
    for family in Family::ALL.iter().map(|family| family.name()) {
        let why_not = backend["not_drawn"][family].as_str();
        let is_beyond_it = matches!(why_not, Some("no-matrix-instruction" | "no-way-to-combine"));
        let evidence = count(&backend["families"][family]["evidence"]);
        assert!(is_beyond_it || evidence > 0, "{family}: {backend}");
    }
}

#[test]
fn three_hundred_cases_give_evidence_for_every_family_and_seldom_meet_a_condition() {
    let desk = Desk::new();
    let report = sweep(&desk, "--backend sim --cases 300 --junit sweep.xml");
    assert_eq!(report["cases"], 300);
    assert_eq!(report["backends"][0]["not_drawn"], json!({}));
    has_evidence_for_all_that_it_runs(&report);
    assert!((1..=9).contains(&count(&report["met_a_condition"])), "{}", report["matched"]);
    assert!(count(&report["comparisons"]["modelled"]) >= 150, "{}", report["comparisons"]);
    assert!(count(&report["distinct_geometries"]) >= 150);
    assert_eq!(report["mispredictions"], json!({}));
    assert_eq!(report["no_longer_failing"], json!([]));
    let junit = read(desk.path("sweep.xml"));
    assert!(junit.contains("failures=\"0\" errors=\"0\""), "{junit}");
    assert!(junit.contains("agreed outside every condition on sim as hopper"));
}

#[test]
fn a_profile_decides_the_families_and_the_report_says_why_one_is_not_drawn() {
    let ran = Desk::new().run("sweep --backend sim --profile wave64 --cases 4").exits(0);
    ran.says("not drawn on sim as wave64, since the device has no matrix instruction: tensor-core");
}

#[test]
fn a_family_that_the_device_cannot_run_is_no_pass() {
    let ran = Desk::new().run("sweep --backend sim --profile webgpu --family tensor-core");
    ran.exits(3).says("no case was checked on sim as webgpu");
}

#[test]
#[ignore = "long: it compiles kernels on every real device"]
fn three_hundred_cases_give_evidence_for_every_family_on_each_real_device() {
    let desk = Desk::new();
    for backend in ["cpu", "wgsl"] {
        if desk.run(&format!("devices --backend {backend}")).code == Some(0) {
            let report = sweep(&desk, &format!("--backend {backend} --seed 2 --cases 300"));
            has_evidence_for_all_that_it_runs(&report);
        }
    }
}

#[test]
#[ignore = "long: 20,000 cases"]
fn at_most_three_cases_in_a_hundred_meet_a_condition() {
    let report = sweep(&Desk::new(), "--backend sim --seed 4 --cases 20000");
    assert!((100..=600).contains(&count(&report["met_a_condition"])), "{}", report["matched"]);
}

#[test]
fn a_finding_that_is_said_to_be_fixed_and_is_not_fails_the_sweep() {
    let desk = Desk::new();
    let fixed = "--backend sim --fixed one-block-for-many-tiles";
    let ran = desk.run(&format!("sweep {fixed} --family stream-k --cases 60 --shrink 0 --json"));
    let report = ran.exits(1).json();
    assert!(count(&report["matched_and_failed"]["one-block-for-many-tiles"]) > 0);
    let file = report["failures"][0]["file"].as_str().unwrap();
    let replayed = desk.run(&format!("check {file} {fixed} --json")).exits(1).json();
    assert_eq!(replayed["cases"][0]["known"], Value::Null);
}

#[test]
fn a_fix_that_no_case_tests_is_no_pass_and_an_alias_names_its_finding() {
    let alias = "--fixed ragged-store-in-longer-buffer";
    let ran = Desk::new().run(&format!("sweep --backend sim --cases 3 {alias}"));
    ran.exits(3).says("no case of `ragged-sum-in-longer-buffer` was checked");
    Desk::new().run("sweep --fixed min-plus-raged-k").exits(2).says("min-plus-ragged-k");
}

#[test]
fn an_unusable_folder_or_junit_file_is_found_before_the_sweep() {
    let desk = Desk::with_case("");
    let sweep = "sweep --backend sim --seconds 600";
    desk.run(&format!("{sweep} --out case.toml/failures")).exits(2).says("`--out`");
    desk.run(&format!("{sweep} --junit case.toml/sweep.xml")).exits(2).says("`--junit`");
    desk.run(&format!("{sweep} --junit .")).exits(2).says("`--junit`");
}

#[test]
fn a_failure_that_cannot_be_written_is_kept_in_the_report() {
    let desk = Desk::new();
    desk.write("tilecheck-failures", "");
    let failing = "--family stream-k --cases 40 --fixed one-block-for-many-tiles";
    let ran = desk.run(&format!("sweep --backend sim {failing} --json --junit sweep.xml"));
    let report = ran.exits(2).says("cannot write").json();
    assert_eq!(report["cases"], 40);
    CaseFile::parse(report["failures"][0]["unwritten"].as_str().unwrap(), None).unwrap();
    assert!(read(desk.path("sweep.xml")).contains("<failure"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_junit_file_that_fails_only_when_written_loses_no_report() {
    let ran = Desk::new().run("sweep --backend sim --cases 4 --json --junit /dev/full");
    assert_eq!(ran.exits(2).says("cannot write").json()["cases"], 4);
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
