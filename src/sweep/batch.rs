//! A batch: one kernel of a sweep, and the cases that are launched on it.
//!
//! A seed gives an endless list of batches, whose sizes depend on nothing else. So the cases are
//! the same for any number of jobs, and shards divide them with no overlap and no gap.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tilecheck_interp::data::mix;
use tilecheck_interp::model::Case;
use tilecheck_kernels::General;

use super::Tally;
use crate::generate::{Draw, Family, Kernel, Target, Tier};
use crate::judge::{Comparison, Entry, Judgement, Options, Oracle, Runner, Subject};
use crate::probe::DeviceInfo;
use crate::worker::{Reply, Service, reply};

/// The most cases on one kernel. Their launches then take somewhat longer than its compilation.
pub const REUSE: u64 = 720;
/// One case in this many is launched again with other poison, and repeated if it could race.
pub const THOROUGH: u64 = 16;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub seed: u64,
    pub index: u64,
    /// The kernels of this batch that were abandoned before this one.
    pub attempt: u64,
    pub family: Option<Family>,
    pub comparison: Option<Comparison>,
    /// The most cases on a kernel, if that is stated.
    pub reuse: Option<u64>,
}

/// A case that failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failed {
    pub number: u64,
    pub case: Case,
    pub judgement: Judgement,
}

/// A worker's task: to draw and check some cases of a batch, this many for each read-back.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task(pub Batch, pub Range<u64>, pub u64);

/// An answer to a [`Task`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// The cases up to `next` are done.
    Swept { next: u64, tally: Box<Tally>, failed: Vec<Failed> },
    /// The task is done. The kernel is abandoned if it cannot be run.
    Finished { abandoned: bool },
}

/// The workers of the command line, which check tilecheck's own kernel.
pub struct OwnKernel;

impl Service for OwnKernel {
    type Task = Task;

    fn kernel<'a>(&'a self, _: &'a [Subject]) -> Box<dyn tilecheck_kernels::Kernel + 'a> {
        Box::new(General)
    }

    fn run(&self, Task(batch, cases, chunk): Task, runner: Runner) {
        batch.run(runner, cases, chunk);
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Batch {
    fn tier(&self) -> Tier {
        match mix(self.index) % 64 {
            0..7 => Tier::Static,
            7 if self.attempt == 0 && self.index > 20 => Tier::Refused,
            _ => Tier::Dynamic,
        }
    }

    /// The number of its cases. Early batches are small, so that a short sweep has many kernels.
    pub fn size(&self) -> u64 {
        match Self::tier(&Self { attempt: 0, ..*self }) {
            Tier::Dynamic => self.reuse.unwrap_or((6 + 4 * self.index).min(REUSE)),
            Tier::Static => self.reuse.unwrap_or(6).min(6),
            Tier::Refused => 1,
        }
    }

    pub fn kernel(&self, info: &DeviceInfo) -> Option<Kernel> {
        let target =
            Target { capabilities: info.capabilities.clone(), arithmetic: info.arithmetic.clone() };
        let mut draw = Draw::new(&[self.seed, self.index, self.attempt]);
        Kernel::draw(
            self.family.unwrap_or_else(|| target.family(&draw)),
            self.tier(),
            &target,
            &mut draw,
        )
    }

    pub fn case(&self, kernel: &Kernel, number: u64) -> Case {
        kernel.launch(&mut Draw::new(&[self.seed, self.index, self.attempt, number]))
    }

    /// Checks some of its cases, `chunk` for each read-back, and reports after each chunk. The
    /// first is launched alone, in case the kernel cannot run at all.
    pub fn run(&self, runner: Runner, cases: Range<u64>, chunk: u64) {
        let Some(kernel) = self.kernel(runner.info) else {
            return reply(&Reply::Answer(Answer::Finished { abandoned: true }));
        };
        let options = Options { comparison: self.comparison, drawn: true, ..Options::default() };
        let (mut next, mut alone, mut failed_before) =
            (cases.start, cases.start + 1, HashSet::new());
        let mut geometries = HashSet::new();
        let (identity, mut ran) = (format!("{:016x}", hash(self.case(&kernel, 0))), false);
        while next < cases.end {
            let numbers = next..cases.end.min(next + if next < alone { 1 } else { chunk });
            let drawn: Vec<_> =
                numbers.clone().map(|number| (number, self.case(&kernel, number))).collect();
            let entries: Vec<_> = drawn
                .iter()
                .map(|(number, case)| Entry {
                    case,
                    oracle: Oracle::Dsl,
                    thorough: number % THOROUGH == THOROUGH / 2,
                })
                .collect();
            let Ok(judged) = runner.judge(&General, &entries, options) else {
                alone = numbers.end;
                continue;
            };
            let (mut tally, mut failed, mut broken) = (Tally::default(), Vec::new(), None);
            for ((number, mut case), judged) in drawn.into_iter().zip(judged) {
                // A failure of the device, known or not, may have left it unusable.
                if judged.broken {
                    broken = judged.judgement.reason;
                    break;
                }
                ran |= judged.judgement.comparison.is_some();
                tally.add(kernel.family, &judged, runner.info);
                let notable =
                    judged.judgement.is_new_failure() || judged.judgement.misprediction.is_some();
                if notable && failed_before.insert(judged.judgement.signature()) {
                    failed.push(Failed { number, case: case.clone(), judgement: judged.judgement });
                }
                (case.seed, case.generate, case.out.values) = Default::default();
                geometries.insert(hash(&case));
                next = number + 1;
            }
            tally.geometries.insert(identity.clone(), geometries.len() as u64);
            reply(&Reply::Answer(Answer::Swept { next, tally: Box::new(tally), failed }));
            if let Some(reason) = broken {
                return reply::<()>(&Reply::Lost(reason));
            }
            if !ran && chunk > 1 {
                return reply(&Reply::Answer(Answer::Finished { abandoned: true }));
            }
        }
        reply(&Reply::Answer(Answer::Finished { abandoned: false }));
    }
}
