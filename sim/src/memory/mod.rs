//! Simulated memory: bytes, what is known about each, and pointers into them.

mod declaration;
mod pointer;
mod storage;

pub use declaration::{Content, Declaration};
pub use pointer::Pointer;
pub use storage::{Storage, state};
