//! What the DSL refuses when it binds an operand, opens it and descends into it.

use super::tile::Tile;
use super::{Refusal, Verdict, projection, require};
use crate::algebra;
use crate::model::{Axis, Bind, Boundary, Indexing, Operand, Role, Space};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::Level;

pub(super) fn check(plan: &Plan) -> Verdict {
    for (layout, (_, operand)) in plan.layouts().zip(plan.case().operands()) {
        bind(layout, operand)?;
        composition(operand, &plan.case().space)?;
        if let Some(table) = &operand.index {
            let keys: Vec<_> = table.keys.iter().map(|&(key, _)| key).collect();
            table_refusal(operand, table.indexing, &keys, plan.levels())?;
        }
        for depth in 0..plan.levels().len() {
            descend(plan, &Tile::of(plan, layout.role, depth), depth)?;
        }
    }
    Ok(())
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

fn bind(layout: &Layout, operand: &Operand) -> Verdict {
    // launch/binding/boundaries.rs:48. A hand-made spec panics at tile/kind/memory/global.rs:274.
    require(!operand.dims.is_empty(), Refusal::NoCoordinate)?;
    // launch/binding/base.rs:210, and tile/kind/memory/global.rs:364
    projection::validate(&operand.dims, &layout.axes, operand.width)?;
    let is_scalar = operand.width == 1;
    let last_check = layout.checks.last().copied().flatten();
    if operand.bind == Bind::Launcher {
        // launch/binding/base.rs:221
        require(serves_lines(layout, operand.width), Refusal::WidthNotServed)?;
        // launch/binding/boundaries.rs:68
        require(is_scalar || last_check.is_none(), Refusal::UncheckableVectorEdge)?;
    }
    // tile/kind/memory/global.rs:380
    require(is_scalar || last_check != Some(Boundary::Clamp), Refusal::Clamp)?;
    if layout.role == Role::Out {
        // tile/kind/memory/access.rs:407
        require(!layout.checks.contains(&Some(Boundary::Clamp)), Refusal::Clamp)?;
        // tile/kind/memory/access.rs:618 and :658, and stage/transport/base.rs:181
        require(!algebra::is_gathered(operand), Refusal::GatheredOutput)?;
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
    require(operand.width == 1 || dim != Some(operand.dims.len() - 1), Refusal::IndexAlongALine)?;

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
    let starts_at_lines = |axis: Axis, scale: u64| {
        let edge = level.child()[axis];
        let is_uncut = edge == level.handed[axis] && !plan.is_dynamic_at(depth, axis);
        is_uncut || edge.saturating_mul(scale).is_multiple_of(tile.width)
    };
    if tile.is_direct() {
        // layout/storage/vector_tile.rs:190
        let cut = tile.axes.last().and_then(|&axis| level.cut(axis));
        return require(cut.is_none_or(|cut| starts_at_lines(cut.axis, 1)), Refusal::MidLine);
    }
    // tile/kind/memory/access.rs:1093
    let mut addressed = tile.maps.iter().flat_map(|map| map.axes());
    require(addressed.all(|axis| !plan.is_dynamic_at(depth + 1, axis)), Refusal::DynamicExtent)?;
    // tile/kind/memory/access.rs:1097
    let mut lined = tile.maps.last().into_iter().flat_map(|map| &map.terms);
    require(lined.all(|term| starts_at_lines(term.axis, term.scale.value)), Refusal::MidLine)
}
