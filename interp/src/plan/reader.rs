//! Who decodes an input's values, which decides how they are rounded.

use crate::model::Type;

/// How a stored value `v` and its scales `s0`, `s1`, .. become a factor of a term. Each product is
/// made in f32, and `T` is the type that the variant names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// It has no scales and no codebook: `T(v)`.
    Unscaled(Type),
    /// A stage's fill, or a copy: `T(v * ((s0 * s1) * s2))`.
    Copy(Type),
    /// A leaf: `T(T(v) * (s0 * (s1 * s2)))`, with `s1` and `s2` read at the leaf's origin.
    Leaf(Type),
    /// A register block that adds runs: `T(v)`. A leaf's scale multiplies each run's sum.
    RunSum(Type),
    /// The loads of a deep `mma`: `T(T(v) * T(s0 * s1))`.
    Fragment(Type),
}

impl Reader {
    /// The type of the factors that it gives.
    #[inline]
    pub fn gives(self) -> Type {
        match self {
            Self::Unscaled(ty) | Self::Copy(ty) | Self::Leaf(ty) => ty,
            Self::RunSum(ty) | Self::Fragment(ty) => ty,
        }
    }

    /// Whether it reads this level of scales once for a leaf, at the leaf's origin.
    #[inline]
    pub fn reads_at_origin(self, level: usize) -> bool {
        match self {
            Self::Leaf(_) | Self::RunSum(_) => level > 0,
            Self::Unscaled(_) | Self::Copy(_) | Self::Fragment(_) => false,
        }
    }
}

crate::keywords! {
    /// What multiplies a sum as it is drained.
    Scaling {
        /// The output's `scale`.
        Output = "output",
        /// The product of the inputs' scales that wait for the sum.
        Inputs = "inputs",
    }
}
