//! A plane's turn to run, and what all kinds of instruction need during it.

use super::launch::Launch;
use super::state::{Channel, Cube, Plane, World};
use crate::check::order::MOST_CHANNELS;
use crate::check::uninitialised::Use;
use crate::check::{Access, Actor, Home, divergence, race};
use crate::lanes::Lanes;
use crate::memory::Storage;
use crate::program::{Site, Slot};
use crate::report::Severity;
use crate::stop::Stop;

/// The planes in a warpgroup.
pub const WARPGROUP: usize = 4;

/// A plane that is running, with all that it can reach.
pub struct Turn<'a, 'w> {
    pub launch: &'a Launch<'a>,
    pub world: &'a mut World<'w>,
    pub cube: &'a mut Cube,
    pub plane: &'a mut Plane,
    /// The site of the instruction that it is at.
    pub site: Site,
}

/// The storage of a region that is not local.
#[inline(always)]
pub fn storage<'s>(world: &'s mut World<'_>, cube: &'s mut Cube, home: Home) -> &'s mut Storage {
    match home {
        Home::Global(allocation) => world.allocations[allocation],
        Home::Shared | Home::Local { .. } => &mut cube.shared,
    }
}

impl Turn<'_, '_> {
    #[inline(always)]
    pub fn actor(&self) -> Actor {
        self.plane.actor(self.cube.index, self.site)
    }

    #[inline(always)]
    pub fn charge(&mut self, steps: usize) {
        self.world.steps = self.world.steps.wrapping_add(steps as u64);
    }

    /// Reports the active lanes where a value that must be defined is not, and gives them.
    #[inline]
    pub fn require_defined(&mut self, slot: Slot, what: Use) -> Lanes {
        let undefined = self.plane.registers.undefined(slot) & self.plane.active;
        if !undefined.is_empty() {
            let origin = self.plane.registers.origin(slot);
            self.world.uses.decide(self.actor(), undefined.lowest(), what, origin);
        }
        undefined
    }

    /// Checks that each of the plane's units is active.
    pub fn require_all_units(&mut self, subject: &str, severity: Severity) {
        let lanes = [self.plane.active, self.plane.live];
        divergence::check_lanes(&self.actor(), subject, lanes, severity, &mut self.world.log);
    }

    pub fn sync_plane(&mut self) {
        self.cube.order.sync_plane(self.plane.index, &mut self.world.timeline);
    }

    /// The number of a channel in this cube.
    pub fn channel(&mut self, channel: Channel) -> Result<usize, Stop> {
        let next = self.cube.channels.len();
        let number = *self.cube.channels.entry(channel).or_insert(next);
        if number >= MOST_CHANNELS {
            return Err(Stop::unsupported(format_args!(
                "more than {MOST_CHANNELS} barriers in a cube"
            )));
        }
        Ok(number)
    }

    /// Shows the race check an access that has been made, and the lanes where it changed memory.
    #[inline]
    pub fn watch(&mut self, access: &Access<'_>, changed: Lanes) {
        let World { shadows, shadow_of, timeline, log, changes, .. } = self.world;
        *changes += u64::from(!changed.is_empty());
        let shadow = match access.window.home {
            Home::Global(_) => shadow_of[access.window.region].map(|index| &mut shadows[index]),
            Home::Shared => Some(&mut self.cube.shadow),
            Home::Local { .. } => None,
        };
        if let Some(shadow) = shadow {
            race::Check { access, changed, order: &self.cube.order, timeline, log }.run(shadow);
        }
        if !access.kind.is_atomic() {
            return;
        }
        if changed != access.lanes {
            self.plane.polled = Some(self.site);
        }
        if let Home::Global(allocation) = access.window.home {
            for lane in access.lanes {
                let cell = (allocation, access.address(lane));
                self.cube.order.atomic(cell, access.kind.writes(), timeline);
            }
        }
    }
}
