//! Rounding to each floating-point format.

use crate::model::Type;

/// A binary floating-point format no wider than f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Bits after the leading one.
    pub fraction: i32,
    /// The exponent of the least normal value.
    pub least_exponent: i32,
}

/// `2^exponent`, for an exponent that an f64 holds.
#[inline(always)]
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(u64::from((exponent + 1023).cast_unsigned()) << 52)
}

/// The exponent of a normal f64.
#[inline(always)]
pub(super) fn exponent(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

impl Format {
    /// The format of a type; of f32 for an integer.
    #[inline(always)]
    pub fn of(ty: Type) -> Self {
        let (fraction, least_exponent) = match ty {
            Type::F16 => (10, -14),
            Type::Bf16 => (7, -126),
            Type::Tf32 => (10, -126),
            Type::F32 | Type::I32 => (23, -126),
        };
        Self { fraction, least_exponent }
    }

    /// The largest finite value.
    #[inline(always)]
    pub fn largest(self) -> f32 {
        ((2.0 - power_of_two(-self.fraction)) * power_of_two(1 - self.least_exponent)) as f32
    }

    /// The least normal value.
    pub fn least_normal(self) -> f32 {
        power_of_two(self.least_exponent) as f32
    }

    /// The nearest value, or the even one of two.
    #[inline(always)]
    pub fn nearest(self, value: f64) -> f32 {
        self.quantise(value, f64::round_ties_even)
    }

    /// The nearest value, or the one of two that is further from zero.
    #[inline(always)]
    pub(super) fn nearest_away(self, value: f64) -> f32 {
        self.quantise(value, f64::round)
    }

    /// The nearest value toward zero; infinity where that is past the largest.
    #[inline(always)]
    pub fn toward_zero(self, value: f64) -> f32 {
        self.quantise(value, f64::trunc)
    }

    #[inline(always)]
    fn quantise(self, value: f64, whole: impl Fn(f64) -> f64) -> f32 {
        let ulp = exponent(value).clamp(self.least_exponent, 512) - self.fraction;
        let rounded = whole(value * power_of_two(-ulp)) * power_of_two(ulp);
        if rounded.abs() > self.largest().into() {
            f32::INFINITY.copysign(value as f32)
        } else {
            rounded as f32
        }
    }
}

/// `a + b` with its last bit set if it is inexact, so that a later rounding is the only one.
#[inline(always)]
pub fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let of_b = sum - a;
    let lost = (a - (sum - of_b)) + (b - of_b);
    let inexact = u64::from(lost != 0.0 && sum.is_finite());
    let overshot = u64::from((lost < 0.0) != (sum < 0.0)) & inexact;
    f64::from_bits((sum.to_bits() - overshot) | inexact)
}
