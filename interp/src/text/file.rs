//! A case together with its text, and the limits on that text.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::error::{Cause, FileError, Located};
use super::read;
use super::syntax::Spans;
use crate::limits::{self, FILE_BYTES, LISTED_VALUES, TooLarge};
use crate::model::{Case, OperandKey, Place};
use crate::plan::Plan;

/// Checks what a text has of each mark that the parser allocates for, before it is parsed.
fn check_size(text: &str) -> Result<(), TooLarge> {
    let count = |marks: &[u8]| text.bytes().filter(|byte| marks.contains(byte)).count() as u64;
    limits::within("the keys and inline tables in a case file", count(b"={"), 1 << 16)?;
    limits::within("the arrays in a case file", count(b"["), 1 << 19)?;
    // Each row of a nested list may end with a comma, and other lists have commas too.
    let values = count(b",").saturating_sub(count(b"[") + (1 << 16));
    limits::within("the values in a case file (use `data`)", values, LISTED_VALUES)?;
    limits::within("the lines of a case file", count(b"\n"), 2 * LISTED_VALUES)
}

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
    ///
    /// # Errors
    ///
    /// A file cannot be read, or is not as [`CaseFile::parse`] needs it.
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
    ///
    /// # Errors
    ///
    /// The text is not a case of format 1, is past a limit, or names a data file that cannot be
    /// used. Whether the case has a meaning is left to [`CaseFile::plan`].
    pub fn parse(text: &str, path: Option<&Path>) -> Result<Self, FileError> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
        let path = path.map(PathBuf::from);
        if let Err(limit) = check_size(&text) {
            return Err(FileError { cause: Box::new(limit.into()), path, text, span: None });
        }
        let mut spans = Spans::new();
        let mut data = Vec::new();
        match read::case(&text, folder, &mut spans, &mut data) {
            Ok(case) => Ok(Self { case, path, text, spans, data }),
            Err(Located(cause, span)) => {
                Err(FileError { cause, path, text, span: Some(span).filter(|span| span.end > 0) })
            }
        }
    }

    /// The file that a case would be written as, without its values.
    pub fn of(case: &Case) -> Self {
        let text = case.without_values().to_string();
        let spans = Self::parse(&text, None).map(|file| file.spans).unwrap_or_default();
        Self { case: case.clone(), path: None, text, spans, data: Vec::new() }
    }

    /// The case as the file states it, with its defaults left open.
    pub fn case(&self) -> &Case {
        &self.case
    }

    /// The file's path, if it has one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The files that the case was read from: the case file, and each operand's `data`.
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
            Place::Scale(role, level, Some(_)) => Some(Place::Scale(role, level, None)),
            Place::Scale(role, _, None) => Some(Place::OperandKey(role, OperandKey::Scales)),
            Place::Extent(_) | Place::Levels => Some(Place::Space),
            Place::Op | Place::Space | Place::Operand(_) | Place::Arithmetic => None,
        };
        self.spans.get(&place).cloned().or_else(|| self.span(wider?))
    }

    /// Validates the case, with any error pointing into the file.
    ///
    /// # Errors
    ///
    /// As [`Plan::new`].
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
