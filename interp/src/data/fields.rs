//! Draws the values of packed fields.

use crate::model::{DataStyle, Field, Type};

/// The type whose values are a field's, for the fields that are drawn as that type is.
pub(super) fn as_type(field: Field) -> Option<Type> {
    match field {
        Field::F16 => Some(Type::F16),
        Field::Bf16 => Some(Type::Bf16),
        Field::F32 => Some(Type::F32),
        Field::I8 | Field::I4 | Field::I2 | Field::U1 | Field::U2 | Field::U4 | Field::U8 => None,
        Field::E2m1 | Field::E4m3 | Field::E5m2 | Field::Ue8m0 => None,
    }
}

/// The magnitude up to which a field's whole numbers are drawn as exact data.
pub(super) fn largest_whole(field: Field) -> f64 {
    match field {
        Field::U1 => 1.0,
        Field::I2 => 2.0,
        Field::U2 => 3.0,
        Field::E2m1 => 6.0,
        Field::I4 | Field::E5m2 | Field::Ue8m0 => 8.0,
        Field::U4 => 15.0,
        Field::E4m3 => 16.0,
        Field::I8 => 128.0,
        Field::U8 | Field::Bf16 => 255.0,
        Field::F16 | Field::F32 => f64::INFINITY,
    }
}

/// The field's nearest whole number toward zero, with the sign dropped if the field has none.
pub(super) fn toward_zero(field: Field, whole: i32) -> f32 {
    let magnitudes = (0..=whole.abs()).rev();
    let mut candidates = magnitudes.flat_map(|it| [it * whole.signum(), it]).map(|it| it as f32);
    candidates.find(|&value| field.encode(value).is_some()).unwrap_or(1.0)
}

/// A value of a field of at most 8 bits, from random `bits`. An integer, an index or an `e2m1` is
/// any code. An 8-bit float is near 1 in ordinary data, and small or subnormal too in wide data.
pub(super) fn drawn(field: Field, style: DataStyle, bits: u64) -> f32 {
    let any = field.decode(bits as u32);
    let fraction_bits = match field {
        Field::E4m3 => 3,
        Field::E5m2 => 2,
        Field::Ue8m0 => 0,
        Field::I8 | Field::I4 | Field::I2 | Field::U1 | Field::U2 | Field::U4 | Field::U8 => {
            return any;
        }
        Field::E2m1 | Field::F16 | Field::Bf16 | Field::F32 => return any,
    };
    let is_moderate = any == 0.0 || (2f32.powi(-16)..=16.0).contains(&any.abs());
    if style == DataStyle::Special || (style == DataStyle::Wide && is_moderate) {
        return any;
    }
    let exponent = 125 + (bits >> 8 & 3) as u32;
    let fraction = (bits >> 16) as u32 & ((1 << fraction_bits) - 1);
    let magnitude = f32::from_bits(exponent << 23 | fraction << (23 - fraction_bits));
    if bits >> 63 == 0 || field == Field::Ue8m0 { magnitude } else { -magnitude }
}
