//! What changes as a launch runs: the state of the launch, of each cube, and of each plane.

use std::collections::HashMap;
use std::ops::Range;

use super::launch::Launch;
use super::registers::Registers;
use crate::check::deadlock::Wait;
use crate::check::order::{Clock, Order, Timeline};
use crate::check::race::Shadow;
use crate::check::uninitialised::Uses;
use crate::check::{Actor, Log};
use crate::lanes::{Lanes, MOST_LANES};
use crate::memory::{Pointer, Storage};
use crate::program::{Scope, Site, Space};

/// What all of a launch's cubes share.
pub struct World<'a> {
    pub plane_size: usize,
    pub arch: pulp::Arch,
    pub allocations: Vec<&'a mut Storage>,
    pub shadows: Vec<Shadow>,
    /// Each binding's index in `shadows`. One that overlaps nothing that is written has none.
    pub shadow_of: Vec<Option<usize>>,
    pub timeline: Timeline,
    pub log: Log,
    pub uses: Uses,
    pub steps: u64,
    /// The number of accesses that have changed memory or a barrier.
    pub changes: u64,
    pub longest_loop: u64,
}

impl<'a> World<'a> {
    pub fn new(launch: &Launch<'_>, allocations: Vec<&'a mut Storage>) -> Self {
        let mut world = Self {
            plane_size: launch.plane_size(),
            arch: pulp::Arch::new(),
            allocations,
            shadows: Vec::new(),
            shadow_of: vec![None; launch.bindings.len()],
            timeline: Timeline::default(),
            log: Log::default(),
            uses: Uses::default(),
            steps: 0,
            changes: 0,
            longest_loop: 0,
        };
        for (bytes, bindings) in overlapping_bindings(launch) {
            let space = |binding: usize| launch.program.regions.get(binding).map(|it| it.space);
            if bindings
                .iter()
                .any(|&it| matches!(space(it), Some(Space::Global { written: true, .. })))
            {
                for binding in bindings {
                    world.shadow_of[binding] = Some(world.shadows.len());
                }
                world.shadows.push(Shadow::new(bytes));
            }
        }
        world
    }
}

/// Groups the bindings that overlap, and gives the bytes that each group covers.
fn overlapping_bindings(launch: &Launch<'_>) -> Vec<(Range<usize>, Vec<usize>)> {
    let mut sorted: Vec<_> = launch.bindings.iter().enumerate().collect();
    sorted.sort_by_key(|(_, binding)| (binding.allocation, binding.bytes.start));
    let mut groups: Vec<(Range<usize>, Vec<usize>)> = Vec::new();
    for (index, binding) in sorted {
        match groups.last_mut() {
            Some((bytes, members))
                if launch.bindings[members[0]].allocation == binding.allocation
                    && binding.bytes.start < bytes.end =>
            {
                bytes.end = bytes.end.max(binding.bytes.end);
                members.push(index);
            }
            _ => groups.push((binding.bytes.clone(), vec![index])),
        }
    }
    groups
}

/// What a cube's planes share.
#[derive(Debug)]
pub struct Cube {
    pub index: u64,
    pub shared: Storage,
    pub shadow: Shadow,
    pub order: Order,
    pub barriers: HashMap<Pointer, Barrier>,
    /// The number of each channel that has been used.
    pub channels: HashMap<Channel, usize>,
}

/// A queue of asynchronous work, which is waited for in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// The copies that complete on a cube's barrier.
    Barrier(Pointer),
    /// The copies that complete on the local barriers of one plane's units.
    LocalBarrier {
        barrier: Pointer,
        plane: usize,
    },
    /// A plane's copies that name no barrier.
    Copies {
        plane: usize,
    },
    /// The reads, and the writes, of a plane's tensor stores.
    StoreReads {
        plane: usize,
    },
    StoreWrites {
        plane: usize,
    },
    Products {
        warpgroup: usize,
    },
}

/// A barrier in shared memory. A phase ends when all its arrivals and all its bytes are in.
#[derive(Debug, Default)]
pub struct Barrier {
    pub arrivals_per_phase: i64,
    pub missing_arrivals: i64,
    pub missing_bytes: i64,
    /// The number of phases that have ended.
    pub phase: u64,
    /// What this phase's arrivals have released so far.
    pub gathering: Clock,
    /// What the phases that have ended released.
    pub released: Clock,
}

/// Why a plane last stopped.
#[derive(Clone, Debug)]
pub enum Status {
    /// It can go on.
    Ready,
    /// It can go on, but went round a loop that read an atomic here and changed nothing.
    Polling(Site),
    /// It is at the sync before its next instruction, and waits for the other planes.
    Meeting(Scope),
    /// Its next instruction waits for a barrier's phase, and is to be tried again.
    Blocked(Wait),
    Finished,
}

/// An `If` or a `Loop` that a plane is inside.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Block {
    pub entered: Lanes,
    /// The lanes that wait for its `Else`.
    pub others: Lanes,
}

/// One plane of a cube.
#[derive(Debug)]
pub struct Plane {
    pub index: usize,
    pub first_unit: usize,
    pub registers: Registers,
    /// The index of its next instruction.
    pub next: usize,
    /// The lanes that have units.
    pub live: Lanes,
    pub active: Lanes,
    pub blocks: Vec<Block>,
    pub status: Status,
    /// Where it has read an atomic and changed nothing, since it last went round a loop.
    pub polled: Option<Site>,
    /// The loop iterations that all its lanes made together, and those that each made besides.
    pub iterations: u64,
    pub own_iterations: [u64; MOST_LANES],
}

impl Plane {
    pub fn new(launch: &Launch<'_>, index: usize, plane_size: usize) -> Self {
        let program = launch.program;
        let first_unit = index * plane_size;
        let units = (program.units() - first_unit).min(plane_size);
        Self {
            index,
            first_unit,
            registers: Registers::new(
                program,
                if program.has_matrices { plane_size } else { units },
            ),
            next: 0,
            live: Lanes::first_n(units),
            active: Lanes::first_n(units),
            blocks: Vec::new(),
            status: Status::Ready,
            polled: None,
            iterations: 0,
            own_iterations: [0; MOST_LANES],
        }
    }

    /// Readies a plane that has finished for the next cube.
    pub fn restart(&mut self) {
        self.next = 0;
        self.status = Status::Ready;
        self.polled = None;
        self.iterations = 0;
        self.own_iterations = [0; MOST_LANES];
    }

    /// The most loop iterations that one of its units has made.
    pub fn longest_loop(&self) -> u64 {
        self.iterations + self.own_iterations.iter().max().unwrap_or(&0)
    }

    #[inline]
    pub fn actor(&self, cube: u64, site: Site) -> Actor {
        Actor { site, cube, first_unit: self.first_unit }
    }
}
