//! What `cargo tilecheck test` links into a project's tests, in place of CubeCL's runtimes.
//!
//! The command and the tests' processes share a folder. The command leaves its [`Settings`] there,
//! and each process leaves a log of [`Event`]s.

mod runtime;

pub use crate::witness::protocol::{
    Allowance, Event, FOLDER_VARIABLE, LOG_EXTENSION, SETTINGS_FILE, Settings,
};
pub use crate::witness::report_to;
pub use runtime::StandIn;

pub use crate::report::short_path;

/// This crate's `src` folder, which the command builds against the project's own CubeCL.
#[cfg(feature = "source")]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
