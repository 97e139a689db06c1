//! The fixes of the findings that cubek's kernels show.

use super::Fix;

pub(super) const FIXES: &[Fix] = &[
    Fix {
        finding: "cubek-adaptive-pool-bounds-overflow",
        given: "An adaptive average pool halves 100,000 samples. Both samples of each pair hold \
                the pair's number.",
        expected: "Element `i` is `i`.",
        actual: "Element 42949 is the first that is wrong, and is 0.",
        cause: "A window's bounds multiply an output position by the input's length, in the \
                launch's address type. That is chosen from the buffers' sizes, so the product \
                wraps in 32 bits. The 3-D launchers allow for this.",
        change: "The forward and backward launchers also ask `adaptive_window_address_type`.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-attention-gradient-lines-past-one-cell",
        given: "The unit routine takes the gradients of two queries over one key, with heads of \
                one cell. Each output's gradient is 3.",
        expected: "The value's gradient is 6.",
        actual: "A panic, with the message \"the selector admitted this plan, so the tile engine \
                 launches it and binds its operands: WidthNotServed\".",
        cause: "`ElemAlignment` passes over dimensions of one cell, so here it describes the \
                queries' dimension. The walk takes it for that of the innermost axis.",
        change: "An operand's line width must also divide the extent of its innermost axis.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-auto-panics-on-a-layout",
        given: "`launch_ref` is called with `Strategy::Auto`, and a 2 × 2 lhs whose strides are \
                `[1, 1]`.",
        expected: "The product, or an `Err` as every other strategy returns.",
        actual: "A panic, with the message \"Unable to launch matmul because the config is \
                 invalid\".",
        cause: "`launch_auto` falls back when its first routine is `Unavailable`, and panics on \
                every other error, although it returns a `Result`.",
        change: "Both forms of `launch_auto` return the error.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-average-pool-sums-in-f16",
        given: "`pool2d` averages a 7 × 7 window of f16 in which every value is 2048.",
        expected: "2048.",
        actual: "Infinity.",
        cause: "The accumulator has the input's element type. The launcher already sizes its \
                vectors for `accumulator_dtype`, which the adaptive pools sum in.",
        change: "Where `accumulator_dtype` is wider than the element, the sum and the division are \
                 in f32.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-data-gradient-takes-specialized-tma",
        given: "A data gradient of one pixel is launched with `SpecializedTma`, on the simulator.",
        expected: "The error that `SimpleAsyncTma` gets.",
        actual: "The kernel's copies overrun their stage, and it deadlocks.",
        cause: "The data gradient does not support TMA, and the guard names only one of the two \
                algorithms that use it.",
        change: "The guard names both.",
        refusals: &["current TMA tiling strategy"],
    },
    Fix {
        finding: "cubek-direct-conv-ignores-bias-stride",
        given: "`launch_direct` has weights of zeros, and the bias `[7, 8]`. The bias's elements \
                are 2 apart, and the one between them is 1000.",
        expected: "`[7, 8]`.",
        actual: "`[7, 1000]`.",
        cause: "The bias is passed with `into_buffer_arg`, which drops its strides.",
        change: "A bias whose stride is not 1 is copied to a contiguous tensor first.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-direct-conv-ignores-channel-stride",
        given: "`launch_direct` convolves one pixel, `[1, 10]`, with the filters `[1, 3]` and `[2, \
                4]`. The weights' channels are 2 elements apart.",
        expected: "`[31, 42]`.",
        actual: "`[21, 32]`.",
        cause: "The kernel adds the channel's index to an offset in the input and in the weights, \
                and never reads either's channel stride. Nothing documents or checks that it must \
                be 1.",
        change: "A tensor whose channels are not adjacent is copied to a contiguous one first.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-direct-conv-lines-from-weights",
        given: "`launch_direct` sums the channels of the pixels `[1, 2]` and `[3, 4]`. The pixels \
                are 3 elements apart, and the element between them is 1000.",
        expected: "`[3, 7]`.",
        actual: "`[3, 1003]`.",
        cause: "`vector_size_in` is chosen from the weights' shape and strides, and the input is \
                read at the same width. A pixel's offset is divided by that width and rounded \
                down.",
        change: "The width is the smaller of those that the weights and the input allow.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-few-rows-matmul-panics-on-its-output",
        given: "`PlaneShuffleMatmulRoutine::launch_into` is given a 2 × 2 output whose strides are \
                `[1, 2]`.",
        expected: "The product, or `MATMUL_OUTPUT_UNREAD`.",
        actual: "A panic, which says that the innermost stride must be 1.",
        cause: "`writing_into` checks the output's shape, element and tiling, and not its strides. \
                A routine that holds every row whole asserts on them later.",
        change: "Such a routine declines an output whose last stride is not 1.",
        refusals: &["the output handed in is not the product's shape"],
    },
    Fix {
        finding: "cubek-flash-drops-ragged-values",
        given: "The accelerated routine attends to values of ones, whose dimension is 24. Its \
                tiles are 16 wide.",
        expected: "1 in every cell, or an error as for such a head dimension.",
        actual: "The last 8 columns are never written.",
        cause: "The number of tiles along the values is rounded down, and `validate` checks only \
                the head dimension.",
        change: "`validate` refuses a tiling that does not cover the values.",
        refusals: &["does not cover problem's val dim"],
    },
    Fix {
        finding: "cubek-flash-lines-ignore-strides",
        given: "The unit routine attends to four values with equal scores. The values are stored \
                transposed.",
        expected: "The values' mean, `[0, 1, 2, 3]`, in each row.",
        actual: "Element 1 is 0.",
        cause: "`find_vector_size` makes up row-major strides from each shape, and never sees the \
                tensors' own.",
        change: "A query, key or value whose strides do not allow its vector size is copied to a \
                 contiguous tensor. Such an output is refused.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-flash-mask-ignores-key-stride",
        given: "A mask that is stored transposed hides all keys but the last from each of four \
                queries. Value `j` is all `j`.",
        expected: "3 in every cell.",
        actual: "Element 0 is 0.",
        cause: "A tile of the mask is taken as a linear slice with a row stride, so its keys are \
                read side by side whatever their stride.",
        change: "A mask whose keys are not adjacent is copied to a contiguous tensor.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-flash-reads-past-its-mask",
        given: "The unit routine attends with 5 queries, 5 keys and a 5 × 5 mask, on the \
                simulator.",
        expected: "No access outside the mask's 25 elements.",
        actual: "The values are right, and the kernel reads past the end of the mask's buffer. It \
                 is launched unchecked.",
        cause: "A tile of the mask is handed on as a linear slice, and is loaded whole even if it \
                passes the mask's edge.",
        change: "Where the problem is ragged, the tile is read with checks into a local array, as \
                 the query's is.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-fp4-fragments-take-any-scales",
        given: "The cube shuffle multiplies a row of 2,048 ones by e2m1 weights of 1 under f16 \
                scales of 1, at the first packed setting that it accepts.",
        expected: "Every output is 2048, or an `Err`.",
        actual: "The launch returns `Ok`. Building the kernel panics with \"e2m1 codes load in \
                 lane runs under one level of e4m3 or power-of-two scales\", and nothing is \
                 written.",
        cause: "`serves` checks the codes and the blocks' length, and not the scales' type.",
        change: "It also asks for `UE4M3` or `UE8M0` scales.",
        refusals: &["the cube shuffle's plane fragment needs"],
    },
    Fix {
        finding: "cubek-gemm-lines-ignore-strides",
        given: "`Strategy::Gemm` multiplies a 2 × 128 lhs of ones by a column of ones. The rows \
                are 129 elements apart, and the element between them is 1000.",
        expected: "`[128, 128]`.",
        actual: "`[128, 1127]`.",
        cause: "`vector_size_for` picks the widest vector that divides `k`. A row's offset is then \
                divided by that width and rounded down, so the second row is read from element \
                128.",
        change: "A width must also divide every stride that the kernel steps by.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-gemm-panics-on-packed-weights",
        given: "`Strategy::Gemm` multiplies a row of 128 ones by a column of Q8 weights that are \
                packed four to a word.",
        expected: "128, or an error.",
        actual: "Building the kernel panics, since the vector size is no multiple of `num_quants`.",
        cause: "The vector size is chosen in stored words, and the quantised view takes it for a \
                count of values.",
        change: "The routine returns an error for a packed operand, and the strategy then falls \
                 back to `SimpleUnit`, as it does for its other errors.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-gemv-lines-ignore-strides",
        given: "`GemvUnitPerpendicular` multiplies a vector of 128 ones, which lie 2 elements \
                apart, by a matrix of ones.",
        expected: "128 in every cell.",
        actual: "64 in every cell.",
        cause: "The vector size is picked from `k` and `n` alone, and the lhs is taken to be \
                row-major whatever its strides.",
        change: "An lhs whose elements are not adjacent is copied, and the size is narrowed until \
                 every tensor's strides allow it.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-hypercube-matmul-never-runs-in-f32",
        given: "`HypercubeRelayMatmulRoutine` multiplies two 2 × 2 matrices of ones in f32, on the \
                simulator.",
        expected: "2 in every cell.",
        actual: "The launch returns `Ok`, and nothing is written.",
        cause: "The microkernel does not forward `decoded_stage` or `block_scales` to its cubes' \
                microkernel. Its stages then hold f32 and not tf32, for which the device has no \
                fragment, so the kernel does not compile.",
        change: "Both are forwarded.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-k-grouped-lines-cross-its-runs",
        given: "`k_grouped::launch` multiplies two 32 × 2 matrices of ones in groups of 3 and 29 \
                rows. The first is stored by columns.",
        expected: "A slab of 3s and a slab of 29s, or an `Err`.",
        actual: "A panic, with the message \"the selector admitted this plan, so the tile engine \
                 launches it and binds its operands: IndexAlongALine\".",
        cause: "An operand's line width is chosen from its alignment alone. A group's run may \
                start at any row, so the DSL refuses lines along the rows, and the binding \
                expects no refusal.",
        change: "Under a table of runs, an operand whose innermost axis is `K` is aligned to one \
                 element.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-key-gradient-walks-past-its-queries",
        given: "The cube-staged routine takes the gradients of causal attention with 256 queries \
                and 256 keys.",
        expected: "No access outside a buffer.",
        actual: "Each cube but the first reads past the queries, the output's gradient, the \
                 logsumexp and the dot products. A NaN there reaches the keys' gradient.",
        cause: "`Walk::range` takes a first step and a count, and checks neither. The three \
                key-gradient microkernels pass the walk's whole count, whatever their first step. \
                Only a ragged last tile's mask hides this.",
        change: "They pass the steps that are left.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-max-pool-index-starts-at-zero",
        given: "`pool2d_with_indices` takes the maximum of each pair of `[1, 2, f32::MIN, \
                f32::MIN]`.",
        expected: "The indices `[1, 2]`.",
        actual: "`[1, 0]`: the second index is outside its window.",
        cause: "The index starts at 0, and moves only for a tap that is greater than the starting \
                value.",
        change: "The first tap's index is always taken.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-max-pool-starts-finite",
        given: "`pool2d` takes the maximum of each pair of `[1, 2, -inf, -inf]`.",
        expected: "`[2, -inf]`.",
        actual: "`[2, -3.4028235e38]`.",
        cause: "Both strategies start from `T::min_value()`, which for a float is the least finite \
                value.",
        change: "A float starts from minus infinity, as cubek-reduce's maximum does.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-nearest-gradient-counts-in-floats",
        given: "`interpolate_backward` sums a gradient of ones in f16, for a row of 50 pixels that \
                was tripled by nearest neighbours.",
        expected: "3 in every pixel.",
        actual: "Pixel 28 is the first that is wrong, and has 4.",
        cause: "`start_index` divides pixel counts in the tensor's own float type. In f16 the \
                product of two counts is rounded from 2048 on.",
        change: "The bounds are computed in integers.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-nearest-gradient-lines-from-one-side",
        given: "`interpolate_backward` keeps the size of two pixels of four channels. The gradient \
                is contiguous, and the output has its channels first in memory.",
        expected: "`[1, 5, 2, 6, 3, 7, 4, 8]` in memory.",
        actual: "Element 0 is 5.",
        cause: "The vector size is picked from `out_grad` alone, and `input_grad` is written at \
                that size too.",
        change: "It is the smaller of the sizes that the two allow, as in the bilinear gradient.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-one-scale-row-is-cut-below-a-word",
        given: "`PlaneDequantizeMatmulRoutine` decodes one row of 32 bytes, which is one block \
                under one scale.",
        expected: "The 32 scaled values, or an `Err`.",
        actual: "A panic, with the message \"has a tile of nothing\".",
        cause: "`spread_across` gives each unit `extent / units` values of an axis that no scale \
                groups, and walks them a word at a time. Here that is one value, and so no steps.",
        change: "It declines a share that is no whole number of words, and the routine then finds \
                 no candidate.",
        refusals: &["the plane shuffle needs a plane width"],
    },
    Fix {
        finding: "cubek-packed-shuffle-overruns-its-rows",
        given: "The plane shuffle multiplies 6 rows of ones by packed weights, at two rows for \
                each unit. The output's buffer has room for 8 rows.",
        expected: "Six rows of 256, and the rest untouched; or an `Err`.",
        actual: "The seventh and eighth rows are written too.",
        cause: "A work item holds the next power of two of rows, and promises that the surplus is \
                masked. A packed launch cuts only the columns at its outer level, and binds no \
                mask on the rows that its units share.",
        change: "Against packed weights, units share the rows only if none is surplus.",
        refusals: &["the plane shuffle needs a plane width"],
    },
    Fix {
        finding: "cubek-plane-fragment-syncs-part-of-its-units",
        given: "`PlaneFragmentMatmulRoutine` multiplies small matrices of ones, on a device whose \
                planes have 8, 16 or 32 units.",
        expected: "The product with no race, or an `Err`.",
        actual: "A unit reads a cell of the stage that a unit of another plane writes, and \
                 nothing orders them.",
        cause: "The software instruction is chosen where the device commits to no plane width, \
                and is laid over 32 units. This routine gives those units a stage of their own, \
                which only `sync_plane` guards.",
        change: "The routine is refused if the device's planes vary and may be narrower than the \
                 instruction.",
        refusals: &["ImprecisePlaneDim"],
    },
    Fix {
        finding: "cubek-plane-matmuls-assume-the-widest-plane",
        given: "`Strategy::Gemm` takes dot products of ones, on a simulated device whose planes \
                are 8 to 32 wide.",
        expected: "The vectors' length, or an error.",
        actual: "A wrong sum, whenever the device picks a narrower plane.",
        cause: "The routines take `plane_size_max` for the plane's width, and cut the sum between \
                that many units. Nothing checks that it is the only width.",
        change: "The four strategies that rest on the width are refused unless the device has only \
                 one.",
        refusals: &["needs a device whose planes have one size"],
    },
    Fix {
        finding: "cubek-plane-reduce-overruns-on-narrow-planes",
        given: "The plane routine sums rows of 128 ones at `AutotuneLevel::Full`, on a simulated \
                device whose planes are 8 to 32 wide.",
        expected: "No access outside the input.",
        actual: "The kernel reads past the input's buffer.",
        cause: "The bounds check is dropped if the row is a whole number of planes of \
                `plane_size_max` units. On a narrower plane the row is cut otherwise, and spare \
                units read past it.",
        change: "The check stays unless the device's planes have one size.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-pool-lines-from-the-input",
        given: "`pool2d_backward` passes a gradient through a window of one pixel. The input is \
                contiguous, and the gradient has its channels first in memory.",
        expected: "`[1, 2, 3, 4, 5, 6, 7, 8]`.",
        actual: "Element 1 is 5: the gradient is read as if it were contiguous.",
        cause: "Each of the seven 2-D launchers picks its vector size from `input` alone, and \
                accesses its gradient, indices and output at that size too.",
        change: "The size is narrowed until every tensor of the launch allows it.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-quant-lines-ignore-strides",
        given: "The first four columns of a 2 × 5 matrix are quantised to bytes in words, under a \
                scale of 1, and dequantised.",
        expected: "The numbers 1 to 8.",
        actual: "Element 4 is 99, the first row's fifth cell.",
        cause: "The packed launchers read or write the floats in lines of one word's values, \
                whatever the other strides are. The native ones ask only the input's strides, and \
                write the output in the same lines.",
        change: "The native launchers ask the output too. A packed quantisation copies such an \
                 input, or reads single cells. A packed dequantisation writes such an output \
                 through a dense copy.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-reduce-axis-check-off-by-one",
        given: "`reduce` is asked for axis 2 of a matrix.",
        expected: "`Err(InvalidAxis)`.",
        actual: "A panic, for an index out of bounds.",
        cause: "`validate_axis` refuses an axis that is greater than the rank, and lets the rank \
                itself through.",
        change: "It refuses that too.",
        refusals: &["InvalidAxis"],
    },
    Fix {
        finding: "cubek-reduce-forced-planes-miscounted",
        given: "A forced cube routine multiplies 64 ones with two planes of 32 units. It has 32 \
                accumulators, the only number that is accepted.",
        expected: "1, or an error.",
        actual: "NaN on the simulator, from accumulators that nothing wrote.",
        cause: "There is one accumulator for each plane, and the check compares their number with \
                `cube_dim.x`, which is a plane's width. The accumulators that no plane writes are \
                folded in too.",
        change: "The check compares with `cube_dim.y`, so the right blueprint is accepted and this \
                 one is refused.",
        refusals: &["should match cube_dim.y"],
    },
    Fix {
        finding: "cubek-reduce-ignores-output-strides",
        given: "`reduce` sums a 2 × 2 × 3 tensor of ones over its middle axis, into two rows of 3 \
                that are 4 elements apart.",
        expected: "2 in all six cells, and the gaps untouched; or an error.",
        actual: "The gap after the first row is overwritten with 2.",
        cause: "Result `i` is written at offset `i`, for as many results as the output has cells. \
                Nothing documents or checks that the output has no gaps.",
        change: "An output that is not dense in some order of its axes is refused.",
        refusals: &["its strides must leave no gaps"],
    },
    Fix {
        finding: "cubek-reduce-lines-skip-an-axis",
        given: "`reduce` sums over the first axis of a dense 2 × 4 × 3 × 2 tensor that is viewed \
                with its last two axes exchanged.",
        expected: "The sums, in the output's order.",
        actual: "Element 1 is 26, and should be 28.",
        cause: "A vector may span the axes that the input and the output both store innermost, up \
                to the first that differs, as the comment above says. `filter_map` skips an axis \
                that differs and goes on.",
        change: "It is `map_while`.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-reduce-tree-races-for-its-root",
        given: "`reduce` sums four rows of 1,024 by cubes without planes, and writes the sums as \
                one line.",
        expected: "No data race.",
        actual: "The first unit overwrites the tree's root for the next row while other planes \
                 may still read it. The sums are right, since those planes drop what they read.",
        cause: "`reduce_tree` ends with a read of the root by every unit. The branch that uses \
                planes has a barrier after its own read, for this very reason, and this one has \
                none.",
        change: "It gets the same barrier.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-resize-pads-a-lined-input",
        given: "A bilinear resize with `MinimizeLatency` reads the first four of an image's six \
                channels. Every input is 1.",
        expected: "Every output is 1.",
        actual: "`interpolate` returns `Ok`. Building the kernel panics with \"the operand it \
                 pads must be unvectorized\", and nothing is written.",
        cause: "The stage is padded if the input's line width differs from the block of channels. \
                A padded stage is assembled from single cells, and here the lines hold two.",
        change: "A resize whose stage is padded reads and writes single cells.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-resize-stages-the-whole-image",
        given: "A bilinear resize with `MinimizeLatency` keeps a 128 × 128 image of four channels \
                at its size. Every input is 1.",
        expected: "Every output is 1.",
        actual: "`interpolate` returns `Ok`, and nothing is written. The kernel asks for more \
                 shared memory than the device has.",
        cause: "`Stages` sizes a stage from the tile that it is given, and the kernel gives it \
                the whole input, where the DSL's own tests give `input.at(&cube)`. The host \
                checks the size of one cube's window. An output that is smaller than a cube's \
                tile gets a stage that the surplus units read past.",
        change: "The kernel stages `input.at(&cube)`.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-resize-surplus-reads-unmasked",
        given: "`interpolate` doubles a row of two pixels by nearest neighbours, on the simulator.",
        expected: "No access outside the input.",
        actual: "The values are right, and the kernel reads past the input's buffer.",
        cause: "The input is bound `Unchecked` if the taps of the real outputs stay inside it. The \
                surplus units of a ragged tile read taps too, and only their stores are masked.",
        change: "The input is also checked if a cube's tile does not divide the output.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-specialized-bias-overruns-its-stage",
        given: "`SpecializedAsyncCyclic` convolves a 17 × 17 image with a window of one pixel and \
                a bias, on the simulator.",
        expected: "No access outside shared memory.",
        actual: "The values are right, and units store past the bias's shared array.",
        cause: "`SyncBiasJob` is cut for the loading planes alone, and has no guard where those \
                divide it evenly. The specialised matmul runs it on every plane.",
        change: "The job keeps its guard wherever planes have roles.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-specialized-conv-reads-its-padding",
        given: "`SpecializedAsyncCyclic` convolves a 2 × 2 image of ones with a window of three \
                columns, and a padding of one.",
        expected: "8 in every cell, or an error.",
        actual: "Padded taps read other pixels, so the sums are wrong.",
        cause: "The specialised routines load through the matmul's asynchronous copies, which \
                check rows and columns and know nothing of im2col's mask.",
        change: "Both algorithms are refused if a tap can lie outside the image.",
        refusals: &["cannot mask a tap outside the image"],
    },
    Fix {
        finding: "cubek-specialized-tma-asks-an-absent-lane",
        given: "`SpecializedTmaCmma` multiplies two 16 × 16 matrices of ones, on the simulator.",
        expected: "Every unit has a defined role.",
        actual: "The values are right, and 31 units of the loading plane branch on an undefined \
                 value.",
        cause: "`is_compute_plane` broadcasts from a plane's first unit. The specialised matmul \
                calls it in the `else` of the branch that the elected unit takes, and that unit is \
                the first.",
        change: "It is called before the branch.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-tma-matmul-panics-on-a-batch-of-one",
        given: "The cube-staged routine multiplies two `[1, 64, 64]` tensors of ones at the first \
                TMA setting that it accepts. The second is transposed.",
        expected: "Every output is 64.",
        actual: "A panic, with the message \"a rank-2 view this projection can describe\".",
        cause: "An rhs that is bound in its buffer's order goes through `in_buffer_order`, which \
                takes only two dimensions. The routine has accepted batch dimensions of one.",
        change: "The rhs is first viewed as its last two dimensions.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-top-k-lines-ignore-its-slots",
        given: "`reduce` takes the top 2 of the rows `[1, 2]` and `[3, 4]`, which are stored \
                transposed.",
        expected: "`[[2, 1], [4, 3]]`.",
        actual: "The rows' values are mixed.",
        cause: "The reduced axis is left out of the output's order of axes, as if it had one \
                position. A top-k has `k` there, so cells that are taken to be adjacent are not.",
        change: "The output's order stops at the reduced axis unless that has one position.",
        refusals: &[],
    },
    Fix {
        finding: "cubek-weight-gradient-checks-the-wrong-edges",
        given: "A weight gradient sums 9 positions of ones for 16 output channels. All tensors are \
                dense, and the gradient's buffer goes on with NaN.",
        expected: "9 in every cell.",
        actual: "NaN.",
        cause: "The layouts of the gradient and the output lie under a `Transpose`, and are given \
                the matmul's own checks of rows and columns. Each side is checked only if the \
                other is ragged.",
        change: "The two checks are swapped for both layouts.",
        refusals: &[],
    },
];
