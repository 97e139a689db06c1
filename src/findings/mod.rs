//! The recorded faults of the DSL and the backends, each with the narrowest condition that
//! recognises it. Each has a folder of the same name under `findings/`.

mod devices;
mod dsl_bugs;
mod dsl_semantics;

use tilecheck_interp::{Kind, Plan};

use crate::probe::DeviceInfo;
use crate::symptom::Symptom;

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
fn first(
    plan: &Plan,
    device: &DeviceInfo,
    test: &dyn Fn(Shows) -> bool,
) -> Option<&'static Finding> {
    let applies = |&(shows, condition): &(Shows, Condition)| test(shows) && condition(plan, device);
    all().find(|finding| finding.signs.iter().any(applies))
}

/// The finding by which a case would hang a device.
pub fn hang(plan: &Plan, device: &DeviceInfo) -> Option<&'static Finding> {
    first(plan, device, &|shows| shows == Shows::Hang)
}

/// The finding that accounts for a launch. Every symptom must have one.
pub fn recognise(
    plan: &Plan,
    device: &DeviceInfo,
    symptoms: &[Symptom],
) -> Option<&'static Finding> {
    let account = |&symptom: &Symptom| {
        first(plan, device, &|shows| match (shows, symptom) {
            (Shows::Diagnosis(kinds), Symptom::Diagnosis(kind)) => kinds.contains(&kind),
            (Shows::WrongValue | Shows::Hang, Symptom::WrongValues { .. }) => true,
            (Shows::Crash(text), Symptom::Crash(message)) => message.contains(text),
            (Shows::Panic(text), Symptom::Panic(message)) => message.contains(text),
            (Shows::Hang, Symptom::Hang) => true,
            _ => false,
        })
    };
    symptoms.iter().map(account).collect::<Option<Vec<_>>>()?.pop()
}
