//! Softmax and layer normalisation, along the rows of a matrix.

use ndarray::{Array1, Array2, ArrayViewMut1};
use serde::{Deserialize, Serialize};

use super::precision::{epsilon, least_normal, weight_error};
use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Problems, Reference, Special};
use crate::library::strategy::Sizes;

/// `out[r, i] = exp(input[r, i]) / Σ exp(input[r, j])`
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Softmax {
    /// The number of rows, each of which is normalised alone.
    pub rows: usize,
    /// The length of a row.
    pub length: usize,
    /// The greatest magnitude of a finite score. Past 88, `exp` overflows an f32.
    pub magnitude: u16,
    /// Whether a score may be -inf, as a mask makes it. A row of nothing else gives zeros.
    pub is_masked: bool,
    /// The types that the kernel reads, computes in and writes.
    pub types: Types,
}

/// Turns scores into their softmax, and gives the greatest. Scores of only -inf become zeros.
pub(super) fn weigh(mut scores: ArrayViewMut1<f64>) -> f64 {
    let greatest = scores.fold(f64::NEG_INFINITY, |most, &score| most.max(score));
    if greatest == f64::NEG_INFINITY {
        scores.fill(0.0);
        return greatest;
    }
    scores.mapv_inplace(|score| (score - greatest).exp());
    let sum = scores.sum();
    scores /= sum;
    greatest
}

impl Softmax {
    /// A softmax of small scores, none of them masked.
    pub fn new(rows: usize, length: usize, types: Types) -> Self {
        Self { rows, length, magnitude: 4, is_masked: false, types }
    }

    fn reference(&self, reference: &mut Reference) {
        let Self { rows, length, magnitude, is_masked, types } = *self;
        let most = f64::from(magnitude);
        let specials: &[_] = if is_masked { &[Special::NegativeInfinity] } else { &[] };
        let input = types.read(reference, "input").within(-most..=most).admitting(specials);
        let scores = input.draw([rows, length]);

        let mut out = scores.clone();
        let greatest: Vec<_> = out.rows_mut().into_iter().map(weigh).collect();
        let unit = epsilon(types.accumulator);
        let underflow = least_normal(types.accumulator);
        let bounds = Array2::from_shape_fn([rows, length], |at| {
            if scores[at] == f64::NEG_INFINITY {
                return 0.0;
            }
            out[at] * unit * weight_error(length, greatest[at.0] - scores[at]) + underflow
        });
        types.write(reference, &out, Accuracy::bounded(&bounds));
    }
}

/// Softmaxes of small and of large scores, with and without a mask. The sizes are `rows` and
/// `length`.
pub fn softmax(types: Types) -> Problems<Sizes<Softmax>> {
    let sizes = Sizes::new(Softmax::new(1, 1, types))
        .long("rows", |p| &mut p.rows)
        .long("length", |p| &mut p.length)
        .choice(|p| &mut p.magnitude, [4, 4, 200])
        .choice(|p| &mut p.is_masked, [false, true]);
    Problems::new(sizes, Softmax::reference)
}

/// `out[r, i] = (input[r, i] − mean) / √(variance + epsilon) · scale[i] + bias[i]`, with the mean
/// and the biased variance of row `r`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LayerNorm {
    /// The number of rows, each of which is normalised alone.
    pub rows: usize,
    /// The length of a row.
    pub length: usize,
    /// What is added to the variance.
    pub epsilon: f32,
    /// Whether there are inputs `scale` and `bias`.
    pub is_affine: bool,
    /// The types that the kernel reads, computes in and writes.
    pub types: Types,
}

impl LayerNorm {
    /// A normalisation with a scale and a bias, and an epsilon of 1e-5.
    pub fn new(rows: usize, length: usize, types: Types) -> Self {
        Self { rows, length, epsilon: 1e-5, is_affine: true, types }
    }

    /// The bound holds for a variance that is taken about the mean, in two passes or by Welford's
    /// method. The difference of two means of squares can be far worse.
    fn reference(&self, reference: &mut Reference) {
        let Self { rows, length, is_affine, types, .. } = *self;
        let input = types.read(reference, "input").draw([rows, length]);
        let mut draw = |name, otherwise| {
            if is_affine {
                types.read(reference, name).draw(length)
            } else {
                Array1::from_elem(length, otherwise)
            }
        };
        let scale = draw("scale", 1.0);
        let bias = draw("bias", 0.0);

        let count = length as f64;
        let unit = epsilon(types.accumulator);
        let mut out = Array2::zeros([rows, length]);
        let mut bounds = out.clone();
        for (index, row) in input.rows().into_iter().enumerate() {
            let mean = row.sum() / count;
            let variance = row.fold(0.0, |sum, value| sum + (value - mean).powi(2)) / count;
            let padded = variance + f64::from(self.epsilon);
            let deviation = padded.sqrt();

            let mean_error = (count + 4.0) * unit * row.abs().sum() / count;
            let variance_error =
                (count + 8.0) * unit * padded + mean_error * (mean_error + 2.0 * variance.sqrt());
            let stretch = (1.0 + 8.0 * unit) / (1.0 - (variance_error / padded).min(0.99)).sqrt();
            for (column, &value) in row.iter().enumerate() {
                let normal = (value - mean) / deviation;
                let shift = (mean_error + 2.0 * unit * (value.abs() + mean.abs())) / deviation;
                let error = (normal.abs() + shift) * stretch - normal.abs();
                let result = normal * scale[column] + bias[column];
                out[[index, column]] = result;
                bounds[[index, column]] =
                    error * scale[column].abs() + 2.0 * unit * (result.abs() + bias[column].abs());
            }
        }
        types.write(reference, &out, Accuracy::bounded(&bounds));
    }
}

/// Layer normalisations with a scale and a bias, and an epsilon of 1e-5 or 0.01. The sizes are
/// `rows` and `length`.
pub fn layer_norm(types: Types) -> Problems<Sizes<LayerNorm>> {
    let sizes = Sizes::new(LayerNorm::new(1, 1, types))
        .long("rows", |p| &mut p.rows)
        .long("length", |p| &mut p.length)
        .choice(|p| &mut p.epsilon, [1e-5, 0.01]);
    Problems::new(sizes, LayerNorm::reference)
}
