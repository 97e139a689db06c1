//! The recorded faults of the DSL and the backends, each with the narrowest condition that
//! recognises it. Each has a folder of the same name under `findings/`.

mod devices;
mod rules;
mod slips;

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
    /// How it shows.
    pub shows: Shows,
    condition: fn(&Plan, &DeviceInfo) -> bool,
}

/// Every finding.
pub fn all() -> impl Iterator<Item = &'static Finding> + Clone {
    [rules::FINDINGS, slips::FINDINGS, devices::FINDINGS].into_iter().flatten()
}

/// The findings whose condition a case meets.
pub fn matching<'a>(
    plan: &'a Plan,
    device: &'a DeviceInfo,
) -> impl Iterator<Item = &'static Finding> + 'a {
    all().filter(|finding| (finding.condition)(plan, device))
}

/// The finding by which a case would hang a device.
pub fn hang(plan: &Plan, device: &DeviceInfo) -> Option<&'static str> {
    all()
        .find(|finding| finding.shows == Shows::Hang && (finding.condition)(plan, device))
        .map(|finding| finding.name)
}

/// The finding that accounts for a launch. Every symptom must have one: each diagnosis, and
/// whatever the device did besides.
pub fn recognise(plan: &Plan, device: &DeviceInfo, judgement: &Judgement) -> Option<&'static str> {
    if judgement.diagnoses.is_empty() && judgement.verdict == Verdict::Agree {
        return None;
    }
    let matched: Vec<_> = matching(plan, device).collect();
    let first = |test: &dyn Fn(Shows) -> bool| {
        matched.iter().find(|finding| test(finding.shows)).map(|finding| finding.name)
    };
    let says = |text| judgement.reason.as_deref().unwrap_or_default().contains(text);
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
            names.push(first(&|shows| matches!(shows, Shows::Crash(text) if says(text))))
        }
        Verdict::Timeout => names.push(first(&|shows| shows == Shows::Hang)),
        Verdict::Refused => names
            .extend(first(&|shows| matches!(shows, Shows::Panic(text) if says(text))).map(Some)),
        _ => {}
    }
    names.into_iter().collect::<Option<Vec<_>>>()?.pop()
}
