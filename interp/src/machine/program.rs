//! The scheduled run over programs: how a cell's value is made, for a small stack machine.
//!
//! A program holds no data, so one serves every cell of a class. `explain` replays it on one cell,
//! and the fast path on a block of cells at a time.

use super::classes::CellClasses;
use super::domain::{Domain, Merge, Sums};
use super::execute::execute;
use super::order::TermRange;
use super::store::CellOutcome;
use crate::limits::{self, Budget, TooLarge};
use crate::model::Type;
use crate::plan::{Entries, Plan, Scaling, SumOrder};
use crate::point::Point;
use crate::schedule::Site;

/// The most steps of the schedule that are followed, and the most sums that they handle.
const STEPS: u64 = 1 << 25;
/// The room that the record of a call takes, counted in instructions.
const CALL_SIZE: u64 = 8;

/// One instruction of a cell's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// Pushes the identity, in the type that leaves add in.
    Identity,
    /// Pushes the identity, in the output's type.
    OutIdentity,
    /// Pushes what the cell held before the launch.
    Initial,
    /// Adds some terms of the call with this number to the top of the stack, one by one.
    Chain(usize, TermRange),
    /// Replaces the top two values by their combination.
    Add(Merge),
    /// Converts the top value from the first type to the second.
    Cast(Type, Type),
    /// Multiplies the top value.
    Scale(Scaling),
}

/// The instructions that leave a cell's value on the stack.
pub type CellProgram = Vec<Instruction>;

/// The programs of some classes of cells, and the leaf calls that they name.
#[derive(Debug)]
pub struct CellPrograms {
    /// Each call of a leaf.
    pub calls: Vec<Site>,
    /// Each class's outcome.
    pub outcomes: Vec<CellOutcome<CellProgram>>,
}

impl CellPrograms {
    /// Runs the schedule for `classes`, in at most `size` calls and instructions.
    pub fn new(plan: &Plan, classes: &CellClasses, size: u64) -> Result<Self, TooLarge> {
        let mut recorder = Recorder {
            plan,
            classes,
            calls: Vec::new(),
            covered: Vec::new(),
            room: Budget::new("the steps that make the cells", size),
            work: Budget::new("the sums that make the cells", STEPS),
        };
        let mut outcomes = Vec::new();
        execute(
            plan,
            &classes.filter,
            &mut Budget::of_steps(STEPS),
            &mut recorder,
            |_, _, outcome| {
                outcomes.push(outcome);
                Ok(())
            },
        )?;
        Ok(Self { calls: recorder.calls, outcomes })
    }
}

/// The point of a call's `term`th term, for the cell at `cell`.
pub fn point(plan: &Plan, call: &Site, term: u64, cell: &Point) -> Point {
    let term = plan.term_in_leaf(term);
    let summed = call.origin.stepped(&plan.contracted, &plan.partitioning.leaf, term);
    // A table's coordinate is no part of a term, even if a level cuts it.
    Point::default().with(&plan.contracted, &summed).with(&plan.kept, cell)
}

/// How many times a program reads what its cell held before the launch.
pub fn initial_reads(program: &[Instruction]) -> usize {
    program.iter().filter(|&&instruction| instruction == Instruction::Initial).count()
}

/// The domain whose values are programs.
struct Recorder<'a> {
    plan: &'a Plan,
    classes: &'a CellClasses,
    calls: Vec<Site>,
    /// The classes under the current leaf.
    covered: Vec<Option<usize>>,
    room: Budget,
    work: Budget,
}

impl Recorder<'_> {
    /// Where each call of a program starts, sorted. Every leaf has the same extents,
    /// so two programs add the same terms just if these are equal.
    fn call_starts(&self, program: &[Instruction]) -> Vec<(Point, Entries)> {
        let mut starts = Vec::new();
        for instruction in program {
            if let Instruction::Chain(call, TermRange { first: 0, .. }) = *instruction {
                let call = &self.calls[call];
                starts.push((point(self.plan, call, 0, &Point::default()), call.entries));
            }
        }
        starts.sort_unstable();
        starts
    }
}

impl Sums for Recorder<'_> {
    type Value = CellProgram;

    fn identity(&self) -> CellProgram {
        vec![Instruction::Identity]
    }

    fn out_identity(&self) -> CellProgram {
        vec![Instruction::OutIdentity]
    }

    fn initial(&self, _: usize) -> CellProgram {
        vec![Instruction::Initial]
    }

    fn add(&self, mut a: CellProgram, b: CellProgram, why: Merge) -> CellProgram {
        a.extend(b);
        a.push(Instruction::Add(why));
        a
    }

    fn cast(&self, mut value: CellProgram, from: Type, to: Type) -> CellProgram {
        if from != to {
            value.push(Instruction::Cast(from, to));
        }
        value
    }

    fn scale(&self, mut value: CellProgram, by: Scaling) -> CellProgram {
        value.push(Instruction::Scale(by));
        value
    }

    fn same(&self, a: &CellProgram, b: &CellProgram) -> bool {
        initial_reads(a) == initial_reads(b) && self.call_starts(a) == self.call_starts(b)
    }
}

impl Domain for Recorder<'_> {
    const PARTS: u64 = limits::EXPLAINED_TERMS;

    fn slots(&self) -> usize {
        self.classes.count()
    }

    fn point(&self, slot: usize) -> Option<Point> {
        Some(self.classes.region(slot).first)
    }

    fn enter(&mut self, origin: &Point) -> usize {
        self.classes.under(origin, &mut self.covered);
        self.covered.len()
    }

    fn locate(&mut self, _: &Point, slots: &mut Vec<Option<usize>>) {
        slots.clone_from(&self.covered);
    }

    fn leaf(&mut self, site: &Site, sums: &mut [CellProgram]) -> Result<(), TooLarge> {
        let plan = self.plan;
        let terms = plan.partitioning.leaf.volume(&plan.contracted);
        let chains = match plan.form {
            SumOrder::Runs(width) => terms / width,
            SumOrder::Chain | SumOrder::Lanes(_) | SumOrder::KeptLanes(_) | SumOrder::Lines(_) => 1,
        };
        self.room.spend(chains.saturating_mul(sums.len() as u64).saturating_add(CALL_SIZE))?;
        let call = self.calls.len();
        self.calls.push(*site);
        for cell in sums.chunks_mut(plan.form.kept_lanes()) {
            plan.form.apply(self, terms, cell, |mut sum, terms| {
                sum.push(Instruction::Chain(call, terms));
                sum
            });
        }
        Ok(())
    }

    fn charge(&mut self, sums: usize) -> Result<(), TooLarge> {
        self.work.spend(sums as u64)
    }
}
