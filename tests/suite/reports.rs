//! Snapshots of every kind of report.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde_json::{Value, json};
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

/// A paged rhs of 4-bit integers, under a scale for each position and one for the whole tensor.
const QUANTISED: &str = r#"format = 1
op = "sum-prod"
space = "b=1, m=1, d=8, s=3"
generate = "exact"
lhs = { dims = ["b", "m", "s"] }
out = { dims = ["b", "m", "d"], scale = 0.5 }
kernel = { accumulator = "registers" }

[rhs]
dims = ["b", "s", "d"]
shape = [3, 2, 8]
packed = "i4"
index = { paged = "b, s", entries = [[1, 7]] }
scales = [
    { dims = ["b", "s"], shape = [2, 2], index = { paged = "b, s", entries = [[1, 0]] } },
    { dims = ["0"], packed = "ue8m0" },
]
"#;

#[test]
fn explain_shows_a_terms_word_field_scales_and_page() {
    let desk = Desk::with_case(QUANTISED);
    assert_snapshot!(
        "explain-quantised",
        desk.run("explain case.toml --cell 0,0,5").exits(0).stdout
    );
    let cell = desk.run("explain case.toml --cell 0,0,5 --json").exits(0).json();
    let read = &cell["terms"][2]["reads"][1];
    assert_eq!(read["page"], json!({ "entry": 7, "page": 2, "offset": 0 }));
    assert_eq!([&read["packed"]["word"], &read["packed"]["slot"]], [4, 5]);
    let number = |value: &Value| value.as_f64().unwrap();
    let scales = read["scales"].as_array().unwrap().iter().map(|scale| number(&scale["value"]));
    assert_eq!(number(&read["decoded"]), number(&read["value"]) * scales.product::<f64>());
    assert_eq!(cell["scalings"][0]["result"], cell["value"]);
    desk.run("lint case.toml").exits(0).says("lists page 7 of a pool of 3");
}

#[test]
fn show_marks_the_cells_that_take_a_wrong_scale() {
    let desk = Desk::with_case(read(project("tests/wrong/wrong-scale.toml")));
    assert_snapshot!("show-wrong-scale", desk.run("show case.toml").exits(0).stdout);
}
