//! A page table, placed over its pool.

use crate::model::PageTable;

/// Where a position of a sequence lies in the pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct PageRead {
    /// The table's entry.
    pub entry: u32,
    /// The page that is read: the entry, or the pool's last page if the entry is past it.
    pub page: u64,
    /// The position in that page.
    pub offset: u64,
}

/// The pages of an operand. Its coordinates address the sequences, and this leads to the pool.
#[derive(Clone, Debug)]
pub struct Pages {
    /// The table as stated.
    pub stated: PageTable,
    /// The dimension of the sequences, which in the pool is that of the pages.
    pub sequence_dim: usize,
    /// The dimension of the positions.
    pub position_dim: usize,
    /// The pages in the pool.
    pub count: u64,
    /// The positions in a page.
    pub size: u64,
}

impl Pages {
    /// The extents of the sequences that the table lists, over a pool of this shape.
    pub(super) fn bounds(&self, pool: &[u64]) -> Vec<u64> {
        let mut bounds = pool.to_vec();
        bounds[self.sequence_dim] = self.stated.rows();
        bounds[self.position_dim] = self.stated.columns.saturating_mul(self.size);
        bounds
    }

    /// Where a position that the table lists is.
    #[inline]
    pub fn find(&self, sequence: u64, position: u64) -> PageRead {
        let column = position / self.size;
        let entry = self.stated.entries[(sequence * self.stated.columns + column) as usize];
        PageRead { entry, page: u64::from(entry).min(self.count - 1), offset: position % self.size }
    }
}
