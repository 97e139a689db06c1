//! The parts of a case that an error or a diagnosis can point at.

use serde::{Deserialize, Serialize};

use super::{Axis, Role};

/// A part of a case. Its file, if it has one, maps this to a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Place {
    /// The `op`.
    Op,
    /// The whole `space`.
    Space,
    /// One entry of the space.
    Extent(Axis),
    /// The whole of `levels`.
    Levels,
    /// A call in a chain, or its argument for one axis.
    Call(Call, Option<Axis>),
    /// An operand's table.
    Operand(Role),
    /// One of an operand's `dims`.
    Dim(Role, usize),
    /// A key of an operand.
    OperandKey(Role, OperandKey),
    /// A key of `[kernel]`.
    KernelKey(KernelKey),
    /// The `[arithmetic]` table.
    Arithmetic,
}

/// A call in `levels`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// Which chain.
    pub chain: usize,
    /// Which of its methods; `None` is the `leaf`.
    pub method: Option<usize>,
}

crate::keywords! {
    /// A key of an operand's table.
    OperandKey {
        /// `dims`
        Dims = "dims",
        /// `axes`
        Axes = "axes",
        /// `shape`
        Shape = "shape",
        /// `strides`
        Strides = "strides",
        /// `type`
        Type = "type",
        /// `boundary`
        Boundary = "boundary",
        /// `bind`
        Bind = "bind",
        /// `width`
        Width = "width",
        /// `stage`
        Stage = "stage",
        /// `stage_at`
        StageAt = "stage_at",
        /// `stage_width`
        StageWidth = "stage_width",
        /// `index`
        Index = "index",
        /// `values`, or `data`
        Values = "values",
    }
}

crate::keywords! {
    /// A key of `[kernel]`.
    KernelKey {
        /// `accumulator`
        Accumulator = "accumulator",
        /// `accumulate_in`
        AccumulateIn = "accumulate_in",
        /// `accumulate_at`
        AccumulateAt = "accumulate_at",
        /// `combine`
        Combine = "combine",
        /// `verb`
        Verb = "verb",
        /// `lanes`
        Lanes = "lanes",
        /// `block`
        Block = "block",
        /// `mma_io`
        MmaIo = "mma_io",
        /// `ranges`
        Ranges = "ranges",
    }
}
