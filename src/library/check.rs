//! The builder that a test calls, and its entry points.

use std::path::PathBuf;
use std::time::Duration;

use cubecl::prelude::Client;
use proptest::strategy::Strategy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tilecheck_kernels::{Backend, Device, Kernel};
use tilecheck_sim::Profile;

use super::backends;
use super::by_case::ByCase;
use super::encoding::{decode, encode};
use super::error::CheckError;
use super::examiner::Examiner;
use super::launch::{ClosureService, Declined, KernelService, Launch};
use super::outcome::Outcome;
use super::problem::Problem;
use super::reference::{self, ByReference, Problems};
use super::regression::Regressions;
use super::rerun::{self, Caller, Role};
use super::search::{self, Search};
use super::settings::Settings;
use crate::judge::Oracle;
use crate::worker::{self, Service};

/// Checks a kernel on drawn problems.
///
/// `S` is either [`Problems`], which have a reference function, or a proptest strategy for a
/// [`Problem`], which stands for a case.
///
/// The kernel runs in a worker process, which is this test run again, so a crash or a hang is a
/// verdict like any other. Keep what comes before the check in the test free of side effects. A
/// failure is saved, shrunk and explained; later runs replay it first.
///
/// ```no_run
/// use tilecheck::{Check, Declined, problem::Types, strategy};
///
/// Check::new(strategy::matmul(Types::F32)).cases(500).seed(7).run(|problem, launch| {
///     if problem.k % 4 != 0 {
///         return Err(Declined::new("k is no whole number of lines"));
///     }
///     let (lhs, rhs, out) = (launch.lhs().arg(), launch.rhs().arg(), launch.out().arg());
///     // Launch the kernel on `launch.client()` here.
///     Ok(())
/// });
/// ```
#[derive(Clone, Debug)]
#[must_use = "a check does nothing until it is run"]
pub struct Check<S> {
    strategy: S,
    settings: Settings,
}

impl<S> Check<S> {
    /// A check of 256 problems from `strategy`, with seed 0.
    pub fn new(strategy: S) -> Self {
        Self { strategy, settings: Settings::default() }
    }

    /// Draws this many problems for each backend. `TILECHECK_CASES` overrides it.
    pub fn cases(mut self, cases: u64) -> Self {
        self.settings.cases = cases;
        self
    }

    /// Draws the problems from this seed. `TILECHECK_SEED` overrides it.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Uses this backend alone, which must open and check at least one problem in ten.
    ///
    /// The default is the one that `TILECHECK_BACKEND` names, or else every one that is linked, has
    /// a device and survives a probe.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.settings.backend = Some(backend);
        self
    }

    /// Uses a runtime of your own alone, as [`Backend::Custom`]. `open` makes its client, once in
    /// each worker.
    pub fn runtime(mut self, open: fn() -> Client) -> Self {
        self.settings.runtime = Some(open);
        self.backend(Backend::Custom)
    }

    /// Makes the simulator stand in for this device alone.
    ///
    /// The default is the one that `TILECHECK_PROFILE` names; or else the real devices that the
    /// check ran on; or else every profile, with the problems dealt among them.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.settings.profile = Some(profile);
        self
    }

    /// Lets the simulator take this many steps on each problem, before it counts the problem as not
    /// checked. A step is about one instruction of one plane.
    ///
    /// By default the problems share an allowance that keeps a check to some seconds.
    pub fn simulated_steps(mut self, steps: u64) -> Self {
        self.settings.simulated_steps = Some(steps);
        self
    }

    /// Gives a compilation or a launch this long. The default is two minutes.
    ///
    /// A kernel that hangs then fails. A problem that is only slow is counted as not checked.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Shrinks a failure for at most this long. The default is one minute.
    pub fn shrink_time(mut self, shrink_time: Duration) -> Self {
        self.settings.shrink_time = shrink_time;
        self
    }

    /// Keeps regression files here. The default is `tilecheck-regressions` in the package.
    pub fn regressions(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.folder = folder.into();
        self
    }

    /// Names the check's regression files. Checks of one name share their files.
    ///
    /// The default is made of the test's name, the check's number in the test, and the binary's name.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings.name = Some(name.into());
        self
    }
}

impl<S: Strategy<Value: Problem>> Check<S> {
    /// Checks these problems before the drawn ones. One that fails is neither shrunk nor saved.
    pub fn examples(mut self, examples: impl IntoIterator<Item = S::Value>) -> Self {
        self.settings.examples.extend(examples.into_iter().map(|example| encode(&example)));
        self
    }

    /// Checks the kernel that `launch` launches. If it passes, this says on the standard error
    /// which backends were used, and how many problems each did not check.
    ///
    /// # Panics
    /// With the explained report, unless the check [passed](Outcome::passed).
    #[track_caller]
    pub fn run(self, launch: impl Fn(&S::Value, &Launch) -> Result<(), Declined>) {
        assert_passed(&self.outcome(launch));
    }

    /// As `run`, but gives the outcome, and neither reports nor panics.
    #[must_use]
    #[track_caller]
    pub fn outcome(self, launch: impl Fn(&S::Value, &Launch) -> Result<(), Declined>) -> Outcome {
        let examiner = ByCase::new(Oracle::for_users_kernel);
        conduct(
            self.settings,
            Caller::of(&launch),
            &self.strategy,
            &examiner,
            &ClosureService(&launch),
        )
    }

    /// Checks a kernel that stands in for tilecheck's own. It serves tilecheck's tests.
    #[doc(hidden)]
    #[track_caller]
    pub fn outcome_of(self, kernel: &dyn Kernel) -> Outcome {
        let examiner = ByCase::new(|_| Oracle::Dsl);
        conduct(
            self.settings,
            Caller::of(kernel),
            &self.strategy,
            &examiner,
            &KernelService(kernel),
        )
    }
}

impl<S: Strategy<Value: Serialize + DeserializeOwned>> Check<Problems<S>> {
    /// Checks these problems before the drawn ones. One that fails is neither shrunk nor saved.
    pub fn examples(mut self, examples: impl IntoIterator<Item = S::Value>) -> Self {
        self.settings.examples.extend(examples.into_iter().map(|example| encode(&example)));
        self
    }

    /// Checks the kernel that `launch` launches against the problems' reference. If it passes, this
    /// says on the standard error what each backend checked, and how much of a tolerance was used.
    ///
    /// # Panics
    /// With the explained report, unless the check [passed](Outcome::passed).
    #[track_caller]
    pub fn run(self, launch: impl Fn(&S::Value, &reference::Launch) -> Result<(), Declined>) {
        assert_passed(&self.outcome(launch));
    }

    /// As `run`, but gives the outcome, and neither reports nor panics.
    #[must_use]
    #[track_caller]
    pub fn outcome(
        self,
        launch: impl Fn(&S::Value, &reference::Launch) -> Result<(), Declined>,
    ) -> Outcome<S::Value> {
        let Self { strategy: problems, settings } = self;
        let service = problems.service(&launch);
        conduct(
            settings,
            Caller::of(&launch),
            &problems.varied(),
            &ByReference::default(),
            &service,
        )
    }
}

#[track_caller]
fn assert_passed<C>(outcome: &Outcome<C>) {
    assert!(outcome.passed(), "tilecheck: {outcome}");
    if !rerun::is_worker() {
        let thread = std::thread::current();
        search::announce(&format!("tilecheck: {}: {outcome}", thread.name().unwrap_or("a check")));
    }
}

/// Plays a check's role in this process.
fn conduct<E: Examiner>(
    settings: Settings,
    caller: Caller,
    strategy: &impl Strategy<Value = E::Drawn>,
    examiner: &E,
    service: &impl Service,
) -> Outcome<E::Case> {
    let parent = match rerun::role(caller, settings.name.as_deref()) {
        Err(ambiguity) => return Outcome::of_error(ambiguity),
        Ok(Role::Worker) => {
            if let Some(open) = settings.runtime {
                Device::provide(open);
            }
            worker::serve(service)
        }
        Ok(Role::Repeat(outcome)) => return decode(&outcome).unwrap_or_else(Outcome::of_error),
        Ok(Role::Parent(parent)) => parent,
    };
    let mut outcome = Outcome::empty();
    let search = || -> Result<(), CheckError> {
        if let Some(ambiguity) = parent.ambiguity {
            return Err(ambiguity.into());
        }
        let settings = &settings.in_environment()?;
        let search = Search {
            examiner,
            strategy,
            settings,
            files: Regressions::new(settings, &parent.default_name, caller.site, E::EXTENSION),
            command: &parent.command,
            name: settings.name.as_deref().unwrap_or(&parent.default_name),
        };
        backends::search_each(&search, &parent.spawn, &mut outcome)
    };
    if let Err(error) = search() {
        outcome.error = Some(error.to_string());
    }
    parent.finish(encode(&outcome).unwrap_or_default());
    outcome
}
