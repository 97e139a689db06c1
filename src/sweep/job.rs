//! The parent's side of a batch: it follows a worker through it, and decides what each death means.
//!
//! A death while one case is in flight is that case's. After a death among several, they are
//! launched again one at a time. If none of them then fails so, the death is unexplained.

use std::ops::Range;
use std::time::{Duration, Instant};

use tilecheck_interp::Plan;
use tilecheck_kernels::launch::Activity;

use super::deal::Batch;
use super::drawing::{BatchKernel, DrawnCase, Source, Steering};
use super::keep::Notable;
use super::tally::Tally;
use super::task::{Answer, Task};
use crate::judge::{self, Judgement, Verdict};
use crate::worker::{Death, NoAnswer, Request, Stopped, Worker};

/// The kernels that a batch may abandon before its other cases are skipped.
const ATTEMPTS: u64 = 3;
/// The deaths after which a kernel is abandoned.
const DEATHS: u64 = 2;
/// A wait that has lasted this long when a sweep's time runs out is reported as slow.
const LONG_WAIT: Duration = Duration::from_secs(20);

/// Where a job's results go.
pub trait Recorder {
    fn count(&self, tally: Tally);
    fn keep(&self, batch: Batch, notable: Notable);
}

/// How a task ended.
enum Ending {
    Finished,
    Abandoned,
    /// The worker died while these cases were in flight.
    Died(Death, Range<u64>),
}

/// Checks a batch, on another kernel whenever one is abandoned.
pub fn check_batch(
    worker: &mut Worker,
    source: &Source,
    mut batch: Batch,
    recorder: &dyn Recorder,
) -> Result<(), Stopped> {
    while batch.size > 0 && batch.attempt < ATTEMPTS {
        let mut job = Job {
            worker,
            source,
            batch,
            recorder,
            next: 0,
            deaths: 0,
            halts: 0,
            has_failed: false,
        };
        job.check_kernel()?;
        batch.size -= job.next;
        batch.attempt += 1;
        if job.has_failed {
            // A wrong kernel may have damaged the worker, and another must not be blamed for that.
            worker.retire();
        }
    }
    if batch.size > 0 {
        recorder.count(Tally { skipped: batch.size, ..Tally::default() });
    }
    Ok(())
}

/// One kernel of a batch, on one worker.
struct Job<'a> {
    worker: &'a mut Worker,
    source: &'a Source,
    batch: Batch,
    recorder: &'a dyn Recorder,
    /// The first case that has not been counted.
    next: u64,
    /// The cases that killed their worker.
    deaths: u64,
    /// The cases that crashed, hung or were slow, whether or not that killed their worker.
    halts: u64,
    has_failed: bool,
}

impl Job<'_> {
    /// Checks cases until the batch ends or its kernel is abandoned.
    fn check_kernel(&mut self) -> Result<(), Stopped> {
        loop {
            let goes_on = match self.run_task(self.batch.size, false)? {
                Ending::Finished | Ending::Abandoned => false,
                Ending::Died(death, in_flight) if is_one_cases(&death, &in_flight) => {
                    self.blame_next_case(&death)?
                }
                Ending::Died(death, in_flight) => self.retry_singly(&death, in_flight)?,
            };
            if !goes_on || self.next == self.batch.size {
                return Ok(());
            }
        }
    }

    /// Has the worker check the cases before `end`, and records its answers.
    fn run_task(&mut self, end: u64, singly: bool) -> Result<Ending, Stopped> {
        let source = self.source.clone();
        let task = Task { source, batch: self.batch, cases: self.next..end, singly };
        let mut in_flight = self.next..self.next + 1;
        let mut waiting_since = Instant::now();
        let mut answer = self.worker.send(&Request::Task(task)).and_then(|()| self.worker.answer());
        loop {
            match answer {
                Ok(Answer::Swept { next, upcoming, tally, notable }) => {
                    self.record(*tally, notable);
                    self.next = next;
                    in_flight = next..upcoming;
                }
                Ok(Answer::Finished) => return Ok(Ending::Finished),
                Ok(Answer::Abandoned) => return Ok(Ending::Abandoned),
                Err(NoAnswer::Died(death)) => return Ok(Ending::Died(death, in_flight)),
                Err(NoAnswer::Stopped(stopped)) => {
                    self.report_long_wait(waiting_since.elapsed());
                    return Err(stopped);
                }
            }
            waiting_since = Instant::now();
            answer = self.worker.answer();
        }
    }

    fn record(&mut self, tally: Tally, notable: Vec<Notable>) {
        let halted = [Verdict::Crash, Verdict::Timeout, Verdict::Slow];
        self.halts += halted.iter().filter_map(|verdict| tally.verdicts.get(verdict)).sum::<u64>();
        self.has_failed |= tally.verdicts.keys().any(|verdict| verdict.is_failure());
        self.recorder.count(tally);
        for each in notable {
            self.recorder.keep(self.batch, each);
        }
    }

    /// Counts the next case, which the worker could not judge itself.
    fn judge_next_case(
        &mut self,
        judge: impl FnOnce(&mut Worker, &DrawnCase) -> Result<Judgement, Stopped>,
    ) -> Result<(), Stopped> {
        let device = self.worker.info.clone();
        let Some(kernel) = BatchKernel::draw(self.source, self.batch, &device) else {
            return Ok(());
        };
        let drawn = kernel.case(self.next);
        let judgement = judge(self.worker, &drawn)?;
        let mut tally = Tally::default();
        tally.count_case(kernel.family(), &judgement, &drawn.met);
        let notable = Notable::of(self.next, &drawn.subject, judgement);
        self.record(tally, notable.into_iter().collect());
        self.next += 1;
        Ok(())
    }

    /// Lays a death to the next case. Gives whether the kernel is worth going on with.
    fn blame_next_case(&mut self, death: &Death) -> Result<bool, Stopped> {
        if self.next == self.batch.size {
            self.count_unexplained(death);
            return Ok(false);
        }
        let is_first_case = self.next == 0;
        let options = self.source.options();
        self.judge_next_case(|worker, drawn| {
            worker.died(&drawn.subject, death, options).or_else(|Stopped| {
                // Only the replay of a stall can be stopped, and without it a hang is not proved.
                Ok(Judgement::because(Verdict::Slow, death))
            })
        })?;
        self.deaths += 1;
        Ok(match death {
            Death::Crash(_) => !is_first_case && self.deaths < DEATHS,
            Death::Stalled(..) => false,
        })
    }

    /// Looks for the case behind a death among those that were `in_flight`. Gives whether the
    /// kernel is worth going on with.
    fn retry_singly(&mut self, death: &Death, in_flight: Range<u64>) -> Result<bool, Stopped> {
        let halts_before = self.halts;
        let ending = self.run_task(in_flight.end, true);
        if let Ok(Ending::Died(death, _)) = &ending {
            return self.blame_next_case(death);
        }
        if self.halts > halts_before {
            return Ok(matches!(ending?, Ending::Finished));
        }

        let device = self.worker.info.clone();
        let Some(kernel) = BatchKernel::draw(self.source, self.batch, &device) else {
            return Ok(false);
        };
        let plans = in_flight.filter_map(|at| Plan::new(&kernel.case(at).subject.case).ok());
        let work = plans.map(|plan| judge::work(&plan)).fold(0, u64::saturating_add);
        // If the retry was stopped, the death may still have been a known finding's.
        let may_be_known = ending.is_err() && kernel.steering == Steering::Free;
        let is_slow = self.worker.judge_death(death, work).verdict == Verdict::Slow;
        if !is_slow && !may_be_known {
            self.count_unexplained(death);
        }
        ending.map(|_| false)
    }

    fn count_unexplained(&mut self, death: &Death) {
        let mut tally = Tally::default();
        tally.count_unexplained_death(format!("in batch {}, {death}", self.batch.index));
        self.recorder.count(tally);
    }

    /// A hang must not pass unseen because the sweep's time ran out before its timeout did.
    fn report_long_wait(&mut self, waited: Duration) {
        if waited < LONG_WAIT || self.next == self.batch.size {
            return;
        }
        let reason = format!(
            "its kernel had given no answer for {} s when the sweep ended",
            waited.as_secs()
        );
        let _ = self.judge_next_case(|_, _| Ok(Judgement::because(Verdict::Slow, reason)));
    }
}

/// Whether a death needs no retry to be laid to the first case in flight. A slow compilation is the
/// whole kernel's, and would only be waited for again.
fn is_one_cases(death: &Death, in_flight: &Range<u64>) -> bool {
    in_flight.end - in_flight.start <= 1 || matches!(death, Death::Stalled(Activity::Compiling, _))
}
