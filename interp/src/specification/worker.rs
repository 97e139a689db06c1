//! What one unit does: the boxes that it enters, the terms that it adds, and what it writes.

use std::collections::BTreeMap;

use super::instances::{Unit, hardware_number, own_tiles, product, steps};
use crate::model::{Combine, Verb};
use crate::plan::level::{Cut, Scope};
use crate::plan::{Entries, Plan};
use crate::point::{Cuboid, Point};

/// A point of the space, and the table entries that it is read with.
pub type Term = (Point, Entries);

/// What a combine needs to know of where a result comes from.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Whence {
    /// The tile of the outermost level, if that is shared.
    pub region: u64,
    /// The steps that led to the box of a merge in shared memory.
    pub merge: Vec<usize>,
    /// The sum of the tiles that walks have taken along the output's axes since the accumulator
    /// was opened. It gives a block's chunk in a cyclic merge.
    pub fragment: u64,
}

/// A box that a unit is in.
#[derive(Clone, Default)]
struct At {
    origin: Point,
    entries: Entries,
    /// The step taken at each level so far. It orders a unit's writes.
    moment: Vec<usize>,
    /// The tiles taken along the output's axes since the accumulator was opened.
    block: Vec<Point>,
    whence: Whence,
    /// The steps of the next level that a share owns here.
    window: Option<Vec<u64>>,
}

/// What a team writes: the terms for each moment, cell and source.
pub(super) type Results = BTreeMap<(Vec<usize>, Point, Whence), Vec<Term>>;

pub(super) struct Worker<'a> {
    plan: &'a Plan,
    unit: Unit,
    leader: Unit,
    /// The open accumulator: the terms of each cell of each block.
    blocks: BTreeMap<(Vec<Point>, Point), Vec<Term>>,
    results: &'a mut Results,
}

impl<'a> Worker<'a> {
    pub(super) fn new(plan: &'a Plan, unit: Unit, leader: Unit, results: &'a mut Results) -> Self {
        Self { plan, unit, leader, blocks: BTreeMap::new(), results }
    }

    pub(super) fn start(&mut self) {
        let plan = self.plan;
        if plan.case().kernel.combine == Combine::Relay
            && let Some(cut) = plan.relay_cut()
            && own_tiles(plan, &plan.levels()[0], cut, self.unit).is_empty()
        {
            return;
        }
        let mut top = At::default();
        for (input, table) in plan.tables() {
            top.entries[input] = table.entry(&Point::default());
        }
        self.compute(0, &top);
    }

    fn compute(&mut self, depth: usize, at: &At) {
        if depth == self.plan.levels().len() {
            self.leaf(at);
        } else {
            for child in self.children(depth, at) {
                self.compute(depth + 1, &child);
            }
        }
        if self.plan.promoted_at == Some(depth) {
            self.drain(depth, at);
            self.blocks.clear();
        }
    }

    /// The boxes of a level that the unit enters, in order.
    fn children(&self, depth: usize, at: &At) -> Vec<At> {
        let plan = self.plan;
        let level = &plan.levels()[depth];
        let mut own = steps(level, |cut| own_tiles(plan, level, cut, self.unit));
        if let Some(shares) = level.shared_by {
            return self.share(depth, at, shares, &own);
        }
        if let Some(window) = &at.window {
            own = window.iter().filter_map(|&step| own.get(step as usize).copied()).collect();
        } else if let Some(windows) = plan.ranges_at(depth) {
            // Past its last step, a walk goes on along its slowest axis that moves.
            let moves = |cut: &&Cut| cut.tiles > 1 || plan.counted_at_launch(depth, cut);
            let step = |n: u64| {
                let mut tiles = own[n as usize % own.len()];
                if let Some(cut) = level.cuts.iter().find(moves) {
                    tiles[cut.axis] += n / own.len() as u64 * cut.tiles;
                }
                tiles
            };
            own =
                windows.iter().flat_map(|&(first, count)| first..first + count).map(step).collect();
        } else if let Some((input, table)) = plan.walked_within(depth) {
            // `walk_within` skips an entry out of range, and ends a dynamic axis with its run.
            // A kernel's own `range` ends a static axis with it too.
            let entry = at.entries[input];
            own = steps(level, |cut| {
                let is_run =
                    plan.run_axis(depth) == Some(cut.axis) && plan.counted_at_launch(depth, cut);
                (0..if is_run { table.run_length(entry).div_ceil(cut.tile) } else { cut.tiles })
                    .collect()
            });
            own.retain(|_| table.holds(entry));
        }
        own.iter().enumerate().map(|(step, tiles)| self.child(depth, at, step, tiles)).collect()
    }

    /// A shared level: its regions and the steps below each are one list, cut in equal shares.
    fn share(&self, depth: usize, at: &At, shares: u64, regions: &[Point]) -> Vec<At> {
        let levels = self.plan.levels();
        let below = &levels[depth + 1];
        let stride = steps(below, |cut| own_tiles(self.plan, below, cut, self.leader)).len();
        let all = product(&[regions.len() as u64, stride as u64]);
        let length = all.len().div_ceil(shares as usize).max(1);
        let share = all.chunks(length).nth(hardware_number(&levels[depth], self.unit, 0) as usize);
        let enter = |steps: &[Vec<u64>]| {
            let region = steps[0][0];
            let mut child = self.child(depth, at, region as usize, &regions[region as usize]);
            child.window = Some(steps.iter().map(|step| step[1]).collect());
            child.whence.region = if depth == 0 { region } else { at.whence.region };
            child
        };
        share.unwrap_or_default().chunk_by(|a, b| a[0] == b[0]).map(enter).collect()
    }

    /// The box of the tile with these numbers. It is whole, even at a ragged edge.
    fn child(&self, depth: usize, parent: &At, step: usize, tiles: &Point) -> At {
        let plan = self.plan;
        let mut child = At { window: None, ..parent.clone() };
        child.moment.push(step);
        if plan.merged_at().is_some_and(|merged| depth < merged) {
            child.whence.merge.push(step);
        }
        for cut in &plan.levels()[depth].cuts {
            child.origin[cut.axis] += tiles[cut.axis] * cut.tile;
        }
        if plan.promoted_at.is_some_and(|opened| opened <= depth) {
            child.block.push(Point::default().with(&plan.kept, tiles));
            if plan.levels()[depth].scope == Scope::Walk {
                child.whence.fragment += plan.kept.iter().map(|&axis| tiles[axis]).sum::<u64>();
            }
        }
        for (input, table) in plan.tables().filter(|(_, table)| table.level == Some(depth)) {
            child.entries[input] = table.entry(tiles);
        }
        child
    }

    /// The cells of the leaf at `at`.
    fn leaf_cells(&self, at: &At) -> Vec<Point> {
        let plan = self.plan;
        let mut cells = Vec::new();
        let origin = Point::default().with(&plan.kept, &at.origin);
        Cuboid::new(origin, &plan.partitioning.leaf).each(&plan.kept, |cell| cells.push(*cell));
        cells
    }

    fn leaf(&mut self, at: &At) {
        let plan = self.plan;
        for cell in self.leaf_cells(at) {
            let mut terms = Vec::new();
            Cuboid::new(cell.with(&plan.contracted, &at.origin), &plan.partitioning.leaf)
                .each(&plan.contracted, |point| terms.push((*point, at.entries)));
            if plan.promoted_at.is_none() {
                self.write(at, cell, terms);
                continue;
            }
            let held = self.blocks.entry((at.block.clone(), cell)).or_default();
            if plan.verb == Verb::Mm {
                held.clear();
            }
            held.extend(terms);
        }
    }

    /// Writes every block of the accumulator, used or not. It has only the output's axes.
    fn drain(&mut self, depth: usize, at: &At) {
        let plan = self.plan;
        let Some(level) = plan.levels().get(depth) else {
            for cell in self.leaf_cells(at) {
                let terms = self.blocks.remove(&(at.block.clone(), cell)).unwrap_or_default();
                self.write(at, cell, terms);
            }
            return;
        };
        let tiles = |cut: &Cut| {
            let is_kept = plan.kept.contains(&cut.axis);
            if is_kept { own_tiles(plan, level, cut, self.unit) } else { vec![0] }
        };
        for (step, tiles) in steps(level, tiles).iter().enumerate() {
            self.drain(depth + 1, &self.child(depth, at, step, tiles));
        }
    }

    fn write(&mut self, at: &At, cell: Point, terms: Vec<Term>) {
        self.results.entry((at.moment.clone(), cell, at.whence.clone())).or_default().extend(terms);
    }
}
