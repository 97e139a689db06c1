//! The fields that packed values are stored in, and what their bits stand for.

crate::keywords! {
    /// How one value lies in a `u32` word that holds several, the first in its low bits.
    Field {
        /// A signed integer of 8 bits.
        I8 = "i8",
        /// A signed integer of 4 bits.
        I4 = "i4",
        /// A signed integer of 2 bits.
        I2 = "i2",
        /// A float of 4 bits, with no infinity and no NaN.
        E2m1 = "e2m1",
        /// A float of 8 bits, with NaN and no infinity.
        E4m3 = "e4m3",
        /// A float of 8 bits, with infinities and NaN.
        E5m2 = "e5m2",
        /// A power of two, or NaN. It has no sign and no zero.
        Ue8m0 = "ue8m0",
        /// IEEE binary16.
        F16 = "f16",
        /// bfloat16.
        Bf16 = "bf16",
        /// IEEE binary32.
        F32 = "f32",
        /// An unsigned index of 1 bit.
        U1 = "u1",
        /// An unsigned index of 2 bits.
        U2 = "u2",
        /// An unsigned index of 4 bits.
        U4 = "u4",
        /// An unsigned index of 8 bits.
        U8 = "u8",
    }
}

/// A float of at most 8 bits: a sign, an exponent and a fraction, with subnormals.
#[derive(Clone, Copy)]
struct SmallFloat {
    exponent_bits: u32,
    fraction_bits: u32,
    /// The magnitude whose code stands for infinity.
    infinity: Option<u32>,
    /// The least magnitude whose code stands for NaN.
    first_nan: Option<u32>,
}

const E2M1: SmallFloat =
    SmallFloat { exponent_bits: 2, fraction_bits: 1, infinity: None, first_nan: None };
const E4M3: SmallFloat =
    SmallFloat { exponent_bits: 4, fraction_bits: 3, infinity: None, first_nan: Some(0x7f) };
const E5M2: SmallFloat =
    SmallFloat { exponent_bits: 5, fraction_bits: 2, infinity: Some(0x7c), first_nan: Some(0x7d) };

impl SmallFloat {
    fn sign_bit(self) -> u32 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn bias(self) -> u32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The least positive value, of which every subnormal is a multiple.
    fn least(self) -> f32 {
        f32::from_bits((128 - self.bias() - self.fraction_bits) << 23)
    }

    /// What turns the code of a normal value, moved up to an f32's fraction, into that f32.
    fn rebias(self) -> u32 {
        (127 - self.bias()) << 23
    }

    fn decode(self, code: u32) -> f32 {
        let magnitude = code & (self.sign_bit() - 1);
        if self.first_nan.is_some_and(|first| magnitude >= first) {
            return f32::NAN;
        }
        let value = if self.infinity == Some(magnitude) {
            f32::INFINITY
        } else if magnitude >> self.fraction_bits == 0 {
            magnitude as f32 * self.least()
        } else {
            f32::from_bits((magnitude << (23 - self.fraction_bits)) + self.rebias())
        };
        if code & self.sign_bit() == 0 { value } else { -value }
    }

    /// The only code that can stand for `value`.
    fn candidate(self, value: f32) -> Option<u32> {
        if value.is_nan() {
            return Some(self.sign_bit() - 1);
        }
        let steps = value.abs() / self.least();
        let magnitude = if value.is_infinite() {
            self.infinity?
        } else if steps < (1 << self.fraction_bits) as f32 {
            steps as u32
        } else {
            (value.abs().to_bits() - self.rebias()) >> (23 - self.fraction_bits)
        };
        Some(if value.is_sign_negative() { magnitude | self.sign_bit() } else { magnitude })
    }
}

impl Field {
    /// The bits that one value takes.
    pub fn bits(self) -> u32 {
        match self {
            Self::U1 => 1,
            Self::I2 | Self::U2 => 2,
            Self::I4 | Self::E2m1 | Self::U4 => 4,
            Self::I8 | Self::E4m3 | Self::E5m2 | Self::Ue8m0 | Self::U8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
        }
    }

    /// The values in one word.
    pub fn per_word(self) -> u32 {
        u32::BITS / self.bits()
    }

    /// Whether its values are unsigned indices, which a codebook can look up.
    pub fn is_index(self) -> bool {
        match self {
            Self::U1 | Self::U2 | Self::U4 | Self::U8 => true,
            Self::I8 | Self::I4 | Self::I2 => false,
            Self::E2m1 | Self::E4m3 | Self::E5m2 | Self::Ue8m0 => false,
            Self::F16 | Self::Bf16 | Self::F32 => false,
        }
    }

    /// The low bits of `word` that one value takes.
    fn low_bits(self, word: u32) -> u32 {
        word & (u32::MAX >> (u32::BITS - self.bits()))
    }

    /// The value that the low bits of `word` stand for. Every value of a field is an f32.
    pub fn decode(self, word: u32) -> f32 {
        let code = self.low_bits(word);
        match self {
            Self::I8 | Self::I4 | Self::I2 => {
                let unused = u32::BITS - self.bits();
                ((code << unused).cast_signed() >> unused) as f32
            }
            Self::U1 | Self::U2 | Self::U4 | Self::U8 => code as f32,
            Self::E2m1 => E2M1.decode(code),
            Self::E4m3 => E4M3.decode(code),
            Self::E5m2 => E5M2.decode(code),
            Self::Ue8m0 => match code {
                0 => f32::MIN_POSITIVE / 2.0,
                0xff => f32::NAN,
                exponent => f32::from_bits(exponent << 23),
            },
            Self::F16 => half::f16::from_bits(code as u16).to_f32(),
            Self::Bf16 => f32::from_bits(code << 16),
            Self::F32 => f32::from_bits(code),
        }
    }

    /// The bits that stand for exactly `value`, if the field has it. Nothing is rounded.
    pub fn encode(self, value: f32) -> Option<u32> {
        let candidate = match self {
            Self::I8 | Self::I4 | Self::I2 => (value as i32).cast_unsigned(),
            Self::U1 | Self::U2 | Self::U4 | Self::U8 => value as u32,
            Self::E2m1 => E2M1.candidate(value)?,
            Self::E4m3 => E4M3.candidate(value)?,
            Self::E5m2 => E5M2.candidate(value)?,
            Self::Ue8m0 => value.to_bits() >> 23,
            Self::F16 => half::f16::from_f32(value).to_bits().into(),
            Self::Bf16 => half::bf16::from_f32(value).to_bits().into(),
            Self::F32 => value.to_bits(),
        };
        let decoded = self.decode(candidate);
        let is_exact = decoded == value || (decoded.is_nan() && value.is_nan());
        is_exact.then_some(self.low_bits(candidate))
    }
}
