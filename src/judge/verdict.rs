//! The words for how a check ended, how strong it was, and whose fault a failure is.

use tilecheck_interp::keywords;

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
        /// The kernel, or its host code, did not end.
        Timeout = "timeout",
        /// The DSL, or the kernel, declined the case.
        Refused = "refused",
        /// The device cannot run the case, or not under the comparison asked for.
        Unsupported = "unsupported",
        /// The simulator saw the kernel do something that no device promises a result for.
        Hazard = "hazard",
        /// A compilation or a large launch ran out of time, so the case was not checked.
        Slow = "slow",
    }
}

impl Verdict {
    /// Whether something is wrong. A case that was not checked is neither a failure nor a pass.
    pub fn is_failure(self) -> bool {
        match self {
            Self::Agree | Self::Refused | Self::Unsupported | Self::Slow => false,
            Self::WrongSchedule
            | Self::Mismatch
            | Self::NeverRan
            | Self::Crash
            | Self::Timeout
            | Self::Hazard => true,
        }
    }

    /// Whether the case was neither passed nor failed.
    pub(crate) fn is_unchecked(self) -> bool {
        self != Self::Agree && !self.is_failure()
    }
}

keywords! {
    /// How strong a comparison is.
    Comparison {
        /// Equal bits, on small integers that are proved to add exactly in any order, or where a
        /// reference says that its result is exact.
        ExactData = "exact-data",
        /// Equal bits, on arbitrary data, under the schedule's order and the device's arithmetic.
        Modelled = "modelled",
        /// Equal bits, under some order of up to five atomic writers.
        OneOf = "one-of",
        /// Within a derived bound on the error. It is not bit-exact.
        Bounded = "bounded",
        /// Within a tolerance that the user states for their own reference. It is not bit-exact.
        Tolerance = "tolerance",
    }
}

keywords! {
    /// Whose fault a failure is.
    Blame {
        /// The schedule does not add up the terms of the definition.
        Schedule = "schedule",
        /// The kernel's own IR is wrong: the kernel is at fault, or a library that it calls.
        Kernel = "kernel",
        /// The kernel's IR is right, and the device did something else.
        CompilerOrDriver = "compiler-or-driver",
    }
}
