//! The values of a case's inputs: those that it gives, or generated ones.
//!
//! A generated value is a pure function of the seed, the operand and the cell. That function is
//! part of the case format, and never changes.

mod exact;
mod fields;
mod pool;
mod source;

pub use exact::exact_limit;
pub(crate) use pool::UnusedCells;
pub use source::Source;

use crate::arith;
use crate::limits::{self, BUFFER_CELLS, TooLarge};
use crate::model::{Tensor, Type, Word};
use crate::plan::layout::{Access, Layout};
use crate::plan::{Plan, Start};

/// SplitMix64's output function.
#[inline]
pub fn mix(seed: u64) -> u64 {
    let mut z = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// What fills memory that nothing should read, and outputs before a launch.
pub fn poison(ty: Type) -> Word {
    if ty.is_float() { Word(0x7fed_0000) } else { Word(0x5ead_beef) }
}

/// What a read gives: the `value` of a cell, the `masked` value, or poison if it is wild.
#[inline]
pub(crate) fn value_read(
    access: Access,
    ty: Type,
    masked: Word,
    value: impl FnOnce(u64) -> Word,
) -> Word {
    match access {
        Access::Inside(cell) | Access::Clamped(cell) => value(cell),
        Access::Masked => masked,
        Access::Wild => poison(ty),
    }
}

/// A case's inputs, one value for each cell.
#[derive(Clone, Debug)]
pub struct Inputs {
    tensors: Vec<Tensor>,
    scales: Vec<Vec<Tensor>>,
}

impl Inputs {
    /// The inputs that the case gives, and generated ones for the rest.
    ///
    /// # Errors
    ///
    /// One of the case's buffers has more than 2²⁸ cells, or its scales have together.
    pub fn new(plan: &Plan) -> Result<Self, TooLarge> {
        for layout in plan.buffers() {
            limits::within("the cells of a buffer", layout.cells(), BUFFER_CELLS)?;
        }
        let scales = plan.inputs.iter().flat_map(|input| &input.scales);
        limits::within("the cells of all scales", scales.map(Layout::cells).sum(), BUFFER_CELLS)?;
        let tensor = |layout| Source::new(plan, layout).tensor();
        let scales = plan.inputs.iter().map(|input| input.scales.iter().map(tensor).collect());
        Ok(Self { tensors: plan.inputs.iter().map(tensor).collect(), scales: scales.collect() })
    }

    /// Checks that there is a value for each cell of each of a plan's inputs, and no more.
    pub(crate) fn check_fit(&self, plan: &Plan) -> Result<(), TooLarge> {
        let fit = |tensors: &[Tensor], layouts: &[Layout]| {
            let cells = tensors.iter().map(|tensor| tensor.words().len() as u64);
            cells.eq(layouts.iter().map(Layout::cells))
        };
        let has_entries = |(tensor, input): (&Tensor, &Layout)| {
            let Some(entries) = &input.codebook else { return true };
            tensor.words().iter().all(|index| (index.f32() as usize) < entries.len())
        };
        let fits = fit(&self.tensors, &plan.inputs)
            && self.scales.iter().zip(&plan.inputs).all(|(them, input)| fit(them, &input.scales))
            && self.tensors.iter().zip(&plan.inputs).all(has_entries);
        if fits { Ok(()) } else { Err(TooLarge::FOREIGN_INPUTS) }
    }

    /// The lhs, and the rhs if there is one.
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// The levels of an input's scales, innermost first. The lhs is input 0.
    pub fn scales(&self, input: usize) -> &[Tensor] {
        self.scales.get(input).map_or(&[], Vec::as_slice)
    }

    /// The values in the order that a launch takes them: each input's, and then each input's scales.
    #[doc(hidden)]
    pub fn in_launch_order(&self) -> Vec<Tensor> {
        let scales = (0..self.tensors().len()).flat_map(|input| self.scales(input));
        self.tensors().iter().chain(scales).cloned().collect()
    }
}

/// What a cell of the output holds before the launch.
pub fn initial(plan: &Plan, cell: u64) -> Word {
    match (plan.start(), &plan.case().out.values) {
        (_, Some(values)) => values.words()[cell as usize],
        (Start::Poison, _) => poison(plan.out.ty),
        (Start::Identity | Start::Values, _) => {
            arith::identity(plan.case().op.monoid(), plan.out.ty)
        }
    }
}

/// A tensor with a layout's shape and type, and `value(cell)` in each cell.
pub fn tabulate(layout: &Layout, value: impl FnMut(u64) -> Word) -> Tensor {
    filled(layout, (0..layout.cells()).map(value).collect())
}

/// A tensor with a layout's shape and type, from one word for each cell.
pub(crate) fn filled(layout: &Layout, words: Vec<Word>) -> Tensor {
    Tensor::new(layout.ty, &layout.array_shape(), words).expect("there is a word for each cell")
}

/// The contents of a plan's inputs, cell by cell.
pub(crate) trait Values {
    /// A cell of an input.
    fn value(&self, input: usize, cell: u64) -> Word;

    /// A cell of a level of an input's scales.
    fn scale(&self, input: usize, level: usize, cell: u64) -> Word;
}

impl Values for Inputs {
    #[inline]
    fn value(&self, input: usize, cell: u64) -> Word {
        self.tensors[input].words()[cell as usize]
    }

    #[inline]
    fn scale(&self, input: usize, level: usize, cell: u64) -> Word {
        self.scales[input][level].words()[cell as usize]
    }
}

/// The same values as [`Inputs`], with no buffers: for each input, itself and then its scales.
#[derive(Debug)]
pub(crate) struct Sources<'a>(Vec<Vec<Source<'a>>>);

impl<'a> Sources<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let of = |input: &'a Layout| input.with_scales().map(|it| Source::new(plan, it)).collect();
        Self(plan.inputs.iter().map(of).collect())
    }
}

impl Values for Sources<'_> {
    fn value(&self, input: usize, cell: u64) -> Word {
        self.0[input][0].value(cell)
    }

    fn scale(&self, input: usize, level: usize, cell: u64) -> Word {
        self.0[input][level + 1].value(cell)
    }
}
