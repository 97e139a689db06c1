//! Every variant of each keyword enum is served, or refused by name.
//!
//! The lists come from each enum's `ALL`, so a new variant is tested before anyone thinks of it.
//! A variant that a wildcard arm took for another would give that one's export, or a wrong value.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};

use tilecheck::model::{
    Accumulator, Bind, Boundary, Combine, CopyBy, Drain, Field, Load, Op, Type, Verb, Word,
};
use tilecheck::{Backend, Case, CaseFile, Plan, export};
use tilecheck_kernels::convert;
use tilecheck_kernels::general::Program;

use crate::support::{CONV, Desk, entries, matmul, project, read};

const WALKED: &str = "leaf(m=2, n=2, k=2).walk_every(k).cubes(m, n)";
const FRAGMENTS: &str = "leaf(m=16, n=8, k=16).walk_every(k).cubes(m, n)";

fn parsed(text: &str) -> Case {
    text.parse().unwrap()
}

/// A case in `tests/right`.
fn right(name: &str) -> Case {
    parsed(&read(project("tests/right").join(name).with_extension("toml")))
}

/// Whether a message has the variant's keyword, or its name in Rust.
fn names(message: &str, variant: &(impl Debug + Display)) -> bool {
    message.contains(&variant.to_string()) || message.contains(&format!("{variant:?}"))
}

/// Takes the case of each variant through conversion, export and a launch.
fn each_is_served_or_refused<K: Copy + Debug + Display>(all: &[K], case_of: impl Fn(K) -> Case) {
    let desk = Desk::new();
    let mut exports = BTreeMap::new();
    for &variant in all {
        let case = case_of(variant);
        let plan = Plan::new(&case).unwrap_or_else(|invalid| panic!("{variant}: {invalid}"));
        if let Err(unserved) = Program::new(plan.case()) {
            assert!(names(&unserved.to_string(), &variant), "{variant}: {unserved}");
        }
        match export(&CaseFile::of(&case), Backend::Wgsl) {
            Err(error) => assert!(names(&error.to_string(), &variant), "{variant}: {error}"),
            Ok(source) => {
                let twin = exports.insert(source, variant);
                assert!(twin.is_none(), "{variant} is exported as {twin:?} is");
            }
        }
        desk.write(&format!("{variant}.toml"), case.to_string());
    }
    let files: Vec<_> = all.iter().map(|variant| format!("{variant}.toml")).collect();
    let ran = desk.run(&format!("check {} --backend sim --json", files.join(" ")));
    let report = ran.json();
    let cases = report["cases"].as_array().unwrap();
    assert_eq!(cases.len(), all.len(), "{report}");
    for (variant, case) in all.iter().zip(cases) {
        let reason = case["reason"].as_str().unwrap_or_default();
        match case["verdict"].as_str().unwrap() {
            "agree" => {}
            // The device says what it lacks in its own words.
            "unsupported" => assert!(!reason.is_empty(), "{variant}: {case}"),
            "refused" => assert!(names(reason, variant), "{variant}: {case}"),
            _ => panic!("{variant}: {case}"),
        }
    }
}

#[test]
fn each_operation() {
    each_is_served_or_refused(Op::ALL, |op| {
        let mut case = parsed(&matmul("m=2, n=2, k=4", WALKED, ""));
        if !op.is_contraction() {
            let out = if op.is_reduction() { "['m']" } else { "['m', 'k']" };
            let operands = format!("lhs = {{ dims = ['m', 'k'] }}\nout = {{ dims = {out} }}");
            case = parsed(&format!("format = 1\nop = '{op}'\nspace = 'm=2, k=4'\n{operands}"));
        }
        case.op = op;
        case
    });
}

#[test]
fn each_type() {
    let elements: Vec<_> = Type::ALL.iter().map(|&ty| convert::element(ty)).collect();
    assert!((1..elements.len()).all(|index| !elements[..index].contains(&elements[index])));
    each_is_served_or_refused(Type::ALL, |ty| {
        let mut case = parsed(&matmul("m=2, n=2, k=4", WALKED, ""));
        case.lhs.ty = Some(ty);
        case.rhs.as_mut().unwrap().ty = Some(ty);
        case.out.ty = Some(if ty.is_float() { Type::F32 } else { ty });
        case
    });
}

#[test]
fn each_accumulator_and_load() {
    let case_of = |accumulator: Accumulator| {
        if accumulator == Accumulator::Wgmma {
            return right("wgmma");
        }
        let levels = if accumulator.has_fragments() { FRAGMENTS } else { WALKED };
        let mut case = parsed(&matmul("m=16, n=8, k=32", levels, ""));
        case.kernel.accumulator = accumulator;
        if accumulator.has_fragments() {
            case.lhs.ty = Some(Type::F16);
            case.rhs.as_mut().unwrap().ty = Some(Type::F16);
        }
        case
    };
    each_is_served_or_refused(Accumulator::ALL, case_of);
    each_is_served_or_refused(Load::ALL, |load| {
        let mut case = case_of(Accumulator::Mma);
        case.kernel.mma_io.lhs = load;
        case
    });
}

#[test]
fn each_combine() {
    each_is_served_or_refused(Combine::ALL, |combine| {
        if combine.merges_in_shared_memory() {
            return right(combine.name());
        }
        let cubes = match combine {
            Combine::Store => "walk_every(k).cubes(m, n)",
            Combine::LastArrival => "walk_every(k).cubes(m, n).shared_by(2)",
            _ => "walk(k=3).cubes(m, n, k).across(k, 2)",
        };
        let levels = format!("leaf(m=2, n=2, k=2).{cubes}");
        let mut case = parsed(&matmul("m=2, n=2, k=12", &levels, ""));
        case.kernel.accumulator = Accumulator::Registers;
        case.kernel.combine = combine;
        case
    });
}

#[test]
fn each_verb() {
    each_is_served_or_refused(Verb::ALL, |verb| {
        let mut case = parsed(&matmul("m=2, n=2, k=2", WALKED, ""));
        case.kernel.verb = Some(verb);
        case
    });
}

#[test]
fn each_boundary_and_binding() {
    each_is_served_or_refused(Boundary::ALL, |boundary| {
        let mut case = parsed(&CONV.replace("oh=7", "oh=4"));
        case.lhs.boundary = Some(boundary);
        if boundary == Boundary::Unchecked {
            case.lhs.dims[0].offset.value = 0;
        }
        case
    });
    each_is_served_or_refused(Bind::ALL, |bind| {
        let mut case = parsed(CONV);
        case.lhs.bind = bind;
        case
    });
}

#[test]
fn each_backend_has_an_export_of_its_own() {
    let file = CaseFile::parse(CONV, None).unwrap();
    let mut openings = BTreeMap::new();
    for &backend in Backend::ALL {
        match export(&file, backend) {
            Err(error) => assert!(names(&error.to_string(), &backend), "{backend}: {error}"),
            Ok(source) => {
                let opening = source.split_once("fn open()").unwrap().1.to_string();
                assert_eq!(openings.insert(opening, backend), None, "{backend}");
            }
        }
    }
}

#[test]
fn each_call_that_copies_or_drains() {
    each_is_served_or_refused(CopyBy::ALL, |copy| match copy {
        CopyBy::Tile => right("codebook"),
        other => right(&format!("copy-by-{other}")),
    });
    each_is_served_or_refused(Drain::ALL, |drain| {
        let mut case = right("drain-by-copy");
        case.kernel.drain = drain;
        case
    });
}

#[test]
fn each_field() {
    each_is_served_or_refused(Field::ALL, |field| {
        let mut case = right("codebook");
        case.space.extents[1].size = 32;
        case.levels = parsed(&matmul("n=4, k=32, m=1", "leaf(n=2, k=32).cubes(n)", "")).levels;
        case.lhs.packed = Some(field);
        case.lhs.width = field.per_word();
        let entry = |index: u32| Word::from_f32(1.0 / (index as f32 - 0.5));
        case.lhs.codebook = field.is_index().then(|| (0..1 << field.bits()).map(entry).collect());
        case
    });
}

/// One small case for each way of packing, scaling, paging, staging, merging and delivering.
#[test]
fn each_right_case_agrees_bit_for_bit_and_has_an_export_of_its_own() {
    let paths = entries(project("tests/right"));
    let desk = Desk::new();
    let report = desk
        .run(&format!("check {}/*.toml --backend sim --json", project("tests/right").display()));
    let report = report.exits(0).json();
    let judged = report["cases"].as_array().unwrap();
    assert_eq!(judged.len(), paths.len());
    let mut exports = BTreeMap::new();
    for (path, judgement) in paths.iter().zip(judged) {
        let case = parsed(&read(path));
        // Three atomic adds in shared memory come in an order that nothing fixes.
        let is_ordered = case.kernel.combine != Combine::SharedAtomic;
        assert_eq!(judgement["verdict"], "agree", "{judgement}");
        assert!(judgement["misprediction"].is_null(), "{judgement}");
        assert!(judgement["comparison"] == "modelled" || !is_ordered, "{judgement}");
        let source = export(&CaseFile::of(&case), Backend::Sim).unwrap();
        assert_eq!(exports.insert(source, path), None, "{}", path.display());
    }
}
