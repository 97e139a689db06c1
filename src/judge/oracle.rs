//! Who knows a case's answer.
//!
//! An oracle decides what a launch is compared with, and what a panic means. Only the DSL's oracle
//! predicts refusals and knows the findings, so no other kernel is ever excused by one.

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::Case;

/// What a kernel is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Oracle {
    /// tilecheck's own kernel, held to the DSL's rules, refusals and findings as they are.
    Dsl,
    /// tilecheck's own kernel, on a case whose finding is said to be fixed. It gives the
    /// definition's value, or is refused.
    Mended,
    /// A user's kernel, held to the schedule that its case states.
    Schedule,
    /// A user's kernel whose schedule is not known, held to the definition.
    Definition,
}

impl Oracle {
    /// The oracle for a user's kernel on `case`.
    pub fn for_users_kernel(case: &Case) -> Self {
        if case.levels.is_empty() { Self::Definition } else { Self::Schedule }
    }

    /// Whether the expected output is the schedule's, roundings and faults included.
    pub fn follows_the_schedule(self) -> bool {
        match self {
            Self::Dsl | Self::Schedule => true,
            Self::Mended | Self::Definition => false,
        }
    }

    /// Whether the kernel is the general one, whose needs and loops are known.
    pub fn has_general_kernel(self) -> bool {
        match self {
            Self::Dsl | Self::Mended => true,
            Self::Schedule | Self::Definition => false,
        }
    }
}
