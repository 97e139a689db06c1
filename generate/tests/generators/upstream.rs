//! The files of cubecl-tile 0.12.0-pre.1's `tests/tile`, and how many tests of each a case can state.
//!
//! A test is *stated* if a case file gives its operation, levels, operands and kernel choices,
//! however its loops are spelt. The counts are model-labelled, from the tests' source.

/// One of upstream's files of tests.
pub struct TestFile {
    pub name: &'static str,
    pub tests: u32,
    /// Its tests that have no case: host queries, host refusals, and kernels with no tile operand.
    pub no_case: u32,
    /// Its other tests that are not stated: how many, and what a case lacks for them.
    pub lacking: &'static [(u32, &'static str)],
    /// What its stated tests use. Each item is a list of features that one drawn case must have.
    pub uses: &'static [&'static str],
}

impl TestFile {
    /// Its tests that a case might state.
    pub fn counted(&self) -> u32 {
        self.tests - self.no_case
    }

    pub fn stated(&self) -> u32 {
        self.counted() - self.lacking.iter().map(|(tests, _)| tests).sum::<u32>()
    }
}

/// A file of whose tests none has a case.
const fn without_cases(name: &'static str, tests: u32) -> TestFile {
    TestFile { name, tests, no_case: tests, lacking: &[], uses: &[] }
}

pub const FILES: &[TestFile] = &[
    TestFile {
        name: "async_copy",
        tests: 6,
        no_case: 0,
        lacking: &[],
        uses: &[
            "async-copy double-stage sum-prod",
            "async-copy copy ragged-output",
            "async-copy packed",
        ],
    },
    TestFile {
        name: "block_scaled",
        tests: 4,
        no_case: 0,
        lacking: &[(4, "The block-scaled instruction")],
        uses: &[],
    },
    TestFile {
        name: "block_scaled_peak",
        tests: 3,
        no_case: 0,
        lacking: &[(3, "The block-scaled instruction")],
        uses: &[],
    },
    TestFile {
        name: "blocked",
        tests: 10,
        no_case: 0,
        lacking: &[],
        uses: &["disjoint scales memory", "disjoint lined-scales registers"],
    },
    TestFile { name: "coarse", tests: 3, no_case: 0, lacking: &[], uses: &["divisor sum-prod"] },
    TestFile {
        name: "conv",
        tests: 56,
        no_case: 0,
        lacking: &[],
        uses: &[
            "stride dilation padding",
            "clamp single-stage",
            "dynamic-scale dynamic-offset",
            "dynamic-divisor rational-stage",
            "padded-stage component-fanout",
            "mma stride",
        ],
    },
    TestFile {
        name: "depthwise",
        tests: 5,
        no_case: 0,
        lacking: &[],
        uses: &["batch stride padding"],
    },
    TestFile {
        name: "dequant",
        tests: 1,
        no_case: 0,
        lacking: &[],
        uses: &["product-copy packed"],
    },
    TestFile {
        name: "destination",
        tests: 2,
        no_case: 0,
        lacking: &[(2, "A `Destination` that runs the user's code")],
        uses: &[],
    },
    TestFile {
        name: "distributed",
        tests: 2,
        no_case: 0,
        lacking: &[],
        uses: &["units-distributed ragged-output"],
    },
    TestFile {
        name: "dynamic_contraction",
        tests: 3,
        no_case: 0,
        lacking: &[],
        uses: &["dynamic-extent folded-lanes", "plane-fold registers", "i32 registers"],
    },
    TestFile {
        name: "erased",
        tests: 6,
        no_case: 0,
        lacking: &[(2, "A recipe as the source")],
        uses: &["erased registers", "erased width-2"],
    },
    TestFile {
        name: "imperative",
        tests: 5,
        no_case: 1,
        lacking: &[],
        uses: &["double-stage walk", "filled-by"],
    },
    TestFile {
        name: "indexed",
        tests: 19,
        no_case: 5,
        lacking: &[],
        uses: &[
            "coordinate-table entry-out-of-range walk-within",
            "run-table empty-run single-stage",
            "coordinate-table packed moved-scales",
        ],
    },
    TestFile {
        name: "lane_runs",
        tests: 11,
        no_case: 1,
        lacking: &[],
        uses: &[
            "deep-mma several-contracted",
            "deep-mma packed packed-scales",
            "deep-mma single-stage",
        ],
    },
    TestFile {
        name: "launch_planes",
        tests: 12,
        no_case: 4,
        lacking: &[],
        uses: &["launch-planes ordered", "launch-planes reversed"],
    },
    TestFile {
        name: "launch_units",
        tests: 5,
        no_case: 3,
        lacking: &[],
        uses: &["launch-units reversed"],
    },
    without_cases("launcher", 42),
    without_cases("leaf", 3),
    without_cases("leaves", 5),
    TestFile {
        name: "matmul",
        tests: 83,
        no_case: 0,
        lacking: &[],
        uses: &[
            "across interleaved",
            "batch double-stage",
            "min-sum registers",
            "kept-lanes",
            "group-fold",
            "cmma block-stage",
            "restaged",
            "prefetch",
            "deep-mma",
        ],
    },
    TestFile {
        name: "online_softmax",
        tests: 19,
        no_case: 0,
        lacking: &[(19, "Softmax")],
        uses: &[],
    },
    TestFile {
        name: "packed",
        tests: 33,
        no_case: 0,
        lacking: &[
            (1, "A plain `i8` operand"),
            (1, "An 8-bit float that is read placed"),
            (1, "Nothing: it checks a panic on the host"),
        ],
        uses: &[
            "decoded-copy codebook",
            "packed copy",
            "packed scales memory",
            "packed packed-scales registers",
            "packed scales cmma",
            "codebook scales copy",
        ],
    },
    TestFile {
        name: "paged",
        tests: 14,
        no_case: 0,
        lacking: &[
            (1, "`Tile::with_page_entry`"),
            (2, "Nothing: they bind a pool, and launch no kernel"),
        ],
        uses: &[
            "paged within sum",
            "step-below-a-page covering-table",
            "step-above-a-page page-out-of-range",
            "packed paged-scales copy",
            "routed-walk sum",
        ],
    },
    TestFile { name: "procedural", tests: 12, no_case: 0, lacking: &[(12, "A recipe")], uses: &[] },
    TestFile {
        name: "quantized_decode",
        tests: 3,
        no_case: 0,
        lacking: &[],
        uses: &["packed scales units"],
    },
    TestFile {
        name: "ragged",
        tests: 2,
        no_case: 0,
        lacking: &[],
        uses: &["ranged-walk sum", "within walk-within sum"],
    },
    TestFile {
        name: "recursive",
        tests: 1,
        no_case: 0,
        lacking: &[],
        uses: &["storage-tiling walk"],
    },
    TestFile {
        name: "reduce",
        tests: 34,
        no_case: 0,
        lacking: &[(2, "A recipe")],
        uses: &["sum several-contracted", "max ragged-sum", "min double-stage", "sum units"],
    },
    without_cases("register_attention", 4),
    TestFile {
        name: "relay",
        tests: 6,
        no_case: 0,
        lacking: &[],
        uses: &["relay", "atomic pitched"],
    },
    TestFile {
        name: "routed",
        tests: 6,
        no_case: 0,
        lacking: &[(2, "Nothing: they read a walk's coordinates")],
        uses: &[
            "routed-walk single-stage",
            "routed-walk entry-out-of-range",
            "routed-walk registers",
        ],
    },
    TestFile {
        name: "row_chunks",
        tests: 17,
        no_case: 0,
        lacking: &[],
        uses: &[
            "swizzled-rows mma",
            "padded-rows cmma",
            "prefetch swizzled-rows",
            "wide-lines mma",
        ],
    },
    TestFile {
        name: "scaled",
        tests: 40,
        no_case: 0,
        lacking: &[],
        uses: &[
            "outer-scales memory",
            "scale-at-sum registers",
            "scales cmma",
            "decoding-stage sum-prod",
            "scale-at-leaf single-stage",
            "staged-scales",
            "scales copy",
        ],
    },
    TestFile { name: "separable", tests: 12, no_case: 0, lacking: &[(12, "A recipe")], uses: &[] },
    TestFile {
        name: "smem_accumulation",
        tests: 9,
        no_case: 0,
        lacking: &[],
        uses: &[
            "copied-drain cmma",
            "shared-atomic plane-split",
            "shared-cyclic plane-split",
            "cmma block-stage",
        ],
    },
    TestFile {
        name: "softmax_gradient",
        tests: 3,
        no_case: 0,
        lacking: &[(3, "Softmax")],
        uses: &[],
    },
    without_cases("space", 25),
    TestFile {
        name: "split_contraction",
        tests: 10,
        no_case: 0,
        lacking: &[],
        uses: &[
            "cube-split workspace",
            "cube-split atomic",
            "atomic plane-split",
            "atomic cmma",
            "atomic copy",
        ],
    },
    TestFile {
        name: "stored_window",
        tests: 2,
        no_case: 0,
        lacking: &[],
        uses: &["unit-copy units"],
    },
    TestFile {
        name: "stream",
        tests: 13,
        no_case: 0,
        lacking: &[],
        uses: &["range copy", "shared-by atomic", "last-arrival ragged-output"],
    },
    TestFile { name: "tma_store", tests: 1, no_case: 0, lacking: &[], uses: &["tma-store"] },
    without_cases("vector_tile", 1),
    TestFile {
        name: "wgmma",
        tests: 2,
        no_case: 0,
        lacking: &[],
        uses: &["wgmma tma-load swizzled-rows"],
    },
    TestFile {
        name: "quant/column_reads",
        tests: 7,
        no_case: 0,
        lacking: &[],
        uses: &["stored-tiles packed scales"],
    },
    TestFile {
        name: "quant/copy",
        tests: 6,
        no_case: 0,
        lacking: &[],
        uses: &["copy planes", "packed outer-scales copy"],
    },
    TestFile {
        name: "quant/packing",
        tests: 1,
        no_case: 0,
        lacking: &[(1, "Encoding")],
        uses: &[],
    },
    TestFile {
        name: "quant/quantize",
        tests: 10,
        no_case: 0,
        lacking: &[(10, "Encoding")],
        uses: &[],
    },
    TestFile {
        name: "quant/tile_order",
        tests: 1,
        no_case: 0,
        lacking: &[],
        uses: &["stored-tiles packed registers"],
    },
    TestFile {
        name: "quant/tiled_load",
        tests: 2,
        no_case: 0,
        lacking: &[],
        uses: &["stored-tiles copy"],
    },
];
