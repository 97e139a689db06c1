//! Splits a box of points into parts in which every point is masked, clamped or read alike.

use smallvec::{SmallVec, smallvec};

use crate::limits::{Budget, TooLarge};
use crate::model::Axis;
use crate::plan::layout::Coordinate;
use crate::plan::table::Entry;
use crate::plan::{Entries, Plan};
use crate::point::{Cuboid, Point};

/// Gives `visit` one point of each part of `region` over which no access changes sides of its
/// buffer: neither the output's, nor an input's under the definition's entries or any of `entries`.
pub(super) fn representatives(
    plan: &Plan,
    region: &Cuboid,
    entries: &[Entries],
    budget: &mut Budget,
    visit: &mut impl FnMut(&Point),
) -> Result<(), TooLarge> {
    // A slanted edge is cut off a slab at a time, which is too deep for recursion.
    let mut waiting: SmallVec<[Cuboid; 4]> = smallvec![*region];
    while let Some(mut region) = waiting.pop() {
        budget.spend(1)?;
        let Some((axis, middle)) = cut(plan, &region, entries) else {
            visit(&region.first);
            continue;
        };
        let mut high = region;
        high.first[axis] = middle;
        region.last[axis] = middle - 1;
        waiting.extend([high, region]);
    }
    Ok(())
}

/// Where to cut a region that is not uniform.
fn cut(plan: &Plan, region: &Cuboid, entries: &[Entries]) -> Option<(Axis, u64)> {
    for &(key, positions) in plan.tables().flat_map(|(_, table)| &table.stated.keys) {
        let first = region.first[key] / positions;
        let last = region.last[key] / positions;
        if first < last {
            return Some((key, (first + last).div_ceil(2) * positions));
        }
    }
    for (input, layout) in plan.layouts().enumerate() {
        for coordinate in layout.with_scales().flat_map(|buffer| &buffer.coordinates) {
            let found = match &layout.table {
                Some(table) if coordinate.indexing.is_some() => {
                    let used = entries.iter().map(|entries| entries[input]);
                    used.chain([table.defined(&region.first)])
                        .find_map(|entry| straddle(coordinate, region, entry))
                }
                _ => straddle(coordinate, region, Entry::default()),
            };
            if found.is_some() {
                return found;
            }
        }
    }
    None
}

/// Where to cut a region that a coordinate is partly inside of. Along the axis that moves the
/// coordinate most, the cut takes off the longest slab that is all on one side.
fn straddle(coordinate: &Coordinate, region: &Cuboid, entry: Entry) -> Option<(Axis, u64)> {
    let side = |point: &Point| coordinate.side(point, entry);
    let low = side(&region.first);
    if low == side(&region.last) {
        return None;
    }
    let length = |axis: Axis| region.last[axis] - region.first[axis];
    let axis =
        coordinate.map.terms.iter().max_by_key(|term| term.scale.value * length(term.axis))?.axis;
    // The first position at which a corner, moved along the axis, leaves the first corner's side.
    let leaves = |mut corner: Point| {
        let mut from = region.first[axis];
        let mut to = region.last[axis] + 1;
        while from < to {
            corner[axis] = from.midpoint(to);
            if side(&corner) == low { from = corner[axis] + 1 } else { to = corner[axis] }
        }
        from
    };
    let candidates = [
        leaves(region.last),
        leaves(region.first),
        region.first[axis].midpoint(region.last[axis]) + 1,
    ];
    let inside = |middle: &u64| (region.first[axis] + 1..=region.last[axis]).contains(middle);
    candidates.into_iter().find(inside).map(|middle| (axis, middle))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_slanted_edge_is_split_without_overflowing_the_stack() {
        let text = "format = 1\nop = 'sum'\nspace = 'a=50000, b=50000'\nout = { dims = [] }\n\
                    lhs = { dims = ['a + b'], shape = [50000], boundary = 'zero' }";
        let plan = Plan::new(&text.parse().unwrap()).unwrap();
        let mut budget = Budget::new("the parts", 1 << 20);
        let mut parts = 0;
        representatives(&plan, &plan.points(), &[], &mut budget, &mut |_| parts += 1).unwrap();
        assert!(parts >= 50_000, "{parts}");
    }
}
