//! Convolutions in two dimensions, and their gradients.

use cubek::convolution::{self, AcceleratedTileKind, ConvAlgorithm, ConvolutionArgs};
use cubek::convolution::{
    ConvolutionInputs, DepthwiseStrategy, Strategy, UnitStrategy, UnitTiling,
};
use cubek::matmul::multi_level::{self, routines::TileSizeSelection};
use cubek::std::InputBinding;
use tilecheck::operations::{self, Convolution, Pass};
use tilecheck::problem::{Types, Window};
use tilecheck::reference::{Launch, Layout, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::{elements, input, line_width, viewed};
use crate::survey::{HALF, Launched, Survey, declined};

fn terms(problem: &Convolution) -> usize {
    let positions: usize = problem.output_extents().iter().product();
    let pixels: usize = problem.windows.iter().map(|window| window.input).product();
    let taps: usize = problem.windows.iter().map(|window| window.size).product();
    // A kernel pads the channels to a whole line.
    let channels = problem.groups * problem.inputs.max(4) * problem.outputs.max(4);
    problem.batch * pixels.max(positions) * taps * channels
}

fn convolutions(survey: &Survey, pass: Pass) -> Problems<Sizes<Convolution>> {
    survey.limit(operations::convolution(pass, 2, Types::F32), terms)
}

fn ungrouped(survey: &Survey, pass: Pass) -> Problems<Sizes<Convolution>> {
    convolutions(survey, pass).bounds("groups", 1..=1)
}

/// Makes each input channel a group of its own.
fn make_depthwise(problem: &mut Convolution) {
    problem.outputs = problem.groups;
    problem.groups = problem.inputs;
    problem.inputs = 1;
    problem.has_bias = false;
}

fn arguments(problem: &Convolution) -> ConvolutionArgs<2> {
    let windows = [problem.windows[0], problem.windows[1]];
    ConvolutionArgs {
        stride: windows.map(|window| window.stride),
        padding: windows.map(|window| window.padding),
        dilation: windows.map(|window| window.dilation),
    }
}

fn forward(problem: &Convolution, launch: &Launch) -> ConvolutionInputs {
    ConvolutionInputs::Forward {
        input: input(launch.buffer("input")),
        weight: input(launch.buffer("weights")),
        bias: problem.has_bias.then(|| input(launch.buffer("bias"))),
        out: launch.buffer("out").binding(),
    }
}

fn backward_data(_: &Convolution, launch: &Launch) -> ConvolutionInputs {
    ConvolutionInputs::BackwardData {
        out_grad: input(launch.buffer("gradient")),
        weights: input(launch.buffer("weights")),
        in_grad: launch.buffer("out").binding(),
    }
}

fn backward_weight(_: &Convolution, launch: &Launch) -> ConvolutionInputs {
    ConvolutionInputs::BackwardWeight {
        input: input(launch.buffer("input")),
        out_grad: input(launch.buffer("gradient")),
        weight_grad: launch.buffer("out").binding(),
    }
}

const ALGORITHMS: [ConvAlgorithm; 9] = [
    ConvAlgorithm::SimpleSyncCyclic,
    ConvAlgorithm::SimpleSyncStrided,
    ConvAlgorithm::SimpleSyncTilewise,
    ConvAlgorithm::SimpleAsyncCyclic,
    ConvAlgorithm::SimpleAsyncStrided,
    ConvAlgorithm::SimpleAsyncTma,
    ConvAlgorithm::SpecializedAsyncCyclic,
    ConvAlgorithm::SpecializedAsyncStrided,
    ConvAlgorithm::SpecializedTma,
];

/// These take only rows of whole 16-byte lines.
fn copies_asynchronously(algorithm: ConvAlgorithm) -> bool {
    use ConvAlgorithm::*;
    !matches!(algorithm, SimpleSyncCyclic | SimpleSyncStrided | SimpleSyncTilewise)
}

fn skip_known(survey: &Survey, algorithm: ConvAlgorithm, problem: &Convolution) -> Launched {
    use ConvAlgorithm::*;
    if algorithm == SpecializedTma {
        let is_data_gradient = problem.pass == Pass::InputGradient;
        survey.known("cubek-data-gradient-takes-specialized-tma", is_data_gradient)?;
        survey.known_on_sim("cubek-specialized-tma-asks-an-absent-lane", true)?;
    }
    if matches!(algorithm, SpecializedAsyncCyclic | SpecializedAsyncStrided) {
        survey.known("cubek-specialized-bias-overruns-its-stage", problem.has_bias)?;
        // A data gradient's windows overhang its input even where nothing is padded.
        let overhangs = |window: &Window| {
            let spreads = problem.pass == Pass::InputGradient && window.size * window.stride > 1;
            window.padding > 0 || spreads
        };
        let overhangs = problem.windows.iter().any(overhangs);
        survey.known("cubek-specialized-conv-reads-its-padding", overhangs)?;
    }
    Ok(())
}

/// Whether some side of a weight gradient's product may be a whole number of stages. If none is,
/// every edge is checked. The stage that a strategy infers is not public, so this takes its least.
fn may_have_a_whole_side(strategy: &Strategy, problem: &Convolution) -> bool {
    let positions = problem.batch * problem.output_extents().iter().product::<usize>();
    let taps: usize = problem.windows.iter().map(|window| window.size).product();
    let sides = [problem.outputs, taps * problem.inputs, positions];
    let least = match strategy {
        Strategy::Unit(UnitStrategy::Inferred(_)) => 1,
        Strategy::Unit(_) => 2,
        _ => 8,
    };
    sides.iter().any(|side| side.is_multiple_of(least))
}

/// The problems that an algorithm takes, with a fair share of those that no finding spoils.
fn problems_of(
    survey: &Survey,
    pass: Pass,
    algorithm: ConvAlgorithm,
) -> Problems<Sizes<Convolution>> {
    use ConvAlgorithm::*;
    let mut problems = ungrouped(survey, pass).choice(|p| &mut p.types, [Types::F32, HALF]);
    if pass == Pass::Forward {
        problems = problems.choice(|p| &mut p.has_bias, [false, true]);
    }
    if copies_asynchronously(algorithm) {
        problems = problems.multiple_of("inputs", 4).multiple_of("outputs", 4).fix(|p| {
            if p.types == HALF {
                p.inputs = p.inputs.next_multiple_of(8);
                p.outputs = p.outputs.next_multiple_of(8);
            }
        });
    }
    if matches!(algorithm, SpecializedAsyncCyclic | SpecializedAsyncStrided) {
        problems = problems.fix(|p| {
            if p.windows[0].input % 4 != 0 {
                keep_windows_inside(p);
            }
        });
    }
    if pass == Pass::WeightGradient {
        let line = if copies_asynchronously(algorithm) { 4 } else { 1 };
        problems = problems.fix(move |p| make_half_ragged(p, line));
    }
    problems
}

/// Gives half of the weight gradients odd taps, and channels that are an odd number of lines.
fn make_half_ragged(problem: &mut Convolution, line: usize) {
    if problem.windows[1].input.is_multiple_of(2) {
        return;
    }
    if line > 1 {
        problem.types = Types::F32;
    }
    for channels in [&mut problem.inputs, &mut problem.outputs] {
        *channels = line * ((*channels / line) | 1);
    }
    for window in &mut problem.windows {
        window.size = (window.size - 1) | 1;
    }
}

fn keep_windows_inside(problem: &mut Convolution) {
    for window in &mut problem.windows {
        window.input += 2 * window.padding;
        window.padding = 0;
        if problem.pass == Pass::InputGradient {
            window.size = 1;
            window.stride = 1;
        }
    }
}

/// Checks one pass of `launch_ref`: each algorithm on either kind of tile, and the units' tilings.
fn check_pass(
    survey: &Survey,
    entry: &'static str,
    pass: Pass,
    inputs: fn(&Convolution, &Launch) -> ConvolutionInputs,
) {
    let run = |strategy: &Strategy, problem: &Convolution, launch: &Launch| {
        if pass == Pass::WeightGradient {
            let is_met = may_have_a_whole_side(strategy, problem);
            survey.known("cubek-weight-gradient-checks-the-wrong-edges", is_met)?;
        }
        let inputs = inputs(problem, launch);
        let types = elements(launch.buffer("out"));
        convolution::launch_ref(strategy, launch.client(), inputs, arguments(problem), types)
            .map_err(declined)
    };
    let kinds = [AcceleratedTileKind::Cmma, AcceleratedTileKind::Mma];
    for algorithm in ALGORITHMS {
        let problems = problems_of(survey, pass, algorithm).with(0..kinds.len());
        survey.check(entry, format!("{algorithm:?}"), problems, &|(problem, kind), launch| {
            skip_known(survey, algorithm, problem)?;
            run(&Strategy::Inferred { algorithm, tile_kind: kinds[*kind] }, problem, launch)
        });
    }
    let tilings = [
        UnitStrategy::Inferred(TileSizeSelection::MinTileSize),
        UnitStrategy::Inferred(TileSizeSelection::MaxTileSize),
        UnitStrategy::Fixed(UnitTiling::NARROW),
        UnitStrategy::Fixed(UnitTiling::BALANCED),
        UnitStrategy::Fixed(UnitTiling::WIDE),
        UnitStrategy::Fixed(UnitTiling::DEEP),
        UnitStrategy::Fixed(UnitTiling::TALL),
    ];
    let mut problems = ungrouped(survey, pass);
    if pass == Pass::WeightGradient {
        problems = problems.fix(|p| make_half_ragged(p, 1));
    }
    let problems = problems.with(0..tilings.len());
    survey.check(entry, "Unit", problems, &|(problem, tiling), launch| {
        run(&Strategy::Unit(tilings[*tiling]), problem, launch)
    });
}

fn check_direct(survey: &Survey) {
    survey.check("conv-Direct", "f32", convolutions(survey, Pass::Forward), &|problem, launch| {
        let [input, weights, bias, out] =
            ["input", "weights", "bias", "out"].map(|name| launch.buffer(name));
        let has_strided_channels = [input, weights].iter().any(|each| each.strides()[3] != 1);
        survey.known("cubek-direct-conv-ignores-channel-stride", has_strided_channels)?;
        let is_narrower = line_width(input) < line_width(weights);
        survey.known("cubek-direct-conv-lines-from-weights", is_narrower)?;
        let tensors = convolution::DirectTensors {
            input: input.binding(),
            weight: weights.binding(),
            bias: Some(bias.binding()),
            out: out.binding(),
        };
        let (arguments, ty) = (arguments(problem), out.element());
        convolution::launch_direct(launch.client(), tensors, arguments, problem.groups, ty)
            .map_err(declined)
    });
}

fn check_depthwise(survey: &Survey) {
    let problems = convolutions(survey, Pass::Forward).bounds("groups", 1..=1).fix(make_depthwise);
    survey.check("conv-Depthwise", "Routine", problems, &|problem, launch| {
        let [input, weight, out] =
            ["input", "weights", "out"].map(|name| launch.buffer(name).binding());
        convolution::launch_depthwise(
            launch.client(),
            convolution::DepthwiseTensors { input, weight, out },
            arguments(problem),
            problem.groups,
            launch.buffer("out").element(),
            DepthwiseStrategy::Routine,
        )
        .map_err(declined)
    });
    let problems = convolutions(survey, Pass::WeightGradient).fix(make_depthwise);
    survey.check("conv-depthwise-weight", "f32", problems, &|problem, launch| {
        let [input, out_grad, weight_grad] =
            ["input", "gradient", "out"].map(|name| launch.buffer(name).binding());
        convolution::launch_depthwise_weight_backward(
            launch.client(),
            convolution::DepthwiseWeightBackwardTensors { input, out_grad, weight_grad },
            arguments(problem),
            problem.groups,
            launch.buffer("out").element(),
        )
        .map_err(declined)
    });
}

/// Gathers the windows, and makes a convolution of them with the naive matmul.
fn check_im2col(survey: &Survey) {
    let problems = ungrouped(survey, Pass::Forward)
        .fix(|p| p.has_bias = false)
        .layouts_of("weights", &[Layout::RowMajor])
        .layouts_of("out", &[Layout::RowMajor]);
    survey.check("conv-im2col", "f32", problems, &|problem, launch| {
        let [images, weights, out] = ["input", "weights", "out"].map(|name| launch.buffer(name));
        let positions = [out.shape()[1], out.shape()[2]];
        let taps = [weights.shape()[1], weights.shape()[2]];
        let rows = problem.batch * positions[0] * positions[1];
        let terms = taps[0] * taps[1] * problem.inputs;
        let columns = launch.workspace::<f32>(&[rows, terms]);
        let tensors =
            convolution::Im2colTensors { input: images.binding(), columns: columns.binding() };
        let (client, ty) = (launch.client(), out.element());
        convolution::launch_im2col(client, tensors, positions, taps, arguments(problem), ty)
            .map_err(declined)?;

        let filters = viewed(weights.binding(), &[terms, problem.outputs], &[1, terms]);
        cubek::matmul::launch::launch_ref(
            &multi_level::Strategy::Naive.into(),
            client,
            input(&columns),
            InputBinding::new(filters, ty),
            viewed(out.binding(), &[rows, problem.outputs], &[problem.outputs, 1]),
            &mut elements(out),
        )
        .map_err(declined)
    });
}

pub fn check(survey: &Survey) {
    check_pass(survey, "conv-forward", Pass::Forward, forward);
    check_pass(survey, "conv-data", Pass::InputGradient, backward_data);
    check_pass(survey, "conv-weight", Pass::WeightGradient, backward_weight);
    check_direct(survey);
    check_depthwise(survey);
    check_im2col(survey);
}
