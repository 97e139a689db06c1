//! Findings in cubek-attention and cubek-attention-backward, and in their microkernels.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[
    Finding {
        name: "cubek-flash-lines-ignore-strides",
        aliases: &[],
        summary: "flash attention picks its line widths from the shapes alone, so a transposed \
                  or pitched operand is misread",
        class: Class::Defect,
        source: "cubek-attention forward/definition/vectorization.rs:91",
        seen_on: "`sim`",
        reach: Reach::Through("`launch_ref`, and Burn's `attention`, given such a view"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-flash-mask-ignores-key-stride",
        aliases: &[],
        summary: "flash attention steps from one key of a mask to the next by one element, \
                  whatever the stride",
        class: Class::MissingRefusal,
        source: "cubek-attention components/global/simple/reader/mask.rs:155",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`launch_ref`, and Burn's `attention`, given a transposed or broadcast mask",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-flash-reads-past-its-mask",
        aliases: &[],
        summary: "flash attention reads a whole tile of its mask with no bounds check, so a \
                  ragged tile reads past the buffer",
        class: Class::Defect,
        source: "cubek-attention components/global/simple/reader/mask.rs:163",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`launch_ref`, and Burn's `attention`, given a mask that is no whole number of tiles",
        ),
        effect: Effect::Crash,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-flash-drops-ragged-values",
        aliases: &[],
        summary: "flash attention rounds its tiles along a value's length down, and checks only \
                  a key's, so the last columns are never written",
        class: Class::Defect,
        source: "cubek-attention forward/routines/blackbox_accelerated.rs:168",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`launch_ref`, and Burn's `attention`, given values of length 24 or 40",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-attention-gradient-lines-past-one-cell",
        aliases: &[],
        summary: "attention's backward pass takes a head of one cell to be as aligned as the \
                  dimension outside it, asks for lines along the head, and panics when the DSL \
                  refuses them",
        class: Class::Defect,
        source: "cubek-attention-backward kernels/walk.rs:68",
        seen_on: "`sim`",
        reach: Reach::Through("the unit routine of attention's gradients, given heads of one cell"),
        effect: Effect::Panic,
        case: None,
        signs: &[],
    },
    Finding {
        name: "cubek-key-gradient-walks-past-its-queries",
        aliases: &[],
        summary: "the gradient of causal attention's keys skips the queries that cannot see them \
                  but keeps the whole count of steps, so it walks past the last query",
        class: Class::Defect,
        source: "cubek-microkernel attention_backward/key_gradient/cube/microkernel.rs:72",
        seen_on: "`sim`",
        reach: Reach::Through(
            "the tensor-core routines of attention's gradients, given causal attention over whole \
             tiles of queries",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
