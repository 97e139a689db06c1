//! Predicts which cases the DSL refuses, by an error or by a panic, and which a device cannot run.
//!
//! Such a case still has a meaning, so the interpreter serves it.

mod device;
mod leaf;
mod operand;

pub use device::{Unsupported, stage_bytes, unsupported};
pub use leaf::{Groups, matrices};
pub use operand::{serves_lines, table_refusal};

use crate::model::{Combine, Lanes, Monoid, Op};
use crate::plan::Plan;
use crate::plan::level::{Count, Scope};

/// Why the DSL will not launch a case. Where it has a `Refusal` for the reason, this has its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Refusal {
    #[error("an operand addresses no coordinate")]
    NoCoordinate,
    #[error("the last dimension of an operand read in lines is not its last axis")]
    GatherInnermostNotInLines,
    #[error("an axis is in two dimensions, and not every dimension is a bare axis")]
    GatherAxisAddressedTwice,
    #[error("an operand's strides do not serve its `width`")]
    WidthNotServed,
    #[error("the last dimension of an operand read in lines needs a check")]
    UncheckableVectorEdge,
    #[error("`lanes = \"plane\"` needs a level of units that is the whole plane, or none")]
    GridNotReadOffLevels,
    #[error("a table places an axis that its operand does not span")]
    IndexOfAnAxisNotSpanned,
    #[error("a table has no key, or is keyed by the axis that it places")]
    IndexKeyedByItsAxis,
    #[error("a table of runs has several keys")]
    RunKeyedByMany,
    #[error("a table moves a tiled operand, or a table of runs a gathered one")]
    IndexOfAStatedLayout,
    #[error("a table places the axis that lines lie along")]
    IndexAlongALine,
    #[error("the first level that cuts a table's keys does not cut them all")]
    IndexKeysCutApart,
    #[error("a level cuts the axis that a table places")]
    IndexedAxisCut,
    #[error("a `disjoint` dimension does not match its axes' static extents")]
    Composition,
    #[error("an operand that is written, or the last dimension of one read in lines, clamps")]
    Clamp,
    #[error("the output is gathered, so it cannot be written")]
    GatheredOutput,
    #[error("a tile starts in the middle of a line")]
    MidLine,
    #[error("a dynamic axis is uncut where its extent must be static")]
    DynamicExtent,
    #[error("a count of units is not a power of two")]
    UnitCount,
    #[error("a memory accumulator is split over cubes or planes, and its destination replaces")]
    SplitIntoStore,
    #[error("a destination that adds cannot combine another monoid")]
    MonoidIntoSum,
    #[error("the DSL has no such leaf: {0}")]
    Leaf(&'static str),
    #[error("the DSL has no such accumulator: {0}")]
    Accumulator(&'static str),
    #[error("the DSL has no such stage: {0}")]
    Stage(&'static str),
    #[error("the DSL has no way to say it: {0}")]
    NoForm(&'static str),
}

type Verdict = Result<(), Refusal>;

fn require(holds: bool, refusal: Refusal) -> Verdict {
    if holds { Ok(()) } else { Err(refusal) }
}

/// The reason that the DSL is expected to refuse a case for, if it is.
pub fn predict(plan: &Plan) -> Option<Refusal> {
    let checks = [no_form, levels, operand::check, combine, stages, leaf::check];
    checks.into_iter().try_for_each(|check| check(plan)).err()
}

/// Checks that a kernel can be written for the case at all.
pub fn no_form(plan: &Plan) -> Verdict {
    let (case, promoted) = (plan.case(), plan.promoted_at);
    let none = |holds, why| require(holds, Refusal::NoForm(why));
    none(
        promoted.is_none() || !plan.adds_in_place(),
        "a promoted accumulator cannot start from the output; use `atomic`",
    )?;
    if case.op == Op::Copy {
        let summed = plan.partitioning.leaf.volume(&plan.contracted) > 1
            || plan.adds_in_place()
            || plan.unit_share.reduces();
        none(promoted.is_none() && !summed, "a copy adds only by way of an atomic output")?;
    }
    for input in &plan.inputs {
        let within = input.table.as_ref().and_then(|table| table.walk());
        none(
            input.stage.as_ref().zip(within).is_none_or(|(stage, walk)| stage.level >= walk),
            "a stage has no table to be walked within",
        )?;
    }
    for (depth, _) in plan
        .levels()
        .iter()
        .enumerate()
        .filter(|(depth, level)| level.fillers > 0 && crate::schedule::is_staged(plan, *depth))
    {
        let paired = case.inputs().all(|(_, input)| {
            (input.stage_at, input.stage, input.stage_width) == (Some(depth), 1, None)
        });
        let alone =
            matches!(case.kernel.combine, Combine::Store | Combine::Atomic | Combine::Workspace);
        none(
            paired && alone && case.op.is_contraction(),
            "fillers are given one slot that holds both inputs",
        )?;
        let once = (0..depth).all(|above| {
            let level = &plan.levels()[above];
            let one_each = |cut: &_| !plan.counted_at_launch(above, cut) || cut.count == Count::All;
            level.distributes() && level.steps() == 1 && level.cuts.iter().all(one_each)
        });
        let whole = !plan.is_windowed(depth) || plan.walked_within(depth).is_some();
        none(once && whole, "the fillers' barriers are armed once, for a whole walk")?;
        none(!plan.has_fragments(), "fragments drain at a barrier that fillers do not reach")?;
    }
    match case.kernel.combine {
        Combine::LastArrival => none(
            promoted == Some(1),
            "a last arrival takes an accumulator that is opened at level 1",
        ),
        Combine::Workspace => {
            let known = |&axis| {
                !plan.is_dynamic_at(promoted.unwrap_or(usize::MAX).min(plan.levels().len()), axis)
            };
            none(
                plan.kept.first().is_some_and(known),
                "slabs are stacked along the output's first axis, whose extent a drain must know",
            )
        }
        _ => Ok(()),
    }
}

fn levels(plan: &Plan) -> Verdict {
    let Some((_, units)) =
        plan.partitioning.level_of(Scope::Unit).filter(|(_, l)| l.launch_wide.is_none())
    else {
        return Ok(());
    };
    let stated = units.cuts.iter().filter(|cut| matches!(cut.count, Count::Stated(_)));
    let count: u64 = stated.clone().map(|cut| cut.tiles).product();
    let whole = plan.case().kernel.lanes != Some(Lanes::Plane)
        || count == 1
        || count == plan.partitioning.lanes;
    require(whole, Refusal::GridNotReadOffLevels)?;
    require(stated.into_iter().all(|cut| cut.tiles.is_power_of_two()), Refusal::UnitCount)
}

fn combine(plan: &Plan) -> Verdict {
    let (case, combine) = (plan.case(), plan.case().kernel.combine);
    if combine == Combine::Relay {
        let across =
            plan.summed(&plan.levels()[0]).filter(|cut| matches!(cut.count, Count::Across(_)));
        require(across.count() == 1, Refusal::Accumulator("a relay has one split axis"))?;
    }
    let direct = match combine {
        Combine::Workspace => crate::algebra::is_direct(&case.out),
        Combine::Relay | Combine::LastArrival => leaf::is_untiled_direct(&plan.out),
        Combine::Store | Combine::Atomic => true,
    };
    require(direct, Refusal::Leaf("parts are combined into a direct output"))?;
    require(
        combine != Combine::LastArrival
            || plan.kept.iter().all(|&axis| !plan.is_dynamic_at(1, axis)),
        Refusal::DynamicExtent,
    )?;
    let cut = |&axis: &_| plan.levels().iter().any(|level| level.cut(axis).is_some());
    require(
        combine != Combine::LastArrival
            || !case.op.is_contraction()
            || plan.kept.first().is_none_or(cut),
        Refusal::Leaf("a slot is as tall as all the slots unless a level cuts its first axis"),
    )?;
    if plan.promoted_at.is_some() || case.op == Op::Copy {
        return Ok(());
    }
    let adds = matches!(combine, Combine::Atomic | Combine::Relay);
    require(!adds || case.op.monoid() == Monoid::Sum, Refusal::MonoidIntoSum)?;
    for (depth, level) in plan
        .levels()
        .iter()
        .enumerate()
        .filter(|(_, l)| !matches!(l.scope, Scope::Walk | Scope::Unit))
    {
        let split = level.cuts.iter().filter(|cut| !plan.kept.contains(&cut.axis)).any(|cut| {
            level.shared_by.is_some()
                || cut.instances > 1
                || cut.count == Count::All && plan.counted_at_launch(depth, cut)
        });
        let served =
            combine == Combine::Atomic || combine == Combine::Relay && level.scope == Scope::Cube;
        require(!split || served, Refusal::SplitIntoStore)?;
    }
    Ok(())
}

fn stages(plan: &Plan) -> Verdict {
    for (layout, (_, operand)) in plan.inputs.iter().zip(plan.case().inputs()) {
        let Some(stage) = &layout.stage else { continue };
        let none = |holds, why| require(holds, Refusal::Stage(why));
        let above = &plan.levels()[..stage.level];
        let fixed = |&axis| {
            !plan.is_dynamic_at(stage.level + 1, axis) || operand.placed_axis() == Some(axis)
        };
        require(layout.axes.iter().all(fixed), Refusal::DynamicExtent)?;
        none(
            !above.iter().any(|level| matches!(level.scope, Scope::Unit | Scope::Group(_))),
            "it is owned by a unit or a group",
        )?;
        let by_plane = plan.is_staged_by_a_plane(layout);
        none(!by_plane || plan.levels()[stage.level].fillers == 0, "a plane fills its own")?;
        none(
            operand.stage_width.is_none_or(|width| width > 1 && operand.width == 1),
            "only a scalar operand is padded",
        )?;
        none(
            !by_plane || crate::algebra::is_direct(operand),
            "a plane's own holds a direct operand",
        )?;
        none(stage.dims.last().is_none_or(|dim| dim.step == 1), "its last dimension skips cells")?;
        let dims: Vec<_> = stage.dims.iter().map(|dim| dim.map.clone()).collect();
        crate::algebra::validate(&dims, &layout.axes, layout.width)?;
        none(
            layout
                .table
                .as_ref()
                .is_none_or(|table| table.level.is_none_or(|level| level <= stage.level)),
            "its table is read below it",
        )?;
    }
    Ok(())
}
