//! The obligations on an input's scales.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Map, Op, Operand, ScaleAt};
use tilecheck_interp::plan::level::Scope;

fn varied_axes(scale: &Operand) -> impl Iterator<Item = Axis> {
    scale.dims.iter().flat_map(Map::axes)
}

pub(super) fn factored_sum(plan: &Plan) -> bool {
    plan.case().kernel.scale_at != ScaleAt::Sum || plan.case().op == Op::SumProd
}

pub(super) fn nested(plan: &Plan) -> bool {
    plan.case().inputs().flat_map(|(_, input)| input.scales.windows(2)).all(|pair| {
        varied_axes(&pair[1]).all(|axis| varied_axes(&pair[0]).any(|inner| inner == axis))
    })
}

pub(super) fn held_lines(plan: &Plan) -> bool {
    let units = plan.partitioning.level_of(Scope::Unit);
    let mut dealt = units.iter().flat_map(|(_, level)| &level.cuts);
    let units_stay_together = dealt.all(|cut| cut.tiles.is_multiple_of(cut.instances));
    // Narrow planes share one of the device's, and so would share its lines.
    let shares_a_plane =
        plan.partitioning.planes > 1 && plan.partitioning.lanes < plan.profile.plane.into();
    let planes = plan.partitioning.level_of(Scope::Plane).filter(|_| shares_a_plane);
    plan.case().inputs().flat_map(|(_, input)| &input.scales).all(|scale| {
        let Some(depth) = scale.stage_at else { return true };
        let mut across_lines = scale.logical_axes();
        across_lines.pop();
        across_lines.retain(|&axis| varied_axes(scale).any(|varied| varied == axis));
        let lines = plan.levels()[depth].child().volume(&across_lines);
        let holds_one_box = units.iter().chain(&planes).all(|&(dealt_at, _)| depth < dealt_at);
        holds_one_box && units_stay_together && lines <= plan.partitioning.lanes
    })
}
