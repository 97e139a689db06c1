//! Turns a finding into a hazard, with a report that is laid out as rustc's are.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Finding, Hazard, Place, Severity, source};
use crate::program::{Frame, Program};

const HOW_TO_GET_LINES: &str = "this kernel has no debug locations; for source lines, write \
    `#[cube(launch, debug_symbols)]` on it, or set `debug = \"line-tables-only\"` under \
    `[profile.dev.package.cubecl-runtime]` in Cargo.toml";

/// The launch that findings came from.
pub struct Setting<'a> {
    pub program: &'a Program,
    pub device: &'a str,
    pub plane_size: usize,
    pub seed: u64,
}

/// A labelled site, with its stack looked up.
struct Mark<'a> {
    label: &'a str,
    stack: Vec<&'a Frame>,
}

impl Mark<'_> {
    /// The frame to show: the innermost that the user can edit, or else that is not CubeCL's own.
    fn shown(&self) -> Option<&Frame> {
        let own = self.stack.iter().find(|frame| !source::is_dependency(frame));
        let in_library = || self.stack.iter().find(|frame| !source::is_cubecl(frame));
        own.or_else(in_library).or(self.stack.first()).copied()
    }

    /// Its label and its whole stack, as text.
    fn with_stack(&self) -> String {
        let mut text = self.label.to_owned();
        let mut stack = self.stack.clone();
        stack.dedup();
        for Frame { function, file, line, column } in stack {
            let function = without_generics(function);
            text += &format!("\n  in `{function}` ({}:{line}:{column})", source::short_path(file));
        }
        text
    }
}

impl Setting<'_> {
    /// Words a finding. Only the one that `is_first` says how to get source lines.
    pub fn hazard(&self, finding: &Finding, is_first: bool) -> Hazard {
        let stack = |site| self.program.sites.stack(site);
        let marks: Vec<_> =
            finding.marks.iter().map(|(site, label)| Mark { label, stack: stack(*site) }).collect();
        let place = |frame: &Frame| Place {
            file: frame.file.to_string(),
            line: frame.line,
            column: frame.column,
        };
        Hazard {
            kind: finding.kind,
            message: finding.message.clone(),
            places: marks.iter().filter_map(Mark::shown).map(place).collect(),
            kernel: self.program.name.clone(),
            report: self.render(finding, &marks, is_first),
        }
    }

    fn render(&self, finding: &Finding, marks: &[Mark<'_>], is_first: bool) -> String {
        let files = marks.iter().filter_map(Mark::shown).map(|frame| &*frame.file);
        let texts: BTreeMap<_, _> = files
            .filter_map(|file| Some((file, source::text(&self.program.sites, file)?)))
            .collect();

        // Each file's annotations, in the order that the files are first marked.
        let mut annotated: Vec<(&str, Vec<_>)> = Vec::new();
        let mut notes = Vec::new();
        for (index, mark) in marks.iter().enumerate() {
            let located = mark.shown().and_then(|frame| {
                Some((&*frame.file, source::span(texts.get(&*frame.file)?, frame)?))
            });
            if located.is_none() || mark.stack.len() > 1 {
                notes.push(mark.with_stack());
            }
            let Some((file, span)) = located else { continue };
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let annotation = kind.span(span).label(mark.label);
            match annotated.iter_mut().find(|(other, _)| *other == file) {
                Some((_, annotations)) => annotations.push(annotation),
                None => annotated.push((file, vec![annotation])),
            }
        }
        notes.push(self.summary());

        let level = match finding.severity {
            Severity::Hazard => Level::ERROR,
            Severity::Note => Level::NOTE,
        };
        let snippets = annotated.into_iter().map(|(file, annotations)| {
            Snippet::source(&texts[file]).path(source::short_path(file)).annotations(annotations)
        });
        let title = level.primary_title(&finding.message).id(finding.kind.name());
        let notes = notes.iter().map(|note| Level::NOTE.no_name().message(note));
        let mut groups = vec![Group::with_title(title).elements(snippets).elements(notes)];
        let lacks_lines = is_first && marks.iter().all(|mark| mark.stack.is_empty());
        let helps = [finding.help.as_deref(), lacks_lines.then_some(HOW_TO_GET_LINES)];
        for help in helps.into_iter().flatten() {
            groups.push(Group::with_title(Level::HELP.primary_title(help)));
        }
        Renderer::plain().render(&groups) + "\n"
    }

    fn summary(&self) -> String {
        let Self { program, device, plane_size, seed } = self;
        let units = match program.units() {
            1 => "1 unit".to_owned(),
            units => format!("{units} units"),
        };
        format!(
            "in `{}` on {device}, with cubes of {units}, planes of {plane_size} and seed {seed}",
            program.name
        )
    }
}

/// A function's path as one would write it: `View::read`, where the IR has `View < E > :: read`.
fn without_generics(function: &str) -> String {
    let plain = match (function.split_once('<'), function.rsplit_once('>')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => function.to_owned(),
    };
    plain.replace(' ', "")
}
