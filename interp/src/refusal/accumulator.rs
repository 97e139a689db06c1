//! What the DSL refuses of a promoted accumulator: a static grid of blocks over two axes of the
//! output, which walks select from and a drain writes out.

use super::tile::Tile;
use super::{Refusal, Verdict, matrix, require};
use crate::limits;
use crate::model::{Accumulator, Axis, Combine, Indexing, Role, TableBy};
use crate::plan::Plan;
use crate::plan::level::{Count, Cut, Level, Scope};

fn accumulator_rule(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Accumulator(why))
}

/// The depth of the tiles that the accumulator is opened on, if there is one.
pub(super) fn opened_at(plan: &Plan) -> Option<usize> {
    // A relay's carry is already narrowed to its cube's box (launch/arg/relay.rs:87).
    let outermost = usize::from(plan.case().kernel.combine == Combine::Relay);
    plan.promoted_at.map(|depth| depth.max(outermost))
}

/// An operand as it is where the accumulator is opened. A relay opens its own just under its cubes,
/// and so above any walk that a table routes.
pub(super) fn opened_on(plan: &Plan, role: Role) -> Tile<'_> {
    let opened = opened_at(plan).unwrap_or_default();
    let mut tile = Tile::of(plan, role, opened);
    let is_the_relays = plan.promoted_at.is_some_and(|stated| stated < opened);
    let table = plan.case().operand(role).and_then(|operand| operand.index.as_ref());
    if let Some(table) = table.filter(|table| is_the_relays && table.by == TableBy::Walk)
        && let Indexing::Coordinate(axis) = table.indexing
    {
        tile.extents[axis] = plan.case().space[axis].size;
    }
    tile
}

pub(super) fn check(plan: &Plan) -> Verdict {
    let Some(opened) = opened_at(plan) else { return Ok(()) };
    // space/matrix.rs:81
    accumulator_rule(plan.kept.len() >= 2, "its output has rows and columns")?;
    open(plan, opened)?;
    for (depth, level) in plan.levels().iter().enumerate().skip(opened) {
        if level.scope == Scope::Walk {
            walk(plan, depth)?;
        } else {
            drain_across_instances(plan, level)?;
        }
    }
    // tile/kind/plane/base.rs:422
    if matches!(plan.case().kernel.accumulator, Accumulator::Cmma | Accumulator::Mma) {
        select_fragments(plan, opened)?;
    }
    commit_under_fillers(plan, opened)?;
    select_blocks(plan, opened)
}

/// Under fillers, a warpgroup takes its regions at run time (stage/pipeline/async_stage.rs:57), and
/// commits its whole accumulator after each. That must be one fragment (ops/matmul/base.rs:223).
fn commit_under_fillers(plan: &Plan, opened: usize) -> Verdict {
    let is_warpgroup = plan.case().kernel.accumulator == Accumulator::Wgmma;
    let has_fillers = plan.levels().get(opened).is_some_and(|level| level.fillers > 0);
    if !(is_warpgroup && has_fillers && plan.is_staged_at(opened)) {
        return Ok(());
    }
    accumulator_rule(
        !(opened..plan.levels().len()).any(|depth| plan.is_unrolled(depth)),
        "under fillers, no walk cuts the sums of `wgmma`",
    )
}

/// A level whose place in the grid is a constant selects its blocks, until only one is left. That
/// divides the grid by the level's tiles, which it counts in static extents
/// (tile/kind/plane/base.rs:448).
fn select_blocks(plan: &Plan, opened: usize) -> Verdict {
    let levels = plan.levels();
    for (depth, level) in levels.iter().enumerate().skip(opened) {
        let out = Tile::of(plan, Role::Out, depth);
        let cuts: Vec<_> = edges(&out).into_iter().filter_map(|axis| level.cut(axis)).collect();
        let has_one_tile = |cut: &&Cut| cut.tiles == 1 && !plan.counted_at_launch(depth, cut);
        if level.scope != Scope::Walk && !cuts.iter().all(has_one_tile) {
            continue;
        }
        require(cuts.iter().all(|cut| !out.dynamic.contains(&cut.axis)), Refusal::DynamicExtent)?;
        if !(depth + 1..levels.len()).any(|below| plan.is_unrolled(below)) {
            break;
        }
    }
    Ok(())
}

fn open(plan: &Plan, opened: usize) -> Verdict {
    let out = Tile::of(plan, Role::Out, opened);
    // A drain reads each dynamic extent off a dimension that is that axis (tile/base.rs:1104).
    let is_witnessed = |axis: &Axis| out.maps.iter().any(|map| map.identity() == Some(*axis));
    require(out.dynamic.iter().all(is_witnessed), Refusal::DynamicExtent)?;
    if plan.has_fragments() {
        // tile/kind/plane/base.rs:1035
        out.require_static()?;
    }
    // The depth of a leaf is taken from the lhs as it is here, before its table may have narrowed
    // it (tile/accumulator/base.rs:30).
    let lhs = Tile::of(plan, Role::Lhs, opened);
    let placed = plan.case().lhs.placed_axis();
    require(placed.is_none_or(|axis| !lhs.dynamic.contains(&axis)), Refusal::DynamicExtent)
}

/// A walk under the accumulator cuts it into blocks.
fn walk(plan: &Plan, depth: usize) -> Verdict {
    let level = &plan.levels()[depth];
    let out = Tile::of(plan, Role::Out, depth);
    let edges = edges(&out);
    for cut in level.cuts.iter().filter(|cut| out.spans(cut.axis)) {
        // tile/kind/plane/matrix_grid.rs:34
        require(!plan.counted_at_launch(depth, cut), Refusal::DynamicExtent)?;
        // tile/kind/plane/matrix_grid.rs:35
        let blocks = match cut.count {
            Count::Stated(tiles) | Count::Distributed(tiles) => tiles,
            Count::All | Count::Across(_) => out.extents[cut.axis].div_ceil(cut.tile),
        };
        accumulator_rule(
            blocks == 1 || edges.contains(&cut.axis),
            "its walks cut only rows and columns",
        )?;
    }
    // tile/kind/plane/base.rs:464
    let has_fixed_steps = !plan.is_windowed(depth)
        && level.cuts.iter().all(|cut| !plan.counted_at_launch(depth, cut));
    accumulator_rule(has_fixed_steps || !plan.is_unrolled(depth), "a walk that cuts it is unrolled")
}

/// Each walk selects from a grid of fragments along the two axes that it finds for the grid
/// (tile/kind/plane/base.rs:449). If it cuts another axis, the leaf is handed a whole grid
/// (ops/matmul/descent.rs:31).
fn select_fragments(plan: &Plan, opened: usize) -> Verdict {
    const WHY: &str = "walks cut the rows of its fragments along one axis, and so the columns";
    let levels = plan.levels();
    let out_at = |depth| Tile::of(plan, Role::Out, depth);
    let fragment =
        matrix::output_size(&out_at(levels.len()), &Tile::of(plan, Role::Lhs, levels.len()));
    let walks = (opened..levels.len()).filter(|&depth| levels[depth].scope == Scope::Walk);
    let tiles = |depth: usize, axis| levels[depth].cut(axis).map_or(1, |cut| cut.tiles);
    let mut grid = [0, 1].map(|edge| {
        limits::product(walks.clone().map(|depth| tiles(depth, edges(&out_at(depth))[edge])))
    });
    for depth in walks {
        let size = [0, 1].map(|edge| fragment[edge].saturating_mul(grid[edge]));
        for (fragments, axis) in grid.iter_mut().zip(axes_of_a_grid(&out_at(depth), size)) {
            accumulator_rule(fragments.is_multiple_of(tiles(depth, axis)), WHY)?;
            *fragments /= tiles(depth, axis);
        }
    }
    accumulator_rule(grid == [1, 1], WHY)
}

/// The axes of the rows and the columns of a grid of fragments, which has `size` cells along each.
/// The DSL finds them by their extents, and of several takes the first (tile/kind/plane/base.rs:1032).
fn axes_of_a_grid(out: &Tile, size: [u64; 2]) -> [Axis; 2] {
    let edges = edges(out);
    if edges.map(|axis| out.extents[axis]) == size {
        return edges;
    }
    let Some([_, rows, columns]) = matrix::groups(out, size) else { return edges };
    let first = |group: &[Axis]| group.iter().copied().find(|&axis| out.extents[axis] > 1);
    [first(rows).unwrap_or(edges[0]), first(columns).unwrap_or(edges[1])]
}

/// The axes of a grid's rows and columns: the last, and the nearest before it that has several
/// positions (space/matrix.rs:28).
fn edges(out: &Tile) -> [Axis; 2] {
    let (before, column) = out.axes.split_at(out.axes.len() - 1);
    let row = before.iter().rfind(|&&axis| !out.is_one_wide(axis));
    [*row.unwrap_or(&before[before.len() - 1]), column[0]]
}

/// A drain finds an instance's tile again from the output's axes alone
/// (tile/accumulator/base.rs:694).
fn drain_across_instances(plan: &Plan, level: &Level) -> Verdict {
    let is_kept = |cut: &Cut| plan.kept.contains(&cut.axis);
    if level.launch_wide.is_some() {
        // space/partition/plane_order.rs:215
        return accumulator_rule(
            level.cuts.iter().all(is_kept),
            "a level over the whole launch, under it, cuts only the output's axes",
        );
    }
    if level.swizzles() {
        // space/partition/cube_order.rs:162
        accumulator_rule(
            level.cuts.iter().filter(|cut| cut.rides < 2).all(is_kept),
            "a swizzle under it takes two of the output's axes",
        )?;
    }
    if !level.distributes() {
        return Ok(());
    }
    // space/walk/distribution.rs:107
    let named: Vec<_> = level.named_cuts().collect();
    for (place, cut) in named.iter().enumerate().filter(|(_, cut)| is_kept(cut)) {
        let hides_the_position =
            |later: &&Cut| later.rides == cut.rides && !is_kept(later) && later.count == Count::All;
        accumulator_rule(
            !named[place + 1..].iter().any(hides_the_position),
            "a contracted axis that shares a dimension of the grid under it states its count",
        )?;
    }
    Ok(())
}
