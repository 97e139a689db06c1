//! `tilecheck sweep`: sweeps each backend in turn, and reports however it ends.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};
use tilecheck_kernels::{Backend, Kernel};

use super::{BadInput, Console, Exit, args, writable};
use crate::output;
use crate::sweep::{GeneralService, Scope, Settings, Summary, Sweep, Swept};
use crate::worker::{self, Spawn};

/// The cases of a sweep that states neither a number nor a time.
const USUAL_CASES: u64 = 1000;
/// The most workers of a sweep that does not state their number.
const MOST_USUAL_JOBS: usize = 16;
/// Where failures go, if no folder is named.
const USUAL_FOLDER: &str = "tilecheck-failures";

impl args::Sweep {
    fn sweep(&self) -> Sweep {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let is_timed = self.seconds.is_some();
        let settings = Settings {
            cases: if is_timed { None } else { Some(self.cases.unwrap_or(USUAL_CASES)) },
            time: self.seconds,
            reuse: self.reuse,
            comparison: self.comparison,
            fixed: self.fixed.names(),
            freely: self.freely,
        };
        Sweep {
            seed: self.seed,
            family: self.family,
            settings,
            profile: self.devices.profile.unwrap_or_default(),
            shard: self.shard,
            jobs: self.jobs.map_or(cores.min(MOST_USUAL_JOBS), usize::from),
            folder: self.out.clone().unwrap_or(USUAL_FOLDER.into()),
            shrinks: self.shrink,
            shrink_time: self.shrink_seconds,
        }
    }
}

pub(super) fn sweep(console: &Console, args: &args::Sweep) -> Result<Exit, BadInput> {
    if let Some(folder) = &args.out {
        writable::folder("--out", folder)?;
    }
    if let Some(path) = &args.junit {
        writable::file("--junit", path)?;
    }
    let interrupted = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM] {
        if let Err(error) = signal_hook::flag::register(signal, interrupted.clone()) {
            console.warn(&format!("note: an interruption would lose the report: {error}"));
        }
    }
    let (summary, exit) = each_backend(console, args, &Spawn::default(), &interrupted)?;
    Ok(exit.max(conclude(console, &summary, Scope::OwnParts, args.junit.as_ref())))
}

/// Sweeps each backend, and prints its text. The exit says whether every file was written.
fn each_backend(
    console: &Console,
    args: &args::Sweep,
    spawn: &Spawn,
    interrupted: &Arc<AtomicBool>,
) -> Result<(Summary, Exit), BadInput> {
    let sweep = args.sweep();
    let mut total = Summary::default();
    let mut exit = Exit::Agree;
    let mut errors = Vec::new();
    for backend in args.devices.chosen(console, Backend::linked()) {
        if interrupted.load(Ordering::Relaxed) {
            total.partial = true;
            break;
        }
        let mut worker = match args.devices.open(spawn, backend) {
            Ok(worker) => worker,
            Err(error) => {
                errors.push((backend, error));
                continue;
            }
        };
        worker.stop.interrupted = interrupted.clone();
        let bar = progress_bar(&sweep, backend);
        let Swept { summary, write_error } = sweep.run(worker, &bar);
        bar.finish_and_clear();
        console.text(|| summary.to_string());
        if let Some(error) = write_error {
            console.complain(&error.into());
            exit = Exit::BadInput;
        }
        total.merge(summary)?;
    }
    total.missing.extend(args.devices.missing(console, errors, !total.parts.is_empty()));
    Ok((total, exit))
}

fn progress_bar(sweep: &Sweep, backend: Backend) -> ProgressBar {
    let (bar, template) = match sweep.settings.cases {
        Some(cases) => {
            let own_cases = cases.div_ceil(sweep.shard.of);
            (ProgressBar::new(own_cases), "{prefix} {bar:30} {pos}/{len} cases, {msg}")
        }
        None => (ProgressBar::no_length(), "{prefix} {elapsed} {pos} cases, {msg}"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    let bar = bar.with_style(style).with_prefix(backend.name()).with_message("probing");
    bar.tick();
    bar
}

/// Writes a report's JUnit file, and then prints its JSON or its last lines.
pub(super) fn conclude(
    console: &Console,
    summary: &Summary,
    scope: Scope,
    junit: Option<&PathBuf>,
) -> Exit {
    let exit = exit_after_junit(console, summary, scope, junit);
    console.text(|| summary.conclusion(scope));
    if console.json {
        for gap in summary.gaps(scope) {
            console.warn(&format!("note: {}", output::escaped(&gap.to_string())));
        }
    }
    console.object(|| as_json(summary, scope));
    exit
}

/// Writes the JUnit file, and gives the report's exit. A file that cannot be written is complained
/// of, and costs nothing else.
fn exit_after_junit(
    console: &Console,
    summary: &Summary,
    scope: Scope,
    junit: Option<&PathBuf>,
) -> Exit {
    if let Some(path) = junit
        && let Err(error) = write_junit(path, summary, scope)
    {
        console.complain(&error);
        return Exit::BadInput;
    }
    if summary.new_failures() > 0 {
        Exit::Wrong
    } else if summary.gaps(scope).is_empty() {
        Exit::Agree
    } else {
        Exit::Unchecked
    }
}

fn write_junit(path: &Path, summary: &Summary, scope: Scope) -> Result<(), BadInput> {
    let report = summary.junit(scope);
    Ok(output::write(path, |file| report.serialize(file).map_err(std::io::Error::other))?)
}

/// A report, with what follows from it. `merge` reads none of that, and works it out again.
fn as_json(summary: &Summary, scope: Scope) -> Value {
    let mut object = json!(summary);
    let gaps: Vec<_> = summary.gaps(scope).iter().map(ToString::to_string).collect();
    object["new_failures"] = json!(summary.new_failures());
    object["gaps"] = json!(gaps);
    object["no_longer_failing"] = json!(summary.no_longer_failing());
    object
}

/// Runs `tilecheck sweep` with these arguments on `kernel`, in place of tilecheck's own, and gives
/// its exit code and its JSON. This serves tests that plant a fault.
///
/// Workers are this program again, run with `worker_arguments`, which must lead them to this call.
///
/// # Panics
/// If the arguments are bad.
pub fn sweep_with(
    kernel: impl Kernel + Clone,
    worker_arguments: Vec<OsString>,
    arguments: impl IntoIterator<Item = OsString>,
) -> (u8, Value) {
    if std::env::var_os(worker::WORKER).is_some() {
        worker::serve(&GeneralService(kernel));
    }
    let command = ["tilecheck".into(), "sweep".into()].into_iter().chain(arguments);
    let args::Command::Sweep(args) =
        args::Cli::try_parse_from(command).expect("good flags").command
    else {
        unreachable!("the command is `sweep`")
    };
    let console = Console { json: true, failed: Default::default() };
    let spawn = Spawn { arguments: worker_arguments, ..Spawn::default() };
    let (summary, exit) =
        each_backend(&console, &args, &spawn, &Arc::default()).expect("backends do not overlap");
    let exit = exit.max(exit_after_junit(&console, &summary, Scope::OwnParts, args.junit.as_ref()));
    (exit.code(), as_json(&summary, Scope::OwnParts))
}
