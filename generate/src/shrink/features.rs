//! Edits that take features out of a case.

use tilecheck_interp::model::{
    Accumulator, Bind, Case, Combine, Delivery, Field, Kernel, Map, Operand, Prefetch, ScaleAt,
    StageLayout,
};

use super::edits::{Edits, edit_operands};

fn drop_stage_layout(operand: &mut Operand) {
    operand.stage_layout = StageLayout::default();
    operand.stage_block = None;
}

fn drop_lines(operand: &mut Operand) {
    operand.width = operand.packed.map_or(1, Field::per_word);
}

fn drop_strides(operand: &mut Operand) {
    operand.strides = None;
}

fn drop_type(operand: &mut Operand) {
    operand.ty = None;
    operand.stage_type = None;
    operand.values = None;
}

/// Gives an operand one bare dimension for each of its axes.
fn drop_projection(operand: &mut Operand) {
    operand.dims = operand.logical_axes().into_iter().map(Map::of).collect();
    operand.axes = None;
    operand.stored_tiles.clear();
    operand.shape = None;
    operand.strides = None;
}

/// Each drops one feature of an operand, and is tried on all operands and then on each.
pub(super) const OPERAND_EDITS: [fn(&mut Operand); 13] = [
    Operand::remove_stage,
    drop_stage_layout,
    |operand| operand.stage_block = None,
    |operand| operand.restage_at.clear(),
    |operand| operand.prefetch = Prefetch::default(),
    |operand| operand.delivery = Delivery::default(),
    drop_lines,
    drop_strides,
    |operand| operand.bind = Bind::default(),
    |operand| operand.boundary = None,
    |operand| operand.stage_width = None,
    |operand| operand.stage = operand.stage.min(1),
    |operand| operand.axes = None,
];

/// Drops many features at once. A plain kernel compiles fast, which speeds every later try.
pub(super) fn drop_many(edits: &mut Edits) {
    let make_plain = |case: &mut Case| {
        case.kernel = Kernel::default();
        case.out.scale = None;
        for edit in [drop_type, Operand::remove_stage, drop_lines, drop_strides] {
            edit_operands(case, edit);
        }
    };
    edits.add(|case| {
        make_plain(case);
        case.levels.clear();
    });
    let original = &edits.case.kernel;
    edits.add(|case| {
        make_plain(case);
        case.kernel.accumulator = original.accumulator;
        case.kernel.combine = original.combine;
    });
}

/// Drops one feature at a time.
pub(super) fn drop_each(edits: &mut Edits) {
    edits.add(|case| case.kernel = Kernel::default());
    edits.add(|case| case.out.values = None);
    edits.add(|case| case.out.scale = None);
    edits.add(|case| case.kernel.copy = Default::default());
    edits.add(|case| case.kernel.drain = Default::default());
    edits.add(|case| case.kernel.scale_at = ScaleAt::default());
    edits.add(|case| case.kernel.ranges = None);
    edits.add(|case| case.kernel.block = Default::default());
    edits.add(|case| case.kernel.lanes = None);
    edits.add(|case| case.kernel.verb = None);
    edits.add(|case| case.kernel.accumulate_at = None);
    edits.add(|case| case.kernel.combine = Combine::Store);
    edits.add(|case| {
        case.kernel.accumulator = Accumulator::Memory;
        case.kernel.accumulate_in = None;
    });
    edits.add(|case| {
        case.kernel.accumulate_in = None;
        edit_operands(case, drop_type);
    });

    let roles: Vec<_> = edits.case.operands().map(|(role, _)| role).collect();
    for edit in OPERAND_EDITS {
        edits.add(|case| edit_operands(case, edit));
        for &role in &roles {
            edits.add_to_operand(role, edit);
        }
    }
    for role in roles {
        edits.add_to_operand(role, drop_projection);
        edits.add_to_operand(role, |operand| {
            if let Some(table) = &mut operand.index {
                table.walk_within = false;
            }
        });
        edits.add_to_operand(role, |operand| operand.index = None);
    }
}
