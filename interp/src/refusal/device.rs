//! What a case needs of a device.

use super::leaf::matrix;
use crate::limits;
use crate::model::{Capabilities, Combine, Fragment, Type};
use crate::plan::Plan;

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
}

/// The bytes of shared memory that a plan's stages take.
pub fn stage_bytes(plan: &Plan) -> u64 {
    let depth = plan.case().inputs().map(|(_, input)| u64::from(input.stage)).max().unwrap_or(0);
    let bytes = plan.inputs.iter().filter_map(|input| {
        let stage = input.stage.as_ref()?;
        let by_plane = plan.levels()[..stage.level]
            .iter()
            .any(|level| level.scope == crate::plan::level::Scope::Plane);
        let mut extents: Vec<_> = stage.dims.iter().map(|dim| dim.extent).collect();
        extents
            .last_mut()
            .into_iter()
            .for_each(|last| *last = last.next_multiple_of(input.width.into()));
        extents.extend([
            depth,
            input.ty.size() as u64,
            if by_plane { plan.partitioning.planes } else { 1 },
        ]);
        Some(limits::product(extents))
    });
    bytes.fold(0, u64::saturating_add)
}

/// A bound on the iterations of all the loops that one unit runs.
fn loop_steps(plan: &Plan) -> u64 {
    let leaf = &plan.partitioning.leaf;
    let calls =
        plan.levels().iter().map(|level| level.steps().div_ceil(level.shared_by.unwrap_or(1)));
    // A block past its budget is not unrolled, and then each of its cells is an iteration.
    let (cells, terms) = (leaf.volume(&plan.kept), leaf.volume(&plan.contracted));
    let in_a_call =
        limits::product([cells + 2, terms + 2, 2]).saturating_add(stage_bytes(plan) / 2);
    limits::product(calls.chain([in_a_call]))
}

/// The first thing that a case needs and a device lacks.
pub fn unsupported(plan: &Plan, device: &Capabilities) -> Option<Unsupported> {
    let (kernel, partitioning) = (&plan.case().kernel, &plan.partitioning);
    let fed = |ty: Type| ty == Type::Tf32 && plan.has_fragments();
    let mut types = plan.layouts().map(|layout| layout.ty).chain([plan.sum_type]);
    let (rows, columns) = matrix(plan);
    let fragment = Fragment {
        instruction: kernel.accumulator,
        input: plan.inputs[0].ty,
        accumulator: plan.sum_type,
        shape: [rows, columns, partitioning.leaf.volume(&plan.contracted)]
            .map(|n| n.try_into().unwrap_or(u32::MAX)),
    };
    let offered = device.fragments.contains(&fragment)
        && plan.inputs.iter().all(|input| input.ty == fragment.input);
    let hands_on = matches!(kernel.combine, Combine::Relay | Combine::LastArrival);
    let past_grid =
        partitioning.cubes.iter().zip(device.max_cubes).any(|(&cubes, most)| cubes > most.into());
    let lacks = [
        types.find(|&ty| !device.types.contains(&ty) && !fed(ty)).map(Unsupported::Type),
        (kernel.combine == Combine::Atomic && !device.atomic_add.contains(&plan.out.ty))
            .then_some(Unsupported::Atomic(plan.out.ty)),
        (hands_on && !device.device_sync).then_some(Unsupported::DeviceSync),
        (plan.unit_share.reduces() && !device.plane_ops).then_some(Unsupported::PlaneOps),
        (plan.levels().iter().any(|level| level.fillers > 0) && !device.barriers)
            .then_some(Unsupported::Barriers),
        (partitioning.lanes * partitioning.planes > device.max_units.into())
            .then_some(Unsupported::Units(device.max_units)),
        past_grid.then_some(Unsupported::Cubes(device.max_cubes)),
        (stage_bytes(plan) > device.shared_memory)
            .then_some(Unsupported::SharedMemory(device.shared_memory)),
        (plan.has_fragments() && !offered).then_some(Unsupported::Fragment(fragment)),
        // A cube of a relay waits for its turn in a loop.
        plan.profile
            .loop_limit
            .filter(|&limit| loop_steps(plan) > limit || kernel.combine == Combine::Relay)
            .map(Unsupported::LoopLimit),
    ];
    lacks.into_iter().flatten().next()
}
