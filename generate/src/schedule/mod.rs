//! Draws a schedule: a chain of levels, the extents that it cuts, and how split sums meet.
//!
//! The chain is drawn as the DSL's builder writes it, from the leaf outward: [`inner`] has the
//! levels inside a cube, and [`outer`] the last walk and the level that takes what is left.

mod builder;
mod inner;
mod outer;
mod sizes;

use builder::{Builder, Roles, Split};
use outer::Top;
use tilecheck_interp::model::{Capabilities, Case, Chain, Combine, Method, Monoid};
use tilecheck_interp::point::Point;

use crate::sketch::Sketch;
use crate::{Draw, Family};

/// Gives a case its levels, its extents and its combine.
pub(crate) fn draw(
    case: &mut Case,
    sketch: &Sketch,
    grain: &Point,
    device: &Capabilities,
    draw: &mut Draw,
) {
    let roles = Roles::of(case);
    let leaf = match sketch.fragment {
        Some(fragment) => sizes::fragment_leaf(&roles, grain, fragment, sketch.leaf_steps, draw),
        None => sizes::software_leaf(case, &roles, grain, draw),
    };
    let split = if roles.summed.is_empty() { Split::None } else { split(sketch.shape, draw) };
    let top = if split == Split::None { Top::draw(draw) } else { Top::Cubes };

    let may_merge = case.kernel.accumulator.is_promoted()
        && split == Split::None
        && !top.spans_launch()
        && !sketch.is_warpgroup();
    let merges = may_merge && draw.sticky("shared merge", 15);

    let mut builder = Builder::new(&roles, leaf, split, device, draw);
    if sketch.is_warpgroup() {
        inner::warpgroups(&mut builder);
    } else {
        inner_levels(case, &mut builder, top, merges);
    }
    outer::finish(&mut builder, top, case.op);

    sizes::extents(case, &mut builder, grain);
    let splits_sums = builder.splits_sums;
    case.levels = vec![builder.chain];
    case.kernel.combine = if merges {
        let merges =
            [(1, Combine::SharedAtomic), (1, Combine::SharedCyclic), (1, Combine::SharedSlots)];
        draw.sticky_pick("merge", &merges)
    } else {
        combine(case, split, splits_sums, device, draw)
    };
    second_chain(case, draw);
}

/// Adds the levels inside a cube. If `merges`, there are planes whose parts meet in shared memory.
fn inner_levels(case: &mut Case, builder: &mut Builder, top: Top, merges: bool) {
    if builder.draw.sticky("inner walk", 25) {
        inner::walk(builder);
    }
    if case.kernel.accumulator.has_fragments() {
        builder.lanes = builder.device.plane.into();
    } else if builder.device.max_units > 1 && builder.draw.sticky("units", 27) {
        case.kernel.lanes = inner::units(builder);
    }
    if builder.draw.sticky("middle walk", 10) {
        inner::walk(builder);
    }
    if merges || (!top.spans_launch() && builder.draw.sticky("planes", 22)) {
        inner::planes(builder, merges);
    }
}

fn split(family: Family, draw: &Draw) -> Split {
    let weights: &[_] = match family {
        Family::SplitK => &[(1, Split::Cubes), (3, Split::Across)],
        Family::StreamK => &[(1, Split::Shares)],
        Family::Conv1d
        | Family::Conv2d
        | Family::Conv3d
        | Family::Resize
        | Family::Pool
        | Family::Matmul
        | Family::Routed
        | Family::Grouped
        | Family::TensorCore
        | Family::Scaled
        | Family::Paged => {
            &[(82, Split::None), (4, Split::Cubes), (8, Split::Across), (6, Split::Shares)]
        }
    };
    draw.sticky_pick("split", weights)
}

/// How the parts of a sum meet. `splits_sums` says whether cubes or planes hold parts at all.
fn combine(
    case: &Case,
    split: Split,
    splits_sums: bool,
    device: &Capabilities,
    draw: &Draw,
) -> Combine {
    let promoted = case.kernel.accumulator.is_promoted();
    let only_if = |possible: bool, weight: u64| if possible { weight } else { 0 };
    // Storing a split sum, and adding another monoid's parts, are faults that the DSL should
    // refuse. They are drawn seldom.
    let store = if splits_sums { 1 } else { 400 };
    let adding = if case.op.monoid() == Monoid::Sum { 30 } else { 1 };
    let workspace = if promoted { 30 } else { 4 };
    let can_relay = device.device_sync && split == Split::Across;
    let can_arrive = device.device_sync && split == Split::Shares && promoted;
    let weights = [
        (store, Combine::Store),
        (only_if(!device.atomic_add.is_empty(), adding), Combine::Atomic),
        (only_if(split != Split::Shares, workspace), Combine::Workspace),
        (only_if(can_relay, adding), Combine::Relay),
        (only_if(can_arrive, 2 * adding), Combine::LastArrival),
    ];
    draw.sticky_pick("combine", &weights)
}

/// Sometimes cuts the leaf once more, in a chain of its own, by tiles that divide it.
fn second_chain(case: &mut Case, draw: &mut Draw) {
    if let Some((axis, outer_tile)) = draw.one_of(&case.levels[0].leaf)
        && draw.sticky("second chain", 6)
    {
        let divisors: Vec<_> =
            (1..=outer_tile).filter(|&tile| outer_tile.is_multiple_of(tile)).collect();
        let tile = draw.pick(&divisors);
        case.levels.push(Chain::leaf(&[(axis, tile)]).then(Method::WalkEvery(vec![axis])));
    }
}
