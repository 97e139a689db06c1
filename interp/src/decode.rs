//! Turns what an input stores into the factor of a term: its codebook, and then its scales.
//!
//! The definition and every kind of run decode here. They differ in their [`Reader`], which fixes
//! the order of the products and where they are rounded.

use crate::arith::{self, Arith};
use crate::data::{self, Values};
use crate::model::{Op, Type, Word};
use crate::plan::layout::{Access, Layout, Rule};
use crate::plan::table::Entry;
use crate::plan::{Plan, Reader, Scaling};
use crate::point::Point;

const ONE: Word = Word(0x3f80_0000);

/// Where a leaf reads an input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading<'a> {
    pub input: usize,
    pub entry: Entry,
    /// The origin of the tile in the input's stage.
    pub staged: &'a Point,
    /// The leaf's origin.
    pub origin: &'a Point,
}

/// One value, as a leaf has read it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decoded {
    pub access: Access,
    /// What the buffer gives, in its own type.
    pub stored: Word,
    /// The product of its scales, as an f32.
    pub scale: Word,
    /// What the reader gives, in the reader's type.
    pub factor: Word,
    /// Whether it, or one of its scales, is read out of bounds.
    pub is_wild: bool,
}

/// The value that an index stands for; any other value is itself.
#[inline]
pub(crate) fn looked_up(layout: &Layout, stored: Word) -> Word {
    match &layout.codebook {
        Some(entries) => entries[stored.f32() as usize],
        None => stored,
    }
}

/// A device's arithmetic of scales.
#[derive(Clone, Copy, Debug)]
pub struct Decoder {
    in_f32: Arith,
    in_sums: Arith,
}

impl Decoder {
    pub(crate) fn new(plan: &Plan) -> Self {
        let product = |ty| Arith::new(Op::Prod, ty, &plan.profile);
        Self { in_f32: product(Type::F32), in_sums: product(plan.sum_type) }
    }

    /// The product of a value's scales, given innermost first as f32.
    #[inline(always)]
    pub(crate) fn product(&self, reader: Reader, mut scales: impl Iterator<Item = Word>) -> Word {
        let times = |product, scale| self.in_f32.add(product, scale);
        let innermost = scales.next().unwrap_or(ONE);
        match reader {
            Reader::Leaf(_) | Reader::RunSum(_) => times(innermost, scales.fold(ONE, times)),
            Reader::Unscaled(_) | Reader::Copy(_) | Reader::Fragment(_) => {
                scales.fold(innermost, times)
            }
        }
    }

    /// A value of `ty` times an f32, multiplied in f32 and given in the type `to`.
    #[inline(always)]
    pub(crate) fn scaled(&self, value: Word, ty: Type, scale: Word, to: Type) -> Word {
        arith::cast(self.in_f32.add(arith::cast(value, ty, Type::F32), scale), Type::F32, to)
    }

    /// What `reader` makes of a value of `ty` under the product of its scales.
    #[inline(always)]
    pub(crate) fn factor(&self, reader: Reader, value: Word, ty: Type, scale: Word) -> Word {
        let converted = arith::cast(value, ty, reader.gives());
        match reader {
            Reader::Unscaled(_) | Reader::RunSum(_) => converted,
            Reader::Copy(to) => self.scaled(value, ty, scale, to),
            Reader::Leaf(to) => self.scaled(converted, to, scale, to),
            Reader::Fragment(to) => {
                let narrow = arith::cast(arith::cast(scale, Type::F32, to), to, Type::F32);
                self.scaled(converted, to, narrow, to)
            }
        }
    }

    /// A sum times a number of its own type.
    #[inline(always)]
    pub(crate) fn scaled_sum(&self, sum: Word, by: Word) -> Word {
        self.in_sums.add(sum, by)
    }

    /// What the kernel reads for the term at `point`.
    pub(crate) fn read(
        &self,
        plan: &Plan,
        values: &impl Values,
        reading: Reading,
        point: &Point,
    ) -> Decoded {
        let Reading { input, entry, staged, origin } = reading;
        let layout = &plan.inputs[input];
        let access = layout.read(point, entry, staged);
        let masked = plan.masked_value(input, Rule::Schedule);
        let stored = data::value_read(access, layout.ty, masked, |cell| values.value(input, cell));
        let value = if access.cell().is_some() { looked_up(layout, stored) } else { stored };
        let mut is_wild = access == Access::Wild;
        let scales = (0..layout.term_scales).map(|level| {
            let at = plan.scale_point(input, level, origin, point);
            let access = layout.scales[level].access(at, entry, Rule::Schedule);
            is_wild |= access == Access::Wild;
            scale_read(plan, values, input, level, access)
        });
        let scale = self.product(layout.reader, scales);
        let factor = if access == Access::Masked && plan.skips_masked(input, Rule::Schedule) {
            arith::cast(value, layout.ty, layout.reader.gives())
        } else {
            self.factor(layout.reader, value, layout.ty, scale)
        };
        Decoded { access, stored, scale, factor, is_wild }
    }

    /// The definition's factor at `point`, in the sums' type, unless the value is masked.
    #[inline]
    pub(crate) fn defined(
        &self,
        plan: &Plan,
        values: &impl Values,
        input: usize,
        point: &Point,
        entry: Entry,
    ) -> Option<Word> {
        let layout = &plan.inputs[input];
        let cell = layout.access(point, entry, Rule::Definition).cell()?;
        let value = looked_up(layout, values.value(input, cell));
        if layout.scales.is_empty() {
            return Some(arith::cast(value, layout.ty, plan.sum_type));
        }
        let reader = Reader::Copy(plan.sum_type);
        let scales = layout.scales.iter().enumerate().map(|(level, scale)| {
            scale_read(plan, values, input, level, scale.access(point, entry, Rule::Definition))
        });
        Some(self.factor(reader, value, layout.ty, self.product(reader, scales)))
    }

    /// The number that a drain multiplies by, in the sums' type, unless it is read out of bounds.
    pub(crate) fn sum_factor(
        &self,
        plan: &Plan,
        values: &impl Values,
        by: Scaling,
    ) -> Option<Word> {
        let mut product = ONE;
        match by {
            Scaling::Output => product = plan.case().out.scale.unwrap_or(ONE),
            Scaling::Inputs => {
                for (input, level) in plan.sum_scales() {
                    let scale = &plan.inputs[input].scales[level];
                    let access = scale.access(&Point::default(), Entry::default(), Rule::Schedule);
                    if access == Access::Wild {
                        return None;
                    }
                    let read = scale_read(plan, values, input, level, access);
                    product = self.in_f32.add(product, read);
                }
            }
        }
        Some(arith::cast(product, Type::F32, plan.sum_type))
    }
}

/// The scale that an access gives, as an f32. A masked one is 0.
#[inline]
pub(crate) fn scale_read(
    plan: &Plan,
    values: &impl Values,
    input: usize,
    level: usize,
    access: Access,
) -> Word {
    let ty = plan.inputs[input].scales[level].ty;
    let read = data::value_read(access, ty, Word(0), |cell| values.scale(input, level, cell));
    arith::cast(read, ty, Type::F32)
}
