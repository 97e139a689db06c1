//! The recorded faults of CubeCL, cubek and the compilers under them, and the recorded ways to
//! misuse them. `findings/README.md` lists them, and their cases are in folders beside it.
//!
//! A finding explains a failure, and is never evidence that anything is right. It explains only
//! the symptoms that it is known to have, and only in a case that meets its condition.

mod catalogue;
mod finding;
mod fixes;
mod recognise;
mod sign;

pub use catalogue::all;
pub use finding::{Class, Effect, Finding, Reach};
pub use fixes::{Fix, fixes};
pub use recognise::{hang, matching, recognise, stall};

pub use crate::symptom::Symptom;

/// The finding that has this name, or had it before it was merged with another.
pub fn named(name: &str) -> Option<&'static Finding> {
    all().find(|finding| finding.name == name || finding.aliases.contains(&name))
}
