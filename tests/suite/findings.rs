//! Each recorded finding has a folder, and each that needs no GPU is replayed.

use tilecheck::findings;

use crate::support::{Desk, entries, project, read};

const REPLAY: &str = "# Replay: ";

/// The name of each finding that `check` knows, and the command that its case file gives.
fn replays() -> impl Iterator<Item = (&'static str, String)> {
    findings::all().map(|finding| {
        let case = read(project("findings").join(finding.name).join("case.toml"));
        (finding.name, case.lines().find_map(|line| line.strip_prefix(REPLAY)).unwrap().into())
    })
}

fn replay(ending: &str) {
    let mut replayed = 0;
    for (name, command) in replays().filter(|(_, command)| command.ends_with(ending)) {
        let desk = Desk::with_case(read(project("findings").join(name).join("case.toml")));
        let case = &desk.sh(&format!("{command} --json")).exits(1).json()["cases"][0];
        assert_eq!(case["known"], name, "{case}");
        replayed += 1;
    }
    assert!(replayed > 0);
}

#[cfg(feature = "cpu")]
#[test]
fn each_finding_of_cpu_still_fails_and_is_named() {
    replay("--backend cpu");
}

/// They fold across units, which the adapter may offer only in a build with `spirv`.
#[cfg(feature = "spirv")]
#[test]
fn each_finding_of_wgsl_still_fails_and_is_named() {
    replay("--backend wgsl");
}

#[test]
fn each_finding_that_needs_a_gpu_meets_its_own_condition() {
    let report = read(project("tests/format-1/sweep.json"));
    let mut device =
        serde_json::from_str::<serde_json::Value>(&report).unwrap()["devices"][0].take();
    let mut met = 0;
    for (name, command) in replays() {
        let Some(command) = command.strip_suffix(" # needs a GPU") else { continue };
        device["backend"] = command.rsplit(' ').next().into();
        let file = tilecheck::CaseFile::open(project("findings").join(name).join("case.toml"));
        let (plan, device) =
            (file.unwrap().plan().unwrap(), serde_json::from_value(device.clone()));
        assert!(
            findings::matching(&plan, &device.unwrap()).any(|each| each.name == name),
            "{name}"
        );
        met += 1;
    }
    assert!(met > 0);
}

#[test]
fn each_finding_has_a_case_a_test_and_a_row() {
    let (table, tests) = (read(project("findings/README.md")), read(project("findings/main.rs")));
    let cubek = read(project("findings/cubek.rs"));
    let folders = entries(project("findings")).into_iter().filter(|path| path.is_dir());
    for folder in folders {
        let name = folder.file_name().unwrap().to_str().unwrap();
        assert!(replays().any(|(known, _)| known == name) || name.starts_with("cubek-"), "{name}");
        assert!(table.contains(&format!("[`{name}`]({name})")), "{name} has no row");
        assert!(format!("{tests}{cubek}").contains(&format!("\"{name}/test.rs\"")), "{name}");
        tilecheck::CaseFile::open(folder.join("case.toml")).unwrap().plan().unwrap();
    }
}
