//! What a worker is asked, and what it answers: one line of JSON each.
//!
//! Answers share the standard output with a test harness and with drivers, so each is marked.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::Case;
use tilecheck_kernels::{Backend, OpenError};

use crate::judge::{Judgement, Options};
use crate::probe::{DeviceInfo, Probe};
use crate::sweep::{Batch, Failed, Tally};

pub const MARK: &str = "@tilecheck ";
/// Set in a worker's environment.
pub const WORKER: &str = "TILECHECK_WORKER";

/// A case, and the user's own description of it if it has one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub case: Case,
    pub problem: serde_json::Value,
}

impl From<Case> for Subject {
    fn from(case: Case) -> Self {
        Self { case, problem: serde_json::Value::Null }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Opens a device. What is already known of it need not be probed again.
    Open(Backend, Option<DeviceInfo>),
    Probe(Probe),
    Check(Vec<Subject>, Options),
    /// Draws and checks some cases of a batch, this many for each read-back.
    Sweep(Batch, Range<u64>, u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The device has been given work, or has finished it. Only then is it timed.
    Busy(bool),
    Device(Result<DeviceInfo, OpenError>),
    Judged(Vec<Judgement>),
    /// The launches of a request failed as a whole.
    Lost(String),
    /// The cases up to `next` are done.
    Swept {
        next: u64,
        tally: Box<Tally>,
        failed: Vec<Failed>,
    },
    /// The request is done. The kernel is abandoned if it cannot be run.
    Finished {
        abandoned: bool,
    },
}
