//! Points and boxes of a space.

use std::convert::Infallible;
use std::ops::{Index, IndexMut};

use crate::limits::{self, RANK};
use crate::model::{Axis, Space};

/// One number for each axis: a position, or an extent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point(pub [u64; RANK]);

impl Index<Axis> for Point {
    type Output = u64;

    #[inline]
    fn index(&self, axis: Axis) -> &u64 {
        &self.0[axis.index()]
    }
}

impl IndexMut<Axis> for Point {
    #[inline]
    fn index_mut(&mut self, axis: Axis) -> &mut u64 {
        &mut self.0[axis.index()]
    }
}

impl Point {
    /// The extents of a single point.
    pub const ONES: Self = Self([1; RANK]);

    /// The extents of a valid space, and 1 past its last axis.
    pub fn sizes(space: &Space) -> Self {
        let mut sizes = Self::ONES;
        for axis in space.axes() {
            sizes[axis] = space[axis].size;
        }
        sizes
    }

    /// As extents: the number of points over `axes`.
    pub fn volume(&self, axes: &[Axis]) -> u64 {
        limits::product(axes.iter().map(|&axis| self[axis]))
    }

    /// This point moved by the `index`th point, row-major over `axes`, of a box of `extents`.
    pub fn stepped(mut self, axes: &[Axis], extents: &Self, mut index: u64) -> Self {
        for &axis in axes.iter().rev() {
            self[axis] += index % extents[axis];
            index /= extents[axis];
        }
        self
    }

    /// This point with the positions of `other` along `axes`.
    pub fn with(mut self, axes: &[Axis], other: &Self) -> Self {
        for &axis in axes {
            self[axis] = other[axis];
        }
        self
    }
}

/// The points from `first` to `last`, both included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cuboid {
    /// The least corner.
    pub first: Point,
    /// The greatest corner.
    pub last: Point,
}

impl Cuboid {
    /// The box of `extents` at `first`.
    #[inline]
    pub fn new(first: Point, extents: &Point) -> Self {
        Self { first, last: Point(std::array::from_fn(|i| first.0[i] + extents.0[i] - 1)) }
    }

    /// This box with the intervals of `other` along `axes`.
    pub fn with(self, axes: &[Axis], other: &Self) -> Self {
        Self { first: self.first.with(axes, &other.first), last: self.last.with(axes, &other.last) }
    }

    /// Whether it holds `point` along `axes`.
    pub fn holds(&self, axes: &[Axis], point: &Point) -> bool {
        axes.iter().all(|&axis| (self.first[axis]..=self.last[axis]).contains(&point[axis]))
    }

    /// Visits its points row-major over `axes`, with the other axes at their first position.
    #[inline]
    pub fn try_each<E>(
        &self,
        axes: &[Axis],
        mut visit: impl FnMut(&Point) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut point = self.first;
        'points: loop {
            visit(&point)?;
            for &axis in axes.iter().rev() {
                if point[axis] < self.last[axis] {
                    point[axis] += 1;
                    continue 'points;
                }
                point[axis] = self.first[axis];
            }
            return Ok(());
        }
    }

    /// As [`Self::try_each`], for a visit that cannot fail.
    #[inline]
    pub fn each(&self, axes: &[Axis], mut visit: impl FnMut(&Point)) {
        let Ok(()) = self.try_each::<Infallible>(axes, |point| {
            visit(point);
            Ok(())
        });
    }
}
