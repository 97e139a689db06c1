//! Products whose weights are packed in words, with a scale for each block of them.

use cubecl::ir::{ElemType, FloatKind};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;

use super::precision::{epsilon, least_normal, product};
use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Format, Problems, Reference};
use crate::library::strategy::Sizes;

keywords! {
    /// The type of the weights that a `u32` holds. The first is in its lowest bits.
    Packed {
        /// Four integers in two's complement.
        I8 = "i8",
        /// Eight integers in two's complement.
        I4 = "i4",
        /// Four fp8 values with three bits of fraction. None is NaN.
        E4m3 = "e4m3",
        /// Eight fp4 values.
        E2m1 = "e2m1",
    }
}

impl Packed {
    /// The bits of one weight.
    pub fn bits(self) -> usize {
        match self {
            Self::I8 | Self::E4m3 => 8,
            Self::I4 | Self::E2m1 => 4,
        }
    }

    fn format(self) -> Format {
        let float = |kind| Format::of(ElemType::Float(kind)).expect("a float is a number");
        match self {
            Self::I8 => Format::Integer { least: -128, greatest: 127, bits: 8 },
            Self::I4 => Format::Integer { least: -8, greatest: 7, bits: 4 },
            Self::E4m3 => float(FloatKind::E4M3),
            Self::E2m1 => float(FloatKind::E2M1),
        }
    }
}

/// `out[m, n] = Σ lhs[m, k] · weight[n, k] · scales[n, k / block]`
///
/// The weights are packed along `k`, in the `u32` input `weights` of shape `[n, k · bits / 32]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScaledMatmul {
    /// The rows of `lhs` and of `out`.
    pub m: usize,
    /// The rows of `weights` and of `scales`, and the columns of `out`.
    pub n: usize,
    /// The terms that each cell adds: a whole number of words.
    pub k: usize,
    /// The weights that share a scale. The last block of a row may be short.
    pub block: usize,
    /// The weights' type.
    pub packed: Packed,
    /// The types that the kernel reads `lhs` and `scales` in, adds in and writes.
    pub types: Types,
}

impl ScaledMatmul {
    /// A product with blocks of 32 weights.
    pub fn new(m: usize, n: usize, k: usize, packed: Packed, types: Types) -> Self {
        Self { m, n, k, block: 32, packed, types }
    }

    fn cost(&self) -> u64 {
        product([self.m, self.n, self.k])
    }

    fn reference(&self, reference: &mut Reference) {
        let Self { m, n, k, block, packed, types } = *self;
        let format = packed.format();
        let per_word = 32 / packed.bits();
        assert!(k.is_multiple_of(per_word), "k is no whole number of words");

        // The scaled weights are at most about 2.
        let greatest = 2.0 / format.range().end();
        let lhs = types.read(reference, "lhs").draw([m, k]);
        let scales = types.read(reference, "scales").within(greatest / 16.0..=greatest);
        let scales = scales.draw([n, k.div_ceil(block)]);
        let mut words = Array2::<u32>::zeros([n, k / per_word]);
        let mut weights = Array2::zeros([n, k]);
        for ((row, term), weight) in weights.indexed_iter_mut() {
            let mut field = reference.choose(0..=(1 << packed.bits()) - 1) as u64;
            if format.decode(field).is_nan() {
                field -= 1;
            }
            words[[row, term / per_word]] |= (field as u32) << (term % per_word * packed.bits());
            *weight = format.decode(field) * scales[[row, term / block]];
        }
        reference.input::<u32>("weights").given(&words);
        reference.work(self.cost());

        // A kernel may round each scaled weight to the inputs' type.
        let unit = (k + 2) as f64 * epsilon(types.accumulator) + epsilon(types.input);
        let underflow = least_normal(types.input) * epsilon(types.input);
        let bounds = lhs.abs().dot(&(weights.abs() * unit + underflow).t());
        types.write(reference, &lhs.dot(&weights.t()), Accuracy::bounded(&bounds));
    }
}

/// Products of `packed` weights, in blocks of 8, 16 or 32. The sizes are `m`, `n` and `k`, which is
/// a multiple of 32 unless it is told otherwise.
pub fn scaled_matmul(packed: Packed, types: Types) -> Problems<Sizes<ScaledMatmul>> {
    let sizes = Sizes::new(ScaledMatmul::new(1, 1, 32, packed, types))
        .long("m", |p| &mut p.m)
        .long("n", |p| &mut p.n)
        .long("k", |p| &mut p.k)
        .choice(|p| &mut p.block, [32, 16, 8])
        .multiple_of("k", 32)
        .bounds("k", 32..=8192)
        .bounds("m", 1..=4097)
        .bounds("n", 1..=4097)
        .cost(ScaledMatmul::cost);
    Problems::new(sizes, ScaledMatmul::reference)
}
