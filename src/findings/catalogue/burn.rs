//! Findings in Burn's CubeCL backend. `examples/burn` shows them under `cargo tilecheck test`.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "burn-deform-gradient-reads-one-tap",
        aliases: &[],
        summary: "a deformable convolution's gradients of its offsets and its mask weigh every \
                  tap by the first tap's weights",
        class: Class::Defect,
        source: "burn-cubecl kernel/conv/deform_conv_transpose2d.rs:343",
        seen_on: "`sim`",
        reach: Reach::Through(
            "the gradient of Burn's `deform_conv2d`, with any kernel larger than 1 × 1",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "burn-grid-sample-ignores-last-stride",
        aliases: &[],
        summary: "`grid_sample_2d` takes a point's y from the element after its x, whatever the \
                  grid's last stride",
        class: Class::Defect,
        source: "burn-cubecl kernel/grid_sample/bilinear.rs:44",
        seen_on: "`sim`",
        reach: Reach::Through(
            "Burn's `grid_sample_2d`, given a grid that is permuted from planes of x and y",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "burn-scatter-nd-races-on-duplicates",
        aliases: &[],
        summary: "`scatter_nd` adds with a plain load and store, so updates of one index race, \
                  though it documents that they accumulate",
        class: Class::Defect,
        source: "burn-cubecl kernel/index/scatter_nd.rs:113",
        seen_on: "`sim`",
        reach: Reach::Through(
            "Burn's `scatter_nd` with `Add`, and the gradient of `gather_nd`, given an index \
             twice",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "burn-slice-assign-misreads-windows",
        aliases: &[],
        summary: "`slice_assign` lets any stride of 1 pass its check for vectors, so overlapping \
                  windows are read from the vector before them",
        class: Class::Defect,
        source: "burn-cubecl kernel/index/slice_assign.rs:250",
        seen_on: "`sim`",
        reach: Reach::Through(
            "Burn's `slice_assign` and `cat`, given windows from `unfold` with a step of 1",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "burn-transposed-conv-ignores-bias-stride",
        aliases: &[],
        summary: "a direct transposed convolution reads its bias as a dense buffer, whatever its \
                  stride",
        class: Class::Defect,
        source: "burn-cubecl kernel/conv/conv_transpose2d/transpose_direct.rs:292",
        seen_on: "`sim`",
        reach: Reach::Through(
            "Burn's `conv_transpose2d` and `conv_transpose3d`, given an expanded or strided \
             bias",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "burn-transposed-conv3d-drops-wide-strides",
        aliases: &[],
        summary: "a direct 3-D transposed convolution adds no term if a stride is greater than \
                  the dilated kernel",
        class: Class::Defect,
        source: "burn-cubecl kernel/conv/conv_transpose3d/transpose_direct.rs:77",
        seen_on: "`sim`",
        reach: Reach::Through(
            "Burn's `conv_transpose3d`, and the input's gradient of a `conv3d`, with a kernel of \
             1 and a stride of 2",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
