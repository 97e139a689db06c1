//! Whether the order and the rounding of each of a plan's additions are known on a device.
//!
//! Only then can arbitrary data be compared by bits. Otherwise the case is given small integers,
//! which add exactly in any order.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Boundary, HalfRounding, Op, Profile, Type};
use tilecheck_interp::plan::layout::Coordinate;
use tilecheck_interp::plan::level::Scope;
use tilecheck_interp::plan::{SumOrder, UnitShare};
use tilecheck_kernels::Backend;

use crate::compare::WRITERS;
use crate::probe::DeviceInfo;

/// Why the bits of a plan's output cannot be predicted for arbitrary data.
///
/// A user sees the reason only if they asked for the `modelled` or `one-of` comparison. Otherwise
/// the case falls back to a weaker comparison, and the reason is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unpredictable {
    #[error("the kernel's schedule is not known")]
    NoSchedule,
    #[error("the device's f32 arithmetic is not known")]
    Device,
    #[error("the device's rounding of {0} is not known")]
    Rounding(Type),
    #[error("the arithmetic of these tensor cores is not known")]
    TensorCores,
    #[error("the order of a fold across a plane is not known on this device")]
    PlaneFold,
    #[error("the order of more than {WRITERS} atomic adds to one cell is not known")]
    ManyWriters,
    #[error("atomic adds are not tracked in a case of 2^26 terms or more")]
    ManyAtomics,
    #[error("the device's compiler regroups additions, in an order that is not known")]
    Regrouped,
    #[error("the device's compiler may regroup or widen sums of {0}, in a way that is not known")]
    NarrowSums(Type),
    #[error("the device's compiler may fuse a scale with the addition after it")]
    FusedScale,
}

/// Checks that every addition of a plan is made in a known order, with a known rounding.
///
/// It never gives `NoSchedule` or `ManyWriters`. `PreparedCase::attempt` adds those, since they
/// depend on the oracle and on the expected output.
pub fn check(plan: &Plan, device: &DeviceInfo) -> Result<(), Unpredictable> {
    if !plan.sum_type.is_float() && !plan.out.ty.is_float() {
        return Ok(());
    }
    if !device.modelled {
        return Err(Unpredictable::Device);
    }
    if plan.has_fragments() {
        plan.block_model().ok_or(Unpredictable::TensorCores)?;
    } else {
        known_rounding(&plan.profile, plan.sum_type)?;
        known_rounding(&plan.profile, plan.out.ty)?;
        // WGSL and Vulkan allow both, and NVIDIA's compiler does so in some kernels and not others.
        let is_narrow = plan.sum_type.bits() < 32 && plan.case().op.monoid().rounds();
        if is_narrow && device.backend.is_wgpu() && !plan.profile.literal {
            return Err(Unpredictable::NarrowSums(plan.sum_type));
        }
    }
    for ty in plan.case().inputs().filter_map(|(_, input)| input.stage_type) {
        known_rounding(&plan.profile, ty)?;
    }
    // CubeCL's optimiser fuses some such products and not others, whatever `contracts` is.
    if device.backend != Backend::Sim && plan.may_fuse_a_scale() {
        return Err(Unpredictable::FusedScale);
    }
    let folds_a_plane = plan.unit_share == UnitShare::Plane && plan.case().op.monoid().rounds();
    if folds_a_plane && !folds_as_a_butterfly(plan) {
        return Err(Unpredictable::PlaneFold);
    }
    if plan.case().kernel.combine.adds_in_any_order() && !plan.keeps_addends() {
        return Err(Unpredictable::ManyAtomics);
    }
    if !plan.profile.literal && (may_fuse_anew(plan) || repeats_a_read(plan)) {
        return Err(Unpredictable::Regrouped);
    }
    Ok(())
}

fn known_rounding(profile: &Profile, ty: Type) -> Result<(), Unpredictable> {
    let halves = [(Type::F16, profile.f16), (Type::Bf16, profile.bf16)];
    if halves.contains(&(ty, HalfRounding::Unknown)) {
        return Err(Unpredictable::Rounding(ty));
    }
    Ok(())
}

/// Whether a plane's fold is the butterfly. A compiler that drops additions of zero reshapes it,
/// unless every unit has a part in each fold.
fn folds_as_a_butterfly(plan: &Plan) -> bool {
    let unit_levels = plan.levels().iter().filter(|level| level.scope == Scope::Unit);
    let mut cuts = unit_levels.flat_map(|level| &level.cuts);
    let fills_the_plane = plan.partitioning.lanes == u64::from(plan.profile.plane)
        && cuts.all(|cut| cut.tiles.is_multiple_of(cut.instances));
    plan.profile.plane_butterfly && (plan.profile.literal || fills_the_plane)
}

/// Whether a sum from zero is added on, where a compiler that drops the zero can fuse anew.
fn may_fuse_anew(plan: &Plan) -> bool {
    if plan.case().op != Op::SumProd {
        return false;
    }
    let terms = plan.partitioning.leaf.volume(&plan.contracted);
    match plan.form {
        SumOrder::Runs(_) => true,
        // Mesa also turns `(a*b + c*d) + e` into `a*b + (c*d + e)`, and leaves longer sums alone.
        SumOrder::Lanes(width) | SumOrder::KeptLanes(width) => terms <= 2 * width,
        SumOrder::Chain | SumOrder::Lines(_) => terms == 1 && plan.unit_share.reduces(),
    }
}

/// Whether a compiler can tell that two terms of a reduction read one cell, and so regroup them.
fn repeats_a_read(plan: &Plan) -> bool {
    let repeats = |each: &Coordinate| {
        let clamps = each.compiled == Boundary::Clamp && each.map.offset.value < 0;
        let summed = each.map.axes().any(|axis| plan.contracted.contains(&axis));
        summed && !each.map.is_dynamic() && (clamps || each.map.divides_by() > 1)
    };
    matches!(plan.case().op, Op::Sum | Op::Prod) && plan.inputs[0].coordinates.iter().any(repeats)
}
