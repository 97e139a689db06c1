//! Findings in CubeCL's backends, and in the compilers and drivers under them.
//!
//! These faults lie below a kernel's IR, so their conditions name a backend.

use tilecheck_interp::model::{Combine, Monoid, OpKind};
use tilecheck_interp::plan::level::{Level, Scope};
use tilecheck_interp::{Plan, algebra};
use tilecheck_kernels::Backend;

use super::geometry::is_masked;
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Cell, Shows, Sign, is_simulated};
use crate::probe::DeviceInfo;

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "safe-launch-checks-no-bounds",
        aliases: &[],
        summary: "a safe `launch` inserts no bounds checks, so a kernel can write past the end \
                  of its buffer",
        class: Class::Defect,
        source: "cubecl-core post_processing/checked_io.rs:49",
        seen_on: "`cpu`",
        reach: Reach::Through("any kernel that indexes past a buffer"),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "spirv-shared-types-swapped",
        aliases: &[],
        summary: "without explicit layouts of shared memory, a shared variable and its pointer \
                  get each other's type, and lavapipe crashes on the invalid SPIR-V",
        class: Class::Defect,
        source: "cubecl-spirv ops/memory.rs:202",
        seen_on: "`spirv` on lavapipe",
        reach: Reach::Through(
            "any use of shared memory, on a Vulkan driver without explicit layouts",
        ),
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/spirv-shared-types-swapped/case.toml")),
        signs: &[Sign { when: shares_memory_on_lavapipe, shows: &[Shows::Crash("SIGSEGV")] }],
    },
    Finding {
        name: "cpu-bf16-does-not-link",
        aliases: &[],
        summary: "`cpu` claims bf16 on every host, and a kernel that rounds to it fails to link \
                  where the processor has no instruction for that and libgcc is older than 13",
        class: Class::Defect,
        source: "cubecl-llvm cpu/jit/lljit.rs:86",
        seen_on: "`cpu`",
        reach: Reach::Through("any kernel that rounds to bf16, on such a host"),
        effect: Effect::Crash,
        case: None,
        signs: &[],
    },
    Finding {
        name: "idle-units-miss-the-fold",
        aliases: &[],
        summary: "CUDA claims plane operations under divergent branches, yet its fold reads every \
                  lane, such as those that `units_distributed` deals no tile",
        class: Class::Defect,
        source: "cubecl-cuda runtime.rs:424",
        seen_on: "`cuda`",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/idle-units-miss-the-fold/case.toml")),
        signs: &[Sign { when: folds_idle_units_on_cuda, shows: &[ANY_CELL, Shows::Unsteady] }],
    },
    Finding {
        name: "wgsl-claims-device-sync",
        aliases: &[],
        summary: "with SPIR-V linked, a WGSL client reports a sync across cubes that WGSL lacks, \
                  so a relay races",
        class: Class::Defect,
        source: "cubecl-wgpu backend/base.rs:133",
        seen_on: "`wgsl` on a GPU",
        reach: Reach::Through(
            "the relayed matmul, with an explicit `WgslCompiler` and `spirv` linked",
        ),
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "wgsl-plane-sync-stops-the-cube",
        aliases: &[],
        summary: "a plane's own stage calls `sync_plane` without asking whether the device has \
                  it, and in WGSL that is a barrier for the whole cube",
        class: Class::MissingRefusal,
        source: "stage/pipeline/slot.rs:46",
        seen_on: "`wgsl` on lavapipe",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "gl-floor-of-a-negative",
        aliases: &[],
        summary: "naga hands `%` of a negative number to GLSL, where it is undefined, so a floor \
                  division goes wrong",
        class: Class::OtherProject,
        source: "naga back/glsl/writer.rs:2953",
        seen_on: "`wgsl` on GL",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/gl-floor-of-a-negative/case.toml")),
        signs: &[Sign { when: divides_a_negative_on_gl, shows: &[ANY_CELL] }],
    },
    Finding {
        name: "cpu-masked-max-drops-terms",
        aliases: &[],
        summary: "LLVM 22 leaves a short vectorised loop over a minimum or a maximum of floats \
                  after its last whole vector, and loses the terms that follow",
        class: Class::OtherProject,
        source: "LLVM 22's loop vectoriser; CubeCL pins LLVM 23",
        seen_on: "`cpu`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/cpu-masked-max-drops-terms/case.toml")),
        signs: &[Sign { when: vectorises_an_extreme, shows: &[Shows::WrongCells(holds_a_number)] }],
    },
    Finding {
        name: "lavapipe-loses-atomic-adds",
        aliases: &[],
        summary: "lavapipe 22.3 loses atomic adds in a loop whose length differs between the \
                  units of a cube, though the SPIR-V is valid",
        class: Class::OtherProject,
        source: "Mesa 22.3; version 26.2 gives the right values",
        seen_on: "`spirv` on lavapipe",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/lavapipe-loses-atomic-adds/case.toml")),
        signs: &[Sign { when: adds_in_an_uneven_loop_on_lavapipe, shows: &[ANY_CELL] }],
    },
    Finding {
        name: "unrolled-walk-stalls-the-compiler",
        aliases: &[],
        summary: "pliron's time to turn variables into registers grows faster than the square of \
                  a kernel's length, so a long unrolled walk compiles for minutes",
        class: Class::OtherProject,
        source: "pliron opts/mem2reg.rs:199",
        seen_on: "`cpu`, `cuda`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/unrolled-walk-stalls-the-compiler/case.toml")),
        signs: &[Sign {
            when: |plan, device| !is_simulated(device) && unrolls_a_long_walk(plan),
            shows: &[Shows::SlowCompilation],
        }],
    },
    Finding {
        name: "cuda-unrolls-a-whole-sum",
        aliases: &[],
        summary: "a loop of fixed length over a block of sums is unrolled for CUDA however long \
                  it is, so a few thousand terms compile for minutes",
        class: Class::Unconfirmed,
        source: "cubecl-llvm shared/branch.rs:349",
        seen_on: "`cuda`, built with LLVM 22",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/cuda-unrolls-a-whole-sum/case.toml")),
        signs: &[Sign { when: unrolls_many_terms_for_cuda, shows: &[Shows::SlowCompilation] }],
    },
];

/// The trip counts at which LLVM masks a vectorised loop's tail, in place of a scalar remainder.
const MASKED_TAIL_TRIPS: std::ops::Range<u64> = 3..16;

/// The unrolled reads from which a compilation takes many seconds.
const SLOW_UNROLLED_READS: u64 = 1024;

/// The unrolled terms from which a compilation for CUDA can take minutes.
const SLOW_UNROLLED_TERMS: u64 = 4096;

fn shares_memory_on_lavapipe(plan: &Plan, device: &DeviceInfo) -> bool {
    // A last arrival hands its count to the cube through shared memory.
    let shares_memory = plan.case().kernel.combine == Combine::LastArrival
        || plan.inputs.iter().any(|input| input.stage.is_some());
    device.backend == Backend::Spirv && device.adapter.starts_with("llvmpipe") && shares_memory
}

/// Whether a sum's tiles run out before the units do, with the fold inside the loop over them.
fn folds_idle_units_on_cuda(plan: &Plan, device: &DeviceInfo) -> bool {
    let Some((depth, level)) = plan.partitioning.level_of(Scope::Unit) else { return false };
    let folds_inside = plan.promoted_at.is_none_or(|opened| opened > depth);
    device.backend == Backend::Cuda
        && folds_inside
        && plan.summed(level).any(|cut| !cut.tiles.is_multiple_of(cut.instances))
}

fn adds_in_an_uneven_loop_on_lavapipe(plan: &Plan, device: &DeviceInfo) -> bool {
    // The adapter's name gives the version of its LLVM, and not its own.
    let is_old_lavapipe = device.adapter.starts_with("llvmpipe (LLVM 15.");
    device.backend == Backend::Spirv
        && is_old_lavapipe
        && plan.case().kernel.combine == Combine::Atomic
        && units_take_uneven_steps(plan)
}

/// Whether the units of one cube can take different numbers of steps at some level.
fn units_take_uneven_steps(plan: &Plan) -> bool {
    let walks_runs = plan.tables().any(|(_, table)| table.walk().is_some());
    let is_inside_a_cube = |level: &&Level| !matches!(level.scope, Scope::Walk | Scope::Cube);
    plan.levels().iter().filter(is_inside_a_cube).any(|level| {
        let deals_unevenly = level.cuts.iter().any(|cut| !cut.tiles.is_multiple_of(cut.instances));
        deals_unevenly || level.shared_by.is_some() || walks_runs
    })
}

fn divides_a_negative_on_gl(plan: &Plan, device: &DeviceInfo) -> bool {
    let mut coordinates = plan.inputs.iter().flat_map(|input| &input.coordinates);
    device.api == "gl"
        && coordinates.any(|each| each.map.divides_by() > 1 && each.map.offset.value < 0)
}

/// Whether a leaf's or a walk's loop over a minimum or a maximum has a tail that LLVM would mask. A loop with
/// no masked or gathered read is cheap enough to be unrolled first.
fn vectorises_an_extreme(plan: &Plan, device: &DeviceInfo) -> bool {
    let terms = plan.partitioning.leaf.volume(&plan.contracted);
    let lines = terms / u64::from(plan.inputs[0].width);
    let has_a_tail = |trips: u64| MASKED_TAIL_TRIPS.contains(&trips) && !trips.is_power_of_two();
    // With one term in a leaf, the innermost loop is that of a walk.
    let walks = plan.levels().iter().filter(|level| level.scope == Scope::Walk);
    let mut walked = walks.flat_map(|level| &level.cuts);
    let walks_with_a_tail = terms == 1
        && walked.any(|cut| plan.contracted.contains(&cut.axis) && has_a_tail(cut.tiles));
    let gathers = plan.case().inputs().any(|(_, input)| algebra::is_gathered(input));
    device.backend == Backend::Cpu
        && matches!(plan.case().op.monoid(), Monoid::Min | Monoid::Max)
        && plan.sum_type.is_float()
        && (has_a_tail(terms) || has_a_tail(lines) || walks_with_a_tail)
        && (gathers || plan.inputs.iter().any(is_masked))
}

/// Whether a cell holds what some of its terms could give: it is written, and is no NaN.
fn holds_a_number(_: &Plan, cell: &Cell) -> bool {
    cell.found != cell.before && !cell.found.f32().is_nan()
}

/// Whether the walks that the DSL unrolls, times what it unrolls in a leaf, make a long kernel.
fn unrolls_a_long_walk(plan: &Plan) -> bool {
    let levels = plan.levels().iter().enumerate();
    let unrolled = levels.filter(|&(depth, _)| plan.is_unrolled(depth));
    let steps = unrolled.map(|(_, level)| level.regions()).fold(1, u64::saturating_mul);
    let leaf = &plan.partitioning.leaf;
    let reads_in_a_leaf = match plan.case().op.kind() {
        OpKind::Contraction(_) if plan.has_fragments() => 1,
        OpKind::Contraction(_) | OpKind::Copy => leaf.volume(&plan.kept),
        OpKind::Reduction => leaf.volume(&plan.inputs[0].axes),
    };
    steps > 1 && steps.saturating_mul(reads_in_a_leaf) >= SLOW_UNROLLED_READS
}

fn unrolls_many_terms_for_cuda(plan: &Plan, device: &DeviceInfo) -> bool {
    if device.backend != Backend::Cuda || plan.has_fragments() {
        return false;
    }
    let leaf = &plan.partitioning.leaf;
    let mut terms = leaf.volume(&plan.contracted).saturating_mul(leaf.volume(&plan.kept));
    for (depth, level) in plan.levels().iter().enumerate() {
        let is_fixed = !level.cuts.iter().any(|cut| plan.counted_at_launch(depth, cut));
        if level.scope == Scope::Walk && is_fixed {
            terms = terms.saturating_mul(level.regions());
        }
    }
    terms >= SLOW_UNROLLED_TERMS
}
