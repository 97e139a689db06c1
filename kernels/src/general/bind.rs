//! Binds a case's grid and operands, as its author would.

use std::hash::{Hash, Hasher};

use cubecl::prelude::*;
use cubecl::tile::{Launcher, Partitioning, Space, TileArgLaunch, TileSpec, kind, launch};
use tilecheck_interp::model::{Bind, Boundary, Case, Lanes, Operand};
use xxhash_rust::xxh3::Xxh3;

use super::tensor_map::Descriptor;
use crate::convert::{self, Unserved};
use crate::{Buffer, Failure};

/// Where the shape of a launch's cubes comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grid {
    /// The levels give the cubes and the planes, and a plane has this many units.
    Stated { lanes: u32 },
    /// The launcher reads it off the levels and the device.
    FromLevels,
}

impl Grid {
    pub fn of(case: &Case) -> Result<Self, Unserved> {
        match case.kernel.lanes {
            Some(Lanes::Count(lanes)) => Ok(Self::Stated { lanes }),
            Some(Lanes::Plane) | None => Ok(Self::FromLevels),
            Some(other) => Err(Unserved::new("lanes", other)),
        }
    }
}

/// How an operand's `TileSpec` is made, and the boundary that is stated for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// By `Launcher::arg`.
    Launcher(Option<Boundary>),
    /// By `TileSpec::new`.
    Spec(Option<Boundary>),
}

impl Binding {
    pub fn of(case: &Case, operand: &Operand) -> Result<Self, Unserved> {
        match operand.bind {
            Bind::Launcher => Ok(Self::Launcher(operand.boundary)),
            Bind::Spec | Bind::Erased => {
                // With no boundary stated, an author checks where the launcher would.
                let may_be_negative =
                    operand.dims.iter().any(|map| map.offset.dynamic || map.offset.value < 0);
                let concrete = convert::concrete_partitioning(case);
                let axes = convert::axes(&operand.logical_axes());
                let ragged = axes.into_iter().any(|axis| concrete.overhangs(axis));
                let derived = (may_be_negative || ragged).then_some(Boundary::Zero);
                Ok(Self::Spec(operand.boundary.or(derived)))
            }
            other => Err(Unserved::new("binding", other)),
        }
    }
}

/// The width that the launcher checks an operand's strides for. It knows no stored tiles of a stated
/// projection, and so cannot check a load of them.
pub fn checked_width(operand: &Operand) -> u32 {
    if operand.stored_tiles.is_empty() { operand.width } else { 1 }
}

/// A launcher, and a hash of everything that its kernel is compiled for.
pub(super) struct Binder {
    pub launcher: Launcher,
    hasher: Xxh3,
}

impl Binder {
    pub fn new(
        client: &Client,
        partitioning: Partitioning,
        space: Space,
        grid: Grid,
    ) -> Result<Self, Failure> {
        let concrete = Partitioning::new(space, partitioning.levels().to_vec());
        let grid = match grid {
            Grid::Stated { lanes } => launch::Grid::Stated {
                cube_count: concrete.cube_count(),
                cube_dim: concrete.cube_dim(lanes),
            },
            Grid::FromLevels => launch::Grid::FromLevels,
        };
        let launcher = Launcher::new(client, partitioning, concrete.space(), grid)?;
        let mut hasher = Xxh3::new();
        (launcher.partitioning(), launcher.cube_dim()).hash(&mut hasher);
        Ok(Self { launcher, hasher })
    }

    /// Notes something else that the kernel is compiled for.
    pub fn compiled_for(&mut self, what: impl Hash) {
        what.hash(&mut self.hasher);
    }

    pub fn hash(&self) -> u64 {
        self.hasher.finish()
    }

    /// The spec of an operand whose values are in `field`, if they are packed.
    pub fn spec(
        &self,
        case: &Case,
        operand: &Operand,
        field: Option<kind::Field>,
        buffer: &Buffer,
    ) -> Result<TileSpec, Failure> {
        let projection = convert::projection(operand);
        let mut spec = match Binding::of(case, operand)? {
            Binding::Launcher(boundary) => {
                let arg = self.launcher.arg(buffer.binding(), buffer.element());
                let mut arg = arg.gathered(projection).vectorize(checked_width(operand) as usize);
                if let Some(boundary) = boundary {
                    arg = arg.boundary(convert::policy(boundary));
                }
                if let Some(field) = field {
                    arg = arg.packed(field);
                }
                arg.build()?.spec
            }
            Binding::Spec(boundary) => {
                let mut spec = TileSpec::new(projection);
                if let Some(boundary) = boundary {
                    spec = spec.boundary(convert::policy(boundary));
                }
                if let Some(field) = field {
                    spec = spec.packed(field);
                }
                spec
            }
        };
        spec.stored_tiles = convert::counts(&operand.stored_tiles);
        Ok(spec.delivery(convert::delivery(operand.delivery)?))
    }

    pub fn arg(&mut self, buffer: &Buffer, width: u32, spec: &TileSpec) -> TileArgLaunch {
        self.compiled_for((spec, width, buffer.element()));
        TileArgLaunch::new(buffer.arg(), buffer.element(), width as usize, spec.clone())
    }

    pub fn tensor_map(&mut self, buffer: &Buffer, descriptor: &Descriptor) -> TileArgLaunch {
        self.compiled_for((&descriptor.axes, buffer.element()));
        descriptor.arg(buffer)
    }
}
