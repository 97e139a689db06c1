//! `data-race`: two units touch one cell, one writes, they are not both atomic, and nothing
//! orders them.
//!
//! Each 4-byte word remembers three accesses: the last write, the last read, and one that either
//! displaced. Forgetting the others can miss a race on a word, but cannot invent one. Writes that
//! race to store one same value are only a note.

use std::ops::Range;

use super::event::{Access, Home};
use super::log::{Key, Log, Wording};
use super::order::{Order, Timeline};
use super::record::{Agent, Record};
use crate::lanes::Lanes;
use crate::program::Site;
use crate::report::{HazardKind, Severity};

const WORD: usize = 4;

/// The places of a word's three records.
const LAST_WRITE: usize = 0;
const DISPLACED: usize = 1;
const LAST_READ: usize = 2;

/// The remembered accesses to a range of bytes. It takes six times their size.
#[derive(Debug, Default)]
pub struct Shadow {
    first_word: usize,
    words: Vec<[u64; 3]>,
}

impl Shadow {
    pub fn new(bytes: Range<usize>) -> Self {
        let first_word = bytes.start / WORD;
        Self { first_word, words: vec![[0; 3]; bytes.end.div_ceil(WORD) - first_word] }
    }
}

/// One instruction's accesses, as they are checked.
pub struct Check<'a> {
    pub access: &'a Access<'a>,
    /// The lanes whose writes changed memory.
    pub changed: Lanes,
    pub order: &'a Order,
    pub timeline: &'a Timeline,
    pub log: &'a mut Log,
}

/// A quick test for the records that a unit is plainly ordered after.
#[derive(Clone, Copy)]
struct Plain {
    /// From this time on, every record is the cube's own.
    own_since: u32,
    barrier: u32,
    /// The units whose accesses are in program order with this one.
    first_unit: usize,
    units: usize,
}

impl Plain {
    #[inline(always)]
    fn precedes(self, record: Record) -> bool {
        let stamp = record.stamp();
        if stamp < self.own_since {
            return record.0 == 0;
        }
        if stamp < self.barrier {
            return true;
        }
        matches!(record.agent(), Agent::Unit(unit) if unit.wrapping_sub(self.first_unit) < self.units)
    }
}

impl Check<'_> {
    /// Checks each lane's access against the shadow, and records it there.
    pub fn run(mut self, shadow: &mut Shadow) {
        if self.access.kind.writes() {
            self.each_word::<true>(shadow);
        } else {
            self.each_word::<false>(shadow);
        }
    }

    #[inline(always)]
    fn each_word<const WRITES: bool>(&mut self, shadow: &mut Shadow) {
        let access = self.access;
        let first_unit = access.actor.first_unit;
        let agent = access.channel.map_or(Agent::Unit(first_unit), Agent::Channel);
        let of_plane = Record::new(self.timeline.now(), access.actor.site, access.kind, agent);
        let lockstep = self.order.lockstep;
        let mut plain = Plain {
            own_since: if access.window.home == Home::Shared { 0 } else { self.order.resumed },
            barrier: self.order.barrier,
            first_unit,
            units: if lockstep { self.order.plane_size } else { 1 },
        };
        // In lockstep, a read of what the lane before has just read adds nothing.
        let skips_repeats = lockstep && !WRITES;
        let mut previous = usize::MAX;
        for lane in access.lanes {
            let start = access.address(lane);
            if skips_repeats && start == previous {
                continue;
            }
            previous = start;
            if !lockstep {
                plain.first_unit = first_unit.wrapping_add(lane);
            }
            let record =
                if access.channel.is_some() { of_plane } else { of_plane.by_later_unit(lane) };
            let end = start.wrapping_add(access.size);
            let mut byte = start;
            while byte < end {
                let count = end.wrapping_sub(byte).min(WORD - byte % WORD);
                let bytes = (0xfu64 >> (WORD.wrapping_sub(count) % WORD)) << (byte % WORD);
                let word = &mut shadow.words[(byte / WORD).wrapping_sub(shadow.first_word)];
                let touch = Touch { record: record.with_bytes(bytes), lane, byte };
                if WRITES {
                    self.write(word, touch, plain);
                } else {
                    self.read(word, touch, plain);
                }
                byte = byte.wrapping_add(count);
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, word: &mut [u64; 3], touch: Touch, plain: Plain) {
        let last_write = Record(word[LAST_WRITE]);
        let displaced = Record(word[DISPLACED]);
        let last_read = Record(word[LAST_READ]);
        let holds_live_write = displaced.writes() && !plain.precedes(displaced);
        if holds_live_write || !plain.precedes(last_write) {
            self.check_read([last_write, displaced], touch);
        }
        if !holds_live_write && !plain.precedes(last_read) {
            word[DISPLACED] = last_read.0;
        }
        word[LAST_READ] = touch.record.0;
    }

    #[inline(never)]
    fn check_read(&mut self, earlier: [Record; 2], touch: Touch) {
        for earlier in earlier {
            if self.conflicts(earlier, touch) {
                let severity = if earlier.repeats() { Severity::Note } else { Severity::Hazard };
                self.report(earlier, touch, severity);
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, word: &mut [u64; 3], touch: Touch, plain: Plain) {
        let records = word.map(Record);
        let last_write = records[LAST_WRITE];
        let mut record = touch.record;
        let changes = self.changed.contains(touch.lane);
        if records.iter().any(|&earlier| !plain.precedes(earlier)) {
            record = self.check_write(records, touch, changes);
        } else if changes && last_write.stamp() == record.stamp() {
            self.check_same_instruction(last_write, touch);
        }
        if !changes && last_write.repeats() {
            record = record.repeating();
        }

        let uncovered = last_write.bytes() & !record.bytes();
        if uncovered != 0 {
            word[DISPLACED] = last_write.with_bytes(uncovered).0;
        } else if record.is_atomic() && last_write.writes() {
            // An atomic write does not stand in for the one before it, which may conflict with more.
            let displaced = records[DISPLACED];
            let is_free = !displaced.writes() && plain.precedes(displaced);
            if !last_write.is_atomic() || (is_free && !plain.precedes(last_write)) {
                word[DISPLACED] = last_write.0;
            }
        }
        word[LAST_WRITE] = record.0;
    }

    /// Checks a write against a word's records, and gives its own.
    #[inline(never)]
    fn check_write(&mut self, records: [Record; 3], touch: Touch, changes: bool) -> Record {
        let conflicts = records.map(|earlier| self.conflicts(earlier, touch).then_some(earlier));
        let mut conflicts = conflicts.into_iter().flatten();
        // Units that all write one value may also read it back, and get it whoever came last.
        let repeats_write = records[LAST_WRITE].repeats() || conflicts.clone().any(Record::writes);
        let is_harmless = !changes && repeats_write;
        match conflicts.next() {
            Some(earlier) if is_harmless => {
                self.report(earlier, touch, Severity::Note);
                return touch.record.repeating();
            }
            Some(earlier) => self.report(earlier, touch, Severity::Hazard),
            None if changes => self.check_same_instruction(records[LAST_WRITE], touch),
            None => {}
        }
        touch.record
    }

    /// Lockstep orders instructions, but not two lanes that store to one cell in the same one.
    fn check_same_instruction(&mut self, last_write: Record, touch: Touch) {
        let access = self.access;
        let lane = last_write.agent_number().wrapping_sub(access.actor.first_unit);
        let is_same_store = last_write.stamp() == self.timeline.now()
            && last_write.site() == access.actor.site
            && lane < touch.lane
            && access.lanes.contains(lane)
            && access.address(lane) == access.address(touch.lane);
        if is_same_store && !access.kind.is_atomic() {
            self.report(last_write, touch, Severity::Hazard);
        }
    }

    fn conflicts(&self, earlier: Record, touch: Touch) -> bool {
        let record = touch.record;
        if earlier.bytes() & record.bytes() == 0 || (earlier.is_atomic() && record.is_atomic()) {
            return false;
        }
        if !earlier.writes() && !record.writes() {
            return false;
        }
        let unit = self.access.actor.first_unit + touch.lane;
        !self.order.precedes(earlier, unit, self.access.window.home == Home::Shared, self.timeline)
    }

    #[cold]
    fn report(&mut self, earlier: Record, touch: Touch, severity: Severity) {
        let Self { access, timeline, .. } = *self;
        let key = Key::at(HazardKind::DataRace, access.actor.site).and(earlier.site());
        self.log.add(key.in_region(access.window.region).with_severity(severity), || {
            let item = access.window.item(touch.byte - access.window.start);
            let cube = timeline.cube_at(earlier.time());
            let (message, help) = explain(&item, Rivals::of(access, earlier, cube), severity);
            Wording { message, marks: vec![access.mark(touch.lane), mark(earlier, cube)], help }
        });
    }
}

/// One lane's access to one word.
#[derive(Clone, Copy)]
struct Touch {
    record: Record,
    lane: usize,
    /// Its first byte in the window's home.
    byte: usize,
}

/// Who races.
enum Rivals {
    Cubes,
    /// Asynchronous work that nothing has waited for, and a later access.
    Unfinished,
    /// Units that run one store.
    Writers,
    Units,
}

impl Rivals {
    fn of(access: &Access<'_>, earlier: Record, earlier_cube: u64) -> Self {
        let is_one_store =
            earlier.writes() && access.kind.writes() && earlier.site() == access.actor.site;
        match earlier.agent() {
            _ if earlier_cube != access.actor.cube => Self::Cubes,
            Agent::Channel(_) => Self::Unfinished,
            Agent::Unit(_) if is_one_store && earlier.site() != Site::UNKNOWN => Self::Writers,
            Agent::Unit(_) => Self::Units,
        }
    }
}

fn explain(item: &str, rivals: Rivals, severity: Severity) -> (String, Option<String>) {
    if severity == Severity::Note {
        return (format!("several units write one same value to {item}, in no order"), None);
    }
    let (message, help) = match rivals {
        Rivals::Cubes => (
            format!("two cubes touch {item}, and nothing orders them"),
            "give each cell to one cube, or make both accesses atomic",
        ),
        Rivals::Unfinished => (
            format!("{item} is touched while asynchronous work on it may still run"),
            "wait for that work first, on its barrier or its `Pending`",
        ),
        Rivals::Writers => (
            format!("two units write different values to {item}, and no barrier orders them"),
            "give each cell to one unit, or make the store atomic",
        ),
        Rivals::Units => (
            format!("two units touch {item}, and no barrier orders them"),
            "put `sync_cube()` between the two accesses",
        ),
    };
    (message, Some(help.to_owned()))
}

fn mark(record: Record, cube: u64) -> (Site, String) {
    let agent = match record.agent() {
        Agent::Unit(unit) => format!("unit {unit}"),
        Agent::Channel(_) => "asynchronous work".to_owned(),
    };
    (record.site(), format!("{agent} of cube {cube} {} it here", record.kind()))
}
