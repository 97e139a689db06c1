//! Checks cases through a worker: lays a death to the case that caused it, and replays a failure on
//! the simulator.

use tilecheck_interp::{Plan, lint};
use tilecheck_kernels::Backend;
use tilecheck_kernels::launch::Activity;

use super::handle::Worker;
use super::protocol::Request;
use super::wait::{Death, NoAnswer, Stopped};
use crate::judge::{self, Evidence, Judgement, Options, PreparedCase, Subject, Verdict, replay};
use crate::symptom::Symptom;

impl Worker {
    /// Checks cases, thoroughly. A death is laid to the case that causes it when tried alone.
    pub fn check(
        &mut self,
        subjects: &[Subject],
        options: Options,
    ) -> Result<Vec<Judgement>, Stopped> {
        let request = Request::<()>::Check(subjects.to_vec(), options);
        let death = match self.judgements(&request) {
            Ok(judgements) => {
                let pairs = subjects.iter().zip(judgements);
                return pairs.map(|(subject, each)| self.review(subject, each, options)).collect();
            }
            Err(NoAnswer::Stopped(stopped)) => return Err(stopped),
            Err(NoAnswer::Died(death)) => death,
        };
        match subjects {
            [subject] => Ok(vec![self.died(subject, &death, options)?]),
            _ => subjects.iter().map(|subject| self.check_one(subject, options)).collect(),
        }
    }

    /// Checks one case.
    pub fn check_one(&mut self, subject: &Subject, options: Options) -> Result<Judgement, Stopped> {
        let judgement = self.check(std::slice::from_ref(subject), options)?.pop();
        Ok(judgement.unwrap_or(Judgement::because(Verdict::Crash, "the worker gave no verdict")))
    }

    /// What a death means for a launch of this much work, before any replay.
    pub fn judge_death(&self, death: &Death, work: u64) -> Judgement {
        let verdict = match *death {
            Death::Crash(_) => Verdict::Crash,
            Death::Stalled(Activity::Compiling, _) => Verdict::Slow,
            Death::Stalled(Activity::Running, waited) => {
                // Every launch ends on the simulator, and under a driver that cuts loops short.
                let ends_every_launch =
                    self.info.backend == Backend::Sim || self.info.arithmetic.loop_limit.is_some();
                let is_slow = ends_every_launch || replay::could_be_working(work, waited);
                if is_slow { Verdict::Slow } else { Verdict::Timeout }
            }
            Death::Stalled(Activity::HostCode | Activity::Interpreting, _) => Verdict::Timeout,
        };
        Judgement::because(verdict, death)
    }

    /// The judgement of a case that killed its worker.
    pub fn died(
        &mut self,
        subject: &Subject,
        death: &Death,
        options: Options,
    ) -> Result<Judgement, Stopped> {
        let Ok(plan) = Plan::new(&self.info.adopt(&subject.case)) else {
            return Ok(self.judge_death(death, 0));
        };
        let mut judgement = self.judge_death(death, judge::work(&plan));
        let replay = match *death {
            Death::Stalled(Activity::Running, waited) if judgement.verdict == Verdict::Timeout => {
                let replay = self.replay(subject, options)?;
                replay.inspect(|replay| replay::excuse_long_launch(&mut judgement, replay, waited))
            }
            Death::Crash(_) if options.explains => self.replay(subject, options)?,
            Death::Crash(_) | Death::Stalled(..) => None,
        };

        let symptoms = match death {
            Death::Crash(reason) => vec![Symptom::Crash(reason)],
            Death::Stalled(..) if judgement.verdict == Verdict::Timeout => vec![Symptom::Hang],
            Death::Stalled(..) => Vec::new(),
        };
        let scheduled = subject.oracle.follows_the_schedule();
        let evidence = Evidence {
            oracle: subject.oracle,
            plan: &plan,
            device: &self.info,
            drawn: options.drawn,
            diagnoses: if scheduled { lint(&plan).kinds() } else { Vec::new() },
            symptoms,
            panic: None,
        };
        let mut judgement = judge::conclude(evidence, judgement);
        if let Some(replay) = &replay
            && judgement.verdict.is_failure()
        {
            replay::blame(&mut judgement, replay);
        }
        Ok(judgement)
    }

    /// Replays a failure, if it is to be explained or a driver's limit on loops could excuse it.
    fn review(
        &mut self,
        subject: &Subject,
        mut judgement: Judgement,
        options: Options,
    ) -> Result<Judgement, Stopped> {
        // The general kernel's loops are known, so it is never launched past the limit.
        let could_be_excused =
            !subject.oracle.has_general_kernel() && replay::could_be_cut_short(&judgement);
        let loop_limit = if could_be_excused { self.info.arithmetic.loop_limit } else { None };
        if loop_limit.is_none() && !(options.explains && replay::could_blame(&judgement)) {
            return Ok(judgement);
        }
        let Some(replay) = self.replay(subject, options)? else { return Ok(judgement) };
        replay::blame(&mut judgement, &replay);
        if let Some(limit) = loop_limit
            && let Ok(plan) = Plan::new(&subject.case)
        {
            let terms = plan.extents.volume(&plan.contracted);
            replay::excuse_loop_limit(&mut judgement, &replay, limit, terms);
        }
        Ok(judgement)
    }

    /// Checks a case on the simulator in this device's place, with the data that the device had.
    fn replay(
        &mut self,
        subject: &Subject,
        options: Options,
    ) -> Result<Option<Judgement>, Stopped> {
        if self.info.backend == Backend::Sim {
            return Ok(None);
        }
        let Ok(prepared) =
            PreparedCase::new(&subject.case, &self.info, options.comparison, subject.oracle)
        else {
            return Ok(None);
        };
        let subject = Subject { case: prepared.replayable(), ..subject.clone() };
        let Some(replayer) = self.replayer() else { return Ok(None) };
        let options =
            Options { most_simulated_work: Some(replay::MOST_WORK), ..Options::default() };
        replayer.check_one(&subject, options).map(Some)
    }
}
