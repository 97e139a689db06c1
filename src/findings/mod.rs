//! The recorded faults of the DSL and the backends, each with the narrowest condition that
//! recognises it. Each has a folder of the same name under `findings/`.

mod devices;
mod dsl_bugs;
mod dsl_semantics;

use tilecheck_interp::{Kind, Plan};

use crate::judge::{Judgement, Verdict};
use crate::probe::DeviceInfo;

/// How a finding shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shows {
    /// The DSL's own rules give a wrong answer, of these kinds. The interpreter predicts the wrong
    /// value, so a device that gives another one has a new fault.
    Diagnosis(&'static [Kind]),
    /// The device departs from the rules.
    WrongValue,
    /// A compiler or a driver fails, with this in its message.
    Crash(&'static str),
    /// The kernel does not end.
    Hang,
    /// The compiler takes minutes.
    Stall,
    /// The DSL panics by accident, with this in its message, where it should refuse or accept.
    Panic(&'static str),
}

/// A recorded fault.
#[derive(Clone, Copy, Debug)]
pub struct Finding {
    /// Its name, and its folder's.
    pub name: &'static str,
    /// What goes wrong, in a sentence.
    pub summary: &'static str,
    /// Each way in which it shows, and the condition under which it does. The first is the usual one.
    signs: &'static [(Shows, Condition)],
}

type Condition = fn(&Plan, &DeviceInfo) -> bool;

impl Finding {
    /// How it usually shows.
    pub fn shows(&self) -> Shows {
        self.signs[0].0
    }
}

/// Every finding.
pub fn all() -> impl Iterator<Item = &'static Finding> + Clone {
    [dsl_semantics::FINDINGS, dsl_bugs::FINDINGS, devices::FINDINGS].into_iter().flatten()
}

/// The findings whose condition a case meets.
pub fn matching(plan: &Plan, device: &DeviceInfo) -> impl Iterator<Item = &'static Finding> {
    all().filter(|finding| finding.signs.iter().any(|(_, condition)| condition(plan, device)))
}

/// The first finding that shows, on a case, in a way that `test` accepts.
fn first(plan: &Plan, device: &DeviceInfo, test: &dyn Fn(Shows) -> bool) -> Option<&'static str> {
    let applies = |&(shows, condition): &(Shows, Condition)| test(shows) && condition(plan, device);
    all().find(|finding| finding.signs.iter().any(applies)).map(|finding| finding.name)
}

/// The finding by which a case would hang a device.
pub fn hang(plan: &Plan, device: &DeviceInfo) -> Option<&'static str> {
    first(plan, device, &|shows| shows == Shows::Hang)
}

/// The finding by which the DSL panics with this message, where it should refuse or accept.
pub fn panic(plan: &Plan, device: &DeviceInfo, message: &str) -> Option<&'static str> {
    first(plan, device, &|shows| matches!(shows, Shows::Panic(text) if message.contains(text)))
}

/// The finding that accounts for a launch. Every symptom must have one: each diagnosis, and
/// whatever the device did besides.
pub fn recognise(plan: &Plan, device: &DeviceInfo, judgement: &Judgement) -> Option<&'static str> {
    if judgement.diagnoses.is_empty() && judgement.verdict == Verdict::Agree {
        return None;
    }
    let first = |test: &dyn Fn(Shows) -> bool| first(plan, device, test);
    let reason = judgement.reason.as_deref().unwrap_or_default();
    let mut names: Vec<_> = judgement
        .diagnoses
        .iter()
        .map(|kind| {
            first(&|shows| matches!(shows, Shows::Diagnosis(kinds) if kinds.contains(kind)))
        })
        .collect();
    match judgement.verdict {
        _ if judgement.mismatch.is_some() => {
            names.push(first(&|shows| matches!(shows, Shows::WrongValue | Shows::Hang)))
        }
        // Past the end of a stage, a read may take the device down.
        Verdict::Crash if judgement.diagnoses.contains(&Kind::StageOverflow) => {}
        Verdict::Crash => {
            names.push(first(&|shows| matches!(shows, Shows::Crash(text) if reason.contains(text))))
        }
        Verdict::Timeout => names.push(first(&|shows| matches!(shows, Shows::Hang | Shows::Stall))),
        Verdict::Refused => names.extend(panic(plan, device, reason).map(Some)),
        _ => {}
    }
    names.into_iter().collect::<Option<Vec<_>>>()?.pop()
}
