//! Why a check could not be made. None of these is the kernel's fault.

use std::path::PathBuf;

use tilecheck_interp::{FileError, Invalid};
use tilecheck_kernels::{Backend, OpenError};

use super::encoding::CodingError;
use super::rerun::Ambiguity;
use crate::output::WriteError;
use crate::report::note::file_error;
use crate::worker::Stopped;

#[derive(Debug, thiserror::Error)]
pub(super) enum CheckError {
    #[error("no device for `{0}`: {1}")]
    Open(Backend, OpenError),
    #[error(transparent)]
    Ambiguous(#[from] Ambiguity),
    #[error("no worker: {0}. A worker is this test run again, and must get as far as this check")]
    Worker(String),
    #[error("no device: this build has no backend that opens")]
    NoBackend,
    #[error("{variable} cannot be `{value}`: {cause}")]
    Variable { variable: &'static str, value: String, cause: String },
    #[error("the strategy gave no problem: {0}")]
    Strategy(proptest::test_runner::Reason),
    #[error("the problem {0} is invalid: {1}")]
    Invalid(String, Invalid),
    #[error("the reference is at fault, on {0}: {1}")]
    Reference(String, String),
    #[error("cannot read `{}`: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error(transparent)]
    Coding(#[from] CodingError),
    #[error("{}", anstream::adapter::strip_str(&file_error(.0)))]
    CaseFile(#[from] FileError),
    #[error("`{}` does not hold this check's kind of problem", .0.display())]
    ForeignFile(PathBuf),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    Stopped(#[from] Stopped),
}
