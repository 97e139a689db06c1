//! The arithmetic of one plan: which type and rounding each addition has.

use super::domain::Merge;
use crate::arith::{self, Arith, Factor};
use crate::decode::Decoder;
use crate::model::{BlockModel, Monoid, Op, Type, Word};
use crate::plan::Plan;

/// Adds terms and partial results as a plan's kernel does.
#[derive(Clone, Copy, Debug)]
pub struct Calculator {
    /// The arithmetic of a leaf.
    pub leaf: Arith,
    /// The tensor cores, where they add the terms.
    pub model: Option<BlockModel>,
    /// The arithmetic of scales.
    pub(crate) decoder: Decoder,
    /// Whether a run's sum is scaled and added with one multiply-add.
    fuses_run_scales: bool,
    atomic: Arith,
    slab: Arith,
    carry: Arith,
}

impl Calculator {
    /// The arithmetic of `plan`.
    pub fn new(plan: &Plan) -> Self {
        let op = plan.case().op;
        let profile = &plan.profile;
        let reduce = match op.monoid() {
            Monoid::Sum => Op::Sum,
            Monoid::Prod | Monoid::Min | Monoid::Max => op,
        };
        Self {
            leaf: Arith::new(op, plan.sum_type, profile),
            model: plan.block_model(),
            decoder: Decoder::new(plan),
            fuses_run_scales: profile.contracts && plan.sum_type == Type::F32,
            atomic: Arith::atomic(plan.out.ty, profile),
            slab: Arith::new(reduce, plan.out.ty, profile),
            carry: Arith::new(Op::Sum, plan.sum_type, profile),
        }
    }

    /// The arithmetic of a merge. Atomics, relays and last arrivals add, whatever the monoid is.
    #[inline(always)]
    pub fn of(&self, why: Merge) -> &Arith {
        match why {
            Merge::Lane | Merge::Run | Merge::Units | Merge::Seed => &self.leaf,
            Merge::Atomic => &self.atomic,
            Merge::Slab => &self.slab,
            Merge::Turn | Merge::Share | Merge::Plane => &self.carry,
        }
    }

    /// An element of an input, as a leaf takes it. A tensor core takes it as it is.
    #[inline(always)]
    pub fn factor(&self, word: Word, ty: Type) -> Word {
        if self.model.is_some() { word } else { arith::cast(word, ty, self.leaf.ty) }
    }

    /// Adds a run's sum, times the f32 `scale` of the rhs's values in it.
    #[inline(always)]
    pub(crate) fn add_scaled_run(&self, sum: Word, run: Word, scale: Word) -> Word {
        if self.fuses_run_scales {
            return self.leaf.step(run, scale, sum);
        }
        self.leaf.add(sum, self.decoder.scaled(run, self.leaf.ty, scale, self.leaf.ty))
    }

    /// The terms that are added with one rounding.
    pub fn terms_per_rounding(&self) -> usize {
        self.model.map_or(1, |model| model.block as usize)
    }

    /// Adds terms to a sum, in order.
    #[inline(always)]
    pub fn chain(&self, sum: Word, terms: impl Iterator<Item = (Word, Word)>) -> Word {
        let Some(model) = &self.model else { return self.leaf.chain(sum, terms) };
        let factors: Vec<_> = terms
            .map(|(a, b)| ([Factor::new(a, model.input)], [Factor::new(b, model.input)]))
            .collect();
        let blocks = factors.chunks(model.block as usize);
        blocks.fold([sum], |sum, block| arith::block_step(model, sum, block.len(), |k| block[k]))[0]
    }
}
