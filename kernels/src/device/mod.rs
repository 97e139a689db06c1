//! Opens a backend's device, and says what it offers.

mod backend;
mod bf16;
mod capabilities;
#[cfg(feature = "cpu")]
mod cpu;
mod simulated;
#[cfg(feature = "wgsl")]
mod wgpu;

pub use backend::{Backend, OpenError};
use cubecl::prelude::*;
use serde::{Deserialize, Serialize};
pub use simulated::StandIn;
pub(crate) use simulated::simulator_behind;
use tilecheck_interp::model::Capabilities;
use tilecheck_sim::{Config, Mirror};

use crate::failure::root_cause;

/// A device to open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DeviceChoice {
    /// A backend's default device, if this build has the backend.
    Default(Backend),
    /// The simulator, which every build has, in place of this device.
    Simulated(StandIn),
}

impl From<Backend> for DeviceChoice {
    fn from(backend: Backend) -> Self {
        Self::Default(backend)
    }
}

/// What makes the client of [`Backend::Custom`], once this process has been given it.
static PROVIDED: std::sync::OnceLock<fn() -> Client> = std::sync::OnceLock::new();

/// An open device.
#[derive(Clone)]
pub struct Device {
    client: Client,
    backend: Backend,
    api: &'static str,
    adapter: String,
    simulation: Option<Config>,
}

/// Opens a device, and gives a driver's panic as an error.
fn guarded(open: impl FnOnce() -> Result<Device, OpenError>) -> Result<Device, OpenError> {
    root_cause(open).map_err(|panic| OpenError::Driver(panic.message))?
}

impl Device {
    /// Opens a backend's default device, in this process. Some drivers can take the process down.
    ///
    /// # Errors
    /// If the backend is not in this build, or has no device that works.
    pub fn open(backend: Backend) -> Result<Self, OpenError> {
        guarded(|| Self::connect(backend))
    }

    /// Opens a device to check kernels on. Here `cpu` launches no cube larger than it offers.
    #[doc(hidden)]
    pub fn open_for_checks(choice: &DeviceChoice) -> Result<Self, OpenError> {
        let open = || match choice {
            #[cfg(feature = "cpu")]
            DeviceChoice::Default(Backend::Cpu) => {
                Ok(Self::new(Backend::Cpu, cpu::client(), "llvm"))
            }
            DeviceChoice::Default(backend) => Self::connect(*backend),
            DeviceChoice::Simulated(stand_in) => Ok(Self::simulated(stand_in)),
        };
        guarded(open)
    }

    /// Says what makes the client of [`Backend::Custom`] in this process. Only the first call counts.
    #[doc(hidden)]
    pub fn provide(open: fn() -> Client) {
        PROVIDED.get_or_init(|| open);
    }

    fn new(backend: Backend, client: Client, api: &'static str) -> Self {
        let adapter = client.properties().identity.name.clone();
        Self { client, backend, api, adapter, simulation: None }
    }

    fn simulated(stand_in: &StandIn) -> Self {
        Self {
            client: simulated::open(stand_in.config()),
            backend: Backend::Sim,
            api: "ir",
            adapter: stand_in.to_string(),
            simulation: Some(stand_in.config()),
        }
    }

    fn connect(backend: Backend) -> Result<Self, OpenError> {
        #[cfg(any(feature = "cpu", feature = "cuda"))]
        use cubecl_runtime::runtime::Runtime;
        match backend {
            #[cfg(feature = "cpu")]
            Backend::Cpu => {
                Ok(Self::new(backend, cubecl_cpu::CpuRuntime::client(&Default::default()), "llvm"))
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda => {
                if !cubecl_cuda::CudaRuntime::is_available() {
                    return Err(OpenError::Driver("no CUDA device was found".into()));
                }
                let client = cubecl_cuda::CudaRuntime::client(&Default::default());
                Ok(Self::new(backend, client, "cuda"))
            }
            #[cfg(feature = "wgsl")]
            Backend::Wgsl => wgpu::wgsl().map(|(client, api)| Self::new(backend, client, api)),
            #[cfg(feature = "spirv")]
            Backend::Spirv => wgpu::spirv().map(|(client, api)| Self::new(backend, client, api)),
            #[cfg(feature = "sim")]
            Backend::Sim => Ok(Self::simulated(&StandIn::default())),
            Backend::Custom => match PROVIDED.get() {
                Some(open) => Ok(Self::new(backend, open(), "its own client")),
                None => Err(OpenError::Driver("no test has supplied a client".into())),
            },
            #[allow(unreachable_patterns, reason = "a build may link every backend")]
            other => Err(OpenError::NotLinked(other)),
        }
    }

    /// The client that launches kernels on the device.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The backend that the device was opened for.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The API that was obtained, such as `vulkan` or `gl`.
    pub fn api(&self) -> &'static str {
        self.api
    }

    /// The name that the driver gives the device; for the simulator, what it stands for.
    pub fn adapter(&self) -> &str {
        &self.adapter
    }

    /// The types, features and limits of the device that bear on a case.
    pub fn capabilities(&self) -> Capabilities {
        capabilities::of(&self.client, self.backend)
    }

    /// Whether the device picks a plane's width anew for each kernel.
    #[doc(hidden)]
    pub fn plane_varies(&self) -> bool {
        capabilities::plane_varies(&self.client)
    }

    /// How the simulator is set up, unless the device is real.
    #[doc(hidden)]
    pub fn simulation(&self) -> Option<&Config> {
        self.simulation.as_ref()
    }

    /// What the simulator needs to stand in for the device.
    #[doc(hidden)]
    pub fn stand_in(&self) -> StandIn {
        let mirror = Box::new(Mirror::of(&self.client));
        StandIn::Mirror { adapter: self.adapter.clone(), mirror }
    }
}

/// Whether `client` launches on CubeCL's CPU backend.
pub(crate) fn is_cpu(client: &Client) -> bool {
    client.name() == "cpu"
}

/// Why the CPU left a launch out since the last call, if it did.
pub(crate) fn take_oversize_cube() -> Option<String> {
    #[cfg(feature = "cpu")]
    return cpu::take_oversize_cube();
    #[cfg(not(feature = "cpu"))]
    None
}
