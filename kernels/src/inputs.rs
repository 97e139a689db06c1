//! The buffers that hold a case's inputs: values, scales and codebooks, packed or plain.

use std::fmt;

use cubecl::prelude::*;
use cubecl::tile::kind;
use tilecheck_interp::model::{Case, Field, Operand, Role, Word};

use crate::Failure;
use crate::convert::{self, Unserved};
use crate::launch::{BufferSpec, Cells};

/// One buffer that a kernel reads an input from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputName {
    Values(Role),
    /// A level of scales, counted from the innermost.
    Scale(Role, usize),
    Codebook(Role),
}

impl fmt::Display for InputName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Values(role) => write!(f, "{role}"),
            Self::Scale(role, level) => write!(f, "{role}_scale{level}"),
            Self::Codebook(role) => write!(f, "{role}_codebook"),
        }
    }
}

impl InputName {
    /// Every input buffer of a case: the values, then the scales, and then the codebooks.
    pub fn all(case: &Case) -> Vec<Self> {
        let mut names: Vec<_> = case.inputs().map(|(role, _)| Self::Values(role)).collect();
        for (role, input) in case.inputs() {
            names.extend((0..input.scales.len()).map(|level| Self::Scale(role, level)));
        }
        let looked_up = case.inputs().filter(|(_, input)| input.codebook.is_some());
        names.extend(looked_up.map(|(role, _)| Self::Codebook(role)));
        names
    }

    /// The input that it belongs to.
    pub fn role(self) -> Role {
        match self {
            Self::Values(role) | Self::Scale(role, _) | Self::Codebook(role) => role,
        }
    }

    /// The operand that lays it out. A codebook has none.
    pub fn operand(self, case: &Case) -> Option<&Operand> {
        match self {
            Self::Values(role) => case.operand(role),
            Self::Scale(role, level) => case.operand(role)?.scales.get(level),
            Self::Codebook(_) => None,
        }
    }

    /// The DSL's field for its values, if they are packed.
    pub fn field(self, case: &Case) -> Result<Option<kind::Field>, Unserved> {
        let packed = self.operand(case).and_then(|operand| operand.packed);
        packed.map(|field| convert::field(field, matches!(self, Self::Scale(..)))).transpose()
    }
}

/// The word in the gaps and margins of a packed buffer, where a plain one would hold `poison`.
/// A word of ones is NaN in every field that has one.
pub fn packed_poison(poison: Word) -> u32 {
    if poison.f32().is_nan() { u32::MAX } else { 0x6b6b_6b6b }
}

/// A buffer of f32 values as the words that hold them in `field`, the first in the low bits.
///
/// # Errors
/// If a row is not whole words, or the field lacks a value.
pub fn packed(spec: BufferSpec, field: Field) -> Result<BufferSpec, Failure> {
    let per_word = field.per_word() as usize;
    let unfit = |why: &str| Failure::Refused(format!("`{}` is not packed: {why}", spec.name));
    let (mut shape, mut strides) = (spec.shape.clone(), spec.strides.clone());
    if per_word > 1 {
        let (Some((row, outer)), Some((step, pitches))) =
            (shape.split_last_mut(), strides.split_last_mut())
        else {
            return Err(unfit("it has no dimension"));
        };
        let starts_at_words =
            |(&extent, pitch): (&usize, &usize)| extent == 1 || pitch.is_multiple_of(per_word);
        let rows_start_at_words = outer.iter().zip(pitches.iter()).all(starts_at_words);
        if *step != 1 || !row.is_multiple_of(per_word) || !rows_start_at_words {
            return Err(unfit("its rows are not whole words"));
        }
        *row /= per_word;
        for pitch in pitches {
            *pitch /= per_word;
        }
    }
    let Cells::Each(values) = &spec.cells else { return Err(unfit("it has no values")) };
    let mut words = vec![0; values.len() / per_word];
    for (index, &bits) in values.iter().enumerate() {
        let value = f32::from_bits(bits as u32);
        let code = field.encode(value).ok_or_else(|| unfit(&format!("{field} lacks {value}")))?;
        words[index / per_word] |= u64::from(code) << (index % per_word * field.bits() as usize);
    }
    Ok(BufferSpec {
        element: u32::elem_type_native(),
        shape,
        strides,
        cells: Cells::Each(words),
        poison: packed_poison(Word(spec.poison as u32)).into(),
        ..spec
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::Purpose;

    fn values(shape: &[usize], strides: &[usize], values: &[f32]) -> BufferSpec {
        let nan = f32::NAN.to_bits().into();
        BufferSpec {
            strides: strides.into(),
            cells: Cells::Each(values.iter().map(|value| value.to_bits().into()).collect()),
            ..BufferSpec::dense("lhs", Purpose::Input, f32::elem_type_native(), shape, nan)
        }
    }

    #[test]
    fn the_first_value_is_in_the_low_bits_and_gaps_are_whole_words() {
        let pitched = values(&[2, 4], &[8, 1], &[1.0, 2.0, -1.0, 0.0, -128.0, 0.0, 0.0, 127.0]);
        let words = packed(pitched, Field::I8).unwrap();
        assert_eq!(words.cells, Cells::Each(vec![0x00ff_0201, 0x7f00_0080]));
        assert_eq!((words.shape, words.strides), (vec![2, 1], vec![2, 1]));
        assert!(Field::E4m3.decode(words.poison as u32).is_nan());
    }

    #[test]
    fn a_part_of_a_word_and_a_value_with_no_code_are_refused() {
        assert!(packed(values(&[3], &[1], &[0.0; 3]), Field::I8).is_err());
        assert!(packed(values(&[2, 4], &[6, 1], &[0.0; 8]), Field::I8).is_err());
        assert!(packed(values(&[4], &[1], &[0.5; 4]), Field::I8).is_err());
    }
}
