//! Snapshots of every kind of report.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use tilecheck::{CaseFile, Kind, lint};

use crate::support::{CONV, Desk, entries, matmul, project, read};

/// Each file of `tests/wrong` is named for its first diagnosis.
#[test]
fn each_kind_of_wrong_schedule_gets_its_report() {
    let mut seen = BTreeSet::new();
    for path in entries(project("tests/wrong")) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let kind = lint(&CaseFile::open(&path).unwrap().plan().unwrap()).kinds()[0];
        assert!(name.starts_with(kind.name()), "{name} gets {kind}");
        seen.insert(kind);
        assert_snapshot!(name, Desk::with_case(read(&path)).run("lint case.toml").exits(1).stdout);
    }
    assert_eq!(Vec::from_iter(seen), Kind::ALL);
}

#[test]
fn waste_and_refusals_change_no_verdict() {
    let levels = "leaf(m=2, n=2, k=1).walk_every(k).cubes(m, n).shared_by(6)";
    let kernel = "[kernel]\ncombine = \"atomic\"\nlanes = 4";
    let wasteful = Desk::with_case(matmul("m=2, n=2, k=7", levels, kernel));
    assert_snapshot!("waste", wasteful.run("lint case.toml").exits(0).stdout);
    let gathered = format!("{CONV}[kernel]\naccumulator = \"registers\"");
    assert_snapshot!("refusal", Desk::with_case(gathered).run("lint case.toml").exits(0).stdout);
}

#[test]
fn a_schedule_past_the_analysis_is_undecided_and_never_right() {
    let levels = "leaf(m=1, n=1, k=1).walk_every(k).cubes(m, n)";
    let desk = Desk::with_case(matmul("m=1, n=1, k=100000000", levels, ""));
    assert_snapshot!("undecided", desk.run("lint case.toml").exits(3).stdout);
}

#[test]
fn bad_input_points_at_its_place() {
    let desk = Desk::with_case(CONV.replace("cubes", "cube"));
    assert_snapshot!("bad-input", desk.run("lint case.toml").exits(2).stderr);
}

#[test]
fn explain_lists_masks_merges_and_faults() {
    let explain = |text: &str, cell: &str| {
        Desk::with_case(text).run(&format!("explain case.toml --cell {cell}")).exits(0).stdout
    };
    assert_snapshot!("explain-masked", explain(CONV, "0,1"));
    let levels = "leaf(m=1, n=1, k=2).walk_every(k).cubes(m, n).shared_by(3)";
    let kernel = "[kernel]\naccumulator = \"registers\"\ncombine = \"last-arrival\"";
    assert_snapshot!("explain-merged", explain(&matmul("m=2, n=1, k=6", levels, kernel), "0,0"));
    let short = matmul("m=1, n=1, k=102", "leaf(m=1, n=1, k=10).walk(k=10).cubes(m, n)", "");
    assert_snapshot!("explain-folded-and-missing", explain(&short, "0,0"));
    assert_snapshot!("explain-extra", explain(&read(project("tests/wrong/extra-term.toml")), "0"));
}

#[test]
fn show_draws_owners_and_shares() {
    let levels = "leaf(m=2, n=4, k=2).walk_every(k).cubes(m, n).shared_by(3)";
    let desk = Desk::with_case(matmul("m=4, n=7, k=10", levels, "[kernel]\ncombine = \"atomic\""));
    assert_snapshot!("show", desk.run("show case.toml").exits(0).stdout);
}

#[test]
fn show_tells_a_racing_split_from_a_combined_one() {
    let racing = read(project("tests/wrong/race.toml"));
    let combined = racing.replace("\"registers\"", "\"registers\", combine = \"atomic\"");
    Desk::with_case(racing).run("show case.toml").exits(0).says("  !!\n").says("is wrong (race)");
    let right = Desk::with_case(combined).run("show case.toml").exits(0).says("  **\n");
    assert!(!right.stdout.contains("wrong"));
}

#[test]
fn run_sums_up_its_output() {
    let desk = Desk::with_case(CONV.replace("levels = \"leaf(oh=4, co=2).cubes(oh, co)\"\n", ""));
    assert_snapshot!("run", desk.run("run case.toml").exits(0).stdout);
}

#[test]
fn check_names_a_known_finding() {
    let desk = Desk::with_case(read(project("findings/one-block-for-many-tiles/case.toml")));
    let report = desk.run("check case.toml --backend $BACKEND").exits(1).stdout;
    assert_snapshot!("check", &report[report.find("case.toml").unwrap()..]);
}

#[test]
fn a_merged_sweep_is_summed_up() {
    let report = project("tests/format-1/sweep.json");
    let desk = Desk::new();
    let summary = desk.run(&format!("merge '{}' --junit sweep.xml", report.display())).exits(0);
    assert_snapshot!("sweep", summary.stdout);
    assert_snapshot!("junit", read(desk.path("sweep.xml")));
}

#[test]
fn names_and_comments_stay_text_in_generated_rust() {
    let text =
        format!("# */ fn x() {{\u{2028}\"\n{}", CONV.replace("oh", "self").replace("ci", "fn"));
    assert_snapshot!("export", Desk::with_case(text).run("export case.toml").exits(0).stdout);
}
