//! Renumbers or drops the axes of a case.

use tilecheck_interp::model::{Axis, Case, Method};

/// Gives each axis another number, or drops it from wherever it is named.
pub(crate) fn renumber(case: &mut Case, new: &dyn Fn(Axis) -> Option<Axis>) {
    let keep = |axis: &mut Axis| new(*axis).map(|number| *axis = number).is_some();
    let counts = |counts: &mut Vec<(Axis, u64)>| counts.retain_mut(|(axis, _)| keep(axis));
    for operand in
        [Some(&mut case.lhs), case.rhs.as_mut(), Some(&mut case.out)].into_iter().flatten()
    {
        let mut dim = 0;
        operand.dims.retain_mut(|map| {
            let named = !map.terms.is_empty();
            map.terms.retain_mut(|term| keep(&mut term.axis));
            let stays = !named || !map.terms.is_empty();
            if stays {
                dim += 1;
            } else {
                [&mut operand.shape, &mut operand.strides]
                    .into_iter()
                    .flatten()
                    .filter(|list| dim < list.len())
                    .for_each(|list| _ = list.remove(dim));
            }
            stays
        });
        operand.axes.iter_mut().for_each(|axes| axes.retain_mut(keep));
        if let Some(table) = &mut operand.index {
            use tilecheck_interp::model::Indexing::{Coordinate, Run};
            counts(&mut table.keys);
            let placed = new(table.indexing.axis());
            table.indexing = if let Run(_) = table.indexing { Run } else { Coordinate }(
                placed.unwrap_or(Axis(u8::MAX)),
            );
        }
    }
    for chain in &mut case.levels {
        counts(&mut chain.leaf);
        chain.methods.retain_mut(|method| {
            match method {
                Method::Walk(list)
                | Method::Units(list)
                | Method::Planes(list)
                | Method::PlaneGroups(_, list) => counts(list),
                Method::WalkEvery(axes)
                | Method::Cubes(axes)
                | Method::Batches(axes)
                | Method::LaunchUnits(axes, ..) => axes.retain_mut(keep),
                Method::LaunchPlanes(axes, order) => {
                    axes.retain_mut(keep);
                    counts(&mut order.block);
                }
                Method::UnitsDistributed(axis, _)
                | Method::PlanesAcross(axis, _)
                | Method::Across(axis, _)
                | Method::Interleaved(axis)
                | Method::Reversed(axis) => return keep(axis),
                _ => {}
            }
            true
        });
    }
}
