//! What instructions do. Each variant's comment lists its inputs.

use cubecl_core::ir::Builtin;

use super::layout::Layout;
use super::operation::Operation;
use crate::number::Product;

/// What an instruction does.
#[derive(Clone, Debug)]
pub enum Action {
    /// Three operands, of which it may ignore the last two. It may write idle lanes, since no
    /// value is used outside the block that computes it.
    Compute(Operation),
    /// A value, which it copies in every lane.
    Copy,
    /// A value, which it copies in the active lanes alone.
    Assign,
    /// Nothing. It makes its output undefined.
    Undefine,
    /// Nothing. It gives a position or an extent of the launch.
    Builtin(Builtin),
    /// An index into the table of launch arguments that starts at this byte.
    Argument {
        offset: usize,
        size: usize,
    },
    /// A pointer. It loads a scalar of `size` bytes for each output.
    Load {
        size: usize,
        reading: Reading,
    },
    /// A masked load's pointer, and conditions. It counts as that load's read of `size` bytes, in
    /// the lanes where each condition equals its bit of `kept_if`.
    MaskedRead {
        size: usize,
        kept_if: u8,
    },
    /// A pointer, then the scalars to store.
    Store {
        size: usize,
        atomic: bool,
    },
    /// A pointer, then the scalars to combine with memory atomically. It gives the old ones.
    Update {
        size: usize,
        operation: Operation,
    },
    /// A pointer, the value expected there, and the one to put in its place.
    CompareExchange {
        size: usize,
    },
    Control(Control),
    /// Nothing. It waits for the other units of the scope.
    Sync(Scope),
    Collective(Collective),
    Matrix(Box<Matrix>),
    Async(Async),
}

impl Action {
    /// Whether it does nothing but give its outputs.
    pub fn is_pure(&self) -> bool {
        matches!(
            self,
            Self::Compute(_)
                | Self::Copy
                | Self::Assign
                | Self::Undefine
                | Self::Builtin(_)
                | Self::Argument { .. }
        )
    }
}

/// How a load counts among the accesses that may race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Plain,
    Atomic,
    /// Not at all. A later `MaskedRead` counts for it.
    Masked,
}

/// Structured control flow, which narrows and restores the set of active lanes.
#[derive(Clone, Copy, Debug)]
pub enum Control {
    /// A condition. If it holds in no lane, control goes to the `Else` or `End` at `skip`.
    If {
        skip: u32,
    },
    /// Activates the lanes that the `If` left out. If there are none, control goes to `skip`.
    Else {
        skip: u32,
    },
    Loop,
    /// A condition. Lanes where it fails leave the loop, whose `End` is at `skip`.
    While {
        skip: u32,
    },
    Repeat {
        head: u32,
    },
    /// Restores the lanes that entered the `If` or the `Loop`.
    End,
}

/// The units that wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Plane,
    /// Four planes, which meet at a matrix instruction. It orders no memory.
    Warpgroup,
    Cube,
    /// A cube, which also releases its writes to other cubes, and acquires theirs.
    Device,
}

/// An operation across a plane's lanes.
#[derive(Clone, Copy, Debug)]
pub enum Collective {
    /// Nothing. It is true in the lowest active lane.
    Elect,
    /// A condition. It gives four words, with a bit for each lane.
    Ballot,
    /// A value, and the operand of `Source`.
    Shuffle(Source),
    /// A value. It combines every lane's.
    Reduce(Operation),
    /// A value. It combines each lane's with those below it.
    InclusiveScan(Operation),
    /// A value, and the result for the lowest lane. It combines those below each lane.
    ExclusiveScan(Operation),
}

/// The lane that a shuffle reads, given an operand.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Lane,
    Xor,
    Up,
    Down,
}

/// The dimension of a matrix that is contiguous in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Major {
    Row,
    Column,
}

/// An operation on matrices that a whole plane holds.
#[derive(Clone, Copy, Debug)]
pub enum Matrix {
    /// A pointer, and a stride in elements.
    Load { rows: usize, columns: usize, size: usize, major: Major, is_factor: bool },
    /// A pointer, a stride in elements, and the fragment.
    Store { rows: usize, columns: usize, size: usize, major: Major },
    /// Each lane's pointer to a row of 16 bytes. It gives a 32-bit word of each 8 × 8 matrix.
    LoadRows { transposed: bool },
    /// Each lane's pointer to a row of 16 bytes, and a 32-bit word of each 8 × 8 matrix.
    StoreRows { transposed: bool },
    /// The slots of A, of B and of C.
    Multiply { product: Product, a: Operand, b: Operand, sum: Layout },
}

/// Where a factor of a product is.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// In this many slots.
    Registers { slots: usize, layout: Layout },
    /// In shared memory, behind a descriptor that takes one slot. Its contiguous dimension is
    /// K, or else the other.
    Shared { k_major: bool },
}

/// Barriers in memory, and the copies that complete later.
#[derive(Clone, Copy, Debug)]
pub enum Async {
    /// A barrier, and the arrivals that complete a phase.
    InitBarrier,
    /// A barrier, a number of arrivals, and a number of bytes to expect. It gives the phase.
    Arrive,
    /// A barrier, and a phase that must end.
    WaitForPhase,
    /// A barrier, and the parity of a phase that must end.
    WaitForParity,
    /// A barrier, a source, a destination and a length in bytes. In a `cooperative` copy each
    /// unit of the cube takes a share. A `counted` copy is among the bytes that a phase expects.
    BarrierCopy { cooperative: bool, counted: bool },
    /// A source, a destination, and the bytes to read. It writes `size`, filling with zeros.
    Copy { size: usize },
    /// A barrier, whose phase now also waits for the unit's earlier `Copy`s.
    AttachCopies,
    /// A barrier, a tensor map, a destination, `rank` coordinates, and for im2col, offsets.
    TensorLoad { rank: usize },
    /// A source, a tensor map, and coordinates.
    TensorStore,
    /// Nothing. It gives a token for all the work that has been issued.
    Commit,
    /// A token, for whose work in this group it waits.
    Wait(Group),
}

/// Asynchronous work that a token stands for.
#[derive(Clone, Copy, Debug)]
pub enum Group {
    /// A warpgroup's products.
    Products,
    /// Tensor stores, until they have read their sources.
    StoreReads,
    /// Tensor stores, until they have written their destinations too.
    Stores,
}
