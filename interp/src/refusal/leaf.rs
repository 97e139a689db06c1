//! The shapes that the DSL's leaves and accumulators take.

use super::{Refusal, Verdict, require};
use crate::algebra;
use crate::model::{Accumulator, Axis, Op, Operand};
use crate::plan::Plan;
use crate::plan::level::Scope;

fn leaf(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Leaf(why))
}

pub(super) fn check(plan: &Plan) -> Verdict {
    if let Some(depth) = plan.promoted_at {
        accumulator(plan, depth)?;
    }
    match plan.case().op {
        Op::Copy => copy(plan),
        op if op.is_reduction() => reduce(plan),
        _ => contract(plan),
    }
}

/// Whether a leaf reads an input through a map that is not one cell for one point.
fn is_gathered(plan: &Plan, input: usize, operand: &Operand) -> bool {
    match &plan.inputs[input].stage {
        Some(stage) if !algebra::is_direct(operand) => {
            !stage.dims.iter().all(|dim| algebra::is_disjoint(&dim.map))
        }
        _ => algebra::is_gathered(operand),
    }
}

/// Whether an operand's coordinates are its logical axes, in order, however they are tiled.
pub(super) fn is_untiled_direct(layout: &crate::plan::layout::Layout) -> bool {
    layout.coordinates.iter().map(|each| each.map.identity()).eq(layout
        .axes
        .iter()
        .copied()
        .map(Some))
}

fn copy(plan: &Plan) -> Verdict {
    let (case, source) = (plan.case(), &plan.inputs[0]);
    let own = |axis: &Axis| plan.kept.contains(axis) && case.lhs.placed_axis() != Some(*axis);
    leaf(
        source.axes.iter().all(own) && source.axes.len() == plan.kept.len()
            || source.axes.ends_with(&plan.kept),
        "a copy's two sides have the same axes",
    )?;
    leaf(source.width == plan.out.width, "a copy's two sides have one width")?;
    leaf(is_untiled_direct(source), "only a direct operand is copied, unless into a stage")?;
    leaf(plan.partitioning.level_of(Scope::Unit).is_none(), "a copy is made by a cube or a plane")?;
    leaf(
        !plan.copy_casts() || is_untiled_direct(&plan.out),
        "a copy that casts takes direct operands",
    )
}

impl Plan {
    /// Whether a copy's leaf is `copy_cast_from`: it converts, or less than a cube holds its tile.
    #[doc(hidden)]
    pub fn copy_casts(&self) -> bool {
        self.inputs[0].ty != self.out.ty
            || self.levels().iter().any(|level| !matches!(level.scope, Scope::Walk | Scope::Cube))
    }
}

fn reduce(plan: &Plan) -> Verdict {
    let (input, tile) = (&plan.inputs[0], &plan.partitioning.leaf);
    leaf(!plan.has_fragments(), "fragments do not reduce")?;
    leaf(
        input.axes.last().is_some_and(|&axis| tile[axis].is_multiple_of(input.width.into())),
        "a reduction reads whole lines",
    )?;
    leaf(
        tile.volume(&plan.kept).is_multiple_of(plan.out.width.into()),
        "a reduction writes whole lines",
    )?;
    let direct = plan.promoted_at.is_some() || algebra::is_direct(&plan.case().out);
    leaf(direct, "a reduction in memory takes a direct output")?;
    let (rows, columns) = matrix(plan);
    leaf(
        plan.promoted_at.is_none() || rows * columns == tile.volume(&plan.kept),
        "a block of registers is one matrix",
    )
}

/// A leaf's axes as a batch of matrices: those of the batch, of the rows and of the columns.
pub type Groups<'a> = [&'a [Axis]; 3];

/// The groups of a leaf's output. Its columns are its last axis, and the axes before that which
/// the lhs lacks; the axis before those is its rows.
fn out_groups(plan: &Plan) -> Groups<'_> {
    let kept = &plan.kept;
    let mut split = kept.len().saturating_sub(1);
    while split > 1 && !plan.inputs[0].axes.contains(&kept[split - 1]) {
        split -= 1;
    }
    [&kept[..split.saturating_sub(1)], &kept[split.saturating_sub(1)..split], &kept[split..]]
}

/// The rows and columns of a leaf's output.
pub(super) fn matrix(plan: &Plan) -> (u64, u64) {
    let ([_, rows, columns], tile) = (out_groups(plan), &plan.partitioning.leaf);
    (tile.volume(rows), tile.volume(columns))
}

/// The last of `axes` grouped into `rows` by `columns`. The DSL goes by their extents alone.
fn groups<'a>(plan: &Plan, axes: &'a [Axis], rows: u64, columns: u64) -> Option<Groups<'a>> {
    let split = |axes: &'a [Axis], wanted| {
        let splits = (0..=axes.len()).rev().map(|at| axes.split_at(at));
        splits.into_iter().find(|(_, last)| plan.partitioning.leaf.volume(last) == wanted)
    };
    let (rest, columns) = split(axes, columns)?;
    let (batch, rows) = split(rest, rows)?;
    Some([batch, rows, columns])
}

/// Where a leaf reads each input as a batch of matrices: the groups of the lhs, of the rhs with
/// its contracted axes as rows, and of the output.
pub fn matrices(plan: &Plan) -> Option<[Groups<'_>; 3]> {
    let ([lhs, rhs], case) = (&plan.inputs[..].first_chunk()?, plan.case());
    let ((rows, columns), depth) = (matrix(plan), plan.partitioning.leaf.volume(&plan.contracted));
    let (along_k, lines) = (
        lhs.axes.contains(rhs.axes.last()?),
        rhs.axes.last() == plan.contracted.last() && rhs.width > 1,
    );
    let along_m = !rhs.axes.contains(lhs.axes.last()?);
    let gathered =
        case.inputs().enumerate().any(|(input, (_, operand))| is_gathered(plan, input, operand));
    let transposed = match case.kernel.accumulator {
        Accumulator::Memory if !gathered && (lines || rhs.width == plan.out.width && !along_k) => {
            lines
        }
        Accumulator::Registers | Accumulator::Cmma if !gathered => along_k,
        Accumulator::Mma => along_k,
        _ => return None,
    };
    let rhs = match transposed {
        true => groups(plan, &rhs.axes, columns, depth)
            .map(|[batch, columns, summed]| [batch, summed, columns]),
        false => groups(plan, &rhs.axes, depth, columns),
    };
    let lhs = match case.kernel.accumulator == Accumulator::Cmma && lhs.stage.is_some() && along_m {
        true => {
            groups(plan, &lhs.axes, depth, rows).map(|[batch, summed, rows]| [batch, rows, summed])
        }
        false => groups(plan, &lhs.axes, rows, depth),
    };
    Some([lhs?, rhs?, out_groups(plan)])
}

fn contract(plan: &Plan) -> Verdict {
    let (case, tile) = (plan.case(), &plan.partitioning.leaf);
    let [lhs, rhs] = &plan.inputs[..] else { return Ok(()) };
    let shared =
        |axis: &&Axis| tile[**axis] > 1 || lhs.axes.contains(axis) && rhs.axes.contains(axis);
    let summed: Vec<_> = plan.contracted.iter().filter(shared).collect();
    leaf(plan.kept.len() >= 2, "a contraction's output has rows and columns")?;
    let (Some(&fastest), Some(lined)) = (summed.last(), rhs.axes.last()) else {
        return leaf(false, "a contraction sums over an axis");
    };
    let ([lw, rw, aw], (_, columns)) =
        ([lhs.width, rhs.width, plan.out.width].map(u64::from), matrix(plan));
    let along_k = lhs.axes.contains(lined);
    let lines = lined == fastest && rw > 1;
    if lined == fastest {
        let lhs_lines =
            lw > 1 && lhs.axes.last() == Some(fastest) && tile[*fastest].is_multiple_of(lw);
        let paired = if lines { lhs_lines && lw == rw } else { !lhs_lines || plan.has_fragments() };
        leaf(paired && aw == 1, "factors lined along the sum have one width, and a scalar output")?;
    } else {
        leaf(rw == aw || aw == 1, "the rhs and the output have one width")?;
    }
    let spread = rw > aw && !lines && !columns.is_multiple_of(rw);
    leaf(
        !spread || !plan.unit_share.reduces(),
        "units do not fold a block that ends inside a line",
    )?;
    let flat = matrices(plan).is_some();
    match case.kernel.accumulator {
        Accumulator::Memory if flat => Ok(()),
        Accumulator::Memory => {
            let column = &plan.kept[plan.kept.len() - 1];
            let along_column = lhs.axes.last() == Some(column);
            leaf(
                summed.iter().all(|axis| lhs.axes.contains(axis)),
                "the lhs spans every contracted axis",
            )?;
            leaf(
                along_column || lhs.axes.last() == Some(fastest),
                "the lhs ends with the last contracted axis",
            )?;
            leaf(
                rw == 1 || lined == column || lined == fastest,
                "the rhs is lined along the columns or the sum",
            )?;
            leaf(
                !lhs.axes.contains(column) || if along_column { lw == rw } else { rw == 1 },
                "an lhs that spans the columns is read cell by cell",
            )
        }
        Accumulator::Registers => {
            leaf(flat, "a block of registers takes two plain matrices")?;
            leaf(
                lines || rw == aw && (rw == 1 || !along_k),
                "a block of registers has the width of its rhs and its output",
            )?;
            let unpadded = plan
                .promoted_at
                .zip(rhs.stage.as_ref())
                .is_some_and(|(opened, stage)| opened <= stage.level);
            let padded_later =
                unpadded && case.rhs.as_ref().is_some_and(|rhs| rhs.stage_width.is_some());
            leaf(
                !lines || !padded_later,
                "a block of registers is opened against the lines that it sums",
            )?;
            leaf(lines || columns.is_multiple_of(rw), "a block of registers holds whole lines")
        }
        _ => {
            leaf(case.op == Op::SumProd, "fragments sum products")?;
            leaf(
                case.kernel.accumulator == Accumulator::Cmma || aw == 1,
                "`mma` drains one element at a time",
            )?;
            let order = |axes: &[Axis]| {
                axes.iter().filter(|axis| summed.contains(axis)).copied().collect::<Vec<_>>()
            };
            leaf(
                order(&lhs.axes) == order(&rhs.axes),
                "both factors list their contracted axes alike",
            )?;
            let single =
                matrices(plan).iter().flatten().take(2).all(|[batch, ..]| tile.volume(batch) == 1);
            leaf(single || case.kernel.accumulator == Accumulator::Cmma, "`mma` takes no batch")?;
            let in_place = case.kernel.accumulator == Accumulator::Cmma && rhs.stage.is_none();
            leaf(
                !in_place
                    || groups(plan, &rhs.axes, tile.volume(&plan.contracted), columns).is_some(),
                "`cmma` takes a transposed rhs only from a stage, unless it is square",
            )?;
            leaf(flat, "fragments take two matrices, and `cmma` plain ones")
        }
    }
}

/// A promoted accumulator is a static grid of blocks, over two axes of the output.
fn accumulator(plan: &Plan, opened: usize) -> Verdict {
    let holds = |holds, why| require(holds, Refusal::Accumulator(why));
    holds(plan.kept.len() >= 2, "its output has rows and columns")?;
    let witnessed = |axis: &Axis| {
        plan.case().out.dims.iter().filter(|map| map.identity() == Some(*axis)).count() == 1
    };
    // A relay's carry is already narrowed to its cube's box.
    let opened =
        opened.max(usize::from(plan.case().kernel.combine == crate::model::Combine::Relay));
    let sized = |axis: &Axis| {
        !plan.is_dynamic_at(opened, *axis) || witnessed(axis) && !plan.has_fragments()
    };
    require(plan.kept.iter().all(sized), Refusal::DynamicExtent)?;
    let unplaced = |(input, table): (usize, &crate::plan::table::Table)| {
        input == 1
            && table.level.is_some_and(|level| level >= opened)
            && plan
                .case()
                .rhs
                .as_ref()
                .and_then(Operand::placed_axis)
                .is_some_and(|axis| plan.case().space[axis].size > 1)
    };
    let lined = plan
        .inputs
        .get(1)
        .is_some_and(|rhs| rhs.width > 1 && rhs.axes.last() == plan.contracted.last());
    holds(!lined || !plan.tables().any(unplaced), "it is opened before a table narrows its rhs")?;
    for (depth, level) in plan.levels().iter().enumerate().skip(opened) {
        let (last, before) = (plan.kept[plan.kept.len() - 1], &plan.kept[..plan.kept.len() - 1]);
        let moves = |axis: &&Axis| level.handed[**axis] > 1 || plan.is_dynamic_at(depth, **axis);
        let rows = *before.iter().rev().find(moves).unwrap_or(&before[before.len() - 1]);
        let cuts = || level.cuts.iter().filter(|cut| plan.kept.contains(&cut.axis));
        require(
            level.scope != Scope::Walk || cuts().all(|cut| !plan.counted_at_launch(depth, cut)),
            Refusal::DynamicExtent,
        )?;
        if level.scope == Scope::Walk && cuts().any(|cut| cut.tiles > 1) {
            holds(
                cuts().all(|cut| cut.tiles == 1 || [rows, last].contains(&cut.axis)),
                "its walks cut only rows and columns",
            )?;
            let fixed = !plan.is_windowed(depth)
                && plan.summed(level).all(|cut| !plan.counted_at_launch(depth, cut));
            holds(fixed, "a walk that cuts it is unrolled")?;
        }
    }
    Ok(())
}
