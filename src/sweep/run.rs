//! Runs one shard of a sweep on one device: its batches over several workers, and then shrinking.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use tilecheck_interp::{CaseFile, Plan};
use tilecheck_kernels::Backend;
use tilecheck_sim::Profile;

use super::coverage::Coverage;
use super::deal::{Batch, Dealer, Settings};
use super::drawing::{self, Source};
use super::job::{self, Recorder};
use super::keep::{Keeper, Notable, Saved};
use super::part::{Part, Shard};
use super::shrinking::{self, Failing};
use super::summary::Summary;
use super::tally::Tally;
use crate::findings::{self, Finding};
use crate::generate::Family;
use crate::judge::{Oracle, Subject, Verdict};
use crate::output::WriteError;
use crate::worker::Worker;

/// The batches that a worker checks before it is replaced, which frees their kernels.
const BATCHES_A_WORKER: u64 = 150;

/// A sweep, as the command line states it.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub seed: u64,
    pub family: Option<Family>,
    pub settings: Settings,
    /// The device that the simulator stands for.
    pub profile: Profile,
    pub shard: Shard,
    pub jobs: usize,
    /// Where failures are saved.
    pub folder: PathBuf,
    /// The failures of each cause that are shrunk.
    pub shrinks: u64,
    /// The time for shrinking one failure.
    pub shrink_time: Duration,
}

/// What came of a sweep on one device.
pub struct Swept {
    pub summary: Summary,
    /// The first file that could not be written. The sweep went on without it.
    pub write_error: Option<WriteError>,
}

/// A saved case, with what shrinking it needs.
struct Kept {
    /// Its batch and its number there, which order it the same for any number of jobs.
    place: (u64, u64),
    saved: Saved,
    subject: Subject,
}

/// What the jobs add to.
#[derive(Default)]
struct Results {
    tally: Tally,
    kept: Vec<Kept>,
    write_error: Option<WriteError>,
}

/// A sweep that is under way.
struct Run<'a> {
    sweep: &'a Sweep,
    source: Source,
    keeper: Keeper<'a>,
    bar: &'a ProgressBar,
    results: Mutex<Results>,
}

impl Sweep {
    fn profile_of(&self, backend: Backend) -> Option<Profile> {
        (backend == Backend::Sim).then_some(self.profile)
    }

    /// Sweeps the device of `worker`, until the sweep ends or the worker's stop is interrupted.
    pub fn run(&self, mut worker: Worker, bar: &ProgressBar) -> Swept {
        worker.probe(|_| true);
        let device = worker.info.clone();
        let interrupted = worker.stop.interrupted.clone();
        let profile = self.profile_of(device.backend);
        let twins: Vec<_> = (1..self.jobs).map(|_| worker.twin()).collect();
        let mut workers: Vec<_> = std::iter::once(worker).chain(twins).collect();
        let settings = self.settings.clone();
        let run = Run {
            sweep: self,
            keeper: Keeper {
                folder: &self.folder,
                device: &device,
                comparison: settings.comparison,
            },
            source: Source { seed: self.seed, family: self.family, settings },
            bar,
            results: Mutex::default(),
        };

        let began = Instant::now();
        run.check_batches(&mut workers);
        let seconds = began.elapsed().as_secs_f64();
        let mut coverage = Coverage::new(&device, profile, &run.source, &run.results().tally);
        run.retry_quiet_findings(&mut workers, &mut coverage);
        let saved = run.shrink_failures(&mut workers);

        let part = Part {
            backend: device.backend,
            profile,
            seed: self.seed,
            family: self.family,
            shard: self.shard,
            settings: Some(self.settings.clone()),
        };
        let Results { tally, write_error, .. } = std::mem::take(&mut *run.results());
        let mut summary = Summary::of_one_device(part, device.clone(), coverage, tally, saved);
        summary.seconds = seconds;
        summary.partial = interrupted.load(Ordering::Relaxed);
        Swept { summary, write_error }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has each worker take the next of `items`, until they run out or its stop is due.
fn share_out<T>(
    workers: &mut [Worker],
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut Worker, T) + Sync,
) {
    let items = Mutex::new(items);
    let take_turns = |worker: &mut Worker| {
        let mut done: u64 = 0;
        while !worker.stop.is_due() {
            let Some(item) = lock(&items).next() else { break };
            work(worker, item);
            done += 1;
            if done.is_multiple_of(BATCHES_A_WORKER) {
                worker.retire();
            }
        }
    };
    std::thread::scope(|scope| {
        for worker in workers {
            scope.spawn(|| take_turns(worker));
        }
    });
}

impl Run<'_> {
    fn results(&self) -> MutexGuard<'_, Results> {
        lock(&self.results)
    }

    fn note_write(&self, written: Result<(), WriteError>) {
        if let Err(error) = written {
            self.results().write_error.get_or_insert(error);
        }
    }

    fn check_batches(&self, workers: &mut [Worker]) {
        let device = self.keeper.device;
        if self.source.aims(device).is_empty() {
            return;
        }
        let deadline = self.sweep.settings.time.map(|time| Instant::now() + time);
        for worker in &mut *workers {
            worker.stop.deadline = deadline;
        }
        let batches = Dealer::new(&self.sweep.settings, device.backend);
        let own_batches = batches.filter(|batch| self.sweep.shard.takes(batch.index));
        share_out(workers, own_batches, |worker, batch| {
            // A stop ends the loop that calls this.
            let _ = job::check_batch(worker, &self.source, batch, self);
        });
        for worker in workers {
            worker.stop.deadline = None;
        }
    }

    /// Checks the own case of each finding that was met and explained no failure. A condition can be
    /// wider than its fault, so only that case tells whether the fault is gone.
    fn retry_quiet_findings(&self, workers: &mut [Worker], coverage: &mut Coverage) {
        let quiet = coverage.findings.iter_mut().filter(|(_, met)| met.explained == 0);
        share_out(workers, quiet, |worker, (name, met)| {
            let Some(finding) = findings::named(name) else { return };
            if self.source.fixed().has(finding) {
                return;
            }
            self.bar.set_message(format!("retrying {name}"));
            worker.stop.deadline = Some(Instant::now() + self.sweep.shrink_time);
            met.own_case_passes = own_case_passes(worker, finding);
            worker.stop.deadline = None;
            worker.retire();
        });
    }

    /// Shrinks the first failures of each cause, and gives all the saved cases. This waits for the
    /// end, so that a timed sweep spends its time on cases.
    fn shrink_failures(&self, workers: &mut [Worker]) -> Vec<Saved> {
        let mut kept = std::mem::take(&mut self.results().kept);
        kept.sort_by_key(|each| each.place);
        let mut seen = BTreeMap::<String, u64>::new();
        let chosen = kept.iter_mut().filter(|Kept { saved, .. }| {
            if saved.judgement.verdict == Verdict::Slow || saved.unwritten.is_some() {
                return false;
            }
            let count = seen.entry(saved.cause.clone()).or_default();
            *count += 1;
            *count <= self.sweep.shrinks
        });
        share_out(workers, chosen, |worker, Kept { saved, subject, .. }| {
            self.bar.set_message(format!("shrinking {}", saved.file.display()));
            let failure = Failing { subject: subject.clone(), judgement: saved.judgement.clone() };
            let found = shrinking::minimise(worker, &self.source, &failure, self.sweep.shrink_time);
            if let Some(Failing { subject, judgement }) = found {
                self.note_write(self.keeper.save_shrunk(saved, &subject, judgement));
            }
        });
        kept.into_iter().map(|each| each.saved).collect()
    }
}

impl Recorder for Run<'_> {
    fn count(&self, tally: Tally) {
        self.bar.inc(tally.cases + tally.skipped);
        let total = &mut self.results().tally;
        total.merge(tally);
        let kernels = total.compiled.len();
        self.bar.set_message(format!("{kernels} kernels, {} new failures", total.new_failures()));
    }

    fn keep(&self, batch: Batch, notable: Notable) {
        let (saved, written) = self.keeper.save(&notable);
        self.note_write(written);
        let place = (batch.index, notable.number);
        self.results().kept.push(Kept { place, saved, subject: notable.subject });
    }
}

/// Whether a finding's own case should fail on a device, and is right or refused there.
fn own_case_passes(worker: &mut Worker, finding: &Finding) -> bool {
    let Some(Ok(file)) = finding.case_text().map(|text| CaseFile::parse(text, None)) else {
        return false;
    };
    let Ok(plan) = Plan::new(&worker.info.adopt(file.case())) else { return false };
    let should_fail = findings::matching(&plan, &worker.info).any(|met| met.name == finding.name);
    if !should_fail || drawing::is_slow(&plan, &worker.info) {
        return false;
    }
    let subject = Subject { oracle: Oracle::Mended, ..file.case().clone().into() };
    let checked = worker.check_one(&subject, Default::default());
    checked.is_ok_and(|judgement| matches!(judgement.verdict, Verdict::Agree | Verdict::Refused))
}
