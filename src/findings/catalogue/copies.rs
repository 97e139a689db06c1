//! Findings in copies between tiles, and in the box that a cube gathers in shared memory.

use tilecheck_interp::model::{Axis, CopyBy, Op};
use tilecheck_interp::plan::layout::Coordinate;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Plan, algebra};
use tilecheck_sim::HazardKind::{DataRace, OutOfBounds, Uninitialised};

use super::geometry::{box_at, load_extents, moving, position_in_leaf, stored_axes};
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Cell, Shows, Sign};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "copy-ignores-axis-order",
        aliases: &[],
        summary: "a copy pairs cells by their place in each side's own order of dimensions, so it \
                  does not transpose",
        class: Class::MissingRefusal,
        source: "stage/transport/scanned.rs:30",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/copy-ignores-axis-order/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| copies_between_orders(plan),
                shows: &[Shows::WrongCells(changes_place)],
            },
            // The same copy takes a merged box to the output.
            Sign { when: |plan, _| merges_into_another_order(plan), shows: &[ANY_CELL] },
        ],
    },
    Finding {
        name: "copy-counts-a-windows-gaps",
        aliases: &[],
        summary: "a copy into a dimension of several axes runs over the whole span of its window, \
                  and so writes the cells between its own",
        class: Class::Defect,
        source: "stage/transport/scanned.rs:32",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/copy-counts-a-windows-gaps/case.toml")),
        signs: &[Sign {
            when: |plan, _| copies_into_a_window_with_gaps(plan),
            shows: &[
                ANY_CELL,
                Shows::CellsPastTheSpace,
                Shows::OutputOverrun,
                Shows::Unsteady,
                Shows::IllegalAddress,
                Shows::Hazard(&[OutOfBounds, DataRace, Uninitialised]),
            ],
        }],
    },
    Finding {
        name: "copy-takes-a-load-for-a-line",
        aliases: &[],
        summary: "a copy compares only the widths of its two sides, so a load that spans several rows \
                  is written as one line",
        class: Class::MissingRefusal,
        source: "stage/transport/base.rs:186",
        seen_on: "`cpu`, `cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/copy-takes-a-load-for-a-line/case.toml")),
        signs: &[Sign { when: |plan, _| copies_loads_of_several_rows(plan), shows: &[ANY_CELL] }],
    },
];

fn copies_between_orders(plan: &Plan) -> bool {
    let order = |layout| moving(plan, &stored_axes(layout));
    plan.case().op == Op::Copy && order(&plan.inputs[0]) != order(&plan.out)
}

/// Whether a cell's place in its leaf differs between the source's order and the output's.
fn changes_place(plan: &Plan, cell: &Cell) -> bool {
    let place = |layout| position_in_leaf(plan, &stored_axes(layout), &cell.point);
    place(&plan.inputs[0]) != place(&plan.out)
}

/// Whether a merge's box, which lies in the order of the output's axes, is stored in another.
fn merges_into_another_order(plan: &Plan) -> bool {
    let Some(depth) = plan.merged_at() else { return false };
    let merged = box_at(plan, depth);
    let is_moving = |axis: &Axis| merged[*axis] > 1;
    let stored = stored_axes(&plan.out).into_iter().filter(is_moving);
    !stored.eq(plan.kept.iter().copied().filter(is_moving))
}

/// The extents of the tile that `copy_from` writes into the output, if that call writes it.
fn copied_tile(plan: &Plan) -> Option<Point> {
    if plan.case().op == Op::Copy && plan.case().kernel.copy == CopyBy::Tile {
        return Some(plan.partitioning.leaf);
    }
    Some(box_at(plan, plan.merged_at()?))
}

fn copies_into_a_window_with_gaps(plan: &Plan) -> bool {
    let Some(tile) = copied_tile(plan) else { return false };
    let has_gaps = |coordinate: &Coordinate| {
        let cells: u64 = coordinate.map.axes().map(|axis| tile[axis]).product();
        algebra::span(&coordinate.map, |axis| tile[axis]) != cells
    };
    plan.out.coordinates.iter().any(has_gaps)
}

fn copies_loads_of_several_rows(plan: &Plan) -> bool {
    let case = plan.case();
    let spanned = load_extents(&case.lhs).into_iter().filter(|&(_, extent)| extent > 1);
    case.op == Op::Copy
        && case.kernel.copy == CopyBy::Tile
        && !case.lhs.is_quantised()
        && case.lhs.width == case.out.width
        && spanned.count() > 1
}
