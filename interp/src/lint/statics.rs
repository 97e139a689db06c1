//! The faults that show without running the schedule.

use std::collections::HashMap;

use super::diagnosis::{Detail, Diagnosis, Found, Kind};
use crate::algebra;
use crate::limits::{self, TooLarge};
use crate::model::{Op, OperandKey, Place};
use crate::plan::layout::Rule;
use crate::plan::level::Scope;
use crate::plan::{Plan, UnitShare};
use crate::point::{Cuboid, Point};

const U32: u64 = u32::MAX as u64;

pub(super) fn check(plan: &Plan, found: &mut Found) {
    let mut fits = |what, value, limit, place| {
        if value > limit {
            found.add(Diagnosis::new(
                Kind::IndexOverflow,
                Detail::Overflow { what, value, limit, place },
            ));
        }
    };
    let last = Cuboid::new(Point::default(), &plan.hull()).last;
    for layout in plan.layouts() {
        for coordinate in &layout.coordinates {
            let (offset, place) =
                (coordinate.map.offset, Place::Dim(layout.role, coordinate.dims[0]));
            // A coordinate that may be negative is held in an i32.
            let limit = if offset.dynamic || offset.value < 0 { i32::MAX as u64 } else { U32 };
            fits("a coordinate", coordinate.numerator(&last).max(0).cast_unsigned(), limit, place);
            fits("an offset", offset.value.unsigned_abs(), i32::MAX as u64, place);
            fits("a divisor", coordinate.map.divides_by(), U32, place);
            fits(
                "an extent",
                coordinate.size,
                U32,
                Place::OperandKey(layout.role, OperandKey::Shape),
            );
        }
        fits("an address", layout.address(layout.cells() - 1), U32, Place::Operand(layout.role));
    }
    plan.case()
        .space
        .axes()
        .for_each(|axis| fits("a position", last[axis], U32, Place::Extent(axis)));
    for (depth, level) in plan.levels().iter().enumerate() {
        fits("the number of tiles", level.regions(), U32, level.place());
        if let Some(shares) = level.shared_by {
            let steps = level.regions() * plan.levels()[depth + 1].steps();
            fits(
                "the number of shared steps",
                steps.saturating_add(shares - 1),
                U32,
                level.place(),
            );
        }
    }
    fits("the number of cubes", limits::product(plan.partitioning.cubes), U32, Place::Levels);

    for (role, operand) in plan.case().operands() {
        for (dim, map) in
            operand.dims.iter().enumerate().filter(|(_, map)| algebra::is_disjoint(map))
        {
            if let Some((axis, radix)) =
                algebra::misplaced_radix(map, |axis| plan.case().space[axis].size)
            {
                found.add(Diagnosis::new(
                    Kind::FalseDisjoint,
                    Detail::Radix { place: Place::Dim(role, dim), axis, radix },
                ));
            }
        }
    }
    if let Some(ranges) = &plan.case().kernel.ranges {
        let steps = plan.levels()[ranges.level].regions();
        let ends = ranges
            .windows
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(first, count)| first + count);
        if let Some(end) = ends.max().filter(|&end| end > steps) {
            found.add(Diagnosis::new(Kind::RangeOverrun, Detail::Range { end, steps }));
        }
    }
    if folds_across_planes(plan) {
        found.add(Diagnosis::new(Kind::PlaneMismatch, Detail::None));
    }
}

/// Whether the units that fold a cell together, or that share a plane's stage, are not those of
/// one hardware plane.
pub fn folds_across_planes(plan: &Plan) -> bool {
    let (lanes, plane) = (plan.partitioning.lanes, u64::from(plan.profile.plane));
    let units = plan.partitioning.level_of(Scope::Unit).map_or(1, |(_, level)| level.instances());
    let straddles =
        lanes > plane || !plane.is_multiple_of(lanes) && lanes * plan.partitioning.planes > plane;
    match plan.unit_share {
        _ if straddles && plan.inputs.iter().any(|input| plan.is_staged_by_a_plane(input)) => true,
        _ if plan.has_fragments() => {
            lanes != plane || plan.partitioning.level_of(Scope::Unit).is_some()
        }
        UnitShare::Plane => lanes > plane || lanes < plane && plan.partitioning.planes > 1,
        UnitShare::Group => {
            units > plane || !lanes.is_multiple_of(units) && plan.partitioning.planes > 1
        }
        UnitShare::Repeated | UnitShare::Whole => false,
    }
}

/// Whether units that repeat each other all read and then write the same cells. `reduce_axis`
/// does so too, since it stores the identity and then accumulates.
pub fn repeats_in_place(plan: &Plan) -> bool {
    let (op, combine) = (plan.case().op, plan.case().kernel.combine);
    let replaces = !matches!(combine, crate::model::Combine::Atomic | crate::model::Combine::Relay);
    let resets = op.is_reduction() && plan.promoted_at.is_none() && replaces;
    let repeats = plan.unit_share == UnitShare::Repeated && plan.partitioning.lanes > 1;
    repeats && op != Op::Copy && !plan.has_fragments() && (plan.adds_in_place() || resets)
}

/// Two points of the space whose cells of the output share an address.
pub fn aliased(plan: &Plan) -> Result<Option<[Point; 2]>, TooLarge> {
    let out = &plan.out;
    let extent = |axis| plan.extents[axis];
    let spread = |each: &crate::plan::layout::Coordinate| {
        let (shape, steps): (Vec<_>, Vec<_>) =
            each.map.terms.iter().map(|t| (extent(t.axis), t.scale.value)).unzip();
        each.map.divisor.is_none() && algebra::strides_nest(&shape, &steps)
    };
    let addressed = |&axis| {
        extent(axis) == 1 || out.coordinates.iter().any(|each| each.map.axes().any(|a| a == axis))
    };
    if !out.may_alias() && out.coordinates.iter().all(spread) && plan.kept.iter().all(addressed) {
        return Ok(None);
    }
    // Aliases are periodic, so a corner of the space shows one if it is large enough.
    let mut corner = plan.extents;
    while corner.volume(&plan.kept) > 1 << 19 {
        let longest = plan.kept.iter().copied().max_by_key(|&axis| corner[axis]);
        longest.into_iter().for_each(|axis| corner[axis] = corner[axis].div_ceil(2));
    }
    let mut seen = HashMap::new();
    let mut index = 0..;
    let pair = Cuboid::new(Point::default(), &corner).try_each(&plan.kept, |point| {
        let (index, cell) = (
            index.next().unwrap_or(0),
            out.access(point, Default::default(), Rule::Definition).cell(),
        );
        match cell.and_then(|cell| seen.insert(out.address(cell), index)) {
            Some(other) => {
                Err(Box::new([Point::default().stepped(&plan.kept, &corner, other), *point]))
            }
            None => Ok(()),
        }
    });
    if pair.is_ok() {
        limits::within(
            "the cells that are searched for an alias",
            plan.extents.volume(&plan.kept),
            1 << 19,
        )?;
    }
    Ok(pair.err().map(|pair| *pair))
}
