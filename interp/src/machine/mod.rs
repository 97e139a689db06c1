//! What a scheduled run does to the output: accumulators, folds between units, and combines.
//!
//! The semantics are written once, in `execute`, over any [`Domain`] of values. There are three:
//! numbers for `run`, boxes of terms for `lint`, and programs for `explain` and the fast path.

mod calculator;
mod classes;
mod domain;
mod execute;
mod order;
pub(crate) mod program;
mod store;

pub use calculator::Calculator;
pub(crate) use classes::CellClasses;
pub use domain::{Domain, Merge, Sums};
pub(crate) use execute::execute;
pub use order::TermRange;
pub use store::CellOutcome;
