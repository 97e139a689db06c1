//! Pure functions of up to three scalars. The machine and the decoder's folding share them.

use super::layout::{Descriptor, Layout};
use crate::memory::Pointer;
use crate::number::{Float, FloatOp, Integer, IntegerOp, Number};

/// A pure function of up to three scalars.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Integer(IntegerOp, Integer),
    Float(FloatOp, Float),
    Cast {
        from: Number,
        to: Number,
    },
    /// The second operand if the first is true, and else the third.
    Select,
    /// The second operand.
    Replace,
    /// A pointer, moved on by an index of items of this size.
    Index(u32),
    /// A pointer, marked if the index that made it is not below its slice's length.
    CheckSlice,
    /// The row of a lane's nth element.
    Row(Layout),
    /// The column of a lane's nth element.
    Column(Layout),
    /// A descriptor, moved to start at a pointer.
    Describe,
}

impl Operation {
    #[inline(always)]
    pub fn apply(self, operands: [u64; 3]) -> u64 {
        let [a, b, c] = operands;
        match self {
            Self::Integer(op, integer) => integer.apply(op, operands),
            Self::Float(op, float) => float.apply(op, operands),
            Self::Cast { from, to } => from.cast(a, to),
            Self::Select => std::hint::select_unpredictable(a != 0, b, c),
            Self::Replace => b,
            Self::Index(size) => Pointer(a).advanced(b, size).0,
            Self::CheckSlice => Pointer(a).marked(b >= c).0,
            Self::Row(layout) => layout.position(a as u16 as usize, b as u16 as usize).0 as u64,
            Self::Column(layout) => layout.position(a as u16 as usize, b as u16 as usize).1 as u64,
            Self::Describe => Descriptor { start: Pointer(b), ..Descriptor::unpack(a) }.pack(),
        }
    }

    /// [`Self::apply`], for callers that should not hold a copy of every operation's code.
    #[inline(never)]
    pub fn evaluate(self, operands: [u64; 3]) -> u64 {
        self.apply(operands)
    }
}
