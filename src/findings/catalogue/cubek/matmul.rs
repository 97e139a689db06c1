//! Findings in cubek-matmul, and in the crates that it is built from.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[
    Finding {
        name: "cubek-auto-panics-on-a-layout",
        aliases: &[],
        summary: "the default strategy panics on a layout that it cannot take, where the others \
                  return an error",
        class: Class::Defect,
        source: "cubek-matmul strategy.rs:97",
        seen_on: "`cuda`, `wgsl` on lavapipe",
        reach: Reach::Through("the default matmul, given overlapping rows"),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-gemm-lines-ignore-strides",
        aliases: &[],
        summary: "`Strategy::Gemm` picks its line width from `k` alone, so a pitched row is read \
                  from the line before it",
        class: Class::Defect,
        source: "cubek-matmul multi_level/routines/gemm/launch.rs:33",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("that strategy, given a pitch that is no whole number of lines"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-gemv-lines-ignore-strides",
        aliases: &[],
        summary: "`Strategy::GemvUnitPerpendicular` picks its line width from the shapes alone, \
                  and never looks at the strides of its vector",
        class: Class::Defect,
        source: "cubek-matmul multi_level/routines/gemv_unit_perpendicular/launch.rs:33",
        seen_on: "`sim`",
        reach: Reach::Through(
            "that strategy, given a vector that is a column of a matrix, or a pitched operand",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-specialized-tma-asks-an-absent-lane",
        aliases: &[],
        summary: "after one lane is elected to load, the rest of its plane ask that lane for \
                  their role, by a broadcast that it never joins",
        class: Class::Defect,
        source: "cubek-matmul multi_level/plane_flow.rs:191",
        seen_on: "`sim`",
        reach: Reach::Through("the matmul's and the convolution's specialised TMA strategies"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-gemm-panics-on-packed-weights",
        aliases: &[],
        summary: "`Strategy::Gemm` counts a packed operand's line in words and its view counts \
                  it in values, so building the kernel panics",
        class: Class::Defect,
        source: "cubek-matmul multi_level/routines/gemm/launch.rs:127",
        seen_on: "`sim`",
        reach: Reach::Through("that strategy, given quantised weights"),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-hypercube-matmul-never-runs-in-f32",
        aliases: &[],
        summary: "the hypercube microkernel does not pass on that its cubes round f32 to tf32, \
                  so the kernel does not compile, and the launch returns `Ok` with nothing \
                  written",
        class: Class::Defect,
        source: "cubek-microkernel matmul/hypercube/staged/base.rs:221",
        seen_on: "`sim`",
        reach: Reach::Through("the relay and last-arrival matmuls, given f32 on tensor cores"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-few-rows-matmul-panics-on-its-output",
        aliases: &[],
        summary: "`launch_into` accepts an output whose rows are not contiguous, and a routine \
                  that holds every row whole then panics on it",
        class: Class::MissingRefusal,
        source: "cubek-matmul kernels/dense/tensors.rs:217",
        seen_on: "`sim`",
        reach: Reach::Through("the shuffle and whole-K matmuls, given a transposed output"),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-plane-matmuls-assume-the-widest-plane",
        aliases: &[],
        summary: "the matmuls that sum across a plane take it to be `plane_size_max` wide, and \
                  do not refuse a device that may pick a narrower one",
        class: Class::MissingRefusal,
        source: "cubek-matmul multi_level/routine.rs:55",
        seen_on: "`sim` as `variable-plane`",
        reach: Reach::Through(
            "`Gemm` and the vector-matrix strategies, on a GPU whose planes vary",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-k-grouped-lines-cross-its-runs",
        aliases: &[],
        summary: "a K-grouped product reads an operand that is stored by columns in lines along \
                  the grouped rows, which the DSL refuses, and panics on that refusal",
        class: Class::Defect,
        source: "cubek-matmul kernels/dense/problem.rs:374",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`k_grouped::launch`, given a transposed operand or one of a single column",
        ),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-one-scale-row-is-cut-below-a-word",
        aliases: &[],
        summary: "a packed row that has one scale is shared among a plane's units without regard \
                  to its words, so a unit's share can be less than a word, and preparing the \
                  launch panics",
        class: Class::Defect,
        source: "cubek-std layout/stored.rs:490",
        seen_on: "`sim`",
        reach: Reach::Through(
            "the routine that decodes packed weights, given rows of one block of 32",
        ),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-plane-fragment-syncs-part-of-its-units",
        aliases: &[],
        summary: "without tensor cores, the plane fragment matmul shares a stage among 32 units \
                  and orders them by `sync_plane`, so they race on a device whose planes are \
                  narrower",
        class: Class::Defect,
        source: "cubek-matmul kernels/dense/routines/plane/fragment/base.rs:257",
        seen_on: "`sim` as `variable-plane`",
        reach: Reach::Through("that routine, on a GPU whose planes vary"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-tma-matmul-panics-on-a-batch-of-one",
        aliases: &[],
        summary: "the staged matmul's TMA path accepts an rhs that is stored by columns under a \
                  batch of one, and then asserts that it has two dimensions",
        class: Class::Defect,
        source: "cubek-matmul kernels/dense/tensors.rs:1080",
        seen_on: "`sim`",
        reach: Reach::Through(
            "the cube-staged matmul at its TMA settings, given a transposed rhs of three \
             dimensions",
        ),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-packed-shuffle-overruns-its-rows",
        aliases: &[],
        summary: "against packed weights, the plane shuffle rounds the rows up to a power of two \
                  and shares those among its units with no mask, so the surplus units write past \
                  the output",
        class: Class::Defect,
        source: "cubek-microkernel matmul/plane/shuffle/base.rs:319",
        seen_on: "`sim`",
        reach: Reach::Through(
            "that routine at two of its listed settings, given packed weights and 3, 5, 6 or 7 \
             rows",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-fp4-fragments-take-any-scales",
        aliases: &[],
        summary: "the fragments that decode e2m1 weights accept scales of any type, which the DSL \
                  refuses while the kernel is built, so the launch returns `Ok` with nothing \
                  written",
        class: Class::MissingRefusal,
        source: "cubek-microkernel matmul/plane/fragment/base.rs:118",
        seen_on: "`sim`",
        reach: Reach::Through(
            "the cube shuffle matmul, given e2m1 weights under f16 scales, on tensor cores",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
