//! Each operand's buffer: its shape, its strides and its table's entries.
//!
//! A kernel fixes a [`Style`] for each operand, and each launch fits buffers of those styles to
//! its own extents.

use tilecheck_interp::algebra;
use tilecheck_interp::model::{Boundary, Case, IndexTable, Indexing, Map, Operand, Role, Space};

use crate::Draw;
use crate::operands::sticky_for;

/// How a buffer's extents compare with what the space needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Slack {
    Exact,
    Longer,
    /// Cut short, under a stated boundary.
    Shorter,
}

/// What each launch of a kernel keeps of an operand's buffer, while its extents vary.
#[derive(Clone, Debug)]
pub(crate) struct Style {
    slack: Slack,
    /// The dimensions, from the longest stride to the shortest.
    order: Vec<usize>,
    /// Whether there are gaps between rows.
    pitched: bool,
    /// A dimension whose stride is 0.
    broadcast: Option<usize>,
    /// The extent of the inner piece of an axis that is stored in tiles.
    piece: u64,
}

impl Style {
    pub(crate) fn draw(role: Role, operand: &Operand, draw: &mut Draw) -> Self {
        let rank = operand.dims.len();
        let mut order: Vec<_> = (0..rank).collect();
        if sticky_for(draw, role, "permuted", 14) {
            // Lines need the last dimension to stay contiguous.
            let movable = rank - usize::from(operand.width > 1);
            draw.shuffle(&mut order[..movable]);
        }
        let broadcasts = role != Role::Out && rank > 1 && sticky_for(draw, role, "broadcast", 5);
        let broadcast = broadcasts.then(|| order[draw.index(rank - 1)]);
        Self {
            slack: slack(role, operand, draw),
            order,
            pitched: sticky_for(draw, role, "pitched", 45),
            broadcast,
            piece: draw.pick(&[2, 2, 3, 4]) * u64::from(operand.width),
        }
    }

    /// The extent of one dimension of an operand's buffer.
    fn extent(&self, operand: &Operand, dim: usize, space: &Space, draw: &mut Draw) -> u64 {
        let map = &operand.dims[dim];
        let needed = algebra::smallest_extent(map, space);
        let same_axis =
            |other: &Map| map.identity().is_some() && other.identity() == map.identity();
        if operand.dims[..dim].iter().any(same_axis) {
            return self.piece;
        }
        if operand.dims[dim + 1..].iter().any(same_axis) {
            return needed.div_ceil(self.piece);
        }
        if map.terms.is_empty() {
            return 1;
        }
        let is_last = dim + 1 == operand.dims.len();
        let line = if is_last { u64::from(operand.width) } else { 1 };
        let is_window = !algebra::is_disjoint(map);
        match self.slack {
            Slack::Longer if is_window || draw.chance(40) => needed + line * draw.within(1..=3),
            // As a convolution's input is short by its padding.
            Slack::Shorter if is_window => {
                let missing = draw.pick(&[0, 1, 2, 3, map.offset.value.unsigned_abs()]);
                needed.saturating_sub(missing).max(1)
            }
            Slack::Shorter if !algebra::is_gathered(operand) => {
                needed.saturating_sub(line * draw.within(0..=1)).max(line)
            }
            Slack::Exact | Slack::Longer | Slack::Shorter => needed,
        }
    }

    /// Strides whose gaps are multiples of `alignment`, or `None` for row-major ones.
    fn strides(&self, shape: &[u64], alignment: u64, draw: &mut Draw) -> Option<Vec<u64>> {
        if !self.pitched && self.broadcast.is_none() && self.order.is_sorted() {
            return None;
        }
        let mut strides = vec![0; shape.len()];
        let mut step = 1;
        for &dim in self.order.iter().rev().filter(|&&dim| self.broadcast != Some(dim)) {
            strides[dim] = step;
            let gap = if self.pitched { draw.pick(&[0, 1, 1, 2, 3, 5, 8]) } else { 0 };
            step = step * shape[dim] + gap * alignment;
        }
        Some(strides)
    }
}

fn slack(role: Role, operand: &Operand, draw: &Draw) -> Slack {
    let is_checked = matches!(operand.boundary, Some(Boundary::Zero | Boundary::Clamp));
    let has_window = operand.dims.iter().any(Map::is_windowed);
    if is_checked && sticky_for(draw, role, "shorter", if has_window { 75 } else { 10 }) {
        Slack::Shorter
    } else if sticky_for(draw, role, "longer", if has_window { 25 } else { 4 }) {
        Slack::Longer
    } else {
        Slack::Exact
    }
}

/// Gives the outer axis of each two-axis dimension the inner one's extent as its coefficient.
pub(crate) fn fit_split_dimensions(operand: &mut Operand, space: &Space) {
    for map in operand.dims.iter_mut().filter(|map| map.disjoint) {
        if let [outer, inner] = &mut map.terms[..] {
            outer.scale.value = space[inner.axis].size;
        }
    }
}

/// Gives a case the buffers and the tables that its extents need. `styles` has one for each operand.
pub(crate) fn fit(case: &mut Case, styles: &[Style], draw: &mut Draw) {
    const FRAGMENT_ALIGNMENT: u64 = 16;
    let Case { space, lhs, rhs, out, kernel, .. } = case;
    // Two inputs with tables have the same entries.
    let mut shared_table = None;
    let operands = std::iter::once(lhs).chain(rhs).chain([out]);
    for (operand, style) in operands.zip(styles) {
        fit_split_dimensions(operand, space);
        let mut shape: Vec<_> =
            (0..operand.dims.len()).map(|dim| style.extent(operand, dim, space, draw)).collect();
        if let Some(table) = &mut operand.index {
            let drawn = shared_table.get_or_insert_with(|| Entries::draw(table, space, draw));
            table.entries = drawn.entries.clone();
            let placed = Some(table.indexing.axis());
            if let Some(dim) = operand.dims.iter().position(|map| map.identity() == placed) {
                shape[dim] = drawn.buffer_extent;
            }
        }
        let has_fragments = kernel.accumulator.has_fragments();
        let alignment = if has_fragments { FRAGMENT_ALIGNMENT } else { operand.width.into() };
        operand.strides = style.strides(&shape, alignment, draw);
        operand.shape = Some(shape);
    }
}

/// What a table holds at one launch.
struct Entries {
    entries: Vec<u32>,
    /// The extent of its operand's buffer along the axis that it places.
    buffer_extent: u64,
}

impl Entries {
    fn draw(table: &IndexTable, space: &Space, draw: &mut Draw) -> Self {
        let count = table.shape(space).iter().product();
        let axis = table.indexing.axis();
        if table.indexing == Indexing::Run(axis) {
            Self::runs(count, space[axis].size, draw)
        } else {
            Self::coordinates(count, space[axis].size, draw)
        }
    }

    /// Coordinates below `extent`, and some out of range.
    fn coordinates(count: u64, extent: u64, draw: &mut Draw) -> Self {
        let entry = |_| {
            if draw.chance(15) {
                draw.pick(&[extent as u32, extent as u32 + 1, u32::MAX])
            } else {
                draw.within(0..=extent - 1) as u32
            }
        };
        Self { entries: (0..count).map(entry).collect(), buffer_extent: extent }
    }

    /// The ends of runs that are at most `longest` long, in a buffer that ends near the last.
    fn runs(count: u64, longest: u64, draw: &mut Draw) -> Self {
        let mut entries = Vec::new();
        let mut end: u64 = 0;
        for _ in 0..count {
            let any_length = draw.within(0..=longest);
            if draw.chance(6) {
                // An end before the start is an empty run, and the next starts from it.
                end = end.saturating_sub(1);
            } else {
                end += draw.pick(&[0, 1, longest, longest - 1, any_length, any_length]);
            }
            entries.push(end as u32);
        }
        let last_end = entries.iter().copied().max().map_or(0, u64::from);
        let surplus = draw.pick(&[0, 0, 1, 2, -1]);
        Self { entries, buffer_extent: last_end.saturating_add_signed(surplus).max(1) }
    }
}
