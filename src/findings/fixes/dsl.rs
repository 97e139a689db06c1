//! The fixes of the tile DSL.

use super::Fix;

pub(super) const FIXES: &[Fix] = &[
    Fix {
        finding: "arrival-slots-alias",
        given: "Three cubes share the steps of a 1 × 3 by 3 × 2 product, and merge their parts \
                through a `LastArrival`. The shared level cuts `n`, and not the output's first \
                axis `m`.",
        expected: "`[467624, 59265]`.",
        actual: "The cubes park their parts in one slot, where they race, and the total is wrong.",
        cause: "`arrival_slots_space` stacks the slots along the output's first axis, and takes \
                them to be the regions of the shared level. If that level does not cut the axis, \
                it has one region.",
        change: "The slots' own copy of the level cuts the stacked axis, one box to a tile, and a \
                 slot is masked at its end. The slots' shape is unchanged.",
        refusals: &[],
    },
    Fix {
        finding: "batch-unravelled-by-dimension",
        given: "A leaf multiplies a 2 × 2 batch of matrices, each of one element. The lhs has the \
                axes `a, b, m, k`, and is stored in the order `a, m, b, k`.",
        expected: "`[428272, 5610, 392, 10192]`.",
        actual: "The second cell is 60, and the last two are read from past the end of the lhs.",
        cause: "`leading_extents` takes the batch's extents from the window, which is in the \
                buffer's order of dimensions. The matrix's number is then unravelled over the \
                extents of `a, m`, and used as a position along `a, b`.",
        change: "Every extent that the space knows is taken from the space.",
        refusals: &[],
    },
    Fix {
        finding: "copy-ignores-axis-order",
        given: "`copy_from` copies `[[1, 2], [3, 4]]` from a tile over `m, n` into a tile over `n, \
                m`.",
        expected: "`[[1, 3], [2, 4]]`.",
        actual: "`[[1, 2], [3, 4]]`.",
        cause: "The scan reads line `i` of the source's window into line `i` of the destination's. \
                Each side counts in its own order of dimensions, and nothing compares the two.",
        change: "Where both sides have the same axes in different orders, the scan finds each \
                 source line by its coordinates. Lines wider than one value that lie along \
                 different axes are refused.",
        refusals: &[],
    },
    Fix {
        finding: "distributed-units-lose-adds",
        given: "`units_distributed(m, 2)` gives each of two units one row of a product, and the \
                output adds atomically.",
        expected: "`[428272, 173536]`.",
        actual: "`[428272, 0]`.",
        cause: "`UnitShare::new` skips a distributed axis that the output spans, so it ends with a \
                weight of 1 and answers `Repeated`. Of units that repeat each other, only the \
                first adds.",
        change: "It answers `Whole` for such an axis.",
        refusals: &[],
    },
    Fix {
        finding: "drain-deals-in-its-own-order",
        given: "`planes(m=2, n=2)` deals out a 2 × 2 product over the space `n, m, k`. An \
                accumulator is opened above that level, and drained into an output over `m, n`. \
                The test of `unit-bits-in-level-order` sums the rows of `[[1, 2], [4, 8]]` under \
                `units(k=2, m=2)`, over the space `m, k`.",
        expected: "`[[428272, 13845], [173536, 5610]]`, and `[3, 12]`.",
        actual: "`[[428272, 173536], [13845, 5610]]`, which is the transpose. The first row's sum \
                 is 10.",
        cause: "`AxisDistribution::new` decodes an instance's index in the order of the space that \
                is walked. The kernel walks its own space and a drain walks the output's, so they \
                give one plane different tiles. `UnitShare::new`, `unspanned_weight` and \
                `launch_tiles` all assume the order in which the level names its axes.",
        change: "The index is decoded in the level's order. Where that is not the space's order, \
                 instances take other tiles than they did.",
        refusals: &[],
    },
    Fix {
        finding: "gather-leaf-misplaces-columns",
        given: "A gathered lhs over `m, c, k` is multiplied by an rhs over `k, n`, into an output \
                over `m, n, c` in which `n` is 2 long.",
        expected: "`[428272, 13845]`.",
        actual: "`[428272, 428272]`.",
        cause: "`GatherProblem::new` takes the output's last axis but one for the block's row. \
                Here the block's columns are `n` and `c` together, so an rhs that spans `n` is \
                classed `PerRow`, and is read once at column 0.",
        change: "The rhs's role is found from the block's own groups of rows and columns.",
        refusals: &[],
    },
    Fix {
        finding: "ldmatrix-ignores-layout",
        given: "A 16 × 16 lhs of f16 has the axes `m, k`, and is stored in the order `k, m`. It is \
                staged, and contracted by the manual `mma`.",
        expected: "The product.",
        actual: "CUDA ends the launch for a misaligned address. The simulator reports the same \
                 hazard.",
        cause: "`ldmatrix` reads 16 bytes from the address of each row. It is chosen for any stage \
                that is not `gathered`, but a stage keeps its operand's order of dimensions, so a \
                row's cells need not be adjacent.",
        change: "`ldmatrix` is chosen only if the last axis steps the stage's last dimension by \
                 one. Any other stage takes the manual load.",
        refusals: &[],
    },
    Fix {
        finding: "lined-lhs-under-a-scalar-rhs",
        given: "A block of registers contracts a 2 × 3 lhs, staged in padded lines of 2, with a \
                scalar rhs over `n, k`.",
        expected: "`[434274, 54906]`, or a refusal as for an lhs that is not padded.",
        actual: "The first cell is 437250.",
        cause: "With an rhs along the contraction, step `i` reads line `i` of the lhs. The \
                assertion that both are equally wide lets every step of one value through, so a \
                wider lhs is stepped by whole lines.",
        change: "The block refuses a wider lhs, unless there is only one step.",
        refusals: &["a scalar rhs along the contraction needs a scalar lhs"],
    },
    Fix {
        finding: "matrix-leaf-groups-by-extent",
        given: "A 2 × 2 lhs over `k, m` is multiplied by an rhs over `k, n`. With `k` of 3 the DSL \
                refuses this. The two other tests have an rhs that spans `m`, and an lhs with \
                lines along `m`.",
        expected: "`[428332, 174901]`, or the same refusal.",
        actual: "`[433882, 3221]`, the product of the lhs's transpose.",
        cause: "`MatrixAxes::new` looks for axes whose extents multiply to the rows and the \
                columns. No caller checks which axes it found, so any of equal extent will do.",
        change: "The groups of the lhs, the rhs and the output are compared axis for axis. If they \
                 differ, a sum in memory takes the N-D nest, which computes it or refuses it, and \
                 an accumulator refuses it.",
        refusals: &["the lhs must line along the fastest contracted axis"],
    },
    Fix {
        finding: "padded-stage-flattened",
        given: "A product sums over `j` and `k`, which are 2 and 1 long. The lhs is staged in \
                padded lines of 2 along `k`.",
        expected: "`[433882]`.",
        actual: "`[428272]`: the padding after the first term is read in place of the second.",
        cause: "`matrix_axes` takes several contracted axes as one run of `kc` values. A padded \
                stage has spare cells after each run of its innermost axis.",
        change: "A sum in memory takes the N-D nest for such an lhs, and a block of registers \
                 refuses it.",
        refusals: &[],
    },
    Fix {
        finding: "pipelined-unrolled-walk-panics",
        given: "An unrolled walk of 3 steps selects an accumulator's 3 blocks, through a pipeline \
                of 2 stages.",
        expected: "`[428272, 173536, 1856]`.",
        actual: "The expansion panics: \"index out of bounds: the len is 3 but the index is 3\".",
        cause: "The last lap guards each step with `region_idx < total`. That comparison is not \
                folded even if both are constants, so the fourth step is expanded, and indexes the \
                accumulator's grid.",
        change: "The guard is a constant where both sides are.",
        refusals: &[],
    },
    Fix {
        finding: "register-block-is-one-matrix",
        given: "An accumulator of registers is opened on a leaf that holds a batch of two 1 × 1 \
                products.",
        expected: "`[428272, 5610]`, or a refusal as for a batch that a level walks.",
        actual: "The second cell is never written.",
        cause: "`GridShape::new` sizes a block by the leaf's rows and columns, and the contraction \
                and the drain both use matrix 0. Nothing looks at the leaf's leading axes.",
        change: "Opening an accumulator on a leaf that holds a batch is refused.",
        refusals: &["a plane-resident accumulator holds one matrix a tile"],
    },
    Fix {
        finding: "reopened-stage-resets-its-barriers",
        given: "Two planes sum each of two rows. Asynchronous copies fill their stage, which is \
                opened once for each row.",
        expected: "The two sums.",
        actual: "A plane reads the stage while a copy may still write it. With other timing, a plane \
                 waits for a phase that was reset under it, and the launch never ends.",
        cause: "`Meeting::new` has the first unit initialise a slot's barriers, and syncs the cube \
                only afterwards. In a loop they are the barriers of the turn before, on which \
                another plane may still wait.",
        change: "The cube also syncs before the barriers are initialised.",
        refusals: &[],
    },
    Fix {
        finding: "run-past-the-buffer-hangs",
        given: "A table of runs has the ends `[2, 2]`, along an axis whose buffer is 1 long. Each \
                run is summed with `walk_within`.",
        expected: "`[923, 0]`. cubek's K-grouped matmul promises that wrong ends cost the answer \
                   and nothing else.",
        actual: "The kernel does not end: the second run has 2^32 - 1 positions.",
        cause: "`within` clamps a run's end to the buffer, and not its start. `walked_bound` \
                subtracts the start from that end, which wraps.",
        change: "The subtraction stops at 0.",
        refusals: &[],
    },
    Fix {
        finding: "split-edge-folds-apart",
        given: "Two units each take 2 positions of a sum of 3 terms, with \
                `RegisterBlock::split_edge`.",
        expected: "`[434274]`.",
        actual: "`[433882]`, which lacks the last term.",
        cause: "The unit whose tile is whole and the unit at the edge take different branches, and \
                each branch commits. A commit folds across the plane, which \
                `AccumulateView::unit_share` says must not happen under divergent control flow.",
        change: "Neither nest splits its edge if the units fold their parts, or share a stage of \
                 scales by shuffles.",
        refusals: &[],
    },
    Fix {
        finding: "stage-drops-the-table",
        given: "The rows of an operand are summed over the runs that a table gives them. It is \
                staged one level above the level that cuts the table's key.",
        expected: "`[1, 224]`, or a refusal.",
        actual: "`[15, 240]`, the sums of the whole rows.",
        cause: "A table is read at the level that cuts its keys. A stage is built with no table, \
                so one that is filled above that level loses it.",
        change: "Staging an operand whose table is read at a lower level is refused.",
        refusals: &["a stage keeps no table"],
    },
    Fix {
        finding: "stage-reads-its-widest-window",
        given: "A pooling window has a stride of 1 that is given at launch, with a stated maximum \
                of 4000. Every tap is inside the buffer, which states no boundary. The operand is \
                staged.",
        expected: "`[1297, 378]`.",
        actual: "The fill reads 4002 rows of a buffer of 3, and `cpu` dies of SIGSEGV.",
        cause: "A stage is sized for the widest window that its mapping allows, and \
                `fill_straight` fills all of it. It checks its reads only if the operand is \
                masked, and the launcher masks only what the real window needs.",
        change: "The fill checks its reads if the mapping has a divisor or a coefficient that is \
                 given at launch.",
        refusals: &[],
    },
    Fix {
        finding: "swizzled-surplus-wraps",
        given: "`launch_planes` deals 3 tiles to a cube of 4 planes, in the order `SwizzleCol(2)`.",
        expected: "The fourth plane's tile is past the grid and masked, as `PlaneOrder` promises.",
        actual: "Its tile is at position -1 along the other axis. CUDA ends the launch for an \
                 illegal address, and the simulator reports an access out of bounds.",
        cause: "In a ragged last strip, an index past the grid takes more steps than the strip \
                has. `snake` counts those backwards from the last step, which wraps, along an axis \
                that `overruns` does not mask.",
        change: "An index past the grid is moved to the start of the next strip, which is past the \
                 axis that is masked.",
        refusals: &[],
    },
    Fix {
        finding: "zero-boundary-dropped",
        given: "The rows of a 2 × 2 buffer are summed over an axis of 3, with \
                `BoundaryPolicy::Every(Boundary::Zero)`. The test of `routed-zero-becomes-clamp` \
                states the same, and has a table's entry past the buffer.",
        expected: "`[1297, 95]`, and 0 for the entry, as `Arg::gathered` and \
                   `Indexing::Coordinate` document.",
        actual: "The first sum is 1301, which takes in a cell of the next row. The second reads \
                 past the buffer. The entry reads the last row.",
        cause: "`settled` takes a dimension to be in bounds if its axes tile it and no tile \
                overhangs. It never compares them with the buffer's shape, and does not know of a \
                table that is bound later.",
        change: "Under `Every`, a buffer that is shorter than its axes keeps a check. The \
                 spec remembers the policy, and `indexed` puts a zero boundary back on the \
                 dimension that a table places.",
        refusals: &[],
    },
];
