//! The fixes of the findings that cubek's kernels show.

use super::Fix;

pub(super) const FIXES: &[Fix] = &[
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
];
