//! The fast path: the same bits as the checked interpreter, for schedules that lint clean.
//!
//! All the cells of an atom have one recipe. It becomes a program over a list of contracted
//! points; the operands are packed along that list, and the program runs on a block of cells at a
//! time. Vectors lie across cells, never along a sum, so each cell keeps its order of rounding.

mod kernel;
mod pack;
mod program;

use rayon::prelude::*;

use crate::data::{self, Inputs};
use crate::limits::{self, FAST_TERMS, TooLarge};
use crate::lint::lint;
use crate::model::{Axis, Op, Type, Word};
use crate::plan::Plan;
use crate::plan::layout::Rule;
use crate::point::{Cuboid, Point};
use crate::run::atoms::Atoms;
use crate::run::recipe::Recipes;
use crate::run::{Output, interpret};
use kernel::{Kernel, ROWS};
use program::Program;

/// Below this many terms, packing costs more than it saves.
const WORTHWHILE: u64 = 1 << 20;
/// The words of one packed panel of the lhs, and of the rhs. The first stays in a core's cache.
const PANELS: [usize; 2] = [1 << 17, 1 << 21];

/// Runs the schedule: by the fast path where it applies, else by the checked interpreter.
pub fn run(plan: &Plan, inputs: &Inputs) -> Result<Output, TooLarge> {
    // Only the checked interpreter keeps atomic addends apart, as `one-of` needs.
    if plan.terms() >= WORTHWHILE
        && !plan.keeps_addends()
        && let Some(output) = fast(plan, inputs)?
    {
        return Ok(output);
    }
    interpret(plan, inputs)
}

/// Checks that [`run`] is within its limits, before any data is made for it.
pub fn affordable(plan: &Plan) -> Result<(), TooLarge> {
    limits::within("the terms of the definition", plan.terms(), FAST_TERMS)?;
    limits::within(
        "the terms of a cell",
        plan.extents.volume(&plan.contracted),
        limits::CHECKED_CELLS * 16,
    )?;
    crate::run::affordable(plan).or_else(|limit| if applies(plan) { Ok(()) } else { Err(limit) })
}

fn applies(plan: &Plan) -> bool {
    let floats = plan.layouts().map(|layout| layout.ty).chain([plan.sum_type]).all(Type::is_float);
    let packable = plan.hull().volume(&plan.contracted) <= 1 << 20;
    plan.case().op == Op::SumProd
        && floats
        && packable
        && plan.tables().next().is_none()
        && lint(plan).is_clean()
}

/// Runs a sum of products by the fast path, if its schedule is proved right.
pub fn fast(plan: &Plan, inputs: &Inputs) -> Result<Option<Output>, TooLarge> {
    if !applies(plan) {
        return Ok(None);
    }
    limits::within("the terms of the definition", plan.terms(), FAST_TERMS)?;
    let Ok(atoms) = Atoms::coarse(plan, &plan.hull()) else { return Ok(None) };
    let Ok(recipes) = Recipes::new(plan, &atoms, 1 << 23) else { return Ok(None) };
    let mut words = match &plan.case().out.values {
        Some(values) => values.words().to_vec(),
        None => vec![data::initial(plan, 0); plan.out.cells() as usize],
    };
    let output = std::sync::Mutex::new(&mut words);
    let product = Product::new(plan, inputs);
    recipes.outcomes.par_iter().enumerate().for_each(|(atom, outcome)| {
        let region = atoms.region(atom);
        if let Some(steps) =
            outcome.value.as_ref().filter(|_| plan.holds(&plan.kept, &region.first))
        {
            let program = Program::new(plan, steps, &recipes.calls);
            product.atom(&region, &program, &|band| {
                band.store(&mut output.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
            });
        }
    });
    Ok(Some(Output::known(data::filled(&plan.out, words))))
}

/// A contraction as a batch of matrix products.
struct Product<'a> {
    plan: &'a Plan,
    inputs: &'a Inputs,
    kernel: Kernel,
    /// The kept axes that both inputs span, and those that the rhs lacks, and the rest.
    batches: Vec<Axis>,
    rows: Vec<Axis>,
    columns: Vec<Axis>,
}

/// Finished cells of the output.
struct Band {
    /// The first cell, the step and the length of each line of `values`.
    lines: Vec<[usize; 3]>,
    values: Vec<f32>,
}

impl Band {
    fn push(&mut self, first: u64, step: u64, values: &[f32]) {
        self.lines.push([first as usize, step as usize, values.len()]);
        self.values.extend_from_slice(values);
    }

    fn store(&self, words: &mut [Word]) {
        let mut rest = &self.values[..];
        for &[first, step, length] in &self.lines {
            let values;
            (values, rest) = rest.split_at(length);
            let cells = words[first..].iter_mut().step_by(step);
            cells.zip(values).for_each(|(word, &value)| *word = Word::from_f32(value));
        }
    }
}

type Sink<'a> = dyn Fn(&Band) + Sync + 'a;

impl<'a> Product<'a> {
    fn new(plan: &'a Plan, inputs: &'a Inputs) -> Self {
        let moves = |input: usize, axis| {
            plan.inputs[input].coordinates.iter().any(|each| each.map.axes().any(|a| a == axis))
        };
        let kept = |test: &dyn Fn(bool, bool) -> bool| {
            plan.kept.iter().copied().filter(|&a| test(moves(0, a), moves(1, a))).collect()
        };
        let (batches, rows, columns) =
            (kept(&|l, r| l && r), kept(&|_, r| !r), kept(&|l, r| r && !l));
        Self { plan, inputs, kernel: Kernel::new(plan), batches, rows, columns }
    }

    fn atom(&self, region: &Cuboid, program: &Program, sink: &Sink) {
        let extents =
            Point(std::array::from_fn(|axis| region.last.0[axis] - region.first.0[axis] + 1));
        let (depth, width) = (program.terms.max(1), self.kernel.columns());
        let [rows, columns] = [&self.rows, &self.columns].map(|axes| extents.volume(axes));
        let band = ((PANELS[0] / depth / ROWS).clamp(1, 16) * ROWS) as u64;
        let slab = ((PANELS[1] / depth / width).max(1) * width) as u64;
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
                    .map(|strip| self.pack(1, strip, width, program))
                    .collect();
                (0..rows.div_ceil(band)).into_par_iter().for_each(|top| {
                    let rows = points(&first, &self.rows, top * band, band, rows);
                    sink(&self.band(&rows, &columns, &strips, program));
                });
            }
        });
    }

    fn pack(&self, input: usize, points: &[Point], width: usize, program: &Program) -> Vec<f32> {
        let source =
            pack::Source::new(self.plan, input, &self.inputs.tensors()[input], &self.kernel);
        if input == 0 {
            source.rows(points, width, program)
        } else {
            source.columns(points, width, program)
        }
    }

    /// The cells of some rows, against every packed strip of columns.
    fn band(
        &self,
        rows: &[Point],
        columns: &[Point],
        strips: &[Vec<f32>],
        program: &Program,
    ) -> Band {
        let (plan, width) = (self.plan, self.kernel.columns());
        let lhs = self.pack(0, rows, rows.len().next_multiple_of(ROWS), program);
        let cell = |row: &Point, column| {
            let point = row.with(&self.columns, column);
            plan.out.access(&point, Default::default(), Rule::Schedule).cell()
        };
        let mut band =
            Band { lines: Vec::new(), values: Vec::with_capacity(rows.len() * columns.len()) };
        let mut stack = Vec::new();
        for (strip, columns) in strips.iter().zip(columns.chunks(width)) {
            let (step, last) = (self.column_step(columns), &columns[columns.len() - 1]);
            for (block, rows) in rows.chunks(ROWS).enumerate() {
                let initial = |index: usize| {
                    let at = rows.get(index / width).zip(columns.get(index % width));
                    let cell = at.and_then(|(row, column)| cell(row, column));
                    cell.map_or(Word(0), |cell| data::initial(plan, cell))
                };
                let lhs = &lhs[block * ROWS * program.terms..];
                self.kernel.run(program, lhs, strip, &initial, &mut stack);
                for (row, values) in rows.iter().zip(stack.chunks(width)) {
                    match (step, cell(row, &columns[0]), cell(row, last)) {
                        (Some(step), Some(first), Some(_)) => {
                            band.push(first, step, &values[..columns.len()])
                        }
                        _ => {
                            let cells = columns.iter().map(|column| cell(row, column));
                            let written =
                                cells.zip(values).filter_map(|(cell, &value)| Some((cell?, value)));
                            written.for_each(|(cell, value)| band.push(cell, 1, &[value]));
                        }
                    }
                }
            }
        }
        band
    }

    /// How far each column's cell is from the one before, if they run along one axis.
    fn column_step(&self, columns: &[Point]) -> Option<u64> {
        let (&axis, first, last) = (self.columns.last()?, &columns[0], &columns[columns.len() - 1]);
        self.plan.out.step(axis).filter(|&step| step > 0 && first.with(&[axis], last) == *last)
    }
}
