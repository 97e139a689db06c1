//! A kernel's choices once its levels are known: stages, windows, lanes and the leaf's settings.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{
    Accumulator, Capabilities, Case, CopyBy, Drain, Kernel, Lanes, Load, Op, Ranges, Role, ScaleAt,
    StageLayout, Verb,
};
use tilecheck_interp::plan::level::Scope;

use crate::sketch::Sketch;
use crate::{Draw, quantised, staging};

/// Makes all of the choices. `plan` is that of the case before them.
pub(crate) fn choose(
    case: &mut Case,
    plan: &Plan,
    sketch: &Sketch,
    device: &Capabilities,
    draw: &mut Draw,
) {
    let chosen_walk = draw.one_of(&staging::walks(plan));
    if let Some(walk) = chosen_walk {
        staging::choose(case, plan, sketch, walk, device, draw);
    }
    quantised::placement(case, draw);
    quantised::decoded_types(case, sketch, device, draw);
    if let Some(walk) = chosen_walk {
        staging::stage_scales(case, walk, draw);
        if draw.sticky("ranges", 7) {
            // Only their number is chosen here, since the windows depend on the extents.
            let windows = vec![(0, 0); draw.within(1..=3) as usize];
            case.kernel.ranges = Some(Ranges { level: walk, windows });
        }
    }
    case.out.delivery = sketch.delivery(Role::Out);

    let planes_at = plan.partitioning.level_of(Scope::Plane).map(|(depth, _)| depth);
    let planes_stage = planes_at.is_some_and(|planes| stages_below(case, planes));
    let needs_whole_planes = planes_stage || holds_scales_in_units(case);
    let kernel = &mut case.kernel;
    if kernel.lanes.is_none() && plan.partitioning.level_of(Scope::Unit).is_none() {
        // A plane that fills a stage of its own must be a whole hardware plane.
        kernel.lanes = if needs_whole_planes {
            Some(Lanes::Plane)
        } else {
            repeated_lanes(plan, device, draw)
        };
    }
    if kernel.accumulator.is_promoted() && !kernel.combine.hands_on() && draw.chance(55) {
        kernel.accumulate_at = Some(draw.index(plan.levels().len() + 1));
    }
    if kernel.combine.merges_in_shared_memory() && draw.chance(60) {
        kernel.accumulate_at = planes_at;
    }
    leaf_settings(kernel, draw);
    if case.op == Op::Copy {
        case.kernel.copy = copy_call(case, plan, draw);
    }
    if case.kernel.copy == CopyBy::Product {
        // `product` is given the values and their scale apart.
        case.kernel.scale_at = ScaleAt::Leaf;
    }
    if case.kernel.accumulator.is_promoted() && draw.sticky("copied drain", 10) {
        case.kernel.drain = Drain::Copy;
    }
}

/// The call that makes a copy. Only units that copy for themselves can be dealt tiles.
fn copy_call(case: &Case, plan: &Plan, draw: &Draw) -> CopyBy {
    if plan.partitioning.level_of(Scope::Unit).is_some() {
        return CopyBy::Units;
    }
    let calls = [
        (12, CopyBy::Tile),
        (2, CopyBy::Units),
        (if case.lhs.packed.is_some() { 6 } else { 1 }, CopyBy::Decoded),
        (if case.lhs.scales.len() == 1 { 6 } else { 0 }, CopyBy::Product),
    ];
    draw.sticky_pick("copy", &calls)
}

/// Whether an input or a scale has a stage below level `depth`.
fn stages_below(case: &Case, depth: usize) -> bool {
    let mut operands = case.inputs().flat_map(|(_, input)| input.with_scales());
    operands.any(|each| each.stage_at.iter().chain(&each.restage_at).any(|&walk| walk > depth))
}

fn holds_scales_in_units(case: &Case) -> bool {
    let mut scales = case.inputs().flat_map(|(_, input)| &input.scales);
    scales.any(|scale| scale.stage_layout == StageLayout::Lines)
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
