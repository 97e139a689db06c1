//! Findings in cubek-pool.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[
    Finding {
        name: "cubek-max-pool-starts-finite",
        aliases: &[],
        summary: "a max pooling starts from the least finite value, so a window of -inf gives \
                  that value",
        class: Class::Defect,
        source: "cubek-pool kernel/forward/max_pool2d.rs:45",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("`pool2d`, and Burn's `max_pool2d`, given a window of -inf"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-max-pool-index-starts-at-zero",
        aliases: &[],
        summary: "a max pooling's index starts at 0 and moves only for a greater value, so a \
                  window of the type's least value points outside itself",
        class: Class::Defect,
        source: "cubek-pool kernel/forward/max_pool2d.rs:84",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through(
            "`pool2d_with_indices`, and the gradient of Burn's `max_pool2d`, given a masked \
             window",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-pool-lines-from-the-input",
        aliases: &[],
        summary: "a 2-D pooling picks every buffer's line width from the input alone, so an \
                  output or a gradient with other strides is misplaced",
        class: Class::Defect,
        source: "cubek-pool kernel/backward/avg_pool2d_backward.rs:156",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("each 2-D pooling, given buffers of unlike strides"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-average-pool-sums-in-f16",
        aliases: &[],
        summary: "an average pooling adds f16 values in f16, where the adaptive one adds in f32, \
                  so a mean that f16 holds comes out infinite",
        class: Class::Defect,
        source: "cubek-pool kernel/forward/avg_pool2d.rs:39",
        seen_on: "`sim`",
        reach: Reach::Through("`pool2d`, and Burn's `avg_pool2d`, in f16"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-adaptive-pool-bounds-overflow",
        aliases: &[],
        summary: "a 2-D adaptive pooling multiplies a position by the input's extent in 32 bits, \
                  which the 3-D one guards against",
        class: Class::Defect,
        source: "cubek-pool kernel/forward/adaptive_avg_pool2d.rs:87",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through(
            "`pool2d`, and Burn's adaptive poolings, where the two extents multiply past 2^32",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
