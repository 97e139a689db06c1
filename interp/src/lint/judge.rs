//! Holds what one class of cells ends up with to the definition, at as few points as will do.

use super::boxes::{self, Held};
use super::diagnosis::{Detail, Diagnosis, Found, Kind};
use super::{rules, split};
use crate::limits::{Budget, TooLarge};
use crate::machine::CellOutcome;
use crate::plan::layout::{Access, Rule};
use crate::plan::table::Entry;
use crate::plan::{Entries, Plan};
use crate::point::{Cuboid, Point};
use crate::schedule::Instance;

/// The most parts of boxes that are looked at.
const PARTS: u64 = 2 << 20;

pub(super) struct Judge<'a> {
    plan: &'a Plan,
    budget: Budget,
    /// Whether the kernel reads every point of the space as the definition does.
    reads_agree: bool,
    found: &'a mut Found,
}

fn is_a_cell(plan: &Plan, point: &Point) -> bool {
    matches!(plan.write(point, Rule::Schedule), Access::Inside(_))
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan, found: &'a mut Found) -> Result<Self, TooLarge> {
        let mut budget = Budget::new("the parts of boxes", PARTS);
        let mut reads_agree = plan.tables().next().is_none();
        if reads_agree {
            split::representatives(plan, &plan.points(), &[], &mut budget, &mut |point| {
                let scheduled = plan.term(point, Entries::default(), Rule::Schedule);
                reads_agree &= scheduled == plan.defined_term(point);
            })?;
        }
        Ok(Self { plan, budget, reads_agree, found })
    }

    /// The parts of boxes that have been looked at.
    pub fn spent(&self) -> u64 {
        self.budget.spent()
    }

    /// Reports what is wrong with the `cells` of a class, which all have this outcome.
    pub fn class(&mut self, cells: Cuboid, outcome: &CellOutcome<Held>) -> Result<(), TooLarge> {
        let plan = self.plan;
        let held = match &outcome.value {
            Some(held) if plan.reaches_output(&cells.first) => held,
            Some(_) | None => return self.unwritten(cells),
        };
        let entry = Entry::default();
        if let Some(corner) = plan.out.wild_corner(&cells, entry) {
            self.found.add(rules::outside(plan, &plan.out, &corner, entry, outcome.writer));
        }
        let Some(cell) = self.first_in_the_buffer(cells)? else { return Ok(()) };
        if rules::check_writes(plan, outcome, held.priors, &cell, self.found) {
            self.terms(cells, held, outcome.writer)?;
        }
        Ok(())
    }

    /// Reports a cell of a class that nothing writes, if one had to be written.
    fn unwritten(&mut self, cells: Cuboid) -> Result<(), TooLarge> {
        let plan = self.plan;
        if self.found.has(Kind::NeverWritten) || !plan.holds(&plan.kept, &cells.first) {
            return Ok(());
        }
        let defined = cells.with(&plan.contracted, &plan.points());
        split::representatives(plan, &defined, &[], &mut self.budget, &mut |point| {
            if !self.found.has(Kind::NeverWritten) && rules::must_be_written(plan, point) {
                self.found.add(Diagnosis::new(Kind::NeverWritten, Detail::None).at(plan, point));
            }
        })
    }

    /// A point of the class whose write is not masked.
    fn first_in_the_buffer(&mut self, cells: Cuboid) -> Result<Option<Point>, TooLarge> {
        let plan = self.plan;
        if is_a_cell(plan, &cells.first) {
            return Ok(Some(cells.first));
        }
        let mut first = None;
        split::representatives(plan, &cells, &[], &mut self.budget, &mut |point| {
            if first.is_none() && is_a_cell(plan, point) {
                first = Some(*point);
            }
        })?;
        Ok(first)
    }

    /// Compares the terms that the cells hold with the definition's.
    fn terms(&mut self, cells: Cuboid, held: &Held, writer: Instance) -> Result<(), TooLarge> {
        let plan = self.plan;
        let defined = cells.with(&plan.contracted, &plan.points());
        let pieces = held.merged(&plan.contracted);
        let all: Vec<_> = (0..pieces.len()).collect();
        boxes::arrange(&pieces, &all, &plan.contracted, defined, &mut |region, covering| {
            // A part under many pieces costs as much as many parts.
            self.budget.spend(covering.len() as u64 / 16)?;
            if self.has_nothing_new(region, covering.len()) {
                return self.budget.spend(1);
            }
            let held = covering.iter().map(|&index| (pieces[index].entries, pieces[index].who));
            let mut entries: Vec<_> = held.clone().map(|(entries, _)| entries).collect();
            entries.dedup();
            split::representatives(plan, region, &entries, &mut self.budget, &mut |point| {
                if is_a_cell(plan, point) {
                    rules::check_terms(plan, point, held.clone(), writer, self.found);
                }
            })
        })
    }

    /// Whether a region of terms that is added `times` times can show no fault of a new kind.
    fn has_nothing_new(&self, region: &Cuboid, times: usize) -> bool {
        let plan = self.plan;
        let in_space =
            plan.holds(&plan.kept, &region.first) && plan.holds(&plan.contracted, &region.first);
        let missing_is_known = self.found.has(Kind::MissingTerm);
        let extra_is_known = self.found.has(Kind::ExtraTerm);
        match (in_space, times) {
            (false, 0) => true,
            (false, _) => extra_is_known,
            (true, 0) => missing_is_known,
            (true, _) if !self.reads_agree => missing_is_known && extra_is_known,
            (true, 1) => true,
            (true, _) => extra_is_known,
        }
    }
}
