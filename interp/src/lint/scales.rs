//! Finds a scale that is read at the wrong block.
//!
//! A leaf reads each level of scales past the first once, at its own origin. That is the
//! definition's scale only if the level is the same over the whole leaf.

use super::diagnosis::{Detail, Diagnosis, Found, Kind};
use crate::limits::{Budget, TooLarge};
use crate::model::{Axis, Boundary, Indexing};
use crate::plan::Plan;
use crate::plan::layout::{Coordinate, Layout, Rule};
use crate::plan::table::Entry;
use crate::point::Point;

/// The most leaves whose scales are compared.
const LEAVES: u64 = 1 << 22;

pub(super) fn check(plan: &Plan, found: &mut Found) -> Result<(), TooLarge> {
    let mut budget = Budget::new("the leaves whose scales are compared", LEAVES);
    for input in &plan.inputs {
        let levels = input.scales[..input.term_scales].iter().enumerate();
        for (level, scale) in levels.filter(|&(level, _)| input.reader.reads_at_origin(level)) {
            for coordinate in &scale.coordinates {
                let mut search =
                    Search { plan, coordinate, entry: furthest_entry(input), budget: &mut budget };
                if let Some([origin, point]) = search.misread()? {
                    let dim = coordinate.dims[0];
                    let detail = Detail::Scale { role: input.role, level, dim, origin };
                    found.add(Diagnosis::new(Kind::WrongScale, detail).at(plan, &point));
                    return Ok(());
                }
            }
        }
    }
    Ok(())
}

/// The entry most likely to show a fault: a run that hides nothing, or the largest coordinate.
fn furthest_entry(input: &Layout) -> Entry {
    let coordinates = input.table.iter().filter_map(|table| match table.stated.indexing {
        Indexing::Coordinate(_) => table.stated.entries.iter().copied().max(),
        Indexing::Run(_) => None,
    });
    Entry { start: coordinates.max().unwrap_or(0), end: u32::MAX }
}

/// A search of the leaves along the axes of one coordinate of a level of scales.
struct Search<'a> {
    plan: &'a Plan,
    coordinate: &'a Coordinate,
    entry: Entry,
    budget: &'a mut Budget,
}

impl Search<'_> {
    /// A leaf's origin, and a point of that leaf whose scale is not the one that is read there.
    fn misread(&mut self) -> Result<Option<[Point; 2]>, TooLarge> {
        let Coordinate { map, compiled, stated, .. } = self.coordinate;
        let keeps_its_boundary = compiled == stated || *compiled == Boundary::Unchecked;
        if keeps_its_boundary && map.axes().all(|axis| self.plan.partitioning.leaf[axis] == 1) {
            return Ok(None);
        }
        let mut cuts = Vec::new();
        for (depth, level) in self.plan.levels().iter().enumerate() {
            for cut in map.axes().filter_map(|axis| level.cut(axis)) {
                cuts.push((cut.axis, cut.tile, self.plan.tiles_reached(depth, cut)));
            }
        }
        self.below(&cuts, Point::default())
    }

    /// Searches the leaves that `cuts` make of the box at `origin`. Each cut is an axis, the extent
    /// of a tile, and the number of tiles.
    fn below(
        &mut self,
        cuts: &[(Axis, u64, u64)],
        mut origin: Point,
    ) -> Result<Option<[Point; 2]>, TooLarge> {
        let Some((&(axis, tile, tiles), inner)) = cuts.split_first() else {
            self.budget.spend(1)?;
            return Ok(self.in_the_leaf(&origin).map(|point| [origin, point]));
        };
        for _ in 0..tiles {
            if origin[axis] >= self.plan.extents[axis] {
                break;
            }
            if let Some(found) = self.below(inner, origin)? {
                return Ok(Some(found));
            }
            origin[axis] += tile;
        }
        Ok(None)
    }

    /// Coordinates only grow, so a leaf has one scale if its two corners in the space have.
    fn in_the_leaf(&self, origin: &Point) -> Option<Point> {
        let Plan { extents, partitioning, .. } = self.plan;
        let mut last = *origin;
        for axis in self.coordinate.map.axes() {
            last[axis] = (origin[axis] + partitioning.leaf[axis]).min(extents[axis]) - 1;
        }
        let side = |point| self.coordinate.side(point, self.entry);
        if self.coordinate.compiled == Boundary::Unchecked && side(origin).is_ne() {
            // That read is out of bounds, and is reported as such.
            return None;
        }
        let read = self.value(origin, Rule::Schedule);
        // A leaf that starts below the buffer and ends past it is masked at both corners.
        let spans_the_buffer = side(origin).is_lt() && side(&last).is_gt();
        let differs =
            |point: &Point| spans_the_buffer || self.value(point, Rule::Definition) != read;
        [last, *origin].into_iter().find(differs)
    }

    /// The coordinate at `point` under its boundary; `None` where it is masked.
    fn value(&self, point: &Point, rule: Rule) -> Option<i64> {
        let (value, bound) = self.coordinate.at(point, self.entry);
        match self.coordinate.boundary(rule) {
            Boundary::Clamp => Some(value.min(bound - 1).max(0)),
            Boundary::Zero | Boundary::Unchecked => (0..bound).contains(&value).then_some(value),
        }
    }
}
