//! Resizes of images, and their gradients.

use cubek::interpolate::definition::{InterpolateForwardProblem, get_transform, mode_properties};
use cubek::interpolate::definition::{InterpolateMode, InterpolateOptions, NearestMode};
use cubek::interpolate::{InputStage, InterpolateBlueprint, InterpolateStrategy};
use cubek::interpolate::{interpolate, interpolate_backward};
use cubek::std::selector::divisor_at_most;
use tilecheck::operations::{self, Interpolation, Resize};
use tilecheck::problem::Types;
use tilecheck::reference::{Launch, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::line_width;
use crate::filters;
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

/// The rows, columns and channels of the output that one cube writes, as cubek works them out.
fn tile(blueprint: &InterpolateBlueprint, channels: usize, plane: usize) -> [usize; 3] {
    let block = blueprint.channel_block.unwrap_or_else(|| divisor_at_most(channels, 4));
    // A plane's size is a power of two.
    let across_channels = plane.min(1 << channels.div_ceil(block).trailing_zeros());
    [
        blueprint.planes_per_cube * blueprint.rows_per_plane,
        blueprint.cols_per_unit * plane / across_channels,
        block * across_channels,
    ]
}

fn skip_known(
    survey: &Survey,
    strategy: InterpolateStrategy,
    problem: &Resize,
    mode: InterpolateMode,
    launch: &Launch,
) -> Launched {
    let hardware = &launch.client().properties().hardware;
    let forward = InterpolateForwardProblem::from_input_output_shapes(
        &launch.buffer("input").shape().into(),
        &problem.output,
        options(problem, mode),
    );
    let blueprint = strategy.blueprint(hardware, &forward);
    let tile = tile(&blueprint, problem.channels, hardware.plane_size_max as usize);
    let extents = [problem.output[0], problem.output[1], problem.channels];

    let is_unmasked = stays_inside(problem, mode, 0) && stays_inside(problem, mode, 1);
    let is_ragged = (0..3).any(|axis| !extents[axis].is_multiple_of(tile[axis]));
    survey.known("cubek-resize-surplus-reads-unmasked", is_unmasked && is_ragged)?;

    // Every position then reads the same taps, and the launcher takes those to tile the input.
    let stands_still = problem.aligns_corners && problem.input.contains(&1);
    survey.known("zero-boundary-dropped", stands_still)?;

    if blueprint.input_residence != InputStage::Smem {
        return Ok(());
    }
    let is_under_a_tile = (0..2).any(|axis| extents[axis] < tile[axis]);
    let window = problem.input.map(|extent| extent + mode_properties(mode).taps);
    let bytes = size_of::<f32>() * problem.batch * window[0] * window[1] * tile[2];
    let is_met = is_under_a_tile || is_unmasked || bytes > hardware.max_shared_memory_size;
    survey.known("cubek-resize-stages-the-whole-image", is_met)?;
    survey.known("stage-reads-its-widest-window", is_unmasked)?;
    let width = ["input", "out"].map(|name| line_width(launch.buffer(name))).into_iter().min();
    survey.known("cubek-resize-pads-a-lined-input", width == Some(2))
}

/// Leaves a third of the outputs as they are, makes a third larger than a cube's tile, and makes a
/// third whole tiles.
fn vary_output(problem: &mut Resize) {
    let [rows, columns] = problem.output;
    match problem.input[0] % 3 {
        1 => problem.output = [rows % 8 + 4, columns + 64],
        2 => {
            problem.output = [4 * (rows % 2 + 1), 64 * (columns % 2 + 1)];
            problem.channels = problem.channels.next_multiple_of(4);
        }
        _ => {}
    }
}

fn check_forward(
    survey: &Survey,
    filter: &str,
    mode: InterpolateMode,
    problems: Problems<Sizes<Resize>>,
) {
    let forced = |stage| InterpolateBlueprint::new(stage, 2, 2, 2).with_channel_block(4);
    let strategies = [
        ("Throughput", InterpolateStrategy::MaximizeThroughput),
        ("Latency", InterpolateStrategy::MinimizeLatency),
        ("ForcedInPlace", InterpolateStrategy::Forced(forced(InputStage::InPlace))),
        ("ForcedStaged", InterpolateStrategy::Forced(forced(InputStage::Smem))),
    ];
    for (name, strategy) in strategies {
        let problems = problems.clone().fix(vary_output);
        survey.check("resize", format!("{filter}-{name}"), problems, &|problem, launch| {
            skip_known(survey, strategy, problem, mode, launch)?;
            let [input, out] = ["input", "out"].map(|name| launch.buffer(name));
            let (options, ty) = (options(problem, mode), out.element());
            interpolate(launch.client(), input.binding(), out.binding(), options, strategy, ty)
                .map_err(declined)
        });
    }
}

fn check_backward(survey: &Survey, interpolation: Interpolation, mode: InterpolateMode) {
    let problems =
        Problems::new(resizes(survey, interpolation).strategy().clone(), filters::gradient);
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
    let [nearest, linear, cubic] =
        [Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic]
            .map(|interpolation| resizes(survey, interpolation));
    let centred = Problems::new(nearest.strategy().clone(), filters::nearest_to_the_centre);
    let lanczos = Problems::new(cubic.strategy().clone(), filters::lanczos);
    check_forward(survey, "nearest", NEAREST, nearest);
    check_forward(survey, "centred", InterpolateMode::Nearest(NearestMode::Exact), centred);
    check_forward(survey, "linear", InterpolateMode::Bilinear, linear);
    check_forward(survey, "cubic", InterpolateMode::Bicubic, cubic);
    check_forward(survey, "lanczos", InterpolateMode::Lanczos3, lanczos);
    check_backward(survey, Interpolation::Nearest, NEAREST);
    check_backward(survey, Interpolation::Linear, InterpolateMode::Bilinear);
}
