//! A linear or cubic resize in two dimensions, with one unit for each cell.

use cubecl::prelude::*;
use tilecheck::Declined;
use tilecheck::operations::{Interpolation, Resize};
use tilecheck::reference::Launch;

use super::{at4, unit_for_each_cell};
use crate::planted::faults;

faults!(Fault {
    /// A position is scaled from its corner, and not from its centre.
    HalfPixelForgotten,
    /// A pixel past an edge is 0.
    EdgeIsZero,
    /// The cubic's coefficient is -0.5.
    OtherCoefficient,
});

/// Where an output's position lies in the input.
#[cube]
fn place(
    position: usize,
    from: usize,
    to: usize,
    aligns: u32,
    #[comptime] fault: Option<Fault>,
) -> f32 {
    let scale = f32::cast_from(from) / f32::cast_from(to);
    let mut place = (f32::cast_from(position) + 0.5f32) * scale - 0.5f32;
    if comptime!(fault == Some(Fault::HalfPixelForgotten)) {
        place = f32::cast_from(position) * scale;
    }
    if aligns == 1 {
        let scale = f32::cast_from(from - 1) / f32::cast_from(usize::max(to - 1, 1));
        place = f32::cast_from(position) * scale;
    }
    place
}

/// The pixel of one of a place's taps, and its weight.
#[cube]
fn tap(
    place: f32,
    tap: usize,
    extent: usize,
    #[comptime] taps: usize,
    #[comptime] fault: Option<Fault>,
) -> (usize, f32) {
    let pixel = f32::floor(place) + f32::cast_from(tap) - comptime!((taps / 2 - 1) as f32);
    let distance = f32::abs(pixel - place);
    let mut weight = 1f32 - distance;
    if comptime!(taps == 4) {
        let a = comptime!(if fault == Some(Fault::OtherCoefficient) { -0.5f32 } else { -0.75f32 });
        let near =
            (distance * comptime!(a + 2f32) - comptime!(a + 3f32)) * distance * distance + 1f32;
        let far = (((distance - 5f32) * distance + 8f32) * distance - 4f32) * a;
        weight = select(distance <= 1f32, near, far);
    }
    let clamped = f32::min(f32::max(pixel, 0f32), f32::cast_from(extent - 1));
    if comptime!(fault == Some(Fault::EdgeIsZero)) && clamped != pixel {
        weight = 0f32;
    }
    (usize::cast_from(clamped), weight)
}

#[cube(launch)]
fn resize(
    input: &Tensor<f32>,
    out: &mut Tensor<f32>,
    aligns: u32,
    #[comptime] taps: usize,
    #[comptime] fault: Option<Fault>,
) {
    let (pixel, channel) = (ABSOLUTE_POS / out.shape(3), ABSOLUTE_POS % out.shape(3));
    let (line, x) = (pixel / out.shape(2), pixel % out.shape(2));
    let (image, y) = (line / out.shape(1), line % out.shape(1));
    if image < out.shape(0) {
        let down = place(y, input.shape(1), out.shape(1), aligns, fault);
        let across = place(x, input.shape(2), out.shape(2), aligns, fault);
        let mut sum = 0f32;
        for i in 0..taps {
            let (row, row_weight) = tap(down, i, input.shape(1), taps, fault);
            for j in 0..taps {
                let (column, weight) = tap(across, j, input.shape(2), taps, fault);
                sum += row_weight * weight * input[at4::<f32>(input, image, row, column, channel)];
            }
        }
        let at = at4::<f32>(&*out, image, y, x, channel);
        out[at] = sum;
    }
}

pub fn launch(problem: &Resize, launch: &Launch, fault: Option<Fault>) -> Result<(), Declined> {
    let (count, dim) = unit_for_each_cell(launch);
    let [input, out] = ["input", "out"].map(|name| launch.arg(name));
    let taps = if problem.interpolation == Interpolation::Cubic { 4 } else { 2 };
    resize::launch(
        launch.client(),
        count,
        dim,
        input,
        out,
        problem.aligns_corners.into(),
        taps,
        fault,
    );
    Ok(())
}
