//! What the DSL refuses when it binds an operand, opens it and descends into it.

use super::tile::{Tile, load_extents};
use super::{Refusal, Verdict, projection, require};
use crate::algebra;
use crate::model::{Axis, Bind, Boundary, Indexing, Operand, Role, ScaleAt, Space, TableBy};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::Level;

pub(super) fn check(plan: &Plan) -> Verdict {
    for (layout, (role, operand)) in plan.layouts().zip(plan.case().operands()) {
        let layouts = std::iter::once(layout).chain(&layout.scales);
        for (layout, buffer) in layouts.zip(operand.with_scales()) {
            bind(plan, layout, buffer)?;
            composition(buffer, &plan.case().space)?;
            if let Some(pages) = &buffer.pages {
                paging_refusal(buffer, pages.sequence, pages.position)?;
            }
        }
        tables(plan, role, operand)?;
        if let Some(within) = &operand.within {
            window(plan, role, within.axis, &within.from)?;
        }
        for depth in 0..plan.levels().len() {
            let tile = Tile::of(plan, role, depth);
            descend(plan, &tile, depth)?;
            let is_loose = plan.case().kernel.scale_at == ScaleAt::Leaf;
            let narrowed = if is_loose { operand.scales.len() } else { tile.scales.len() };
            for level in 0..narrowed {
                descend(plan, &Tile::of_scale(plan, role, level, depth), depth)?;
            }
        }
    }
    Ok(())
}

/// What the DSL refuses of a pool of pages.
pub fn paging_refusal(pool: &Operand, sequence: Axis, position: Axis) -> Result<(), Refusal> {
    // layout/paging/base.rs:87
    require(
        algebra::is_direct(pool) && pool.stored_tiles.is_empty(),
        Refusal::PagingOfAStatedLayout,
    )?;
    // layout/paging/base.rs:62 and :66
    require(pool.spans(sequence) && pool.spans(position), Refusal::PagingOfAnUnlabelledAxis)?;
    require(sequence != position, Refusal::PagingOfOneDim)?;
    // layout/paging/base.rs:94
    let last = pool.dims.last().and_then(algebra::identity);
    require(last != Some(sequence), Refusal::PagesAlongALine)
}

/// What the DSL refuses of an input's table or pages, and of the scales that move with them.
fn tables(plan: &Plan, role: Role, input: &Operand) -> Verdict {
    if let Some(pages) =
        input.pages.as_ref().filter(|_| plan.case().kernel.scale_at != ScaleAt::Leaf)
    {
        // launch/arg/tensor.rs:570
        let spans_pages =
            |scale: &&Operand| scale.spans(pages.sequence) || scale.spans(pages.position);
        let mut paged = input.scales.iter().filter(spans_pages);
        require(paged.all(|scale| scale.pages.is_some()), Refusal::ScalesOfAPoolUnpaged)?;
    }
    let Some(table) = &input.index else { return Ok(()) };
    let axis = table.indexing.axis();
    if table.by == TableBy::Walk {
        let Indexing::Coordinate(_) = table.indexing else {
            if is_a_plain_range(plan, input, axis) {
                return Ok(());
            }
            // Each run but the first starts where the one before it ends.
            let starts = table.entries.split_last().map_or(&[][..], |(_, before)| before);
            return window(plan, role, axis, starts);
        };
        // space/walk/base.rs:255 counts the axis's tiles.
        require(!plan.case().space[axis].dynamic, Refusal::DynamicExtent)?;
        // layout/storage/vector_tile.rs:190
        let is_lined = |each: &Operand| each.width > 1 && each.logical_axes().last() == Some(&axis);
        return require(!input.with_scales().any(is_lined), Refusal::MidLine);
    }
    let keys: Vec<_> = table.keys.iter().map(|&(key, _)| key).collect();
    table_refusal(input, table.indexing, &keys, plan.levels())?;
    // launch/arg/tensor.rs:581
    for scale in input.scales.iter().filter(|scale| scale.spans(axis)) {
        require(scale.pages.is_none(), Refusal::IndexOfAStatedLayout)?;
        table_refusal(scale, table.indexing, &keys, plan.levels())?;
    }
    Ok(())
}

/// `Tile::within` places windows along `axis`, at `starts` (tile/kind/memory/access.rs:1005). It
/// looks at a tile's coordinates, and so does not see that a buffer is stored in tiles.
fn window(plan: &Plan, role: Role, axis: Axis, starts: &[u32]) -> Verdict {
    const NOT_DIRECT: Refusal = Refusal::Window("it is placed on a direct operand");
    require(Tile::of(plan, role, 0).is_direct(), NOT_DIRECT)?;
    let is_loose = plan.case().kernel.scale_at == ScaleAt::Leaf;
    if !is_loose || starts.iter().all(|&start| start == 0) {
        return Ok(());
    }
    let levels = plan.case().operand(role).map_or(0, |input| input.scales.len());
    let scales = (0..levels).map(|level| Tile::of_scale(plan, role, level, 0));
    require(scales.filter(|scale| scale.spans(axis)).all(|scale| scale.is_direct()), NOT_DIRECT)
}

/// Whether a walk takes a run along `axis` as its `range`, and so places no window: its steps are
/// single positions, it has one for each in the buffer, and they move no other operand.
fn is_a_plain_range(plan: &Plan, input: &Operand, axis: Axis) -> bool {
    let case = plan.case();
    let tiles = plan.levels().iter().filter_map(|level| Some(level.cut(axis)?.tile));
    let mut dims = input.dims.iter().zip(input.shape.iter().flatten());
    let held = dims.find(|(map, _)| map.identity() == Some(axis));
    tiles.eq([1])
        && held.is_some_and(|(_, &held)| case.space[axis].size >= held)
        && case.operands().filter(|(_, operand)| operand.spans(axis)).count() == 1
}

/// Whether a buffer's strides let it be read in lines of `width` along its last dimension
/// (layout/storage/geometry.rs:127).
pub fn serves_lines(layout: &Layout, width: u32) -> bool {
    let width = u64::from(width);
    if width == 1 {
        return true;
    }
    let mut dims = layout.shape.iter().zip(&layout.strides).rev();
    let last_holds_lines =
        dims.next().is_some_and(|(extent, &stride)| stride == 1 && extent.is_multiple_of(width));
    last_holds_lines && dims.all(|(&extent, stride)| extent == 1 || stride.is_multiple_of(width))
}

fn bind(plan: &Plan, layout: &Layout, operand: &Operand) -> Verdict {
    // launch/binding/boundaries.rs:48. A hand-made spec panics at tile/kind/memory/global.rs:274.
    require(!operand.dims.is_empty(), Refusal::NoCoordinate)?;
    // launch/binding/base.rs:210, and tile/kind/memory/global.rs:364
    projection::validate(&operand.dims, &layout.axes, operand.width)?;
    // tile/kind/memory/global.rs:277
    load_extents(operand)?;
    let is_scalar = operand.width == 1;
    let last_check = layout.checks.last().copied().flatten();
    if operand.bind == Bind::Launcher && operand.stored_tiles.is_empty() {
        // launch/binding/base.rs:221
        require(serves_lines(layout, operand.width), Refusal::WidthNotServed)?;
        // launch/binding/boundaries.rs:68
        require(is_scalar || !layout.binds_lines_checked, Refusal::UncheckableVectorEdge)?;
    }
    // tile/kind/memory/global.rs:380
    require(is_scalar || last_check != Some(Boundary::Clamp), Refusal::Clamp)?;
    if layout.role == Role::Out {
        // tile/kind/memory/access.rs:407
        require(!layout.checks.contains(&Some(Boundary::Clamp)), Refusal::Clamp)?;
        // tile/kind/memory/access.rs:618 and :658, and stage/transport/base.rs:181
        require(!algebra::is_gathered(operand) || plan.copy_decodes(), Refusal::GatheredOutput)?;
    }
    Ok(())
}

/// The coefficients of a disjoint dimension are products of its inner axes' extents, which must
/// therefore be static (layout/projection/base.rs:333 and :341).
fn composition(operand: &Operand, space: &Space) -> Verdict {
    for map in operand.dims.iter().filter(|map| algebra::is_disjoint(map)) {
        let is_static = map.axes().skip(1).all(|axis| !space[axis].dynamic);
        let tiles = algebra::misplaced_radix(map, |axis| space[axis].size).is_none();
        require(is_static && tiles, Refusal::Composition)?;
    }
    Ok(())
}

/// What the DSL refuses of a table that moves `operand`, under `levels`.
pub fn table_refusal(
    operand: &Operand,
    indexing: Indexing,
    keys: &[Axis],
    levels: &[Level],
) -> Result<(), Refusal> {
    let axis = indexing.axis();
    let is_run = matches!(indexing, Indexing::Run(_));
    // tile/index.rs:56, :59 and :62
    require(operand.spans(axis), Refusal::IndexOfAnAxisNotSpanned)?;
    require(!keys.is_empty() && !keys.contains(&axis), Refusal::IndexKeyedByItsAxis)?;
    require(!is_run || keys.len() == 1, Refusal::RunKeyedByMany)?;

    // tile/index.rs:84 and :85
    let is_tiled = algebra::tiling(operand).iter().any(|&dims| dims > 1);
    let gathers_a_run = is_run && !algebra::is_direct(operand);
    let dim = operand.dims.iter().position(|map| algebra::identity(map) == Some(axis));
    require(!is_tiled && !gathers_a_run && dim.is_some(), Refusal::IndexOfAStatedLayout)?;
    // tile/index.rs:90
    let is_scalar = operand.width == 1 && operand.packed.is_none();
    require(is_scalar || dim != Some(operand.dims.len() - 1), Refusal::IndexAlongALine)?;

    // tile/index.rs:115
    let cuts = |level: &Level, axis: Axis| level.cut(axis).is_some();
    let read_at = levels.iter().position(|level| keys.iter().any(|&key| cuts(level, key)));
    if let Some(depth) = read_at {
        require(keys.iter().all(|&key| cuts(&levels[depth], key)), Refusal::IndexKeysCutApart)?;
    }
    // tile/index.rs:124. A run may be cut once it is placed.
    let before_placing = read_at.map_or(0, |depth| depth + 1);
    let must_not_cut = if is_run { &levels[..before_placing] } else { levels };
    require(!must_not_cut.iter().any(|level| cuts(level, axis)), Refusal::IndexedAxisCut)
}

/// `Tile::at`: a tile is narrowed to a region of level `depth`.
fn descend(plan: &Plan, tile: &Tile, depth: usize) -> Verdict {
    let level = &plan.levels()[depth];
    // Whether each tile along `axis`, `scale` cells to a position, starts where a line does.
    let starts_at_lines = |axis: Axis, scale: u64, width: u64| {
        let edge = level.child()[axis];
        let is_uncut = edge == level.handed[axis] && !plan.is_dynamic_at(depth, axis);
        is_uncut || edge.saturating_mul(scale).is_multiple_of(width)
    };
    if tile.is_direct() {
        // layout/storage/vector_tile.rs:190
        let mut cut = tile.load.iter().filter(|&&(axis, _)| level.cut(axis).is_some());
        return require(
            cut.all(|&(axis, width)| starts_at_lines(axis, 1, width)),
            Refusal::MidLine,
        );
    }
    // tile/kind/memory/access.rs:1093
    let mut addressed = tile.maps.iter().flat_map(|map| map.axes());
    require(addressed.all(|axis| !plan.is_dynamic_at(depth + 1, axis)), Refusal::DynamicExtent)?;
    // tile/kind/memory/access.rs:1097
    let mut lined = tile.maps.last().into_iter().flat_map(|map| &map.terms);
    require(
        lined.all(|term| starts_at_lines(term.axis, term.scale.value, tile.width)),
        Refusal::MidLine,
    )
}
