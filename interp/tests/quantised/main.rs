//! Packed, scaled and paged operands, and the other keys that change what is read or rounded.
//!
//! Expected values are worked out here, from the formulas in the manual.

mod fields;
mod merges;
mod pages;
mod paths;
mod scales;
mod validation;

use tilecheck_interp::model::{Case, Tensor};
use tilecheck_interp::{Inputs, Kind, Plan, define, explain, interpret, lint};

/// The plan of a case's text, which must also read back from its own print.
fn plan(text: &str) -> Plan {
    let case: Case = format!("format = 1\n{text}").parse().unwrap_or_else(|it| panic!("{it}"));
    let plan = Plan::new(&case).unwrap_or_else(|invalid| panic!("{invalid}\n{text}"));
    let read_back = Plan::new(&plan.case().to_string().parse().unwrap()).unwrap();
    assert_eq!(read_back.case().to_string(), plan.case().to_string());
    plan
}

fn floats(tensor: &Tensor) -> Vec<f32> {
    tensor.words().iter().map(|word| word.value(tensor.ty()) as f32).collect()
}

/// The schedule's output, on which `explain` must agree.
fn scheduled(plan: &Plan) -> Vec<f32> {
    let output = interpret(plan, &Inputs::new(plan).unwrap()).unwrap().tensor;
    for (cell, &word) in (0..16).zip(output.words()) {
        let told = explain(plan, &plan.out.unravel(cell)).unwrap().value;
        assert!(told.is_none_or(|told| told == word), "cell {cell}: {told:?}, {word:?}");
    }
    floats(&output)
}

fn defined(plan: &Plan) -> Vec<f32> {
    floats(&define(plan, &Inputs::new(plan).unwrap()).unwrap())
}

/// What `lint` finds, on which its brute force must agree.
fn faults(plan: &Plan) -> Vec<Kind> {
    let found = lint(plan);
    assert_eq!(found.undecided, None);
    assert_eq!(found.kinds(), lint::brute_force(plan).kinds());
    found.kinds()
}

/// Checks that a schedule is right, and that it and the definition give these values.
fn gives(text: &str, expected: &[f32]) {
    let plan = plan(text);
    assert_eq!(faults(&plan), [], "{text}");
    assert_eq!(defined(&plan), expected, "{text}");
    assert_eq!(scheduled(&plan), expected, "{text}");
}
