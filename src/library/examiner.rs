//! What a search needs to know of a kind of problem.

use std::fmt::Debug;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::CheckError;
use super::outcome::Counterexample;
use crate::judge::{Judgement, Options};
use crate::probe::DeviceInfo;
use crate::worker::Worker;

/// Checks one kind of problem through a worker, and saves and restores it.
pub(super) trait Examiner {
    /// What the strategy draws.
    type Drawn: Debug;
    /// A problem as a worker is sent it.
    type Subject;
    /// What a [`Counterexample`] holds.
    type Case: Debug + Serialize + DeserializeOwned;

    /// The extension of its regression files.
    const EXTENSION: &'static str;

    fn subject(&self, drawn: &Self::Drawn) -> Result<Self::Subject, CheckError>;

    /// The subject for one of the user's encoded examples.
    fn example(&self, problem: &Value) -> Result<Self::Subject, CheckError>;

    /// Checks some subjects, and gives a result for each, at least up to the first failure.
    fn examine(
        &self,
        worker: &mut Worker,
        subjects: &[Self::Subject],
        options: Options,
    ) -> Result<Vec<Examined>, CheckError>;

    /// A failure as the user gets it.
    fn counterexample(
        &self,
        subject: &Self::Subject,
        failure: &Examined,
    ) -> Result<Counterexample<Self::Case>, CheckError>;

    /// The text that tells a subject from others.
    fn key(&self, subject: &Self::Subject) -> String;

    /// The text of a failure's regression file, which `command` replays.
    fn file_text(
        &self,
        subject: &Self::Subject,
        failure: &Examined,
        device: &DeviceInfo,
        command: &str,
    ) -> String;

    /// Reads a regression file.
    fn restore(&self, path: &Path) -> Result<Self::Subject, CheckError>;
}

/// The result of checking one problem on one device.
#[derive(Clone, Debug)]
pub(super) struct Examined {
    pub judgement: Judgement,
    /// What the user asked for and did not get.
    pub note: Option<String>,
    /// The greatest share of its allowed error that a right cell used.
    pub tolerance_used: Option<f64>,
    /// Each buffer in words, where the problem does not describe them.
    pub buffers: Vec<String>,
}

impl From<Judgement> for Examined {
    fn from(judgement: Judgement) -> Self {
        Self { judgement, note: None, tolerance_used: None, buffers: Vec::new() }
    }
}
