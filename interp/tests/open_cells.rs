//! Cells that have no term, that no point reaches, or that share an address.

use tilecheck_interp::model::Word;
use tilecheck_interp::{Inputs, Kind, Output, Plan, define, definition, explain, interpret, lint};

fn planned(text: &str) -> (Plan, Inputs) {
    let plan = Plan::new(&format!("format = 1\n{text}").parse().unwrap()).unwrap();
    let inputs = Inputs::new(&plan).unwrap();
    (plan, inputs)
}

/// The output of a case that lints clean, on which the run and the definition must agree.
fn agreed(text: &str) -> Vec<f32> {
    let (plan, inputs) = planned(text);
    assert!(lint(&plan).is_clean());
    let defined = define(&plan, &inputs).unwrap();
    assert_eq!(interpret(&plan, &inputs).unwrap().tensor, defined);
    for (cell, &word) in (0..).zip(defined.words()) {
        assert_eq!(explain(&plan, &[cell]).unwrap().defined, word);
    }
    defined.words().iter().map(|word| word.f32()).collect()
}

const PADDED: &str = "op = 'min'\nspace = 'i=3'\nout = { dims = ['i'] }\n\
    lhs = { dims = ['i - 2'], boundary = 'zero', type = 'f16', values = [7] }";

#[test]
fn a_cell_that_reads_only_padding_holds_the_identity_of_the_inputs_type() {
    assert_eq!(agreed(PADDED), [65504.0, 65504.0, 7.0]);
}

#[test]
fn a_kernel_with_no_known_schedule_may_hold_the_outputs_identity_instead() {
    let (plan, inputs) = planned(PADDED);
    let alternatives = [0, 2].map(|cell| definition::alternative(&plan, &inputs, cell));
    assert_eq!(alternatives, [f32::MAX, 7.0].map(Word::from_f32));
}

#[test]
fn a_cell_that_no_point_reaches_keeps_what_it_held() {
    let copy = "op = 'sum'\nspace = 'i=2'\nlhs = { dims = ['i'], values = [3, 4] }";
    let poisoned = agreed(&format!("{copy}\nout = {{ dims = ['2*i'] }}"));
    assert!(poisoned[1].is_nan() && poisoned[2] == 4.0);
    let given = agreed(&format!("{copy}\nout = {{ dims = ['2*i'], values = [1, 9, 1] }}"));
    assert_eq!(given, [4.0, 9.0, 5.0]);
}

#[test]
fn a_cell_with_no_terms_keeps_the_identity_that_an_atomic_output_starts_from() {
    let skipped = "op = 'min'\nspace = 'i=1, k=2'\nlevels = 'leaf(i=1, k=1).walk_every(k)'\n\
        lhs = { dims = ['i', 'k'], within = { axis = 'k', until = [0], walk_within = true } }\n\
        out = { dims = ['i'], type = 'f16' }\n[kernel]\ncombine = 'atomic'\n\
        accumulator = 'registers'\naccumulate_in = 'f32'\naccumulate_at = 1";
    assert_eq!(agreed(skipped), [65504.0]);
}

#[test]
fn padding_that_changes_a_cell_outside_the_space_is_a_stray_write() {
    let ragged = |ty| {
        let (plan, _) = planned(&format!(
            "op = 'max'\nspace = 'i=3'\nlevels = 'leaf(i=2).cubes(i)'\nkernel = {{ verb = 'mma' }}\n\
             lhs = {{ dims = ['i'], type = '{ty}' }}\nout = {{ dims = ['i'], shape = [4] }}"
        ));
        lint(&plan).kinds()
    };
    assert_eq!(ragged("f32"), []);
    assert_eq!(ragged("f16"), [Kind::StrayWrite]);
}

#[test]
fn cells_that_share_an_address_have_no_known_value() {
    let copied = |out| -> Output {
        let (plan, inputs) = planned(&format!(
            "op = 'copy'\nspace = 'i=2, j=3'\nlhs = {{ dims = ['i', 'j'] }}\nout = {out}"
        ));
        interpret(&plan, &inputs).unwrap()
    };
    assert_eq!(copied("{ dims = ['i', 'j'], strides = [2, 1] }").unknown, [2, 3]);
    // Of two such cells only one is written here, and the other is outside the space.
    assert_eq!(copied("{ dims = ['i', 'j'], shape = [2, 4], strides = [3, 1] }").unknown, [3]);
    assert!(copied("{ dims = ['i', 'j'], strides = [3, 2] }").unknown.is_empty());
}

#[test]
fn a_cell_outside_the_space_at_a_written_address_is_an_alias() {
    let (plan, _) = planned(
        "op = 'copy'\nspace = 'i=3, j=1'\nlhs = { dims = ['i', 'j'] }\n\
         out = { dims = ['i', 'j'], shape = [3, 2], strides = [1, 1] }",
    );
    assert_eq!(lint(&plan).kinds(), [Kind::AliasedOutput]);
}
