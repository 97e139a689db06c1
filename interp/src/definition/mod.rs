//! The definition: what a case computes, with no levels; and how far rounding can move that.

mod exactness;
mod span;
mod value;

pub use exactness::{error_bounds, is_exact};
pub(crate) use value::cell;
pub use value::{affordable, alternative, define};
