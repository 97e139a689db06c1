//! Runs a program on one block of cells, with the vector instructions that the processor has.

use pulp::{Arch, Simd, WithSimd};

use super::flat::FlatProgram;
use super::pack::Panel;
use crate::arith::{self, Arith, Factor};
use crate::data::Inputs;
use crate::machine::program::Instruction;
use crate::machine::{Calculator, Merge};
use crate::model::{BlockModel, HalfRounding, Op, Type, Word};
use crate::plan::{Plan, Scaling};

/// The rows of a block. Each has `VECTORS` vectors of sums, and all stay in registers.
pub(super) const ROWS: usize = 6;
/// The cells that the paths without vector registers of their own take at once.
const LANES: usize = 8;

/// The vector instructions of this processor, and the arithmetic that they must reproduce.
pub(super) struct Vectors {
    pub calculator: Calculator,
    /// What each sum is multiplied by as it is drained.
    sum_factors: Vec<(Scaling, Word)>,
    arch: Arch,
    /// The lanes of a vector.
    lanes: usize,
}

/// Four vectors a row where there are 32 registers of 16 lanes, else two.
fn columns(lanes: usize) -> usize {
    (lanes * if lanes >= 16 { 4 } else { 2 }).max(LANES)
}

impl Vectors {
    pub fn new(plan: &Plan, inputs: &Inputs) -> Self {
        struct Lanes;
        impl WithSimd for Lanes {
            type Output = usize;

            fn with_simd<S: Simd>(self, _: S) -> usize {
                size_of::<S::f32s>() / 4
            }
        }
        let arch = Arch::new();
        let calculator = Calculator::new(plan);
        let factor = |by| Some((by, calculator.decoder.sum_factor(plan, inputs, by)?));
        let sum_factors = plan.scalings().filter_map(factor).collect();
        Self { calculator, sum_factors, arch, lanes: arch.dispatch(Lanes) }
    }

    /// The columns of a block.
    pub fn columns(&self) -> usize {
        columns(self.lanes)
    }

    /// Leaves the block's cells, row-major, in `stack`.
    pub fn run(
        &self,
        program: &FlatProgram,
        lhs: &[f32],
        rhs: &Panel,
        initial: &dyn Fn(usize) -> Word,
        stack: &mut Vec<f32>,
    ) {
        stack.clear();
        self.arch.dispatch(Block { vectors: self, program, lhs, rhs, initial, stack });
    }
}

struct Block<'a> {
    vectors: &'a Vectors,
    program: &'a FlatProgram,
    lhs: &'a [f32],
    rhs: &'a Panel,
    initial: &'a dyn Fn(usize) -> Word,
    stack: &'a mut Vec<f32>,
}

impl WithSimd for Block<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { vectors, program, lhs, rhs, initial, stack } = self;
        let calculator = &vectors.calculator;
        let width = vectors.columns();
        let cells = ROWS * width;
        // The first term of the last chain.
        let mut first = 0;
        for &step in &program.steps {
            let top = stack.len().saturating_sub(cells);
            match step {
                Instruction::Identity | Instruction::OutIdentity => {
                    stack.resize(stack.len() + cells, 0.0)
                }
                Instruction::Initial => stack.extend((0..cells).map(|cell| initial(cell).f32())),
                Instruction::Cast(from, to) => {
                    for sum in &mut stack[top..] {
                        *sum = arith::cast(Word::from_f32(*sum), from, to).f32();
                    }
                }
                Instruction::Scale(by) => {
                    for &(_, factor) in vectors.sum_factors.iter().filter(|it| it.0 == by) {
                        for sum in &mut stack[top..] {
                            *sum =
                                calculator.decoder.scaled_sum(Word::from_f32(*sum), factor).f32();
                        }
                    }
                }
                Instruction::Add(Merge::Run) if !rhs.run_scales.is_empty() => {
                    let (below, runs) = stack.split_at_mut(top);
                    let scales = &rhs.run_scales[first * width..][..width];
                    add_scaled_runs(calculator, &mut below[top - cells..], runs, scales);
                    stack.truncate(top);
                }
                Instruction::Add(why) => {
                    let (below, above) = stack.split_at_mut(top);
                    add(calculator, why, &mut below[top - cells..], above);
                    stack.truncate(top);
                }
                Instruction::Chain(_, terms) => {
                    first = terms.first as usize;
                    let count = terms.count as usize;
                    let rows: [_; ROWS] =
                        std::array::from_fn(|row| &lhs[row * program.terms + first..][..count]);
                    chain(
                        simd,
                        calculator,
                        &mut stack[top..],
                        rows,
                        &rhs.values[first * width..][..count * width],
                    );
                }
            }
        }
    }
}

#[inline(always)]
fn add(calculator: &Calculator, why: Merge, sums: &mut [f32], parts: &[f32]) {
    let arith = Arith { op: Op::Sum, ..*calculator.of(why) };
    for (sum, &part) in sums.iter_mut().zip(parts) {
        *sum = match arith.ty {
            Type::F32 => arith.flush(arith.flush(*sum) + arith.flush(part)),
            _ => arith.add(Word::from_f32(*sum), Word::from_f32(part)).f32(),
        };
    }
}

/// Adds each cell's run, times the scale of its column.
#[inline(always)]
fn add_scaled_runs(calculator: &Calculator, sums: &mut [f32], runs: &[f32], scales: &[f32]) {
    for (sums, runs) in sums.chunks_exact_mut(scales.len()).zip(runs.chunks_exact(scales.len())) {
        for ((sum, &run), &scale) in sums.iter_mut().zip(runs).zip(scales) {
            let [held, run, scale] = [*sum, run, scale].map(Word::from_f32);
            *sum = calculator.add_scaled_run(held, run, scale).f32();
        }
    }
}

/// Adds the products of `rows` and `rhs` to the block, term by term.
#[inline(always)]
fn chain<S: Simd>(
    simd: S,
    calculator: &Calculator,
    sums: &mut [f32],
    rows: [&[f32]; ROWS],
    rhs: &[f32],
) {
    let leaf = calculator.leaf;
    let lanes = size_of::<S::f32s>() / 4;
    let plain = leaf.ty == Type::F32 && leaf.flush_below == 0.0;
    let fused = leaf.rounding == HalfRounding::Fused;
    // Naming the type and the rounding in each arm lets the compiler drop the others' branches.
    let known = |ty, rounding| Arith { op: Op::SumProd, ty, rounding, ..leaf };
    match (&calculator.model, lanes) {
        (Some(model), _) => tensor_cores(model, sums, rows, rhs),
        (_, 16) if plain && fused => in_registers::<S, 4, true>(simd, sums, rows, rhs),
        (_, 16) if plain => in_registers::<S, 4, false>(simd, sums, rows, rhs),
        (_, 4 | 8) if plain && fused => in_registers::<S, 2, true>(simd, sums, rows, rhs),
        (_, 4 | 8) if plain => in_registers::<S, 2, false>(simd, sums, rows, rhs),
        _ if leaf.ty == Type::F32 && fused => {
            in_memory(known(Type::F32, HalfRounding::Fused), sums, rows, rhs)
        }
        _ if leaf.ty == Type::F16 && fused => {
            in_memory(known(Type::F16, HalfRounding::Fused), sums, rows, rhs)
        }
        _ if leaf.ty == Type::F16 && leaf.rounding == HalfRounding::Unfused => {
            in_memory(known(Type::F16, HalfRounding::Unfused), sums, rows, rhs);
        }
        _ => in_memory(leaf, sums, rows, rhs),
    }
}

#[inline(always)]
fn in_registers<S: Simd, const VECTORS: usize, const FUSED: bool>(
    simd: S,
    sums: &mut [f32],
    rows: [&[f32]; ROWS],
    rhs: &[f32],
) {
    let (stored, _) = S::as_mut_simd_f32s(sums).0.as_chunks_mut::<VECTORS>();
    let (terms, _) = S::as_simd_f32s(rhs).0.as_chunks::<VECTORS>();
    let stored = stored.first_chunk_mut::<ROWS>().expect("a block has `ROWS` rows");
    // The sums are only ever moved whole. If a call borrowed them, each step would store them too.
    let mut sums = *stored;
    // This lets the compiler drop the loop's checks of bounds.
    for row in rows {
        assert_eq!(row.len(), terms.len());
    }
    for (term, b) in terms.iter().enumerate() {
        for row in 0..ROWS {
            let a = simd.splat_f32s(rows[row][term]);
            // A `zip` here is not always inlined, and the sums then leave their registers.
            for vector in 0..VECTORS {
                let sum = sums[row][vector];
                sums[row][vector] = if FUSED {
                    simd.mul_add_f32s(a, b[vector], sum)
                } else {
                    simd.add_f32s(simd.mul_f32s(a, b[vector]), sum)
                };
            }
        }
    }
    *stored = sums;
}

#[inline(always)]
fn in_memory(arith: Arith, sums: &mut [f32], rows: [&[f32]; ROWS], rhs: &[f32]) {
    let width = sums.len() / ROWS;
    for (term, b) in rhs.chunks_exact(width).enumerate() {
        for (sums, row) in sums.chunks_exact_mut(width).zip(rows) {
            let a = Word::from_f32(row[term]);
            for (sum, &b) in sums.iter_mut().zip(b) {
                *sum = arith.step(a, Word::from_f32(b), Word::from_f32(*sum)).f32();
            }
        }
    }
}

#[inline(always)]
fn tensor_cores(model: &BlockModel, sums: &mut [f32], rows: [&[f32]; ROWS], rhs: &[f32]) {
    let width = sums.len() / ROWS;
    let block = model.block as usize;
    let factor = |&value: &f32| Factor::new(Word::from_f32(value), model.input);
    let mut a = Vec::new();
    let mut b = Vec::new();
    for (index, terms) in rhs.chunks(block * width).enumerate() {
        b.clear();
        b.extend(terms.iter().map(factor));
        let (b, _) = b.as_chunks::<LANES>();
        for (sums, row) in sums.chunks_exact_mut(width).zip(rows) {
            a.clear();
            a.extend(row[index * block..].iter().take(block).map(factor));
            for (group, sums) in sums.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let term = |k: usize| ([a[k]; LANES], b[k * (width / LANES) + group]);
                *sums = arith::block_step(model, sums.map(Word::from_f32), a.len(), term)
                    .map(Word::f32);
            }
        }
    }
}
