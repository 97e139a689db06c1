//! Checks a user's own kernel from a plain `#[test]`.
//!
//! A [`Check`] makes workers of its own test (`rerun`), picks the devices (`backends`), and on each
//! one replays, draws and shrinks problems (`search`). What a problem is, and who knows its answer,
//! is behind the `Examiner` trait.

mod backends;
mod by_case;
mod check;
mod devices;
mod encoding;
mod error;
mod examiner;
mod launch;
mod outcome;
pub mod problem;
mod regression;
mod rerun;
mod search;
mod settings;
pub mod strategy;
mod tree;

pub use check::Check;
pub use launch::{Declined, Launch};
pub use outcome::{BackendOutcome, Counterexample, Outcome};
