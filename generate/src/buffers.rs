//! Each operand's buffer: its shape, its strides and its table's entries.
//!
//! A kernel fixes a [`Style`] for each operand, and each launch fits buffers of those styles to
//! its own extents.

use std::collections::BTreeMap;

use tilecheck_interp::algebra;
use tilecheck_interp::model::{
    Axis, Boundary, Case, Delivery, IndexTable, Indexing, Map, Operand, Role, Space,
};
use tilecheck_interp::point::Point;

use crate::sketch::Sketch;
use crate::{Draw, lines, pages};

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
    /// What each gap between rows is a multiple of.
    alignment: u64,
    /// The positions in a page, if the buffer is a pool.
    page: u64,
    /// The styles of its scales.
    scales: Vec<Self>,
}

impl Style {
    /// Draws a style for each operand of a case that has its levels.
    pub(crate) fn draw_each(
        case: &Case,
        sketch: &Sketch,
        grain: &Point,
        draw: &mut Draw,
    ) -> Vec<Self> {
        const FRAGMENT_ALIGNMENT: u64 = 16;
        let mut styles = Vec::new();
        for (role, operand) in case.operands() {
            let is_a_tensor_map = sketch.delivery(role) == Delivery::Tma;
            let mut style = Self::draw(role.name(), operand, is_a_tensor_map, draw);
            if role == Role::Out || is_a_tensor_map {
                style.broadcast = None;
            }
            if sketch.fragment.is_some() || is_a_tensor_map {
                style.alignment = style.alignment.max(FRAGMENT_ALIGNMENT);
            }
            if let Some(table) = &operand.pages {
                let leaf = case.levels[0].leaf.iter().find(|(axis, _)| *axis == table.position);
                let step = leaf.map_or(1, |&(_, size)| size);
                style.page = pages::page_size(step, grain[table.position], draw);
            }
            for (level, scale) in operand.scales.iter().enumerate() {
                style.scales.push(Self::draw(&format!("{role} scale {level}"), scale, false, draw));
            }
            styles.push(style);
        }
        styles
    }

    /// `name` keeps the sticky choices of this buffer apart from those of the others.
    fn draw(name: &str, operand: &Operand, is_a_tensor_map: bool, draw: &mut Draw) -> Self {
        let rank = operand.dims.len();
        // The dimensions that a line or a box's row runs along must stay last.
        let movable = rank - lines::loaded_dimensions(operand).max(is_a_tensor_map.into());
        let mut order: Vec<_> = (0..rank).collect();
        if draw.sticky(&format!("{name} permuted"), 14) {
            draw.shuffle(&mut order[..movable]);
        }
        let outer = movable.min(rank - 1);
        let broadcasts = outer > 0 && draw.sticky(&format!("{name} broadcast"), 5);
        let broadcast = broadcasts.then(|| order[draw.index(outer)]);
        Self {
            slack: slack(name, operand, draw),
            order,
            pitched: draw.sticky(&format!("{name} pitched"), 45),
            broadcast,
            piece: draw.pick(&[2, 2, 3, 4]) * u64::from(operand.width),
            alignment: operand.width.into(),
            page: 1,
            scales: Vec::new(),
        }
    }

    /// The extent of one dimension of an operand's buffer.
    fn extent(&self, operand: &Operand, dim: usize, space: &Space, draw: &mut Draw) -> u64 {
        let map = &operand.dims[dim];
        let needed = algebra::smallest_extent(map, space);
        let own_axis = algebra::identity(map);
        let same_axis = |other: &Map| own_axis.is_some() && algebra::identity(other) == own_axis;
        let stated = operand.stored_tiles.iter().find(|(axis, _)| own_axis == Some(*axis));
        let piece = stated.map_or(self.piece, |&(_, extent)| extent);
        if operand.dims[..dim].iter().any(same_axis) {
            return piece;
        }
        if operand.dims[dim + 1..].iter().any(same_axis) {
            return needed.div_ceil(piece);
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

    /// The strides of an operand's buffer, or `None` for row-major ones.
    fn strides(&self, operand: &Operand, shape: &[u64], draw: &mut Draw) -> Option<Vec<u64>> {
        if !self.pitched && self.broadcast.is_none() && self.order.is_sorted() {
            return None;
        }
        let mut strides = vec![0; shape.len()];
        let mut step = 1;
        for &dim in self.order.iter().rev().filter(|&&dim| self.broadcast != Some(dim)) {
            strides[dim] = step;
            // A stored tile has no gap inside it.
            let ends_a_row = dim + operand.stored_tiles.len().max(1) <= shape.len();
            let gap =
                if self.pitched && ends_a_row { draw.pick(&[0, 1, 1, 2, 3, 5, 8]) } else { 0 };
            step = step * shape[dim] + gap * self.alignment;
        }
        Some(strides)
    }
}

fn slack(name: &str, operand: &Operand, draw: &Draw) -> Slack {
    let is_checked = matches!(operand.boundary, Some(Boundary::Zero | Boundary::Clamp));
    let has_window = operand.dims.iter().any(Map::is_windowed);
    if is_checked && draw.sticky(&format!("{name} shorter"), if has_window { 75 } else { 10 }) {
        Slack::Shorter
    } else if draw.sticky(&format!("{name} longer"), if has_window { 25 } else { 4 }) {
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
pub(crate) fn fit(case: &mut Case, styles: &[Style], grain: &Point, draw: &mut Draw) {
    let Case { space, lhs, rhs, out, .. } = case;
    // Two inputs with tables have the same entries.
    let mut shared_table = None;
    let operands = std::iter::once(lhs).chain(rhs).chain([out]);
    for (operand, style) in operands.zip(styles) {
        // Along these axes, a table says how long the buffer is, and so how long its scales are.
        let mut placed = BTreeMap::new();
        if let Some(table) = &mut operand.index {
            let drawn = shared_table.get_or_insert_with(|| Entries::draw(table, space, draw));
            table.entries = drawn.entries.clone();
            placed.insert(table.indexing.axis(), drawn.buffer_extent);
        }
        if let Some(within) = &mut operand.within {
            placed.insert(within.axis, pages::fit_window(within, space, grain[within.axis], draw));
        }
        if let Some(table) = &mut operand.pages {
            let windowed = placed.insert(table.position, style.page);
            let length = windowed.unwrap_or(0).max(space[table.position].size);
            placed.insert(table.sequence, pages::fit_table(table, space, length, style.page, draw));
        }
        fit_buffer(operand, style, &placed, space, draw);
        for (scale, style) in operand.scales.iter_mut().zip(&style.scales) {
            if scale.pages.is_some() {
                scale.pages.clone_from(&operand.pages);
            }
            fit_buffer(scale, style, &placed, space, draw);
        }
    }
}

/// Gives one buffer its shape and strides. Along the axes of `placed` it has those extents.
fn fit_buffer(
    operand: &mut Operand,
    style: &Style,
    placed: &BTreeMap<Axis, u64>,
    space: &Space,
    draw: &mut Draw,
) {
    fit_split_dimensions(operand, space);
    let mut extent = |(dim, map): (usize, &Map)| {
        let stated = map.identity().and_then(|axis| placed.get(&axis).copied());
        stated.unwrap_or_else(|| style.extent(operand, dim, space, draw))
    };
    let shape: Vec<_> = operand.dims.iter().enumerate().map(&mut extent).collect();
    operand.strides = style.strides(operand, &shape, draw);
    operand.shape = Some(shape);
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
