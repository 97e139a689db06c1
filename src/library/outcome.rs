//! How a check of a user's kernel ended, as data and in words.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tilecheck_interp::model::Case;
use tilecheck_kernels::Backend;

use crate::judge::{Comparison, Judgement, Verdict};
use crate::report;

/// The most reasons for not checking a problem that are shown for one backend.
const SHOWN_REASONS: usize = 5;

/// The result of a [`Check`](super::Check). Its `Display` is the explained report.
///
/// `C` is the type of a failure's [`case`](Counterexample::case).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome<C = Case> {
    /// Each device that was used, in words.
    pub devices: Vec<String>,
    /// How many problems ended in each verdict, over all backends, up to the first failure and
    /// with it.
    pub verdicts: BTreeMap<Verdict, u64>,
    /// How many problems were not checked for each reason, over all backends.
    pub reasons: BTreeMap<String, u64>,
    /// The first failure, shrunk.
    pub failure: Option<Counterexample<C>>,
    /// Why the check could not be made, or could not save its failure.
    pub error: Option<String>,
    /// The counts of each backend that was used, in the order of use.
    #[serde(default)]
    pub backends: Vec<BackendOutcome>,
    /// The backends of this build that have no working device, each with the reason.
    #[serde(default)]
    pub unused: BTreeMap<Backend, String>,
    /// Anything else that bears on what the result means.
    #[serde(default)]
    pub notes: BTreeSet<String>,
}

/// What one backend made of a check's problems.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BackendOutcome {
    /// The backend whose problems are counted here.
    pub backend: Backend,
    /// Its device in words; for the simulator, each device that it stood in for.
    pub device: String,
    /// How many problems ended in each verdict.
    pub verdicts: BTreeMap<Verdict, u64>,
    /// How many problems were declined, unsupported or slow for each reason.
    pub reasons: BTreeMap<String, u64>,
    /// The comparisons that the problems which agreed were held to.
    pub comparisons: BTreeSet<Comparison>,
    /// Where errors are allowed, the greatest share of its allowance that any cell used, from 0 to 1.
    pub tolerance_used: Option<f64>,
}

/// A problem on which a kernel fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterexample<C = Case> {
    /// The problem's `Debug` text.
    pub problem: String,
    /// The case that the problem stands for. In a check against a reference, the problem itself.
    pub case: C,
    /// What went wrong.
    pub judgement: Judgement,
    /// The regression file that replays it.
    pub file: Option<PathBuf>,
    /// What `lint` says, if the stated schedule is itself wrong.
    pub lint: String,
    /// The device that it fails on, in words.
    #[serde(default)]
    pub device: String,
    /// Whether the failure comes and goes: the same problem also passed.
    #[serde(default)]
    pub is_flaky: bool,
    /// For a drawn problem, the environment variables under which a run draws it again.
    #[serde(default)]
    pub repeat: Option<String>,
    /// In a check against a reference, each buffer in words: its type, shape and layout, and its
    /// values if they are few.
    #[serde(default)]
    pub buffers: Vec<String>,
}

/// The rule by which a backend has checked enough: at least one problem in ten agreed.
fn is_enough(verdicts: &BTreeMap<Verdict, u64>) -> bool {
    let agreed = verdicts.get(&Verdict::Agree).copied().unwrap_or(0);
    agreed > 0 && 10 * agreed >= verdicts.values().sum()
}

impl BackendOutcome {
    pub(super) fn new(backend: Backend) -> Self {
        Self {
            backend,
            device: String::new(),
            verdicts: BTreeMap::new(),
            reasons: BTreeMap::new(),
            comparisons: BTreeSet::new(),
            tolerance_used: None,
        }
    }

    pub(super) fn count(&mut self, judgement: &Judgement, tolerance_used: Option<f64>) {
        if judgement.verdict == Verdict::Agree {
            self.comparisons.extend(judgement.comparison);
            self.tolerance_used =
                self.tolerance_used.into_iter().chain(tolerance_used).reduce(f64::max);
        }
        *self.verdicts.entry(judgement.verdict).or_default() += 1;
        if let Some(reason) = &judgement.reason
            && !judgement.verdict.is_failure()
        {
            *self.reasons.entry(reason.clone()).or_default() += 1;
        }
    }

    fn write_comparisons(&self, f: &mut Formatter<'_>, indent: &str) -> fmt::Result {
        if self.comparisons.is_empty() {
            return Ok(());
        }
        write!(f, "{indent}compared by {}", self.comparisons.iter().format(" and "))?;
        if let Some(used) = self.tolerance_used {
            write!(f, "; the worst error is {:.1}% of what is allowed", 100.0 * used)?;
        }
        writeln!(f)
    }

    /// The number of problems that were tried on the backend.
    pub fn cases(&self) -> u64 {
        self.verdicts.values().sum()
    }

    /// The number of problems on which the kernel was checked there, and was right.
    pub fn agreed(&self) -> u64 {
        self.verdicts.get(&Verdict::Agree).copied().unwrap_or(0)
    }
}

impl<C> Counterexample<C> {
    pub(super) fn new(problem: String, case: C, judgement: Judgement) -> Self {
        Self {
            problem,
            case,
            judgement,
            file: None,
            lint: String::new(),
            device: String::new(),
            is_flaky: false,
            repeat: None,
            buffers: Vec::new(),
        }
    }
}

impl Default for Outcome {
    fn default() -> Self {
        Self::empty()
    }
}

impl<C> Outcome<C> {
    pub(super) fn empty() -> Self {
        Self {
            devices: Vec::new(),
            verdicts: BTreeMap::new(),
            reasons: BTreeMap::new(),
            failure: None,
            error: None,
            backends: Vec::new(),
            unused: BTreeMap::new(),
            notes: BTreeSet::new(),
        }
    }

    /// The outcome of a check that could not be made.
    pub(super) fn of_error(error: impl Display) -> Self {
        Self { error: Some(error.to_string()), ..Self::empty() }
    }

    pub(super) fn add(&mut self, backend: BackendOutcome) {
        self.devices.push(backend.device.clone());
        for (&verdict, count) in &backend.verdicts {
            *self.verdicts.entry(verdict).or_default() += count;
        }
        for (reason, count) in &backend.reasons {
            *self.reasons.entry(reason.clone()).or_default() += count;
        }
        self.backends.push(backend);
    }

    /// The number of problems that were tried, over all backends.
    pub fn cases(&self) -> u64 {
        self.verdicts.values().sum()
    }

    /// Whether nothing failed and something was checked: on some backend, at least one problem in
    /// ten agreed.
    pub fn passed(&self) -> bool {
        let has_checked = is_enough(&self.verdicts)
            || self.backends.iter().any(|backend| is_enough(&backend.verdicts));
        self.failure.is_none() && self.error.is_none() && has_checked
    }

    fn write_counts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let plural = if self.cases() == 1 { "" } else { "s" };
        let devices = self.devices.join(" and ");
        let counts = report::counts(&self.verdicts);
        if self.backends.len() < 2 {
            writeln!(f, "{} case{plural} on {devices}: {counts}", self.cases())?;
            for backend in &self.backends {
                backend.write_comparisons(f, "")?;
            }
            return write_reasons(f, "", &self.reasons);
        }
        writeln!(f, "{} case{plural} on {} backends: {counts}", self.cases(), self.backends.len())?;
        for backend in &self.backends {
            let has_failed = backend.verdicts.keys().any(|verdict| verdict.is_failure());
            let is_scant = !has_failed && !is_enough(&backend.verdicts);
            let remark = if is_scant { "; under one problem in ten was checked here" } else { "" };
            writeln!(f, "  {}: {}{remark}", backend.device, report::counts(&backend.verdicts))?;
            backend.write_comparisons(f, "    ")?;
            write_reasons(f, "    ", &backend.reasons)?;
        }
        Ok(())
    }
}

/// Writes the commonest reasons for which problems were not checked.
fn write_reasons(
    f: &mut Formatter<'_>,
    indent: &str,
    reasons: &BTreeMap<String, u64>,
) -> fmt::Result {
    let commonest = reasons.iter().sorted_by_key(|&(_, count)| Reverse(count));
    for (reason, count) in commonest.take(SHOWN_REASONS) {
        let plural = if *count == 1 { "" } else { "s" };
        writeln!(f, "{indent}not checked, {count} time{plural}: {reason}")?;
    }
    Ok(())
}

impl<C> Display for Counterexample<C> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", report::headline(&self.judgement))?;
        writeln!(f, "  = on {}", self.problem)?;
        if !self.device.is_empty() {
            writeln!(f, "  = with {}", self.device)?;
        }
        for buffer in &self.buffers {
            writeln!(f, "  = {buffer}")?;
        }
        write!(f, "{}{}", report::details(&self.judgement), self.lint)?;
        if self.is_flaky {
            writeln!(f, "  = it comes and goes: the same problem also passed, as under a race")?;
        }
        if let Some(file) = &self.file {
            writeln!(f, "  = saved as {}, which later runs replay first", file.display())?;
        }
        if let Some(variables) = &self.repeat {
            writeln!(f, "  = to draw it again, run the test with {variables}")?;
        }
        Ok(())
    }
}

impl<C> Display for Outcome<C> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.cases() > 0 {
            self.write_counts(f)?;
        }
        for (backend, reason) in &self.unused {
            writeln!(f, "`{backend}` was not used: {reason}")?;
        }
        if let Some(failure) = &self.failure {
            write!(f, "{failure}")?;
        } else if self.error.is_none() && !self.passed() {
            writeln!(f, "too little was checked: under one problem in ten agreed")?;
        }
        for note in &self.notes {
            writeln!(f, "note: {note}")?;
        }
        match &self.error {
            Some(error) => writeln!(f, "error: {error}"),
            None => Ok(()),
        }
    }
}
