//! Which steps a plan's walks take, and how far its leaves can reach.
//!
//! A walk usually takes each of its tiles once. A *windowed* one takes a range of flat steps
//! instead, which comes from a share, from `ranges`, or from a table (`walk_within`).

use super::facts::Plan;
use super::invalid::{Flaw, Invalid, at, ensure};
use super::level::{Count, Cut, Scope};
use super::table::Table;
use crate::model::{Axis, Indexing, KernelKey, OperandKey, Place};
use crate::point::Point;

impl Plan {
    /// The windows that level `depth` is walked in.
    pub(crate) fn ranges_at(&self, depth: usize) -> Option<&[(u64, u64)]> {
        let ranges = self.case.kernel.ranges.as_ref()?;
        (ranges.level == depth).then_some(&ranges.windows)
    }

    /// The table whose entry shortens the walk at `depth`, and its input.
    pub(crate) fn walked_within(&self, depth: usize) -> Option<(usize, &Table)> {
        self.tables().find(|(_, table)| table.walk() == Some(depth))
    }

    /// Whether the level at `depth` is a walk that the kernel unrolls. A walk that moves between
    /// the blocks of an open accumulator must be, since registers have no run-time index.
    #[doc(hidden)]
    pub fn is_unrolled(&self, depth: usize) -> bool {
        let level = &self.levels()[depth];
        let is_open = self.promoted_at.is_some_and(|opened| opened <= depth);
        let moves_cells = |cut: &Cut| cut.tiles > 1 && self.kept.contains(&cut.axis);
        level.scope == Scope::Walk && is_open && level.cuts.iter().any(moves_cells)
    }

    /// Whether the level at `depth` takes only some of its steps.
    #[doc(hidden)]
    pub fn is_windowed(&self, depth: usize) -> bool {
        self.levels()[depth].shared_by.is_some()
            || self.is_under_a_share(depth)
            || self.ranges_at(depth).is_some()
            || self.walked_within(depth).is_some()
    }

    fn is_under_a_share(&self, depth: usize) -> bool {
        depth > 0 && self.levels()[depth - 1].shared_by.is_some()
    }

    /// The axis along which the walk at `depth` steps through a run, whatever its length.
    #[doc(hidden)]
    pub fn run_axis(&self, depth: usize) -> Option<Axis> {
        let (_, table) = self.walked_within(depth)?;
        match table.stated.indexing {
            Indexing::Run(axis) => {
                (table.is_ranged() || self.is_dynamic_at(depth, axis)).then_some(axis)
            }
            Indexing::Coordinate(_) => None,
        }
    }

    /// The axis that a walk runs off the end of, when `ranges` gives it more steps than it has.
    /// It is the slowest that moves: the DSL takes no remainder along that one.
    pub(crate) fn overrun_axis(&self, depth: usize) -> Option<Axis> {
        self.ranges_at(depth)?;
        let moves = |cut: &&Cut| cut.tiles > 1 || self.counted_at_launch(depth, cut);
        self.levels()[depth].cuts.iter().find(moves).map(|cut| cut.axis)
    }

    /// A bound on the tile numbers that a cut of level `depth` reaches.
    pub(crate) fn tiles_reached(&self, depth: usize, cut: &Cut) -> u64 {
        let level = &self.levels()[depth];
        let mut tiles = self.partitioning.tiles_taken(level, cut);
        if let Some((_, table)) = self.walked_within(depth)
            && self.run_axis(depth) == Some(cut.axis)
        {
            tiles = tiles.max(table.longest_run().div_ceil(cut.tile));
        }
        if let Some(windows) = self.ranges_at(depth)
            && self.overrun_axis(depth) == Some(cut.axis)
        {
            let end = windows.iter().map(|(first, steps)| first + steps).max().unwrap_or(0);
            tiles = tiles.max(end.div_ceil(level.regions() / cut.tiles));
        }
        tiles
    }

    /// Whether the number of a cut's tiles follows from a dynamic extent, or from a run's length.
    #[doc(hidden)]
    pub fn counted_at_launch(&self, depth: usize, cut: &Cut) -> bool {
        if let Some((_, table)) = self.walked_within(depth)
            && table.is_ranged()
            && table.stated.indexing.axis() == cut.axis
        {
            return true;
        }
        match cut.count {
            Count::All | Count::Across(_) => self.is_dynamic_at(depth, cut.axis),
            Count::Stated(_) | Count::Distributed(_) => false,
        }
    }

    /// Whether the box at `depth` still has a dynamic extent along `axis`.
    #[doc(hidden)]
    pub fn is_dynamic_at(&self, depth: usize, axis: Axis) -> bool {
        let uncut = self.levels()[..depth].iter().all(|level| level.cut(axis).is_none());
        self.case.space[axis].dynamic && uncut
    }

    /// How far from its origin the leaves under a box at `depth` can reach.
    #[doc(hidden)]
    pub fn reach(&self, depth: usize) -> Point {
        let mut reach = self.partitioning.leaf;
        for (depth, level) in self.levels().iter().enumerate().skip(depth) {
            for cut in &level.cuts {
                let moved = cut.tile.saturating_mul(self.tiles_reached(depth, cut) - 1);
                reach[cut.axis] = reach[cut.axis].saturating_add(moved);
            }
        }
        reach
    }

    /// The ends of a box that holds the space and every leaf.
    #[doc(hidden)]
    pub fn hull(&self) -> Point {
        let reach = self.reach(0);
        Point(std::array::from_fn(|axis| reach.0[axis].max(self.extents.0[axis])))
    }

    /// Checks that there is such a level, and that it is a walk.
    pub(super) fn check_is_walk(&self, level: usize, place: Place) -> Result<(), Invalid> {
        match self.levels().get(level) {
            None => at(place, Flaw::NoSuchLevel { level, levels: self.levels().len() }),
            Some(found) => ensure(found.scope == Scope::Walk, place, Flaw::NotAWalk(level)),
        }
    }

    /// Checks that each walk takes its steps from one source.
    pub(super) fn check_windows(&self) -> Result<(), Invalid> {
        let mut windowed: Vec<_> =
            (0..self.levels().len()).filter(|&depth| self.is_under_a_share(depth)).collect();
        let mut claim = |level, place| {
            self.check_is_walk(level, place)?;
            ensure(!windowed.contains(&level), place, Flaw::WindowTwice(level))?;
            windowed.push(level);
            Ok(())
        };
        for (input, table) in self.tables().filter(|(_, table)| table.stated.walk_within) {
            let key = if table.starts.is_some() { OperandKey::Within } else { OperandKey::Index };
            let place = Place::OperandKey(self.inputs[input].role, key);
            let flaw = if table.is_ranged() { Flaw::NoWalkAlong } else { Flaw::NoWalkWithin };
            let Some(walk) = table.walk() else { return at(place, flaw) };
            claim(walk, place)?;
        }
        if let Some(ranges) = &self.case.kernel.ranges {
            claim(ranges.level, Place::KernelKey(KernelKey::Ranges))?;
        }
        for (depth, level) in self.levels().iter().enumerate() {
            if level.shared_by.is_some() && windowed.contains(&depth) {
                return at(level.place(), Flaw::WindowTwice(depth));
            }
        }
        Ok(())
    }
}
