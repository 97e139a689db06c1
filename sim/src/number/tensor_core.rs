//! The arithmetic of one matrix instruction, `D = A × B + C`.

use serde::{Deserialize, Serialize};
use tilecheck_interp::arith::{Factor, block_step};
use tilecheck_interp::model::{Accumulator, BlockModel, Type, Word};

use super::{Float, FloatOp, Number};

/// The cells of a row that are computed together. Every instruction's width is a multiple of it.
const RUN: usize = 8;

/// How a device's matrix instructions round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TensorCores {
    /// By the block model that was measured on Hopper, for the types that it covers.
    Hopper,
    /// The same, as its Vulkan driver uses it.
    HopperOnVulkan,
    /// In a way that nobody has measured. A chain of fused multiply-adds stands in for it.
    Unmeasured,
}

impl TensorCores {
    /// The products in a block, and the bits that each term keeps below the largest exponent.
    pub fn block(self, instruction: Accumulator, input: Type) -> Option<(u32, u32)> {
        match (self, input) {
            (Self::Unmeasured, _) => None,
            (_, Type::F16 | Type::Bf16) => Some((16, 25)),
            // CUDA makes two instructions of a tf32 `cmma`.
            (Self::Hopper, Type::Tf32) if instruction == Accumulator::Cmma => Some((4, 25)),
            (_, Type::Tf32) => Some((8, 25)),
            _ => None,
        }
    }
}

/// The extents and types of a product of an `m × k` matrix and a `k × n` one.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// `Cmma` for opaque fragments, and `Mma` for the instructions that expose registers.
    pub instruction: Accumulator,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub a: Number,
    pub b: Number,
    pub sum: Number,
}

impl Product {
    /// Adds `a × b` to `sums`. All three are row-major.
    pub fn accumulate(&self, cores: TensorCores, a: &[u64], b: &[u64], sums: &mut [u64]) {
        if let Some(model) = self.block_model(cores) {
            pulp::Arch::new().dispatch(Blocks { product: self, model, a, b, sums });
            return;
        }
        for (cell, sum) in sums.iter_mut().enumerate() {
            let row = &a[cell / self.n * self.k..][..self.k];
            let column = b[cell % self.n..].iter().step_by(self.n);
            for (&a, &b) in row.iter().zip(column) {
                *sum = self.multiply_add(a, b, *sum);
            }
        }
    }

    fn multiply_add(&self, a: u64, b: u64, sum: u64) -> u64 {
        let a = self.a.cast(a, self.sum);
        let b = self.b.cast(b, self.sum);
        match self.sum {
            Number::Integer(integer) => a.wrapping_mul(b).wrapping_add(sum) & integer.mask(),
            Number::Float(float) => float.apply(FloatOp::Fma, [a, b, sum]),
        }
    }

    fn block_model(&self, cores: TensorCores) -> Option<BlockModel> {
        if self.a != self.b || !self.n.is_multiple_of(RUN) {
            return None;
        }
        let input = modelled_type(self.a)?;
        let (block, bits) = cores.block(self.instruction, input)?;
        Some(BlockModel::new(self.instruction, input, modelled_type(self.sum)?, block, bits))
    }
}

fn modelled_type(number: Number) -> Option<Type> {
    match number {
        Number::Float(Float::F32) => Some(Type::F32),
        Number::Float(Float::Tf32) => Some(Type::Tf32),
        Number::Float(Float::F16) => Some(Type::F16),
        Number::Float(Float::Bf16) => Some(Type::Bf16),
        Number::Float(Float::F64 | Float::Small(_) | Float::Ue8m0) | Number::Integer(_) => None,
    }
}

/// A product by the block model, to be compiled for each width of the host's vectors.
struct Blocks<'a> {
    product: &'a Product,
    model: BlockModel,
    a: &'a [u64],
    b: &'a [u64],
    sums: &'a mut [u64],
}

impl pulp::WithSimd for Blocks<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { product, model, a, b, sums } = self;
        let a = factors(a, model.input);
        let b = factors(b, model.input);
        let (b, _) = b.as_chunks::<RUN>();
        let runs_in_row = product.n / RUN;
        for (run, sums) in sums.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
            let row = &a[run / runs_in_row * product.k..][..product.k];
            let mut words = sums.map(|sum| Word::from_stored(sum as u32, model.accumulator));
            for (block, row) in row.chunks(model.block as usize).enumerate() {
                let b = &b[block * model.block as usize * runs_in_row + run % runs_in_row..];
                let term = |k: usize| ([row[k]; RUN], b[k * runs_in_row]);
                words = block_step(&model, words, row.len(), term);
            }
            *sums = words.map(|word| word.stored(model.accumulator).into());
        }
    }
}

fn factors(elements: &[u64], ty: Type) -> Vec<Factor> {
    // A tensor core does not look at the low bits of a tf32.
    let read = if ty == Type::Tf32 { !0x1fff } else { u32::MAX };
    let factor = |&bits: &u64| Factor::new(Word::from_stored(bits as u32 & read, ty), ty);
    elements.iter().map(factor).collect()
}
