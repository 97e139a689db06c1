//! How a tensor core adds a block of products.
//!
//! The products are exact and not normalised. Every term is cut toward zero at a fixed number of
//! bits below the largest exponent, the terms are added exactly, and the sum is rounded once. The
//! model is that of MMA-Sim, and of Khattak and Mikaitis.

use super::round::{Format, exponent, power_of_two};
use crate::model::{BlockModel, Type, Word};

/// The least exponent that terms are aligned to, however small they all are.
const LEAST_ALIGNMENT: i32 = -133;

/// A value, with the exponent that its format stores for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Factor {
    /// The value.
    pub value: f64,
    /// Its exponent; for zero, one too low to matter.
    pub exponent: i32,
}

impl Factor {
    /// An element of `ty`.
    #[inline(always)]
    pub fn new(word: Word, ty: Type) -> Self {
        let value = f64::from(word.f32());
        let stored = exponent(value).clamp(Format::of(ty).least_exponent, 128);
        Self { value, exponent: if value == 0.0 { -400 } else { stored } }
    }
}

/// One instruction's result for `N` cells: each sum, plus the products `term(k)` for `k` in
/// `0..terms`. The cells are independent, so they vectorise.
#[inline(always)]
pub fn block_step<const N: usize>(
    model: &BlockModel,
    sums: [Word; N],
    terms: usize,
    term: impl Fn(usize) -> ([Factor; N], [Factor; N]),
) -> [Word; N] {
    let mut top = [LEAST_ALIGNMENT; N];
    for (top, &sum) in top.iter_mut().zip(&sums) {
        *top = (*top).max(Factor::new(sum, model.accumulator).exponent);
    }
    for k in 0..terms {
        let (a, b) = term(k);
        for (cell, top) in top.iter_mut().enumerate() {
            *top = (*top).max(a[cell].exponent + b[cell].exponent);
        }
    }
    // In units of the last bit kept, every term is an integer that an f64 adds exactly.
    let mut scale = [0.0; N];
    let mut total = [0.0; N];
    for cell in 0..N {
        scale[cell] = power_of_two(model.bits.cast_signed() - top[cell]);
        total[cell] = (f64::from(sums[cell].f32()) * scale[cell]).trunc() + 0.0;
    }
    for k in 0..terms {
        let (a, b) = term(k);
        for (cell, total) in total.iter_mut().enumerate() {
            *total += (a[cell].value * b[cell].value * scale[cell]).trunc();
        }
    }
    let format = Format::of(model.accumulator);
    let mut results = sums;
    for (cell, result) in results.iter_mut().enumerate() {
        let exact = total[cell] * power_of_two(top[cell] - model.bits.cast_signed());
        let truncates = model.accumulator == Type::F32;
        // A result of zero is +0, even one that underflowed from below.
        *result = Word::from_f32(
            if truncates { format.toward_zero(exact) } else { format.nearest(exact) } + 0.0,
        );
    }
    results
}
