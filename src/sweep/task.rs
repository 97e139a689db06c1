//! The worker's side of a sweep: it draws the cases of a batch, checks them, and reports as it goes.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{Case, DataStyle};
use tilecheck_kernels::Kernel;
use tilecheck_kernels::launch::Halt;

use super::deal::Batch;
use super::drawing::{BatchKernel, DrawnCase, Source, Steering};
use super::keep::Notable;
use super::tally::Tally;
use crate::judge::{Entry, Judged, Runner, Subject, Verdict};
use crate::saved;
use crate::worker::{Reply, Service, reply};

/// The most cases that are launched together, and read back at once.
pub const CHUNK: u64 = 120;
/// One case in this many is launched again with other poison, and repeated if it could race.
pub const THOROUGH: u64 = 16;

/// To check some cases of a batch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub source: Source,
    pub batch: Batch,
    pub cases: Range<u64>,
    /// Whether each case is launched alone, so that a death can be laid to it.
    pub singly: bool,
}

/// An answer to a [`Task`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// The cases before `next` are done, and those before `upcoming` are launched next.
    Swept { next: u64, upcoming: u64, tally: Box<Tally>, notable: Vec<Notable> },
    /// The task is done.
    Finished,
    /// The kernel cannot be drawn or run, so the task's other cases were not tried.
    Abandoned,
}

/// The workers of the command line. They check tilecheck's general kernel, or in tests one with a
/// fault planted in it.
pub struct GeneralService<K>(pub K);

impl<K: Kernel + Clone> Service for GeneralService<K> {
    type Task = Task;

    fn kernel<'a>(&'a self, _: &'a [Subject]) -> Box<dyn Kernel + 'a> {
        Box::new(self.0.clone())
    }

    fn run(&self, task: Task, runner: Runner) {
        let Some(drawn) = BatchKernel::draw(&task.source, task.batch, runner.info) else {
            return reply(&Reply::Answer(Answer::Abandoned));
        };
        let mut progress = Progress {
            identity: format!("{:016x}", saved::hash(drawn.case(0).subject.case.to_string())),
            task: &task,
            drawn,
            kernel: &self.0,
            runner,
            next: task.cases.start,
            // The first case is launched alone, in case the kernel cannot run at all.
            alone_until: task.cases.start + 1,
            has_run: false,
            causes: HashSet::new(),
            geometries: HashSet::new(),
        };
        reply(&progress.finish());
    }
}

/// A task that is under way.
struct Progress<'a> {
    task: &'a Task,
    drawn: BatchKernel<'a>,
    kernel: &'a dyn Kernel,
    runner: Runner<'a>,
    /// The hash of the batch's first case.
    identity: String,
    next: u64,
    /// The cases before this one are launched one at a time.
    alone_until: u64,
    /// Whether some launch has given an output.
    has_run: bool,
    /// The causes of the failures so far. One failure of each is sent back.
    causes: HashSet<String>,
    /// The cases so far, without their data.
    geometries: HashSet<Case>,
}

impl Progress<'_> {
    /// Checks the remaining cases, and gives the task's last reply.
    fn finish(&mut self) -> Reply<Answer> {
        while self.next < self.task.cases.end {
            let numbers = self.next..self.upcoming();
            let cases: Vec<_> = numbers.clone().map(|number| self.drawn.case(number)).collect();
            let judged = match self.judge(&cases) {
                Ok(judged) => judged,
                Err(Halt::Unsupported(_)) => {
                    // Together they are too large for the device, which each alone may not be.
                    self.alone_until = numbers.end;
                    self.report(Tally::default(), Vec::new());
                    continue;
                }
                Err(halt) => return Reply::Lost(halt.to_string()),
            };
            let is_slow = judged.iter().any(|each| each.judgement.verdict == Verdict::Slow);
            if let Err(reason) = self.count(cases, judged) {
                return Reply::Lost(reason);
            }
            if is_slow || !(self.has_run || self.task.singly || self.task.cases.start > 0) {
                return Reply::Answer(Answer::Abandoned);
            }
        }
        Reply::Answer(Answer::Finished)
    }

    /// The end of the cases that are launched next.
    fn upcoming(&self) -> u64 {
        // A known fault can take the worker down by chance, and would not do so again when retried.
        let may_die = self.drawn.steering == Steering::Known;
        let is_alone = self.task.singly || may_die || self.next < self.alone_until;
        self.task.cases.end.min(self.next + if is_alone { 1 } else { CHUNK })
    }

    fn judge(&self, cases: &[DrawnCase]) -> Result<Vec<Judged>, Halt> {
        let mut entries = Vec::new();
        for (number, DrawnCase { subject, .. }) in (self.next..).zip(cases) {
            let thorough = (self.task.batch.index + number).is_multiple_of(THOROUGH);
            entries.push(Entry { case: &subject.case, oracle: subject.oracle, thorough });
        }
        self.runner.judge(self.kernel, &entries, self.task.source.options())
    }

    /// Reports judged cases, up to one that may have left the device unusable. That one's reason is
    /// the error, and the parent judges it as a death.
    fn count(&mut self, cases: Vec<DrawnCase>, judged: Vec<Judged>) -> Result<(), String> {
        let mut tally = Tally::default();
        let mut notable = Vec::new();
        let mut result = Ok(());
        for (DrawnCase { subject, met }, judged) in cases.into_iter().zip(judged) {
            if judged.broken {
                result = Err(judged.judgement.reason.unwrap_or_default());
                break;
            }
            self.has_run |= judged.judgement.comparison.is_some();
            tally.count_case(self.drawn.family(), &judged.judgement, &met);
            tally.count_launch(&judged, self.runner.info);
            if let Some(found) = Notable::of(self.next, &subject, judged.judgement)
                && self.causes.insert(found.cause.clone())
            {
                notable.push(found);
            }
            self.geometries.insert(without_data(subject.case));
            self.next += 1;
        }
        tally.geometries.insert(self.identity.clone(), self.geometries.len() as u64);
        self.report(tally, notable);
        result
    }

    fn report(&self, tally: Tally, notable: Vec<Notable>) {
        let tally = Box::new(tally);
        let answer = Answer::Swept { next: self.next, upcoming: self.upcoming(), tally, notable };
        reply(&Reply::Answer(answer));
    }
}

fn without_data(mut case: Case) -> Case {
    case.seed = 0;
    case.generate = DataStyle::default();
    case.out.values = None;
    case
}
