#![doc = include_str!("../../docs/library-runtimes.md")]

use std::path::PathBuf;
use std::time::Duration;

use cubecl::prelude::Client;
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use tilecheck_kernels::{Backend, Device, General};

use super::error::CheckError;
use super::rerun::{self, Caller, Parent, Role};
use super::search;
use super::settings::Settings;
use crate::family::Family;
use crate::sweep::{self, GeneralService, Scope, Shard, Swept};
use crate::worker::{self, Worker};

/// The cases of a sweep that does not state their number.
const USUAL_CASES: u64 = 1000;

/// Runs tilecheck's sweep of the tile DSL on a runtime of your own, from a plain `#[test]`.
///
/// Its workers are the test run again, as a [`Check`](crate::Check)'s are.
#[derive(Clone, Debug)]
#[must_use = "a sweep does nothing until it is run"]
pub struct Sweep {
    open: fn() -> Client,
    family: Option<Family>,
    jobs: usize,
    settings: Settings,
}

/// How a [`Sweep`] ended. Its `Display` is the report.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SweepOutcome {
    /// Whether nothing failed that no finding accounts for, and nothing was left unchecked.
    pub passed: bool,
    /// The report, as `tilecheck sweep` prints it.
    pub report: String,
    /// The report as JSON, which `tilecheck merge` reads. It is empty if the sweep did not start.
    pub json: String,
}

impl std::fmt::Display for SweepOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.report)
    }
}

impl SweepOutcome {
    fn of_error(error: impl std::fmt::Display) -> Self {
        Self { passed: false, report: format!("error: {error}\n"), json: String::new() }
    }
}

impl Sweep {
    /// A sweep of 1,000 cases, with seed 0, on the client that `open` makes. It is called once in
    /// each worker, and may panic if there is no device.
    pub fn new(open: fn() -> Client) -> Self {
        let mut settings = Settings { cases: USUAL_CASES, ..Settings::default() };
        settings.folder.set_file_name("tilecheck-failures");
        Self { open, family: None, jobs: 1, settings }
    }

    /// Draws this many cases. `TILECHECK_CASES` overrides it.
    pub fn cases(mut self, cases: u64) -> Self {
        self.settings.cases = cases;
        self
    }

    /// Draws the cases from this seed. `TILECHECK_SEED` overrides it.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Draws only this family of kernels. The default is every one that the device can run.
    pub fn family(self, family: Family) -> Self {
        Self { family: Some(family), ..self }
    }

    /// Runs this many workers at once. The default is one.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs: jobs.max(1), ..self }
    }

    /// Gives a compilation or a launch this long. The default is two minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Shrinks the first failure of each kind for at most this long. The default is one minute.
    pub fn shrink_time(mut self, shrink_time: Duration) -> Self {
        self.settings.shrink_time = shrink_time;
        self
    }

    /// Saves failing cases here. The default is `tilecheck-failures` in the package.
    pub fn failures(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.folder = folder.into();
        self
    }

    /// Sweeps, and writes the report to the standard error.
    ///
    /// # Panics
    /// With the report, unless the sweep [passed](SweepOutcome::passed).
    #[track_caller]
    pub fn run(self) {
        let outcome = self.outcome();
        assert!(outcome.passed, "tilecheck: {outcome}");
        if !rerun::is_worker() {
            search::announce(&outcome.report);
        }
    }

    /// As [`Self::run`], but gives the outcome, and neither reports nor panics.
    #[must_use]
    #[track_caller]
    pub fn outcome(self) -> SweepOutcome {
        match rerun::role(Caller::of(&self.open), None) {
            Err(ambiguity) => SweepOutcome::of_error(ambiguity),
            Ok(Role::Worker) => {
                Device::provide(self.open);
                worker::serve(&GeneralService(General))
            }
            Ok(Role::Repeat(outcome)) => {
                serde_json::from_value(outcome).unwrap_or_else(SweepOutcome::of_error)
            }
            Ok(Role::Parent(parent)) => {
                let outcome = self.sweep(&parent).unwrap_or_else(SweepOutcome::of_error);
                parent.finish(serde_json::to_value(&outcome).unwrap_or_default());
                outcome
            }
        }
    }

    fn sweep(self, parent: &Parent) -> Result<SweepOutcome, CheckError> {
        if let Some(ambiguity) = parent.ambiguity {
            return Err(ambiguity.into());
        }
        let settings = self.settings.in_environment()?;
        let worker = Worker::open(parent.spawn.clone(), Backend::Custom, settings.timeout)
            .map_err(|error| CheckError::Open(Backend::Custom, error))?;
        let sweep = sweep::Sweep {
            seed: settings.seed,
            family: self.family.map(Family::drawn),
            settings: sweep::Settings { cases: Some(settings.cases), ..Default::default() },
            profile: Default::default(),
            shard: Shard { index: 1, of: 1 },
            jobs: self.jobs,
            folder: settings.folder,
            shrinks: 1,
            shrink_time: settings.shrink_time,
        };
        let Swept { summary, write_error } = sweep.run(worker, &ProgressBar::hidden());
        let report = format!("{summary}{}", summary.conclusion(Scope::Whole));
        let mut report = anstream::adapter::strip_str(&report).to_string();
        if let Some(error) = &write_error {
            report += &format!("error: {error}\n");
        }
        let is_whole = summary.gaps(Scope::Whole).is_empty() && write_error.is_none();
        let json = serde_json::to_string(&summary).unwrap_or_default();
        Ok(SweepOutcome { passed: is_whole && summary.new_failures() == 0, report, json })
    }
}
