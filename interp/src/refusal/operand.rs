//! What the DSL refuses when it binds an operand, opens it and descends into it.

use super::{Refusal, Verdict, require};
use crate::algebra;
use crate::model::{Axis, Bind, Boundary, Indexing, Operand, Role};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::Level;

pub(super) fn check(plan: &Plan) -> Verdict {
    for (layout, (_, operand)) in plan.layouts().zip(plan.case().operands()) {
        bind(layout, operand)?;
        if let Some(table) = &operand.index {
            let keys: Vec<_> = table.keys.iter().map(|&(key, _)| key).collect();
            table_refusal(operand, table.indexing, &keys, plan.levels())?;
        }
        descend(plan, layout, operand)?;
    }
    Ok(())
}

/// Whether a buffer's strides let it be read in lines of `width` along its last dimension.
pub fn serves_lines(layout: &Layout, width: u32) -> bool {
    let width = u64::from(width);
    let mut dims = layout.shape.iter().zip(&layout.strides).rev();
    let lined =
        dims.next().is_some_and(|(extent, &stride)| stride == 1 && extent.is_multiple_of(width));
    width == 1 || lined && dims.all(|(&extent, stride)| extent == 1 || stride.is_multiple_of(width))
}

fn bind(layout: &Layout, operand: &Operand) -> Verdict {
    require(!operand.dims.is_empty(), Refusal::NoCoordinate)?;
    algebra::validate(&operand.dims, &layout.axes, operand.width)?;
    let last = layout.checks.last().copied().flatten();
    if operand.bind == Bind::Launcher {
        require(serves_lines(layout, operand.width), Refusal::WidthNotServed)?;
        require(operand.width == 1 || last.is_none(), Refusal::UncheckableVectorEdge)?;
    }
    require(operand.width == 1 || last != Some(Boundary::Clamp), Refusal::Clamp)?;
    if layout.role == Role::Out {
        require(!layout.checks.contains(&Some(Boundary::Clamp)), Refusal::Clamp)?;
        require(!algebra::is_gathered(operand), Refusal::GatheredOutput)?;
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
    let (axis, is_run) = (indexing.axis(), matches!(indexing, Indexing::Run(_)));
    require(operand.spans(axis), Refusal::IndexOfAnAxisNotSpanned)?;
    require(!keys.is_empty() && !keys.contains(&axis), Refusal::IndexKeyedByItsAxis)?;
    require(!is_run || keys.len() == 1, Refusal::RunKeyedByMany)?;
    let untiled = algebra::tiling(operand).iter().all(|&dims| dims == 1);
    let dim = operand.dims.iter().position(|map| algebra::identity(map) == Some(axis));
    require(
        untiled && dim.is_some() && (!is_run || algebra::is_direct(operand)),
        Refusal::IndexOfAStatedLayout,
    )?;
    require(operand.width == 1 || dim != Some(operand.dims.len() - 1), Refusal::IndexAlongALine)?;

    let cuts = |level: &Level, axis: &Axis| level.cut(*axis).is_some();
    let read = levels.iter().position(|level| keys.iter().any(|key| cuts(level, key)));
    require(
        read.is_none_or(|at| keys.iter().all(|key| cuts(&levels[at], key))),
        Refusal::IndexKeysCutApart,
    )?;
    let whole = if is_run { &levels[..read.map_or(0, |at| at + 1)] } else { levels };
    require(!whole.iter().any(|level| cuts(level, &axis)), Refusal::IndexedAxisCut)
}

fn descend(plan: &Plan, layout: &Layout, operand: &Operand) -> Verdict {
    let space = &plan.case().space;
    for map in operand.dims.iter().filter(|map| algebra::is_disjoint(map)) {
        let fixed = map.axes().skip(1).all(|axis| !space[axis].dynamic);
        require(
            fixed && algebra::misplaced_radix(map, |axis| space[axis].size).is_none(),
            Refusal::Composition,
        )?;
    }
    let direct = super::leaf::is_untiled_direct(layout);
    let depth = if direct { plan.levels().len() } else { plan.levels().len().min(1) };
    let placed = |axis| direct && operand.placed_axis() == Some(axis);
    require(
        layout.axes.iter().all(|&axis| !plan.is_dynamic_at(depth, axis) || placed(axis)),
        Refusal::DynamicExtent,
    )?;
    let Some(&lined) = layout.axes.last() else { return Ok(()) };
    for (depth, level) in plan.levels().iter().enumerate() {
        let staged = layout.stage.as_ref().is_some_and(|stage| stage.level < depth);
        let width = u64::from(if staged { layout.width } else { operand.width });
        let whole = |tile: u64| {
            tile.is_multiple_of(width)
                || tile == level.handed[lined] && !plan.is_dynamic_at(depth, lined)
        };
        require(!direct || level.cut(lined).is_none_or(|cut| whole(cut.tile)), Refusal::MidLine)?;
        for term in
            layout.coordinates.last().iter().flat_map(|last| &last.map.terms).filter(|_| !direct)
        {
            let edge = level.child()[term.axis];
            let uncut = edge == level.handed[term.axis] && !plan.is_dynamic_at(depth, term.axis);
            require(
                uncut || edge.saturating_mul(term.scale.value).is_multiple_of(width),
                Refusal::MidLine,
            )?;
            require(
                term.axis == lined || term.scale.value.is_multiple_of(layout.width.into()),
                Refusal::MidLine,
            )?;
        }
    }
    Ok(())
}
