//! The general kernels: one for each way in which partial results meet.
//!
//! Each declares its output `&mut`, since only then does a read return a panic of its expansion.

use cubecl::prelude::*;
use cubecl::tile::launch::AccumulateArg;
use cubecl::tile::{Axis, Partitioning, TileArg, Walk};

use super::descent::{Area, enter};
use super::program::Program;
use super::tiles::{InputArg, Tiles, sink};

/// Each result replaces its cell of the output.
#[cube(launch)]
pub fn store(
    lhs: &InputArg,
    rhs: &InputArg,
    out: &mut TileArg<'_>,
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] program: Program,
) {
    let out = match comptime!(program.erased_output) {
        Some(erased) => sink(out, &space, erased),
        None => out.tile(&space),
    };
    let tiles = Tiles::open(lhs, rhs, &out, &space, comptime!(program.clone()));
    enter(&Area::whole(&space, &windows), &tiles, program, 0usize);
}

/// Each result is added to its cell atomically.
#[cube(launch)]
pub fn atomic<Out: Numeric>(
    lhs: &InputArg,
    rhs: &InputArg,
    out: &mut AccumulateArg<'_, Out>,
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] program: Program,
    #[define(Out)] _element: ElemType,
) {
    let tiles = Tiles::open(lhs, rhs, &out.tile(&space), &space, comptime!(program.clone()));
    enter(&Area::whole(&space, &windows), &tiles, program, 0usize);
}

/// Stores each part of a split sum in its own slab: `rows` positions of the workspace along
/// `stacked`. `parts` has the number of parts of each split.
#[cube(launch)]
pub fn slabs(
    lhs: &InputArg,
    rhs: &InputArg,
    workspace: &mut TileArg<'_>,
    space: Partitioning,
    windows: Sequence<usize>,
    parts: Sequence<usize>,
    rows: usize,
    #[comptime] stacked: Axis,
    #[comptime] program: Program,
) {
    let mut number = 0usize;
    if comptime!(!program.steps.is_empty()) {
        number =
            slab_number(space.walk(), 0usize, &parts, comptime!(program.clone()), 0usize, 0usize);
    }
    let slab = workspace.tile(&space).within(stacked, number * rows, (number + 1) * rows);
    let tiles = Tiles::open(lhs, rhs, &slab, &space, comptime!(program.clone()));
    enter(&Area::whole(&space, &windows), &tiles, program, 0usize);
}

/// This instance's positions in the splits from level `depth` down, as one number after `above`.
#[cube]
fn slab_number(
    walk: Walk,
    above: usize,
    parts: &Sequence<usize>,
    #[comptime] program: Program,
    #[comptime] depth: usize,
    #[comptime] split: usize,
) -> usize {
    let step = comptime!(program.steps[depth].clone());
    let region = walk.region(0usize);
    let mut number = above;
    #[unroll]
    for index in 0..comptime!(step.splits.len()) {
        number =
            number * *parts.index(split + index) + walk.position(comptime!(step.splits[index]));
    }
    if comptime!(step.shared().is_some()) {
        number =
            number * *parts.index(split) + walk.portion(comptime!(step.shared().unwrap())).run();
    }
    if comptime!(depth + 1 < program.steps.len()) {
        let next = comptime!(split + step.splits.len() + usize::from(step.shared().is_some()));
        number = slab_number(region.walk(), number, parts, program, comptime!(depth + 1), next);
    }
    number
}

/// The cubes of a split take turns to add into `carry`, and the last copies it to the output.
#[cube(launch)]
pub fn relay(
    lhs: &InputArg,
    rhs: &InputArg,
    carry: &mut TileArg<'_>,
    out: &mut TileArg<'_>,
    turns: &[Atomic<u32>],
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] width: usize,
    #[comptime] program: Program,
) {
    let size!(Line) = width;
    let relay = carry.relay::<Line>(&space, turns);
    if !relay.has_turn() {
        terminate!();
    }
    let tiles = Tiles::open(lhs, rhs, &relay.tile(), &space, comptime!(program.clone()));
    if comptime!(program.computes_before_its_turn()) {
        // The accumulator takes its shape from inputs that are narrowed as far as the carry is.
        let narrowed = tiles.at(&space.walk().region(0usize), comptime!(program.clone()), 0usize);
        let promoted = tiles.writing_to(&narrowed.promoted(comptime!(program.clone())).destination);
        enter(&Area::whole(&space, &windows), &promoted, comptime!(program.clone()), 0usize);
        relay.take();
        promoted.finished(program).drained_into(&tiles.destination);
    } else {
        relay.take();
        enter(&Area::whole(&space, &windows), &tiles, program, 0usize);
    }
    let mut out = out.tile(&space);
    relay.pass(&mut out);
}

/// Each share leaves its part of a tile in `slots`, and the last to finish adds the parts.
#[cube(launch)]
pub fn last_arrival(
    lhs: &InputArg,
    rhs: &InputArg,
    slots: &mut TileArg<'_>,
    out: &mut TileArg<'_>,
    arrivals: &[Atomic<u32>],
    space: Partitioning,
    windows: Sequence<usize>,
    #[comptime] width: usize,
    #[comptime] program: Program,
) {
    let size!(Line) = width;
    let mut out = out.tile(&space);
    let whole = Tiles::open(lhs, rhs, &out, &space, comptime!(program.clone()));
    let portion = space.walk().portion(comptime!(program.steps[0].shared().unwrap()));
    for index in 0..portion.touched() {
        let region = portion.region(index);
        let (first, steps) = portion.steps(index);
        let merge = slots.last_arrival::<Line>(&space, &portion, index, arrivals);
        let tiles = whole.writing_to(&merge.tile()).at(&region, comptime!(program.clone()), 0usize);
        let promoted = tiles.promoted(comptime!(program.clone()));
        let area = Area::whole(&space, &windows).share(&region, first, steps);
        enter(&area, &promoted, comptime!(program.clone()), 1usize);
        merge.hand_on(&promoted.finished(comptime!(program.clone())), &mut out);
    }
}
