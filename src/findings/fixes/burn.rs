//! The fixes of the findings in Burn's CubeCL backend.

use super::Fix;

pub(super) const FIXES: &[Fix] = &[
    Fix {
        finding: "burn-deform-gradient-reads-one-tap",
        given: "`deform_conv2d` convolves the image `[1, 2]` with the kernel `[3, 5]`, with zero \
                offsets and a mask of ones. The test takes the mask's gradient.",
        expected: "`[3, 10]`.",
        actual: "`[3, 6]`.",
        cause: "`columns` has a row for each channel and tap. `col_base_idx` counts the rows of \
                the earlier channels, and leaves out `kernel_y` and `kernel_x`, so every tap \
                reads the row of tap 0.",
        change: "The row includes the tap.",
        refusals: &[],
    },
    Fix {
        finding: "burn-grid-sample-ignores-last-stride",
        given: "`grid_sample_2d` samples `[[1, 2], [3, 4]]` four times at its top right corner. \
                The grid is a `[1, 2, 1, 4]` tensor, permuted to `[1, 1, 4, 2]`.",
        expected: "`[2, 2, 2, 2]`.",
        actual: "`[4, 4, 4, 2]`.",
        cause: "The kernel uses the grid's first three strides, and reads y at `grid_offset + 1`. \
                Nothing makes the grid contiguous first.",
        change: "It reads y at `grid_offset + grid.stride(3)`.",
        refusals: &[],
    },
    Fix {
        finding: "burn-scatter-nd-races-on-duplicates",
        given: "`scatter_nd` adds 1 and 2 to one cell that holds 0.",
        expected: "`[3]`.",
        actual: "A data race: two units store different values to the cell, and one update is \
                 lost.",
        cause: "Each update has its own unit, which reads the cell, adds and stores. `scatter` \
                and `select_assign` add atomically, or give a cell to one unit.",
        change: "For `Add`, one unit takes a position of the slice through every update in turn.",
        refusals: &[],
    },
    Fix {
        finding: "burn-slice-assign-misreads-windows",
        given: "`slice_assign` writes the two windows of 4 that `unfold` cuts from `[0, 1, 2, 3, \
                4]`, whose strides are `[1, 1]`.",
        expected: "`[[0, 1, 2, 3], [1, 2, 3, 4]]`.",
        actual: "`[[0, 1, 2, 3], [0, 1, 2, 3]]`.",
        cause: "`strides_compatible` excuses a stride of 1 on every axis, where it means the \
                last. A row's offset is then divided by the vector's width and rounded down.",
        change: "Every stride but the last must be a multiple of the width.",
        refusals: &[],
    },
    Fix {
        finding: "burn-transposed-conv-ignores-bias-stride",
        given: "`conv_transpose2d` adds a bias to two channels of zeros. The bias is `[7]`, \
                expanded to two values.",
        expected: "`[7, 7]`.",
        actual: "A read past the end of the bias's buffer.",
        cause: "The bias is passed with `into_buffer_arg`, which drops its stride, and is indexed \
                by the channel.",
        change: "The 2-D and the 3-D launch make the bias contiguous first.",
        refusals: &[],
    },
    Fix {
        finding: "burn-transposed-conv3d-drops-wide-strides",
        given: "`conv_transpose3d` spreads `[1, 2]` with the one weight 3 and a stride of 2.",
        expected: "`[3, 0, 6]`.",
        actual: "`[0, 0, 0]`.",
        cause: "The loop over inputs takes `kernel * dilation - stride + 1` steps, which is none \
                when the stride is the greater.",
        change: "The loop ends after input `(position + padding) / stride`, as the 2-D kernel's \
                 does.",
        refusals: &[],
    },
];
