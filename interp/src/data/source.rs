//! The values of one buffer, given or generated.

use super::exact::exact_range;
use super::pool::UnusedCells;
use super::{fields, mix, poison, tabulate};
use crate::arith::{self, Format};
use crate::model::{DataStyle, Field, Monoid, Op, Role, Tensor, Type, Word};
use crate::plan::Plan;
use crate::plan::layout::Layout;

/// The values of one operand, cell by cell, with no buffer.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    layout: &'a Layout,
    given: Option<&'a Tensor>,
    aliased: bool,
    unused: Option<UnusedCells<'a>>,
    key: u64,
    /// The type whose values are drawn.
    ty: Type,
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
        // Scales stay near 1, so that a style's range is that of the scaled values too.
        let style = match (layout.level, case.generate) {
            (Some(_), DataStyle::Wide | DataStyle::Special) => DataStyle::Ordinary,
            (_, style) => style,
        };
        let ty = layout.field.and_then(fields::as_type).unwrap_or(layout.ty);
        let (range, sparsity) = match style {
            DataStyle::Exact => exact_range(plan, layout, flavour),
            DataStyle::Ordinary => ((0, 2), 1),
            DataStyle::Wide | DataStyle::Special => (wide_range(plan, layout, ty, flavour), 1),
        };
        let key = mix(mix(case.seed).wrapping_add(layout.role.data_key()));
        Self {
            layout,
            given: plan.operand_of(layout).and_then(|operand| operand.values.as_ref()),
            aliased: layout.may_alias(),
            unused: UnusedCells::of(layout),
            key: layout.level.map_or(key, |level| mix(key ^ mix(level as u64))),
            ty,
            style,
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
        let ty = self.ty;
        let is_unused = self.unused.as_ref().is_some_and(|unused| unused.contains(cell));
        match self.layout.field {
            None if is_unused => return poison(ty),
            Some(field) if is_unused && field.encode(f32::NAN).is_some() => {
                return Word::from_f32(f32::NAN);
            }
            Some(field) if fields::as_type(field).is_none() => {
                return Word::from_f32(self.small(field, bits));
            }
            Some(_) | None => {}
        }
        match self.style {
            DataStyle::Exact => arith::cast(Word::from_i32(self.exact(bits)), Type::I32, ty),
            _ if ty.is_float() => Word::from_f32(self.float(bits)),
            DataStyle::Ordinary => Word::from_i32((bits % 2001) as i32 - 1000),
            DataStyle::Wide | DataStyle::Special => Word::from_i32((bits as i32) >> (bits >> 59)),
        }
    }

    /// A value of a field of at most 8 bits.
    fn small(&self, field: Field, bits: u64) -> f32 {
        if self.style != DataStyle::Exact || self.layout.codebook.is_some() {
            return fields::drawn(field, self.style, bits);
        }
        let whole = self.exact(bits);
        // An index has no sign to tell values apart by, so a negative one is drawn again from 0.
        let has_no_sign = field.is_index() && whole < 0;
        fields::toward_zero(field, if has_no_sign { -whole - 1 } else { whole })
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
        let format = Format::of(self.ty);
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
fn wide_range(plan: &Plan, layout: &Layout, ty: Type, flavour: u64) -> (i32, i32) {
    let types = [ty, layout.reader.gives(), plan.sum_type, plan.out.ty];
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
