//! One level of a partitioning, placed in the box that the level above hands it.

use crate::limits;
use crate::model::{Axis, Call, CubeOrder, Place};
use crate::point::Point;

/// Who takes a level's tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One instance steps through all of them.
    Walk,
    /// Cubes.
    Cube,
    /// Planes.
    Plane,
    /// Groups of this many planes.
    Group(u64),
    /// Units.
    Unit,
}

/// How many tiles a level takes along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// This many, whatever the extent is.
    Stated(u64),
    /// Enough to cover the extent.
    All,
    /// Enough to cover the extent, in runs over this many instances.
    Across(u64),
    /// This many, dealt in turn to however many units there are.
    Distributed(u64),
}

/// What a level does along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// The axis.
    pub axis: Axis,
    /// The extent of a tile.
    pub tile: u64,
    /// How the number of tiles is stated.
    pub count: Count,
    /// Whether instances take tiles in turn, not in runs.
    pub interleaved: bool,
    /// Whether the tiles are handed out last first.
    pub reversed: bool,
    /// Whether it is a batch axis.
    pub batch: bool,
    /// On a cube level, the dimension of the grid that its tiles lie along: 0, 1 or 2 for X, Y, Z.
    pub rides: usize,
    /// Tiles in a block, on a launch-wide level.
    pub block: u64,
    /// The number of tiles.
    pub tiles: u64,
    /// The number of instances that share them: 1 where each instance steps through all.
    pub instances: u64,
    /// How many consecutive hardware positions have the same position along this axis.
    pub weight: u64,
    /// The call that names the axis.
    pub call: Call,
}

impl Cut {
    /// Where the case names it.
    pub fn place(&self) -> Place {
        Place::Call(self.call, Some(self.axis))
    }

    /// The most tiles that one instance takes.
    pub fn steps(&self) -> u64 {
        self.tiles.div_ceil(self.instances)
    }

    /// The number of instances that take at least one tile.
    pub fn busy(&self) -> u64 {
        if self.interleaved {
            self.tiles.min(self.instances)
        } else {
            self.tiles.div_ceil(self.steps())
        }
    }

    /// The number of blocks, on a launch-wide level.
    pub fn blocks(&self) -> u64 {
        self.tiles.div_ceil(self.block)
    }
}

/// The shape of the cubes of a launch-wide level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchWide {
    /// Planes in a cube.
    pub planes: u64,
    /// Units in a plane, where units take the tiles.
    pub units: Option<u64>,
}

impl LaunchWide {
    /// The instances in a cube.
    pub fn per_cube(self) -> u64 {
        self.planes * self.units.unwrap_or(1)
    }
}

/// One level.
#[derive(Clone, Debug)]
pub struct Level {
    /// Who takes its tiles.
    pub scope: Scope,
    /// Its cuts, in the order of the space's axes.
    pub cuts: Vec<Cut>,
    /// Its axes, in the order that it names them.
    pub named: Vec<Axis>,
    /// The number of shares that its steps are cut into.
    pub shared_by: Option<u64>,
    /// Planes that only fill its stages.
    pub fillers: u64,
    /// The order of its cubes or blocks.
    pub order: CubeOrder,
    /// Its cubes, if it spans the launch.
    pub launch_wide: Option<LaunchWide>,
    /// The extents of the box that it cuts.
    pub handed: Point,
    /// The call that states it.
    pub call: Call,
}

impl Level {
    /// Its cut along `axis`.
    pub fn cut(&self, axis: Axis) -> Option<&Cut> {
        self.cuts.iter().find(|cut| cut.axis == axis)
    }

    /// Its cuts, in the order that it names them.
    pub fn named_cuts(&self) -> impl DoubleEndedIterator<Item = &Cut> {
        self.named.iter().filter_map(|&axis| self.cut(axis))
    }

    /// Where the case states it.
    pub fn place(&self) -> Place {
        Place::Call(self.call, None)
    }

    /// Whether each instance has a position along each of its axes.
    pub fn distributes(&self) -> bool {
        self.scope != Scope::Walk && self.shared_by.is_none()
    }

    /// Whether its cubes or blocks are taken in a swizzled order.
    pub fn swizzles(&self) -> bool {
        matches!(self.order, CubeOrder::SwizzleRow(width) | CubeOrder::SwizzleCol(width) if width > 1)
    }

    /// The number of its tiles.
    pub fn regions(&self) -> u64 {
        limits::product(self.cuts.iter().map(|cut| cut.tiles))
    }

    /// The most steps that one instance takes.
    pub fn steps(&self) -> u64 {
        limits::product(self.cuts.iter().map(Cut::steps))
    }

    /// The number of instances that take its tiles.
    pub fn instances(&self) -> u64 {
        self.shared_by.unwrap_or_else(|| limits::product(self.cuts.iter().map(|cut| cut.instances)))
    }

    /// The extents of a tile.
    pub fn child(&self) -> Point {
        let mut extents = self.handed;
        for cut in &self.cuts {
            extents[cut.axis] = cut.tile;
        }
        extents
    }

    /// Counts its tiles in a box of `handed`, and deals them to instances.
    pub(super) fn place_in(&mut self, handed: Point, lanes: u64) {
        self.handed = handed;
        let distributes = self.distributes();
        let mut weights = [1; 3];
        for cut in self.cuts.iter_mut().rev() {
            cut.tiles = match cut.count {
                Count::Stated(tiles) | Count::Distributed(tiles) => tiles,
                Count::All | Count::Across(_) => handed[cut.axis].div_ceil(cut.tile),
            };
            cut.instances = match cut.count {
                _ if !distributes => 1,
                Count::Across(instances) => instances,
                Count::Distributed(_) => lanes,
                Count::Stated(_) | Count::All => cut.tiles,
            };
            cut.weight = weights[cut.rides];
            weights[cut.rides] = cut.weight.saturating_mul(cut.instances);
        }
    }
}
