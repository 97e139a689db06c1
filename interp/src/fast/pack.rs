//! Packs an input along a program's list of terms, with its boundaries applied.

use super::flat::FlatProgram;
use super::simd::Vectors;
use crate::model::{Axis, Boundary, Tensor, Type, Word};
use crate::plan::Plan;
use crate::plan::layout::{Access, Layout, Rule};
use crate::point::Point;

/// Moves a point along `axis`. A line with no axis has one point, and does not move.
#[inline]
fn advance(point: &mut Point, axis: Option<Axis>, by: u64) {
    if let Some(axis) = axis {
        point[axis] += by;
    }
}

/// An input, ready to be packed.
pub(super) struct Source<'a> {
    plan: &'a Plan,
    layout: &'a Layout,
    words: &'a [Word],
    /// What a masked read gives.
    masked: f32,
    vectors: &'a Vectors,
}

impl<'a> Source<'a> {
    pub fn new(plan: &'a Plan, input: usize, tensor: &'a Tensor, vectors: &'a Vectors) -> Self {
        let masked = plan.masked_value(input, Rule::Schedule).f32();
        Self { plan, masked, layout: &plan.inputs[input], words: tensor.words(), vectors }
    }

    /// Appends the values of `count` points from `first`, `stride` apart along `axis`.
    #[inline]
    fn line(
        &self,
        mut first: Point,
        axis: Option<Axis>,
        stride: u64,
        count: u64,
        packed: &mut Vec<f32>,
    ) {
        let access = |point: &Point| self.layout.access(point, Default::default(), Rule::Schedule);
        let step =
            axis.and_then(|axis| self.layout.step(axis)).and_then(|step| step.checked_mul(stride));
        let mut last = first;
        advance(&mut last, axis, (count - 1) * stride);
        match (access(&first), access(&last), step) {
            (Access::Inside(from), Access::Inside(to), Some(1)) => {
                packed
                    .extend(self.words[from as usize..=to as usize].iter().map(|word| word.f32()));
            }
            (Access::Inside(from), Access::Inside(_), Some(step)) => {
                packed.extend(
                    (0..count).map(|index| self.words[(from + index * step) as usize].f32()),
                );
            }
            _ if self.is_padding(&first, &last) => {
                packed.resize(packed.len() + count as usize, self.masked)
            }
            _ => packed.extend((0..count).map(|_| {
                let cell = access(&first).cell();
                advance(&mut first, axis, stride);
                cell.map_or(self.masked, |cell| self.words[cell as usize].f32())
            })),
        }
    }

    /// Whether one masked coordinate is on the same wrong side at both ends of a line.
    fn is_padding(&self, first: &Point, last: &Point) -> bool {
        self.layout.coordinates.iter().any(|each| {
            let side = each.side(first, Default::default());
            side.is_ne()
                && each.compiled == Boundary::Zero
                && side == each.side(last, Default::default())
        })
    }

    /// Each row's terms side by side, padded to `height` rows.
    pub fn rows(&self, rows: &[Point], height: usize, program: &FlatProgram) -> Vec<f32> {
        let mut packed = Vec::with_capacity(height * program.terms);
        for row in rows {
            for segment in &program.segments {
                let first = segment.first.with(&self.plan.kept, row);
                self.line(first, program.axis, segment.stride, segment.count, &mut packed);
            }
        }
        packed.resize(height * program.terms, 0.0);
        self.converted(packed)
    }

    /// Each term's columns side by side, padded to `width` columns.
    pub fn columns(&self, columns: &[Point], width: usize, program: &FlatProgram) -> Vec<f32> {
        let mut packed = Vec::with_capacity(width * program.terms);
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
            let mut term = segment.first;
            for _ in 0..segment.count {
                for line in &lines {
                    self.line(
                        term.with(&self.plan.kept, &line[0]),
                        axis,
                        1,
                        line.len() as u64,
                        &mut packed,
                    );
                }
                packed.resize(packed.len().next_multiple_of(width), 0.0);
                advance(&mut term, program.axis, segment.stride);
            }
        }
        self.converted(packed)
    }

    /// The values as a leaf takes them: in its type, and flushed where the device flushes.
    fn converted(&self, mut packed: Vec<f32>) -> Vec<f32> {
        let calculator = &self.vectors.calculator;
        if calculator.leaf.ty != Type::F32 && calculator.leaf.ty != self.layout.ty {
            for value in &mut packed {
                *value = calculator.factor(Word::from_f32(*value), self.layout.ty).f32();
            }
        }
        if calculator.leaf.flush_below > 0.0 && calculator.model.is_none() {
            for value in &mut packed {
                *value = calculator.leaf.flush(*value);
            }
        }
        packed
    }
}
