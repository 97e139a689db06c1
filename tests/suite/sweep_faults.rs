//! Faults that are planted in the kernel of a whole sweep on the simulator, and what it makes of
//! them. Each worker is this test again, so it has the same fault.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use cubecl::prelude::*;
use serde_json::{Value, json};
use tilecheck::model::{Accumulator, Combine};
use tilecheck::{Case, CaseFile, Plan, findings};
use tilecheck_kernels::launch::{BufferSpec, Purpose};
use tilecheck_kernels::{Buffer, Buffers, Failure, General, Job, Kernel, Scratch};

use crate::support::{Desk, PROGRAM, entries, read};

const WORKER: &str = "TILECHECK_WORKER";

type Launched = Result<u64, Failure>;

/// The general kernel's memory, with another launch.
#[derive(Clone, Copy)]
struct Planted<'a>(&'a dyn Fn(&Client, &Job, &Buffers) -> Launched);

impl Kernel for Planted<'_> {
    fn scratch(&self, case: &Case) -> Result<Vec<Scratch>, Failure> {
        General.scratch(case)
    }

    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Launched {
        self.0(client, job, buffers)
    }
}

fn test_name() -> String {
    std::thread::current().name().unwrap().into()
}

/// The folder of the running test's files, which its workers can find too.
fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(test_name().replace("::", "-"))
}

/// How a sweep ended.
struct Swept {
    exit: u8,
    report: Value,
    junit: String,
}

impl Swept {
    #[track_caller]
    fn exits(self, exit: u8) -> Self {
        assert_eq!(self.exit, exit, "{}", self.junit);
        assert_eq!(self.junit.contains("<failure"), exit == 1, "{}", self.junit);
        assert!(exit != 3 || self.junit.contains("<error"), "{}", self.junit);
        self
    }

    /// Asserts that it failed, and that `holds` of each saved case, whose values or memory were wrong.
    #[track_caller]
    fn fails_only_where(self, holds: impl Fn(&Case) -> bool) {
        let swept = self.exits(1);
        assert_eq!(swept.report["mispredictions"], json!({}));
        for saved in swept.report["failures"].as_array().unwrap() {
            let file = CaseFile::open(saved["file"].as_str().unwrap()).unwrap();
            assert!(holds(file.plan().unwrap().case()), "{}", file.text());
            assert_ne!(saved["judgement"]["verdict"], "crash", "{}", file.text());
        }
    }
}

fn sweep(arguments: &str, launch: impl Fn(&Client, &Job, &Buffers) -> Launched) -> Swept {
    if std::env::var_os(WORKER).is_none() {
        drop(std::fs::remove_dir_all(folder()));
    }
    let junit = folder().join("sweep.xml");
    let mut flags: Vec<OsString> = arguments.split_whitespace().map(Into::into).collect();
    flags.extend(["--backend=sim".into(), "--jobs=1".into()]);
    flags.extend(["--out".into(), folder().into(), "--junit".into(), junit.clone().into()]);
    let rerun = vec![test_name().into(), "--exact".into(), "--nocapture".into()];
    let (exit, report) = tilecheck::cli::sweep_with(Planted(&launch), rerun, flags);
    Swept { exit, report, junit: read(junit) }
}

/// The first cases of a default sweep, so what fails these fails that. Every aim has a turn in them.
const FIRST_ROUND: &str = "--cases 64 --shrink 0";
/// More of them, with two kernels that are drawn to meet a condition.
const TWO_ROUNDS: &str = "--cases 130 --shrink 0";

#[cube(launch)]
fn misplace<T: Numeric>(out: &mut Tensor<T>, from: usize, to: usize, #[define(T)] _ty: ElemType) {
    out[to] = out[from];
}

/// Copies the output's element at one offset to another, after the launches so far.
fn copy_element(client: &Client, out: &Buffer, from: usize, to: usize) {
    let (cubes, cube) = (CubeCount::Static(1, 1, 1), CubeDim::new_1d(1));
    misplace::launch(client, cubes, cube, out.arg(), from, to, out.element());
}

fn last_offset(buffer: &Buffer) -> usize {
    buffer.shape().iter().zip(buffer.strides()).map(|(extent, stride)| (extent - 1) * stride).sum()
}

/// Launches a case of `combine` with scratch memory whose index along the first dimension is lost.
fn lose_an_index(combine: Combine, client: &Client, job: &Job, buffers: &Buffers) -> Launched {
    let mut buffers = buffers.clone();
    if job.case.kernel.combine == combine {
        let scratch = &buffers.scratch[0];
        let mut aliased =
            BufferSpec::dense("scratch", Purpose::Updated, scratch.element(), scratch.shape(), 0);
        if aliased.strides.len() > 1 {
            aliased.strides[0] = 0;
        }
        buffers.scratch[0] = Buffer::upload(client, aliased);
    }
    General.launch(client, job, &buffers)
}

#[test]
fn a_wrong_index_in_last_arrival_fails_a_default_sweep() {
    sweep(FIRST_ROUND, |client, job, buffers| {
        lose_an_index(Combine::LastArrival, client, job, buffers)
    })
    .fails_only_where(|case| case.kernel.combine == Combine::LastArrival);
}

#[test]
fn a_wrong_index_in_a_relay_fails_a_default_sweep() {
    sweep(FIRST_ROUND, |client, job, buffers| lose_an_index(Combine::Relay, client, job, buffers))
        .fails_only_where(|case| case.kernel.combine == Combine::Relay);
}

#[test]
fn a_wrong_index_in_a_promoted_drain_fails_a_default_sweep() {
    let is_drained = |case: &Case| {
        case.kernel.accumulator == Accumulator::Registers && case.kernel.combine == Combine::Store
    };
    let drains_its_last_cell_over_its_first = |client: &Client, job: &Job, buffers: &Buffers| {
        let hash = General.launch(client, job, buffers)?;
        if is_drained(job.case) {
            copy_element(client, &buffers.out, last_offset(&buffers.out), 0);
        }
        Ok(hash)
    };
    sweep(FIRST_ROUND, drains_its_last_cell_over_its_first).fails_only_where(is_drained);
}

/// Gives the names of the findings whose conditions a case meets on the simulator.
fn conditions() -> impl Fn(&Case) -> Vec<&'static str> {
    let mut devices = std::process::Command::new(PROGRAM);
    let listed = devices.args(["devices", "--backend=sim", "--json"]).env_remove(WORKER).output();
    let listed: Value = serde_json::from_slice(&listed.unwrap().stdout).unwrap();
    let device = serde_json::from_value(listed["devices"][0].clone()).unwrap();
    move |case| findings::matching(&Plan::new(case).unwrap(), &device).map(|it| it.name).collect()
}

#[test]
fn a_margin_write_under_a_findings_condition_fails_a_default_sweep() {
    let met = conditions();
    let writes_past_the_end = |client: &Client, job: &Job, buffers: &Buffers| {
        let hash = General.launch(client, job, buffers)?;
        if !met(job.case).is_empty() {
            copy_element(client, &buffers.out, 0, last_offset(&buffers.out) + 1);
        }
        Ok(hash)
    };
    sweep(TWO_ROUNDS, writes_past_the_end).fails_only_where(|case| !met(case).is_empty());
}

#[test]
fn a_panic_that_was_not_predicted_fails_the_sweep_and_is_shrunk() {
    let swept = sweep("--cases 8 --family matmul --shrink 1", |client, job, buffers| {
        assert!(job.case.space.sizes().iter().all(|&size| size == 1), "a new assertion");
        General.launch(client, job, buffers)
    });
    let swept = swept.exits(1);
    assert!(swept.junit.contains("unpredicted-refusal") && swept.junit.contains("a new assertion"));
    let failures = swept.report["failures"].as_array().unwrap();
    let shrunk = failures.iter().find_map(|saved| saved["shrunk"].as_str()).unwrap();
    let sizes = CaseFile::open(shrunk).unwrap().case().space.sizes();
    assert!(sizes.iter().product::<u64>() <= 4, "{sizes:?}");
}

#[test]
fn a_death_that_no_one_case_repeats_fails_the_sweep() {
    let swept = sweep("--cases 4 --family matmul", |client, job, buffers| {
        if job.index > 0 {
            std::process::abort();
        }
        General.launch(client, job, buffers)
    });
    let swept = swept.exits(1);
    assert_eq!(swept.report["verdicts"], json!({ "agree": 4 }));
    assert_eq!(swept.report["unexplained_deaths"], 1);
    assert!(swept.junit.contains("unexplained-death"));
}

#[test]
fn a_family_with_no_evidence_is_no_pass_and_for_shards_merge_decides() {
    let unsupported = |_: &Client, _: &Job, _: &Buffers| Err(Failure::Unsupported("none".into()));
    let shard = |index| sweep(&format!("--family pool --cases 64 --shard {index}/2"), unsupported);
    let shards = [1, 2].map(shard);
    let blind = "pool cases on sim as hopper agreed outside every finding's condition";
    let desk = Desk::new();
    for (index, shard) in shards.iter().enumerate() {
        assert!(shard.report["backends"][0]["families"]["pool"]["drawn"].as_u64() >= Some(20));
        assert!(!shard.report["gaps"].to_string().contains(blind));
        desk.write(&format!("{index}.json"), shard.report.to_string());
    }
    desk.run("merge 0.json 1.json --junit sweep.xml").exits(3).says(blind);
    assert!(read(desk.path("sweep.xml")).contains("pool has evidence on sim as hopper"));
}

/// A finding that upstream is taken to have fixed, by refusing its cases.
const NOW_REFUSED: &str = "one-block-for-many-tiles";

#[test]
fn a_sweep_says_that_a_finding_no_longer_fails() {
    let met = conditions();
    let swept =
        sweep("--family stream-k --cases 200 --reuse 1 --freely --shrink 0", |_, job, _| {
            assert!(!met(job.case).contains(&NOW_REFUSED), "an instance has several tiles");
            Err(Failure::Unsupported("the other cases do not matter".into()))
        });
    let report = swept.exits(1).report;
    assert_eq!(report["no_longer_failing"], json!([NOW_REFUSED]), "{}", report["matched"]);
}

#[test]
fn a_finding_that_is_fixed_by_a_refusal_passes_once_it_is_named() {
    let met = conditions();
    let arguments = format!("--family stream-k --cases 24 --fixed {NOW_REFUSED}");
    let swept = sweep(&arguments, |client, job, buffers| {
        assert!(!met(job.case).contains(&NOW_REFUSED), "an instance has several tiles");
        General.launch(client, job, buffers)
    });
    assert!(swept.exits(0).report["matched_and_passed"][NOW_REFUSED].as_u64() > Some(0));
}

#[cube(launch)]
fn slow_to_compile(out: &mut Tensor<u32>) {
    comptime!(std::thread::sleep(Duration::from_secs(3600)));
    out[0] = 0u32;
}

#[test]
fn a_slow_compilation_is_reported_once_and_fails_nothing() {
    let marker = folder().join("has been slow");
    let swept = sweep("--cases 12 --family matmul --timeout 3", |client, job, buffers| {
        if !marker.exists() {
            std::fs::create_dir_all(marker.parent().unwrap()).unwrap();
            std::fs::write(&marker, "").unwrap();
            let (cubes, cube) = (CubeCount::Static(1, 1, 1), CubeDim::new_1d(1));
            slow_to_compile::launch(client, cubes, cube, buffers.out.arg());
        }
        General.launch(client, job, buffers)
    });
    let swept = swept.exits(0);
    assert_eq!(swept.report["verdicts"], json!({ "agree": 11, "slow": 1 }));
    CaseFile::open(swept.report["slow"][0]["file"].as_str().unwrap()).unwrap();
    assert!(swept.junit.contains("slow cases"));
}

fn never_return() -> ! {
    loop {
        std::thread::sleep(Duration::from_secs(3600));
    }
}

#[test]
fn seconds_end_a_sweep_in_the_middle_of_a_launch() {
    let swept = sweep("--seconds 0.5 --timeout 200", |_, _, _| never_return());
    assert_eq!(swept.exits(3).report["verdicts"], json!({}));
}

#[test]
fn shrink_seconds_end_shrinking_in_the_middle_of_a_launch() {
    let folder = folder();
    let began = std::time::Instant::now();
    let swept = sweep("--cases 1 --shrink-seconds 0.5 --timeout 200", |_, _, _| {
        if entries(&folder).is_empty() { Ok(0) } else { never_return() }
    });
    assert!(began.elapsed() < Duration::from_secs(200), "it waited for the timeout");
    assert_eq!(swept.exits(1).report["failures"][0]["shrunk"], Value::Null);
}
