//! Products whose weights are packed in words, under block scales.

use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubek::matmul::kernels::tensor::{PackedTensor, StoredTensor, WordsLaid};
use cubek::matmul::kernels::*;
use cubek::matmul::launch::launch_ref;
use cubek::matmul::multi_level::Strategy;
use cubek::microkernel::matmul::MatmulMicrokernel;
use cubek::std::layout::stored::Operand;
use cubek::std::matmul_axes::{K, N};
use cubek::std::routine::Routine;
use cubek::std::{Hardware, InputBinding};
use tilecheck::operations::{self, Packed, ScaledMatmul};
use tilecheck::problem::Types;
use tilecheck::reference::{Layout, Problems};
use tilecheck::strategy::Sizes;
use tilecheck::{Declined, Type};

use crate::buffers::{elements, input, plain};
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

fn check_strategy(survey: &Survey, name: &str, strategy: Strategy, types: Types) {
    let is_gemm = matches!(strategy, Strategy::Gemm(_));
    let strategy = strategy.into();
    survey.check("quantized", name, products(survey, types), &|problem, launch| {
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

fn check_routine<M: MatmulMicrokernel, SM, R: MatmulRoutine<M, SM>>(
    survey: &Survey,
    name: &str,
    routine: R,
    settings: fn(&R, &Hardware) -> Vec<R::Settings>,
    problems: Problems<Sizes<ScaledMatmul>>,
) {
    let problems = problems.layouts_of("out", &[Layout::RowMajor]).with(PICKS);
    survey.check("packed", name, problems, &|(problem, pick), launch| {
        let [lhs, weights, scales, out] =
            ["lhs", "weights", "scales", "out"].map(|name| plain(launch.buffer(name)));
        let scheme = scheme(problem)?;
        let operand = Operand::of_scheme(&scheme, K, [N, K])
            .ok_or_else(|| Declined::new("the scheme makes no operand"))?;
        let axes = [(N, problem.n), (K, problem.k)];
        let rhs =
            PackedTensor::new(weights, WordsLaid::InRows, scales, None, scheme, operand, axes);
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
    check_strategy(survey, "Naive", Strategy::Naive, Types::F32);
    check_strategy(survey, "SimpleUnit", Strategy::SimpleUnit(Default::default()), Types::F32);
    check_strategy(survey, "Gemm", Strategy::Gemm(Default::default()), Types::F32);
    let cmma = Strategy::SimpleCyclicCmma(Default::default());
    check_strategy(survey, "SimpleCyclicCmma", cmma, HALF);

    let few_rows = || products(survey, Types::F32).bounds("m", 1..=8);
    let halves = || products(survey, HALF);
    check_routine(
        survey,
        "PlaneShuffle",
        PlaneShuffleMatmulRoutine,
        |routine, _| routine.packed_settings(),
        few_rows(),
    );
    check_routine(
        survey,
        "CubeShuffle",
        CubeShuffleMatmulRoutine,
        CubeShuffleMatmulRoutine::packed_settings,
        halves().bounds("m", 1..=8),
    );
    check_routine(
        survey,
        "CubeTileGroup",
        CubeTileGroupMatmulRoutine,
        CubeTileGroupMatmulRoutine::settings,
        halves().bounds("m", 1..=8),
    );
    check_routine(
        survey,
        "CubeStaged",
        CubeStagedMatmulRoutine,
        CubeStagedMatmulRoutine::packed_settings,
        halves(),
    );
    check_routine(
        survey,
        "HypercubeLastArrival",
        HypercubeLastArrivalMatmulRoutine,
        HypercubeLastArrivalMatmulRoutine::packed_settings,
        halves(),
    );
}
