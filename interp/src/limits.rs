//! Limits on size and work. Past one, a command stops at once and says which.

/// Axes in a space, and dimensions in a buffer.
pub const RANK: usize = 16;
/// Levels in a schedule.
pub const LEVELS: usize = 32;
/// Any extent, tile, count, coefficient, offset or stride.
pub const NUMBER: u64 = 1 << 40;
/// Any product of those: a coordinate, an address, the cells of a buffer.
pub const PRODUCT: u64 = 1 << 62;
/// Units in a plane, and planes in a cube.
pub const UNITS: u64 = 1 << 12;
/// Elements in a line, and slots in a stage.
pub const WIDTH: u32 = 64;
/// Bytes in a case file.
pub const FILE_BYTES: u64 = 32 << 20;
/// Cells in one buffer of a case that is run.
pub const BUFFER_CELLS: u64 = 1 << 28;
/// Cells in the output, or in one leaf, of a run by the checked interpreter.
pub const CHECKED_CELLS: u64 = 1 << 24;
/// Terms in a run by the checked interpreter or the definition.
pub const CHECKED_TERMS: u64 = 1 << 33;
/// Terms in a run by the fast path.
pub const FAST_TERMS: u64 = 1 << 38;
/// From this many terms on, a run may add atomic parts in one order and keep no addends.
pub const TERMS_WITH_ADDENDS: u64 = 1 << 26;
/// Terms in one cell that is explained.
pub const EXPLAINED_TERMS: u64 = 1 << 21;

/// A case that is past a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("too large: {what} would pass the limit of {limit}")]
#[non_exhaustive]
pub struct TooLarge {
    /// What was counted.
    pub what: &'static str,
    /// The most allowed.
    pub limit: u64,
}

/// Checks a count against its limit.
pub fn within(what: &'static str, count: u64, limit: u64) -> Result<(), TooLarge> {
    if count <= limit { Ok(()) } else { Err(TooLarge { what, limit }) }
}

/// The work that an analysis may still do.
#[derive(Debug)]
pub(crate) struct Budget {
    left: u64,
    exceeded: TooLarge,
}

impl Budget {
    pub fn new(what: &'static str, limit: u64) -> Self {
        Self { left: limit, exceeded: TooLarge { what, limit } }
    }

    #[inline]
    pub fn spend(&mut self, work: u64) -> Result<(), TooLarge> {
        self.left = self.left.checked_sub(work).ok_or(self.exceeded)?;
        Ok(())
    }
}

/// A product that stops at `u64::MAX`.
pub(crate) fn product(factors: impl IntoIterator<Item = u64>) -> u64 {
    factors.into_iter().fold(1, u64::saturating_mul)
}
