//! Which inputs are staged in shared memory, where, and how their stages are laid out and filled.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{
    Accumulator, Axis, Capabilities, Case, Delivery, Lanes, Method, Prefetch, Role, ScaleAt,
    StageLayout,
};
use tilecheck_interp::plan::level::{Level, Scope};

use crate::Draw;
use crate::roles::inputs_mut;
use crate::sketch::Sketch;

/// The depths of a plan's walks.
pub(crate) fn walks(plan: &Plan) -> Vec<usize> {
    let levels = plan.levels();
    (0..levels.len()).filter(|&depth| levels[depth].scope == Scope::Walk).collect()
}

/// Makes all of the choices, with most stages at `walk`. `plan` is that of the case before them.
pub(crate) fn choose(
    case: &mut Case,
    plan: &Plan,
    sketch: &Sketch,
    walk: usize,
    device: &Capabilities,
    draw: &mut Draw,
) {
    if sketch.is_warpgroup() {
        warpgroup_stages(case, plan, draw);
        return;
    }
    let percent = if plan.has_fragments() {
        60
    } else if sketch.is_quantised {
        40
    } else {
        28
    };
    let wants_stages = draw.sticky("stages", percent);
    let prefetches = wants_stages && case.rhs.is_some() && draw.sticky("prefetch", 12);
    let slots = draw.pick(if prefetches { &[1, 2] } else { &[1, 1, 2, 2, 3] });
    let walks = walks(plan);
    for &role in Role::ALL.iter().filter(|role| role.input_index().is_some()) {
        let is_copied = plan.contracted.is_empty();
        let Some(input) = case.operand_mut(role) else { continue };
        // No leaf reads a codebook, and a delivery is a way into a stage.
        let is_looked_up = input.codebook.is_some() && !is_copied && draw.sticky("decoded", 85);
        let needs_a_stage = is_looked_up || prefetches || sketch.delivery(role) != Delivery::Sync;
        let is_staged = needs_a_stage || (wants_stages && draw.chance(75));
        if !is_staged {
            continue;
        }
        input.delivery = sketch.delivery(role);
        input.stage = if prefetches || draw.chance(80) { slots } else { draw.within(1..=2) as u32 };
        input.stage_at = Some(if prefetches || draw.chance(85) { walk } else { draw.pick(&walks) });
        if prefetches {
            input.prefetch = Prefetch::Registers;
        } else if draw.sticky("padded stage", 18) && draw.chance(60) {
            input.stage_width = Some(draw.pick(&[2, 4]));
        }
    }
    if wants_stages && device.barriers && draw.sticky("fillers", 15) {
        fillers(case, plan.levels(), walk);
    }
    layouts(case, plan, draw);
    if draw.sticky("restaged", 25) {
        restage(case, &walks, draw);
    }
}

/// Adds a plane that only fills the stages of `walk`, which then holds every input in one slot.
fn fillers(case: &mut Case, levels: &[Level], walk: usize) {
    add_a_filler(case, &levels[walk]);
    for input in inputs_mut(case) {
        input.stage = 1;
        input.stage_at = Some(walk);
    }
}

fn add_a_filler(case: &mut Case, walk: &Level) {
    let after_the_walk = walk.call.method.map_or(0, |method| method + 1);
    case.levels[walk.call.chain].methods.insert(after_the_walk, Method::FilledBy(1));
    case.kernel.lanes.get_or_insert(Lanes::Plane);
}

/// Lays some stages out in blocks. A block is the leaf, or else the tile of a level above it.
fn layouts(case: &mut Case, plan: &Plan, draw: &mut Draw) {
    let weights = [
        (if plan.has_fragments() { 5 } else { 14 }, StageLayout::Strided),
        (2, StageLayout::Blocks),
        (2, StageLayout::Padded),
        (3, StageLayout::Swizzled),
    ];
    let layout = draw.sticky_pick("stage layout", &weights);
    if layout == StageLayout::Strided {
        return;
    }
    let first = case.inputs().filter_map(|(_, input)| input.stage_at).max().unwrap_or(0);
    let level = &plan.levels()[first + draw.index(plan.levels().len() - first)];
    let block = draw.sticky("stage block", 40).then(|| tile_of(plan, level));
    for input in inputs_mut(case).filter(|input| input.stage > 0) {
        if input.prefetch == Prefetch::Registers || draw.chance(85) {
            input.stage_layout = layout;
            input.stage_block = block.clone();
        }
    }
}

/// The extents of a level's tile.
fn tile_of(plan: &Plan, level: &Level) -> Vec<(Axis, u64)> {
    let tile = level.child();
    plan.case().space.axes().map(|axis| (axis, tile[axis])).collect()
}

/// Stages most stages again, at a walk below their own.
fn restage(case: &mut Case, walks: &[usize], draw: &mut Draw) {
    for input in inputs_mut(case) {
        let Some(first) = input.stage_at else { continue };
        let below: Vec<_> = walks.iter().copied().filter(|&walk| walk > first).collect();
        input.restage_at = draw.some(&below, 75);
    }
}

/// Has TMA stage both inputs in swizzled rows, at the walk just above the groups of planes.
fn warpgroup_stages(case: &mut Case, plan: &Plan, draw: &mut Draw) {
    debug_assert_eq!(case.kernel.accumulator, Accumulator::Wgmma);
    let levels = plan.levels();
    let groups = levels.iter().position(|level| matches!(level.scope, Scope::Group(_)));
    let Some(walk) = groups.and_then(|depth| depth.checked_sub(1)) else { return };
    // A block has the leaf's rows, each as long as the stage.
    let mut block = tile_of(plan, &levels[walk]);
    for (axis, extent) in block.iter_mut().filter(|(axis, _)| plan.kept.contains(axis)) {
        *extent = plan.partitioning.leaf[*axis];
    }
    let slots = draw.pick(&[1, 2, 2, 3]);
    for input in inputs_mut(case) {
        input.stage = slots;
        input.stage_at = Some(walk);
        input.stage_layout = StageLayout::Swizzled;
        input.stage_block = Some(block.clone());
        input.delivery = Delivery::Tma;
    }
    if draw.sticky("fillers", 50) {
        add_a_filler(case, &levels[walk]);
    }
}

/// Sometimes gives the innermost scales that a leaf puts on a stage of their own, at `walk`.
pub(crate) fn stage_scales(case: &mut Case, walk: usize, draw: &Draw) {
    if case.kernel.scale_at != ScaleAt::Leaf || !draw.sticky("staged scales", 60) {
        return;
    }
    let layouts = [(3, StageLayout::Lines), (1, StageLayout::Strided)];
    for scale in inputs_mut(case).filter_map(|input| input.scales.first_mut()) {
        scale.stage = 1;
        scale.stage_at = Some(walk);
        scale.stage_layout = draw.sticky_pick("layout of scales", &layouts);
    }
}
