//! Collects edited copies of one case.

use tilecheck_interp::algebra;
use tilecheck_interp::model::{Axis, Case, Operand, Role, Space};

use crate::buffers::fit_split_dimensions;

pub(super) struct Edits<'a> {
    /// The case that each edit starts from.
    pub case: &'a Case,
    edited: Vec<Case>,
}

/// What becomes of the buffers when the space or a map shrinks.
#[derive(Clone, Copy, PartialEq)]
enum Buffers {
    /// They shrink to just fit.
    Fitted,
    Unchanged,
}

impl<'a> Edits<'a> {
    pub fn new(case: &'a Case) -> Self {
        Self { case, edited: Vec::new() }
    }

    pub fn into_cases(self) -> Vec<Case> {
        self.edited
    }

    pub fn add(&mut self, edit: impl FnOnce(&mut Case)) {
        let mut case = self.case.clone();
        edit(&mut case);
        self.edited.push(case);
    }

    /// Adds an edit of one operand.
    pub fn add_to_operand(&mut self, role: Role, edit: impl FnOnce(&mut Operand)) {
        self.add(|case| {
            if let Some(operand) = case.operand_mut(role) {
                edit(operand);
            }
        });
    }

    /// Adds an edit that changes what the buffers must hold, twice: with buffers that just fit,
    /// and with those that the case has.
    pub fn add_resizing(&mut self, edit: impl Fn(&mut Case)) {
        for buffers in [Buffers::Fitted, Buffers::Unchanged] {
            self.add(|case| {
                edit(case);
                let Case { space, lhs, rhs, out, .. } = case;
                for operand in std::iter::once(lhs).chain(rhs).chain([out]) {
                    refit(operand, space, buffers);
                }
            });
        }
    }
}

/// Edits every operand of a case.
pub(super) fn edit_operands(case: &mut Case, edit: impl Fn(&mut Operand)) {
    for &role in Role::ALL {
        if let Some(operand) = case.operand_mut(role) {
            edit(operand);
        }
    }
}

fn refit(operand: &mut Operand, space: &Space, buffers: Buffers) {
    fit_split_dimensions(operand, space);
    // An operand that is stored in tiles has no default shape.
    let is_tiled = algebra::tiling(operand).iter().any(|&dims| dims > 1);
    if buffers == Buffers::Fitted && operand.pages.is_some() {
        refit_pool(operand, space);
    } else if buffers == Buffers::Fitted && !is_tiled {
        operand.shape = None;
        operand.strides = None;
    }
    if let Some(table) = &mut operand.index {
        table.entries.truncate(entry_count(&table.keys, space));
    }
    if let Some(within) = &mut operand.within {
        let windows = entry_count(&within.keys, space);
        within.from.truncate(windows);
        within.until.truncate(windows);
    }
    for scale in &mut operand.scales {
        refit(scale, space, buffers);
    }
}

/// The entries of a table with these keys. A key that the space lacks has none.
fn entry_count(keys: &[(Axis, u64)], space: &Space) -> usize {
    let along = |&(key, positions): &(Axis, u64)| {
        space.extents.get(key.index()).map_or(0, |extent| extent.size.div_ceil(positions.max(1)))
    };
    keys.iter().map(along).fold(1, u64::saturating_mul) as usize
}

/// Drops the sequences that the space has lost, and fits the dimensions that are not paged.
fn refit_pool(operand: &mut Operand, space: &Space) {
    let (Some(table), Some(shape)) = (&mut operand.pages, &mut operand.shape) else { return };
    let rows = space.extents.get(table.sequence.index()).map_or(0, |extent| extent.size);
    table.entries.truncate(rows.saturating_mul(table.columns) as usize);
    for (map, extent) in operand.dims.iter().zip(shape) {
        if !map.axes().any(|axis| axis == table.sequence || axis == table.position) {
            *extent = algebra::smallest_extent(map, space);
        }
    }
    operand.strides = None;
}
