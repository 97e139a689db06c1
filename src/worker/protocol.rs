//! What a worker is asked, and what it answers: one line of JSON each.
//!
//! Answers share the standard output with a test harness, with drivers and with a user's own
//! prints, so each is marked.

use serde::{Deserialize, Serialize};
use tilecheck_kernels::launch::Progress;
use tilecheck_kernels::{DeviceChoice, OpenError, StandIn};

use crate::judge::{Judgement, Options, Subject};
use crate::probe::{DeviceInfo, Probe};

/// Starts each line that is an answer.
pub const MARK: &str = "@tilecheck ";
/// Set in a worker's environment.
pub const WORKER: &str = "TILECHECK_WORKER";

/// What a parent asks. `T` is a task that the program's own code carries out in the worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request<T = ()> {
    /// Opens a device. What is already known of it need not be probed again.
    Open(DeviceChoice, Option<Box<DeviceInfo>>),
    Probe(Probe),
    Check(Vec<Subject>, Options),
    Task(T),
}

/// What a worker answers. `A` is an answer to a task, which may have several.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply<A = ()> {
    /// What the worker is busy with. It is sent unasked, at least once a second.
    Progress(Progress),
    Opened(Result<Box<Opened>, OpenError>),
    Probed(Box<DeviceInfo>),
    Judged(Vec<Judgement>),
    Answer(A),
    /// The launches of a request failed as a whole, and the device may be unusable.
    Lost(String),
}

/// A device that has been opened.
#[derive(Debug, Serialize, Deserialize)]
pub struct Opened {
    pub info: DeviceInfo,
    /// What the simulator needs to stand in for it.
    pub stand_in: StandIn,
}
