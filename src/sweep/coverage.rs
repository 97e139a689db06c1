//! What a sweep showed of one backend. It is kept apart from the totals, so that one backend's
//! evidence never stands in for another's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tilecheck_kernels::Backend;
use tilecheck_sim::Profile;

use super::drawing::Source;
use super::part::{Part, backend_name};
use super::tally::{Tally, sum};
use crate::generate::Family;
use crate::probe::DeviceInfo;

/// A family that is drawn this often must have some evidence.
const ENOUGH_DRAWS: u64 = 20;
/// A finding must be met this often before a sweep says that it no longer fails.
const ENOUGH_MEETINGS: u64 = 3;

/// How a family fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FamilyCounts {
    pub drawn: u64,
    /// The cases that agreed, and met no finding's condition.
    pub evidence: u64,
}

impl FamilyCounts {
    /// Whether the family was drawn often, and nothing shows that it works.
    pub fn is_blind(self) -> bool {
        self.drawn >= ENOUGH_DRAWS && self.evidence == 0
    }
}

/// How the cases that met a finding's condition fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FindingCounts {
    pub met: u64,
    /// The failures that the finding accounted for.
    pub explained: u64,
    /// Whether its own case was tried, and gave the definition's value or a refusal.
    pub own_case_passes: bool,
}

impl FindingCounts {
    pub fn no_longer_fails(self) -> bool {
        self.met >= ENOUGH_MEETINGS && self.explained == 0 && self.own_case_passes
    }
}

/// Why a family has no case. Where shards differ, the greatest applies.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum NotDrawn {
    #[error("another family was asked for")]
    NotAsked,
    #[error("the device has no matrix instruction")]
    NoMatrixInstruction,
    #[error("the device has no way to add the parts of several cubes")]
    NoWayToCombine,
    #[error("its turn did not come")]
    NoTurn,
}

impl NotDrawn {
    fn of(family: Family, device: &DeviceInfo, source: &Source) -> Self {
        if source.family.is_some_and(|asked| asked != family) {
            Self::NotAsked
        } else if source.aims(device).iter().any(|aim| aim.family == family) {
            Self::NoTurn
        } else if family == Family::TensorCore {
            Self::NoMatrixInstruction
        } else {
            Self::NoWayToCombine
        }
    }
}

/// The counts of one backend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub backend: Backend,
    pub profile: Option<Profile>,
    /// The cases that were drawn or skipped.
    pub dealt: u64,
    pub agreed: u64,
    pub families: BTreeMap<Family, FamilyCounts>,
    pub not_drawn: BTreeMap<Family, NotDrawn>,
    pub findings: BTreeMap<String, FindingCounts>,
}

impl Coverage {
    /// The coverage of a sweep of one device, whose counts are `tally`.
    pub fn new(
        device: &DeviceInfo,
        profile: Option<Profile>,
        source: &Source,
        tally: &Tally,
    ) -> Self {
        let mut families = BTreeMap::new();
        let mut not_drawn = BTreeMap::new();
        for &family in Family::ALL {
            if let Some(verdicts) = tally.families.get(&family) {
                let evidence = tally.evidence.get(&family).copied().unwrap_or(0);
                families.insert(family, FamilyCounts { drawn: sum(verdicts.values()), evidence });
            } else {
                not_drawn.insert(family, NotDrawn::of(family, device, source));
            }
        }
        let mut findings = BTreeMap::new();
        for (name, &met) in &tally.matched {
            let explained = tally.known.get(name).copied().unwrap_or(0);
            findings.insert(name.clone(), FindingCounts { met, explained, own_case_passes: false });
        }
        Self {
            backend: device.backend,
            profile,
            dealt: tally.cases + tally.skipped,
            agreed: tally.agreed(),
            families,
            not_drawn,
            findings,
        }
    }

    pub fn name(&self) -> String {
        backend_name(self.backend, self.profile)
    }

    /// What tells one backend's coverage from another's.
    pub fn key(&self) -> (Backend, Option<Profile>) {
        (self.backend, self.profile)
    }

    pub fn covers(&self, part: &Part) -> bool {
        self.key() == (part.backend, part.profile)
    }

    /// Adds the counts of another shard on the same backend.
    pub fn merge(&mut self, other: Self) {
        self.dealt = self.dealt.saturating_add(other.dealt);
        self.agreed = self.agreed.saturating_add(other.agreed);
        for (family, more) in other.families {
            let total = self.families.entry(family).or_default();
            total.drawn = total.drawn.saturating_add(more.drawn);
            total.evidence = total.evidence.saturating_add(more.evidence);
        }
        for (family, why) in other.not_drawn {
            let reason = self.not_drawn.entry(family).or_insert(why);
            *reason = why.max(*reason);
        }
        self.not_drawn.retain(|family, _| !self.families.contains_key(family));
        for (name, more) in other.findings {
            let total = self.findings.entry(name).or_default();
            total.met = total.met.saturating_add(more.met);
            total.explained = total.explained.saturating_add(more.explained);
            total.own_case_passes =
                (total.own_case_passes || more.own_case_passes) && total.explained == 0;
        }
    }
}
