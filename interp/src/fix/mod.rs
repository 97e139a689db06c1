//! Changes that mend a wrong schedule.
//!
//! Each edit has a cost, which grows with how much of the author's design it gives up. The
//! search tries the cheapest first, alone and together. It offers a change only if the changed case
//! lints clean and the DSL is predicted to accept it.

mod edit;
mod kernel;
mod levels;
mod operands;
mod search;

pub use search::{Fix, fix};
