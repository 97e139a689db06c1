//! Findings in cubek-reduce.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[
    Finding {
        name: "cubek-reduce-ignores-output-strides",
        aliases: &[],
        summary: "a reduction takes the output's cells to lie side by side, so it fills the gaps \
                  of a pitched output and leaves its last rows unwritten",
        class: Class::MissingRefusal,
        source: "cubek-reduce components/writers/layout.rs:103",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("`reduce`, given a pitched output, as `empty_tensor` makes on CUDA"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-reduce-lines-skip-an-axis",
        aliases: &[],
        summary: "a reduction across lines counts every axis that input and output order alike, \
                  and not only the leading ones, so a line mixes rows",
        class: Class::Defect,
        source: "cubek-reduce launch/utils.rs:93",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("`reduce`, and Burn's reductions, given a permuted input"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-reduce-forced-planes-miscounted",
        aliases: &[],
        summary: "a forced cube blueprint with planes must have an accumulator for each lane, \
                  though each plane fills one, so unwritten ones join the result",
        class: Class::Defect,
        source: "cubek-reduce routines/cube.rs:44",
        seen_on: "`sim`",
        reach: Reach::Through("`reduce`, given that blueprint"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-reduce-axis-check-off-by-one",
        aliases: &[],
        summary: "an axis equal to the rank passes the check that should refuse it, and the \
                  launch panics",
        class: Class::Defect,
        source: "cubek-reduce lib.rs:202",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("`reduce`, given that axis"),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-top-k-lines-ignore-its-slots",
        aliases: &[],
        summary: "a top-k across lines leaves its output's `k` slots out when it asks what lies \
                  side by side, so a transposed input's rows are mixed",
        class: Class::Defect,
        source: "cubek-reduce launch/utils.rs:89",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("`reduce`, and Burn's `topk`, given a transposed input"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-plane-reduce-overruns-on-narrow-planes",
        aliases: &[],
        summary: "a reduction by planes drops its bounds check if the row is a whole number of \
                  the widest planes, so on narrower ones its spare units read past the row",
        class: Class::Defect,
        source: "cubek-reduce routines/plane.rs:129",
        seen_on: "`sim` as `variable-plane`",
        reach: Reach::Through("`reduce` at `AutotuneLevel::Full`, on a GPU whose planes vary"),
        effect: Effect::Crash,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-reduce-tree-races-for-its-root",
        aliases: &[],
        summary: "every unit of a cube reads the root of a reduction's tree, and no barrier comes \
                  before the next row overwrites it; only the first unit keeps what it read",
        class: Class::Defect,
        source: "cubek-reduce components/global/cube.rs:338",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`reduce` by cubes without planes, when it writes its output in lines",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
