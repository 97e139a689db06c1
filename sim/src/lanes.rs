//! Sets of a plane's lanes. A lane is a unit's position in its plane.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// The most lanes in a plane.
pub const MOST_LANES: usize = 64;

/// A set of lanes. It iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lanes(pub u64);

impl Lanes {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    /// The first `count` lanes, of which there is at least one.
    #[inline]
    pub fn first_n(count: usize) -> Self {
        Self(u64::MAX >> (MOST_LANES - count))
    }

    #[inline]
    pub fn only(lane: usize) -> Self {
        Self(1 << lane)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn contains(self, lane: usize) -> bool {
        lane < MOST_LANES && (self.0 >> lane) & 1 == 1
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lowest lane of a set that is not empty.
    #[inline]
    pub fn lowest(self) -> usize {
        self.0.trailing_zeros() as usize % MOST_LANES
    }

    #[inline(always)]
    pub fn insert_if(&mut self, lane: usize, condition: bool) {
        self.0 |= u64::from(condition).wrapping_shl(lane as u32);
    }

    /// Its lanes that pass a test.
    #[inline(always)]
    pub fn matching(self, mut test: impl FnMut(usize) -> bool) -> Self {
        let mut passed = Self::NONE;
        for lane in self {
            passed.insert_if(lane, test(lane));
        }
        passed
    }
}

impl IntoIterator for Lanes {
    type Item = usize;
    type IntoIter = Ascending;

    #[inline]
    fn into_iter(self) -> Ascending {
        Ascending(self)
    }
}

/// The lanes of a set that are still to be visited.
pub struct Ascending(Lanes);

impl Iterator for Ascending {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let Self(rest) = self;
        if rest.is_empty() {
            return None;
        }
        let lane = rest.lowest();
        rest.0 &= rest.0.wrapping_sub(1);
        Some(lane)
    }
}

impl BitAnd for Lanes {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Lanes {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Lanes {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Sub for Lanes {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
