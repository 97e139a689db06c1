//! Findings in cubek-convolution.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[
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
    Finding {
        name: "cubek-specialized-conv-reads-its-padding",
        aliases: &[],
        summary: "the specialised asynchronous convolutions load through the matmul's copies, \
                  which know nothing of padding, so a padded tap reads another pixel",
        class: Class::Defect,
        source: "cubek-convolution routines/specialized.rs:31",
        seen_on: "`sim`",
        reach: Reach::Through("`launch_ref` with those algorithms, given padding"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-specialized-bias-overruns-its-stage",
        aliases: &[],
        summary: "every plane of a specialised convolution runs the bias's loader, whose work is \
                  cut for some of them, so the others store outside its shared array",
        class: Class::Defect,
        source: "cubek-convolution components/global/read/strategy/sync_bias.rs:80",
        seen_on: "`sim`",
        reach: Reach::Through(
            "the convolution's `launch_ref` with a specialised algorithm, given a bias",
        ),
        effect: Effect::Crash,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-data-gradient-takes-specialized-tma",
        aliases: &[],
        summary: "a convolution's data gradient refuses one TMA algorithm and not the other, \
                  whose copies then overrun their stage and never end",
        class: Class::MissingRefusal,
        source: "cubek-convolution launch/base.rs:93",
        seen_on: "`sim`",
        reach: Reach::Through("`launch_ref` with `SpecializedTma`"),
        effect: Effect::Crash,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-weight-gradient-checks-the-wrong-edges",
        aliases: &[],
        summary: "a weight gradient transposes its gradient and its output but not their bounds \
                  checks, so a ragged side goes unchecked when the other is whole",
        class: Class::Defect,
        source: "cubek-convolution kernels/backward_weight/args.rs:139",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`launch_ref`, and the gradient of Burn's convolutions, on dense tensors",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-direct-conv-ignores-bias-stride",
        aliases: &[],
        summary: "`launch_direct` passes its bias as a bare buffer, so a strided or broadcast \
                  one is misread",
        class: Class::MissingRefusal,
        source: "cubek-convolution kernels/forward/direct.rs:445",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through(
            "the direct convolution, and Burn's, given an expanded or strided bias",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
