//! The message of each kind of diagnosis. Each function marks the cause and gives the title.

use tilecheck_interp::Kind;
use tilecheck_interp::lint::{Detail, repeats_in_place};
use tilecheck_interp::model::{Boundary, Call, KernelKey, OperandKey, Place, Role, Verb};
use tilecheck_interp::point::Point;

use super::witness::Witness;
use super::{marks, terms};
use crate::report::note::{Note, Severity};
use crate::report::{buffer_name, cell_name, point_name, read_name};

const COMBINE: Place = Place::KernelKey(KernelKey::Combine);
const LANES: Place = Place::KernelKey(KernelKey::Lanes);

pub fn note(witness: Witness) -> Note {
    let kind = witness.diagnosis.kind;
    let mut note = Note::new(Severity::Error, kind, "");
    note.title = by_detail(&mut note, witness);
    if matches!(kind, Kind::MissingTerm | Kind::ExtraTerm | Kind::WrongScale) {
        terms::values(&mut note, witness);
    }
    note
}

fn by_detail(note: &mut Note, witness: Witness) -> String {
    let plan = witness.plan;
    match witness.diagnosis.detail {
        Detail::None | Detail::Held { .. } => by_kind(note, witness),
        Detail::Alias { ref other } => alias(note, witness, other),
        Detail::AliasOutside { cell } => alias_outside(note, witness, cell),
        Detail::Outside { role, level, dim, ref position } => {
            outside(note, witness, (role, level), dim, position)
        }
        Detail::Scale { role, level, dim, ref origin } => {
            wrong_scale(note, witness, (role, level), dim, origin)
        }
        Detail::Slab(slab) => unwritten_slab(note, witness, slab),
        Detail::Prior => lost_prior(note, witness),
        Detail::Overflow { what, value, limit, place } => {
            note.label(place, format!("reaches {value}"));
            let wrap = "and wrap before any mask applies";
            note.note(format!("the kernel's integers hold at most {limit}, {wrap}"));
            format!("{what} does not fit the kernel's 32-bit integers")
        }
        Detail::Radix { place, axis, radix } => {
            let axis = plan.name(axis);
            let text = format!("{axis} should step by {radix}, the product of the later extents");
            note.label(place, text);
            note.note("the launcher accepts this, and the kernel panics when it is expanded");
            "a `disjoint` dimension is not tiled by its axes".into()
        }
        Detail::Range { end, steps } => {
            note.label(Place::KernelKey(KernelKey::Ranges), format!("a window ends at step {end}"));
            if let Some(ranges) = &plan.case().kernel.ranges {
                let walk = plan.levels()[ranges.level].place();
                note.label(walk, format!("the walk has {steps} steps"));
            }
            "a range passes the end of its walk".into()
        }
        Detail::Stage { role, dim, cell, extent } => {
            let reach = format!("reaches cell {cell} of a stage that has {extent}");
            note.label(Place::Dim(role, dim), reach);
            let size = "sized for one tile, at each coefficient's `max` and each divisor's `min`";
            note.label(Place::OperandKey(role, OperandKey::Stage), size);
            note.note(format!("{} reads it at {}", witness.who(0), witness.at()));
            format!("a read of {role} passes the end of its stage")
        }
    }
}

fn by_kind(note: &mut Note, witness: Witness) -> String {
    let plan = witness.plan;
    let cell = witness.cell();
    match witness.diagnosis.kind {
        Kind::Race => race(note, witness),
        Kind::MissingTerm => terms::missing(note, witness),
        Kind::ExtraTerm => terms::extra(note, witness),
        Kind::PlaneMismatch => {
            let cube = &plan.partitioning;
            note.label(LANES, format!("the cube is {} x {} units", cube.planes, cube.lanes));
            let plane = plan.profile.plane;
            format!("units work together that are not one of the device's planes of {plane}")
        }
        Kind::WrongCombine => {
            note.label(COMBINE, "this adds");
            let monoid = plan.case().op.monoid();
            note.label(Place::Op, format!("this needs the {monoid} of the parts"));
            format!("the parts of {cell} are summed")
        }
        Kind::NeverWritten => {
            marks::uncovered(note, witness, &plan.kept);
            format!("nothing writes {cell}")
        }
        Kind::StrayWrite => {
            marks::overhang(note, witness);
            let who = witness.who(0);
            note.note(format!("{who} stores it; it is inside the buffer, so no mask applies"));
            format!("{cell} is outside the space, and is overwritten")
        }
        unworded => format!("the schedule has a fault of the kind `{unworded}`"),
    }
}

fn alias(note: &mut Note, witness: Witness, other: &Point) -> String {
    let plan = witness.plan;
    let key = if plan.out.may_alias() { OperandKey::Strides } else { OperandKey::Dims };
    note.label(Place::OperandKey(Role::Out, key), "");
    let other = point_name(plan, &other.0);
    note.note(format!("the points {other} and {} write one address", witness.at()));
    format!("{} shares its address with another cell of the output", witness.cell())
}

fn alias_outside(note: &mut Note, witness: Witness, cell: u64) -> String {
    note.label(Place::OperandKey(Role::Out, OperandKey::Strides), "");
    let other = cell_name(Role::Out, witness.plan.out.unravel(cell));
    note.note(format!("the point {} overwrites {other} too", witness.at()));
    format!("{} shares its address with another cell of the output", witness.cell())
}

fn unwritten_slab(note: &mut Note, witness: Witness, slab: u64) -> String {
    let plan = witness.plan;
    note.label(COMBINE, format!("reduces all {} slabs", plan.slabs()));
    for (depth, _) in plan.splits() {
        let split = plan.levels()[depth].place();
        note.label(split, format!("part {slab} stores nothing for this cell"));
    }
    format!("{} adds slab {slab} of the workspace, which nothing wrote", witness.cell())
}

fn lost_prior(note: &mut Note, witness: Witness) -> String {
    note.label(Place::OperandKey(Role::Out, OperandKey::Values), "the operation adds to these");
    let key = if witness.plan.verb == Verb::Mm { KernelKey::Verb } else { KernelKey::Combine };
    note.label(Place::KernelKey(key), "this replaces them");
    format!("{} loses the value that it held", witness.cell())
}

fn outside(
    note: &mut Note,
    witness: Witness,
    (role, level): (Role, Option<usize>),
    dim: usize,
    position: &[i64],
) -> String {
    let plan = witness.plan;
    let title =
        format!("an unmasked access leaves dimension {dim} of {}", buffer_name(role, level));
    let Some(layout) = witness.buffer(role, level) else { return title };
    let is_paged =
        layout.pages.as_ref().is_some_and(|it| [it.sequence_dim, it.position_dim].contains(&dim));
    let holder = if is_paged { "page table" } else { "buffer" };
    let reach = format!("reaches {}, and the {holder} has {}", position[dim], layout.bounds[dim]);
    note.label(layout.own(Place::Dim(role, dim)), reach);
    marks::overhang(note, witness);
    let verb = if role == Role::Out { "writes" } else { "reads" };
    let cell = read_name(role, level, position);
    note.note(format!("{} {verb} {cell} at {}", witness.who(0), witness.at()));
    note.note(match plan.operand_of(layout).and_then(|operand| operand.boundary) {
        _ if is_paged => "`covering` says that the table covers the space, so no read is checked",
        None => "a check is derived only for a ragged tile, or a negative or dynamic offset",
        Some(Boundary::Unchecked) => "its boundary is `unchecked`",
        Some(_) => {
            "the launcher drops a stated boundary from a dimension that its axes tile exactly, \
             whatever the buffer's extent"
        }
    });
    title
}

fn wrong_scale(
    note: &mut Note,
    witness: Witness,
    (role, level): (Role, usize),
    dim: usize,
    origin: &Point,
) -> String {
    let plan = witness.plan;
    let title = format!("{} takes the scale of another block", witness.cell());
    let Some(scale) = witness.buffer(role, Some(level)) else { return title };
    let point = witness.point();
    if point == *origin {
        let why = "the launcher does not keep this on every dimension";
        note.label(Place::Scale(role, level, Some(OperandKey::Boundary)), why);
        return title;
    }
    let place = Place::Scale(role, level, Some(OperandKey::Dims));
    note.label(place, format!("dimension {dim} changes inside a leaf"));
    let leaf = Call { chain: plan.case().levels.len() - 1, method: None };
    for axis in scale.moving_axes().filter(|&axis| point[axis] != origin[axis]) {
        let positions = origin[axis]..origin[axis] + plan.partitioning.leaf[axis];
        let covers = format!("one leaf covers {} = {positions:?}", plan.name(axis));
        note.label(Place::Call(leaf, Some(axis)), covers);
    }
    let [read, due] = [origin, &point]
        .map(|at| read_name(role, Some(level), &scale.position(at, Default::default())));
    note.note("a leaf reads each level of scales past the first once, at its own origin");
    note.note(format!("the term at {} takes {read}, and its own scale is {due}", witness.at()));
    title
}

fn race(note: &mut Note, witness: Witness) -> String {
    let plan = witness.plan;
    if repeats_in_place(plan) {
        note.label(LANES, format!("{} units all do the same leaf", plan.partitioning.lanes));
        note.note("each reads the cell, adds to it and writes it back");
    } else {
        for (depth, parts) in plan.splits() {
            let split = plan.levels()[depth].place();
            note.label(split, format!("cuts the sum into up to {parts} parts"));
        }
        marks::nesting(note, witness, &plan.kept);
        let combine = plan.case().kernel.combine;
        note.label(COMBINE, format!("under `{combine}`, each replaces the other's result"));
    }
    let [first, second] = [0, 1].map(|index| witness.who(index));
    format!("{first} and {second} both write {}, in no fixed order", witness.cell())
}
