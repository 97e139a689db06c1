//! Each pass of a convolution, and each kind of pooling, along one axis.

use cubecl::prelude::*;
use tilecheck::Declined;
use tilecheck::operations::{Convolution, Pass, Placement, Pooled, Pooling};
use tilecheck::problem::Window;
use tilecheck::reference::Launch;

use super::{arg_if, at3, own_cell, unit_for_each_cell};
use crate::planted::faults;

faults!(ConvFault {
    /// Every group adds the bias of the first.
    BiasOfTheFirstGroup,
    /// The taps are side by side, whatever the dilation is.
    DilationIgnored,
    /// A tap that falls between two strides is given to the one before.
    RemainderIgnored,
    /// The sum starts again at each image.
    LastImageOnly,
});

faults!(PoolFault {
    /// An average divides by the taps that overhang the padding too.
    OverhangCounted,
    /// An average never divides by the taps in the padding.
    PaddingNeverCounted,
    /// An adaptive window's end is rounded down.
    EndRoundedDown,
    /// An adaptive window's start is rounded up.
    StartRoundedUp,
    /// A tie goes to the last place.
    LastOfEqualValues,
    /// An index is counted from its window's first place.
    IndexWithinTheWindow,
    /// Of the windows that cover a place, only the last gives it a gradient.
    OverlapsOverwrite,
});

/// `a` and `b` are the pass's two inputs, in the order that its documentation names them.
#[cube(launch)]
fn convolve(
    a: &Tensor<f32>,
    b: &Tensor<f32>,
    bias: &Tensor<f32>,
    out: &mut Tensor<f32>,
    groups: usize,
    stride: usize,
    dilation: usize,
    padding: usize,
    #[comptime] pass: Pass,
    #[comptime] fault: Option<ConvFault>,
) {
    let (first, middle, last) = own_cell::<f32>(&*out);
    if first < out.shape(0) {
        let mut sum = 0f32;
        let in_group = out.shape(2) / groups;
        if comptime!(pass == Pass::Forward) {
            for tap in 0..b.shape(1) {
                let padded = middle * stride + tap * dilation;
                if padded >= padding && padded < padding + a.shape(1) {
                    for k in 0..b.shape(2) {
                        let channel = last / in_group * b.shape(2) + k;
                        sum += a[at3::<f32>(a, first, padded - padding, channel)]
                            * b[at3::<f32>(b, last, tap, k)];
                    }
                }
            }
        } else if comptime!(pass == Pass::WeightGradient) {
            let channel = first / (out.shape(0) / groups) * out.shape(2) + last;
            for image in 0..a.shape(0) {
                if comptime!(fault == Some(ConvFault::LastImageOnly)) {
                    sum = 0f32;
                }
                for position in 0..b.shape(1) {
                    let padded = position * stride + middle * dilation;
                    if padded >= padding && padded < padding + a.shape(1) {
                        sum += a[at3::<f32>(a, image, padded - padding, channel)]
                            * b[at3::<f32>(b, image, position, first)];
                    }
                }
            }
        } else {
            let filters = a.shape(2) / groups;
            for tap in 0..b.shape(1) {
                if middle + padding >= tap * dilation {
                    let start = middle + padding - tap * dilation;
                    let position = start / stride;
                    let is_on_a_stride = comptime!(fault == Some(ConvFault::RemainderIgnored))
                        || position * stride == start;
                    if is_on_a_stride && position < a.shape(1) {
                        for k in 0..filters {
                            let filter = last / in_group * filters + k;
                            sum += a[at3::<f32>(a, first, position, filter)]
                                * b[at3::<f32>(b, filter, tap, last % in_group)];
                        }
                    }
                }
            }
        }
        if comptime!(fault == Some(ConvFault::BiasOfTheFirstGroup)) {
            sum += bias[last % in_group];
        } else if comptime!(matches!(pass, Pass::Forward | Pass::Transposed)) {
            sum += bias[last];
        }
        let at = at3::<f32>(&*out, first, middle, last);
        out[at] = sum;
    }
}

pub fn convolution(
    problem: &Convolution,
    launch: &Launch,
    fault: Option<ConvFault>,
) -> Result<(), Declined> {
    let Convolution { pass, groups, has_bias, .. } = *problem;
    let Window { stride, dilation, padding, .. } = problem.windows[0];
    let dilation = if fault == Some(ConvFault::DilationIgnored) { 1 } else { dilation };
    let a = launch.arg(if pass == Pass::InputGradient { "gradient" } else { "input" });
    let b = launch.arg(if pass == Pass::WeightGradient { "gradient" } else { "weights" });
    let bias = arg_if::<f32>(launch, has_bias, "bias");
    let (count, dim) = unit_for_each_cell(launch);
    let (client, out) = (launch.client(), launch.arg("out"));
    convolve::launch(
        client, count, dim, a, b, bias, out, groups, stride, dilation, padding, pass, fault,
    );
    Ok(())
}

/// A window along the one axis, with how many there are and how long the input is.
#[derive(CubeType, CubeLaunch)]
struct Slide {
    input: usize,
    count: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    padding: usize,
    counts_padding: u32,
}

/// A window's first place in the padded input, its taps, and what an average divides by.
#[cube]
fn span(
    slide: &Slide,
    position: usize,
    #[comptime] placement: Placement,
    #[comptime] fault: Option<PoolFault>,
) -> (usize, usize, usize) {
    let mut start = position * slide.stride;
    let mut taps = slide.size;
    let mut divisor = slide.size;
    if comptime!(placement == Placement::Adaptive) {
        let mut end = ((position + 1) * slide.input).div_ceil(slide.count);
        start = position * slide.input / slide.count;
        if comptime!(fault == Some(PoolFault::EndRoundedDown)) {
            end = usize::max((position + 1) * slide.input / slide.count, start + 1);
        } else if comptime!(fault == Some(PoolFault::StartRoundedUp)) {
            start = usize::min((position * slide.input).div_ceil(slide.count), end - 1);
        }
        taps = end - start;
        divisor = taps;
    } else if slide.counts_padding == 0 || comptime!(fault == Some(PoolFault::PaddingNeverCounted))
    {
        let end = usize::min(start + taps, slide.padding + slide.input);
        divisor = end - usize::max(start, slide.padding);
    } else if comptime!(fault != Some(PoolFault::OverhangCounted)) {
        divisor = usize::min(start + taps, slide.input + 2 * slide.padding) - start;
    }
    (start, taps, divisor)
}

#[cube(launch)]
fn pool(
    input: &Tensor<f32>,
    out: &mut Tensor<f32>,
    indices: &mut Tensor<u32>,
    slide: &Slide,
    #[comptime] pooled: Pooled,
    #[comptime] placement: Placement,
    #[comptime] fault: Option<PoolFault>,
) {
    let (batch, position, channel) = own_cell::<f32>(&*out);
    if batch < out.shape(0) {
        let (start, taps, divisor) = span(slide, position, placement, fault);
        let mut sum = 0f32;
        let mut most = 0f32;
        let mut best = 0usize;
        let mut seen = 0u32;
        for tap in 0..taps {
            let padded = start + tap * slide.dilation;
            if padded >= slide.padding && padded < slide.padding + slide.input {
                let value = input[at3::<f32>(input, batch, padded - slide.padding, channel)];
                let takes_ties = comptime!(fault == Some(PoolFault::LastOfEqualValues));
                if seen == 0 || value > most || (takes_ties && value == most) {
                    most = value;
                    best = padded - slide.padding;
                    if comptime!(fault == Some(PoolFault::IndexWithinTheWindow)) {
                        best = tap;
                    }
                }
                sum += value;
                seen += 1;
            }
        }
        let at = at3::<f32>(&*out, batch, position, channel);
        if comptime!(pooled == Pooled::Average) {
            out[at] = sum / f32::cast_from(divisor);
        } else {
            out[at] = most;
            let at = at3::<u32>(&*indices, batch, position, channel);
            indices[at] = best as u32;
        }
    }
}

#[cube(launch)]
fn unpool(
    gradient: &Tensor<f32>,
    out: &mut Tensor<f32>,
    indices: &Tensor<u32>,
    slide: &Slide,
    #[comptime] pooled: Pooled,
    #[comptime] placement: Placement,
    #[comptime] fault: Option<PoolFault>,
) {
    let (batch, place, channel) = own_cell::<f32>(&*out);
    if batch < out.shape(0) {
        let mut sum = 0f32;
        for tap in 0..slide.size {
            let reach = tap * slide.dilation;
            let start = place + slide.padding - usize::min(reach, place + slide.padding);
            let position = start / slide.stride;
            if position * slide.stride + reach == place + slide.padding && position < slide.count {
                let mut term = gradient[at3::<f32>(gradient, batch, position, channel)];
                if comptime!(pooled == Pooled::AverageGradient) {
                    let (_start, _taps, divisor) = span(slide, position, placement, fault);
                    term /= f32::cast_from(divisor);
                } else {
                    let mut own = place;
                    if comptime!(fault == Some(PoolFault::IndexWithinTheWindow)) {
                        own = tap;
                    }
                    if indices[at3::<u32>(indices, batch, position, channel)] as usize != own {
                        term = 0f32;
                    }
                }
                if comptime!(fault == Some(PoolFault::OverlapsOverwrite)) {
                    sum = 0f32;
                }
                sum += term;
            }
        }
        let at = at3::<f32>(&*out, batch, place, channel);
        out[at] = sum;
    }
}

pub fn pooling(
    problem: &Pooling,
    launch: &Launch,
    fault: Option<PoolFault>,
) -> Result<(), Declined> {
    let Pooling { pooled, placement, counts_padding, .. } = *problem;
    let Window { input, size, stride, dilation, padding, .. } = problem.windows[0];
    let windows = problem.output_extents()[0];
    let slide =
        SlideLaunch::new(input, windows, size, stride, dilation, padding, counts_padding.into());
    let has_indices = matches!(pooled, Pooled::MaxWithIndices | Pooled::MaxGradient);
    let indices = arg_if::<u32>(launch, has_indices, "indices");
    let (count, dim) = unit_for_each_cell(launch);
    let (client, out) = (launch.client(), launch.arg("out"));
    if matches!(pooled, Pooled::MaxGradient | Pooled::AverageGradient) {
        let gradient = launch.arg("gradient");
        unpool::launch(client, count, dim, gradient, out, indices, slide, pooled, placement, fault);
    } else {
        let input = launch.arg("input");
        pool::launch(client, count, dim, input, out, indices, slide, pooled, placement, fault);
    }
    Ok(())
}
