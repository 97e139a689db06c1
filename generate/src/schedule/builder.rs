//! A chain of levels while it is being drawn, and what its next level may still cut.

use tilecheck_interp::model::{Axis, Capabilities, Case, Chain, Indexing, Method, TableBy};
use tilecheck_interp::point::Point;

use crate::Draw;

/// How a sum is split over cubes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Split {
    None,
    /// One cube for each tile.
    Cubes,
    /// Runs of tiles over a stated number of cubes.
    Across,
    /// Shares of all the steps, as in stream-K.
    Shares,
}

/// What each axis of a case is for.
pub(super) struct Roles {
    /// The output's axes.
    pub kept: Vec<Axis>,
    /// The contracted axes.
    pub summed: Vec<Axis>,
    /// The axes along which a table gives the coordinate. No level may cut them.
    pub placed: Vec<Axis>,
    /// The axes that a table or a window moves.
    pub indexed: Vec<Axis>,
    /// The keys of tables and windows.
    pub keys: Vec<Axis>,
    /// The axes along which a walk takes a run as its range, one position at a time.
    pub ranged: Vec<Axis>,
    /// How many of the output's last axes are its columns.
    pub columns: usize,
}

impl Roles {
    pub fn of(case: &Case) -> Self {
        let tables = || case.inputs().filter_map(|(_, input)| input.index.as_ref());
        let placed: Vec<_> = case.inputs().filter_map(|(_, input)| input.placed_axis()).collect();
        let kept = case.out.logical_axes();
        let mut summed = case.lhs.logical_axes();
        summed.retain(|axis| !kept.contains(axis) && !placed.contains(axis));

        let windows = || case.inputs().filter_map(|(_, input)| input.within.as_ref());
        let mut indexed: Vec<_> = tables().map(|table| table.indexing.axis()).collect();
        indexed.extend(windows().map(|within| within.axis));
        let table_keys = tables().flat_map(|table| &table.keys);
        let keys = table_keys.chain(windows().flat_map(|within| &within.keys));
        let ranged = tables().filter(|table| {
            table.by == TableBy::Walk && matches!(table.indexing, Indexing::Run(_))
        });
        let columns = kept.iter().rev().take_while(|&&axis| !case.lhs.spans(axis)).count();
        Self {
            kept,
            summed,
            placed,
            indexed,
            keys: keys.map(|&(key, _)| key).collect(),
            ranged: ranged.map(|table| table.indexing.axis()).collect(),
            columns: columns.max(1),
        }
    }

    /// The output's last axis before its columns.
    pub fn row(&self) -> Option<Axis> {
        self.kept.iter().rev().nth(self.columns).copied()
    }
}

pub(super) struct Builder<'a> {
    pub draw: &'a mut Draw,
    pub device: &'a Capabilities,
    pub roles: &'a Roles,
    pub split: Split,
    pub chain: Chain,
    /// The tile of the next level, along each axis.
    pub tile: Point,
    /// The units in a plane.
    pub lanes: u64,
    /// Whether cubes or planes hold parts of a sum.
    pub splits_sums: bool,
    /// The axes that a level may still cut. One that takes every tile of an axis closes it.
    open: Vec<Axis>,
    /// The axes that a level has cut a stated number of times.
    counted: Vec<Axis>,
}

impl<'a> Builder<'a> {
    pub fn new(
        roles: &'a Roles,
        leaf: Point,
        split: Split,
        device: &'a Capabilities,
        draw: &'a mut Draw,
    ) -> Self {
        let open = [&roles.kept[..], &roles.summed].concat();
        let sizes: Vec<_> = open.iter().map(|&axis| (axis, leaf[axis])).collect();
        Self {
            draw,
            device,
            roles,
            split,
            chain: Chain::leaf(&sizes),
            tile: leaf,
            lanes: 1,
            splits_sums: split != Split::None,
            open,
            counted: Vec::new(),
        }
    }

    pub fn push(&mut self, method: Method) {
        self.chain.methods.push(method);
    }

    /// Adds a level with a stated count along each of some axes. `method` makes its call.
    pub fn push_counted(
        &mut self,
        method: impl FnOnce(Vec<(Axis, u64)>) -> Method,
        mut counts: Vec<(Axis, u64)>,
    ) {
        for &(axis, count) in &counts {
            self.tile[axis] *= count;
            self.counted.push(axis);
        }
        if self.draw.sticky("level order", 30) {
            self.draw.shuffle(&mut counts);
        } else {
            counts.sort_unstable();
        }
        self.push(method(counts));
    }

    /// Adds a walk through every tile of `axes`.
    pub fn push_walk_every(&mut self, mut axes: Vec<Axis>) {
        self.close(&axes);
        self.draw.shuffle(&mut axes);
        self.push(Method::WalkEvery(axes));
    }

    pub fn close(&mut self, axes: &[Axis]) {
        self.open.retain(|axis| !axes.contains(axis));
    }

    pub fn is_open(&self, axis: Axis) -> bool {
        self.open.contains(&axis)
    }

    pub fn is_counted(&self, axis: Axis) -> bool {
        self.counted.contains(&axis)
    }

    pub fn open_kept(&self) -> Vec<Axis> {
        self.roles.kept.iter().copied().filter(|&axis| self.is_open(axis)).collect()
    }

    pub fn open_summed(&self) -> Vec<Axis> {
        self.roles.summed.iter().copied().filter(|&axis| self.is_open(axis)).collect()
    }

    /// The most planes that a cube of the device holds.
    pub fn most_planes(&self) -> u64 {
        u64::from(self.device.max_units) / self.lanes
    }

    /// An open axis of the output: most often one of the last two.
    pub fn kept_axis(&mut self) -> Option<Axis> {
        let open = self.open_kept();
        let first = if self.draw.chance(85) { open.len().saturating_sub(2) } else { 0 };
        self.draw.one_of(&open[first..])
    }

    /// An open contracted axis: most often the last.
    pub fn summed_axis(&mut self) -> Option<Axis> {
        let open = self.open_summed();
        if self.draw.chance(75) { open.last().copied() } else { self.draw.one_of(&open) }
    }
}
