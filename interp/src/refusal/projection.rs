//! What the DSL refuses of a projection by itself.

use super::Refusal;
use crate::algebra::{identity, is_disjoint};
use crate::model::{Axis, Map};

/// `Projection::validate`, for lines of `width` (layout/projection/base.rs:351).
pub fn validate(dims: &[Map], axes: &[Axis], width: u32) -> Result<(), Refusal> {
    if dims.iter().all(|map| identity(map).is_some()) {
        return Ok(());
    }
    let (Some(last), Some(&innermost)) = (dims.last(), axes.last()) else {
        return Err(Refusal::NoCoordinate);
    };
    let lined = if is_disjoint(last) { last.axes().last() } else { identity(last) };
    if width > 1 && lined != Some(innermost) {
        return Err(Refusal::GatherInnermostNotInLines);
    }
    let holders = |axis: Axis| dims.iter().filter(|map| map.axes().any(|own| own == axis)).count();
    if axes.iter().any(|&axis| holders(axis) > 1) {
        return Err(Refusal::GatherAxisAddressedTwice);
    }
    Ok(())
}
