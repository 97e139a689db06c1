//! The result of checking one case.

use serde::{Deserialize, Serialize};
use tilecheck_interp::Kind;
use tilecheck_interp::model::Tensor;
use tilecheck_kernels::launch::Effort;
use tilecheck_sim::Hazard;

use super::mismatch::Mismatch;
use super::verdict::{Blame, Comparison, Verdict};

/// A verdict, and what led to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Judgement {
    /// How the check ended.
    pub verdict: Verdict,
    /// The comparison that was made, if the device gave an output.
    pub comparison: Option<Comparison>,
    /// The recorded finding that accounts for every symptom of a failure.
    pub known: Option<String>,
    /// Why the case was not checked, why it crashed, or which memory was damaged.
    pub reason: Option<String>,
    /// The kinds of fault in the schedule.
    pub diagnoses: Vec<Kind>,
    /// How the device's values differ from the schedule's.
    pub mismatch: Option<Mismatch>,
    /// How the interpreter was wrong about whether the DSL would refuse the case.
    pub misprediction: Option<String>,
    /// The hazards that the simulator saw, in the launch itself or in a replay of it.
    #[serde(default)]
    pub hazards: Vec<Hazard>,
    /// Whose fault a failure is, where the interpreter or the simulator can tell.
    #[serde(default)]
    pub blame: Option<Blame>,
    /// [`Self::misprediction`], as data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mispredicted: Option<Misprediction>,
    /// How much the kernel did, if it was simulated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) effort: Option<Effort>,
    /// The device's output, where it is to be recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<Tensor>,
}

/// A wrong prediction of what the DSL refuses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Misprediction {
    /// The DSL refused a case that it should take, by a panic at this place or by an error.
    Refused { place: Option<String> },
    /// The DSL took a case that it should refuse.
    Accepted,
}

impl Judgement {
    pub(crate) fn new(verdict: Verdict, reason: Option<String>) -> Self {
        Self {
            verdict,
            comparison: None,
            known: None,
            reason,
            diagnoses: Vec::new(),
            mismatch: None,
            misprediction: None,
            hazards: Vec::new(),
            blame: None,
            mispredicted: None,
            effort: None,
            output: None,
        }
    }

    /// A verdict for this reason.
    pub(crate) fn because(verdict: Verdict, reason: impl ToString) -> Self {
        Self::new(verdict, Some(reason.to_string()))
    }

    /// Whether it is a failure that no finding accounts for.
    pub fn is_new_failure(&self) -> bool {
        self.verdict.is_failure() && self.known.is_none()
    }

    /// What two failures share if they may have one cause. Shrinking keeps it, and it names files.
    pub(crate) fn signature(&self) -> String {
        if self.misprediction.is_some() && !self.is_new_failure() {
            return "mispredicted".into();
        }
        if let Some(finding) = &self.known {
            return finding.clone();
        }
        let mut parts = vec![self.verdict.name()];
        parts.extend(self.diagnoses.iter().map(|kind| kind.name()));
        if self.verdict == Verdict::WrongSchedule && self.mismatch.is_some() {
            parts.push("mismatch");
        }
        if self.verdict == Verdict::Hazard {
            parts.extend(self.hazards.first().map(|hazard| hazard.kind.name()));
        }
        parts.join("-")
    }
}
