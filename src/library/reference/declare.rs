//! What a reference function is given, to declare a problem's buffers on.

use std::ops::RangeInclusive;

use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::Scalar;
use ndarray::{ArrayRef, Dimension};
use tilecheck_kernels::launch::Purpose;
use tilecheck_kernels::quietly;

use super::accuracy::Accuracy;
use super::declaration::{Declaration, Declared, Expected, Mistake, Variation};
use super::format::{Format, Number};
use super::layout::{Allowed, Layout};
use crate::generate::Draw;
use crate::judge::Comparison;
use crate::saved;

/// What a reference function declares a problem's buffers on.
///
/// The function asks for each [input](Self::input) and gets its values, works out the answer in
/// `f64`, and declares each [output](Self::output). It must do the same whenever it is given the
/// same problem. If it panics or misuses this type, the check ends in an error and blames no kernel.
pub struct Reference {
    variation: Variation,
    allowed: Allowed,
    choices: Draw,
    work: Option<u64>,
    pub(super) buffers: Vec<Declared>,
    /// The first misuse.
    mistake: Option<Mistake>,
}

/// The parts of a problem's data that are drawn apart, so that shrinking one leaves the others.
#[derive(Clone, Copy)]
pub(super) enum Stream {
    Layout = 0,
    Values = 1,
    Choices = 2,
}

/// Runs a reference function.
pub(super) fn declare(
    function: impl FnOnce(&mut Reference),
    variation: Variation,
    allowed: &Allowed,
) -> Result<Declaration, Mistake> {
    let mut reference = Reference {
        variation,
        allowed: allowed.clone(),
        choices: Draw::new(&[variation.seed, Stream::Choices as u64]),
        work: None,
        buffers: Vec::new(),
        mistake: None,
    };
    let ended = quietly(|| function(&mut reference));
    let Reference { buffers, work, mistake, .. } = reference;
    if let Some(mistake) = mistake {
        return Err(mistake);
    }
    ended.map_err(Mistake::Panicked)?;
    let lacks_answer = |each: &&Declared| each.purpose.is_result() && each.expected.is_none();
    if let Some(buffer) = buffers.iter().find(lacks_answer) {
        return Err(Mistake::NotUpdated(buffer.name.clone()));
    }
    if buffers.iter().all(|buffer| buffer.expected.is_none()) {
        return Err(Mistake::NoOutput);
    }
    let cells = buffers.iter().map(|buffer| buffer.cells() as u64).sum::<u64>();
    Ok(Declaration { buffers, work: cells.saturating_add(work.unwrap_or(0)) })
}

impl Reference {
    /// Declares an output of elements `E` that must hold `values`, and so has their shape. Before
    /// the launch it holds poison, unless it is an input that is [updated](super::Input::updated).
    pub fn output<E: Scalar>(
        &mut self,
        name: &str,
        values: &ArrayRef<impl Number, impl Dimension>,
        accuracy: Accuracy,
    ) {
        self.output_of(E::elem_type_native(), name, values, accuracy);
    }

    /// As [`Self::output`], for an element type that is known only at run time.
    pub fn output_of(
        &mut self,
        element: ElemType,
        name: &str,
        values: &ArrayRef<impl Number, impl Dimension>,
        accuracy: Accuracy,
    ) {
        let format = self.format(name, element);
        let bits = values.iter().map(|&value| format.encode(value)).collect();
        let numbers = values.iter().map(|value| value.to_f64()).collect();
        self.expect(element, name, values.shape(), numbers, bits, accuracy);
    }

    /// Draws a number within `range`, for an input's rule of your own. It is often an end of the
    /// range. Pass the values that come of it to [`Input::given`](super::Input::given).
    pub fn choose(&mut self, range: RangeInclusive<usize>) -> usize {
        let (least, most) = range.into_inner();
        if least > most {
            self.fail(Mistake::Range("a choice".into()));
            return least;
        }
        let any = least + self.choices.index((most - least).saturating_add(1));
        self.choices.pick(&[least, most, any, any, any, any])
    }

    /// Says about how many operations a right kernel needs, where that is far more than the cells
    /// of its buffers. It tells a slow launch from a hung one.
    pub fn work(&mut self, operations: u64) {
        self.work = Some(operations);
    }

    pub(super) fn fail(&mut self, mistake: Mistake) {
        self.mistake.get_or_insert(mistake);
    }

    pub(super) fn format(&mut self, name: &str, element: ElemType) -> Format {
        Format::of(element).unwrap_or_else(|| {
            self.fail(Mistake::Element(name.into(), element));
            Format::Relaxed
        })
    }

    pub(super) fn draw(&self, name: &str, stream: Stream) -> Draw {
        Draw::new(&[self.variation.seed, stream as u64, saved::hash(name)])
    }

    fn layout(
        &mut self,
        name: &str,
        element: ElemType,
        may_alias: bool,
        draw: &mut Draw,
    ) -> Layout {
        // Two of these share a byte, so no kernel can follow other strides.
        if element == ElemType::Float(FloatKind::E2M1) {
            return Layout::RowMajor;
        }
        let layouts = self.allowed.of(name, may_alias);
        let Some(drawn) = draw.one_of(&layouts) else {
            self.fail(Mistake::Layout(name.into()));
            return Layout::RowMajor;
        };
        let all_are_plain = self.draw("", Stream::Layout).chance(30);
        let is_plain = draw.chance(35) || self.variation.is_plain(self.buffers.len());
        if all_are_plain || is_plain { layouts[0] } else { drawn }
    }

    /// Adds a buffer with a drawn layout, and gives its position.
    pub(super) fn add(
        &mut self,
        name: &str,
        purpose: Purpose,
        element: ElemType,
        shape: &[usize],
        may_alias: bool,
    ) -> usize {
        if self.buffers.iter().any(|buffer| buffer.name == name) {
            self.fail(Mistake::Twice(name.into()));
        }
        let mut draw = self.draw(name, Stream::Layout);
        let layout = self.layout(name, element, may_alias, &mut draw);
        let format = self.format(name, element);
        self.buffers.push(Declared {
            name: name.into(),
            purpose,
            element,
            format,
            shape: shape.into(),
            layout,
            strides: layout.strides(shape, &mut draw),
            before: None,
            expected: None,
        });
        self.buffers.len() - 1
    }

    fn expect(
        &mut self,
        element: ElemType,
        name: &str,
        shape: &[usize],
        values: Vec<f64>,
        bits: Vec<u64>,
        accuracy: Accuracy,
    ) {
        let awaits_it = |buffer: &Declared| {
            buffer.name == name && buffer.purpose == Purpose::Updated && buffer.expected.is_none()
        };
        let position = match self.buffers.iter().position(awaits_it) {
            Some(position) => position,
            None => self.add(name, Purpose::Output, element, shape, false),
        };
        let buffer = &self.buffers[position];
        if buffer.shape != shape || buffer.element != element {
            return self.fail(Mistake::NotUpdated(name.into()));
        }
        match allowed_errors(buffer, &values, &accuracy) {
            Ok(allowed) => {
                let Accuracy { comparison, signs_zeros, .. } = accuracy;
                let expected = Expected { values, bits, allowed, comparison, signs_zeros };
                self.buffers[position].expected = Some(expected);
            }
            Err(mistake) => self.fail(mistake),
        }
    }
}

/// How far each cell of an output may be from its value, unless it is to be exact.
fn allowed_errors(
    output: &Declared,
    values: &[f64],
    accuracy: &Accuracy,
) -> Result<Option<Vec<f64>>, Mistake> {
    let Accuracy { comparison, ulps, relative, absolute, ref by_cell, .. } = *accuracy;
    if comparison == Comparison::ExactData {
        return Ok(None);
    }
    if !(ulps >= 0.0 && relative >= 0.0 && absolute >= 0.0) {
        return Err(Mistake::Tolerance(output.name.clone()));
    }
    let error = |&value: &f64| ulps * output.format.ulp(value) + relative * value.abs() + absolute;
    let mut allowed: Vec<f64> = values.iter().map(error).collect();
    for errors in by_cell {
        let errors = errors.broadcast(&output.shape[..]);
        let errors = errors.ok_or_else(|| Mistake::Magnitudes(output.name.clone()))?;
        for (sum, error) in allowed.iter_mut().zip(errors) {
            *sum += error;
        }
    }
    let is_unusable = |(value, allowed): (&f64, &f64)| {
        value.is_finite() && !(allowed.is_finite() && *allowed >= 0.0)
    };
    if values.iter().zip(&allowed).any(is_unusable) {
        return Err(Mistake::Tolerance(output.name.clone()));
    }
    Ok(Some(allowed))
}
