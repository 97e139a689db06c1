//! Shares: a level's regions and the steps below them, cut as one flat index.

use std::ops::Range;

/// How the steps of a shared level are cut. Every share but the last busy one has `length` steps.
#[derive(Clone, Copy, Debug)]
pub struct Portion {
    /// Steps in all.
    pub total: u64,
    /// Steps in a region.
    pub stride: u64,
    /// Steps in a full share.
    pub length: u64,
}

impl Portion {
    /// `regions` regions of `stride` steps each, in `shares` shares.
    pub fn new(regions: u64, stride: u64, shares: u64) -> Self {
        let total = regions * stride;
        let length = total.div_ceil(shares);
        #[cfg(feature = "planted-faults")]
        let length = length - u64::from(SHORT_SHARES.get() && length > 1);
        Self { total, stride, length }
    }

    /// The flat steps of a share.
    pub fn steps(&self, share: u64) -> Range<u64> {
        let start = share.saturating_mul(self.length).min(self.total);
        start..(start + self.length).min(self.total)
    }

    /// The shares that have a step in `region`.
    pub fn holders(&self, region: u64) -> u64 {
        let first = region * self.stride;
        (first + self.stride - 1) / self.length + 1 - first / self.length
    }

    /// The regions that a share has a step in.
    pub fn touched(&self, share: u64) -> Range<u64> {
        let Range { start, end } = self.steps(share);
        if start < end { start / self.stride..end.div_ceil(self.stride) } else { 0..0 }
    }

    /// A share's steps in a region that it touches, counted from the region's first.
    pub fn window(&self, share: u64, region: u64) -> Range<u64> {
        let Range { start, end } = self.steps(share);
        let base = region * self.stride;
        start.saturating_sub(base)..(end - base).min(self.stride)
    }

    /// Each region that a share touches, with the share's steps in it.
    pub fn regions(self, share: u64) -> impl Iterator<Item = (u64, Range<u64>)> {
        self.touched(share).map(move |region| (region, self.window(share, region)))
    }
}

#[cfg(feature = "planted-faults")]
thread_local! {
    static SHORT_SHARES: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Makes every share on this thread one step short, to show that a sweep catches that.
#[cfg(feature = "planted-faults")]
pub fn plant_short_shares() {
    SHORT_SHARES.set(true);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_a_ceiling_split_with_the_empty_ones_last() {
        let portion = Portion::new(2, 5, 7);
        let lengths: Vec<_> = (0..7).map(|share| portion.steps(share).count()).collect();
        assert_eq!(lengths, [2, 2, 2, 2, 2, 0, 0]);
        assert_eq!(portion.regions(2).collect::<Vec<_>>(), [(0, 4..5), (1, 0..1)]);
        assert_eq!([portion.holders(0), portion.holders(1)], [3, 3]);
    }
}
