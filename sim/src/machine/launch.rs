//! What stays the same throughout a launch.

use std::ops::Range;

use cubecl_core::ir::Builtin;
use cubecl_server::server::TensorMapMeta;

use super::random::Random;
use crate::check::{Home, Window};
use crate::device::Config;
use crate::program::{Program, Space};

/// The alignment of an allocation, and the least of a shared array.
const ALLOCATION_ALIGNMENT: usize = 256;
const SHARED_ALIGNMENT: usize = 16;

/// One of a kernel's buffer arguments.
#[derive(Debug)]
pub struct Binding<'a> {
    /// Its index among the launch's allocations.
    pub allocation: usize,
    pub bytes: Range<usize>,
    /// The name that the host declared it with.
    pub declared: Option<String>,
    pub tensor_map: Option<&'a TensorMapMeta>,
}

/// A program, with its arguments.
#[derive(Debug)]
pub struct Launch<'a> {
    pub program: &'a Program,
    pub config: &'a Config,

    pub cube_count: [u32; 3],
    /// The scalars, lengths, shapes and strides, as CubeCL packs them.
    pub arguments: Vec<u8>,
    pub bindings: Vec<Binding<'a>>,
}

impl Launch<'_> {
    /// Its choices follow from the seed and from the launch itself, and not from those before it.
    pub(super) fn random(&self) -> Random {
        let shape =
            self.cube_count.iter().chain(&self.program.cube_dim).map(|&extent| extent.into());
        let arguments = self.arguments.iter().map(|&byte| byte.into());
        let mix = |state: u64, word: u64| Random(state ^ word).below(u64::MAX);
        Random(shape.chain(arguments).fold(self.config.seed, mix))
    }

    /// The size of its planes, which a device with several picks for each launch.
    pub fn plane_size(&self) -> usize {
        let limits = &self.config.device.limits;
        if self.program.has_matrices {
            return limits.greatest_plane as usize;
        }
        let doublings = (limits.greatest_plane / limits.least_plane).max(1).ilog2();
        (limits.least_plane as usize) << self.random().below(u64::from(doublings) + 1)
    }

    pub(super) fn cubes(&self) -> u64 {
        self.cube_count.iter().fold(1, |cubes: u64, &count| cubes.saturating_mul(count.into()))
    }

    /// Where a region is. One that does not exist is empty.
    #[inline]
    pub(super) fn window(&self, region: usize) -> Window<'_> {
        let mut window = Window {
            region,
            declared: None,
            program: self.program,
            home: Home::Shared,
            start: 0,
            size: 0,
            item_size: 1,
            alignment: SHARED_ALIGNMENT,
        };
        let Some(described) = self.program.regions.get(region) else { return window };

        window.item_size = described.item_size;
        match described.space {
            Space::Global { .. } => {
                let binding = &self.bindings[region];
                window.declared = binding.declared.as_deref();
                window.home = Home::Global(binding.allocation);
                window.start = binding.bytes.start;
                window.size = binding.bytes.len();
                window.alignment = 1 << (window.start | ALLOCATION_ALIGNMENT).trailing_zeros();
            }
            Space::Shared { start, size, alignment } => {
                window.start = start;
                window.size = size;
                window.alignment = alignment.max(SHARED_ALIGNMENT);
            }
            Space::Local { first, count, scalar_size, pinned } => {
                window.home = Home::Local { first, scalar_size };
                window.size = if pinned { count * scalar_size } else { 0 };
            }
        }
        window
    }

    /// A packed argument. One past the end is zero.
    pub(super) fn argument(&self, offset: usize, size: usize, index: u64) -> u64 {
        let start = (index as usize).saturating_mul(size).saturating_add(offset);
        let mut value = [0; 8];
        if let Some(bytes) = self.arguments.get(start..start.saturating_add(size)) {
            value[..size].copy_from_slice(bytes);
        }
        u64::from_le_bytes(value)
    }

    /// A builtin's value in one unit.
    pub(super) fn builtin(&self, builtin: Builtin, cube: u64, unit: u64, plane_size: u64) -> u64 {
        let dim = self.program.cube_dim.map(u64::from);
        let count = self.cube_count.map(u64::from);
        let along = |index: u64, extents: [u64; 3], axis: usize| {
            index / extents[..axis].iter().product::<u64>() % extents[axis]
        };
        let absolute = |axis| along(cube, count, axis) * dim[axis] + along(unit, dim, axis);
        match builtin {
            Builtin::UnitPos => unit,
            Builtin::UnitPosX => along(unit, dim, 0),
            Builtin::UnitPosY => along(unit, dim, 1),
            Builtin::UnitPosZ => along(unit, dim, 2),
            Builtin::CubePos => cube,
            Builtin::CubePosX => along(cube, count, 0),
            Builtin::CubePosY => along(cube, count, 1),
            Builtin::CubePosZ => along(cube, count, 2),
            Builtin::CubeDim => self.program.units() as u64,
            Builtin::CubeDimX => dim[0],
            Builtin::CubeDimY => dim[1],
            Builtin::CubeDimZ => dim[2],
            Builtin::CubeCount => self.cubes(),
            Builtin::CubeCountX => count[0],
            Builtin::CubeCountY => count[1],
            Builtin::CubeCountZ => count[2],
            Builtin::PlaneDim => plane_size,
            Builtin::PlanePos => unit / plane_size,
            Builtin::UnitPosPlane => unit % plane_size,
            Builtin::AbsolutePos => {
                cube.wrapping_mul(self.program.units() as u64).wrapping_add(unit)
            }
            Builtin::AbsolutePosX => absolute(0),
            Builtin::AbsolutePosY => absolute(1),
            Builtin::AbsolutePosZ => absolute(2),
            // Each cube is a cluster of its own.
            Builtin::CubePosCluster
            | Builtin::CubePosClusterX
            | Builtin::CubePosClusterY
            | Builtin::CubePosClusterZ => 0,
            Builtin::CubeClusterDim
            | Builtin::CubeClusterDimX
            | Builtin::CubeClusterDimY
            | Builtin::CubeClusterDimZ => 1,
        }
    }
}
