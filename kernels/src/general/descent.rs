//! The descent that every general kernel makes: level by level, down to a leaf.
//!
//! All of its addressing is the DSL's. It unfolds at compile time, into the loops that an author
//! would write by hand for the same levels.

use cubecl::prelude::*;
use cubecl::tile::stage::{AsyncStage, AsyncStageExpand, OperandPair, Role};
use cubecl::tile::{Partitioning, Region, Stages, Tile, Walk};

use super::copy::{CopyCall, copy_cells, copy_decoded};
use super::program::{Program, Step, Taking, Work};
use super::shared_box::{Gathering, Writers};
use super::staging::{Pair, Stage, Staging};
use super::tiles::Tiles;

/// A box of the space, and what a walk of it is given at launch.
#[derive(CubeType)]
pub struct Area {
    space: Partitioning,
    /// The box, unless it is the whole space.
    region: ComptimeOption<Region>,
    /// The steps that a share owns in it.
    first: usize,
    steps: usize,
    /// The first step and the length of each `range` window.
    windows: Sequence<usize>,
}

/// The same partitioning. Its own `clone` forgets the extents that are passed at launch.
#[cube]
#[allow(unused_variables, reason = "only the expansion reads it")]
fn copied(space: &Partitioning) -> Partitioning {
    intrinsic!(|_| space.clone_unchecked())
}

#[cube]
impl Area {
    pub fn whole(space: &Partitioning, windows: &Sequence<usize>) -> Area {
        Area {
            space: copied(space),
            region: ComptimeOption::new_None(),
            first: 0usize,
            steps: 0usize,
            windows: windows.clone(),
        }
    }

    pub fn share(&self, region: &Region, first: usize, steps: usize) -> Area {
        Area {
            space: copied(&self.space),
            region: ComptimeOption::new_Some(region.clone()),
            first,
            steps,
            windows: self.windows.clone(),
        }
    }

    fn inside(&self, region: &Region) -> Area {
        self.share(region, 0usize, 0usize)
    }

    /// The walk of the next level with all of its steps, unrolled if it must be.
    fn whole_walk(&self, tiles: &Tiles, #[comptime] step: Step) -> Walk {
        let walk = self.walk(tiles, comptime!(step.clone()));
        if comptime!(step.taking == Taking::Unrolled) { walk.unrolled() } else { walk }
    }

    /// The walk of the next level over this box, routed if a table routes it.
    fn walk(&self, tiles: &Tiles, #[comptime] step: Step) -> Walk {
        let walk = self.unrouted_walk(tiles, comptime!(step.within));
        match comptime!(step.route) {
            Some((input, axis)) => walk.routed(axis, tiles.input(input).first),
            None => walk,
        }
    }

    fn unrouted_walk(&self, tiles: &Tiles, #[comptime] within: Option<usize>) -> Walk {
        #[comptime]
        match &self.region {
            ComptimeOption::None => self.space.walk(),
            ComptimeOption::Some(region) => match comptime!(within) {
                Some(input) => region.walk_within(&tiles.input(input).values),
                None => region.walk(),
            },
        }
    }
}

/// Does the work of a box at `depth`, by way of shared memory if the cube gathers it there.
#[cube]
pub fn enter(area: &Area, tiles: &Tiles, #[comptime] program: Program, #[comptime] depth: usize) {
    match comptime!(program.gathering_at(depth)) {
        None => accumulate(area, tiles, program, depth),
        Some(gathering) => {
            let gathered = gather(area, tiles, gathering, program, depth);
            let mut out = tiles.destination.clone();
            out.copy_from(&gathered);
        }
    }
}

/// Does the work of a box in shared memory, and gives the tile that then holds the result.
#[cube]
fn gather(
    area: &Area,
    tiles: &Tiles,
    #[comptime] gathering: Gathering,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) -> Tile {
    let define!(Sum) = program.sum;
    match comptime!(gathering) {
        Gathering::Atomic => {
            let merge = tiles.destination.smem_accumulation::<Sum>();
            accumulate(area, &tiles.writing_to(&merge.sink), program, depth);
            sync_cube();
            merge.source.clone()
        }
        Gathering::Cyclic(writers) => {
            let count = comptime!(writers.count());
            let merge = tiles.destination.smem_cyclic_accumulation::<Sum>(count);
            let part = summed(area, tiles, program, depth);
            merge.drain(&part, writer(area.unrouted_walk(tiles, comptime!(None)), writers, depth));
            merge.source.clone()
        }
        Gathering::Slots(writers) => {
            let count = comptime!(writers.count());
            let merge = tiles.destination.smem_slots_accumulation::<Sum>(count);
            let part = summed(area, tiles, program, depth);
            merge.drain(&part, writer(area.unrouted_walk(tiles, comptime!(None)), writers, depth));
            merge.source.clone()
        }
        Gathering::BulkStore => {
            let gathered = tiles.destination.smem_box();
            accumulate(area, &tiles.writing_to(&gathered), program, depth);
            gathered
        }
    }
}

/// This plane's place among the writers, from a walk of level `depth`.
#[cube]
fn writer(walk: Walk, #[comptime] writers: Writers, #[comptime] depth: usize) -> usize {
    if comptime!(depth < writers.level) {
        writer(walk.region(0usize).walk(), writers, comptime!(depth + 1))
    } else {
        let mut place = 0usize;
        #[unroll]
        for index in 0..comptime!(writers.parts.len()) {
            let (axis, parts) = comptime!(writers.parts[index]);
            place = place * parts + walk.position(axis);
        }
        place
    }
}

/// Does the work of a box in a new accumulator, and gives that, ready to drain.
#[cube]
fn summed(
    area: &Area,
    tiles: &Tiles,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) -> Tile {
    let promoted = tiles.promoted(comptime!(program.clone()));
    cut(area, &promoted, comptime!(program.clone()), depth);
    promoted.finished(program)
}

/// Does the work of a box, in an accumulator of its own if one is opened at `depth`.
#[cube]
fn accumulate(area: &Area, tiles: &Tiles, #[comptime] program: Program, #[comptime] depth: usize) {
    if comptime!(program.opens_at == Some(depth)) {
        let sums = summed(area, tiles, comptime!(program.clone()), depth);
        match comptime!(program.computing_planes) {
            None => drain(&sums, &tiles.destination, program),
            Some(planes) => {
                if UNIT_POS_Y < planes {
                    drain(&sums, &tiles.destination, program);
                }
            }
        }
    } else {
        cut(area, tiles, program, depth);
    }
}

#[cube]
fn drain(sums: &Tile, destination: &Tile, #[comptime] program: Program) {
    if comptime!(program.drains_by_copy) {
        let mut out = destination.clone();
        out.copy_from(sums);
    } else {
        sums.drained_into(destination);
    }
}

/// Takes this instance's steps of level `depth`, or calls the leaf.
#[cube]
fn cut(area: &Area, tiles: &Tiles, #[comptime] program: Program, #[comptime] depth: usize) {
    match comptime!(program.steps.get(depth).cloned()) {
        None => leaf(tiles, program),
        Some(step) => match comptime!(step.taking.clone()) {
            Taking::Whole => {
                take(area, area.whole_walk(tiles, step), 0usize, tiles, program, depth);
            }
            Taking::Unrolled => {
                take(area, area.whole_walk(tiles, step), 0usize, tiles, program, depth);
            }
            Taking::Share(next_level) => {
                let portion = area.walk(tiles, comptime!(step.clone())).portion(next_level);
                for index in 0..portion.touched() {
                    let region = portion.region(index);
                    let (first, steps) = portion.steps(index);
                    let inner = tiles.at(&region, comptime!(program.clone()), depth);
                    let share = area.share(&region, first, steps);
                    enter(&share, &inner, comptime!(program.clone()), comptime!(depth + 1));
                }
            }
            Taking::InShare => {
                let walk = area.walk(tiles, step).range(area.first, area.steps);
                take(area, walk, area.first, tiles, program, depth);
            }
            Taking::Windows(windows) =>
            {
                #[unroll]
                for window in 0..windows {
                    let first = *area.windows.index(2 * window);
                    let steps = *area.windows.index(2 * window + 1);
                    let walk = area.walk(tiles, comptime!(step.clone())).range(first, steps);
                    take(area, walk, first, tiles, comptime!(program.clone()), depth);
                }
            }
            Taking::Ranged(input) => {
                let input = tiles.input(input);
                let walk = area.walk(tiles, step).range(input.first, input.steps);
                take(area, walk, input.first, tiles, program, depth);
            }
        },
    }
}

/// Enters each region of a walk whose first step is `first`, through its stages.
#[cube]
fn take(
    area: &Area,
    walk: Walk,
    first: usize,
    tiles: &Tiles,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) {
    let step = comptime!(program.steps[depth].clone());
    let below = comptime!(depth + 1);
    match comptime!(step.staging.clone()) {
        Staging::None => {
            for region in walk {
                let inner = tiles.at(&region, comptime!(program.clone()), depth);
                enter(&area.inside(&region), &inner, comptime!(program.clone()), below);
            }
        }
        Staging::Pair(pair) => {
            let mut stages = both(&walk, tiles, pair);
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|lhs, rhs| {
                    let staged = inner.staged(0usize, lhs).staged(1usize, rhs);
                    enter(&area.inside(region), &staged, comptime!(program.clone()), below);
                });
            });
        }
        Staging::Prefetched(pair) => {
            let mut stages = both(&walk, tiles, pair);
            stages.prefetched(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|lhs, rhs| {
                    let staged = inner.staged(0usize, lhs).staged(1usize, rhs);
                    enter(&area.inside(region), &staged, comptime!(program.clone()), below);
                });
            });
        }
        Staging::Roles(pair) => {
            let mut stages = both(&walk, tiles, pair);
            match stages.role() {
                Role::Fill => {
                    for region in area.whole_walk(tiles, comptime!(step.clone())) {
                        stages.fill(0usize, &region);
                    }
                }
                Role::Compute => {
                    for region in area.whole_walk(tiles, comptime!(step.clone())) {
                        let inner = tiles.at(&region, comptime!(program.clone()), depth);
                        stages.consume(0usize, |lhs, rhs| {
                            let staged = inner.staged(0usize, lhs).staged(1usize, rhs);
                            let inside = area.inside(&region);
                            enter(&inside, &staged, comptime!(program.clone()), below);
                        });
                    }
                }
            }
        }
        Staging::Asynchronous(pair) => take_asynchronously(area, walk, tiles, pair, program, depth),
        Staging::Single(stage) => {
            let mut stages = single(&walk, tiles, comptime!(stage.clone()));
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|tile| {
                    let staged = inner.staged(comptime!(stage.input), tile);
                    enter(&area.inside(region), &staged, comptime!(program.clone()), below);
                });
            });
        }
        Staging::Apart(stage, other) => {
            let mut stages = single(&walk, tiles, comptime!(stage.clone()));
            // Two pipelines cannot drive one walk, so the other is given one step at a time.
            let mut other_stages = single(&walk, tiles, comptime!(other.clone()));
            let mut next = 0usize;
            next += first;
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|tile| {
                    let one = area.walk(tiles, comptime!(step.clone())).range(next, 1usize);
                    other_stages.pipelined(one, |other_slot, _region| {
                        other_slot.consume(|other_tile| {
                            let staged = inner
                                .staged(comptime!(stage.input), tile)
                                .staged(comptime!(other.input), other_tile);
                            enter(&area.inside(region), &staged, comptime!(program.clone()), below);
                        });
                    });
                    next += 1;
                });
            });
        }
    }
}

/// The work on one slot of [`Staging::Asynchronous`].
#[derive(CubeType)]
struct SlotWork {
    area: Area,
    tiles: Tiles,
    #[cube(comptime)]
    program: Program,
    #[cube(comptime)]
    depth: usize,
}

#[cube]
impl AsyncStage for SlotWork {
    fn issue(&self, region: &Region, lhs: &Tile, rhs: &Tile) -> Pending<()> {
        let inner = self.tiles.at(region, comptime!(self.program.clone()), self.depth);
        let staged = inner.staged(0usize, lhs).staged(1usize, rhs);
        let below = comptime!(self.depth + 1);
        enter(&self.area.inside(region), &staged, comptime!(self.program.clone()), below);
        self.tiles.destination.commit()
    }

    fn done(&self) -> Pending<()> {
        self.tiles.destination.commit()
    }
}

#[cube]
fn take_asynchronously(
    area: &Area,
    walk: Walk,
    tiles: &Tiles,
    #[comptime] pair: Pair,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) {
    let slots = comptime!(pair.depth);
    let mut stages = both(&walk, tiles, pair);
    match stages.role() {
        Role::Fill => {
            for lap in 0..walk.total().div_ceil(slots) {
                #[unroll]
                for slot in 0..slots {
                    if lap * slots + slot < walk.total() {
                        stages.fill(slot, &walk.region(lap * slots + slot));
                    }
                }
            }
        }
        Role::Compute => {
            let work = SlotWork {
                area: Area::whole(&area.space, &area.windows),
                tiles: tiles.promoted(comptime!(program.clone())),
                program: comptime!(program.clone()),
                depth,
            };
            stages.consume_async::<SlotWork>(&walk, &work);
            work.tiles.finished(comptime!(program.clone())).drained_into(&tiles.destination);
        }
    }
}

#[cube]
fn both(walk: &Walk, tiles: &Tiles, #[comptime] pair: Pair) -> Stages<OperandPair> {
    Stages::smem(
        walk,
        &tiles.lhs.values,
        &tiles.rhs.values,
        comptime!(pair.storage.clone()),
        comptime!(pair.depth),
        comptime!(pair.decoded),
    )
}

#[cube]
fn single(walk: &Walk, tiles: &Tiles, #[comptime] stage: Stage) -> Stages<Tile> {
    Stages::smem_single_at(
        walk,
        &tiles.input(comptime!(stage.input)).values,
        comptime!(stage.storage.clone()),
        comptime!(stage.width),
        comptime!(stage.depth),
        comptime!(stage.decoded),
    )
}

#[cube]
fn leaf(tiles: &Tiles, #[comptime] program: Program) {
    let mut sums = match comptime!(program.contracts_in_memory()) {
        Some(semiring) => tiles.destination.accumulating(comptime!(program.block), semiring),
        None => tiles.destination.clone(),
    };
    let lhs = tiles.lhs.for_leaf(&sums, comptime!(program.inputs[0].clone()));
    let rhs = match comptime!(program.inputs.get(1).cloned()) {
        Some(reading) => tiles.rhs.for_leaf(&sums, reading),
        None => lhs.clone(),
    };
    match comptime!((program.work, program.continues)) {
        (Work::Contract(_), true) => sums.mma(&lhs, &rhs),
        (Work::Contract(_), false) => sums.mm(&lhs, &rhs),
        (Work::Reduce(monoid), true) => sums.reduce_axis_accumulate(&lhs, monoid),
        (Work::Reduce(monoid), false) => sums.reduce_axis(&lhs, monoid),
        (Work::Copy(CopyCall::Plain), _) => sums.copy_from(&lhs),
        (Work::Copy(CopyCall::Cast), _) => sums.copy_cast_from(&lhs),
        (Work::Copy(CopyCall::Dequantize), _) => sums.dequantize_from(&lhs),
        (Work::Copy(CopyCall::Decoded(to, width)), _) => copy_decoded(&mut sums, &lhs, to, width),
        (Work::Copy(CopyCall::Views(from, to)), _) => copy_cells(&mut sums, &lhs, from, to),
        (Work::Copy(CopyCall::Product), _) => {
            sums.product(&tiles.lhs.values, tiles.lhs.loose_scales.index(0usize));
        }
    }
    if comptime!(program.waits_at_the_leaf()) {
        sums.commit().wait();
    }
}
