//! Findings in cubek-interpolate.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[
    Finding {
        name: "cubek-nearest-gradient-counts-in-floats",
        aliases: &[],
        summary: "a nearest resize's gradient works out positions in the tensor's own float \
                  type, so in f16 a pixel gathers the wrong gradients",
        class: Class::Defect,
        source: "cubek-interpolate kernel/backward.rs:128",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`interpolate_backward`, and the gradient of Burn's `interpolate`, in f16 or on long \
             rows",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-nearest-gradient-lines-from-one-side",
        aliases: &[],
        summary: "a nearest resize's gradient picks its line width from the gradient that it \
                  reads, and ignores the strides of the one that it writes",
        class: Class::Defect,
        source: "cubek-interpolate kernel/backward.rs:24",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("`interpolate_backward`, given a pitched or permuted output"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-resize-surplus-reads-unmasked",
        aliases: &[],
        summary: "a resize drops its input's mask if the real outputs' taps stay inside, so the \
                  surplus units of a ragged tile read past the buffer",
        class: Class::Defect,
        source: "cubek-interpolate kernel/forward/launch.rs:192",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`interpolate`, and Burn's, in any nearest resize that is no whole number of tiles",
        ),
        effect: Effect::Crash,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-resize-stages-the-whole-image",
        aliases: &[],
        summary: "a staged resize sizes each cube's stage for the whole output and not for the \
                  cube's tile, so a large image is never written and a small one overruns the \
                  stage",
        class: Class::Defect,
        source: "cubek-interpolate kernel/forward/compute.rs:87",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`interpolate` with `MinimizeLatency`, which Burn's autotuner tries, in any mode but \
             nearest",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-resize-pads-a-lined-input",
        aliases: &[],
        summary: "a staged resize pads its stage whenever the input's lines are narrower than a \
                  block of channels, which the DSL allows only of single cells, so nothing is \
                  written",
        class: Class::Defect,
        source: "cubek-interpolate kernel/forward/launch.rs:181",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`interpolate` with `MinimizeLatency`, given four channels of a tensor that has six",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
