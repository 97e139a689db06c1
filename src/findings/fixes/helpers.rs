//! The fixes of CubeCL's helpers for tensors.

use super::Fix;

pub(super) const FIXES: &[Fix] = &[
    Fix {
        finding: "copy-into-bounds-by-the-buffer",
        given: "`copy_into` copies `[1, 2, 3]` into the first half of a buffer of six nines.",
        expected: "`[1, 2, 3, 9, 9, 9]`.",
        actual: "`[1, 2, 3, 0, 0, 0]`.",
        cause: "A unit past the last element reads zero, and its store is checked only against the \
                buffer's length.",
        change: "Such a unit ends at once, in both copy kernels.",
        refusals: &[],
    },
    Fix {
        finding: "copy-into-runs-ignore-output-stride",
        given: "`copy_into` copies a 256 × 256 matrix into one whose strides are `[1, 256]`.",
        expected: "The transpose, in memory.",
        actual: "Element 0 is 768, and should be 0.",
        cause: "In a large copy each unit takes several elements. It maps only the first through \
                the output's layout, and stores the rest after it.",
        change: "A unit takes one element unless the output's last stride is 1, and no vector is \
                 wider than the output allows.",
        refusals: &[],
    },
    Fix {
        finding: "packed-copy-ignores-ragged-rows",
        given: "`into_contiguous_packed` repacks a 4 × 2 matrix of bytes along its rows, four to a \
                word.",
        expected: "One word for each row: `0x0201`, `0x0403`, `0x0605`, `0x0807`.",
        actual: "The second row is `0x0605`.",
        cause: "The output's rows are rounded up to whole words, but word `i` is filled from value \
                `i * packing` of a matrix with no padding. The units are counted from the input's \
                words.",
        change: "A word is filled from its own row, up to that row's end, and the units are \
                 counted from the output.",
        refusals: &[],
    },
    Fix {
        finding: "perpendicular-lines-ignore-outer-strides",
        given: "cubek's `reduce` sums the rows of two 2 × 4 matrices of ones. They are 9 elements \
                apart, and the element between them is 1000.",
        expected: "2 in every cell.",
        actual: "The first sum of the second matrix is 1001.",
        cause: "`try_tensor_vector_sizes_perpendicular` checks the axis's own stride and those \
                below it. A larger stride that is no multiple of the size puts vectors off their \
                alignment.",
        change: "Every larger stride must be a multiple of the size too, as the parallel form \
                 demands.",
        refusals: &[],
    },
    Fix {
        finding: "zeros-misses-pitched-rows",
        given: "`TensorHandle::zeros` makes a 64 × 33 tensor on a device that pitches rows.",
        expected: "0 in every cell.",
        actual: "The last rows keep what their memory held.",
        cause: "One unit is launched for each cell, and unit `i` clears offset `i`. The buffer is \
                longer than that by the gaps between its rows.",
        change: "One unit is launched for each vector of the buffer.",
        refusals: &[],
    },
];
