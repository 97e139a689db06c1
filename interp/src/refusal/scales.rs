//! What the DSL refuses of scales and codebooks, wherever they are read.

use super::tile::{Tile, split_scales};
use super::{Refusal, Verdict, require};
use crate::model::{Axis, Combine, Operand, Type};
use crate::plan::Plan;

fn scale_rule(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Scales(why))
}

/// Whether an operand's cell changes along `axis` (layout/projection/base.rs:144).
pub(super) fn addresses(operand: &Operand, axis: Axis) -> bool {
    operand.dims.iter().any(|map| map.axes().any(|own| own == axis))
}

pub(super) fn check(plan: &Plan) -> Verdict {
    for (role, input) in plan.case().inputs() {
        for (level, scale) in input.scales.iter().enumerate() {
            if let Some(depth) = scale.stage_at {
                held_by_units(&Tile::of_scale(plan, role, level, depth + 1), scale)?;
            }
        }
        // tile/factor.rs:309. A cyclic merge never looks at them (tile/accumulator/base.rs:355).
        let (_, outer) = split_scales(plan, input);
        let is_one_number = |scale: &Operand| scale.dims.iter().all(|map| map.terms.is_empty());
        if plan.case().kernel.combine == Combine::SharedCyclic {
            continue;
        }
        scale_rule(outer.iter().all(is_one_number), "a scale on the sum is one number")?;
        // layout/storage/vector_tile.rs:203, for the whole of a scale that no level has narrowed
        let mut spanned = outer.iter().flat_map(Operand::logical_axes);
        require(spanned.all(|axis| !plan.case().space[axis].dynamic), Refusal::DynamicExtent)?;
    }
    Ok(())
}

/// A stage of scales in the units of a plane.
fn held_by_units(stage: &Tile, scale: &Operand) -> Verdict {
    stage.require_static()?;
    stage.require_one_axis_loads()?;
    // tile/kind/plane/lines.rs:83
    let is_addressed = stage.last_axis().is_some_and(|axis| addresses(scale, axis));
    scale_rule(is_addressed, "a unit's line runs along an axis that they vary along")?;
    // tile/kind/plane/lines.rs:94
    let is_in_words = scale.packed.is_some() || scale.element() == Type::F32;
    scale_rule(is_in_words, "a unit holds f32 or packed words")?;
    // tile/kind/plane/lines.rs:101 and :166
    require(stage.holds_whole_lines(stage.width), Refusal::PartialLine)
}

/// `Tile::reader`: a leaf reads `input` under its scales. `foreign` has the output's axes that only
/// the other input varies along.
pub(super) fn require_reader(input: &Tile, foreign: &[Axis]) -> Verdict {
    // tile/base.rs:1530
    scale_rule(!input.looks_up, "only a stage or a copy reads a codebook")?;
    let Some(innermost) = input.scales.first() else { return Ok(()) };
    // ops/matmul/leaf/scale.rs:50
    let divides = innermost.dims.iter().any(|map| crate::algebra::reduced(map).divides_by() > 1);
    scale_rule(!divides, "a block is an axis that they omit, and not one that they divide")?;
    // ops/matmul/leaf/scale.rs:38
    let is_foreign = foreign.iter().any(|&axis| innermost.spans(axis));
    scale_rule(!is_foreign, "they span none of the other input's own axes")?;
    // tile/base.rs:1333
    require_one_scale_a_line(input, input.width)?;
    require_addressable_scales(input)
}

/// The innermost scale does not vary along a line of `width`.
pub(super) fn require_one_scale_a_line(input: &Tile, width: u64) -> Verdict {
    let innermost = input.scales.first().zip(input.last_axis());
    let varies = innermost.is_some_and(|(scale, axis)| addresses(scale, axis));
    scale_rule(width == 1 || !varies, "a line lies under one scale")
}

/// Each scale is read through its own maps, in its own lines.
fn require_addressable_scales(input: &Tile) -> Verdict {
    for scale in input.scales {
        let last = scale.logical_axes().last().copied();
        let mut terms = scale.dims.last().into_iter().flat_map(|map| &map.terms);
        // layout/projection/in_kernel.rs:78
        let steps_by_lines = terms.all(|term| {
            Some(term.axis) == last || term.scale.value.is_multiple_of(scale.width.into())
        });
        require(steps_by_lines || !scale.stored_tiles.is_empty(), Refusal::MidLine)?;
    }
    Ok(())
}

/// `dequantize_from` writes `source` in lines of `width`, to a tile over `axes`.
pub(super) fn require_decoding_copy(source: &Tile, axes: &[Axis], width: u64) -> Verdict {
    // stage/transport/scaled.rs:177
    source.require_static()?;
    // stage/transport/scaled.rs:183
    let kept = source.axes.iter().filter(|axis| axes.contains(axis));
    let mut dropped = source.axes.iter().filter(|axis| !axes.contains(axis));
    let narrows = kept.eq(axes)
        && source.last_axis() == axes.last().copied()
        && dropped.all(|&axis| source.is_one_wide(axis));
    scale_rule(narrows, "a decoding copy keeps its source's axes, in their order")?;
    // stage/transport/scaled.rs:195
    let runs_along_lines = source.load.first().map(|&(axis, _)| axis) == source.last_axis();
    scale_rule(
        width == 1 || (runs_along_lines && source.width.is_multiple_of(width)),
        "a decoding copy takes each line out of one load",
    )?;
    // stage/transport/scaled.rs:202
    require_one_scale_a_line(source, width)?;
    source.require_addressable_lines()?;
    require_addressable_scales(source)
}
