//! The findings of one launch. Each is kept once for the sites that it names.

use std::collections::HashSet;

use crate::program::Site;
use crate::report::{Finding, HazardKind, Severity};

/// The most findings of one kind and severity that a launch keeps.
const MOST_OF_A_KIND: usize = 8;

/// What makes two findings the same. The region tells them apart where sites are unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: HazardKind,
    pub severity: Severity,
    pub sites: [Site; 2],
    pub region: Option<usize>,
}

impl Key {
    /// A hazard at one site.
    pub fn at(kind: HazardKind, site: Site) -> Self {
        Self { kind, severity: Severity::Hazard, sites: [site; 2], region: None }
    }

    pub fn in_region(self, region: usize) -> Self {
        Self { region: Some(region), ..self }
    }

    /// The same, with a second site. Their order does not matter.
    pub fn and(self, other: Site) -> Self {
        let [site, _] = self.sites;
        Self { sites: [site.min(other), site.max(other)], ..self }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

/// The words of a finding.
pub struct Wording {
    pub message: String,
    pub marks: Vec<(Site, String)>,
    pub help: Option<String>,
}

/// The findings of one launch.
#[derive(Debug, Default)]
pub struct Log {
    seen: HashSet<Key>,
    /// A faulty instruction is usually faulty in every lane, so this spares most look-ups.
    latest: Option<Key>,
    pub findings: Vec<Finding>,
}

impl Log {
    /// Adds a finding, unless it has one like it. Only then is it put into words.
    pub(super) fn add(&mut self, key: Key, word: impl FnOnce() -> Wording) {
        if self.latest.replace(key) == Some(key) || !self.seen.insert(key) {
            return;
        }
        let Key { kind, severity, .. } = key;
        let alike = self.findings.iter().filter(|it| it.kind == kind && it.severity == severity);
        if alike.count() < MOST_OF_A_KIND {
            let Wording { message, marks, help } = word();
            self.findings.push(Finding { kind, severity, message, marks, help });
        }
    }

    /// Whether a site takes part in a race on a region.
    pub(super) fn races_at(&self, site: Site, region: usize) -> bool {
        self.seen.iter().any(|key| {
            key.kind == HazardKind::DataRace
                && key.severity == Severity::Hazard
                && key.region == Some(region)
                && key.sites.contains(&site)
        })
    }
}
