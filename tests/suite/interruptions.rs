//! A sweep that is interrupted reports what it has checked, and does not pass.
#![cfg(target_os = "linux")]

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Desk, Ran, entries, read};

/// Starts a long sweep, and sends `signal` to its process group once `is_under_way` holds of the
/// number of its workers.
fn interrupt(
    desk: &Desk,
    arguments: &str,
    signal: &str,
    is_under_way: impl Fn(usize) -> bool,
) -> Ran {
    let line =
        format!("exec tilecheck sweep --backend sim --seconds 600 --junit sweep.xml {arguments}");
    let mut command = desk.shell(&line);
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let sweep = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let workers = || {
        let tasks = entries(format!("/proc/{}/task", sweep.id()));
        let lists = tasks.iter().flat_map(|task| std::fs::read_to_string(task.join("children")));
        lists.map(|list| list.split_whitespace().count()).sum()
    };
    let began = Instant::now();
    while !is_under_way(workers()) && began.elapsed() < Duration::from_secs(200) {
        std::thread::sleep(Duration::from_millis(20));
    }
    desk.sh(&format!("kill -{signal} -- -{}", sweep.id())).exits(0);
    sweep.wait_with_output().unwrap().into()
}

#[test]
fn ctrl_c_and_sigterm_give_a_partial_report_that_merge_does_not_pass() {
    for signal in ["INT", "TERM"] {
        let desk = Desk::new();
        // The second worker starts with the first batches.
        let ran = interrupt(&desk, "--jobs 2 --json", signal, |workers| workers > 1).exits(3);
        assert_eq!(ran.json()["partial"], true);
        assert_eq!(ran.json()["new_failures"], 0);
        assert!(read(desk.path("sweep.xml")).contains("<error message=\"this report is partial"));
        desk.write("partial.json", ran.stdout);
        desk.run("merge partial.json").exits(3).says("partial");
    }
}

#[test]
fn an_interrupted_sweep_reports_the_failures_that_it_has_found() {
    let desk = Desk::new();
    let failing = "--jobs 1 --family stream-k --fixed one-block-for-many-tiles";
    let has_saved = |_| !entries(desk.path("tilecheck-failures")).is_empty();
    interrupt(&desk, failing, "INT", has_saved).exits(1).says("partial").says("new failure");
    assert!(read(desk.path("sweep.xml")).contains("<failure"));
}
