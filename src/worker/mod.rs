//! Devices are opened only in worker processes, because drivers crash and hang.
//!
//! A worker is this same program, run again. [`Worker`] is the parent's handle on one, and
//! [`serve`] is what the child runs.

mod checking;
mod child;
mod handle;
mod process;
mod protocol;
mod wait;

pub(crate) use child::{Service, reply, serve};
pub(crate) use handle::Worker;
pub(crate) use process::Spawn;
pub(crate) use protocol::{Reply, Request, WORKER};
pub(crate) use wait::{Death, NoAnswer, Stopped};
