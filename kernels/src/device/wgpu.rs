//! Opens wgpu's device, on the adapter that CubeCL would choose for a user's own code.

use cubecl::prelude::*;
use cubecl_common::device::Device as _;
use cubecl_runtime::runtime::Runtime;
use cubecl_wgpu::{WgpuBackend, WgpuCompiler, WgpuDevice, WgpuDeviceKind, WgpuRuntime};

use super::backend::OpenError;

/// A graphics API, and the name that reports give it.
type Api = (WgpuBackend, &'static str);

const VULKAN: Api = (WgpuBackend::Vulkan, "vulkan");
const APIS: [Api; 4] =
    [VULKAN, (WgpuBackend::Metal, "metal"), (WgpuBackend::Dx12, "dx12"), (WgpuBackend::Gl, "gl")];

/// The best kind of adapter that an API has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Adapter {
    Gpu,
    Software,
}

fn best_adapter(api: WgpuBackend) -> Option<Adapter> {
    let has = |kind| {
        let like = WgpuDevice::new(kind).on(api).to_id();
        !<WgpuRuntime>::enumerate_devices_like(like).is_empty()
    };
    let gpus = [
        WgpuDeviceKind::DiscreteGpu(0),
        WgpuDeviceKind::IntegratedGpu(0),
        WgpuDeviceKind::VirtualGpu(0),
        WgpuDeviceKind::Other(0),
    ];
    if !has(WgpuDeviceKind::DefaultDevice) {
        None
    } else if gpus.into_iter().any(has) {
        Some(Adapter::Gpu)
    } else {
        Some(Adapter::Software)
    }
}

/// The first API that has a GPU, or failing that the first that has a software adapter. It is
/// chosen here so that reports can name it.
fn choose(apis: &[Api]) -> Result<Api, OpenError> {
    let mut software = None;
    for &api in apis {
        match best_adapter(api.0) {
            Some(Adapter::Gpu) => return Ok(api),
            Some(Adapter::Software) => software = software.or(Some(api)),
            None => {}
        }
    }
    software.ok_or(OpenError::NoAdapter)
}

fn open<C: WgpuCompiler>(apis: &[Api]) -> Result<(Client, &'static str), OpenError> {
    let (api, name) = choose(apis)?;
    Ok((WgpuRuntime::<C>::client(&WgpuDevice::default().on(api)), name))
}

/// A client that compiles to WGSL, and its API's name.
pub(super) fn wgsl() -> Result<(Client, &'static str), OpenError> {
    open::<cubecl_wgpu::WgslCompiler>(&APIS)
}

/// A client that compiles to SPIR-V, and its API's name.
#[cfg(feature = "spirv")]
pub(super) fn spirv() -> Result<(Client, &'static str), OpenError> {
    let (client, api) = open::<cubecl_wgpu::AutoCompiler>(&[VULKAN])?;
    // This compiler falls back to WGSL, and only the client's name says so.
    if client.name() != "wgpu<spirv>" {
        return Err(OpenError::NoSpirv(client.properties().identity.name.clone()));
    }
    Ok((client, api))
}
