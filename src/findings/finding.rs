//! What is recorded about one finding.

use std::fmt;

use super::fixes::{Fix, fixes};
use super::sign::Sign;

/// One cause of failures.
#[derive(Debug)]
pub struct Finding {
    /// Its name, which is also its folder's.
    pub name: &'static str,
    /// The names of findings that proved to have the same cause. Saved reports hold them, and each
    /// has a folder with a further case.
    pub aliases: &'static [&'static str],
    /// What goes wrong, in a sentence with no capital and no full stop.
    pub summary: &'static str,
    /// Whose fault it is.
    pub class: Class,
    /// The line at fault or, for a misuse, the line that states the rule. A path with no crate
    /// before it is in cubecl-tile's `src`.
    pub source: &'static str,
    /// The backends that have shown it.
    pub seen_on: &'static str,
    /// Whether a published kernel can run into it.
    pub reach: Reach,
    pub(super) effect: Effect,
    pub(super) case: Option<&'static str>,
    pub(super) signs: &'static [Sign],
}

impl Finding {
    /// What its own case does to a launch.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Its case file, if `tilecheck check` can show it. The others have only a standalone test.
    pub fn case_text(&self) -> Option<&'static str> {
        self.case
    }

    /// The report on its `fix.patch`, if it has one.
    pub fn fix(&self) -> Option<&'static Fix> {
        fixes().find(|fix| fix.finding == self.name)
    }

    /// A line for a report that says whose fault a failure is, and why.
    pub fn blame(&self) -> String {
        let whose = match self.class {
            Class::Defect => "this is upstream's fault",
            Class::MissingRefusal => "upstream should refuse this case, and does not",
            Class::Misuse => "this case breaks a rule that upstream states",
            Class::OtherProject => "this is the fault of a compiler or a driver under CubeCL",
            Class::Unconfirmed => "this has been seen before, and its cause is not proved",
            Class::UpstreamTest => "this is a fault of one of upstream's tests",
        };
        format!("{whose}: {}", self.summary)
    }
}

/// Whose fault a finding is. The classes are model-labelled, from upstream's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// CubeCL, cubek or Burn is wrong on a use that it documents or tests.
    Defect,
    /// CubeCL, cubek or Burn cannot serve a use, and neither refuses nor forbids it.
    MissingRefusal,
    /// The case breaks a rule that upstream states.
    Misuse,
    /// A project that CubeCL builds on is at fault.
    OtherProject,
    /// The symptom is real, and the cause is only inferred.
    Unconfirmed,
    /// One of upstream's own tests has a faulty kernel.
    UpstreamTest,
}

impl Class {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Defect => "defect",
            Self::MissingRefusal => "missing-refusal",
            Self::Misuse => "misuse",
            Self::OtherProject => "other-project",
            Self::Unconfirmed => "unconfirmed",
            Self::UpstreamTest => "upstream-test",
        }
    }

    /// Whether it counts as a defect of CubeCL, cubek or Burn.
    pub fn is_counted(self) -> bool {
        match self {
            Self::Defect | Self::MissingRefusal => true,
            Self::Misuse | Self::OtherProject | Self::Unconfirmed | Self::UpstreamTest => false,
        }
    }

    /// Whether the case's author must change it whatever upstream does, so that a report should
    /// give the mistake first and the finding after it.
    pub fn leads_with_the_mistake(self) -> bool {
        match self {
            Self::MissingRefusal | Self::Misuse => true,
            Self::Defect | Self::OtherProject | Self::Unconfirmed | Self::UpstreamTest => false,
        }
    }
}

/// What a finding's own case does to a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The launch ends, and some value is wrong.
    WrongValue,
    /// A compiler or a driver fails, or takes minutes, or the kernel never ends.
    Crash,
    /// Upstream's host code panics.
    Panic,
}

impl Effect {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::WrongValue => "wrong value",
            Self::Crash => "crash",
            Self::Panic => "panic",
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Whether a kernel of cubek 0.4.0-pre.1, or one written without the DSL, can run into a finding.
/// It is read off cubek's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// One can, in this way.
    Through(&'static str),
    /// A path was looked for, and none was found.
    NoPathFound,
    /// No path was looked for.
    NotTraced,
}
