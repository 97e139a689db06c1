//! Gathers one input's values for the current leaf.

use crate::data::{self, Inputs};
use crate::machine::Calculator;
use crate::model::{Axis, Word};
use crate::plan::layout::{Access, Layout, Rule};
use crate::plan::{Plan, Reader};
use crate::point::{Cuboid, Point};
use crate::schedule::Site;

/// One input's values in the current leaf, row-major over its logical axes.
pub(super) struct Tile<'a> {
    layout: &'a Layout,
    inputs: &'a Inputs,
    input: usize,
    pub words: Vec<Word>,
    /// The scale of each of them, where that multiplies a run's sum; else empty.
    pub run_scales: Vec<Word>,
    /// Which of them are unknown; empty where none is.
    unknown: Vec<bool>,
    /// The factor of a leaf's cell `c` and term `t` is `words[of_cell[c] + of_term[t]]`.
    pub of_cell: Vec<u32>,
    pub of_term: Vec<u32>,
    /// How far each value is from the first in the buffer, if that is the same for every leaf.
    in_buffer: Option<Vec<usize>>,
}

/// For each point of a leaf, row-major over `axes`, the sum of its positions times `steps`.
/// A sum wraps only for a leaf that leaves its buffer, and such a leaf does not use it.
fn offsets<T>(leaf: &Point, axes: &[Axis], steps: &Point, narrow: fn(u64) -> T) -> Vec<T> {
    let mut offsets = Vec::with_capacity(leaf.volume(axes) as usize);
    Cuboid::new(Point::default(), leaf).each(axes, |point| {
        let moves = axes.iter().map(|&axis| point[axis].wrapping_mul(steps[axis]));
        offsets.push(narrow(moves.fold(0, u64::wrapping_add)));
    });
    offsets
}

/// The cells of the buffer that a step along each axis of a leaf moves by, if that is constant.
fn steps_in_buffer(layout: &Layout, leaf: &Point) -> Option<Point> {
    let mut steps = Point::default();
    for &axis in layout.axes.iter().filter(|&&axis| leaf[axis] > 1) {
        steps[axis] = layout.step(axis)?;
    }
    Some(steps)
}

impl<'a> Tile<'a> {
    pub fn new(plan: &'a Plan, inputs: &'a Inputs, input: usize) -> Self {
        let layout = &plan.inputs[input];
        let leaf = &plan.partitioning.leaf;
        let mut steps_in_tile = Point::default();
        let mut size = 1;
        for &axis in layout.axes.iter().rev() {
            steps_in_tile[axis] = size;
            size *= leaf[axis];
        }
        let of_term = offsets(leaf, &plan.contracted, &steps_in_tile, |offset| offset as u32);
        let terms = 0..of_term.len() as u64;
        Self {
            layout,
            inputs,
            input,
            words: Vec::new(),
            run_scales: Vec::new(),
            unknown: Vec::new(),
            of_cell: offsets(leaf, &plan.kept, &steps_in_tile, |offset| offset as u32),
            of_term: terms.map(|nth| of_term[plan.term_in_leaf(nth) as usize]).collect(),
            in_buffer: steps_in_buffer(layout, leaf)
                .map(|steps| offsets(leaf, &layout.axes, &steps, |offset| offset as usize)),
        }
    }

    /// Reads the values of the leaf at `site`, as the leaf takes them.
    pub fn gather(&mut self, plan: &Plan, calculator: &Calculator, site: &Site) {
        let region = Cuboid::new(site.origin, &plan.partitioning.leaf);
        self.words.clear();
        self.run_scales.clear();
        self.unknown.clear();
        if self.layout.reader == Reader::Unscaled(self.layout.ty) {
            self.gather_stored(plan, site, &region);
        } else {
            self.gather_decoded(plan, calculator, site, &region);
        }
        if !self.unknown.contains(&true) {
            self.unknown.clear();
        }
        let ty = self.layout.reader.gives();
        if ty != calculator.leaf.ty {
            for word in &mut self.words {
                *word = calculator.factor(*word, ty);
            }
        }
    }

    /// Reads values that need no decoding.
    fn gather_stored(&mut self, plan: &Plan, site: &Site, region: &Cuboid) {
        let Self { layout, input, .. } = *self;
        let buffer = self.inputs.tensors()[input].words();
        let read = |point: &Point| layout.read(point, site.entries[input], &site.staged[input]);
        // Coordinates only grow, so a leaf whose corners are inside is all inside.
        if let Some(offsets) = &self.in_buffer
            && let Access::Inside(first) = read(&region.first)
            && let Access::Inside(_) = read(&region.last)
        {
            return self.words.extend(offsets.iter().map(|offset| buffer[first as usize + offset]));
        }
        let masked = plan.masked_value(input, Rule::Schedule);
        region.each(&layout.axes, |point| {
            let access = read(point);
            self.unknown.push(access == Access::Wild);
            let value = |cell| buffer[cell as usize];
            self.words.push(data::value_read(access, layout.ty, masked, value));
        });
    }

    fn gather_decoded(
        &mut self,
        plan: &Plan,
        calculator: &Calculator,
        site: &Site,
        region: &Cuboid,
    ) {
        let Self { layout, inputs, input, .. } = *self;
        region.each(&layout.axes, |point| {
            let read = calculator.decoder.read(plan, inputs, site.reading(input), point);
            self.words.push(read.factor);
            self.unknown.push(read.is_wild);
            if let Reader::RunSum(_) = layout.reader {
                self.run_scales.push(read.scale);
            }
        });
    }

    /// Whether some term of this cell of the leaf has an unknown factor here.
    pub fn is_unknown(&self, cell: usize) -> bool {
        let unknown = |term: &u32| self.unknown[(self.of_cell[cell] + term) as usize];
        !self.unknown.is_empty() && self.of_term.iter().any(unknown)
    }
}
