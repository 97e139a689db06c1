//! All that the simulator needs to know of a device, and its translation to and from CubeCL's.

use std::collections::{BTreeMap, BTreeSet};

use cubecl_common::profile::TimingMethod;
use cubecl_core::client::Client;
use cubecl_core::ir::features::{
    AtomicUsage, EnumSet, Features, MmaConfig, Plane, Tma, TypeUsage, WgmmaConfig,
};
use cubecl_core::ir::types::{LdMatrixForm, StMatrixForm};
use cubecl_core::ir::{
    AddressType, DeviceIdentity, DeviceProperties, ElemType, FloatKind, HardwareProperties,
    MemoryDeviceProperties, OpaqueType, Type,
};
use serde::{Deserialize, Serialize};

use crate::lanes::MOST_LANES;
use crate::number::TensorCores;

/// The largest allocation, in bytes.
pub const LARGEST_ALLOCATION: u64 = 1 << 31;

/// The most units in a cube that the race check tells apart.
const MOST_UNITS: u32 = 1024;

/// A device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// What reports call it.
    pub name: String,
    /// Whether a kernel is refused for a type or an op that is not listed here. A mirror leaves
    /// that to the real device, which may run more than it reports.
    pub enforces_features: bool,
    pub limits: Limits,
    pub planes: EnumSet<Plane>,
    pub wide_addresses: bool,
    pub types: Vec<(ElemType, EnumSet<TypeUsage>)>,
    pub global_atomics: Vec<Atomic>,
    pub shared_atomics: Vec<Atomic>,
    pub cmma: BTreeSet<MmaConfig>,
    pub mma: BTreeSet<MmaConfig>,
    pub wgmma: BTreeSet<WgmmaConfig>,
    pub tensor_cores: TensorCores,
    pub abilities: BTreeSet<Ability>,
}

/// A device's sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub least_plane: u32,
    pub greatest_plane: u32,
    pub units: u32,
    pub cube_dim: (u32, u32, u32),
    pub cube_count: (u32, u32, u32),
    pub shared_memory: usize,
    pub bindings: u32,
    pub vector_size: usize,
    pub load_width: u32,
    pub io_width: Option<u32>,
    pub vector_registers: Option<u32>,
    pub multiprocessors: Option<u32>,
    pub cpu_cores: Option<u32>,
}

/// A type that has atomic operations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Atomic {
    pub element: ElemType,
    pub vector_size: usize,
    pub uses: EnumSet<AtomicUsage>,
}

/// Something that a device has or lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ability {
    Reinterpret,
    ExplicitAlignment,
    UnalignedAccess,
    /// `sync_storage` orders memory between cubes.
    DeviceScope,
    /// Whole planes that wait at different `sync_cube` calls meet each other.
    MeetAtAnyBarrier,
    Barriers,
    AsyncCopies,
    TensorMaps,
    LoadMatrix,
    StoreMatrix,
    /// It converts pairs of e2m1 in software, so the tile DSL decodes them from their bits.
    EmulatedE2m1,
}

impl Description {
    pub fn has(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    pub fn offers_type(&self, element: ElemType) -> bool {
        self.types.iter().any(|&(offered, _)| offered == element)
    }

    /// The device behind a client, less what the simulator lacks.
    pub fn of(client: &Client) -> Self {
        let properties = client.properties();
        let features = &properties.features;
        let matmul = &features.matmul;
        let card = &properties.identity.name;
        // The simulator knows only NVIDIA's layout of a matrix in registers.
        let is_cuda = client.name() == "cuda";
        let is_hopper = ["H100", "H200", "H800"].iter().any(|model| card.contains(model));
        let abilities = [
            (Ability::Reinterpret, features.memory_reinterpret),
            (Ability::ExplicitAlignment, features.alignment),
            (Ability::UnalignedAccess, features.unaligned_io),
            (Ability::DeviceScope, features.device_memory_scope),
            (Ability::MeetAtAnyBarrier, matches!(client.name(), "cuda" | "hip" | "cpu")),
            (Ability::Barriers, features.supports_type(OpaqueType::Barrier)),
            (Ability::AsyncCopies, features.copy_async),
            (Ability::TensorMaps, features.tma.contains(Tma::Base)),
            (Ability::LoadMatrix, is_cuda && !matmul.ldmatrix.is_empty()),
            (Ability::StoreMatrix, is_cuda && !matmul.stmatrix.is_empty()),
            (Ability::EmulatedE2m1, features.conversion_is_emulated(FloatKind::E2M1x2.into())),
        ];
        let types = features.types.elem.iter().map(|(&element, &uses)| (element, uses));
        let has_whole_bytes = |config: &&MmaConfig| {
            is_cuda && config.a_type.size_bits() >= 8 && config.b_type.size_bits() >= 8
        };
        Self {
            name: format!("a mirror of {card}"),
            enforces_features: false,
            limits: Limits::of(properties),
            planes: features.plane,
            wide_addresses: features.supports_address(AddressType::U64),
            types: types.collect(),
            global_atomics: Atomic::list(&features.types.atomic),
            shared_atomics: Atomic::list(&features.types.shared_atomic),
            cmma: matmul.cmma.clone(),
            mma: matmul.mma.iter().filter(has_whole_bytes).copied().collect(),
            wgmma: matmul.wgmma.clone(),
            tensor_cores: match (is_hopper, is_cuda) {
                (true, true) => TensorCores::Hopper,
                (true, false) => TensorCores::HopperOnVulkan,
                (false, _) => TensorCores::Unmeasured,
            },
            abilities: abilities.iter().filter(|(_, has)| *has).map(|&(it, _)| it).collect(),
        }
    }

    /// What a client of the simulator is told.
    pub fn properties(&self) -> DeviceProperties {
        let limits = &self.limits;
        let has_tensor_cores = !self.cmma.is_empty() || !self.mma.is_empty();
        let hardware = HardwareProperties {
            load_width: limits.load_width,
            vector_register_count: limits.vector_registers,
            plane_size_min: limits.least_plane,
            plane_size_max: limits.greatest_plane,
            max_bindings: limits.bindings,
            max_shared_memory_size: limits.shared_memory,
            max_cube_count: limits.cube_count,
            max_units_per_cube: limits.units,
            max_cube_dim: limits.cube_dim,
            num_streaming_multiprocessors: limits.multiprocessors,
            num_cpu_cores: limits.cpu_cores,
            last_level_cache_size: None,
            num_tensor_cores: has_tensor_cores.then_some(4),
            min_tensor_cores_dim: has_tensor_cores.then_some(8),
            max_vector_size: limits.vector_size,
            cube_mma_reserved_shared_memory: 0,
        };
        let identity = DeviceIdentity {
            name: format!("tilecheck simulator ({})", self.name),
            fingerprint: format!("sim-{}", self.name),
            physical: None,
        };
        let memory = MemoryDeviceProperties::new(LARGEST_ALLOCATION, 256);
        let mut properties = DeviceProperties::new(
            self.features(),
            memory,
            hardware,
            TimingMethod::System,
            identity,
        );
        properties.io_width_override = limits.io_width;
        properties
    }

    fn features(&self) -> Features {
        let mut features = Features { plane: self.planes, ..Features::default() };
        features.types.address.insert(AddressType::U32);
        if self.wide_addresses {
            features.types.address.insert(AddressType::U64);
        }
        features.types.elem.extend(self.types.iter().copied());
        let complex = self.types.iter().filter(|(element, _)| element.is_complex());
        features.types.complex.extend(complex.map(|&(element, _)| (element, EnumSet::all())));
        features.types.atomic.extend(self.global_atomics.iter().map(Atomic::entry));
        features.types.shared_atomic.extend(self.shared_atomics.iter().map(Atomic::entry));
        features.matmul.cmma.clone_from(&self.cmma);
        features.matmul.mma.clone_from(&self.mma);
        features.matmul.wgmma.clone_from(&self.wgmma);
        let halves = [FloatKind::F16, FloatKind::BF16].map(ElemType::Float);
        for ability in &self.abilities {
            match ability {
                Ability::Reinterpret => features.memory_reinterpret = true,
                Ability::ExplicitAlignment => features.alignment = true,
                Ability::UnalignedAccess => features.unaligned_io = true,
                Ability::DeviceScope => features.device_memory_scope = true,
                Ability::MeetAtAnyBarrier => {}
                Ability::Barriers => features.types.opaque.extend([OpaqueType::Barrier]),
                Ability::AsyncCopies => features.copy_async = true,
                Ability::TensorMaps => {
                    features.tma.insert(Tma::Base);
                    features.types.opaque.insert(OpaqueType::TensorMap);
                }
                Ability::LoadMatrix => {
                    features.matmul.ldmatrix.extend(halves);
                    features.matmul.ldmatrix_forms.insert(LdMatrixForm::M8N8B16);
                }
                Ability::StoreMatrix => {
                    features.matmul.stmatrix.extend(halves);
                    features.matmul.stmatrix_forms.insert(StMatrixForm::M8N8B16);
                }
                Ability::EmulatedE2m1 => {
                    features.types.emulated_conversion.insert(FloatKind::E2M1x2.into());
                }
            }
        }
        features
    }
}

impl Limits {
    fn of(properties: &DeviceProperties) -> Self {
        let hardware = &properties.hardware;
        let plane = |size: u32| size.clamp(1, MOST_LANES as u32).next_power_of_two();
        Self {
            least_plane: plane(hardware.plane_size_min),
            greatest_plane: plane(hardware.plane_size_max),
            units: hardware.max_units_per_cube.min(MOST_UNITS),
            cube_dim: hardware.max_cube_dim,
            cube_count: hardware.max_cube_count,
            shared_memory: hardware.max_shared_memory_size,
            bindings: hardware.max_bindings,
            vector_size: hardware.max_vector_size,
            load_width: hardware.load_width,
            io_width: properties.io_width_override,
            vector_registers: hardware.vector_register_count,
            multiprocessors: hardware.num_streaming_multiprocessors,
            cpu_cores: hardware.num_cpu_cores,
        }
    }
}

impl Atomic {
    fn list(offered: &BTreeMap<Type, EnumSet<AtomicUsage>>) -> Vec<Self> {
        let atomic = |(ty, &uses): (&Type, _)| Self {
            element: ty.elem_type(),
            vector_size: ty.vector_size(),
            uses,
        };
        offered.iter().map(atomic).collect()
    }

    fn entry(&self) -> (Type, EnumSet<AtomicUsage>) {
        (Type::atomic(self.element.with_vector_size(self.vector_size)), self.uses)
    }
}
