//! Findings in how the tensor cores' fragments are loaded, cast and stored.

use tilecheck_interp::model::{Accumulator, Combine, Load, Type};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::{Plan, algebra};
use tilecheck_kernels::Backend;
use tilecheck_sim::HazardKind::{DataRace, Misaligned, OutOfBounds, Uninitialised};

use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, ILLEGAL_ADDRESS, MISALIGNED_ADDRESS, Shows, Sign};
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
                when: |plan, _| stores_strided_columns(plan),
                shows: &[
                    ANY_CELL,
                    Shows::CellsPastTheSpace,
                    Shows::OutputOverrun,
                    Shows::Unsteady,
                    ILLEGAL_ADDRESS,
                    Shows::Hazard(&[OutOfBounds, Uninitialised, DataRace]),
                ],
            },
            Sign {
                when: |plan, _| loads_strided_columns(plan),
                shows: &[
                    ANY_CELL,
                    Shows::Unsteady,
                    ILLEGAL_ADDRESS,
                    Shows::Hazard(&[OutOfBounds, Uninitialised, DataRace]),
                ],
            },
        ],
    },
    Finding {
        name: "ldmatrix-ignores-layout",
        aliases: &[],
        summary: "`ldmatrix` is chosen for a stage whose last dimension is not its last axis, and \
                  reads rows that do not lie side by side",
        class: Class::Defect,
        source: "tile/kind/plane/mma/base.rs:656",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/ldmatrix-ignores-layout/case.toml")),
        signs: &[Sign {
            when: |plan, _| loads_strided_matrices(plan),
            shows: &[ANY_CELL, MISALIGNED_ADDRESS, Shows::Hazard(&[Misaligned, OutOfBounds])],
        }],
    },
    Finding {
        name: "fragment-load-misaligned",
        aliases: &[],
        summary: "a fragment is loaded or stored along rows that are not aligned to 16 bytes, \
                  which nothing checks",
        class: Class::MissingRefusal,
        source: "tile/kind/plane/cmma.rs:247",
        seen_on: "`cuda`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/fragment-load-misaligned/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| stores_unaligned_rows(plan),
                shows: &[
                    ANY_CELL,
                    Shows::CellsPastTheSpace,
                    Shows::OutputOverrun,
                    Shows::Unsteady,
                    MISALIGNED_ADDRESS,
                    Shows::Hazard(&[Misaligned]),
                ],
            },
            Sign {
                when: |plan, _| loads_unaligned_rows(plan),
                shows: &[MISALIGNED_ADDRESS, Shows::Hazard(&[Misaligned])],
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
];

/// The bytes that the start of each row of a fragment must be a multiple of.
const ROW_ALIGNMENT: u64 = 16;

fn is_cmma(plan: &Plan) -> bool {
    plan.case().kernel.accumulator == Accumulator::Cmma
}

/// Whether `cmma::store` writes the output. Into one that is masked, or that adds, a fragment goes
/// through shared memory and is written cell by cell (`tile/kind/plane/cmma.rs:341`).
fn stores_fragments(plan: &Plan) -> bool {
    let replaces = matches!(plan.case().kernel.combine, Combine::Store | Combine::LastArrival);
    is_cmma(plan) && replaces && plan.out.checks.is_empty()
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
    stores_fragments(plan) && (has_storage_tiles || !lie_side_by_side)
}

/// Whether an input has a stage that does not end with its columns.
fn has_a_strided_stage(input: &Layout) -> bool {
    let last = input.coordinates.last();
    input.stage.is_some() && !last.is_some_and(|last| carries_columns(input, last))
}

fn loads_strided_columns(plan: &Plan) -> bool {
    is_cmma(plan) && plan.inputs.iter().any(has_a_strided_stage)
}

fn loads_strided_matrices(plan: &Plan) -> bool {
    let kernel = &plan.case().kernel;
    let mut inputs = plan.inputs.iter().zip([kernel.mma_io.lhs, kernel.mma_io.rhs]);
    kernel.accumulator == Accumulator::Mma
        && inputs.any(|(input, load)| {
            load == Load::Matrix && input.ty.bits() == 16 && has_a_strided_stage(input)
        })
}

fn is_aligned(layout: &Layout, cells: u64) -> bool {
    (cells * layout.ty.size() as u64).is_multiple_of(ROW_ALIGNMENT)
}

/// Whether some stride of the output, other than its columns', is no multiple of the alignment.
fn stores_unaligned_rows(plan: &Plan) -> bool {
    let Some((&last, outer)) = plan.out.strides.split_last() else { return false };
    let rows_are_aligned = last == 1 && outer.iter().all(|&stride| is_aligned(&plan.out, stride));
    stores_fragments(plan) && !(rows_are_aligned && algebra::is_direct(&plan.case().out))
}

/// Whether fragments are loaded from a stage whose rows, or whose windows, may be unaligned.
fn loads_unaligned_rows(plan: &Plan) -> bool {
    let mut inputs = plan.inputs.iter().zip(plan.case().inputs());
    plan.has_fragments()
        && inputs.any(|(layout, (_, operand))| {
            let row = layout.stage.as_ref().and_then(|stage| stage.dims.last());
            row.is_some_and(|row| !is_aligned(layout, row.extent) || !algebra::is_direct(operand))
        })
}

/// Whether CUDA's compiler is asked to turn the sums of a tf32 or bf16 `cmma` into f16.
fn casts_a_fragment_to_f16(plan: &Plan, device: &DeviceInfo) -> bool {
    device.backend == Backend::Cuda
        && is_cmma(plan)
        && plan.out.ty == Type::F16
        && plan.inputs[0].ty != Type::F16
}
