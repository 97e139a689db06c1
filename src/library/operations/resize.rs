//! Resizes of images with channels last.

use ndarray::{Array4, Axis};
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;
use tilecheck_interp::model::Type;

use super::precision::{epsilon, product};
use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Problems, Reference};
use crate::library::strategy::Sizes;

keywords! {
    /// How a resize reads between pixels. A read past an edge gives the edge's pixel.
    Interpolation {
        /// Position `o` reads pixel `floor(o · input / output)`.
        Nearest = "nearest",
        /// The two pixels round the position, along each axis.
        Linear = "linear",
        /// The four pixels round it, by Keys's cubic with a coefficient of -0.75.
        Cubic = "cubic",
    }
}

/// A resize of `input`, of `[batch, height, width, channels]`, to `out`, with no antialiasing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resize {
    /// How it reads between pixels.
    pub interpolation: Interpolation,
    /// The number of images.
    pub batch: usize,
    /// The number of channels.
    pub channels: usize,
    /// The input's height and width.
    pub input: [usize; 2],
    /// The output's height and width.
    pub output: [usize; 2],
    /// Whether position `o` lies at `o · (input − 1) / (output − 1)`, or 0 where `output` is 1.
    /// Otherwise it lies at `(o + ½) · input / output − ½`. A nearest resize ignores it.
    pub aligns_corners: bool,
    /// The types that the kernel reads, computes in and writes.
    pub types: Types,
}

/// The weight of a pixel at `distance` from a position, in Keys's cubic.
fn cubic(distance: f64) -> f64 {
    const A: f64 = -0.75;
    if distance <= 1.0 {
        ((A + 2.0) * distance - (A + 3.0)) * distance * distance + 1.0
    } else {
        A * (((distance - 5.0) * distance + 8.0) * distance - 4.0)
    }
}

/// The greatest magnitude of a pixel.
const GREATEST: f64 = 2.0;
/// How fast a cubic resize can change with its position, for each unit of the pixels' magnitude.
const STEEPEST: f64 = 5.0;
/// The roundings of a cell's weights and sum, each by the magnitudes that they cancel.
const ROUNDINGS: f64 = 128.0;

impl Resize {
    /// A resize of one channel of one image, whose corners are not aligned.
    pub fn new(
        interpolation: Interpolation,
        input: [usize; 2],
        output: [usize; 2],
        types: Types,
    ) -> Self {
        Self { interpolation, batch: 1, channels: 1, input, output, aligns_corners: false, types }
    }

    /// The pixels that one position along an axis reads, with their weights.
    fn taps(&self, axis: usize, position: usize) -> Vec<(usize, f64)> {
        let input = self.input[axis];
        let output = self.output[axis];
        let place = if self.aligns_corners {
            (position * (input - 1)) as f64 / (output - 1).max(1) as f64
        } else {
            (position as f64 + 0.5) * input as f64 / output as f64 - 0.5
        };
        let tap = |offset: f64, weight: fn(f64) -> f64| {
            let pixel = place.floor() + offset;
            (pixel.clamp(0.0, (input - 1) as f64) as usize, weight((pixel - place).abs()))
        };
        match self.interpolation {
            Interpolation::Nearest => vec![(position * input / output, 1.0)],
            Interpolation::Linear => [0.0, 1.0].map(|at| tap(at, |distance| 1.0 - distance)).into(),
            Interpolation::Cubic => [-1.0, 0.0, 1.0, 2.0].map(|at| tap(at, cubic)).into(),
        }
    }

    /// Resizes one of the two spatial axes.
    fn along(&self, axis: usize, images: &Array4<f64>) -> Array4<f64> {
        let taps: Vec<_> = (0..self.output[axis]).map(|at| self.taps(axis, at)).collect();
        let mut shape = images.raw_dim();
        shape[1 + axis] = taps.len();
        let mut resized = Array4::zeros(shape);
        let lanes = images.lanes(Axis(1 + axis)).into_iter().zip(resized.lanes_mut(Axis(1 + axis)));
        for (pixels, mut cells) in lanes {
            for (cell, taps) in cells.iter_mut().zip(&taps) {
                *cell = taps.iter().map(|&(pixel, weight)| pixels[pixel] * weight).sum();
            }
        }
        resized
    }

    fn reference(&self, reference: &mut Reference) {
        let Self { batch, channels, input: [height, width], types, .. } = *self;
        let input = types.read(reference, "input").within(-GREATEST..=GREATEST);
        let input = input.draw([batch, height, width, channels]);
        let out = self.along(1, &self.along(0, &input));
        let accuracy = if self.interpolation == Interpolation::Nearest {
            Accuracy::exact_value()
        } else {
            // A position is worked out in f32, by a few roundings at the size of the input.
            let drift = 4.0 * epsilon(Type::F32) * (height + width) as f64;
            let bound = GREATEST * (STEEPEST * drift + ROUNDINGS * epsilon(types.accumulator));
            Accuracy::bounded(&ndarray::arr0(bound))
        };
        types.write(reference, &out, accuracy);
    }
}

/// Resizes in two dimensions. Linear and cubic ones draw `aligns_corners`. The sizes are `input0`,
/// `input1`, `output0`, `output1`, `batch` and `channels`.
pub fn resize(interpolation: Interpolation, types: Types) -> Problems<Sizes<Resize>> {
    let mut sizes = Sizes::new(Resize::new(interpolation, [1, 1], [1, 1], types))
        .short("batch", 1..=2, |p| &mut p.batch)
        .short("channels", 1..=4, |p| &mut p.channels);
    for axis in 0..2 {
        sizes = sizes
            .long(&format!("input{axis}"), move |p| &mut p.input[axis])
            .long(&format!("output{axis}"), move |p| &mut p.output[axis]);
    }
    if interpolation != Interpolation::Nearest {
        sizes = sizes.choice(|p| &mut p.aligns_corners, [false, true]);
    }
    let cost = |p: &Resize| {
        let extents = [0, 1].map(|axis| p.input[axis].max(p.output[axis]));
        product(extents.into_iter().chain([p.batch, p.channels, 16]))
    };
    Problems::new(sizes.cost(cost), Resize::reference)
}
