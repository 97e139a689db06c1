//! Poolings in two and three dimensions, and their gradients.

use cubecl::prelude::*;
use cubek::pool::definition::{AdaptiveAvgPoolOptions, AvgPoolOptions, MaxPoolOptions, PoolMode};
use cubek::pool::{self, definition::PoolError};
use tilecheck::operations::{self, Placement, Pooled, Pooling};
use tilecheck::problem::{Types, Window};
use tilecheck::reference::{Launch, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::{line_width, words};
use crate::survey::{Launched, Survey, declined};

fn poolings(
    survey: &Survey,
    pooled: Pooled,
    placement: Placement,
    rank: usize,
) -> Problems<Sizes<Pooling>> {
    survey.limit(operations::pooling(pooled, placement, rank, Types::F32), |p| {
        let along = p.windows.iter().zip(p.output_extents());
        let reads = along.map(|(window, count)| window.input.max(count * window.size));
        4 * p.batch * p.channels * reads.product::<usize>()
    })
}

fn mode<const RANK: usize>(problem: &Pooling) -> PoolMode<RANK> {
    if problem.placement == Placement::Adaptive {
        let extents = std::array::from_fn(|axis| problem.adaptive_extents[axis]);
        return AdaptiveAvgPoolOptions::new(extents).into();
    }
    let each =
        |field: fn(Window) -> usize| std::array::from_fn(|axis| field(problem.windows[axis]));
    let (size, stride) = (each(|window| window.size), each(|window| window.stride));
    let (padding, dilation) = (each(|window| window.padding), each(|window| window.dilation));
    let is_ceil = problem.placement == Placement::Ceil;
    if matches!(problem.pooled, Pooled::Average | Pooled::AverageGradient) {
        let options = AvgPoolOptions::new(size, stride, padding, is_ceil, problem.counts_padding);
        options.with_dilation(dilation).into()
    } else {
        MaxPoolOptions::new(size, stride, padding, dilation, is_ceil).into()
    }
}

/// Passes over a launch in which some buffer cannot take the lines that `input` can.
fn skip_narrower(survey: &Survey, launch: &Launch, input: &str, others: &[&str]) -> Launched {
    let width = |name: &str| line_width(launch.buffer(name));
    let is_narrower = others.iter().any(|other| width(other) < width(input));
    survey.known("cubek-pool-lines-from-the-input", is_narrower)
}

fn skip_infinities(survey: &Survey, launch: &Launch) -> Launched {
    let has_one = words(launch, launch.buffer("input")).contains(&f32::NEG_INFINITY.to_bits());
    survey.known("cubek-max-pool-starts-finite", has_one)
}

fn bindings<const N: usize>(launch: &Launch, names: [&str; N]) -> [TensorBinding; N] {
    names.map(|name| launch.buffer(name).binding())
}

type Forward<const RANK: usize> =
    fn(&Client, TensorBinding, TensorBinding, PoolMode<RANK>, ElemType) -> Result<(), PoolError>;
type Backward<const RANK: usize> = fn(
    &Client,
    TensorBinding,
    TensorBinding,
    TensorBinding,
    PoolMode<RANK>,
    ElemType,
) -> Result<(), PoolError>;

fn forward<const RANK: usize>(
    entry: Forward<RANK>,
    problem: &Pooling,
    launch: &Launch,
) -> Launched {
    let [input, out] = bindings(launch, ["input", "out"]);
    entry(launch.client(), input, out, mode(problem), f32::elem_type_native()).map_err(declined)
}

fn backward<const RANK: usize>(
    entry: Backward<RANK>,
    problem: &Pooling,
    launch: &Launch,
) -> Launched {
    // The input's values are not read, so the output stands in for it.
    let [input, gradient, out] = bindings(launch, ["out", "gradient", "out"]);
    entry(launch.client(), input, gradient, out, mode(problem), f32::elem_type_native())
        .map_err(declined)
}

fn check_maxima(survey: &Survey, placement: Placement) {
    let ty = f32::elem_type_native();
    let problems = poolings(survey, Pooled::Max, placement, 2);
    survey.check("pool2d", format!("max-{placement}"), problems, &|problem, launch| {
        skip_narrower(survey, launch, "input", &["out"])?;
        skip_infinities(survey, launch)?;
        forward(pool::pool2d, problem, launch)
    });
    let problems = poolings(survey, Pooled::MaxWithIndices, placement, 2);
    survey.check("pool2d-indices", placement, problems, &|problem, launch| {
        skip_narrower(survey, launch, "input", &["out", "indices"])?;
        skip_infinities(survey, launch)?;
        let [input, out, indices] = bindings(launch, ["input", "out", "indices"]);
        pool::pool2d_with_indices(launch.client(), input, out, indices, mode(problem), ty)
            .map_err(declined)
    });
    let problems = poolings(survey, Pooled::MaxGradient, placement, 2);
    survey.check("pool2d-max-gradient", placement, problems, &|problem, launch| {
        skip_narrower(survey, launch, "input", &["gradient", "indices", "out"])?;
        let [input, gradient, indices, out] =
            bindings(launch, ["input", "gradient", "indices", "out"]);
        pool::pool2d_with_indices_backward(
            launch.client(),
            input,
            gradient,
            indices,
            out,
            mode(problem),
            ty,
            u32::elem_type_native(),
        )
        .map_err(declined)
    });
}

fn check_averages(survey: &Survey, placement: Placement) {
    let problems = poolings(survey, Pooled::Average, placement, 2);
    survey.check("pool2d", format!("average-{placement}"), problems, &|problem, launch| {
        skip_narrower(survey, launch, "input", &["out"])?;
        forward(pool::pool2d, problem, launch)
    });
    let problems = poolings(survey, Pooled::AverageGradient, placement, 2);
    survey.check("pool2d-gradient", placement, problems, &|problem, launch| {
        skip_narrower(survey, launch, "out", &["gradient"])?;
        backward(pool::pool2d_backward, problem, launch)
    });
}

pub fn check(survey: &Survey) {
    for placement in [Placement::Floor, Placement::Ceil] {
        check_maxima(survey, placement);
        check_averages(survey, placement);
    }
    let adaptive = Placement::Adaptive;
    check_averages(survey, adaptive);
    let problems = poolings(survey, Pooled::Average, adaptive, 3);
    survey.check("pool3d", adaptive, problems, &|problem, launch| {
        forward(pool::pool3d, problem, launch)
    });
    let problems = poolings(survey, Pooled::AverageGradient, adaptive, 3);
    survey.check("pool3d-gradient", adaptive, problems, &|problem, launch| {
        backward(pool::pool3d_backward, problem, launch)
    });
}
