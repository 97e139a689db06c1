//! A kernel's choices once its levels are known: stages, windows, lanes and the leaf's settings.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{
    Accumulator, Capabilities, Case, Kernel, Lanes, Load, Method, Ranges, Verb,
};
use tilecheck_interp::plan::level::{Level, Scope};

use crate::Draw;
use crate::operands::inputs_mut;

/// Makes all of the choices. `plan` is that of the case before them.
pub(crate) fn choose(case: &mut Case, plan: &Plan, device: &Capabilities, draw: &mut Draw) {
    let levels = plan.levels();
    let walks: Vec<_> =
        (0..levels.len()).filter(|&depth| levels[depth].scope == Scope::Walk).collect();
    let chosen_walk = draw.one_of(&walks);
    let slots = draw.pick(&[1, 1, 2, 2, 3]);
    if let Some(walk) = chosen_walk {
        if draw.sticky("stages", if plan.has_fragments() { 60 } else { 28 }) {
            stages(case, &walks, walk, slots, draw);
            if device.barriers && draw.sticky("fillers", 15) {
                fillers(case, levels, walk);
            }
        }
        if draw.sticky("ranges", 7) {
            // Only their number is chosen here, since the windows depend on the extents.
            let windows = vec![(0, 0); draw.within(1..=3) as usize];
            case.kernel.ranges = Some(Ranges { level: walk, windows });
        }
    }
    let planes_at = plan.partitioning.level_of(Scope::Plane).map(|(depth, _)| depth);
    let planes_stage = planes_at.is_some_and(|planes| {
        case.inputs().any(|(_, input)| input.stage_at.is_some_and(|walk| walk > planes))
    });
    let kernel = &mut case.kernel;
    if kernel.lanes.is_none() && plan.partitioning.level_of(Scope::Unit).is_none() {
        // A plane that fills a stage of its own must be a whole hardware plane.
        kernel.lanes =
            if planes_stage { Some(Lanes::Plane) } else { repeated_lanes(plan, device, draw) };
    }
    if kernel.accumulator.is_promoted() && !kernel.combine.hands_on() && draw.chance(55) {
        kernel.accumulate_at = Some(draw.index(levels.len() + 1));
    }
    leaf_settings(kernel, draw);
}

/// Stages most inputs: most of them at `walk`, with this many slots.
fn stages(case: &mut Case, walks: &[usize], walk: usize, slots: u32, draw: &mut Draw) {
    for input in inputs_mut(case) {
        if !draw.chance(75) {
            continue;
        }
        input.stage = if draw.chance(80) { slots } else { draw.within(1..=2) as u32 };
        input.stage_at = Some(if draw.chance(85) { walk } else { draw.pick(walks) });
        if draw.sticky("padded stage", 18) && draw.chance(60) {
            input.stage_width = Some(draw.pick(&[2, 4]));
        }
    }
}

/// Adds a plane that only fills the stages of `walk`, which then holds every input in one slot.
fn fillers(case: &mut Case, levels: &[Level], walk: usize) {
    let call = levels[walk].call;
    let after_the_walk = call.method.map_or(0, |method| method + 1);
    case.levels[call.chain].methods.insert(after_the_walk, Method::FilledBy(1));
    case.kernel.lanes.get_or_insert(Lanes::Plane);
    for input in inputs_mut(case) {
        input.stage = 1;
        input.stage_at = Some(walk);
    }
}

/// The lanes of a kernel that has no level of units, so that they all do the same work.
fn repeated_lanes(plan: &Plan, device: &Capabilities, draw: &mut Draw) -> Option<Lanes> {
    let count = draw.pick(&[2, 2, 3, 4, 8]).min(device.max_units);
    // A fragment needs the whole plane, which is its default.
    let several = if plan.has_fragments() { None } else { Some(Lanes::Count(count)) };
    draw.sticky_pick("lanes", &[(6, None), (2, Some(Lanes::Plane)), (2, several)])
}

fn leaf_settings(kernel: &mut Kernel, draw: &mut Draw) {
    kernel.verb = draw.sticky_pick("verb", &[(8, None), (1, Some(Verb::Mm)), (2, Some(Verb::Mma))]);
    kernel.block.budget = draw.pick(&[16, 16, 16, 1, 4, 64]);
    kernel.block.split_edge = draw.sticky("split edge", 20);
    kernel.block.component_fanout = draw.sticky("component fanout", 25);
    kernel.block.partials = draw.sticky("partials", 35);
    if kernel.accumulator == Accumulator::Mma {
        let io = &mut kernel.mma_io;
        for load in [&mut io.lhs, &mut io.rhs, &mut io.acc] {
            *load = draw.pick(&[Load::Manual, Load::Matrix]);
        }
    }
}
