//! Scalars and their arithmetic. A value of any type is its bits, in the low end of a `u64`.

mod float;
mod integer;
mod tensor_core;

pub use float::{Float, FloatOp};
pub use integer::{Integer, IntegerOp};
pub use tensor_core::{Product, TensorCores};

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Integer(Integer),
    Float(Float),
}

impl Number {
    pub const U64: Self = Self::Integer(Integer::U64);

    /// The bytes that a value takes in memory.
    pub fn size(self) -> usize {
        match self {
            Self::Integer(integer) => usize::from(integer.bits).div_ceil(8),
            Self::Float(float) => float.size(),
        }
    }

    /// The value nearest to a float. An integer is cut toward zero, and saturates.
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Float(float) => float.encode(value),
            Self::Integer(Integer::BOOL) => u64::from(value != 0.0),
            Self::Integer(integer) => integer.saturate(value as i128),
        }
    }

    /// Converts a value of this type to another.
    #[inline]
    pub fn cast(self, bits: u64, to: Self) -> u64 {
        match (self, to) {
            (Self::Float(from), to) => to.encode(from.decode(bits)),
            (Self::Integer(_), Self::Integer(Integer::BOOL)) => u64::from(bits != 0),
            (Self::Integer(from), Self::Integer(to)) => from.extend(bits) & to.mask(),
            (Self::Integer(from), Self::Float(to)) => to.encode_integer(from.value(bits)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_saturates_when_it_is_cast_to_an_integer() {
        let i8 = Number::Integer(Integer::signed(8));
        assert_eq!([300.0, -300.0, -1.9, f64::NAN].map(|x| i8.encode(x)), [0x7f, 0x80, 0xff, 0]);
    }

    #[test]
    fn a_wide_integer_is_rounded_to_f32_once() {
        let just_above_a_tie = (1u64 << 60) + (1 << 36) + 1;
        let cast = Number::U64.cast(just_above_a_tie, Number::Float(Float::F32));
        assert_eq!(cast, u64::from((just_above_a_tie as f32).to_bits()));
    }
}
