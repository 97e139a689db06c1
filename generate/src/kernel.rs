//! The kernel's remaining choices, once its levels are known: stages, windows and what is dynamic.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{
    Accumulator, Capabilities, Case, Chain, Combine, Indexing, Lanes, Load, Method, Ranges, Role,
    Verb,
};
use tilecheck_interp::plan::level::{Count, Scope};

use super::Draw;

/// Cuts the leaf once more, in a chain of its own, by tiles that need not divide it.
pub(super) fn nest(case: &mut Case, draw: &mut Draw) {
    let Some((axis, tile)) =
        draw.one_of(&case.levels[0].leaf).filter(|_| draw.wish("second chain", 6))
    else {
        return;
    };
    let inner =
        Chain::leaf(&[(axis, draw.within(1..=tile.max(2)))]).then(Method::WalkEvery(vec![axis]));
    case.levels.push(inner);
}

pub(super) fn choose(case: &mut Case, plan: &Plan, device: &Capabilities, draw: &mut Draw) {
    let levels = plan.levels();
    let walks: Vec<_> =
        (0..levels.len()).filter(|&depth| levels[depth].scope == Scope::Walk).collect();
    let level = draw.one_of(&walks);
    let (staged, depth) = (
        draw.wish("stages", if plan.has_fragments() { 60 } else { 28 }),
        draw.pick(&[1, 1, 2, 2, 3]),
    );
    for role in [Role::Lhs, Role::Rhs] {
        let Some(operand) =
            case.operand_mut(role).filter(|_| staged && level.is_some() && draw.chance(75))
        else {
            continue;
        };
        operand.stage = if draw.chance(80) { depth } else { draw.within(1..=2) as u32 };
        operand.stage_at = if draw.chance(85) { level } else { draw.one_of(&walks) };
        operand.stage_width =
            (draw.wish("padded stage", 18) && draw.chance(60)).then(|| draw.pick(&[2, 4]));
    }
    if let Some(level) = level.filter(|_| staged && device.barriers && draw.wish("fillers", 15)) {
        let call = levels[level].call;
        case.levels[call.chain]
            .methods
            .insert(call.method.map_or(0, |method| method + 1), Method::FilledBy(1));
        case.kernel.lanes = case.kernel.lanes.or(Some(Lanes::Plane));
        for operand in [Some(&mut case.lhs), case.rhs.as_mut()].into_iter().flatten() {
            (operand.stage, operand.stage_at) = (1, Some(level));
        }
    }
    // The windows themselves depend on the extents.
    case.kernel.ranges = level
        .filter(|_| draw.wish("ranges", 7))
        .map(|level| Ranges { level, windows: vec![(0, 0); draw.within(1..=3) as usize] });

    let kernel = &mut case.kernel;
    if kernel.lanes.is_none() && plan.partitioning.level_of(Scope::Unit).is_none() {
        let many = Lanes::Count(draw.pick(&[2, 2, 3, 4, 8]).min(device.max_units));
        kernel.lanes = draw.wish_of(
            "lanes",
            &[
                (6, None),
                (2, Some(Lanes::Plane)),
                (2, Some(many).filter(|_| !plan.has_fragments())),
            ],
        );
    }
    if kernel.accumulator != Accumulator::Memory
        && !matches!(kernel.combine, Combine::Relay | Combine::LastArrival)
    {
        kernel.accumulate_at =
            draw.chance(55).then(|| draw.within(0..=levels.len() as u64) as usize);
    }
    kernel.verb = draw.wish_of("verb", &[(8, None), (1, Some(Verb::Mm)), (2, Some(Verb::Mma))]);
    kernel.block.budget = draw.pick(&[16, 16, 16, 1, 4, 64]);
    kernel.block.split_edge = draw.wish("split edge", 20);
    kernel.block.component_fanout = draw.wish("component fanout", 25);
    kernel.block.partials = draw.wish("partials", 35);
    if kernel.accumulator == Accumulator::Mma {
        let mut load = || draw.pick(&[Load::Manual, Load::Matrix]);
        (kernel.mma_io.lhs, kernel.mma_io.rhs, kernel.mma_io.acc) = (load(), load(), load());
    }
}

/// Gives each key of a table the tile of the level that reads it.
pub(super) fn key_tables(case: &mut Case, levels: &[tilecheck_interp::plan::level::Level]) {
    let space = case.space.clone();
    for table in [Some(&mut case.lhs), case.rhs.as_mut()]
        .into_iter()
        .flatten()
        .filter_map(|input| input.index.as_mut())
    {
        for (key, positions) in &mut table.keys {
            *positions = levels
                .iter()
                .find_map(|level| level.cut(*key))
                .map_or(space[*key].size, |cut| cut.tile);
        }
        if matches!(table.indexing, Indexing::Run(_)) {
            table.keys.truncate(1);
        }
    }
}

type Edit = Box<dyn Fn(&mut Case)>;

/// Edits that pass one more thing at launch: an extent, or a map's numbers.
pub(super) fn dynamic_choices(plan: &Plan, draw: &mut Draw) -> Vec<Edit> {
    let mut choices: Vec<Edit> = Vec::new();
    for axis in plan.case().space.axes().filter(|_| draw.chance(90)) {
        let outermost = plan.levels().iter().find_map(|level| level.cut(axis));
        if outermost.is_some_and(|cut| matches!(cut.count, Count::All | Count::Across(_))) {
            choices.push(Box::new(move |case| case.space[axis].dynamic = true));
        }
    }
    for (dim, map) in plan
        .case()
        .lhs
        .dims
        .iter()
        .enumerate()
        .filter(|(_, map)| !map.disjoint && map.identity().is_none() && !map.terms.is_empty())
    {
        for term in (0..map.terms.len()).filter(|_| draw.chance(65)) {
            let room = (term as u64 + dim as u64) % 3 + 1;
            choices.push(Box::new(move |case| {
                let scale = &mut case.lhs.dims[dim].terms[term].scale;
                scale.max = Some(scale.value + room);
            }));
        }
        if draw.chance(70) {
            choices.push(Box::new(move |case| case.lhs.dims[dim].offset.dynamic = true));
        }
        if let Some(min) = draw.chance(70).then(|| draw.within(1..=map.divides_by())) {
            choices.push(Box::new(move |case| {
                case.lhs.dims[dim].divisor.iter_mut().for_each(|divisor| divisor.min = Some(min))
            }));
        }
    }
    choices
}
