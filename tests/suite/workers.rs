//! Workers that die or hang, and parents that are killed, lose no failure.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use tilecheck::problem::Reduce;
use tilecheck::proptest::prelude::Strategy;
use tilecheck::{CaseFile, Op, Verdict};

use crate::library::{Twist, check, sum_rows};
use crate::support::{Desk, entries, read};

/// Checks a kernel whose host code calls `disaster` on rows longer than 2.
fn survive(timeout: u64, disaster: fn()) -> tilecheck::Judgement {
    let folder = Desk::new();
    let problems = (1..9usize).prop_map(|length| Reduce::new(Op::Sum, 1, length));
    let check = check(problems, &folder).timeout(Duration::from_secs(timeout));
    let outcome = check.outcome(|problem, launch| {
        if problem.length > 2 {
            disaster();
        }
        sum_rows(launch, Twist::None)
    });
    let failure = outcome.failure.unwrap();
    let saved = CaseFile::open(failure.file.unwrap()).unwrap();
    assert_eq!(saved.case().space.sizes(), [1, 3, 1]);
    failure.judgement
}

#[test]
fn an_abort_is_a_crash_that_is_shrunk_and_saved() {
    let judgement = survive(120, || std::process::abort());
    assert_eq!(judgement.verdict, Verdict::Crash);
    assert!(judgement.reason.unwrap().contains("SIGABRT"));
}

#[test]
fn a_panic_is_a_crash_with_its_message() {
    assert!(survive(120, || panic!("no such tile")).reason.unwrap().contains("no such tile"));
}

#[test]
fn a_hang_is_a_timeout_that_is_shrunk_and_saved() {
    assert_eq!(survive(2, || std::thread::sleep(Duration::MAX)).verdict, Verdict::Timeout);
}

/// Waits for `found` to give something.
#[track_caller]
fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match found() {
            Some(value) => return value,
            None => assert!(start.elapsed().as_secs() < 200, "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A sweep of one job, whose worker is sent signals.
#[cfg(target_os = "linux")]
struct Sweep(Desk, Child);

#[cfg(target_os = "linux")]
impl Sweep {
    fn start(arguments: &str) -> Self {
        let desk = Desk::new();
        // Tests that are started in the background inherit an ignored Ctrl-C.
        let start = "exec env --default-signal=INT tilecheck";
        let line = format!("{start} sweep --backend $BACKEND --jobs 1 --json {arguments}");
        let child = desk.shell(&line).stdout(Stdio::piped()).spawn().unwrap();
        Self(desk, child)
    }

    fn workers(&self) -> Vec<String> {
        let children = |task: std::path::PathBuf| std::fs::read_to_string(task.join("children"));
        let lists = entries(format!("/proc/{}/task", self.1.id())).into_iter().flat_map(children);
        lists.collect::<String>().split_whitespace().map(String::from).collect()
    }

    /// Signals each worker, a while after it appears, until a failure is on disk.
    fn harass(&self, signal: &str) -> std::path::PathBuf {
        eventually(|| {
            let is_case =
                |path: &_| std::path::Path::extension(path).is_some_and(|it| it == "toml");
            let saved =
                entries(self.0.path("tilecheck-failures")).into_iter().find(|it| is_case(it));
            if saved.is_none() {
                self.0.sh(&format!("kill -{signal} {}", self.workers().join(" ")));
                std::thread::sleep(Duration::from_millis(300));
            }
            saved
        })
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_worker_costs_a_case_and_not_the_sweep() {
    let sweep = Sweep::start("--cases 40 --reuse 1 --shrink 0");
    let saved = sweep.harass("SEGV");
    let ran = crate::support::Ran::from(sweep.1.wait_with_output().unwrap()).exits(1);
    assert_eq!(ran.json()["cases"], 40);
    assert!(ran.json()["verdicts"]["crash"].as_u64() > Some(0));
    assert!(read(saved).starts_with("# crash"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_parent_leaves_its_failures_whole_and_no_worker() {
    for signal in ["KILL", "INT"] {
        let sweep = Sweep::start("--seconds 600 --reuse 1");
        let saved = sweep.harass("KILL");
        let workers = eventually(|| Some(sweep.workers()).filter(|workers| !workers.is_empty()));
        sweep.0.sh(&format!("kill -{signal} {}", sweep.1.id())).exits(0);
        // An interrupted sweep prints its report, which may be more than a pipe holds.
        sweep.1.wait_with_output().unwrap();
        let state = |pid| std::fs::read_to_string(format!("/proc/{pid}/stat"));
        let gone = |pid| state(pid).map_or(true, |state| state.contains(") Z "));
        eventually(|| workers.iter().all(gone).then_some(()));
        assert!(CaseFile::open(saved).unwrap().case().lhs.values.is_some());
    }
}

/// On Debian's lavapipe some of these kernels crash the driver. Elsewhere none may.
#[cfg(feature = "spirv")]
#[test]
fn a_sweep_of_spirv_finishes_whatever_the_driver_does() {
    let ran = Desk::new().run("sweep --backend spirv --cases 30 --shrink 0 --json");
    let count = |key| ran.json()[key].as_u64().unwrap();
    assert_eq!(count("cases") + count("skipped"), 30);
}
