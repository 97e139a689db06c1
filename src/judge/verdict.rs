//! The result of checking one case.

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::Tensor;
use tilecheck_interp::{Kind, keywords};

use super::Mismatch;

keywords! {
    /// How a check ended.
    Verdict {
        /// The device gave the interpreter's values, and the schedule is right.
        Agree = "agree",
        /// The schedule differs from the definition.
        WrongSchedule = "wrong-schedule",
        /// The device differs from the schedule.
        Mismatch = "mismatch",
        /// The launch wrote nothing.
        NeverRan = "never-ran",
        /// A compiler, the driver or the kernel's host code failed.
        Crash = "crash",
        /// The device did not answer in time.
        Timeout = "timeout",
        /// The DSL, or the kernel, declined the case.
        Refused = "refused",
        /// The device cannot run the case, or not under the comparison asked for.
        Unsupported = "unsupported",
    }
}

impl Verdict {
    /// Whether something is wrong. A refusal is neither a failure nor a pass.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Agree | Self::Refused | Self::Unsupported)
    }
}

keywords! {
    /// How strong a comparison is.
    Comparison {
        /// Equal bits, on small integers that are proved to add exactly in any order.
        ExactData = "exact-data",
        /// Equal bits, on arbitrary data, under the schedule's order and the device's arithmetic.
        Modelled = "modelled",
        /// Equal bits, under some order of up to five atomic writers.
        OneOf = "one-of",
        /// Within a derived bound on the error. It is not bit-exact.
        Bounded = "bounded",
    }
}

/// A verdict, and what led to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Judgement {
    /// The verdict.
    pub verdict: Verdict,
    /// The comparison that was made, if the device gave an output.
    pub comparison: Option<Comparison>,
    /// The recorded finding that accounts for a failure.
    pub known: Option<String>,
    /// The reason for a refusal or a crash, or the memory that was damaged.
    pub reason: Option<String>,
    /// The kinds of fault in the schedule.
    pub diagnoses: Vec<Kind>,
    /// How the device's values differ from the schedule's.
    pub mismatch: Option<Mismatch>,
    /// How the interpreter was wrong about whether the DSL would refuse the case.
    pub misprediction: Option<String>,
    /// The device's output, where it is to be recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<Tensor>,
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
            output: None,
        }
    }

    /// Whether it is a failure that no finding accounts for.
    pub fn is_new_failure(&self) -> bool {
        self.verdict.is_failure() && self.known.is_none()
    }

    /// What two failures share if they may have one cause. Shrinking keeps it.
    pub(crate) fn signature(&self) -> String {
        let kinds = self.diagnoses.iter().map(|kind| format!("-{kind}"));
        let also = if self.verdict == Verdict::WrongSchedule && self.mismatch.is_some() {
            "-mismatch"
        } else {
            ""
        };
        if self.misprediction.is_some() && !self.is_new_failure() {
            return "mispredicted".into();
        }
        self.known
            .clone()
            .unwrap_or_else(|| format!("{}{}{also}", self.verdict, kinds.collect::<String>()))
    }
}
