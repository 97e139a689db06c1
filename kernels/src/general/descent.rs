//! The descent that every general kernel makes: level by level, down to a leaf.
//!
//! All of its addressing is the DSL's. It unfolds at compile time, into the loops that an author
//! would write by hand for the same levels.

use cubecl::prelude::*;
use cubecl::tile::stage::Role;
use cubecl::tile::{Partitioning, Region, StageStorage, Stages, Tile, Walk};

use super::program::{Program, Stage, Staging, Step, Taking, Work};

/// The operands, narrowed to one box. With one input, `rhs` is unused.
#[derive(CubeType)]
pub struct Tiles {
    pub lhs: Tile,
    pub rhs: Tile,
    pub destination: Tile,
}

/// A box of the space, and what a walk of it is given at launch.
#[derive(CubeType)]
pub struct Area {
    /// The box, unless it is the whole space.
    pub region: ComptimeOption<Region>,
    /// The steps that a share owns in it.
    pub first: usize,
    pub steps: usize,
    /// The first step and the length of each `range` window.
    pub windows: Sequence<usize>,
}

#[cube]
impl Tiles {
    pub fn new(lhs: &Tile, rhs: &Tile, destination: &Tile) -> Tiles {
        Tiles { lhs: lhs.clone(), rhs: rhs.clone(), destination: destination.clone() }
    }

    fn input(&self, #[comptime] input: usize) -> Tile {
        if comptime!(input == 0) { self.lhs.clone() } else { self.rhs.clone() }
    }

    fn with_input(&self, #[comptime] input: usize, tile: &Tile) -> Tiles {
        if comptime!(input == 0) {
            Tiles::new(tile, &self.rhs, &self.destination)
        } else {
            Tiles::new(&self.lhs, tile, &self.destination)
        }
    }

    /// The tiles of a region of level `depth`.
    pub fn at(
        &self,
        region: &Region,
        #[comptime] program: Program,
        #[comptime] depth: usize,
    ) -> Tiles {
        let rhs =
            if comptime!(program.contracts()) { self.rhs.at(region) } else { self.rhs.clone() };
        let destination = if comptime!(program.narrows_destination(depth)) {
            self.destination.at(region)
        } else {
            self.destination.clone()
        };
        Tiles::new(&self.lhs.at(region), &rhs, &destination)
    }

    /// The same inputs, with a promoted accumulator for the destination in its area.
    pub fn promoted<Sum: Numeric>(&self, #[comptime] program: Program) -> Tiles {
        let sums = match comptime!((program.work, program.instruction)) {
            (Work::Contract(semiring), Some(instruction)) => {
                self.destination.accumulator::<Sum>(&self.lhs, &self.rhs, instruction, semiring)
            }
            (Work::Reduce(monoid), _) => {
                self.destination.block_reducer::<Sum>(&self.lhs, comptime!(program.block), monoid)
            }
            (Work::Contract(_), None) => panic!("a memory accumulator is not promoted"),
            (Work::Copy, _) => panic!("a copy has no accumulator"),
            (Work::Cast, _) => panic!("a copy has no accumulator"),
        };
        Tiles::new(&self.lhs, &self.rhs, &sums)
    }
}

#[cube]
impl Area {
    pub fn whole(windows: &Sequence<usize>) -> Area {
        Area {
            region: ComptimeOption::new_None(),
            first: 0usize,
            steps: 0usize,
            windows: windows.clone(),
        }
    }

    pub fn share(&self, region: &Region, first: usize, steps: usize) -> Area {
        Area {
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
    fn whole_walk(&self, space: &Partitioning, tiles: &Tiles, #[comptime] step: Step) -> Walk {
        let walk = self.walk(space, tiles, comptime!(step.within));
        if comptime!(step.taking == Taking::Unrolled) { walk.unrolled() } else { walk }
    }

    /// The walk of the next level over this box.
    fn walk(&self, space: &Partitioning, tiles: &Tiles, #[comptime] within: Option<usize>) -> Walk {
        #[comptime]
        match &self.region {
            ComptimeOption::None => space.walk(),
            ComptimeOption::Some(region) => match comptime!(within) {
                Some(input) => region.walk_within(&tiles.input(input)),
                None => region.walk(),
            },
        }
    }
}

/// Does the work of a box at `depth`, in an accumulator of its own if one is opened there.
#[cube]
pub fn enter<Sum: Numeric>(
    space: &Partitioning,
    area: &Area,
    tiles: &Tiles,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) {
    if comptime!(program.opens_at == Some(depth)) {
        let promoted = tiles.promoted::<Sum>(comptime!(program.clone()));
        cut::<Sum>(space, area, &promoted, comptime!(program.clone()), depth);
        match comptime!(program.computing_planes) {
            None => promoted.destination.drained_into(&tiles.destination),
            Some(planes) => {
                if UNIT_POS_Y < planes {
                    promoted.destination.drained_into(&tiles.destination);
                }
            }
        }
    } else {
        cut::<Sum>(space, area, tiles, program, depth);
    }
}

/// Takes this instance's steps of level `depth`, or calls the leaf.
#[cube]
fn cut<Sum: Numeric>(
    space: &Partitioning,
    area: &Area,
    tiles: &Tiles,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) {
    match comptime!(program.steps.get(depth).cloned()) {
        None => leaf(tiles, program),
        Some(step) => match comptime!(step.taking.clone()) {
            Taking::Whole => {
                let walk = area.whole_walk(space, tiles, step);
                take::<Sum>(space, area, walk, 0usize, tiles, program, depth);
            }
            Taking::Unrolled => {
                let walk = area.whole_walk(space, tiles, step);
                take::<Sum>(space, area, walk, 0usize, tiles, program, depth);
            }
            Taking::Share(next_level) => {
                let portion = area.walk(space, tiles, comptime!(None)).portion(next_level);
                for index in 0..portion.touched() {
                    let region = portion.region(index);
                    let (first, steps) = portion.steps(index);
                    let inner = tiles.at(&region, comptime!(program.clone()), depth);
                    let share = area.share(&region, first, steps);
                    let below = comptime!(depth + 1);
                    enter::<Sum>(space, &share, &inner, comptime!(program.clone()), below);
                }
            }
            Taking::InShare => {
                let walk = area.walk(space, tiles, comptime!(step.within));
                let walk = walk.range(area.first, area.steps);
                take::<Sum>(space, area, walk, area.first, tiles, program, depth);
            }
            Taking::Windows(windows) =>
            {
                #[unroll]
                for window in 0..windows {
                    let first = *area.windows.index(2 * window);
                    let steps = *area.windows.index(2 * window + 1);
                    let walk = area.walk(space, tiles, comptime!(None)).range(first, steps);
                    take::<Sum>(space, area, walk, first, tiles, comptime!(program.clone()), depth);
                }
            }
        },
    }
}

/// Enters each region of a walk whose first step is `first`, through its stages.
#[cube]
fn take<Sum: Numeric>(
    space: &Partitioning,
    area: &Area,
    walk: Walk,
    first: usize,
    tiles: &Tiles,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) {
    let step = comptime!(program.steps[depth].clone());
    let below = comptime!(depth + 1);
    match comptime!(step.staging) {
        Staging::None => {
            for region in walk {
                let inner = tiles.at(&region, comptime!(program.clone()), depth);
                let inside = area.inside(&region);
                enter::<Sum>(space, &inside, &inner, comptime!(program.clone()), below);
            }
        }
        Staging::Pair(slots) => {
            let mut stages =
                Stages::smem(&walk, &tiles.lhs, &tiles.rhs, StageStorage::Strided, slots, None);
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|lhs, rhs| {
                    let staged = Tiles::new(lhs, rhs, &inner.destination);
                    let inside = area.inside(region);
                    enter::<Sum>(space, &inside, &staged, comptime!(program.clone()), below);
                });
            });
        }
        Staging::Roles(slots) => {
            let mut stages =
                Stages::smem(&walk, &tiles.lhs, &tiles.rhs, StageStorage::Strided, slots, None);
            match stages.role() {
                Role::Fill => {
                    for region in area.whole_walk(space, tiles, comptime!(step.clone())) {
                        stages.fill(0usize, &region);
                    }
                }
                Role::Compute => {
                    for region in area.whole_walk(space, tiles, comptime!(step.clone())) {
                        let inner = tiles.at(&region, comptime!(program.clone()), depth);
                        stages.consume(0usize, |lhs, rhs| {
                            let staged = Tiles::new(lhs, rhs, &inner.destination);
                            let inside = area.inside(&region);
                            enter::<Sum>(
                                space,
                                &inside,
                                &staged,
                                comptime!(program.clone()),
                                below,
                            );
                        });
                    }
                }
            }
        }
        Staging::Single(stage) => {
            let mut stages = single(&walk, tiles, stage);
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|tile| {
                    let staged = inner.with_input(comptime!(stage.input), tile);
                    let inside = area.inside(region);
                    enter::<Sum>(space, &inside, &staged, comptime!(program.clone()), below);
                });
            });
        }
        Staging::Apart(stage, other) => {
            let mut stages = single(&walk, tiles, stage);
            // Two pipelines cannot drive one walk, so the other is given one step at a time.
            let mut other_stages = single(&walk, tiles, other);
            let mut next = 0usize;
            next += first;
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|tile| {
                    let one = area.walk(space, tiles, comptime!(step.within)).range(next, 1usize);
                    other_stages.pipelined(one, |other_slot, _region| {
                        other_slot.consume(|other_tile| {
                            let staged = inner
                                .with_input(comptime!(stage.input), tile)
                                .with_input(comptime!(other.input), other_tile);
                            let inside = area.inside(region);
                            enter::<Sum>(
                                space,
                                &inside,
                                &staged,
                                comptime!(program.clone()),
                                below,
                            );
                        });
                    });
                    next += 1;
                });
            });
        }
    }
}

#[cube]
fn single(walk: &Walk, tiles: &Tiles, #[comptime] stage: Stage) -> Stages<Tile> {
    let input = tiles.input(comptime!(stage.input));
    Stages::smem_single_at(
        walk,
        &input,
        StageStorage::Strided,
        comptime!(stage.width),
        comptime!(stage.depth),
        None,
    )
}

#[cube]
fn leaf(tiles: &Tiles, #[comptime] program: Program) {
    let mut sums = match comptime!(program.contracts_in_memory()) {
        Some(semiring) => tiles.destination.accumulating(comptime!(program.block), semiring),
        None => tiles.destination.clone(),
    };
    match comptime!((program.work, program.continues)) {
        (Work::Contract(_), true) => sums.mma(&tiles.lhs, &tiles.rhs),
        (Work::Contract(_), false) => sums.mm(&tiles.lhs, &tiles.rhs),
        (Work::Reduce(monoid), true) => sums.reduce_axis_accumulate(&tiles.lhs, monoid),
        (Work::Reduce(monoid), false) => sums.reduce_axis(&tiles.lhs, monoid),
        (Work::Copy, _) => sums.copy_from(&tiles.lhs),
        (Work::Cast, _) => sums.copy_cast_from(&tiles.lhs),
    }
}
