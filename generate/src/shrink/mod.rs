//! Lists smaller cases that may still fail. The caller runs them, and keeps the first that does.

mod edits;
mod features;
mod operands;
mod sizes;

use std::collections::HashSet;

use edits::Edits;
pub use sizes::below;
use tilecheck_interp::model::{Case, DataStyle, Tensor};
use tilecheck_interp::{Plan, refusal};

use crate::obligation;

/// What shrinking must not change, or the smaller case would fail for another reason.
#[derive(PartialEq)]
struct Standing {
    meets_obligations: bool,
    is_refused: bool,
}

impl Standing {
    /// `None` for an invalid case.
    fn of(case: &Case) -> Option<Self> {
        let plan = Plan::new(case).ok()?;
        Some(Self {
            meets_obligations: obligation::met(&plan),
            is_refused: refusal::predict(&plan).is_some(),
        })
    }
}

/// Simpler cases, the boldest first. Each meets its obligations if `case` does, and is accepted by
/// the DSL if `case` is.
pub fn candidates(case: &Case) -> Vec<Case> {
    let mut edits = Edits::new(case);
    edits.add(|case| case.generate = DataStyle::Exact);
    features::drop_many(&mut edits);
    operands::drop_each(&mut edits);
    features::drop_each(&mut edits);
    sizes::extents(&mut edits);
    sizes::levels(&mut edits);
    sizes::maps(&mut edits);
    // This comes last, since a kernel with dynamic extents is not compiled again for smaller ones.
    edits.add(|case| {
        for extent in &mut case.space.extents {
            extent.dynamic = false;
        }
    });

    let standing = Standing::of(case);
    let mut seen = HashSet::from([case.clone()]);
    let mut candidates = Vec::new();
    for smaller in edits.into_cases().into_iter().filter_map(refit_prior_values) {
        if Standing::of(&smaller) == standing && seen.insert(smaller.clone()) {
            candidates.push(smaller);
        }
    }
    candidates
}

/// Repeats or cuts the values that the output holds beforehand, to fit its new shape. `None` if
/// the case is invalid.
fn refit_prior_values(mut case: Case) -> Option<Case> {
    let prior = case.out.values.take();
    let cells = Plan::new(&case).ok()?.out.cells() as usize;
    if let Some(values) = prior {
        let words = values.words().iter().copied().cycle().take(cells).collect();
        case.out.values = Some(Tensor::flat(values.ty(), words));
    }
    Some(case)
}
