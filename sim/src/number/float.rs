//! Floating-point formats, and IEEE 754 arithmetic on them with subnormals kept.
//!
//! An operation is computed in `f64` and rounded to its format. For a sum, a product, a quotient
//! or a square root, an `f64` is wide enough that rounding twice changes nothing.

use half::{bf16, f16};
use tilecheck_interp::arith::{Format, sum_to_odd};
use tilecheck_interp::model::Type;

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    F64,
    F32,
    /// Stored as an `f32`, with 10 bits of fraction.
    Tf32,
    F16,
    Bf16,
    /// A format of at most 8 bits.
    Small(Small),
    /// A power of two: an exponent of 8 bits, and nothing else.
    Ue8m0,
}

/// An operation on one to three floats.
#[derive(Clone, Copy, Debug)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Neg,
    Abs,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    /// A question about one value, whose answer is a `bool`.
    Test(fn(f64) -> bool),
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    /// A power whose exponent is an `i32`.
    IntegerPower,
}

impl Float {
    pub const E4M3: Self = Self::Small(Small { exponent: 4, fraction: 3, top: Top::OneNan });
    pub const E5M2: Self = Self::Small(Small { exponent: 5, fraction: 2, top: Top::Ieee });
    pub const E3M2: Self = Self::Small(Small { exponent: 3, fraction: 2, top: Top::Finite });
    pub const E2M3: Self = Self::Small(Small { exponent: 2, fraction: 3, top: Top::Finite });
    pub const E2M1: Self = Self::Small(Small { exponent: 2, fraction: 1, top: Top::Finite });

    /// The bytes that a value takes in memory.
    pub fn size(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 | Self::Tf32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::Small(_) | Self::Ue8m0 => 1,
        }
    }

    #[inline(always)]
    fn sign(self) -> u64 {
        match self {
            Self::F64 => 1 << 63,
            Self::F32 | Self::Tf32 => 1 << 31,
            Self::F16 | Self::Bf16 => 1 << 15,
            Self::Small(small) => small.sign(),
            Self::Ue8m0 => 0,
        }
    }

    /// The number that some bits stand for.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 | Self::Tf32 => single(bits).into(),
            Self::F16 => f16::from_bits(bits as u16).to_f32().into(),
            Self::Bf16 => bf16::from_bits(bits as u16).to_f32().into(),
            Self::Small(small) => small.decode(bits),
            Self::Ue8m0 if bits == 0xff => f64::NAN,
            Self::Ue8m0 => 2f64.powi(i32::from(bits as u8) - 127),
        }
    }

    /// The bits of the nearest value, or of the even one of two. As CUDA's casts do, tf32 takes
    /// a tie away from zero, the small formats saturate, and ue8m0 rounds up.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::F64 => value.to_bits(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::Tf32 if value.is_nan() => f32::NAN.to_bits().into(),
            Self::Tf32 => (((value as f32).to_bits() + 0x1000) & !0x1fff).into(),
            Self::F16 => f16::from_f32(Format::of(Type::F16).nearest(value)).to_bits().into(),
            Self::Bf16 => bf16::from_f32(Format::of(Type::Bf16).nearest(value)).to_bits().into(),
            Self::Small(small) => small.encode(value),
            Self::Ue8m0 if value.is_nan() => 0xff,
            Self::Ue8m0 => (0..0xfe).find(|&code| self.decode(code) >= value).unwrap_or(0xfe),
        }
    }

    /// The bits of the value nearest to an integer.
    pub fn encode_integer(self, value: i128) -> u64 {
        let mut magnitude = value.unsigned_abs() as u64;
        if self != Self::F64 && magnitude >> f64::MANTISSA_DIGITS != 0 {
            // The bits that an f64 would round away become one sticky bit, so that only `encode` rounds.
            magnitude = (magnitude & !0x7ff) | (u64::from(magnitude & 0x7ff != 0) << 11);
        }
        let rounded = magnitude as f64;
        self.encode(if value < 0 { -rounded } else { rounded })
    }

    /// Applies an operation.
    #[inline(always)]
    pub fn apply(self, op: FloatOp, [a, b, c]: [u64; 3]) -> u64 {
        // The commonest operations of f32 are the host's own, so that a loop of them vectorises.
        let native = self == Self::F32;
        let value = |bits| self.decode(bits);
        match op {
            FloatOp::Add if native => (single(a) + single(b)).to_bits().into(),
            FloatOp::Sub if native => (single(a) - single(b)).to_bits().into(),
            FloatOp::Mul if native => (single(a) * single(b)).to_bits().into(),
            FloatOp::Fma if native => single(a).mul_add(single(b), single(c)).to_bits().into(),
            FloatOp::Add => self.encode(value(a) + value(b)),
            FloatOp::Sub => self.encode(value(a) - value(b)),
            FloatOp::Mul => self.encode(value(a) * value(b)),
            FloatOp::Div => self.encode(value(a) / value(b)),
            FloatOp::Fma if self == Self::F64 => value(a).mul_add(value(b), value(c)).to_bits(),
            FloatOp::Fma => self.encode(sum_to_odd(value(a) * value(b), value(c))),
            FloatOp::Neg => a ^ self.sign(),
            FloatOp::Abs => a & !self.sign(),
            FloatOp::Equal => u64::from(value(a) == value(b)),
            FloatOp::NotEqual => u64::from(value(a) != value(b)),
            FloatOp::Less => u64::from(value(a) < value(b)),
            FloatOp::LessOrEqual => u64::from(value(a) <= value(b)),
            FloatOp::Test(test) => u64::from(test(value(a))),
            FloatOp::Unary(function) => self.encode(function(value(a))),
            FloatOp::Binary(function) => self.encode(function(value(a), value(b))),
            FloatOp::IntegerPower => self.encode(value(a).powf((b as i32).into())),
        }
    }
}

#[inline(always)]
fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// A format of at most 8 bits, by the widths of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Small {
    exponent: u8,
    fraction: u8,
    top: Top,
}

/// What the codes with the greatest exponent stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Top {
    /// Infinity and NaNs.
    Ieee,
    /// Numbers, but for the last, which is NaN.
    OneNan,
    /// Numbers.
    Finite,
}

impl Small {
    fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1))
    }

    /// The code of the largest finite value.
    fn largest(self) -> u64 {
        match self.top {
            Top::Ieee => self.sign() - 1 - (1 << self.fraction),
            Top::OneNan => self.sign() - 2,
            Top::Finite => self.sign() - 1,
        }
    }

    fn decode(self, bits: u64) -> f64 {
        let code = bits & (self.sign() - 1);
        let magnitude = if code <= self.largest() {
            // Subnormals and the first normal binade share a step.
            let binade = (code >> self.fraction).saturating_sub(1);
            let steps = code - (binade << self.fraction);
            steps as f64
                * 2f64.powi(binade as i32 + self.least_exponent() - i32::from(self.fraction))
        } else if self.top == Top::Ieee && code == self.largest() + 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    fn encode(self, value: f64) -> u64 {
        if value.is_nan() {
            return self.sign() - 1;
        }
        let magnitude = value.abs().min(self.decode(self.largest()));
        let exponent = libm::ilogb(magnitude).max(self.least_exponent());
        let steps = (magnitude * 2f64.powi(i32::from(self.fraction) - exponent)).round_ties_even();
        let binade = (exponent - self.least_exponent()) as u64;
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        sign | ((binade << self.fraction) + steps as u64)
    }
}

#[cfg(test)]
mod tests {
    use cubecl_common::{e4m3, e5m2};

    use super::*;

    #[test]
    fn the_8_bit_formats_agree_with_upstreams_codecs_on_every_finite_f16() {
        for value in (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32()) {
            if !value.is_finite() {
                continue;
            }
            let [short, long] = [Float::E4M3, Float::E5M2].map(|to| to.encode(value.into()));
            assert_eq!(short as u8, e4m3::from_f32(value).to_bits(), "{value}");
            assert_eq!(long as u8, e5m2::from_f32(value).to_bits(), "{value}");
            assert_eq!(Float::E4M3.decode(short), e4m3::from_bits(short as u8).to_f64());
            assert_eq!(Float::E5M2.decode(long), e5m2::from_bits(long as u8).to_f64());
        }
    }

    #[test]
    fn a_16_bit_multiply_add_rounds_once() {
        // The product is a tie, which only the tiny addend breaks.
        let operands = [1.0 + 1.0 / 16.0, 1.0 + 1.0 / 16.0, 1e-30].map(|x| Float::Bf16.encode(x));
        let sum = Float::Bf16.decode(Float::Bf16.apply(FloatOp::Fma, operands));
        assert_eq!(sum, 1.0 + 17.0 / 128.0);
    }
}
