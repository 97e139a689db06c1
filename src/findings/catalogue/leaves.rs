//! Findings in how a contraction's leaf reads its operands.
//!
//! The matrix leaf reads each operand as a batch of matrices. The gathering leaf serves the
//! operands that it cannot, and addresses them cell by cell.

use tilecheck_interp::model::Axis;
use tilecheck_interp::plan::SumOrder;
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::refusal::matrices;
use tilecheck_interp::{Plan, algebra};
use tilecheck_sim::HazardKind::{DataRace, OutOfBounds, Uninitialised};

use super::geometry::{moving, position_in_leaf};
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Cell, Shows, Sign, UNWRITTEN_SCRATCH};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "gather-leaf-misplaces-columns",
        aliases: &[],
        summary: "the gathering leaf takes the output's last axis for all its columns, so an rhs \
                  that spans only the one before is read once",
        class: Class::Defect,
        source: "ops/matmul/leaf/memory/gather/base.rs:101",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/gather-leaf-misplaces-columns/case.toml")),
        signs: &[Sign {
            when: |plan, _| !misplaced_column_axes(plan).is_empty(),
            shows: &[Shows::WrongCells(is_past_the_first_column)],
        }],
    },
    Finding {
        name: "matrix-leaf-groups-by-extent",
        aliases: &["matrix-leaf-ignores-shared-edge", "lhs-lined-across-the-sum"],
        summary: "the matrix leaf groups an operand's axes by their extents alone, so it takes \
                  one axis for another of equal extent",
        class: Class::MissingRefusal,
        source: "space/matrix.rs:125",
        seen_on: "all",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/matrix-leaf-groups-by-extent/case.toml")),
        signs: &[
            Sign { when: |plan, _| misgroups_axes(plan), shows: &[ANY_CELL] },
            Sign {
                when: |plan, _| shares_an_edge(plan),
                shows: &[ANY_CELL, Shows::Crash("cooperative matrix fragment")],
            },
            Sign {
                when: |plan, _| lines_the_lhs_across_the_sum(plan),
                shows: &[ANY_CELL, WILD_READ],
            },
        ],
    },
    Finding {
        name: "batch-unravelled-by-dimension",
        aliases: &[],
        summary: "the matrix leaf counts an operand's batch over its dimensions' extents, and \
                  not over its axes'",
        class: Class::Defect,
        source: "tile/kind/memory/view/matrix.rs:186",
        seen_on: "all",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/batch-unravelled-by-dimension/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| miscounts_an_inputs_batch(plan),
                shows: &[ANY_CELL, WILD_READ, Shows::IllegalAddress],
            },
            Sign {
                when: |plan, _| miscounts_the_outputs_batch(plan),
                shows: &[
                    ANY_CELL,
                    Shows::CellsPastTheSpace,
                    Shows::OutputOverrun,
                    Shows::WorkspaceOverrun,
                    Shows::Unsteady,
                    Shows::IllegalAddress,
                    Shows::Hazard(&[OutOfBounds, Uninitialised, DataRace]),
                ],
            },
        ],
    },
    Finding {
        name: "lined-lhs-under-a-scalar-rhs",
        aliases: &[],
        summary: "a block of registers whose scalar rhs lies along the sum steps a padded lhs by \
                  whole lines",
        class: Class::Defect,
        source: "ops/matmul/leaf/promoted.rs:56",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/lined-lhs-under-a-scalar-rhs/case.toml")),
        signs: &[Sign {
            when: |plan, _| plan.form == SumOrder::Runs(1) && plan.inputs[0].width > 1,
            shows: &[ANY_CELL, WILD_READ],
        }],
    },
    Finding {
        name: "padded-stage-flattened",
        aliases: &[],
        summary: "the matrix leaf takes several contracted axes as one run, and so reads a \
                  stage's padding as terms",
        class: Class::Defect,
        source: "ops/matmul/leaf/memory/shape.rs:83",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/padded-stage-flattened/case.toml")),
        signs: &[Sign { when: |plan, _| flattens_a_padded_stage(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "padded-columns-taken-as-one-run",
        aliases: &[],
        summary: "a leaf in memory counts the lines of a padded rhs as if its columns were one run, \
                  though each run of their last axis is padded apart",
        class: Class::Defect,
        source: "ops/matmul/leaf/memory/shape.rs:58",
        seen_on: "`cpu`, `cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/padded-columns-taken-as-one-run/case.toml")),
        signs: &[Sign {
            when: |plan, _| pads_one_of_several_column_axes(plan),
            shows: &[ANY_CELL, UNWRITTEN_SCRATCH],
        }],
    },
];

/// What the simulator reports of a read that leaves its buffer, or lands in a gap of it.
const WILD_READ: Shows = Shows::Hazard(&[OutOfBounds, Uninitialised]);

/// The axes before the output's last that a leaf's columns run along, if the gathering leaf takes
/// the nearest for rows.
fn misplaced_column_axes(plan: &Plan) -> Vec<Axis> {
    let [lhs, rhs] = &plan.inputs[..] else { return Vec::new() };
    let [_, between @ .., last] = &plan.kept[..] else { return Vec::new() };
    let mut columns: Vec<_> =
        between.iter().rev().copied().take_while(|axis| !lhs.axes.contains(axis)).collect();
    let is_read_by_row = columns.first().is_some_and(|nearest| rhs.axes.contains(nearest))
        && !rhs.axes.contains(last);
    if !is_read_by_row || plan.promoted_at.is_some() || matrices(plan).is_some() {
        return Vec::new();
    }
    columns.retain(|axis| rhs.axes.contains(axis));
    moving(plan, &columns)
}

fn is_past_the_first_column(plan: &Plan, cell: &Cell) -> bool {
    position_in_leaf(plan, &misplaced_column_axes(plan), &cell.point) > 0
}

/// Whether some group of an input's axes is not the group that it is paired with.
fn misgroups_axes(plan: &Plan) -> bool {
    let Some([lhs, rhs, out]) = matrices(plan) else { return false };
    let [lhs_batch, lhs_rows, lhs_summed] = lhs;
    let [rhs_batch, rhs_summed, rhs_columns] = rhs;
    let [batch, rows, columns] = out;
    let same = |these, those| moving(plan, these) == moving(plan, those);
    let fits_the_batch = |own| moving(plan, own).is_empty() || same(own, batch);
    let is_right = same(lhs_summed, rhs_summed)
        && same(lhs_summed, &plan.contracted)
        && same(lhs_rows, rows)
        && same(rhs_columns, columns)
        && fits_the_batch(lhs_batch)
        && fits_the_batch(rhs_batch);
    !is_right
}

/// Whether the rhs varies along a leaf's rows, or the lhs along its columns.
fn shares_an_edge(plan: &Plan) -> bool {
    let Some([.., [_, rows, columns]]) = matrices(plan) else { return false };
    let spans =
        |input: &Layout, axes| moving(plan, axes).iter().any(|axis| input.axes.contains(axis));
    spans(&plan.inputs[1], rows) || spans(&plan.inputs[0], columns)
}

/// Whether the lhs is read in lines along one of the output's axes.
fn lines_the_lhs_across_the_sum(plan: &Plan) -> bool {
    let lhs = &plan.inputs[0];
    let ends_with_kept = lhs.axes.last().is_some_and(|axis| plan.kept.contains(axis));
    lhs.width > 1 && ends_with_kept && matrices(plan).is_some()
}

/// Whether the extents that a matrix's number is unravelled over are not those of `batch`. The
/// first extent plays no part in that.
fn miscounts(plan: &Plan, layout: &Layout, batch: &[Axis]) -> bool {
    let leaf = &plan.partitioning.leaf;
    let is_gathered = plan.case().operand(layout.role).is_some_and(algebra::is_gathered);
    let differs = |(position, &axis): (usize, &Axis)| {
        let Some(coordinate) = layout.coordinates.get(position) else { return true };
        let held = algebra::span(&coordinate.map, |axis| leaf[axis]);
        let counts_lines = position + 1 == layout.coordinates.len() && layout.width > 1;
        held != leaf[axis] || counts_lines
    };
    !is_gathered && batch.iter().enumerate().skip(1).any(differs)
}

fn miscounts_an_inputs_batch(plan: &Plan) -> bool {
    let Some([lhs, rhs, [out_batch, ..]]) = matrices(plan) else { return false };
    let mut inputs = plan.inputs.iter().zip([lhs, rhs]);
    !moving(plan, out_batch).is_empty()
        && inputs.any(|(input, [batch, ..])| miscounts(plan, input, batch))
}

fn miscounts_the_outputs_batch(plan: &Plan) -> bool {
    let batch = match matrices(plan) {
        Some([.., [batch, ..]]) => batch,
        // The gathering leaf still writes its output as matrices.
        None => &plan.kept[..plan.kept.len().saturating_sub(2)],
    };
    plan.case().op.is_contraction()
        && miscounts(plan, &plan.out, batch)
        && !moving(plan, batch).is_empty()
}

fn flattens_a_padded_stage(plan: &Plan) -> bool {
    let leaf = &plan.partitioning.leaf;
    let has_padding_between_terms = |input: &Layout| {
        let Some(&lined) = input.axes.last() else { return false };
        let is_one_of_several =
            plan.contracted.contains(&lined) && leaf.volume(&plan.contracted) > leaf[lined];
        is_one_of_several && !leaf[lined].is_multiple_of(input.width.into())
    };
    plan.inputs.iter().any(has_padding_between_terms) && matrices(plan).is_some()
}

/// Whether a sum in memory has columns of several axes, and the rhs pads the last of them.
fn pads_one_of_several_column_axes(plan: &Plan) -> bool {
    let [lhs, rhs] = &plan.inputs[..] else { return false };
    let leaf = &plan.partitioning.leaf;
    let mut columns = plan.kept.iter().rev().take_while(|axis| !lhs.axes.contains(axis));
    let Some(&last) = columns.next() else { return false };
    let is_padded = rhs.axes.last() == Some(&last) && !leaf[last].is_multiple_of(rhs.width.into());
    plan.promoted_at.is_none() && is_padded && columns.any(|&axis| leaf[axis] > 1)
}
