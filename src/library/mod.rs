//! Checks a user's own kernel from a plain `#[test]`.

mod launch;
mod outcome;
pub mod problem;
mod regression;
mod rerun;
pub mod strategy;
mod tree;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use launch::{Declined, Launch};
pub use outcome::{Counterexample, Outcome};
use problem::Problem;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tilecheck_interp::model::{Type, UnknownName};
use tilecheck_interp::{CaseFile, Invalid, Plan};
use tilecheck_kernels::{Backend, Kernel, OpenError};

use crate::judge::{Judgement, Options, Oracle, Subject};
use crate::output::WriteError;
use crate::probe::Probe;
use crate::saved;
use crate::worker::{self, Service, Spawn, Worker};
use regression::{Regressions, ReplayError};

/// Problems for each read-back.
const CHUNK: u64 = 8;
/// Names a backend for every check that names none.
const BACKEND: &str = "TILECHECK_BACKEND";

#[derive(Debug, thiserror::Error)]
enum CheckError {
    #[error("no device: {0}")]
    Open(#[from] OpenError),
    #[error("{BACKEND} names the unknown backend {0}")]
    Backend(#[from] UnknownName),
    #[error("the strategy gave no problem: {0}")]
    Strategy(proptest::test_runner::Reason),
    #[error("the problem {0} is invalid: {1}")]
    Invalid(String, Invalid),
    #[error("a problem cannot be written as JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// Checks a kernel on problems drawn from a strategy.
///
/// The kernel runs in a worker process, which is this test run again, so a crash or a hang is a
/// verdict like any other. Call it on the test's own thread, and keep what comes before it in the
/// test free of side effects. A failure is saved, shrunk and explained; later runs replay it first.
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
    cases: u64,
    seed: u64,
    backend: Option<Backend>,
    timeout: Duration,
    shrink_time: Duration,
    folder: PathBuf,
    name: Option<String>,
}

impl<S: Strategy<Value: Problem>> Check<S> {
    /// A check of 256 problems from `strategy`, with seed 0.
    pub fn new(strategy: S) -> Self {
        let folder = std::env::var_os("CARGO_MANIFEST_DIR")
            .map(PathBuf::from)
            .unwrap_or_default()
            .join("tilecheck-regressions");
        let minute = Duration::from_secs(60);
        Self {
            strategy,
            cases: 256,
            seed: 0,
            backend: None,
            timeout: 2 * minute,
            shrink_time: minute,
            folder,
            name: None,
        }
    }

    /// Draws this many problems.
    pub fn cases(self, cases: u64) -> Self {
        Self { cases, ..self }
    }

    /// Draws them from this seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Uses this backend. The default is the one that `TILECHECK_BACKEND` names, or else every one
    /// that is linked, has a device and survives a probe.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend: Some(backend), ..self }
    }

    /// Gives a compilation or a launch this long. The default is two minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Shrinks a failure for at most this long. The default is one minute.
    pub fn shrink_time(self, shrink_time: Duration) -> Self {
        Self { shrink_time, ..self }
    }

    /// Keeps regression files here. The default is `tilecheck-regressions` in the package.
    pub fn regressions(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Names its regression files. The default is the test's name, and the check's number in it.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Checks the kernel that `launch` launches.
    ///
    /// # Panics
    /// With the explained report, unless the check [passed](Outcome::passed).
    #[track_caller]
    pub fn run(self, launch: impl Fn(&S::Value, &Launch) -> Result<(), Declined>) {
        let outcome = self.outcome(launch);
        assert!(outcome.passed(), "tilecheck: {outcome}");
    }

    /// As [`Self::run`], but gives the outcome and does not panic.
    #[must_use]
    pub fn outcome(self, launch: impl Fn(&S::Value, &Launch) -> Result<(), Declined>) -> Outcome {
        self.conduct(false, &launch::ClosureService(&launch))
    }

    /// Checks a kernel that stands in for tilecheck's own. It serves tilecheck's tests.
    #[doc(hidden)]
    pub fn outcome_of(self, kernel: &dyn Kernel) -> Outcome {
        self.conduct(true, &launch::KernelService(kernel))
    }

    fn conduct(&self, own: bool, service: &impl Service) -> Outcome {
        match rerun::role() {
            rerun::Role::Worker => worker::serve(service),
            rerun::Role::Repeat(outcome) => *outcome,
            rerun::Role::Parent(spawn, number) => {
                let test = rerun::test_name().unwrap_or("main".into());
                let name = self.name.clone().unwrap_or(if number == 0 {
                    test
                } else {
                    format!("{test}-{}", number + 1)
                });
                let mut outcome = Outcome::default();
                let ended = self.on_each_device(
                    &spawn,
                    own,
                    &Regressions::new(&self.folder, &name),
                    &mut outcome,
                );
                outcome.error = ended.err().map(|error| error.to_string());
                rerun::remember(&outcome);
                outcome
            }
        }
    }

    fn on_each_device(
        &self,
        spawn: &Spawn,
        own: bool,
        files: &Regressions,
        outcome: &mut Outcome,
    ) -> Result<(), CheckError> {
        let named = self
            .backend
            .map(Ok)
            .or_else(|| Some(std::env::var(BACKEND).ok()?.trim().parse()))
            .transpose()?;
        let mut missing = OpenError::NotLinked(Backend::Wgsl);
        for backend in named.map_or_else(|| Backend::linked().collect(), |backend| vec![backend]) {
            match Worker::open(spawn.clone(), backend, self.timeout) {
                Ok(mut worker) if outcome.failure.is_none() => {
                    // A driver that cannot run a probe would get any kernel blamed.
                    if named.is_none() && !worker.probe(|probe| probe == Probe::Float(Type::F32)) {
                        let why = format!("{} crashes on tilecheck's own probe", worker.info);
                        outcome.reasons.insert(why.clone(), self.cases);
                        missing = OpenError::Driver(why);
                        continue;
                    }
                    outcome.devices.push(worker.info.to_string());
                    Search { worker, own, files, outcome }.run(self)?;
                }
                Ok(_) => break,
                Err(error) => missing = error,
            }
        }
        if outcome.devices.is_empty() { Err(missing.into()) } else { Ok(()) }
    }
}

/// A check on one device.
struct Search<'a> {
    worker: Worker,
    own: bool,
    files: &'a Regressions,
    outcome: &'a mut Outcome,
}

fn subject(problem: &impl Problem) -> Result<Subject, CheckError> {
    let case = problem.case();
    Plan::new(&case).map_err(|invalid| CheckError::Invalid(format!("{problem:?}"), invalid))?;
    Ok(Subject {
        oracle: Oracle::for_users_kernel(&case),
        case,
        problem: serde_json::to_value(problem)?,
    })
}

impl Search<'_> {
    /// Only a stated schedule is held to a device's roundings, so only that needs most probes.
    fn check(&mut self, subjects: &[Subject], explains: bool) -> Vec<Judgement> {
        let plans: Vec<_> = subjects.iter().filter_map(|each| Plan::new(&each.case).ok()).collect();
        self.worker.probe(|probe| {
            let applies = |plan: &&Plan| !plan.is_plain() || probe == Probe::LoopLimit;
            plans.iter().filter(applies).any(|plan| probe.bears_on(plan))
        });
        let with_oracle =
            |subject: &Subject| Subject { oracle: self.oracle(subject), ..subject.clone() };
        let subjects: Vec<_> = subjects.iter().map(with_oracle).collect();
        self.worker.check(&subjects, Options { explains, ..Options::default() }).unwrap_or_default()
    }

    fn oracle(&self, subject: &Subject) -> Oracle {
        if self.own { Oracle::Dsl } else { subject.oracle }
    }

    /// Counts judgements up to the first failure, and gives its place.
    fn count(&mut self, judgements: &[Judgement]) -> Option<usize> {
        judgements.iter().position(|judgement| {
            *self.outcome.verdicts.entry(judgement.verdict).or_default() += 1;
            let reason = judgement.reason.iter().filter(|_| !judgement.verdict.is_failure());
            reason.for_each(|reason| *self.outcome.reasons.entry(reason.clone()).or_default() += 1);
            judgement.is_new_failure()
        })
    }

    fn run<S: Strategy<Value: Problem>>(&mut self, check: &Check<S>) -> Result<(), CheckError> {
        for (path, subject) in self.files.read::<S::Value>()? {
            let mut judgements = self.check(std::slice::from_ref(&subject), true);
            if self.count(&judgements).is_some() {
                self.fail(
                    &<S::Value as serde::Deserialize>::deserialize(&subject.problem)?,
                    subject.case,
                    judgements.remove(0),
                    Some(path),
                );
                return Ok(());
            }
        }
        let mut runner = TestRunner::new(Config {
            rng_seed: RngSeed::Fixed(check.seed),
            failure_persistence: None,
            ..Config::default()
        });
        for first in (0..check.cases).step_by(CHUNK as usize) {
            let trees = (first..check.cases.min(first + CHUNK))
                .map(|_| check.strategy.new_tree(&mut runner));
            let mut trees: Vec<_> =
                trees.collect::<Result<_, _>>().map_err(CheckError::Strategy)?;
            let subjects: Vec<_> =
                trees.iter().map(|tree| subject(&tree.current())).collect::<Result<_, _>>()?;
            let mut judgements = self.check(&subjects, false);
            if let Some(failed) = self.count(&judgements) {
                return self.shrink(
                    trees.remove(failed),
                    judgements.remove(failed),
                    check.shrink_time,
                );
            }
        }
        Ok(())
    }

    fn save(&self, subject: &Subject, judgement: &Judgement) -> Result<PathBuf, WriteError> {
        self.files.write(
            subject,
            &saved::text(&subject.case, judgement, &self.worker.info, None, self.oracle(subject)),
        )
    }

    /// Saves a failure at once, and replaces the file when a smaller one is safely written.
    fn shrink(
        &mut self,
        mut tree: impl ValueTree<Value: Problem>,
        mut judgement: Judgement,
        budget: Duration,
    ) -> Result<(), CheckError> {
        let (start, mut smallest) = (Instant::now(), tree.current());
        let first = self.save(&subject(&smallest)?, &judgement);
        let mut moved = tree.simplify();
        while moved && start.elapsed() < budget {
            let tried = subject(&tree.current())
                .ok()
                .and_then(|subject| self.check(&[subject], false).pop());
            moved = match tried
                .filter(|tried| tried.is_new_failure() && tried.verdict == judgement.verdict)
            {
                Some(failed) => {
                    (smallest, judgement) = (tree.current(), failed);
                    tree.simplify()
                }
                None => tree.complicate(),
            };
        }
        let subject = subject(&smallest)?;
        if judgement.mismatch.is_some() {
            judgement = self
                .check(std::slice::from_ref(&subject), true)
                .pop()
                .filter(Judgement::is_new_failure)
                .unwrap_or(judgement);
        }
        let last = self.save(&subject, &judgement);
        self.fail(
            &smallest,
            subject.case,
            judgement,
            last.as_ref().or(first.as_ref()).ok().cloned(),
        );
        if let (Ok(first), Ok(last)) = (&first, &last)
            && first != last
        {
            drop(std::fs::remove_file(first));
        }
        Ok(last.map(drop)?)
    }

    fn fail(
        &mut self,
        problem: &impl Problem,
        case: tilecheck_interp::model::Case,
        judgement: Judgement,
        file: Option<PathBuf>,
    ) {
        let lint = Some(&case)
            .filter(|_| !judgement.diagnoses.is_empty())
            .and_then(|case| crate::lint_report(&CaseFile::of(case)).ok());
        let problem = format!("{problem:?}").chars().take(2000).collect();
        self.outcome.failure =
            Some(Counterexample { problem, case, judgement, file, lint: lint.unwrap_or_default() });
    }
}
