//! Page tables and the windows that a kernel places: which input has them, and their entries at
//! each launch.

use tilecheck_interp::algebra;
use tilecheck_interp::model::{Axis, Case, Operand, PageTable, Space, Within};

use crate::Draw;
use crate::roles::inputs_mut;

/// Reads one input that spans `sequence`, or both, as a pool of pages. Most have a window too, as
/// a cache has a length for each sequence.
pub(crate) fn add_pages(case: &mut Case, sequence: Axis, draw: &mut Draw) {
    let kept = case.out.logical_axes();
    let can_be_a_pool = |input: &&mut Operand| input.spans(sequence) && algebra::is_direct(input);
    let mut pools: Vec<_> = inputs_mut(case).filter(can_be_a_pool).collect();
    if pools.len() == 2 {
        let wanted =
            draw.sticky_pick("pools", &[(7, [false, true]), (2, [true, false]), (1, [true; 2])]);
        pools = pools
            .into_iter()
            .zip(wanted)
            .filter(|(_, is_wanted)| *is_wanted)
            .map(|(pool, _)| pool)
            .collect();
    }
    for (number, pool) in pools.into_iter().enumerate() {
        // A cache of values is summed along its positions, and one of keys is not.
        let is_summed = draw.sticky("summed positions", 65);
        let mut others = pool.logical_axes();
        others.retain(|&axis| axis != sequence);
        let mut suitable = others.clone();
        suitable.retain(|axis| kept.contains(axis) != is_summed);
        let Some(position) = draw.one_of(&suitable).or(others.first().copied()) else { continue };

        let mut pages = PageTable::new(sequence, position, 1, Vec::new());
        pages.covering = draw.sticky("covering", 25);
        pool.pages = Some(pages);
        if number == 0 && draw.sticky("lengths", 50) {
            add_window(pool, position, sequence, !kept.contains(&position), draw);
        }
    }
}

/// Gives an input a window along `axis`: most often one for each tile of `key`.
pub(crate) fn add_window(input: &mut Operand, axis: Axis, key: Axis, is_summed: bool, draw: &Draw) {
    let keys = if draw.sticky("one window", 15) { Vec::new() } else { vec![(key, 1)] };
    let mut within = Within::new(axis, keys, Vec::new());
    within.walk_within = is_summed && draw.sticky("walk within", 40);
    input.within = Some(within);
}

/// The positions in a page: fewer than a leaf takes in one `step`, as many, more, or any small
/// number. A page holds whole lines of `line` positions.
pub(crate) fn page_size(step: u64, line: u64, draw: &mut Draw) -> u64 {
    let sizes = [1, step / 2, step / 2, step, step, 2 * step, 2 * step, 4 * step, 2, 3, 5];
    draw.pick(&sizes).max(1).next_multiple_of(line)
}

/// Draws where each window starts and ends, and gives the extent of a buffer that ends near the last.
pub(crate) fn fit_window(within: &mut Within, space: &Space, line: u64, draw: &mut Draw) -> u64 {
    let windows = within.keys.iter().map(|&(key, positions)| space[key].size.div_ceil(positions));
    let lines = (space[within.axis].size / line).max(1);
    let starts_late = draw.chance(50);
    within.from.clear();
    within.until.clear();
    for _ in 0..windows.product() {
        let from = if starts_late { draw.within(0..=lines + 1) } else { 0 };
        let any_length = draw.within(0..=lines);
        let until = if draw.chance(4) {
            // A window that ends before it starts is empty.
            from.saturating_sub(1)
        } else {
            from + draw.pick(&[0, 1, lines, lines, lines - 1, any_length, any_length])
        };
        within.from.push((from * line) as u32);
        within.until.push((until * line) as u32);
    }
    let last_end = within.until.iter().copied().max().map_or(0, u64::from);
    let surplus = draw.pick(&[0, 0, 1, 2, -1]) * line.cast_signed();
    last_end.saturating_add_signed(surplus).max(line)
}

/// Draws a table for sequences of `length` positions, and gives the pages in its pool.
pub(crate) fn fit_table(
    table: &mut PageTable,
    space: &Space,
    length: u64,
    page: u64,
    draw: &mut Draw,
) -> u64 {
    // A table that is not said to cover the space may stop short, and then reads as zero.
    let shortfall = if table.covering { 0 } else { -1 };
    let mut near = |needed: u64| {
        needed.saturating_add_signed(draw.pick(&[0, 0, 0, 0, 0, 0, 0, 1, 1, shortfall])).max(1)
    };
    let rows = near(space[table.sequence].size);
    table.columns = near(length.div_ceil(page));

    let listed = (rows * table.columns) as usize;
    let pool = listed as u32 + draw.pick(&[0, 0, 1, 3]);
    table.entries = (0..pool).collect();
    draw.shuffle(&mut table.entries);
    table.entries.truncate(listed);
    if draw.chance(30) {
        let shared = table.entries[draw.index(listed)];
        table.entries[draw.index(listed)] = shared;
    }
    if draw.chance(20) {
        table.entries[draw.index(listed)] = draw.pick(&[pool, pool + 1, u32::MAX]);
    }
    pool.into()
}
