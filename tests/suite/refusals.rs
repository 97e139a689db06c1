//! The predicted refusals, held against the real DSL as it expands each kernel for the simulator.

use std::collections::HashMap;

use tilecheck::generate::{Draw, DrawnKernel, Target, Tier, mutate};
use tilecheck::{Case, Plan};
use tilecheck_interp::refusal::{self, Refusal};

use crate::support::{Desk, project, read};

/// What the DSL did with each case: whether it refused it, or `None` if the device could not say.
fn refusals_of_the_dsl(cases: &[Case]) -> Vec<Option<bool>> {
    let desk = Desk::new();
    for (index, case) in cases.iter().enumerate() {
        desk.write(&format!("{index:06}.toml"), case.to_string());
    }
    let report = desk.run("check --backend sim --json *.toml").json();
    let judged = report["cases"].as_array().unwrap();
    assert_eq!(judged.len(), cases.len());
    let outcome = |(judgement, case): (&serde_json::Value, &Case)| {
        assert!(judgement["misprediction"].is_null(), "# {}\n{case}", judgement["misprediction"]);
        if !judgement["comparison"].is_null() {
            return Some(false);
        }
        // A wrong schedule keeps that verdict when it is refused, and its reason says where.
        let panicked = judgement["reason"].as_str().is_some_and(|why| why.contains("cubecl-tile-"));
        (panicked || judgement["verdict"] == "refused").then_some(true)
    };
    judged.iter().zip(cases).map(outcome).collect()
}

fn predicted(case: &Case) -> Option<Refusal> {
    refusal::predict(&Plan::new(case).unwrap())
}

/// A case from its operation, its space and its levels, with a line for each other key.
fn case(op: &str, space: &str, levels: &str, keys: &[&str]) -> Case {
    let keys = keys.join("\n");
    let text = format!("format = 1\nop = '{op}'\nspace = '{space}'\nlevels = '{levels}'\n{keys}");
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

const LHS: &str = "lhs.dims = ['m', 'k']";
const RHS: &str = "rhs.dims = ['k', 'n']";
const OUT: &str = "out.dims = ['m', 'n']";
const HALVES: &str = "lhs.type = 'f16'\nrhs.type = 'f16'";
const REGISTERS: &str = "kernel.accumulator = 'registers'";
const ARRIVAL: &str = "kernel.combine = 'last-arrival'";
const CMMA: &str = "kernel.accumulator = 'cmma'";
const TALL_FRAGMENT: [&str; 2] = ["m=32, n=8, k=16", "leaf(m=32, n=8, k=16).cubes(m, n)"];
const ROW_SCALES: &str = "lhs.scales = [{ dims = ['m'] }]";
const DEQUANTIZED: &str = "lhs.stage_type = 'f16'";
const WALKED: &str = "leaf(m=2, n=2, k=2).walk_every(k).cubes(m, n)";

/// Cases that look acceptable from the leaf's shape alone.
fn refused_cases() -> Vec<Case> {
    let batched = ["lhs.dims = ['b', 'm', 'k']", RHS, "out.dims = ['b', 'm', 'n']"];
    vec![
        // The slots of a last arrival are stacked along a batch axis that a walk then cuts.
        case(
            "sum-prod",
            "b=1, m=2, n=2, k=4",
            "leaf(b=1, m=2, n=2, k=2).walk_every(b, k).cubes(m, n).shared_by(2)",
            &[&batched[..], &[REGISTERS, ARRIVAL]].concat(),
        ),
        // The lines of the lhs lie along a batch axis, and its matrix is one cell.
        case(
            "sum-prod",
            "b=2, m=1, n=2, k=1",
            "leaf(b=2, m=1, n=2, k=1).cubes(b, m, n)",
            &["lhs.dims = ['m', 'k', 'b']", "lhs.width = 2", RHS, batched[2]],
        ),
        // A block of registers is opened against a scalar rhs, which a stage below then pads.
        case(
            "sum-prod",
            "m=2, n=2, k=4",
            WALKED,
            &[LHS, RHS, OUT, REGISTERS, "rhs.stage = 1", "rhs.stage_width = 2", "out.width = 2"],
        ),
        // A drain cannot undo a swizzle over a contracted axis.
        case(
            "sum-prod",
            "m=4, n=2, k=4",
            "leaf(m=2, n=2, k=2).cubes(m, k).ordered(swizzle_row(2))",
            &[LHS, RHS, OUT, REGISTERS, "kernel.accumulate_at = 0", "kernel.combine = 'atomic'"],
        ),
        // A walk states its count along a dynamic axis of a block of registers.
        case(
            "sum-prod",
            "m=2, n=dyn(4), k=2",
            "leaf(m=2, n=2, k=2).walk(n=2)",
            &[LHS, RHS, OUT, REGISTERS, "kernel.accumulate_at = 0"],
        ),
        // A stage counts the cube's planes, which are stated along a dynamic axis.
        case(
            "sum-prod",
            "m=dyn(4), n=2, k=2",
            "leaf(m=2, n=2, k=2).planes(m=2).walk_every(k)",
            &[LHS, RHS, OUT, "rhs.stage = 1"],
        ),
        // A stage's rows end inside a line of its source.
        case(
            "sum-prod",
            "m=2, n=2, k=3",
            "leaf(m=1, n=2).walk_every(m)",
            &[LHS, RHS, OUT, "lhs.shape = [2, 4]", "lhs.width = 2", "lhs.stage = 1"],
        ),
        // The rows of a stage of a stage end inside a padded line.
        case(
            "sum-prod",
            "m=2, n=3, k=4",
            "leaf(m=2, n=3, k=1).walk(k=2).walk_every(k)",
            &[LHS, RHS, OUT, "rhs.stage = 1", "rhs.stage_at = [0, 1]", "rhs.stage_width = 4"],
        ),
        // A stage holds every cell of a strided window, and a stage of that would skip some.
        case(
            "sum",
            "m=2, k=4",
            "leaf(m=2, k=1).walk(k=2).walk_every(k)",
            &["lhs = { dims = ['2*m + k'], stage = 1, stage_at = [0, 1] }", "out.dims = ['m']"],
        ),
        // `cmma` takes a scaled input that it decodes itself to lie in rows.
        case(
            "sum-prod",
            TALL_FRAGMENT[0],
            TALL_FRAGMENT[1],
            &["lhs.dims = ['k', 'm']", RHS, OUT, HALVES, CMMA, ROW_SCALES],
        ),
        // An lhs that is already a fragment counts as transposed if it ends with a batch axis.
        case(
            "sum-prod",
            "b=2, m=32, n=8, k=16",
            "leaf(b=1, m=32, n=8, k=16).cubes(m, n, b)",
            &[
                "lhs.dims = ['m', 'k', 'b']",
                "rhs.dims = ['b', 'k', 'n']",
                batched[2],
                HALVES,
                CMMA,
                ROW_SCALES,
                DEQUANTIZED,
            ],
        ),
        // A fragment's columns are two axes, and a walk cuts the second.
        case(
            "sum-prod",
            "m=16, nb=2, n=16, k=16",
            "leaf(m=16, nb=2, n=8, k=16).walk(n=2).cubes(m)",
            &[
                LHS,
                "rhs.dims = ['k', 'nb', 'n']",
                "out.dims = ['m', 'nb', 'n']",
                HALVES,
                CMMA,
                "kernel.accumulate_at = 0",
            ],
        ),
        // A relay opens its block before the walk is routed, so `e` counts as the last summed axis.
        case(
            "sum-prod",
            "m=1, n=1, k=4, e=2",
            "leaf(m=1, n=1, k=2).cubes(m, k, n).across(k, 2)",
            &[
                "lhs = { dims = ['m', 'k'], width = 2 }",
                "rhs.dims = ['e', 'n', 'k']\nrhs.width = 2",
                "rhs.index = { coordinate = 'e', keys = 'm=1', entries = [1], by = 'walk' }",
                OUT,
                REGISTERS,
                "kernel.combine = 'relay'",
            ],
        ),
        // A copy's source is as wide as a whole load of its stored tiles.
        case(
            "copy",
            "m=4, n=4",
            "leaf(m=4, n=2).cubes(m, n)",
            &[
                "lhs.dims = ['m', 'n', 'm', 'n']\nlhs.shape = [1, 2, 4, 2]",
                "lhs.stored_tiles = 'n=2, m=4'\nlhs.width = 8\nlhs.bind = 'spec'",
                OUT,
                "out.width = 2",
            ],
        ),
        // `product` adds to its source's address for each step, which a division forbids.
        case(
            "copy",
            "m=4",
            "leaf(m=2).cubes(m)",
            &[
                "lhs = { dims = ['m / 2'], scales = [{ dims = ['m'] }] }",
                "out.dims = ['m']",
                "kernel = { copy = 'product', scale_at = 'leaf' }",
            ],
        ),
        // The box that a tensor map stores is filled from its source's address.
        case(
            "copy",
            "m=2, n=4",
            "leaf(m=1, n=4).walk_every(m)",
            &["lhs = { dims = ['m', 'n'], bind = 'erased' }", OUT, "out.delivery = 'tma'"],
        ),
        // A whole output has every axis of a permuted source.
        case(
            "copy",
            "m=2, k=1",
            "leaf(m=2, k=1)",
            &["lhs = { dims = ['m', 'k'], axes = 'k, m' }", "out.dims = ['m']"],
        ),
        // A run is a window, and a scale that moves with it is not direct.
        case(
            "sum-prod",
            "m=4, n=2, k=4",
            "leaf(m=2, n=2, k=2).walk_every(k).walk_every(m)",
            &[
                LHS,
                RHS,
                OUT,
                "lhs.shape = [4, 8]",
                "lhs.index = { run = 'k', keys = 'm=2', entries = [2, 6], by = 'walk' }",
                "lhs.scales = [{ dims = ['k', 'm'], axes = 'm, k', shape = [8, 4] }]",
                "kernel.scale_at = 'leaf'",
            ],
        ),
    ]
}

/// Cases that break a rule of some other leaf, or of an operand that is read in place.
fn accepted_cases() -> Vec<Case> {
    vec![
        // Fragments do not ask that the rhs and the output have one width.
        case(
            "sum-prod",
            "m=3, n=16, k=16",
            "leaf(m=16, n=16, k=16).cubes(m, n)",
            &[LHS, RHS, OUT, HALVES, "out.width = 4", CMMA],
        ),
        // `mma` loads a transposed lhs that is not square.
        case(
            "sum-prod",
            "m=16, n=8, k=8",
            "leaf(m=16, n=8, k=8).cubes(m, n)",
            &["lhs.dims = ['k', 'm']", RHS, OUT, HALVES, "kernel.accumulator = 'mma'"],
        ),
        // A stage holds a strided window densely, so it can be copied.
        case(
            "copy",
            "m=4, n=2",
            "leaf(m=2, n=2).walk_every(m)",
            &["lhs.dims = ['2*m + 1', 'n']", "lhs.stage = 1", OUT],
        ),
        // A plane's own stage holds an operand that is stored in tiles.
        case(
            "sum-prod",
            "m=4, n=2, k=4",
            "leaf(m=2, n=2, k=2).walk_every(k).planes(m=2)",
            &[
                "lhs = { dims = ['m', 'k', 'k'], shape = [4, 2, 2], stage = 1 }",
                RHS,
                OUT,
                REGISTERS,
                "kernel.lanes = 'plane'",
            ],
        ),
        // An input that is dequantised for `cmma` may be transposed, or gathered.
        case(
            "sum-prod",
            TALL_FRAGMENT[0],
            TALL_FRAGMENT[1],
            &["lhs.dims = ['k', 'm']", RHS, OUT, HALVES, CMMA, ROW_SCALES, DEQUANTIZED],
        ),
        case(
            "sum-prod",
            TALL_FRAGMENT[0],
            TALL_FRAGMENT[1],
            &["lhs.dims = ['m + k']", RHS, OUT, HALVES, CMMA, ROW_SCALES, DEQUANTIZED],
        ),
        // A window is placed on an operand that is stored in tiles along another axis.
        case(
            "sum",
            "m=4, n=2, k=4",
            "leaf(m=2, n=2, k=2).walk_every(k).walk_every(m)",
            &[
                "lhs.dims = ['m', 'k', 'n', 'm']",
                "lhs.shape = [2, 8, 2, 2]",
                "lhs.within = { axis = 'k', keys = 'm=2', from = [1, 3], until = [5, 7] }",
                OUT,
            ],
        ),
        // An operand that is stored in tiles is prefetched.
        case(
            "sum-prod",
            "m=4, n=2, k=4",
            WALKED,
            &[
                "lhs = { dims = ['m', 'k', 'k'], shape = [4, 2, 2], stage = 1, prefetch = 'registers' }",
                "rhs = { dims = ['k', 'n'], stage = 1, prefetch = 'registers' }",
                OUT,
            ],
        ),
        // A routed walk moves only the rhs, so nothing is prefetched and any binding will do.
        case(
            "sum-prod",
            "m=4, n=2, k=2, e=2",
            "leaf(m=2, n=2, k=2).walk_every(m)",
            &[
                "lhs = { dims = ['m', 'k'], stage = 1, prefetch = 'registers', bind = 'spec' }",
                "rhs.dims = ['e', 'k', 'n']\nrhs.stage = 1\nrhs.prefetch = 'registers'",
                "rhs.index = { coordinate = 'e', keys = 'm=2', entries = [1, 0], by = 'walk' }",
                OUT,
            ],
        ),
        // A whole output is filled as a stage is, and so may be wider than its source.
        case(
            "copy",
            "m=2, n=4",
            "leaf(m=2, n=4)",
            &["lhs.dims = ['m', 'n']", OUT, "out.width = 2"],
        ),
        // A copy's parts are relayed in a type that is neither its input's nor its output's.
        case(
            "copy",
            "m=2, n=2, k=2",
            "leaf(m=2, n=2, k=1).cubes(m, k).across(k, 2)",
            &[
                "lhs.dims = ['k', 'm', 'n']",
                OUT,
                "kernel.combine = 'relay'",
                "kernel.accumulate_in = 'bf16'",
            ],
        ),
    ]
}

#[test]
fn cases_at_the_edge_of_each_rule_are_predicted_as_the_dsl_treats_them() {
    for (cases, is_refused) in [(refused_cases(), true), (accepted_cases(), false)] {
        for (case, outcome) in cases.iter().zip(refusals_of_the_dsl(&cases)) {
            assert_eq!(predicted(case).is_some(), is_refused, "{case}");
            assert_eq!(outcome, Some(is_refused), "{case}");
        }
    }
}

/// A case of `tests/right` with some texts replaced.
fn right_with(name: &str, changes: &[(&str, &str)]) -> Case {
    let mut text = read(project("tests/right").join(name).with_extension("toml"));
    for (from, to) in changes {
        assert!(text.contains(from), "{name} lacks `{from}`");
        text = text.replace(from, to);
    }
    text.parse().unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn right_but(name: &str, from: &str, to: &str) -> Case {
    right_with(name, &[(from, to)])
}

#[test]
fn one_change_makes_the_dsl_refuse_a_right_case_as_predicted() {
    let cases = [
        // A line lies under several scales.
        right_but("scaled-in-memory", r#"["n", "kb"]"#, r#"["n", "ki"]"#),
        // A scale on the sum varies along the output.
        right_but("scaled-on-the-sum", r#"["0"]"#, r#"["n"]"#),
        // A deep `mma` decodes nothing but e2m1.
        right_but("deep-mma-nvfp4", r#""e2m1""#, r#""i4""#),
        // `cmma` reads rows through a pointer and a stride.
        right_but("stage-padded", r#""padded""#, r#""swizzled""#),
        right_but("stage-swizzled", "stage = 2", "stage = 3"),
        right_but("async-copy", "[lhs]", "[lhs]\ntype = 'f16'"),
        right_but("erased", "[lhs]", "[lhs]\nstage = 1"),
        right_but("wgmma", r#""swizzled""#, r#""blocks""#),
        // Under fillers, the staged walk cuts a warpgroup's sums in two.
        right_with(
            "wgmma-with-fillers",
            &[
                ("n=8, k=96", "n=16, k=96"),
                ("every(k)", "every(n, k)"),
                ("cubes(m, n)", "cubes(m)"),
            ],
        ),
    ];
    for (case, outcome) in cases.iter().zip(refusals_of_the_dsl(&cases)) {
        assert!(!matches!(predicted(case), None | Some(Refusal::NoForm(_))), "{case}");
        assert_eq!(outcome, Some(true), "{case}");
    }
}

/// A drawn case that the DSL is predicted to refuse, or for an odd seed one with two mistakes.
fn doubtful_case(seed: u64) -> Option<Case> {
    let target = Target::everything();
    let mut draw = Draw::new(&[seed]);
    let has_mistakes = seed % 2 == 1;
    let tier = if has_mistakes { Tier::Dynamic } else { Tier::Refused };
    let mut case =
        DrawnKernel::draw(target.family(&draw), tier, &target, &mut draw)?.launch(&mut draw);
    if has_mistakes {
        mutate(&mut case, &mut draw);
        mutate(&mut case, &mut draw);
    }
    case.arithmetic = None;
    let plan = Plan::new(&case).ok()?;
    // `pipelined-unrolled-walk-panics` is an accident, and so is not predicted.
    let pipelines_an_unrolled_walk = plan.case().inputs().any(|(_, input)| {
        input.stage > 1 && input.stage_at.is_some_and(|depth| plan.is_unrolled(depth))
    });
    (refusal::no_form(&plan).is_ok() && !pipelines_an_unrolled_walk).then_some(case)
}

/// Checks the cases of this many seeds, but only `each` of those that are refused for one reason.
fn predictions_hold(seeds: u64, each: usize) {
    let mut reasons = HashMap::new();
    let mut cases = Vec::new();
    for case in (0..seeds).filter_map(doubtful_case) {
        let reason = predicted(&case);
        let count: &mut usize = reasons.entry(reason).or_default();
        *count += 1;
        if reason.is_none() || *count <= each {
            cases.push(case);
        }
    }
    let outcomes = refusals_of_the_dsl(&cases);
    let count = |outcome| outcomes.iter().filter(|&&each| each == Some(outcome)).count();
    let (refused, accepted) = (count(true), count(false));
    println!("{refused} refused for {} reasons, {accepted} accepted", reasons.len() - 1);
    assert!(reasons.len() > 15 && refused > 20 && accepted > 20);
}

#[test]
fn the_dsl_refuses_the_drawn_cases_that_it_is_predicted_to_and_no_others() {
    predictions_hold(160, 2);
}

#[test]
#[ignore = "a long check"]
fn the_dsl_refuses_what_it_is_predicted_to_among_6_000_seeds() {
    predictions_hold(6_000, 60);
}

#[test]
fn fillers_cannot_stop_with_a_window() {
    let stages = ["lhs.stage = 1", "rhs.stage = 1", "kernel.lanes = 'plane'", LHS, RHS, OUT];
    let within = |walk_within: bool| {
        let window =
            format!("rhs.within = {{ axis = 'k', until = [1], walk_within = {walk_within} }}");
        let keys = [&stages[..], &["kernel.combine = 'atomic'", &window]].concat();
        case("sum-prod", "m=3, k=7, n=1", "leaf(k=1).walk_every(k).filled_by(1)", &keys)
    };
    assert!(predicted(&within(false)).is_none());
    assert!(matches!(predicted(&within(true)), Some(Refusal::NoForm(_))));
}
