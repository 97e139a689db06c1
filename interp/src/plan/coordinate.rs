//! One coordinate of an operand: its value at a point, and its boundary.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::table::Entry;
use crate::model::{Boundary, Indexing, Map};
use crate::point::Point;

/// Whose boundaries apply to an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Those that the case states.
    Definition,
    /// Those that the kernel is compiled with.
    Schedule,
}

/// One coordinate of an operand. It fills one dimension, or several under storage tiling.
#[derive(Clone, Debug)]
pub struct Coordinate {
    /// How it follows from a point.
    pub map: Map,
    /// The dimensions that hold it, most significant first.
    pub dims: SmallVec<[usize; 2]>,
    /// The number of its values that the buffer holds.
    pub size: u64,
    /// Its boundary in the definition.
    pub stated: Boundary,
    /// Its boundary in the kernel.
    pub compiled: Boundary,
    /// How a table moves it.
    pub indexing: Option<Indexing>,
}

impl Coordinate {
    /// Its value before the division.
    #[inline]
    pub fn numerator(&self, point: &Point) -> i64 {
        let scaled = self.map.terms.iter().map(|term| term.scale.value * point[term.axis]);
        scaled.sum::<u64>().cast_signed() + self.map.offset.value
    }

    /// Its value at `point`, and the bound that it must stay below.
    #[inline]
    pub fn at(&self, point: &Point, entry: Entry) -> (i64, i64) {
        let mut value = self.numerator(point);
        let size = self.size.cast_signed();
        if let Some(divisor) = self.map.divisor {
            value = value.div_euclid(divisor.value.cast_signed());
        }
        match self.indexing {
            None => (value, size),
            Some(Indexing::Coordinate(_)) => (entry.start.into(), size),
            Some(Indexing::Run(_)) => (value + i64::from(entry.start), size.min(entry.end.into())),
        }
    }

    /// Its boundary under `rule`.
    #[inline]
    pub fn boundary(&self, rule: Rule) -> Boundary {
        match rule {
            Rule::Definition => self.stated,
            Rule::Schedule => self.compiled,
        }
    }

    /// Whether it is below, inside or above the buffer.
    pub fn side(&self, point: &Point, entry: Entry) -> Ordering {
        let (value, bound) = self.at(point, entry);
        match (value < 0, value >= bound) {
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
            (false, false) | (true, true) => Ordering::Equal,
        }
    }
}
