//! General CubeCL tile kernels that run tilecheck's cases on real devices.
//!
//! This crate takes a case's model from the interpreter and nothing else, so the two share no
//! index arithmetic. It serves the `tilecheck` crate, and is no stable interface of its own.

mod arena;
mod batch;
pub mod convert;
mod device;
mod failure;
mod general;
pub mod import;

pub use arena::{Buffer, Damage, Scratch};
pub use batch::{Buffers, Job, Kernel, Pending, Readback, submit};
pub use device::{Backend, Device, OpenError};
pub use failure::{Failure, quietly};
pub use general::General;
