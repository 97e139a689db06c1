//! Why a launch ended before its kernel did.

use serde::{Deserialize, Serialize};

/// Why a launch ended early. A read of what it should have written fails too.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stop {
    /// The kernel needs an op, a type or a size that the simulated device lacks. The text names it.
    #[error("{0}")]
    Unsupported(String),
    /// The launch used up a budget of this many steps.
    #[error("the launch did not end within the simulator's budget of {0} steps")]
    StepBudget(u64),
    /// Every unit waits. A `deadlock` hazard says where.
    #[error("every unit of the launch waits, so it would never end")]
    Deadlock,
}

impl Stop {
    pub(crate) fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::Unsupported(format!("the simulated device does not support {what}"))
    }
}
