//! Resizes of images, and their gradients.

use cubek::interpolate::definition::{InterpolateForwardProblem, get_transform, mode_properties};
use cubek::interpolate::definition::{InterpolateMode, InterpolateOptions, NearestMode};
use cubek::interpolate::{InputStage, InterpolateBlueprint, InterpolateStrategy};
use cubek::interpolate::{interpolate, interpolate_backward};
use tilecheck::ndarray::Array4;
use tilecheck::operations::{self, Interpolation, Resize};
use tilecheck::problem::Types;
use tilecheck::reference::{Accuracy, Launch, Problems, Reference};
use tilecheck::strategy::Sizes;

use crate::buffers::line_width;
use crate::survey::{Launched, Survey, declined};

const NEAREST: InterpolateMode = InterpolateMode::Nearest(NearestMode::Floor);

fn resizes(survey: &Survey, interpolation: Interpolation) -> Problems<Sizes<Resize>> {
    let problems = operations::resize(interpolation, Types::F32).bounds("channels", 1..=8);
    survey.limit(problems, |p| {
        let pixels = p.input[0].max(p.output[0]) * p.input[1].max(p.output[1]);
        4 * p.batch * p.channels * pixels
    })
}

fn options(problem: &Resize, mode: InterpolateMode) -> InterpolateOptions {
    InterpolateOptions::new(mode).with_align_corners(problem.aligns_corners)
}

/// Whether no tap of any position along an axis falls outside the input.
fn stays_inside(problem: &Resize, mode: InterpolateMode, axis: usize) -> bool {
    let (input, output) = (problem.input[axis], problem.output[axis]);
    let map = get_transform(input, output, options(problem, mode));
    let pixel = |position: usize| {
        let scaled = (position * map.scale_numerator) as f64 / map.scale_denominator as f64;
        (scaled + map.offset_numerator as f64 / map.offset_denominator as f64).floor()
    };
    let taps = mode_properties(mode).taps;
    pixel(0) >= ((taps - 1) / 2) as f64 && pixel(output - 1) + ((taps / 2) as f64) < input as f64
}

fn skip_known(
    survey: &Survey,
    strategy: InterpolateStrategy,
    problem: &Resize,
    mode: InterpolateMode,
    launch: &Launch,
) -> Launched {
    let is_unmasked = stays_inside(problem, mode, 0) && stays_inside(problem, mode, 1);
    survey.known("cubek-resize-surplus-reads-unmasked", is_unmasked)?;

    // Every position then reads the same taps, and the launcher takes those to tile the input.
    let stands_still = problem.aligns_corners && problem.input.contains(&1);
    survey.known("zero-boundary-dropped", stands_still)?;

    let hardware = &launch.client().properties().hardware;
    let forward = InterpolateForwardProblem::from_input_output_shapes(
        &launch.buffer("input").shape().into(),
        &problem.output,
        options(problem, mode),
    );
    let blueprint = strategy.blueprint(hardware, &forward);
    let rows = blueprint.planes_per_cube * blueprint.rows_per_plane;
    let most_columns = blueprint.cols_per_unit * hardware.plane_size_max as usize;
    let is_under_a_tile = problem.output[0] < rows || problem.output[1] < most_columns;
    let is_staged = blueprint.input_residence == InputStage::Smem;
    survey.known("ragged-tile-reads-past-its-stage", is_staged && is_under_a_tile)
}

fn check_forward(survey: &Survey, interpolation: Interpolation, mode: InterpolateMode) {
    let forced = |stage| InterpolateBlueprint::new(stage, 2, 2, 2).with_channel_block(4);
    let strategies = [
        ("Throughput", InterpolateStrategy::MaximizeThroughput),
        ("Latency", InterpolateStrategy::MinimizeLatency),
        ("ForcedInPlace", InterpolateStrategy::Forced(forced(InputStage::InPlace))),
        ("ForcedStaged", InterpolateStrategy::Forced(forced(InputStage::Smem))),
    ];
    for (name, strategy) in strategies {
        // Some outputs are made wider and taller than a cube's tile.
        let problems = resizes(survey, interpolation).fix(|p| {
            if p.input[0] % 2 == 1 {
                p.output = [p.output[0] % 8 + 8, p.output[1] + 64];
            }
        });
        survey.check("resize", format!("{interpolation}-{name}"), problems, &|problem, launch| {
            skip_known(survey, strategy, problem, mode, launch)?;
            let [input, out] = ["input", "out"].map(|name| launch.buffer(name));
            let (options, ty) = (options(problem, mode), out.element());
            interpolate(launch.client(), input.binding(), out.binding(), options, strategy, ty)
                .map_err(declined)
        });
    }
}

/// The pixels that one position along an axis reads, with their weights.
fn taps(problem: &Resize, axis: usize, position: usize) -> Vec<(usize, f64)> {
    let (input, output) = (problem.input[axis], problem.output[axis]);
    if problem.interpolation == Interpolation::Nearest {
        return vec![(position * input / output, 1.0)];
    }
    let place = if problem.aligns_corners {
        (position * (input - 1)) as f64 / (output - 1).max(1) as f64
    } else {
        ((position as f64 + 0.5) * input as f64 / output as f64 - 0.5).max(0.0)
    };
    let pixel = |offset: usize| (place as usize + offset).min(input - 1);
    vec![(pixel(0), 1.0 - place.fract()), (pixel(1), place.fract())]
}

/// The gradient of a nearest or a linear resize's input. No built-in problem states it.
fn gradient(problem: &Resize, reference: &mut Reference) {
    let Resize { batch, channels, input, output, .. } = *problem;
    let gradient = reference.input::<f32>("gradient").integers(-7..=7);
    let gradient = gradient.draw([batch, output[0], output[1], channels]);
    let mut out = Array4::<f64>::zeros([batch, input[0], input[1], channels]);
    let mut magnitudes = out.clone();
    for ((image, y, x, channel), value) in gradient.indexed_iter() {
        for (row, row_weight) in taps(problem, 0, y) {
            for (column, column_weight) in taps(problem, 1, x) {
                out[[image, row, column, channel]] += value * row_weight * column_weight;
                magnitudes[[image, row, column, channel]] += value.abs();
            }
        }
    }
    let accuracy = if problem.interpolation == Interpolation::Nearest {
        Accuracy::exact_value()
    } else {
        Accuracy::relative_to(1e-5, &magnitudes)
    };
    reference.output::<f32>("out", &out, accuracy);
}

fn check_backward(survey: &Survey, interpolation: Interpolation, mode: InterpolateMode) {
    let problems = Problems::new(resizes(survey, interpolation).strategy().clone(), gradient);
    survey.check("resize-gradient", interpolation, problems, &|problem, launch| {
        let [gradient, out] = ["gradient", "out"].map(|name| launch.buffer(name));
        if interpolation == Interpolation::Nearest {
            let is_narrower = line_width(out) < line_width(gradient);
            survey.known("cubek-nearest-gradient-lines-from-one-side", is_narrower)?;
            let is_inexact = |axis: usize| problem.input[axis] * problem.output[axis] > 1 << 23;
            survey
                .known("cubek-nearest-gradient-counts-in-floats", is_inexact(0) || is_inexact(1))?;
        }
        // Only the input's shape is read.
        let input = launch.workspace::<f32>(out.shape());
        interpolate_backward(
            launch.client(),
            input.binding(),
            gradient.binding(),
            out.binding(),
            options(problem, mode),
            out.element(),
        )
        .map_err(declined)
    });
}

pub fn check(survey: &Survey) {
    check_forward(survey, Interpolation::Nearest, NEAREST);
    check_forward(survey, Interpolation::Linear, InterpolateMode::Bilinear);
    check_forward(survey, Interpolation::Cubic, InterpolateMode::Bicubic);
    check_backward(survey, Interpolation::Nearest, NEAREST);
    check_backward(survey, Interpolation::Linear, InterpolateMode::Bilinear);
}
