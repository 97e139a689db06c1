//! What every problem has besides its sizes: element types, layouts and a seed.

use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;
use tilecheck_interp::model::Type;

/// The element types that a kernel reads, adds in and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Types {
    /// The inputs' type.
    pub input: Type,
    /// The narrowest type that the kernel adds in. Data is drawn so that every sum is exact in it.
    pub accumulator: Type,
    /// The output's type. Each exact sum is rounded to it once.
    pub output: Type,
}

impl Types {
    /// Everything in f32.
    pub const F32: Self = Self::new(Type::F32, Type::F32, Type::F32);

    /// The types of a kernel that reads `input`, adds in `accumulator` and writes `output`.
    pub const fn new(input: Type, accumulator: Type, output: Type) -> Self {
        Self { input, accumulator, output }
    }
}

keywords! {
    /// How a buffer's strides follow from its shape. A launch's buffers give the strides.
    #[derive(Default)]
    Layout {
        /// Dense, with the last dimension fastest.
        #[default]
        RowMajor = "row-major",
        /// Dense, with the last two dimensions exchanged.
        Transposed = "transposed",
        /// With a gap after each row.
        Pitched = "pitched",
        /// With a stride of 0 along the first dimension. An output is row-major instead.
        Broadcast = "broadcast",
        /// With each row starting one element after the last. An output is row-major instead.
        Overlapping = "overlapping",
    }
}

impl Layout {
    /// The strides of a buffer of this shape. One that is written has no two cells in one place.
    pub(super) fn strides(self, shape: &[u64], is_written: bool) -> Vec<u64> {
        let rank = shape.len();
        let mut fastest_first: Vec<_> = (0..rank).rev().collect();
        if self == Self::Transposed && rank > 1 {
            fastest_first.swap(0, 1);
        }
        let mut strides = vec![0; rank];
        let mut step = 1u64;
        for (place, dim) in fastest_first.into_iter().enumerate() {
            strides[dim] = step;
            step = step.saturating_mul(shape[dim]);
            if self == Self::Pitched && place == 0 {
                step = step.saturating_add(1 + shape[dim] % 4);
            }
        }
        if self == Self::Broadcast && !is_written && rank > 0 {
            strides[0] = 0;
        }
        if self == Self::Overlapping && !is_written && rank > 1 {
            strides[rank - 2] = 1;
        }
        strides
    }
}

/// What every problem has besides its sizes. The default is dense f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Data {
    /// The types of the inputs, the sums and the output.
    pub types: Types,
    /// The layouts of the lhs, the rhs and the output.
    pub layouts: [Layout; 3],
    /// The seed from which the inputs' values are generated.
    pub seed: u64,
}

impl Default for Data {
    fn default() -> Self {
        Self { types: Types::F32, layouts: Default::default(), seed: 0 }
    }
}
