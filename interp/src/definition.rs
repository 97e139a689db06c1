//! The definition: a direct loop over the space, with no levels.

use crate::arith::{self, Arith, Format};
use crate::data::{self, Inputs};
use crate::limits::{self, CHECKED_TERMS, TooLarge};
use crate::model::{Monoid, Op, Tensor, Type, Word};
use crate::plan::Plan;
use crate::plan::layout::Rule;
use crate::point::{Cuboid, Point};

/// Checks that the definition is within its limits, before any data is made for it.
pub fn affordable(plan: &Plan) -> Result<(), TooLarge> {
    limits::within("the terms of the definition", plan.terms(), CHECKED_TERMS)?;
    limits::within("the cells of the output", plan.out.cells(), limits::CHECKED_CELLS * 4)
}

/// The factors of the term at `point`, in the sums' type, unless it adds nothing.
#[inline]
fn factors(plan: &Plan, point: &Point, value: impl Fn(usize, u64) -> Word) -> Option<[Word; 2]> {
    let (entries, mut factors) = (plan.defined_entries(point)?, [Word(0); 2]);
    for (input, layout) in plan.inputs.iter().enumerate() {
        match layout.access(point, entries[input], Rule::Definition).cell() {
            Some(cell) => {
                factors[input] = arith::cast(value(input, cell), layout.ty, plan.sum_type)
            }
            None if plan.case().op.is_reduction() => return None,
            None => {}
        }
    }
    Some(factors)
}

/// Gives `visit` each term's cell of the output and its factors, each cell's terms in order.
fn each_term(
    plan: &Plan,
    inputs: &Inputs,
    mut visit: impl FnMut(usize, [Word; 2]),
) -> Result<(), TooLarge> {
    affordable(plan)?;
    let axes = [&plan.kept[..], &plan.contracted].concat();
    let value = |input: usize, cell| inputs.tensors()[input].words()[cell as usize];
    Cuboid::new(Point::default(), &plan.extents).each(&axes, |point| {
        if let Some(cell) = plan.out.access(point, Default::default(), Rule::Definition).cell()
            && let Some(factors) = factors(plan, point, value)
        {
            visit(cell as usize, factors);
        }
    });
    Ok(())
}

fn prior(plan: &Plan, cell: u64) -> Option<Word> {
    Some(plan.case().out.values.as_ref()?.words()[cell as usize])
}

/// A cell's sum, which starts at its first term.
struct Sum(Option<Word>);

impl Sum {
    #[inline]
    fn add(&mut self, plan: &Plan, arith: &Arith, cell: u64, [a, b]: [Word; 2]) {
        let seed = || {
            prior(plan, cell)
                .map_or(arith.identity(), |word| arith::cast(word, plan.out.ty, arith.ty))
        };
        self.0 = Some(arith.step(a, b, self.0.unwrap_or_else(seed)));
    }

    fn finish(&self, plan: &Plan, cell: u64) -> Word {
        let sum = self.0.map(|sum| arith::cast(sum, plan.sum_type, plan.out.ty));
        sum.or(prior(plan, cell)).unwrap_or(arith::identity(plan.case().op.monoid(), plan.out.ty))
    }
}

/// The output by definition: each cell's terms in row-major order, added in the sums' type.
pub fn define(plan: &Plan, inputs: &Inputs) -> Result<Tensor, TooLarge> {
    let arith = Arith::new(plan.case().op, plan.sum_type, &plan.profile);
    let mut sums: Vec<_> = (0..plan.out.cells()).map(|_| Sum(None)).collect();
    each_term(plan, inputs, |cell, factors| sums[cell].add(plan, &arith, cell as u64, factors))?;
    Ok(data::tabulate(&plan.out, |cell| sums[cell as usize].finish(plan, cell)))
}

/// One cell by definition, whose terms are the points of `region`.
pub(crate) fn cell(
    plan: &Plan,
    cell: u64,
    region: Option<Cuboid>,
    value: impl Fn(usize, u64) -> Word,
) -> Word {
    let (arith, mut sum) = (Arith::new(plan.case().op, plan.sum_type, &plan.profile), Sum(None));
    if let Some(region) = region {
        region.each(&plan.contracted, |point| {
            factors(plan, point, &value)
                .into_iter()
                .for_each(|factors| sum.add(plan, &arith, cell, factors));
        });
    }
    sum.finish(plan, cell)
}

/// For each cell, a bound on the magnitude of every partial result, in any order.
fn magnitudes(plan: &Plan, inputs: &Inputs) -> Result<Vec<f64>, TooLarge> {
    let op = plan.case().op;
    let least = if op == Op::Prod { 1.0 } else { 0.0 };
    let size = |word: Word, ty| word.value(ty).abs().max(least);
    let mut bounds: Vec<_> = (0..plan.out.cells())
        .map(|cell| prior(plan, cell).map_or(least, |word| size(word, plan.out.ty)))
        .collect();
    each_term(plan, inputs, |cell, factors| {
        let ([a, b], bound) = (factors.map(|word| size(word, plan.sum_type)), &mut bounds[cell]);
        *bound = match op {
            Op::SumProd => *bound + a * b,
            Op::Sum | Op::Copy => *bound + a,
            Op::Prod => *bound * a,
            Op::Min | Op::Max | Op::MinSum | Op::MaxSum => bound.max(a + b),
        };
    })?;
    Ok(bounds)
}

/// Whether the data is proved to give the same bits in any order of its terms.
pub fn is_exact(plan: &Plan, inputs: &Inputs) -> bool {
    let (op, limit) = (plan.case().op, data::exact_limit(plan));
    let tensors = || inputs.tensors().iter().chain(&plan.case().out.values);
    if plan.sum_type == Type::I32 && plan.out.ty == Type::I32 {
        return true;
    }
    let mut largest = Vec::new();
    for tensor in tensors() {
        let values = || tensor.words().iter().map(|word| word.value(tensor.ty()).abs());
        let power = |value: f64| value == 0.0 || value.to_bits() << 12 == 0;
        if !values().all(|value| value.fract() == 0.0 && (op != Op::Prod || power(value))) {
            return false;
        }
        largest.push(values().fold(1.0, f64::max));
    }
    let (terms, term) =
        (plan.extents.volume(&plan.contracted) as f64 + 1.0, largest.iter().product::<f64>());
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
    let (sums, out) = (unit(plan.sum_type), unit(plan.out.ty));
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
