//! What varies from one launch of a kernel to the next: extents, coefficients, buffers and data.

use tilecheck_interp::model::{
    Boundary, Case, DataStyle, IndexTable, Indexing, Map, Monoid, Operand, Space, Tensor, Type,
    Word,
};
use tilecheck_interp::plan::level::Count;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Plan, algebra, arith};

use super::Draw;
use super::layout::{Buffer, Slack};

/// The terms that a case is grown toward, when its kernel leaves a choice.
const TERMS: u64 = 6_000;

/// Draws each dynamic extent and coefficient again. An axis overhangs if it did, so that the
/// launcher derives the same boundaries and the kernel is reused.
pub(super) fn vary(case: &mut Case, plan: &Plan, grain: &Point, draw: &mut Draw) {
    let mut axes: Vec<_> = case.space.axes().filter(|&axis| case.space[axis].dynamic).collect();
    draw.shuffle(&mut axes);
    let outermost = |axis| plan.levels().iter().find_map(|level| level.cut(axis));
    let mut hull = plan.hull();
    axes.iter().for_each(|&axis| hull[axis] = outermost(axis).map_or(1, |cut| cut.tile));
    let mut terms = hull.volume(&plan.kept) * hull.volume(&plan.contracted);
    for axis in axes {
        let Some(cut) = outermost(axis) else { continue };
        let parts = if let Count::Across(parts) = cut.count { parts } else { 3 };
        let any = draw.within(1..=12);
        let room = ((TERMS * if plan.has_fragments() { 16 } else { 1 }) / terms)
            .max(if plan.contracted.contains(&axis) { 3 } else { 1 });
        let tiles =
            draw.pick(&[1, 2, 2, 3, 4, 5, any, any, parts - 1, parts, parts + 1]).clamp(1, room);
        terms *= tiles;
        let lines = (cut.tile / grain[axis]).max(1);
        let even = plan.extents[axis].is_multiple_of(cut.tile);
        case.space[axis].size =
            if even { tiles * cut.tile } else { draw.ragged(lines, tiles) * grain[axis] };
    }
    for map in &mut case.lhs.dims {
        for scale in map.terms.iter_mut().map(|term| &mut term.scale) {
            scale.value = scale.max.map_or(scale.value, |max| draw.within(1..=max));
        }
        if map.offset.dynamic {
            let unchecked = case.lhs.boundary == Some(Boundary::Unchecked);
            map.offset.value = if unchecked {
                draw.pick(&[0, 1, 2])
            } else {
                draw.pick(&[0, -1, -1, -2, -2, -3, -4, -6, -11, 1, 3])
            };
        }
        if let Some(divisor) = &mut map.divisor {
            divisor.value = divisor.min.map_or(divisor.value, |min| min + draw.within(0..=5));
        }
    }
}

/// Gives a case the buffers and the tables that its extents need.
pub(super) fn fit(case: &mut Case, buffers: &[Buffer], aligned: bool, draw: &mut Draw) {
    let Case { space, lhs, rhs, out, .. } = case;
    let mut runs = None;
    for (operand, buffer) in [Some(lhs), rhs.as_mut(), Some(out)].into_iter().flatten().zip(buffers)
    {
        for map in operand.dims.iter_mut().filter(|map| map.disjoint) {
            map.terms[0].scale.value = space[map.terms[1].axis].size;
        }
        let mut shape = shape(operand, space, buffer, draw);
        if let Some(table) = &mut operand.index {
            let (entries, size) = runs.get_or_insert_with(|| entries(table, space, draw)).clone();
            table.entries = entries;
            let placed =
                operand.dims.iter().position(|map| map.identity() == Some(table.indexing.axis()));
            placed.into_iter().for_each(|dim| shape[dim] = size);
        }
        operand.strides = strides(&shape, operand.width.into(), buffer, aligned, draw);
        operand.shape = Some(shape);
    }
}

fn shape(operand: &Operand, space: &Space, buffer: &Buffer, draw: &mut Draw) -> Vec<u64> {
    let (rank, width) = (operand.dims.len(), u64::from(operand.width));
    let extent = |(dim, map): (usize, &Map)| {
        let largest = map
            .terms
            .iter()
            .map(|term| term.scale.value * (space[term.axis].size - 1))
            .sum::<u64>();
        let needed = largest.saturating_add_signed(map.offset.value) / map.divides_by() + 1;
        let twin = |other: &Map| other.identity().is_some() && other.identity() == map.identity();
        let (line, windowed) =
            (if dim + 1 == rank { width } else { 1 }, !algebra::is_disjoint(map));
        match buffer.slack {
            _ if operand.dims[..dim].iter().any(twin) => buffer.piece,
            _ if operand.dims[dim + 1..].iter().any(twin) => needed.div_ceil(buffer.piece),
            _ if map.terms.is_empty() => 1,
            Slack::Longer if windowed || draw.chance(40) => needed + line * draw.within(1..=3),
            // As a convolution's input is short by its padding.
            Slack::Shorter if windowed => needed
                .saturating_sub(draw.pick(&[0, 1, 2, 3, map.offset.value.unsigned_abs()]))
                .max(1),
            Slack::Shorter if operand.dims.iter().all(algebra::is_disjoint) => {
                needed.saturating_sub(line * draw.within(0..=1)).max(line)
            }
            _ => needed,
        }
    };
    operand.dims.iter().enumerate().map(extent).collect()
}

fn strides(
    shape: &[u64],
    width: u64,
    buffer: &Buffer,
    aligned: bool,
    draw: &mut Draw,
) -> Option<Vec<u64>> {
    let (mut strides, mut step) = (vec![0; shape.len()], 1);
    for &dim in buffer.order.iter().rev().filter(|&&dim| buffer.broadcast != Some(dim)) {
        strides[dim] = step;
        let gap = if buffer.pitched { draw.pick(&[0, 1, 1, 2, 3, 5, 8]) } else { 0 };
        step = step * shape[dim] + gap * if aligned { 16 } else { width };
    }
    (buffer.pitched || buffer.broadcast.is_some() || !buffer.order.is_sorted()).then_some(strides)
}

/// A table's entries, and its buffer's extent along the axis that it places.
fn entries(table: &IndexTable, space: &Space, draw: &mut Draw) -> (Vec<u32>, u64) {
    let (count, extent) =
        (table.shape(space).iter().product::<u64>(), space[table.indexing.axis()].size);
    if let Indexing::Coordinate(_) = table.indexing {
        let entry = |_| {
            if draw.chance(15) {
                draw.pick(&[extent as u32, extent as u32 + 1, u32::MAX])
            } else {
                draw.within(0..=extent - 1) as u32
            }
        };
        return ((0..count).map(entry).collect(), extent);
    }
    let mut end = 0;
    let next = |_| {
        let any = draw.within(0..=extent);
        // An end before the start is an empty run, and the next starts from it.
        end = if draw.chance(6) {
            end.max(1) - 1
        } else {
            end + draw.pick(&[0, 1, extent, extent - 1, any, any])
        };
        end as u32
    };
    let entries: Vec<_> = (0..count).map(next).collect();
    let last = entries.iter().copied().max().map_or(0, u64::from);
    (entries, (last + draw.pick(&[1, 1, 2, 3, 0])).saturating_sub(1).max(1))
}

/// Cuts a walk that is taken in windows at random steps, so that each step is in one window.
pub(super) fn windows(case: &mut Case, plan: &Plan, draw: &mut Draw) {
    let Some(ranges) = &mut case.kernel.ranges else { return };
    let level = &plan.levels()[ranges.level];
    let tiles = |cut: &tilecheck_interp::plan::level::Cut| match plan
        .counted_at_launch(ranges.level, cut)
    {
        true => case.space[cut.axis].size.div_ceil(cut.tile),
        false => cut.tiles,
    };
    let total = level.cuts.iter().map(tiles).product();
    let mut ends: Vec<_> =
        (1..ranges.windows.len()).map(|_| draw.within(0..=total)).chain([0, total]).collect();
    ends.sort_unstable();
    ranges.windows = ends.windows(2).map(|pair| (pair[0], pair[1] - pair[0])).collect();
    draw.shuffle(&mut ranges.windows);
}

/// Chooses the data. With `prior`, the output holds values of its own beforehand.
pub(super) fn data(case: &mut Case, prior: bool, draw: &mut Draw) {
    use DataStyle::{Exact, Ordinary, Special, Wide};
    case.seed = draw.any() >> 32;
    // No backend promises what `min` and `max` make of a NaN.
    let rare = if matches!(case.op.monoid(), Monoid::Sum | Monoid::Prod) { Special } else { Wide };
    case.generate =
        draw.pick(&[Exact, Exact, Ordinary, Ordinary, Ordinary, Ordinary, Wide, Wide, Wide, rare]);
    if prior {
        // Small powers of two are exact under every operation, so they serve every comparison.
        let (ty, cells) = (case.out.element(), case.out.shape.iter().flatten().product::<u64>());
        let value = |_| arith::cast(Word::from_i32(draw.pick(&[-2, -1, 1, 2])), Type::I32, ty);
        case.out.values = Some(Tensor::flat(ty, (0..cells).map(value).collect()));
    }
}
