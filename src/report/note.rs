//! A message in rustc's form, which points into a case file.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use tilecheck_interp::model::Place;
use tilecheck_interp::{CaseFile, FileError};

use crate::output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug)]
pub struct Note {
    pub severity: Severity,
    pub code: String,
    pub title: String,
    /// The places to mark, the one most at fault first.
    pub labels: Vec<(Place, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Note {
    pub fn new(severity: Severity, code: impl ToString, title: impl Into<String>) -> Self {
        Self {
            severity,
            code: code.to_string(),
            title: title.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn label(&mut self, place: Place, text: impl Into<String>) {
        self.labels.push((place, text.into()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    /// The spans of its labels in a file.
    pub fn spans<'a>(
        &'a self,
        file: &'a CaseFile,
    ) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        self.labels.iter().filter_map(|(place, text)| Some((file.span(*place)?, text.as_str())))
    }

    /// The message, with the escapes that colour it on a terminal.
    pub fn render(&self, file: &CaseFile) -> String {
        self.render_in(file.text(), file.path(), self.spans(file).collect())
    }

    fn render_in(
        &self,
        text: &str,
        path: Option<&std::path::Path>,
        spans: Vec<(Range<usize>, &str)>,
    ) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let title = level.primary_title(&self.title);
        let mut group =
            Group::with_title(if self.code.is_empty() { title } else { title.id(&self.code) });
        let path = path.map_or("<case>".into(), output::printable);
        if spans.is_empty() {
            group = group.element(annotate_snippets::Origin::path(&path));
        } else {
            let kinds = std::iter::once(AnnotationKind::Primary)
                .chain(std::iter::repeat(AnnotationKind::Context));
            let marks = kinds.zip(spans).map(|(kind, (span, label))| {
                let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
                kind.span(span).label((!label.is_empty()).then_some(label))
            });
            group = group.element(Snippet::source(text).path(&path).annotations(marks));
        }
        let notes = self.notes.iter().map(|note| Level::NOTE.no_name().message(note));
        let help = self.help.iter().map(|help| Group::with_title(Level::HELP.primary_title(help)));
        Renderer::styled()
            .render(&std::iter::once(group.elements(notes)).chain(help).collect::<Vec<_>>())
            + "\n"
    }
}

/// A file's error, pointing at its place.
pub fn file_error(error: &FileError) -> String {
    let spans = error.span.iter().map(|span| (span.clone(), "")).collect();
    Note::new(Severity::Error, "", output::escaped(&error.to_string())).render_in(
        &error.text,
        error.path.as_deref(),
        spans,
    )
}

/// The line and the column of a byte, counted from 1.
pub fn position(text: &str, byte: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(byte)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    (line, column)
}
