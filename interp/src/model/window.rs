//! Page tables, and windows that a kernel places along an axis.

use serde::{Deserialize, Serialize};

use super::Axis;

/// Reads a buffer as a pool of pages. Position `s` of sequence `b` is at offset `s % page` of page
/// `entries[b][s / page]`, where `page` is the pool's extent along `position`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PageTable {
    /// The axis of the sequences. Its dimension of the pool holds the pages.
    pub sequence: Axis,
    /// The axis of a sequence's positions. Its dimension of the pool holds one page's.
    pub position: Axis,
    /// The pages that each sequence lists.
    pub columns: u64,
    /// The pages of each sequence in turn.
    pub entries: Vec<u32>,
    /// The author's word that the table covers the space, so that reads need no check against it.
    pub covering: bool,
}

impl PageTable {
    /// A table whose extents are checked at every read.
    pub fn new(sequence: Axis, position: Axis, columns: u64, entries: Vec<u32>) -> Self {
        Self { sequence, position, columns, entries, covering: false }
    }

    /// The number of sequences.
    pub fn rows(&self) -> u64 {
        (self.entries.len() as u64).checked_div(self.columns).unwrap_or(0)
    }
}

/// The DSL's `Tile::within`: position `p` along the axis reads the operand at `from + p`, and has
/// no term once that reaches `until`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Within {
    /// The axis along which the window is placed.
    pub axis: Axis,
    /// The axes that choose a window, and how many positions of each share one. With none, there
    /// is one window.
    pub keys: Vec<(Axis, u64)>,
    /// Where each window starts, row-major over the keys.
    pub from: Vec<u32>,
    /// Where each window ends.
    pub until: Vec<u32>,
    /// Whether the walk just below the keys' level stops where the window does.
    pub walk_within: bool,
}

impl Within {
    /// Windows that start at 0, and that the walks do not know of.
    pub fn new(axis: Axis, keys: Vec<(Axis, u64)>, until: Vec<u32>) -> Self {
        Self { axis, keys, from: vec![0; until.len()], until, walk_within: false }
    }
}
