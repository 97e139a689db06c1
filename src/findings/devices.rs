//! Findings that belong to one backend or one driver.

use tilecheck_interp::model::{Accumulator, Monoid, Type};
use tilecheck_interp::{Plan, algebra};
use tilecheck_kernels::Backend;

use super::{Finding, Shows};

/// Whether some operand's rows, as a fragment loads them, may not start at a multiple of 16 bytes.
fn has_unaligned_rows(plan: &Plan) -> bool {
    plan.layouts().zip(plan.case().operands()).any(|(layout, (_, operand))| {
        let rows = layout.strides.iter().rev().skip(1);
        let aligned = |stride: &u64| (stride * layout.ty.size() as u64).is_multiple_of(16);
        let lined = layout.strides.last() == Some(&1) && rows.into_iter().all(aligned);
        !algebra::is_direct(operand) || layout.table.is_some() || !lined
    })
}

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "fragment-load-misaligned",
        summary: "a fragment is loaded from rows that are not aligned to 16 bytes, which nothing checks, and the launch faults",
        signs: &[(Shows::Crash("status 716"), |plan, device| {
            device.backend == Backend::Cuda && plan.has_fragments() && has_unaligned_rows(plan)
        })],
    },
    Finding {
        name: "cmma-cast-has-no-intrinsic",
        summary: "a tf32 or bf16 `cmma` is drained into f16 by an intrinsic that does not exist, and the module fails to compile",
        signs: &[(Shows::Crash("known LLVM intrinsic"), |plan, device| {
            let cmma = plan.case().kernel.accumulator == Accumulator::Cmma;
            device.backend == Backend::Cuda
                && cmma
                && plan.out.ty == Type::F16
                && plan.inputs[0].ty != Type::F16
        })],
    },
    Finding {
        name: "cpu-masked-max-drops-terms",
        summary: "LLVM 22 vectorises a masked minimum or maximum of floats wrongly, and loses its last terms",
        signs: &[(Shows::WrongValue, |plan, device| {
            let extreme = matches!(plan.case().op.monoid(), Monoid::Min | Monoid::Max);
            let long = plan.partitioning.leaf.volume(&plan.contracted) > 8;
            let masked =
                plan.inputs.iter().any(|input| !input.checks.is_empty() || input.table.is_some());
            device.backend == Backend::Cpu && extreme && plan.sum_type.is_float() && long && masked
        })],
    },
];
