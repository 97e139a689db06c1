//! Cuts a class of cells into panels of a matrix product, and computes them on every core.

use rayon::prelude::*;

use super::flat::FlatProgram;
use super::pack::{Panel, Source};
use super::simd::{ROWS, Vectors};
use crate::data::{self, Inputs};
use crate::model::{Axis, Word};
use crate::plan::Plan;
use crate::plan::layout::{Layout, Rule};
use crate::point::{Cuboid, Point};

/// The words of one packed panel of the lhs. It stays in a core's cache.
const LHS_PANEL: usize = 1 << 17;
/// The words of one packed panel of the rhs.
const RHS_PANEL: usize = 1 << 21;

/// A contraction as a batch of matrix products.
pub(super) struct Product<'a> {
    plan: &'a Plan,
    lhs: Source<'a>,
    rhs: Source<'a>,
    vectors: Vectors,
    /// The kept axes that both inputs span, and those that the rhs lacks, and the rest.
    batches: Vec<Axis>,
    rows: Vec<Axis>,
    columns: Vec<Axis>,
}

/// Finished cells of the output.
#[derive(Default)]
pub(super) struct Band {
    /// The first cell, the step and the length of each line of `values`.
    lines: Vec<[usize; 3]>,
    values: Vec<f32>,
}

impl Band {
    fn push(&mut self, first: u64, step: u64, values: &[f32]) {
        self.lines.push([first as usize, step as usize, values.len()]);
        self.values.extend_from_slice(values);
    }

    pub fn store(&self, words: &mut [Word]) {
        let mut rest = &self.values[..];
        for &[first, step, length] in &self.lines {
            let values;
            (values, rest) = rest.split_at(length);
            let set = |(word, &value): (&mut Word, &f32)| *word = Word::from_f32(value);
            // Neighbouring cells have a loop of their own, which becomes a copy.
            match step {
                1 => words[first..].iter_mut().zip(values).for_each(set),
                _ => words[first..].iter_mut().step_by(step).zip(values).for_each(set),
            }
        }
    }
}

type Sink<'a> = dyn Fn(&Band) + Sync + 'a;

impl<'a> Product<'a> {
    pub fn new(plan: &'a Plan, inputs: &'a Inputs) -> Self {
        let moves = |input: usize, axis| {
            plan.inputs[input].with_scales().flat_map(Layout::moving_axes).any(|each| each == axis)
        };
        let mut product = Self {
            plan,
            lhs: Source::new(plan, inputs, 0),
            rhs: Source::new(plan, inputs, 1),
            vectors: Vectors::new(plan, inputs),
            batches: Vec::new(),
            rows: Vec::new(),
            columns: Vec::new(),
        };
        for &axis in &plan.kept {
            match (moves(0, axis), moves(1, axis)) {
                (true, true) => product.batches.push(axis),
                (false, true) => product.columns.push(axis),
                (_, false) => product.rows.push(axis),
            }
        }
        product
    }

    /// Computes the cells of `region`, which all have `program`, and gives them to `sink`.
    pub fn class(&self, region: &Cuboid, program: &FlatProgram, sink: &Sink) {
        let extents =
            Point(std::array::from_fn(|axis| region.last.0[axis] - region.first.0[axis] + 1));
        let depth = program.terms.max(1);
        let width = self.vectors.columns();
        let [rows, columns] = [&self.rows, &self.columns].map(|axes| extents.volume(axes));
        let band = ((LHS_PANEL / depth / ROWS).clamp(1, 16) * ROWS) as u64;
        let slab = ((RHS_PANEL / depth / width).max(1) * width) as u64;
        let points = |first: &Point, axes, from: u64, count: u64, total: u64| -> Vec<Point> {
            (from..total.min(from + count))
                .map(|index| first.stepped(axes, &extents, index))
                .collect()
        };
        (0..extents.volume(&self.batches)).into_par_iter().for_each(|batch| {
            let first = region.first.stepped(&self.batches, &extents, batch);
            for left in (0..columns).step_by(slab as usize) {
                let columns = points(&first, &self.columns, left, slab, columns);
                let strips: Vec<_> = columns
                    .par_chunks(width)
                    .map(|strip| self.rhs.columns(strip, width, program))
                    .collect();
                (0..rows.div_ceil(band)).into_par_iter().for_each(|top| {
                    let rows = points(&first, &self.rows, top * band, band, rows);
                    self.band(&rows, &columns, &strips, program, sink);
                });
            }
        });
    }

    /// Gives `sink` the cells of some rows, against each packed strip of columns in turn.
    fn band(
        &self,
        rows: &[Point],
        columns: &[Point],
        strips: &[Panel],
        program: &FlatProgram,
        sink: &Sink,
    ) {
        let plan = self.plan;
        let width = self.vectors.columns();
        let lhs = self.lhs.rows(rows, rows.len().next_multiple_of(ROWS), program).values;
        let cell = |row: &Point, column: &Point| {
            let point = row.with(&self.columns, column);
            plan.write(&point, Rule::Schedule).cell()
        };
        // The first cell and the step of a row's cells in some columns, if they lie evenly.
        let line = |row: &Point, columns: &[Point]| {
            let step = self.column_step(columns)?;
            cell(row, &columns[columns.len() - 1])?;
            Some((cell(row, &columns[0])?, step))
        };
        let whole_rows: Vec<_> = rows.iter().map(|row| line(row, columns)).collect();
        let mut band = Band::default();
        let mut stack = Vec::new();
        for ((strip, columns), left) in
            strips.iter().zip(columns.chunks(width)).zip((0..).step_by(width))
        {
            band.lines.clear();
            band.values.clear();
            for (block, (rows, whole)) in rows.chunks(ROWS).zip(whole_rows.chunks(ROWS)).enumerate()
            {
                let initial = |index: usize| {
                    let at = rows.get(index / width).zip(columns.get(index % width));
                    let cell = at.and_then(|(row, column)| cell(row, column));
                    cell.map_or(Word(0), |cell| data::initial(plan, cell))
                };
                let lhs = &lhs[block * ROWS * program.terms..];
                self.vectors.run(program, lhs, strip, &initial, &mut stack);
                for ((row, whole), values) in rows.iter().zip(whole).zip(stack.chunks(width)) {
                    let of_the_whole = whole.map(|(first, step)| (first + left * step, step));
                    if let Some((first, step)) = of_the_whole.or_else(|| line(row, columns)) {
                        band.push(first, step, &values[..columns.len()]);
                        continue;
                    }
                    for (column, &value) in columns.iter().zip(values) {
                        if let Some(cell) = cell(row, column) {
                            band.push(cell, 1, &[value]);
                        }
                    }
                }
            }
            sink(&band);
        }
    }

    /// How far each column's cell is from the one before, if they run along one axis.
    fn column_step(&self, columns: &[Point]) -> Option<u64> {
        let &axis = self.columns.last()?;
        let first = &columns[0];
        let last = &columns[columns.len() - 1];
        self.plan.out.step(axis).filter(|&step| step > 0 && first.with(&[axis], last) == *last)
    }
}
