//! Levels placed in a space: the grid that they launch, and where they overhang.

use super::invalid::{Invalid, bounded};
use super::level::{Count, Cut, Level, Scope};
use crate::limits::{self, NUMBER, PRODUCT, RANK, UNITS};
use crate::model::{Axis, CubeOrder, Place, Space};
use crate::point::Point;

/// Cubes along one dimension of a launch-wide grid, before it spills into the next.
const GRID_ROW: u64 = 65_535;

/// A schedule's levels and its launch.
#[derive(Clone, Debug)]
pub struct Partitioning {
    /// The levels, outermost first.
    pub levels: Vec<Level>,
    /// The extents of a leaf.
    pub leaf: Point,
    /// Cubes along X, Y and Z.
    pub cubes: [u64; 3],
    /// Planes in a cube, fillers included.
    pub planes: u64,
    /// Units in a plane. The case file calls them `lanes`.
    pub lanes: u64,
    overhangs: [bool; RANK],
}

impl Partitioning {
    /// Places `levels` in `space`, for planes of `lanes` units.
    pub fn new(space: &Space, mut levels: Vec<Level>, lanes: u64) -> Result<Self, Invalid> {
        let mut leaf = Point::sizes(space);
        let mut cubes = [1u64; 3];
        let mut planes = 1;
        for level in &mut levels {
            level.place_in(leaf, lanes);
            leaf = level.child();
            bounded("the tiles of a level", level.regions(), NUMBER, level.place())?;
            match (level.scope, level.launch_wide, level.shared_by) {
                (_, Some(cube), _) => {
                    let instances = level.block_instances();
                    bounded("the tiles of a level", instances, NUMBER, level.place())?;
                    cubes = spill(instances.div_ceil(cube.per_cube()));
                    planes = cube.planes;
                }
                (Scope::Cube, _, Some(shares)) => cubes[0] = shares,
                (Scope::Cube, _, None) => {
                    for cut in &level.cuts {
                        cubes[cut.rides] = cubes[cut.rides].saturating_mul(cut.instances);
                    }
                }
                (Scope::Plane, ..) => planes = level.instances(),
                (Scope::Group(size), ..) => planes = level.instances().saturating_mul(size),
                (Scope::Walk | Scope::Unit, ..) => {}
            }
        }
        planes = levels.iter().fold(planes, |planes, level| planes.saturating_add(level.fillers));
        bounded("the planes in a cube", planes, UNITS, Place::Levels)?;
        bounded("the cubes", limits::product(cubes), PRODUCT, Place::Levels)?;
        for pair in levels.windows(2).filter(|pair| pair[0].shared_by.is_some()) {
            let steps = pair[0].regions().saturating_mul(pair[1].steps());
            bounded("the steps of a share", steps, PRODUCT, Place::Levels)?;
        }
        let mut this = Self { levels, leaf, cubes, planes, lanes, overhangs: [false; RANK] };
        for level in &this.levels {
            for cut in &level.cuts {
                let ragged = !level.handed[cut.axis].is_multiple_of(cut.tile);
                let surplus = this.tiles_reached(level, cut) > cut.tiles;
                this.overhangs[cut.axis.index()] |= ragged || surplus;
            }
        }
        Ok(this)
    }

    /// Whether some tile passes the end of the box that it cuts, along `axis`.
    pub fn overhangs(&self, axis: Axis) -> bool {
        self.overhangs[axis.index()]
    }

    /// The level that distributes over `scope`, and its number.
    pub fn level_of(&self, scope: Scope) -> Option<(usize, &Level)> {
        self.levels.iter().enumerate().find(|(_, level)| level.scope == scope)
    }

    /// The extents of the box that level `depth` cuts; past the last level, the leaf's.
    pub fn extents_at(&self, depth: usize) -> Point {
        self.levels.get(depth).map_or(self.leaf, |level| level.handed)
    }

    /// The DSL's bound on the tile numbers that a cut hands out, from which it derives its masks.
    /// A launch-wide level gives its surplus instances tiles past the end.
    pub fn tiles_reached(&self, level: &Level, cut: &Cut) -> u64 {
        let Some(cube) = level.launch_wide else { return cut.tiles };
        // Surplus instances run off the end of the slowest axis.
        let slowest = match (&level.named[..], level.order) {
            (&[first, _], CubeOrder::SwizzleRow(2..)) => first,
            (named, _) => named[named.len() - 1],
        };
        let mut blocks = cut.blocks();
        if cut.axis == slowest {
            let launched = limits::product(self.cubes) * cube.per_cube();
            let slice = level.block_instances() / blocks;
            blocks = launched.div_ceil(slice);
        }
        blocks * cut.block
    }

    /// A true bound on those numbers. Under a swizzle of two axes, surplus blocks first run on past
    /// the last row of a narrow last strip, and then fill further strips row by row.
    pub(super) fn tiles_taken(&self, level: &Level, cut: &Cut) -> u64 {
        let reached = self.tiles_reached(level, cut);
        let Some(cube) = level.launch_wide else { return reached };
        let (width, across, along) =
            match (level.order, &level.named_cuts().collect::<Vec<_>>()[..]) {
                (CubeOrder::SwizzleRow(width @ 2..), &[x, y]) => (width, x, y),
                (CubeOrder::SwizzleCol(width @ 2..), &[x, y]) => (width, y, x),
                _ => return reached,
            };
        let launched =
            (limits::product(self.cubes) * cube.per_cube()).div_ceil(across.block * along.block);
        let strip = width.saturating_mul(along.blocks());
        let in_strips = launched.min(strip.saturating_mul(across.blocks().div_ceil(width)));
        let narrow = across.blocks() % width;
        let blocks = if cut.axis == across.axis && launched > in_strips {
            launched / strip * width + (launched % strip).min(width)
        } else if cut.axis == along.axis && narrow > 0 {
            (in_strips - across.blocks() / width * strip).div_ceil(narrow)
        } else {
            0
        };
        reached.max(blocks * cut.block)
    }
}

impl Level {
    /// The instances that whole blocks of a launch-wide level take.
    fn block_instances(&self) -> u64 {
        limits::product(self.cuts.iter().map(|cut| cut.blocks() * cut.block))
    }

    /// The units that a plane needs for this level, where it says.
    pub(super) fn units_needed(&self) -> Option<u64> {
        let stated = |cut: &Cut| match cut.count {
            Count::Stated(count) => Some(count),
            Count::All | Count::Across(_) | Count::Distributed(_) => None,
        };
        match self.launch_wide {
            Some(cube) => cube.units,
            None => self.cuts.iter().map(stated).collect::<Option<Vec<_>>>().map(limits::product),
        }
    }
}

/// The grid of a launch-wide level: one row, else equal rows, else full rows and a surplus.
fn spill(cubes: u64) -> [u64; 3] {
    let even = (cubes.div_ceil(GRID_ROW)..=GRID_ROW).find(|&rows| cubes.is_multiple_of(rows));
    let row = even.map_or(GRID_ROW, |rows| cubes / rows);
    [row, cubes.div_ceil(row), 1]
}
