//! Fused, scaled and routed products, with one unit for each cell.

use cubecl::prelude::*;
use tilecheck::Declined;
use tilecheck::operations::{Activation, Matmul, Packed, RoutedMatmul, ScaledMatmul, Table};
use tilecheck::reference::Launch;

use super::{at2, at3, own_cell, unit_for_each_cell};
use crate::planted::faults;

faults!(FusedFault {
    /// The bias is indexed by the row.
    BiasAlongRows,
    /// The bias is added after the activation.
    BiasAddedLast,
});

faults!(ScaledFault {
    /// A negative integer is read as a large positive one.
    NoSignExtension,
    /// The first weight of a word is taken from its highest bits.
    HighFieldFirst,
    /// A block is taken to be 32 weights long, whatever the problem says.
    BlocksOf32,
    /// A float whose exponent is 0 is given a leading 1.
    SubnormalsTakenAsNormal,
});

faults!(RoutedFault {
    /// Every four rows use the expert of the first of them.
    OneExpertToATile,
    /// An expert's stride is worked out from the shape.
    ExpertsTakenAsDense,
    /// The search for a row's expert stops at an empty group.
    EmptyGroupGetsARow,
});

#[cube]
fn activate(x: f32, #[comptime] activation: Activation) -> f32 {
    let mut y = x;
    if comptime!(activation == Activation::Relu) {
        y = f32::max(x, 0f32);
    } else if comptime!(activation == Activation::Silu) {
        y = x / (1f32 + f32::exp(-x));
    } else if comptime!(activation == Activation::GeluTanh) {
        y = 0.5f32 * x * (1f32 + f32::tanh(0.797_884_6_f32 * (x + 0.044_715_f32 * x * x * x)));
    }
    y
}

#[cube(launch)]
fn fused_kernel(
    lhs: &Tensor<f32>,
    rhs: &Tensor<f32>,
    bias: &Tensor<f32>,
    out: &mut Tensor<f32>,
    #[comptime] activation: Activation,
    #[comptime] fault: Option<FusedFault>,
) {
    let (batch, row, column) = own_cell::<f32>(&*out);
    if batch < out.shape(0) {
        let mut sum = 0f32;
        for k in 0..lhs.shape(2) {
            sum += lhs[at3::<f32>(lhs, batch, row, k)] * rhs[at3::<f32>(rhs, batch, k, column)];
        }
        let at = at3::<f32>(&*out, batch, row, column);
        out[at] = match fault {
            Some(FusedFault::BiasAlongRows) => activate(sum + bias[row % out.shape(2)], activation),
            Some(FusedFault::BiasAddedLast) => activate(sum, activation) + bias[column],
            None => activate(sum + bias[column], activation),
        };
    }
}

pub fn fused(problem: &Matmul, launch: &Launch, fault: Option<FusedFault>) -> Result<(), Declined> {
    let (count, dim) = unit_for_each_cell(launch);
    let [lhs, rhs, bias, out] = ["lhs", "rhs", "bias", "out"].map(|name| launch.arg(name));
    fused_kernel::launch(
        launch.client(),
        count,
        dim,
        lhs,
        rhs,
        bias,
        out,
        problem.activation,
        fault,
    );
    Ok(())
}

/// The value of one packed field.
#[cube]
fn unpack(field: u32, #[comptime] packed: Packed, #[comptime] fault: Option<ScaledFault>) -> f32 {
    let sign_bit = comptime!(1u32 << (packed.bits() - 1));
    let is_negative = field >= sign_bit;
    let mut value = f32::cast_from(field);
    if comptime!(matches!(packed, Packed::E4m3 | Packed::E2m1)) {
        let fraction_bits = comptime!(if packed == Packed::E4m3 { 3u32 } else { 1u32 });
        let unit = comptime!(if packed == Packed::E4m3 { 1f32 / 1024f32 } else { 0.25f32 });
        let leading_one = comptime!(1u32 << fraction_bits);
        let exponent = (field % sign_bit) >> fraction_bits;
        let mut units = (field % leading_one + leading_one) << exponent;
        if comptime!(fault != Some(ScaledFault::SubnormalsTakenAsNormal)) && exponent == 0 {
            units = field % leading_one * 2;
        }
        value = f32::cast_from(units) * unit;
        if is_negative {
            value = -value;
        }
    } else if comptime!(fault != Some(ScaledFault::NoSignExtension)) && is_negative {
        value -= comptime!(2f32 * sign_bit as f32);
    }
    value
}

#[cube(launch)]
fn scaled_kernel(
    lhs: &Tensor<f32>,
    weights: &Tensor<u32>,
    scales: &Tensor<f32>,
    out: &mut Tensor<f32>,
    block: usize,
    #[comptime] packed: Packed,
    #[comptime] fault: Option<ScaledFault>,
) {
    let bits = comptime!(packed.bits());
    let per_word = comptime!(32 / bits);
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        let mut sum = 0f32;
        for k in 0..lhs.shape(1) {
            let mut place = k % per_word;
            if comptime!(fault == Some(ScaledFault::HighFieldFirst)) {
                place = per_word - 1 - place;
            }
            let word = weights[at2::<u32>(weights, column, k / per_word)];
            let field = (word >> u32::cast_from(place * bits)) % comptime!(1u32 << bits);
            let scale = scales[at2::<f32>(scales, column, k / block)];
            sum += lhs[at2::<f32>(lhs, row, k)] * (unpack(field, packed, fault) * scale);
        }
        let at = at2::<f32>(&*out, row, column);
        out[at] = sum;
    }
}

pub fn scaled(
    problem: &ScaledMatmul,
    launch: &Launch,
    fault: Option<ScaledFault>,
) -> Result<(), Declined> {
    let (count, dim) = unit_for_each_cell(launch);
    let [lhs, weights, scales, out] =
        ["lhs", "weights", "scales", "out"].map(|name| launch.arg(name));
    let block = if fault == Some(ScaledFault::BlocksOf32) { 32 } else { problem.block };
    let client = launch.client();
    scaled_kernel::launch(
        client,
        count,
        dim,
        lhs,
        weights,
        scales,
        out,
        block,
        problem.packed,
        fault,
    );
    Ok(())
}

#[cube(launch)]
fn routed_kernel(
    lhs: &Tensor<f32>,
    rhs: &Tensor<f32>,
    table: &Tensor<u32>,
    out: &mut Tensor<f32>,
    #[comptime] holds: Table,
    #[comptime] fault: Option<RoutedFault>,
) {
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        let mut leader = row;
        if comptime!(fault == Some(RoutedFault::OneExpertToATile)) {
            leader = row / 4 * 4;
        }
        let mut expert = 0usize;
        if comptime!(holds == Table::Routes) {
            expert = table[leader] as usize;
        } else {
            for next in 1..rhs.shape(0) {
                let mut has_begun = table[next] as usize <= leader;
                if comptime!(fault == Some(RoutedFault::EmptyGroupGetsARow)) {
                    has_begun = has_begun && (table[expert] as usize) < leader;
                }
                if has_begun {
                    expert = next;
                }
            }
        }
        let mut first = expert * rhs.stride(0);
        if comptime!(fault == Some(RoutedFault::ExpertsTakenAsDense)) {
            first = expert * rhs.shape(1) * rhs.shape(2);
        }
        let mut sum = 0f32;
        for k in 0..lhs.shape(1) {
            sum += lhs[at2::<f32>(lhs, row, k)] * rhs[first + at3::<f32>(rhs, 0usize, k, column)];
        }
        let at = at2::<f32>(&*out, row, column);
        out[at] = sum;
    }
}

pub fn routed(
    problem: &RoutedMatmul,
    launch: &Launch,
    fault: Option<RoutedFault>,
) -> Result<(), Declined> {
    let (count, dim) = unit_for_each_cell(launch);
    let [lhs, rhs, table, out] = ["lhs", "rhs", "table", "out"].map(|name| launch.arg(name));
    routed_kernel::launch(launch.client(), count, dim, lhs, rhs, table, out, problem.table, fault);
    Ok(())
}
