//! Each command's verdicts, exit codes and JSON.

use serde_json::json;

use crate::bad_input::npy;
use crate::support::{CONV, Desk, matmul, project, read};

/// A convolution small enough to work by hand: `[0, 1, 2, 3, 4, 5, 0]` under `[1, 10, 100]`, by 2.
const BY_HAND: &str = "format = 1\nop = 'sum-prod'\nspace = 'o=3, c=1, r=3'\n\
    lhs = { dims = ['2*o + r - 1'], boundary = 'zero', shape = [5], values = [1, 2, 3, 4, 5] }\n\
    rhs = { dims = ['r', 'c'], values = [1, 10, 100] }\nout = { dims = ['o', 'c'] }";

/// Hides every adapter from wgpu.
#[cfg(target_os = "linux")]
pub const NO_ADAPTER: &str =
    "VK_ICD_FILENAMES=none VK_DRIVER_FILES=none __EGL_VENDOR_LIBRARY_FILENAMES=none";

fn answer(values: [f32; 3]) -> Vec<u8> {
    npy("<f4", "(3, 1)", &values.map(f32::to_le_bytes).concat())
}

#[test]
fn run_agrees_with_an_outside_answer_and_with_no_other() {
    let desk = Desk::with_case(BY_HAND);
    desk.write("right.npy", answer([210.0, 432.0, 54.0]));
    desk.write("wrong.npy", answer([210.0, 432.01, 54.0]));
    for command in ["run", "run --definition"] {
        desk.run(&format!("{command} case.toml --expect right.npy")).exits(0).says("(bounded)");
        desk.run(&format!("{command} case.toml --expect wrong.npy")).exits(1).says("out[1, 0]");
    }
}

#[test]
fn run_writes_its_output_although_the_schedule_is_wrong() {
    let desk = Desk::with_case(read(project("tests/wrong/extra-term.toml")));
    desk.run("run case.toml --out y.npy").exits(1).says("21, 27, 25");
    desk.run("run case.toml --definition --expect y.npy").exits(1).says("15, 20, 25");
}

#[test]
fn check_makes_the_strongest_comparison_or_the_one_asked_for() {
    let desk = Desk::with_case(CONV);
    for (flag, comparison) in [("", "modelled"), ("--comparison exact-data", "exact-data")] {
        let ran = desk.run(&format!("check case.toml --backend $BACKEND --json {flag}")).exits(0);
        let case = &ran.json()["cases"][0];
        assert_eq!([&case["verdict"], &case["comparison"]], ["agree", comparison]);
        assert_eq!(case["known"], json!(null));
    }
}

#[test]
fn a_refusal_or_a_missing_feature_is_never_a_pass() {
    let desk = Desk::with_case(format!("{CONV}[kernel]\naccumulator = 'registers'"));
    let levels = "leaf(m=3, n=5, k=7).cubes(m, n)";
    desk.write("odd.toml", matmul("m=3, n=5, k=7", levels, "[kernel]\naccumulator = 'mma'"));
    desk.write("right.toml", CONV);
    let ran = desk.run("check case.toml odd.toml right.toml --backend $BACKEND --json").exits(3);
    let verdicts = [0, 1, 2].map(|case| ran.json()["cases"][case]["verdict"].clone());
    assert_eq!(verdicts, ["refused", "unsupported", "agree"]);
}

#[test]
fn over_several_cases_bad_input_comes_before_a_wrong_schedule() {
    let desk = Desk::with_case(CONV);
    desk.write("wrong.toml", read(project("tests/wrong/race.toml")));
    let ran = desk.run("lint case.toml wrong.toml --json").exits(1).json();
    assert_eq!(ran["cases"][0]["diagnoses"], json!([]));
    assert_eq!(ran["cases"][1]["diagnoses"][0]["kind"], "race");
    assert_eq!(ran["cases"][1]["diagnoses"][0]["spans"][0]["line"], 4);
    desk.run("lint case.toml wrong.toml absent.toml").exits(2);
}

#[test]
fn explain_gives_the_terms_in_order_as_json() {
    let cell = Desk::with_case(BY_HAND).run("explain case.toml --cell 0,0 --json").exits(0).json();
    assert_eq!(cell["value"], 210.0);
    let terms = cell["terms"].as_array().unwrap().iter();
    let terms: Vec<_> = terms.map(|term| json!([term["point"]["r"], term["masked"]])).collect();
    assert_eq!(json!(terms), json!([[0, true], [1, false], [2, false]]));
}

#[test]
fn devices_names_the_api_and_the_adapter() {
    let listed = Desk::new().run("devices --backend $BACKEND --json").exits(0).json();
    let device = &listed["devices"][0];
    assert_ne!(device["api"].as_str().unwrap(), "");
    assert_ne!(device["adapter"].as_str().unwrap(), "");
    assert_eq!(device["modelled"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_adapter_nothing_is_checked_and_the_message_says_how_to_get_one() {
    let ran = Desk::new().sh(&format!("{NO_ADAPTER} tilecheck sweep --backend wgsl"));
    ran.exits(3).says("mesa-vulkan-drivers");
}

#[cfg(all(target_os = "linux", feature = "wgsl"))]
#[test]
fn with_no_adapter_the_simulator_alone_passes_a_sweep_with_a_note() {
    let ran = Desk::new().sh(&format!("{NO_ADAPTER} tilecheck sweep --cases 8 --json"));
    let report = ran.exits(0).says("note: wgsl has no device").json();
    assert_eq!(report["backends"].as_array().unwrap().last().unwrap()["backend"], "sim");
}

#[test]
fn a_profile_chooses_the_simulated_device() {
    let desk = Desk::with_case(CONV);
    desk.run("devices --backend sim").exits(0).says("sim as hopper").says("planes of 32");
    desk.run("devices --backend sim --profile wave64").exits(0).says("planes of 64");
    desk.run("check case.toml --backend sim --profile webgpu").exits(0).says("sim as webgpu");
    desk.run("check case.toml --profile volta").exits(2).says("hopper");
}

#[test]
fn check_takes_a_findings_name_unless_a_file_has_it() {
    let desk = Desk::new();
    let check = "check min-plus-ragged-k --backend sim";
    desk.run(check).exits(1).says("known finding `min-plus-ragged-k`");
    desk.write("min-plus-ragged-k", CONV);
    desk.run(check).exits(0);
    desk.run("check cubek-gemm-lines-ignore-strides").exits(2).says("scripts/exported");
}

#[test]
fn check_says_how_to_replay_a_file_from_a_users_kernel_and_does_not_pass_it() {
    let desk = Desk::with_case(format!("# mismatch\n# problem: {{\"length\":3}}\n{CONV}"));
    let ran = desk.run("check case.toml").exits(3).says("your own kernel").says("cargo test");
    assert!(!ran.stdout.contains("agree"));
    desk.write("named.toml", format!("# problem: 3\n# replay: cargo test sums\n{CONV}"));
    desk.run("check named.toml").exits(3).says("run `cargo test sums`");
    desk.write("remark.toml", format!("# problem: the last tile is ragged\n{CONV}"));
    desk.run("check remark.toml --backend sim").exits(0);
}

/// What `check` prints for a case that is wrong.
fn checked(case: String) -> String {
    Desk::with_case(case).run("check case.toml --backend sim").exits(1).stdout
}

#[test]
fn an_authors_mistake_comes_before_the_finding_that_lets_it_through() {
    let unmerged = "leaf(m=2, n=2, k=2).cubes(m, n, k)";
    let report = checked(matmul("m=2, n=2, k=4", unmerged, "[kernel]\naccumulator = 'registers'"));
    let place = |text| report.find(text).unwrap_or_else(|| panic!("no `{text}` in {report}"));
    assert!(place("error[") < place("upstream should refuse this case"));
    assert!(place("the schedule is at fault") < place("`split-k-into-plain-output`"));
    assert!(!report.contains("upstream's fault"), "{report}");
}

#[test]
fn an_authors_mistake_is_not_laid_to_a_finding_whose_condition_it_meets() {
    let report = checked(
        "format = 1\nop = 'sum'\nspace = 'm=1, k=8'\nlevels = 'leaf(m=1, k=2).walk(k=3).cubes(m)'\n\
         lhs = { dims = ['m', 'k'], shape = [1, 7], boundary = 'zero' }\nout = { dims = ['m'] }"
            .into(),
    );
    assert!(report.contains("the schedule is at fault"), "{report}");
    assert!(!report.contains("upstream") && !report.contains("finding"), "{report}");
}

#[test]
fn completions_know_the_commands_and_help_has_examples() {
    let desk = Desk::new();
    desk.sh("source <(tilecheck completions bash) && complete -p tilecheck").exits(0);
    desk.run("completions fish").exits(0).says("explain");
    for command in ["", "sweep", "check", "run", "lint", "explain", "show", "export", "merge"] {
        desk.run(&format!("{command} --help")).exits(0).says("Example");
    }
}

#[test]
fn check_records_what_the_device_gave() {
    let desk = Desk::with_case(BY_HAND);
    desk.run("check case.toml --backend $BACKEND --record kept").exits(0);
    desk.run("run kept/case-*.toml --expect kept/case-*.npy").exits(0).says("210, 432, 54");
}
