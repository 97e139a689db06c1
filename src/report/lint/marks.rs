//! Marks the parts of a case file that cause a fault. Several kinds of fault share each cause.

use tilecheck_interp::model::{Axis, Boundary, Call, KernelKey, OperandKey, Place};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::level::{Count, Cut, Scope};

use super::witness::Witness;
use crate::report::note::Note;

/// How far a cut's tiles reach.
fn covered(cut: &Cut) -> u64 {
    cut.tiles.saturating_mul(cut.tile)
}

/// Marks whatever stops short of covering the space along `axes`.
pub fn uncovered(note: &mut Note, witness: Witness, axes: &[Axis]) {
    let plan = witness.plan;
    for (cut, handed) in axes.iter().flat_map(|&axis| witness.cuts(axis)) {
        if covered(cut) < handed {
            let Cut { tiles, tile, axis, .. } = *cut;
            let covered = covered(cut);
            note.label(cut.place(), format!("{tiles} tiles of {tile} cover {covered} of {handed}"));
            extent(note, witness, axis);
        }
    }
    let lanes = plan.partitioning.lanes;
    if let Some((_, units)) = plan.partitioning.level_of(Scope::Unit)
        && units.launch_wide.is_none()
        && units.instances() > lanes
    {
        note.label(Place::KernelKey(KernelKey::Lanes), format!("a plane has {lanes} units"));
        note.label(units.place(), format!("this needs {}", units.instances()));
    }
    if plan.case().kernel.ranges.is_some() {
        note.label(Place::KernelKey(KernelKey::Ranges), "only these steps are taken");
    }
    if note.labels.is_empty() {
        note.label(Place::Levels, "");
    }
}

fn extent(note: &mut Note, Witness { plan, .. }: Witness, axis: Axis) {
    note.label(Place::Extent(axis), format!("{} ends at {}", plan.name(axis), plan.extents[axis]));
}

/// Marks the operands that the kernel reads otherwise than the definition does.
pub fn misread(note: &mut Note, witness: Witness) {
    let is_replaced = |coordinate: &Coordinate| {
        coordinate.compiled != coordinate.stated && coordinate.compiled != Boundary::Unchecked
    };
    for input in witness.plan.inputs.iter().flat_map(Layout::with_scales) {
        let mut mark = |key, text| note.label(input.own(Place::OperandKey(input.role, key)), text);
        if input.coordinates.iter().any(is_replaced) {
            mark(OperandKey::Boundary, "the launcher does not keep this on every dimension");
        } else if let Some(table) = &input.table {
            let why = "the kernel reads one entry for each tile of the first level that cuts a key";
            mark(if table.starts.is_some() { OperandKey::Within } else { OperandKey::Index }, why);
        } else if input.stage.is_some() {
            mark(OperandKey::Stage, "a stage holds 0 for padding, and is read unmasked");
        }
    }
}

/// Marks the tile that holds the witness past the end of the space, and says whether there is one.
pub fn overhang(note: &mut Note, witness: Witness) -> bool {
    let plan = witness.plan;
    let point = witness.point();
    let Some(axis) = plan.case().space.axes().find(|&axis| point[axis] >= plan.extents[axis])
    else {
        return false;
    };
    let cuts: Vec<_> = witness.cuts(axis).collect();
    let ragged = cuts.iter().position(|&(cut, handed)| covered(cut) > handed).unwrap_or(0);
    if let Some(&(cut, _)) = cuts.get(ragged) {
        // The innermost cut that takes every tile has its size from the leaf, so that is marked.
        let place = if cut.count == Count::All && ragged + 1 == cuts.len() {
            Place::Call(Call { method: None, ..cut.call }, Some(axis))
        } else {
            cut.place()
        };
        let tile = point[axis] / cut.tile;
        let positions = tile * cut.tile..(tile + 1) * cut.tile;
        note.label(place, format!("tile {tile} covers {} = {positions:?}", plan.name(axis)));
    }
    extent(note, witness, axis);
    true
}

/// Marks the cuts along `axes` that pass the end of the tile above them.
pub fn nesting(note: &mut Note, witness: Witness, axes: &[Axis]) {
    for (cut, handed) in axes.iter().flat_map(|&axis| witness.cuts(axis).skip(1)) {
        if covered(cut) > handed {
            let Cut { tiles, tile, .. } = *cut;
            let covered = covered(cut);
            let text = format!("{tiles} tiles of {tile} cover {covered}, in a tile of {handed}");
            note.label(cut.place(), text);
        }
    }
}
