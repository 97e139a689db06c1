//! Findings in cubek's kernels. `examples/cubek` found them, and only their standalone tests show
//! them, since `check` and `sweep` launch tilecheck's own kernel.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub(super) const FINDINGS: &[Finding] = &[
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
        name: "cubek-direct-conv-lines-from-weights",
        aliases: &[],
        summary: "`launch_direct` picks the input's line width from the weights alone, so a \
                  pitched pixel is read from the line before it",
        class: Class::Defect,
        source: "cubek-convolution kernels/forward/direct.rs:396",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("the direct convolution, given a pitched input"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-direct-conv-ignores-channel-stride",
        aliases: &[],
        summary: "`launch_direct` steps from one input channel to the next by one element, \
                  whatever the stride",
        class: Class::MissingRefusal,
        source: "cubek-convolution kernels/forward/direct.rs:334",
        seen_on: "`cuda`, `wgsl` on lavapipe",
        reach: Reach::Through("the direct convolution, given strided channels"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
