//! What an oracle makes of a case, apart from its values: whether it is launched at all, what a
//! launch with no output means, whether a refusal was predicted, and which finding accounts for it.

use tilecheck_interp::refusal::{self, Refusal};
use tilecheck_interp::{Kind, Plan};
use tilecheck_kernels::launch::{Halt, Panic};

use super::judgement::{Judgement, Misprediction};
use super::oracle::Oracle;
use super::verdict::{Blame, Verdict};
use crate::findings;
use crate::probe::DeviceInfo;
use crate::symptom::Symptom;

/// Why a case is not even launched. A `drawn` one is spared a known hang or stall.
pub(super) fn obstacle(
    oracle: Oracle,
    plan: &Plan,
    device: &DeviceInfo,
    drawn: bool,
) -> Option<Judgement> {
    if !oracle.has_general_kernel() {
        return None;
    }
    if let Err(reason) = refusal::no_form(plan) {
        return Some(Judgement::because(Verdict::Refused, reason));
    }
    if let Some(lack) = refusal::unsupported(plan, &device.capabilities) {
        return Some(Judgement::because(Verdict::Unsupported, lack));
    }
    if oracle != Oracle::Dsl || !drawn {
        return None;
    }
    if let Some(finding) = findings::hang(plan, device) {
        let reason = format!("not launched, since `{}` would hang it", finding.name);
        return Some(Judgement::because(Verdict::Unsupported, reason));
    }
    let finding = findings::stall(plan, device)?;
    let reason = format!("not launched, since `{}` would take minutes to compile it", finding.name);
    Some(Judgement::because(Verdict::Slow, reason))
}

/// The judgement of a launch that gave no output.
///
/// The DSL refuses by panicking, and its kernel asks only for what the device offers. A user's
/// kernel declines by returning, and may use an operation that a backend lacks.
pub fn judge_halt(oracle: Oracle, halt: &Halt) -> Judgement {
    let general = oracle.has_general_kernel();
    match halt {
        Halt::Refused(reason) => Judgement::because(Verdict::Refused, reason),
        Halt::Panicked(panic) if general => Judgement::because(Verdict::Refused, panic),
        Halt::Panicked(panic) => {
            Judgement::because(Verdict::Crash, format!("it panicked: {panic}"))
        }
        Halt::Uncompilable(reason) if general => Judgement::because(Verdict::Crash, reason),
        Halt::Unsupported(reason) | Halt::Uncompilable(reason) => {
            Judgement::because(Verdict::Unsupported, reason)
        }
        Halt::Endless(reason) => Judgement::because(Verdict::Timeout, reason),
        Halt::Broken(reason) => Judgement::because(Verdict::Crash, reason),
    }
}

/// What is known of a case when its launches are over.
pub struct Evidence<'a> {
    pub oracle: Oracle,
    pub plan: &'a Plan,
    pub device: &'a DeviceInfo,
    /// Whether a sweep drew the case.
    pub drawn: bool,
    /// The faults of the schedule.
    pub diagnoses: Vec<Kind>,
    /// What the launches did wrong, beyond what the schedule predicts.
    pub symptoms: Vec<Symptom<'a>>,
    /// The panic that stopped a launch.
    pub panic: Option<&'a Panic>,
}

/// Adds to the launches' judgement what the host knows: the schedule's faults, whether a refusal
/// was predicted, and any finding.
pub fn conclude(evidence: Evidence, mut judgement: Judgement) -> Judgement {
    judgement.diagnoses.clone_from(&evidence.diagnoses);
    if judgement.verdict == Verdict::Unsupported {
        // The planes of a device that cannot run the case say nothing of its schedule.
        judgement.diagnoses.retain(|&kind| kind != Kind::PlaneMismatch);
    }
    match evidence.oracle {
        Oracle::Dsl => {
            check_prediction(&evidence, &mut judgement);
            name_finding(&evidence, &mut judgement);
        }
        Oracle::Mended => fail_a_recorded_panic(&evidence, &mut judgement),
        Oracle::Schedule | Oracle::Definition => {}
    }
    let spared = evidence.drawn && judgement.verdict.is_unchecked();
    if spared {
        judgement.diagnoses.clear();
        judgement.known = None;
    }
    if !judgement.diagnoses.is_empty() {
        judgement.verdict = Verdict::WrongSchedule;
        judgement.blame = Some(Blame::Schedule);
    }
    judgement
}

/// Records whether the DSL refused what the interpreter says that it takes, or the reverse.
fn check_prediction(evidence: &Evidence, judgement: &mut Judgement) {
    let ran = judgement.comparison.is_some();
    let (misprediction, text) = match refusal::predict(evidence.plan) {
        None if judgement.verdict == Verdict::Refused => {
            let place = evidence.panic.and_then(|panic| panic.place.clone());
            let reason = judgement.reason.as_deref().unwrap_or_default();
            (
                Misprediction::Refused { place },
                format!("expected to be accepted, and refused: {reason}"),
            )
        }
        Some(Refusal::NoForm(_)) | None => return,
        Some(reason) if ran => {
            (Misprediction::Accepted, format!("accepted, and expected to be refused: {reason}"))
        }
        Some(_) => return,
    };
    judgement.mispredicted = Some(misprediction);
    judgement.misprediction = Some(text);
}

/// The finding by which the DSL panicked on this case, where it should have refused or accepted.
fn recorded_panic(evidence: &Evidence) -> Option<&'static str> {
    let message = evidence.panic?.to_string();
    Some(findings::recognise(evidence.plan, evidence.device, &[Symptom::Panic(&message)])?.name)
}

/// An accident is no refusal, so it does not count as a fix.
fn fail_a_recorded_panic(evidence: &Evidence, judgement: &mut Judgement) {
    if recorded_panic(evidence).is_some() {
        judgement.verdict = Verdict::Crash;
    }
}

/// Names the finding that accounts for every symptom, if there is one.
fn name_finding(evidence: &Evidence, judgement: &mut Judgement) {
    if let Some(name) = recorded_panic(evidence) {
        judgement.verdict = Verdict::Crash;
        judgement.known = Some(name.into());
        judgement.mispredicted = None;
        judgement.misprediction = None;
        return;
    }
    // The DSL is at no fault for a schedule that it refuses, or would refuse.
    let would_refuse = judgement.comparison.is_none() && refusal::predict(evidence.plan).is_some();
    if judgement.verdict == Verdict::Refused || (judgement.verdict.is_unchecked() && would_refuse) {
        return;
    }
    let diagnoses = judgement.diagnoses.iter().map(|&kind| Symptom::Diagnosis(kind));
    let symptoms: Vec<_> = diagnoses.chain(evidence.symptoms.iter().copied()).collect();
    if !symptoms.is_empty() {
        let finding = findings::recognise(evidence.plan, evidence.device, &symptoms);
        judgement.known = finding.map(|finding| finding.name.into());
    }
}
