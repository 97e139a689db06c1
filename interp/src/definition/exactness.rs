//! What rounding can do to a result: when it does nothing, and a bound on it otherwise.

use super::value::{Contribution, affordable, each_point, prior};
use crate::arith::Format;
use crate::data::{self, Inputs};
use crate::limits::TooLarge;
use crate::model::{Monoid, Op, Type, Word};
use crate::plan::Plan;

/// For each cell, a bound on the magnitude of every partial result, in any order.
fn magnitudes(plan: &Plan, inputs: &Inputs) -> Result<Vec<f64>, TooLarge> {
    affordable(plan)?;
    inputs.check_fit(plan)?;
    let op = plan.case().op;
    let least = if op == Op::Prod { 1.0 } else { 0.0 };
    let size = |word: Word, ty| word.value(ty).abs().max(least);
    let mut bounds: Vec<_> = (0..plan.out.cells())
        .map(|cell| prior(plan, cell).map_or(least, |word| size(word, plan.out.ty)))
        .collect();
    each_point(plan, inputs, |cell, contribution| {
        let Contribution::Term(factors) = contribution else { return };
        let [a, b] = factors.map(|word| size(word, plan.sum_type));
        let bound = &mut bounds[cell as usize];
        *bound = match op {
            Op::SumProd => *bound + a * b,
            Op::Sum | Op::Copy => *bound + a,
            Op::Prod => *bound * a,
            Op::Min | Op::Max | Op::MinSum | Op::MaxSum => bound.max(a + b),
        };
    });
    Ok(bounds)
}

/// Whether the data is proved to give the same bits in any order of its terms.
pub fn is_exact(plan: &Plan, inputs: &Inputs) -> bool {
    let op = plan.case().op;
    let limit = data::exact_limit(plan);
    let tensors = || inputs.tensors().iter().chain(&plan.case().out.values);
    if !plan.sum_type.is_float() && !plan.out.ty.is_float() {
        return true;
    }
    let mut largest = Vec::new();
    for tensor in tensors() {
        let values = || tensor.words().iter().map(|word| word.value(tensor.ty()).abs());
        let is_power_of_two = |value: f64| value == 0.0 || value.to_bits() << 12 == 0;
        if !values().all(|value| value.fract() == 0.0 && (op != Op::Prod || is_power_of_two(value)))
        {
            return false;
        }
        largest.push(values().fold(1.0, f64::max));
    }
    // A crude bound on every partial result usually settles it, with no loop over the terms.
    let terms = plan.extents.volume(&plan.contracted) as f64 + 1.0;
    let term = largest.iter().product::<f64>();
    let crude = match op.monoid() {
        Monoid::Sum => terms * term,
        Monoid::Prod => term.powf(terms),
        Monoid::Min | Monoid::Max => largest.iter().sum(),
    };
    crude <= limit
        || magnitudes(plan, inputs).is_ok_and(|bounds| bounds.iter().all(|&bound| bound <= limit))
}

/// For each cell, how far apart two right results can be that add its terms in different orders.
///
/// With `n` roundings of unit `u`, each is within `nu / (1 - nu)` of the exact result, relative to
/// the sum of the terms' magnitudes (Higham's γ), plus what underflow can lose.
pub fn error_bounds(plan: &Plan, inputs: &Inputs) -> Result<Vec<f64>, TooLarge> {
    let unit = |ty: Type| if ty.is_float() { 2f64.powi(-Format::of(ty).fraction - 1) } else { 0.0 };
    let adds_in_out = plan.slabs() > 1 || plan.case().out.values.is_some();
    let sums = unit(plan.sum_type);
    let out = unit(plan.out.ty);
    let roundings = match plan.case().op.monoid() {
        Monoid::Sum | Monoid::Prod => plan.extents.volume(&plan.contracted) as f64 + 2.0,
        Monoid::Min | Monoid::Max => f64::from(u8::from(plan.case().op.is_contraction())),
    };
    // A tensor core truncates, which doubles its unit.
    let sums = if plan.has_fragments() { 2.0 * sums } else { sums };
    let casts = if adds_in_out {
        2.0 * plan.slabs() as f64
    } else {
        f64::from(u8::from(plan.sum_type != plan.out.ty))
    };
    let relative = roundings * sums + casts * out;
    let gamma = if relative < 1.0 { relative / (1.0 - relative) } else { f64::INFINITY };
    let tiny = [plan.sum_type, plan.out.ty].map(|ty| f64::from(Format::of(ty).least_normal()));
    let underflow = (roundings + casts) * tiny[0].max(tiny[1]);
    let bound =
        |magnitude: f64| if magnitude == 0.0 { 0.0 } else { 2.0 * (gamma * magnitude + underflow) };
    Ok(magnitudes(plan, inputs)?.into_iter().map(bound).collect())
}
