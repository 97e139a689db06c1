//! The products of a mixture of experts, which read a table: routed, M-grouped and K-grouped.

use cubek::matmul::kernels::indexed::k_grouped::{self, KGroupedMatmulTensors};
use cubek::matmul::kernels::indexed::m_grouped::{MGroupedMatmulTensors, MGroupedSettings};
use cubek::matmul::kernels::indexed::routed::RoutedMatmulTensors;
use cubek::matmul::kernels::indexed::stack::SlabAxis;
use cubek::matmul::kernels::tensor::{PlainTensor, StoredTensor};
use cubek::matmul::kernels::*;
use cubek::microkernel::matmul::MatmulMicrokernel;
use cubek::std::Hardware;
use tilecheck::ndarray::{Array2, s};
use tilecheck::operations::{self, RoutedMatmul, Table};
use tilecheck::problem::Types;
use tilecheck::reference::{Accuracy, Launch, Layout, Problems, Reference};
use tilecheck::strategy::Sizes;

use crate::buffers::{plain, table, viewed, words};
use crate::survey::{HALF, Survey, declined};
use crate::tiled::PICKS;

/// cubek takes the experts' matrices as one, so they must lie end to end.
fn products(survey: &Survey, table: Table) -> Problems<Sizes<RoutedMatmul>> {
    let problems = operations::routed_matmul(table, Types::F32)
        .choice(|p| &mut p.types, [Types::F32, HALF])
        .layouts_of("rhs", &[Layout::RowMajor, Layout::Pitched, Layout::Transposed]);
    survey.limit(problems, |p| p.m * p.n * p.k * p.experts)
}

/// The experts' matrices as one, and the axis along which they lie.
fn stack(problem: &RoutedMatmul, launch: &Launch) -> (StoredTensor, SlabAxis) {
    let RoutedMatmul { n, k, experts, .. } = *problem;
    let rhs = launch.buffer("rhs");
    let (shape, along) = if rhs.strides()[0] == k * rhs.strides()[1] {
        ([experts * k, n], SlabAxis::Contraction)
    } else {
        ([k, experts * n], SlabAxis::Output)
    };
    let stack = viewed(rhs.binding(), &shape, &rhs.strides()[1..]);
    (StoredTensor::Plain(PlainTensor::new(stack, rhs.element())), along)
}

/// The row at which each group ends.
fn ends(launch: &Launch) -> PlainTensor {
    table(launch, &words(launch, launch.buffer("table"))[1..])
}

fn check_routed<M: MatmulMicrokernel, SM>(
    survey: &Survey,
    name: &str,
    routine: impl MatmulRoutine<M, SM>,
) {
    let problems = products(survey, Table::Routes).bounds("m", 1..=40).with(PICKS);
    survey.check("routed", name, problems, &|(problem, pick), launch| {
        let (rhs, along) = stack(problem, launch);
        let mut routes = plain(launch.buffer("table"));
        routes.binding = viewed(routes.binding, &[problem.m, 1], &[1, 1]);
        let lhs = plain(launch.buffer("lhs"));
        let tensors =
            RoutedMatmulTensors::new(launch.client(), lhs, rhs, routes, problem.experts, along)
                .map_err(declined)?;
        let hardware = Hardware::from_client(launch.client());
        let out = survey.at_some_setting(&routine.settings(&hardware), *pick, |setting| {
            tensors.launch(&hardware, &routine, setting)
        })?;
        launch.hand_back("out", out.handle.clone(), &[out.strides()[0], out.strides()[2]]);
        Ok(())
    });
}

fn check_m_grouped<M: MatmulMicrokernel, SM, R: MatmulRoutine<M, SM>>(
    survey: &Survey,
    name: &str,
    routine: R,
    settings: fn(&Hardware) -> Vec<MGroupedSettings<R::Settings>>,
) {
    let problems = products(survey, Table::Offsets).with(PICKS);
    survey.check("m-grouped", name, problems, &|(problem, pick), launch| {
        let (rhs, along) = stack(problem, launch);
        let lhs = plain(launch.buffer("lhs"));
        let tensors = MGroupedMatmulTensors::new(launch.client(), lhs, rhs, ends(launch), along)
            .map_err(declined)?;
        let hardware = Hardware::from_client(launch.client());
        let padded = survey.at_some_setting(&settings(&hardware), *pick, |setting| {
            tensors.launch(&hardware, &routine, setting)
        })?;
        let out = padded.unpad();
        launch.hand_back("out", out.handle.clone(), out.strides());
        Ok(())
    });
}

/// The gradient of the experts' matrices, side by side. No built-in problem states it.
fn experts_gradient(problem: &RoutedMatmul, reference: &mut Reference) {
    let RoutedMatmul { m, n, k, experts, .. } = *problem;
    let lhs = reference.input::<f32>("lhs").integers(-7..=7).draw([m, k]);
    let rhs = reference.input::<f32>("rhs").integers(-7..=7).draw([m, n]);
    let offsets = reference.input::<u32>("table").offsets(experts, m);
    let mut out = Array2::zeros([k, experts * n]);
    for expert in 0..experts {
        let rows = s![offsets[expert]..offsets[expert + 1], ..];
        let gradient = lhs.slice(rows).t().dot(&rhs.slice(rows));
        out.slice_mut(s![.., expert * n..(expert + 1) * n]).assign(&gradient);
    }
    reference.output::<f32>("out", &out, Accuracy::exact_value());
}

fn check_k_grouped(survey: &Survey) {
    let sizes = products(survey, Table::Offsets).fix(|p| p.types = Types::F32).strategy().clone();
    survey.check(
        "k-grouped",
        "CubeStaged",
        Problems::new(sizes, experts_gradient),
        &|_, launch| {
            let [lhs, rhs] = ["lhs", "rhs"].map(|name| launch.buffer(name));
            // A ragged last stage is masked, and so is read in single cells.
            let is_whole = lhs.shape()[0].is_multiple_of(8);
            // cubek copies an lhs that it cannot address, and lays the copy out by columns.
            let is_by_rows = lhs.strides()[1] == 1 && lhs.strides()[0] >= lhs.shape()[1].max(2);
            let is_by_columns = !is_by_rows || rhs.strides()[0] == 1;
            survey.known("cubek-k-grouped-lines-cross-its-runs", is_whole && is_by_columns)?;
            let [lhs, rhs] = [lhs, rhs].map(plain);
            let tensors = KGroupedMatmulTensors::new(launch.client(), lhs, rhs, ends(launch));
            let out = k_grouped::launch(&tensors.map_err(declined)?).map_err(declined)?;
            launch.hand_back("out", out.handle.clone(), out.strides());
            Ok(())
        },
    );
}

/// The other routines decline every product that reads a table.
pub fn check(survey: &Survey) {
    check_routed(survey, "PlaneShuffle", PlaneShuffleMatmulRoutine);
    check_routed(survey, "UnitRegisters", UnitRegistersMatmulRoutine);
    check_routed(survey, "CubeStaged", CubeStagedMatmulRoutine);
    check_m_grouped(
        survey,
        "PlaneShuffle",
        PlaneShuffleMatmulRoutine,
        MGroupedSettings::plane_shuffle,
    );
    check_m_grouped(survey, "CubeStaged", CubeStagedMatmulRoutine, MGroupedSettings::cube_staged);
    check_k_grouped(survey);
}
