//! Binds a case's grid and operands, as its author would.

use std::hash::{DefaultHasher, Hash, Hasher};

use cubecl::prelude::*;
use cubecl::tile::launch::{BoundaryPolicy, Grid};
use cubecl::tile::layout::Offset;
use cubecl::tile::{Launcher, Partitioning, Space, TileArgLaunch, TileSpec, kind};
use tilecheck_interp::model::{Bind, Lanes, Operand};

use crate::{Buffer, Failure, convert};

/// A launcher, and a hash of everything that its kernel is compiled for.
pub struct Binder {
    pub launcher: Launcher,
    concrete: Partitioning,
    hasher: DefaultHasher,
}

impl Binder {
    pub fn new(
        client: &Client,
        partitioning: Partitioning,
        space: Space,
        lanes: Option<Lanes>,
    ) -> Result<Self, Failure> {
        let concrete = Partitioning::new(space, partitioning.levels().to_vec());
        let grid = match lanes {
            Some(Lanes::Count(lanes)) => Grid::Stated {
                cube_count: concrete.cube_count(),
                cube_dim: concrete.cube_dim(lanes),
            },
            _ => Grid::FromLevels,
        };
        let launcher = Launcher::new(client, partitioning, concrete.space(), grid)?;
        let mut hasher = DefaultHasher::new();
        (launcher.partitioning(), launcher.cube_dim()).hash(&mut hasher);
        Ok(Self { launcher, concrete, hasher })
    }

    /// Notes something else that the kernel is compiled for.
    pub fn compiled_for(&mut self, what: impl Hash) {
        what.hash(&mut self.hasher);
    }

    pub fn hash(&self) -> u64 {
        self.hasher.finish()
    }

    pub fn spec(&self, operand: &Operand, buffer: &Buffer) -> Result<TileSpec, Failure> {
        let (projection, policy) =
            (convert::projection(operand), operand.boundary.map(convert::policy));
        if operand.bind == Bind::Launcher {
            let arg = self
                .launcher
                .arg(buffer.binding(), buffer.element())
                .gathered(projection)
                .vectorize(operand.width as usize);
            return Ok(policy
                .into_iter()
                .fold(arg, |arg, policy| arg.boundary(policy))
                .build()?
                .spec);
        }
        // With no boundary stated, an author checks where the launcher would.
        let below = (0..projection.physical_rank())
            .any(|dim| !matches!(projection.offset(dim), Offset::Static(0..)));
        let spec = TileSpec::new(projection);
        let needed = below || spec.axes().iter().any(|&axis| self.concrete.overhangs(axis));
        let derived = needed.then_some(BoundaryPolicy::Every(kind::Boundary::Zero));
        Ok(policy.or(derived).into_iter().fold(spec, TileSpec::boundary))
    }

    pub fn arg(&mut self, buffer: &Buffer, width: u32, spec: &TileSpec) -> TileArgLaunch {
        self.compiled_for((spec, width, buffer.element()));
        TileArgLaunch::new(buffer.arg(), buffer.element(), width as usize, spec.clone())
    }

    pub fn input(
        &mut self,
        operand: &Operand,
        buffer: &Buffer,
        table: Option<&Buffer>,
    ) -> Result<TileArgLaunch, Failure> {
        let (coefficients, offsets) = convert::runtime_map(operand);
        let arg = self
            .arg(buffer, operand.width, &self.spec(operand, buffer)?)
            .runtime_map(coefficients, offsets);
        let Some((index, table)) = operand.index.as_ref().zip(table) else { return Ok(arg) };
        let keys: Vec<_> = index.keys.iter().map(|&(key, _)| convert::axis(key)).collect();
        self.compiled_for((index.indexing, &keys));
        let table =
            TileArgLaunch::new(table.arg(), u32::elem_type_native(), 1, TileSpec::direct(&keys));
        Ok(arg.indexed(table, convert::indexing(index.indexing))?)
    }
}
