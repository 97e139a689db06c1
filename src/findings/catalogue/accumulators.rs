//! Findings in how a promoted accumulator is opened and drained, and its parts are combined.

use tilecheck_interp::Kind::{Race, WrongCombine};
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Combine, Monoid, Op};
use tilecheck_interp::plan::level::{Cut, Level};
use tilecheck_interp::refusal::matrices;
use tilecheck_interp::schedule::Portion;
use tilecheck_sim::HazardKind::DataRace;

use super::geometry::{dealt_under_accumulator, kept_cuts, moving, position_in_leaf, tile_holding};
use super::units::folds_other_units;
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Cell, Shows, Sign, UNWRITTEN_SCRATCH};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "split-k-into-plain-output",
        aliases: &["drain-adds-any-monoid"],
        summary: "a promoted accumulator is drained without the check that one in memory gets, \
                  so a part of a sum is stored, or a maximum is added",
        class: Class::MissingRefusal,
        source: "tile/kind/plane/registers.rs:251",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/split-k-into-plain-output/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| stores_a_part(plan),
                shows: &[Shows::Diagnosis(&[Race]), Shows::Unsteady],
            },
            Sign {
                when: |plan, _| adds_another_monoid(plan),
                shows: &[Shows::Diagnosis(&[WrongCombine])],
            },
        ],
    },
    Finding {
        name: "register-block-is-one-matrix",
        aliases: &[],
        summary: "a promoted accumulator computes only the first matrix of a leaf that holds a \
                  batch",
        class: Class::MissingRefusal,
        source: "ops/matmul/leaf/promoted.rs:85",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/register-block-is-one-matrix/case.toml")),
        signs: &[Sign {
            when: |plan, _| promotes_a_batch(plan),
            shows: &[Shows::WrongCells(is_past_the_first_matrix), UNWRITTEN_SCRATCH],
        }],
    },
    Finding {
        name: "one-block-for-many-tiles",
        aliases: &[],
        summary: "an instance that is dealt several tiles under one promoted accumulator adds \
                  them all into one block",
        class: Class::MissingRefusal,
        source: "tile/kind/plane/matrix_grid.rs:27",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/one-block-for-many-tiles/case.toml")),
        signs: &[Sign {
            when: |plan, _| deals_several_tiles(plan),
            shows: &[Shows::WrongCells(shares_its_block)],
        }],
    },
    Finding {
        name: "arrival-slots-alias",
        aliases: &[],
        summary: "a last arrival's slots are stacked along the output's first axis, so they are \
                  all one slot unless the shared level cuts that axis",
        class: Class::MissingRefusal,
        source: "launch/arg/last_arrival.rs:173",
        seen_on: "all but `cpu`",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/arrival-slots-alias/case.toml")),
        signs: &[Sign {
            when: |plan, _| parks_in_one_slot(plan),
            shows: &[
                Shows::WrongCells(has_several_holders),
                Shows::Unsteady,
                Shows::Hazard(&[DataRace]),
            ],
        }],
    },
    Finding {
        name: "drain-deals-in-its-own-order",
        aliases: &["unit-bits-in-level-order"],
        summary: "a walk deals tiles in the order of the space that it walks, so a drain, which \
                  walks the output, and a fold, which follows the level, disagree with it",
        class: Class::Defect,
        source: "space/walk/distribution.rs:71",
        seen_on: "all but `cpu`",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/drain-deals-in-its-own-order/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| drains_in_another_order(plan),
                shows: &[ANY_CELL, Shows::Unsteady, Shows::Hazard(&[DataRace]), UNWRITTEN_SCRATCH],
            },
            Sign {
                when: |plan, _| folds_other_units(plan),
                // A unit with no term may store the identity over every cell, as if nothing ran.
                shows: &[
                    ANY_CELL,
                    Shows::NeverRan,
                    Shows::Unsteady,
                    Shows::Hazard(&[DataRace]),
                    UNWRITTEN_SCRATCH,
                ],
            },
        ],
    },
];

fn stores_a_part(plan: &Plan) -> bool {
    plan.case().kernel.combine == Combine::Store
        && plan.promoted_at.is_some()
        && plan.splits().next().is_some()
}

fn adds_another_monoid(plan: &Plan) -> bool {
    let case = plan.case();
    let is_drained = plan.promoted_at.is_some() || case.op == Op::Copy;
    case.kernel.combine.always_sums() && is_drained && case.op.monoid() != Monoid::Sum
}

fn promotes_a_batch(plan: &Plan) -> bool {
    plan.promoted_at.is_some()
        && matrices(plan).is_some_and(|[.., [batch, ..]]| !moving(plan, batch).is_empty())
}

fn is_past_the_first_matrix(plan: &Plan, cell: &Cell) -> bool {
    matrices(plan).is_some_and(|[.., [batch, ..]]| position_in_leaf(plan, batch, &cell.point) > 0)
}

fn deals_several_tiles(plan: &Plan) -> bool {
    dealt_under_accumulator(plan)
        .any(|(_, level)| kept_cuts(plan, level).any(|cut| cut.steps() > 1))
}

/// Whether the instance that computes a cell is dealt another tile under the same accumulator.
fn shares_its_block(plan: &Plan, cell: &Cell) -> bool {
    dealt_under_accumulator(plan).any(|(depth, level)| {
        kept_cuts(plan, level)
            .any(|cut| tiles_of_owner(cut, tile_holding(plan, depth, cut, &cell.point)) > 1)
    })
}

/// How many of a cut's tiles go to the instance that takes `tile`.
fn tiles_of_owner(cut: &Cut, tile: u64) -> u64 {
    let dealt = if cut.reversed { cut.tiles.saturating_sub(tile + 1) } else { tile };
    if cut.interleaved {
        return cut.tiles.saturating_sub(dealt % cut.instances).div_ceil(cut.instances);
    }
    let first_of_run = dealt - dealt % cut.steps();
    cut.steps().min(cut.tiles.saturating_sub(first_of_run))
}

/// How a last arrival's shares cut the steps of its boxes.
fn shares(plan: &Plan) -> Option<Portion> {
    let [boxes, steps, ..] = plan.levels() else { return None };
    Some(Portion::new(boxes.regions(), steps.steps(), boxes.shared_by?))
}

/// Whether the slots are all one, and some box needs two of them.
fn parks_in_one_slot(plan: &Plan) -> bool {
    if plan.case().kernel.combine != Combine::LastArrival {
        return false;
    }
    let boxes = &plan.levels()[0];
    let is_stacked = plan.kept.first().is_none_or(|&axis| boxes.cut(axis).is_some());
    let ends_inside_a_box = |portion: Portion| {
        portion.length < portion.total && !portion.length.is_multiple_of(portion.stride)
    };
    !is_stacked && shares(plan).is_some_and(ends_inside_a_box)
}

/// Whether several shares have a part of a cell's box. A box that one share holds needs no slot.
fn has_several_holders(plan: &Plan, cell: &Cell) -> bool {
    let cuts = plan.levels()[0].cuts.iter();
    let region = cuts.fold(0, |region, cut| region * cut.tiles + cell.point[cut.axis] / cut.tile);
    shares(plan).is_some_and(|portion| portion.holders(region) > 1)
}

fn drains_in_another_order(plan: &Plan) -> bool {
    dealt_under_accumulator(plan).any(|(_, level)| {
        let differs =
            |cut: &Cut| cut.instances > 1 && drained_weight(plan, level, cut) != cut.weight;
        level.launch_wide.is_none() && kept_cuts(plan, level).any(differs)
    })
}

/// The weight that a drain gives a cut. It knows the output's order of axes, and takes the level's
/// order for the axes that the output lacks.
fn drained_weight(plan: &Plan, level: &Level, cut: &Cut) -> u64 {
    let after_cut = |axes: &[Axis]| -> Vec<Axis> {
        axes.iter().copied().skip_while(|&axis| axis != cut.axis).skip(1).collect()
    };
    let summed = after_cut(&level.named).into_iter().filter(|axis| !plan.kept.contains(axis));
    let faster_axes = after_cut(&plan.kept).into_iter().chain(summed);
    faster_axes
        .filter_map(|axis| level.cut(axis))
        .filter(|other| other.rides == cut.rides)
        .map(|other| other.instances)
        .product()
}
