//! `tilecheck check`: launches case files on each device, and explains each result.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use tilecheck_interp::model::{Place, Tensor};
use tilecheck_interp::text::npy;
use tilecheck_interp::{CaseFile, Plan, limits, lint};
use tilecheck_kernels::Backend;

use super::{BadInput, Console, Exit, args, spare, writable};
use crate::judge::{self, Blame, Judgement, Options, Subject, Verdict, replay};
use crate::probe::DeviceInfo;
use crate::sweep::{Fixed, Missing};
use crate::worker::{Spawn, Worker};
use crate::{findings, output, report, saved};

/// A valid case that is small enough to launch.
struct Opened {
    file: CaseFile,
    plan: Plan,
}

impl Opened {
    /// Opens a file or a folder, or else the case of the finding of that name.
    fn open(argument: &Path) -> Result<Self, BadInput> {
        let finding = argument.to_str().and_then(findings::named);
        let is_on_disk = argument.is_file() || argument.join("case.toml").exists();
        let (file, plan) = match finding {
            Some(finding) if !is_on_disk => {
                let text = finding.case_text().ok_or(BadInput::NoCase(finding.name))?;
                let file = CaseFile::parse(text, Some(argument))?;
                let plan = file.plan()?;
                (file, plan)
            }
            Some(_) | None => super::open(argument)?,
        };
        for layout in plan.layouts() {
            let span = layout.cells().max(layout.address(layout.cells() - 1));
            limits::within("the cells of a buffer", span, limits::BUFFER_CELLS)
                .map_err(|limit| file.error(limit, Place::Operand(layout.role)))?;
        }
        tilecheck_interp::fast::affordable(&plan)
            .map_err(|limit| file.error(limit, Place::Space))?;
        Ok(Self { file, plan })
    }

    fn path(&self) -> &Path {
        self.file.path().unwrap_or(Path::new(""))
    }

    /// What follows `start` on the first line that begins with it.
    fn line_after(&self, start: &str) -> Option<&str> {
        self.file.text().lines().find_map(|line| line.strip_prefix(start))
    }

    /// Whether the library saved the file from a user's kernel, which this program does not have.
    fn is_of_a_users_kernel(&self) -> bool {
        let is_problem = |text| serde_json::from_str::<Value>(text).is_ok();
        self.line_after(saved::PROBLEM).is_some_and(is_problem)
    }

    /// The judgement of the case when nothing can launch it. Its schedule can still be wrong.
    fn unlaunched(&self, reason: String) -> Judgement {
        let mut judgement = Judgement::because(Verdict::Unsupported, reason);
        judgement.diagnoses = lint(&self.plan).kinds();
        if !judgement.diagnoses.is_empty() {
            judgement.verdict = Verdict::WrongSchedule;
            judgement.blame = Some(Blame::Schedule);
        }
        judgement
    }
}

/// Where a case was judged.
#[derive(Clone, Copy)]
enum Site<'a> {
    Device(&'a DeviceInfo),
    /// On a backend that has no device.
    Missing(Backend),
    /// Nowhere, since no backend could launch it.
    Host,
}

/// A `check` that is under way.
struct Checking<'a> {
    console: &'a Console,
    args: &'a args::Check,
    fixed: BTreeSet<String>,
    /// The JSON of each result so far.
    results: Vec<Value>,
    exit: Exit,
}

pub(super) fn check(console: &Console, args: &args::Check) -> Exit {
    let fixed = args.fixed.names();
    let mut checking = Checking { console, args, fixed, results: Vec::new(), exit: Exit::Agree };
    let mut cases = Vec::new();
    for argument in &args.cases {
        match Opened::open(argument) {
            Ok(case) if case.is_of_a_users_kernel() => checking.say_how_to_replay(&case),
            Ok(case) => cases.push(case),
            Err(error) => checking.complain(&error),
        }
    }
    if let Some(folder) = &args.record
        && let Err(error) = writable::folder("--record", folder)
    {
        checking.complain(&error.into());
    } else if !cases.is_empty() {
        checking.on_each_backend(&cases);
    }
    console.object(|| json!({ "cases": checking.results }));
    checking.exit
}

impl Checking<'_> {
    fn complain(&mut self, error: &BadInput) {
        self.results.push(self.console.complain(error));
        self.exit = Exit::BadInput;
    }

    fn say_how_to_replay(&mut self, case: &Opened) {
        let how = match case.line_after(saved::REPLAY) {
            Some(command) => format!("`{}`", output::escaped(command.trim())),
            None => "the test that saved it, with `cargo test`".into(),
        };
        let reason = format!(
            "it was saved from your own kernel, which `check` cannot launch; to replay it, run {how}"
        );
        self.report(case, Site::Host, &case.unlaunched(reason));
    }

    fn on_each_backend(&mut self, cases: &[Opened]) {
        let devices = &self.args.devices;
        let mut errors = Vec::new();
        let mut any_opened = false;
        for backend in devices.chosen(self.console, Backend::linked()) {
            match devices.open(&Spawn::default(), backend) {
                Ok(worker) => {
                    let is_extra = backend == Backend::Sim && any_opened && !devices.names(backend);
                    self.on_device(worker, cases, is_extra);
                    any_opened = true;
                }
                Err(error) => errors.push((backend, error)),
            }
        }
        let missing = devices.missing(self.console, errors, any_opened);
        for Missing { backend, reason, .. } in missing.iter().filter(|each| each.required) {
            for case in cases {
                let judgement = case.unlaunched(format!("no device: {reason}"));
                self.report(case, Site::Missing(*backend), &judgement);
            }
        }
    }

    /// Checks cases on one device. The simulator `is_extra` if it was not named, and a real device
    /// has checked them. It then leaves out the cases that would keep it for long.
    fn on_device(&mut self, mut worker: Worker, cases: &[Opened], is_extra: bool) {
        worker.probe(|probe| cases.iter().any(|case| probe.bears_on(&case.plan)));
        self.console.text(|| report::device::heading(&worker.info));
        let options = Options {
            comparison: self.args.comparison,
            explains: true,
            records: self.args.record.is_some(),
            ..Options::default()
        };
        for case in cases {
            if is_extra && judge::work(&case.plan) > replay::MOST_WORK {
                self.console.warn(&format!(
                    "note: `{}` is too large to simulate quickly; `--backend sim` does so anyway",
                    output::printable(case.path())
                ));
                continue;
            }
            let subject = self.subject(case, &worker.info);
            let mut judgement = worker
                .check_one(&subject, options)
                .unwrap_or_else(|stopped| Judgement::because(Verdict::Slow, stopped));
            if let Some(found) = judgement.output.take()
                && let Err(error) =
                    self.record(cases, case, &subject, &worker.info, &judgement, &found)
            {
                self.console.complain(&error);
                self.exit = Exit::BadInput;
            }
            self.report(case, Site::Device(&worker.info), &judgement);
        }
    }

    fn subject(&self, case: &Opened, device: &DeviceInfo) -> Subject {
        let plan = plan_on(case, Site::Device(device));
        let met: Vec<_> = findings::matching(&plan, device).collect();
        Subject { oracle: Fixed(&self.fixed).oracle(&met), ..case.file.case().clone().into() }
    }

    /// Saves a case as it was launched, and what the device gave, over none of `inputs`.
    fn record(
        &self,
        inputs: &[Opened],
        case: &Opened,
        subject: &Subject,
        device: &DeviceInfo,
        judgement: &Judgement,
        found: &Tensor,
    ) -> Result<(), BadInput> {
        let Some(folder) = &self.args.record else { return Ok(()) };
        let stem = case.path().file_stem().unwrap_or_default().display();
        let hash = saved::hash(subject.case.to_string()) as u32;
        let values = folder.join(format!("{stem}-{}-{hash:08x}.npy", device.backend));
        let launched = values.with_extension("toml");
        for path in [&values, &launched] {
            spare(Some(path), inputs.iter().flat_map(|input| input.file.sources()))?;
        }
        output::write(&values, |file| npy::write(found, file))?;
        let comparison = self.args.comparison;
        let text = saved::text(&subject.case, judgement, device, comparison, subject.oracle);
        Ok(output::write_text(&launched, &text)?)
    }

    fn report(&mut self, case: &Opened, site: Site, judgement: &Judgement) {
        self.console.text(|| text(case, site, judgement));
        let mut object = json!(judgement);
        object["file"] = json!(case.path().to_string_lossy());
        (object["backend"], object["device"]) = match site {
            Site::Device(device) => (json!(device.backend), json!(device.to_string())),
            Site::Missing(backend) => (json!(backend), Value::Null),
            Site::Host => (Value::Null, Value::Null),
        };
        self.results.push(object);
        self.exit = self.exit.max(judgement.verdict.into());
    }
}

/// The plan of a case where it was judged. A device's plane may not be the default's.
fn plan_on(case: &Opened, site: Site) -> Plan {
    let adopted = match site {
        Site::Device(device) => Plan::new(&device.adopt(case.file.case())).ok(),
        Site::Missing(_) | Site::Host => None,
    };
    adopted.unwrap_or_else(|| case.plan.clone())
}

/// One result. The faults of the schedule come first, since the author can mend those.
fn text(case: &Opened, site: Site, judgement: &Judgement) -> String {
    let mut text = format!("{}: {}\n", output::printable(case.path()), report::headline(judgement));
    let plan = plan_on(case, site);
    if !matches!(site, Site::Host) {
        text += &super::host::plain(&plan);
    }
    if !judgement.diagnoses.is_empty() {
        for note in report::lint::notes(&plan, &lint(&plan)) {
            text += &note.render(&case.file);
        }
    }
    text + &report::details(judgement)
}
