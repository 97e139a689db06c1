//! How a buffer's cells lie in memory, and how that is drawn.

use std::collections::BTreeMap;

use tilecheck_interp::keywords;

use crate::generate::Draw;

keywords! {
    /// How a buffer's strides follow from its shape. A buffer of one dimension is always contiguous.
    Layout {
        /// Dense, with the last dimension fastest.
        RowMajor = "row-major",
        /// Dense, with the last two dimensions exchanged.
        Transposed = "transposed",
        /// Dense, with the dimensions in any order.
        Permuted = "permuted",
        /// Row-major, with a gap after each row.
        Pitched = "pitched",
        /// With a stride of 0 along one dimension, not the last. Only for inputs of drawn values.
        Broadcast = "broadcast",
        /// With each row starting one element after the last. Only for inputs of drawn values.
        Overlapping = "overlapping",
    }
}

impl Layout {
    /// Whether two cells may lie in one place.
    pub(super) fn aliases(self) -> bool {
        match self {
            Self::Broadcast | Self::Overlapping => true,
            Self::RowMajor | Self::Transposed | Self::Permuted | Self::Pitched => false,
        }
    }

    /// The strides of a buffer of this shape, in elements.
    pub(super) fn strides(self, shape: &[usize], draw: &mut Draw) -> Vec<usize> {
        let rank = shape.len();
        if rank < 2 {
            return vec![1; rank];
        }
        let mut fastest_first: Vec<_> = (0..rank).rev().collect();
        let mut gap = 0;
        let mut shared = None;
        match self {
            Self::RowMajor | Self::Overlapping => {}
            Self::Transposed => fastest_first.swap(0, 1),
            Self::Permuted => draw.shuffle(&mut fastest_first),
            // A pitch is often a whole number of lines, and the row is not.
            Self::Pitched => gap = draw.pick(&[1, 2, 3, 4, 8 - shape[rank - 1] % 8]),
            Self::Broadcast => shared = Some(draw.index(rank - 1)),
        }
        let mut strides = vec![0; rank];
        let mut step = 1;
        for dim in fastest_first.into_iter().filter(|&dim| Some(dim) != shared) {
            strides[dim] = step;
            step = step * shape[dim].max(1) + std::mem::take(&mut gap);
        }
        if self == Self::Overlapping {
            strides[rank - 2] = 1;
        }
        strides
    }
}

/// The layouts that a kernel takes.
#[derive(Clone, Debug)]
pub(super) struct Allowed {
    pub by_default: Vec<Layout>,
    pub by_name: BTreeMap<String, Vec<Layout>>,
}

impl Default for Allowed {
    fn default() -> Self {
        Self { by_default: Layout::ALL.into(), by_name: BTreeMap::new() }
    }
}

impl Allowed {
    /// The layouts of one buffer, the plainest first.
    pub fn of(&self, name: &str, may_alias: bool) -> Vec<Layout> {
        let mut layouts = self.by_name.get(name).unwrap_or(&self.by_default).clone();
        layouts.retain(|layout| may_alias || !layout.aliases());
        layouts.sort();
        layouts
    }
}
