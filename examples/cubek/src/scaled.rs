//! Products whose weights are packed in words, under block scales.

use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubek::matmul::kernels::tensor::{PackedTensor, StoredTensor, WordsLaid};
use cubek::matmul::kernels::*;
use cubek::matmul::launch::launch_ref;
use cubek::matmul::multi_level::Strategy;
use cubek::microkernel::matmul::MatmulMicrokernel;
use cubek::microkernel::matmul::cube::CubeStagedDelivery;
use cubek::std::matmul_axes::{K, N};
use cubek::std::{Hardware, InputBinding};
use tilecheck::operations::{self, Packed, ScaledMatmul};
use tilecheck::problem::Types;
use tilecheck::reference::{Launch, Layout, Problems};
use tilecheck::strategy::Sizes;
use tilecheck::{Declined, Type};

use crate::buffers::{elements, input, plain};
use crate::quantisation::operand;
use crate::survey::{HALF, Survey, declined};
use crate::tiled::PICKS;

/// A row of f16 scales must be whole words, so `k` is an even number of blocks. Tensor cores round
/// f32 inputs to tf32, which these problems' bounds do not allow, so they are given only f16.
fn products(survey: &Survey, types: Types) -> Problems<Sizes<ScaledMatmul>> {
    let problems = operations::scaled_matmul(Packed::I8, types)
        .choice(|p| &mut p.packed, [Packed::I8, Packed::I4, Packed::E4m3, Packed::E2m1])
        .fix(|p| p.k = 64 * (p.k / 32 % 8 + 1))
        .layouts_of("weights", &[Layout::RowMajor])
        .layouts_of("scales", &[Layout::RowMajor]);
    survey.limit(problems, |p| p.m * p.n * p.k)
}

fn scheme(problem: &ScaledMatmul) -> Result<QuantScheme, Declined> {
    let value = match problem.packed {
        Packed::I8 => QuantValue::Q8F,
        Packed::I4 => QuantValue::Q4F,
        Packed::E4m3 => QuantValue::E4M3,
        Packed::E2m1 => QuantValue::E2M1,
        other => return Err(Declined::new(format!("no scheme is known for {other}"))),
    };
    let scales = if problem.types.input == Type::F16 { ScaleDtype::F16 } else { ScaleDtype::F32 };
    let scheme = QuantScheme::default().with_value(value).with_store(QuantStore::PackedU32(0));
    Ok(scheme.per_block([1, problem.block as u8], scales))
}

fn check_strategy(
    survey: &Survey,
    name: &str,
    strategy: Strategy,
    problems: Problems<Sizes<ScaledMatmul>>,
) {
    let is_gemm = matches!(strategy, Strategy::Gemm(_));
    let strategy = strategy.into();
    survey.check("quantized", name, problems, &|problem, launch| {
        let [lhs, weights, scales, out] =
            ["lhs", "weights", "scales", "out"].map(|name| launch.buffer(name));
        survey.known("cubek-gemm-panics-on-packed-weights", is_gemm)?;
        let mut rhs = InputBinding::quantized(
            weights.binding(),
            scales.binding(),
            [problem.n, problem.k].into(),
            scheme(problem)?,
            weights.element(),
            scales.element(),
        );
        rhs.swap_dims(0, 1);
        launch_ref(&strategy, launch.client(), input(lhs), rhs, out.binding(), &mut elements(out))
            .map_err(declined)
    });
}

/// The buffers `weights` and `scales`, as the tiled routines take them.
fn packed_weights(problem: &ScaledMatmul, launch: &Launch) -> Result<PackedTensor, Declined> {
    let [weights, scales] = ["weights", "scales"].map(|name| plain(launch.buffer(name)));
    let scheme = scheme(problem)?;
    let operand = operand(&scheme, [N, K])?;
    let axes = [(N, problem.n), (K, problem.k)];
    Ok(PackedTensor::new(weights, WordsLaid::InRows, scales, None, scheme, operand, axes))
}

fn check_routine<M: MatmulMicrokernel, SM, R: MatmulRoutine<M, SM>>(
    survey: &Survey,
    name: &str,
    routine: R,
    settings: impl Fn(&R, &Hardware) -> Vec<R::Settings>,
    problems: Problems<Sizes<ScaledMatmul>>,
) {
    let problems = problems.layouts_of("out", &[Layout::RowMajor]).with(PICKS);
    survey.check("packed", name, problems, &|(problem, pick), launch| {
        let [lhs, out] = ["lhs", "out"].map(|name| plain(launch.buffer(name)));
        let has_surplus_rows = name == "PlaneShuffle" && !problem.m.is_power_of_two();
        survey.known("cubek-packed-shuffle-overruns-its-rows", has_surplus_rows)?;
        let may_decode = name == "CubeShuffle" && problem.packed == Packed::E2m1;
        survey.known("cubek-fp4-fragments-take-any-scales", may_decode)?;
        let rhs = packed_weights(problem, launch)?;
        let client = launch.client();
        let hardware = Hardware::from_client(client);
        survey.at_some_setting(&settings(&routine, &hardware), *pick, |setting| {
            let lhs = StoredTensor::Plain(lhs.clone());
            let rhs = StoredTensor::Packed(rhs.clone());
            routine.launch_into(&hardware, client, lhs, rhs, out.clone(), setting)
        })
    });
}

pub fn check(survey: &Survey) {
    let singles = || products(survey, Types::F32);
    let halves = || products(survey, HALF);
    // A block must hold a whole line of words.
    let long_blocks = singles().fix(|p| p.block = 64 * (p.block % 32 / 16 + 1)).multiple_of("n", 2);
    let long_blocks = long_blocks.fix(|p| p.k = p.k.next_multiple_of(p.block));
    check_strategy(survey, "Naive", Strategy::Naive, long_blocks);
    check_strategy(survey, "SimpleUnit", Strategy::SimpleUnit(Default::default()), singles());
    check_strategy(survey, "Gemm", Strategy::Gemm(Default::default()), singles());
    let cmma = Strategy::SimpleCyclicCmma(Default::default());
    check_strategy(survey, "SimpleCyclicCmma", cmma, halves());

    check_routine(
        survey,
        "PlaneShuffle",
        PlaneShuffleMatmulRoutine,
        |routine, _| routine.packed_settings(),
        singles().bounds("m", 1..=8),
    );
    // Its planes must take two turns along `k`.
    let deep = halves().bounds("m", 1..=2).fix(|p| {
        p.k = 2048;
        p.n = 4 * (p.n % 3 + 1);
    });
    let settings = CubeShuffleMatmulRoutine::packed_settings;
    check_routine(survey, "CubeShuffle", CubeShuffleMatmulRoutine, settings, deep);
    let settings = CubeStagedMatmulRoutine::packed_settings;
    check_routine(survey, "CubeStaged", CubeStagedMatmulRoutine, settings, halves());
    let routine = HypercubeLastArrivalMatmulRoutine;
    let settings = |routine: &HypercubeLastArrivalMatmulRoutine, hardware: &Hardware| {
        let mut settings = routine.packed_settings(hardware);
        // The microkernel does not pass on how its cubes read scales, which only these settings change.
        settings.retain(|setting| {
            let is_met = setting.microkernel.cube.fill.delivery != CubeStagedDelivery::Copy;
            survey.known("cubek-hypercube-matmul-never-runs-in-f32", is_met).is_ok()
        });
        settings
    };
    check_routine(survey, "HypercubeLastArrival", routine, settings, halves());
}
