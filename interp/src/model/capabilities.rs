//! What a device can run, which bounds what a sweep draws for it.

use serde::{Deserialize, Serialize};

use super::{Accumulator, Type};

/// A device's features and limits. The default is a plain device with none of the extras.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Capabilities {
    /// The types that it stores and computes in.
    pub types: Vec<Type>,
    /// The types that it adds atomically.
    pub atomic_add: Vec<Type>,
    /// Whether one cube can see another's writes within a launch, as relays and last arrivals need.
    pub device_sync: bool,
    /// Whether the units of a plane can fold values between them.
    pub plane_ops: bool,
    /// Whether the units of one plane can wait for each other without the rest of their cube.
    pub plane_sync: bool,
    /// Whether it has the barriers that `filled_by` needs.
    pub barriers: bool,
    /// The width of the plane that `Grid::FromLevels` launches.
    pub plane: u32,
    /// The most units in a cube.
    pub max_units: u32,
    /// The most cubes along X, Y and Z.
    pub max_cubes: [u32; 3],
    /// The bytes of shared memory in a cube.
    pub shared_memory: u64,
    /// The matrix instructions that it offers.
    pub fragments: Vec<Fragment>,
    /// Whether a unit can hand a line to the copy engine.
    pub async_copy: bool,
    /// Whether it has a tensor memory accelerator.
    pub tma: bool,
    /// The types that it adds atomically in shared memory.
    pub shared_atomic_add: Vec<Type>,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            types: vec![Type::F32, Type::I32],
            atomic_add: Vec::new(),
            device_sync: false,
            plane_ops: false,
            plane_sync: false,
            barriers: false,
            plane: 32,
            max_units: 256,
            max_cubes: [65_535; 3],
            shared_memory: 16_384,
            fragments: Vec::new(),
            async_copy: false,
            tma: false,
            shared_atomic_add: Vec::new(),
        }
    }
}

/// One matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fragment {
    /// `Cmma`, `Mma` or `Wgmma`.
    pub instruction: Accumulator,
    /// The factors' type.
    pub input: Type,
    /// The accumulator's type.
    pub accumulator: Type,
    /// Its `m`, `n` and `k`.
    pub shape: [u32; 3],
}
