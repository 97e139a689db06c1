//! Tests likely causes of a mismatch. One is named only if it reproduces the device's values.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tilecheck_interp::explain::{Tamper, Trace};
use tilecheck_interp::model::{Bind, Boundary, Case, HalfRounding, Role, Tensor, Type, Word};
use tilecheck_interp::{Plan, data, define, interpret};

use super::compare::{differences, same};
use super::{Poison, Trial};

/// The most wrong cells, and the most terms in each, that terms are dropped from one by one.
const CELLS: usize = 256;
const TERMS: u64 = 512;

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
}

fn terms(first: u64, count: u64) -> String {
    if count == 1 {
        format!("term {first}, counted from 0 in the order added")
    } else {
        format!("terms {first} to {}", first + count - 1)
    }
}

pub(super) fn find(trial: &Trial, before: &Tensor, found: &Tensor, wrong: &[u64]) -> Option<Cause> {
    let plan = &trial.plan;
    let value = |cell: u64| found.words()[cell as usize];
    if wrong.iter().all(|&cell| value(cell) == before.words()[cell as usize])
        && plan.start() == tilecheck_interp::plan::Start::Poison
    {
        return Some(Cause::NeverWritten);
    }
    let loud = Poison::Loud.word(plan.case().op, plan.out.ty);
    let poisoned = |word: Word| {
        word == loud
            || word == data::poison(plan.out.ty)
            || plan.out.ty.is_float() && word.f32().is_nan()
    };
    let finite = |tensor: &Tensor| {
        !tensor.ty().is_float() || tensor.words().iter().all(|word| word.f32().is_finite())
    };
    if wrong.iter().all(|&cell| poisoned(value(cell))) && trial.inputs.tensors().iter().all(finite)
    {
        return Some(Cause::PoisonRead);
    }
    if plan.terms() > 1 << 24 {
        return None;
    }
    let reproduces = |(_, case): &(Cause, Case)| {
        let output =
            Plan::new(case).ok().and_then(|changed| interpret(&changed, &trial.inputs).ok());
        output.is_some_and(|output| {
            output.unknown.is_empty()
                && !output.wild_write
                && differences(plan, &output, before, found, None).is_empty()
        })
    };
    let flat = define(plan, &trial.inputs)
        .is_ok_and(|flat| flat.words().iter().zip(found.words()).all(|(&a, &b)| same(plan, a, b)));
    let flat =
        flat.then(|| Cause::Rounding { how: "as one chain in the definition's order".into() });
    // A read that is off by one loses a term at the edge, so the lost term alone is tried first.
    let (shifts, others): (Vec<_>, Vec<_>) =
        variants(plan).into_iter().partition(|(cause, _)| matches!(cause, Cause::OffByOne { .. }));
    let first = |variants: Vec<_>| variants.into_iter().find(reproduces).map(|(cause, _)| cause);
    flat.or_else(|| first(others))
        .or_else(|| tampered(plan, wrong, &value))
        .or_else(|| first(shifts))
}

/// Cases that differ from the plan's by one likely fault.
fn variants(plan: &Plan) -> Vec<(Cause, Case)> {
    let mut variants = Vec::new();
    let mut vary = |cause, change: &dyn Fn(&mut Case)| {
        let mut case = plan.case().clone();
        change(&mut case);
        variants.push((cause, case));
    };
    let rounding = |how: &str| Cause::Rounding { how: how.into() };
    let profile = |change: fn(&mut tilecheck_interp::model::Profile)| {
        move |case: &mut Case| case.arithmetic.iter_mut().for_each(change)
    };
    let fusing = if plan.profile.fused {
        "each product is rounded before it is added"
    } else {
        "each multiply-add is fused"
    };
    vary(rounding(fusing), &profile(|profile| profile.fused ^= true));
    let flushing =
        if plan.profile.subnormals { "subnormals are flushed" } else { "subnormals are kept" };
    vary(rounding(flushing), &profile(|profile| profile.subnormals ^= true));
    vary(
        rounding("f16 products are rounded before they are added"),
        &profile(|profile| profile.f16 = HalfRounding::Unfused),
    );
    for ty in [Type::F16, Type::Bf16, Type::F32].into_iter().filter(|&ty| ty != plan.sum_type) {
        vary(rounding(&format!("the sum is held in {ty}")), &|case| {
            case.kernel.accumulator = tilecheck_interp::model::Accumulator::Registers;
            (case.kernel.accumulate_in, case.kernel.verb) = (Some(ty), None);
        });
    }
    for (role, operand) in plan.case().inputs() {
        let masked = |case: &mut Case, boundary| {
            case.operand_mut(role).into_iter().for_each(|operand| {
                (operand.boundary, operand.bind) = (Some(boundary), Bind::Spec)
            });
        };
        for boundary in [Boundary::Clamp, Boundary::Zero] {
            vary(Cause::Edge { role, boundary }, &|case| masked(case, boundary));
        }
        for (dim, by) in (0..operand.dims.len()).flat_map(|dim| [(dim, 1), (dim, -1)]) {
            vary(Cause::OffByOne { role, dim, by }, &|case| {
                masked(
                    case,
                    operand
                        .boundary
                        .filter(|&stated| stated == Boundary::Clamp)
                        .unwrap_or(Boundary::Zero),
                );
                case.operand_mut(role)
                    .into_iter()
                    .for_each(|operand| operand.dims[dim].offset.value += by);
            });
        }
    }
    variants
}

/// Drops or doubles the same terms of every wrong cell, or drops one instance's part of each.
fn tampered(plan: &Plan, wrong: &[u64], value: &dyn Fn(u64) -> Word) -> Option<Cause> {
    let traces =
        wrong.iter().take(CELLS).map(|&cell| Some((Trace::new(plan, cell).ok()?, value(cell))));
    let traces: Vec<_> = traces.collect::<Option<_>>()?;
    let gives = |(trace, found): &(Trace, Word), tamper: &Tamper| {
        trace.value(tamper).is_some_and(|word| same(plan, word, *found))
    };
    let chains: Vec<_> = traces[0].0.chains().map(|(terms, _)| terms).collect();
    let total = chains.last()?.end;

    let parts = |trace: &Trace| {
        let chains: Vec<_> = trace.chains().collect();
        let parts = chains
            .chunk_by(|a, b| a.1 == b.1)
            .map(|part| part[0].0.start..part[part.len() - 1].0.end);
        Some(parts.collect::<Vec<_>>()).filter(|parts| parts.len() > 1).unwrap_or_default()
    };
    if total <= TERMS * 8
        && traces
            .iter()
            .all(|each| parts(&each.0).into_iter().any(|part| gives(each, &Tamper::Drop(part))))
    {
        return Some(Cause::PartialLost);
    }
    let singles = (0..total).rev().take(TERMS as usize).map(|term| term..term + 1);
    let tails = (1..total).rev().take(TERMS as usize).map(|first| first..total);
    let spans: Vec<Range<u64>> = singles
        .chain(chains.into_iter().take(TERMS as usize))
        .chain(tails)
        .filter(|_| total <= TERMS * 8)
        .collect();
    spans.into_iter().find_map(|terms| {
        let (first, count) = (terms.start, terms.end - terms.start);
        let tampers = [
            (Tamper::Drop(terms.clone()), Cause::TermsDropped { first, count }),
            (Tamper::Double(terms), Cause::TermsDoubled { first, count }),
        ];
        tampers
            .into_iter()
            .find(|(tamper, _)| traces.iter().all(|each| gives(each, tamper)))
            .map(|(_, cause)| cause)
    })
}
