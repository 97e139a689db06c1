//! The scheduled run: every cube, plane and unit descends the levels to its leaves.
//!
//! This module knows who works where, in what order, and which part of a split sum each result
//! is. It knows no values: an [`Observer`] gives the run its meaning. Tiles are never shortened at
//! a ragged edge.
//!
//! It skips tiles that a [`TileFilter`] rules out, and counts its steps against a budget. To learn
//! the rules, read [`specification`](crate::specification) first, which has neither.

mod descent;
mod filter;
mod launch;
mod order;
mod owned;
mod portion;
mod site;
mod units;

pub use filter::TileFilter;
pub use launch::run;
pub(crate) use launch::run_within;
pub use portion::Portion;
#[cfg(feature = "planted-faults")]
pub use portion::plant_short_shares;
pub use site::{Instance, Observer, Part, Site};
pub use units::is_staged;
