//! The pairs of features that no drawn case has, with the reasons.

/// Every feature of `these` is kept from every other feature of `those`. Both are lists of names.
pub struct Exclusion {
    pub these: &'static str,
    pub those: &'static str,
    pub because: &'static str,
}

/// One excludes the other.
pub const BY_DEFINITION: &[Exclusion] = &[
    Exclusion {
        these: "sum-prod min-sum max-sum sum prod min max copy",
        those: "sum-prod min-sum max-sum sum prod min max copy",
        because: "A case has one operation",
    },
    Exclusion {
        these: "memory registers cmma mma",
        those: "memory registers cmma mma",
        because: "A case has one accumulator",
    },
    Exclusion {
        these: "workspace atomic last-arrival relay",
        those: "workspace atomic last-arrival relay",
        because: "A case has one way to combine",
    },
    Exclusion {
        these: "manual-load",
        those: "memory registers cmma",
        because: "It is a setting of `mma`",
    },
    Exclusion {
        these: "folded-lanes run-sums kept-lanes",
        those: "folded-lanes run-sums kept-lanes",
        because: "A leaf has one order of rounding",
    },
    Exclusion {
        these: "folded-lanes run-sums kept-lanes",
        those: "cmma copy mma manual-load tf32",
        because: "Fragments and copies have none of those orders",
    },
    Exclusion {
        these: "run-sums kept-lanes",
        those: "memory sum prod min max",
        because: "They are orders of a contraction's block of registers",
    },
    Exclusion {
        these: "batch broadcast-dim",
        those: "sum prod min max copy",
        because: "They relate two inputs",
    },
    Exclusion {
        these: "static-kernel",
        those: "dynamic-extent dynamic-scale dynamic-offset dynamic-divisor",
        because: "A static kernel has nothing dynamic",
    },
    Exclusion {
        these: "one-lane",
        those: "plane-lanes repeated-lanes plane-fold group-fold units units-distributed cmma \
            mma manual-load tf32",
        because: "They need several units",
    },
    Exclusion {
        these: "repeated-lanes plane-fold group-fold",
        those: "repeated-lanes plane-fold group-fold",
        because: "A plane's units share their work in one way",
    },
    Exclusion {
        these: "repeated-lanes",
        those: "units units-distributed",
        because: "Units that are dealt tiles do not repeat each other",
    },
    Exclusion {
        these: "units-distributed",
        those: "units group-fold",
        because: "There is one level of units, and this one folds whole planes",
    },
    Exclusion {
        these: "planes planes-across plane-groups launch-planes",
        those: "planes planes-across plane-groups launch-planes",
        because: "There is one level of planes",
    },
    Exclusion {
        these: "launch-planes launch-units",
        those: "cubes batches across interleaved shared-by empty-share cube-split plane-split \
            last-arrival relay",
        because: "A level over the whole launch takes the place of the cubes and the planes",
    },
    Exclusion {
        these: "launch-units",
        those: "launch-planes planes planes-across plane-groups ordered units \
            units-distributed plane-lanes repeated-lanes plane-fold group-fold",
        because: "It states the cube, and takes the place of the units' level too",
    },
];

/// The DSL refuses them, or has no way to say them.
pub const BY_THE_DSL: &[Exclusion] = &[
    Exclusion {
        these: "cmma mma manual-load tf32",
        those: "min-sum max-sum sum prod min max copy i32 units units-distributed plane-fold \
            group-fold launch-units",
        because: "A whole plane holds a fragment, which sums products of floats",
    },
    Exclusion { these: "tf32", those: "memory registers", because: "Only fragments hold tf32" },
    Exclusion {
        these: "cmma",
        those: "dilation dynamic-scale dynamic-divisor rational-stage",
        because: "`cmma` takes no gather",
    },
    Exclusion {
        these: "run-sums kept-lanes",
        those: "stride dilation padding positive-offset divisor dynamic-scale dynamic-offset \
            dynamic-divisor rational-stage clamp compacted-stage",
        because: "A block of registers takes no gather",
    },
    Exclusion {
        these: "registers cmma run-sums kept-lanes",
        those: "broadcast-dim",
        because: "A broadcast dimension counts as a gather",
    },
    Exclusion {
        these: "copy",
        those: "dilation dynamic-scale dynamic-divisor rational-stage",
        because: "A window with taps is not copied",
    },
    Exclusion {
        these: "copy",
        those: "registers last-arrival plane-fold group-fold",
        because: "A copy goes straight into memory",
    },
    Exclusion {
        these: "launch-units",
        those: "single-stage double-stage padded-stage compacted-stage rational-stage \
            filled-by",
        because: "A unit owns no stage",
    },
    Exclusion {
        these: "launch-planes",
        those: "compacted-stage rational-stage filled-by",
        because: "A plane's own stage holds a direct operand, and the plane fills it",
    },
    Exclusion {
        these: "last-arrival",
        those: "memory across plane-split",
        because: "It hands on a promoted accumulator between the shares of `shared_by`",
    },
    Exclusion {
        these: "relay",
        those: "shared-by empty-share plane-split",
        because: "It takes turns along one `across`",
    },
    Exclusion {
        these: "last-arrival relay",
        those: "prior-values",
        because: "They replace the output",
    },
    Exclusion {
        these: "shared-by empty-share last-arrival",
        those: "ordered reversed",
        because: "Shares take their tiles in order",
    },
    Exclusion {
        these: "shared-by empty-share",
        those: "across",
        because: "A level is shared or split",
    },
];

/// tilecheck's kernels and generators do not make them.
pub const BY_TILECHECK: &[Exclusion] = &[
    Exclusion {
        these: "filled-by",
        those: "padded-stage sum prod min max copy one-lane",
        because: "Fillers are whole planes, and are given one stage that holds a contraction's \
            two inputs",
    },
    Exclusion {
        these: "filled-by",
        those: "range shared-by empty-share last-arrival relay cmma mma manual-load",
        because: "The fillers' barriers are armed once for a whole walk, and fillers take no \
            part in a drain",
    },
    Exclusion {
        these: "workspace",
        those: "shared-by empty-share",
        because: "A share has no slab of its own",
    },
    Exclusion {
        these: "plane-groups",
        those: "plane-split",
        because: "A group's planes repeat each other, and would add twice",
    },
    Exclusion {
        these: "run-table empty-run",
        those: "stride dilation padding positive-offset divisor dynamic-scale dynamic-offset \
            dynamic-divisor rational-stage clamp broadcast-dim coordinate-table \
            entry-out-of-range",
        because: "Runs are drawn for grouped products, which have no window and no second table",
    },
    Exclusion {
        these: "empty-share",
        those: "walk-within",
        because: "The walk below a shared level takes the share's steps, so a table must be read \
            further in, which is too rare to meet an empty share",
    },
    Exclusion {
        these: "run-table empty-run",
        those: "kept-lanes",
        because: "No drawn case reaches that order under a run",
    },
    Exclusion { these: "i32", those: "f16 bf16", because: "Integers are mixed only with f32" },
    Exclusion { these: "bf16", those: "tf32", because: "A fragment's inputs have one type" },
    Exclusion {
        these: "bf16 tf32",
        those: "cmma",
        because: "The check's device has them only under `mma`. A sweep on a GPU does cross them \
            with `cmma`",
    },
];
