//! Findings that belong to one backend or one driver.

use tilecheck_interp::model::{Accumulator, Combine, Monoid, Type};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::plan::level::{Count, Cut, Level, Scope};
use tilecheck_interp::{Plan, algebra};
use tilecheck_kernels::Backend;

use super::{Finding, Shows};
use crate::probe::DeviceInfo;

fn is_aligned(layout: &Layout, cells: u64) -> bool {
    (cells * layout.ty.size() as u64).is_multiple_of(16)
}

/// Whether the rows of an output that `cmma` stores may not start at a multiple of 16 bytes.
fn stores_unaligned_rows(plan: &Plan) -> bool {
    let mut strides = plan.out.strides.iter().copied().rev();
    let lined = strides.next() == Some(1) && strides.all(|stride| is_aligned(&plan.out, stride));
    plan.case().kernel.accumulator == Accumulator::Cmma
        && !(lined && algebra::is_direct(&plan.case().out))
}

/// The same, of a stage that fragments are loaded from.
fn loads_unaligned_rows(plan: &Plan) -> bool {
    plan.has_fragments()
        && plan.inputs.iter().zip(plan.case().inputs()).any(|(layout, (_, operand))| {
            let last = layout.stage.as_ref().and_then(|stage| stage.dims.last());
            last.is_some_and(|dim| !is_aligned(layout, dim.extent) || !algebra::is_direct(operand))
        })
}

/// Whether CUDA is asked to turn the sums of a tf32 or bf16 `cmma` into a fragment of f16.
fn casts_a_fragment(plan: &Plan, device: &DeviceInfo) -> bool {
    let cmma = plan.case().kernel.accumulator == Accumulator::Cmma;
    device.backend == Backend::Cuda
        && cmma
        && plan.out.ty == Type::F16
        && plan.inputs[0].ty != Type::F16
}

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "fragment-load-misaligned",
        summary: "a fragment is loaded or stored along rows that are not aligned to 16 bytes, which nothing checks",
        signs: &[
            (Shows::WrongValue, |plan, _| stores_unaligned_rows(plan)),
            (Shows::Crash("status 716"), |plan, _| {
                stores_unaligned_rows(plan) || loads_unaligned_rows(plan)
            }),
        ],
    },
    Finding {
        name: "cmma-cast-has-no-intrinsic",
        summary: "a tf32 or bf16 `cmma` is drained into f16 by an intrinsic that does not exist, and the module fails to compile",
        signs: &[
            (Shows::Crash("known LLVM intrinsic"), casts_a_fragment),
            (Shows::Crash("validation error"), casts_a_fragment),
        ],
    },
    Finding {
        name: "idle-units-miss-the-fold",
        summary: "units that `units_distributed` deals no tile skip the leaf, and CUDA's fold across the plane reads them all the same",
        signs: &[(Shows::WrongValue, |plan, device| {
            let idles = |(depth, level)| {
                plan.promoted_at.is_none_or(|opened| opened > depth)
                    && plan.summed(level).any(|cut| !cut.tiles.is_multiple_of(cut.instances))
            };
            device.backend == Backend::Cuda
                && plan.partitioning.level_of(Scope::Unit).is_some_and(idles)
        })],
    },
    Finding {
        name: "narrow-planes-deadlock",
        summary: "planes of fewer lanes than a warp sync their stages as one warp, so one that finishes early and waits for the cube stops the others",
        signs: &[(Shows::Hang, |plan, device| {
            let uneven = |(depth, level): (usize, &Level)| {
                let mut across =
                    level.cuts.iter().filter(|cut| matches!(cut.count, Count::Across(2..)));
                across.any(|cut| {
                    plan.counted_at_launch(depth, cut) || !cut.tiles.is_multiple_of(cut.instances)
                })
            };
            device.backend == Backend::Cuda
                && plan.partitioning.lanes < plan.profile.plane.into()
                && matches!(plan.case().kernel.combine, Combine::Relay | Combine::LastArrival)
                && plan.inputs.iter().any(|input| plan.is_staged_by_a_plane(input))
                && plan.partitioning.level_of(Scope::Plane).is_some_and(uneven)
        })],
    },
    Finding {
        name: "cuda-unrolls-a-whole-sum",
        summary: "a loop of fixed length over a block of sums is unrolled for CUDA however long it is, so a few thousand terms compile for minutes",
        signs: &[(Shows::Stall, |plan, device| {
            let leaf = &plan.partitioning.leaf;
            let fixed = |&(depth, level): &(usize, &Level)| {
                level.scope == Scope::Walk
                    && !level.cuts.iter().any(|cut| plan.counted_at_launch(depth, cut))
            };
            let steps =
                plan.levels().iter().enumerate().filter(fixed).map(|(_, level)| level.regions());
            let terms = steps
                .chain([leaf.volume(&plan.contracted), leaf.volume(&plan.kept)])
                .fold(1, u64::saturating_mul);
            device.backend == Backend::Cuda && !plan.has_fragments() && terms >= 4096
        })],
    },
    Finding {
        name: "unrolled-walk-stalls-the-compiler",
        summary: "the time to turn variables into registers grows faster than the square of a kernel's length, so a long unrolled walk compiles for minutes",
        signs: &[(Shows::Stall, |plan, _| {
            let below = plan.levels().iter().skip(plan.promoted_at.unwrap_or(usize::MAX));
            let cuts_kept = |cut: &Cut| cut.tiles > 1 && plan.kept.contains(&cut.axis);
            let unrolled = below
                .filter(|level| level.scope == Scope::Walk && level.cuts.iter().any(cuts_kept));
            unrolled.map(|level| level.regions()).fold(1, u64::saturating_mul) >= 100
        })],
    },
    Finding {
        name: "swizzled-surplus-wraps",
        summary: "a swizzle gives a surplus instance the tile before the first, whose address wraps past its mask",
        signs: &[(Shows::Crash("status 700"), |plan, device| {
            let wide = plan
                .levels()
                .first()
                .filter(|level| level.launch_wide.is_some() && level.swizzles());
            device.backend == Backend::Cuda
                && wide.is_some_and(|level| {
                    level.cuts.iter().any(|cut| {
                        plan.partitioning.tiles_reached(level, cut) > cut.blocks() * cut.block
                    })
                })
        })],
    },
    Finding {
        name: "wgsl-claims-device-sync",
        summary: "with SPIR-V linked, a WGSL client reports a sync across cubes that WGSL lacks, so a relay races",
        signs: &[(Shows::WrongValue, |plan, device| {
            let turns = plan.relay_cut().is_some_and(|cut| cut.busy() > 1);
            device.backend == Backend::Wgsl && plan.case().kernel.combine == Combine::Relay && turns
        })],
    },
    Finding {
        name: "wgsl-plane-sync-stops-the-cube",
        summary: "`sync_plane` becomes a barrier for the whole cube in WGSL, which planes that walk runs of their own do not all reach",
        signs: &[(Shows::WrongValue, |plan, device| {
            let by_plane = |depth: usize| plan.levels()[depth].scope == Scope::Plane;
            let mut walked = plan.tables().filter(|(_, table)| table.walk().is_some());
            device.backend == Backend::Wgsl
                && plan.partitioning.planes > 1
                && plan.inputs.iter().any(|input| plan.is_staged_by_a_plane(input))
                && walked.any(|(_, table)| table.level.is_some_and(by_plane))
        })],
    },
    Finding {
        name: "spirv-shared-types-swapped",
        summary: "without explicit layouts of shared memory, a shared variable and its pointer get each other's type, and lavapipe crashes on the invalid SPIR-V",
        signs: &[(Shows::Crash("SIGSEGV"), |plan, device| {
            let flags = matches!(plan.case().kernel.combine, Combine::Relay | Combine::LastArrival);
            let shares = flags || plan.inputs.iter().any(|input| input.stage.is_some());
            device.backend == Backend::Spirv && device.adapter.starts_with("llvmpipe") && shares
        })],
    },
    Finding {
        name: "gl-floor-of-a-negative",
        summary: "a floor division takes `%` of a negative number, which naga hands to GLSL, where it is undefined",
        signs: &[(Shows::WrongValue, |plan, device| {
            let mut maps =
                plan.inputs.iter().flat_map(|input| &input.coordinates).map(|each| &each.map);
            device.api == "gl" && maps.any(|map| map.divides_by() > 1 && map.offset.value < 0)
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
