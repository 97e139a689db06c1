//! The numbers that each of CubeCL's element types holds, and the bits that it stores them as.

use std::ops::RangeInclusive;

use cubecl::ir::{ElemType, FloatKind};

/// A Rust number that a reference may give its values as.
pub trait Number: Copy {
    /// The number, or the nearest `f64`.
    fn to_f64(self) -> f64;

    /// The number, if its type is an integer's. A 64-bit integer is then stored exactly.
    fn to_integer(self) -> Option<i128> {
        None
    }
}

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Number for $integer {
            fn to_f64(self) -> f64 {
                self as i128 as f64
            }

            fn to_integer(self) -> Option<i128> {
                Some(self as i128)
            }
        }
    )+};
}
integers!(bool, i8, i16, i32, i64, u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($float:ty),+) => {$(
        impl Number for $float {
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    )+};
}
floats!(f64, f32, half::f16, half::bf16);

/// What a float's greatest exponent means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Top {
    /// Infinity and NaN, as in IEEE 754.
    InfinityAndNan,
    /// Numbers, but for one NaN.
    Nan,
    /// Numbers only.
    Finite,
}

/// A binary float: a sign, and this many bits of exponent and of fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    exponent: u32,
    fraction: u32,
    top: Top,
}

const fn ieee(exponent: u32, fraction: u32) -> Float {
    Float { exponent, fraction, top: Top::InfinityAndNan }
}

const F64: Float = ieee(11, 52);
const F32: Float = ieee(8, 23);
const F16: Float = ieee(5, 10);

impl Float {
    /// The exponent of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1))
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// The bits of the greatest finite number.
    fn greatest(self) -> u64 {
        let all_ones = self.sign_bit() - 1;
        match self.top {
            Top::InfinityAndNan => all_ones - (1 << self.fraction),
            Top::Nan => all_ones - 1,
            Top::Finite => all_ones,
        }
    }

    fn exponent_of(self, value: f64) -> i32 {
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        exponent.max(self.least_exponent())
    }

    fn ulp(self, value: f64) -> f64 {
        2f64.powi(self.exponent_of(value)) / 2f64.powi(self.fraction as i32)
    }

    /// Rounds to nearest, and to even. A type with no infinity saturates.
    fn encode(self, value: f64) -> u64 {
        if self == F32 {
            return (value as f32).to_bits().into();
        }
        if self == F64 {
            return value.to_bits();
        }
        if value.is_nan() {
            return self.sign_bit() - 1;
        }
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        let most = self.greatest() + u64::from(self.top == Top::InfinityAndNan);
        // The units of a normal number include its leading 1, which carries into the exponent.
        let units = (value.abs() / self.ulp(value.clamp(f64::MIN, f64::MAX))).round_ties_even();
        let binades = (self.exponent_of(value) - self.least_exponent()) as u64;
        sign | (binades << self.fraction).saturating_add(units as u64).min(most)
    }

    fn decode(self, bits: u64) -> f64 {
        if self == F32 {
            return f32::from_bits(bits as u32).into();
        }
        if self == F64 {
            return f64::from_bits(bits);
        }
        let sign = if bits & self.sign_bit() == 0 { 1.0 } else { -1.0 };
        let magnitude = bits & (self.sign_bit() - 1);
        if magnitude > self.greatest() {
            let is_infinite = self.top == Top::InfinityAndNan && magnitude == self.greatest() + 1;
            return if is_infinite { sign * f64::INFINITY } else { f64::NAN };
        }
        let binades = (magnitude >> self.fraction).saturating_sub(1);
        let units = magnitude - (binades << self.fraction);
        let exponent = self.least_exponent() + binades as i32 - self.fraction as i32;
        sign * units as f64 * 2f64.powi(exponent)
    }
}

/// How an element type stores numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Float(Float),
    /// An f32 of which a kernel may read only ten bits of the fraction: `tf32` and `flex32`.
    Relaxed,
    /// `ue8m0`: the exponent of a power of two.
    PowerOfTwo,
    Integer {
        least: i64,
        greatest: u64,
        bits: u32,
    },
}

impl Format {
    /// The format of an element type. Complex numbers and a kernel's `usize` have none.
    pub fn of(element: ElemType) -> Option<Self> {
        let small = |exponent, fraction, top| Self::Float(Float { exponent, fraction, top });
        let unsigned =
            |bits: u32| Self::Integer { least: 0, greatest: u64::MAX >> (64 - bits), bits };
        Some(match element {
            ElemType::Float(FloatKind::F64) => Self::Float(F64),
            ElemType::Float(FloatKind::F32) => Self::Float(F32),
            ElemType::Float(FloatKind::TF32 | FloatKind::Flex32) => Self::Relaxed,
            ElemType::Float(FloatKind::F16) => Self::Float(F16),
            ElemType::Float(FloatKind::BF16) => Self::Float(ieee(8, 7)),
            ElemType::Float(FloatKind::E5M2) => Self::Float(ieee(5, 2)),
            ElemType::Float(FloatKind::E4M3) => small(4, 3, Top::Nan),
            ElemType::Float(FloatKind::E3M2) => small(3, 2, Top::Finite),
            ElemType::Float(FloatKind::E2M3) => small(2, 3, Top::Finite),
            ElemType::Float(FloatKind::E2M1) => small(2, 1, Top::Finite),
            ElemType::Float(FloatKind::UE8M0) => Self::PowerOfTwo,
            // A pair of values is no number, so it is taken as its byte.
            ElemType::Float(FloatKind::E2M1x2) => unsigned(8),
            ElemType::UInt(kind) => unsigned(kind.size_bits() as u32),
            ElemType::Int(kind) => {
                let bits = kind.size_bits() as u32;
                let least = i64::MIN >> (64 - bits);
                Self::Integer { least, greatest: !least as u64, bits }
            }
            ElemType::Bool => Self::Integer { least: 0, greatest: 1, bits: 8 },
            ElemType::Index | ElemType::Complex(_) => return None,
        })
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    /// Whether a NaN stays one when its last bit is flipped.
    pub fn has_payloads(self) -> bool {
        self.decode(self.encode(f64::NAN) ^ 1).is_nan()
    }

    /// The least and the greatest finite number.
    pub fn range(self) -> RangeInclusive<f64> {
        match self {
            Self::Float(float) => -float.decode(float.greatest())..=float.decode(float.greatest()),
            Self::Relaxed => Self::Float(F32).range(),
            Self::PowerOfTwo => 2f64.powi(-127)..=2f64.powi(127),
            Self::Integer { least, greatest, .. } => least as f64..=greatest as f64,
        }
    }

    /// The bits of the nearest number. An integer that does not fit wraps, and a float saturates.
    pub fn encode(self, number: impl Number) -> u64 {
        let value = number.to_f64();
        match self {
            Self::Float(float) => float.encode(value),
            Self::Relaxed => F32.encode(value),
            Self::PowerOfTwo if value.is_nan() => 0xff,
            Self::PowerOfTwo => (value.log2().round() + 127.0).clamp(0.0, 254.0) as u64,
            Self::Integer { least, greatest, bits } => {
                let nearest =
                    (value.round_ties_even() as i128).clamp(least.into(), greatest.into());
                number.to_integer().unwrap_or(nearest) as u64 & u64::MAX >> (64 - bits)
            }
        }
    }

    /// The bits of the nearest number of which a kernel reads every bit.
    pub fn encode_input(self, value: f64) -> u64 {
        const READ: Float = ieee(8, 10);
        let value = if self == Self::Relaxed { READ.decode(READ.encode(value)) } else { value };
        // A device may flush an f16's subnormals. Those of narrower types are much of their range.
        let is_subnormal = self == Self::Float(F16) && value != 0.0 && value.abs() < 2f64.powi(-14);
        self.encode(if is_subnormal { 0.0 } else { value })
    }

    /// The integer that `bits` store, in a format of integers.
    fn integer(self, stored: u64) -> Option<i128> {
        let Self::Integer { least, bits, .. } = self else { return None };
        let extended = (stored << (64 - bits)).cast_signed() >> (64 - bits);
        Some(if least < 0 { extended.into() } else { stored.into() })
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Float(float) => float.decode(bits),
            Self::Relaxed => F32.decode(bits),
            Self::PowerOfTwo if bits == 0xff => f64::NAN,
            Self::PowerOfTwo => 2f64.powi(bits as i32 - 127),
            Self::Integer { .. } => self.integer(bits).unwrap_or_default() as f64,
        }
    }

    /// The distance from `value` to the next number: one unit in its last place.
    pub fn ulp(self, value: f64) -> f64 {
        match self {
            Self::Float(float) => float.ulp(value),
            Self::Relaxed => F32.ulp(value),
            Self::PowerOfTwo => value.abs(),
            Self::Integer { .. } => 1.0,
        }
    }

    /// The magnitude under which a device may give zero: the least normal f32, where the type has
    /// an f32's exponents.
    pub fn flushed_under(self) -> f64 {
        match self {
            Self::Float(Float { exponent: 8, .. }) | Self::Relaxed => f32::MIN_POSITIVE.into(),
            Self::Float(_) | Self::PowerOfTwo | Self::Integer { .. } => 0.0,
        }
    }

    /// Stored bits as a number, in few digits.
    pub fn text(self, bits: u64) -> String {
        let value = self.decode(bits);
        match self.integer(bits) {
            Some(integer) => integer.to_string(),
            None if self == Self::Float(F64) => format!("{value:?}").to_lowercase(),
            None => format!("{:?}", value as f32).to_lowercase(),
        }
    }
}

#[cfg(test)]
mod tests {
    use cubecl::ir::IntKind;

    use super::*;

    fn format(kind: FloatKind) -> Format {
        Format::of(ElemType::Float(kind)).unwrap()
    }

    #[test]
    fn every_small_float_decodes_as_its_own_crate_says_and_encodes_back() {
        type Decoder = fn(u64) -> f64;
        let decoders: [(FloatKind, u64, Decoder); 6] = [
            (FloatKind::F16, 1 << 16, |bits| half::f16::from_bits(bits as u16).into()),
            (FloatKind::BF16, 1 << 16, |bits| half::bf16::from_bits(bits as u16).into()),
            (FloatKind::E4M3, 256, |bits| cubecl::e4m3::from_bits(bits as u8).to_f64()),
            (FloatKind::E5M2, 256, |bits| cubecl::e5m2::from_bits(bits as u8).to_f64()),
            (FloatKind::UE8M0, 256, |bits| cubecl::ue8m0::from_bits(bits as u8).to_f64()),
            (FloatKind::E2M1, 16, |bits| cubecl::e2m1::from_bits(bits as u8).to_f64()),
        ];
        for (kind, count, decode) in decoders {
            for bits in 0..count {
                let value = format(kind).decode(bits);
                if decode(bits).is_nan() {
                    assert!(value.is_nan(), "{kind:?} {bits:#x}");
                } else {
                    assert_eq!(value.to_bits(), decode(bits).to_bits(), "{kind:?} {bits:#x}");
                    assert_eq!(format(kind).encode(value), bits, "{kind:?} {value}");
                }
            }
        }
    }

    #[test]
    fn ties_round_to_even_and_only_a_type_with_infinity_overflows() {
        let nearest = |kind, value: f64| format(kind).decode(format(kind).encode(value));
        assert_eq!(nearest(FloatKind::F16, 2049.0), 2048.0);
        assert_eq!(nearest(FloatKind::F16, 2051.0), 2052.0);
        assert_eq!(nearest(FloatKind::F16, 65_520.0), f64::INFINITY);
        assert_eq!(nearest(FloatKind::E4M3, -1e9), -448.0);
        assert_eq!(nearest(FloatKind::E2M1, f64::INFINITY), 6.0);
    }

    #[test]
    fn a_wide_integer_is_stored_exactly() {
        let i64 = Format::of(ElemType::Int(IntKind::I64)).unwrap();
        assert_eq!(i64.text(i64.encode(i64::MIN + 1)), "-9223372036854775807");
        let i8 = Format::of(ElemType::Int(IntKind::I8)).unwrap();
        assert_eq!([i8.encode(-2.0), i8.encode(300.0), i8.encode(300)], [0xfe, 127, 44]);
    }
}
