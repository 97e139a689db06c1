//! One change to a case, and the list that they are gathered in.

use crate::lint::Kind;
use crate::model::{Case, Operand, Role};
use crate::plan::Plan;

/// How much of the author's design an edit gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cost {
    /// It corrects a number or a switch.
    Slip,
    /// It adds what the design lacks: a combine, a mask, an accumulator.
    Addition,
    /// It resizes a tile or a buffer.
    Resize,
    /// It replaces one of the author's choices with another.
    Replacement,
    /// It takes away a level, a split, a stage or a width.
    Removal,
}

impl Cost {
    /// The cost as a number that adds up. Two additions weigh less than one replacement.
    pub fn weight(self) -> u32 {
        match self {
            Self::Slip => 2,
            Self::Addition => 3,
            Self::Resize => 4,
            Self::Replacement => 7,
            Self::Removal => 12,
        }
    }
}

pub(super) struct Edit {
    pub cost: Cost,
    /// What to do, as an order to the author.
    pub words: String,
    /// The case with it done.
    pub case: Case,
}

/// The edits that may mend one plan.
pub(super) struct Edits<'a> {
    pub plan: &'a Plan,
    /// The plan's faults. With none, it is the DSL's refusal that needs mending.
    pub kinds: &'a [Kind],
    pub found: Vec<Edit>,
}

impl Edits<'_> {
    /// Whether the plan has one of these faults.
    pub fn has(&self, kinds: &[Kind]) -> bool {
        kinds.iter().any(|kind| self.kinds.contains(kind))
    }

    /// Whether the schedule is right, and only refused.
    pub fn is_only_refused(&self) -> bool {
        self.kinds.is_empty()
    }

    pub fn add(&mut self, cost: Cost, words: impl Into<String>, change: impl FnOnce(&mut Case)) {
        let mut case = self.plan.stated().clone();
        change(&mut case);
        if case != *self.plan.stated() {
            self.found.push(Edit { cost, words: words.into(), case });
        }
    }

    pub fn add_to(
        &mut self,
        role: Role,
        cost: Cost,
        words: String,
        change: impl FnOnce(&mut Operand),
    ) {
        self.add(cost, words, |case| {
            if let Some(operand) = case.operand_mut(role) {
                change(operand);
            }
        });
    }
}
