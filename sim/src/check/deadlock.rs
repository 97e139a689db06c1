//! `deadlock`: every unit waits, at a barrier or by polling an atomic.
//!
//! A cube that polls is stuck when it comes back to a state that it was in, and no memory has
//! changed since. A loop that counts its tries never repeats a state, so the step budget ends it.

use super::event::Actor;
use super::log::{Key, Log, Wording};
use crate::report::HazardKind;

/// The rounds of polling that pass before a cube's states are compared.
const PATIENCE: u32 = 12;

/// The rounds whose states are compared, before other cubes get a turn.
const COMPARED: u32 = 8;

/// What a plane waits for.
#[derive(Clone, Debug)]
pub enum Wait {
    /// The rest of its cube.
    Cube,
    /// The end of a barrier's phase, which lacks this many arrivals and bytes.
    Phase { arrivals: i64, bytes: i64 },
    /// A change to an atomic.
    Poll,
}

/// How a polling cube is getting on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    /// It has polled for long enough that another cube should run.
    Idle,
    /// It cannot go on until memory changes.
    Stuck,
}

/// Watches one cube's rounds of polling.
#[derive(Debug, Default)]
pub struct Stall {
    /// The launch's count of changes to memory, when these rounds began.
    changes: u64,
    rounds: u32,
    states: Vec<u64>,
}

impl Stall {
    /// Notes a round in which the cube polled. `state` hashes its registers and positions.
    pub fn observe(&mut self, changes: u64, state: impl FnOnce() -> u64) -> Progress {
        if changes != self.changes || self.rounds == PATIENCE + COMPARED {
            *self = Self { changes, ..Self::default() };
        }
        self.rounds += 1;
        if self.rounds <= PATIENCE {
            return Progress::Running;
        }
        let state = state();
        if self.states.contains(&state) {
            return Progress::Stuck;
        }
        self.states.push(state);
        if self.rounds == PATIENCE + COMPARED { Progress::Idle } else { Progress::Running }
    }
}

/// Reports the planes of a deadlock, each with the lane that stands for it.
pub fn report(mut waits: Vec<(Actor, usize, Wait)>, log: &mut Log) {
    // A plane at a cube's barrier only waits for those that are stuck elsewhere.
    waits.sort_by_key(|(actor, _, wait)| (matches!(wait, Wait::Cube), actor.site));
    waits.dedup_by_key(|(actor, _, wait)| (matches!(wait, Wait::Cube), actor.site));
    let Some((first, ..)) = waits.first() else { return };
    log.add(Key::at(HazardKind::Deadlock, first.site), || {
        let mark = |(actor, lane, wait): &(Actor, usize, Wait)| {
            (actor.site, format!("{} {}", actor.unit(*lane), describe(wait)))
        };
        Wording {
            message: "every unit waits, and none can go on".to_owned(),
            marks: waits.iter().take(4).map(mark).collect(),
            help: None,
        }
    });
}

fn describe(wait: &Wait) -> String {
    match *wait {
        Wait::Cube => "waits here for the rest of its cube".to_owned(),
        Wait::Poll => "polls here for a value that nothing will write".to_owned(),
        Wait::Phase { arrivals, bytes: 0 } => {
            format!("waits here for a phase that lacks {arrivals} of its arrivals")
        }
        Wait::Phase { bytes, .. } if bytes < 0 => {
            format!("waits here for a phase that got {} more bytes than it expects", -bytes)
        }
        Wait::Phase { bytes, .. } => {
            format!("waits here for a phase that lacks {bytes} of its bytes")
        }
    }
}
