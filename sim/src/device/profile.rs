//! The built-in devices.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use cubecl_core::ir::features::{
    AtomicUsage, EnumSet, MmaConfig, TypeUsage, WgmmaConfig, WgmmaElems,
};
use cubecl_core::ir::{ComplexKind, ElemType, FloatKind, IntKind, UIntKind};
use serde::{Deserialize, Serialize};

use super::description::{Ability, Atomic, Description, Limits};
use crate::number::TensorCores;

const F16: ElemType = ElemType::Float(FloatKind::F16);
const BF16: ElemType = ElemType::Float(FloatKind::BF16);
const TF32: ElemType = ElemType::Float(FloatKind::TF32);
const F32: ElemType = ElemType::Float(FloatKind::F32);
const F64: ElemType = ElemType::Float(FloatKind::F64);
const I8: ElemType = ElemType::Int(IntKind::I8);
const I32: ElemType = ElemType::Int(IntKind::I32);
const I64: ElemType = ElemType::Int(IntKind::I64);
const U8: ElemType = ElemType::UInt(UIntKind::U8);
const U32: ElemType = ElemType::UInt(UIntKind::U32);
const U64: ElemType = ElemType::UInt(UIntKind::U64);

/// A device that the simulator can stand for.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Profile {
    /// An H100: planes of 32, its limits, and its tensor cores' bits.
    #[default]
    Hopper,
    /// Planes of 64, and no tensor cores.
    Wave64,
    /// A device that reports planes of 8 to 32, and picks one at each launch.
    VariablePlane,
    /// WebGPU's least limits, and no optional feature.
    #[serde(rename = "webgpu")]
    WebGpu,
}

/// A name that is no profile's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is no profile; the profiles are {all}", all = Profile::ALL.map(Profile::name).join(", "))]
pub struct UnknownProfile(String);

impl Profile {
    /// Every profile.
    pub const ALL: [Self; 4] = [Self::Hopper, Self::Wave64, Self::VariablePlane, Self::WebGpu];

    /// Its name, as `TILECHECK_PROFILE` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hopper => "hopper",
            Self::Wave64 => "wave64",
            Self::VariablePlane => "variable-plane",
            Self::WebGpu => "webgpu",
        }
    }

    pub(super) fn description(self) -> Description {
        let description = match self {
            Self::Hopper => hopper(),
            Self::Wave64 => wave64(),
            Self::VariablePlane => variable_plane(),
            Self::WebGpu => webgpu(),
        };
        Description { name: format!("`{self}`"), ..description }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Profile {
    type Err = UnknownProfile;

    fn from_str(name: &str) -> Result<Self, UnknownProfile> {
        let found = Self::ALL.into_iter().find(|profile| profile.name() == name);
        found.ok_or_else(|| UnknownProfile(name.to_owned()))
    }
}

fn webgpu() -> Description {
    let atomics = [I32, U32].map(|element| atomic(element, AtomicUsage::all())).to_vec();
    let types = [ElemType::Index, ElemType::Bool, U32, I32, F32, FloatKind::Flex32.into()];
    Description {
        name: String::new(),
        enforces_features: true,
        limits: Limits {
            least_plane: 32,
            greatest_plane: 32,
            units: 256,
            cube_dim: (256, 256, 64),
            cube_count: (65_535, 65_535, 65_535),
            shared_memory: 16 << 10,
            bindings: 8,
            vector_size: 4,
            load_width: 128,
            io_width: None,
            vector_registers: None,
            multiprocessors: None,
            cpu_cores: None,
        },
        planes: EnumSet::empty(),
        wide_addresses: false,
        types: types.map(|element| (element, TypeUsage::all())).to_vec(),
        global_atomics: atomics.clone(),
        shared_atomics: atomics,
        cmma: BTreeSet::new(),
        mma: BTreeSet::new(),
        wgmma: BTreeSet::new(),
        tensor_cores: TensorCores::Unmeasured,
        abilities: BTreeSet::new(),
    }
}

/// What the GPUs have in common that are driven by a native API.
fn native() -> Description {
    let mut device = webgpu();
    device.limits.units = 1024;
    device.limits.cube_dim = (1024, 1024, 64);
    device.limits.cube_count.0 = i32::MAX as u32;
    device.limits.bindings = 1024;
    device.limits.vector_size = usize::MAX;
    device.planes = EnumSet::all();
    device.wide_addresses = true;

    let numbers = [U8, UIntKind::U16.into(), U64, I8, IntKind::I16.into(), I64, F16, BF16, F64];
    device.types.extend(numbers.map(|element| (element, TypeUsage::all())));
    let stored = [FloatKind::E4M3, FloatKind::E5M2, FloatKind::E2M1x2];
    device
        .types
        .extend(stored.map(|kind| (kind.into(), TypeUsage::Conversion | TypeUsage::Buffer)));

    let uses = AtomicUsage::Add | AtomicUsage::LoadStore | AtomicUsage::Exchange;
    device.global_atomics.extend([I64, U64, F32, F64].map(|element| atomic(element, uses)));
    device.shared_atomics.clone_from(&device.global_atomics);
    device.abilities.extend([
        Ability::Reinterpret,
        Ability::ExplicitAlignment,
        Ability::DeviceScope,
    ]);
    device
}

fn variable_plane() -> Description {
    let mut device = native();
    device.limits.least_plane = 8;
    device.limits.shared_memory = 48 << 10;
    device
}

fn wave64() -> Description {
    let mut device = native();
    device.limits.least_plane = 64;
    device.limits.greatest_plane = 64;
    device.limits.shared_memory = 64 << 10;
    device.abilities.insert(Ability::MeetAtAnyBarrier);

    // It has what the simulator implements and Hopper lacks, so that kernels which need it can run.
    let stored = [FloatKind::E2M3, FloatKind::E3M2, FloatKind::UE8M0];
    device
        .types
        .extend(stored.map(|kind| (kind.into(), TypeUsage::Conversion | TypeUsage::Buffer)));
    device.global_atomics =
        [I32, U32, I64, U64].map(|element| atomic(element, AtomicUsage::all())).to_vec();
    for element in [F16, BF16, F32, F64] {
        let vector = |vector_size| Atomic { element, vector_size, uses: AtomicUsage::all() };
        device.global_atomics.extend([1, 2, 4].map(vector));
    }
    device.shared_atomics.clone_from(&device.global_atomics);
    device
}

fn hopper() -> Description {
    let mut device = native();
    device.limits.shared_memory = 227 << 10;
    device.limits.multiprocessors = Some(132);
    device.types.push((TF32, TypeUsage::Conversion.into()));
    let complex = [ComplexKind::C32, ComplexKind::C64].map(ElemType::Complex);
    device
        .types
        .extend(complex.map(|element| (element, TypeUsage::Conversion | TypeUsage::Buffer)));
    device.global_atomics.push(atomic(F16, AtomicUsage::Add.into()));
    device.shared_atomics.clone_from(&device.global_atomics);
    device.abilities.extend([
        Ability::MeetAtAnyBarrier,
        Ability::Barriers,
        Ability::AsyncCopies,
        Ability::TensorMaps,
        Ability::LoadMatrix,
        Ability::StoreMatrix,
        Ability::EmulatedE2m1,
    ]);
    device.tensor_cores = TensorCores::Hopper;

    for (input, sum) in [(F16, F16), (F16, F32), (BF16, F32), (I8, I32), (U8, I32)] {
        let shapes = [[16, 16, 16], [32, 8, 16], [8, 32, 16]];
        device.cmma.extend(shapes.map(|shape| product([input, input, sum], shape)));
    }
    device.cmma.insert(product([TF32, TF32, F32], [16, 16, 8]));
    for (input, k) in [(F16, 8), (F16, 16), (BF16, 8), (BF16, 16), (TF32, 8)] {
        device.mma.insert(product([input, input, F32], [16, 8, k]));
    }
    for (input, sum) in [(F16, F16), (F16, F32), (BF16, F32), (TF32, F32)] {
        device.wgmma.insert(warpgroup_product([input, input, sum], 8));
    }
    for (a, b) in [(I8, I8), (I8, U8), (U8, I8), (U8, U8)] {
        device.mma.insert(product([a, b, I32], [16, 8, 32]));
        device.wgmma.insert(warpgroup_product([a, b, I32], 16));
    }
    device
}

fn atomic(element: ElemType, uses: EnumSet<AtomicUsage>) -> Atomic {
    Atomic { element, vector_size: 1, uses }
}

fn product([a_type, b_type, cd_type]: [ElemType; 3], [m, n, k]: [u32; 3]) -> MmaConfig {
    MmaConfig { a_type, b_type, cd_type, m, n, k }
}

fn warpgroup_product([a, b, cd]: [ElemType; 3], n_granularity: u32) -> WgmmaConfig {
    let k = 32 / a.size() as u32;
    WgmmaConfig { elems: WgmmaElems { a, b, cd }, m: 64, n_granularity, n_max: 256, k }
}
