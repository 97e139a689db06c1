//! Launches cases on an open device, and judges what comes back. This runs in a worker.

mod cause;
pub(crate) mod compare;
mod mismatch;
mod trial;
mod verdict;

pub use cause::Cause;
pub use mismatch::{Mismatch, WrongCell};
use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{Case, Combine, Tensor};
use tilecheck_interp::refusal::{self, Refusal};
use tilecheck_interp::{Kind, Plan, lint};
use tilecheck_kernels::{Device, Failure, Job, Kernel, Readback};
pub(crate) use trial::{Poison, Trial};
pub use verdict::{Comparison, Judgement, Verdict};

use crate::findings;
use crate::probe::DeviceInfo;

/// How often a launch that could race is repeated, when a check is thorough.
const REPEATS: usize = 3;

/// How cases are checked.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Options {
    pub comparison: Option<Comparison>,
    /// Whether to look for the pattern and the cause of a mismatch.
    pub explains: bool,
    /// Whether to leave unlaunched, as unsupported, a case that is known to hang the device.
    pub avoids_hangs: bool,
    /// Whether to send back the device's output.
    pub records: bool,
}

/// One case to check.
pub(crate) struct Entry<'a> {
    pub case: &'a Case,
    /// Whether to launch it again with other poison, and to repeat it if it could race.
    pub thorough: bool,
}

/// A case after its launch.
pub(crate) struct Judged {
    pub judgement: Judgement,
    /// Its data and expected output, if it got that far.
    pub trial: Option<Trial>,
    /// The hash of its compiled kernel, if it was launched.
    pub kernel: Option<u64>,
    /// Whether a compiler or the driver failed on it.
    pub broken: bool,
}

/// A device, and the kernel that is checked on it.
pub(crate) struct Court<'a> {
    pub device: &'a Device,
    pub info: &'a DeviceInfo,
    pub kernel: &'a dyn Kernel,
    /// Whether the kernel is tilecheck's own, so that the DSL's refusals and findings apply.
    pub own: bool,
    /// Called when the device is given work, and when it has finished.
    pub busy: &'a dyn Fn(bool),
}

fn could_race(plan: &Plan) -> bool {
    let partitioning = &plan.partitioning;
    plan.case().kernel.combine != Combine::Store || partitioning.lanes * partitioning.planes > 1
}

impl Court<'_> {
    /// Checks cases in one batch. A failure of the batch as a whole cannot be laid to one case,
    /// so it is an error unless there is only one.
    pub fn judge(&self, entries: &[Entry], options: Options) -> Result<Vec<Judged>, Failure> {
        let trials: Vec<_> = entries
            .iter()
            .map(|entry| Trial::new(entry.case, self.info, options.comparison, self.own))
            .collect();
        let obstacles: Vec<_> =
            trials.iter().map(|trial| self.obstacle(trial.as_ref().ok()?, options)).collect();
        let mut launches: Vec<(usize, &Trial, Poison, Tensor)> = Vec::new();
        for (index, (trial, entry)) in
            trials.iter().zip(entries).enumerate().filter(|(index, _)| obstacles[*index].is_none())
        {
            let Ok(trial) = trial else { continue };
            let repeats = if !trial.scheduled || could_race(&trial.plan) { REPEATS } else { 1 };
            let poisons = [Poison::Loud, Poison::Finite]
                .into_iter()
                .cycle()
                .take(if entry.thorough { 1 + repeats } else { 1 });
            launches.extend(poisons.map(|poison| (index, trial, poison, trial.before(poison))));
        }
        let poisons: Vec<_> = launches
            .iter()
            .map(|&(_, trial, poison, _)| move |ty| poison.word(trial.plan.case().op, ty))
            .collect();
        let job = |launch: usize| {
            let (index, trial, _, before) = &launches[launch];
            let (case, inputs) = (trial.plan.case(), trial.inputs.tensors());
            Job { index: *index, case, inputs, before, poison: &poisons[launch] }
        };
        let submit = |launches: &[usize]| {
            let jobs: Vec<_> = launches.iter().copied().map(job).collect();
            tilecheck_kernels::submit(self.device.client(), self.kernel, &jobs)
        };
        // A write out of bounds could land in another case's buffers, so those cases wait their turn.
        let (wild, tame): (Vec<_>, Vec<_>) =
            (0..launches.len()).partition(|&launch| launches[launch].1.expected.wild_write);
        (self.busy)(true);
        let pending = submit(&tame);
        // The schedules are linted while the device works.
        let kinds = |trial: &Result<Trial, _>| {
            trial
                .as_ref()
                .ok()
                .filter(|trial| trial.scheduled)
                .map(|trial| lint(&trial.plan).kinds())
        };
        let diagnoses: Vec<_> = trials.iter().map(kinds).collect();
        let read = || {
            let mut results: Vec<_> = tame.iter().copied().zip(pending.read()?).collect();
            for &launch in &wild {
                results
                    .extend(submit(&[launch]).read()?.into_iter().map(|result| (launch, result)));
            }
            results.sort_by_key(|&(launch, _)| launch);
            Ok(results.into_iter().map(|(_, result)| result).collect())
        };
        let results = match read() {
            Ok(results) => results,
            Err(failure) if entries.len() == 1 => vec![Err(failure); launches.len()],
            Err(failure) => return Err(failure),
        };
        (self.busy)(false);

        let mut outcomes: Vec<(Option<Judgement>, Option<u64>)> =
            obstacles.into_iter().map(|obstacle| (obstacle, None)).collect();
        let mut first: Option<(usize, Tensor)> = None;
        for ((index, trial, _, before), result) in launches.iter().zip(results) {
            let (judgement, kernel) = &mut outcomes[*index];
            *kernel = kernel.or(result.as_ref().ok().map(|readback| readback.kernel));
            if judgement.as_ref().is_none_or(|earlier| earlier.verdict == Verdict::Agree) {
                let unsteady = unsteady(trial, *index, &result, &mut first);
                let recorded = result.as_ref().ok().filter(|_| options.records);
                let output = recorded.map(|readback| readback.out.clone());
                let judged =
                    unsteady.unwrap_or_else(|| trial.judge(before, result, options.explains));
                *judgement = Some(Judgement { output, ..judged });
            }
        }
        drop(launches);
        let each = trials.into_iter().zip(diagnoses).zip(outcomes);
        let judged = each.map(|((trial, kinds), (judgement, kernel))| {
            let untried = || {
                Judgement::new(Verdict::Unsupported, trial.as_ref().err().map(ToString::to_string))
            };
            let mut judgement = judgement.unwrap_or_else(untried);
            let broken = judgement.verdict == Verdict::Crash;
            judgement.diagnoses = kinds.unwrap_or_default();
            if let Ok(trial) = &trial {
                conclude(&trial.plan, self.info, self.own, &mut judgement);
            }
            Judged { judgement, trial: trial.ok(), kernel, broken }
        });
        Ok(judged.collect())
    }

    /// Why tilecheck's own kernel is not even launched on a case.
    fn obstacle(&self, trial: &Trial, options: Options) -> Option<Judgement> {
        let plan = Some(&trial.plan).filter(|_| self.own)?;
        let formless = refusal::no_form(plan)
            .err()
            .map(|why| Judgement::new(Verdict::Refused, Some(why.to_string())));
        let lacking =
            refusal::unsupported(plan, &self.info.capabilities).map(|why| why.to_string());
        let hang = findings::hang(plan, self.info)
            .filter(|_| options.avoids_hangs)
            .map(|name| format!("not launched, since `{name}` would hang it"));
        formless.or(lacking.or(hang).map(|why| Judgement::new(Verdict::Unsupported, Some(why))))
    }
}

/// Under `bounded`, two launches can both pass and still differ, which only atomics may.
fn unsteady(
    trial: &Trial,
    index: usize,
    result: &Result<Readback, Failure>,
    first: &mut Option<(usize, Tensor)>,
) -> Option<Judgement> {
    let steady = trial.comparison == Comparison::Bounded
        && trial.scheduled
        && trial.plan.case().kernel.combine != Combine::Atomic;
    let out = &result.as_ref().ok().filter(|_| steady)?.out;
    let (_, earlier) =
        first.take().filter(|(of, _)| *of == index).unwrap_or_else(|| (index, out.clone()));
    let written = |cell: &usize| {
        trial.expected.tensor.words()[*cell] != tilecheck_interp::data::poison(out.ty())
    };
    let differs = (0..out.words().len())
        .filter(written)
        .any(|cell| earlier.words()[cell] != out.words()[cell]);
    *first = Some((index, earlier));
    (differs && trial.expected.unknown.is_empty())
        .then(|| Judgement::new(Verdict::Mismatch, Some("two launches gave different bits".into())))
}

/// Adds to a launch's judgement what the host knows: the schedule's faults, whether the refusal
/// was predicted, and any finding.
pub(crate) fn conclude(plan: &Plan, info: &DeviceInfo, own: bool, judgement: &mut Judgement) {
    if own {
        let predicted = refusal::predict(plan).filter(|why| {
            !matches!(why, Refusal::NoForm(_)) || judgement.verdict == Verdict::Refused
        });
        judgement.misprediction = match (predicted, judgement.verdict) {
            (None, Verdict::Refused) => Some(format!(
                "expected to be accepted, and refused: {}",
                judgement.reason.as_deref().unwrap_or_default()
            )),
            (Some(why), _) if judgement.comparison.is_some() => {
                Some(format!("accepted, and expected to be refused: {why}"))
            }
            _ => None,
        };
        judgement.known = findings::recognise(plan, info, judgement).map(String::from);
        let reason = judgement.reason.as_deref().unwrap_or_default();
        if judgement.verdict == Verdict::Refused && findings::panic(plan, info, reason).is_some() {
            // A recorded panic is an accident, and no refusal.
            (judgement.verdict, judgement.misprediction) = (Verdict::Crash, None);
        }
    }
    if !own {
        excuse_loop_limit(plan, judgement);
    }
    if judgement.verdict == Verdict::Unsupported {
        // The planes of a device that cannot run the case say nothing of its schedule.
        judgement.diagnoses.retain(|&kind| kind != Kind::PlaneMismatch);
    }
    if !judgement.diagnoses.is_empty() {
        judgement.verdict = Verdict::WrongSchedule;
    }
}

/// A user's kernel is not blamed for a sum that the driver may have cut short. How else it loops
/// is not known, so another long axis only earns a warning.
fn excuse_loop_limit(plan: &Plan, judgement: &mut Judgement) {
    let (Some(limit), Some(mismatch)) = (plan.profile.loop_limit, &mut judgement.mismatch) else {
        return;
    };
    // Nested loops share the limit, and each entry into one counts.
    let steps = plan.extents.volume(&plan.contracted) * 2 * plan.contracted.len() as u64;
    if steps > limit && judgement.reason.is_none() {
        let reason = refusal::Unsupported::LoopLimit(limit).to_string();
        *judgement = Judgement::new(Verdict::Unsupported, Some(reason));
    } else if plan.kept.iter().any(|&axis| 2 * plan.extents[axis] > limit) {
        let warning = format!("if a unit loops over {limit} times, the driver is what ends it");
        mismatch.patterns.push(warning);
    }
}
