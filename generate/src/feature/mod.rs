//! The features that a case exercises, so that a sweep can count what really ran.

mod reading;

use std::cmp::Ordering;

use reading::{any_input, any_pool, any_scale, entries_out_of_range, listed_pages, steps_by};
use tilecheck_interp::model::{
    Accumulator, Axis, Bind, Boundary, Combine, CopyBy, Delivery, Drain, Indexing, Lanes, Load,
    Map, Op, Operand, Prefetch, ScaleAt, StageLayout, TableBy, Type, Verb,
};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::level::{Count, Cut, Level, Scope};
use tilecheck_interp::plan::stage::Stage;
use tilecheck_interp::plan::table::{Entry, Table};
use tilecheck_interp::plan::{SumOrder, UnitShare};
use tilecheck_interp::{Plan, algebra};

/// A feature's name, and whether a case has it.
pub type Feature = (&'static str, fn(&Plan) -> bool);

/// Every feature. Saved reports name a feature by its place here, so new ones go at the end.
pub const FEATURES: &[Feature] = &[
    ("stride", |plan| scales_any_of(plan, &plan.kept)),
    ("dilation", |plan| scales_any_of(plan, &plan.contracted)),
    ("padding", |plan| any_map(plan, |map| map.offset.value < 0)),
    ("positive-offset", |plan| any_map(plan, |map| map.offset.value > 0)),
    ("divisor", |plan| any_map(plan, |map| map.divides_by() > 1)),
    ("dynamic-scale", |plan| {
        any_map(plan, |map| map.terms.iter().any(|term| term.scale.max.is_some()))
    }),
    ("dynamic-offset", |plan| any_map(plan, |map| map.offset.dynamic)),
    ("dynamic-divisor", |plan| {
        any_map(plan, |map| map.divisor.is_some_and(|divisor| divisor.min.is_some()))
    }),
    ("dynamic-extent", |plan| plan.case().space.extents.iter().any(|extent| extent.dynamic)),
    ("static-kernel", |plan| {
        !any_map(plan, Map::is_dynamic)
            && plan.case().space.extents.iter().all(|extent| !extent.dynamic)
    }),
    ("disjoint", |plan| any_map(plan, |map| map.disjoint)),
    ("broadcast-dim", |plan| any_map(plan, |map| map.terms.is_empty())),
    ("zero", |plan| any_operand(plan, |operand, _| operand.boundary == Some(Boundary::Zero))),
    ("clamp", |plan| any_operand(plan, |operand, _| operand.boundary == Some(Boundary::Clamp))),
    ("unchecked", |plan| {
        any_operand(plan, |operand, _| operand.boundary == Some(Boundary::Unchecked))
    }),
    ("derived-boundary", |plan| {
        any_operand(plan, |operand, layout| operand.boundary.is_none() && !layout.checks.is_empty())
    }),
    ("spec-binding", |plan| any_operand(plan, |operand, _| operand.bind == Bind::Spec)),
    ("dim-order", has_reordered_dimensions),
    ("space-order", |plan| !plan.kept.is_sorted() || !plan.contracted.is_sorted()),
    ("level-order", |plan| any_level(plan, |level| !level.named.is_sorted())),
    ("pitched", |plan| {
        any_operand(plan, |_, layout| layout.address(layout.cells() - 1) >= layout.cells())
    }),
    ("permuted", |plan| {
        any_operand(plan, |_, layout| {
            !layout.strides.iter().filter(|&&step| step > 0).rev().is_sorted()
        })
    }),
    ("broadcast-stride", |plan| any_operand(plan, |_, layout| layout.may_alias())),
    ("longer-buffer", has_longer_buffer),
    ("storage-tiling", |plan| {
        any_operand(plan, |_, layout| layout.coordinates.len() < layout.shape.len())
    }),
    ("several-contracted", |plan| plan.contracted.len() > 1),
    ("batch", |plan| {
        plan.inputs.len() > 1
            && plan
                .kept
                .iter()
                .any(|axis| plan.inputs.iter().all(|input| input.axes.contains(axis)))
    }),
    ("batch-in-leaf", |plan| {
        plan.kept.iter().rev().skip(2).any(|&axis| plan.partitioning.leaf[axis] > 1)
    }),
    ("width-2", |plan| any_operand(plan, |operand, _| operand.width == 2)),
    ("width-4", |plan| any_operand(plan, |operand, _| operand.width == 4)),
    ("ragged-output", |plan| plan.kept.iter().any(|&axis| plan.partitioning.overhangs(axis))),
    ("ragged-sum", |plan| plan.contracted.iter().any(|&axis| plan.partitioning.overhangs(axis))),
    ("walk", |plan| cuts_by(plan, Scope::Walk, is_stated)),
    ("walk-every", |plan| cuts_by(plan, Scope::Walk, |count| count == Count::All)),
    ("units", |plan| cuts_by(plan, Scope::Unit, is_stated)),
    ("units-distributed", |plan| {
        any_cut(plan, |_, cut| matches!(cut.count, Count::Distributed(_)))
    }),
    ("planes", |plan| cuts_by(plan, Scope::Plane, is_stated)),
    ("plane-groups", |plan| any_level(plan, |level| matches!(level.scope, Scope::Group(_)))),
    ("planes-across", |plan| cuts_by(plan, Scope::Plane, is_across)),
    ("cubes", |plan| any_level(plan, |level| level.scope == Scope::Cube)),
    ("batches", |plan| any_cut(plan, |_, cut| cut.batch)),
    ("across", |plan| cuts_by(plan, Scope::Cube, is_across)),
    ("shared-by", |plan| any_level(plan, |level| level.shared_by.is_some())),
    ("empty-share", has_empty_share),
    ("launch-planes", |plan| spans_launch(plan, Scope::Plane)),
    ("launch-units", |plan| spans_launch(plan, Scope::Unit)),
    ("ordered", |plan| any_level(plan, Level::swizzles)),
    ("interleaved", |plan| {
        any_cut(plan, |_, cut| cut.interleaved && matches!(cut.count, Count::Across(_)))
    }),
    ("reversed", |plan| any_cut(plan, |_, cut| cut.reversed)),
    ("filled-by", |plan| any_level(plan, |level| level.fillers > 0)),
    ("uneven-nesting", has_uneven_nest),
    ("range", |plan| plan.case().kernel.ranges.is_some()),
    ("one-lane", |plan| plan.partitioning.lanes == 1),
    ("repeated-lanes", |plan| {
        plan.unit_share == UnitShare::Repeated && plan.partitioning.lanes > 1
    }),
    ("plane-lanes", |plan| plan.case().kernel.lanes == Some(Lanes::Plane)),
    ("plane-fold", |plan| plan.unit_share == UnitShare::Plane),
    ("group-fold", |plan| plan.unit_share == UnitShare::Group),
    ("cube-split", |plan| splits(plan, Scope::Cube)),
    ("plane-split", |plan| splits(plan, Scope::Plane)),
    ("single-stage", |plan| any_stage(plan, |operand, _| operand.stage == 1)),
    ("double-stage", |plan| any_stage(plan, |operand, _| operand.stage > 1)),
    ("compacted-stage", |plan| {
        any_stage(plan, |_, stage| stage.dims.iter().any(|dim| dim.step > 1))
    }),
    ("padded-stage", |plan| any_stage(plan, |operand, _| operand.stage_width.is_some())),
    ("rational-stage", |plan| {
        any_stage(plan, |_, stage| stage.dims.iter().any(|dim| dim.map.divisor.is_some()))
    }),
    ("workspace", |plan| plan.case().kernel.combine == Combine::Workspace),
    ("atomic", |plan| plan.case().kernel.combine == Combine::Atomic),
    ("last-arrival", |plan| plan.case().kernel.combine == Combine::LastArrival),
    ("relay", |plan| plan.case().kernel.combine == Combine::Relay),
    ("prior-values", |plan| plan.case().out.values.is_some()),
    ("coordinate-table", |plan| coordinate_tables(plan).next().is_some()),
    ("entry-out-of-range", |plan| coordinate_tables(plan).any(has_entry_out_of_range)),
    ("run-table", |plan| run_tables(plan).next().is_some()),
    ("empty-run", |plan| run_tables(plan).any(has_empty_run)),
    ("walk-within", |plan| plan.tables().any(|(_, table)| table.stated.walk_within)),
    ("sum-prod", |plan| plan.case().op == Op::SumProd),
    ("min-sum", |plan| plan.case().op == Op::MinSum),
    ("max-sum", |plan| plan.case().op == Op::MaxSum),
    ("sum", |plan| plan.case().op == Op::Sum),
    ("prod", |plan| plan.case().op == Op::Prod),
    ("min", |plan| plan.case().op == Op::Min),
    ("max", |plan| plan.case().op == Op::Max),
    ("copy", |plan| plan.case().op == Op::Copy),
    ("f16", |plan| has_type(plan, Type::F16)),
    ("bf16", |plan| has_type(plan, Type::Bf16)),
    ("tf32", |plan| has_type(plan, Type::Tf32)),
    ("i32", |plan| has_type(plan, Type::I32)),
    ("mixed-types", |plan| any_operand(plan, |_, layout| layout.ty != plan.sum_type)),
    ("memory", |plan| plan.case().kernel.accumulator == Accumulator::Memory),
    ("registers", |plan| plan.case().kernel.accumulator == Accumulator::Registers),
    ("cmma", |plan| plan.case().kernel.accumulator == Accumulator::Cmma),
    ("mma", |plan| plan.case().kernel.accumulator == Accumulator::Mma),
    ("manual-load", |plan| {
        plan.case().kernel.accumulator == Accumulator::Mma
            && plan.case().kernel.mma_io.lhs == Load::Manual
    }),
    ("restarting-verb", |plan| plan.verb == Verb::Mm),
    ("folded-lanes", |plan| matches!(plan.form, SumOrder::Lanes(_) | SumOrder::Lines(_))),
    ("run-sums", |plan| matches!(plan.form, SumOrder::Runs(_))),
    ("kept-lanes", |plan| matches!(plan.form, SumOrder::KeptLanes(_))),
    ("split-edge", |plan| plan.case().kernel.block.split_edge),
    ("component-fanout", |plan| plan.case().kernel.block.component_fanout),
    ("over-budget", |plan| {
        plan.partitioning.leaf.volume(&plan.kept) > plan.case().kernel.block.budget.into()
    }),
    ("wide-lines", |plan| any_operand(plan, |operand, _| operand.width > 4)),
    ("packed", |plan| any_input(plan, |input| input.packed.is_some())),
    ("codebook", |plan| any_input(plan, |input| input.codebook.is_some())),
    ("stored-tiles", |plan| any_input(plan, |input| !input.stored_tiles.is_empty())),
    ("scales", |plan| any_scale(plan, |_| true)),
    ("outer-scales", |plan| any_input(plan, |input| input.scales.len() > 1)),
    ("packed-scales", |plan| any_scale(plan, |scale| scale.packed.is_some())),
    ("lined-scales", |plan| any_scale(plan, |scale| scale.width > 1)),
    ("moved-scales", |plan| any_input(plan, reading::moves_a_scale)),
    ("paged-scales", |plan| any_scale(plan, |scale| scale.pages.is_some())),
    ("staged-scales", |plan| any_scale(plan, |scale| scale.stage > 0)),
    ("decoding-stage", |plan| {
        let decodes = |input: &Operand| input.codebook.is_some() || !input.scales.is_empty();
        plan.case().kernel.scale_at != ScaleAt::Leaf
            && any_input(plan, |input| input.stage > 0 && decodes(input))
    }),
    ("scale-at-sum", |plan| plan.case().kernel.scale_at == ScaleAt::Sum),
    ("scale-at-leaf", |plan| plan.case().kernel.scale_at == ScaleAt::Leaf),
    ("output-scale", |plan| plan.case().out.scale.is_some()),
    ("paged", |plan| any_pool(plan, |_, _| true)),
    ("covering-table", |plan| any_pool(plan, |table, _| table.covering)),
    ("step-below-a-page", |plan| steps_by(plan, Ordering::Less)),
    ("step-of-a-page", |plan| steps_by(plan, Ordering::Equal)),
    ("step-above-a-page", |plan| steps_by(plan, Ordering::Greater)),
    ("shared-page", |plan| {
        any_pool(plan, |table, pages| {
            let inside = table.entries.len() as u64 - entries_out_of_range(table, pages);
            listed_pages(table, pages) < inside
        })
    }),
    ("unused-page", |plan| any_pool(plan, |table, pages| listed_pages(table, pages) < pages)),
    ("page-out-of-range", |plan| {
        any_pool(plan, |table, pages| entries_out_of_range(table, pages) > 0)
    }),
    ("within", |plan| any_input(plan, |input| input.within.is_some())),
    ("routed-walk", |plan| coordinate_tables(plan).any(|table| table.stated.by == TableBy::Walk)),
    ("ranged-walk", |plan| run_tables(plan).any(|table| table.stated.by == TableBy::Walk)),
    ("block-stage", |plan| any_input(plan, |input| input.stage_layout == StageLayout::Blocks)),
    ("padded-rows", |plan| any_input(plan, |input| input.stage_layout == StageLayout::Padded)),
    ("swizzled-rows", |plan| any_input(plan, |input| input.stage_layout == StageLayout::Swizzled)),
    ("restaged", |plan| any_input(plan, |input| !input.restage_at.is_empty())),
    ("prefetch", |plan| any_input(plan, |input| input.prefetch == Prefetch::Registers)),
    ("async-copy", |plan| any_input(plan, |input| input.delivery == Delivery::Async)),
    ("tma-load", |plan| any_input(plan, |input| input.delivery == Delivery::Tma)),
    ("tma-store", |plan| plan.case().out.delivery == Delivery::Tma),
    ("erased", |plan| any_operand(plan, |operand, _| operand.bind == Bind::Erased)),
    ("shared-atomic", |plan| plan.case().kernel.combine == Combine::SharedAtomic),
    ("shared-cyclic", |plan| plan.case().kernel.combine == Combine::SharedCyclic),
    ("shared-slots", |plan| plan.case().kernel.combine == Combine::SharedSlots),
    ("deep-mma", has_deep_mma),
    ("wgmma", |plan| plan.case().kernel.accumulator == Accumulator::Wgmma),
    ("decoded-copy", |plan| plan.case().kernel.copy == CopyBy::Decoded),
    ("unit-copy", |plan| plan.case().kernel.copy == CopyBy::Units),
    ("product-copy", |plan| plan.case().kernel.copy == CopyBy::Product),
    ("copied-drain", |plan| plan.case().kernel.drain == Drain::Copy),
];

/// Whether the generators draw a feature. An uneven nest breaks an obligation, so only a case that
/// a person wrote has one.
pub fn is_drawn(name: &str) -> bool {
    name != "uneven-nesting"
}

fn any_map(plan: &Plan, test: impl Fn(&Map) -> bool) -> bool {
    plan.case().operands().any(|(_, operand)| operand.dims.iter().any(&test))
}

fn any_operand(plan: &Plan, test: impl Fn(&Operand, &Layout) -> bool) -> bool {
    plan.case().operands().zip(plan.layouts()).any(|((_, operand), layout)| test(operand, layout))
}

fn any_stage(plan: &Plan, test: impl Fn(&Operand, &Stage) -> bool) -> bool {
    any_operand(plan, |operand, layout| layout.stage.as_ref().is_some_and(|it| test(operand, it)))
}

fn any_level(plan: &Plan, test: impl Fn(&Level) -> bool) -> bool {
    plan.levels().iter().any(test)
}

fn any_cut(plan: &Plan, test: impl Fn(&Level, &Cut) -> bool) -> bool {
    any_level(plan, |level| level.cuts.iter().any(|cut| test(level, cut)))
}

fn cuts_by(plan: &Plan, scope: Scope, test: fn(Count) -> bool) -> bool {
    any_cut(plan, |level, cut| level.scope == scope && test(cut.count))
}

fn is_stated(count: Count) -> bool {
    matches!(count, Count::Stated(_))
}

fn is_across(count: Count) -> bool {
    matches!(count, Count::Across(_))
}

fn spans_launch(plan: &Plan, scope: Scope) -> bool {
    any_level(plan, |level| level.launch_wide.is_some() && level.scope == scope)
}

/// Whether a level of `scope` splits a sum.
fn splits(plan: &Plan, scope: Scope) -> bool {
    plan.splits().any(|(depth, _)| plan.levels()[depth].scope == scope)
}

fn has_type(plan: &Plan, ty: Type) -> bool {
    plan.sum_type == ty || any_operand(plan, |_, layout| layout.ty == ty)
}

/// Whether a window has a coefficient above 1 on one of `axes`.
fn scales_any_of(plan: &Plan, axes: &[Axis]) -> bool {
    any_map(plan, |map| {
        !map.disjoint
            && map.terms.iter().any(|term| term.scale.value > 1 && axes.contains(&term.axis))
    })
}

fn has_reordered_dimensions(plan: &Plan) -> bool {
    any_operand(plan, |operand, layout| {
        let has_one_for_each_axis = operand.dims.len() == layout.axes.len();
        has_one_for_each_axis && !algebra::is_gathered(operand) && !algebra::is_direct(operand)
    })
}

fn has_longer_buffer(plan: &Plan) -> bool {
    let is_longer = |each: &Coordinate| {
        each.indexing.is_none()
            && each.map.identity().is_some_and(|axis| each.size > plan.extents[axis])
    };
    any_operand(plan, |_, layout| layout.coordinates.iter().any(is_longer))
}

/// Whether a leaf of `mma` has more of the sum than the deepest instruction takes.
fn has_deep_mma(plan: &Plan) -> bool {
    const INSTRUCTION_BYTES: u64 = 32;
    let sizes = plan.inputs.iter().map(|input| input.ty.size() as u64);
    let bytes = plan.partitioning.leaf.volume(&plan.contracted) * sizes.min().unwrap_or(0);
    plan.case().kernel.accumulator == Accumulator::Mma && bytes > INSTRUCTION_BYTES
}

fn has_empty_share(plan: &Plan) -> bool {
    plan.levels().windows(2).any(|pair| {
        pair[0].shared_by.is_some_and(|shares| shares > pair[0].regions() * pair[1].steps())
    })
}

/// The tables that `index` gives. A window is planned as a table too.
fn stated_tables(plan: &Plan) -> impl Iterator<Item = &Table> {
    let inputs = plan.inputs.iter().zip(plan.case().inputs());
    inputs
        .filter(|(_, (_, input))| input.index.is_some())
        .filter_map(|(layout, _)| layout.table.as_ref())
}

fn run_tables(plan: &Plan) -> impl Iterator<Item = &Table> {
    stated_tables(plan).filter(|table| matches!(table.stated.indexing, Indexing::Run(_)))
}

fn coordinate_tables(plan: &Plan) -> impl Iterator<Item = &Table> {
    stated_tables(plan).filter(|table| matches!(table.stated.indexing, Indexing::Coordinate(_)))
}

fn has_entry_out_of_range(table: &Table) -> bool {
    table.stated.entries.iter().any(|&start| !table.holds(Entry { start, end: 0 }))
}

fn has_empty_run(table: &Table) -> bool {
    let ends = &table.stated.entries;
    ends[0] == 0 || ends.windows(2).any(|pair| pair[1] <= pair[0])
}

/// Whether some tile passes the end of the tile that it lies in.
pub(crate) fn has_uneven_nest(plan: &Plan) -> bool {
    let mut levels = plan.levels().iter().enumerate();
    levels.any(|(depth, level)| level.cuts.iter().any(|cut| nests_unevenly(plan, depth, cut)))
}

/// Whether a cut's last tile passes the end of a tile of a level above.
pub fn nests_unevenly(plan: &Plan, depth: usize, cut: &Cut) -> bool {
    let nested = plan.levels()[..depth].iter().any(|above| above.cut(cut.axis).is_some());
    nested && !plan.levels()[depth].handed[cut.axis].is_multiple_of(cut.tile)
}
