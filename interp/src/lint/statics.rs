//! The faults that show without running the schedule.

use std::collections::HashMap;

use super::diagnosis::{Detail, Diagnosis, Found, Kind};
use crate::algebra;
use crate::limits::{self, TooLarge};
use crate::model::{Op, OperandKey, Place};
use crate::plan::layout::{Coordinate, Rule};
use crate::plan::level::Scope;
use crate::plan::{Plan, UnitShare};
use crate::point::{Cuboid, Point};

const U32: u64 = u32::MAX as u64;
/// The most cells that are searched for two with one address.
const SEARCHED: u64 = 1 << 19;

/// Reports every such fault but an aliased output, which stops the analysis and has [`aliased`].
pub(super) fn check(plan: &Plan, found: &mut Found) {
    check_integers(plan, found);
    check_disjoint(plan, found);
    check_ranges(plan, found);
    if folds_across_planes(plan) {
        found.add(Diagnosis::new(Kind::PlaneMismatch, Detail::None));
    }
}

/// A kernel counts and addresses in 32 bits.
fn check_integers(plan: &Plan, found: &mut Found) {
    let mut fits = |what, value, limit, place| {
        if value > limit {
            found.add(Diagnosis::new(
                Kind::IndexOverflow,
                Detail::Overflow { what, value, limit, place },
            ));
        }
    };
    let last = Cuboid::new(Point::default(), &plan.hull()).last;
    for layout in plan.buffers() {
        let here = |place| layout.own(place);
        for coordinate in &layout.coordinates {
            let offset = coordinate.map.offset;
            let place = here(Place::Dim(layout.role, coordinate.dims[0]));
            // A coordinate that may be negative is held in an i32.
            let limit = if offset.dynamic || offset.value < 0 { i32::MAX as u64 } else { U32 };
            fits("a coordinate", coordinate.numerator(&last).max(0).cast_unsigned(), limit, place);
            fits("an offset", offset.value.unsigned_abs(), i32::MAX as u64, place);
            fits("a divisor", coordinate.map.divides_by(), U32, place);
            fits(
                "an extent",
                coordinate.size,
                U32,
                here(Place::OperandKey(layout.role, OperandKey::Shape)),
            );
        }
        fits(
            "an address",
            layout.address(layout.cells() - 1),
            U32,
            here(Place::Operand(layout.role)),
        );
    }
    for axis in plan.case().space.axes() {
        fits("a position", last[axis], U32, Place::Extent(axis));
    }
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
}

fn check_disjoint(plan: &Plan, found: &mut Found) {
    for layout in plan.buffers() {
        let Some(operand) = plan.operand_of(layout) else { continue };
        for (dim, map) in
            operand.dims.iter().enumerate().filter(|(_, map)| algebra::is_disjoint(map))
        {
            if let Some((axis, radix)) =
                algebra::misplaced_radix(map, |axis| plan.case().space[axis].size)
            {
                let place = layout.own(Place::Dim(layout.role, dim));
                found
                    .add(Diagnosis::new(Kind::FalseDisjoint, Detail::Radix { place, axis, radix }));
            }
        }
    }
}

fn check_ranges(plan: &Plan, found: &mut Found) {
    let Some(ranges) = &plan.case().kernel.ranges else { return };
    let steps = plan.levels()[ranges.level].regions();
    let taken = ranges.windows.iter().filter(|(_, count)| *count > 0);
    let end = taken.map(|(first, count)| first + count).max().unwrap_or(0);
    if end > steps {
        found.add(Diagnosis::new(Kind::RangeOverrun, Detail::Range { end, steps }));
    }
}

/// Whether the units that fold a cell together, or that share a plane's stage, are not those of
/// one hardware plane.
pub fn folds_across_planes(plan: &Plan) -> bool {
    // A cube is `rows` rows of `width` units. The device cuts it into planes of its own size.
    let width = plan.partitioning.lanes;
    let rows = plan.partitioning.planes;
    let plane = u64::from(plan.profile.plane);
    let unit_level = plan.partitioning.level_of(Scope::Unit).map(|(_, level)| level);
    let rows_straddle = width > plane || (!plane.is_multiple_of(width) && width * rows > plane);
    if rows_straddle && plan.inputs.iter().any(|input| plan.is_staged_by_a_plane(input)) {
        return true;
    }
    if plan.has_fragments() {
        return width != plane || unit_level.is_some();
    }
    match plan.unit_share {
        UnitShare::Plane => width > plane || (width < plane && rows > 1),
        UnitShare::Group => {
            let units = unit_level.map_or(1, |level| level.instances());
            units > plane || (!width.is_multiple_of(units) && rows > 1)
        }
        UnitShare::Repeated | UnitShare::Whole => false,
    }
}

/// Whether units that repeat each other all read and then write the same cells. `reduce_axis`
/// does so too, since it stores the identity and then accumulates.
pub fn repeats_in_place(plan: &Plan) -> bool {
    let op = plan.case().op;
    let replaces = !plan.case().kernel.combine.adds_on_write();
    let resets = op.is_reduction() && plan.promoted_at.is_none() && replaces;
    let repeats = plan.unit_share == UnitShare::Repeated && plan.partitioning.lanes > 1;
    repeats && op != Op::Copy && !plan.has_fragments() && (plan.adds_in_place() || resets)
}

/// A point of the space whose cell of the output shares its address with another cell.
pub(super) fn aliased(plan: &Plan) -> Result<Option<Diagnosis>, TooLarge> {
    let out = &plan.out;
    let extent = |axis| plan.extents[axis];
    let spread = |each: &Coordinate| {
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
    while corner.volume(&plan.kept) > SEARCHED
        && let Some(longest) = plan.kept.iter().copied().max_by_key(|&axis| corner[axis])
    {
        corner[longest] = corner[longest].div_ceil(2);
    }
    let nth = |index| Point::default().stepped(&plan.kept, &corner, index);
    let alias = |index, detail| Diagnosis::new(Kind::AliasedOutput, detail).at(plan, &nth(index));
    let mut writer_of = HashMap::new();
    for index in 0..corner.volume(&plan.kept) {
        if let Some(cell) = plan.write(&nth(index), Rule::Definition).cell()
            && let Some((other, _)) = writer_of.insert(out.address(cell), (index, cell))
        {
            return Ok(Some(alias(index, Detail::Alias { other: nth(other) })));
        }
    }
    // A cell that no point reaches must keep what it held, which it cannot at a written address.
    let buffer_cells = if out.may_alias() { out.cells() } else { 0 };
    for cell in 0..buffer_cells.min(SEARCHED) {
        if let Some(&(index, written)) = writer_of.get(&out.address(cell))
            && written != cell
        {
            return Ok(Some(alias(index, Detail::AliasOutside { cell })));
        }
    }
    let cells = plan.extents.volume(&plan.kept).max(buffer_cells);
    limits::within("the cells that are searched for an alias", cells, SEARCHED)?;
    Ok(None)
}
