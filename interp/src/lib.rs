//! A reference interpreter for CubeCL's tile DSL.
//!
//! It runs the DSL's Projection and Partitioning semantics on the host, cell by cell, and shares
//! no code with CubeCL.

pub mod model;
