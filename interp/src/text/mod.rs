//! The case file: one TOML document that drives the interpreter and every backend.

mod cursor;
mod error;
pub mod npy;
mod print;
mod read;
mod syntax;
mod value;

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use error::Located;
pub use error::{Cause, FileError};

use crate::limits::{self, FILE_BYTES};
use crate::model::{Case, Place};
use crate::plan::Plan;

/// The version of the format that is read and written.
const FORMAT: u64 = 1;
/// The most values that a file may list. The parser needs about a hundred bytes for each.
const LISTED: u64 = 2 << 20;

type Spans = HashMap<Place, Range<usize>>;

/// A case with its text, so that a report can point into it.
#[derive(Clone, Debug)]
pub struct CaseFile {
    case: Case,
    path: Option<PathBuf>,
    text: String,
    spans: Spans,
    /// The data files that it names.
    data: Vec<PathBuf>,
}

impl CaseFile {
    /// Reads a case file, and the data files beside it that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let read = || {
            let mut text = String::new();
            std::fs::File::open(path)?.take(FILE_BYTES + 1).read_to_string(&mut text)?;
            limits::within("the bytes of a case file", text.len() as u64, FILE_BYTES)?;
            Ok::<_, Cause>(text)
        };
        let unread = |cause| FileError {
            cause: Box::new(cause),
            path: Some(path.into()),
            text: String::new(),
            span: None,
        };
        Self::parse(&read().map_err(unread)?, Some(path))
    }

    /// Reads the text of a case file. Data files are looked for beside `path`.
    pub fn parse(text: &str, path: Option<&Path>) -> Result<Self, FileError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let (folder, path) =
            (path.and_then(Path::parent).unwrap_or(Path::new("")), path.map(PathBuf::from));
        let (mut spans, mut data) = (Spans::new(), Vec::new());
        let marks = text.bytes().filter(|byte| b",[{=\n".contains(byte)).count();
        let tables = text.bytes().filter(|byte| b"[{=".contains(byte)).count();
        let sized = limits::within("the values in a case file (use `data`)", marks as u64, LISTED)
            .and(limits::within("the keys and arrays in a case file", tables as u64, 1 << 16));
        match sized
            .or_else(|limit| error::fail(limit, 0..0))
            .and_then(|()| read::case(&text, folder, &mut spans, &mut data))
        {
            Ok(case) => Ok(Self { case, path, text, spans, data }),
            Err(Located(cause, span)) => {
                Err(FileError { cause, path, text, span: Some(span).filter(|span| span.end > 0) })
            }
        }
    }

    /// The file that a case would be written as, without its values.
    pub fn of(case: &Case) -> Self {
        let mut bare = case.clone();
        for operand in
            [Some(&mut bare.lhs), bare.rhs.as_mut(), Some(&mut bare.out)].into_iter().flatten()
        {
            operand.values = None;
        }
        let text = bare.to_string();
        let spans = Self::parse(&text, None).map(|file| file.spans).unwrap_or_default();
        Self { case: case.clone(), path: None, text, spans, data: Vec::new() }
    }

    /// The case.
    pub fn case(&self) -> &Case {
        &self.case
    }

    /// The file's path, if it has one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The files that the case was read from.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.path.iter().chain(&self.data).map(PathBuf::as_path)
    }

    /// The file's text, with `\n` ending each line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes of the text that state a part of the case, or else the part that holds it.
    pub fn span(&self, place: Place) -> Option<Range<usize>> {
        let wider = match place {
            Place::Call(call, Some(_)) => Some(Place::Call(call, None)),
            Place::Call(..) | Place::KernelKey(_) => Some(Place::Levels),
            Place::Dim(role, _) | Place::OperandKey(role, _) => Some(Place::Operand(role)),
            Place::Extent(_) | Place::Levels => Some(Place::Space),
            _ => None,
        };
        self.spans.get(&place).cloned().or_else(|| self.span(wider?))
    }

    /// Validates the case, with any error pointing into the file.
    pub fn plan(&self) -> Result<Plan, FileError> {
        Plan::new(&self.case).map_err(|invalid| self.error(invalid.flaw, invalid.place))
    }

    /// An error about a part of the case.
    #[doc(hidden)]
    pub fn error(&self, cause: impl Into<Cause>, place: Place) -> FileError {
        FileError {
            cause: Box::new(cause.into()),
            path: self.path.clone(),
            text: self.text.clone(),
            span: self.span(place),
        }
    }
}

impl std::str::FromStr for Case {
    type Err = FileError;

    fn from_str(text: &str) -> Result<Self, FileError> {
        CaseFile::parse(text, None).map(|file| file.case)
    }
}
