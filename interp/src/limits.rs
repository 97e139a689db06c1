//! Limits on size and work. Past one, a command stops at once and says which.

/// Axes in a space, and dimensions in a buffer.
pub const RANK: usize = 16;
/// Inputs of a case.
pub const INPUTS: usize = 2;
/// Levels of scales on one input.
pub const SCALES: u64 = 16;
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
/// Values that a case file lists for one operand.
pub const LISTED_VALUES: u64 = 1 << 21;
/// Cells in one buffer of a case that is run.
pub const BUFFER_CELLS: u64 = 1 << 28;
/// Cells in the output, or in one leaf, of a run by the checked interpreter.
pub const CHECKED_CELLS: u64 = 1 << 24;
/// Terms in a run by the checked interpreter or the definition.
pub const CHECKED_TERMS: u64 = 1 << 33;
/// Parts of split sums that the checked interpreter holds, besides one for each cell.
pub const CHECKED_PARTS: u64 = 1 << 28;
/// Units that the checked interpreter follows in the cubes beyond one for each term.
pub const IDLE_UNITS: u64 = 1 << 23;
/// Terms in a run by the fast path.
pub const FAST_TERMS: u64 = 1 << 38;
/// From this many terms on, a run may add atomic parts in one order and keep no addends.
pub const TERMS_WITH_ADDENDS: u64 = 1 << 26;
/// Terms in one cell that is explained.
pub const EXPLAINED_TERMS: u64 = 1 << 21;
/// Classes of cells that an analysis follows.
pub const CLASSES: u64 = 1 << 18;
/// Steps of the schedule that `lint` follows.
pub const LINTED_STEPS: u64 = 12 << 20;

/// A case that is past a limit on size or work. The manual's page on case files lists the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TooLarge {
    /// What was counted, in words, as in "the cells of a buffer".
    pub what: &'static str,
    /// The largest count that is allowed.
    pub limit: u64,
}

impl TooLarge {
    /// What a run answers when it is given another plan's inputs. Its signature has no other error.
    pub(crate) const FOREIGN_INPUTS: Self = Self { what: "the inputs that do not fit", limit: 0 };
}

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if *self == Self::FOREIGN_INPUTS {
            return f.write_str("the inputs were made for a plan whose buffers have other sizes");
        }
        write!(f, "too large: {} would pass the limit of {}", self.what, self.limit)
    }
}

impl std::error::Error for TooLarge {}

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
    /// A budget of `limit`, counted in `what`.
    pub fn new(what: &'static str, limit: u64) -> Self {
        Self { left: limit, exceeded: TooLarge { what, limit } }
    }

    /// A budget of this many steps of a schedule.
    pub fn of_steps(steps: u64) -> Self {
        Self::new("the steps of the schedule", steps)
    }

    /// The work that has been done.
    pub fn spent(&self) -> u64 {
        self.exceeded.limit - self.left
    }

    /// Takes work that is already done from what is left, or all that is left.
    pub fn use_up(&mut self, work: u64) {
        self.left = self.left.saturating_sub(work);
    }

    /// Takes `work` from what is left, or fails if that is less.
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
