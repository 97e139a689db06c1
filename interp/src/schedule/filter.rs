//! The part of the output that a run is about, so that the rest of the schedule can be skipped.

use std::ops::Range;

use super::order;
use super::site::Instance;
use crate::limits::RANK;
use crate::model::Axis;
use crate::plan::Plan;
use crate::plan::level::{Cut, Scope};
use crate::point::{Cuboid, Point};

/// Which tiles a run visits.
#[derive(Clone, Debug)]
pub struct TileFilter {
    /// Only tiles that can reach this box.
    region: Cuboid,
    /// Along each axis, the depth from which the first tile stands for all.
    first_only: [usize; RANK],
    /// What the leaves under each depth reach.
    reach: Vec<Point>,
}

impl TileFilter {
    /// Every tile.
    pub fn all(plan: &Plan) -> Self {
        let region = Cuboid { first: Point::default(), last: Point([u64::MAX; RANK]) };
        let reach = (0..=plan.levels().len()).map(|depth| plan.reach(depth)).collect();
        Self { region, first_only: [usize::MAX; RANK], reach }
    }

    /// The tiles that reach the cells of `region`.
    pub fn on(plan: &Plan, region: &Cuboid) -> Self {
        let all = Self::all(plan);
        Self { region: all.region.with(&plan.kept, region), ..all }
    }

    /// Lets the first tile along `axis` stand for all, from `depth` down.
    pub fn first_stands_for_all(&mut self, axis: Axis, depth: usize) {
        self.first_only[axis.index()] = depth;
    }

    /// The tiles of a cut that are visited, in a box that starts at `origin`.
    pub fn tiles(&self, depth: usize, cut: &Cut, origin: u64) -> Range<u64> {
        let axis = cut.axis;
        if depth >= self.first_only[axis.index()] {
            return 0..1;
        }
        // A tile is visited if its leaves reach the region, and it does not start past its end.
        let reached = origin + self.reach[depth + 1][axis] - 1;
        let first = self.region.first[axis].saturating_sub(reached).div_ceil(cut.tile);
        match self.region.last[axis].checked_sub(origin) {
            Some(room) => first..(room / cut.tile).saturating_add(1),
            None => first..0,
        }
    }

    /// The cubes along each dimension that may own a visited tile.
    pub(super) fn cubes(&self, plan: &Plan) -> [Range<u64>; 3] {
        let mut cubes = plan.partitioning.cubes.map(|count| 0..count);
        let Some((depth, level)) = plan.partitioning.level_of(Scope::Cube) else { return cubes };
        for (dim, range) in cubes.iter_mut().enumerate() {
            if !level.distributes() || (level.swizzles() && dim < 2) {
                continue;
            }
            let mut first = 0;
            let mut last = 0;
            for cut in level.cuts.iter().filter(|cut| cut.rides == dim) {
                let outermost =
                    plan.levels()[..depth].iter().all(|above| above.cut(cut.axis).is_none());
                let pinned = outermost || depth >= self.first_only[cut.axis.index()];
                let tiles = if pinned { self.tiles(depth, cut, 0) } else { 0..cut.tiles };
                let positions = owners(cut, tiles);
                first += positions.start * cut.weight;
                last += (positions.end - 1) * cut.weight;
            }
            *range = first..last + 1;
        }
        cubes
    }

    /// Whether a cube can be passed over without a look at its planes.
    pub(super) fn skips(&self, plan: &Plan, cube: Instance) -> bool {
        let Some(level) = plan.levels().first().filter(|l| l.scope == Scope::Cube && l.swizzles())
        else {
            return false;
        };
        let positions = order::positions(&plan.partitioning, level, cube);
        let owns = |cut: &Cut| owners(cut, self.tiles(0, cut, 0)).contains(&positions[cut.axis]);
        level.distributes() && !level.cuts.iter().all(owns)
    }
}

/// A range of positions that holds the owners of `tiles`.
fn owners(cut: &Cut, tiles: Range<u64>) -> Range<u64> {
    let everyone = 0..cut.instances;
    let every_tile = tiles.start == 0 && tiles.end >= cut.tiles && cut.tiles > 1;
    // An instance with no tile still drains its accumulator, so none can be left out.
    let some_are_idle = cut.busy() < cut.instances;
    if every_tile || tiles.end == u64::MAX || some_are_idle {
        return everyone;
    }
    let mut first = tiles.start.min(cut.tiles - 1);
    let mut last = tiles.end.clamp(1, cut.tiles) - 1;
    if cut.reversed {
        (first, last) = (cut.tiles - 1 - last, cut.tiles - 1 - first);
    }
    if !cut.interleaved {
        first.min(last) / cut.steps()..last / cut.steps() + 1
    } else if first >= last {
        first % cut.instances..first % cut.instances + 1
    } else {
        everyone
    }
}
