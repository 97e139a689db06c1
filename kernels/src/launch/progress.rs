//! What this process is waiting for, so that a watcher can tell a slow compiler from a hung kernel.
//!
//! CubeCL counts the kernels that it starts and finishes compiling. A driver then compiles them
//! again as they are loaded, which no count shows; that is over once the device's thread has
//! worked through its queue.

use std::sync::{Mutex, MutexGuard, PoisonError};

use cubecl::execution::{ProcessMode, ProcessModeOverride, StatisticsCollector, StatisticsReader};
use serde::{Deserialize, Serialize};

/// What a process that launches kernels is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    /// Nothing is on the device: cases are being drawn, interpreted or compared.
    Interpreting,
    /// A kernel's host code is running.
    HostCode,
    /// CubeCL or the driver is compiling.
    Compiling,
    /// The device is running a kernel.
    Running,
}

/// An activity, and a count that grows whenever a step of the work ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// What the process is busy with.
    pub activity: Activity,
    /// The steps that have ended.
    pub steps: u64,
}

/// Where the launching thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Idle,
    HostCode,
    /// It waits for the device's thread to take the launches so far.
    Queueing,
    /// It waits for their results.
    Waiting,
}

struct State {
    phase: Phase,
    steps: u64,
    statistics: Option<StatisticsReader>,
    /// The kernels that are known to be compiled and loaded.
    loaded: usize,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> =
        Mutex::new(State { phase: Phase::Idle, steps: 0, statistics: None, loaded: 0 });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records that the launching thread has moved on.
pub(super) fn enter(phase: Phase) {
    let mut state = state();
    if state.phase == Phase::Queueing
        && let Some(reader) = &state.statistics
    {
        state.loaded = reader.statistics().compilation.registered;
    }
    state.phase = phase;
    state.steps += 1;
}

/// Follows this process's launches while it lives. A process may have one at a time.
pub struct Watch {
    _counting: ProcessModeOverride,
    statistics: StatisticsReader,
}

impl Watch {
    /// Starts counting compilations.
    pub fn start() -> Self {
        let collector = StatisticsCollector::new();
        state().statistics = Some(collector.reader());
        Self {
            _counting: ProcessModeOverride::new(ProcessMode::Execute, &collector),
            statistics: collector.reader(),
        }
    }

    /// What the process is busy with now.
    pub fn progress(&self) -> Progress {
        let state = state();
        let kernels = self.statistics.statistics().compilation;
        let activity = match state.phase {
            Phase::Idle => Activity::Interpreting,
            _ if kernels.registered > kernels.settled() => Activity::Compiling,
            Phase::Queueing if kernels.registered > state.loaded => Activity::Compiling,
            Phase::HostCode => Activity::HostCode,
            Phase::Queueing | Phase::Waiting => Activity::Running,
        };
        Progress { activity, steps: state.steps + kernels.settled() as u64 }
    }
}
