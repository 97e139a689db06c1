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
    }
}

impl Family {
    /// How often the family is drawn, when none is asked for.
    pub(crate) fn weight(self) -> u64 {
        match self {
            Self::Conv3d => 1,
            Self::Conv2d | Self::Routed | Self::Grouped | Self::TensorCore => 2,
            Self::Conv1d | Self::Resize | Self::Pool | Self::SplitK | Self::StreamK => 3,
            Self::Matmul => 4,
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
            | Self::TensorCore => false,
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
            | Self::TensorCore => 0,
        }
    }

    /// The family whose axes and schedule a case takes. Tensor cores borrow another's.
    pub(crate) fn shape(self, draw: &Draw) -> Self {
        if self != Self::TensorCore {
            return self;
        }
        let shapes = [
            (3, Self::Conv1d),
            (1, Self::Conv2d),
            (1, Self::Matmul),
            (3, Self::SplitK),
            (3, Self::StreamK),
        ];
        draw.sticky_pick("shape", &shapes)
    }

    /// An operation. A pool is most often a reduction, and the others a sum of products.
    pub(crate) fn op(self, draw: &Draw) -> Op {
        let products = if self == Self::Pool { 20 } else { 70 };
        let reductions = if self == Self::Pool { 14 } else { 4 };
        let copies = if self == Self::Matmul { 12 } else { 3 };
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
