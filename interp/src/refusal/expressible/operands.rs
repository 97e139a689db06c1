//! The ways of binding, placing and delivering an operand that no kernel can be written for.

use super::expressible;
use crate::algebra;
use crate::model::{
    Accumulator, Bind, Combine, Delivery, Indexing, Operand, Prefetch, ScaleAt, StageLayout,
    TableBy,
};
use crate::plan::Plan;
use crate::plan::level::{Count, Cut, Level, Scope};
use crate::plan::table::Table;
use crate::refusal::{Refusal, Verdict};

/// The bytes that a tensor map's rows are a multiple of, as CUDA's `cuTensorMapEncodeTiled` asks.
const ROW_BYTES: u64 = 16;

pub(super) fn check(plan: &Plan) -> Verdict {
    let case = plan.case();
    for (layout, (_, input)) in plan.inputs.iter().zip(case.inputs()) {
        erased(input)?;
        if let Some(table) = layout.table.as_ref().filter(|it| it.stated.by == TableBy::Walk) {
            match table.stated.indexing {
                Indexing::Coordinate(_) => route(plan, table)?,
                Indexing::Run(_) => window(plan, input, table)?,
            }
        }
        for scale in &input.scales {
            let is_loose = case.kernel.scale_at == ScaleAt::Leaf;
            expressible(scale.bind != Bind::Erased, "a scale is bound as a buffer")?;
            expressible(
                scale.stage_at.is_none() || (is_loose && scale.stage_layout == StageLayout::Lines),
                "a scale's own stage is in `lines`, under `scale_at = \"leaf\"`",
            )?;
        }
        if input.delivery == Delivery::Tma {
            tensor_map(plan, input, input.stage_at.map_or(0, |level| level + 1))?;
        }
        // Only the accelerator's writes are fenced for the instruction (stage/rendezvous/base.rs:77).
        expressible(
            case.kernel.accumulator != Accumulator::Wgmma || input.delivery == Delivery::Tma,
            "`wgmma` reads stages that TMA fills",
        )?;
    }
    prefetch(plan)?;
    output(plan)
}

/// Whether an operand is its buffer and nothing more.
fn is_bare(operand: &Operand) -> bool {
    operand.packed.is_none()
        && operand.pages.is_none()
        && operand.index.as_ref().is_none_or(|table| table.by == TableBy::Walk)
        && !operand.dims.iter().any(|map| map.is_dynamic())
}

/// A source or a sink is made from calls, a geometry and a spec (tile/kind/memory/global.rs:156).
fn erased(operand: &Operand) -> Verdict {
    expressible(
        operand.bind != Bind::Erased
            || (is_bare(operand) && operand.scales.is_empty() && operand.delivery != Delivery::Tma),
        "an erased operand has no packing, scales, table, dynamic map or tensor map",
    )
}

/// A window that the kernel places, and a walk that stops where it does.
fn window(plan: &Plan, input: &Operand, table: &Table) -> Verdict {
    // A stage fills itself from a region of its source, before the kernel could place that
    // (stage/pipeline/base.rs:148).
    let placed_at = table.level.map_or(0, |level| level + 1);
    expressible(
        input.with_scales().filter_map(|each| each.stage_at).all(|level| level >= placed_at),
        "a window is placed above its input's stage",
    )?;
    let axis = table.stated.indexing.axis();
    let is_cut_above =
        |depth: usize| plan.levels()[..depth].iter().any(|it| it.cut(axis).is_some());
    let Some(walk) = table.walk() else { return Ok(()) };
    // A range counts flat steps (space/walk/base.rs:449).
    let mut others = plan.levels()[walk].cuts.iter().filter(|cut| cut.axis != axis);
    expressible(
        !is_cut_above(walk)
            && others.all(|cut| cut.tiles == 1 && !plan.counted_at_launch(walk, cut)),
        "a walk that stops with a window is the first to cut its axis, and moves along no other",
    )
}

/// A routed walk is the level that cuts its axis. With none, it is a level of its own, just below
/// the one that cuts its keys.
fn route(plan: &Plan, table: &Table) -> Verdict {
    expressible(!table.stated.walk_within, "a routed walk is not walked within")?;
    let axis = table.stated.indexing.axis();
    let Some(keyed) = table.level else {
        return Err(Refusal::NoForm("a routed walk follows a level that cuts its keys"));
    };
    let levels = plan.levels();
    let cutting: Vec<_> =
        (0..levels.len()).filter(|&depth| levels[depth].cut(axis).is_some()).collect();
    let is_routable = match cutting[..] {
        [] => levels[keyed].shared_by.is_none() && levels[keyed].fillers == 0,
        [walk] => {
            let takes_each = |cut: &Cut| cut.tile == 1 && cut.count == Count::All;
            let is_a_whole_walk = levels[walk].scope == Scope::Walk && !plan.is_windowed(walk);
            walk > keyed && is_a_whole_walk && levels[walk].cut(axis).is_some_and(takes_each)
        }
        _ => false,
    };
    expressible(
        is_routable,
        "a routed walk takes every position of its axis, below its keys, with no shares or fillers",
    )?;
    expressible(plan.tables().count() == 1, "a routed walk goes with no other table or window")
}

/// A tensor map moves the boxes that are handed to level `depth` (launch/arg/tma.rs:38).
fn tensor_map(plan: &Plan, operand: &Operand, depth: usize) -> Verdict {
    let axes = operand.logical_axes();
    let is_direct = operand.dims.iter().map(algebra::identity).eq(axes.iter().copied().map(Some));
    expressible(
        is_bare(operand) && operand.scales.is_empty() && operand.table().is_none(),
        "a tensor map has no packing, scales, table, window or dynamic map",
    )?;
    expressible(
        is_direct && matches!(axes.len(), 2 | 3) && operand.stored_tiles.is_empty(),
        "a tensor map is a matrix, or a batch of them",
    )?;
    expressible(
        operand.width == 1 && operand.stage_width.is_none(),
        "a tensor map serves one element a line",
    )?;
    let (Some(shape), Some(strides)) = (&operand.shape, &operand.strides) else { return Ok(()) };
    let moved = plan.partitioning.extents_at(depth);
    let is_aligned =
        |cells: &u64| (cells * operand.element().size() as u64).is_multiple_of(ROW_BYTES);
    let last = axes.len() - 1;
    expressible(
        strides[last] == 1
            && strides[..last].iter().all(is_aligned)
            && is_aligned(&moved[axes[last]]),
        "the rows of a tensor map and of its box are contiguous, and multiples of 16 bytes",
    )?;
    // launch/arg/tma.rs:99
    expressible(
        axes.len() == 2 || shape[0] > 1 || plan.hull()[axes[0]] == 1,
        "a tensor map of one matrix gives it for every batch",
    )?;
    expressible(
        axes.iter().all(|&axis| !plan.is_dynamic_at(depth, axis)),
        "the box of a tensor map is static",
    )
}

/// Only a pair of stages prefetches (stage/pipeline/schedule.rs:112).
fn prefetch(plan: &Plan) -> Verdict {
    let case = plan.case();
    if case.inputs().all(|(_, input)| input.prefetch == Prefetch::None) {
        return Ok(());
    }
    let lhs = &case.lhs;
    let is_a_pair = case.rhs.as_ref().is_some_and(|rhs| {
        lhs.prefetch == rhs.prefetch
            && (lhs.stage == 1) == (rhs.stage == 1)
            && share_stages(lhs, rhs)
    });
    expressible(is_a_pair, "both inputs prefetch, in one pipeline of one layout")
}

/// Whether one call of `Stages::smem` makes the stages of both inputs.
pub fn share_stages(lhs: &Operand, rhs: &Operand) -> bool {
    let decoded = |input: &Operand| input.stage_type.unwrap_or(input.element());
    let may_decode = |input: &Operand| input.packed.is_some() || !input.scales.is_empty();
    lhs.stage_at == rhs.stage_at
        && lhs.stage_width.or(rhs.stage_width).is_none()
        && (lhs.stage_layout, &lhs.stage_block) == (rhs.stage_layout, &rhs.stage_block)
        && (!may_decode(lhs) || !may_decode(rhs) || decoded(lhs) == decoded(rhs))
}

/// The depth of the box of the output that a cube gathers in shared memory, if it gathers one.
#[doc(hidden)]
pub fn shared_box_at(plan: &Plan) -> Option<usize> {
    if plan.case().out.delivery != Delivery::Tma {
        return plan.merged_at();
    }
    let leaves_sums_whole = |level: &&Level| match level.scope {
        Scope::Walk => level.cuts.iter().all(|cut| plan.kept.contains(&cut.axis)),
        Scope::Cube => true,
        Scope::Plane | Scope::Group(_) | Scope::Unit => false,
    };
    let deepest = plan.levels().iter().take_while(leaves_sums_whole).count();
    Some(plan.promoted_at.map_or(deepest, |opened| opened.min(deepest)))
}

fn output(plan: &Plan) -> Verdict {
    let case = plan.case();
    let combine = case.kernel.combine;
    erased(&case.out)?;
    expressible(
        case.out.bind != Bind::Erased
            || combine == Combine::Store
            || combine.merges_in_shared_memory(),
        "an erased output is stored to",
    )?;
    // tile/base.rs:669
    expressible(
        plan.promoted_at.is_some()
            || (case.out.scale.is_none() && case.kernel.scale_at != ScaleAt::Sum),
        "only a promoted accumulator's sums are scaled",
    )?;
    if case.out.delivery == Delivery::Tma {
        // tile/base.rs:794
        expressible(
            combine == Combine::Store && !plan.adds_in_place(),
            "a tensor map stores a box, and never reads it",
        )?;
        let opened = shared_box_at(plan).unwrap_or(0);
        let is_within_a_cube =
            |level: &Level| level.scope != Scope::Cube && level.launch_wide.is_none();
        expressible(
            plan.levels()[opened..].iter().all(is_within_a_cube),
            "a tensor map stores a box that one cube holds",
        )?;
        // tile/base.rs:811
        expressible(
            plan.levels()[..opened].iter().all(|level| level.fillers == 0),
            "every plane of a cube reaches a bulk store, so it is not under a walk with fillers",
        )?;
        tensor_map(plan, &case.out, opened)?;
    }
    if combine.merges_in_shared_memory() {
        merge(plan)?;
    }
    Ok(())
}

/// All the planes of a cube meet at a merge that keeps its writers in order.
fn merge(plan: &Plan) -> Verdict {
    if plan.case().kernel.combine == Combine::SharedAtomic {
        return Ok(());
    }
    // tile/accumulator/smem_cyclic.rs:131 and tile/accumulator/smem_slots.rs:123
    expressible(
        plan.merging_planes().is_some_and(|(_, level)| level.shared_by.is_none()),
        "each writer of a merge drains once, so planes take no shares",
    )?;
    expressible(
        plan.levels().iter().all(|level| level.fillers == 0),
        "a merge drains at barriers that fillers do not reach",
    )
}
