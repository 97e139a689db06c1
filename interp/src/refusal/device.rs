//! What a case needs of a device.

use super::matrix;
use super::tile::Tile;
use crate::limits;
use crate::model::{Capabilities, Combine, Fragment, Role, Type};
use crate::plan::Plan;
use crate::plan::layout::Layout;

/// What a device lacks. Each variant's message describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Unsupported {
    #[error("the device does not compute in {0}")]
    Type(Type),
    #[error("the device has no atomic add of {0}")]
    Atomic(Type),
    #[error("the device's cubes cannot see each other's writes within a launch")]
    DeviceSync,
    #[error("the device's units cannot fold values across a plane")]
    PlaneOps,
    #[error("the device has no barriers for `filled_by`")]
    Barriers,
    #[error("the device allows {0} units in a cube")]
    Units(u32),
    #[error("the device allows a grid of {0:?} cubes")]
    Cubes([u32; 3]),
    #[error("the device has {0} bytes of shared memory")]
    SharedMemory(u64),
    #[error("the device has no {} instruction of shape {:?} from {} into {}", .0.instruction, .0.shape, .0.input, .0.accumulator)]
    Fragment(Fragment),
    #[error("the driver silently ends a unit's loops after {0} steps, which this case may pass")]
    LoopLimit(u64),
    #[error("the device's planes cannot each wait for a stage of their own")]
    PlaneSync,
}

/// The bytes of shared memory that a plan's stages take.
pub fn stage_bytes(plan: &Plan) -> u64 {
    let slots = plan.case().inputs().map(|(_, input)| u64::from(input.stage)).max().unwrap_or(0);
    let bytes = |input: &Layout| {
        let Some(stage) = &input.stage else { return 0 };
        let mut extents: Vec<_> = stage.dims.iter().map(|dim| dim.extent).collect();
        if let Some(last) = extents.last_mut() {
            *last = last.next_multiple_of(input.width.into());
        }
        let copies = if plan.is_staged_by_a_plane(input) { plan.partitioning.planes } else { 1 };
        limits::product([limits::product(extents), slots, copies, input.ty.size() as u64])
    };
    plan.inputs.iter().map(bytes).fold(0, u64::saturating_add)
}

/// A bound on the iterations of all the loops that one unit runs.
fn loop_steps(plan: &Plan) -> u64 {
    let leaf = &plan.partitioning.leaf;
    let calls =
        plan.levels().iter().map(|level| level.steps().div_ceil(level.shared_by.unwrap_or(1)));
    // A block past its budget is not unrolled, and then each of its cells is an iteration.
    let cells = leaf.volume(&plan.kept).saturating_add(2);
    let terms = leaf.volume(&plan.contracted).saturating_add(2);
    let in_a_call = limits::product([cells, terms, 2]).saturating_add(stage_bytes(plan) / 2);
    limits::product(calls.chain([in_a_call]))
}

/// The matrix instruction that a plan's leaf would be.
fn fragment(plan: &Plan) -> Fragment {
    let leaf = plan.levels().len();
    let out = Tile::of(plan, Role::Out, leaf);
    let [rows, columns] = matrix::output_size(&out, &Tile::of(plan, Role::Lhs, leaf));
    let depth = plan.partitioning.leaf.volume(&plan.contracted);
    Fragment {
        instruction: plan.case().kernel.accumulator,
        input: plan.inputs[0].ty,
        accumulator: plan.sum_type,
        shape: [rows, columns, depth].map(|size| size.try_into().unwrap_or(u32::MAX)),
    }
}

/// The first thing that a case needs and a device lacks.
pub fn unsupported(plan: &Plan, device: &Capabilities) -> Option<Unsupported> {
    let combine = plan.case().kernel.combine;
    let partitioning = &plan.partitioning;
    // A matrix instruction is fed tf32 even where nothing else computes in it.
    let is_served =
        |ty: &Type| device.types.contains(ty) || (*ty == Type::Tf32 && plan.has_fragments());
    let mut types = plan.layouts().map(|layout| layout.ty).chain([plan.sum_type]);
    if let Some(ty) = types.find(|ty| !is_served(ty)) {
        return Some(Unsupported::Type(ty));
    }
    if combine == Combine::Atomic && !device.atomic_add.contains(&plan.out.ty) {
        return Some(Unsupported::Atomic(plan.out.ty));
    }
    if combine.hands_on() && !device.device_sync {
        return Some(Unsupported::DeviceSync);
    }
    if plan.unit_share.reduces() && !device.plane_ops {
        return Some(Unsupported::PlaneOps);
    }
    if plan.inputs.iter().any(|input| plan.is_staged_by_a_plane(input)) && !device.plane_sync {
        return Some(Unsupported::PlaneSync);
    }
    if plan.levels().iter().any(|level| level.fillers > 0) && !device.barriers {
        return Some(Unsupported::Barriers);
    }
    if partitioning.lanes * partitioning.planes > device.max_units.into() {
        return Some(Unsupported::Units(device.max_units));
    }
    if partitioning.cubes.iter().zip(device.max_cubes).any(|(&cubes, most)| cubes > most.into()) {
        return Some(Unsupported::Cubes(device.max_cubes));
    }
    if stage_bytes(plan) > device.shared_memory {
        return Some(Unsupported::SharedMemory(device.shared_memory));
    }
    if plan.has_fragments() {
        let fragment = fragment(plan);
        let has_one_type = plan.inputs.iter().all(|input| input.ty == fragment.input);
        if !has_one_type || !device.fragments.contains(&fragment) {
            return Some(Unsupported::Fragment(fragment));
        }
    }
    // A cube of a relay waits for its turn in a loop, for any number of steps.
    let limit = plan.profile.loop_limit?;
    (combine == Combine::Relay || loop_steps(plan) > limit).then_some(Unsupported::LoopLimit(limit))
}
