//! Index tables: which entry moves an operand's window.

use super::level::{Level, Scope};
use crate::model::{IndexTable, Indexing, Space, TableBy};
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
    /// The table as stated. The windows of `within` are runs that a walk reads, with these ends.
    pub stated: IndexTable,
    /// The first level that cuts a key, where the kernel reads the table.
    pub level: Option<usize>,
    /// Where each window of `within` starts. A run starts where the one before ends.
    pub starts: Option<Vec<u32>>,
    walk: Option<usize>,
    shape: Vec<u64>,
    /// The buffer's extent along the placed axis.
    size: u64,
    longest_run: u64,
}

impl Table {
    pub(super) fn new(
        mut stated: IndexTable,
        starts: Option<Vec<u32>>,
        space: &Space,
        levels: &[Level],
        size: u64,
    ) -> Self {
        let cuts_a_key =
            |level: &Level| stated.keys.iter().any(|&(key, _)| level.cut(key).is_some());
        let level = levels.iter().position(cuts_a_key);
        let below = level.map(|level| level + 1);
        let walk = match (stated.by, stated.indexing) {
            (TableBy::Walk, Indexing::Run(axis)) => {
                stated.walk_within |= starts.is_none();
                let walks = |it: &Level| it.scope == Scope::Walk && it.cut(axis).is_some();
                (below.unwrap_or(0)..levels.len()).find(|&depth| walks(&levels[depth]))
            }
            (TableBy::Walk, Indexing::Coordinate(_)) | (TableBy::Operand, _) => below,
        };
        let walk = walk.filter(|_| stated.walk_within);
        let shape = stated.shape(space);
        let table = Self { stated, level, starts, walk, shape, size, longest_run: 0 };
        Self { longest_run: table.find_longest_run(), ..table }
    }

    /// The entry for these tile numbers along the keys. Past the end it is the last.
    pub fn entry(&self, tiles: &Point) -> Entry {
        let keys = self.stated.keys.iter().zip(&self.shape);
        let position = keys.fold(0u64, |position, (&(key, _), &extent)| {
            position.saturating_mul(extent).saturating_add(tiles[key])
        });
        let entries = &self.stated.entries;
        let read = |list: &[u32], at: u64| list[at.min(list.len() as u64 - 1) as usize];
        match self.stated.indexing {
            Indexing::Coordinate(_) => Entry { start: read(entries, position), end: 0 },
            Indexing::Run(_) => {
                let start = match &self.starts {
                    Some(starts) => read(starts, position),
                    None => position.checked_sub(1).map_or(0, |before| read(entries, before)),
                };
                Entry { start, end: read(entries, position).max(start) }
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
        let length = |(&start, &end)| self.run_length(Entry { start, end });
        let longest = match &self.starts {
            Some(starts) => starts.iter().zip(ends).map(length).max(),
            None => std::iter::once(&0).chain(ends).zip(ends).map(length).max(),
        };
        longest.unwrap_or(0)
    }

    /// The level that `walk_within` makes.
    pub fn walk(&self) -> Option<usize> {
        self.walk
    }

    /// Whether that walk is a `range` that stops where the run does, even along a static axis.
    pub fn is_ranged(&self) -> bool {
        self.stated.walk_within && self.stated.by == TableBy::Walk
    }
}
