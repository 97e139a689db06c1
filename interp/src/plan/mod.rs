//! A valid case, with every default filled in and its schedule worked out.
//!
//! Validation happens here, so that evaluation can trust what it is given. [`Plan::new`] goes
//! through `validate` (the case alone), `builder` (chains to levels), `partitioning` (levels to a
//! launch), `bind` (operands to layouts), `summing` (where sums live) and `decoding` (who applies
//! scales). `walks` and `reads` then answer what the interpreter asks of the finished plan.

mod bind;
pub mod builder;
mod coordinate;
mod decoding;
mod facts;
mod invalid;
pub mod layout;
pub mod level;
mod new;
pub mod pages;
pub mod partitioning;
mod plain;
mod quantised;
mod reader;
mod reads;
pub mod stage;
mod staging;
mod summing;
mod sums;
pub mod table;
mod validate;
mod walks;

pub use facts::Plan;
pub use invalid::{Flaw, Invalid, LevelFlaw};
pub use reader::{Reader, Scaling};
pub use reads::{Entries, PerInput, TermValue};
pub use sums::{Start, SumOrder, UnitShare};
