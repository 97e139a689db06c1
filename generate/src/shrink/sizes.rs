//! Edits that make a case's numbers smaller: its extents, its levels and its maps.

use tilecheck_interp::model::{Axis, Case, Map, Method, Role};

use super::edits::Edits;
use crate::renumber::renumber;

/// Positive numbers below `number`, the smallest first. Failing need not be monotonic in a size, so
/// every small one is tried.
pub fn below(number: u64) -> impl Iterator<Item = u64> {
    let steps = [
        number / 2,
        number - number / 4,
        number.saturating_sub(number / 16 + 2),
        number.saturating_sub(1),
    ];
    let mut smaller: Vec<_> =
        (1..=4).chain(steps).filter(|each| (1..number).contains(each)).collect();
    smaller.sort_unstable();
    smaller.dedup();
    smaller.into_iter()
}

/// Drops each axis, and then shortens each.
pub(super) fn extents(edits: &mut Edits) {
    let space = &edits.case.space;
    for dropped in space.axes() {
        edits.add_resizing(|case| {
            case.space.extents.remove(dropped.index());
            renumber(case, &|axis| {
                (axis != dropped).then(|| Axis(axis.0 - u8::from(axis > dropped)))
            });
        });
    }
    for axis in space.axes() {
        for smaller in below(space[axis].size) {
            edits.add_resizing(|case| case.space[axis].size = smaller);
        }
    }
}

/// Drops each chain and each call, and lowers each count and each of the leaf's sizes.
pub(super) fn levels(edits: &mut Edits) {
    let chains = &edits.case.levels;
    for (index, chain) in chains.iter().enumerate() {
        if chains.len() > 1 {
            edits.add(|case| drop(case.levels.remove(index)));
        }
        for (call, method) in chain.methods.iter().enumerate() {
            edits.add(|case| drop(case.levels[index].methods.remove(call)));
            // If the call made a level above the ones that keys name, those have moved up.
            edits.add(|case| {
                case.levels[index].methods.remove(call);
                move_named_levels_up(case);
            });
            for (slot, count) in counts(&mut method.clone()).into_iter().enumerate() {
                for smaller in below(*count) {
                    edits
                        .add(|case| *counts(&mut case.levels[index].methods[call])[slot] = smaller);
                }
            }
        }
        for (slot, &(_, tile)) in chain.leaf.iter().enumerate() {
            for smaller in below(tile) {
                edits.add(|case| case.levels[index].leaf[slot].1 = smaller);
            }
        }
    }
}

fn move_named_levels_up(case: &mut Case) {
    let Case { kernel, lhs, rhs, .. } = case;
    let mut named: Vec<_> = kernel.accumulate_at.iter_mut().collect();
    named.extend(kernel.ranges.as_mut().map(|ranges| &mut ranges.level));
    for input in std::iter::once(lhs).chain(rhs) {
        named.extend(input.stage_at.iter_mut().chain(&mut input.restage_at));
        named.extend(input.scales.iter_mut().flat_map(|scale| &mut scale.stage_at));
    }
    for level in named {
        *level = level.saturating_sub(1);
    }
}

/// The counts in a call. A call that is not listed is still tried whole, and dropped whole.
fn counts(method: &mut Method) -> Vec<&mut u64> {
    match method {
        Method::Walk(counts)
        | Method::Units(counts)
        | Method::Planes(counts)
        | Method::PlaneGroups(_, counts) => counts.iter_mut().map(|(_, count)| count).collect(),
        Method::UnitsDistributed(_, count)
        | Method::PlanesAcross(_, count)
        | Method::Across(_, count)
        | Method::SharedBy(count) => vec![count],
        Method::LaunchUnits(_, units, planes) => vec![units, planes],
        Method::LaunchPlanes(_, order) => {
            order.block.iter_mut().map(|(_, tiles)| tiles).chain(&mut order.cubes_of).collect()
        }
        _ => Vec::new(),
    }
}

/// Simplifies each window's map, and shortens each dimension of each buffer.
pub(super) fn maps(edits: &mut Edits) {
    for (role, operand) in edits.case.operands() {
        edits.add_to_operand(role, |operand| {
            operand.shape = None;
            operand.strides = None;
        });
        for (dim, map) in operand.dims.iter().enumerate() {
            if map.identity().is_none() && !map.disjoint {
                for simpler in simpler_maps(map) {
                    replace_map(edits, role, dim, &simpler);
                }
            }
            let Some(shape) = &operand.shape else { continue };
            for smaller in below(shape[dim]) {
                let mut shape = shape.clone();
                shape[dim] = smaller;
                edits.add_to_operand(role, |operand| operand.shape = Some(shape));
            }
        }
    }
}

fn replace_map(edits: &mut Edits, role: Role, dim: usize, map: &Map) {
    edits.add_resizing(|case| {
        if let Some(operand) = case.operand_mut(role) {
            operand.dims[dim] = map.clone();
        }
    });
}

/// A map with one thing dropped, made static or made smaller.
fn simpler_maps(map: &Map) -> Vec<Map> {
    let mut maps = Vec::new();
    let mut add = |edit: &dyn Fn(&mut Map)| {
        let mut simpler = map.clone();
        edit(&mut simpler);
        maps.push(simpler);
    };
    add(&|map| map.divisor = None);
    add(&|map| map.offset.dynamic = false);
    add(&|map| {
        for term in &mut map.terms {
            term.scale.max = None;
        }
    });
    add(&|map| {
        if let Some(divisor) = &mut map.divisor {
            divisor.min = None;
        }
    });
    add(&|map| map.offset.value = 0);
    for smaller in below(map.offset.value.unsigned_abs()) {
        add(&|map| map.offset.value = map.offset.value.signum() * smaller.cast_signed());
    }
    for smaller in below(map.divides_by()) {
        add(&|map| {
            if let Some(divisor) = &mut map.divisor {
                divisor.value = smaller;
            }
        });
    }
    for (slot, term) in map.terms.iter().enumerate() {
        for smaller in below(term.scale.value) {
            add(&|map| map.terms[slot].scale.value = smaller);
        }
    }
    maps
}
