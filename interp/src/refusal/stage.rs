//! What the DSL refuses when it allocates a stage and fills it.

use super::tile::Tile;
use super::{Refusal, Verdict, projection, require, scales};
use crate::algebra;
use crate::model::{Axis, Bind, Delivery, Indexing, Operand, Prefetch, Role, StageLayout, TableBy};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::Scope;
use crate::plan::stage::Stage;

/// The bytes that a swizzle moves together.
const CHUNK_BYTES: u64 = 16;
/// The bytes after which the banks of shared memory repeat.
const BANK_BYTES: u64 = 128;
/// The most scalars that a unit prefetches.
const FETCHED_SCALARS: u64 = 128;

const SKIPS_CELLS: Refusal = Refusal::Stage("its last dimension skips cells");

fn stage_rule(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Stage(why))
}

pub(super) fn check(plan: &Plan) -> Verdict {
    for (layout, (_, operand)) in plan.inputs.iter().zip(plan.case().inputs()) {
        let Some(stage) = &layout.stage else { continue };
        form(plan, layout, operand, stage)?;
        for &level in std::iter::once(&stage.level).chain(&operand.restage_at) {
            let source = Tile::of(plan, layout.role, level);
            let staged = Tile::of(plan, layout.role, level + 1);
            owner(plan, &source, operand, level)?;
            blocks(&source, &staged, operand)?;
        }
        for &level in &operand.restage_at {
            restage(&Tile::of(plan, layout.role, level + 1))?;
        }
        delivery(plan, layout.role, operand, stage.level)?;
    }
    prefetch(plan)
}

/// A stage belongs to the cube, or to each plane.
fn owner(plan: &Plan, source: &Tile, operand: &Operand, level: usize) -> Verdict {
    // tile/kind/memory/stage.rs:37 and :41
    let above = &plan.levels()[..level];
    stage_rule(
        !above.iter().any(|level| matches!(level.scope, Scope::Unit | Scope::Group(_))),
        "it is owned by a unit or a group",
    )?;
    if above.iter().any(|level| level.scope == Scope::Plane) {
        // stage/rendezvous/base.rs:38
        let is_synchronous = source.is_staged || operand.delivery == Delivery::Sync;
        stage_rule(plan.levels()[level].fillers == 0 && is_synchronous, "a plane fills its own")?;
        // stage/staged.rs:144 and :159
        let is_plain = source.is_direct() && source.field.is_none();
        stage_rule(
            is_plain || source.decodes_into_a_stage(),
            "a plane's own holds a direct operand",
        )?;
    }
    Ok(())
}

fn form(plan: &Plan, layout: &Layout, operand: &Operand, stage: &Stage) -> Verdict {
    let staged = Tile::of(plan, layout.role, stage.level + 1);
    // tile/kind/memory/stage.rs:519 and :596
    staged.require_static()?;
    let source = source_of_a_step(plan, layout.role, stage.level);
    // stage/staged.rs:107
    source.require_one_axis_loads()?;
    if source.field.is_some() && !source.decodes_into_a_stage() {
        // tile/kind/memory/stage.rs:458
        stage_rule(!source.is_gathered, "packed words are staged from a dense operand")?;
        // stage/transport/straight.rs:141
        require(staged.holds_whole_lines(source.width), Refusal::PartialLine)?;
        return source.require_addressable_lines();
    }
    // stage/staged.rs:110 and :116
    stage_rule(
        operand.stage_width.is_none_or(|width| width > 1 && operand.width == 1),
        "only a scalar operand is padded",
    )?;
    if source.decodes_into_a_stage() {
        return scales::require_decoding_copy(&source, staged.axes, staged.width);
    }
    // tile/kind/memory/access.rs:295
    require(operand.bind != Bind::Erased, Refusal::Erased)?;
    // layout/compaction/base.rs:84
    let maps: Vec<_> = stage.dims.iter().map(|dim| dim.map.clone()).collect();
    projection::validate(&maps, &layout.axes, layout.width)?;
    // layout/compaction/base.rs:118
    require(stage.dims.last().is_none_or(|dim| dim.step == 1), SKIPS_CELLS)?;
    // stage/transport/straight.rs:141
    require(staged.holds_whole_lines(operand.width.into()), Refusal::PartialLine)
}

/// A stage of a stage. It has the maps and the lines of the stage above, which may have been padded.
fn restage(staged: &Tile) -> Verdict {
    // layout/compaction/base.rs:118
    let step = |map| algebra::compaction(map, |axis| staged.extents[axis]).step;
    require(staged.maps.last().is_none_or(|map| step(map) == 1), SKIPS_CELLS)?;
    // stage/transport/straight.rs:141
    require(staged.holds_whole_lines(staged.width), Refusal::PartialLine)
}

/// The window that fills the stage for one step of `level`.
fn source_of_a_step(plan: &Plan, role: Role, level: usize) -> Tile<'_> {
    let step = Tile::of(plan, role, level + 1);
    Tile { extents: step.extents, dynamic: step.dynamic, ..Tile::of(plan, role, level) }
}

/// The bytes in one of a stage's lines.
fn line_bytes(stage: &Tile) -> u64 {
    stage.width * stage.field.map_or(stage.ty.bits() as u64, |field| field.bits().into()) / 8
}

/// The edge of a stage's blocks along each of its axes.
fn block_edges(stage: &Tile, operand: &Operand) -> Vec<u64> {
    let edge = |axis| {
        let stated = operand.stage_block.iter().flatten().find(|&&(named, _)| named == axis);
        stated.map_or(stage.extents[axis], |&(_, edge)| edge)
    };
    stage.axes.iter().copied().map(edge).collect()
}

/// The bytes in a row of a stage's blocks.
fn row_bytes(stage: &Tile, operand: &Operand) -> u64 {
    let row = block_edges(stage, operand).last().copied().unwrap_or(1);
    row.div_ceil(stage.width).saturating_mul(line_bytes(stage))
}

/// Whether a swizzle is asked of rows that have more than one chunk
/// (layout/row_arrangement/base.rs:24).
fn has_chunks_to_swizzle(stage: &Tile, operand: &Operand) -> bool {
    operand.stage_layout == StageLayout::Swizzled
        && row_bytes(stage, operand) > CHUNK_BYTES.max(line_bytes(stage))
}

/// Whether the leaf reads an input from a stage whose chunks are out of order
/// (layout/row_arrangement/swizzle.rs:36).
pub(super) fn is_swizzled(plan: &Plan, role: Role) -> bool {
    let stage = Tile::of(plan, role, plan.levels().len());
    let has_chunks = |operand| has_chunks_to_swizzle(&stage, operand);
    stage.is_staged
        && plan.case().operand(role).is_some_and(has_chunks)
        && line_bytes(&stage) < BANK_BYTES
}

/// A stage that is laid out in blocks.
fn blocks(source: &Tile, stage: &Tile, operand: &Operand) -> Verdict {
    if operand.stage_layout == StageLayout::Strided {
        return Ok(());
    }
    // tile/kind/memory/stage.rs:514
    let is_dense = source.is_direct() || source.field.is_some() || source.is_quantised();
    stage_rule(is_dense, "a gathered operand's is not in blocks")?;
    // tile/kind/memory/stage.rs:586
    let edges = block_edges(stage, operand);
    let mut sizes = stage.axes.iter().map(|&axis| stage.extents[axis]).zip(&edges);
    stage_rule(
        sizes.clone().all(|(size, &edge)| size.is_multiple_of(edge)),
        "its blocks divide it",
    )?;
    let is_one_block = sizes.all(|(size, &edge)| size == edge);
    // stage/transport/straight.rs:48
    let is_padded = stage.width != source.width && !source.decodes_into_a_stage();
    stage_rule(is_one_block || !is_padded, "one whose lines are padded is one block")?;
    if has_chunks_to_swizzle(stage, operand) {
        // layout/row_arrangement/swizzle.rs:39, :44 and :54
        stage_rule(stage.axes.len() >= 2 || !is_one_block, "a swizzled one has rows")?;
        stage_rule(
            line_bytes(stage).is_power_of_two() && row_bytes(stage, operand).is_power_of_two(),
            "a swizzled row is a power of two of chunks",
        )?;
    }
    Ok(())
}

/// Who fills an input's outermost stage, at `level`.
fn delivery(plan: &Plan, role: Role, operand: &Operand, level: usize) -> Verdict {
    let source = Tile::of(plan, role, level);
    let stage = Tile::of(plan, role, level + 1);
    match operand.delivery {
        Delivery::Sync => Ok(()),
        Delivery::Async => {
            // stage/transport/scaled.rs:17 and stage/transport/base.rs:77
            stage_rule(
                !source.decodes_into_a_stage() && source.width == stage.width,
                "an asynchronous copy neither decodes nor pads",
            )?;
            // stage/transport/async_copy.rs:46
            let is_one_copy = matches!(line_bytes(&stage), 4 | 8 | 16);
            stage_rule(is_one_copy, "an asynchronous copy moves lines of 4, 8 or 16 bytes")
        }
        Delivery::Tma => tensor_map(&stage, operand),
    }
}

/// A stage that a tensor map lands its box in.
fn tensor_map(stage: &Tile, operand: &Operand) -> Verdict {
    require_a_box(stage)?;
    if operand.stage_layout == StageLayout::Strided {
        return Ok(());
    }
    // stage/base.rs:80
    let has_chunks = row_bytes(stage, operand) > CHUNK_BYTES;
    let is_swizzled = has_chunks_to_swizzle(stage, operand);
    stage_rule(
        !(has_chunks && operand.stage_layout == StageLayout::Padded),
        "a tensor map does not pad rows",
    )?;
    stage_rule(
        !is_swizzled || row_bytes(stage, operand) <= BANK_BYTES,
        "a tensor map swizzles rows of at most 128 bytes",
    )?;
    // stage/base.rs:94
    let edges = block_edges(stage, operand);
    let sizes: Vec<_> = stage.axes.iter().map(|&axis| stage.extents[axis]).collect();
    let period = if is_swizzled { BANK_BYTES / CHUNK_BYTES } else { 1 };
    let has_whole_rows = edges.last() == sizes.last();
    let has_whole_periods =
        edges.iter().rev().nth(1).is_some_and(|rows| rows.is_multiple_of(period));
    stage_rule(
        edges == sizes || (has_whole_rows && has_whole_periods),
        "a tensor map lands blocks of whole rows, and of whole periods of a swizzle",
    )
}

/// A tensor map can move a tile (launch/spec/delivery.rs:50).
pub(super) fn require_a_box(tile: &Tile) -> Verdict {
    let fits = tile.axes.iter().all(|&axis| tile.extents[axis] <= 256);
    stage_rule(fits, "a tensor map's box has no edge above 256")
}

/// `Stages::prefetched`, which both inputs share.
fn prefetch(plan: &Plan) -> Verdict {
    let case = plan.case();
    let (Prefetch::Registers, Some(depth)) = (case.lhs.prefetch, case.lhs.stage_at) else {
        return Ok(());
    };
    let level = &plan.levels()[depth];
    let is_synchronous =
        level.fillers == 0 && case.inputs().all(|(_, input)| input.delivery == Delivery::Sync);
    // The stages are then only pipelined (stage/pipeline/schedule.rs:129).
    if is_synchronous && fills_a_stage_once(plan, depth) {
        return Ok(());
    }
    // stage/pipeline/base.rs:277
    stage_rule(is_synchronous, "every unit prefetches its own part of it")?;
    let mut scalars = 0u64;
    for (layout, (role, input)) in plan.inputs.iter().zip(case.inputs()) {
        // stage/pipeline/schedule.rs:133
        stage_rule(input.stage <= 2, "one that is prefetched has at most two slots")?;
        // stage/transport/prefetch.rs:30
        stage_rule(
            input.bind == Bind::Launcher,
            "one that is prefetched is bound by the launcher",
        )?;
        // stage/transport/prefetch.rs:139
        let source = Tile::of(plan, role, depth);
        let stage = Tile::of(plan, role, depth + 1);
        stage_rule(
            source.field.is_none() && source.is_direct() && source.width == stage.width,
            "only a plain, direct operand is prefetched",
        )?;
        // tile/kind/raw.rs:107
        stage_rule(source.ty == stage.ty, "one that is prefetched holds its source's type")?;
        let planes = if plan.is_staged_by_a_plane(layout) { 1 } else { plan.partitioning.planes };
        let lines = stage.extents.volume(stage.axes) / stage.width;
        let fetched = lines.div_ceil(planes * plan.partitioning.lanes).saturating_mul(stage.width);
        scalars = scalars.saturating_add(fetched);
    }
    // stage/pipeline/base.rs:229
    stage_rule(scalars <= FETCHED_SCALARS, "a unit prefetches at most 128 scalars")
}

/// Whether the walk that fills the stages of level `depth` is static, and has an input that none of
/// its tiles moves (stage/pipeline/plan.rs:119).
fn fills_a_stage_once(plan: &Plan, depth: usize) -> bool {
    let space = &plan.case().space;
    let level = &plan.levels()[depth];
    let mut handed_at = depth;
    let mut moving: Vec<_> =
        level.cuts.iter().filter(|cut| cut.tiles > 1).map(|cut| cut.axis).collect();
    if let Some((axis, keyed)) = routed_axis(plan) {
        // A routed walk that no level states is added below its keys, and takes their stages.
        let is_added = keyed == depth && plan.levels().iter().all(|it| it.cut(axis).is_none());
        if is_added {
            handed_at += 1;
            moving.clear();
        }
        // It takes one tile, and counts them all.
        if (is_added || level.cut(axis).is_some()) && space[axis].size > 1 {
            moving.push(axis);
        }
    }
    let stays = |input: &Layout| {
        // A bound table moves its operand along its keys, until it is read (tile/index.rs:573).
        let unread = input.table.iter().filter(|table| {
            table.stated.by == TableBy::Operand && table.level.is_none_or(|read| read >= handed_at)
        });
        let keys = unread.flat_map(|table| &table.stated.keys).map(|(key, _)| key);
        !input.axes.iter().chain(keys).any(|axis| moving.contains(axis))
    };
    space.axes().all(|axis| !plan.is_dynamic_at(handed_at, axis)) && plan.inputs.iter().any(stays)
}

/// The axis that a table routes a walk along, and the level that cuts the table's keys.
fn routed_axis(plan: &Plan) -> Option<(Axis, usize)> {
    plan.tables().find_map(|(_, table)| match (table.stated.by, table.stated.indexing) {
        (TableBy::Walk, Indexing::Coordinate(axis)) => Some((axis, table.level?)),
        (TableBy::Walk, Indexing::Run(_)) | (TableBy::Operand, _) => None,
    })
}
