//! A nearest-neighbour resize.

use cubecl::prelude::*;
use tilecheck::Launch;
use tilecheck::problem::Resize;

use super::{cubes, faults};

faults!(Fault {
    /// burn 4686: the coordinate is worked out in f32.
    CoordinateInF32,
    /// The coordinate is rounded to the nearest row, and not down.
    CoordinateRounded,
});

#[cube(launch)]
fn resize(input: &Tensor<f32>, out: &mut Tensor<f32>, #[comptime] fault: Option<Fault>) {
    let (row, channel) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    let (from, to) = (input.shape(0), out.shape(0));
    if row < to {
        let source = match fault {
            Some(Fault::CoordinateInF32) => {
                usize::cast_from(f32::cast_from(row) * (f32::cast_from(from) / f32::cast_from(to)))
            }
            Some(Fault::CoordinateRounded) => usize::min((row * from + to / 2) / to, from - 1),
            None => row * from / to,
        };
        let at = row * out.stride(0) + channel * out.stride(1);
        out[at] = input[source * input.stride(0) + channel * input.stride(1)];
    }
}

pub fn launch(problem: &Resize, launch: &Launch, fault: Option<Fault>) {
    let (count, dim) = cubes(launch.client(), problem.output * problem.channels);
    resize::launch(launch.client(), count, dim, launch.lhs().arg(), launch.out().arg(), fault);
}
