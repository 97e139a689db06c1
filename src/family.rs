//! The public [`Family`].
//!
//! The generators have an enum of their own. This one is not a re-export of it, since
//! `cargo-semver-checks` cannot follow a re-export into another crate.

use tilecheck_generate::Family as Drawn;

tilecheck_interp::keywords! {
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
    /// The generators' own name for this family.
    pub(crate) fn drawn(self) -> Drawn {
        match self {
            Self::Conv1d => Drawn::Conv1d,
            Self::Conv2d => Drawn::Conv2d,
            Self::Conv3d => Drawn::Conv3d,
            Self::Resize => Drawn::Resize,
            Self::Pool => Drawn::Pool,
            Self::Matmul => Drawn::Matmul,
            Self::SplitK => Drawn::SplitK,
            Self::StreamK => Drawn::StreamK,
            Self::Routed => Drawn::Routed,
            Self::Grouped => Drawn::Grouped,
            Self::TensorCore => Drawn::TensorCore,
            Self::Scaled => Drawn::Scaled,
            Self::Paged => Drawn::Paged,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Drawn, Family};

    #[test]
    fn every_family_of_the_generators_is_public_under_its_own_name() {
        let public: Vec<_> = Family::ALL.iter().map(|family| family.drawn()).collect();
        assert_eq!(public, Drawn::ALL);
        assert!(Family::ALL.iter().all(|family| family.name() == family.drawn().name()));
    }
}
