//! Recipes: how a cell's value is made, as a program for a stack machine.

use super::atoms::Atoms;
use super::{Domain, Merge, Outcome, Sums, Terms};
use crate::limits::{Budget, TooLarge};
use crate::model::Type;
use crate::plan::Plan;
use crate::plan::table::Entry;
use crate::point::Point;
use crate::schedule::Site;

/// One instruction of a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Pushes the identity, in the type that leaves add in.
    Identity,
    /// Pushes the identity, in the output's type.
    OutIdentity,
    /// Pushes what the cell held before the launch.
    Initial,
    /// Adds some terms of a call to the top of the stack, one by one.
    Chain(usize, Terms),
    /// Replaces the top two values by their combination.
    Add(Merge),
    /// Converts the top value.
    Cast(Type, Type),
}

/// The recipes of some atoms, and the leaf calls that they name.
#[derive(Debug)]
pub struct Recipes {
    /// Each call.
    pub calls: Vec<Site>,
    /// Each atom's outcome.
    pub outcomes: Vec<Outcome<Vec<Step>>>,
}

impl Recipes {
    /// Runs the schedule for `atoms`, in at most `size` calls and instructions.
    pub fn new(plan: &Plan, atoms: &Atoms, size: u64) -> Result<Self, TooLarge> {
        let budget = Budget::new("the steps that make the cells", size);
        let mut cook = Cook { plan, atoms, calls: Vec::new(), covered: Vec::new(), budget };
        let mut outcomes = Vec::new();
        super::execute(plan, &atoms.focus, 1 << 26, &mut cook, |_, _, outcome| {
            outcomes.push(outcome);
            Ok(())
        })?;
        Ok(Self { calls: cook.calls, outcomes })
    }
}

/// The point of a call's `term`th term, for the cell at `cell`.
pub fn point(plan: &Plan, call: &Site, term: u64, cell: &Point) -> Point {
    let summed = call.origin.stepped(&plan.contracted, &plan.partitioning.leaf, term);
    // A table's coordinate is no part of a term, even if a level cuts it.
    Point::default().with(&plan.contracted, &summed).with(&plan.kept, cell)
}

struct Cook<'a> {
    plan: &'a Plan,
    atoms: &'a Atoms,
    calls: Vec<Site>,
    covered: Vec<Option<usize>>,
    budget: Budget,
}

impl Cook<'_> {
    /// A recipe's terms, in an order of their own, and how often it reads the initial value.
    fn terms(&self, recipe: &[Step]) -> (Vec<(Point, [Entry; 2])>, usize) {
        let mut terms = Vec::new();
        for step in recipe {
            if let Step::Chain(call, chain) = *step {
                let call = &self.calls[call];
                terms.extend(
                    chain
                        .numbers()
                        .map(|k| (point(self.plan, call, k, &Point::default()), call.entries)),
                );
            }
        }
        terms.sort_unstable();
        (terms, recipe.iter().filter(|&&step| step == Step::Initial).count())
    }
}

impl Sums for Cook<'_> {
    type Value = Vec<Step>;

    fn identity(&self) -> Vec<Step> {
        vec![Step::Identity]
    }

    fn out_identity(&self) -> Vec<Step> {
        vec![Step::OutIdentity]
    }

    fn initial(&self, _: usize) -> Vec<Step> {
        vec![Step::Initial]
    }

    fn add(&self, mut a: Vec<Step>, b: Vec<Step>, why: Merge) -> Vec<Step> {
        a.extend(b);
        a.push(Step::Add(why));
        a
    }

    fn cast(&self, mut value: Vec<Step>, from: Type, to: Type) -> Vec<Step> {
        value.extend((from != to).then_some(Step::Cast(from, to)));
        value
    }

    fn same(&self, a: &Vec<Step>, b: &Vec<Step>) -> bool {
        self.terms(a) == self.terms(b)
    }
}

impl Domain for Cook<'_> {
    fn slots(&self) -> usize {
        self.atoms.count()
    }

    fn point(&self, slot: usize) -> Option<Point> {
        Some(self.atoms.region(slot).first)
    }

    fn enter(&mut self, origin: &Point) -> usize {
        self.atoms.under(origin, &mut self.covered);
        self.covered.len()
    }

    fn locate(&mut self, _: &Point, slots: &mut Vec<Option<usize>>) {
        slots.clone_from(&self.covered);
    }

    fn leaf(&mut self, site: &Site, sums: &mut [Vec<Step>]) -> Result<(), TooLarge> {
        let (plan, call) = (self.plan, self.calls.len());
        let count = plan.partitioning.leaf.volume(&plan.contracted);
        let chains = if let crate::plan::Form::Runs(width) = plan.form { count / width } else { 1 };
        self.budget.spend(chains.saturating_mul(sums.len() as u64) + 8)?;
        self.calls.push(*site);
        for cell in sums.chunks_mut(plan.form.kept_lanes()) {
            plan.form.apply(self, count, cell, |mut sum, terms| {
                sum.push(Step::Chain(call, terms));
                sum
            });
        }
        Ok(())
    }
}
