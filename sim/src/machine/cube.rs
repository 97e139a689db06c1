//! Runs one cube: rounds in which each plane takes a turn, and the barriers between them.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::launch::Launch;
use super::random::Random;
use super::state::{Cube, Plane, Status, World};
use super::turn::{Turn, WARPGROUP};
use crate::check::deadlock::{self, Progress, Stall, Wait};
use crate::check::order::Order;
use crate::check::race::Shadow;
use crate::check::{Actor, divergence};
use crate::device::Ability;
use crate::memory::Storage;
use crate::program::{Action, Async, Scope, Site};
use crate::report::Severity;
use crate::stop::Stop;

/// Why a cube stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Finished,
    /// It polls, perhaps for another cube.
    Idle,
    /// It cannot go on until the launch's count of changes passes this.
    Stuck(u64),
}

/// A cube that has started, with its planes.
pub struct Resident {
    cube: Cube,
    planes: Vec<Plane>,
    stall: Stall,
    pub pause: Pause,
}

impl Resident {
    /// Starts a cube, in the memory of one that has finished if there is one.
    pub fn start(
        index: u64,
        spare: Option<Self>,
        launch: &Launch<'_>,
        world: &mut World<'_>,
    ) -> Self {
        let program = launch.program;
        let planes = program.units().div_ceil(world.plane_size);
        let mut resident = spare.unwrap_or_else(|| Self {
            cube: Cube {
                index,
                shared: Storage::unwritten(program.shared_storage),
                shadow: Shadow::new(0..program.shared_storage),
                order: Order::default(),
                barriers: HashMap::new(),
                channels: HashMap::new(),
            },
            planes: (0..planes).map(|plane| Plane::new(launch, plane, world.plane_size)).collect(),
            stall: Stall::default(),
            pause: Pause::Idle,
        });
        let lockstep = !launch.config.strict_planes;
        resident.cube.index = index;
        resident.cube.order =
            Order::new(index, planes, world.plane_size, lockstep, &mut world.timeline);
        resident.cube.shared.reset();
        resident.cube.barriers.clear();
        resident.cube.channels.clear();
        resident.stall = Stall::default();
        for plane in &mut resident.planes {
            plane.restart();
        }
        world.steps += (16 + 8 * planes + program.shared_storage / 256) as u64;
        resident
    }

    /// Runs it until it ends, or seems to wait for another cube.
    pub fn run(
        &mut self,
        launch: &Launch<'_>,
        world: &mut World<'_>,
        random: &mut Random,
    ) -> Result<(), Stop> {
        self.cube.order.resume(&mut world.timeline);
        let mut order: Vec<_> = (0..self.planes.len()).collect();
        self.pause = loop {
            random.shuffle(&mut order);
            let steps_before = world.steps;
            let polled = self.round(&order, launch, world)?;
            if self.planes.iter().all(|plane| matches!(plane.status, Status::Finished)) {
                break Pause::Finished;
            }
            let has_met = self.meet_in_warpgroups(launch, world) | self.meet_in_cube(launch, world);
            if !has_met && world.steps == steps_before && !self.excuse_warpgroup(launch, world) {
                return Err(self.deadlock(launch, world));
            }
            if polled {
                match self.stall.observe(world.changes, || fingerprint(&self.planes)) {
                    Progress::Running => {}
                    Progress::Idle => break Pause::Idle,
                    Progress::Stuck => break Pause::Stuck(world.changes),
                }
            }
        };
        let longest = self.planes.iter().map(Plane::longest_loop).max();
        world.longest_loop = world.longest_loop.max(longest.unwrap_or(0));
        Ok(())
    }

    /// Gives a turn to each plane that can take one, and says whether any polled.
    fn round(
        &mut self,
        order: &[usize],
        launch: &Launch<'_>,
        world: &mut World<'_>,
    ) -> Result<bool, Stop> {
        let mut polled = false;
        for &index in order {
            let plane = &mut self.planes[index];
            if matches!(plane.status, Status::Meeting(_) | Status::Finished) {
                continue;
            }
            plane.status =
                Turn { launch, world, cube: &mut self.cube, plane, site: Site::UNKNOWN }.run()?;
            polled |= matches!(plane.status, Status::Polling(_));
            if world.steps > launch.config.step_budget {
                return Err(Stop::StepBudget(launch.config.step_budget));
            }
            if world.timeline.is_exhausted() {
                return Err(Stop::unsupported("a launch that synchronises 1,000 million times"));
            }
        }
        Ok(polled)
    }

    /// A plane at the sync that it waits at.
    fn at_sync(&self, plane: &Plane, launch: &Launch<'_>) -> Actor {
        plane.actor(self.cube.index, launch.program.code[plane.next - 1].site)
    }

    fn meet_in_warpgroups(&mut self, launch: &Launch<'_>, world: &mut World<'_>) -> bool {
        let mut has_met = false;
        for first in (0..self.planes.len()).step_by(WARPGROUP) {
            let group = first..self.planes.len().min(first + WARPGROUP);
            if !self.planes[group.clone()].iter().all(waits_for_warpgroup) {
                continue;
            }
            if group.len() < WARPGROUP {
                let waiting = self.at_sync(&self.planes[first], launch);
                divergence::report_absent(
                    &waiting,
                    "a `wgmma`",
                    launch.program.units(),
                    &mut world.log,
                );
            }
            for plane in &mut self.planes[group] {
                plane.status = Status::Ready;
            }
            has_met = true;
        }
        has_met
    }

    /// Reports a plane that waits in vain for its warpgroup, and lets it go on.
    fn excuse_warpgroup(&mut self, launch: &Launch<'_>, world: &mut World<'_>) -> bool {
        let Some(index) = self.planes.iter().position(waits_for_warpgroup) else { return false };
        let group = &self.planes[index - index % WARPGROUP..];
        let absent = group
            .iter()
            .find(|plane| !waits_for_warpgroup(plane))
            .map_or(0, |plane| plane.first_unit);
        let waiting = self.at_sync(&self.planes[index], launch);
        divergence::report_absent(&waiting, "a `wgmma`", absent, &mut world.log);
        self.planes[index].status = Status::Ready;
        true
    }

    /// Lets the planes past a cube's barrier, once each is at one or has ended.
    fn meet_in_cube(&mut self, launch: &Launch<'_>, world: &mut World<'_>) -> bool {
        let has_ended = |plane: &Plane| matches!(plane.status, Status::Finished);
        if !self.planes.iter().all(|plane| waits_for_cube(plane) || has_ended(plane)) {
            return false;
        }
        let device = &launch.config.device;
        let first =
            self.planes.iter().find(|plane| waits_for_cube(plane)).expect("some plane runs");
        for other in self.planes.iter().filter(|plane| plane.next != first.next || has_ended(plane))
        {
            let waiting = self.at_sync(first, launch);
            if has_ended(other) {
                divergence::report_absent(&waiting, "a barrier", other.first_unit, &mut world.log);
            } else {
                let severity = if device.has(Ability::MeetAtAnyBarrier) {
                    Severity::Note
                } else {
                    Severity::Hazard
                };
                divergence::report_mismatch(
                    &waiting,
                    &self.at_sync(other, launch),
                    severity,
                    &mut world.log,
                );
            }
        }
        self.cube.order.sync_cube(&mut world.timeline);
        let is_device_wide =
            self.planes.iter().any(|plane| matches!(plane.status, Status::Meeting(Scope::Device)));
        if is_device_wide && device.has(Ability::DeviceScope) {
            self.cube.order.sync_device();
        }
        for plane in self.planes.iter_mut().filter(|plane| waits_for_cube(plane)) {
            plane.status = Status::Ready;
        }
        true
    }

    /// Reports that the cube cannot go on, unless a real device might.
    pub fn deadlock(&self, launch: &Launch<'_>, world: &mut World<'_>) -> Stop {
        if self.planes.iter().any(|plane| idle_lanes_could_release(plane, launch)) {
            return Stop::unsupported("lanes of one plane that wait for each other");
        }
        let mut waits = Vec::new();
        for plane in &self.planes {
            let (site, wait) = match &plane.status {
                Status::Blocked(wait) => (launch.program.code[plane.next].site, wait.clone()),
                Status::Polling(site) => (*site, Wait::Poll),
                Status::Meeting(_) | Status::Ready => {
                    (self.at_sync(plane, launch).site, Wait::Cube)
                }
                Status::Finished => continue,
            };
            waits.push((plane.actor(self.cube.index, site), plane.active.lowest(), wait));
        }
        deadlock::report(waits, &mut world.log);
        Stop::Deadlock
    }
}

fn waits_for_warpgroup(plane: &Plane) -> bool {
    matches!(plane.status, Status::Meeting(Scope::Warpgroup))
}

fn waits_for_cube(plane: &Plane) -> bool {
    matches!(plane.status, Status::Meeting(Scope::Cube | Scope::Device))
}

fn fingerprint(planes: &[Plane]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for plane in planes {
        (plane.next, plane.active, &plane.blocks, waits_for_cube(plane)).hash(&mut hasher);
        plane.registers.hash_values(&mut hasher);
    }
    hasher.finish()
}

/// Whether a waiting plane has idle lanes that might end the wait, on a device that runs them
/// meanwhile. They might if something that signals comes before the cube's next barrier.
fn idle_lanes_could_release(plane: &Plane, launch: &Launch<'_>) -> bool {
    if plane.active == plane.live
        || !matches!(plane.status, Status::Blocked(_) | Status::Polling(_))
    {
        return false;
    }
    let is_polling = matches!(plane.status, Status::Polling(_));
    let ahead = launch.program.code[plane.next..].iter().map(|instruction| &instruction.action);
    ahead.take_while(|action| !matches!(action, Action::Sync(Scope::Cube | Scope::Device))).any(
        |action| {
            if is_polling {
                matches!(action, Action::Store { atomic: true, .. } | Action::Update { .. })
            } else {
                matches!(
                    action,
                    Action::Async(
                        Async::Arrive | Async::TensorLoad { .. } | Async::BarrierCopy { .. }
                    )
                )
            }
        },
    )
}
