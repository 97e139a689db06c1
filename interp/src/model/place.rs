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
    /// A level of an operand's `scales`, counted from the innermost, or one of that level's keys.
    Scale(Role, usize, Option<OperandKey>),
}

impl Place {
    /// This part of an operand, as the same part of a level of its scales.
    #[doc(hidden)]
    pub fn in_scale(self, level: usize) -> Self {
        match self {
            Self::Operand(role) => Self::Scale(role, level, None),
            Self::Dim(role, _) => Self::Scale(role, level, Some(OperandKey::Dims)),
            Self::OperandKey(role, key) => Self::Scale(role, level, Some(key)),
            Self::Op | Self::Space | Self::Extent(_) | Self::Levels | Self::Call(..) => self,
            Self::KernelKey(_) | Self::Arithmetic | Self::Scale(..) => self,
        }
    }
}

/// A call in `levels`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// The chain's place in `levels`, from 0.
    pub chain: usize,
    /// Which of its methods; `None` is the `leaf`.
    pub method: Option<usize>,
}

crate::keywords! {
    /// A key of an operand's table.
    OperandKey {
        /// `dims`: the map of each dimension.
        Dims = "dims",
        /// `axes`: the logical order of the axes.
        Axes = "axes",
        /// `shape`: the buffer's extents.
        Shape = "shape",
        /// `strides`: the buffer's strides.
        Strides = "strides",
        /// `type`: the element type.
        Type = "type",
        /// `boundary`: what a read outside the buffer gives.
        Boundary = "boundary",
        /// `bind`: how the `TileSpec` is made.
        Bind = "bind",
        /// `width`: the elements in a line.
        Width = "width",
        /// `stage`: the slots of the stage.
        Stage = "stage",
        /// `stage_at`: the walk that is staged.
        StageAt = "stage_at",
        /// `stage_width`: the width of the stage's lines.
        StageWidth = "stage_width",
        /// `index`: the index table.
        Index = "index",
        /// `values`, or `data`: the buffer's contents.
        Values = "values",
        /// `packed`: the field of each value.
        Packed = "packed",
        /// `codebook`: the value of each index.
        Codebook = "codebook",
        /// `scales`: the levels of scales.
        Scales = "scales",
        /// `within`: the windows that the kernel places.
        Within = "within",
        /// `stage_type`: the type that values are decoded into.
        StageType = "stage_type",
        /// `stage_layout`: how the stage is laid out.
        StageLayout = "stage_layout",
        /// `stage_block`: the extents of the stage's blocks.
        StageBlock = "stage_block",
        /// `prefetch`: where the stage's next fill waits.
        Prefetch = "prefetch",
        /// `delivery`: who fills the stage.
        Delivery = "delivery",
        /// `stored_tiles`: the storage tiles that the binding states.
        StoredTiles = "stored_tiles",
        /// `scale`: the number that multiplies each sum.
        Scale = "scale",
    }
}

crate::keywords! {
    /// A key of `[kernel]`.
    KernelKey {
        /// `accumulator`: where sums are held.
        Accumulator = "accumulator",
        /// `accumulate_in`: the type of the sums.
        AccumulateIn = "accumulate_in",
        /// `accumulate_at`: where the accumulator is opened.
        AccumulateAt = "accumulate_at",
        /// `combine`: how the parts of a sum meet.
        Combine = "combine",
        /// `verb`: what a leaf call starts from.
        Verb = "verb",
        /// `lanes`: the units in a plane.
        Lanes = "lanes",
        /// `block`: the register block's settings.
        Block = "block",
        /// `mma_io`: how fragments are loaded.
        MmaIo = "mma_io",
        /// `ranges`: a walk's windows.
        Ranges = "ranges",
        /// `scale_at`: where scales are applied.
        ScaleAt = "scale_at",
        /// `copy`: the call that makes a copy.
        Copy = "copy",
        /// `drain`: the call that drains the accumulator.
        Drain = "drain",
    }
}
