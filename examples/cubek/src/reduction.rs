//! Reductions of one axis, the greatest few values of one, and the sum of a whole tensor.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::prelude::*;
use cubek::reduce::components::instructions::ReduceOperationConfig as Operation;
use cubek::reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek::reduce::routines::{BlueprintStrategy, cube, plane, unit};
use cubek::reduce::{ReduceDtypes, ReduceStrategy, ReduceWithIndicesDtypes};
use cubek::reduce::{reduce, reduce_with_indices, shared_sum};
use tilecheck::ndarray::{Array3, Axis};
use tilecheck::operations::{self, Reduced, Reduction};
use tilecheck::problem::Types;
use tilecheck::proptest::prelude::any;
use tilecheck::reference::{Accuracy, Launch, Layout, Problems, Reference};
use tilecheck::strategy::Sizes;

use crate::buffers::is_dense;
use crate::survey::{HALF, Launched, Survey, declined, planes_vary};

const OPERATIONS: [(Reduced, Operation); 7] = [
    (Reduced::Sum, Operation::Sum),
    (Reduced::Prod, Operation::Prod),
    (Reduced::Mean, Operation::Mean),
    (Reduced::Max, Operation::Max),
    (Reduced::Min, Operation::Min),
    (Reduced::ArgMax, Operation::ArgMax),
    (Reduced::ArgMin, Operation::ArgMin),
];

fn routines() -> [(&'static str, RoutineStrategy); 5] {
    let planes = |independent| BlueprintStrategy::Inferred(plane::PlaneStrategy { independent });
    let cubes = |use_planes| BlueprintStrategy::Inferred(cube::CubeStrategy { use_planes });
    [
        ("Unit", RoutineStrategy::Unit(BlueprintStrategy::Inferred(unit::UnitStrategy))),
        ("Plane", RoutineStrategy::Plane(planes(true))),
        ("PlaneEager", RoutineStrategy::Plane(planes(false))),
        ("Cube", RoutineStrategy::Cube(cubes(false))),
        ("CubeOfPlanes", RoutineStrategy::Cube(cubes(true))),
    ]
}

/// `writes_lines` has a unit reduce several rows. `drops_checks` lets a kernel go without the
/// bounds checks that this one shape does not need.
fn strategy(routine: &RoutineStrategy, [writes_lines, drops_checks]: [bool; 2]) -> ReduceStrategy {
    ReduceStrategy {
        routine: routine.clone(),
        vectorization: VectorizationStrategy { parallel_output_vectorization: writes_lines },
        autotune_level: if drops_checks { AutotuneLevel::Full } else { AutotuneLevel::Balanced },
    }
}

/// Half of the problems reduce their last axis, which takes another path through each routine.
fn reductions(survey: &Survey) -> Problems<Sizes<Reduction>> {
    let problems =
        operations::reduction(Reduced::Sum, Types::F32).bounds("outer", 1..=130).fix(|p| {
            if (p.outer + p.length + p.inner) % 2 == 1 {
                p.inner = 1;
            }
        });
    survey.limit(problems, |p| 4 * p.outer * p.length.max(32) * p.inner)
}

/// A buffer of `[outer, length, inner]`, without its last dimension if that has one position.
fn squeezed(launch: &Launch, name: &str) -> TensorBinding {
    let buffer = launch.buffer(name);
    let rank = if buffer.shape()[2] == 1 { 2 } else { 3 };
    crate::buffers::viewed(buffer.binding(), &buffer.shape()[..rank], &buffer.strides()[..rank])
}

fn skip_known(survey: &Survey, strategy: &ReduceStrategy, launch: &Launch) -> Launched {
    let [input, out] = ["input", "out"].map(|name| launch.buffer(name));
    survey.known("cubek-reduce-ignores-output-strides", !is_dense(out))?;
    let lines_cross_slots = out.shape()[1] > 1 && input.strides()[0] < input.strides()[1];
    survey.known("cubek-top-k-lines-ignore-its-slots", lines_cross_slots)?;
    let hardware = &launch.client().properties().hardware;
    let may_overrun = matches!(strategy.routine, RoutineStrategy::Plane(_))
        && matches!(strategy.autotune_level, AutotuneLevel::Full)
        && planes_vary(launch)
        && input.shape()[1].is_multiple_of(hardware.plane_size_max as usize);
    survey.known("cubek-plane-reduce-overruns-on-narrow-planes", may_overrun)?;
    let has_a_tree = match &strategy.routine {
        RoutineStrategy::Cube(BlueprintStrategy::Inferred(cube)) => {
            !cube.use_planes || planes_vary(launch)
        }
        _ => false,
    };
    let writes_lines = strategy.vectorization.parallel_output_vectorization
        && input.shape()[2] == 1
        && input.shape()[0].is_multiple_of(2);
    survey.known_on_sim("cubek-reduce-tree-races-for-its-root", has_a_tree && writes_lines)
}

fn check_reduce(survey: &Survey, name: &str, routine: &RoutineStrategy) {
    let problems = reductions(survey)
        .choice(|p| &mut p.reduced, OPERATIONS.map(|(reduced, _)| reduced))
        .choice(|p| &mut p.types, [Types::F32, HALF])
        .with(any::<[bool; 2]>());
    survey.check("reduce", name, problems, &|(problem, switches), launch| {
        let strategy = strategy(routine, *switches);
        skip_known(survey, &strategy, launch)?;
        let (_, operation) = OPERATIONS
            .into_iter()
            .find(|(reduced, _)| *reduced == problem.reduced)
            .expect("it was drawn from these");
        let types = ReduceDtypes {
            input: launch.buffer("input").element(),
            output: launch.buffer("out").element(),
            accumulation: f32::elem_type_native(),
        };
        let [input, out] = ["input", "out"].map(|name| squeezed(launch, name));
        reduce(launch.client(), input, out, 1, strategy, operation, types).map_err(declined)
    });
}

/// The `count` greatest values of each row, and their indices. No built-in problem states them.
fn greatest((problem, count, _): &(Reduction, usize, [bool; 2]), reference: &mut Reference) {
    let Reduction { outer, length, inner, .. } = *problem;
    let input = reference.input::<f32>("input").draw([outer, length, inner]);
    let mut indices = Array3::zeros([outer, length.min(*count), inner]);
    for (row, mut best) in input.lanes(Axis(1)).into_iter().zip(indices.lanes_mut(Axis(1))) {
        let mut order: Vec<usize> = (0..length).collect();
        // The sort is stable, so equal values stay in the order of their indices.
        order.sort_by(|&a, &b| row[b].partial_cmp(&row[a]).expect("no value is NaN"));
        best.iter_mut().zip(order).for_each(|(cell, index)| *cell = index);
    }
    let values = Array3::from_shape_fn(indices.raw_dim(), |at| input[[at.0, indices[at], at.2]]);
    reference.output::<f32>("out", &values, Accuracy::exact_value());
    reference.output::<u32>("indices", &indices, Accuracy::exact());
}

fn check_with_indices(survey: &Survey, name: &str, routine: &RoutineStrategy) {
    let drawn = (reductions(survey).strategy().clone(), 1..=5usize, any::<[bool; 2]>());
    // The two outputs must have the same strides.
    let problems = Problems::new(drawn, greatest)
        .layouts_of("out", &[Layout::RowMajor])
        .layouts_of("indices", &[Layout::RowMajor]);
    survey.check("top-k", name, problems, &|(_, _, switches), launch| {
        let strategy = strategy(routine, *switches);
        skip_known(survey, &strategy, launch)?;
        let count = launch.buffer("out").shape()[1];
        let operation = if count == 1 { Operation::Max } else { Operation::TopK(count) };
        let ty = f32::elem_type_native();
        let types = ReduceWithIndicesDtypes {
            input: ty,
            values: ty,
            indices: u32::elem_type_native(),
            accumulation: ty,
        };
        let [input, out, indices] = ["input", "out", "indices"].map(|name| squeezed(launch, name));
        reduce_with_indices(launch.client(), input, out, indices, 1, strategy, operation, types)
            .map_err(declined)
    });
}

/// The sum of a whole tensor, added to what the output holds.
fn total(problem: &Reduction, reference: &mut Reference) {
    let shape = [problem.outer, problem.length, problem.inner];
    let input = reference.input::<f32>("input").integers(-7..=7).draw(shape);
    let start = reference.input::<f32>("out").integers(-7..=7).updated().draw(1);
    reference.output::<f32>("out", &(start + input.sum()), Accuracy::exact_value());
}

fn check_shared_sum(survey: &Survey) {
    let problems = Problems::new(reductions(survey).strategy().clone(), total).with(1..=5u32);
    survey.check("shared-sum", "f32", problems, &|&(_, cubes), launch| {
        let [input, out] = ["input", "out"].map(|name| launch.buffer(name).binding());
        shared_sum(launch.client(), input, out, cubes, f32::elem_type_native()).map_err(declined)
    });
}

pub fn check(survey: &Survey) {
    for (name, routine) in routines() {
        check_reduce(survey, name, &routine);
        check_with_indices(survey, name, &routine);
    }
    check_shared_sum(survey);
}
