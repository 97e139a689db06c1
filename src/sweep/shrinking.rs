//! Shrinks a sweep's failure to a simpler case that fails alike, within a time limit.

use std::time::{Duration, Instant};

use tilecheck_interp::model::Case;
use tilecheck_interp::{Plan, lint};

use super::drawing::Source;
use crate::findings;
use crate::generate::shrink;
use crate::judge::{Judgement, Options, Oracle, Subject};
use crate::symptom::Symptom;
use crate::worker::{Stopped, Worker};

/// The share of the time that the search may take. The rest is for explaining what it found.
const SEARCH_SHARE: f64 = 0.8;

/// A case, and how it fails.
#[derive(Clone)]
pub struct Failing {
    pub subject: Subject,
    pub judgement: Judgement,
}

/// The simplest case found within `budget` that fails as `failure` does, with its failure explained
/// if time allows. There is none if the failure was not seen again.
pub fn minimise(
    worker: &mut Worker,
    source: &Source,
    failure: &Failing,
    budget: Duration,
) -> Option<Failing> {
    let began = Instant::now();
    worker.stop.deadline = Some(began + budget.mul_f64(SEARCH_SHARE));
    let smaller = Search { worker, source, original: failure }.run();

    worker.stop.deadline = Some(began + budget);
    let subject = &smaller.as_ref().unwrap_or(failure).subject;
    let explained = worker.check_one(subject, Options { explains: true, ..source.options() });
    worker.stop.deadline = None;
    match explained {
        Ok(judgement) if is_alike(&judgement, &failure.judgement) => {
            Some(Failing { subject: subject.clone(), judgement })
        }
        Ok(_) | Err(Stopped) => smaller,
    }
}

fn is_alike(tried: &Judgement, original: &Judgement) -> bool {
    tried.signature() == original.signature() && tried.mispredicted == original.mispredicted
}

struct Search<'a> {
    worker: &'a mut Worker,
    source: &'a Source,
    original: &'a Failing,
}

impl Search<'_> {
    /// The last of a chain of ever simpler cases that fail alike, if there is any.
    fn run(&mut self) -> Option<Failing> {
        let mut smallest = None;
        let mut candidates = shrink::candidates(&self.original.subject.case);
        let mut untried = candidates.len();
        // After a step, the search goes on from the same place in the new list, and wraps round.
        let mut place = 0;
        while untried > 0 && !self.worker.stop.is_due() {
            place %= candidates.len();
            if let Some(failing) = self.try_case(&candidates[place]) {
                candidates = shrink::candidates(&failing.subject.case);
                untried = candidates.len();
                smallest = Some(failing);
            } else {
                place += 1;
                untried -= 1;
            }
        }
        smallest
    }

    /// The candidate, if it fails alike.
    fn try_case(&mut self, case: &Case) -> Option<Failing> {
        let Failing { subject: original, judgement: expected } = self.original;
        let plan = Plan::new(case).ok()?;
        let met: Vec<_> = findings::matching(&plan, &self.worker.info).collect();
        let fixed = self.source.fixed();
        if fixed.oracle(&met) != original.oracle {
            return None;
        }
        let subject = Subject { case: case.clone(), ..original.clone() };

        if original.oracle == Oracle::Mended {
            // That oracle excuses nothing, so the case must not drift into another finding.
            if !met.iter().all(|finding| fixed.has(finding)) {
                return None;
            }
        } else if lint(&plan).kinds() != expected.diagnoses {
            // The schedule's own faults cost no compilation to find, so they are compared first.
            return None;
        }
        if device_followed_a_wrong_schedule(expected) {
            let symptoms: Vec<_> =
                expected.diagnoses.iter().copied().map(Symptom::Diagnosis).collect();
            let is_new = findings::recognise(&plan, &self.worker.info, &symptoms).is_none();
            return is_new.then(|| Failing { subject, judgement: expected.clone() });
        }
        let judgement = self.worker.check_one(&subject, self.source.options()).ok()?;
        is_alike(&judgement, expected).then_some(Failing { subject, judgement })
    }
}

/// Whether the whole failure is the schedule's, so that the device has nothing more to say of it.
fn device_followed_a_wrong_schedule(judgement: &Judgement) -> bool {
    let is_explained = judgement.mismatch.is_none() && judgement.misprediction.is_none();
    judgement.is_new_failure()
        && !judgement.diagnoses.is_empty()
        && judgement.comparison.is_some()
        && is_explained
}
