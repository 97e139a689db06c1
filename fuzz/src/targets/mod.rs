//! The fuzz targets. Each is a function of bytes, so that `cargo test` can replay the corpus.

pub mod case_files;
pub mod input;
pub mod laws;
pub mod partitioning;
pub mod schedules;
pub mod validation;

use tilecheck_interp::model::Case;

/// A target: it gives whether its input got past validation, or what is wrong, as a case file.
pub type Check = fn(&[u8]) -> Result<bool, String>;

/// Fails with `case`, under a comment, unless a claim holds.
fn claim(holds: bool, case: &Case, what: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("# {}\n{case}", what().replace('\n', " "))) }
}
