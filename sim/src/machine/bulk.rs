//! Runs of bytes, which matrix instructions and copies move in one go.

use super::turn::{Turn, storage};
use crate::check::alignment::{self, Rule};
use crate::check::uninitialised::Origin;
use crate::check::{Access, Home, Kind, bounds};
use crate::lanes::{Lanes, MOST_LANES};
use crate::memory::{Pointer, Storage};
use crate::stop::Stop;

/// Bytes on their way from one place to another. They start as zeros.
pub struct Parcel {
    pub contents: Storage,
    /// Where the first of its undefined bytes came from.
    pub origin: Option<Origin>,
}

impl Parcel {
    pub fn new(size: usize) -> Self {
        Self { contents: Storage::zeroed(size), origin: None }
    }

    /// A scalar, and its origin if it is undefined.
    #[inline]
    pub fn get(&self, at: usize, size: usize) -> (u64, Option<Origin>) {
        let (value, is_defined) = match size {
            2 => self.contents.load(at, 2),
            4 => self.contents.load(at, 4),
            size => self.contents.load(at, size),
        };
        (value, if is_defined { None } else { self.origin })
    }

    pub fn set(&mut self, at: usize, size: usize, (value, origin): (u64, Option<Origin>)) {
        self.contents.store(at, size, value, origin.is_none());
        self.origin = self.origin.or(origin);
    }
}

/// Who moves a run: a lane, or work that it has started on a channel.
#[derive(Clone, Copy, Debug)]
pub struct Mover {
    pub lane: usize,
    pub channel: Option<usize>,
}

/// A run of bytes in memory, and its place in a parcel.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub pointer: Pointer,
    pub size: usize,
    pub at: usize,
}

impl Turn<'_, '_> {
    /// Visits each run's access, less those that leave their regions.
    fn each_run(
        &mut self,
        mover: Mover,
        kind: Kind,
        runs: &mut dyn Iterator<Item = Run>,
        visit: &mut dyn FnMut(&mut Self, &Access<'_>, Run),
    ) -> Result<(), Stop> {
        let launch = self.launch;
        let mut pointers = [0; MOST_LANES];
        for run in runs.filter(|run| run.size > 0) {
            pointers[mover.lane] = run.pointer.unmarked().0;
            let access = Access {
                actor: self.actor(),
                channel: mover.channel,
                kind,
                window: launch.window(run.pointer.region()),
                size: run.size,
                lanes: Lanes::only(mover.lane),
                pointers: &pointers,
                furthest: run.pointer.unmarked(),
            };
            if let Home::Local { .. } = access.window.home {
                return Err(Stop::unsupported("a matrix instruction or a copy on a local array"));
            }
            self.charge(6 + run.size / 8);
            if !bounds::check(&access, &mut self.world.log).is_empty() {
                visit(self, &access, run);
            }
        }
        Ok(())
    }

    pub fn read_runs(
        &mut self,
        mover: Mover,
        runs: impl IntoIterator<Item = Run>,
        parcel: &mut Parcel,
    ) -> Result<(), Stop> {
        self.each_run(mover, Kind::Read, &mut runs.into_iter(), &mut |turn, access, run| {
            turn.watch(access, Lanes::NONE);
            let start = access.address(mover.lane);
            let memory = storage(turn.world, turn.cube, access.window.home);
            parcel.contents.copy_from(run.at, memory, start..start + run.size);
            let Some(skip) = (0..run.size).find(|skip| !memory.is_defined(start + skip)) else {
                return;
            };
            if let Home::Global(allocation) = access.window.home {
                let memory = &turn.world.allocations[allocation];
                let log = &mut turn.world.log;
                if !bounds::check_undefined_load(access, access.lanes, memory, log).is_empty() {
                    return parcel.contents.upload(run.at, &memory.bytes[start..][..run.size]);
                }
            }
            parcel.origin.get_or_insert(Origin::of_load(access, mover.lane, skip));
        })
    }

    pub fn write_runs(
        &mut self,
        mover: Mover,
        runs: impl IntoIterator<Item = Run>,
        parcel: &Parcel,
    ) -> Result<(), Stop> {
        self.each_run(mover, Kind::Write, &mut runs.into_iter(), &mut |turn, access, run| {
            let memory = storage(turn.world, turn.cube, access.window.home);
            let stored = memory.copy_from(
                access.address(mover.lane),
                &parcel.contents,
                run.at..run.at + run.size,
            );
            if let (Home::Global(allocation), true) = (access.window.home, stored.strayed) {
                let memory = &turn.world.allocations[allocation];
                bounds::report_stray_store(access, mover.lane, memory, &mut turn.world.log);
            }
            if let Some(origin) = parcel.origin {
                for skip in (0..run.size).filter(|skip| !parcel.contents.is_defined(run.at + skip))
                {
                    turn.world.uses.store(
                        access,
                        mover.lane,
                        skip,
                        origin,
                        &turn.world.allocations,
                    );
                }
            }
            turn.watch(access, if stored.changed { access.lanes } else { Lanes::NONE });
        })
    }

    pub fn require_aligned(&mut self, lane: usize, pointer: Pointer, rule: Rule) {
        let window = self.launch.window(pointer.region());
        let log = &mut self.world.log;
        let actor = self.plane.actor(self.cube.index, self.site);
        alignment::check_address(&actor, lane, &window, pointer.offset(), rule, log);
    }
}
