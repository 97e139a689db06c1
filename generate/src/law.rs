//! Two laws of `lint`, which the tests and the fuzzer both check on schedules with mistakes in them.
//!
//! `lint` finds what brute force finds, and a schedule that lints clean gives the definition's values.

use tilecheck_interp::lint::brute_force;
use tilecheck_interp::model::{Case, DataStyle, Word};
use tilecheck_interp::{Inputs, Kind, Plan, TooLarge, define, definition, interpret, lint};

use crate::{Draw, DrawnKernel, Target, Tier, mutate};

/// What a schedule was found to be, while both laws held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// It lints clean.
    Right,
    /// It has a diagnosis.
    Wrong,
    /// The case is invalid, or too large for brute force.
    Undecided,
}

/// How a case breaks a law.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Broken {
    /// `lint` gave up where brute force did not.
    #[error("brute force decides the case, and lint does not")]
    LintUndecided,
    /// The two found different kinds of fault.
    #[error("lint finds {lint:?}, and brute force {brute_force:?}")]
    Kinds {
        /// What `lint` finds.
        lint: Vec<Kind>,
        /// What brute force finds.
        brute_force: Vec<Kind>,
    },
    /// A clean schedule leaves a cell with no known value.
    #[error("it lints clean, and a cell has no known value")]
    UnknownCell,
    /// A clean schedule gives this cell a value that the definition does not.
    #[error("it lints clean, and cell {0} is not the definition's")]
    WrongCell(usize),
    /// A case that brute force could decide was too large to run.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

/// A drawn case with exact data, and this many of an author's mistakes.
pub fn mutated(seed: u64, mistakes: u64) -> Option<Case> {
    let target = Target::everything();
    let mut draw = Draw::new(&[seed]);
    let kernel = DrawnKernel::draw(target.family(&draw), Tier::Static, &target, &mut draw)?;
    let mut case = kernel.launch(&mut draw);
    for _ in 0..mistakes {
        mutate(&mut case, &mut draw);
    }
    case.generate = DataStyle::Exact;
    Some(case)
}

/// Checks both laws on a case.
pub fn check(case: &Case) -> Result<Schedule, Broken> {
    let Ok(plan) = Plan::new(case) else { return Ok(Schedule::Undecided) };
    let slow = brute_force(&plan);
    if slow.undecided.is_some() {
        return Ok(Schedule::Undecided);
    }
    let found = lint(&plan);
    if found.undecided.is_some() {
        return Err(Broken::LintUndecided);
    }
    if found.kinds() != slow.kinds() {
        return Err(Broken::Kinds { lint: found.kinds(), brute_force: slow.kinds() });
    }
    if !found.is_clean() {
        return Ok(Schedule::Wrong);
    }
    if let Ok(inputs) = Inputs::new(&plan)
        && definition::is_exact(&plan, &inputs)
    {
        equals_the_definition(&plan, &inputs)?;
    }
    Ok(Schedule::Right)
}

fn equals_the_definition(plan: &Plan, inputs: &Inputs) -> Result<(), Broken> {
    let output = interpret(plan, inputs)?;
    if !output.unknown.is_empty() {
        return Err(Broken::UnknownCell);
    }
    let definition = define(plan, inputs)?;
    let ty = plan.out.ty;
    let agree = |run: &Word, defined: &Word| run == defined || run.value(ty) == defined.value(ty);
    let mut pairs = output.tensor.words().iter().zip(definition.words());
    match pairs.position(|(run, defined)| !agree(run, defined)) {
        Some(cell) => Err(Broken::WrongCell(cell)),
        None => Ok(()),
    }
}
