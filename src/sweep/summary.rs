//! A sweep's report: what `--json` prints, and what `merge` reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::{Deserialize, Serialize};

use super::tally::{Counts, Tally, absorb};
use crate::generate::Family;
use crate::judge::{Judgement, Verdict};
use crate::probe::DeviceInfo;

/// The version of the report that is read and written.
pub const FORMAT: u64 = 1;

/// One of several parts of a sweep, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub of: u64,
}

/// A failure that was saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    /// What it has in common with failures of the same cause.
    pub cause: String,
    pub backend: tilecheck_kernels::Backend,
    /// The case as it was drawn, and as it was shrunk.
    pub file: PathBuf,
    pub shrunk: Option<PathBuf>,
    pub judgement: Judgement,
}

/// Which cases of which seed a report covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Part {
    pub backend: tilecheck_kernels::Backend,
    pub seed: u64,
    pub family: Option<Family>,
    pub shard: Shard,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub format: u64,
    pub parts: BTreeSet<Part>,
    pub devices: Vec<DeviceInfo>,
    /// Distinct kernels, as they were compiled.
    pub kernels: u64,
    /// Cases that differ in more than their data.
    pub distinct_geometries: u64,
    /// The time spent on cases, without probes and shrinking that ends after them.
    pub seconds: f64,
    pub features: Counts<String>,
    pub pairs: Counts<String>,
    pub failures: Vec<Saved>,
    #[serde(flatten)]
    pub tally: Tally,
}

/// Two reports that cover the same cases.
#[derive(Debug, thiserror::Error)]
#[error("two reports overlap: both cover seed {} on {}, in shards {}/{} and {}/{}", .0.seed, .0.backend, .0.shard.index, .0.shard.of, .1.index, .1.of)]
pub struct Overlap(Part, Shard);

impl Summary {
    pub fn new(
        part: Part,
        device: DeviceInfo,
        mut tally: Tally,
        failures: Vec<Saved>,
        seconds: f64,
    ) -> Self {
        let [features, pairs] = tally.take_features();
        let mut summary = Self {
            parts: [part].into(),
            devices: vec![device],
            seconds,
            features,
            pairs,
            failures,
            tally,
            ..Self::default()
        };
        summary.recount();
        summary
    }

    fn recount(&mut self) {
        self.format = FORMAT;
        self.kernels = self.tally.compiled.len() as u64;
        self.distinct_geometries =
            self.tally.geometries.values().copied().fold(0, u64::saturating_add);
        self.failures.sort_by(|a, b| (&a.cause, &a.file).cmp(&(&b.cause, &b.file)));
    }

    pub fn merge(&mut self, other: Self) -> Result<(), Overlap> {
        for part in other.parts {
            let same_sweep = |own: &&Part| {
                (own.backend, own.seed, own.family) == (part.backend, part.seed, part.family)
            };
            if let Some(own) = self
                .parts
                .iter()
                .filter(same_sweep)
                .find(|own| own.shard == part.shard || own.shard.of != part.shard.of)
            {
                return Err(Overlap(own.clone(), part.shard));
            }
            self.parts.insert(part);
        }
        let devices: Vec<_> =
            other.devices.into_iter().filter(|device| !self.devices.contains(device)).collect();
        self.devices.extend(devices);
        self.seconds += other.seconds;
        self.failures.extend(other.failures);
        absorb(&mut self.features, other.features);
        absorb(&mut self.pairs, other.pairs);
        self.tally.merge(other.tally);
        self.recount();
        Ok(())
    }

    /// The first shard of each sweep that no merged report covers.
    pub fn gaps(&self) -> BTreeSet<Part> {
        let gap = |part: &Part| {
            let mut siblings = (1..=part.shard.of)
                .map(|index| Part { shard: Shard { index, ..part.shard }, ..part.clone() });
            siblings.find(|sibling| !self.parts.contains(sibling))
        };
        self.parts.iter().filter_map(gap).collect()
    }

    pub fn by_cause(&self) -> BTreeMap<&str, Vec<&Saved>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.failures
            .iter()
            .for_each(|saved| groups.entry(saved.cause.as_str()).or_default().push(saved));
        groups
    }

    /// Whether most cases agree, without which a sweep has checked too little to pass.
    pub fn mostly_agrees(&self) -> bool {
        self.tally
            .verdicts
            .get(&Verdict::Agree)
            .is_some_and(|&agreed| agreed > self.tally.cases.saturating_add(self.tally.skipped) / 2)
    }

    /// One test for each family, one that fails for each new cause, and one that is skipped for
    /// each known finding.
    pub fn junit(&self) -> quick_junit::Report {
        let mut suite = TestSuite::new(
            self.devices.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        );
        let mut add = |class: &str, name: &str, mut status: TestCaseStatus, message: String| {
            status.set_message(message.as_str());
            let mut test = TestCase::new(name, status);
            test.set_classname(format!("tilecheck.{class}")).set_system_out(message);
            suite.add_test_case(test);
        };
        for (family, verdicts) in &self.tally.families {
            let status = if verdicts.contains_key(&Verdict::Agree) {
                TestCaseStatus::success()
            } else {
                TestCaseStatus::skipped()
            };
            add("family", family.name(), status, crate::report::counts(verdicts));
        }
        for (name, count) in &self.tally.known {
            add(
                "known",
                name,
                TestCaseStatus::skipped(),
                format!("{count} cases fail by this recorded finding"),
            );
        }
        for (cause, saved) in
            self.by_cause().into_iter().filter(|(_, saved)| saved[0].judgement.is_new_failure())
        {
            let files = saved
                .iter()
                .map(|each| each.shrunk.as_ref().unwrap_or(&each.file).display().to_string());
            add(
                "failure",
                cause,
                TestCaseStatus::non_success(NonSuccessKind::Failure),
                files.collect::<Vec<_>>().join("\n"),
            );
        }
        if !self.mostly_agrees() {
            add(
                "sweep",
                "most cases agree",
                TestCaseStatus::non_success(NonSuccessKind::Error),
                crate::report::counts(&self.tally.verdicts),
            );
        }
        suite.set_time(std::time::Duration::try_from_secs_f64(self.seconds).unwrap_or_default());
        let mut report = quick_junit::Report::new("tilecheck");
        report.add_test_suite(suite);
        report
    }
}
