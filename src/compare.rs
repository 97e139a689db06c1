//! Compares an output with the interpreter's, cell by cell.

use itertools::Itertools;
use tilecheck_interp::model::{Monoid, Tensor, Type, Word};
use tilecheck_interp::run::{Calculator, Merge};
use tilecheck_interp::{Output, Plan, arith, data};

/// The most atomic writers whose orders are tried.
pub const WRITERS: usize = 5;

/// Whether two values have the same bits, as far as a device promises any. No NaN's payload is
/// promised, nor which zero a `min` or a `max` of both gives.
pub fn same(plan: &Plan, a: Word, b: Word) -> bool {
    if a == b || !plan.out.ty.is_float() {
        return a == b;
    }
    let signed =
        plan.profile.signed_zeros && !matches!(plan.case().op.monoid(), Monoid::Min | Monoid::Max);
    let both_nan = a.f32().is_nan() && b.f32().is_nan();
    both_nan || (!signed && a.f32() == b.f32())
}

/// Whether two values of type `ty` are at most `bound` apart. A NaN is near nothing.
pub fn is_within(ty: Type, a: Word, b: Word, bound: f64) -> bool {
    (a.value(ty) - b.value(ty)).abs() <= bound
}

/// The cells of `output` that are further than their `bounds` from an `answer` that was computed
/// elsewhere.
pub fn outside_bounds(plan: &Plan, output: &Tensor, answer: &Tensor, bounds: &[f64]) -> Vec<usize> {
    let ty = plan.out.ty;
    // An answer in f16, for an output that is not, was rounded once more.
    let last_rounding =
        if answer.ty() == Type::F16 && ty != Type::F16 { 1.0 / 1024.0 } else { 0.0 };
    let is_right = |cell: usize| {
        let ours = output.words()[cell];
        let theirs = answer.words()[cell];
        let bound = bounds[cell] + last_rounding * ours.value(ty).abs();
        let is_near = theirs.value(ty).is_finite() && is_within(ty, ours, theirs, bound);
        is_near || same(plan, ours, theirs)
    };
    (0..output.words().len()).filter(|&cell| !is_right(cell)).collect()
}

/// Whether adding a cell's atomic `addends` in some order gives `found`.
fn some_order_gives(plan: &Plan, cell: u64, addends: &[Word], found: Word) -> bool {
    if addends.len() > WRITERS {
        return false;
    }
    let calculator = Calculator::new(plan);
    let add_up = |order: Vec<&Word>| {
        if plan.case().kernel.combine.merges_in_shared_memory() {
            let add = |sum, &addend| calculator.of(Merge::Plane).add(sum, addend);
            let sum = order.into_iter().fold(Word(0), add);
            return arith::cast(sum, plan.sum_type, plan.out.ty);
        }
        let add = |sum, &addend| calculator.of(Merge::Atomic).add(sum, addend);
        order.into_iter().fold(data::initial(plan, cell), add)
    };
    addends.iter().permutations(addends.len()).any(|order| same(plan, add_up(order), found))
}

/// The cells in which `found` differs from what is `expected` of a launch on `before`. With
/// `bounds`, a cell may be off by its bound. Nothing is known of any cell after a write out of
/// bounds, which could land anywhere.
pub fn differences(
    plan: &Plan,
    expected: &Output,
    before: &Tensor,
    found: &Tensor,
    bounds: Option<&[f64]>,
) -> Vec<u64> {
    if expected.wild_write {
        return Vec::new();
    }
    let ty = plan.out.ty;
    let is_right = |cell: u64| {
        let index = cell as usize;
        let found = found.words()[index];
        let mut wanted = expected.tensor.words()[index];
        if wanted == data::poison(ty) {
            // A cell that nothing writes keeps this launch's poison.
            wanted = before.words()[index];
        }
        same(plan, wanted, found)
            || expected.unknown.binary_search(&cell).is_ok()
            || bounds.is_some_and(|bounds| is_within(ty, wanted, found, bounds[index]))
            || expected
                .addends
                .get(&cell)
                .is_some_and(|all| some_order_gives(plan, cell, all, found))
    };
    (0..found.words().len() as u64).filter(|&cell| !is_right(cell)).collect()
}

#[cfg(test)]
mod tests {
    use tilecheck_interp::model::Case;
    use tilecheck_interp::{Inputs, interpret};

    use super::*;

    /// Whether `found` passes as the sum of 1, 2^24 and -2^24, added by three atomic writers.
    fn passes(found: f32, bound: Option<f64>) -> bool {
        let case: Case = "format = 1\nop = 'sum'\nspace = 'm=1, k=3'\n\
            levels = 'leaf(m=1, k=1).cubes(m, k)'\nkernel = { combine = 'atomic' }\n\
            lhs = { dims = ['m', 'k'], values = [1, 16777216, -16777216] }\nout = { dims = ['m'] }"
            .parse()
            .unwrap();
        let plan = Plan::new(&case).unwrap();
        let expected = interpret(&plan, &Inputs::new(&plan).unwrap()).unwrap();
        let before = data::tabulate(&plan.out, |cell| data::initial(&plan, cell));
        let found = data::tabulate(&plan.out, |_| Word::from_f32(found));
        let bounds = bound.map(|bound| vec![bound]);
        differences(&plan, &expected, &before, &found, bounds.as_deref()).is_empty()
    }

    #[test]
    fn one_of_takes_the_sum_of_each_order_and_no_value_between() {
        assert!(passes(0.0, None));
        assert!(passes(1.0, None));
        assert!(!passes(0.5, None));
        assert!(!passes(2.0, None));
    }

    #[test]
    fn bounded_takes_a_value_within_the_bound_and_never_a_nan() {
        assert!(passes(-0.25, Some(1.25)));
        assert!(!passes(-1.5, Some(1.25)));
        assert!(!passes(f32::NAN, Some(f64::INFINITY)));
    }
}
