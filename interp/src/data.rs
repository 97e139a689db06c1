//! The values of a case's inputs: those that it gives, or generated ones.
//!
//! A generated value is a pure function of the seed, the operand and the cell. That function is
//! part of the case format, and never changes.

use crate::arith::{self, Format};
use crate::limits::{self, BUFFER_CELLS, TooLarge};
use crate::model::{DataStyle, Monoid, Op, Role, Tensor, Type, Word};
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
}

impl Inputs {
    /// The inputs that the case gives, and generated ones for the rest.
    ///
    /// # Errors
    ///
    /// One of the case's buffers has more than 2²⁸ cells.
    pub fn new(plan: &Plan) -> Result<Self, TooLarge> {
        for layout in plan.layouts() {
            limits::within("the cells of a buffer", layout.cells(), BUFFER_CELLS)?;
        }
        let tensors = plan.inputs.iter().map(|layout| Source::new(plan, layout).tensor()).collect();
        Ok(Self { tensors })
    }

    /// Checks that there is a value for each cell of each of a plan's inputs, and no more.
    pub(crate) fn check_fit(&self, plan: &Plan) -> Result<(), TooLarge> {
        let cells = self.tensors.iter().map(|tensor| tensor.words().len() as u64);
        let fits = cells.eq(plan.inputs.iter().map(Layout::cells));
        if fits { Ok(()) } else { Err(TooLarge::FOREIGN_INPUTS) }
    }

    /// The lhs, and the rhs if there is one.
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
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

/// The values of one operand, cell by cell, with no buffer.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    layout: &'a Layout,
    given: Option<&'a Tensor>,
    aliased: bool,
    key: u64,
    style: DataStyle,
    /// The least and the greatest exact integer, or the middle exponent and its spread.
    range: (i32, i32),
    /// For exact data, one value in this many is drawn from the range; the rest change no result.
    sparsity: u64,
    op: Op,
}

impl<'a> Source<'a> {
    /// The values of the operand that `layout` describes.
    pub fn new(plan: &'a Plan, layout: &'a Layout) -> Self {
        let case = plan.case();
        let flavour = mix(case.seed ^ 0x51ed);
        let (range, sparsity) = match case.generate {
            DataStyle::Exact => exact_range(plan, layout.ty, flavour),
            DataStyle::Ordinary => ((0, 2), 1),
            DataStyle::Wide | DataStyle::Special => (wide_range(plan, layout, flavour), 1),
        };
        Self {
            layout,
            given: case.operand(layout.role).and_then(|operand| operand.values.as_ref()),
            aliased: layout.may_alias(),
            key: mix(mix(case.seed).wrapping_add(layout.role.data_key())),
            style: case.generate,
            range,
            sparsity,
            op: case.op,
        }
    }

    /// Every value.
    pub fn tensor(&self) -> Tensor {
        self.given.cloned().unwrap_or_else(|| tabulate(self.layout, |cell| self.value(cell)))
    }

    /// The value of one cell.
    #[inline]
    pub fn value(&self, cell: u64) -> Word {
        if let Some(given) = self.given {
            return given.words()[cell as usize];
        }
        let index = if self.aliased { self.layout.address(cell) } else { cell };
        let bits = mix(self.key.wrapping_add(index.wrapping_mul(0xd1b5_4a32_d192_ed03)));
        let ty = self.layout.ty;
        match self.style {
            DataStyle::Exact => arith::cast(Word::from_i32(self.exact(bits)), Type::I32, ty),
            _ if ty.is_float() => Word::from_f32(self.float(bits)),
            DataStyle::Ordinary => Word::from_i32((bits % 2001) as i32 - 1000),
            DataStyle::Wide | DataStyle::Special => Word::from_i32((bits as i32) >> (bits >> 59)),
        }
    }

    /// A small integer that is not zero, since a zero would hide a lost or a doubled term.
    fn exact(&self, bits: u64) -> i32 {
        let (least, most) = self.range;
        let drawn = match least + ((bits >> 32) % (most - least + 1) as u64) as i32 {
            0 if bits >> 31 & 1 == 0 => most,
            0 => least,
            value => value,
        };
        if (bits & 0x7fff_ffff).is_multiple_of(self.sparsity) {
            return drawn;
        }
        // The rest of sparse data cannot make a partial result grow.
        match self.op.monoid() {
            Monoid::Prod => drawn.signum(),
            Monoid::Sum | Monoid::Min | Monoid::Max => 0,
        }
    }

    fn float(&self, bits: u64) -> f32 {
        let format = Format::of(self.layout.ty);
        let (middle, spread) = self.range;
        let sign = if bits >> 63 == 0 { 1.0 } else { -1.0 };
        let fraction = (bits & 0x7f_ffff) >> (23 - format.fraction) << (23 - format.fraction);
        let significand = sign * f64::from(f32::from_bits(0x3f80_0000 | fraction as u32));
        let exponent = middle - spread + ((bits >> 24 & 0xffff) as i32 % (2 * spread));
        let scaled = |exponent| format.nearest(significand * 2f64.powi(exponent));
        match (self.style, bits >> 40 & 0xff) {
            (DataStyle::Ordinary, _) => {
                significand as f32 * f32::from_bits(((127 + exponent) as u32) << 23)
            }
            (_, 0..12) => 0.0 * sign as f32,
            (_, 12..24) => scaled(format.least_exponent - 1 - (bits >> 48 & 7) as i32),
            (DataStyle::Special, 24..27) => f32::INFINITY * sign as f32,
            (DataStyle::Special, 27) => f32::NAN,
            _ => scaled(exponent),
        }
    }
}

/// Exponents for wide data: about 1, or where the terms are near underflow, or large.
fn wide_range(plan: &Plan, layout: &Layout, flavour: u64) -> (i32, i32) {
    let types = [layout.ty, plan.sum_type, plan.out.ty];
    let least = types.map(|ty| Format::of(ty).least_exponent).into_iter().fold(i32::MIN, i32::max);
    let factors = if plan.case().op == Op::SumProd && layout.role != Role::Out { 2 } else { 1 };
    let spread = (-least / 10).max(3);
    match (flavour % 4, plan.case().op) {
        (_, Op::Prod) => (0, spread / 2),
        (0, _) => ((least - spread / 2) / factors, spread / 2 + 1),
        (1, _) => ((-least - 2 * spread - 12) / factors, spread),
        _ => (0, spread),
    }
}

/// The largest integer up to which every partial result of a plan is representable.
pub fn exact_limit(plan: &Plan) -> f64 {
    let adds_in_out =
        plan.case().kernel.combine.merges_in_output_type() || plan.case().out.values.is_some();
    let types = [Some(plan.sum_type), adds_in_out.then_some(plan.out.ty)];
    let limit = |ty| match plan.case().op.monoid() {
        _ if !Type::is_float(ty) => f64::from(i32::MAX),
        Monoid::Prod => Format::of(ty).largest().into(),
        Monoid::Sum | Monoid::Min | Monoid::Max => 2f64.powi(Format::of(ty).fraction + 1),
    };
    types.into_iter().flatten().map(limit).fold(f64::INFINITY, f64::min)
}

/// The integers, and how sparse they are, that keep every partial result within the limit.
fn exact_range(plan: &Plan, ty: Type, flavour: u64) -> ((i32, i32), u64) {
    let terms = plan.extents.volume(&plan.contracted) as f64 + 1.0;
    let limit = exact_limit(plan).min(Format::of(plan.out.ty).largest().into());
    let (largest, room) = match plan.case().op {
        Op::SumProd => ((limit / terms).sqrt(), limit),
        Op::Sum | Op::Copy => (limit / terms, limit),
        Op::Prod => (2.0, limit.log2().floor()),
        Op::Min | Op::Max | Op::MinSum | Op::MaxSum => (limit / 2.0, f64::INFINITY),
    };
    let most = largest.clamp(1.0, if ty == Type::Bf16 { 255.0 } else { 1021.0 }) as i32;
    // Data of one sign gives the large sums that a narrow accumulator cannot hold.
    let range = match flavour % 4 {
        0 if most > 2 => (1, most),
        1 if most > 2 => (-most, -1),
        _ => (-most, most),
    };
    (range, if terms > room { (4.0 * terms / room) as u64 } else { 1 })
}
