//! The bits that some values take, which tells whether their products are rounded.

use crate::arith::Format;
use crate::model::Type;

/// Bounds that hold for some finite values, for 1, and so for any product that leaves a factor out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    /// No magnitude is larger.
    pub largest: f64,
    /// A power of two that each value is a multiple of.
    pub grain: f64,
    /// No value is a larger odd number times a power of two.
    pub odd: f64,
}

impl Span {
    pub const ONE: Self = Self { largest: 1.0, grain: 1.0, odd: 1.0 };

    /// The span of `values`, if all are finite.
    pub fn of(mut values: impl Iterator<Item = f64>) -> Option<Self> {
        values.try_fold(Self::ONE, |span, value| {
            if value == 0.0 {
                return Some(span);
            }
            let significand = value.to_bits() & ((1 << 52) - 1) | 1 << 52;
            let odd = (significand >> significand.trailing_zeros()) as f64;
            value.is_finite().then(|| Self {
                largest: span.largest.max(value.abs()),
                grain: span.grain.min(value.abs() / odd),
                odd: span.odd.max(odd),
            })
        })
    }

    /// The span of each product of one of these values with one of `other`'s.
    pub fn times(self, other: Self) -> Self {
        Self {
            largest: self.largest * other.largest,
            grain: self.grain * other.grain,
            odd: self.odd * other.odd,
        }
    }

    /// Whether `ty` holds each value, and none as a subnormal.
    pub fn fits(self, ty: Type) -> bool {
        let format = Format::of(ty);
        let largest = if ty.is_float() { format.largest().into() } else { f64::from(i32::MAX) };
        self.odd <= 2f64.powi(format.fraction + 1)
            && self.largest <= largest
            && self.is_whole_in(ty)
    }

    /// Whether the grain is an ordinary value of `ty`.
    pub fn is_whole_in(self, ty: Type) -> bool {
        self.grain >= if ty.is_float() { Format::of(ty).least_normal().into() } else { 1.0 }
    }
}
