//! Each finding's case still fails, on the devices that need no GPU, and is given its own name.

use serde_json::Value;
use tilecheck::findings::{Class, Effect};

use super::Folder;
use crate::support::{Desk, read};

/// The folders whose cases `check` shows to fail within a second or so.
fn quick() -> impl Iterator<Item = Folder> {
    let shown = Folder::all().filter(|folder| folder.finding.case_text().is_some());
    shown.filter(|folder| !folder.header("Replay").contains("--timeout"))
}

/// Checks the cases of `folders` in one command, and gives each folder its result.
fn check(folders: Vec<Folder>, flags: &str) -> Vec<(Folder, Value)> {
    assert!(!folders.is_empty());
    let desk = Desk::new();
    let mut command = format!("check --json {flags}");
    for folder in &folders {
        desk.write(&format!("{}.toml", folder.name), read(folder.path("case.toml")));
        command += &format!(" {}.toml", folder.name);
    }
    let report = desk.run(&command).exits(1).json();
    let cases = report["cases"].as_array().unwrap();
    assert_eq!(cases.len(), folders.len());
    folders.into_iter().zip(cases.iter().cloned()).collect()
}

/// Whether a finding is a misuse that the DSL refuses by a panic.
fn is_a_refusal(folder: &Folder) -> bool {
    folder.finding.class == Class::Misuse && folder.finding.effect() == Effect::Panic
}

/// Asserts that a case failed as its finding says. A refusal that upstream adds fails this too.
fn assert_shows_its_finding(folder: &Folder, case: &Value) {
    let name = folder.name;
    assert_eq!(case["misprediction"], Value::Null, "{name}: {case}");
    if is_a_refusal(folder) {
        assert_eq!(case["verdict"], "refused", "{name}: {case}");
        return;
    }
    assert_eq!(case["known"], folder.finding.name, "{name}: {case}");
    if folder.finding.effect() == Effect::WrongValue {
        assert!(case["comparison"].is_string(), "{name} was compared with nothing: {case}");
    }
}

#[cfg(any(feature = "cpu", feature = "spirv"))]
fn replay(group: &str) {
    let folders = quick().filter(|folder| folder.header("Group") == group).collect();
    for (folder, case) in check(folders, &format!("--backend {group}")) {
        assert_shows_its_finding(&folder, &case);
    }
}

#[cfg(feature = "cpu")]
#[test]
fn each_finding_of_cpu_still_fails_and_is_named() {
    replay("cpu");
}

/// They fold across units, which the adapter may offer only in a build with `spirv`.
#[cfg(feature = "spirv")]
#[test]
fn each_finding_of_wgsl_still_fails_and_is_named() {
    replay("wgsl");
}

/// The findings that lie in a compiler or a driver, below the IR that the simulator runs.
const BELOW_THE_IR: [&str; 7] = [
    "cmma-cast-has-no-intrinsic",
    "cpu-masked-max-drops-terms",
    "gl-floor-of-a-negative",
    "idle-units-miss-the-fold",
    "lavapipe-loses-atomic-adds",
    "reduce-zeroes-under-its-writer",
    "spirv-shared-types-swapped",
];

#[cfg(feature = "sim")]
#[test]
fn each_finding_of_the_dsl_fails_on_the_simulator_and_is_named() {
    for (folder, case) in check(quick().collect(), "--backend sim") {
        if BELOW_THE_IR.contains(&folder.name) {
            assert_eq!(case["verdict"], "agree", "{}: {case}", folder.name);
        } else {
            assert_shows_its_finding(&folder, &case);
        }
    }
}

/// Cases that show a finding by another road than its own case does.
#[test]
fn other_forms_of_a_finding_are_recognised() {
    let unravelled_over_a_span = "op = 'sum-prod'\nspace = 'b=1, mb=1, m=2, k=1, n=2'\n\
        levels = 'leaf(n=2, mb=2, m=1, k=1).cubes(mb, n, m)'\nlhs = { dims = ['b', 'mb', 'm', 'k'] }\n\
        rhs = { dims = ['n', 'k'] }\nout = { dims = ['n', 'disjoint(2*mb + m)', 'b'] }";
    let lost_in_the_identity = "op = 'min'\nspace = 'm=1, n=2'\n\
        levels = 'leaf(m=1, n=1).walk().cubes(m, n).shared_by(2)'\n\
        lhs = { dims = ['m', 'n'] }\nout = { dims = ['m', 'n'] }\n\
        kernel = { accumulator = 'registers', accumulate_at = 0, combine = 'atomic' }";
    let stores_only_the_identity = "op = 'sum-prod'\nspace = 'm=dyn(1), k=dyn(1), n=dyn(1)'\n\
        levels = 'leaf(m=1, n=1, k=1).units(n=2, k=2).walk_every(k).cubes(n, m)'\n\
        lhs = { dims = ['m', 'k'] }\nrhs = { dims = ['k', 'n'] }\nout = { dims = ['m', 'n'] }";
    for case in [unravelled_over_a_span, lost_in_the_identity, stores_only_the_identity] {
        let desk = Desk::with_case(format!("format = 1\n{case}"));
        desk.run("check case.toml --backend sim").exits(1).says("known finding");
    }
}

/// Asserts that a case fails on the simulator, and is taken for `finding`.
#[track_caller]
fn assert_is_named(finding: &str, case: &str) {
    let desk = Desk::with_case(format!("format = 1\n{case}"));
    desk.run("check case.toml --backend sim").exits(1).says(&format!("known finding `{finding}`"));
}

#[test]
fn a_boundary_is_dropped_from_a_level_of_scales_too() {
    assert_is_named(
        "zero-boundary-dropped",
        "op = 'sum-prod'
         space = 'm=2, k=1, n=1'
         levels = 'leaf(m=1, n=1, k=1).walk_every(m)'
         lhs = { dims = ['m', 'k'], scales = [{ dims = ['m'], shape = [1], boundary = 'zero' }] }
         rhs = { dims = ['k', 'n'] }
         out = { dims = ['m', 'n'] }",
    );
}

#[test]
fn a_merged_box_is_copied_without_regard_to_its_order_of_axes() {
    assert_is_named(
        "copy-ignores-axis-order",
        "op = 'sum'
         space = 'm=2, n=2, k=1'
         levels = 'leaf(m=2, n=2, k=1).planes(k=1).cubes(m, n)'
         lhs = { dims = ['m', 'n', 'k'] }
         out = { dims = ['n', 'm'], axes = 'm, n' }
         kernel = { combine = 'shared-atomic' }",
    );
}

#[test]
fn a_ragged_tile_writes_past_the_box_of_a_bulk_store() {
    assert_is_named(
        "ragged-tile-reads-past-its-stage",
        "op = 'sum-prod'
         space = 'm=1, k=1, n=4'
         levels = 'leaf(m=2, n=1, k=1).walk_every(m, k)'
         lhs = { dims = ['m', 'k'] }
         rhs = { dims = ['k', 'n'] }
         out = { dims = ['m', 'n'], delivery = 'tma' }",
    );
}

#[test]
fn a_stage_of_a_stage_reads_its_widest_window() {
    assert_is_named(
        "stage-reads-its-widest-window",
        "op = 'sum'
         space = 'r=1, c=1'
         levels = 'leaf(c=1, r=2).walk(r=2).walk(c=1).walk_every(r, c)'
         lhs = { dims = ['(r + 2) / 3', 'c'], shape = [1, 1], stage = 1, stage_at = [0, 1, 2] }
         out = { dims = ['c'] }",
    );
}

#[test]
fn split_edge_parts_the_units_that_shuffle_a_stage_of_scales() {
    assert_is_named(
        "split-edge-folds-apart",
        "op = 'sum-prod'
         space = 'm=1, k=1, n=3'
         levels = 'leaf(m=1, n=2, k=1).units(n=2).walk_every(n).cubes(m)'
         rhs = { dims = ['k', 'n'] }
         out = { dims = ['m', 'n'] }
         kernel = { scale_at = 'leaf', block = { split_edge = true } }
         [lhs]
         dims = ['m', 'k']
         scales = [{ dims = ['m'], stage = 1, stage_at = 1, stage_layout = 'lines' }]",
    );
}
