//! Gathers the logs of the tests' processes, and groups their hazards by source line.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use itertools::Itertools;
use tilecheck_sim::stand_in::{Allowance, Event, LOG_EXTENSION, short_path};
use tilecheck_sim::{Hazard, HazardKind, Profile};

use crate::allow;
use crate::error::{At, Error};

/// The most tests or kernels that one line names.
const MOST_NAMED: usize = 3;

const NO_KERNEL: &str = "\
error: no kernel ran on the simulator, so nothing was checked
help: the tests must launch one, and a feature such as `cubecl/wgpu` must give them a runtime
";

/// What a run did.
#[derive(Default)]
pub struct Summary {
    launches: usize,
    /// The tests that ran a kernel, each with the number of its process.
    tests: BTreeSet<(usize, String)>,
    hazards: BTreeMap<Key, Group>,
    /// The tests whose launches did not run to their end, by the reason.
    failures: BTreeMap<String, BTreeSet<String>>,
}

/// What the hazards of a group share. Allowed ones sort last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    allowance: Option<usize>,
    site: Site,
    kind: HazardKind,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Site {
    Lines(BTreeSet<(String, u32)>),
    /// A kernel that has no debug locations.
    Kernel(String),
}

struct Group {
    first: Hazard,
    kernels: BTreeSet<String>,
    tests: BTreeSet<String>,
}

impl Summary {
    pub fn read(run: &Path) -> Result<Self, Error> {
        let files = fs::read_dir(run).at(run)?.map_ok(|entry| entry.path());
        let mut logs: Vec<_> = files.collect::<Result<_, _>>().at(run)?;
        logs.retain(|path| path.extension().is_some_and(|it| it == LOG_EXTENSION));
        logs.sort();

        let mut summary = Self::default();
        for (process, log) in logs.iter().enumerate() {
            let bytes = fs::read(log).at(log)?;
            let events = serde_json::Deserializer::from_slice(&bytes).into_iter();
            // A process that was killed may have left half a line.
            let whole = events.take_while(|event| !event.as_ref().is_err_and(|it| it.is_eof()));
            let events: Result<_, serde_json::Error> = whole.collect();
            summary.add(process, events.map_err(std::io::Error::from).at(log)?);
        }
        Ok(summary)
    }

    fn add(&mut self, process: usize, events: Vec<Event>) {
        let mut names = HashMap::new();
        for event in &events {
            if let Event::Named { stream, test } = event {
                names.insert(*stream, test.clone());
            }
        }
        let test =
            |stream| names.get(&stream).map_or("an unnamed thread", String::as_str).to_owned();
        for event in events {
            match event {
                Event::Named { .. } => {}
                Event::Ran { stream } => {
                    self.launches += 1;
                    self.tests.insert((process, test(stream)));
                }
                Event::Failed { stream, reason } => {
                    self.failures.entry(reason).or_default().insert(test(stream));
                }
                Event::Found { stream, hazard, allowance } => {
                    let key = Key { allowance, site: Site::of(&hazard), kind: hazard.kind };
                    let kernel = hazard.kernel.clone();
                    let group = self.hazards.entry(key).or_insert(Group {
                        first: hazard,
                        kernels: BTreeSet::new(),
                        tests: BTreeSet::new(),
                    });
                    group.kernels.insert(kernel);
                    group.tests.insert(test(stream));
                }
            }
        }
    }

    /// Whether nothing reached the simulator.
    pub fn is_empty(&self) -> bool {
        self.launches == 0 && self.failures.is_empty()
    }

    pub fn ran_a_kernel(&self) -> bool {
        self.launches > 0
    }

    /// Whether there is a hazard that is not allowed.
    pub fn has_hazards(&self) -> bool {
        self.hazards.keys().any(|key| key.allowance.is_none())
    }

    /// If the `tests_passed`, none of them has shown a report, so the summary has each in full.
    pub fn text(&self, profile: Profile, allowances: &[Allowance], tests_passed: bool) -> String {
        let mut paragraphs = Vec::new();
        for (key, group) in &self.hazards {
            let allowance = key.allowance.and_then(|index| allowances.get(index));
            if tests_passed && allowance.is_none() {
                paragraphs.push(group.first.render());
            }
            paragraphs.push(group.text(key, allowance));
        }
        for (reason, tests) in &self.failures {
            let tests = some_of(tests);
            paragraphs.push(format!("warning: a launch did not run: {reason}\n  in {tests}\n"));
        }
        for (index, Allowance { hazard, .. }) in allowances.iter().enumerate() {
            if !self.hazards.keys().any(|key| key.allowance == Some(index)) {
                let entry = format!("entry {} of {}", index + 1, allow::FILE);
                paragraphs.push(format!("warning: {entry} allowed no `{hazard}` in this run\n"));
            }
        }
        paragraphs.push(self.totals(profile));
        format!("\n{}", paragraphs.join("\n"))
    }

    fn totals(&self, profile: Profile) -> String {
        let allowed = self.hazards.keys().filter(|key| key.allowance.is_some()).count();
        let mut text = format!(
            "tilecheck: {} ran {} on `{profile}`: {}, {allowed} allowed\n",
            counted(self.tests.len(), "test"),
            counted(self.launches, "kernel"),
            counted(self.hazards.len() - allowed, "hazard"),
        );
        if !self.ran_a_kernel() && !self.has_hazards() {
            text += NO_KERNEL;
        }
        text
    }
}

impl Site {
    fn of(hazard: &Hazard) -> Self {
        if hazard.places.is_empty() {
            return Self::Kernel(hazard.kernel.clone());
        }
        let lines = hazard.places.iter().map(|it| (short_path(&it.file).to_owned(), it.line));
        Self::Lines(lines.collect())
    }
}

impl Group {
    fn text(&self, key: &Key, allowance: Option<&Allowance>) -> String {
        let site = match &key.site {
            Site::Lines(lines) => {
                lines.iter().map(|(file, line)| format!("{file}:{line}")).join(" and ")
            }
            Site::Kernel(name) => format!("`{name}`, which has no source lines"),
        };
        let (level, reason) = match allowance {
            Some(allowance) => ("allowed", format!("  reason: {}\n", allowance.reason.trim())),
            None => ("error", String::new()),
        };
        format!(
            "{level}[{}] at {site}\n  {}\n  kernel: {}\n  test: {}\n{reason}",
            key.kind,
            self.first.message,
            some_of(&self.kernels),
            some_of(&self.tests),
        )
    }
}

fn some_of(names: &BTreeSet<String>) -> String {
    let named = names.iter().take(MOST_NAMED).join(", ");
    match names.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
