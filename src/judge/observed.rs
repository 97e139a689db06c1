//! What the launches of one case showed, and the judgement that follows from that alone.

use tilecheck_interp::model::{Combine, Tensor};
use tilecheck_interp::{Kind, data};
use tilecheck_kernels::launch::{Effort, Halt, Launched, Panic};
use tilecheck_kernels::{Damage, JobReader};
use tilecheck_sim::{Hazard, HazardKind};

use super::cause::Launch;
use super::conclusion::judge_halt;
use super::judgement::Judgement;
use super::mismatch::Mismatch;
use super::poison::Poison;
use super::prepared::PreparedCase;
use super::subject::Options;
use super::verdict::{Blame, Comparison, Verdict};
use crate::symptom::{self, Symptom};

/// One launch that gave an output.
struct Output {
    poison: Poison,
    before: Tensor,
    found: Tensor,
    /// The cells that differ from the expected ones.
    wrong: Vec<u64>,
    damage: Vec<Damage>,
}

impl Output {
    fn wrote_nothing(&self) -> bool {
        !self.wrong.is_empty() && self.damage.is_empty() && self.found == self.before
    }

    fn launch(&self) -> Launch<'_> {
        Launch { poison: self.poison, before: &self.before, found: &self.found, wrong: &self.wrong }
    }
}

/// Every launch of one case.
pub(super) struct Observed<'a> {
    case: &'a PreparedCase,
    outputs: Vec<Output>,
    /// What stopped the first launch that gave no output.
    halt: Option<Halt>,
    /// The hazards of the first launch that had any.
    hazards: Vec<Hazard>,
    effort: Option<Effort>,
    /// The hash of the compiled kernel, if it ran.
    pub kernel: Option<u64>,
}

impl<'a> Observed<'a> {
    pub fn new(case: &'a PreparedCase) -> Self {
        Self {
            case,
            outputs: Vec::new(),
            halt: None,
            hazards: Vec::new(),
            effort: None,
            kernel: None,
        }
    }

    /// Adds a launch that was made with `poison`, on an output that held `before`.
    pub fn add(&mut self, poison: Poison, before: Tensor, launched: Launched) {
        if self.hazards.is_empty() {
            self.hazards = launched.hazards;
        }
        self.effort = self.effort.or(launched.effort);
        let finished = match launched.result {
            Ok(finished) => finished,
            Err(halt) => {
                self.halt.get_or_insert(halt);
                return;
            }
        };
        let mut result = JobReader::new(self.case.plan.case(), &before).read(&finished);
        let expected = &self.case.expected;
        if expected.wild_write || !expected.unknown.is_empty() {
            // A cell that the schedule leaves open may differ from launch to launch.
            result.damage.retain(|&damage| damage != Damage::Relaunch);
        }
        self.kernel.get_or_insert(result.kernel);
        let wrong = self.case.differences(&before, &result.out);
        self.outputs.push(Output {
            poison,
            before,
            found: result.out,
            wrong,
            damage: result.damage,
        });
    }

    /// The panic that stopped a launch.
    pub fn panic(&self) -> Option<&Panic> {
        match &self.halt {
            Some(Halt::Panicked(panic)) => Some(panic),
            _ => None,
        }
    }

    /// The first launch that departs from the schedule. Damage is no departure from a schedule
    /// that writes out of bounds.
    fn first_failure(&self) -> Option<&Output> {
        let damage_counts = !self.case.expected.wild_write;
        let fails = |output: &&Output| {
            !output.wrong.is_empty() || (damage_counts && !output.damage.is_empty())
        };
        self.outputs.iter().find(fails)
    }

    /// Under `bounded`, two launches can both pass and still differ, which only atomics may.
    fn is_unsteady(&self) -> bool {
        let case = self.case;
        let must_repeat = case.comparison == Comparison::Bounded
            && case.oracle.follows_the_schedule()
            && case.plan.case().kernel.combine != Combine::Atomic
            && case.expected.unknown.is_empty();
        if !must_repeat {
            return false;
        }
        let expected = case.expected.tensor.words();
        let written =
            (0..expected.len()).filter(|&cell| expected[cell] != data::poison(case.plan.out.ty));
        self.outputs.windows(2).any(|pair| {
            written.clone().any(|cell| pair[0].found.words()[cell] != pair[1].found.words()[cell])
        })
    }

    /// Everything that the launches did wrong, beyond what the schedule's `diagnoses` predict.
    pub fn symptoms(&self, diagnoses: &[Kind]) -> Vec<Symptom<'_>> {
        // What is added to the identity of a `min` or a `max` is lost in it, and leaves no trace.
        let writes_show = !diagnoses.contains(&Kind::WrongCombine);
        let mut symptoms = Vec::new();
        for output in &self.outputs {
            let Output { before, found, wrong, damage, .. } = output;
            if writes_show && output.wrote_nothing() {
                symptoms.push(Symptom::NeverRan);
            } else if !wrong.is_empty() {
                symptoms.push(Symptom::WrongValues { cells: wrong, found, before });
            }
            symptoms.extend(damage.iter().copied().map(Symptom::Damage));
        }
        if self.first_failure().is_none() && self.is_unsteady() {
            symptoms.push(Symptom::Unsteady);
        }
        for hazard in &self.hazards {
            if !diagnoses.iter().any(|&kind| symptom::hazards_of(kind).contains(&hazard.kind)) {
                symptoms.push(Symptom::Hazard(hazard.kind));
            }
        }
        let is_deadlocked = self.hazards.iter().any(|hazard| hazard.kind == HazardKind::Deadlock);
        symptoms.extend(match &self.halt {
            Some(Halt::Uncompilable(reason) | Halt::Broken(reason)) => Some(Symptom::Crash(reason)),
            // A deadlock is a symptom already.
            Some(Halt::Endless(_)) if is_deadlocked => None,
            Some(Halt::Endless(_)) => Some(Symptom::Hang),
            Some(Halt::Refused(_) | Halt::Panicked(_) | Halt::Unsupported(_)) | None => None,
        });
        symptoms
    }

    /// Judges the launches, apart from the faults of the schedule.
    pub fn judge(&self, diagnoses: &[Kind], options: Options) -> Judgement {
        let mut judgement = self.judge_memory(diagnoses, options);
        if !self.hazards.is_empty() {
            judgement.verdict = Verdict::Hazard;
            judgement.hazards.clone_from(&self.hazards);
        }
        judgement.effort = self.effort;
        // The simulator runs the kernel's own IR, with no compiler or driver between.
        if self.effort.is_some() && judgement.verdict.is_failure() {
            judgement.blame = Some(Blame::Kernel);
        }
        if options.records {
            let shown = self.first_failure().or(self.outputs.last());
            judgement.output = shown.map(|output| output.found.clone());
        }
        judgement
    }

    fn judge_memory(&self, diagnoses: &[Kind], options: Options) -> Judgement {
        let mut judgement = match (self.first_failure(), &self.halt) {
            (Some(failed), _) => self.judge_failure(failed, diagnoses, options),
            (None, Some(halt)) => return judge_halt(self.case.oracle, halt),
            (None, None) if self.is_unsteady() => {
                Judgement::because(Verdict::Mismatch, "two launches gave different bits")
            }
            (None, None) => Judgement::new(Verdict::Agree, None),
        };
        judgement.comparison = Some(self.case.comparison);
        judgement
    }

    fn judge_failure(&self, failed: &Output, diagnoses: &[Kind], options: Options) -> Judgement {
        let verdict = if failed.wrote_nothing() { Verdict::NeverRan } else { Verdict::Mismatch };
        let mut judgement = Judgement::new(verdict, failed.damage.first().map(Damage::to_string));
        let mut mismatch = Mismatch::new(self.case, failed.launch());
        if options.explains && !failed.wrong.is_empty() {
            let launches: Vec<_> = self.outputs.iter().map(Output::launch).collect();
            mismatch.explain(self.case, failed.launch(), &launches, diagnoses);
        }
        judgement.mismatch = Some(mismatch);
        judgement
    }
}
