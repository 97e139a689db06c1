//! Reads what a device can run off its client, less what the client claims wrongly.

use cubecl::features::{AtomicUsage, MmaConfig, Plane, Tma, TypeUsage, WgmmaConfig};
use cubecl::ir::{OpaqueType, Type as IrType};
use cubecl::prelude::*;
use tilecheck_interp::model::{Accumulator, Capabilities, Fragment, Type};

use super::backend::Backend;
use super::bf16;
use crate::convert::element;

pub(super) fn of(client: &Client, backend: Backend) -> Capabilities {
    let mut device = claimed(client);
    if backend == Backend::Wgsl {
        // With SPIR-V linked, a WGSL client reports SPIR-V's features, which WGSL cannot spell.
        device.types.retain(|&ty| ty != Type::Bf16);
        device.atomic_add.retain(|&ty| ty != Type::Bf16 && ty != Type::F16);
        // WGSL has no float atomics in a workgroup's memory.
        device.shared_atomic_add.retain(|ty| !ty.is_float());
        device.device_sync = false;
        device.async_copy = false;
        device.plane_sync = false;
        device.fragments.clear();
    }
    if backend == Backend::Cpu && !bf16::links_on_cpu(client) {
        device.types.retain(|&ty| ty != Type::Bf16);
        device.atomic_add.retain(|&ty| ty != Type::Bf16);
    }
    if plane_varies(client) {
        // The DSL launches planes of the largest width, and takes each for one of the hardware's.
        device.plane_ops = false;
        device.plane_sync = false;
        device.fragments.clear();
    }
    device
}

/// Whether the device picks a plane's width anew for each kernel.
pub(super) fn plane_varies(client: &Client) -> bool {
    let hardware = &client.properties().hardware;
    hardware.plane_size_min != hardware.plane_size_max
}

fn claimed(client: &Client) -> Capabilities {
    let properties = client.properties();
    let features = &properties.features;
    let hardware = &properties.hardware;
    let computes = |&ty: &Type| {
        let usage = properties.type_usage(element(ty));
        usage.contains(TypeUsage::Arithmetic) && usage.contains(TypeUsage::Buffer)
    };
    let adds = |&ty: &Type| {
        properties.atomic_type_usage(IrType::atomic(element(ty))).contains(AtomicUsage::Add)
    };

    let mut device = Capabilities::default();
    device.types =
        [Type::F32, Type::I32, Type::F16, Type::Bf16].into_iter().filter(computes).collect();
    device.atomic_add = device.types.iter().copied().filter(adds).collect();
    let adds_in_shared_memory = |&ty: &Type| {
        let usage = properties.shared_atomic_type_usage(IrType::atomic(element(ty)));
        usage.contains(AtomicUsage::Add) && usage.contains(AtomicUsage::LoadStore)
    };
    device.shared_atomic_add = device.types.iter().copied().filter(adds_in_shared_memory).collect();
    device.device_sync = features.device_memory_scope;
    device.plane_ops = features.plane.contains(Plane::Ops);
    // A plane of one unit has nothing to wait for.
    device.plane_sync = features.plane.contains(Plane::Sync) || hardware.plane_size_max == 1;
    device.barriers = features.types.opaque.contains(&OpaqueType::Barrier);
    device.async_copy = features.copy_async && device.barriers;
    device.tma = features.tma.contains(Tma::Base);
    device.plane = hardware.plane_size_max;
    device.max_units = hardware.max_units_per_cube;
    device.max_cubes = hardware.max_cube_count.into();
    device.shared_memory = hardware.max_shared_memory_size as u64;
    let offered =
        [(Accumulator::Cmma, &features.matmul.cmma), (Accumulator::Mma, &features.matmul.mma)];
    for (instruction, configs) in offered {
        device.fragments.extend(configs.iter().filter_map(|config| fragment(instruction, config)));
    }
    let warpgroup = features.matmul.wgmma.iter().flat_map(each_width);
    device.fragments.extend(warpgroup.filter_map(|config| fragment(Accumulator::Wgmma, &config)));
    device
}

/// A warpgroup's instruction, at each number of columns that it takes.
fn each_width(config: &WgmmaConfig) -> impl Iterator<Item = MmaConfig> {
    let WgmmaConfig { elems, m, k, .. } = *config;
    let widths = (1..=config.n_max).filter(|&n| config.supports_n(n));
    widths.map(move |n| MmaConfig { a_type: elems.a, b_type: elems.b, cd_type: elems.cd, m, n, k })
}

/// The instruction, if a case can state its types.
fn fragment(instruction: Accumulator, config: &MmaConfig) -> Option<Fragment> {
    if config.a_type != config.b_type {
        return None;
    }
    let float =
        |wanted| Type::ALL.iter().copied().find(|&ty| ty.is_float() && element(ty) == wanted);
    Some(Fragment {
        instruction,
        input: float(config.a_type)?,
        accumulator: float(config.cd_type)?,
        shape: [config.m, config.n, config.k],
    })
}
