//! What a case needs of a device.

use super::tile::Tile;
use super::{expressible, fragments, matrix};
use crate::model::{
    Capabilities, Combine, Delivery, Fragment, Map, Operand, Role, StageLayout, Type,
};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::Scope;
use crate::{algebra, limits};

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
    #[error("the device has no asynchronous copy into shared memory")]
    AsyncCopy,
    #[error("the device has no tensor memory accelerator")]
    Tma,
}

/// The bytes of shared memory that a plan's stages take, with any box that its cubes gather.
pub fn stage_bytes(plan: &Plan) -> u64 {
    let slots = plan.case().inputs().map(|(_, input)| u64::from(input.stage)).max().unwrap_or(0);
    let mut bytes = gathered_bytes(plan);
    for (layout, (_, input)) in plan.inputs.iter().zip(plan.case().inputs()) {
        let Some(stage) = &layout.stage else { continue };
        bytes = bytes
            .saturating_add(slot_bytes(plan, layout, input, stage.level).saturating_mul(slots));
        for &level in &input.restage_at {
            bytes = bytes.saturating_add(slot_bytes(plan, layout, input, level));
        }
    }
    bytes
}

/// The bytes of one slot of an input's stage at `level`, for a whole cube.
fn slot_bytes(plan: &Plan, layout: &Layout, input: &Operand, level: usize) -> u64 {
    let stage = Tile::of(plan, layout.role, level + 1);
    let span = |map: &Map| algebra::compaction(map, |axis| stage.extents[axis]).extent;
    let mut extents: Vec<_> = stage.maps.iter().map(|map| span(map)).collect();
    if let Some(last) = extents.last_mut() {
        *last = last.next_multiple_of(stage.width);
    }
    let cells = limits::product(extents);
    let bits = stage.field.map_or(stage.ty.bits() as u64, |field| field.bits().into());
    let mut bytes = cells.saturating_mul(bits).div_ceil(8);
    if input.stage_layout == StageLayout::Padded {
        let mut block = input.stage_block.iter().flatten();
        let row = block.find(|&&(axis, _)| Some(axis) == stage.last_axis());
        let rows = cells / row.map_or(1, |&(_, edge)| edge.max(1));
        bytes = bytes.saturating_add(rows.saturating_mul(16));
    }
    let is_a_planes = plan.levels()[..level].iter().any(|above| above.scope == Scope::Plane);
    bytes.saturating_mul(if is_a_planes { plan.partitioning.planes } else { 1 })
}

/// The bytes of the box of the output that a cube gathers.
fn gathered_bytes(plan: &Plan) -> u64 {
    let Some(depth) = expressible::shared_box_at(plan) else { return 0 };
    let combine = plan.case().kernel.combine;
    let ty = if combine.merges_in_shared_memory() { plan.sum_type } else { plan.out.ty };
    let copies = if combine == Combine::SharedSlots { plan.merge_writers() } else { 1 };
    let cells = plan.partitioning.extents_at(depth).volume(&plan.kept);
    limits::product([copies, cells, ty.size() as u64])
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
        input: fragments::input_types(plan)[0],
        accumulator: plan.sum_type,
        shape: [rows, columns, fragments::instruction_depth(plan, depth)]
            .map(|size| size.try_into().unwrap_or(u32::MAX)),
    }
}

/// The first thing that a case needs and a device lacks.
pub fn unsupported(plan: &Plan, device: &Capabilities) -> Option<Unsupported> {
    let combine = plan.case().kernel.combine;
    let partitioning = &plan.partitioning;
    // A matrix instruction is fed tf32 even where nothing else computes in it.
    let is_served =
        |ty: &Type| device.types.contains(ty) || (*ty == Type::Tf32 && plan.has_fragments());
    let buffers = || plan.case().operands().flat_map(|(_, operand)| operand.with_scales());
    let decoded = buffers().filter_map(|buffer| buffer.stage_type);
    let mut types = buffers().map(Operand::element).chain(decoded).chain([plan.sum_type]);
    if let Some(ty) = types.find(|ty| !is_served(ty)) {
        return Some(Unsupported::Type(ty));
    }
    if combine == Combine::Atomic && !device.atomic_add.contains(&plan.out.ty) {
        return Some(Unsupported::Atomic(plan.out.ty));
    }
    if combine == Combine::SharedAtomic && !device.shared_atomic_add.contains(&plan.sum_type) {
        return Some(Unsupported::Atomic(plan.sum_type));
    }
    if buffers().any(|buffer| buffer.delivery == Delivery::Async) && !device.async_copy {
        return Some(Unsupported::AsyncCopy);
    }
    if buffers().any(|buffer| buffer.delivery == Delivery::Tma) && !device.tma {
        return Some(Unsupported::Tma);
    }
    if combine.hands_on() && !device.device_sync {
        return Some(Unsupported::DeviceSync);
    }
    let shuffles = buffers().any(|buffer| buffer.stage_layout == StageLayout::Lines);
    if (plan.unit_share.reduces() || shuffles) && !device.plane_ops {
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
        let has_one_type = fragments::input_types(plan).iter().all(|&ty| ty == fragment.input);
        if !has_one_type || !device.fragments.contains(&fragment) {
            return Some(Unsupported::Fragment(fragment));
        }
    }
    // A cube of a relay waits for its turn in a loop, for any number of steps.
    let limit = plan.profile.loop_limit?;
    (combine == Combine::Relay || loop_steps(plan) > limit).then_some(Unsupported::LoopLimit(limit))
}
