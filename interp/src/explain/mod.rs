//! One cell's terms, in the order that they are added, and how its partial results merge.
//!
//! The schedule is run for that cell alone, which gives its program. `trace` replays the program on
//! the data, and `tell` compares each term with the definition's.

mod explanation;
mod tell;
mod trace;

pub use explanation::{Addition, Event, ExplainError, Explanation, How, PackedRead, Read};
pub use tell::{explain, explain_each};
pub use trace::{Tamper, Trace, point_of};
