//! Hazards as a user gets them, and the findings that the checks word them from.

mod render;
mod source;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::program::Site;

pub use render::Setting;
pub use source::{name as region_name, short_path};

/// A kind of thing that a kernel can do, for which no device promises a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HazardKind {
    /// Two units touch one cell, one writes, they are not both atomic, and nothing orders them.
    DataRace,
    /// An access leaves its buffer, slice or array, or a store lands in a pitched buffer's gap.
    OutOfBounds,
    /// A value that nothing wrote decides a branch or an address, or is left in an output.
    Uninitialised,
    /// Only some of the units that must reach a barrier or a plane's operation do.
    DivergentBarrier,
    /// Every unit waits.
    Deadlock,
    /// An access breaks the device's rule of alignment.
    Misaligned,
}

impl HazardKind {
    /// Its name in reports and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::DataRace => "data-race",
            Self::OutOfBounds => "out-of-bounds",
            Self::Uninitialised => "uninitialised",
            Self::DivergentBarrier => "divergent-barrier",
            Self::Deadlock => "deadlock",
            Self::Misaligned => "misaligned",
        }
    }
}

impl fmt::Display for HazardKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A position in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The file's path, as the compiler was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Something that a kernel did, for which no device promises a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hazard {
    /// Its kind.
    pub kind: HazardKind,
    /// What happened, in one line.
    pub message: String,
    /// Where it happened, and then where the other access or the value's origin is. Each is the
    /// innermost call that is not in a dependency. A kernel without debug locations has none.
    pub places: Vec<Place>,
    /// The kernel's name.
    #[serde(default)]
    pub kernel: String,
    #[serde(default)]
    report: String,
}

impl Hazard {
    /// The whole report, as rustc would lay it out, without colour.
    pub fn render(&self) -> String {
        if self.report.is_empty() {
            return format!("error[{}]: {}\n", self.kind, self.message);
        }
        self.report.clone()
    }

    /// Removes a folder from the start of each path.
    pub(crate) fn cut_from_paths(&mut self, folder: &str) {
        self.report = self.report.replace(folder, "");
        for place in &mut self.places {
            place.file = place.file.replace(folder, "");
        }
    }
}

/// Whether a finding makes a kernel wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Hazard,
    /// It looks like a hazard, but does no harm on this device.
    Note,
}

/// What a check found, before its sites are looked up.
#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: HazardKind,
    pub severity: Severity,
    pub message: String,
    /// The sites to show, each with its label. The one where it happened is first.
    pub marks: Vec<(Site, String)>,
    pub help: Option<String>,
}
