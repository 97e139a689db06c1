//! A valid case, with every default filled in and its schedule worked out.
//!
//! Validation happens here, so that evaluation can trust what it is given. [`Plan::new`] goes
//! through `validate` (the case alone), `builder` (chains to levels), `partitioning` (levels to a
//! launch), `bind` (operands to layouts) and `summing` (where sums live). `walks` and `reads` then
//! answer what the interpreter asks of the finished plan.

mod bind;
pub mod builder;
mod coordinate;
mod facts;
mod invalid;
pub mod layout;
pub mod level;
mod new;
pub mod partitioning;
mod plain;
mod reads;
pub mod stage;
mod summing;
mod sums;
pub mod table;
mod validate;
mod walks;

pub use facts::Plan;
pub use invalid::{Flaw, Invalid, LevelFlaw};
pub use reads::{Entries, PerInput, TermValue};
pub use sums::{Start, SumOrder, UnitShare};
