//! Reductions of one axis: sums, means, extremes and their indices.

use ndarray::{Array3, ArrayView1, Axis};
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;

use super::precision::{epsilon, product};
use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Problems, Reference, Special};
use crate::library::strategy::Sizes;

keywords! {
    /// What a reduction gives for each row.
    Reduced {
        /// The sum.
        Sum = "sum",
        /// The product.
        Prod = "prod",
        /// The sum, over the row's length.
        Mean = "mean",
        /// The greatest value. That of `[-inf]` is -inf.
        Max = "max",
        /// The least value. That of `[inf]` is inf.
        Min = "min",
        /// The index of the first greatest value, as a `u32`.
        ArgMax = "argmax",
        /// The index of the first least value, as a `u32`.
        ArgMin = "argmin",
    }
}

keywords! {
    /// What a maximum or a minimum does with NaN.
    Nan {
        /// The input holds none.
        Absent = "absent",
        /// A row that holds one gives NaN, or the index of its first. NumPy and PyTorch do so.
        Spreads = "spreads",
        /// It counts as -inf in a maximum, and as inf in a minimum.
        Ignored = "ignored",
    }
}

/// A reduction of `input`, of `[outer, length, inner]`, to `out`, of `[outer, 1, inner]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reduction {
    /// What each row gives.
    pub reduced: Reduced,
    /// The extent before the reduced axis.
    pub outer: usize,
    /// The reduced axis's extent.
    pub length: usize,
    /// The extent after it.
    pub inner: usize,
    /// Whether the floats of a maximum or a minimum may be infinite.
    pub has_infinities: bool,
    /// Whether they may be NaN, and what follows.
    pub nan: Nan,
    /// The types that the kernel reads, adds in and writes.
    pub types: Types,
}

impl Reduction {
    /// A reduction of each of `outer` rows, which may hold infinities, and NaN that spreads.
    pub fn new(reduced: Reduced, outer: usize, length: usize, types: Types) -> Self {
        Self { reduced, outer, length, inner: 1, has_infinities: true, nan: Nan::Spreads, types }
    }

    fn shape(&self) -> [usize; 3] {
        [self.outer, self.length, self.inner]
    }

    fn reference(&self, reference: &mut Reference) {
        let Self { reduced, length, types, .. } = *self;
        match reduced {
            Reduced::Sum => {
                let range = types.exact_range(length as u64, 1);
                let input = types.read(reference, "input").integers(range).draw(self.shape());
                types.write(reference, &each_row(&input, |row| row.sum()), Accuracy::exact_value());
            }
            Reduced::Prod => {
                // Signs, and at most eight factors of 2 to a row, multiply exactly in any type.
                let mut factors = Array3::zeros(self.shape());
                for mut row in factors.lanes_mut(Axis(1)) {
                    row.map_inplace(|factor| *factor = [1.0, -1.0][reference.choose(0..=1)]);
                    for _ in 0..length.min(8) {
                        row[reference.choose(0..=length - 1)] *= 2.0;
                    }
                }
                let input = types.read(reference, "input").given(&factors);
                types.write(reference, &each_row(&input, |row| row.product()), Accuracy::exact());
            }
            Reduced::Mean => {
                // Sums pass what an f16 holds, if the accumulator holds them.
                let most = types.greatest_term(length).min(100.0);
                let input = types.read(reference, "input").within(-most..=most).draw(self.shape());
                let mean = |row: ArrayView1<f64>| row.sum() / length as f64;
                let unit = (length + 4) as f64 * epsilon(types.accumulator);
                let bounds = each_row(&input.abs(), mean) * unit;
                types.write(reference, &each_row(&input, mean), Accuracy::bounded(&bounds));
            }
            Reduced::Max | Reduced::ArgMax => self.extreme(reference, 1.0),
            Reduced::Min | Reduced::ArgMin => self.extreme(reference, -1.0),
        }
    }

    fn specials(&self) -> Vec<Special> {
        let mut specials = Vec::new();
        if self.types.input.is_float() {
            specials.push(Special::SignedZero);
            if self.has_infinities {
                specials.extend([Special::Infinity, Special::NegativeInfinity]);
            }
            if self.nan != Nan::Absent {
                specials.push(Special::Nan);
            }
        }
        specials
    }

    /// A maximum, where `sign` is 1, or a minimum, where it is -1.
    fn extreme(&self, reference: &mut Reference, sign: f64) {
        let input = self.types.read(reference, "input").admitting(&self.specials());
        let mut input = input.draw(self.shape());
        if self.nan == Nan::Ignored {
            input.mapv_inplace(|value| if value.is_nan() { -sign * f64::INFINITY } else { value });
        }
        let index = |row: ArrayView1<f64>| {
            let better = |best, next| if sign * row[next] > sign * row[best] { next } else { best };
            let first_nan = row.iter().position(|value| value.is_nan());
            first_nan.unwrap_or_else(|| (0..row.len()).fold(0, better))
        };
        if matches!(self.reduced, Reduced::ArgMax | Reduced::ArgMin) {
            reference.output::<u32>("out", &each_row(&input, index), Accuracy::exact());
        } else {
            let out = each_row(&input, |row| row[index(row)]);
            self.types.write(reference, &out, Accuracy::exact_value());
        }
    }
}

fn each_row<T>(input: &Array3<f64>, reduce: impl Fn(ArrayView1<f64>) -> T) -> Array3<T> {
    input.map_axis(Axis(1), reduce).insert_axis(Axis(1))
}

/// Reductions of the middle of three axes. The sizes are `outer`, `length` and `inner`.
pub fn reduction(reduced: Reduced, types: Types) -> Problems<Sizes<Reduction>> {
    let sizes = Sizes::new(Reduction::new(reduced, 1, 1, types))
        .long("outer", |p| &mut p.outer)
        .long("length", |p| &mut p.length)
        .long("inner", |p| &mut p.inner)
        .bounds("inner", 1..=33)
        .requiring(|p| p.reduced != Reduced::Sum || p.types.adds_exactly(p.length as u64))
        .cost(|p| product([p.outer, p.length, p.inner, 8]));
    Problems::new(sizes, Reduction::reference)
}
