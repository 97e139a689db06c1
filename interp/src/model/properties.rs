//! What each keyword implies.
//!
//! Every `match` here names every variant, so a new one does not compile until each question is
//! answered for it. Other code asks these methods, and does not list variants or use a wildcard.

use super::{Accumulator, Combine, Monoid, Op, Role, StageLayout, Type};

/// The form of an operation. It is exhaustive, so that other crates can match it with no wildcard.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpKind {
    /// A term joins a value of each of two inputs by this monoid, and the terms are folded.
    Contraction(Monoid),
    /// A term is a value of the one input, and the terms are folded.
    Reduction,
    /// A cell takes a value of the one input.
    Copy,
}

impl Op {
    /// The operation's form.
    #[doc(hidden)]
    #[inline]
    pub fn kind(self) -> OpKind {
        match self {
            Self::SumProd => OpKind::Contraction(Monoid::Prod),
            Self::MinSum | Self::MaxSum => OpKind::Contraction(Monoid::Sum),
            Self::Sum | Self::Prod | Self::Min | Self::Max => OpKind::Reduction,
            Self::Copy => OpKind::Copy,
        }
    }

    /// Whether the operation takes two inputs.
    pub fn is_contraction(self) -> bool {
        matches!(self.kind(), OpKind::Contraction(_))
    }

    /// Whether the operation folds one input. `copy` does not.
    pub fn is_reduction(self) -> bool {
        self.kind() == OpKind::Reduction
    }

    /// How the operation's terms combine. A copy into an output that adds is a sum.
    #[inline]
    pub fn monoid(self) -> Monoid {
        match self {
            Self::SumProd | Self::Sum | Self::Copy => Monoid::Sum,
            Self::Prod => Monoid::Prod,
            Self::MinSum | Self::Min => Monoid::Min,
            Self::MaxSum | Self::Max => Monoid::Max,
        }
    }

    /// Whether a term that reads zero leaves every finite result as it is.
    #[doc(hidden)]
    pub fn ignores_zeros(self) -> bool {
        match self {
            Self::SumProd | Self::Sum | Self::Copy => true,
            Self::MinSum | Self::MaxSum | Self::Prod | Self::Min | Self::Max => false,
        }
    }
}

impl Monoid {
    /// Whether combining two floats can round, so that the order of the terms matters.
    #[doc(hidden)]
    pub fn rounds(self) -> bool {
        match self {
            Self::Sum | Self::Prod => true,
            Self::Min | Self::Max => false,
        }
    }
}

impl Role {
    /// The operand's place in the list of inputs; `None` for the output.
    #[doc(hidden)]
    pub fn input_index(self) -> Option<usize> {
        match self {
            Self::Lhs => Some(0),
            Self::Rhs => Some(1),
            Self::Out => None,
        }
    }

    /// The number that keys the operand's generated values. The case format fixes it for ever.
    #[doc(hidden)]
    pub fn data_key(self) -> u64 {
        match self {
            Self::Lhs => 0,
            Self::Rhs => 1,
            Self::Out => 2,
        }
    }
}

impl Type {
    /// Whether the type is a floating-point one.
    #[inline]
    pub fn is_float(self) -> bool {
        match self {
            Self::F32 | Self::F16 | Self::Bf16 | Self::Tf32 => true,
            Self::I32 => false,
        }
    }

    /// The bits that an element takes in a device's memory.
    #[doc(hidden)]
    pub fn bits(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 16,
            Self::F32 | Self::Tf32 | Self::I32 => 32,
        }
    }

    /// The whole bytes that hold an element in a device's memory.
    pub fn size(self) -> usize {
        self.bits().div_ceil(8)
    }
}

#[doc(hidden)]
impl Accumulator {
    /// Whether sums are held apart from the destination, and drained into it at the end.
    pub fn is_promoted(self) -> bool {
        match self {
            Self::Registers | Self::Cmma | Self::Mma | Self::Wgmma => true,
            Self::Memory => false,
        }
    }

    /// Whether a matrix instruction holds the sums.
    pub fn has_fragments(self) -> bool {
        match self {
            Self::Cmma | Self::Mma | Self::Wgmma => true,
            Self::Memory | Self::Registers => false,
        }
    }
}

#[doc(hidden)]
impl Combine {
    /// Whether the planes of a cube add their parts in its shared memory, and the cube then stores
    /// the sum.
    pub fn merges_in_shared_memory(self) -> bool {
        match self {
            Self::SharedAtomic | Self::SharedCyclic | Self::SharedSlots => true,
            Self::Store | Self::Atomic | Self::Workspace | Self::LastArrival | Self::Relay => false,
        }
    }

    /// Whether cubes hand their parts on to each other within one launch, through scratch memory
    /// and counters.
    pub fn hands_on(self) -> bool {
        match self {
            Self::LastArrival | Self::Relay => true,
            Self::Store | Self::Atomic | Self::Workspace => false,
            Self::SharedAtomic | Self::SharedCyclic | Self::SharedSlots => false,
        }
    }

    /// Whether parts go straight to the output, in its type. If not, they go to scratch memory,
    /// in the type of the sums.
    pub fn writes_output_directly(self) -> bool {
        match self {
            Self::Store | Self::Atomic => true,
            Self::Workspace | Self::LastArrival | Self::Relay => false,
            Self::SharedAtomic | Self::SharedCyclic | Self::SharedSlots => false,
        }
    }

    /// Whether a write is added to what its destination holds, where otherwise it replaces that.
    pub fn adds_on_write(self) -> bool {
        match self {
            Self::Atomic | Self::Relay | Self::SharedAtomic | Self::SharedCyclic => true,
            Self::Store | Self::Workspace | Self::LastArrival | Self::SharedSlots => false,
        }
    }

    /// Whether parts are added in whatever order they come.
    pub fn adds_in_any_order(self) -> bool {
        match self {
            Self::Atomic | Self::SharedAtomic => true,
            Self::Store | Self::Workspace | Self::LastArrival | Self::Relay => false,
            Self::SharedCyclic | Self::SharedSlots => false,
        }
    }

    /// Whether parts are combined by addition, whatever the operation's monoid is.
    pub fn always_sums(self) -> bool {
        match self {
            Self::Atomic | Self::LastArrival | Self::Relay => true,
            Self::Store | Self::Workspace => false,
            Self::SharedAtomic | Self::SharedCyclic | Self::SharedSlots => true,
        }
    }

    /// Whether a second launch reduces the parts. It writes the cells of the space, and no others.
    pub fn has_second_launch(self) -> bool {
        match self {
            Self::Workspace => true,
            Self::Store | Self::Atomic | Self::LastArrival | Self::Relay => false,
            Self::SharedAtomic | Self::SharedCyclic | Self::SharedSlots => false,
        }
    }

    /// Whether parts are combined in the output's type, and not in the type of the sums.
    pub fn merges_in_output_type(self) -> bool {
        match self {
            Self::Atomic | Self::Workspace => true,
            Self::Store | Self::LastArrival | Self::Relay => false,
            Self::SharedAtomic | Self::SharedCyclic | Self::SharedSlots => false,
        }
    }
}

#[doc(hidden)]
impl StageLayout {
    /// Whether the stage is stored in blocks, whose extents `stage_block` gives.
    pub fn has_blocks(self) -> bool {
        match self {
            Self::Blocks | Self::Padded | Self::Swizzled => true,
            Self::Strided | Self::Lines => false,
        }
    }
}
