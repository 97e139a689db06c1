//! Compares a schedule with the definition as multisets of terms, with no device and no data.
//!
//! The schedule is run once for each atom of the output, over boxes of terms. Each box is then
//! split where its masks change, and one point of each part is judged. Nothing is missed unless a
//! budget runs out, and then the answer is [`Lint::undecided`], never "right".

mod boxes;
mod brute;
mod diagnosis;
mod rules;
mod split;
mod statics;
mod warning;

#[doc(hidden)]
pub use brute::brute_force;
#[doc(hidden)]
pub use diagnosis::Detail;
pub use diagnosis::{Diagnosis, Kind};
#[doc(hidden)]
pub use statics::{folds_across_planes, repeats_in_place};
pub use warning::{Warning, warnings};

use crate::limits::{Budget, TooLarge};
use crate::plan::Plan;
use crate::plan::layout::{Access, Rule};
use crate::point::{Cuboid, Point};
use crate::run::atoms::Atoms;
use crate::run::{self, Outcome};
use boxes::{Boxes, Held};
use diagnosis::Found;

/// The most steps of the schedule, and the most parts of boxes, that are looked at.
const STEPS: u64 = 12 << 20;
const PARTS: u64 = 2 << 20;

/// What `lint` found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lint {
    /// The first fault found of each kind.
    pub diagnoses: Vec<Diagnosis>,
    /// The limit that stopped the analysis early. There may then be more faults.
    pub undecided: Option<TooLarge>,
}

impl Lint {
    /// Whether the schedule is proved to equal the definition.
    pub fn is_clean(&self) -> bool {
        self.diagnoses.is_empty() && self.undecided.is_none()
    }

    /// The kinds of its diagnoses.
    pub fn kinds(&self) -> Vec<Kind> {
        self.diagnoses.iter().map(|diagnosis| diagnosis.kind).collect()
    }
}

/// Finds the ways in which a schedule differs from the definition.
pub fn lint(plan: &Plan) -> Lint {
    with_statics(plan, |found| {
        let atoms = Atoms::coarse(plan, &plan.hull()).or_else(|limit| {
            // The first tiles may still show a fault.
            let mut ends = plan.hull();
            for &axis in &plan.kept {
                let tile =
                    plan.levels().iter().find_map(|level| level.cut(axis)).map(|cut| cut.tile);
                ends[axis] = ends[axis].min(tile.map_or(u64::MAX, |tile| 2 * tile));
            }
            analyse(plan, &Atoms::coarse(plan, &ends)?, found).and(Err(limit))
        })?;
        analyse(plan, &atoms, found)
    })
}

/// Runs the checks that need no schedule, and then `dynamic` if the output's cells are distinct.
fn with_statics(plan: &Plan, dynamic: impl FnOnce(&mut Found) -> Result<(), TooLarge>) -> Lint {
    let mut found = Found::default();
    statics::check(plan, &mut found);
    let result = statics::aliased(plan).and_then(|pair| match pair {
        Some([other, point]) => {
            found
                .add(Diagnosis::new(Kind::AliasedOutput, Detail::Alias { other }).at(plan, &point));
            Ok(())
        }
        None => dynamic(&mut found),
    });
    Lint { diagnoses: found.finish(), undecided: result.err() }
}

fn analyse(plan: &Plan, atoms: &Atoms, found: &mut Found) -> Result<(), TooLarge> {
    let space = Cuboid::new(Point::default(), &plan.extents);
    let mut judge = Judge {
        plan,
        space,
        budget: Budget::new("the parts of boxes", PARTS),
        reads_agree: false,
        found,
    };
    let mut reads_agree = plan.tables().next().is_none();
    if reads_agree {
        split::representatives(plan, &space, &[], &mut judge.budget, &mut |point| {
            reads_agree &=
                plan.term(point, Default::default(), Rule::Schedule) == plan.defined_term(point);
        })?;
    }
    judge.reads_agree = reads_agree;
    let mut domain = Boxes::new(plan, atoms);
    let result = run::execute(plan, &atoms.focus, STEPS, &mut domain, |_, atom, outcome| {
        judge.atom(atoms.region(atom), &outcome)
    });
    domain.found.finish().into_iter().for_each(|diagnosis| found.add(diagnosis));
    result
}

struct Judge<'a> {
    plan: &'a Plan,
    space: Cuboid,
    budget: Budget,
    /// Whether the kernel reads every point of the space as the definition does.
    reads_agree: bool,
    found: &'a mut Found,
}

impl Judge<'_> {
    fn atom(&mut self, cells: Cuboid, outcome: &Outcome<Held>) -> Result<(), TooLarge> {
        let (plan, found) = (self.plan, &mut *self.found);
        let defined = cells.with(&plan.contracted, &self.space);
        let Some(held) = outcome.value.as_ref().filter(|_| rules::lands(plan, &cells.first)) else {
            if found.has(Kind::NeverWritten) || !plan.holds(&plan.kept, &cells.first) {
                return Ok(());
            }
            return split::representatives(plan, &defined, &[], &mut self.budget, &mut |point| {
                if !found.has(Kind::NeverWritten) && rules::is_owed(plan, point) {
                    found.add(Diagnosis::new(Kind::NeverWritten, Detail::None).at(plan, point));
                }
            });
        };
        if let Some(corner) = plan.out.wild_corner(&cells, Default::default()) {
            found.add(rules::outside(plan, &plan.out, &corner, Default::default(), outcome.writer));
        }
        let is_cell = |point: &Point| matches!(rules::write(plan, point), Access::Inside(_));
        let mut cell = Some(cells.first).filter(is_cell);
        if cell.is_none() {
            split::representatives(plan, &cells, &[], &mut self.budget, &mut |point| {
                cell = cell.or(Some(*point).filter(is_cell));
            })?;
        }
        if !cell.is_some_and(|cell| rules::check_writes(plan, outcome, held.priors, &cell, found)) {
            return Ok(());
        }
        let pieces = held.merged(&plan.contracted);
        let all: Vec<_> = (0..pieces.len()).collect();
        boxes::arrange(&pieces, &all, &plan.contracted, defined, &mut |region, covering| {
            let inside = plan.holds(&plan.kept, &region.first)
                && plan.holds(&plan.contracted, &region.first);
            let settled = match (covering.len(), inside) {
                (0, false) => true,
                (0, true) => found.has(Kind::MissingTerm),
                (1, true) if self.reads_agree => true,
                (_, true) if !self.reads_agree => {
                    found.has(Kind::MissingTerm) && found.has(Kind::ExtraTerm)
                }
                _ => found.has(Kind::ExtraTerm),
            };
            if settled {
                return self.budget.spend(1);
            }
            let held = covering.iter().map(|&index| (pieces[index].entries, pieces[index].who));
            let entries: Vec<_> = held.clone().map(|(entries, _)| entries).collect();
            split::representatives(plan, region, &entries, &mut self.budget, &mut |point| {
                if is_cell(point) {
                    rules::check_terms(plan, point, held.clone(), outcome.writer, found);
                }
            })
        })
    }
}
