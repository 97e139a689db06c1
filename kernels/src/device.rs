//! The backends, and what each one's device offers.

use cubecl::features::{AtomicUsage, MmaConfig, Plane, TypeUsage};
use cubecl::ir::{OpaqueType, Type as IrType};
use cubecl::prelude::*;
use tilecheck_interp::model::{Accumulator, Capabilities, Fragment, Type};

use crate::convert::element;

tilecheck_interp::keywords! {
    /// A way to run a kernel.
    Backend {
        /// The host's processor, through LLVM.
        Cpu = "cpu",
        /// An NVIDIA GPU.
        Cuda = "cuda",
        /// wgpu, given WGSL.
        Wgsl = "wgsl",
        /// wgpu over Vulkan, given SPIR-V.
        Spirv = "spirv",
    }
}

impl Backend {
    /// The backends that this build links.
    pub fn linked() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(|backend| match backend {
            Self::Cpu => cfg!(feature = "cpu"),
            Self::Cuda => cfg!(feature = "cuda"),
            Self::Wgsl => cfg!(feature = "wgsl"),
            Self::Spirv => cfg!(feature = "spirv"),
        })
    }
}

/// Why a backend has no device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum OpenError {
    /// The backend is not in this build.
    #[error("`{0}` is not in this build; add `--features {0}`")]
    NotLinked(Backend),
    /// wgpu found no adapter.
    #[error(
        "wgpu found no adapter; on Debian, `apt install mesa-vulkan-drivers` gives a software one"
    )]
    NoAdapter,
    /// The driver is missing, or failed.
    #[error("the driver did not start: {0}")]
    Driver(String),
}

/// An open device.
#[derive(Clone)]
pub struct Device {
    client: Client,
    backend: Backend,
    api: &'static str,
}

impl Device {
    /// Opens a backend's default device, in this process. Some drivers can take the process down.
    pub fn open(backend: Backend) -> Result<Self, OpenError> {
        let (client, api) = crate::quietly(|| connect(backend)).map_err(OpenError::Driver)??;
        Ok(Self { client, backend, api })
    }

    /// Its client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Its backend.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The API that was obtained.
    pub fn api(&self) -> &'static str {
        self.api
    }

    /// The adapter's name.
    pub fn adapter(&self) -> &str {
        &self.client.properties().identity.name
    }

    /// What the client says that it offers.
    pub fn capabilities(&self) -> Capabilities {
        let (properties, mut device) = (self.client.properties(), Capabilities::default());
        let (features, hardware) = (&properties.features, &properties.hardware);
        // With SPIR-V linked, a WGSL client reports SPIR-V's features, which WGSL cannot spell.
        let wgsl = self.backend == Backend::Wgsl;
        let computes = |&ty: &Type| {
            let usage = properties.type_usage(element(ty));
            usage.contains(TypeUsage::Arithmetic)
                && usage.contains(TypeUsage::Buffer)
                && !(wgsl && ty == Type::Bf16)
        };
        device.types =
            [Type::F32, Type::I32, Type::F16, Type::Bf16].into_iter().filter(computes).collect();
        let adds = |&ty: &Type| {
            properties.atomic_type_usage(IrType::atomic(element(ty))).contains(AtomicUsage::Add)
                && !(wgsl && ty == Type::F16)
        };
        device.atomic_add = device.types.iter().copied().filter(adds).collect();
        device.device_sync = features.device_memory_scope;
        device.plane_ops = features.plane.contains(Plane::Ops);
        device.barriers = features.types.opaque.contains(&OpaqueType::Barrier);
        device.plane = hardware.plane_size_max;
        device.max_units = hardware.max_units_per_cube;
        device.max_cubes = hardware.max_cube_count.into();
        device.shared_memory = hardware.max_shared_memory_size as u64;
        let offered =
            [(Accumulator::Cmma, &features.matmul.cmma), (Accumulator::Mma, &features.matmul.mma)];
        for (instruction, configs) in offered.into_iter().filter(|_| !wgsl) {
            device
                .fragments
                .extend(configs.iter().filter_map(|config| fragment(instruction, config)));
        }
        device
    }
}

fn fragment(instruction: Accumulator, config: &MmaConfig) -> Option<Fragment> {
    let ty = |wanted| Type::ALL.iter().copied().find(|&ty| ty.is_float() && element(ty) == wanted);
    let input = ty(config.a_type).filter(|_| config.a_type == config.b_type)?;
    Some(Fragment {
        instruction,
        input,
        accumulator: ty(config.cd_type)?,
        shape: [config.m, config.n, config.k],
    })
}

fn connect(backend: Backend) -> Result<(Client, &'static str), OpenError> {
    #[cfg(any(feature = "cpu", feature = "cuda"))]
    use cubecl_runtime::runtime::Runtime;
    match backend {
        #[cfg(feature = "cpu")]
        Backend::Cpu => Ok((cubecl_cpu::CpuRuntime::client(&Default::default()), "llvm")),
        #[cfg(feature = "cuda")]
        Backend::Cuda => match cubecl_cuda::CudaRuntime::is_available() {
            true => Ok((cubecl_cuda::CudaRuntime::client(&Default::default()), "cuda")),
            false => Err(OpenError::Driver("no CUDA device was found".into())),
        },
        #[cfg(feature = "wgsl")]
        Backend::Wgsl => wgpu::<cubecl_wgpu::WgslCompiler>(usize::MAX),
        #[cfg(feature = "spirv")]
        Backend::Spirv => wgpu::<cubecl_wgpu::AutoCompiler>(1),
        #[allow(unreachable_patterns, reason = "a build may link every backend")]
        other => Err(OpenError::NotLinked(other)),
    }
}

/// The first of the first `apis` graphics APIs that has an adapter. Left to itself, wgpu would
/// fall back to GL without a word.
#[cfg(feature = "wgsl")]
fn wgpu<C: cubecl_wgpu::WgpuCompiler>(apis: usize) -> Result<(Client, &'static str), OpenError> {
    use cubecl_runtime::runtime::Runtime;
    use cubecl_wgpu::{WgpuBackend, WgpuDevice, WgpuRuntime};
    let all = [
        (WgpuBackend::Vulkan, "vulkan"),
        (WgpuBackend::Metal, "metal"),
        (WgpuBackend::Dx12, "dx12"),
        (WgpuBackend::Gl, "gl"),
    ];
    let open = |(api, name)| {
        Some((
            crate::quietly(|| WgpuRuntime::<C>::client(&WgpuDevice::default().on(api))).ok()?,
            name,
        ))
    };
    all.into_iter().take(apis).find_map(open).ok_or(OpenError::NoAdapter)
}
