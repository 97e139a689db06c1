//! The descent that every general kernel makes: level by level, down to a leaf.
//!
//! All of its addressing is the DSL's. It unfolds at compile time, into the loops that an author
//! would write by hand for the same levels.

use cubecl::prelude::*;
use cubecl::tile::stage::Role;
use cubecl::tile::{Partitioning, Region, StageStorage, Stages, Tile, Walk};

use super::program::{Program, Stage, Staging, Step, Work};

/// The operands, narrowed to one box. With one input, `rhs` is unused.
#[derive(CubeType)]
pub struct Tiles {
    pub lhs: Tile,
    pub rhs: Tile,
    pub destination: Tile,
}

/// A box of the space, and what a walk of it is given at launch.
#[derive(CubeType)]
pub struct Place {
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
        let destination = if comptime!(depth < program.destination_depth) {
            self.destination.clone()
        } else {
            self.destination.at(region)
        };
        Tiles::new(&self.lhs.at(region), &rhs, &destination)
    }

    /// The same inputs, with a promoted accumulator for the destination in its place.
    pub fn promoted<Sum: Numeric>(&self, #[comptime] program: Program) -> Tiles {
        let sums = match comptime!((program.work, program.instruction)) {
            (Work::Contract(semiring), Some(instruction)) => {
                self.destination.accumulator::<Sum>(&self.lhs, &self.rhs, instruction, semiring)
            }
            (Work::Reduce(monoid), _) => {
                self.destination.block_reducer::<Sum>(&self.lhs, comptime!(program.block), monoid)
            }
            _ => panic!("a copy has no accumulator"),
        };
        Tiles::new(&self.lhs, &self.rhs, &sums)
    }
}

#[cube]
impl Place {
    pub fn whole(windows: &Sequence<usize>) -> Place {
        Place {
            region: ComptimeOption::new_None(),
            first: 0usize,
            steps: 0usize,
            windows: windows.clone(),
        }
    }

    pub fn share(&self, region: &Region, first: usize, steps: usize) -> Place {
        Place {
            region: ComptimeOption::new_Some(region.clone()),
            first,
            steps,
            windows: self.windows.clone(),
        }
    }

    fn inside(&self, region: &Region) -> Place {
        self.share(region, 0usize, 0usize)
    }

    /// The walk of the next level with all of its steps, unrolled if it must be.
    fn whole_walk(&self, space: &Partitioning, tiles: &Tiles, #[comptime] step: Step) -> Walk {
        let walk = self.walk(space, tiles, comptime!(step.within));
        if comptime!(step.unrolled) { walk.unrolled() } else { walk }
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
    place: &Place,
    tiles: &Tiles,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) {
    if comptime!(program.opens_at == Some(depth)) {
        let promoted = tiles.promoted::<Sum>(comptime!(program.clone()));
        cut::<Sum>(space, place, &promoted, comptime!(program.clone()), depth);
        match comptime!(program.computing_planes) {
            None => promoted.destination.drained_into(&tiles.destination),
            Some(planes) => {
                if UNIT_POS_Y < planes {
                    promoted.destination.drained_into(&tiles.destination);
                }
            }
        }
    } else {
        cut::<Sum>(space, place, tiles, program, depth);
    }
}

/// Takes this instance's steps of level `depth`, or calls the leaf.
#[cube]
fn cut<Sum: Numeric>(
    space: &Partitioning,
    place: &Place,
    tiles: &Tiles,
    #[comptime] program: Program,
    #[comptime] depth: usize,
) {
    match comptime!(program.steps.get(depth).cloned()) {
        None => leaf(tiles, program),
        Some(step) => match comptime!((step.shared.clone(), step.windows)) {
            (Some(below), _) => {
                let portion = place.walk(space, tiles, comptime!(None)).portion(below);
                for index in 0..portion.touched() {
                    let region = portion.region(index);
                    let (first, steps) = portion.steps(index);
                    let inner = tiles.at(&region, comptime!(program.clone()), depth);
                    enter::<Sum>(
                        space,
                        &place.share(&region, first, steps),
                        &inner,
                        comptime!(program.clone()),
                        comptime!(depth + 1),
                    );
                }
            }
            (None, Some(windows)) =>
            {
                #[unroll]
                for window in 0..windows {
                    let (first, steps) =
                        (*place.windows.index(2 * window), *place.windows.index(2 * window + 1));
                    let walk = place.walk(space, tiles, comptime!(None)).range(first, steps);
                    take::<Sum>(
                        space,
                        place,
                        walk,
                        first,
                        tiles,
                        comptime!(program.clone()),
                        depth,
                    );
                }
            }
            (None, None) => {
                let walk = place.walk(space, tiles, comptime!(step.within));
                if comptime!(step.in_share) {
                    take::<Sum>(
                        space,
                        place,
                        walk.range(place.first, place.steps),
                        place.first,
                        tiles,
                        program,
                        depth,
                    );
                } else if comptime!(step.unrolled) {
                    take::<Sum>(space, place, walk.unrolled(), 0usize, tiles, program, depth);
                } else {
                    take::<Sum>(space, place, walk, 0usize, tiles, program, depth);
                }
            }
        },
    }
}

/// Enters each region of a walk whose first step is `first`, through its stages.
#[cube]
fn take<Sum: Numeric>(
    space: &Partitioning,
    place: &Place,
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
                enter::<Sum>(
                    space,
                    &place.inside(&region),
                    &inner,
                    comptime!(program.clone()),
                    below,
                );
            }
        }
        Staging::Pair(slots) => {
            let mut stages =
                Stages::smem(&walk, &tiles.lhs, &tiles.rhs, StageStorage::Strided, slots, None);
            if comptime!(step.fillers) {
                match stages.role() {
                    Role::Fill => {
                        for region in place.whole_walk(space, tiles, comptime!(step.clone())) {
                            stages.fill(0usize, &region);
                        }
                    }
                    Role::Compute => {
                        for region in place.whole_walk(space, tiles, comptime!(step.clone())) {
                            let inner = tiles.at(&region, comptime!(program.clone()), depth);
                            stages.consume(0usize, |lhs, rhs| {
                                let staged = Tiles::new(lhs, rhs, &inner.destination);
                                enter::<Sum>(
                                    space,
                                    &place.inside(&region),
                                    &staged,
                                    comptime!(program.clone()),
                                    below,
                                );
                            });
                        }
                    }
                }
            } else {
                stages.pipelined(walk, |slot, region| {
                    let inner = tiles.at(region, comptime!(program.clone()), depth);
                    slot.consume(|lhs, rhs| {
                        let staged = Tiles::new(lhs, rhs, &inner.destination);
                        enter::<Sum>(
                            space,
                            &place.inside(region),
                            &staged,
                            comptime!(program.clone()),
                            below,
                        );
                    });
                });
            }
        }
        Staging::Single(stage, None) => {
            let mut stages = single(&walk, tiles, stage);
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|tile| {
                    let staged = inner.with_input(comptime!(stage.input), tile);
                    enter::<Sum>(
                        space,
                        &place.inside(region),
                        &staged,
                        comptime!(program.clone()),
                        below,
                    );
                });
            });
        }
        Staging::Single(stage, Some(other)) => {
            let mut stages = single(&walk, tiles, stage);
            // Two pipelines cannot drive one walk, so the other is given one step at a time.
            let mut own = single(&walk, tiles, comptime!(Stage { depth: 1, ..other }));
            let mut next = 0usize;
            next += first;
            stages.pipelined(walk, |slot, region| {
                let inner = tiles.at(region, comptime!(program.clone()), depth);
                slot.consume(|tile| {
                    let one = place.walk(space, tiles, comptime!(step.within)).range(next, 1usize);
                    own.pipelined(one, |own_slot, _region| {
                        own_slot.consume(|second| {
                            let staged = inner
                                .with_input(comptime!(stage.input), tile)
                                .with_input(comptime!(other.input), second);
                            enter::<Sum>(
                                space,
                                &place.inside(region),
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
    let mut sums = match comptime!((program.work, program.instruction)) {
        (Work::Contract(semiring), None) => {
            tiles.destination.accumulating(comptime!(program.block), semiring)
        }
        _ => tiles.destination.clone(),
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
