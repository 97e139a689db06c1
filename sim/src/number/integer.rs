//! Integers of 1 to 64 bits. A `bool` is the unsigned integer of one bit.

/// The type of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u8,
    pub signed: bool,
}

/// An operation on one to three integers. Sums and products wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerOp {
    Add,
    Sub,
    Mul,
    MulHigh,
    /// Its exponent is read as a `u32`.
    Power,
    Div,
    Rem,
    ModFloor,
    SaturatingAdd,
    SaturatingSub,
    Min,
    Max,
    Neg,
    Abs,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    CountOnes,
    ReverseBits,
    LeadingZeros,
    TrailingZeros,
    FindFirstSet,
    /// The third operand, plus the products of the first two's four signed bytes.
    DotOfBytes,
}

impl Integer {
    pub const BOOL: Self = Self::unsigned(1);
    pub const U64: Self = Self::unsigned(64);

    pub const fn unsigned(bits: u8) -> Self {
        Self { bits, signed: false }
    }

    pub const fn signed(bits: u8) -> Self {
        Self { bits, signed: true }
    }

    /// The value with every bit set.
    #[inline(always)]
    pub fn mask(self) -> u64 {
        u64::MAX.wrapping_shr(self.unused_bits())
    }

    #[inline(always)]
    fn unused_bits(self) -> u32 {
        64u32.wrapping_sub(self.bits.into())
    }

    /// The sign bit, or zero if it has none. Flipping it makes values order as unsigned ones do.
    #[inline(always)]
    fn sign(self) -> u64 {
        (u64::from(self.signed) << 63).wrapping_shr(self.unused_bits())
    }

    /// A value, widened to 64 bits.
    #[inline(always)]
    pub fn extend(self, bits: u64) -> u64 {
        (bits ^ self.sign()).wrapping_sub(self.sign())
    }

    /// The number that some bits stand for.
    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        if self.signed { self.extend(bits).cast_signed().into() } else { bits.into() }
    }

    /// The bits of the nearest number that it holds.
    pub fn saturate(self, value: i128) -> u64 {
        let least = self.value(self.sign());
        let greatest = self.value(self.mask() ^ self.sign());
        value.clamp(least, greatest) as u64 & self.mask()
    }

    /// Applies an operation. None traps: a quotient by zero has every bit set, and a shift's
    /// distance is taken modulo the width.
    #[inline(always)]
    pub fn apply(self, op: IntegerOp, [a, b, c]: [u64; 3]) -> u64 {
        let less = |a: u64, b: u64| (a ^ self.sign()) < (b ^ self.sign());
        let distance = b as u32 & u32::from(self.bits).wrapping_sub(1);
        let result = match op {
            IntegerOp::Add => a.wrapping_add(b),
            IntegerOp::Sub => a.wrapping_sub(b),
            IntegerOp::Mul => a.wrapping_mul(b),
            IntegerOp::MulHigh => (self.value(a).wrapping_mul(self.value(b)) >> self.bits) as u64,
            IntegerOp::Power => a.wrapping_pow(b as u32),
            IntegerOp::Div => self.divide(a, b),
            IntegerOp::Rem => a.wrapping_sub(self.divide(a, b).wrapping_mul(b)),
            IntegerOp::ModFloor => self.mod_floor(a, b),
            IntegerOp::SaturatingAdd => self.saturate(self.value(a) + self.value(b)),
            IntegerOp::SaturatingSub => self.saturate(self.value(a) - self.value(b)),
            IntegerOp::Min => std::hint::select_unpredictable(less(a, b), a, b),
            IntegerOp::Max => std::hint::select_unpredictable(less(a, b), b, a),
            IntegerOp::Neg => a.wrapping_neg(),
            IntegerOp::Abs => self.value(a).unsigned_abs() as u64,
            IntegerOp::And => a & b,
            IntegerOp::Or => a | b,
            IntegerOp::Xor => a ^ b,
            IntegerOp::Not => !a,
            IntegerOp::ShiftLeft => a.wrapping_shl(distance),
            IntegerOp::ShiftRight => {
                let shifted = (a ^ self.sign()).wrapping_shr(distance);
                shifted.wrapping_sub(self.sign().wrapping_shr(distance))
            }
            IntegerOp::Equal => u64::from(a == b),
            IntegerOp::NotEqual => u64::from(a != b),
            IntegerOp::Less => u64::from(less(a, b)),
            IntegerOp::LessOrEqual => u64::from(!less(b, a)),
            IntegerOp::CountOnes => a.count_ones().into(),
            IntegerOp::ReverseBits => a.reverse_bits() >> self.unused_bits(),
            IntegerOp::LeadingZeros => a.leading_zeros().saturating_sub(self.unused_bits()).into(),
            IntegerOp::TrailingZeros => a.trailing_zeros().min(self.bits.into()).into(),
            IntegerOp::FindFirstSet if a == 0 => 0,
            IntegerOp::FindFirstSet => u64::from(a.trailing_zeros()) + 1,
            IntegerOp::DotOfBytes => c.wrapping_add(dot_of_bytes(a, b).cast_unsigned()),
        };
        result & self.mask()
    }

    #[inline]
    fn divide(self, a: u64, b: u64) -> u64 {
        if b == 0 {
            return u64::MAX;
        }
        if !self.signed {
            return a / b;
        }
        let [a, b] = [a, b].map(|bits| self.extend(bits).cast_signed());
        a.wrapping_div(b).cast_unsigned()
    }

    /// The remainder that has the divisor's sign.
    fn mod_floor(self, a: u64, b: u64) -> u64 {
        let divisor = self.value(b);
        let remainder = self.value(a).checked_rem(divisor).unwrap_or(0);
        let signs_differ = remainder != 0 && (remainder < 0) != (divisor < 0);
        (if signs_differ { remainder + divisor } else { remainder }) as u64
    }
}

fn dot_of_bytes(a: u64, b: u64) -> i64 {
    let byte = |word: u64, index: u32| i64::from((word >> (8 * index)) as i8);
    (0..4).map(|index| byte(a, index) * byte(b, index)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_signed_bytes_agrees_with_rust() {
        let apply = |op, a: i8, b: i8| {
            Integer::signed(8).apply(op, [a, b, 0].map(|x| u64::from(x.cast_unsigned()))) as i8
        };
        for a in i8::MIN..=i8::MAX {
            for b in i8::MIN..=i8::MAX {
                assert_eq!(apply(IntegerOp::Min, a, b), a.min(b));
                assert_eq!(apply(IntegerOp::LessOrEqual, a, b), i8::from(a <= b));
                assert_eq!(apply(IntegerOp::ShiftRight, a, b), a.wrapping_shr(b as u32));
                assert_eq!(apply(IntegerOp::SaturatingSub, a, b), a.saturating_sub(b));
                assert_eq!(apply(IntegerOp::MulHigh, a, b), ((a as i16 * b as i16) >> 8) as i8);
                if b != 0 {
                    assert_eq!(apply(IntegerOp::Div, a, b), a.wrapping_div(b));
                    assert_eq!(apply(IntegerOp::Rem, a, b), a.wrapping_rem(b));
                }
            }
        }
    }
}
