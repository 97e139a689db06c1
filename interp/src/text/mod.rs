//! The case file: one TOML document that drives the interpreter and every backend.
//!
//! `read`, `operand` and `tables` take its keys, `syntax` and `chain` the small languages inside its
//! strings, and `print` writes it. Each part's place in the text is kept, so that a report can
//! point there.

mod chain;
mod cursor;
mod edit;
mod error;
mod file;
pub mod npy;
mod operand;
mod print;
mod read;
mod syntax;
mod tables;
mod value;

pub use edit::restate;
pub use error::{Cause, FileError};
pub use file::CaseFile;
