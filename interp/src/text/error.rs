//! Why a case file cannot be read.

use std::ops::Range;
use std::path::PathBuf;

use super::npy::NpyError;
use crate::limits::TooLarge;
use crate::model::{Type, UnknownName};
use crate::plan::Flaw;

/// A case file that cannot be used, and the place in it that is at fault.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct FileError {
    /// Why the file cannot be used.
    pub cause: Box<Cause>,
    /// The file, if the case came from one.
    pub path: Option<PathBuf>,
    /// The file's text, which `span` indexes. It is empty if the file could not be read.
    pub text: String,
    /// The bytes of the text that are at fault.
    pub span: Option<Range<usize>>,
}

/// What is wrong with a case file. Each variant's message describes it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Cause {
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error("{}", .0.message())]
    Toml(toml::de::Error),
    #[error("this is format {0}, and this tilecheck reads format 1; a newer one may read it")]
    Format(u64),
    #[error("unknown {0} {1}")]
    Unknown(&'static str, UnknownName),
    #[error("missing key `{0}`")]
    Missing(&'static str),
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("this number is out of range")]
    Overflow,
    #[error("this is no value of type {0}")]
    Value(Type),
    #[error("`{0}` and `{1}` cannot both be given")]
    Both(&'static str, &'static str),
    #[error("cannot use `{}`: {source}", .path.display())]
    Data { path: PathBuf, source: NpyError },
    #[error(transparent)]
    Invalid(#[from] Flaw),
    #[error(
        "`{0}` is not one fold of terms, so a case file has no `op` for it; check such a kernel \
         from Rust, as a problem of the library with a reference function"
    )]
    LibraryProblem(String),
}

/// A cause, and the bytes that it is about.
#[derive(Debug)]
pub(super) struct Located(pub Box<Cause>, pub Range<usize>);

pub(super) type Parsed<T> = Result<T, Located>;

pub(super) fn fail<T>(cause: impl Into<Cause>, span: Range<usize>) -> Parsed<T> {
    Err(Located(Box::new(cause.into()), span))
}

impl From<toml::de::Error> for Located {
    fn from(error: toml::de::Error) -> Self {
        let span = error.span().unwrap_or_default();
        Self(Box::new(Cause::Toml(error)), span)
    }
}
