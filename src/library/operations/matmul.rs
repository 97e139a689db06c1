//! Batched matrix products, with a bias and an activation.

use ndarray::{Array1, Array3, Axis, Zip};
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;

use super::precision::{epsilon, exp_error, product};
use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Input, Problems, Reference};
use crate::library::strategy::Sizes;

keywords! {
    /// A function that is applied to each cell of a product, after its bias.
    Activation {
        /// `x`
        Identity = "identity",
        /// `max(x, 0)`
        Relu = "relu",
        /// `x / (1 + exp(-x))`
        Silu = "silu",
        /// GELU in its tanh form: `x/2 · (1 + tanh(√(2/π) · (x + 0.044715 x³)))`
        GeluTanh = "gelu-tanh",
    }
}

impl Activation {
    fn apply(self, x: f64) -> f64 {
        match self {
            Self::Identity => x,
            Self::Relu => x.max(0.0),
            Self::Silu => x / (1.0 + (-x).exp()),
            Self::GeluTanh => {
                let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
                x / 2.0 * (1.0 + inner.tanh())
            }
        }
    }

    fn is_exact(self) -> bool {
        match self {
            Self::Identity | Self::Relu => true,
            Self::Silu | Self::GeluTanh => false,
        }
    }
}

/// No activation is steeper than this.
const STEEPEST: f64 = 1.13;
/// The absolute error of a device's `tanh`.
const TANH_ERROR: f64 = 1e-5;

/// `out[b, m, n] = activation(Σ lhs[b, m, k] · rhs[b, k, n] + bias[n])`
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Matmul {
    /// The number of products.
    pub batch: usize,
    /// The rows of `lhs` and of `out`.
    pub m: usize,
    /// The columns of `rhs` and of `out`.
    pub n: usize,
    /// The terms that each cell adds.
    pub k: usize,
    /// Whether there is an input `bias`.
    pub has_bias: bool,
    /// What is applied last.
    pub activation: Activation,
    /// The types that the kernel reads, adds in and writes.
    pub types: Types,
}

impl Matmul {
    /// One plain product.
    pub fn new(m: usize, n: usize, k: usize, types: Types) -> Self {
        Self { batch: 1, m, n, k, has_bias: false, activation: Activation::Identity, types }
    }

    fn terms(&self) -> u64 {
        self.k as u64 + u64::from(self.has_bias)
    }

    fn cost(&self) -> u64 {
        product([self.batch, self.m, self.n, self.k])
    }

    /// An input of integers if the result can be exact, or else of floats up to `size`.
    fn input<'a>(&self, reference: &'a mut Reference, name: &str, size: f64) -> Input<'a> {
        let input = self.types.read(reference, name);
        if self.activation.is_exact() {
            input.integers(self.types.exact_range(self.terms(), 2))
        } else {
            input.within(-size..=size)
        }
    }

    fn reference(&self, reference: &mut Reference) {
        let Self { batch, m, n, k, has_bias, activation, types } = *self;
        // The sums stay where a smooth activation bends.
        let size = (6.0 / k.max(1) as f64).sqrt();
        let lhs = self.input(reference, "lhs", size).draw([batch, m, k]);
        let rhs = self.input(reference, "rhs", size).draw([batch, k, n]);
        let bias =
            if has_bias { self.input(reference, "bias", 2.0).draw(n) } else { Array1::zeros(n) };
        reference.work(self.cost());

        let sums = products(&lhs, &rhs) + &bias;
        let accuracy = if activation.is_exact() {
            Accuracy::exact_value()
        } else {
            let magnitudes = products(&lhs.abs(), &rhs.abs()) + bias.abs();
            let unit = epsilon(types.accumulator);
            let bound = |&sum: &f64, &magnitude: &f64| {
                let of_the_sum = STEEPEST * (k + 2) as f64 * unit * magnitude;
                of_the_sum + sum.abs() * (TANH_ERROR + unit * (exp_error(sum.abs()) + 12.0))
            };
            Accuracy::bounded(&Zip::from(&sums).and(&magnitudes).map_collect(bound))
        };
        types.write(reference, &sums.mapv(|sum| activation.apply(sum)), accuracy);
    }
}

/// The product of each pair of matrices.
fn products(lhs: &Array3<f64>, rhs: &Array3<f64>) -> Array3<f64> {
    let mut out = Array3::zeros([lhs.len_of(Axis(0)), lhs.len_of(Axis(1)), rhs.len_of(Axis(2))]);
    for (batch, mut matrix) in out.outer_iter_mut().enumerate() {
        matrix.assign(&lhs.index_axis(Axis(0), batch).dot(&rhs.index_axis(Axis(0), batch)));
    }
    out
}

fn sizes(types: Types) -> Sizes<Matmul> {
    Sizes::new(Matmul::new(1, 1, 1, types))
        .long("m", |p| &mut p.m)
        .long("n", |p| &mut p.n)
        .long("k", |p| &mut p.k)
        .short("batch", 1..=3, |p| &mut p.batch)
        .requiring(|p| p.types.adds_exactly(p.terms()))
        .cost(Matmul::cost)
}

/// Plain products. The sizes are `m`, `n`, `k` and `batch`.
pub fn matmul(types: Types) -> Problems<Sizes<Matmul>> {
    Problems::new(sizes(types), Matmul::reference)
}

/// Products with a bias and then `activation`. The sizes are `m`, `n`, `k` and `batch`.
pub fn fused_matmul(activation: Activation, types: Types) -> Problems<Sizes<Matmul>> {
    matmul(types).fix(move |problem| {
        problem.has_bias = true;
        problem.activation = activation;
    })
}
