//! The device that a simulator stands for, and the settings of its runs.

mod description;
mod profile;

use cubecl_core::client::Client;
use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{Accumulator, Type};

pub use description::{Ability, Description, LARGEST_ALLOCATION};
pub use profile::{Profile, UnknownProfile};

/// The steps that a launch may take, unless it is given another budget.
const DEFAULT_STEP_BUDGET: u64 = 2_000_000_000;

/// A real device's planes, limits and features, less those that the simulator lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mirror(Description);

impl Mirror {
    /// The device behind a client.
    pub fn of(client: &Client) -> Self {
        Self(Description::of(client))
    }
}

/// What a simulator stands for, and how it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub(crate) device: Description,
    pub(crate) seed: u64,
    pub(crate) strict_planes: bool,
    pub(crate) step_budget: u64,
}

impl Config {
    /// Stands for one of the built-in devices.
    pub fn new(profile: Profile) -> Self {
        Self::mirroring(Mirror(profile.description()))
    }

    /// Stands for a real device.
    pub fn mirroring(mirror: Mirror) -> Self {
        Self { device: mirror.0, seed: 0, strict_planes: false, step_budget: DEFAULT_STEP_BUDGET }
    }

    /// Sets the seed that orders planes and cubes, and picks a plane's size where that varies.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets whether the lanes of one plane can race with each other. By default they run in
    /// lockstep, so that each instruction is ordered after the one before it.
    #[must_use]
    pub fn strict_planes(self, strict_planes: bool) -> Self {
        Self { strict_planes, ..self }
    }

    /// Sets the steps that each launch may take. A step is about the work of one arithmetic
    /// instruction on one plane.
    #[must_use]
    pub fn step_budget(self, step_budget: u64) -> Self {
        Self { step_budget, ..self }
    }

    /// The products in a block and the bits that each keeps, where its tensor cores take factors
    /// of this type by the block model.
    #[doc(hidden)]
    pub fn tensor_core_block(&self, instruction: Accumulator, input: Type) -> Option<(u32, u32)> {
        self.device.tensor_cores.block(instruction, input)
    }
}
