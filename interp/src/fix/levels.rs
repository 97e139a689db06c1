//! Edits of the chains of levels.

use super::edit::{Cost, Edits};
use crate::limits;
use crate::lint::Kind::{
    ExtraTerm, MissingTerm, NeverWritten, OutOfBounds, StageOverflow, StrayWrite,
};
use crate::model::{Axis, Call, Case, Method};
use crate::plan::Plan;
use crate::plan::level::{Count, Cut, Level, Scope};

pub(super) fn suggest(edits: &mut Edits) {
    let plan = edits.plan;
    for (depth, level) in plan.levels().iter().enumerate() {
        for cut in &level.cuts {
            match cut.count {
                Count::Stated(_) | Count::Distributed(_) => counts(edits, depth, cut),
                Count::Across(_) => idle_parts(edits, cut),
                Count::All => {}
            }
        }
        every_tile(edits, level);
    }
    let overhang_shows = edits.has(&[ExtraTerm, StrayWrite, OutOfBounds, StageOverflow]);
    if overhang_shows || edits.is_only_refused() {
        for &axis in plan.contracted.iter().chain(&plan.kept) {
            dividing_leaf(edits, axis);
        }
    }
    if edits.has(&[MissingTerm, ExtraTerm, NeverWritten]) {
        keys(edits);
    }
    removals(edits);
}

/// How many stated counts do not cover the box that they cut, once.
pub(super) fn miscounted(plan: &Plan) -> usize {
    let is_off = |level: &Level, cut: &Cut| cut.tiles != level.handed[cut.axis].div_ceil(cut.tile);
    plan.levels()
        .iter()
        .map(|level| level.cuts.iter().filter(|cut| is_off(level, cut)).count())
        .sum()
}

fn method(case: &mut Case, call: Call) -> Option<&mut Method> {
    case.levels.get_mut(call.chain)?.methods.get_mut(call.method?)
}

/// The count that a call states for `axis`, if it states one.
fn stated_count(method: &mut Method, axis: Axis) -> Option<&mut u64> {
    match method {
        Method::Walk(counts)
        | Method::Units(counts)
        | Method::Planes(counts)
        | Method::PlaneGroups(_, counts) => {
            counts.iter_mut().find(|(named, _)| *named == axis).map(|(_, count)| count)
        }
        Method::UnitsDistributed(_, count) => Some(count),
        Method::WalkEvery(_)
        | Method::PlanesAcross(..)
        | Method::Cubes(_)
        | Method::LaunchPlanes(..)
        | Method::LaunchUnits(..)
        | Method::Across(..)
        | Method::SharedBy(_)
        | Method::Ordered(_)
        | Method::FilledBy(_)
        | Method::Batches(_)
        | Method::Interleaved(_)
        | Method::Reversed(_) => None,
    }
}

fn recount(edits: &mut Edits, cost: Cost, cut: &Cut, count: u64) {
    let words = format!("take {count} tiles of {}, not {}", edits.plan.name(cut.axis), cut.tiles);
    edits.add(cost, words, |case| {
        if let Some(stated) = method(case, cut.call).and_then(|it| stated_count(it, cut.axis)) {
            *stated = count;
        }
    });
}

/// Other counts for a cut that states one.
fn counts(edits: &mut Edits, depth: usize, cut: &Cut) {
    let plan = edits.plan;
    let level = &plan.levels()[depth];
    // The count that covers the box, under the stated counts of the same chain above this one.
    let mut extent = level.handed[cut.axis];
    let mut tile = cut.tile;
    for above in plan.levels()[..depth].iter().rev() {
        let Some(outer) = above.cut(cut.axis) else { continue };
        if outer.call.chain != cut.call.chain
            || matches!(outer.count, Count::All | Count::Across(_))
        {
            break;
        }
        extent = above.handed[cut.axis];
        tile = tile.saturating_mul(outer.tiles);
    }
    let cost = if extent.is_multiple_of(tile) { Cost::Slip } else { Cost::Addition };
    recount(edits, cost, cut, extent.div_ceil(tile));

    if level.scope == Scope::Unit {
        recount(edits, Cost::Resize, cut, cut.tiles.next_power_of_two());
        recount(edits, Cost::Resize, cut, 1 << cut.tiles.ilog2());
    }
    if plan.partitioning.overhangs(cut.axis) || plan.tables().next().is_some() {
        recount(edits, Cost::Resize, cut, cut.tiles + 1);
        recount(edits, Cost::Resize, cut, (cut.tiles - 1).max(1));
    }
    if plan.contracted.contains(&cut.axis) && plan.slabs() > 1 {
        // This undoes a split: one instance takes the whole sum.
        let whole =
            if level.scope == Scope::Walk { plan.extents[cut.axis].div_ceil(cut.tile) } else { 1 };
        // A long walk that is one step short of the whole sum was not meant as a split.
        let is_one_short = cut.tiles >= 4 && whole == cut.tiles + 1;
        recount(edits, if is_one_short { Cost::Slip } else { Cost::Removal }, cut, whole);
    }
}

/// Takes away the parts of an `across` that have no tile.
fn idle_parts(edits: &mut Edits, cut: &Cut) {
    let name = edits.plan.name(cut.axis);
    let words = format!("split {name} {} ways, so that each part has a tile", cut.busy());
    edits.add(Cost::Slip, words, |case| {
        for method in &mut case.levels[cut.call.chain].methods {
            if let Method::Across(axis, parts) | Method::PlanesAcross(axis, parts) = method
                && (*axis, *parts) == (cut.axis, cut.instances)
            {
                *parts = cut.busy();
            }
        }
    });
}

/// Turns a level that counts its tiles into a walk through all of them.
fn every_tile(edits: &mut Edits, level: &Level) {
    let cost = match level.scope {
        _ if !level.cuts.iter().any(|cut| matches!(cut.count, Count::Stated(_))) => return,
        Scope::Walk => Cost::Replacement,
        Scope::Plane | Scope::Group(_) | Scope::Unit | Scope::Cube => Cost::Removal,
    };
    let walk = Method::WalkEvery(level.named.clone());
    let space = &edits.plan.case().space;
    let mut stated = edits.plan.stated().clone();
    let Some(now) = method(&mut stated, level.call) else { return };
    let words = format!("replace `{}` with `{}`", now.text(space), walk.text(space));
    *now = walk;
    edits.add(cost, words, |case| *case = stated);
}

fn resize_leaf(edits: &mut Edits, axis: Axis, size: u64, words: String) {
    edits.add(Cost::Resize, words, |case| {
        let mut leaves = case.levels.iter_mut().rev().flat_map(|chain| &mut chain.leaf);
        if let Some((_, tile)) = leaves.find(|(named, _)| *named == axis) {
            *tile = size;
        }
    });
}

/// The nearest leaf that divides an axis which now overhangs.
fn dividing_leaf(edits: &mut Edits, axis: Axis) {
    let plan = edits.plan;
    let Some(outer) = plan.levels().iter().find_map(|level| level.cut(axis)) else { return };
    if !plan.partitioning.overhangs(axis) {
        return;
    }
    let now = plan.partitioning.leaf[axis];
    let leaves_in_a_tile = (outer.tile / now).max(1);
    let divides =
        |size: &u64| plan.extents[axis].is_multiple_of(limits::product([*size, leaves_in_a_tile]));
    let sizes = (1..=now.saturating_mul(2).min(4096)).rev().filter(divides);
    if let Some(size) = sizes.min_by_key(|size| size.abs_diff(now)) {
        let words = format!("cut {} in leaves of {size}, which divides it", plan.name(axis));
        resize_leaf(edits, axis, size, words);
    }
}

/// A table is read once for each tile of its keys, so a tile must be the positions of one entry.
fn keys(edits: &mut Edits) {
    let plan = edits.plan;
    for (_, table) in plan.tables() {
        for &(key, positions) in &table.stated.keys {
            let Some(cut) = table.level.and_then(|level| plan.levels()[level].cut(key)) else {
                continue;
            };
            let leaves_in_a_tile = (cut.tile / plan.partitioning.leaf[key]).max(1);
            if positions.is_multiple_of(leaves_in_a_tile) {
                let size = positions / leaves_in_a_tile;
                let name = plan.name(key);
                let words = format!(
                    "cut {name} in leaves of {size}, so that a tile has one entry of the table"
                );
                resize_leaf(edits, key, size, words);
            }
        }
    }
}

/// Takes out a chain, or a call. A chain that cuts the first one's leaves again adds no design.
fn removals(edits: &mut Edits) {
    let stated = edits.plan.stated();
    for (index, chain) in stated.levels.iter().enumerate() {
        if index > 0 {
            let words = format!("remove the chain `{}`", chain.text(&stated.space));
            edits.add(Cost::Replacement, words, |case| drop(case.levels.remove(index)));
        }
        for (call, method) in chain.methods.iter().enumerate() {
            let words = format!("remove `.{}`", method.text(&stated.space));
            edits.add(Cost::Removal, words, |case| drop(case.levels[index].methods.remove(call)));
        }
    }
}
