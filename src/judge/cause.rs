//! Tests likely causes of a mismatch. One is named only if it reproduces the device's values.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tilecheck_interp::explain::{Tamper, Trace};
use tilecheck_interp::model::{
    Accumulator, Bind, Boundary, Case, HalfRounding, Profile, Role, Tensor, Type, Word,
};
use tilecheck_interp::plan::Start;
use tilecheck_interp::{Instance, Kind, Plan, data, define, interpret};

use super::poison::Poison;
use super::prepared::PreparedCase;
use crate::compare::{differences, same};

/// The most terms of a case that is interpreted again for each likely cause.
const CASE_TERMS: u64 = 1 << 24;
/// The most wrong cells that terms are dropped from, and the most terms that one may have.
const CELLS: usize = 256;
const CELL_TERMS: u64 = 4096;
/// The most spans of terms that are tried, of each shape.
const SPANS: usize = 512;

/// A fault that gives the device's values. Each variant's message describes it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Cause {
    #[error("they were never written: each holds what it held before the launch")]
    NeverWritten,
    #[error("they read poison: a margin, a gap, or memory that nothing wrote")]
    PoisonRead,
    #[error("each lacks {}", terms(*.first, *.count))]
    TermsDropped { first: u64, count: u64 },
    #[error("each holds {} twice", terms(*.first, *.count))]
    TermsDoubled { first: u64, count: u64 },
    #[error("each lacks the whole part that one instance adds")]
    PartialLost,
    #[error("dimension {dim} of {role} is read {by:+} off")]
    OffByOne { role: Role, dim: usize, by: i64 },
    #[error("the edge of {role} is treated as `{boundary}`")]
    Edge { role: Role, boundary: Boundary },
    #[error("they are rounded otherwise: {how}")]
    Rounding { how: String },
    #[error("they lie outside the space, where nothing may be written")]
    OutsideTheSpace,
}

fn terms(first: u64, count: u64) -> String {
    if count == 1 {
        format!("term {first}, counted from 0 in the order added")
    } else {
        format!("terms {first} to {}", first + count - 1)
    }
}

/// One launch's output.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub poison: Poison,
    pub before: &'a Tensor,
    pub found: &'a Tensor,
    /// The cells that differ from the expected ones.
    pub wrong: &'a [u64],
}

impl Launch<'_> {
    fn value(&self, cell: u64) -> Word {
        self.found.words()[cell as usize]
    }
}

/// The cause of the cells that `failed`, one of the case's `launches`, got wrong.
pub(super) fn find(
    case: &PreparedCase,
    failed: Launch,
    launches: &[Launch],
    diagnoses: &[Kind],
) -> Option<Cause> {
    let plan = &case.plan;
    let is_untouched = |&cell: &u64| failed.value(cell) == failed.before.words()[cell as usize];
    if plan.start() == Start::Poison && failed.wrong.iter().all(is_untouched) {
        return Some(Cause::NeverWritten);
    }
    let outside = failed.wrong.iter().filter(|&&cell| case.point(cell).is_none()).count();
    if outside > 0 {
        return (outside == failed.wrong.len()).then_some(Cause::OutsideTheSpace);
    }
    if reads_poison(plan, failed, launches) {
        return Some(Cause::PoisonRead);
    }
    if plan.terms() > CASE_TERMS {
        return None;
    }
    // A wrong schedule differs from the definition by more than its rounding.
    if diagnoses.is_empty() && gives_the_definition(case, failed) {
        return Some(Cause::Rounding { how: "as one chain in the definition's order".into() });
    }
    let first_that_fits = |variants: Vec<(Cause, Case)>| {
        let fit = variants.into_iter().find(|(_, variant)| reproduces(case, variant, failed));
        fit.map(|(cause, _)| cause)
    };
    // A read that is off by one loses a term at the edge, so the lost term alone is tried first.
    first_that_fits(roundings(plan))
        .or_else(|| first_that_fits(edges(plan)))
        .or_else(|| tampered(plan, failed))
        .or_else(|| first_that_fits(shifts(plan)))
}

/// Whether each wrong cell looks like poison, and changes when the poison does. A NaN that the
/// kernel makes itself does not.
fn reads_poison(plan: &Plan, failed: Launch, launches: &[Launch]) -> bool {
    let ty = plan.out.ty;
    let looks_poisoned = |word: Word| {
        word == failed.poison.word(plan.case().op, ty)
            || word == data::poison(ty)
            || (ty.is_float() && word.f32().is_nan())
    };
    let Some(other) = launches.iter().find(|launch| launch.poison != failed.poison) else {
        return false;
    };
    let follows_poison = |&cell: &u64| {
        looks_poisoned(failed.value(cell)) && !same(plan, failed.value(cell), other.value(cell))
    };
    failed.wrong.iter().all(follows_poison)
}

fn gives_the_definition(case: &PreparedCase, launch: Launch) -> bool {
    define(&case.plan, &case.inputs).is_ok_and(|defined| {
        let is_defined =
            |cell: u64| same(&case.plan, defined.words()[cell as usize], launch.value(cell));
        (0..case.plan.out.cells()).all(|cell| is_defined(cell) || case.point(cell).is_none())
    })
}

/// Whether the interpreter gives the launch's output for a `variant` of the case.
fn reproduces(case: &PreparedCase, variant: &Case, launch: Launch) -> bool {
    let Ok(plan) = Plan::new(variant) else { return false };
    let Ok(output) = interpret(&plan, &case.inputs) else { return false };
    output.unknown.is_empty()
        && !output.wild_write
        && differences(&case.plan, &output, launch.before, launch.found, None).is_empty()
}

/// The plan's case under each other likely rounding.
fn roundings(plan: &Plan) -> Vec<(Cause, Case)> {
    let rounding = |how: &str| Cause::Rounding { how: how.into() };
    let with_profile = |how: &str, change: fn(&mut Profile)| {
        let mut case = plan.case().clone();
        change(case.arithmetic.insert(plan.profile.clone()));
        (rounding(how), case)
    };
    let fusing = if plan.profile.fused {
        "each product is rounded before it is added"
    } else {
        "each multiply-add is fused"
    };
    let flushing =
        if plan.profile.subnormals { "subnormals are flushed" } else { "subnormals are kept" };
    let mut variants = vec![
        with_profile(fusing, |profile| profile.fused = !profile.fused),
        with_profile(flushing, |profile| profile.subnormals = !profile.subnormals),
        with_profile("f16 products are rounded before they are added", |profile| {
            profile.f16 = HalfRounding::Unfused;
        }),
    ];
    for ty in [Type::F16, Type::Bf16, Type::F32].into_iter().filter(|&ty| ty != plan.sum_type) {
        let mut case = plan.case().clone();
        case.kernel.accumulator = Accumulator::Registers;
        case.kernel.accumulate_in = Some(ty);
        case.kernel.verb = None;
        variants.push((rounding(&format!("the sum is held in {ty}")), case));
    }
    variants
}

/// The plan's case with one input's reads masked by `boundary`.
fn masked(plan: &Plan, role: Role, boundary: Boundary) -> Case {
    let mut case = plan.case().clone();
    if let Some(operand) = case.operand_mut(role) {
        operand.boundary = Some(boundary);
        operand.bind = Bind::Spec;
    }
    case
}

/// The plan's case with each rule for each input's edge.
fn edges(plan: &Plan) -> Vec<(Cause, Case)> {
    let mut variants = Vec::new();
    for (role, _) in plan.case().inputs() {
        for boundary in [Boundary::Clamp, Boundary::Zero] {
            variants.push((Cause::Edge { role, boundary }, masked(plan, role, boundary)));
        }
    }
    variants
}

/// The plan's case with each dimension of each input read one off, either way.
fn shifts(plan: &Plan) -> Vec<(Cause, Case)> {
    let mut variants = Vec::new();
    for (role, operand) in plan.case().inputs() {
        let clamps = operand.boundary == Some(Boundary::Clamp);
        let boundary = if clamps { Boundary::Clamp } else { Boundary::Zero };
        for (dim, by) in itertools::iproduct!(0..operand.dims.len(), [1, -1]) {
            let mut case = masked(plan, role, boundary);
            if let Some(shifted) = case.operand_mut(role) {
                shifted.dims[dim].offset.value += by;
            }
            variants.push((Cause::OffByOne { role, dim, by }, case));
        }
    }
    variants
}

/// The terms that each instance adds to a cell, if several do.
fn parts(trace: &Trace) -> Vec<Range<u64>> {
    let chains: Vec<(Range<u64>, Instance)> = trace.chains().collect();
    let by_instance = chains.chunk_by(|a, b| a.1 == b.1);
    let parts: Vec<_> =
        by_instance.map(|part| part[0].0.start..part[part.len() - 1].0.end).collect();
    if parts.len() > 1 { parts } else { Vec::new() }
}

/// Drops one instance's part of each wrong cell, or drops or doubles the same terms of them all.
fn tampered(plan: &Plan, launch: Launch) -> Option<Cause> {
    let mut cells = Vec::new();
    for &cell in launch.wrong.iter().take(CELLS) {
        cells.push((Trace::new(plan, cell).ok()?, launch.value(cell)));
    }
    let gives = |(trace, found): &(Trace, Word), tamper: &Tamper| {
        trace.value(tamper).is_some_and(|word| same(plan, word, *found))
    };
    let chains: Vec<_> = cells[0].0.chains().map(|(terms, _)| terms).collect();
    let total = chains.last()?.end;
    if total > CELL_TERMS {
        return None;
    }

    let lacks_a_part = |cell: &(Trace, Word)| {
        parts(&cell.0).into_iter().any(|part| gives(cell, &Tamper::Drop(part)))
    };
    if cells.iter().all(lacks_a_part) {
        return Some(Cause::PartialLost);
    }
    let singles = (0..total).rev().take(SPANS).map(|term| term..term + 1);
    let tails = (1..total).rev().take(SPANS).map(|first| first..total);
    let fits_all = |tamper: Tamper| cells.iter().all(|cell| gives(cell, &tamper));
    for span in singles.chain(chains.into_iter().take(SPANS)).chain(tails) {
        let first = span.start;
        let count = span.end - span.start;
        if fits_all(Tamper::Drop(span.clone())) {
            return Some(Cause::TermsDropped { first, count });
        }
        if fits_all(Tamper::Double(span)) {
            return Some(Cause::TermsDoubled { first, count });
        }
    }
    None
}
