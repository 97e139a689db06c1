//! Happens-before: which earlier accesses a unit is ordered after.
//!
//! One logical clock serves a launch. A cube's barrier orders all that came before it. Finer
//! synchronisation goes through a vector clock for each plane, with an entry for each plane and
//! for each channel that asynchronous work completes on. Between cubes, a device-wide barrier
//! publishes a cube's time, an atomic carries it, and the next such barrier takes it in.
//!
//! What one lane learns or publishes through a barrier in memory counts for its whole plane.

use std::collections::{BTreeMap, HashMap};

pub use super::record::Time;
use super::record::{AGENTS, Agent, Record, TIMES};

/// The most channels in a cube.
pub const MOST_CHANNELS: usize = AGENTS;

/// For each plane and then each channel, the time before which its accesses are known to be done.
#[derive(Clone, Debug, Default)]
pub struct Clock(Vec<Time>);

impl Clock {
    fn get(&self, index: usize) -> Time {
        self.0.get(index).copied().unwrap_or(0)
    }

    fn raise(&mut self, index: usize, time: Time) {
        if self.0.len() <= index {
            self.0.resize(index + 1, 0);
        }
        self.0[index] = self.0[index].max(time);
    }

    pub fn join(&mut self, other: &Self) {
        for (index, &time) in other.0.iter().enumerate().rev() {
            self.raise(index, time);
        }
    }
}

/// For some cubes, the time before which their accesses are known to be done.
#[derive(Clone, Debug, Default)]
struct CubeClock(BTreeMap<u64, Time>);

impl CubeClock {
    fn join(&mut self, other: &Self) {
        for (&cube, &time) in &other.0 {
            let known = self.0.entry(cube).or_default();
            *known = time.max(*known);
        }
    }
}

/// A launch's logical time, and what passes between its cubes.
#[derive(Debug, Default)]
pub struct Timeline {
    now: Time,
    /// The time at which each turn of a cube began, and the cube.
    turns: Vec<(Time, u64)>,
    /// What each atomic carries, by allocation and byte.
    carried: HashMap<(usize, usize), CubeClock>,
}

impl Timeline {
    pub fn now(&self) -> Time {
        self.now
    }

    /// A time that is after every access so far.
    pub fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    /// Whether time is so near its end that the launch must stop.
    pub fn is_exhausted(&self) -> bool {
        self.now > TIMES - TIMES / 16
    }

    /// The cube that was running at a time.
    pub(super) fn cube_at(&self, time: Time) -> u64 {
        self.turns[self.turns.partition_point(|&(start, _)| start <= time) - 1].1
    }
}

/// What the units of one cube are ordered after.
#[derive(Debug, Default)]
pub struct Order {
    cube: u64,
    pub(super) plane_size: usize,
    /// Whether each instruction of a plane is ordered after the one before, in all its lanes.
    pub(super) lockstep: bool,
    started: Time,
    /// When its present turn began. Every access since then is its own.
    pub(super) resumed: Time,
    /// When it last passed a barrier.
    pub(super) barrier: Time,
    planes: Vec<Clock>,
    /// What its atomics have read, and no device-wide barrier has taken in yet.
    seen: CubeClock,
    acquired: CubeClock,
    released: CubeClock,
}

impl Order {
    /// The order of a cube that starts now.
    pub fn new(
        cube: u64,
        planes: usize,
        plane_size: usize,
        lockstep: bool,
        timeline: &mut Timeline,
    ) -> Self {
        let started = timeline.tick();
        let planes = vec![Clock::default(); planes];
        Self { cube, plane_size, lockstep, started, barrier: started, planes, ..Self::default() }
    }

    /// Begins a turn of the cube.
    pub fn resume(&mut self, timeline: &mut Timeline) {
        self.resumed = timeline.tick();
        timeline.turns.push((self.resumed, self.cube));
    }

    pub fn sync_plane(&mut self, plane: usize, timeline: &mut Timeline) {
        if !self.lockstep {
            self.planes[plane].raise(plane, timeline.tick());
        }
    }

    pub fn sync_cube(&mut self, timeline: &mut Timeline) {
        self.barrier = timeline.tick();
        let mut all = Clock::default();
        for clock in &self.planes {
            all.join(clock);
        }
        if !all.0.is_empty() {
            self.planes.fill(all);
        }
    }

    /// Acquires and releases between cubes, just after a cube's barrier.
    pub fn sync_device(&mut self) {
        self.acquired.join(&std::mem::take(&mut self.seen));
        self.released.clone_from(&self.acquired);
        self.released.0.insert(self.cube, self.barrier);
    }

    /// Notes an atomic access to a byte of an allocation.
    pub fn atomic(&mut self, cell: (usize, usize), writes: bool, timeline: &mut Timeline) {
        if let Some(carried) = timeline.carried.get(&cell) {
            self.seen.join(carried);
        }
        if writes && !self.released.0.is_empty() {
            timeline.carried.entry(cell).or_default().join(&self.released);
        }
    }

    /// Adds to a clock all that a plane has done, and all that it is ordered after.
    pub fn release(&self, plane: usize, clock: &mut Clock, timeline: &mut Timeline) {
        clock.join(&self.planes[plane]);
        clock.raise(plane, timeline.tick());
    }

    /// Adds to a clock the work that has been issued on a channel.
    pub fn release_channel(&self, channel: usize, clock: &mut Clock, timeline: &mut Timeline) {
        clock.raise(self.planes.len() + channel, timeline.tick());
    }

    pub fn acquire(&mut self, plane: usize, clock: &Clock) {
        self.planes[plane].join(clock);
    }

    /// Orders a plane after the work that was issued on a channel before a time.
    pub fn acquire_channel(&mut self, plane: usize, channel: usize, time: Time) {
        let index = self.planes.len() + channel;
        self.planes[plane].raise(index, time);
    }

    /// Whether an earlier access is ordered before what a unit does now.
    pub(super) fn precedes(
        &self,
        earlier: Record,
        unit: usize,
        is_shared: bool,
        timeline: &Timeline,
    ) -> bool {
        let time = earlier.time();
        // Shared memory's records are not cleared between the cubes that use it in turn.
        if is_shared && time < self.started {
            return true;
        }
        if time < self.resumed && timeline.cube_at(time) != self.cube {
            // The atomic that carried a release comes after it, and is ordered all the same.
            let acquired = self.acquired.0.get(&timeline.cube_at(time));
            return acquired.is_some_and(|&known| time < known || earlier.is_atomic());
        }
        let plane = unit / self.plane_size;
        match earlier.agent() {
            Agent::Channel(channel) => time < self.planes[plane].get(self.planes.len() + channel),
            Agent::Unit(other) if other == unit || time < self.barrier => true,
            Agent::Unit(other) if self.lockstep && other / self.plane_size == plane => true,
            Agent::Unit(other) => time < self.planes[plane].get(other / self.plane_size),
        }
    }
}
