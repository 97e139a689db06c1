//! Pointers. Each names a region and an offset in it, so an overrun never lands in a neighbour.

const OFFSET_BITS: u32 = 43;
const GREATEST_OFFSET: u64 = (1 << OFFSET_BITS) - 1;
const OUTSIDE_SLICE: u64 = 1 << OFFSET_BITS;
const REGION_SHIFT: u32 = OFFSET_BITS + 1;

/// A pointer, packed so that it fits a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pointer(pub u64);

impl Pointer {
    /// The most regions that pointers tell apart.
    pub const MOST_REGIONS: usize = 1 << (64 - REGION_SHIFT);

    /// The start of a region.
    pub fn to_region(region: usize) -> Self {
        Self((region as u64) << REGION_SHIFT)
    }

    #[inline(always)]
    pub fn region(self) -> usize {
        (self.0 >> REGION_SHIFT) as usize
    }

    /// The bytes from the start of its region.
    #[inline(always)]
    pub fn offset(self) -> usize {
        (self.0 & GREATEST_OFFSET) as usize
    }

    /// It, `count` items of `size` bytes further on. A huge offset saturates and does not wrap.
    #[inline(always)]
    pub fn advanced(self, count: u64, size: u32) -> Self {
        let bytes = count.min(GREATEST_OFFSET).wrapping_mul(size.into()).min(GREATEST_OFFSET);
        let offset = (self.0 & GREATEST_OFFSET).wrapping_add(bytes).min(GREATEST_OFFSET);
        Self((self.0 & !GREATEST_OFFSET) | offset)
    }

    /// It, `bytes` further on.
    pub fn plus(self, bytes: usize) -> Self {
        self.advanced(bytes as u64, 1)
    }

    /// It, marked as past the end of the slice that it was taken from, if it is.
    #[inline(always)]
    pub fn marked(self, outside_slice: bool) -> Self {
        Self(self.0 | (u64::from(outside_slice) << OFFSET_BITS))
    }

    pub fn unmarked(self) -> Self {
        Self(self.0 & !OUTSIDE_SLICE)
    }

    #[inline(always)]
    pub fn is_outside_slice(self) -> bool {
        self.0 & OUTSIDE_SLICE != 0
    }
}
