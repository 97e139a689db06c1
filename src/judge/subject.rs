//! What is to be checked, and how.

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::Case;

use super::oracle::Oracle;
use super::verdict::Comparison;

/// A case, and who knows its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub case: Case,
    pub oracle: Oracle,
    /// The user's own description of the case, which their closure is given.
    pub problem: serde_json::Value,
}

impl From<Case> for Subject {
    /// A case for tilecheck's own kernel.
    fn from(case: Case) -> Self {
        Self { case, oracle: Oracle::Dsl, problem: serde_json::Value::Null }
    }
}

/// How cases are checked.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// The comparison to make, in place of the strongest that applies.
    pub comparison: Option<Comparison>,
    /// Whether to look for a failure's pattern and cause, and replay it on the simulator.
    pub explains: bool,
    /// Whether the cases are a sweep's own. One that is known to hang the device is then not
    /// launched, and the schedule of one that never ran is not held against anyone.
    pub drawn: bool,
    /// Whether to send back the device's output.
    pub records: bool,
    /// The most [work](super::work) that the simulator takes on. A larger case is unsupported.
    pub most_simulated_work: Option<u64>,
    /// The most steps that the simulator spends on a launch. One that needs more is unsupported.
    pub step_limit: StepLimit,
}

/// How many steps the simulator may spend on a launch.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub enum StepLimit {
    #[default]
    None,
    Fixed(u64),
    /// This many, and more for a launch with much work. That stops a kernel that spends its steps
    /// on the padding of a thin problem, and lets one finish a large problem.
    Growing(u64),
}

impl Options {
    /// The limit on the steps of a launch of this much work. A tiny launch has none, so that an
    /// endless loop is a failure there.
    pub fn most_steps(&self, work: u64) -> Option<u64> {
        const TINY: u64 = 1 << 10;
        const STEPS_OF_A_TERM: u64 = 8;
        const MOST_EARNED: u64 = 32 << 20;
        if work <= TINY {
            return None;
        }
        let earned = work.saturating_mul(STEPS_OF_A_TERM).min(MOST_EARNED);
        match self.step_limit {
            StepLimit::None => None,
            StepLimit::Fixed(steps) => Some(steps),
            StepLimit::Growing(least) => Some(least.max(earned)),
        }
    }
}
