//! How a check of a user's kernel ended.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::Case;

use crate::judge::{Judgement, Verdict};
use crate::report;

/// The result of a [`Check`](super::Check). Its `Display` is the explained report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Each device that was used, in words.
    pub devices: Vec<String>,
    /// The problems that were tried, up to the first failure and with it.
    pub verdicts: BTreeMap<Verdict, u64>,
    /// The reasons for which problems were declined or unsupported.
    pub reasons: BTreeMap<String, u64>,
    /// The first failure, shrunk.
    pub failure: Option<Counterexample>,
    /// Why the check could not be made, or could not save its failure.
    pub error: Option<String>,
}

/// A problem on which a kernel fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// The problem's `Debug` text.
    pub problem: String,
    /// Its case.
    pub case: Case,
    /// What went wrong.
    pub judgement: Judgement,
    /// The regression file that replays it.
    pub file: Option<PathBuf>,
    /// What `lint` says, if the stated schedule is itself wrong.
    pub lint: String,
}

impl Outcome {
    /// The number of problems that were tried.
    pub fn cases(&self) -> u64 {
        self.verdicts.values().sum()
    }

    /// Whether nothing failed and something was checked: at least one problem in ten agreed.
    pub fn passed(&self) -> bool {
        let agreed = self.verdicts.get(&Verdict::Agree).copied().unwrap_or(0);
        self.failure.is_none() && self.error.is_none() && agreed > 0 && 10 * agreed >= self.cases()
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(
            f,
            "{} case{} on {}: {}",
            self.cases(),
            if self.cases() == 1 { "" } else { "s" },
            self.devices.join(" and "),
            report::counts(&self.verdicts)
        )?;
        self.reasons
            .iter()
            .take(5)
            .try_for_each(|(reason, cases)| writeln!(f, "not checked, {cases} times: {reason}"))?;
        if let Some(Counterexample { problem, judgement, file, lint, .. }) = &self.failure {
            write!(
                f,
                "{}\n  = on {problem}\n{}{lint}",
                report::headline(judgement),
                report::details(judgement)
            )?;
            file.iter().try_for_each(|file| {
                writeln!(f, "  = saved as {}, which later runs replay first", file.display())
            })?;
        } else if self.error.is_none() && !self.passed() {
            writeln!(f, "too little was checked: under one problem in ten agreed")?;
        }
        self.error.iter().try_for_each(|error| writeln!(f, "error: {error}"))
    }
}
