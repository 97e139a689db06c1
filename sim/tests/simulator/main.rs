//! The simulator's tests, in one binary so that CubeCL is linked once.

mod bounds;
mod divergence;
mod machine;
mod misaligned;
mod races;
mod reports;
mod rig;
mod unwritten;
mod waiting;
