//! What a run gives: the output's values, and the cells whose values are left open.

use std::collections::HashMap;

use crate::model::{Tensor, Word};
use crate::plan::layout::Layout;

/// The output of a scheduled run. Cells are numbered row-major over the output's shape.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The output's values. A cell that nothing writes holds what it did before, which may be
    /// poison.
    pub tensor: Tensor,
    /// The cells, ascending, whose value the schedule leaves open: by a race, by a write to another
    /// cell at the same address, or by a read of memory that is out of bounds or uninitialised.
    pub unknown: Vec<u64>,
    /// The addends of each cell that has several atomic writers, which come in any order. Those
    /// of `shared-atomic` have the type of the sums; they are added to 0, and the total is cast.
    pub addends: HashMap<u64, Vec<Word>>,
    /// Whether some write is out of bounds, so that it could land anywhere.
    pub wild_write: bool,
}

impl Output {
    /// An output with these values, which leaves no cell open.
    pub fn known(tensor: Tensor) -> Self {
        Self { tensor, unknown: Vec::new(), addends: HashMap::new(), wild_write: false }
    }

    /// Marks as unknown each cell that shares its address with another one that `is_written`.
    /// Writes to different cells have no order, so none can be said to come last.
    pub(crate) fn forget_aliases(&mut self, out: &Layout, is_written: impl Fn(u64) -> bool) {
        if !out.may_alias() {
            return;
        }
        let mut cells: Vec<_> = (0..out.cells()).map(|cell| (out.address(cell), cell)).collect();
        cells.sort_unstable();
        for sharing in cells.chunk_by(|a, b| a.0 == b.0).filter(|sharing| sharing.len() > 1) {
            let written = sharing.iter().filter(|&&(_, cell)| is_written(cell)).count();
            for &(_, cell) in sharing {
                if written > usize::from(is_written(cell)) {
                    self.unknown.push(cell);
                    self.addends.remove(&cell);
                }
            }
        }
        self.unknown.sort_unstable();
        self.unknown.dedup();
    }
}
