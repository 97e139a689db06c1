//! `lint` agrees with brute force, and a schedule that lints clean equals the definition.

use tilecheck::generate::{Draw, Kernel, Target, Tier, spoil};
use tilecheck_interp::lint::brute_force;
use tilecheck_interp::model::{Case, DataStyle};
use tilecheck_interp::{Inputs, Plan, define, definition, explain, interpret, lint};

use super::claim;
use super::input::Input;

/// A drawn case with up to three of an author's mistakes.
pub fn schedule(seed: u64, mistakes: u64) -> Option<Case> {
    let (target, mut draw) = (Target::everything(), Draw::new(&[seed]));
    let mut case =
        Kernel::draw(target.family(&draw), Tier::Static, &target, &mut draw)?.launch(&mut draw);
    (0..mistakes).for_each(|_| spoil(&mut case, &mut draw));
    case.generate = DataStyle::Exact;
    Some(case)
}

/// Checks both laws, and gives whether the schedule is wrong, if brute force can decide it.
pub fn judge(case: &Case) -> Result<Option<bool>, String> {
    let Ok(plan) = Plan::new(case) else { return Ok(None) };
    let (found, slow) = (lint(&plan), brute_force(&plan));
    if slow.undecided.is_some() {
        return Ok(None);
    }
    claim(found.undecided.is_none() && found.kinds() == slow.kinds(), case, || {
        format!(
            "lint finds {:?} ({:?}), and brute force {:?}",
            found.kinds(),
            found.undecided,
            slow.kinds()
        )
    })?;
    if let Some(inputs) = Inputs::new(&plan)
        .ok()
        .filter(|inputs| found.is_clean() && definition::is_exact(&plan, inputs))
    {
        let outputs = interpret(&plan, &inputs)
            .and_then(|run| Ok((run, define(&plan, &inputs)?)))
            .map_err(|limit| limit.to_string())?;
        let (run, defined) = (outputs.0.tensor.words(), outputs.1.words());
        let owed = |cell: &usize| {
            explain::point_of(&plan, *cell as u64)
                .is_some_and(|point| plan.holds(&plan.kept, &point))
        };
        // A cell with no terms holds an identity, whose value depends on the type that it is made in.
        let empty = |cell: usize| {
            defined[cell] == tilecheck_interp::arith::identity(case.op.monoid(), plan.out.ty)
                && case.op.monoid() != tilecheck_interp::model::Monoid::Sum
        };
        let differs = (0..run.len()).filter(owed).find(|&cell| {
            run[cell].value(plan.out.ty) != defined[cell].value(plan.out.ty) && !empty(cell)
        });
        claim(differs.is_none() && outputs.0.unknown.is_empty(), case, || {
            format!("it lints clean, and cell {differs:?} is not the definition's")
        })?;
    }
    Ok(Some(!found.is_clean()))
}

pub fn check(bytes: &[u8]) -> Result<bool, String> {
    let mut input = Input::new(bytes);
    let mistakes = input.number(0, 3);
    schedule(input.number(0, u64::MAX), mistakes)
        .map_or(Ok(false), |case| judge(&case).map(|wrong| wrong.is_some()))
}
