//! The checks, one to a file. The machine tells each what a kernel does; none runs the kernel.

pub mod alignment;
pub mod bounds;
pub mod deadlock;
pub mod divergence;
mod event;
mod log;
pub mod order;
pub mod race;
mod record;
pub mod uninitialised;

pub use event::{Access, Actor, Home, Kind, Window};
pub use log::Log;
