//! The families of cases, and what sets each apart. All else is drawn alike for all of them.

use tilecheck_interp::keywords;
use tilecheck_interp::model::Op;

use crate::Draw;

keywords! {
    /// A kind of case that a sweep draws.
    Family {
        /// A convolution along one axis.
        Conv1d = "conv1d",
        /// A convolution along two axes.
        Conv2d = "conv2d",
        /// A convolution along three axes.
        Conv3d = "conv3d",
        /// A window that moves by a fraction.
        Resize = "resize",
        /// A window over each channel apart.
        Pool = "pool",
        /// A matrix product, or a reduction or a copy of a matrix.
        Matmul = "matmul",
        /// A sum that is split over cubes.
        SplitK = "split-k",
        /// A sum whose steps are cut into shares.
        StreamK = "stream-k",
        /// A product whose weights a table chooses, as in a mixture of experts.
        Routed = "routed",
        /// A product over runs of different lengths.
        Grouped = "grouped",
        /// A convolution, a split or a stream on tensor cores.
        TensorCore = "tensor-core",
        /// An operation on packed values, or on values under scales.
        Scaled = "scaled",
        /// An operation on a pool of pages, as on an attention cache.
        Paged = "paged",
    }
}

impl Family {
    /// How often the family is drawn, when none is asked for.
    pub(crate) fn weight(self) -> u64 {
        match self {
            Self::Conv3d => 1,
            Self::Conv2d | Self::Routed | Self::Grouped | Self::TensorCore | Self::Paged => 2,
            Self::Conv1d | Self::Resize | Self::Pool | Self::SplitK | Self::StreamK => 3,
            Self::Matmul | Self::Scaled => 4,
        }
    }

    /// Whether every case of the family splits its sums over cubes.
    pub(crate) fn splits_sums(self) -> bool {
        match self {
            Self::SplitK | Self::StreamK => true,
            Self::Conv1d
            | Self::Conv2d
            | Self::Conv3d
            | Self::Resize
            | Self::Pool
            | Self::Matmul
            | Self::Routed
            | Self::Grouped
            | Self::TensorCore
            | Self::Scaled
            | Self::Paged => false,
        }
    }

    /// The number of axes along which a window slides.
    pub(crate) fn spatial_axes(self, draw: &Draw) -> usize {
        match self {
            Self::Conv1d => 1,
            Self::Conv2d => 2,
            Self::Conv3d => 3,
            Self::Resize | Self::Pool => draw.sticky_pick("rank", &[(3, 1), (1, 2)]),
            Self::Matmul
            | Self::SplitK
            | Self::StreamK
            | Self::Routed
            | Self::Grouped
            | Self::TensorCore
            | Self::Scaled
            | Self::Paged => 0,
        }
    }

    /// The family whose axes and schedule a case takes. Three families borrow another's.
    pub(crate) fn shape(self, draw: &Draw) -> Self {
        let shapes: &[_] = match self {
            Self::TensorCore => &[
                (3, Self::Conv1d),
                (1, Self::Conv2d),
                (3, Self::Matmul),
                (3, Self::SplitK),
                (3, Self::StreamK),
            ],
            Self::Scaled => &[
                (12, Self::Matmul),
                (2, Self::SplitK),
                (2, Self::StreamK),
                (2, Self::Routed),
                (2, Self::Grouped),
                (1, Self::Conv1d),
                (1, Self::Pool),
            ],
            Self::Paged => &[(8, Self::Matmul), (2, Self::SplitK), (1, Self::StreamK)],
            Self::Conv1d
            | Self::Conv2d
            | Self::Conv3d
            | Self::Resize
            | Self::Pool
            | Self::Matmul
            | Self::SplitK
            | Self::StreamK
            | Self::Routed
            | Self::Grouped => return self,
        };
        draw.sticky_pick("shape", shapes)
    }

    /// Whether a case of this shape is made of plain matrices, with no window and no table of its
    /// own. Only those are paged, or moved by TMA.
    pub(crate) fn has_plain_matrices(self) -> bool {
        matches!(self, Self::Matmul | Self::SplitK | Self::StreamK)
    }

    /// How many of its kernels in a hundred use a matrix instruction, on a device that has one.
    pub(crate) fn fragment_percent(self) -> u64 {
        self.percent_among(&[(Self::TensorCore, 100), (Self::Scaled, 25), (Self::Paged, 8)], 2)
    }

    /// How many of them have a packed or scaled input.
    pub(crate) fn quantised_percent(self) -> u64 {
        self.percent_among(&[(Self::Scaled, 100), (Self::Paged, 25), (Self::TensorCore, 15)], 5)
    }

    /// How many of them have a paged input, if their shape can.
    pub(crate) fn paged_percent(self) -> u64 {
        self.percent_among(&[(Self::Paged, 100), (Self::Scaled, 10)], 4)
    }

    fn percent_among(self, listed: &[(Self, u64)], otherwise: u64) -> u64 {
        listed.iter().find(|(family, _)| *family == self).map_or(otherwise, |&(_, percent)| percent)
    }

    /// An operation. A pool is most often a reduction, and the others a sum of products.
    pub(crate) fn op(self, draw: &Draw) -> Op {
        let products = if self == Self::Pool { 20 } else { 70 };
        let reductions = if matches!(self, Self::Pool | Self::Paged) { 14 } else { 4 };
        let copies = if matches!(self, Self::Matmul | Self::Scaled | Self::Paged) { 12 } else { 3 };
        let ops = [
            (products, Op::SumProd),
            (4, Op::MinSum),
            (4, Op::MaxSum),
            (2 * reductions, Op::Sum),
            (reductions, Op::Max),
            (reductions, Op::Min),
            (reductions / 2, Op::Prod),
            (copies, Op::Copy),
        ];
        draw.sticky_pick("op", &ops)
    }
}
