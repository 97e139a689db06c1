//! The cases that `copy` or `drain` names a call for, which cannot be written with that call.

use super::expressible;
use crate::model::{Accumulator, Combine, CopyBy, Drain, Role, ScaleAt, Type};
use crate::plan::Plan;
use crate::plan::level::Scope;
use crate::refusal::Verdict;
use crate::refusal::tile::Tile;

pub(super) fn check(plan: &Plan) -> Verdict {
    match plan.case().kernel.drain {
        Drain::Descend => {}
        Drain::Copy => drain_by_copy(plan)?,
    }
    let case = plan.case();
    if case.kernel.copy == CopyBy::Tile {
        return Ok(());
    }
    let source = Tile::of(plan, Role::Lhs, plan.levels().len());
    let out = Tile::of(plan, Role::Out, plan.levels().len());
    expressible(
        source.axes == out.axes
            && source.dynamic.is_empty()
            && case.kernel.combine == Combine::Store,
        "this `copy` stores a static box, over the axes of its source in their order",
    )?;
    let is_the_cubes = plan.levels().iter().all(|it| matches!(it.scope, Scope::Walk | Scope::Cube));
    match case.kernel.copy {
        CopyBy::Tile => Ok(()),
        CopyBy::Decoded => {
            // tile/kind/memory/view/decoded.rs:70 and :85
            let is_read_as_it_lies = source.ty == out.ty && source.values_in_a_load() == out.width;
            expressible(
                out.ty.is_float()
                    && (source.field.is_some() || (is_read_as_it_lies && source.is_direct())),
                "`decoded` gives floats: from packed words, or from a direct tile of the same lines",
            )?;
            expressible(
                is_the_cubes
                    && out.is_direct()
                    && out.width.is_power_of_two()
                    && out.holds_whole_lines(out.width),
                "a cube writes `decoded` lines to a direct output, whose rows are whole lines",
            )
        }
        // tile/kind/memory/access.rs:19
        CopyBy::Units => expressible(
            [&source, &out].iter().all(|tile| tile.is_direct() && tile.width == 1)
                && !source.is_quantised(),
            "a unit copies between direct views, one unscaled element at a time",
        ),
        // ops/product.rs:22
        CopyBy::Product => {
            let has_one_scale = source.scales.len() == 1 && case.kernel.scale_at == ScaleAt::Leaf;
            expressible(
                has_one_scale && !source.looks_up && out.ty == Type::F32 && is_the_cubes,
                "a cube's `product` takes one level of scales at the leaf, into f32",
            )?;
            let scale = &case.lhs.scales[0];
            let last = out.last_axis();
            let is_in_the_box = scale.logical_axes().iter().all(|&axis| out.spans(axis));
            expressible(
                source.width == out.width
                    && source.load.len() == 1
                    && out.holds_whole_lines(out.width)
                    && (out.width == 1 || last.is_none_or(|axis| !scale.spans(axis)))
                    && is_in_the_box
                    && scale.stage == 0
                    && scale.stored_tiles.is_empty(),
                "`product` takes whole lines of one width, each under one scale in a plain buffer",
            )
        }
    }
}

/// `copy_from` stores one block into the tile that it is given, in that tile's type, and applies no
/// scales (tile/base.rs:885).
fn drain_by_copy(plan: &Plan) -> Verdict {
    let kernel = &plan.case().kernel;
    let opened = plan.promoted_at.unwrap_or(0);
    let mut cuts = plan.levels()[opened..].iter().flat_map(|level| &level.cuts);
    let only_walks =
        plan.levels()[opened..].iter().all(|it| it.scope == Scope::Walk && it.fillers == 0);
    expressible(
        only_walks && cuts.all(|cut| !plan.kept.contains(&cut.axis)),
        "a drain by `copy` takes one block, under which only the sum is walked",
    )?;
    expressible(
        matches!(kernel.combine, Combine::Store | Combine::Atomic)
            && kernel.scale_at != ScaleAt::Sum
            && kernel.accumulator != Accumulator::Wgmma
            && plan.sum_type == plan.out.ty,
        "a drain by `copy` goes straight to the output, with no cast and no scales",
    )
}
