//! Findings in how the tensor cores' fragments are loaded, cast and stored.

use itertools::Itertools;
use tilecheck_interp::model::{Accumulator, Axis, Bind, Combine, Load, StageLayout, Type};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::refusal::matrices;
use tilecheck_interp::{Plan, algebra};
use tilecheck_kernels::Backend;
use tilecheck_sim::HazardKind::{DataRace, Misaligned, OutOfBounds, Uninitialised};

use super::geometry::{moving, stored_axes};
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Shows, Sign, is_simulated};
use crate::probe::DeviceInfo;

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "cmma-ignores-layout",
        aliases: &[],
        summary: "`cmma` loads and stores a window by its row stride alone, whatever its column \
                  stride or its storage tiles",
        class: Class::MissingRefusal,
        source: "tile/kind/plane/cmma.rs:247",
        seen_on: "`cuda`, `spirv`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/cmma-ignores-layout/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| {
                    stores_strided_columns(plan)
                        || stores_two_column_axes(plan)
                        || stores_rows_by_another_stride(plan)
                },
                shows: &[
                    ANY_CELL,
                    Shows::CellsPastTheSpace,
                    Shows::OutputOverrun,
                    Shows::WorkspaceOverrun,
                    Shows::Unsteady,
                    Shows::IllegalAddress,
                    Shows::MisalignedAddress,
                    Shows::Hazard(&[OutOfBounds, Uninitialised, DataRace, Misaligned]),
                ],
            },
            Sign {
                when: |plan, _| loads_strided_columns(plan),
                shows: &[
                    ANY_CELL,
                    Shows::Unsteady,
                    Shows::IllegalAddress,
                    Shows::MisalignedAddress,
                    Shows::Hazard(&[OutOfBounds, Uninitialised, DataRace, Misaligned]),
                ],
            },
        ],
    },
    Finding {
        name: "fragment-drain-takes-the-last-axes",
        aliases: &[],
        summary: "a fragment that is written cell by cell takes the output's last two axes for its \
                  rows and columns, though its columns may be two axes",
        class: Class::Defect,
        source: "tile/kind/plane/mma/base.rs:861",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/fragment-drain-takes-the-last-axes/case.toml")),
        signs: &[Sign {
            when: |plan, _| drains_cells_along_two_column_axes(plan),
            shows: &[
                ANY_CELL,
                Shows::CellsPastTheSpace,
                Shows::OutputOverrun,
                Shows::WorkspaceOverrun,
                Shows::Unsteady,
                Shows::IllegalAddress,
                Shows::Hazard(&[OutOfBounds, Uninitialised, DataRace]),
            ],
        }],
    },
    Finding {
        name: "ldmatrix-ignores-layout",
        aliases: &[],
        summary: "`ldmatrix` is chosen for a stage whose last dimension is not its last axis, and \
                  reads rows that do not lie side by side",
        class: Class::Defect,
        source: "tile/kind/plane/mma/base.rs:656",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/ldmatrix-ignores-layout/case.toml")),
        signs: &[Sign {
            when: |plan, _| loads_strided_matrices(plan),
            shows: &[ANY_CELL, Shows::MisalignedAddress, Shows::Hazard(&[Misaligned, OutOfBounds])],
        }],
    },
    Finding {
        name: "fragment-load-misaligned",
        aliases: &[],
        summary: "a fragment is loaded or stored along rows that are not aligned as the hardware \
                  needs, which nothing checks",
        class: Class::MissingRefusal,
        source: "tile/kind/plane/cmma.rs:247",
        seen_on: "`cuda`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/fragment-load-misaligned/case.toml")),
        signs: &[
            Sign {
                when: |plan, device| has_cudas_fragments(device) && stores_unaligned_rows(plan),
                shows: &[
                    ANY_CELL,
                    Shows::CellsPastTheSpace,
                    Shows::OutputOverrun,
                    Shows::Unsteady,
                    Shows::MisalignedAddress,
                    Shows::Hazard(&[Misaligned]),
                ],
            },
            Sign {
                when: |plan, _| loads_unaligned_rows(plan),
                shows: &[Shows::MisalignedAddress, Shows::Hazard(&[Misaligned])],
            },
        ],
    },
    Finding {
        name: "cmma-cast-has-no-intrinsic",
        aliases: &[],
        summary: "a tf32 or bf16 `cmma` is drained into f16 by an intrinsic that does not exist, \
                  and the module fails to compile",
        class: Class::Defect,
        source: "tile/kind/plane/cmma.rs:279",
        seen_on: "`cuda`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/cmma-cast-has-no-intrinsic/case.toml")),
        signs: &[Sign {
            when: casts_a_fragment_to_f16,
            shows: &[Shows::Crash("known LLVM intrinsic"), Shows::Crash("validation error")],
        }],
    },
    Finding {
        name: "lane-runs-take-any-shape",
        aliases: &[],
        summary: "a deep `mma` in global memory never checks that each input is the matrix that the \
                  output needs, as the other leaves do",
        class: Class::MissingRefusal,
        source: "tile/kind/plane/mma/lane_runs.rs:230",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/lane-runs-take-any-shape/case.toml")),
        signs: &[Sign {
            when: |plan, _| loads_other_matrices_in_lane_runs(plan),
            shows: &[ANY_CELL, Shows::IllegalAddress, Shows::Hazard(&[OutOfBounds, Uninitialised])],
        }],
    },
];

/// The bytes that a row of a factor in shared memory must start on a multiple of.
const FACTOR_ALIGNMENT: u64 = 16;

/// The cells of an accumulator that one access stores.
const STORED_TOGETHER: u64 = 2;

/// Whether a device moves fragments as CUDA's `wmma` does. The simulator does; Vulkan's
/// cooperative matrices take any stride.
fn has_cudas_fragments(device: &DeviceInfo) -> bool {
    device.backend == Backend::Cuda || is_simulated(device)
}

fn is_cmma(plan: &Plan) -> bool {
    plan.case().kernel.accumulator == Accumulator::Cmma
}

/// Whether `cmma::store` writes the output. Into one that is masked, erased or that adds, a fragment
/// goes through shared memory and is written cell by cell (`tile/kind/plane/cmma.rs:341`).
fn stores_fragments(plan: &Plan) -> bool {
    let replaces = matches!(plan.case().kernel.combine, Combine::Store | Combine::LastArrival);
    let has_an_address = plan.case().out.bind != Bind::Erased;
    is_cmma(plan) && replaces && has_an_address && plan.out.checks.is_empty()
}

/// Whether a coordinate ends with its operand's last axis, which is a fragment's columns.
fn carries_columns(layout: &Layout, coordinate: &Coordinate) -> bool {
    coordinate.map.axes().last() == layout.axes.last().copied()
}

fn stores_strided_columns(plan: &Plan) -> bool {
    let out = &plan.out;
    let has_storage_tiles = out.coordinates.len() < out.shape.len();
    let columns = out.coordinates.iter().find(|each| carries_columns(out, each));
    let lie_side_by_side = columns.is_some_and(|columns| out.strides[columns.dims[0]] == 1);
    // The row stride is read off the last dimension but one, whichever axis that holds.
    let last_is_strided = out.shape.last() > Some(&1) && out.strides.last() != Some(&1);
    stores_fragments(plan) && (has_storage_tiles || !lie_side_by_side || last_is_strided)
}

/// Whether a fragment's rows do not step as the output's last dimension but one does, which is
/// where `cmma::store` gets their stride.
fn stores_rows_by_another_stride(plan: &Plan) -> bool {
    let Some([.., [_, rows, _]]) = matrices(plan).filter(|_| stores_fragments(plan)) else {
        return false;
    };
    let [.., taken, _] = &plan.out.coordinates[..] else { return false };
    let Some(finest) = moving(plan, rows).pop() else { return false };
    !taken.map.terms.iter().any(|term| term.axis == finest && term.scale.value == 1)
}

/// The outer and the inner axis of the output's columns, if they are two axes.
fn column_axes(plan: &Plan) -> Option<[Axis; 2]> {
    let [.., outer, inner] = plan.kept[..] else { return None };
    (plan.kept.len() > 2 && !plan.inputs[0].axes.contains(&outer)).then_some([outer, inner])
}

/// Whether a fragment is written into such an output by its units, and not by `cmma::store`.
fn drains_cells_along_two_column_axes(plan: &Plan) -> bool {
    let casts = plan.out.ty != plan.sum_type;
    plan.has_fragments() && column_axes(plan).is_some() && (casts || !stores_fragments(plan))
}

/// Whether `cmma::store` writes columns of two axes that do not lie side by side, or takes the
/// outer one's stride for that of the rows (`tile/kind/memory/access.rs:373`).
fn stores_two_column_axes(plan: &Plan) -> bool {
    let Some([outer, inner]) = column_axes(plan).filter(|_| stores_fragments(plan)) else {
        return false;
    };
    let leaf = &plan.partitioning.leaf;
    let out = &plan.case().out;
    let has_one_dimension = out.dims.last().is_some_and(|map| map.axes().eq([outer, inner]));
    if has_one_dimension {
        return leaf[outer] > 1 && leaf[inner] < plan.extents[inner];
    }
    leaf[outer] > 1 || !algebra::is_direct(out) || plan.case().kernel.combine != Combine::Store
}

/// Whether a staged input's fragment has rows or columns of two axes, with a gap after each run of
/// the inner one: the stage holds more of that axis, or lays it out in blocks.
fn splits_an_edge(plan: &Plan, input: &Layout) -> bool {
    let Some(stage) = &input.stage else { return false };
    let held = plan.levels()[stage.level].child();
    let leaf = &plan.partitioning.leaf;
    let stated = plan.case().operand(input.role);
    let has_blocks = stated.is_some_and(|it| it.stage_layout != StageLayout::Strided);
    input.axes.iter().array_combinations().any(|[&outer, &inner]| {
        let are_one_edge = plan.kept.contains(&outer) == plan.kept.contains(&inner);
        let ends_a_row = has_blocks && input.axes.last() == Some(&inner);
        are_one_edge && leaf[outer] > 1 && (ends_a_row || leaf[inner] < held[inner])
    })
}

/// Whether an input has a stage that does not end with its columns.
fn has_a_strided_stage(input: &Layout) -> bool {
    let last = input.coordinates.last();
    input.stage.is_some() && !last.is_some_and(|last| carries_columns(input, last))
}

/// Whether an input's stage holds a fragment's axes in another order than the input names them.
fn permutes_its_stage(plan: &Plan, input: &Layout) -> bool {
    let keeps_its_dimensions = input.stage.as_ref().is_some_and(|stage| !stage.decodes);
    let is_bare = input.coordinates.iter().all(|each| each.map.identity().is_some());
    keeps_its_dimensions
        && is_bare
        && moving(plan, &stored_axes(input)) != moving(plan, &input.axes)
}

fn loads_strided_columns(plan: &Plan) -> bool {
    is_cmma(plan)
        && plan.inputs.iter().any(|input| {
            has_a_strided_stage(input)
                || splits_an_edge(plan, input)
                || permutes_its_stage(plan, input)
        })
}

fn loads_strided_matrices(plan: &Plan) -> bool {
    let kernel = &plan.case().kernel;
    let mut inputs = plan.inputs.iter().zip([kernel.mma_io.lhs, kernel.mma_io.rhs]);
    kernel.accumulator == Accumulator::Mma
        && inputs.any(|(input, load)| {
            load == Load::Matrix && input.ty.bits() == 16 && has_a_strided_stage(input)
        })
}

/// Whether a dimension of the output, other than its columns, steps by an odd number of cells.
fn stores_unaligned_rows(plan: &Plan) -> bool {
    let out = &plan.out;
    let mut outer = out.coordinates.iter().filter(|each| !carries_columns(out, each));
    let is_odd = |&dim: &usize| !out.strides[dim].is_multiple_of(STORED_TOGETHER);
    stores_fragments(plan) && outer.any(|coordinate| coordinate.dims.iter().any(is_odd))
}

/// Whether fragments are loaded from a stage whose rows, or whose windows, may be unaligned.
fn loads_unaligned_rows(plan: &Plan) -> bool {
    let mut inputs = plan.inputs.iter().zip(plan.case().inputs());
    plan.has_fragments()
        && inputs.any(|(layout, (_, operand))| {
            let Some(row) = layout.stage.as_ref().and_then(|stage| stage.dims.last()) else {
                return false;
            };
            let row_bytes = row.extent * layout.ty.size() as u64;
            let slides = is_cmma(plan) && algebra::is_gathered(operand);
            slides || !row_bytes.is_multiple_of(FACTOR_ALIGNMENT)
        })
}

/// Whether CUDA's compiler is asked to turn the sums of a tf32 or bf16 `cmma` into f16.
fn casts_a_fragment_to_f16(plan: &Plan, device: &DeviceInfo) -> bool {
    device.backend == Backend::Cuda
        && is_cmma(plan)
        && plan.out.ty == Type::F16
        && plan.inputs[0].ty != Type::F16
}

/// Whether a deep `mma` is given an lhs that varies along the output's columns.
fn loads_other_matrices_in_lane_runs(plan: &Plan) -> bool {
    let Some(columns) = plan.kept.last() else { return false };
    plan.lane_run_steps().is_some()
        && matrices(plan).is_none()
        && moving(plan, &plan.inputs[0].axes).contains(columns)
}
