//! The command line.

mod args;
mod backends;
mod check;
mod devices;
mod host;
mod merge;
mod sweep;
mod writable;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use serde_json::{Value, json};
pub use sweep::sweep_with;
use tilecheck_interp::text::npy::NpyError;
use tilecheck_interp::{CaseFile, ExplainError, FileError, Plan};

use crate::judge::Verdict;
use crate::output::{self, WriteError};
use crate::report::note;
use crate::sweep::{Conflict, GeneralService};

/// How a command ends. Over several cases, the greatest applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Agree,
    Unchecked,
    Wrong,
    BadInput,
}

impl Exit {
    fn code(self) -> u8 {
        match self {
            Self::Agree => 0,
            Self::Wrong => 1,
            Self::BadInput => 2,
            Self::Unchecked => 3,
        }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Agree => Self::Agree,
            failure if failure.is_failure() => Self::Wrong,
            _ => Self::Unchecked,
        }
    }
}

/// Input or arguments that cannot be used.
#[derive(Debug, thiserror::Error)]
enum BadInput {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    Explain(#[from] ExplainError),
    #[error(transparent)]
    Export(#[from] crate::export::ExportError),
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error(transparent)]
    Unwritable(#[from] writable::Unwritable),
    #[error("`check` cannot show the finding `{0}`; `scripts/exported {0}` runs its test")]
    NoCase(&'static str),
    #[error("cannot use `{}`: {}", .0.display(), .1)]
    Npy(PathBuf, NpyError),
    #[error("`{}` has shape {:?} and type {}, and the output has shape {:?} and type {}", .0.display(), .1.0, .1.1, .2.0, .2.1)]
    Expected(
        PathBuf,
        (Vec<usize>, tilecheck_interp::model::Type),
        (Vec<usize>, tilecheck_interp::model::Type),
    ),
    #[error("`{}` is no report of `sweep --json`: {}", .0.display(), .1)]
    Report(PathBuf, std::io::Error),
    #[error("`{}` is a report of format {}, and this tilecheck reads format 1", .0.display(), .1)]
    ReportFormat(PathBuf, u64),
    #[error("`{}` is an input of this command, so it is not overwritten", .0.display())]
    Overwrite(PathBuf),
    #[error("`--json` takes standard output, so the file cannot be written there")]
    OutputTaken,
    #[error("the fix cannot be written into `{}`; `lint` without `--fix` describes it", .0.display())]
    Unfixable(PathBuf),
}

/// Where a command's results go: text as it comes, or one JSON object at the end.
struct Console {
    json: bool,
    /// An error of standard output other than a closed pipe.
    failed: std::cell::OnceCell<std::io::Error>,
}

impl Console {
    fn write(&self, text: &str) {
        let written =
            anstream::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush());
        written
            .err()
            .filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe)
            .into_iter()
            .for_each(|error| drop(self.failed.set(error)));
    }

    fn text(&self, text: impl FnOnce() -> String) {
        if !self.json {
            self.write(&text());
        }
    }

    fn object(&self, object: impl FnOnce() -> Value) {
        if self.json {
            self.write(&format!("{}\n", object()));
        }
    }

    fn warn(&self, text: &str) {
        drop(writeln!(anstream::stderr(), "{}", text.trim_end()));
    }

    /// Tells of bad input, and gives it as JSON.
    fn complain(&self, error: &BadInput) -> Value {
        let BadInput::File(error) = error else {
            self.warn(&format!("error: {}", output::escaped(&error.to_string())));
            return json!({ "error": error.to_string() });
        };
        self.warn(&note::file_error(error));
        let place = error.span.as_ref().map(|span| note::position(&error.text, span.start));
        json!({ "error": error.to_string(), "file": error.path.as_deref().map(Path::to_string_lossy), "line": place.map(|at| at.0), "column": place.map(|at| at.1) })
    }
}

/// Opens and validates a case. A folder stands for its `case.toml`.
fn open(path: &Path) -> Result<(CaseFile, Plan), BadInput> {
    let file =
        if path.is_dir() { CaseFile::open(path.join("case.toml")) } else { CaseFile::open(path) }?;
    let plan = file.plan()?;
    Ok((file, plan))
}

/// Checks that writing `output` loses none of `inputs`.
fn spare<'a>(
    output: Option<&PathBuf>,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<(), BadInput> {
    match output {
        Some(output) if inputs.into_iter().any(|input| output::same_file(output, input)) => {
            Err(BadInput::Overwrite(output.clone()))
        }
        Some(_) | None => Ok(()),
    }
}

/// The `tilecheck` program.
pub fn main() -> ExitCode {
    if std::env::var_os(crate::worker::WORKER).is_some() {
        crate::worker::serve(&GeneralService(tilecheck_kernels::General));
    }
    let Cli { command, json } = Cli::parse();
    let console = Console { json, failed: Default::default() };
    let result = match command {
        Command::Sweep(args) => sweep::sweep(&console, &args),
        Command::Check(args) => Ok(check::check(&console, &args)),
        Command::Devices(args) => Ok(devices::devices(&console, &args)),
        Command::Merge { reports, junit } => merge::merge(&console, &reports, junit.as_ref()),
        Command::Run(args) => host::run(&console, args),
        Command::Lint { cases, fix } => Ok(host::lint(&console, &cases, fix)),
        Command::Explain { case, cell, all } => host::explain(&console, &case, &cell.0, all),
        Command::Show { case, html, cell } => {
            host::show(&console, &case, html, cell.as_ref().map(|cell| &cell.0[..]))
        }
        Command::Export { case, backend, out, may_refuse } => {
            host::export(&console, &case, backend, out, may_refuse)
        }
        Command::Findings => Ok(host::findings(&console)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tilecheck", &mut script);
            console.write(&String::from_utf8_lossy(&script));
            Ok(Exit::Agree)
        }
    };
    let exit = result.unwrap_or_else(|error| {
        let object = console.complain(&error);
        console.object(|| object);
        Exit::BadInput
    });
    console.failed.get().into_iter().for_each(|error| {
        console.warn(&format!("error: cannot write to standard output: {error}"))
    });
    let exit = if console.failed.get().is_some() { Exit::BadInput } else { exit };
    ExitCode::from(exit.code())
}
