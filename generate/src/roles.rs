//! Reaches each operand of a case, and lets each make choices of its own.

use tilecheck_interp::model::{Case, Operand, Role};

use crate::Draw;

/// A case's inputs, to change.
pub(crate) fn inputs_mut(case: &mut Case) -> impl Iterator<Item = &mut Operand> {
    std::iter::once(&mut case.lhs).chain(&mut case.rhs)
}

/// A sticky choice that each operand makes for itself.
pub(crate) fn sticky_for(draw: &Draw, role: Role, name: &str, percent: u64) -> bool {
    draw.sticky(&format!("{role} {name}"), percent)
}
