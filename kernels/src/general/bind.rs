//! Binds a case's grid and operands, as its author would.

use std::hash::{Hash, Hasher};

use cubecl::prelude::*;
use cubecl::tile::{Launcher, Partitioning, Space, TileArgLaunch, TileSpec, launch};
use tilecheck_interp::model::{Bind, Boundary, Case, Lanes, Operand};
use xxhash_rust::xxh3::Xxh3;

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
            Bind::Spec => {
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

    pub fn spec(
        &self,
        case: &Case,
        operand: &Operand,
        buffer: &Buffer,
    ) -> Result<TileSpec, Failure> {
        let projection = convert::projection(operand);
        match Binding::of(case, operand)? {
            Binding::Launcher(boundary) => {
                let arg = self.launcher.arg(buffer.binding(), buffer.element());
                let mut arg = arg.gathered(projection).vectorize(operand.width as usize);
                if let Some(boundary) = boundary {
                    arg = arg.boundary(convert::policy(boundary));
                }
                Ok(arg.build()?.spec)
            }
            Binding::Spec(Some(boundary)) => {
                Ok(TileSpec::new(projection).boundary(convert::policy(boundary)))
            }
            Binding::Spec(None) => Ok(TileSpec::new(projection)),
        }
    }

    pub fn arg(&mut self, buffer: &Buffer, width: u32, spec: &TileSpec) -> TileArgLaunch {
        self.compiled_for((spec, width, buffer.element()));
        TileArgLaunch::new(buffer.arg(), buffer.element(), width as usize, spec.clone())
    }

    /// An input, with the numbers that its maps take at launch and with its index table.
    pub fn input(
        &mut self,
        case: &Case,
        operand: &Operand,
        buffer: &Buffer,
        table: Option<&Buffer>,
    ) -> Result<TileArgLaunch, Failure> {
        let spec = self.spec(case, operand, buffer)?;
        let (coefficients, offsets) = convert::runtime_map(operand);
        let arg = self.arg(buffer, operand.width, &spec).runtime_map(coefficients, offsets);
        let Some((index, table)) = operand.index.as_ref().zip(table) else { return Ok(arg) };
        let keys: Vec<_> = index.keys.iter().map(|&(key, _)| convert::axis(key)).collect();
        self.compiled_for((index.indexing, &keys));
        let table =
            TileArgLaunch::new(table.arg(), u32::elem_type_native(), 1, TileSpec::direct(&keys));
        Ok(arg.indexed(table, convert::indexing(index.indexing))?)
    }
}
