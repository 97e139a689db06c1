//! The parent's side of a check against a reference: it judges a worker's death, replays a failure
//! on the simulator, and keeps regression files.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tilecheck_interp::model::Type;
use tilecheck_kernels::Backend;
use tilecheck_kernels::launch::Activity;

use super::declaration::Variation;
use super::service::{Judged, Prepared, Promise, Subject, Summary};
use crate::judge::{Judgement, Options, StepLimit, Verdict, replay};
use crate::library::encoding::{decode, encode, shown};
use crate::library::error::CheckError;
use crate::library::examiner::{Examined, Examiner};
use crate::library::outcome::Counterexample;
use crate::probe::{DeviceInfo, Probe};
use crate::report;
use crate::worker::{Death, NoAnswer, Request, Worker};

/// The most steps of a replay, which take the simulator some seconds.
const REPLAYED_STEPS: u64 = 1 << 30;

/// The examiner of problems of type `P` that have a reference.
pub struct ByReference<P>(PhantomData<P>);

impl<P> Default for ByReference<P> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// A regression file.
#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    /// How the kernel failed, for people.
    #[serde(default)]
    failure: String,
    /// The command that replays the file.
    #[serde(default)]
    replay: String,
    problem: Value,
    variation: Variation,
}

const FORMAT: u32 = 1;

/// What a worker made of one problem.
struct Answer {
    summary: Summary,
    judged: Result<Judged, Death>,
}

impl<P: Debug + DeserializeOwned> ByReference<P> {
    fn ask(worker: &mut Worker, subject: &Subject, options: Options) -> Result<Answer, CheckError> {
        let problem = || decode::<P>(&subject.problem).map_or(String::new(), |each| shown(&each));
        let sent = worker.send(&Request::Task((subject, options)));
        let summary = match sent.and_then(|()| worker.answer::<Prepared>()) {
            Ok(Ok(summary)) => summary,
            Ok(Err(mistake)) => return Err(CheckError::Reference(problem(), mistake)),
            Err(NoAnswer::Died(death)) => {
                return Err(CheckError::Reference(problem(), death.to_string()));
            }
            Err(NoAnswer::Stopped(stopped)) => return Err(stopped.into()),
        };
        let judged = match worker.answer::<Judged>() {
            Ok(judged) => Ok(judged),
            Err(NoAnswer::Died(death)) => Err(death),
            Err(NoAnswer::Stopped(stopped)) => return Err(stopped.into()),
        };
        // A launch that failed with no output may have left the device unusable.
        if judged.as_ref().is_ok_and(|judged| judged.judgement.verdict == Verdict::Crash) {
            worker.retire();
        }
        Ok(Answer { summary, judged })
    }

    /// What the simulator makes of a problem, in the place of a worker's device.
    fn replay(worker: &mut Worker, subject: &Subject) -> Result<Judgement, CheckError> {
        let unknown = Judgement::new(Verdict::Unsupported, None);
        let Some(replayer) = worker.replayer() else { return Ok(unknown) };
        let options = Options {
            most_simulated_work: Some(replay::MOST_WORK),
            step_limit: StepLimit::Fixed(REPLAYED_STEPS),
            ..Options::default()
        };
        let Answer { judged, .. } = Self::ask(replayer, subject, options)?;
        Ok(judged.map_or(unknown, |judged| judged.judgement))
    }

    fn examine_one(
        worker: &mut Worker,
        subject: &Subject,
        options: Options,
    ) -> Result<Examined, CheckError> {
        let Answer { summary, judged } = Self::ask(worker, subject, options)?;
        let is_right = judged.as_ref().is_ok_and(|judged| !judged.judgement.verdict.is_failure());
        if !is_right {
            worker.probe(|probe| probe == Probe::LoopLimit);
        }
        let (Judged { mut judgement, tolerance_used, relies_on }, death) = match judged {
            Ok(judged) => (judged, None),
            Err(death) => (worker.judge_death(&death, summary.work).into(), Some(death)),
        };
        if judgement.verdict.is_failure() && worker.info.backend != Backend::Sim {
            let excuses = Excuses::new(worker, &judgement, relies_on, death.as_ref());
            if options.explains || excuses.could_apply() {
                let replay = Self::replay(worker, subject)?;
                replay::blame(&mut judgement, &replay);
                excuses.apply(&mut judgement, &replay, &summary);
            }
        }
        Ok(Examined { tolerance_used, buffers: summary.buffers, ..judgement.into() })
    }
}

/// The ways in which a real device could have failed a right kernel.
struct Excuses {
    /// The steps after which its driver ends a loop.
    loop_limit: Option<u64>,
    /// What the problem relies on, and the device does not promise.
    unkept: Option<Promise>,
    /// How long a launch was waited for, before it was taken to be hung.
    waited: Option<std::time::Duration>,
}

impl Excuses {
    fn new(
        worker: &mut Worker,
        failure: &Judgement,
        relies_on: Option<Promise>,
        death: Option<&Death>,
    ) -> Self {
        if relies_on.is_some() {
            worker.probe(|probe| matches!(probe, Probe::Float(Type::F32) | Probe::Literal));
        }
        let DeviceInfo { backend, arithmetic, .. } = &worker.info;
        // A shader's compiler may assume that there are none of these, whatever a probe finds.
        let is_kept = |promise: &Promise| match promise {
            Promise::InfinitiesAndNan => arithmetic.specials && !backend.is_wgpu(),
            Promise::SignedZeros => arithmetic.signed_zeros && !backend.is_wgpu(),
        };
        Self {
            loop_limit: if replay::could_be_cut_short(failure) {
                arithmetic.loop_limit
            } else {
                None
            },
            unkept: relies_on.filter(|promise| !is_kept(promise)),
            waited: match death {
                Some(&Death::Stalled(Activity::Running, waited)) => Some(waited),
                Some(_) | None => None,
            },
        }
    }

    fn could_apply(&self) -> bool {
        self.loop_limit.is_some() || self.unkept.is_some() || self.waited.is_some()
    }

    fn apply(&self, failure: &mut Judgement, replay: &Judgement, summary: &Summary) {
        if let Some(waited) = self.waited {
            replay::excuse_long_launch(failure, replay, waited);
        }
        if let Some(limit) = self.loop_limit {
            replay::excuse_loop_limit(failure, replay, limit, summary.longest_extent);
        }
        if let Some(promise) = self.unkept
            && failure.verdict.is_failure()
            && !replay.verdict.is_failure()
        {
            let reason = match promise {
                Promise::InfinitiesAndNan => "the device does not keep infinities and NaN",
                Promise::SignedZeros => "the device does not keep the sign of a zero",
            };
            *failure = Judgement::because(Verdict::Unsupported, reason);
        }
    }
}

impl<P: Debug + Serialize + DeserializeOwned> Examiner for ByReference<P> {
    type Drawn = (Variation, P);
    type Subject = Subject;
    type Case = P;

    const EXTENSION: &'static str = "json";

    fn subject(&self, (variation, problem): &Self::Drawn) -> Result<Subject, CheckError> {
        Ok(Subject { problem: encode(problem)?, variation: *variation })
    }

    fn example(&self, problem: &Value) -> Result<Subject, CheckError> {
        Ok(Subject { problem: problem.clone(), variation: Variation { seed: 0, plain: u8::MAX } })
    }

    fn examine(
        &self,
        worker: &mut Worker,
        subjects: &[Subject],
        options: Options,
    ) -> Result<Vec<Examined>, CheckError> {
        let mut results = Vec::new();
        for subject in subjects {
            let examined = Self::examine_one(worker, subject, options)?;
            let has_failed = examined.judgement.is_new_failure();
            results.push(examined);
            if has_failed {
                break;
            }
        }
        Ok(results)
    }

    fn counterexample(
        &self,
        subject: &Subject,
        failure: &Examined,
    ) -> Result<Counterexample<P>, CheckError> {
        let problem: P = decode(&subject.problem)?;
        let found = Counterexample::new(shown(&problem), problem, failure.judgement.clone());
        Ok(Counterexample { buffers: failure.buffers.clone(), ..found })
    }

    fn key(&self, subject: &Subject) -> String {
        format!("{} {:?}", subject.problem, subject.variation)
    }

    fn file_text(
        &self,
        subject: &Subject,
        failure: &Examined,
        device: &DeviceInfo,
        command: &str,
    ) -> String {
        let saved = Saved {
            format: FORMAT,
            failure: format!("{} on {device}", report::headline(&failure.judgement)),
            replay: command.into(),
            problem: subject.problem.clone(),
            variation: subject.variation,
        };
        serde_json::to_string_pretty(&saved).unwrap_or_default() + "\n"
    }

    fn restore(&self, path: &Path) -> Result<Subject, CheckError> {
        let bytes =
            std::fs::read(path).map_err(|error| CheckError::Unreadable(path.into(), error))?;
        match serde_json::from_slice(&bytes) {
            Ok(Saved { format: FORMAT, problem, variation, .. })
                if decode::<P>(&problem).is_ok() =>
            {
                Ok(Subject { problem, variation })
            }
            Ok(_) | Err(_) => Err(CheckError::ForeignFile(path.into())),
        }
    }
}
