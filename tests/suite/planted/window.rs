//! A grouped convolution and a max pooling along one axis, with one unit for each cell.

use cubecl::prelude::*;
use tilecheck::Launch;
use tilecheck::problem::{Conv, Pool, Window};

use super::{cubes, faults};

faults!(ConvFault {
    /// cubek 519: a large problem takes a path that holds channels only in whole blocks of 8.
    LargeSizesOnly,
    /// burn 2286: an output channel's group is found by a remainder.
    GroupByRemainder,
    /// pytorch 129207: an output channel's number is held in 16 bits.
    ChannelIn16Bits,
    /// The taps are side by side, whatever the dilation is.
    DilationIgnored,
    /// The first real row is taken for padding.
    PaddingOffByOne,
    /// The taps are read last first.
    TapsFlipped,
});

impl ConvFault {
    pub const IN_F16: &[Self] = Self::ALL.split_at(1).0;
    pub const IN_F32: &[Self] = Self::ALL.split_at(1).1;
}

faults!(PoolFault {
    /// burn PR 613: a window is not clipped at the far edge.
    FarEdgeNotClipped,
    /// The maximum starts from 0.
    MaxStartsFromZero,
    /// Padding takes part, as 0.
    PaddingIsZero,
});

/// The batch, the position and the channel of this unit's cell, and the cell's address.
#[cube]
fn place<F: Float>(out: &Tensor<F>) -> (usize, usize, usize, usize) {
    let (line, channel) = (ABSOLUTE_POS / out.shape(2), ABSOLUTE_POS % out.shape(2));
    let (batch, position) = (line / out.shape(1), line % out.shape(1));
    let at = batch * out.stride(0) + position * out.stride(1) + channel * out.stride(2);
    (batch, position, channel, at)
}

#[cube(launch)]
fn convolve<F: Float>(
    input: &Tensor<F>,
    weights: &Tensor<F>,
    out: &mut Tensor<F>,
    stride: usize,
    dilation: usize,
    padding: usize,
    #[comptime] fault: Option<ConvFault>,
) {
    let (batch, position, channel, at) = place::<F>(&*out);
    let (taps, inputs) = (weights.shape(1), weights.shape(2));
    let groups = input.shape(2) / inputs;
    let (mut group, mut filter) = (channel / (out.shape(2) / groups), channel);
    let (mut first, mut summed) = (padding, inputs);
    match fault {
        Some(ConvFault::GroupByRemainder) => group = channel % groups,
        Some(ConvFault::ChannelIn16Bits) => filter = channel % 65_536,
        Some(ConvFault::PaddingOffByOne) => first += usize::min(padding, 1),
        Some(ConvFault::LargeSizesOnly) => {
            let large = inputs > 64 && out.shape(1) > 64 && out.shape(2) > 64;
            summed = select(large, inputs / 8 * 8, inputs);
        }
        _ => {}
    }
    if batch < out.shape(0) {
        let mut sum = 0f32;
        for tap in 0..taps {
            let (mut row, mut weight) = (position * stride + tap * dilation, tap);
            match fault {
                Some(ConvFault::DilationIgnored) => row = position * stride + tap,
                Some(ConvFault::TapsFlipped) => weight = taps - 1 - tap,
                _ => {}
            }
            if row >= first && row < padding + input.shape(1) {
                let left = batch * input.stride(0) + (row - padding) * input.stride(1);
                let right = filter * weights.stride(0) + weight * weights.stride(1);
                for k in 0..summed {
                    sum += f32::cast_from(input[left + (group * inputs + k) * input.stride(2)])
                        * f32::cast_from(weights[right + k * weights.stride(2)]);
                }
            }
        }
        out[at] = F::cast_from(sum);
    }
}

#[cube(launch)]
fn greatest(
    input: &Tensor<f32>,
    out: &mut Tensor<f32>,
    taps: usize,
    stride: usize,
    dilation: usize,
    padding: usize,
    #[comptime] fault: Option<PoolFault>,
) {
    let (batch, position, channel, at) = place::<f32>(&*out);
    if batch < out.shape(0) {
        let mut most = f32::min_value();
        if comptime!(fault == Some(PoolFault::MaxStartsFromZero)) {
            most = 0f32;
        }
        for tap in 0..taps {
            let row = position * stride + tap * dilation;
            let unclipped = comptime!(fault == Some(PoolFault::FarEdgeNotClipped));
            if row >= padding && (unclipped || row < padding + input.shape(1)) {
                let line = batch * input.stride(0) + (row - padding) * input.stride(1);
                most = f32::max(most, input[line + channel * input.stride(2)]);
            } else if comptime!(fault == Some(PoolFault::PaddingIsZero)) {
                most = f32::max(most, 0f32);
            }
        }
        out[at] = most;
    }
}

pub fn conv<F: Float>(problem: &Conv, launch: &Launch, fault: Option<ConvFault>) {
    let (client, Window { stride, dilation, padding, .. }) = (launch.client(), problem.windows[0]);
    let (count, dim) = cubes(launch.client(), launch.out().shape().iter().product());
    let (input, weights, out) = (launch.lhs().arg(), launch.rhs().arg(), launch.out().arg());
    convolve::launch::<F>(
        client, count, dim, input, weights, out, stride, dilation, padding, fault,
    );
}

pub fn pool(problem: &Pool, launch: &Launch, fault: Option<PoolFault>) {
    let Window { size, stride, dilation, padding, .. } = problem.windows[0];
    let (count, dim) = cubes(launch.client(), launch.out().shape().iter().product());
    let (client, input, out) = (launch.client(), launch.lhs().arg(), launch.out().arg());
    greatest::launch(client, count, dim, input, out, size, stride, dilation, padding, fault);
}
