//! The general kernels: one for each way in which partial results meet.
//!
//! Each declares its output `&mut`, since only then does a read return a panic of its expansion.

use cubecl::prelude::*;
use cubecl::tile::launch::AccumulateArg;
use cubecl::tile::{Axis, Partitioning, TileArg, Walk};

use super::descent::{Place, Tiles, enter};
use super::program::Program;

#[cube(launch)]
pub fn store<Sum: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    out: &mut TileArg<'_>,
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] program: Program,
    #[define(Sum)] _sum: ElemType,
) {
    let tiles = Tiles::new(&lhs.tile(&space), &rhs.tile(&space), &out.tile(&space));
    enter::<Sum>(&space, &Place::whole(&windows), &tiles, program, 0usize);
}

#[cube(launch)]
pub fn atomic<Sum: Numeric, Out: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    out: &mut AccumulateArg<'_, Out>,
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] program: Program,
    #[define(Sum, Out)] _types: [ElemType; 2],
) {
    let tiles = Tiles::new(&lhs.tile(&space), &rhs.tile(&space), &out.tile(&space));
    enter::<Sum>(&space, &Place::whole(&windows), &tiles, program, 0usize);
}

/// Stores each part of a split sum in its own slab: `rows` positions of the workspace along
/// `stacked`. `parts` has the number of parts of each split.
#[cube(launch)]
pub fn slabs<Sum: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    workspace: &mut TileArg<'_>,
    space: Partitioning,
    windows: Sequence<usize>,
    parts: Sequence<usize>,
    rows: usize,
    #[comptime] stacked: Axis,
    #[comptime] program: Program,
    #[define(Sum)] _sum: ElemType,
) {
    let mut own = 0usize;
    if comptime!(!program.steps.is_empty()) {
        own = slab(space.walk(), 0usize, &parts, comptime!(program.clone()), 0usize, 0usize);
    }
    let slab = workspace.tile(&space).within(stacked, own * rows, (own + 1) * rows);
    let tiles = Tiles::new(&lhs.tile(&space), &rhs.tile(&space), &slab);
    enter::<Sum>(&space, &Place::whole(&windows), &tiles, program, 0usize);
}

/// This instance's positions in the splits from level `depth` down, as one number after `above`.
#[cube]
fn slab(
    walk: Walk,
    above: usize,
    parts: &Sequence<usize>,
    #[comptime] program: Program,
    #[comptime] depth: usize,
    #[comptime] split: usize,
) -> usize {
    let step = comptime!(program.steps[depth].clone());
    let region = walk.region(0usize);
    let mut own = above;
    #[unroll]
    for index in 0..comptime!(step.splits.len()) {
        own = own * *parts.index(split + index) + walk.position(comptime!(step.splits[index]));
    }
    if comptime!(step.shared.is_some()) {
        own =
            own * *parts.index(split) + walk.portion(comptime!(step.shared.clone().unwrap())).run();
    }
    if comptime!(depth + 1 < program.steps.len()) {
        let next = comptime!(split + step.splits.len() + usize::from(step.shared.is_some()));
        own = slab(region.walk(), own, parts, program, comptime!(depth + 1), next);
    }
    own
}

#[cube(launch)]
pub fn relay<Sum: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    carry: &mut TileArg<'_>,
    out: &mut TileArg<'_>,
    turns: &[Atomic<u32>],
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] width: usize,
    #[comptime] program: Program,
    #[define(Sum)] _sum: ElemType,
) {
    let size!(Line) = width;
    let relay = carry.relay::<Line>(&space, turns);
    if !relay.has_turn() {
        terminate!();
    }
    let tiles = Tiles::new(&lhs.tile(&space), &rhs.tile(&space), &relay.tile());
    if comptime!(program.instruction.is_some() && program.opens_at.is_none()) {
        // The accumulator takes its shape from inputs that are narrowed as far as the carry is.
        let narrowed = tiles.at(&space.walk().region(0usize), comptime!(program.clone()), 0usize);
        let promoted = Tiles::new(
            &tiles.lhs,
            &tiles.rhs,
            &narrowed.promoted::<Sum>(comptime!(program.clone())).destination,
        );
        enter::<Sum>(&space, &Place::whole(&windows), &promoted, program, 0usize);
        relay.take();
        promoted.destination.drained_into(&tiles.destination);
    } else {
        relay.take();
        enter::<Sum>(&space, &Place::whole(&windows), &tiles, program, 0usize);
    }
    let mut out = out.tile(&space);
    relay.pass(&mut out);
}

#[cube(launch)]
pub fn last_arrival<Sum: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    slots: &mut TileArg<'_>,
    out: &mut TileArg<'_>,
    arrivals: &[Atomic<u32>],
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] width: usize,
    #[comptime] program: Program,
    #[define(Sum)] _sum: ElemType,
) {
    let size!(Line) = width;
    let (lhs, rhs) = (lhs.tile(&space), rhs.tile(&space));
    let mut out = out.tile(&space);
    let portion = space.walk().portion(comptime!(program.steps[0].shared.clone().unwrap()));
    for index in 0..portion.touched() {
        let region = portion.region(index);
        let (first, steps) = portion.steps(index);
        let merge = slots.last_arrival::<Line>(&space, &portion, index, arrivals);
        let tiles =
            Tiles::new(&lhs, &rhs, &merge.tile()).at(&region, comptime!(program.clone()), 0usize);
        let promoted = tiles.promoted::<Sum>(comptime!(program.clone()));
        let place = Place::whole(&windows).share(&region, first, steps);
        enter::<Sum>(&space, &place, &promoted, comptime!(program.clone()), 1usize);
        merge.hand_on(&promoted.destination, &mut out);
    }
}
