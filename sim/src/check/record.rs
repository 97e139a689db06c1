//! One remembered access to a 4-byte word, packed into 64 bits.

use super::event::Kind;
use crate::program::Site;

/// A logical time. It advances at each synchronisation, and starts at 1.
pub type Time = u32;

/// The number of times, and of units or channels, that a record tells apart.
pub const TIMES: Time = 1 << 30;
pub const AGENTS: usize = 1 << 10;

const WRITES: u64 = 1;
const ATOMIC: u64 = 2;
const REPEATS: u64 = 4;
const BYTES_SHIFT: u32 = 3;
const AGENT_SHIFT: u32 = 7;
const SITE_SHIFT: u32 = 17;
const TIME_SHIFT: u32 = 33;
const ASYNCHRONOUS: u64 = 1 << 63;

/// Who made an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    /// The unit at this position in its cube.
    Unit(usize),
    /// Asynchronous work that completes on this channel.
    Channel(usize),
}

/// An access, or none if it is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record(pub u64);

impl Record {
    /// An access that touches no bytes yet.
    #[inline(always)]
    pub fn new(time: Time, site: Site, kind: Kind, agent: Agent) -> Self {
        let agent = match agent {
            Agent::Unit(unit) => (unit as u64) << AGENT_SHIFT,
            Agent::Channel(channel) => ((channel as u64) << AGENT_SHIFT) | ASYNCHRONOUS,
        };
        let writes = if kind.writes() { WRITES } else { 0 };
        let atomic = if kind.is_atomic() { ATOMIC } else { 0 };
        Self(
            (u64::from(time) << TIME_SHIFT)
                | (u64::from(site.0) << SITE_SHIFT)
                | agent
                | writes
                | atomic,
        )
    }

    /// The same access, by the unit that is `lanes` further on.
    #[inline(always)]
    pub fn by_later_unit(self, lanes: usize) -> Self {
        Self(self.0.wrapping_add((lanes as u64) << AGENT_SHIFT))
    }

    /// The same access, to the bytes of the word whose bits are set.
    #[inline(always)]
    pub fn with_bytes(self, bytes: u64) -> Self {
        Self((self.0 & !(0xf << BYTES_SHIFT)) | (bytes << BYTES_SHIFT))
    }

    /// The same write, known to repeat the value of one that it is not ordered with.
    pub fn repeating(self) -> Self {
        Self(self.0 | REPEATS)
    }

    #[inline(always)]
    pub fn bytes(self) -> u64 {
        (self.0 >> BYTES_SHIFT) & 0xf
    }

    #[inline(always)]
    pub fn writes(self) -> bool {
        self.0 & WRITES != 0
    }

    #[inline(always)]
    pub fn is_atomic(self) -> bool {
        self.0 & ATOMIC != 0
    }

    pub fn repeats(self) -> bool {
        self.0 & REPEATS != 0
    }

    pub fn kind(self) -> Kind {
        match (self.writes(), self.is_atomic()) {
            (false, false) => Kind::Read,
            (true, false) => Kind::Write,
            (false, true) => Kind::AtomicRead,
            (true, true) => Kind::AtomicWrite,
        }
    }

    pub fn time(self) -> Time {
        self.stamp() % TIMES
    }

    /// Its time if a unit made it, and else a number above every time.
    #[inline(always)]
    pub fn stamp(self) -> u32 {
        (self.0 >> TIME_SHIFT) as u32
    }

    pub fn site(self) -> Site {
        Site((self.0 >> SITE_SHIFT) as u16)
    }

    /// The number of its unit or its channel.
    #[inline(always)]
    pub fn agent_number(self) -> usize {
        (self.0 >> AGENT_SHIFT) as usize % AGENTS
    }

    #[inline(always)]
    pub fn agent(self) -> Agent {
        let number = self.agent_number();
        if self.0 & ASYNCHRONOUS == 0 { Agent::Unit(number) } else { Agent::Channel(number) }
    }
}
