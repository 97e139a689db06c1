//! What a simulator's launches have found and done, until its owner takes it.

use cubecl_server::server::CopyDescriptor;

use super::heap::{self, Heap};
use crate::report::{Hazard, Severity};
use crate::stop::Stop;

/// The most hazards, and the most notes, that wait to be taken.
const MOST_KEPT: usize = 32;

/// Undefined values that were left in some bytes of an allocation.
#[derive(Debug)]
pub struct Suspect {
    pub allocation: usize,
    pub bytes: Vec<usize>,
    pub severity: Severity,
    pub hazard: Hazard,
}

/// The results of the launches so far.
#[derive(Debug, Default)]
pub struct Journal {
    hazards: Vec<Hazard>,
    notes: Vec<Hazard>,
    /// These are reported only if no later launch defines their bytes before they are taken.
    suspects: Vec<Suspect>,
    pub stop: Option<Stop>,

    pub steps: u64,
    pub longest_loop: u64,
}

impl Journal {
    fn list(&mut self, severity: Severity) -> &mut Vec<Hazard> {
        match severity {
            Severity::Hazard => &mut self.hazards,
            Severity::Note => &mut self.notes,
        }
    }

    /// Whether nothing of a severity waits to be taken.
    pub fn has_none(&mut self, severity: Severity) -> bool {
        self.list(severity).is_empty() && self.suspects.iter().all(|it| it.severity != severity)
    }

    pub fn add(&mut self, severity: Severity, hazard: Hazard) {
        let list = self.list(severity);
        if list.len() < MOST_KEPT && !list.iter().any(|known| is_same_fault(known, &hazard)) {
            list.push(hazard);
        }
    }

    pub fn suspect(&mut self, suspect: Suspect) {
        if self.suspects.iter().filter(|known| known.severity == suspect.severity).count()
            < MOST_KEPT
        {
            self.suspects.push(suspect);
        }
    }

    /// Drops the suspects whose bytes have all been defined since.
    pub fn acquit(&mut self, heap: &Heap) {
        self.suspects.retain(|suspect| {
            let Some(allocation) = heap.allocations.get(&suspect.allocation) else { return true };
            suspect.bytes.iter().any(|&byte| !allocation.storage.is_defined(byte))
        });
    }

    /// Takes the hazards that no later launch can undo, and forgets what nothing can read now.
    pub fn take_certain(&mut self, heap: &Heap) -> Vec<Hazard> {
        self.suspects.retain(|suspect| heap.allocations.contains_key(&suspect.allocation));
        std::mem::take(&mut self.hazards)
    }

    /// Takes the suspects whose undefined values the host reads, from some rows of an allocation.
    pub fn take_read(&mut self, heap: &Heap, descriptor: &CopyDescriptor) -> Vec<Hazard> {
        let id = heap::id(&descriptor.handle);
        let Some(allocation) = heap.allocations.get(&id) else { return Vec::new() };
        let rows = heap::rows(descriptor);
        let is_read = |byte: usize| {
            let row = rows.get(rows.partition_point(|row| row.end <= byte));
            row.is_some_and(|row| row.contains(&byte)) && !allocation.storage.is_defined(byte)
        };
        let read = self.suspects.extract_if(.., |suspect| {
            suspect.allocation == id && suspect.bytes.iter().copied().any(is_read)
        });
        read.map(|suspect| suspect.hazard).collect()
    }

    pub fn take(&mut self, severity: Severity) -> Vec<Hazard> {
        let suspects: Vec<_> =
            self.suspects.extract_if(.., |suspect| suspect.severity == severity).collect();
        for suspect in suspects {
            self.add(severity, suspect.hazard);
        }
        std::mem::take(self.list(severity))
    }
}

/// Whether two hazards differ only in the cells and units that they happen to name.
fn is_same_fault(one: &Hazard, other: &Hazard) -> bool {
    let words =
        |hazard: &Hazard| hazard.message.replace(|character: char| character.is_ascii_digit(), "");
    (one.kind, &one.kernel, &one.places) == (other.kind, &other.kernel, &other.places)
        && words(one) == words(other)
}
