//! How a wait for a worker ends without an answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tilecheck_kernels::launch::Activity;

/// When to give up on whatever a worker is doing. The default is never.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub deadline: Option<Instant>,
    /// Set, by a signal's handler, when the user interrupts the run.
    pub interrupted: Arc<AtomicBool>,
}

impl Stop {
    pub fn is_due(&self) -> bool {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        is_late || self.interrupted.load(Ordering::Relaxed)
    }
}

/// The [`Stop`] came before the answer. That says nothing of the case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it was stopped")]
pub struct Stopped;

/// How a worker failed to answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Death {
    /// It ended, or its device failed.
    #[error("{0}")]
    Crash(String),
    /// It spent this long on one step of this activity.
    #[error("{} after {} s", stalled(*.0), .1.as_secs_f64())]
    Stalled(Activity, Duration),
}

fn stalled(activity: Activity) -> &'static str {
    match activity {
        Activity::Interpreting => "the worker had not answered",
        Activity::HostCode => "the kernel's host code had not returned",
        Activity::Compiling => "the kernel was still being compiled",
        Activity::Running => "the device had given no answer",
    }
}

/// Why there is no answer. The worker has been ended, and the next request starts another.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error(transparent)]
    Died(#[from] Death),
    #[error(transparent)]
    Stopped(#[from] Stopped),
}
