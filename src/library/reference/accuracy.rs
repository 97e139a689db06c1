//! How near an output must be to its reference.

use std::ops::Add;

use ndarray::{ArrayD, ArrayRef, Dimension};

use crate::judge::Comparison;

/// How near each cell of an output must be to the reference's value.
///
/// A cell that equals the reference's value, rounded to the output's type, is always right. A NaN
/// or an infinity is right only where the reference gives the same. Tolerances add:
///
/// ```
/// # use tilecheck::reference::Accuracy;
/// let accuracy = Accuracy::relative(1e-5) + Accuracy::absolute(1e-7);
/// ```
#[derive(Clone, Debug)]
pub struct Accuracy {
    pub(super) comparison: Comparison,
    /// Whether a zero must have the reference's sign.
    pub(super) signs_zeros: bool,
    pub(super) ulps: f64,
    pub(super) relative: f64,
    pub(super) absolute: f64,
    /// Further errors for each cell, which are broadcast to the output's shape.
    pub(super) by_cell: Vec<ArrayD<f64>>,
}

const NONE: Accuracy = Accuracy {
    comparison: Comparison::Tolerance,
    signs_zeros: false,
    ulps: 0.0,
    relative: 0.0,
    absolute: 0.0,
    by_cell: Vec::new(),
};

impl Accuracy {
    /// The same bits, a zero's sign included. It suits a copy, a maximum or an integer.
    pub fn exact() -> Self {
        Self { signs_zeros: true, ..Self::exact_value() }
    }

    /// The same bits, but a zero of either sign. It suits a sum of small integers, which is exact
    /// in any order.
    pub fn exact_value() -> Self {
        Self { comparison: Comparison::ExactData, ..NONE }
    }

    /// Within this many units in the last place of the output's type. An integer's unit is 1.
    pub fn ulps(ulps: f64) -> Self {
        Self { ulps, ..NONE }
    }

    /// Within this fraction of the reference's value.
    pub fn relative(fraction: f64) -> Self {
        Self { relative: fraction, ..NONE }
    }

    /// Within this fraction of each cell's magnitude. Where terms cancel, the magnitude to give is
    /// the sum of their absolute values. `magnitudes` is broadcast to the output's shape.
    pub fn relative_to(fraction: f64, magnitudes: &ArrayRef<f64, impl Dimension>) -> Self {
        let errors = magnitudes.mapv(|magnitude| fraction * magnitude.abs());
        Self { by_cell: vec![errors.into_dyn()], ..NONE }
    }

    /// Within this distance.
    pub fn absolute(distance: f64) -> Self {
        Self { absolute: distance, ..NONE }
    }

    /// Within a derived bound on each cell's error, and then one rounding to the output's type.
    pub(crate) fn bounded(bounds: &ArrayRef<f64, impl Dimension>) -> Self {
        Self { comparison: Comparison::Bounded, ulps: 1.0, ..Self::relative_to(1.0, bounds) }
    }
}

impl Add for Accuracy {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            ulps: self.ulps + other.ulps,
            relative: self.relative + other.relative,
            absolute: self.absolute + other.absolute,
            by_cell: [self.by_cell, other.by_cell].concat(),
            ..NONE
        }
    }
}
