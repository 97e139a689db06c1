//! Poison: what fills the memory that a kernel must not read, so that a read shows in its output.

use tilecheck_interp::model::{Monoid, Op, Type, Word};
use tilecheck_interp::{arith, data};

/// What a launch's margins, gaps, workspaces and output are filled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poison {
    /// What no operation can hide: NaN, or for `min` and `max` the value that wins.
    Loud,
    /// A finite value, so that a stray atomic add changes it.
    Finite,
}

impl Poison {
    /// The poison for a buffer of type `ty`, in a case of `op`.
    pub fn word(self, op: Op, ty: Type) -> Word {
        match (self, op.monoid()) {
            (Self::Loud, Monoid::Min) => arith::identity(Monoid::Max, ty),
            (Self::Loud, Monoid::Max) => arith::identity(Monoid::Min, ty),
            // A NaN's bits pass through a sum, so they must not be those of an unwritten output.
            (Self::Loud, _) if ty.is_float() => Word::from_f32(-data::poison(ty).f32()),
            (Self::Loud, _) => data::poison(ty),
            (Self::Finite, _) => arith::cast(Word::from_f32(-54_016.0), Type::F32, ty),
        }
    }
}
