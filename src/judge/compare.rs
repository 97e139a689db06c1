//! Compares a device's output with the interpreter's, cell by cell.

use tilecheck_interp::model::{Monoid, Tensor, Type, Word};
use tilecheck_interp::run::{Calculator, Merge};
use tilecheck_interp::{Output, Plan, data};

/// The most atomic writers whose orders are tried.
pub const WRITERS: usize = 5;

/// Whether two values have the same bits, as far as a device promises any. No NaN's payload is
/// promised, nor which zero a `min` or a `max` of both gives.
pub fn same(plan: &Plan, a: Word, b: Word) -> bool {
    if a == b || plan.out.ty == Type::I32 {
        return a == b;
    }
    let signed =
        plan.profile.signed_zeros && !matches!(plan.case().op.monoid(), Monoid::Min | Monoid::Max);
    a.f32().is_nan() && b.f32().is_nan() || !signed && a.f32() == b.f32()
}

/// Whether adding `addends` to `sum`, in some order, gives a value that `accept` takes.
pub fn any_order(
    calculator: &Calculator,
    sum: Word,
    addends: &[Word],
    accept: &mut impl FnMut(Word) -> bool,
) -> bool {
    if addends.is_empty() {
        return accept(sum);
    }
    (0..addends.len()).any(|first| {
        let rest = [&addends[..first], &addends[first + 1..]].concat();
        any_order(calculator, calculator.of(Merge::Atomic).add(sum, addends[first]), &rest, accept)
    })
}

/// The cells in which `found` differs from what is `expected` of a launch on `before`. With
/// `bounds`, a cell may be off by its bound.
pub fn differences(
    plan: &Plan,
    expected: &Output,
    before: &Tensor,
    found: &Tensor,
    bounds: Option<&[f64]>,
) -> Vec<u64> {
    let (calculator, ty) = (Calculator::new(plan), plan.out.ty);
    let cells = (0..).zip(expected.tensor.words().iter().zip(found.words()));
    let differs = |&(cell, (&wanted, &found)): &(u64, _)| {
        // A cell that nothing writes keeps this launch's poison.
        let wanted =
            if wanted == data::poison(ty) { before.words()[cell as usize] } else { wanted };
        let near = |bounds: &[f64]| {
            (wanted.value(ty) - Word::value(found, ty)).abs() <= bounds[cell as usize]
        };
        let reordered = |addends: &Vec<Word>| {
            addends.len() <= WRITERS
                && any_order(&calculator, data::initial(plan, cell), addends, &mut |sum| {
                    same(plan, sum, found)
                })
        };
        !(same(plan, wanted, found)
            || expected.unknown.binary_search(&cell).is_ok()
            || bounds.is_some_and(near)
            || expected.addends.get(&cell).is_some_and(reordered))
    };
    if expected.wild_write {
        Vec::new()
    } else {
        cells.filter(differs).map(|(cell, _)| cell).collect()
    }
}
