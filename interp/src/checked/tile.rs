//! Gathers one input's values for the current leaf.

use crate::data;
use crate::machine::Calculator;
use crate::model::{Axis, Tensor, Word};
use crate::plan::Plan;
use crate::plan::layout::{Access, Layout, Rule};
use crate::point::{Cuboid, Point};
use crate::schedule::Site;

/// One input's values in the current leaf, row-major over its logical axes.
pub(super) struct Tile<'a> {
    layout: &'a Layout,
    buffer: &'a [Word],
    pub words: Vec<Word>,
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
    pub fn new(plan: &Plan, layout: &'a Layout, tensor: &'a Tensor) -> Self {
        let leaf = &plan.partitioning.leaf;
        let mut steps_in_tile = Point::default();
        let mut size = 1;
        for &axis in layout.axes.iter().rev() {
            steps_in_tile[axis] = size;
            size *= leaf[axis];
        }
        Self {
            layout,
            buffer: tensor.words(),
            words: Vec::new(),
            unknown: Vec::new(),
            of_cell: offsets(leaf, &plan.kept, &steps_in_tile, |offset| offset as u32),
            of_term: offsets(leaf, &plan.contracted, &steps_in_tile, |offset| offset as u32),
            in_buffer: steps_in_buffer(layout, leaf)
                .map(|steps| offsets(leaf, &layout.axes, &steps, |offset| offset as usize)),
        }
    }

    /// Reads the values of the leaf at `site`, as the leaf takes them.
    pub fn gather(&mut self, plan: &Plan, calculator: &Calculator, input: usize, site: &Site) {
        let layout = self.layout;
        let region = Cuboid::new(site.origin, &plan.partitioning.leaf);
        let read = |point: &Point| layout.read(point, site.entries[input], &site.staged[input]);
        self.words.clear();
        self.unknown.clear();
        // Coordinates only grow, so a leaf whose corners are inside is all inside.
        if let Some(offsets) = &self.in_buffer
            && let Access::Inside(first) = read(&region.first)
            && let Access::Inside(_) = read(&region.last)
        {
            self.words.extend(offsets.iter().map(|offset| self.buffer[first as usize + offset]));
        } else {
            let masked = plan.masked_value(input, Rule::Schedule);
            region.each(&layout.axes, |point| {
                let access = read(point);
                self.unknown.push(access == Access::Wild);
                let value = |cell| self.buffer[cell as usize];
                self.words.push(data::value_read(access, layout.ty, masked, value));
            });
            if !self.unknown.contains(&true) {
                self.unknown.clear();
            }
        }
        if layout.ty != calculator.leaf.ty {
            for word in &mut self.words {
                *word = calculator.factor(*word, layout.ty);
            }
        }
    }

    /// Whether some term of this cell of the leaf has an unknown factor here.
    pub fn is_unknown(&self, cell: usize) -> bool {
        let unknown = |term: &u32| self.unknown[(self.of_cell[cell] + term) as usize];
        !self.unknown.is_empty() && self.of_term.iter().any(unknown)
    }
}
