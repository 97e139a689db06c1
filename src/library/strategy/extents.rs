//! Where a size goes wrong: how the extents of long axes are drawn, and how any size is shrunk.

use crate::generate::Draw;
use crate::shrink;

/// The problems in one round of every class.
const ROUND: u64 = 32;
/// About how many terms an ordinary problem has, and a large one.
const ORDINARY_TERMS: f64 = 1e5;
const LARGE_TERMS: f64 = 4e6;

/// The kind of sizes that a problem gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// Each size is small, or near a whole number of tiles.
    Edges,
    /// The sizes share a factor.
    CommonFactor,
    /// One size takes each value in turn, from problem to problem.
    Scan,
    /// One size is some thousands, where an f16 stops counting. The rest are tiny.
    Long,
    /// One size is near 2^16, where a count of cubes or a narrow index ends. The rest are tiny.
    Thin,
    /// Every size is large.
    Large,
}

impl Class {
    /// The class of the problem that follows `number` others.
    pub fn of(number: u64) -> Self {
        match number % ROUND {
            7 | 23 => Self::Thin,
            15 => Self::Long,
            31 => Self::Large,
            place if place % 4 == 1 => Self::CommonFactor,
            place if place % 4 == 2 => Self::Scan,
            _ => Self::Edges,
        }
    }

    /// Whether the problem is costly, so that its other sizes should stay least.
    pub fn is_costly(self) -> bool {
        match self {
            Self::Thin | Self::Large => true,
            Self::Edges | Self::CommonFactor | Self::Scan | Self::Long => false,
        }
    }
}

/// How a problem's long axes make up its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Growth {
    /// The extents multiply, as a product's do.
    Product,
    /// The extents add, as a resize's do.
    Sum,
}

impl Growth {
    /// The extent of each of `axes` axes that gives about `terms` terms.
    fn side(self, terms: f64, axes: u64) -> u64 {
        match self {
            Self::Product => terms.powf(1.0 / axes as f64).min(300.0) as u64,
            Self::Sum => (terms as u64 / axes).min(4096),
        }
    }
}

/// A size up to about `most`: small, or a number of tiles exactly, or one under or over that.
pub(super) fn edge(draw: &mut Draw, most: u64) -> u64 {
    let tile = draw.pick(&[2, 4, 4, 8, 8, 16, 32, 64]).min(most.next_power_of_two() / 2).max(1);
    let whole = tile * draw.within(1..=(most / tile).clamp(1, 7));
    let small = draw.within(1..=most.min(7));
    let any = draw.within(1..=most);
    draw.pick(&[1, small, small, any, whole, whole, whole, whole - 1, whole + 1]).max(1)
}

/// The extents of the `axes` long axes of the problem that follows `number` others.
pub(super) fn long_extents(draw: &mut Draw, number: u64, axes: u64, growth: Growth) -> Vec<u64> {
    let ordinary = growth.side(ORDINARY_TERMS, axes);
    let large = growth.side(LARGE_TERMS, axes);
    let factor = draw.within(2..=ordinary.isqrt().max(2));
    let longest_axis = (number / ROUND + number % ROUND) % axes;
    let scanned_axis = number / 4 % axes;
    let extent = |axis| match Class::of(number) {
        Class::Thin if axis == longest_axis => draw.pick(&[65_535, 65_536, 65_537, 65_537]),
        Class::Long if axis == longest_axis => draw.pick(&[1025, 2048, 2049, 4097, 5000]),
        Class::Thin | Class::Long => draw.within(1..=2),
        Class::Large => large - draw.within(0..=large / 3),
        Class::CommonFactor => factor * draw.within(1..=ordinary.isqrt()),
        Class::Scan if axis == scanned_axis => number / (4 * axes) % 512 + 1,
        Class::Scan => edge(draw, ordinary.min(256)),
        Class::Edges => edge(draw, ordinary.min(96)),
    };
    (0..axes).map(extent).collect()
}

/// The sizes from `least` that are worth trying in place of `size`: every small one, the edges of
/// each power of two, and some steps down. A size need not fail because a larger one does.
pub(super) fn smaller(size: usize, least: usize) -> impl Iterator<Item = usize> {
    const SMALL: usize = 32;
    let edges = (3..17).flat_map(|power| [1 << power, (1 << power) + 1]);
    let steps = shrink::below(size as u64).map(|each| each as usize);
    let larger = edges.chain(steps).filter(move |&each| each > SMALL && each >= least);
    (least..=SMALL).chain(larger).filter(move |&each| each < size)
}
