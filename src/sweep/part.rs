//! Which cases of which sweep a report covers.

use std::fmt;

use serde::{Deserialize, Serialize};
use tilecheck_kernels::Backend;
use tilecheck_sim::Profile;

use super::deal::Settings;
use crate::generate::Family;

/// One of several parts of a sweep, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub of: u64,
}

impl Shard {
    /// Whether the batch at this place in the whole sweep is this shard's.
    pub fn takes(self, batch: u64) -> bool {
        batch % self.of + 1 == self.index
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.of)
    }
}

/// One shard of one seed's sweep on one backend.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Part {
    pub backend: Backend,
    /// What the simulator stood for, if it is the backend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    pub seed: u64,
    pub family: Option<Family>,
    pub shard: Shard,
    /// How the sweep was drawn. The first release's reports do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
}

impl Part {
    /// Whether the two are parts of what should be one sweep.
    pub fn is_sibling(&self, other: &Self) -> bool {
        let sweep = |part: &Self| (part.backend, part.profile, part.seed, part.family);
        sweep(self) == sweep(other)
    }

    /// The sweep that this is a part of, such as `seed 7 on cpu`.
    pub fn sweep_name(&self) -> String {
        format!("seed {} on {}", self.seed, backend_name(self.backend, self.profile))
    }
}

/// `cpu`, or `sim as hopper`.
pub fn backend_name(backend: Backend, profile: Option<Profile>) -> String {
    match profile {
        Some(profile) => format!("{backend} as {profile}"),
        None => backend.to_string(),
    }
}
