//! What the DSL refuses when it allocates a stage and fills it.

use super::tile::Tile;
use super::{Refusal, Verdict, projection, require};
use crate::model::Operand;
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::Scope;
use crate::plan::stage::Stage;

fn stage_rule(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Stage(why))
}

pub(super) fn check(plan: &Plan) -> Verdict {
    for (layout, (_, operand)) in plan.inputs.iter().zip(plan.case().inputs()) {
        if let Some(stage) = &layout.stage {
            owner(plan, layout, stage)?;
            form(plan, layout, operand, stage)?;
        }
    }
    Ok(())
}

/// A stage belongs to the cube, or to each plane.
fn owner(plan: &Plan, layout: &Layout, stage: &Stage) -> Verdict {
    // tile/kind/memory/stage.rs:37 and :41
    let above = &plan.levels()[..stage.level];
    stage_rule(
        !above.iter().any(|level| matches!(level.scope, Scope::Unit | Scope::Group(_))),
        "it is owned by a unit or a group",
    )?;
    if plan.is_staged_by_a_plane(layout) {
        // stage/rendezvous/base.rs:38
        stage_rule(plan.levels()[stage.level].fillers == 0, "a plane fills its own")?;
        // stage/staged.rs:144
        let source = Tile::of(plan, layout.role, stage.level);
        stage_rule(source.is_direct(), "a plane's own holds a direct operand")?;
    }
    Ok(())
}

fn form(plan: &Plan, layout: &Layout, operand: &Operand, stage: &Stage) -> Verdict {
    let staged = Tile::of(plan, layout.role, stage.level + 1);
    // tile/kind/memory/stage.rs:519 and :596
    staged.require_static()?;
    // stage/staged.rs:110 and :116
    stage_rule(
        operand.stage_width.is_none_or(|width| width > 1 && operand.width == 1),
        "only a scalar operand is padded",
    )?;
    // layout/compaction/base.rs:84
    let maps: Vec<_> = stage.dims.iter().map(|dim| dim.map.clone()).collect();
    projection::validate(&maps, &layout.axes, layout.width)?;
    // layout/compaction/base.rs:118
    stage_rule(
        stage.dims.last().is_none_or(|dim| dim.step == 1),
        "its last dimension skips cells",
    )?;
    // stage/transport/straight.rs:141
    require(staged.holds_whole_lines(operand.width.into()), Refusal::PartialLine)
}
