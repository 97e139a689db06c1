//! Renumbers or drops the axes of a case.

use tilecheck_interp::model::{Axis, Case, Indexing, Operand};

/// An axis's new number, or `None` to drop it.
type Numbering<'a> = &'a dyn Fn(Axis) -> Option<Axis>;

/// Gives each axis another number, or drops it, wherever operands and levels name it. The space
/// itself is the caller's to change.
pub(crate) fn renumber(case: &mut Case, new: Numbering) {
    let Case { lhs, rhs, out, levels, .. } = case;
    for operand in std::iter::once(lhs).chain(rhs).chain([out]) {
        renumber_operand(operand, new);
    }
    for chain in levels {
        chain.leaf.retain_mut(|(axis, _)| update(axis, new));
        chain.methods.retain_mut(|method| method.renumber(new));
    }
}

/// Renumbers one axis in place, and gives whether it stays.
fn update(axis: &mut Axis, new: Numbering) -> bool {
    let Some(number) = new(*axis) else { return false };
    *axis = number;
    true
}

fn renumber_operand(operand: &mut Operand, new: Numbering) {
    for dim in (0..operand.dims.len()).rev() {
        let terms = &mut operand.dims[dim].terms;
        let was_broadcast = terms.is_empty();
        terms.retain_mut(|term| update(&mut term.axis, new));
        if terms.is_empty() && !was_broadcast {
            remove_dimension(operand, dim);
        }
    }
    if let Some(axes) = &mut operand.axes {
        axes.retain_mut(|axis| update(axis, new));
    }
    if let Some(table) = &mut operand.index {
        table.keys.retain_mut(|(key, _)| update(key, new));
        if let Indexing::Coordinate(axis) | Indexing::Run(axis) = &mut table.indexing {
            update_needed(axis, new);
        }
    }
    if let Some(within) = &mut operand.within {
        within.keys.retain_mut(|(key, _)| update(key, new));
        update_needed(&mut within.axis, new);
    }
    if let Some(pages) = &mut operand.pages {
        update_needed(&mut pages.sequence, new);
        update_needed(&mut pages.position, new);
    }
    for extents in operand.stage_block.iter_mut().chain([&mut operand.stored_tiles]) {
        extents.retain_mut(|(axis, _)| update(axis, new));
    }
    for scale in &mut operand.scales {
        renumber_operand(scale, new);
    }
}

/// Renumbers an axis that a table cannot do without. Dropping it makes the case invalid.
fn update_needed(axis: &mut Axis, new: Numbering) {
    *axis = new(*axis).unwrap_or(Axis(u8::MAX));
}

fn remove_dimension(operand: &mut Operand, dim: usize) {
    operand.dims.remove(dim);
    for list in [&mut operand.shape, &mut operand.strides].into_iter().flatten() {
        if dim < list.len() {
            list.remove(dim);
        }
    }
}
