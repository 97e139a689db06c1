//! Declares an input, and draws its values under a rule.

use std::ops::RangeInclusive;

use cubecl::ir::ElemType;
use cubecl::prelude::Scalar;
use ndarray::{Array, Array1, ArrayRef, Dimension, IntoDimension};
use tilecheck_kernels::launch::Purpose;

use super::declaration::{self, Mistake};
use super::declare::{Reference, Stream};
use super::format::{Format, Number};
use super::values::{Special, Values};
use crate::generate::Draw;

impl Reference {
    /// Begins an input of elements `E`. A kernel must leave it as it was.
    pub fn input<E: Scalar>(&mut self, name: &str) -> Input<'_> {
        self.input_of(E::elem_type_native(), name)
    }

    /// As [`Self::input`], for an element type that is known only at run time.
    pub fn input_of(&mut self, element: ElemType, name: &str) -> Input<'_> {
        let format = self.format(name, element);
        let range = match format {
            Format::Float(_) | Format::Relaxed => -2.0..=2.0,
            Format::PowerOfTwo => 0.25..=4.0,
            Format::Integer { least, greatest, .. } => {
                least.max(-128) as f64..=greatest.min(255) as f64
            }
        };
        Input {
            draw: self.draw(name, Stream::Values),
            reference: self,
            name: name.into(),
            element,
            format,
            purpose: Purpose::Input,
            range,
            is_whole: format.is_integer(),
            admitted: Vec::new(),
        }
    }
}

/// An input that is being declared. Each method that takes a shape or values ends it, and gives the
/// values that the kernel will read.
#[must_use = "an input is not declared until it is drawn or given"]
pub struct Input<'a> {
    reference: &'a mut Reference,
    name: String,
    element: ElemType,
    format: Format,
    purpose: Purpose,
    draw: Draw,
    range: RangeInclusive<f64>,
    is_whole: bool,
    admitted: Vec<Special>,
}

/// An array of this shape, from its cells in row-major order.
fn array<T, D: Dimension>(shape: D, cells: Vec<T>) -> Array<T, D> {
    Array::from_shape_vec(shape, cells).expect("there is a value for each cell")
}

impl Input<'_> {
    /// Makes [`Self::draw`] give values in this range. The default is -2 to 2 for a float, and
    /// -128 to 255 for an integer, as far as its type goes.
    pub fn within(self, range: RangeInclusive<f64>) -> Self {
        Self { range, ..self }
    }

    /// Makes [`Self::draw`] give whole numbers in this range. Small ones add exactly in any order.
    pub fn integers(self, range: RangeInclusive<i64>) -> Self {
        Self { range: *range.start() as f64..=*range.end() as f64, is_whole: true, ..self }
    }

    /// Makes [`Self::draw`] put these values in half of the problems: in a few cells, in whole rows
    /// or everywhere. It is an error if the type cannot hold one.
    pub fn admitting(self, specials: &[Special]) -> Self {
        Self { admitted: specials.into(), ..self }
    }

    /// Lets the kernel update the input in place. An output of the same name gives its new values.
    pub fn updated(self) -> Self {
        Self { purpose: Purpose::Updated, ..self }
    }

    fn require_range(&mut self, least: f64, most: f64) {
        let held = self.format.range();
        if !(least <= most && held.contains(&least) && held.contains(&most)) {
            self.reference.fail(Mistake::Range(self.name.clone()));
        }
    }

    /// Draws values. From problem to problem they fill their range, or one end of it, or are a few
    /// values that tie.
    pub fn draw<S: IntoDimension>(mut self, shape: S) -> Array<f64, S::Dim> {
        let shape = shape.into_dimension();
        let cells = self.draw_cells(shape.as_array_view().to_vec());
        array(shape, cells)
    }

    fn draw_cells(&mut self, shape: Vec<usize>) -> Vec<f64> {
        let format = self.format;
        self.require_range(*self.range.start(), *self.range.end());
        for &special in &self.admitted {
            let stored = format.decode(format.encode(special.value()));
            let is_held = match special {
                Special::Nan => stored.is_nan(),
                Special::Infinity | Special::NegativeInfinity | Special::SignedZero => {
                    stored.to_bits() == special.value().to_bits()
                }
            };
            if !is_held {
                self.reference.fail(Mistake::Special(self.name.clone(), special));
            }
        }
        let values = Values::new(&mut self.draw, self.range.clone(), self.is_whole, &self.admitted);
        let may_alias = self.purpose == Purpose::Input;
        let position =
            self.reference.add(&self.name, self.purpose, self.element, &shape, may_alias);
        let buffer = &mut self.reference.buffers[position];

        // Cells that lie in one place have one value.
        let numbers = if buffer.layout.aliases() {
            declaration::offsets(&shape, &buffer.strides)
        } else {
            (0..buffer.cells()).collect()
        };
        let row_length = shape.last().map_or(1, |&length| length.max(1));
        let stored = |number: usize| format.encode_input(values.at(number, number / row_length));
        let bits = buffer.before.insert(numbers.into_iter().map(stored).collect());
        bits.iter().map(|&bits| format.decode(bits)).collect()
    }

    /// Declares the input with these bits, in a layout that keeps its cells apart.
    fn store(self, shape: &[usize], bits: Vec<u64>) {
        if let Some(&special) = self.admitted.first() {
            self.reference.fail(Mistake::Undrawn(self.name.clone(), special));
        }
        let position = self.reference.add(&self.name, self.purpose, self.element, shape, false);
        self.reference.buffers[position].before = Some(bits);
    }

    /// Gives the input these values, and returns them as rounded to its type.
    pub fn given<D: Dimension>(self, values: &ArrayRef<impl Number, D>) -> Array<f64, D> {
        let format = self.format;
        let bits: Vec<_> = values.iter().map(|&value| format.encode(value)).collect();
        let rounded = bits.iter().map(|&bits| format.decode(bits)).collect();
        self.store(values.shape(), bits);
        array(values.raw_dim(), rounded)
    }

    fn give_indices<D: Dimension>(mut self, indices: Array<usize, D>) -> Array<usize, D> {
        self.require_range(0.0, indices.iter().copied().max().unwrap_or(0) as f64);
        self.given(&indices);
        indices
    }

    /// Draws any bits at all, as for packed fields or 64-bit integers, and returns them.
    pub fn bits<S: IntoDimension>(mut self, shape: S) -> Array<u64, S::Dim> {
        let width = Format::of(self.element).map_or(64, |_| self.element.size_bits());
        let bits = Array::from_shape_simple_fn(shape, || self.draw.any() >> (64 - width));
        self.store(bits.shape(), bits.iter().copied().collect());
        bits
    }

    /// Draws indices below `bound`. The first and the last are common, and so are repeats.
    pub fn indices<S: IntoDimension>(mut self, shape: S, bound: usize) -> Array<usize, S::Dim> {
        self.require_range(0.0, bound as f64 - 1.0);
        let last = bound.saturating_sub(1);
        let indices = Array::from_shape_simple_fn(shape, || {
            let any = self.draw.index(last + 1);
            self.draw.pick(&[0, last, any, any, any, any])
        });
        self.give_indices(indices)
    }

    /// Draws indices below `bound` of which no two are equal, as for a table of pages.
    pub fn distinct<S: IntoDimension>(mut self, shape: S, bound: usize) -> Array<usize, S::Dim> {
        let shape = shape.into_dimension();
        if shape.size() > bound {
            self.reference.fail(Mistake::Range(self.name.clone()));
        }
        let mut indices: Vec<_> = (0..bound).collect();
        self.draw.shuffle(&mut indices);
        indices.resize(shape.size(), 0);
        self.give_indices(array(shape, indices))
    }

    /// Cuts `0..total` in `parts` parts, some of them empty, and gives the `parts + 1` ascending
    /// offsets: 0, and where each part ends.
    pub fn offsets(mut self, parts: usize, total: usize) -> Array1<usize> {
        let mut offsets = vec![0];
        for _ in 1..parts {
            let any = self.draw.index(total.saturating_add(1));
            let earlier = self.draw.pick(&offsets);
            offsets.push(self.draw.pick(&[earlier, total, any, any, any, any]));
        }
        if parts > 0 {
            offsets.push(total);
        }
        offsets.sort_unstable();
        self.give_indices(offsets.into())
    }

    /// Draws a mask, stored as 1 and 0. Some rows are all true, and some all false.
    pub fn mask<S: IntoDimension>(mut self, shape: S) -> Array<bool, S::Dim> {
        let shape = shape.into_dimension();
        let row_length = shape.as_array_view().last().map_or(1, |&length| length.max(1));
        let mut cells = Vec::new();
        while cells.len() < shape.size() {
            let percent = self.draw.pick(&[0, 10, 50, 50, 90, 100]);
            cells.extend((0..row_length).map(|_| self.draw.chance(percent)));
        }
        let mask = array(shape, cells);
        self.given(&mask);
        mask
    }
}
