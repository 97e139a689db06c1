//! Each reader's order of rounding, and the scales that `lint` finds misread.

use half::f16;
use tilecheck_interp::definition::{error_bounds, is_exact};
use tilecheck_interp::{Inputs, Kind, Plan, explain};

use crate::{defined, faults, floats, gives, plan, scheduled};

/// 32 dot products of two terms, whose rhs is under three levels of scales.
fn dots(rhs: &str, rest: &str) -> Plan {
    plan(&format!(
        "op = 'sum-prod'\nspace = 'b=32, m=1, n=1, k=2'\n\
         levels = 'leaf(b=1, m=1, n=1, k=2).walk_every(k).cubes(b)'\n\
         lhs = {{ dims = ['b', 'm', 'k'] }}\nout = {{ dims = ['b', 'm', 'n'] }}\n{rest}\n[rhs]\n{rhs}\n\
         scales = [{{ dims = ['b'] }}, {{ dims = ['b'] }}, {{ dims = ['b'] }}]"
    ))
}

/// Checks each cell against `formula`, which is given its two lhs and rhs values and its scales.
fn follows(plan: &Plan, formula: impl Fn([f32; 2], [f32; 2], [f32; 3]) -> f32) -> Vec<f32> {
    let inputs = Inputs::new(plan).unwrap();
    let [a, v] = [0, 1].map(|input| floats(&inputs.tensors()[input]));
    let scales = [0, 1, 2].map(|level| floats(&inputs.scales(1)[level]));
    let cell = |b: usize| {
        let pair = |of: &[f32]| [of[2 * b], of[2 * b + 1]];
        formula(pair(&a), pair(&v), scales.each_ref().map(|level| level[b]))
    };
    let expected: Vec<_> = (0..32).map(cell).collect();
    assert_eq!(faults(plan), []);
    assert_eq!(scheduled(plan), expected);
    let bounds = error_bounds(plan, &inputs).unwrap();
    for ((found, defined), bound) in expected.iter().zip(defined(plan)).zip(bounds) {
        assert!(f64::from(found - defined).abs() <= bound && bound < 20.0, "{found} {defined}");
    }
    expected
}

fn dot(a: [f32; 2], b: [f32; 2]) -> f32 {
    a[1].mul_add(b[1], a[0] * b[0])
}

#[test]
fn each_reader_has_its_own_order_of_rounding() {
    let along_n = "dims = ['b', 'k', 'n']";
    let in_place = |a, v: [f32; 2], [s0, s1, s2]: [f32; 3]| dot(a, v.map(|v| v * (s0 * (s1 * s2))));
    let decoded = |v: f32, [s0, s1, s2]: [f32; 3]| v * (s0 * s1 * s2);
    let staged = format!("{along_n}\nstage = 1");
    let leaf = follows(&dots(along_n, ""), in_place);
    let fill = follows(&dots(&staged, ""), |a, v, s| dot(a, v.map(|v| decoded(v, s))));
    let narrow = follows(&dots(&format!("{staged}\nstage_type = 'f16'"), ""), |a, v, s| {
        dot(a, v.map(|v| f16::from_f32(decoded(v, s)).to_f32()))
    });
    follows(&dots(&staged, "kernel = { scale_at = 'leaf' }"), in_place);
    assert!(leaf != fill && fill != narrow);
}

#[test]
fn a_register_block_scales_each_runs_sum() {
    let along_k = "dims = ['b', 'n', 'k']";
    let registers = "kernel = { accumulator = 'registers' }";
    let fused = follows(&dots(along_k, registers), |a, v, [s0, s1, s2]| {
        let scale = s0 * (s1 * s2);
        (a[1] * v[1]).mul_add(scale, a[0] * v[0] * scale)
    });
    let literal = format!("{registers}\narithmetic = {{ contracts = false }}");
    let apart = follows(&dots(along_k, &literal), |a, v, [s0, s1, s2]| {
        let scale = s0 * (s1 * s2);
        a[0] * v[0] * scale + a[1] * v[1] * scale
    });
    assert_ne!(fused, apart);
}

#[test]
fn outer_scales_and_the_outputs_scale_multiply_the_sum_once() {
    let text = "op = 'sum-prod'\nspace = 'm=1, n=1, k=2'\n\
        lhs = { dims = ['m', 'k'], values = [0.7, 1.3] }\n\
        rhs = { dims = ['k', 'n'], values = [1.1, 0.9], scales = [{ dims = ['k'], values = [3, 5] }, \
        { dims = ['0'], values = [0.3] }] }\n\
        out = { dims = ['m', 'n'], scale = 0.1 }\nkernel = { accumulator = 'registers', scale_at = 'sum' }";
    let sum = dot([0.7, 1.3], [1.1 * 3.0, 0.9 * 5.0]);
    assert_eq!(scheduled(&plan(text)), [sum * 0.1 * 0.3]);
    assert!((defined(&plan(text))[0] - sum * 0.03).abs() < 1e-6);
}

#[test]
fn the_outputs_scale_leaves_what_the_output_held() {
    let text = "op = 'sum'\nspace = 'm=1, k=2'\nlevels = 'leaf(m=1, k=1).cubes(m, k)'\n\
        lhs = { dims = ['m', 'k'], values = [4, 8] }\n\
        out = { dims = ['m'], scale = 0.25, values = [100] }\n\
        kernel = { accumulator = 'registers', combine = 'atomic' }";
    gives(text, &[103.0]);
}

fn blocks(leaf: &str, scales: &str, rhs: &str) -> Plan {
    plan(&format!(
        "op = 'sum-prod'\nspace = 'm=1, n=1, k=4'\nlevels = 'leaf({leaf}).walk_every(k).cubes(m)'\n\
         lhs = {{ dims = ['m', 'k'], values = [1, 1, 1, 1] }}\nout = {{ dims = ['m', 'n'] }}\n\
         [rhs]\ndims = ['k', 'n']\nvalues = [1, 2, 3, 4]\nscales = [{scales}]\n{rhs}"
    ))
}

#[test]
fn an_outer_scale_that_changes_inside_a_leaf_is_the_wrong_one() {
    let scales = "{ dims = ['0'], values = [1] }, { dims = ['k / 2'], values = [10, 100] }";
    let straddling = blocks("m=1, k=4", scales, "");
    assert_eq!(faults(&straddling), [Kind::WrongScale]);
    assert_eq!((scheduled(&straddling), defined(&straddling)), (vec![100.0], vec![730.0]));
    let told = explain(&straddling, &[0, 0]).unwrap();
    let wrong: Vec<_> = told.terms().map(|term| term.is_wrong()).collect();
    assert_eq!(wrong, [false, false, true, true]);
    for right in [blocks("m=1, k=2", scales, ""), blocks("m=1, k=4", scales, "stage = 1")] {
        assert_eq!((faults(&right), scheduled(&right)), (vec![], vec![730.0]));
    }
}

#[test]
fn a_scale_has_a_boundary_of_its_own() {
    let short =
        |keys| blocks("m=1, k=2", &format!("{{ dims = ['k'], values = [1, 2, 3], {keys} }}"), "");
    assert_eq!(faults(&short("boundary = 'zero'")), [Kind::OutOfBounds]);
    let masked = short("boundary = 'zero', bind = 'spec'");
    assert_eq!((faults(&masked), scheduled(&masked)), (vec![], vec![14.0]));
    let clamped = short("boundary = 'clamp', bind = 'spec'");
    assert_eq!((faults(&clamped), scheduled(&clamped)), (vec![], vec![26.0]));
}

#[test]
fn a_scale_moves_with_its_operands_table() {
    let text = "op = 'sum'\nspace = 'm=2, e=2, k=2'\nout = { dims = ['m'] }\n[lhs]\ndims = ['e', 'k']\n\
        values = [1, 2, 3, 4]\nindex = { coordinate = 'e', keys = 'm', entries = [1, 0] }\n\
        scales = [{ dims = ['e'], values = [10, 100] }]";
    gives(text, &[700.0, 30.0]);
}

#[test]
fn exact_data_is_proved_exact_and_rounded_data_is_not() {
    for (field, sums) in [("i4", "f32"), ("e2m1", "f16"), ("e4m3", "f32"), ("i8", "bf16")] {
        for seed in 0..4 {
            let case = |style| {
                plan(&format!(
                    "op = 'sum-prod'\nspace = 'm=2, n=4, kb=4, ki=8'\nseed = {seed}\ngenerate = '{style}'\n\
                     lhs = {{ dims = ['m', 'kb', 'ki'] }}\nout = {{ dims = ['m', 'n'], type = '{sums}' }}\n\
                     rhs = {{ dims = ['n', 'kb', 'ki'], packed = '{field}', \
                     scales = [{{ dims = ['n', 'kb'], packed = 'ue8m0' }}, {{ dims = ['0'] }}] }}"
                ))
            };
            let is_proved = |plan: &Plan| is_exact(plan, &Inputs::new(plan).unwrap());
            let exact = case("exact");
            assert!(is_proved(&exact), "{field} {seed}");
            assert_eq!(scheduled(&exact), defined(&exact));
            assert!(!is_proved(&case("ordinary")), "{field} {seed}");
        }
    }
}

#[test]
fn the_plain_schedule_keeps_each_leaf_under_one_outer_scale() {
    for outer in ["n", "n / 16", "k"] {
        let plain = plan(&format!(
            "op = 'sum-prod'\nspace = 'm=1, n=32, k=2'\nlhs = {{ dims = ['m', 'k'] }}\n\
             rhs = {{ dims = ['k', 'n'], packed = 'i4', scales = [{{ dims = ['k'] }}, {{ dims = ['{outer}'] }}] }}\n\
             out = {{ dims = ['m', 'n'] }}"
        ));
        assert_eq!(faults(&plain), [], "{outer}");
    }
}
