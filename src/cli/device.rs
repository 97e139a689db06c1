//! The commands that open devices, and the one that merges their reports.

use std::io::Read;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use tilecheck_interp::model::{Case, Place};
use tilecheck_interp::{CaseFile, Plan, limits, lint};
use tilecheck_kernels::{Backend, OpenError};

use super::{BadInput, Console, Exit, args};
use crate::judge::{Judgement, Options, Verdict};
use crate::sweep::summary::{FORMAT, Summary};
use crate::sweep::{Sweep, save};
use crate::worker::{Spawn, Worker};
use crate::{output, report};

/// The largest report that is merged.
const REPORT_BYTES: u64 = 64 << 20;

impl args::Devices {
    /// Opens the backends asked for, or else each of `usual`.
    fn open(
        &self,
        usual: impl Iterator<Item = Backend>,
    ) -> impl Iterator<Item = (Backend, Result<Worker, OpenError>)> {
        let named: Option<Vec<_>> = self.backend.iter().map(|choice| choice.0).collect();
        let mut backends =
            named.filter(|named| !named.is_empty()).unwrap_or_else(|| usual.collect());
        backends.sort_unstable();
        backends.dedup();
        backends
            .into_iter()
            .map(|backend| (backend, Worker::open(Spawn::default(), backend, self.timeout)))
    }

    /// Gives `work` each device. One that is missing is a gap only if it was named, or if all are.
    fn each(&self, console: &Console, mut work: impl FnMut(Result<Worker, (Backend, OpenError)>)) {
        let named =
            !self.backend.is_empty() && self.backend.iter().all(|choice| choice.0.is_some());
        let (mut missing, mut any) = (Vec::new(), false);
        for (backend, worker) in self.open(Backend::linked()) {
            match worker {
                Ok(worker) => {
                    any = true;
                    work(Ok(worker));
                }
                Err(error) => missing.push((backend, error)),
            }
        }
        for (backend, error) in missing {
            console.warn(&format!("note: {backend} has no device: {error}"));
            if named || !any {
                work(Err((backend, error)));
            }
        }
    }
}

pub(super) fn devices(console: &Console, args: &args::Devices) -> Exit {
    let (mut devices, mut exit) = (Vec::new(), Exit::Unchecked);
    for (backend, worker) in args.open(Backend::ALL.iter().copied()) {
        devices.push(match worker {
            Ok(mut worker) => {
                worker.probe(|_| true);
                exit = Exit::Agree;
                console.text(|| report::sweep::device(&worker.info));
                json!(worker.info)
            }
            Err(error) => {
                console.text(|| format!("{backend}: no device: {error}\n"));
                json!({ "backend": backend, "error": error.to_string() })
            }
        });
    }
    console.object(|| json!({ "devices": devices }));
    exit
}

/// Opens a case that is small enough to launch.
fn launchable(path: &Path) -> Result<(CaseFile, Plan), BadInput> {
    let (file, plan) = super::open(path)?;
    for layout in plan.layouts() {
        let span = layout.cells().max(layout.address(layout.cells() - 1));
        limits::within("the cells of a buffer", span, limits::BUFFER_CELLS)
            .map_err(|limit| file.error(limit, Place::Operand(layout.role)))?;
    }
    tilecheck_interp::fast::affordable(&plan).map_err(|limit| file.error(limit, Place::Space))?;
    Ok((file, plan))
}

/// The plan of a case on a device, whose plane may not be the default's.
fn on_device(case: &Case, worker: &Worker) -> Option<Plan> {
    Plan::new(&worker.info.adopt(case)).ok()
}

pub(super) fn check(console: &Console, args: args::Check) -> Exit {
    let (mut cases, mut exit, mut files) = (Vec::new(), Exit::Agree, Vec::new());
    for path in &args.cases {
        match launchable(path) {
            Ok(opened) => files.push(opened),
            Err(error) => {
                cases.push(console.complain(&error));
                exit = Exit::BadInput;
            }
        }
    }
    let options = Options {
        comparison: args.comparison,
        explains: true,
        records: args.record.is_some(),
        ..Options::default()
    };
    let mut check = |mut worker: Result<Worker, (Backend, OpenError)>| {
        if let Ok(worker) = &mut worker {
            worker.probe(|probe| files.iter().any(|(_, plan)| probe.bears_on(plan)));
            console.text(|| {
                worker.info.notes.iter().fold(format!("{}\n", worker.info), |text, note| {
                    format!("{text}  note: {note}\n")
                })
            });
        }
        for (file, plan) in &files {
            let (backend, device, judgement, plan) = match &mut worker {
                Ok(worker) => {
                    let Ok(mut judgement) = worker.check_one(&file.case().clone().into(), options)
                    else {
                        return;
                    };
                    if let Some(folder) = &args.record
                        && let Err(error) =
                            save::record(folder, file, &mut judgement, worker, options)
                    {
                        console.complain(&error.into());
                        exit = Exit::BadInput;
                    }
                    (
                        worker.info.backend,
                        Some(worker.info.to_string()),
                        judgement,
                        on_device(file.case(), worker).unwrap_or_else(|| plan.clone()),
                    )
                }
                Err((backend, error)) => {
                    let diagnoses = lint(plan).kinds();
                    let verdict = if diagnoses.is_empty() {
                        Verdict::Unsupported
                    } else {
                        Verdict::WrongSchedule
                    };
                    (
                        *backend,
                        None,
                        Judgement {
                            diagnoses,
                            ..Judgement::new(verdict, Some(format!("no device: {error}")))
                        },
                        plan.clone(),
                    )
                }
            };
            let path = file.path().unwrap_or(Path::new("")).display().to_string();
            console.text(|| {
                let faults = (!judgement.diagnoses.is_empty())
                    .then(|| report::lint::notes(&plan, &lint(&plan)));
                let faults: String =
                    faults.iter().flatten().map(|note| note.render(file)).collect();
                format!(
                    "{path}: {}\n{}{}{faults}",
                    report::headline(&judgement),
                    super::host::plain(&plan),
                    report::details(&judgement)
                )
            });
            exit = exit.max(judgement.verdict.into());
            let mut object = json!(judgement);
            (object["file"], object["backend"], object["device"]) =
                (json!(path), json!(backend), json!(device));
            cases.push(object);
        }
    };
    if !files.is_empty() {
        args.devices.each(console, &mut check);
    }
    console.object(|| json!({ "cases": cases }));
    exit
}

fn conclude(
    console: &Console,
    summary: &Summary,
    junit: Option<&PathBuf>,
    complete: bool,
) -> Result<Exit, BadInput> {
    console.object(|| serde_json::to_value(summary).unwrap_or(Value::Null));
    if let Some(path) = junit {
        output::write(path, |file| summary.junit().serialize(file).map_err(std::io::Error::other))?;
    }
    Ok(match summary.tally.new_failures() {
        0 if complete && summary.mostly_agrees() => Exit::Agree,
        0 => Exit::Unchecked,
        _ => Exit::Wrong,
    })
}

pub(super) fn sweep(console: &Console, args: args::Sweep) -> Result<Exit, BadInput> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let sweep = Sweep {
        seed: args.seed,
        family: args.family,
        comparison: args.comparison,
        reuse: args.reuse,
        cases: args.cases.unwrap_or(if args.seconds.is_some() { u64::MAX } else { 1000 }),
        time: args.seconds,
        shard: args.shard,
        jobs: args.jobs.map_or(cores.min(16), usize::from),
        folder: args.out,
        shrinks: args.shrink,
        shrink_time: args.shrink_seconds,
    };
    let (mut total, mut complete, mut result) =
        (Summary { format: FORMAT, ..Summary::default() }, true, Ok(()));
    args.devices.each(console, |worker| {
        let Ok(worker) = worker else { return complete = false };
        let (bar, template) = match sweep.time {
            Some(_) => (ProgressBar::no_length(), "{prefix} {elapsed} {pos} cases, {msg}"),
            None => (
                ProgressBar::new(sweep.cases.div_ceil(sweep.shard.of)),
                "{prefix} {bar:30} {pos}/{len} cases, {msg}",
            ),
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar =
            bar.with_style(style).with_prefix(worker.info.backend.name()).with_message("probing");
        bar.tick();
        let summary = sweep.run(worker, &bar);
        bar.finish_and_clear();
        let added = summary.map_err(BadInput::from).and_then(|summary| {
            console.text(|| report::sweep::summary(&summary).unwrap_or_default());
            Ok(total.merge(summary)?)
        });
        result = std::mem::replace(&mut result, Ok(())).and(added);
    });
    result.and_then(|()| conclude(console, &total, args.junit.as_ref(), complete))
}

fn read_report(path: &Path) -> Result<Summary, BadInput> {
    let unreadable = |error| BadInput::Report(path.into(), error);
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(REPORT_BYTES).read_to_string(&mut text))
        .map_err(unreadable)?;
    let text = text.trim_start_matches('\u{feff}');
    #[derive(serde::Deserialize)]
    struct Header {
        format: u64,
    }
    match serde_json::from_str::<Header>(text).map_err(|error| unreadable(error.into()))?.format {
        FORMAT => serde_json::from_str(text).map_err(|error| unreadable(error.into())),
        other => Err(BadInput::ReportFormat(path.into(), other)),
    }
}

pub(super) fn merge(
    console: &Console,
    reports: &[PathBuf],
    junit: Option<PathBuf>,
) -> Result<Exit, BadInput> {
    super::spare(junit.as_ref(), reports.iter().map(PathBuf::as_path))?;
    let mut total = Summary::default();
    reports.iter().try_for_each(|path| Ok::<_, BadInput>(total.merge(read_report(path)?)?))?;
    console.text(|| report::sweep::summary(&total).unwrap_or_default());
    let gaps = total.gaps();
    for gap in &gaps {
        console.warn(&format!(
            "note: shard {}/{} of seed {} on {} is missing",
            gap.shard.index, gap.shard.of, gap.seed, gap.backend
        ));
    }
    conclude(console, &total, junit.as_ref(), gaps.is_empty())
}
