//! Launches cases on an open device, and judges what comes back.
//!
//! A [`Subject`] is a case and the [`Oracle`] that it is held to. It becomes a [`PreparedCase`],
//! with data and an expected output; the [`Runner`] launches it; and what the launches left behind
//! becomes a [`Judgement`]. All of that runs in a worker. The parent adds what it alone can know:
//! how a worker died, and what a replay on the simulator showed.

mod cause;
mod conclusion;
mod judgement;
mod mismatch;
mod observed;
mod oracle;
mod ordering;
mod poison;
mod prepared;
pub(crate) mod replay;
mod runner;
mod subject;
#[cfg(test)]
mod tests;
mod verdict;

pub use cause::Cause;
pub(crate) use conclusion::{Evidence, conclude, judge_halt};
pub use judgement::Judgement;
pub use mismatch::{Mismatch, WrongCell};
pub(crate) use oracle::Oracle;
pub(crate) use poison::Poison;
pub(crate) use prepared::{PreparedCase, has_generated_values, work};
pub(crate) use runner::{Entry, Judged, Runner};
pub(crate) use subject::{Options, StepLimit, Subject};
pub use verdict::{Blame, Comparison, Verdict};
