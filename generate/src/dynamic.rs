//! The numbers that a kernel is passed at launch: which they are, and their values at each launch.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Boundary, Case, Map};
use tilecheck_interp::plan::level::{Count, Cut};
use tilecheck_interp::point::Point;

use crate::Draw;

/// The terms that a case is grown toward, when its kernel leaves a choice.
const TERMS: u64 = 6_000;

/// How many times more terms a case on tensor cores may have, since its leaves are that much larger.
pub(crate) fn size_factor(plan: &Plan) -> u64 {
    if plan.has_fragments() { 16 } else { 1 }
}

/// A number that can be passed at launch. A `dim` is a dimension of the lhs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Parameter {
    Extent(Axis),
    /// A term's coefficient, which may then pass its present value by `headroom`.
    Scale {
        dim: usize,
        term: usize,
        headroom: u64,
    },
    Offset {
        dim: usize,
    },
    Divisor {
        dim: usize,
        min: u64,
    },
}

impl Parameter {
    pub(crate) fn make_dynamic(self, case: &mut Case) {
        match self {
            Self::Extent(axis) => case.space[axis].dynamic = true,
            Self::Scale { dim, term, headroom } => {
                let scale = &mut case.lhs.dims[dim].terms[term].scale;
                scale.max = Some(scale.value + headroom);
            }
            Self::Offset { dim } => case.lhs.dims[dim].offset.dynamic = true,
            Self::Divisor { dim, min } => {
                if let Some(divisor) = &mut case.lhs.dims[dim].divisor {
                    divisor.min = Some(min);
                }
            }
        }
    }
}

fn outermost_cut(plan: &Plan, axis: Axis) -> Option<&Cut> {
    plan.levels().iter().find_map(|level| level.cut(axis))
}

/// Most of the numbers that a kernel could be passed. The DSL may still refuse some.
pub(crate) fn parameters(plan: &Plan, draw: &mut Draw) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    let case = plan.case();
    for axis in case.space.axes() {
        let follows_extent = |cut: &Cut| matches!(cut.count, Count::All | Count::Across(_));
        if draw.chance(90) && outermost_cut(plan, axis).is_some_and(follows_extent) {
            parameters.push(Parameter::Extent(axis));
        }
    }
    for (dim, map) in case.lhs.dims.iter().enumerate().filter(|(_, map)| map.is_windowed()) {
        for term in 0..map.terms.len() {
            if draw.chance(65) {
                let headroom = (term + dim) as u64 % 3 + 1;
                parameters.push(Parameter::Scale { dim, term, headroom });
            }
        }
        if draw.chance(70) {
            parameters.push(Parameter::Offset { dim });
        }
        if draw.chance(70) {
            parameters.push(Parameter::Divisor { dim, min: draw.within(1..=map.divides_by()) });
        }
    }
    parameters
}

/// Draws each dynamic number of `case` again. `plan` is that of its kernel's first launch.
pub(crate) fn vary(case: &mut Case, plan: &Plan, grain: &Point, draw: &mut Draw) {
    vary_extents(case, plan, grain, draw);
    let unchecked = case.lhs.boundary == Some(Boundary::Unchecked);
    for map in &mut case.lhs.dims {
        vary_map(map, unchecked, draw);
    }
}

/// An axis overhangs if it did in `plan`, so that the launcher derives the same boundaries and the
/// compiled kernel is used again.
fn vary_extents(case: &mut Case, plan: &Plan, grain: &Point, draw: &mut Draw) {
    let mut axes: Vec<_> = case.space.axes().filter(|&axis| case.space[axis].dynamic).collect();
    draw.shuffle(&mut axes);
    // The case starts with one tile along each dynamic axis, and is grown one axis at a time.
    let mut smallest = plan.hull();
    for &axis in &axes {
        smallest[axis] = outermost_cut(plan, axis).map_or(1, |cut| cut.tile);
    }
    let mut terms = smallest.volume(&plan.kept) * smallest.volume(&plan.contracted);
    for axis in axes {
        let Some(cut) = outermost_cut(plan, axis) else { continue };
        let always_allowed = if plan.contracted.contains(&axis) { 3 } else { 1 };
        let most = (TERMS * size_factor(plan) / terms).max(always_allowed);
        let tiles = tile_count(cut, draw).clamp(1, most);
        terms *= tiles;
        case.space[axis].size = if plan.extents[axis].is_multiple_of(cut.tile) {
            tiles * cut.tile
        } else {
            let lines = (cut.tile / grain[axis]).max(1);
            draw.ragged(lines, tiles) * grain[axis]
        };
    }
}

/// A number of tiles: small, or near the number of instances that share them.
fn tile_count(cut: &Cut, draw: &mut Draw) -> u64 {
    let parts = if let Count::Across(parts) = cut.count { parts } else { 3 };
    let any = draw.within(1..=12);
    draw.pick(&[1, 2, 2, 3, 4, 5, any, any, parts - 1, parts, parts + 1])
}

fn vary_map(map: &mut Map, unchecked: bool, draw: &mut Draw) {
    for term in &mut map.terms {
        if let Some(max) = term.scale.max {
            term.scale.value = draw.within(1..=max);
        }
    }
    if map.offset.dynamic {
        map.offset.value = if unchecked {
            draw.pick(&[0, 1, 2])
        } else {
            draw.pick(&[0, -1, -1, -2, -2, -3, -4, -6, -11, 1, 3])
        };
    }
    if let Some(divisor) = &mut map.divisor
        && let Some(min) = divisor.min
    {
        divisor.value = min + draw.within(0..=5);
    }
}
