//! What the DSL's leaves refuse. Contractions have a file of their own.

use super::tile::Tile;
use super::{Refusal, Verdict, contraction, expressible, matrix, require, scales};
use crate::algebra;
use crate::model::{Axis, Bind, CopyBy, Delivery, Map, OpKind, Role};
use crate::plan::Plan;
use crate::plan::level::Scope;

fn leaf_rule(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Leaf(why))
}

pub(super) fn check(plan: &Plan) -> Verdict {
    let depth = plan.levels().len();
    let input = Tile::of(plan, Role::Lhs, depth);
    let out = Tile::of(plan, Role::Out, depth);
    match plan.case().op.kind() {
        OpKind::Copy => match plan.case().kernel.copy {
            CopyBy::Tile => copy(plan, &input, &out),
            CopyBy::Decoded => decoded(&input, &out),
            // tile/kind/memory/access.rs:22
            CopyBy::Units => leaf_rule(input.field.is_none(), "a view is not of packed words"),
            CopyBy::Product => product(plan, &input, &out),
        },
        OpKind::Reduction => reduce(plan, &input, &out),
        OpKind::Contraction(_) => contraction::check(plan),
    }
}

impl Plan {
    /// Whether a copy's leaf is `copy_cast_from`: it converts, or less than a cube holds its tile.
    /// Where parts are combined, the leaf writes them in the sum's type.
    #[doc(hidden)]
    pub fn copy_casts(&self) -> bool {
        let source = Tile::of(self, Role::Lhs, self.levels().len());
        let converts = source.ty != self.sum_type || !self.leaf_is_the_cubes();
        self.case().kernel.copy == CopyBy::Tile
            && converts
            && source.field.is_none()
            && !source.is_quantised()
    }

    /// Whether the case is a copy whose leaf is `dequantize_from`.
    pub(super) fn copy_decodes(&self) -> bool {
        if self.case().op.kind() != OpKind::Copy {
            return false;
        }
        let source = Tile::of(self, Role::Lhs, self.levels().len());
        source.is_quantised() || (source.field.is_some() && !self.leaf_is_the_cubes())
    }

    fn leaf_is_the_cubes(&self) -> bool {
        self.levels().iter().all(|level| matches!(level.scope, Scope::Walk | Scope::Cube))
    }
}

fn copy(plan: &Plan, source: &Tile, out: &Tile) -> Verdict {
    if plan.copy_decodes() {
        scales::require_decoding_copy(source, out.axes, out.width)?;
        out.require_addressable_lines()?;
    } else {
        plain_copy(plan, source, out)?;
    }
    // tile/kind/memory/base.rs:286
    leaf_rule(
        plan.partitioning.level_of(Scope::Unit).is_none(),
        "a copy is made by a cube or a plane",
    )
}

fn plain_copy(plan: &Plan, source: &Tile, out: &Tile) -> Verdict {
    if fills_straight(plan, source) {
        return straight_copy(plan, source, out);
    }
    // stage/transport/base.rs:181 and :186, or for a copy that casts stage/transport/scanned.rs:53
    leaf_rule(source.is_direct(), "only a direct operand is copied, unless into a stage")?;
    leaf_rule(source.values_in_a_load() == out.width, "a copy's two sides have one width")?;
    leaf_rule(!plan.copy_casts() || out.is_direct(), "a copy that casts takes direct operands")?;
    // stage/transport/straight.rs:141
    require(out.holds_whole_lines(out.width), Refusal::PartialLine)
}

/// Whether a copy fills its destination as it would a stage (stage/transport/base.rs:105). That
/// takes a whole, unmasked buffer: an output that no level cuts, or the box that a tensor map stores.
fn fills_straight(plan: &Plan, source: &Tile) -> bool {
    let case = plan.case();
    let is_a_whole_buffer = if case.out.delivery == Delivery::Tma {
        expressible::shared_box_at(plan) == Some(plan.levels().len())
    } else {
        plan.levels().is_empty() && plan.out.checks.is_empty() && case.out.bind != Bind::Erased
    };
    is_a_whole_buffer
        && !case.kernel.combine.adds_on_write()
        && !plan.copy_casts()
        && source.field.is_none()
}

fn straight_copy(plan: &Plan, source: &Tile, out: &Tile) -> Verdict {
    let case = plan.case();
    // tile/kind/memory/access.rs:295
    require(case.lhs.bind != Bind::Erased, Refusal::Erased)?;
    // tile/kind/memory/stage.rs:458 and stage/transport/straight.rs:66
    let is_a_box = case.out.delivery == Delivery::Tma;
    leaf_rule(
        out.is_direct() && (!source.is_gathered || (is_a_box && compacts_to_a_box(source))),
        "a whole buffer is filled from a dense operand, and is direct",
    )?;
    // tile/kind/memory/stage.rs:457
    leaf_rule(
        source.is_direct() || source.axes.iter().all(|&axis| out.spans(axis)),
        "a whole buffer has every axis of a source that is not direct",
    )?;
    // stage/transport/base.rs:111 and stage/transport/straight.rs:48
    let width = source.values_in_a_load();
    let is_padded = width == 1 && source.maps.len() == case.out.dims.len();
    leaf_rule(width == out.width || is_padded, "a copy's two sides have one width")?;
    // stage/transport/straight.rs:141 and :149
    require(out.holds_whole_lines(width), Refusal::PartialLine)?;
    let has_dynamic_rows = out.last_axis().is_some_and(|axis| out.dynamic.contains(&axis));
    let is_checked = !plan.inputs[0].checks.is_empty();
    require(width == out.width || !has_dynamic_rows || is_checked, Refusal::DynamicExtent)
}

/// Whether a stage of a gathered tile would be direct (layout/compaction/base.rs:19 and :118).
fn compacts_to_a_box(source: &Tile) -> bool {
    let compacted = |map| algebra::compaction(map, |axis| source.extents[axis]);
    let dims: Vec<_> = source.maps.iter().map(|map| compacted(map)).collect();
    dims.iter().map(|dim| dim.map.identity()).eq(source.axes.iter().copied().map(Some))
        && dims.last().is_none_or(|dim| dim.step == 1)
}

/// A copy of the lines of `Tile::decoded`.
fn decoded(source: &Tile, out: &Tile) -> Verdict {
    let Some(field) = source.field else {
        // tile/kind/memory/view/decoded.rs:72
        return leaf_rule(source.scales.is_empty(), "`decoded` scales only packed values");
    };
    // tile/kind/memory/view/decoded.rs:122
    let one_word = source.last_axis().map(|axis| (axis, u64::from(field.per_word())));
    leaf_rule(source.load.iter().copied().eq(one_word), "`decoded` reads one word a load")?;
    // tile/kind/memory/view/decoded.rs:129
    scales::require_one_scale_a_line(source, out.width)?;
    source.require_addressable_lines()
}

/// `product` steps through each read of the scale.
fn product(plan: &Plan, source: &Tile, out: &Tile) -> Verdict {
    let scale = Tile::of_scale(plan, Role::Lhs, 0, plan.levels().len());
    // ops/product.rs:95 and :101
    leaf_rule(
        scale.width == 1
            || (scale.last_axis() != out.last_axis() && scale.holds_whole_lines(scale.width)),
        "`product` takes whole reads of its scale, across its own lines",
    )?;
    let is_stepped = |axis| source.maps.iter().all(|map| steps_by_adding(map, axis));
    leaf_rule(
        scale.last_axis().is_none_or(is_stepped),
        "`product` steps its source by whole cells, along its scale's last axis",
    )?;
    source.require_addressable_lines()?;
    scale.require_addressable_lines()?;
    out.require_addressable_lines()
}

/// Whether a step along `axis` moves a map by a number of cells that needs no division at run time
/// (layout/projection/axis_map.rs:292).
fn steps_by_adding(map: &Map, axis: Axis) -> bool {
    let Some(divisor) = map.divisor else { return true };
    map.terms.iter().filter(|term| term.axis == axis).all(|term| {
        let is_static = divisor.min.is_none() && term.scale.max.is_none();
        is_static && term.scale.value.is_multiple_of(divisor.value)
    })
}

fn reduce(plan: &Plan, input: &Tile, out: &Tile) -> Verdict {
    // The general kernel opens a block of registers for a reduction (tile/accumulator/base.rs:165).
    require(!plan.has_fragments(), Refusal::NoForm("fragments do not reduce"))?;
    // ops/reduce/leaf.rs:342 and :346
    input.require_static()?;
    out.require_static()?;
    input.require_one_axis_loads()?;
    // ops/reduce/base.rs:57
    leaf_rule(input.holds_whole_lines(input.width), "a reduction reads whole lines")?;
    input.require_addressable_lines()?;

    let cells = out.extents.volume(out.axes);
    if plan.promoted_at.is_none() {
        // ops/reduce/leaf.rs:101
        leaf_rule(cells.is_multiple_of(out.width), "a reduction writes whole lines")?;
        // tile/kind/memory/access.rs:654 and :658. A relay's carry is laid out as the output is.
        let is_direct = algebra::is_direct(&plan.case().out);
        return leaf_rule(is_direct, "a reduction in memory takes a direct output");
    }
    let [rows, columns] = matrix::output_size(out, input);
    // tile/kind/plane/registers.rs:129
    leaf_rule(columns.is_multiple_of(out.width), "a block of registers holds whole lines")?;
    // ops/reduce/leaf.rs:42
    leaf_rule(rows.saturating_mul(columns) == cells, "a block of registers is one matrix")?;
    out.require_addressable_lines()
}
