//! The ways in which a sweep with no failure can still have checked too little to pass.

use std::collections::BTreeSet;

use super::coverage::Coverage;
use super::part::{Part, Shard};
use super::summary::Summary;
use crate::generate::Family;

/// What a report is judged as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The parts that it has. What only all the shards can decide is left to `merge`.
    OwnParts,
    /// Whole sweeps.
    Whole,
}

/// A reason why a report is no pass. Any makes the exit code 3, and an error in JUnit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Gap {
    #[error("this report is partial: the sweep was interrupted")]
    Partial,
    #[error("{backend} has no device: {reason}")]
    NoDevice { backend: String, reason: String },
    #[error("a merged report covers no device")]
    EmptyReport,
    #[error("shard {shard} of {sweep} is missing")]
    MissingShard { sweep: String, shard: Shard },
    #[error("no case was checked on {backend}")]
    NoCase { backend: String },
    #[error("most cases on {backend} did not agree")]
    FewAgree { backend: String },
    #[error("none of {drawn} {family} cases on {backend} agreed outside every finding's condition")]
    BlindFamily { backend: String, family: Family, drawn: u64 },
    #[error("no case of `{finding}` was checked, so its fix was not tested")]
    UntestedFix { finding: String },
}

impl Summary {
    /// Every reason why the report would be no pass, even with no failure.
    pub fn gaps(&self, scope: Scope) -> Vec<Gap> {
        let mut gaps = Vec::new();
        if self.partial {
            gaps.push(Gap::Partial);
        }
        for missing in self.missing.iter().filter(|missing| missing.required) {
            let backend = missing.backend.to_string();
            gaps.push(Gap::NoDevice { backend, reason: missing.reason.clone() });
        }
        if self.empty_reports > 0 {
            gaps.push(Gap::EmptyReport);
        }
        let absent = self.absent_shards();
        if scope == Scope::Whole {
            for part in &absent {
                gaps.push(Gap::MissingShard { sweep: part.sweep_name(), shard: part.shard });
            }
        }
        for coverage in &self.backends {
            gaps.extend(too_few_agree(coverage.name(), coverage.agreed, coverage.dealt));
            if !absent.iter().any(|part| coverage.covers(part)) {
                gaps.extend(blind_families(coverage));
            }
        }
        let has_older_parts = self.parts.iter().any(|part| part.settings.is_none());
        if has_older_parts || (self.backends.is_empty() && gaps.is_empty()) {
            let dealt = self.tally.cases.saturating_add(self.tally.skipped);
            gaps.extend(too_few_agree("any backend".into(), self.tally.agreed(), dealt));
        }
        if absent.is_empty() {
            gaps.extend(self.untested_fixes());
        }
        gaps
    }

    /// The first shard of each sweep that the report does not cover.
    fn absent_shards(&self) -> BTreeSet<Part> {
        let first_absent = |part: &Part| {
            let sibling = |index| Part { shard: Shard { index, ..part.shard }, ..part.clone() };
            (1..=part.shard.of).map(sibling).find(|sibling| !self.parts.contains(sibling))
        };
        let mut sweeps: Vec<_> = self.parts.iter().collect();
        sweeps.dedup_by(|part, earlier| part.is_sibling(earlier));
        sweeps.into_iter().filter_map(first_absent).collect()
    }

    /// The findings that are said to be fixed.
    pub(super) fn fixed(&self) -> BTreeSet<&String> {
        self.parts.iter().flat_map(|part| &part.settings).flat_map(|each| &each.fixed).collect()
    }

    fn untested_fixes(&self) -> impl Iterator<Item = Gap> {
        let is_untested = |name: &&String| {
            let outcomes = [&self.tally.matched_and_passed, &self.tally.matched_and_failed];
            outcomes.iter().all(|counts| counts.get(*name).is_none_or(|&cases| cases == 0))
        };
        let untested = self.fixed().into_iter().filter(is_untested);
        untested.map(|name| Gap::UntestedFix { finding: name.clone() })
    }
}

fn too_few_agree(backend: String, agreed: u64, dealt: u64) -> Option<Gap> {
    if dealt == 0 {
        return Some(Gap::NoCase { backend });
    }
    (agreed <= dealt / 2).then_some(Gap::FewAgree { backend })
}

fn blind_families(coverage: &Coverage) -> impl Iterator<Item = Gap> {
    let blind = coverage.families.iter().filter(|(_, counts)| counts.is_blind());
    blind.map(|(&family, counts)| Gap::BlindFamily {
        backend: coverage.name(),
        family,
        drawn: counts.drawn,
    })
}
