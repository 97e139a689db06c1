//! What rounding can do to a result: when it does nothing, and a bound on it otherwise.

use super::span::Span;
use super::value::{Contribution, affordable, each_point, prior};
use crate::arith::Format;
use crate::data::{self, Inputs, UnusedCells};
use crate::limits::TooLarge;
use crate::model::{Monoid, Op, Tensor, Type, Word};
use crate::plan::Plan;
use crate::plan::layout::Layout;

/// For each cell, a bound on the magnitude of every partial result, in any order. A factor
/// counts as at least `floor`.
fn magnitudes(plan: &Plan, inputs: &Inputs, floor: f64) -> Result<Vec<f64>, TooLarge> {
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
        let [a, b] = factors.map(|word| size(word, plan.sum_type).max(floor));
        let bound = &mut bounds[cell as usize];
        *bound = match op {
            Op::SumProd => *bound + a * b,
            Op::Sum | Op::Copy => *bound + a,
            Op::Prod => *bound * a,
            Op::Min | Op::Max | Op::MinSum | Op::MaxSum => bound.max(a + b),
        };
    });
    if let Some(scale) = plan.case().out.scale {
        let growth = f64::from(scale.f32()).abs().max(1.0);
        bounds.iter_mut().for_each(|bound| *bound *= growth);
    }
    Ok(bounds)
}

/// The values of a buffer that the definition can read.
fn readable<'a>(layout: &'a Layout, tensor: &'a Tensor) -> impl Iterator<Item = f64> {
    let unused = UnusedCells::of(layout);
    let is_used = move |&(cell, _): &(u64, _)| !unused.as_ref().is_some_and(|it| it.contains(cell));
    (0..).zip(tensor.words()).filter(is_used).map(|(_, word)| word.value(tensor.ty()))
}

/// The span of an input's decoded values, if no reader rounds them or a product on the way.
fn decoded_span(plan: &Plan, inputs: &Inputs, input: usize) -> Option<Span> {
    let layout = &plan.inputs[input];
    let mut span = match &layout.codebook {
        Some(entries) => Span::of(entries.iter().map(|entry| entry.f32().into()))?,
        None => Span::of(readable(layout, &inputs.tensors()[input]))?,
    };
    for (scale, tensor) in layout.scales.iter().zip(inputs.scales(input)) {
        span = span.times(Span::of(readable(scale, tensor))?);
    }
    let types = [Type::F32, layout.reader.gives(), plan.sum_type];
    types.into_iter().all(|ty| span.fits(ty)).then_some(span)
}

/// The span of a term under the output's scale, if nothing that makes one is rounded.
fn term_span(plan: &Plan, inputs: &Inputs) -> Option<Span> {
    let scale = plan.case().out.scale.iter().map(|scale| scale.f32().into());
    let mut span = Span::of(scale).filter(|span| span.fits(plan.sum_type))?;
    for input in 0..plan.inputs.len() {
        span = span.times(decoded_span(plan, inputs, input)?);
    }
    // What the output holds is one more term. Counting it as a factor only widens the span.
    if let Some(prior) = &plan.case().out.values {
        span = span.times(Span::of(readable(&plan.out, prior))?);
    }
    Some(span)
}

/// As [`is_exact`], for a quantised case. Its partial results are whole numbers of one grain.
fn is_exact_when_scaled(plan: &Plan, inputs: &Inputs) -> bool {
    let Some(term) = inputs.check_fit(plan).ok().and_then(|()| term_span(plan, inputs)) else {
        return false;
    };
    let is_product = plan.case().op == Op::Prod;
    let has_whole_grains = term.is_whole_in(plan.sum_type) && term.is_whole_in(plan.out.ty);
    if !has_whole_grains || (is_product && (term.odd > 1.0 || term.grain < 1.0)) {
        return false;
    }
    // A run's sum is scaled in f32, whatever the sums' type is.
    let limit = data::exact_limit(plan).min(2f64.powi(24)) * term.grain;
    let terms = plan.extents.volume(&plan.contracted) as f64 + 2.0;
    (!is_product && terms * term.largest <= limit) || stays_within(plan, inputs, limit)
}

fn stays_within(plan: &Plan, inputs: &Inputs, limit: f64) -> bool {
    magnitudes(plan, inputs, 0.0).is_ok_and(|bounds| bounds.iter().all(|&bound| bound <= limit))
}

/// Whether the data is proved to give the same bits in any order of its terms.
pub fn is_exact(plan: &Plan, inputs: &Inputs) -> bool {
    if plan.is_quantised() {
        return is_exact_when_scaled(plan, inputs);
    }
    let op = plan.case().op;
    let limit = data::exact_limit(plan);
    let tensors = || inputs.tensors().iter().chain(&plan.case().out.values);
    if !plan.sum_type.is_float() && !plan.out.ty.is_float() {
        return true;
    }
    let mut largest = Vec::new();
    for (layout, tensor) in plan.layouts().zip(tensors()) {
        let values = || readable(layout, tensor).map(f64::abs);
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
    crude <= limit || stays_within(plan, inputs, limit)
}

/// For each cell, how far apart two right results can be that add its terms in different orders.
///
/// With `n` roundings of unit `u`, each is within `nu / (1 - nu)` of the exact result, relative to
/// the sum of the terms' magnitudes (Higham's γ), plus what underflow can lose.
pub fn error_bounds(plan: &Plan, inputs: &Inputs) -> Result<Vec<f64>, TooLarge> {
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
    let (decoding, floor) = decoding_error(plan);
    let relative = roundings * sums + casts * out + decoding;
    let gamma = if relative < 1.0 { relative / (1.0 - relative) } else { f64::INFINITY };
    let tiny = [plan.sum_type, plan.out.ty].map(|ty| f64::from(Format::of(ty).least_normal()));
    let underflow = (roundings + casts) * tiny[0].max(tiny[1]);
    let bound =
        |magnitude: f64| if magnitude == 0.0 { 0.0 } else { 2.0 * (gamma * magnitude + underflow) };
    Ok(magnitudes(plan, inputs, floor)?.into_iter().map(bound).collect())
}

/// The most that one rounding to `ty` changes a value by, relative to it.
fn unit(ty: Type) -> f64 {
    if ty.is_float() { 2f64.powi(-Format::of(ty).fraction - 1) } else { 0.0 }
}

/// The relative error that decoding and scaling add to a result, and the magnitude of a factor
/// below which underflow can add more than that. Scaled integers are truncated, and have no bound.
fn decoding_error(plan: &Plan) -> (f64, f64) {
    let mut relative = 2.0 * unit(plan.sum_type) * plan.scalings().count() as f64;
    let mut floor = 0f64;
    for input in plan.inputs.iter().filter(|it| it.field.is_some() || !it.scales.is_empty()) {
        for ty in [input.reader.gives(), plan.sum_type] {
            if !ty.is_float() {
                return (f64::INFINITY, 0.0);
            }
            relative += 3.0 * unit(ty);
            floor = floor.max(f64::from(Format::of(ty).least_normal()) / unit(ty));
        }
        relative += input.scales.len() as f64 * unit(Type::F32);
    }
    // Each factor of a product has the error of its own decoding.
    let factors =
        if plan.case().op == Op::Prod { plan.extents.volume(&plan.contracted) } else { 1 };
    (relative * factors as f64, floor)
}
