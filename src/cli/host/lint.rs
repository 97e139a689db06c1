//! `tilecheck lint`, and its `--fix`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tilecheck_interp::fix::Fix;
use tilecheck_interp::text::restate;
use tilecheck_interp::{CaseFile, Lint, Plan};

use super::{exit_of, plain, progress};
use crate::cli::{BadInput, Console, Exit, open};
use crate::output::{self, printable};
use crate::report;
use crate::report::note::Note;

pub fn lint(console: &Console, paths: &[PathBuf], apply_fixes: bool) -> Exit {
    let mut cases = Vec::new();
    let mut exit = Exit::Agree;
    for path in paths {
        let (object, ended) = lint_one(console, path, apply_fixes)
            .unwrap_or_else(|error| (console.complain(&error), Exit::BadInput));
        cases.push(object);
        exit = exit.max(ended);
    }
    console.object(|| json!({ "cases": cases }));
    exit
}

/// Prints what is found in one case, after any fix, and gives it as JSON.
fn lint_one(console: &Console, path: &Path, apply_fix: bool) -> Result<(Value, Exit), BadInput> {
    let name = printable(path);
    let mut linted = Linted::new(path)?;
    let mut fixed = None;
    if apply_fix && let Some(fix) = linted.fix.take() {
        let fixed_file = with_fix(&linted.file, &fix);
        let (real_path, text) = fixed_file.ok_or_else(|| BadInput::Unfixable(path.into()))?;
        output::write_text(&real_path, &text)?;
        console.text(|| format!("{name}: fixed: {}\n", fix.edits.join(", and ")));
        fixed = Some(fix.edits);
        linted = Linted::new(path)?;
    }
    let Linted { file, plan, found, notes, .. } = &linted;
    console.text(|| {
        let mut text: String = notes.iter().map(|note| note.render(file)).collect();
        if found.is_clean() {
            text += &format!("{name}: the schedule equals the definition\n");
        }
        text + &plain(plan)
    });
    let mut object = report::lint::json(file, plan, found, notes);
    object["fixed"] = json!(fixed);
    Ok((object, exit_of(found)))
}

struct Linted {
    file: CaseFile,
    plan: Plan,
    found: Lint,
    fix: Option<Fix>,
    notes: Vec<Note>,
}

impl Linted {
    fn new(path: &Path) -> Result<Self, BadInput> {
        progress::during(&format!("linting {}", printable(path)), || {
            let (file, plan) = open(path)?;
            let found = tilecheck_interp::lint(&plan);
            let fix = report::lint::offered_fix(&plan, &found);
            let notes = report::lint::notes_with(&plan, &found, fix.as_ref());
            Ok(Self { file, plan, found, fix, notes })
        })
    }
}

/// Where a case's file is, and its text with the fix made. A pipe has neither.
fn with_fix(file: &CaseFile, fix: &Fix) -> Option<(PathBuf, String)> {
    let path = file.path()?.canonicalize().ok().filter(|path| path.is_file())?;
    let mut text = restate(file, &fix.case)?;
    // Reading a case drops these two, so they are put back.
    let before = std::fs::read_to_string(&path).ok()?;
    if before.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    if before.starts_with('\u{feff}') {
        text.insert(0, '\u{feff}');
    }
    Some((path, text))
}
