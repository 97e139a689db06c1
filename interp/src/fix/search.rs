//! Looks for the cheapest edits that together make a schedule right.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::edit::{Edit, Edits};
use super::{kernel, levels, operands};
use crate::limits::Budget;
use crate::lint::{Kind, Lint, lint_within};
use crate::model::Case;
use crate::plan::Plan;
use crate::refusal;

/// The most edits in a fix.
const EDITS: usize = 4;
/// The work of the whole search, in steps of a schedule.
const WORK: u64 = 4 << 20;
/// What a try costs besides its steps. It bounds the tries at a small case.
const WORK_OF_A_TRY: u64 = 1 << 11;

/// A change that is proved to make a schedule right.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fix {
    /// The edits, in words.
    pub edits: Vec<String>,
    /// The case with them made.
    pub case: Case,
}

/// A changed case that has not been linted yet.
struct Try {
    weight: u32,
    /// The edits before the last, in words.
    before: Rc<[String]>,
    last: Edit,
}

struct Search {
    /// The tries by promise, and then in the order found.
    waiting: BTreeMap<(u32, usize), Try>,
    seen: HashSet<Case>,
}

/// Finds the edits that mend a schedule and keep most of its design, if a short search does.
pub fn fix(plan: &Plan, found: &Lint) -> Option<Fix> {
    if found.diagnoses.is_empty() {
        return None;
    }
    let mut budget = Budget::new("the search for a fix", WORK);
    let work_of_a_try = WORK_OF_A_TRY + listed_numbers(plan.stated());
    let mut search = Search { waiting: BTreeMap::new(), seen: [plan.stated().clone()].into() };
    search.extend(plan, &found.kinds(), &[], 0);
    let mut best: Option<(u32, Fix)> = None;
    while let Some((_, Try { weight, before, last })) = search.waiting.pop_first() {
        if best.as_ref().is_some_and(|(lightest, _)| *lightest <= weight) {
            continue;
        }
        if budget.spend(work_of_a_try).is_err() {
            break;
        }
        let Ok(changed) = Plan::new(&last.case) else { continue };
        if changed.out.may_alias() {
            // Lint searches the cells for two that share an address.
            budget.use_up(changed.out.cells().min(1 << 19));
        }
        let after = lint_within(&changed, &mut budget);
        let edits = [&before[..], &[last.words]].concat();
        if after.is_clean() && refusal::predict(&changed).is_none() {
            best = Some((weight, Fix { edits, case: last.case }));
        } else if after.undecided.is_none() && edits.len() < EDITS && best.is_none() {
            search.extend(&changed, &after.kinds(), &edits, weight);
        }
    }
    best.map(|(_, fix)| fix)
}

impl Search {
    /// Queues the edits of a plan that has these faults, and that `before` led to.
    fn extend(&mut self, plan: &Plan, kinds: &[Kind], before: &[String], weight: u32) {
        let mut edits = Edits { plan, kinds, found: Vec::new() };
        levels::suggest(&mut edits);
        kernel::suggest(&mut edits);
        operands::suggest(&mut edits);
        // What is still wrong will take more edits, so the tries of a better plan go first.
        let faults =
            kinds.len() + levels::miscounted(plan) + usize::from(refusal::predict(plan).is_some());
        let before: Rc<[String]> = before.into();
        for last in edits.found {
            if self.seen.insert(last.case.clone()) {
                let weight = weight + last.cost.weight();
                let promise =
                    if before.is_empty() { last.cost.weight() } else { weight + 4 * faults as u32 };
                let before = before.clone();
                self.waiting.insert((promise, self.seen.len()), Try { weight, before, last });
            }
        }
    }
}

/// The values, entries and windows that a case lists. Each try copies or checks them many times.
fn listed_numbers(case: &Case) -> u64 {
    let mut numbers = case.kernel.ranges.as_ref().map_or(0, |ranges| ranges.windows.len());
    for (_, operand) in case.operands() {
        numbers += operand.values.as_ref().map_or(0, |values| values.words().len() / 4);
        numbers += operand.index.as_ref().map_or(0, |table| table.entries.len());
    }
    numbers as u64
}
