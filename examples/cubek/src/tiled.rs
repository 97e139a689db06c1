//! The matmul routines that are built on the tile DSL, at the settings that each lists.

use std::ops::Range;

use cubek::matmul::kernels::tensor::StoredTensor;
use cubek::matmul::kernels::*;
use cubek::microkernel::matmul::cube::{CubeStagedDelivery, MatmulCubeWrite};
use cubek::microkernel::matmul::{MatmulMicrokernel, MatmulRowsKind};
use cubek::std::Hardware;
use tilecheck::operations::Matmul;
use tilecheck::problem::Types;
use tilecheck::reference::{Launch, Layout, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::plain;
use crate::epilogue;
use crate::matmul::products;
use crate::survey::{HALF, Launched, Survey, planes_vary};

/// A drawn number, which picks one of a routine's settings.
pub const PICKS: Range<usize> = 0..720;

/// The skips that hold for a routine however it stores.
pub fn skip_known(
    survey: &Survey,
    name: &str,
    write: MatmulCubeWrite,
    problem: &Matmul,
    launch: &Launch,
) -> Launched {
    let is_met = name == "PlaneFragment" && planes_vary(launch);
    survey.known("cubek-plane-fragment-syncs-part-of-its-units", is_met)?;
    let is_by_columns = launch.buffer("rhs").strides()[1] == 1;
    let is_met =
        name == "CubeStaged" && is_by_columns && problem.batch == 1 && problem.types == HALF;
    survey.known("cubek-tma-matmul-panics-on-a-batch-of-one", is_met)?;
    let is_met = write != MatmulCubeWrite::Replace && problem.types == Types::F32;
    survey.known("cubek-hypercube-matmul-never-runs-in-f32", is_met)
}

fn check_routine<M: MatmulMicrokernel, SM, R: MatmulRoutine<M, SM>>(
    survey: &Survey,
    name: &str,
    routine: R,
    settings: fn(&R, &Hardware) -> Vec<R::Settings>,
    problems: Problems<Sizes<Matmul>>,
) {
    survey.check("routine", name, problems.with(PICKS), &|&(ref problem, pick), launch| {
        let is_strided = launch.buffer("out").strides()[2] != 1;
        let holds_rows_whole = M::ROWS_KIND != MatmulRowsKind::Tiled;
        survey
            .known("cubek-few-rows-matmul-panics-on-its-output", holds_rows_whole && is_strided)?;
        skip_known(survey, name, R::WRITE, problem, launch)?;

        let client = launch.client();
        let hardware = Hardware::from_client(client);
        survey.at_some_setting(&settings(&routine, &hardware), pick, |setting| {
            let [lhs, rhs] =
                ["lhs", "rhs"].map(|name| StoredTensor::Plain(plain(launch.buffer(name))));
            routine.launch_into(&hardware, client, lhs, rhs, plain(launch.buffer("out")), setting)
        })
    });
}

/// Each routine stores through `launch_into`, and then through an epilogue.
fn check_both<M: MatmulMicrokernel, SM, R: MatmulRoutine<M, SM> + Copy>(
    survey: &Survey,
    name: &str,
    routine: R,
    problems: Problems<Sizes<Matmul>>,
) {
    check_routine(survey, name, routine, R::settings, problems.clone());
    if R::WRITE.takes_sink() {
        epilogue::check_routine(survey, name, routine, problems);
    }
}

/// The last arrival's listed settings, with its stages filled by asynchronous copies and by TMA.
fn asynchronous(
    routine: &HypercubeLastArrivalMatmulRoutine,
    hardware: &Hardware,
) -> Vec<HypercubeLastArrivalMatmulRoutineSettings> {
    let mut settings = Vec::new();
    for mut setting in cubek::std::routine::Routine::settings(routine, hardware) {
        for delivery in [CubeStagedDelivery::AsyncCopy, CubeStagedDelivery::Tma] {
            setting.microkernel.cube.fill.delivery = delivery;
            settings.push(setting);
        }
    }
    settings
}

pub fn check(survey: &Survey) {
    let any = || products(survey);
    // These routines hold every row at once, against one matrix.
    let few_rows = || any().bounds("m", 1..=8).bounds("batch", 1..=1);
    let by_columns = few_rows()
        .fix(|p| p.k = 256 * (p.k % 4 + 1))
        .layouts_of("lhs", &[Layout::RowMajor, Layout::Pitched])
        .layouts_of("rhs", &[Layout::Transposed]);
    check_both(survey, "UnitRegisters", UnitRegistersMatmulRoutine, any());
    check_both(survey, "UnitWholeK", UnitWholeKMatmulRoutine, few_rows());
    check_both(survey, "PlaneShuffle", PlaneShuffleMatmulRoutine, few_rows());
    check_both(survey, "PlaneFragment", PlaneFragmentMatmulRoutine, any());
    check_both(survey, "CubeShuffle", CubeShuffleMatmulRoutine, by_columns);
    check_both(survey, "CubeStaged", CubeStagedMatmulRoutine, any());
    check_both(survey, "HypercubeRelay", HypercubeRelayMatmulRoutine, any());
    check_both(survey, "HypercubeLastArrival", HypercubeLastArrivalMatmulRoutine, any());
    let aligned = any().multiple_of("n", 8).multiple_of("k", 8).fix(|p| p.types = HALF);
    let aligned = aligned.layouts(&[Layout::RowMajor]);
    let routine = HypercubeLastArrivalMatmulRoutine;
    check_routine(survey, "AsynchronousLastArrival", routine, asynchronous, aligned);
}
