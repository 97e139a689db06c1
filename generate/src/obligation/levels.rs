//! The obligations on a schedule's levels and on the cube that it is launched with.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Accumulator, Bind, Combine, Drain};
use tilecheck_interp::plan::UnitShare;
use tilecheck_interp::plan::level::{Level, Scope};

pub(super) fn tile_counts(plan: &Plan) -> bool {
    plan.levels().iter().all(|level| {
        level.cuts.iter().all(|cut| cut.tiles == level.handed[cut.axis].div_ceil(cut.tile))
    })
}

pub(super) fn windows(plan: &Plan) -> bool {
    let Some(ranges) = &plan.case().kernel.ranges else { return true };
    let mut windows = ranges.windows.clone();
    windows.retain(|&(_, steps)| steps > 0);
    windows.sort_unstable();
    let mut next = 0;
    for (first, steps) in windows {
        if first != next {
            return false;
        }
        next = first + steps;
    }
    next == plan.levels()[ranges.level].regions()
}

pub(super) fn unit_count(plan: &Plan) -> bool {
    let Some((_, units)) = plan.partitioning.level_of(Scope::Unit) else { return true };
    // A level over the whole launch states its own cube.
    units.launch_wide.is_some()
        || plan.unit_share == UnitShare::Repeated
        || units.instances() == plan.partitioning.lanes
}

pub(super) fn whole_planes(plan: &Plan) -> bool {
    let partitioning = &plan.partitioning;
    let lanes = partitioning.lanes;
    let plane = u64::from(plan.profile.plane);
    let units = partitioning.level_of(Scope::Unit).map(|(_, level)| level.instances());
    if plan.has_fragments() {
        return lanes == plane && units.is_none();
    }
    // The device packs narrow planes into one of its own, unless there is only one.
    let is_alone = partitioning.planes == 1;
    let is_a_hardware_plane = lanes == plane || (lanes < plane && is_alone);
    if plan.inputs.iter().any(|input| plan.is_staged_by_a_plane(input)) && !is_a_hardware_plane {
        return false;
    }
    match plan.unit_share {
        UnitShare::Repeated | UnitShare::Whole => true,
        UnitShare::Plane => is_a_hardware_plane,
        // A group's shuffles reach only its own units, so several may share a hardware plane.
        UnitShare::Group => {
            let units = units.unwrap_or(1);
            units <= plane && (is_alone || lanes.is_multiple_of(units))
        }
    }
}

pub(super) fn fillers_fill(plan: &Plan) -> bool {
    let mut levels = plan.levels().iter().enumerate();
    levels.all(|(depth, level)| level.fillers == 0 || plan.is_staged_at(depth))
}

pub(super) fn even_bounces(plan: &Plan) -> bool {
    let case = plan.case();
    let copies_fragments =
        case.kernel.drain == Drain::Copy && case.kernel.accumulator == Accumulator::Cmma;
    let is_stored_whole = case.kernel.combine == Combine::Store
        && plan.out.checks.is_empty()
        && case.out.bind != Bind::Erased;
    if !copies_fragments || is_stored_whole {
        return true;
    }
    let treats_planes_alike = |level: &Level| match (level.scope, level.shared_by) {
        (Scope::Plane | Scope::Group(_), Some(shares)) => shares == 1,
        (Scope::Plane | Scope::Group(_), None) => {
            level.cuts.iter().all(|cut| cut.tiles.is_multiple_of(cut.instances))
        }
        (Scope::Walk | Scope::Cube | Scope::Unit, _) => level.fillers == 0,
    };
    plan.levels().iter().all(treats_planes_alike)
}
