//! Edits that take the packing, the scales and the tables off an input.

use tilecheck_interp::model::{Field, Operand, Role, TableBy};

use super::edits::Edits;
use super::features::OPERAND_EDITS;

/// Stores an operand's values plainly.
fn unpack(operand: &mut Operand) {
    operand.packed = None;
    operand.codebook = None;
    operand.values = None;
}

/// Reads a pool, and its scales, as plain buffers.
fn drop_pages(operand: &mut Operand) {
    if operand.pages.take().is_some() {
        operand.shape = None;
        operand.strides = None;
    }
    operand.scales.iter_mut().for_each(drop_pages);
}

/// Takes a storage-tiled operand back to one dimension for each axis.
fn drop_stored_tiles(operand: &mut Operand) {
    let Some(&(_, run)) = operand.stored_tiles.first() else { return };
    operand.dims.truncate(operand.dims.len().saturating_sub(operand.stored_tiles.len()));
    operand.stored_tiles.clear();
    operand.width = operand.width.min(run.try_into().unwrap_or(u32::MAX));
    operand.shape = None;
    operand.strides = None;
}

const INPUT_EDITS: [fn(&mut Operand); 12] = [
    |input| input.scales.clear(),
    unpack,
    drop_pages,
    drop_stored_tiles,
    |input| input.within = None,
    |input| input.codebook = None,
    |input| input.stage_type = None,
    // A whole word needs no lines, so the other operands can then lose theirs.
    |input| {
        if input.packed.is_some() {
            unpack(input);
            input.packed = Some(Field::F32);
            input.width = 1;
        }
    },
    |input| {
        if let Some(table) = &mut input.index {
            table.by = TableBy::Operand;
        }
    },
    |input| {
        if let Some(within) = &mut input.within {
            within.walk_within = false;
        }
    },
    |input| {
        if let Some(within) = &mut input.within {
            within.from.fill(0);
        }
    },
    |input| {
        let pages_of_scales = input.scales.iter_mut().map(|scale| &mut scale.pages);
        for table in pages_of_scales.chain([&mut input.pages]).flatten() {
            table.covering = false;
        }
    },
];

/// Drops one thing at a time from each input, and from each level of its scales.
pub(super) fn drop_each(edits: &mut Edits) {
    for (role, input) in edits.case.inputs() {
        for edit in INPUT_EDITS {
            edits.add_to_operand(role, edit);
        }
        for level in 0..input.scales.len() {
            simplify_scale(edits, role, level, &input.scales[level]);
        }
    }
}

fn simplify_scale(edits: &mut Edits, role: Role, level: usize, scale: &Operand) {
    edits.add_to_operand(role, |input| drop(input.scales.remove(level)));
    let others: [fn(&mut Operand); 3] =
        [unpack, |scale| scale.ty = None, |scale| scale.shape = None];
    for edit in OPERAND_EDITS.into_iter().chain(others) {
        edits.add_to_operand(role, |input| edit(&mut input.scales[level]));
    }
    for dim in 0..scale.dims.len() {
        edits.add_to_operand(role, |input| {
            let scale = &mut input.scales[level];
            scale.dims.remove(dim);
            scale.axes = None;
            scale.shape = None;
            scale.strides = None;
            scale.values = None;
        });
    }
}
