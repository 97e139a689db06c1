//! The cells of a pool that no sequence holds. Generated data has poison there.

use std::collections::HashMap;

use crate::plan::layout::Layout;
use crate::plan::pages::Pages;
use crate::point::Point;

/// The pages that a table does not list, and the positions past the end of each window.
#[derive(Clone, Debug)]
pub(crate) struct UnusedCells<'a> {
    layout: &'a Layout,
    pages: &'a Pages,
    /// How many positions of each listed page are in use, from its start.
    used: HashMap<u64, u64>,
}

impl<'a> UnusedCells<'a> {
    /// Those of a paged buffer, unless its cells share addresses.
    pub fn of(layout: &'a Layout) -> Option<Self> {
        let pages = layout.pages.as_ref().filter(|_| !layout.may_alias())?;
        let mut used = HashMap::new();
        for (sequence, end) in (0..pages.stated.rows()).zip(ends(layout, pages)) {
            for start in (0..pages.stated.columns).map(|column| column * pages.size) {
                let most = used.entry(pages.find(sequence, start).page).or_insert(0);
                *most = end.saturating_sub(start).max(*most);
            }
        }
        Some(Self { layout, pages, used })
    }

    pub fn contains(&self, cell: u64) -> bool {
        let along = |dim: usize| cell / self.layout.row_major[dim] % self.layout.shape[dim];
        let used = self.used.get(&along(self.pages.sequence_dim));
        used.is_none_or(|&used| along(self.pages.position_dim) >= used)
    }
}

/// For each sequence in turn, the position from which no window reads it.
fn ends(layout: &Layout, pages: &Pages) -> impl Iterator<Item = u64> {
    let sequence = pages.stated.sequence;
    let position = pages.stated.position;
    let windows = layout.table.as_ref().filter(|it| it.stated.indexing.axis() == position);
    let last_end = windows.and_then(|it| it.stated.entries.iter().max());
    (0..).map(move |row| match windows {
        Some(windows) if windows.stated.keys.iter().all(|&(key, _)| key == sequence) => {
            let mut point = Point::default();
            point[sequence] = row;
            windows.defined(&point).end.into()
        }
        Some(_) | None => last_end.map_or(u64::MAX, |&end| end.into()),
    })
}
