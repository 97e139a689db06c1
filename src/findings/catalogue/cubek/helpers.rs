//! Findings in the helpers of cubecl-core and cubecl-std that cubek calls.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[
    Finding {
        name: "perpendicular-lines-ignore-outer-strides",
        aliases: &[],
        summary: "`tensor_vector_size_perpendicular` looks at no stride above its axis's, so it \
                  allows lines that start off a multiple of their width",
        class: Class::Defect,
        source: "cubecl-core lib.rs:214",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("cubek's `reduce`, given a slice of wider rows"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "copy-into-bounds-by-the-buffer",
        aliases: &[],
        summary: "`copy_into` bounds its stores by the buffer and not by the tensor, so its \
                  surplus units write zeros over a permuted output, or past a view",
        class: Class::Defect,
        source: "cubecl-std tensor/contiguous/base.rs:116",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through(
            "`copy_into`, given an output that is permuted, or a view of a longer buffer",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "copy-into-runs-ignore-output-stride",
        aliases: &[],
        summary: "in a large `copy_into` each unit stores a run of cells side by side, whatever \
                  the stride of the output's last dimension",
        class: Class::Defect,
        source: "cubecl-std tensor/contiguous/base.rs:318",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through("`copy_into`, given a large transposed output"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "zeros-misses-pitched-rows",
        aliases: &[],
        summary: "`TensorHandle::zeros` launches a unit for each cell but walks the buffer, gaps \
                  included, so the last rows of a pitched tensor keep their old bytes",
        class: Class::Defect,
        source: "cubecl-std tensor/handle.rs:168",
        seen_on: "`sim`",
        reach: Reach::Through(
            "`TensorHandle::zeros`, and so the hypercube routine of attention's gradients, on a \
             runtime that pitches rows, as CUDA does",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "packed-copy-ignores-ragged-rows",
        aliases: &[],
        summary: "`into_contiguous_packed` rounds each row up to whole words but fills the words \
                  as if rows had no padding",
        class: Class::Defect,
        source: "cubecl-std tensor/contiguous/base.rs:172",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::Through(
            "`into_contiguous_packed`, given rows that are no whole number of words",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
