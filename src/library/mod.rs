//! Checks a user's own kernel from a plain `#[test]`.
//!
//! A [`Check`] makes workers of its own test (`rerun`), picks the devices (`backends`), and on each
//! one replays, draws and shrinks problems (`search`). What a problem is, and who knows its answer,
//! is behind the `Examiner` trait: the interpreter, in `by_case`, or a function, in `reference`.

mod backends;
mod by_case;
mod check;
mod devices;
mod encoding;
mod error;
mod examiner;
mod launch;
pub mod operations;
mod outcome;
pub mod problem;
pub mod reference;
mod regression;
mod rerun;
pub mod runtime;
mod search;
mod settings;
pub mod strategy;
mod tree;

pub use check::Check;
pub use launch::{Declined, Launch};
pub use outcome::{BackendOutcome, Counterexample, Outcome};
