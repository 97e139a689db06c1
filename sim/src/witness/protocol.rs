//! What the command and a test's process tell each other.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::report::{Hazard, HazardKind, Place};

/// The environment variable that names the shared folder.
pub const FOLDER_VARIABLE: &str = "TILECHECK_RUN_FOLDER";

/// The file that holds the [`Settings`], as JSON.
pub const SETTINGS_FILE: &str = "settings.json";

/// The extension of a process's log, which has an [`Event`] on each line, as JSON.
pub const LOG_EXTENSION: &str = "events";

/// What the command tells the tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The hazards that fail no test.
    pub allowances: Vec<Allowance>,
    /// The folder under which the build saw the file system. It is cut from the paths in reports.
    pub mirror: PathBuf,
}

/// Hazards that a project accepts: those of one kind that meet each condition that is given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    /// Their kind.
    pub hazard: HazardKind,
    /// The kernel's name, or its start and then `*`.
    pub kernel: Option<String>,
    /// The end of the path of one of their places, with or without `:LINE`.
    pub at: Option<String>,
    /// Why they do no harm.
    pub reason: String,
}

impl Allowance {
    /// Whether a hazard is one of them.
    pub fn covers(&self, hazard: &Hazard) -> bool {
        let is_in_kernel = |pattern: &str| match pattern.strip_suffix('*') {
            Some(start) => hazard.kernel.starts_with(start),
            None => hazard.kernel == pattern,
        };
        let is_at = |at: &str| hazard.places.iter().any(|place| names(at, place));
        self.hazard == hazard.kind
            && self.kernel.as_deref().is_none_or(is_in_kernel)
            && self.at.as_deref().is_none_or(is_at)
    }
}

fn names(at: &str, place: &Place) -> bool {
    let file = at.strip_suffix(&format!(":{}", place.line)).unwrap_or(at);
    Path::new(&place.file).ends_with(file)
}

/// Something that happened in a test's process. CubeCL gives each thread a stream, and passes it
/// on to the threads that work for it, so a stream stands for a test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Event {
    /// The stream is this test's.
    Named { stream: u64, test: String },
    /// A kernel ran to its end.
    Ran { stream: u64 },
    /// A kernel was refused, or was stopped before its end.
    Failed { stream: u64, reason: String },
    /// A kernel had a hazard. `allowance` is the index of the first that covers it.
    Found { stream: u64, hazard: Hazard, allowance: Option<usize> },
}
