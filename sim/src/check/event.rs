//! What the machine tells the checks.

use std::fmt;

use crate::lanes::{Lanes, MOST_LANES};
use crate::memory::Pointer;
use crate::program::{Program, Site, Slot};
use crate::report::region_name;

/// A plane at one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Actor {
    pub site: Site,
    pub cube: u64,
    /// The position in the cube of the plane's lane 0.
    pub first_unit: usize,
}

impl Actor {
    /// Names one of its units.
    pub fn unit(&self, lane: usize) -> String {
        format!("unit {} of cube {}", self.first_unit + lane, self.cube)
    }
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::AtomicRead => "atomically reads",
            Self::AtomicWrite => "atomically writes",
        })
    }
}

/// Where a region's bytes are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// In the launch's allocation of this index.
    Global(usize),
    Shared,
    Local {
        first: Slot,
        scalar_size: usize,
    },
}

/// A region, as one launch has bound it.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    pub region: usize,
    /// The name that the host declared it with.
    pub declared: Option<&'a str>,
    pub program: &'a Program,
    pub home: Home,
    /// Its first byte in its home.
    pub start: usize,
    pub size: usize,
    pub item_size: usize,
    /// The greatest power of two that its address is known to be a multiple of.
    pub alignment: usize,
}

impl Window<'_> {
    fn name(&self) -> Option<String> {
        let in_kernel = || region_name(&self.program.sites, self.program.regions.get(self.region)?);
        self.declared.map(str::to_owned).or_else(in_kernel)
    }

    /// Names the item that holds a byte.
    pub fn item(&self, offset: usize) -> String {
        let index = offset / self.item_size.max(1);
        match self.name() {
            Some(name) if self.size == self.item_size && index == 0 => format!("`{name}`"),
            Some(name) => format!("`{name}[{index}]`"),
            None => format!("item {index} of {self}"),
        }
    }
}

impl fmt::Display for Window<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name(), self.home) {
            (Some(name), _) => write!(formatter, "`{name}`"),
            (None, Home::Global(_)) => write!(formatter, "buffer {}", self.region),
            (None, Home::Shared) => formatter.write_str("a shared array"),
            (None, Home::Local { .. }) => formatter.write_str("a local array"),
        }
    }
}

/// One instruction's accesses to one region, each of `size` bytes.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub actor: Actor,
    /// The channel that it completes on, if it is asynchronous.
    pub channel: Option<usize>,
    pub kind: Kind,
    pub window: Window<'a>,
    pub size: usize,
    pub lanes: Lanes,
    /// The pointer of each lane.
    pub pointers: &'a [u64; MOST_LANES],
    /// The greatest of the lanes' pointers. It is marked as outside its slice if any is.
    pub furthest: Pointer,
}

impl Access<'_> {
    #[inline(always)]
    pub fn pointer(&self, lane: usize) -> Pointer {
        Pointer(self.pointers[lane])
    }

    /// A lane's first byte in the window's home.
    #[inline(always)]
    pub fn address(&self, lane: usize) -> usize {
        self.window.start.wrapping_add(self.pointer(lane).offset())
    }

    /// Names the item that a lane's access starts in.
    pub fn item(&self, lane: usize) -> String {
        self.window.item(self.pointer(lane).offset())
    }

    /// Marks the access in the source, saying who does what.
    pub fn mark(&self, lane: usize) -> (Site, String) {
        let unit = self.actor.unit(lane);
        let manner = if self.channel.is_some() { " asynchronously" } else { "" };
        (self.actor.site, format!("{unit} {} it{manner} here", self.kind))
    }
}
