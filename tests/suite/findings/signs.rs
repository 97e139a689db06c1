//! A finding accounts for the symptoms that it has, in the cells that it can reach, and no others.

use tilecheck::findings::{self, Class, Symptom};
use tilecheck::model::{Role, Tensor, Word};
use tilecheck::{CaseFile, Kind, Plan};
use tilecheck_generate::obligation;
use tilecheck_interp::refusal;
use tilecheck_kernels::Damage;
use tilecheck_sim::HazardKind;

use super::Folder;
use crate::support::{project, read};

fn plan(text: &str) -> Plan {
    CaseFile::parse(text, None).unwrap().plan().unwrap()
}

fn plan_of(finding: &str) -> Plan {
    plan(&read(project("findings").join(finding).join("case.toml")))
}

/// The description of a GPU under `backend`.
fn device<Info: serde::de::DeserializeOwned>(backend: &str) -> Info {
    let report = read(project("tests/format-1/sweep.json"));
    let mut report: serde_json::Value = serde_json::from_str(&report).unwrap();
    report["devices"][0]["backend"] = backend.into();
    serde_json::from_value(report["devices"][0].take()).unwrap()
}

fn recognised(plan: &Plan, symptoms: &[Symptom]) -> Option<&'static str> {
    findings::recognise(plan, &device("cuda"), symptoms).map(|finding| finding.name)
}

/// The finding for a launch that leaves `cells` wrong, and has the symptoms `besides`.
fn recognised_cells(plan: &Plan, cells: &[u64], besides: &[Symptom]) -> Option<&'static str> {
    let filled = |value: f32| {
        let words = vec![Word::from_f32(value); plan.out.cells() as usize];
        Tensor::new(plan.out.ty, &plan.out.array_shape(), words).unwrap()
    };
    let found = filled(1.0);
    let before = filled(2.0);
    let mut symptoms = vec![Symptom::WrongValues { cells, found: &found, before: &before }];
    symptoms.extend_from_slice(besides);
    recognised(plan, &symptoms)
}

/// A product of matrices in a promoted accumulator that is opened outside every level.
fn promoted(space: &str, levels: &str, out_shape: &str) -> Plan {
    plan(&format!(
        r#"format = 1
op = "sum-prod"
space = "{space}"
levels = "{levels}"
lhs = {{ dims = ["b", "m", "k"] }}
rhs = {{ dims = ["b", "k", "n"] }}
out = {{ dims = ["b", "m", "n"], shape = [{out_shape}] }}
kernel = {{ accumulator = "registers", accumulate_at = 0 }}
"#
    ))
}

#[test]
fn a_wrong_value_does_not_excuse_any_other_symptom() {
    let name = "one-block-for-many-tiles";
    let plan = plan_of(name);
    assert_eq!(recognised_cells(&plan, &[0, 1], &[]), Some(name));
    let others = [
        Symptom::Damage(Damage::Margin(2)),
        Symptom::Damage(Damage::Input(Role::Lhs)),
        Symptom::Damage(Damage::Counter),
        Symptom::Damage(Damage::Workspace),
        Symptom::NeverRan,
        Symptom::Unsteady,
        Symptom::Diagnosis(Kind::Race),
        Symptom::Hazard(HazardKind::OutOfBounds),
        Symptom::Crash("status 700"),
        Symptom::Panic("index out of bounds: the len is 1"),
        Symptom::Hang,
    ];
    for other in others {
        assert_eq!(recognised_cells(&plan, &[0, 1], &[other]), None, "{other:?}");
    }
    assert_eq!(recognised(&plan, &[]), None);
}

#[test]
fn no_finding_excuses_a_changed_input_or_a_counter_that_is_left_set() {
    for folder in Folder::all().filter(|folder| folder.finding.case_text().is_some()) {
        for damage in [Damage::Input(Role::Lhs), Damage::Counter] {
            let known = recognised(&plan_of(folder.name), &[Symptom::Damage(damage)]);
            assert_eq!(known, None, "{}", folder.name);
        }
    }
}

#[test]
fn a_cell_that_the_fault_cannot_reach_is_a_new_failure() {
    // The first cube is dealt rows 0 and 1, and the second only row 2. Row 3 is past the space.
    let plan = promoted("b=1, m=3, n=1, k=1", "leaf(m=1, n=1).cubes(m).across(m, 2)", "1, 4, 1");
    assert_eq!(recognised_cells(&plan, &[0, 1], &[]), Some("one-block-for-many-tiles"));
    assert_eq!(recognised_cells(&plan, &[0, 1, 2], &[]), None);
    assert_eq!(recognised_cells(&plan, &[0, 1, 3], &[]), None);
}

#[test]
fn a_last_arrival_whose_boxes_each_have_one_holder_meets_no_condition() {
    let text = read(project("findings/arrival-slots-alias/case.toml"));
    let conditions = |text: &str| findings::matching(&plan(text), &device("cuda")).count();
    assert_eq!(conditions(&text), 1);
    assert_eq!(conditions(&text.replace("shared_by(3)", "shared_by(1)")), 0);
}

#[test]
fn a_copy_is_wrong_where_the_orders_of_dimensions_differ_whatever_the_axes_are() {
    let text = read(project("findings/copy-ignores-axis-order/case.toml"));
    let copy = |out: &str| plan(&text.replace(r#"["n", "m"]"#, out));
    let transposed = copy(r#"["n", "m"], axes = "m, n""#);
    assert_eq!(recognised_cells(&transposed, &[1, 2], &[]), Some("copy-ignores-axis-order"));
    // The diagonal stays where it is.
    assert_eq!(recognised_cells(&transposed, &[0], &[]), None);
    assert_eq!(recognised_cells(&copy(r#"["m", "n"], axes = "n, m""#), &[1, 2], &[]), None);
}

#[test]
fn a_diagnosis_does_not_excuse_a_value_that_the_interpreter_did_not_predict() {
    let plan = plan_of("min-plus-ragged-k");
    let diagnosis = [Symptom::Diagnosis(Kind::ExtraTerm)];
    assert_eq!(recognised(&plan, &diagnosis), Some("min-plus-ragged-k"));
    assert_eq!(recognised_cells(&plan, &[0], &diagnosis), None);
}

#[test]
fn a_read_past_a_stage_excuses_only_a_crash_on_an_address() {
    let name = "ragged-tile-reads-past-its-stage";
    let crashes = |message| {
        recognised(
            &plan_of(name),
            &[Symptom::Diagnosis(Kind::StageOverflow), Symptom::Crash(message)],
        )
    };
    assert_eq!(crashes("the driver gave status 700"), Some(name));
    assert_eq!(crashes("the module does not compile"), None);
}

#[test]
fn of_two_findings_whose_conditions_hold_the_one_that_fits_is_named() {
    let plan = promoted("b=2, m=dyn(1), n=1, k=1", "leaf(b=2, m=1, n=1).cubes(m)", "2, 2, 1");
    assert_eq!(findings::matching(&plan, &device("cuda")).count(), 2);
    assert_eq!(recognised_cells(&plan, &[2], &[]), Some("register-block-is-one-matrix"));
    assert_eq!(recognised_cells(&plan, &[0, 2], &[]), Some("drain-counts-tiles-in-the-buffer"));
}

#[test]
fn upstream_is_not_blamed_where_the_author_breaks_an_obligation() {
    let text = read(project("findings/zero-boundary-dropped/case.toml"));
    let diagnosis = [Symptom::Diagnosis(Kind::MissingTerm)];
    assert_eq!(recognised(&plan(&text), &diagnosis), Some("zero-boundary-dropped"));
    let walks_too_few = text.replace("walk_every(m)", "walk(m=1)");
    assert_eq!(recognised(&plan(&walks_too_few), &diagnosis), None);
}

#[test]
fn a_sum_that_is_split_and_not_combined_is_the_authors_mistake_and_a_missing_refusal() {
    // Each cube also drains several times, which breaks an obligation.
    let text = read(project("findings/split-k-into-plain-output/case.toml"))
        .replace("k=2", "k=8")
        .replace("cubes(k)", "cubes(k).across(k, 2)");
    let plan = plan(&text);
    assert!(!obligation::met(&plan));
    let name = recognised(&plan, &[Symptom::Diagnosis(Kind::Race)]).unwrap();
    assert_eq!(name, "split-k-into-plain-output");
    assert!(findings::named(name).unwrap().class.leads_with_the_mistake());
}

#[test]
fn each_finding_that_needs_a_gpu_meets_its_own_condition() {
    let shown = Folder::all().filter(|folder| folder.finding.case_text().is_some());
    let folders: Vec<_> = shown.filter(|folder| folder.header("Group") == "gpu").collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let plan = plan_of(folder.name);
        let device = device("cuda");
        let mut met = findings::matching(&plan, &device);
        assert!(met.any(|finding| finding.name == folder.finding.name), "{}", folder.name);
    }
}

#[test]
fn a_misuse_breaks_an_obligation_and_upstreams_own_faults_break_none() {
    for folder in Folder::all().filter(|folder| folder.finding.case_text().is_some()) {
        let plan = plan_of(folder.name);
        let is_allowed = obligation::met(&plan) && refusal::predict(&plan).is_none();
        assert_eq!(is_allowed, folder.finding.class != Class::Misuse, "{}", folder.name);
    }
}
