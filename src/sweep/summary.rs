//! A sweep's report: what `--json` prints, and what `merge` reads and adds up.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tilecheck_kernels::Backend;

use super::coverage::Coverage;
use super::keep::{Saved, fails_a_sweep};
use super::part::{Part, Shard};
use super::tally::{Counts, FeatureCounts, Tally, absorb, sum};
use crate::judge::Verdict;
use crate::probe::DeviceInfo;

/// The version of the report that is read and written.
pub const FORMAT: u64 = 1;

/// A backend that has no device.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Missing {
    pub backend: Backend,
    pub reason: String,
    /// Whether the sweep is incomplete without it: it was named, or no backend had a device.
    pub required: bool,
}

/// The report of some parts of some sweeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub format: u64,
    pub parts: BTreeSet<Part>,
    /// Whether some part was interrupted.
    #[serde(default)]
    pub partial: bool,
    pub devices: Vec<DeviceInfo>,
    #[serde(default)]
    pub missing: BTreeSet<Missing>,
    /// The merged reports that cover no device, and do not say why.
    #[serde(default)]
    pub empty_reports: u64,
    /// Each backend's own counts. The first release's reports have none.
    #[serde(default)]
    pub backends: Vec<Coverage>,
    /// Distinct kernels, as they were compiled.
    pub kernels: u64,
    /// Cases that differ in more than their data.
    pub distinct_geometries: u64,
    /// The time spent on cases, without probes and shrinking.
    pub seconds: f64,
    pub features: Counts<String>,
    pub pairs: Counts<String>,
    /// The new failures and the wrong predictions that were saved.
    pub failures: Vec<Saved>,
    /// The slow cases that were saved.
    #[serde(default)]
    pub slow: Vec<Saved>,
    #[serde(flatten)]
    pub tally: Tally,
}

/// Two reports that cannot be added up.
#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error("two reports overlap: both cover {sweep}, in shards {first} and {second}")]
    Overlap { sweep: String, first: Shard, second: Shard },
    #[error("shards {first} and {second} of {sweep} are not one sweep: they differ in {}", .what.join(" and "))]
    Settings { sweep: String, first: Shard, second: Shard, what: Vec<&'static str> },
}

impl Conflict {
    /// Checks that two parts of one sweep fit together.
    fn check(own: &Part, other: &Part) -> Result<(), Self> {
        let sweep = own.sweep_name();
        let first = own.shard;
        let second = other.shard;
        if first == second || first.of != second.of {
            return Err(Self::Overlap { sweep, first, second });
        }
        let what = match (&own.settings, &other.settings) {
            (Some(own), Some(other)) => own.differences(other),
            (None, None) => Vec::new(),
            (Some(_), None) | (None, Some(_)) => vec!["the release that drew them"],
        };
        if what.is_empty() { Ok(()) } else { Err(Self::Settings { sweep, first, second, what }) }
    }
}

impl Default for Summary {
    /// The report of nothing, to which others are added.
    fn default() -> Self {
        Self {
            format: FORMAT,
            parts: BTreeSet::new(),
            partial: false,
            devices: Vec::new(),
            missing: BTreeSet::new(),
            empty_reports: 0,
            backends: Vec::new(),
            kernels: 0,
            distinct_geometries: 0,
            seconds: 0.0,
            features: Counts::new(),
            pairs: Counts::new(),
            failures: Vec::new(),
            slow: Vec::new(),
            tally: Tally::default(),
        }
    }
}

impl Summary {
    pub(super) fn of_one_device(
        part: Part,
        device: DeviceInfo,
        coverage: Coverage,
        mut tally: Tally,
        saved: Vec<Saved>,
    ) -> Self {
        let FeatureCounts { features, pairs } = tally.take_features();
        let (slow, failures) =
            saved.into_iter().partition(|each| each.judgement.verdict == Verdict::Slow);
        let mut summary = Self {
            parts: [part].into(),
            devices: vec![device],
            backends: vec![coverage],
            features,
            pairs,
            failures,
            slow,
            tally,
            ..Self::default()
        };
        summary.recount();
        summary
    }

    /// Brings what is derived from the other fields up to date.
    fn recount(&mut self) {
        self.kernels = self.tally.compiled.len() as u64;
        self.distinct_geometries = sum(self.tally.geometries.values());
        self.backends.sort_by_key(Coverage::key);
        for saved in [&mut self.failures, &mut self.slow] {
            saved.sort_by(|a, b| (&a.cause, &a.file).cmp(&(&b.cause, &b.file)));
        }
    }

    /// Adds another report.
    pub fn merge(&mut self, other: Self) -> Result<(), Conflict> {
        let says_nothing = other.parts.is_empty() && other.missing.is_empty() && !other.partial;
        let empty_reports = other.empty_reports.max(says_nothing.into());
        self.empty_reports = self.empty_reports.saturating_add(empty_reports);
        for part in other.parts {
            for own in self.parts.iter().filter(|own| own.is_sibling(&part)) {
                Conflict::check(own, &part)?;
            }
            self.parts.insert(part);
        }
        for device in other.devices {
            if !self.devices.contains(&device) {
                self.devices.push(device);
            }
        }
        for coverage in other.backends {
            match self.backends.iter_mut().find(|own| own.key() == coverage.key()) {
                Some(own) => own.merge(coverage),
                None => self.backends.push(coverage),
            }
        }
        self.partial |= other.partial;
        self.missing.extend(other.missing);
        self.seconds += other.seconds;
        self.failures.extend(other.failures);
        self.slow.extend(other.slow);
        absorb(&mut self.features, other.features);
        absorb(&mut self.pairs, other.pairs);
        self.tally.merge(other.tally);
        self.recount();
        Ok(())
    }

    /// The saved failures and wrong predictions of each cause, the shrunk ones first.
    pub(super) fn by_cause(&self) -> BTreeMap<&str, Vec<&Saved>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for saved in &self.failures {
            groups.entry(saved.cause.as_str()).or_default().push(saved);
        }
        for group in groups.values_mut() {
            group.sort_by_key(|saved| saved.shrunk.is_none());
        }
        groups
    }

    /// The findings that no longer fail on some backend.
    pub fn no_longer_failing(&self) -> BTreeSet<&String> {
        let findings = self.backends.iter().flat_map(|coverage| &coverage.findings);
        findings.filter(|(_, counts)| counts.no_longer_fails()).map(|(name, _)| name).collect()
    }

    /// The number of things that fail the sweep.
    pub fn new_failures(&self) -> u64 {
        // The first release's reports saved an unpredicted refusal, and did not count it.
        let saved = self.failures.iter().filter(|saved| fails_a_sweep(&saved.judgement));
        self.tally.new_failures().max(saved.count() as u64)
    }
}
