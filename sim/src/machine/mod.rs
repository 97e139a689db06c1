//! The machine, which runs a program a plane at a time and tells the checks what it does.
//!
//! A plane is a position in the code, a stack of sets of active lanes, and its registers. It runs
//! until it must wait or its turn ends, so no threads are needed and a run repeats exactly.

mod access;
mod barrier;
mod bulk;
mod collective;
mod cube;
mod lanewise;
mod launch;
mod matrix;
mod random;
mod registers;
mod schedule;
mod state;
mod step;
mod tensor_map;
mod turn;

pub use launch::{Binding, Launch};
pub use schedule::run;
