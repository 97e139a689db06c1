//! What a problem's types can add exactly, and how far one operation in them may err.

use std::ops::RangeInclusive;

use ndarray::{ArrayRef, Dimension};
use tilecheck_interp::model::Type;
use tilecheck_kernels::convert::element;

use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Format, Input, Number, Reference};

fn format(ty: Type) -> Format {
    Format::of(element(ty)).expect("every type of a case is a number")
}

/// The relative error of one operation in `ty`. It is a whole unit in the last place, since tensor
/// cores round toward zero.
pub(super) fn epsilon(ty: Type) -> f64 {
    if ty == Type::Tf32 { 2f64.powi(-10) } else { format(ty).ulp(1.0) }
}

/// The least normal number of `ty`, under which an intermediate result may be lost.
pub(super) fn least_normal(ty: Type) -> f64 {
    format(ty).ulp(0.0) / format(ty).ulp(1.0)
}

/// The relative error of `exp(x)`, in units of [`epsilon`], when `x` has been rounded once and is at
/// most `magnitude`. WGSL allows the most: 3 + 2|x|.
pub(super) fn exp_error(magnitude: f64) -> f64 {
    3.0 + 3.0 * magnitude
}

/// The relative error of a softmax's weight, in units of [`epsilon`], in a row of `length` whose
/// greatest score is `distance` above this one. The sum may be rescaled at every term.
pub(super) fn weight_error(length: usize, distance: f64) -> f64 {
    let terms = length.max(1) as f64;
    exp_error(distance) + exp_error(terms.ln()) + 5.0 * terms + 6.0
}

/// The product of some sizes, for a problem's cost.
pub(super) fn product(sizes: impl IntoIterator<Item = usize>) -> u64 {
    sizes.into_iter().fold(1, |product, size| product.saturating_mul(size as u64))
}

impl Types {
    /// The greatest sum of integers that the accumulator holds exactly, and the output at all.
    fn exact_limit(self) -> f64 {
        let held = *format(self.output).range().end();
        if self.accumulator.is_float() { held.min(2.0 / epsilon(self.accumulator)) } else { held }
    }

    /// Whether sums of this many terms can be exact.
    pub(super) fn adds_exactly(self, terms: u64) -> bool {
        terms as f64 <= self.exact_limit()
    }

    /// The integers whose products add exactly, `terms` at a time and `factors` to a product.
    pub(super) fn exact_range(self, terms: u64, factors: u32) -> RangeInclusive<i64> {
        assert!(self.adds_exactly(terms), "{terms} terms cannot add exactly in {self:?}");
        let room = self.exact_limit() / terms.max(1) as f64;
        let most = room.powf(1.0 / f64::from(factors)).clamp(1.0, 255.0) as i64;
        -most..=most
    }

    /// The greatest magnitude of which this many terms add without overflow, with room to spare.
    pub(super) fn greatest_term(self, terms: usize) -> f64 {
        format(self.accumulator).range().end() / (2 * terms.max(1)) as f64
    }

    /// Begins an input of the input type.
    pub(super) fn read<'a>(self, reference: &'a mut Reference, name: &str) -> Input<'a> {
        reference.input_of(element(self.input), name)
    }

    /// Declares the output `out`, of the output type.
    pub(super) fn write(
        self,
        reference: &mut Reference,
        values: &ArrayRef<impl Number, impl Dimension>,
        accuracy: Accuracy,
    ) {
        reference.output_of(element(self.output), "out", values, accuracy);
    }
}
