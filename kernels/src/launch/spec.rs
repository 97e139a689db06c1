//! What a launch asks for: a list of named buffers, each with a layout, contents and a purpose.

use cubecl::ir::ElemType;

/// What a kernel may do with a buffer, and so what is checked of it afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The kernel only reads it.
    Input,
    /// The kernel writes its cells, and may not rely on what they held.
    Output,
    /// The kernel updates its cells in place.
    Updated,
    /// The kernel may leave anything in its cells.
    Workspace,
    /// The kernel may change its cells, and must restore them.
    Counters,
    /// An input that is bound with no margin, since the kernel reads its length off the binding.
    Table,
}

impl Purpose {
    /// Whether the buffer's cells are a result of the launch.
    pub fn is_result(self) -> bool {
        match self {
            Self::Output | Self::Updated => true,
            Self::Input | Self::Workspace | Self::Counters | Self::Table => false,
        }
    }

    /// Whether the buffer's cells may differ after the launch.
    pub fn may_change(self) -> bool {
        match self {
            Self::Output | Self::Updated | Self::Workspace => true,
            Self::Input | Self::Counters | Self::Table => false,
        }
    }
}

/// What a buffer's cells hold before a launch, as the bits that memory stores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cells {
    /// The buffer's poison, like its gaps and margins.
    Poison,
    /// One value in every cell.
    Same(u64),
    /// A value for each cell, row-major.
    Each(Vec<u64>),
}

/// One buffer of a launch.
#[derive(Clone, Debug)]
pub struct BufferSpec {
    /// The name that reports give the buffer.
    pub name: String,
    /// What the kernel may do with the buffer.
    pub purpose: Purpose,
    /// The type of an element, which may be narrower than a byte.
    pub element: ElemType,
    /// The extents.
    pub shape: Vec<usize>,
    /// The strides, in elements.
    pub strides: Vec<usize>,
    /// What the cells hold beforehand.
    pub cells: Cells,
    /// The bits that fill the margins, and the gaps that the strides leave.
    pub poison: u64,
}

impl BufferSpec {
    /// A dense buffer that holds nothing but `poison`.
    pub fn dense(
        name: impl Into<String>,
        purpose: Purpose,
        element: ElemType,
        shape: &[usize],
        poison: u64,
    ) -> Self {
        Self {
            name: name.into(),
            purpose,
            element,
            shape: shape.into(),
            strides: row_major(shape),
            cells: Cells::Poison,
            poison,
        }
    }
}

/// The strides of a dense buffer whose last dimension is contiguous.
pub fn row_major(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|dim| shape[dim..].iter().product()).collect()
}
