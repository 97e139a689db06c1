//! The steps of `lint`: the static checks, then a run over boxes, judged class by class.

use super::boxes::Boxes;
use super::diagnosis::{Found, Lint};
use super::judge::Judge;
use super::{scales, statics};
use crate::limits::{Budget, LINTED_STEPS, TooLarge};
use crate::machine::{self, CellClasses};
use crate::plan::Plan;
use crate::point::{Cuboid, Point};

/// How many steps of a schedule take as long as judging one class, or one part of a box.
const STEPS_OF_A_PART: u64 = 4;

/// Finds the ways in which a schedule differs from the definition. It needs no device and no data.
pub fn lint(plan: &Plan) -> Lint {
    lint_within(plan, &mut Budget::of_steps(LINTED_STEPS))
}

/// As [`lint`], taking its steps from a budget that the caller keeps.
pub(crate) fn lint_within(plan: &Plan, steps: &mut Budget) -> Lint {
    with_statics(plan, |found| match CellClasses::coarse(plan, &plan.hull()) {
        Ok(classes) => analyse(plan, &classes, steps, found),
        Err(limit) => {
            // The first tiles may still show a fault.
            analyse(plan, &CellClasses::coarse(plan, &first_tiles(plan))?, steps, found)?;
            Err(limit)
        }
    })
}

/// The faults that show in the one cell at `point`. Those of the whole case are left out: an index
/// overflow, an aliased output, a false `disjoint`, a range's overrun, a plane's mismatch and a
/// wrong scale.
pub fn lint_cell(plan: &Plan, point: &Point) -> Lint {
    let mut found = Found::default();
    let mut steps = Budget::of_steps(LINTED_STEPS);
    let cell = Cuboid { first: *point, last: *point };
    let result = CellClasses::points(plan, &cell)
        .and_then(|classes| analyse(plan, &classes, &mut steps, &mut found));
    Lint { diagnoses: found.finish(), undecided: result.err() }
}

/// The ends of the first two outermost tiles along each axis of the output.
fn first_tiles(plan: &Plan) -> Point {
    let mut ends = plan.hull();
    for &axis in &plan.kept {
        if let Some(cut) = plan.levels().iter().find_map(|level| level.cut(axis)) {
            ends[axis] = ends[axis].min(2 * cut.tile);
        }
    }
    ends
}

/// Runs the checks that need no schedule, and then `dynamic` if the output's cells are distinct.
pub(super) fn with_statics(
    plan: &Plan,
    dynamic: impl FnOnce(&mut Found) -> Result<(), TooLarge>,
) -> Lint {
    let mut found = Found::default();
    statics::check(plan, &mut found);
    let of_scales = scales::check(plan, &mut found);
    let result = match statics::aliased(plan) {
        Ok(None) => dynamic(&mut found),
        Ok(Some(alias)) => {
            found.add(alias);
            Ok(())
        }
        Err(limit) => Err(limit),
    };
    Lint { diagnoses: found.finish(), undecided: result.and(of_scales).err() }
}

fn analyse(
    plan: &Plan,
    classes: &CellClasses,
    steps: &mut Budget,
    found: &mut Found,
) -> Result<(), TooLarge> {
    let mut judge = Judge::new(plan, found)?;
    let mut boxes = Boxes::new(plan, classes);
    let result = machine::execute(plan, &classes.filter, steps, &mut boxes, |_, class, outcome| {
        judge.class(classes.region(class), &outcome)
    });
    // The judge has a budget of its own. What it spent here is not there for a later analysis.
    let judged = judge.spent() + classes.count() as u64;
    steps.use_up(judged.saturating_mul(STEPS_OF_A_PART));
    for wild_read in boxes.found.finish() {
        found.add(wild_read);
    }
    result
}
