//! Burn's operations one at a time, on inputs in each layout, forward and backward.
//!
//! Some fail, and `docs/cubek.md` gives the finding behind each.

use std::panic::{AssertUnwindSafe, catch_unwind};

use burn::prelude::*;
use burn::tensor::IndexingUpdateOp::{Add, Assign, Max};
use burn::tensor::ops::*;
use burn::tensor::{activation, module};
use tilecheck_burn::{Inputs, Layout, compare, cubecl};

/// The lengths of a row: one that no vector divides, and one that each does.
const WIDTHS: [usize; 2] = [7, 8];

/// The least value that errors are a share of.
const LEAST_SCALE: f32 = 0.05;

type Operation = fn(&Inputs, usize) -> Vec<Vec<f32>>;

#[derive(Clone, Copy, Debug)]
enum Pass {
    /// With no autodiff to hold the inputs, an operation may work in place.
    Forward,
    Backward,
}

fn attempt(operation: Operation, width: usize, layout: Layout, pass: Pass) -> Result<(), String> {
    let on = |device: Device| {
        let device = match pass {
            Pass::Forward => device,
            Pass::Backward => device.autodiff(),
        };
        catch_unwind(AssertUnwindSafe(|| operation(&Inputs::new(device, layout), width)))
    };
    let expected = on(Device::flex()).map_err(|_| "Flex panics")?;
    let actual = on(cubecl()).map_err(|_| "it panics, or has a hazard")?;
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        compare(actual, expected, LEAST_SCALE)
            .map_err(|why| format!("in result {index}, {why}"))?;
    }
    Ok(())
}

fn assert_agrees(operation: Operation) {
    let mut failures = Vec::new();
    for width in WIDTHS {
        for layout in Layout::ALL {
            let backward = (!layout.repeats_values()).then_some(Pass::Backward);
            for pass in [Pass::Forward].into_iter().chain(backward) {
                if let Err(why) = attempt(operation, width, layout, pass) {
                    failures.push(format!("width {width}, {layout:?}, {pass:?}: {why}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// Makes a test of each expression, which has the inputs and a row's width.
macro_rules! operations {
    ($inputs:ident, $width:ident; $($name:ident: $output:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_agrees(|$inputs, $width| $inputs.results($output));
        }
    )*};
}

fn resize(mode: InterpolateMode, size: [usize; 2]) -> InterpolateOptions {
    InterpolateOptions::new(mode).with_output_size(size)
}

fn sampling(padding: GridSamplePaddingMode) -> GridSampleOptions {
    GridSampleOptions::default().with_padding_mode(padding)
}

operations! {
    x, w;

    add: x.floats([2, 4, w]) + x.floats([2, 4, w]);
    multiply_broadcast: x.floats([2, 1, w]) * x.floats([1, 4, w]);
    scalar: x.floats([2, 4, w]) * 3.0;
    unary: x.floats([2, 4, w]).exp();
    clamp: x.floats([2, 4, w]).clamp(-0.5, 0.25);
    remainder: x.constant([2, 4, w]).remainder(x.constant([2, 4, w]));
    power: x.floats([2, 4, w]).abs().powf(x.floats([2, 4, w]));
    arctangent: x.floats([2, 4, w]).atan2(x.floats([2, 4, w]));
    comparison: x.constant([2, 4, w]).greater(x.constant([2, 4, w])).float();
    comparison_scalar: x.constant([2, 4, w]).lower_scalar(0.25).float();
    logic: x.mask([2, 4, w]).bool_or(x.mask([2, 4, w]).bool_not()).float();
    bitwise: x.ints([2, 4, w], 100).bitwise_xor(x.ints([2, 4, w], 100)).bitwise_not().float();
    integer_division: ((x.ints([2, 4, w], 100) - 50) / (x.ints([2, 4, w], 9) + 1)).float();
    cast: (x.constant([2, 4, w]) * 9.0).int().float();
    mask_fill: x.floats([2, 4, w]).mask_fill(x.mask([2, 4, w]), 2.0);
    mask_where: x.floats([2, 4, w]).mask_where(x.mask([2, 4, w]), x.floats([2, 4, w]));
    cross: x.floats([w, 3, 4]).cross(x.floats([w, 3, 4]), 1);

    reshape: x.floats([2, 4, w]).reshape([2, 2, 2 * w]);
    flip: x.floats([2, 4, w]).flip([0, 2]);
    roll: x.floats([2, 4, w]).roll_dim(3, 2);
    repeat: x.floats([2, 3, w]).repeat_dim(2, 3);
    concatenate: Tensor::cat(vec![x.floats([2, 4, w]), x.floats([2, 4, 4])], 2);
    pad: x.floats([2, 4, w]).pad([(1, 2), (4, 0)], PadMode::Reflect);
    unfold: x.floats([2, 3, 2 * w]).unfold::<4, _>(2, 4, 2) * 2.0;
    slice_rows: x.floats([4, 4, w]).slice(s![0..2, 0..2]);
    slice_columns: x.floats([2, 4, 2 * w]).slice(s![.., .., 0..w]);
    slice_steps: x.floats([2, 4, w]).slice(s![.., 0..4;-1, 1..;2]);
    slice_assign: x.floats([2, 4, w]).slice_assign(s![.., 1..3, 0..4], x.floats([2, 2, 4]));
    slice_assign_from_the_end: x.floats([2, 4, w]).slice_assign(
        s![.., -2.., ..-3],
        x.floats([2, 2, w - 3]),
    );
    slice_fill: x.floats([2, 4, w]).slice_fill(s![.., -2.., ..;2], 3.0);
    triangle: x.floats([2, 4, w]).triu(1);

    gather: x.floats([2, 4, w]).gather(1, x.ints([2, 5, w], 4));
    gather_nd: x.floats([3, 3, w]).gather_nd::<2, 2>(x.ints([5, 2], 3));
    scatter_add: x.floats([2, 4, w]).scatter(1, x.ints([2, 5, w], 4), x.floats([2, 5, w]), Add);
    scatter_max: x.constant([2, 4, w]).scatter(1, x.ints([2, 5, w], 4), x.constant([2, 5, w]), Max);
    scatter_nd: x.floats([4, 3, w]).scatter_nd::<2, 3>(
        x.ints([1, 1], 4),
        x.floats([1, 3, w]),
        Assign,
    );
    select: x.floats([2, 4, w]).select(1, x.ints([6], 4));
    select_assign: x.floats([2, 4, w]).select_assign(1, x.ints([6], 4), x.floats([2, 6, w]), Add);
    embedding: module::embedding(x.floats([9, w]), x.ints([2, 5], 9));
    one_hot: x.ints([3, w], 5).one_hot::<3>(5).float();

    sum: x.floats([2, 4, w]).sum();
    sum_rows: x.floats([2, 4, w]).sum_dim(2);
    sum_columns: x.floats([2, 4, w]).sum_dim(1);
    mean_of_two_axes: x.floats([2, 4, 3, w]).mean_dims(&[1, 3]);
    product: x.floats([2, 4, w]).prod_dim(1);
    maximum: x.floats([2, 4, w]).max();
    maximum_rows: x.floats([2, 4, w]).max_dim(2);
    argmin: x.constant([2, 4, w]).argmin(1).float();
    top_rows: x.constant([2, 4, w]).topk(3, 2);
    top_columns: x.constant([2, 4, w]).topk(3, 1);
    any: x.mask([2, 4, w]).any_dim(1).float();
    variance: x.floats([2, 4, w]).var(2);
    cumulative_sum: x.floats([2, 4, w]).cumsum(2);
    cumulative_maximum: x.constant([2, 4, w]).cummax(1);
    softmax: activation::softmax(x.floats([2, 4, w]), 2);
    layer_norm: module::layer_norm(x.floats([2, 4, w]), x.floats([w]), Some(x.floats([w])), 0.01);

    matmul: x.floats([2, 12, w]).matmul(x.floats([2, w, 20]));
    matmul_broadcast: x.floats([2, 3, 4, w]).matmul(x.floats([1, 3, w, w]));
    matrix_by_vector: x.floats([12, w]).matmul(x.floats([w, 1]));
    linear: module::linear(x.floats([2, 4, w]), x.floats([w, 12]), Some(x.floats([12])));
    // Without a mask, its gradient is autotuned whatever Burn's features, which takes too long here.
    attention_masked: module::attention(
        x.floats([2, 2, 5, w]),
        x.floats([2, 2, 9, w]),
        x.floats([2, 2, 9, w]),
        Some(x.mask([2, 2, 5, 9])),
        None,
        Default::default(),
    );

    conv1d: module::conv1d(
        x.floats([2, 4, w]),
        x.floats([4, 4, 3]),
        Some(x.floats([4])),
        ConvOptions::new([2], [1], [1], 1),
    );
    conv2d: module::conv2d(
        x.floats([2, w, 5, 4]),
        x.floats([4, w, 3, 2]),
        Some(x.floats([4])),
        ConvOptions::new([1, 2], [1, 1], [2, 1], 1),
    );
    conv2d_grouped: module::conv2d(
        x.floats([2, 4, 5, w]),
        x.floats([8, 2, 3, 3]),
        Some(x.floats([8])),
        ConvOptions::new([2, 1], [1, 0], [1, 1], 2),
    );
    conv2d_depthwise: module::conv2d(
        x.floats([2, w, 5, 4]),
        x.floats([w, 1, 3, 3]),
        None,
        ConvOptions::new([1, 1], [1, 1], [1, 1], w),
    );
    conv3d: module::conv3d(
        x.floats([1, 4, 3, 4, w]),
        x.floats([2, 4, 2, 2, 3]),
        None,
        ConvOptions::new([1, 2, 1], [1, 0, 1], [1, 1, 2], 1),
    );
    conv_transpose2d: module::conv_transpose2d(
        x.floats([2, 4, 3, w]),
        x.floats([4, 4, 3, 2]),
        Some(x.floats([8])),
        ConvTransposeOptions::new([2, 1], [1, 0], [1, 0], [1, 2], 2),
    );
    conv_transpose3d: module::conv_transpose3d(
        x.floats([1, 2, 2, 3, w]),
        x.floats([2, 4, 2, 2, 2]),
        Some(x.floats([4])),
        ConvTransposeOptions::new([2, 1, 2], [0, 1, 0], [1, 0, 0], [1, 2, 1], 1),
    );
    conv_transpose3d_sparse: module::conv_transpose3d(
        x.floats([1, 2, 2, 3, w]),
        x.floats([2, 4, 1, 1, 1]),
        None,
        ConvTransposeOptions::new([2, 2, 2], [0, 0, 0], [0, 0, 0], [1, 1, 1], 1),
    );
    deform_conv2d: module::deform_conv2d(
        x.floats([2, 4, 4, w]),
        x.floats([2, 16, 3, w - 1]),
        x.floats([4, 2, 2, 2]),
        Some(x.floats([2, 8, 3, w - 1])),
        Some(x.floats([4])),
        DeformConvOptions::new([1, 1], [0, 0], [1, 1], 2, 2),
    );
    unfold4d: module::unfold4d(
        x.floats([2, 2, 5, w]),
        [2, 3],
        UnfoldOptions::new([1, 2], [1, 0], [2, 1]),
    );

    max_pool2d: module::max_pool2d(
        x.floats([2, w, 5, 6]),
        MaxPoolOptions::new([3, 2])
            .with_stride([2, 1])
            .with_padding([1, 0])
            .with_dilation([1, 2])
            .with_ceil_mode(true),
    );
    max_pool3d: module::max_pool3d(
        x.floats([1, 2, 4, 5, w]),
        MaxPoolOptions::new([2, 3, 2]).with_stride([1, 2, 2]).with_padding([1, 1, 0]),
    );
    avg_pool2d: module::avg_pool2d(
        x.floats([2, w, 6, 5]),
        AvgPoolOptions::new([3, 2]).with_stride([2, 2]).with_padding([1, 0]).with_ceil_mode(true),
    );
    avg_pool2d_inside: module::avg_pool2d(
        x.floats([2, w, 6, 5]),
        AvgPoolOptions::new([3, 3])
            .with_stride([2, 1])
            .with_padding([1, 1])
            .with_count_include_pad(false),
    );
    avg_pool3d: module::avg_pool3d(
        x.floats([1, 2, 4, 5, w]),
        AvgPoolOptions::new([2, 3, 2]).with_stride([1, 2, 2]).with_padding([1, 1, 0]),
    );
    adaptive_pool2d: module::adaptive_avg_pool2d(x.floats([2, w, 5, 3]), [3, 5]);
    adaptive_pool3d: module::adaptive_avg_pool3d(x.floats([1, w, 3, 5, 4]), [2, 3, 5]);
    global_pool: module::adaptive_avg_pool2d(x.floats([2, w, 5, 4]), [1, 1]);

    resize_nearest: module::interpolate(
        x.floats([2, w, 5, 4]),
        resize(InterpolateMode::Nearest, [7, 3]),
    );
    resize_bilinear: module::interpolate(
        x.floats([2, w, 5, 4]),
        resize(InterpolateMode::Bilinear, [7, 3]),
    );
    resize_bicubic: module::interpolate(
        x.constant([2, w, 5, 4]),
        resize(InterpolateMode::Bicubic, [7, 3]),
    );
    sample_zeros: x.constant([2, 3, 5, w]).grid_sample_2d(
        x.constant([2, 4, w, 2]),
        sampling(GridSamplePaddingMode::Zeros),
    );
    sample_reflected: x.constant([2, 3, 5, w]).grid_sample_2d(
        x.constant([2, 4, w, 2]) * 2.5,
        sampling(GridSamplePaddingMode::Reflection),
    );
    ctc_loss: module::ctc_loss(
        activation::log_softmax(x.floats([12, 2, w]), 2),
        x.ints([2, 4], w - 1) + 1,
        x.ints([2], 3) + 10,
        x.ints([2], 4) + 1,
        0,
    );
}
