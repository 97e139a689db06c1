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
];
