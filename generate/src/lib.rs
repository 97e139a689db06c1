//! Draws and shrinks cases of CubeCL's tile DSL. It serves tilecheck, and is no stable interface.
//!
//! Cases are drawn in two tiers: a [`DrawnKernel`], and then many launches of it. Compiling costs
//! hundreds of launches, so a kernel passes most of its extents and coefficients at launch. Each
//! feature is chosen apart from the others, so that all of them cross. A draw is repeated until it
//! meets its author's [obligations](obligation) and the DSL is predicted to accept it.

mod aim;
mod buffers;
mod draw;
mod dynamic;
mod family;
pub mod feature;
mod feature_set;
mod frame;
mod kernel;
mod launch;
pub mod law;
mod lines;
mod mutate;
pub mod obligation;
mod operands;
mod options;
mod pages;
mod quantised;
mod renumber;
mod roles;
mod schedule;
pub mod shrink;
mod sketch;
mod staging;
mod target;

pub use aim::{Aim, Route};
pub use draw::Draw;
pub use family::Family;
pub use feature_set::FeatureSet;
pub use kernel::{DrawnKernel, Tier, sample};
pub use mutate::mutate;
pub use target::Target;
