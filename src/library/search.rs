//! A check on one backend: it replays the saved failures, tries the examples and draws the rest,
//! up to the first failure. That one is shrunk, explained and saved.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::slice;
use std::time::{Duration, Instant};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::devices::{Devices, Located, Origin};
use super::error::CheckError;
use super::examiner::{Examined, Examiner};
use super::outcome::{BackendOutcome, Counterexample, Outcome};
use super::regression::Regressions;
use super::settings::Settings;
use crate::judge::{Judgement, Verdict};

/// How often a failure is tried again, to see whether it comes and goes.
const REPEATS: usize = 4;
/// How often a saved failure that comes and goes is replayed.
const FLAKY_REPLAYS: usize = 16;
/// The time between two lines on a long check's progress.
const PROGRESS: Duration = Duration::from_secs(20);

/// Writes a line where it is seen even if the test passes. The harness captures only `print!`.
pub(super) fn announce(line: &str) {
    drop(std::io::stderr().write_all(format!("{}\n", line.trim_end()).as_bytes()));
}

/// What stays the same from backend to backend.
pub(super) struct Search<'a, E, S> {
    pub examiner: &'a E,
    pub strategy: &'a S,
    pub settings: &'a Settings,
    pub files: Regressions,
    /// What the user knows the check by.
    pub name: &'a str,
    /// The command that runs its test again.
    pub command: &'a str,
}

impl<E: Examiner, S: Strategy<Value = E::Drawn>> Search<'_, E, S> {
    /// Searches one backend, and adds what it finds to `outcome`.
    pub fn run(&self, devices: Devices, outcome: &mut Outcome<E::Case>) -> Result<(), CheckError> {
        let tally = BackendOutcome::new(devices.backend);
        let mut run = Run { search: self, devices, tally, outcome };
        let ended = run.until_a_failure();
        run.tally.device = run.devices.description();
        run.outcome.add(run.tally);
        ended
    }
}

/// Whether a simpler problem fails as the first did, and so probably for the same cause.
fn fails_alike(tried: &Judgement, first: &Judgement) -> bool {
    let kind = |judgement: &Judgement| judgement.hazards.first().map(|hazard| hazard.kind);
    let same_hazard = first.verdict != Verdict::Hazard || kind(tried) == kind(first);
    tried.is_new_failure() && tried.verdict == first.verdict && same_hazard
}

/// A problem on which the kernel failed.
struct Failure<E: Examiner> {
    subject: E::Subject,
    examined: Examined,
    /// The device that it failed on.
    device: usize,
    is_flaky: bool,
}

impl<E: Examiner> Failure<E> {
    fn new(subject: E::Subject, Located { examined, device }: Located) -> Self {
        Self { subject, examined, device, is_flaky: false }
    }
}

/// A search in progress.
struct Run<'a, E: Examiner, S> {
    search: &'a Search<'a, E, S>,
    devices: Devices,
    tally: BackendOutcome,
    outcome: &'a mut Outcome<E::Case>,
}

impl<E: Examiner, S: Strategy<Value = E::Drawn>> Run<'_, E, S> {
    fn until_a_failure(&mut self) -> Result<(), CheckError> {
        let Search { examiner, settings, files, .. } = self.search;
        for path in files.list() {
            self.replay(&path)?;
            if self.outcome.failure.is_some() {
                return Ok(());
            }
        }
        for example in &settings.examples {
            let subject = examiner.example(&example.clone()?)?;
            if let Some(mut failure) = self.try_given(subject, 1)? {
                self.study(&mut failure)?;
                return self.report(&failure).map(drop);
            }
        }
        self.draw()
    }

    fn count(&mut self, examined: &Examined) {
        self.tally.count(&examined.judgement, examined.tolerance_used);
        self.outcome.notes.extend(examined.note.clone());
    }

    /// Checks a problem that was saved or given, up to `tries` times. It counts once.
    fn try_given(
        &mut self,
        subject: E::Subject,
        tries: usize,
    ) -> Result<Option<Failure<E>>, CheckError> {
        let subjects = slice::from_ref(&subject);
        let mut tried = 0;
        let result = loop {
            let result =
                self.devices.examine(self.search.examiner, subjects, Origin::Given)?.remove(0);
            tried += 1;
            if tried == tries || result.examined.judgement.verdict != Verdict::Agree {
                break result;
            }
        };
        self.count(&result.examined);
        if !result.examined.judgement.is_new_failure() {
            return Ok(None);
        }
        Ok(Some(Failure { is_flaky: tried > 1, ..Failure::new(subject, result) }))
    }

    fn replay(&mut self, path: &Path) -> Result<(), CheckError> {
        let tries = if Regressions::is_flaky(path) { FLAKY_REPLAYS } else { 1 };
        let subject = self.search.examiner.restore(path)?;
        let Some(mut failure) = self.try_given(subject, tries)? else { return Ok(()) };
        self.study(&mut failure)?;
        self.report(&failure)?.file = Some(path.into());
        if self.search.files.is_shared(path) {
            self.outcome.notes.insert(format!(
                "`{}` names no binary, so every test of this name replays it; if another binary's \
                 test saved it, delete it",
                path.display()
            ));
        }
        Ok(())
    }

    fn draw(&mut self) -> Result<(), CheckError> {
        let Search { examiner, strategy, settings, name, .. } = *self.search;
        let mut runner = TestRunner::new(Config {
            rng_seed: RngSeed::Fixed(settings.seed),
            failure_persistence: None,
            ..Config::default()
        });
        let batch = self.devices.batch();
        let mut last_announced = Instant::now();
        for first in (0..settings.cases).step_by(batch as usize) {
            if last_announced.elapsed() >= PROGRESS {
                let backend = self.devices.backend;
                announce(&format!("tilecheck: {name}: {first} of {} on {backend}", settings.cases));
                last_announced = Instant::now();
            }
            let mut trees = Vec::new();
            let mut subjects = Vec::new();
            for _ in 0..batch.min(settings.cases - first) {
                let tree = strategy.new_tree(&mut runner).map_err(CheckError::Strategy)?;
                subjects.push(examiner.subject(&tree.current())?);
                trees.push(tree);
            }
            let results = self.devices.examine(examiner, &subjects, Origin::Drawn(first))?;
            for (tree, subject, result) in itertools::izip!(trees, subjects, results) {
                self.count(&result.examined);
                if result.examined.judgement.is_new_failure() {
                    return self.shrink_and_save(tree, Failure::new(subject, result));
                }
            }
        }
        Ok(())
    }

    /// Saves a failure at once, and replaces the file when a smaller one is safely written.
    fn shrink_and_save(
        &mut self,
        tree: S::Tree,
        mut failure: Failure<E>,
    ) -> Result<(), CheckError> {
        let older_files = self.search.files.list();
        let first_file = self.save(&failure).unwrap_or(None);
        self.shrink(tree, &mut failure)?;
        self.study(&mut failure)?;
        let last_file = self.save(&failure);

        let repeat = self.search.settings.as_variables();
        let counterexample = self.report(&failure)?;
        counterexample.repeat = Some(repeat);
        counterexample.file.clone_from(&first_file);
        counterexample.file = last_file?;
        if let Some(first_file) = first_file
            && counterexample.file.as_ref() != Some(&first_file)
            && !older_files.contains(&first_file)
        {
            drop(std::fs::remove_file(first_file));
        }
        Ok(())
    }

    fn save(&mut self, failure: &Failure<E>) -> Result<Option<PathBuf>, CheckError> {
        let Search { examiner, files, command, .. } = self.search;
        let device = &self.devices.worker(failure.device)?.info;
        let text = examiner.file_text(&failure.subject, &failure.examined, device, command);
        if failure.is_flaky {
            Ok(files.write_flaky(&text)?)
        } else {
            Ok(files.write(&examiner.key(&failure.subject), &text)?)
        }
    }

    /// Replaces a failure by the simplest one like it that is found in time.
    fn shrink(&mut self, mut tree: S::Tree, failure: &mut Failure<E>) -> Result<(), CheckError> {
        let Search { examiner, settings, .. } = *self.search;
        let deadline = Instant::now().checked_add(settings.shrink_time);
        self.devices.stop_at(failure.device, deadline)?;
        let mut has_moved = tree.simplify();
        for _ in 0..settings.shrink_tries {
            if !has_moved || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break;
            }
            let tried = examiner.subject(&tree.current()).and_then(|subject| {
                let examined = self.devices.reexamine(failure.device, examiner, &subject, false)?;
                Ok((subject, examined))
            });
            has_moved = match tried {
                Ok((subject, examined))
                    if fails_alike(&examined.judgement, &failure.examined.judgement) =>
                {
                    failure.subject = subject;
                    failure.examined = examined;
                    tree.simplify()
                }
                // A simpler problem that is invalid, or that the deadline cut short, is no failure.
                Ok(_) | Err(_) => tree.complicate(),
            };
        }
        self.devices.stop_at(failure.device, None)
    }

    /// Repeats a failure, to explain it and to see whether it comes and goes. A timeout would take
    /// too long.
    fn study(&mut self, failure: &mut Failure<E>) -> Result<(), CheckError> {
        if failure.examined.judgement.verdict == Verdict::Timeout {
            return Ok(());
        }
        let examiner = self.search.examiner;
        let mut is_explained = false;
        for _ in 0..REPEATS {
            let again = self.devices.reexamine(
                failure.device,
                examiner,
                &failure.subject,
                !is_explained,
            )?;
            failure.is_flaky |= again.judgement.verdict == Verdict::Agree;
            if again.judgement.is_new_failure() && !is_explained {
                failure.examined = again;
                is_explained = true;
            }
        }
        Ok(())
    }

    fn report(&mut self, failure: &Failure<E>) -> Result<&mut Counterexample<E::Case>, CheckError> {
        let mut found = self.search.examiner.counterexample(&failure.subject, &failure.examined)?;
        found.device = self.devices.worker(failure.device)?.info.to_string();
        found.is_flaky = failure.is_flaky;
        Ok(self.outcome.failure.insert(found))
    }
}
