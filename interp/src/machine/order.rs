//! The order in which one call of a leaf adds one cell's terms.

use std::mem::take;

use super::domain::{Merge, Sums};
use crate::plan::SumOrder;

/// Some of a leaf's terms, numbered row-major over its contracted axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TermRange {
    /// The number of the first term.
    pub first: u64,
    /// The distance from one to the next.
    pub stride: u64,
    /// How many terms there are.
    pub count: u64,
}

impl TermRange {
    /// Their numbers, in order.
    #[inline(always)]
    pub fn numbers(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| self.first + index * self.stride)
    }
}

impl SumOrder {
    /// The sums that a cell keeps from one call to the next.
    pub(crate) fn kept_lanes(self) -> usize {
        if let Self::KeptLanes(width) = self { width as usize } else { 1 }
    }

    /// Adds a call's `count` terms to a cell. `chain` adds some terms to a sum, one by one.
    #[inline(always)]
    pub(crate) fn apply<S: Sums>(
        self,
        sums: &S,
        count: u64,
        cell: &mut [S::Value],
        mut chain: impl FnMut(S::Value, TermRange) -> S::Value,
    ) {
        let lane = |first, width| TermRange { first, stride: width, count: count / width };
        let mut sum = take(&mut cell[0]);
        cell[0] = match self {
            Self::Chain => chain(sum, lane(0, 1)),
            Self::Lanes(width) => {
                let mut seed = Some(sum);
                let mut start = || seed.take().unwrap_or_else(|| sums.identity());
                fold_lanes(sums, (0..width).map(|first| chain(start(), lane(first, width))))
            }
            Self::Lines(width) => {
                let lanes = (0..width).map(|first| chain(sums.identity(), lane(first, width)));
                sums.add(sum, fold_lanes(sums, lanes), Merge::Seed)
            }
            Self::Runs(width) => {
                for run in 0..count / width {
                    let terms = TermRange { first: run * width, stride: 1, count: width };
                    sum = sums.add(sum, chain(sums.identity(), terms), Merge::Run);
                }
                sum
            }
            Self::KeptLanes(width) => {
                for (first, kept) in (1..).zip(&mut cell[1..]) {
                    *kept = chain(take(kept), lane(first, width));
                }
                chain(sum, lane(0, width))
            }
        };
    }
}

/// Folds a line's lanes upward, from the identity.
pub(super) fn fold_lanes<S: Sums>(sums: &S, lanes: impl Iterator<Item = S::Value>) -> S::Value {
    lanes.fold(sums.identity(), |total, lane| sums.add(total, lane, Merge::Lane))
}

/// What the first unit of a team holds after an XOR butterfly, lowest bit first.
pub(super) fn butterfly<S: Sums>(sums: &S, mut parts: Vec<S::Value>) -> S::Value {
    let mut distance = 1;
    while distance < parts.len() {
        for low in (0..parts.len() - distance).step_by(2 * distance) {
            parts[low] =
                sums.add(take(&mut parts[low]), take(&mut parts[low + distance]), Merge::Units);
        }
        distance *= 2;
    }
    parts.swap_remove(0)
}
