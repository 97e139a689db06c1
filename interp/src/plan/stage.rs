//! A stage: the shared memory that holds one step's window of an operand.

use super::coordinate::Coordinate;
use crate::algebra::{self, Compaction};
use crate::point::Point;

/// An operand's stage. Its cells are filled under the source's boundaries, and read unmasked.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The walk whose steps it holds.
    pub level: usize,
    /// How it holds each coordinate.
    pub dims: Vec<Compaction>,
    /// Whether any read could pass its end.
    pub may_overflow: bool,
    /// Whether its fill decodes the values. If not, it holds them as they are stored.
    pub decodes: bool,
}

/// A read past the end of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow {
    /// The coordinate that passes the end.
    pub coordinate: usize,
    /// The stage's cell along it.
    pub cell: u64,
}

impl Stage {
    /// The stage for tiles of `extents`, of which the levels below reach as far as `reach`.
    pub(super) fn new(level: usize, source: &[Coordinate], extents: &Point, reach: &Point) -> Self {
        let compact = |each: &Coordinate| algebra::compaction(&each.map, |axis| extents[axis]);
        let dims: Vec<_> = source.iter().map(compact).collect();
        let may_overflow = dims.iter().any(|dim| {
            let mut last = *reach;
            for axis in dim.map.axes() {
                last[axis] -= 1;
            }
            cell(dim, &last, &Point::default(), dim.map.divides_by() - 1) >= dim.extent
        });
        Self { level, dims, may_overflow, decodes: false }
    }

    /// Where `point` falls outside the stage that was filled for the tile at `origin`.
    pub fn overflow(
        &self,
        source: &[Coordinate],
        origin: &Point,
        point: &Point,
    ) -> Option<Overflow> {
        self.dims.iter().zip(source).enumerate().find_map(|(coordinate, (dim, source))| {
            let remainder = source.numerator(origin).rem_euclid(dim.map.divides_by().cast_signed());
            let cell = cell(dim, point, origin, remainder.cast_unsigned());
            (cell >= dim.extent).then_some(Overflow { coordinate, cell })
        })
    }
}

/// The stage's cell for `point`. A rational window starts `remainder` into its first cell.
fn cell(dim: &Compaction, point: &Point, origin: &Point, remainder: u64) -> u64 {
    let moved = dim.map.terms.iter().map(|t| t.scale.value * (point[t.axis] - origin[t.axis]));
    (moved.sum::<u64>() + remainder) / dim.map.divides_by()
}
