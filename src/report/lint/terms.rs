//! Words a cell's missing and extra terms, and says what they do to its value.

use itertools::Itertools;
use tilecheck_interp::explain::{Addition, Explanation};
use tilecheck_interp::lint::Detail;
use tilecheck_interp::model::{Boundary, KernelKey, Place, Verb};
use tilecheck_interp::plan::level::Cut;
use tilecheck_interp::{Plan, explain};

use super::marks;
use super::witness::Witness;
use crate::report::note::Note;
use crate::report::{cell_name, number};

/// The most terms of a cell whose value is worked out for a message.
const TERMS_OF_A_CELL: u64 = 1 << 16;
/// The most terms of a case, and cells of its output, whose wrong cells are counted one by one.
const COUNTED_TERMS: u64 = 1 << 18;
const COUNTED_CELLS: u64 = 1 << 12;
/// The most units that are followed for that count. Each cell may follow the whole launch.
const COUNTED_UNITS: u64 = 1 << 24;

/// A cut along which one instance takes several steps, and starts its sum again at each.
fn restarting_cut(plan: &Plan) -> Option<&Cut> {
    if plan.case().kernel.combine.adds_in_any_order() {
        return None;
    }
    plan.levels().iter().enumerate().find_map(|(depth, level)| {
        let opened_inside = plan.promoted_at.is_some_and(|opened| opened > depth);
        let restarts = plan.verb == Verb::Mm || (opened_inside && !plan.adds_in_place());
        plan.summed(level).find(|cut| restarts && cut.steps() > 1)
    })
}

/// A cut along which a cube takes several steps of a sum, each with a merge of its own.
fn cut_outside_a_merge(plan: &Plan) -> Option<&Cut> {
    let outside = &plan.levels()[..plan.merged_at()?];
    outside.iter().flat_map(|level| plan.summed(level)).find(|cut| cut.steps() > 1)
}

/// Whether the kernel masks a level of scales that the case says is clamped.
fn has_a_replaced_scale_boundary(plan: &Plan) -> bool {
    let scales = plan.inputs.iter().flat_map(|input| &input.scales);
    let mut coordinates = scales.flat_map(|scale| &scale.coordinates);
    coordinates.any(|it| it.stated == Boundary::Clamp && it.compiled == Boundary::Zero)
}

/// Marks why a term is missing, and gives the title.
pub fn missing(note: &mut Note, witness: Witness) -> String {
    let plan = witness.plan;
    if let Detail::Held { other: true, .. } = witness.diagnosis.detail {
        marks::misread(note, witness);
    } else if let Some(cut) = restarting_cut(plan) {
        let axis = plan.name(cut.axis);
        note.label(cut.place(), format!("one instance takes {} steps along {axis}", cut.steps()));
        let (key, why) = if plan.verb == Verb::Mm {
            (KernelKey::Verb, "`mm` starts the sum again at each step")
        } else {
            (KernelKey::AccumulateAt, "the accumulator is opened, and stored, at each step")
        };
        note.label(Place::KernelKey(key), why);
    } else if let Some(cut) = cut_outside_a_merge(plan) {
        let axis = plan.name(cut.axis);
        note.label(cut.place(), format!("a cube takes {} steps along {axis}", cut.steps()));
        let why = "each step's merge replaces the output";
        note.label(Place::KernelKey(KernelKey::Combine), why);
    } else if has_a_replaced_scale_boundary(plan) {
        marks::misread(note, witness);
    } else {
        marks::uncovered(note, witness, &plan.contracted);
    }
    format!("{} lacks its term at {}", witness.cell(), witness.at())
}

/// Marks why a term is extra, and gives the title.
pub fn extra(note: &mut Note, witness: Witness) -> String {
    let cell = witness.cell();
    let title = if marks::overhang(note, witness) {
        format!("{cell} adds a term that is outside the space")
    } else if let Detail::Held { times: times @ 2.., .. } = witness.diagnosis.detail {
        repeated(note, witness);
        return format!("{cell} adds its term at {} {times} times", witness.at());
    } else {
        marks::misread(note, witness);
        format!("{cell} adds a term that its definition lacks")
    };
    let is_the_witness = |term: &&Addition| Some(&term.point) == witness.diagnosis.point.as_ref();
    if let Some(explanation) = explanation(witness)
        && let Some(term) = explanation.terms().find(is_the_witness)
    {
        note.note(reads(witness, term));
    }
    title
}

fn repeated(note: &mut Note, witness: Witness) {
    let plan = witness.plan;
    marks::nesting(note, witness, &[&plan.contracted[..], &plan.kept].concat());
    if plan.case().kernel.ranges.is_some() {
        note.label(Place::KernelKey(KernelKey::Ranges), "a step may be in two windows");
    }
    if note.labels.is_empty() {
        note.label(Place::KernelKey(KernelKey::Lanes), "surplus instances repeat the others' work");
    }
    let first = witness.who(0);
    let second = witness.who(1);
    note.note(if first == second {
        format!("{first} adds it in two of its steps")
    } else {
        format!("{first} adds it, and so does {second}")
    });
}

fn explanation(Witness { plan, diagnosis }: Witness) -> Option<Explanation> {
    if plan.hull().volume(&plan.contracted) >= TERMS_OF_A_CELL {
        return None;
    }
    let cell = diagnosis.cell.as_ref()?.iter().map(|&at| u64::try_from(at).ok());
    explain(plan, &cell.collect::<Option<Vec<_>>>()?).ok()
}

fn reads(witness: Witness, term: &Addition) -> String {
    let reads = term.reads.iter().map(|read| cell_name(read.role, &read.position)).join(" and ");
    let why = if term.is_masked() {
        format!("a masked read gives 0, which is no identity of `{}`", witness.plan.case().op)
    } else {
        "it is inside the buffer, so no mask applies".into()
    };
    format!("step {} of {} reads {reads} at {}; {why}", term.step, term.instance, witness.at())
}

/// The number of wrong cells, if the case is small enough to count them.
fn wrong_cells(plan: &Plan) -> Option<usize> {
    let cells = plan.out.cells();
    let launch = &plan.partitioning;
    let per_cell = launch.cubes.into_iter().chain([launch.planes, launch.lanes]);
    let units = per_cell.fold(cells, u64::saturating_mul);
    let terms = plan.hull().volume(&plan.contracted).saturating_mul(cells);
    if terms > COUNTED_TERMS || cells > COUNTED_CELLS || units > COUNTED_UNITS {
        return None;
    }
    let is_wrong =
        |&cell: &u64| explain(plan, &plan.out.unravel(cell)).is_ok_and(|cell| cell.is_wrong());
    Some((0..cells).filter(is_wrong).count())
}

/// Says what the cell holds with the case's data, and how many cells are wrong.
pub fn values(note: &mut Note, witness: Witness) {
    let Some(Explanation { value: Some(value), defined, .. }) = explanation(witness) else {
        return;
    };
    let out = &witness.plan.out;
    let count = match wrong_cells(witness.plan) {
        None => String::new(),
        Some(1) => format!("1 of {} cells is wrong: ", out.cells()),
        Some(wrong) => format!("{wrong} of {} cells are wrong: ", out.cells()),
    };
    let should = if value == defined {
        "which is right only by luck of this data".into()
    } else {
        format!("and should be {}", number(defined, out.ty))
    };
    note.note(format!("{count}{} is {}, {should}", witness.cell(), number(value, out.ty)));
}
