//! General CubeCL tile kernels that run tilecheck's cases on real devices.
//!
//! This crate takes a case's model from the interpreter and nothing else, so the two share no
//! index arithmetic. It opens devices, lays out guarded buffers and launches kernels on them; it
//! never knows what the right answer is. Most users want the `tilecheck` crate instead.

pub mod convert;
mod device;
mod failure;
#[doc(hidden)]
pub mod general;
pub mod import;
#[doc(hidden)]
#[allow(missing_docs, reason = "it serves tilecheck's own crates alone")]
pub mod inputs;
mod job;
#[doc(hidden)]
pub mod launch;

pub use device::{Backend, Device, OpenError};
#[doc(hidden)]
pub use device::{DeviceChoice, StandIn};
pub use failure::{Failure, quietly};
pub use general::General;
pub use job::{Buffers, Damage, Job, Kernel, Pending, Readback, Scratch, submit};
#[doc(hidden)]
pub use job::{JobReader, JobResult};
pub use launch::Buffer;
