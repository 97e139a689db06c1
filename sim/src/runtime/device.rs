//! The `Runtime`, for code that is generic over one. It has one device for each profile.

use cubecl_common::device::{Device, DeviceId};
use cubecl_core::client::Client;
use cubecl_core::ir::TargetProperties;
use cubecl_core::zspace::striding::has_pitched_row_major_strides;
use cubecl_core::zspace::{Shape, Strides};
use cubecl_server::runtime::Runtime;

use super::server::{SimServer, target_properties};
use super::simulator::{DEVICE_TYPE, Simulator};
use crate::device::{Profile, UnknownProfile};

/// The simulator, as a CubeCL runtime.
#[derive(Clone, Copy, Debug)]
pub struct SimRuntime;

/// One of [`SimRuntime`]'s devices, which the whole process shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SimDevice(pub Profile);

impl SimDevice {
    /// The device that `TILECHECK_PROFILE` names, or `hopper` if that is unset or empty.
    ///
    /// # Errors
    ///
    /// If it names no profile.
    pub fn from_environment() -> Result<Self, UnknownProfile> {
        let name = std::env::var_os("TILECHECK_PROFILE").unwrap_or_default();
        if name.is_empty() {
            return Ok(Self(Profile::default()));
        }
        name.to_string_lossy().parse().map(Self)
    }

    /// The simulator behind it, which has the hazards of its launches.
    pub fn simulator(&self) -> Simulator {
        Simulator::of_device(self.to_id())
    }

    /// Its client.
    pub fn client(&self) -> Client {
        SimRuntime::client(self)
    }
}

impl Default for SimDevice {
    /// [`Self::from_environment`]. It cannot fail, so it warns of a bad name and gives `hopper`.
    fn default() -> Self {
        Self::from_environment().unwrap_or_else(|error| {
            eprintln!("warning: TILECHECK_PROFILE is ignored: {error}");
            Self(Profile::default())
        })
    }
}

impl Device for SimDevice {
    fn from_id(id: DeviceId) -> Self {
        Self(Profile::ALL.get(usize::from(id.index_id)).copied().unwrap_or_default())
    }

    fn to_id(&self) -> DeviceId {
        let index = Profile::ALL.iter().position(|&profile| profile == self.0).unwrap_or(0);
        DeviceId { type_id: DEVICE_TYPE, index_id: index as u16 }
    }
}

impl Runtime for SimRuntime {
    type Server = SimServer;
    type Device = SimDevice;

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        has_pitched_row_major_strides(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        target_properties()
    }

    fn enumerate_devices(_: u16) -> Vec<DeviceId> {
        Profile::ALL.map(|profile| SimDevice(profile).to_id()).to_vec()
    }
}
