//! The `Levels` builder: from chains of calls to levels, outermost first.
//!
//! A chain is written innermost first. It keeps a running tile size along each axis, which a
//! counted level multiplies; a level that takes every tile closes the axis.

use super::invalid::{Flaw, Invalid, LevelFlaw, at, bounded, ensure, positive};
use super::level::{Count, Cut, LaunchWide, Level, Scope};
use super::validate::distinct;
use crate::limits::{self, LEVELS, NUMBER, RANK, UNITS};
use crate::model::{Axis, Call, Chain, CubeOrder, Method, Place, PlaneOrder, Space};
use crate::point::Point;

/// The levels of `chains`, not yet placed in the space.
pub fn build(space: &Space, chains: &[Chain]) -> Result<Vec<Level>, Invalid> {
    let mut levels = Vec::new();
    for (index, chain) in chains.iter().enumerate() {
        levels.extend(Builder::run(space, index, chain)?.into_iter().rev());
        bounded("the number of levels", levels.len() as u64, LEVELS as u64, Place::Levels)?;
    }
    for (index, level) in levels.iter().enumerate() {
        let place = level.place();
        let below = &levels[index + 1..];
        let planar = |scope| matches!(scope, Scope::Plane | Scope::Group(_));
        let rival = |other: &Level| {
            other.scope == level.scope || (planar(other.scope) && planar(level.scope))
        };
        ensure(
            level.scope == Scope::Walk || !below.iter().any(rival),
            place,
            LevelFlaw::ScopeTwice,
        )?;
        ensure(
            level.shared_by.is_none() || !below.is_empty(),
            place,
            LevelFlaw::NothingBelowShare,
        )?;
        if level.launch_wide.is_some() {
            let wider = |other: &Level| {
                other.scope == Scope::Cube || other.fillers > 0 || planar(other.scope)
            };
            ensure(index == 0 && !below.iter().any(wider), place, LevelFlaw::LaunchWidePlace)?;
        }
    }
    Ok(levels)
}

struct Builder<'a> {
    space: &'a Space,
    call: Call,
    /// The running tile size along each axis.
    sizes: Point,
    /// The axes that some level took every tile of.
    closed: [bool; RANK],
    /// Axes that the last level names although they were closed.
    reopened: Vec<Axis>,
    /// The last level's `reversed` calls. They wait for its end, since a later `batches` may
    /// name their axes.
    reversals: Vec<(Call, Axis)>,
    levels: Vec<Level>,
}

impl<'a> Builder<'a> {
    fn run(space: &'a Space, index: usize, chain: &Chain) -> Result<Vec<Level>, Invalid> {
        let mut builder = Self {
            space,
            call: Call { chain: index, method: None },
            sizes: Point::ONES,
            closed: [false; RANK],
            reopened: Vec::new(),
            reversals: Vec::new(),
            levels: Vec::new(),
        };
        builder.distinct(chain.leaf.iter().map(|&(axis, _)| axis))?;
        for &(axis, size) in &chain.leaf {
            positive("a tile", size, builder.at(Some(axis)))?;
            builder.sizes[axis] = size;
        }
        for (method, each) in chain.methods.iter().enumerate() {
            builder.call.method = Some(method);
            builder.apply(each)?;
            bounded(
                "the number of levels",
                builder.levels.len() as u64,
                LEVELS as u64,
                Place::Levels,
            )?;
        }
        builder.finish_level()?;
        Ok(builder.levels)
    }

    fn at(&self, axis: Option<Axis>) -> Place {
        Place::Call(self.call, axis)
    }

    fn distinct(&self, axes: impl IntoIterator<Item = Axis>) -> Result<(), Invalid> {
        distinct(self.space, axes, |axis| self.at(Some(axis)))
    }

    fn apply(&mut self, method: &Method) -> Result<(), Invalid> {
        let here = self.at(None);
        match *method {
            Method::Walk(ref counts) => self.counted(Scope::Walk, counts, Count::Stated),
            Method::Units(ref counts) => self.counted(Scope::Unit, counts, Count::Stated),
            Method::Planes(ref counts) => self.counted(Scope::Plane, counts, Count::Stated),
            Method::PlaneGroups(planes, ref counts) => {
                ensure(planes > 1, here, LevelFlaw::GroupOfOne)?;
                bounded("planes in a group", planes, UNITS, here)?;
                self.counted(Scope::Group(planes), counts, Count::Stated)
            }
            Method::UnitsDistributed(axis, count) => {
                self.counted(Scope::Unit, &[(axis, count)], Count::Distributed)?;
                self.cut(axis)?.interleaved = true;
                Ok(())
            }
            Method::WalkEvery(ref axes) => self.every(Scope::Walk, axes),
            Method::PlanesAcross(axis, planes) => {
                self.every(Scope::Plane, &[axis])?;
                self.across(axis, planes)
            }
            Method::Cubes(ref axes) => {
                ensure(axes.len() <= 3, here, LevelFlaw::TooManyCubeAxes)?;
                self.every(Scope::Cube, axes)?;
                for (dim, cut) in self.last()?.cuts.iter_mut().enumerate() {
                    cut.rides = dim;
                }
                Ok(())
            }
            Method::LaunchPlanes(ref axes, ref order) => self.launch_planes(axes, order),
            Method::LaunchUnits(ref axes, units, planes) => {
                self.launch_wide(Scope::Unit, axes, LaunchWide { planes, units: Some(units) })
            }
            Method::Across(axis, cubes) => {
                self.cubes()?;
                self.across(axis, cubes)
            }
            Method::Ordered(order) => {
                self.order(order)?;
                self.cubes()?.order = order;
                Ok(())
            }
            Method::SharedBy(shares) => {
                positive("a count of shares", shares, here)?;
                self.modify(|level| level.shared_by = Some(shares))
            }
            Method::FilledBy(planes) => {
                bounded("filling planes", planes, UNITS, here)?;
                self.modify(|level| level.fillers = planes)
            }
            Method::Batches(ref axes) => self.batches(axes),
            Method::Interleaved(axis) => {
                self.distinct([axis])?;
                self.modify(|level| {
                    for cut in level.cuts.iter_mut().filter(|cut| cut.axis == axis && !cut.batch) {
                        cut.interleaved = true;
                    }
                })
            }
            Method::Reversed(axis) => {
                self.reversals.push((self.call, axis));
                Ok(())
            }
        }
    }

    fn reverse(&mut self) -> Result<(), Invalid> {
        let current = self.call;
        for (call, axis) in std::mem::take(&mut self.reversals) {
            self.call = call;
            if std::mem::replace(&mut self.cut(axis)?.reversed, true) {
                return at(self.at(None), Flaw::AxisTwice(self.space[axis].name.clone()));
            }
        }
        self.call = current;
        Ok(())
    }

    fn new_cut(&self, axis: Axis, count: Count) -> Cut {
        Cut {
            axis,
            tile: self.sizes[axis],
            count,
            interleaved: false,
            reversed: false,
            batch: false,
            rides: 0,
            block: 1,
            tiles: 1,
            instances: 1,
            weight: 1,
            call: self.call,
        }
    }

    fn open(&mut self, scope: Scope, counts: Vec<(Axis, Count)>) -> Result<(), Invalid> {
        self.finish_level()?;
        let named: Vec<_> = counts.iter().map(|&(axis, _)| axis).collect();
        self.distinct(named.iter().copied())?;
        self.reopened = named.iter().copied().filter(|axis| self.closed[axis.index()]).collect();
        self.levels.push(Level {
            scope,
            cuts: counts.into_iter().map(|(axis, count)| self.new_cut(axis, count)).collect(),
            named,
            shared_by: None,
            fillers: 0,
            order: CubeOrder::RowMajor,
            launch_wide: None,
            handed: Point::ONES,
            call: self.call,
        });
        Ok(())
    }

    fn counted(
        &mut self,
        scope: Scope,
        counts: &[(Axis, u64)],
        kind: fn(u64) -> Count,
    ) -> Result<(), Invalid> {
        self.open(scope, counts.iter().map(|&(axis, count)| (axis, kind(count))).collect())?;
        for &(axis, count) in counts {
            positive("a count", count, self.at(Some(axis)))?;
            self.sizes[axis] = self.sizes[axis].saturating_mul(count);
            bounded("a tile", self.sizes[axis], NUMBER, self.at(Some(axis)))?;
        }
        Ok(())
    }

    fn every(&mut self, scope: Scope, axes: &[Axis]) -> Result<(), Invalid> {
        self.open(scope, axes.iter().map(|&axis| (axis, Count::All)).collect())?;
        for axis in axes {
            self.closed[axis.index()] = true;
        }
        Ok(())
    }

    fn launch_wide(
        &mut self,
        scope: Scope,
        axes: &[Axis],
        cube: LaunchWide,
    ) -> Result<(), Invalid> {
        let here = self.at(None);
        ensure(!axes.is_empty(), here, LevelFlaw::LaunchWideEmpty)?;
        for count in [cube.planes, cube.units.unwrap_or(1)] {
            positive("a cube's size", count, here)?;
            bounded("a cube's size", count, UNITS, here)?;
        }
        self.every(scope, axes)?;
        self.last()?.launch_wide = Some(cube);
        Ok(())
    }

    fn launch_planes(&mut self, axes: &[Axis], order: &PlaneOrder) -> Result<(), Invalid> {
        let here = self.at(None);
        self.order(order.order)?;
        self.distinct(order.block.iter().map(|&(axis, _)| axis))?;
        let block = limits::product(order.block.iter().map(|&(_, tiles)| tiles));
        positive("a block", block, here)?;
        let cube = LaunchWide { planes: order.cubes_of.unwrap_or(block), units: None };
        self.launch_wide(Scope::Plane, axes, cube)?;
        for &(axis, tiles) in &order.block {
            self.cut(axis)?.block = tiles;
        }
        self.last()?.order = order.order;
        Ok(())
    }

    fn order(&self, order: CubeOrder) -> Result<(), Invalid> {
        match order {
            CubeOrder::RowMajor => Ok(()),
            CubeOrder::SwizzleRow(width) | CubeOrder::SwizzleCol(width) => {
                positive("a swizzle's width", width, self.at(None))
            }
        }
    }

    fn across(&mut self, axis: Axis, instances: u64) -> Result<(), Invalid> {
        let here = self.at(Some(axis));
        positive("a count", instances, here)?;
        let level = self.last()?;
        let is_named = level.cuts.iter().any(|cut| cut.axis == axis && !cut.batch);
        ensure(is_named, here, LevelFlaw::NotNamed)?;
        // A second `across` replaces the first.
        for cut in &mut level.cuts {
            cut.count = if cut.axis == axis { Count::Across(instances) } else { Count::All };
        }
        Ok(())
    }

    fn batches(&mut self, axes: &[Axis]) -> Result<(), Invalid> {
        if self.last()?.launch_wide.is_some() || axes.is_empty() {
            return Ok(());
        }
        let named = self.cubes()?.named.clone();
        self.distinct(named.into_iter().chain(axes.iter().copied()))?;
        for &axis in axes {
            let cut = Cut { tile: 1, batch: true, rides: 2, ..self.new_cut(axis, Count::All) };
            let level = self.last()?;
            level.cuts.push(cut);
            level.named.push(axis);
        }
        Ok(())
    }

    fn last(&mut self) -> Result<&mut Level, Invalid> {
        let here = self.at(None);
        self.levels.last_mut().map_or_else(|| at(here, LevelFlaw::NothingToModify), Ok)
    }

    /// Applies a modifier, which a launch-wide level drops.
    fn modify(&mut self, change: impl FnOnce(&mut Level)) -> Result<(), Invalid> {
        let level = self.last()?;
        if level.launch_wide.is_none() {
            change(level);
        }
        Ok(())
    }

    fn cubes(&mut self) -> Result<&mut Level, Invalid> {
        let here = self.at(None);
        let level = self.last()?;
        ensure(level.scope == Scope::Cube, here, LevelFlaw::NotCubes)?;
        Ok(level)
    }

    fn cut(&mut self, axis: Axis) -> Result<&mut Cut, Invalid> {
        let here = self.at(Some(axis));
        let cut = self.last()?.cuts.iter_mut().find(|cut| cut.axis == axis);
        cut.map_or_else(|| at(here, LevelFlaw::NotNamed), Ok)
    }

    /// Checks the last level, now that all of its modifiers are known.
    fn finish_level(&mut self) -> Result<(), Invalid> {
        self.reverse()?;
        let Some(level) = self.levels.last_mut() else { return Ok(()) };
        let place = level.place();
        for cut in &level.cuts {
            let closed =
                self.reopened.contains(&cut.axis) && !matches!(cut.count, Count::Across(_));
            ensure(!closed, cut.place(), LevelFlaw::Closed)?;
            let reversible = (level.scope == Scope::Cube && level.shared_by.is_none())
                || level.launch_wide.is_some();
            ensure(!cut.reversed || reversible, cut.place(), LevelFlaw::NotReversible)?;
        }
        ensure(level.fillers == 0 || level.scope == Scope::Walk, place, LevelFlaw::NotAWalk)?;
        let shareable = matches!(level.scope, Scope::Cube | Scope::Plane)
            && level.cuts.iter().all(|cut| cut.count == Count::All && !cut.interleaved);
        ensure(level.shared_by.is_none() || shareable, place, LevelFlaw::NotShareable)?;
        let axes = level.cuts.iter().filter(|cut| !cut.batch).count();
        ensure(!level.swizzles() || axes >= 2, place, LevelFlaw::SwizzleAxes)?;
        level.cuts.sort_by_key(|cut| cut.axis);
        Ok(())
    }
}
