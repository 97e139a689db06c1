//! The simulator as a device: what it stands for, and which clients are its own.

use std::sync::{Mutex, MutexGuard, PoisonError};

use cubecl::prelude::*;
use serde::{Deserialize, Serialize};
use tilecheck_sim::{Config, Mirror, Profile, Simulator};

/// The device that the simulator stands in for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StandIn {
    /// One of the simulator's own profiles.
    Profile(Profile),
    /// A real device, whose planes, limits and features it takes.
    Mirror {
        /// The real device's adapter.
        adapter: String,
        /// What the real device offers.
        mirror: Box<Mirror>,
    },
}

impl Default for StandIn {
    fn default() -> Self {
        Self::Profile(Profile::Hopper)
    }
}

impl StandIn {
    pub(super) fn config(&self) -> Config {
        match self {
            Self::Profile(profile) => Config::new(*profile),
            Self::Mirror { mirror, .. } => Config::mirroring(Mirror::clone(mirror)),
        }
    }
}

impl std::fmt::Display for StandIn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Profile(profile) => profile.fmt(f),
            Self::Mirror { adapter, .. } => write!(f, "a mirror of {adapter}"),
        }
    }
}

/// The simulators that this process has opened. Like every CubeCL device, they live until it ends.
fn opened() -> MutexGuard<'static, Vec<Simulator>> {
    static OPENED: Mutex<Vec<Simulator>> = Mutex::new(Vec::new());
    OPENED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn open(config: Config) -> Client {
    let simulator = Simulator::new(config);
    let client = simulator.client();
    opened().push(simulator);
    client
}

/// The simulator that `client` launches on, unless it is a real device's.
pub(crate) fn simulator_behind(client: &Client) -> Option<Simulator> {
    opened().iter().find(|each| each.client().service_id() == client.service_id()).cloned()
}
