//! The simulator as a CubeCL runtime: a server behind an ordinary client.
//!
//! Streams are ignored, since each launch has ended before the server takes its next task.

mod device;
mod engine;
mod heap;
mod journal;
mod server;
mod simulator;
mod storage;

pub use device::{SimDevice, SimRuntime};
pub use server::SimServer;
pub use simulator::Simulator;
