//! Launches kernels on named, guarded buffers, and says what they left behind.
//!
//! A launch is a list of [`BufferSpec`]s and some host code: any number of inputs, outputs and
//! workspaces. Nothing here knows of cases, or of what the right output is.

mod batch;
mod buffer;
mod halt;
mod memory;
mod progress;
mod result;
mod slot;
mod spec;

pub use batch::{Batch, Launchable, TOO_LARGE};
pub use buffer::Buffer;
pub use halt::Halt;
pub use progress::{Activity, Progress, Watch};
pub use result::{Change, Effort, Finished, Launched};
pub use slot::load;
pub use spec::{BufferSpec, Cells, Purpose, row_major};

pub use crate::failure::Panic;
