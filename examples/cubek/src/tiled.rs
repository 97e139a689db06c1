//! The matmul routines that are built on the tile DSL, at the settings that each lists.

use std::ops::Range;

use cubek::matmul::kernels::tensor::StoredTensor;
use cubek::matmul::kernels::*;
use cubek::microkernel::matmul::cube::MatmulCubeWrite;
use cubek::microkernel::matmul::{MatmulMicrokernel, MatmulRowsKind};
use cubek::std::Hardware;
use tilecheck::operations::Matmul;
use tilecheck::problem::Types;
use tilecheck::reference::{Layout, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::plain;
use crate::matmul::products;
use crate::survey::Survey;

/// A drawn number, which picks one of a routine's settings.
pub const PICKS: Range<usize> = 0..720;

fn check_routine<M: MatmulMicrokernel, SM, R: MatmulRoutine<M, SM>>(
    survey: &Survey,
    name: &str,
    routine: R,
    problems: Problems<Sizes<Matmul>>,
) {
    survey.check("routine", name, problems.with(PICKS), &|&(ref problem, pick), launch| {
        let is_strided = launch.buffer("out").strides()[2] != 1;
        let holds_rows_whole = M::ROWS_KIND != MatmulRowsKind::Tiled;
        survey
            .known("cubek-few-rows-matmul-panics-on-its-output", holds_rows_whole && is_strided)?;
        let is_hypercube = R::WRITE != MatmulCubeWrite::Replace;
        let is_f32 = problem.types == Types::F32;
        survey.known("cubek-hypercube-matmul-never-runs-in-f32", is_hypercube && is_f32)?;

        let client = launch.client();
        let hardware = Hardware::from_client(client);
        survey.at_some_setting(&routine.settings(&hardware), pick, |setting| {
            let [lhs, rhs] =
                ["lhs", "rhs"].map(|name| StoredTensor::Plain(plain(launch.buffer(name))));
            routine.launch_into(&hardware, client, lhs, rhs, plain(launch.buffer("out")), setting)
        })
    });
}

pub fn check(survey: &Survey) {
    let any = || products(survey);
    // These routines hold every row at once, against one matrix.
    let few_rows = || any().bounds("m", 1..=8).bounds("batch", 1..=1);
    let by_columns = few_rows().multiple_of("k", 8).layouts_of("rhs", &[Layout::Transposed]);
    check_routine(survey, "UnitRegisters", UnitRegistersMatmulRoutine, any());
    check_routine(survey, "UnitWholeK", UnitWholeKMatmulRoutine, few_rows());
    check_routine(survey, "PlaneShuffle", PlaneShuffleMatmulRoutine, few_rows());
    check_routine(survey, "PlaneFragment", PlaneFragmentMatmulRoutine, any());
    check_routine(survey, "CubeShuffle", CubeShuffleMatmulRoutine, by_columns);
    check_routine(survey, "CubeStaged", CubeStagedMatmulRoutine, any());
    check_routine(survey, "HypercubeRelay", HypercubeRelayMatmulRoutine, any());
    check_routine(survey, "HypercubeLastArrival", HypercubeLastArrivalMatmulRoutine, any());
}
