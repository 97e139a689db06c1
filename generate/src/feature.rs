//! The features that a case exercises, so that a sweep can count what really ran.

use tilecheck_interp::model::{
    Accumulator, Bind, Boundary, Combine, Indexing, Lanes, Load, Map, Op, Operand, Type, Verb,
};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::plan::level::{Count, Cut, Level, Scope};
use tilecheck_interp::plan::{Form, UnitShare};
use tilecheck_interp::{Plan, algebra};

/// A feature's name, and whether a case has it.
pub type Feature = (&'static str, fn(&Plan) -> bool);

fn map(plan: &Plan, test: impl Fn(&Map) -> bool) -> bool {
    plan.case().operands().any(|(_, operand)| operand.dims.iter().any(&test))
}

fn operand(plan: &Plan, test: impl Fn(&Operand, &Layout) -> bool) -> bool {
    plan.case().operands().zip(plan.layouts()).any(|((_, operand), layout)| test(operand, layout))
}

fn level(plan: &Plan, test: impl Fn(&Level) -> bool) -> bool {
    plan.levels().iter().any(test)
}

fn cut(plan: &Plan, test: impl Fn(&Level, &Cut) -> bool) -> bool {
    level(plan, |level| level.cuts.iter().any(|cut| test(level, cut)))
}

fn typed(plan: &Plan, ty: Type) -> bool {
    plan.sum_type == ty || operand(plan, |_, layout| layout.ty == ty)
}

fn scaled(plan: &Plan, summed: bool) -> bool {
    map(plan, |map| {
        !map.disjoint
            && map
                .terms
                .iter()
                .any(|term| term.scale.value > 1 && plan.contracted.contains(&term.axis) == summed)
    })
}

fn staged(
    plan: &Plan,
    test: impl Fn(&Operand, &tilecheck_interp::plan::stage::Stage) -> bool,
) -> bool {
    operand(plan, |operand, layout| layout.stage.as_ref().is_some_and(|stage| test(operand, stage)))
}

fn entry(
    plan: &Plan,
    run: bool,
    test: impl Fn(&tilecheck_interp::plan::table::Table, &[u32]) -> bool,
) -> bool {
    plan.tables().any(|(_, table)| {
        matches!(table.stated.indexing, Indexing::Run(_)) == run
            && test(table, &table.stated.entries)
    })
}

fn splits(plan: &Plan, scope: Scope) -> bool {
    plan.splits().any(|(depth, _)| plan.levels()[depth].scope == scope)
}

/// Every feature. There are at most 128, so that a case's set is one number.
pub const FEATURES: &[Feature] = &[
    ("stride", |p| scaled(p, false)),
    ("dilation", |p| scaled(p, true)),
    ("padding", |p| map(p, |map| map.offset.value < 0)),
    ("positive-offset", |p| map(p, |map| map.offset.value > 0)),
    ("divisor", |p| map(p, |map| map.divides_by() > 1)),
    ("dynamic-scale", |p| map(p, |map| map.terms.iter().any(|term| term.scale.max.is_some()))),
    ("dynamic-offset", |p| map(p, |map| map.offset.dynamic)),
    ("dynamic-divisor", |p| map(p, |map| map.divisor.is_some_and(|divisor| divisor.min.is_some()))),
    ("dynamic-extent", |p| p.case().space.extents.iter().any(|extent| extent.dynamic)),
    ("static-kernel", |p| {
        !map(p, Map::is_dynamic) && p.case().space.extents.iter().all(|extent| !extent.dynamic)
    }),
    ("disjoint", |p| map(p, |map| map.disjoint)),
    ("broadcast-dim", |p| map(p, |map| map.terms.is_empty())),
    ("zero", |p| operand(p, |operand, _| operand.boundary == Some(Boundary::Zero))),
    ("clamp", |p| operand(p, |operand, _| operand.boundary == Some(Boundary::Clamp))),
    ("unchecked", |p| operand(p, |operand, _| operand.boundary == Some(Boundary::Unchecked))),
    ("derived-boundary", |p| {
        operand(p, |operand, layout| operand.boundary.is_none() && !layout.checks.is_empty())
    }),
    ("spec-binding", |p| operand(p, |operand, _| operand.bind == Bind::Spec)),
    ("dim-order", |p| {
        operand(p, |o, l| {
            !algebra::is_gathered(o) && o.dims.len() == l.axes.len() && !algebra::is_direct(o)
        })
    }),
    ("space-order", |p| !p.kept.is_sorted() || !p.contracted.is_sorted()),
    ("level-order", |p| level(p, |level| !level.named.is_sorted())),
    ("pitched", |p| operand(p, |_, layout| layout.address(layout.cells() - 1) >= layout.cells())),
    ("permuted", |p| {
        operand(p, |_, layout| !layout.strides.iter().filter(|&&step| step > 0).rev().is_sorted())
    }),
    ("broadcast-stride", |p| operand(p, |_, layout| layout.may_alias())),
    ("longer-buffer", |p| {
        operand(p, |_, l| {
            l.coordinates.iter().any(|c| {
                c.indexing.is_none()
                    && c.map.identity().is_some_and(|axis| c.size > p.extents[axis])
            })
        })
    }),
    ("storage-tiling", |p| operand(p, |_, layout| layout.coordinates.len() < layout.shape.len())),
    ("several-contracted", |p| p.contracted.len() > 1),
    ("batch", |p| {
        p.inputs.len() > 1
            && p.kept.iter().any(|axis| p.inputs.iter().all(|input| input.axes.contains(axis)))
    }),
    ("batch-in-leaf", |p| p.kept.iter().rev().skip(2).any(|&axis| p.partitioning.leaf[axis] > 1)),
    ("width-2", |p| operand(p, |operand, _| operand.width == 2)),
    ("width-4", |p| operand(p, |operand, _| operand.width == 4)),
    ("ragged-output", |p| p.kept.iter().any(|&axis| p.partitioning.overhangs(axis))),
    ("ragged-sum", |p| p.contracted.iter().any(|&axis| p.partitioning.overhangs(axis))),
    ("walk", |p| {
        cut(p, |level, cut| level.scope == Scope::Walk && matches!(cut.count, Count::Stated(_)))
    }),
    ("walk-every", |p| cut(p, |level, cut| level.scope == Scope::Walk && cut.count == Count::All)),
    ("units", |p| {
        cut(p, |level, cut| level.scope == Scope::Unit && matches!(cut.count, Count::Stated(_)))
    }),
    ("units-distributed", |p| cut(p, |_, cut| matches!(cut.count, Count::Distributed(_)))),
    ("planes", |p| {
        cut(p, |level, cut| level.scope == Scope::Plane && matches!(cut.count, Count::Stated(_)))
    }),
    ("plane-groups", |p| level(p, |level| matches!(level.scope, Scope::Group(_)))),
    ("planes-across", |p| {
        cut(p, |level, cut| level.scope == Scope::Plane && matches!(cut.count, Count::Across(_)))
    }),
    ("cubes", |p| level(p, |level| level.scope == Scope::Cube)),
    ("batches", |p| cut(p, |_, cut| cut.batch)),
    ("across", |p| {
        cut(p, |level, cut| level.scope == Scope::Cube && matches!(cut.count, Count::Across(_)))
    }),
    ("shared-by", |p| level(p, |level| level.shared_by.is_some())),
    ("empty-share", |p| {
        p.levels().windows(2).any(|pair| {
            pair[0].shared_by.is_some_and(|shares| shares > pair[0].regions() * pair[1].steps())
        })
    }),
    ("launch-planes", |p| {
        level(p, |level| level.launch_wide.is_some() && level.scope == Scope::Plane)
    }),
    ("launch-units", |p| {
        level(p, |level| level.launch_wide.is_some() && level.scope == Scope::Unit)
    }),
    ("ordered", |p| level(p, Level::swizzles)),
    ("interleaved", |p| cut(p, |_, cut| cut.interleaved && matches!(cut.count, Count::Across(_)))),
    ("reversed", |p| cut(p, |_, cut| cut.reversed)),
    ("filled-by", |p| level(p, |level| level.fillers > 0)),
    ("uneven-nesting", |p| {
        (1..p.levels().len())
            .any(|depth| p.levels()[depth].cuts.iter().any(|cut| nests_unevenly(p, depth, cut)))
    }),
    ("range", |p| p.case().kernel.ranges.is_some()),
    ("one-lane", |p| p.partitioning.lanes == 1),
    ("repeated-lanes", |p| p.unit_share == UnitShare::Repeated && p.partitioning.lanes > 1),
    ("plane-lanes", |p| p.case().kernel.lanes == Some(Lanes::Plane)),
    ("plane-fold", |p| p.unit_share == UnitShare::Plane),
    ("group-fold", |p| p.unit_share == UnitShare::Group),
    ("cube-split", |p| splits(p, Scope::Cube)),
    ("plane-split", |p| splits(p, Scope::Plane)),
    ("single-stage", |p| staged(p, |operand, _| operand.stage == 1)),
    ("double-stage", |p| staged(p, |operand, _| operand.stage > 1)),
    ("compacted-stage", |p| staged(p, |_, stage| stage.dims.iter().any(|dim| dim.step > 1))),
    ("padded-stage", |p| staged(p, |operand, _| operand.stage_width.is_some())),
    ("rational-stage", |p| {
        staged(p, |_, stage| stage.dims.iter().any(|dim| dim.map.divisor.is_some()))
    }),
    ("workspace", |p| p.case().kernel.combine == Combine::Workspace),
    ("atomic", |p| p.case().kernel.combine == Combine::Atomic),
    ("last-arrival", |p| p.case().kernel.combine == Combine::LastArrival),
    ("relay", |p| p.case().kernel.combine == Combine::Relay),
    ("prior-values", |p| p.case().out.values.is_some()),
    ("coordinate-table", |p| entry(p, false, |_, _| true)),
    ("entry-out-of-range", |p| {
        entry(p, false, |table, all| {
            all.iter()
                .any(|&start| !table.holds(tilecheck_interp::plan::table::Entry { start, end: 0 }))
        })
    }),
    ("run-table", |p| entry(p, true, |_, _| true)),
    ("empty-run", |p| {
        entry(p, true, |_, ends| ends[0] == 0 || ends.windows(2).any(|pair| pair[1] <= pair[0]))
    }),
    ("walk-within", |p| p.tables().any(|(_, table)| table.stated.walk_within)),
    ("sum-prod", |p| p.case().op == Op::SumProd),
    ("min-sum", |p| p.case().op == Op::MinSum),
    ("max-sum", |p| p.case().op == Op::MaxSum),
    ("sum", |p| p.case().op == Op::Sum),
    ("prod", |p| p.case().op == Op::Prod),
    ("min", |p| p.case().op == Op::Min),
    ("max", |p| p.case().op == Op::Max),
    ("copy", |p| p.case().op == Op::Copy),
    ("f16", |p| typed(p, Type::F16)),
    ("bf16", |p| typed(p, Type::Bf16)),
    ("tf32", |p| typed(p, Type::Tf32)),
    ("i32", |p| typed(p, Type::I32)),
    ("mixed-types", |p| operand(p, |_, layout| layout.ty != p.sum_type)),
    ("memory", |p| p.case().kernel.accumulator == Accumulator::Memory),
    ("registers", |p| p.case().kernel.accumulator == Accumulator::Registers),
    ("cmma", |p| p.case().kernel.accumulator == Accumulator::Cmma),
    ("mma", |p| p.case().kernel.accumulator == Accumulator::Mma),
    ("manual-load", |p| {
        p.case().kernel.accumulator == Accumulator::Mma
            && p.case().kernel.mma_io.lhs == Load::Manual
    }),
    ("restarting-verb", |p| p.verb == Verb::Mm),
    ("folded-lanes", |p| matches!(p.form, Form::Lanes(_) | Form::Lines(_))),
    ("run-sums", |p| matches!(p.form, Form::Runs(_))),
    ("kept-lanes", |p| matches!(p.form, Form::KeptLanes(_))),
    ("split-edge", |p| p.case().kernel.block.split_edge),
    ("component-fanout", |p| p.case().kernel.block.component_fanout),
    ("over-budget", |p| p.partitioning.leaf.volume(&p.kept) > p.case().kernel.block.budget.into()),
];

/// Whether a cut's last tile passes the end of a tile of a level above.
pub fn nests_unevenly(plan: &Plan, depth: usize, cut: &Cut) -> bool {
    let nested = plan.levels()[..depth].iter().any(|above| above.cut(cut.axis).is_some());
    nested && !plan.levels()[depth].handed[cut.axis].is_multiple_of(cut.tile)
}

/// A case's features, as one bit for each of [`FEATURES`].
pub fn of(plan: &Plan) -> u128 {
    (0..).zip(FEATURES).fold(0, |set, (bit, (_, has))| set | u128::from(has(plan)) << bit)
}

/// The names in a set of features.
pub fn names(set: u128) -> impl Iterator<Item = &'static str> + Clone {
    (0..).zip(FEATURES).filter(move |(bit, _)| set >> bit & 1 == 1).map(|(_, (name, _))| *name)
}
