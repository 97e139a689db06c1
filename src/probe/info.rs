//! What is known of a device.

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{BlockModel, Capabilities, Case, HalfRounding, Profile};
use tilecheck_kernels::{Backend, Device};
use tilecheck_sim::Config;

/// A backend's device, and what probing it found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The backend that the device was opened for.
    pub backend: Backend,
    /// The API that was obtained, such as `vulkan`.
    pub api: String,
    /// The name that the driver gives the device; for the simulator, what it stands for.
    pub adapter: String,
    /// What the device can run.
    pub capabilities: Capabilities,
    /// How the device rounds.
    pub arithmetic: Profile,
    /// Whether its f32 arithmetic fits a model. If not, only exact data is compared by bits.
    pub modelled: bool,
    /// Whether the device picks a plane's width anew for each kernel.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plane_varies: bool,
    /// What could not be probed, and what follows from that.
    pub notes: Vec<String>,
}

impl std::fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.backend == Backend::Sim {
            write!(f, "{} as {}", self.backend, self.adapter)
        } else {
            write!(f, "{} over {} on {}", self.backend, self.api, self.adapter)
        }
    }
}

/// The arithmetic of a real device that has not been probed: nothing is promised.
fn unknown_arithmetic() -> Profile {
    let mut arithmetic = Profile::default();
    arithmetic.f16 = HalfRounding::Unknown;
    arithmetic.bf16 = HalfRounding::Unknown;
    arithmetic.signed_zeros = false;
    arithmetic.specials = false;
    arithmetic.plane_butterfly = false;
    arithmetic.literal = false;
    arithmetic
}

/// The simulator's arithmetic: IEEE 754, and its tensor cores' model. It is stated and not probed, so
/// that a fault in it is a mismatch, and not a weaker comparison.
fn simulated_arithmetic(config: &Config, capabilities: &Capabilities) -> Profile {
    let mut arithmetic = Profile::default();
    // It runs the IR as the kernel states it, with no optimiser.
    arithmetic.contracts = false;
    for fragment in &capabilities.fragments {
        let Some((block, bits)) = config.tensor_core_block(fragment.instruction, fragment.input)
        else {
            continue;
        };
        let model = BlockModel::new(
            fragment.instruction,
            fragment.input,
            fragment.accumulator,
            block,
            bits,
        );
        if !arithmetic.tensor_cores.contains(&model) {
            arithmetic.tensor_cores.push(model);
        }
    }
    arithmetic
}

impl DeviceInfo {
    /// What is known before any probe.
    pub(crate) fn unprobed(device: &Device) -> Self {
        let capabilities = device.capabilities();
        let mut arithmetic = match device.simulation() {
            Some(config) => simulated_arithmetic(config, &capabilities),
            None => unknown_arithmetic(),
        };
        arithmetic.plane = capabilities.plane;
        let mut notes = Vec::new();
        if device.plane_varies() {
            notes.push("the width of a plane varies; cases that rely on it are unsupported".into());
        }
        Self {
            backend: device.backend(),
            api: device.api().into(),
            adapter: device.adapter().into(),
            capabilities,
            arithmetic,
            modelled: device.simulation().is_some(),
            plane_varies: device.plane_varies(),
            notes,
        }
    }

    /// A case as this device computes it: with the device's arithmetic, and so its plane.
    pub(crate) fn adopt(&self, case: &Case) -> Case {
        let mut case = case.clone();
        case.arithmetic = Some(self.arithmetic.clone());
        case
    }
}
