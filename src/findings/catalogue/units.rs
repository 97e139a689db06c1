//! Findings in how the units of a plane share cells and fold their parts.

use tilecheck_interp::model::{Axis, Combine, Verb};
use tilecheck_interp::plan::UnitShare;
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::plan::level::{Count, Cut, Scope};
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::{Plan, arith};
use tilecheck_kernels::Backend;
use tilecheck_sim::HazardKind::{DivergentBarrier, Uninitialised};

use super::geometry::{is_masked, kept_cuts, may_leave, tile_holding};
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Cell, Shows, Sign, UNWRITTEN_SCRATCH};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "distributed-units-lose-adds",
        aliases: &[],
        summary: "units that `units_distributed` gives cells of their own count as repeating, so \
                  only the first adds to the output",
        class: Class::Defect,
        source: "space/share.rs:36",
        seen_on: "all",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/distributed-units-lose-adds/case.toml")),
        signs: &[Sign {
            when: |plan, _| distributed_units_add(plan),
            shows: &[Shows::WrongCells(is_a_later_units), Shows::NeverRan, UNWRITTEN_SCRATCH],
        }],
    },
    Finding {
        name: "split-edge-folds-apart",
        aliases: &[],
        summary: "`split_edge` sends edge units and interior units down two branches, and each \
                  branch folds without the other's parts",
        class: Class::Defect,
        source: "ops/matmul/leaf/memory/direct.rs:159",
        seen_on: "all but `cpu`",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/split-edge-folds-apart/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| folds_under_split_edge(plan),
                shows: &[
                    ANY_CELL,
                    Shows::Unsteady,
                    Shows::Hazard(&[DivergentBarrier, Uninitialised]),
                ],
            },
            // A read of scales that the units hold is a plane's operation too.
            Sign {
                when: |plan, _| shuffles_scales_under_split_edge(plan),
                shows: &[ANY_CELL, Shows::Unsteady, Shows::Hazard(&[Uninitialised])],
            },
        ],
    },
    Finding {
        name: "reduce-zeroes-under-its-writer",
        aliases: &[],
        summary: "`reduce_axis` has every unit write the identity to a cell that one of them then \
                  writes the total to, with no sync between",
        class: Class::Unconfirmed,
        source: "ops/reduce/base.rs:13",
        seen_on: "`cuda`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/reduce-zeroes-under-its-writer/case.toml")),
        signs: &[Sign {
            when: |plan, device| device.backend == Backend::Cuda && starts_a_shared_reduction(plan),
            shows: &[Shows::WrongCells(holds_the_identity), Shows::Unsteady],
        }],
    },
];

/// The cut by which `units_distributed` deals cells to several units, and its level's depth.
fn distributed_cells(plan: &Plan) -> Option<(usize, &Cut)> {
    let (depth, level) = plan.partitioning.level_of(Scope::Unit)?;
    let is_dealt = |cut: &&Cut| matches!(cut.count, Count::Distributed(2..)) && cut.instances > 1;
    Some((depth, kept_cuts(plan, level).find(is_dealt)?))
}

fn distributed_units_add(plan: &Plan) -> bool {
    plan.case().kernel.combine.adds_on_write() && distributed_cells(plan).is_some()
}

/// Whether a cell belongs to a unit other than the first of its plane.
fn is_a_later_units(plan: &Plan, cell: &Cell) -> bool {
    distributed_cells(plan).is_some_and(|(depth, cut)| {
        !tile_holding(plan, depth, cut, &cell.point).is_multiple_of(cut.instances)
    })
}

/// Whether the bits of a unit's index that the sum takes differ between the two orders of axes.
pub(super) fn folds_other_units(plan: &Plan) -> bool {
    let Some((_, level)) = plan.partitioning.level_of(Scope::Unit) else { return false };
    let is_dealt = |cut: &&Cut| cut.instances > 1;
    let role = |cut: &Cut| (plan.contracted.contains(&cut.axis), cut.instances);
    let as_walked = level.cuts.iter().filter(is_dealt).map(role);
    let as_folded = level.named_cuts().filter(is_dealt).map(role);
    plan.unit_share == UnitShare::Group && !as_walked.eq(as_folded)
}

/// Whether units that fold a cell can disagree on whether their parts lie at a masked edge.
fn folds_under_split_edge(plan: &Plan) -> bool {
    let case = plan.case();
    let Some((_, units)) = plan.partitioning.level_of(Scope::Unit) else { return false };
    let is_split = case.kernel.block.split_edge
        && case.op.is_contraction()
        && plan.promoted_at.is_none()
        && plan.unit_share.reduces();
    let meets_an_edge = |cut: &Cut| {
        cut.instances > 1 && plan.inputs.iter().any(|input| has_an_edge(plan, input, cut.axis))
    };
    is_split && plan.summed(units).any(meets_an_edge)
}

/// Whether units that share a stage of scales can disagree on whether their tiles are masked.
fn shuffles_scales_under_split_edge(plan: &Plan) -> bool {
    let case = plan.case();
    let mut scales = case.inputs().flat_map(|(_, input)| &input.scales);
    case.kernel.block.split_edge
        && plan.promoted_at.is_none()
        && plan.partitioning.level_of(Scope::Unit).is_some()
        && scales.any(|scale| scale.stage_at.is_some())
        && plan.layouts().any(is_masked)
}

/// Whether some tile leaves a masked input along a coordinate that `axis` moves.
fn has_an_edge(plan: &Plan, input: &Layout, axis: Axis) -> bool {
    let hull = Cuboid::new(Point::default(), &plan.hull());
    let mut moved = input.coordinates.iter().filter(|each| each.map.axes().any(|own| own == axis));
    is_masked(input) && moved.any(|coordinate| may_leave(coordinate, &hull))
}

/// Whether several units start a cell in memory afresh, and one of them then writes it for all.
fn starts_a_shared_reduction(plan: &Plan) -> bool {
    let repeat_a_turn = plan.case().kernel.combine == Combine::Relay
        && plan.unit_share == UnitShare::Repeated
        && plan.partitioning.lanes > 1;
    plan.case().op.is_reduction()
        && plan.promoted_at.is_none()
        && plan.verb == Verb::Mm
        && (plan.unit_share.reduces() || repeat_a_turn)
}

fn holds_the_identity(plan: &Plan, cell: &Cell) -> bool {
    cell.found == arith::identity(plan.case().op.monoid(), plan.out.ty)
}
