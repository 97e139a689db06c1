//! Packs an input along a program's list of terms, with its boundaries applied.

use std::borrow::Cow;

use super::aligned::Aligned;
use super::flat::{FlatProgram, Segment};
use crate::data::Inputs;
use crate::decode;
use crate::machine::Calculator;
use crate::model::{Axis, Boundary, Tensor, Type, Word};
use crate::plan::layout::{Access, Layout, Rule};
use crate::plan::table::Entry;
use crate::plan::{Plan, Reader};
use crate::point::Point;

/// Moves a point along `axis`. A line with no axis has one point, and does not move.
#[inline]
fn advance(point: &mut Point, axis: Option<Axis>, by: u64) {
    if let Some(axis) = axis {
        point[axis] += by;
    }
}

/// Packed values, and the scale of each where that multiplies a run's sum.
pub(super) struct Panel {
    pub values: Aligned,
    pub run_scales: Vec<f32>,
}

/// An input, ready to be packed.
pub(super) struct Source<'a> {
    values: Buffer<'a>,
    scales: Vec<Buffer<'a>>,
    calculator: Calculator,
}

impl<'a> Source<'a> {
    pub fn new(plan: &'a Plan, inputs: &'a Inputs, input: usize) -> Self {
        let layout = &plan.inputs[input];
        let mut words = Cow::Borrowed(inputs.tensors()[input].words());
        if layout.codebook.is_some() {
            words = words.iter().map(|&index| decode::looked_up(layout, index)).collect();
        }
        let levels = layout.scales[..layout.term_scales].iter().zip(inputs.scales(input));
        let scale = |(layout, tensor): (_, &'a Tensor)| Buffer {
            plan,
            input,
            layout,
            words: tensor.words().into(),
        };
        Self {
            values: Buffer { plan, input, layout, words },
            scales: levels.map(scale).collect(),
            calculator: Calculator::new(plan),
        }
    }

    /// Each row's terms side by side, padded to `height` rows.
    pub fn rows(&self, rows: &[Point], height: usize, program: &FlatProgram) -> Panel {
        self.panel(|buffer| buffer.rows(rows, height, program))
    }

    /// Each term's columns side by side, padded to `width` columns.
    pub fn columns(&self, columns: &[Point], width: usize, program: &FlatProgram) -> Panel {
        self.panel(|buffer| buffer.columns(columns, width, program))
    }

    /// The values as a leaf takes them: decoded, in its type, and flushed where the device flushes.
    fn panel(&self, pack: impl Fn(&Buffer) -> Aligned) -> Panel {
        let Calculator { decoder, leaf, model, .. } = &self.calculator;
        let Layout { reader, ty, .. } = *self.values.layout;
        let mut values = pack(&self.values);
        let mut run_scales = Vec::new();
        if reader != Reader::Unscaled(ty) {
            let levels: Vec<_> = self.scales.iter().map(pack).collect();
            for (index, value) in values.iter_mut().enumerate() {
                let scales = levels.iter().map(|level| Word::from_f32(level[index]));
                let scale = decoder.product(reader, scales);
                *value = decoder.factor(reader, Word::from_f32(*value), ty, scale).f32();
                if let Reader::RunSum(_) = reader {
                    run_scales.push(scale.f32());
                }
            }
        }
        if leaf.ty != Type::F32 && leaf.ty != reader.gives() {
            for value in values.iter_mut() {
                *value = self.calculator.factor(Word::from_f32(*value), reader.gives()).f32();
            }
        }
        if leaf.flush_below > 0.0 && model.is_none() {
            for value in values.iter_mut() {
                *value = leaf.flush(*value);
            }
        }
        Panel { values, run_scales }
    }
}

/// An input's values, or a level of its scales. A masked read of either gives 0.
struct Buffer<'a> {
    plan: &'a Plan,
    input: usize,
    layout: &'a Layout,
    words: Cow<'a, [Word]>,
}

impl Buffer<'_> {
    /// Appends the values of `count` points from `first`, `stride` apart along `axis`.
    #[inline]
    fn line(
        &self,
        (mut first, entry): (Point, Entry),
        axis: Option<Axis>,
        stride: u64,
        count: u64,
        packed: &mut Aligned,
    ) {
        let access = |point: &Point| self.layout.access(point, entry, Rule::Schedule);
        let step =
            axis.and_then(|axis| self.layout.step(axis)).and_then(|step| step.checked_mul(stride));
        let mut last = first;
        advance(&mut last, axis, (count - 1) * stride);
        match (access(&first), access(&last), step) {
            (Access::Inside(from), Access::Inside(_), Some(step)) => {
                self.stepped(from, step, count, packed);
            }
            _ if self.is_padding(&first, &last, entry) => packed.repeat(0.0, count as usize),
            _ => packed.extend((0..count).map(|_| {
                let cell = access(&first).cell();
                advance(&mut first, axis, stride);
                cell.map_or(0.0, |cell| self.words[cell as usize].f32())
            })),
        }
    }

    /// Appends the values of `count` cells from `first`, `step` apart.
    #[inline]
    fn stepped(&self, first: u64, step: u64, count: u64, packed: &mut Aligned) {
        let words = &self.words[first as usize..];
        match step {
            0 => packed.repeat(words[0].f32(), count as usize),
            1 => packed.extend(words[..count as usize].iter().map(|word| word.f32())),
            _ => packed.extend((0..count).map(|index| words[(index * step) as usize].f32())),
        }
    }

    /// Where a segment's terms of a line of columns are, if all are inside and evenly spaced: the
    /// first cell, the step from term to term, and the step from column to column.
    fn rectangle(
        &self,
        segment: &Segment,
        term_axis: Option<Axis>,
        line: &[Point],
        column_axis: Option<Axis>,
    ) -> Option<[u64; 3]> {
        let entry = segment.entries[self.input];
        let first = segment.first.with(&self.plan.kept, &line[0]);
        let mut last = segment.first.with(&self.plan.kept, &line[line.len() - 1]);
        advance(&mut last, term_axis, (segment.count - 1) * segment.stride);
        let [Access::Inside(cell), Access::Inside(_)] =
            [first, last].map(|corner| self.layout.access(&corner, entry, Rule::Schedule))
        else {
            return None;
        };
        let step = |axis: Option<Axis>| axis.map_or(Some(0), |axis| self.layout.step(axis));
        Some([cell, step(term_axis)?.checked_mul(segment.stride)?, step(column_axis)?])
    }

    /// Whether one masked coordinate is on the same wrong side at both ends of a line.
    fn is_padding(&self, first: &Point, last: &Point, entry: Entry) -> bool {
        self.layout.coordinates.iter().any(|each| {
            let side = each.side(first, entry);
            side.is_ne() && each.compiled == Boundary::Zero && side == each.side(last, entry)
        })
    }

    /// Each row's terms side by side, padded to `height` rows.
    fn rows(&self, rows: &[Point], height: usize, program: &FlatProgram) -> Aligned {
        let mut packed = Aligned::with_capacity(height * program.terms);
        for row in rows {
            for segment in &program.segments {
                let first = segment.first.with(&self.plan.kept, row);
                self.line(
                    (first, segment.entries[self.input]),
                    program.axis,
                    segment.stride,
                    segment.count,
                    &mut packed,
                );
            }
        }
        packed.pad_to(height * program.terms);
        packed
    }

    /// Each term's columns side by side, padded to `width` columns.
    fn columns(&self, columns: &[Point], width: usize, program: &FlatProgram) -> Aligned {
        let mut packed = Aligned::with_capacity(width * program.terms);
        let axis = self
            .plan
            .kept
            .iter()
            .copied()
            .rfind(|&axis| columns.iter().any(|column| column[axis] != columns[0][axis]));
        let next = |a: &Point, b: &Point| {
            axis.is_some_and(|axis| a[axis] + 1 == b[axis] && a.with(&[axis], b) == *b)
        };
        let lines: Vec<_> = columns.chunk_by(next).collect();
        for segment in &program.segments {
            if let [line] = lines[..]
                && let Some([first, down, across]) =
                    self.rectangle(segment, program.axis, line, axis)
            {
                for term in 0..segment.count {
                    self.stepped(first + term * down, across, line.len() as u64, &mut packed);
                    packed.pad_to(packed.len().next_multiple_of(width));
                }
                continue;
            }
            let mut term = segment.first;
            for _ in 0..segment.count {
                for line in &lines {
                    self.line(
                        (term.with(&self.plan.kept, &line[0]), segment.entries[self.input]),
                        axis,
                        1,
                        line.len() as u64,
                        &mut packed,
                    );
                }
                packed.pad_to(packed.len().next_multiple_of(width));
                advance(&mut term, program.axis, segment.stride);
            }
        }
        packed
    }
}
