//! The obligations on operands: their maps, their buffers and their lines.

use tilecheck_interp::model::{Accumulator, Axis, Bind, Boundary, Map, Op, Operand, Role};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::table::Entry;
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::{Plan, algebra, refusal};

/// Every buffer: each operand, and each level of its scales.
fn operands(plan: &Plan) -> impl Iterator<Item = (&Layout, &Operand)> {
    let operands = plan.case().operands().flat_map(|(_, operand)| operand.with_scales());
    plan.layouts().flat_map(Layout::with_scales).zip(operands)
}

pub(super) fn honest_maps(plan: &Plan) -> bool {
    let is_honest = |map: &Map| {
        let scales =
            map.terms.iter().all(|term| term.scale.max.is_none_or(|max| term.scale.value <= max));
        let divisor = map.divisor.is_none_or(|each| each.min.is_none_or(|min| min <= each.value));
        let extent = |axis: Axis| plan.case().space[axis].size;
        let tiles = !algebra::is_disjoint(map) || algebra::misplaced_radix(map, extent).is_none();
        scales && divisor && tiles
    };
    operands(plan).all(|(_, operand)| operand.dims.iter().all(is_honest))
}

pub(super) fn in_bounds(plan: &Plan) -> bool {
    let space = Cuboid::new(Point::default(), &plan.extents);
    let tiles = Cuboid::new(Point::default(), &plan.hull());
    operands(plan).all(|(layout, operand)| {
        // What a table moves is clamped or masked, whatever the boundary is.
        let mut fixed = layout
            .coordinates
            .iter()
            .filter(|each| each.indexing.is_none() && !is_checked_by_pages(operand, each));
        let side = |each: &Coordinate, point| each.side(point, Entry::default());
        if operand.boundary == Some(Boundary::Unchecked) {
            fixed.all(|each| side(each, &tiles.first).is_eq() && side(each, &tiles.last).is_eq())
        } else {
            // The launcher checks by itself for padding in front, and for a tile's overhang.
            operand.boundary.is_some() || fixed.all(|each| side(each, &space.last).is_le())
        }
    })
}

/// Whether a coordinate is one of the two that a page table checks at every read.
fn is_checked_by_pages(operand: &Operand, coordinate: &Coordinate) -> bool {
    operand.pages.as_ref().is_some_and(|table| {
        let is_paged = |axis| axis == table.sequence || axis == table.position;
        !table.covering && coordinate.map.axes().any(is_paged)
    })
}

pub(super) fn ragged_edges(plan: &Plan) -> bool {
    let hull = plan.hull();
    let is_ragged = |&axis: &Axis| hull[axis] > plan.extents[axis];
    // One input that reads zero is enough to take a term out of a sum.
    let sums_end = plan.contracted.iter().copied().filter(is_ragged).all(|axis| {
        let mut coordinates = plan.inputs.iter().flat_map(|input| &input.coordinates);
        let is_bare = coordinates.any(|each| each.map.identity() == Some(axis));
        !is_bare || plan.inputs.iter().any(|input| masks_past_the_end(plan, input, axis))
    });
    // A workspace's second launch writes the space alone.
    if plan.case().kernel.combine.has_second_launch() {
        return sums_end;
    }
    let output_ends = plan.kept.iter().copied().filter(is_ragged).all(|axis| {
        let leads = plan.out.coordinates.iter().any(|each| each.map.axes().next() == Some(axis));
        !leads || masks_past_the_end(plan, &plan.out, axis)
    });
    sums_end && output_ends
}

/// Whether an operand masks every point past the end of `axis`.
fn masks_past_the_end(plan: &Plan, layout: &Layout, axis: Axis) -> bool {
    let mut past = Point::default();
    past[axis] = plan.extents[axis];
    let ends_with_the_axis = |each: &Coordinate| match (&layout.table, each.indexing) {
        (Some(table), Some(_)) => table.longest_run() <= plan.extents[axis],
        (None, _) | (_, None) => each.side(&past, Entry::default()).is_gt(),
    };
    layout.coordinates.iter().any(|each| {
        each.map.axes().any(|own| own == axis)
            && each.compiled == Boundary::Zero
            && ends_with_the_axis(each)
    })
}

pub(super) fn dynamic_extents(plan: &Plan) -> bool {
    plan.layouts().all(|layout| {
        let Some(depth) = sized_from_its_buffer_at(plan, layout.role) else { return true };
        layout.coordinates.iter().filter(|each| each.indexing.is_none()).all(|each| {
            let Some(axis) = each.map.identity() else { return true };
            !plan.is_dynamic_at(depth, axis) || each.size == plan.extents[axis]
        })
    })
}

/// The first depth at which the DSL works over an operand's own box, and not over a region of the
/// space.
fn sized_from_its_buffer_at(plan: &Plan, role: Role) -> Option<usize> {
    let combine = plan.case().kernel.combine;
    if role == Role::Out && combine.hands_on() {
        // The last cube copies its box.
        return Some(1);
    }
    if plan.case().op == Op::Copy {
        return Some(plan.levels().len());
    }
    if role == Role::Out && combine.writes_output_directly() {
        // A drain walks the levels below its accumulator again.
        return plan.promoted_at;
    }
    None
}

pub(super) fn contiguous_lines(plan: &Plan) -> bool {
    operands(plan).all(|(layout, operand)| {
        if !operand.stored_tiles.is_empty() {
            return stores_its_tiles(layout, operand);
        }
        if operand.width == 1 {
            return true;
        }
        // The DSL itself checks the lines of any other projection, and the strides of a buffer that
        // the launcher binds.
        let is_all_bare = operand.dims.iter().all(|map| algebra::identity(map).is_some());
        let last_dimension = operand.dims.last().and_then(algebra::identity);
        let lie_along_the_last_axis = !is_all_bare || last_dimension == layout.axes.last().copied();
        let are_served =
            operand.bind == Bind::Launcher || refusal::serves_lines(layout, operand.width);
        lie_along_the_last_axis && are_served
    })
}

/// Whether a buffer's last dimensions are the dense tiles that its binding states, and each load
/// starts at a multiple of its width.
fn stores_its_tiles(layout: &Layout, operand: &Operand) -> bool {
    let dims = operand.dims.iter().zip(layout.shape.iter().zip(&layout.strides));
    let mut dims = dims.rev();
    let mut dense = 1;
    for &(axis, tile) in &operand.stored_tiles {
        let Some((map, (&extent, &stride))) = dims.next() else { return false };
        if map.identity() != Some(axis) || extent != tile || (stride != dense && tile > 1) {
            return false;
        }
        dense = dense.saturating_mul(tile);
    }
    dims.all(|(_, (&extent, stride))| extent == 1 || stride.is_multiple_of(operand.width.into()))
}

pub(super) fn distinct_cells(plan: &Plan) -> bool {
    let is_addressed =
        |axis: Axis| plan.out.coordinates.iter().any(|each| each.map.axes().any(|own| own == axis));
    !plan.out.may_alias()
        && !algebra::is_gathered(&plan.case().out)
        && plan.kept.iter().all(|&axis| plan.extents[axis] == 1 || is_addressed(axis))
}

pub(super) fn leading_batch(plan: &Plan) -> bool {
    if plan.case().kernel.accumulator != Accumulator::Cmma {
        return true;
    }
    // An axis of which a leaf has one position is a batch axis. Leaving those out must not change
    // how the matrix seems to lie.
    plan.inputs.iter().all(|input| {
        let mut matrix = input.axes.clone();
        matrix.retain(|&axis| plan.partitioning.leaf[axis] > 1);
        MatrixRow::of(plan, &input.axes) == MatrixRow::of(plan, &matrix)
    })
}

/// What `cmma` takes for one row of an input: its last axes that are all kept, or all contracted.
#[derive(PartialEq)]
struct MatrixRow {
    is_kept: bool,
    cells: u64,
}

impl MatrixRow {
    fn of(plan: &Plan, axes: &[Axis]) -> Option<Self> {
        let is_kept = plan.kept.contains(axes.last()?);
        let row = axes.iter().rev().take_while(|axis| plan.kept.contains(axis) == is_kept);
        let cells = row.map(|&axis| plan.partitioning.leaf[axis]).fold(1, u64::saturating_mul);
        Some(Self { is_kept, cells })
    }
}
