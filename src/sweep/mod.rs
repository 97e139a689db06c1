//! Sweeps: many drawn cases on one device, over several workers.

mod batch;
pub mod save;
pub mod summary;
mod tally;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use batch::{Answer, Task};
pub use batch::{Batch, Failed, OwnKernel, THOROUGH, hash};
use indicatif::ProgressBar;
use summary::{Part, Saved, Shard, Summary};
pub use tally::Tally;
use tilecheck_interp::Plan;

use crate::generate::Family;
use crate::judge::{Comparison, Options, Subject};
use crate::output::WriteError;
use crate::worker::{Death, NoAnswer, Request, Worker};

/// Cases for each read-back.
const CHUNK: u64 = 120;
/// The kernels that a batch may abandon before its other cases are skipped.
const ATTEMPTS: u64 = 3;
/// The kernels that a worker compiles before it is replaced, which frees them.
const KERNELS_A_WORKER: u64 = 150;

#[derive(Clone, Debug)]
pub struct Sweep {
    pub seed: u64,
    pub family: Option<Family>,
    pub comparison: Option<Comparison>,
    pub reuse: Option<u64>,
    /// The cases of the whole sweep, over all of its shards.
    pub cases: u64,
    pub time: Option<Duration>,
    pub shard: Shard,
    pub jobs: usize,
    pub folder: PathBuf,
    /// The failures of each kind that are shrunk, and the time for each.
    pub shrinks: u64,
    pub shrink_time: Duration,
}

/// What the jobs share.
#[derive(Default)]
struct Progress {
    next_batch: u64,
    /// The cases of all the batches before that one.
    dealt: u64,
    tally: Tally,
    saved: Vec<Saved>,
    shrunk: BTreeMap<String, u64>,
    seconds: f64,
    error: Option<WriteError>,
}

struct Run<'a> {
    sweep: &'a Sweep,
    start: Instant,
    bar: &'a ProgressBar,
    progress: Mutex<Progress>,
}

impl Sweep {
    pub fn run(&self, mut worker: Worker, bar: &ProgressBar) -> Result<Summary, WriteError> {
        worker.probe(|_| true);
        let info = worker.info.clone();
        let mut workers: Vec<_> = (1..self.jobs).map(|_| worker.twin()).collect();
        workers.push(worker);
        let run = Run { sweep: self, start: Instant::now(), bar, progress: Mutex::default() };
        std::thread::scope(|scope| {
            workers.into_iter().for_each(|worker| drop(scope.spawn(|| run.job(worker))))
        });
        let Progress { tally, saved, seconds, error, .. } =
            run.progress.into_inner().unwrap_or_else(PoisonError::into_inner);
        let part =
            Part { backend: info.backend, seed: self.seed, family: self.family, shard: self.shard };
        error.map_or_else(|| Ok(Summary::new(part, info, tally, saved, seconds)), Err)
    }
}

impl Run<'_> {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_over(&self) -> bool {
        self.sweep.time.is_some_and(|time| self.start.elapsed() >= time)
    }

    /// This shard's next batch, and its number of cases.
    fn deal(&self) -> Option<(Batch, u64)> {
        let (sweep, mut progress) = (self.sweep, self.progress());
        while progress.dealt < sweep.cases && progress.error.is_none() && !self.is_over() {
            let Sweep { seed, family, comparison, .. } = *sweep;
            // Small batches spread a few cases over many kernels. A timed sweep has no need of that.
            let reuse = sweep.reuse.or(sweep.time.map(|_| batch::REUSE));
            let batch =
                Batch { seed, index: progress.next_batch, attempt: 0, family, comparison, reuse };
            let size = batch.size().min(sweep.cases - progress.dealt);
            progress.next_batch += 1;
            progress.dealt += size;
            if batch.index % sweep.shard.of == sweep.shard.index - 1 {
                return Some((batch, size));
            }
        }
        None
    }

    fn job(&self, mut worker: Worker) {
        // Shrinking waits for the end, so that a timed sweep spends its time on cases.
        let mut failures = Vec::new();
        for (count, (batch, size)) in (1..).zip(std::iter::from_fn(|| self.deal())) {
            self.batch(&mut worker, batch, size, &mut failures);
            if count % KERNELS_A_WORKER == 0 {
                worker.retire();
            }
        }
        self.progress().seconds = self.start.elapsed().as_secs_f64();
        for (mut saved, failed) in failures {
            if let Err(error) = self.shrink(&mut worker, &mut saved, failed) {
                self.progress().error.get_or_insert(error);
            }
            self.progress().saved.push(saved);
        }
    }

    fn record(&self, tally: Tally) {
        self.bar.inc(tally.cases + tally.skipped);
        let mut progress = self.progress();
        progress.tally.merge(tally);
        self.bar.set_message(format!(
            "{} kernels, {} new failures",
            progress.tally.compiled.len(),
            progress.tally.new_failures()
        ));
    }

    /// Runs a batch. After a death, the chunk that was in flight is launched one case at a time.
    fn batch(
        &self,
        worker: &mut Worker,
        mut batch: Batch,
        mut size: u64,
        failures: &mut Vec<(Saved, Failed)>,
    ) {
        let (mut next, mut alone_until, mut deaths) = (0, 0, 0);
        while next < size && !self.is_over() {
            let (first, alone) = (next, next < alone_until);
            let request = if alone {
                Request::Task(Task(batch, next..alone_until, 1))
            } else {
                Request::Task(Task(batch, next..size, CHUNK))
            };
            let ended = worker.send(&request).and_then(|()| {
                loop {
                    match worker.answer()? {
                        Answer::Swept { next: done, tally, failed } => {
                            next = done;
                            self.record(*tally);
                            failed
                                .into_iter()
                                .for_each(|failed| self.keep(worker, batch, failed, failures));
                        }
                        Answer::Finished { abandoned } => break Ok(abandoned),
                    }
                }
            });
            let abandoned = match ended {
                Ok(abandoned) => {
                    self.record(Tally {
                        unexplained_deaths: (alone && deaths == 0).into(),
                        ..Tally::default()
                    });
                    abandoned
                }
                Err(NoAnswer::Stopped(_)) => return,
                Err(NoAnswer::Died(death)) if alone || next == first => {
                    self.died(worker, batch, next, death, failures);
                    (next, deaths) = (next + 1, deaths + 1);
                    next == 1 || deaths > 1
                }
                Err(_) => {
                    alone_until = size.min(next + CHUNK);
                    false
                }
            };
            if abandoned {
                (size, next, alone_until, deaths) = (size - next, 0, 0, 0);
                batch.attempt += 1;
                if batch.attempt == ATTEMPTS {
                    return self.record(Tally { skipped: size, ..Tally::default() });
                }
            }
        }
    }

    fn died(
        &self,
        worker: &mut Worker,
        batch: Batch,
        number: u64,
        death: Death,
        failures: &mut Vec<(Saved, Failed)>,
    ) {
        let Some(kernel) = batch.kernel(&worker.info) else { return };
        let subject = Subject::from(batch.case(&kernel, number));
        let options = Options { drawn: true, ..self.options() };
        let Ok(judgement) = worker.died(&subject, &death, options) else { return };
        let mut tally = Tally::default();
        tally.verdict(
            kernel.family,
            &judgement,
            Plan::new(&subject.case).ok().as_ref(),
            &worker.info,
        );
        self.record(tally);
        self.keep(worker, batch, Failed { number, case: subject.case, judgement }, failures);
    }

    fn options(&self) -> Options {
        Options { comparison: self.sweep.comparison, ..Options::default() }
    }

    /// Puts a failure on disk at once.
    fn keep(
        &self,
        worker: &Worker,
        batch: Batch,
        failed: Failed,
        failures: &mut Vec<(Saved, Failed)>,
    ) {
        let (cause, backend) = (failed.judgement.signature(), worker.info.backend);
        let name = format!(
            "{backend}-{cause}-{:08x}.toml",
            hash((batch.seed, &failed.case, failed.number)) as u32
        );
        let file = self.sweep.folder.join(name);
        match save::save(&file, &failed.case, &failed.judgement, worker, self.options()) {
            Ok(()) => failures.push((
                Saved { cause, backend, file, shrunk: None, judgement: failed.judgement.clone() },
                failed,
            )),
            Err(error) => drop(self.progress().error.get_or_insert(error)),
        }
    }

    fn shrink(
        &self,
        worker: &mut Worker,
        saved: &mut Saved,
        failed: Failed,
    ) -> Result<(), WriteError> {
        let turn = *self
            .progress()
            .shrunk
            .entry(saved.cause.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if turn > self.sweep.shrinks || saved.judgement.known.is_some() {
            return Ok(());
        }
        self.bar.set_message(format!("shrinking {}", saved.file.display()));
        let smallest = save::minimise(
            worker,
            failed.case,
            &failed.judgement,
            self.options(),
            self.sweep.shrink_time,
        );
        let explaining = Options { explains: true, ..self.options() };
        let Ok(judgement) = worker.check_one(&smallest.clone().into(), explaining) else {
            return Ok(());
        };
        if judgement.verdict.is_failure() || judgement.misprediction.is_some() {
            let file = saved.file.with_extension("min.toml");
            save::save(&file, &smallest, &judgement, worker, self.options())?;
            (saved.shrunk, saved.judgement) = (Some(file), judgement);
        }
        Ok(())
    }
}
