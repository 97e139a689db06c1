//! Index tables: which entry moves an operand's window.

use super::level::Level;
use crate::model::{IndexTable, Indexing, Space};
use crate::point::Point;

/// What a table gives: a run's two ends, or a coordinate in `start`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entry {
    /// The coordinate, or the first position of the run.
    pub start: u32,
    /// The position after the run.
    pub end: u32,
}

/// A table, placed in a schedule.
#[derive(Clone, Debug)]
pub struct Table {
    /// The table as stated.
    pub stated: IndexTable,
    /// The first level that cuts a key, where the kernel reads the table.
    pub level: Option<usize>,
    shape: Vec<u64>,
    /// The buffer's extent along the placed axis.
    size: u64,
    longest_run: u64,
}

impl Table {
    pub(super) fn new(stated: &IndexTable, space: &Space, levels: &[Level], size: u64) -> Self {
        let cuts_a_key =
            |level: &Level| stated.keys.iter().any(|&(key, _)| level.cut(key).is_some());
        let level = levels.iter().position(cuts_a_key);
        let shape = stated.shape(space);
        let table = Self { stated: stated.clone(), level, shape, size, longest_run: 0 };
        Self { longest_run: table.find_longest_run(), ..table }
    }

    /// The entry for these tile numbers along the keys. Past the end it is the last.
    pub fn entry(&self, tiles: &Point) -> Entry {
        let keys = self.stated.keys.iter().zip(&self.shape);
        let position = keys.fold(0u64, |position, (&(key, _), &extent)| {
            position.saturating_mul(extent).saturating_add(tiles[key])
        });
        let entries = &self.stated.entries;
        let read = |position: u64| entries[position.min(entries.len() as u64 - 1) as usize];
        match self.stated.indexing {
            Indexing::Coordinate(_) => Entry { start: read(position), end: 0 },
            Indexing::Run(_) => {
                let start = position.checked_sub(1).map_or(0, read);
                Entry { start, end: read(position).max(start) }
            }
        }
    }

    /// The entry that the definition uses at `point`.
    pub fn defined(&self, point: &Point) -> Entry {
        let mut tiles = *point;
        for &(key, positions) in &self.stated.keys {
            tiles[key] /= positions;
        }
        self.entry(&tiles)
    }

    /// Whether an entry names a coordinate of the buffer, or a run that is not empty.
    pub fn holds(&self, entry: Entry) -> bool {
        match self.stated.indexing {
            Indexing::Coordinate(_) => u64::from(entry.start) < self.size,
            Indexing::Run(_) => entry.start < entry.end,
        }
    }

    /// The positions of a run that lie inside the buffer.
    pub fn run_length(&self, entry: Entry) -> u64 {
        self.size.min(entry.end.into()).saturating_sub(entry.start.into())
    }

    /// The length of the longest run.
    pub fn longest_run(&self) -> u64 {
        self.longest_run
    }

    fn find_longest_run(&self) -> u64 {
        let ends = &self.stated.entries;
        let starts = std::iter::once(&0).chain(ends);
        let length = |(&start, &end)| self.run_length(Entry { start, end });
        starts.zip(ends).map(length).max().unwrap_or(0)
    }

    /// The level that `walk_within` makes.
    pub fn walk(&self) -> Option<usize> {
        if self.stated.walk_within { Some(self.level? + 1) } else { None }
    }
}
