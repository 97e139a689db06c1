//! The questions behind the features of packed, scaled and paged inputs.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Operand, PageTable};

pub(super) fn any_input(plan: &Plan, test: impl Fn(&Operand) -> bool) -> bool {
    plan.case().inputs().any(|(_, input)| test(input))
}

pub(super) fn any_scale(plan: &Plan, test: impl Fn(&Operand) -> bool) -> bool {
    any_input(plan, |input| input.scales.iter().any(&test))
}

/// Whether a table or a window moves a scale along with its values.
pub(super) fn moves_a_scale(input: &Operand) -> bool {
    let indexed = input.index.iter().map(|table| table.indexing.axis());
    let mut moved = indexed.chain(input.within.iter().map(|within| within.axis));
    moved.any(|axis| input.scales.iter().any(|scale| scale.spans(axis)))
}

/// Whether some pool's table passes `test`, which is also given the number of pages in the pool.
pub(super) fn any_pool(plan: &Plan, test: impl Fn(&PageTable, u64) -> bool) -> bool {
    any_input(plan, |input| {
        input.pages.as_ref().is_some_and(|table| test(table, extent_along(input, table.sequence)))
    })
}

/// Whether a leaf's step along some pool's positions compares with its page in this way.
pub(super) fn steps_by(plan: &Plan, ordering: Ordering) -> bool {
    any_input(plan, |input| {
        input.pages.as_ref().is_some_and(|table| {
            let page = extent_along(input, table.position);
            plan.partitioning.leaf[table.position].cmp(&page) == ordering
        })
    })
}

/// The different pages of a pool of `pages` that a table lists.
pub(super) fn listed_pages(table: &PageTable, pages: u64) -> u64 {
    let inside = table.entries.iter().filter(|&&entry| u64::from(entry) < pages);
    inside.collect::<BTreeSet<_>>().len() as u64
}

pub(super) fn entries_out_of_range(table: &PageTable, pages: u64) -> u64 {
    table.entries.iter().filter(|&&entry| u64::from(entry) >= pages).count() as u64
}

/// A buffer's extent along the dimension that is `axis` itself, or 0 if it has none.
fn extent_along(operand: &Operand, axis: Axis) -> u64 {
    let mut dims = operand.dims.iter().zip(operand.shape.iter().flatten());
    dims.find(|(map, _)| map.identity() == Some(axis)).map_or(0, |(_, &extent)| extent)
}
