//! The checked interpreter: the scheduled run over numbers.
//!
//! Each leaf gathers its operands through their projections, boundaries and stages, and then adds
//! each cell's terms. A value that the rules leave open is followed to the output as unknown.

mod interpret;
mod numbers;
mod output;
mod tile;

pub(crate) use interpret::affordable;
pub use interpret::interpret;
pub use output::Output;
