//! `uninitialised`: a value that nothing wrote decides a branch or an address, or is left in an
//! output.
//!
//! Definedness follows values, so a load that is then masked away is no fault, and zero times
//! garbage is. It is kept for whole scalars: one with any defined bits counts as defined, so it
//! misses garbage in a part of a packed word.

use std::collections::BTreeMap;

use super::event::{Access, Actor, Home, Window};
use super::log::{Key, Log, Wording};
use crate::memory::{Storage, state};
use crate::number::{Integer, IntegerOp};
use crate::program::{Operation, Site};
use crate::report::{Finding, HazardKind, Severity};

/// The most undefined stores to buffers that a launch keeps track of.
const MOST_STORES: usize = 1 << 14;

/// Where an undefined value came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub site: Site,
    pub cause: Cause,
}

/// Why a value is undefined.
#[derive(Clone, Copy, Debug, Default)]
pub enum Cause {
    /// It is a variable's, before any assignment.
    #[default]
    Variable,
    /// It was loaded from this byte of a region.
    Load { region: u32, offset: u32 },
    /// A shuffle took it from a lane that was not active.
    IdleLane,
}

impl Origin {
    /// The origin of what a lane loads, `skip` bytes into its access.
    pub fn of_load(access: &Access<'_>, lane: usize, skip: usize) -> Self {
        let offset = (access.pointer(lane).offset() + skip) as u32;
        let cause = Cause::Load { region: access.window.region as u32, offset };
        Self { site: access.actor.site, cause }
    }
}

/// The operand whose undefinedness an operation's result takes on, in one lane, if any.
pub fn tainting_operand(
    operation: Operation,
    values: [u64; 3],
    undefined: [bool; 3],
) -> Option<usize> {
    let first = undefined.iter().position(|&undefined| undefined)?;
    let is_defined_as =
        |value: u64| (0..2).any(|index| !undefined[index] && values[index] == value);
    let is_decided = match operation {
        Operation::Select if !undefined[0] => {
            let chosen = if values[0] != 0 { 1 } else { 2 };
            return undefined[chosen].then_some(chosen);
        }
        Operation::Replace => return undefined[1].then_some(1),
        Operation::Integer(IntegerOp::Mul | IntegerOp::And, _) => is_defined_as(0),
        Operation::Integer(IntegerOp::Or, Integer::BOOL) => is_defined_as(1),
        // This is how a field is put into a word whose other bits are garbage.
        Operation::Integer(IntegerOp::Or, _) => !undefined[0] || !undefined[1],
        _ => false,
    };
    (!is_decided).then_some(first)
}

/// A use of a value that must be defined.
#[derive(Clone, Copy, Debug)]
pub enum Use {
    Branch,
    Address,
}

/// A store of an undefined value to a buffer.
#[derive(Clone, Copy, Debug)]
struct Store {
    actor: Actor,
    lane: usize,
    region: usize,
    offset: usize,
    origin: Origin,
}

/// Undefined values that a launch left in an allocation. A later launch may yet replace them.
#[derive(Debug)]
pub struct Leftover {
    pub allocation: usize,
    pub bytes: Vec<usize>,
    pub finding: Finding,
}

/// The uses of undefined values in one launch. They are reported at its end, since a value that
/// is undefined only because its load races with its store is the race's fault.
#[derive(Debug, Default)]
pub struct Uses {
    decisions: BTreeMap<[Site; 2], (Actor, usize, Use, Origin)>,
    /// By allocation and byte.
    stores: BTreeMap<(usize, usize), Store>,
}

impl Uses {
    #[cold]
    pub fn decide(&mut self, actor: Actor, lane: usize, what: Use, origin: Origin) {
        self.decisions.entry([actor.site, origin.site]).or_insert((actor, lane, what, origin));
    }

    /// Notes that a lane stores an undefined value, `skip` bytes into its access. Of a buffer that
    /// was declared, only an output's cells matter.
    #[cold]
    pub fn store(
        &mut self,
        access: &Access<'_>,
        lane: usize,
        skip: usize,
        origin: Origin,
        allocations: &[&mut Storage],
    ) {
        let Home::Global(allocation) = access.window.home else { return };
        let is_output =
            allocations[allocation].states[access.address(lane) + skip] & state::OUTPUT != 0;
        if (is_output || access.window.declared.is_none()) && self.stores.len() < MOST_STORES {
            let offset = access.pointer(lane).offset() + skip;
            let store =
                Store { actor: access.actor, lane, region: access.window.region, offset, origin };
            self.stores.insert((allocation, access.address(lane) + skip), store);
        }
    }

    /// Reports the decisions, and gives what is left in buffers. In a buffer that was never
    /// declared, which may be scratch, that is only a note.
    pub fn finish<'a>(
        self,
        window: impl Fn(usize) -> Window<'a>,

        allocations: &[&mut Storage],
        log: &mut Log,
    ) -> Vec<Leftover> {
        for (actor, lane, what, origin) in self.decisions.into_values() {
            if is_raced(origin, log) {
                continue;
            }
            let (object, verb) = match what {
                Use::Branch => ("a branch", "branches on it"),
                Use::Address => ("an address", "makes an address of it"),
            };
            log.add(Key::at(HazardKind::Uninitialised, actor.site).and(origin.site), || Wording {
                message: format!("a value that nothing wrote decides {object}"),
                marks: vec![
                    (actor.site, format!("{} {verb} here", actor.unit(lane))),
                    mark(origin, &window),
                ],
                help: None,
            });
        }

        let mut leftovers = BTreeMap::new();
        for ((allocation, byte), store) in self.stores {
            let Store { actor, lane, region, offset, origin } = store;
            let is_output = allocations[allocation].states[byte] & state::OUTPUT != 0;
            if allocations[allocation].is_defined(byte) {
                continue;
            }
            let finding = || Finding {
                kind: HazardKind::Uninitialised,
                severity: if is_output { Severity::Hazard } else { Severity::Note },
                message: format!(
                    "a value that nothing wrote is left in {}",
                    window(region).item(offset)
                ),
                marks: vec![
                    (actor.site, format!("{} stores it here", actor.unit(lane))),
                    mark(origin, &window),
                ],
                help: None,
            };
            let leftover =
                leftovers.entry((actor.site, origin.site, region)).or_insert_with(|| {
                    let is_own_fault = !is_raced(origin, log);
                    is_own_fault.then(|| Leftover {
                        allocation,
                        bytes: Vec::new(),
                        finding: finding(),
                    })
                });
            if let Some(leftover) = leftover {
                leftover.bytes.push(byte);
            }
        }
        leftovers.into_values().flatten().collect()
    }
}

/// Reports a use of a barrier that was never initialised.
pub fn report_barrier(actor: &Actor, lane: usize, log: &mut Log) {
    log.add(Key::at(HazardKind::Uninitialised, actor.site), || Wording {
        message: "a barrier is used before anything initialises it".to_owned(),
        marks: vec![(actor.site, format!("{} uses it here", actor.unit(lane)))],
        help: Some("let one unit initialise it, and then call `sync_cube()`".to_owned()),
    });
}

fn is_raced(origin: Origin, log: &Log) -> bool {
    matches!(origin.cause, Cause::Load { region, .. } if log.races_at(origin.site, region as usize))
}

fn mark<'a>(origin: Origin, window: &impl Fn(usize) -> Window<'a>) -> (Site, String) {
    let label = match origin.cause {
        Cause::Variable => "it is this variable's, which was never assigned".to_owned(),
        Cause::IdleLane => "it is shuffled here from a lane that is not active".to_owned(),
        Cause::Load { region, offset } => {
            let item = window(region as usize).item(offset as usize);
            format!("it comes from this load of {item}, which holds no defined value")
        }
    };
    (origin.site, label)
}
