//! `tilecheck lint`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{exit_of, plain, progress};
use crate::cli::{BadInput, Console, Exit, open};
use crate::output::printable;
use crate::report;

pub fn lint(console: &Console, paths: &[PathBuf]) -> Exit {
    let mut cases = Vec::new();
    let mut exit = Exit::Agree;
    for path in paths {
        let (object, ended) = lint_one(console, path)
            .unwrap_or_else(|error| (console.complain(&error), Exit::BadInput));
        cases.push(object);
        exit = exit.max(ended);
    }
    console.object(|| json!({ "cases": cases }));
    exit
}

/// Prints what is found in one case, and gives it as JSON.
fn lint_one(console: &Console, path: &Path) -> Result<(Value, Exit), BadInput> {
    let name = printable(path);
    let (file, plan) = progress::during(&format!("reading {name}"), || open(path))?;
    let (found, notes) = progress::during(&format!("linting {name}"), || {
        let found = tilecheck_interp::lint(&plan);
        let notes = report::lint::notes(&plan, &found);
        (found, notes)
    });
    console.text(|| {
        let mut text: String = notes.iter().map(|note| note.render(&file)).collect();
        if found.is_clean() {
            text += &format!("{name}: the schedule equals the definition\n");
        }
        text + &plain(&plan)
    });
    Ok((report::lint::json(&file, &plan, &found, &notes), exit_of(&found)))
}
