//! Element types, and arrays of their values.

use ndarray::{ArcArray, ArrayViewD, IxDyn};
use serde::{Deserialize, Serialize};

crate::keywords! {
    /// The type of a buffer's elements, or of an accumulator's.
    Type {
        /// IEEE binary32.
        F32 = "f32",
        /// IEEE binary16.
        F16 = "f16",
        /// bfloat16: an f32's exponent, with 7 bits of fraction.
        Bf16 = "bf16",
        /// Stored as f32, of which a tensor core reads the top 19 bits.
        Tf32 = "tf32",
        /// A 32-bit integer that wraps.
        I32 = "i32",
    }
}

/// One value: an `i32`'s bits, or the bits of the `f32` that equals a float of any type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Word(pub u32);

impl Word {
    /// The word that holds a float.
    #[inline]
    pub fn from_f32(value: f32) -> Self {
        Self(value.to_bits())
    }

    /// The word that holds an integer.
    #[inline]
    pub fn from_i32(value: i32) -> Self {
        Self(value.cast_unsigned())
    }

    /// Its value, read as a float.
    #[inline]
    pub fn f32(self) -> f32 {
        f32::from_bits(self.0)
    }

    /// Its value, read as an integer.
    #[inline]
    pub fn i32(self) -> i32 {
        self.0.cast_signed()
    }

    /// Its exact value as an element of `ty`.
    pub fn value(self, ty: Type) -> f64 {
        if ty.is_float() { self.f32().into() } else { self.i32().into() }
    }

    /// The shortest text that reads back as it.
    pub fn text(self, ty: Type) -> String {
        if ty.is_float() {
            format!("{:?}", self.f32()).to_lowercase()
        } else {
            self.i32().to_string()
        }
    }

    /// The bits that a device stores for it as an element of `ty`.
    pub fn stored(self, ty: Type) -> u32 {
        match ty {
            Type::F16 => half::f16::from_f32(self.f32()).to_bits().into(),
            Type::Bf16 => self.0 >> 16,
            Type::F32 | Type::Tf32 | Type::I32 => self.0,
        }
    }

    /// The word for bits that a device stored as an element of `ty`.
    pub fn from_stored(bits: u32, ty: Type) -> Self {
        match ty {
            Type::F16 => Self::from_f32(half::f16::from_bits(bits as u16).to_f32()),
            Type::Bf16 => Self(bits << 16),
            Type::F32 | Type::Tf32 | Type::I32 => Self(bits),
        }
    }
}

/// The values of a buffer, row-major over its shape whatever its strides.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Parts", try_from = "Parts")]
pub struct Tensor {
    ty: Type,
    array: ArcArray<Word, IxDyn>,
}

impl Tensor {
    /// A tensor of `words`, row-major over `shape`.
    ///
    /// # Errors
    ///
    /// There is not one word for each cell of `shape`.
    pub fn new(ty: Type, shape: &[usize], words: Vec<Word>) -> Result<Self, ndarray::ShapeError> {
        Ok(Self { ty, array: ArcArray::from_shape_vec(shape, words)? })
    }

    /// A tensor of one dimension.
    pub fn flat(ty: Type, words: Vec<Word>) -> Self {
        Self { ty, array: ArcArray::from_vec(words).into_dyn() }
    }

    /// The type that its words are values of.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The extent of each dimension, the slowest first.
    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    /// The values, as an array.
    pub fn array(&self) -> ArrayViewD<'_, Word> {
        self.array.view()
    }

    /// The same values under another shape.
    ///
    /// # Errors
    ///
    /// `shape` has another number of cells.
    pub fn reshaped(&self, shape: &[usize]) -> Result<Self, ndarray::ShapeError> {
        Ok(Self { ty: self.ty, array: self.array.clone().into_shape_with_order(shape)? })
    }

    /// The values, row-major. They are copied only if another tensor shares them.
    #[doc(hidden)]
    pub fn into_words(self) -> Vec<Word> {
        self.array.into_owned().into_raw_vec_and_offset().0
    }

    /// The values, row-major.
    pub fn words(&self) -> &[Word] {
        self.array.as_slice().expect("every constructor lays the array out row-major")
    }
}

#[derive(Serialize, Deserialize)]
struct Parts(Type, Vec<usize>, Vec<Word>);

impl From<Tensor> for Parts {
    fn from(tensor: Tensor) -> Self {
        Self(tensor.ty, tensor.shape().to_vec(), tensor.words().to_vec())
    }
}

impl TryFrom<Parts> for Tensor {
    type Error = ndarray::ShapeError;

    fn try_from(Parts(ty, shape, words): Parts) -> Result<Self, Self::Error> {
        Self::new(ty, &shape, words)
    }
}
