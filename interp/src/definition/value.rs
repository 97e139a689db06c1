//! The definition itself: a direct loop over the space.

use crate::arith::{self, Arith};
use crate::data::{self, Inputs, Values};
use crate::decode::Decoder;
use crate::limits::{self, CHECKED_TERMS, TooLarge};
use crate::model::{Indexing, Tensor, Type, Word};
use crate::plan::layout::Rule;
use crate::plan::{PerInput, Plan, Start};
use crate::point::Point;

/// Checks that the definition is within its limits, before any data is made for it.
pub fn affordable(plan: &Plan) -> Result<(), TooLarge> {
    limits::within("the terms of the definition", plan.terms(), CHECKED_TERMS)?;
    limits::within("the cells of the output", plan.out.cells(), limits::CHECKED_CELLS * 4)
}

/// What a point of the space gives its cell.
#[derive(Clone, Copy)]
pub(super) enum Contribution {
    /// A term with these factors, in the sums' type.
    Term(PerInput<Word>),
    /// It is outside the buffer of a reduction, or outside its run.
    Padding,
    /// `walk_within` takes no step for it.
    Skipped,
}

#[inline]
fn contribution(
    plan: &Plan,
    decoder: &Decoder,
    values: &impl Values,
    point: &Point,
) -> Contribution {
    let Some(entries) = plan.defined_entries(point) else {
        return if is_skipped(plan, point) { Contribution::Skipped } else { Contribution::Padding };
    };
    let mut factors = PerInput::default();
    for input in 0..plan.inputs.len() {
        match decoder.defined(plan, values, input, point, entries[input]) {
            Some(factor) => factors[input] = factor,
            None if plan.case().op.is_reduction() => return Contribution::Padding,
            None => factors[input] = Word(0),
        }
    }
    Contribution::Term(factors)
}

/// Whether `walk_within` leaves out a point that its table gives no entry for.
fn is_skipped(plan: &Plan, point: &Point) -> bool {
    plan.tables().any(|(_, table)| {
        let ends_with_its_run = match table.stated.indexing {
            Indexing::Run(axis) => table.is_ranged() || plan.case().space[axis].dynamic,
            Indexing::Coordinate(_) => false,
        };
        table.stated.walk_within && (ends_with_its_run || !table.holds(table.defined(point)))
    })
}

/// Gives `visit` each point's cell of the output and what it adds, each cell's points in order.
pub(super) fn each_point(plan: &Plan, inputs: &Inputs, mut visit: impl FnMut(u64, Contribution)) {
    let axes = [&plan.kept[..], &plan.contracted].concat();
    let decoder = Decoder::new(plan);
    plan.points().each(&axes, |point| {
        if let Some(cell) = plan.write(point, Rule::Definition).cell() {
            visit(cell, contribution(plan, &decoder, inputs, point));
        }
    });
}

/// What the case says that a cell of the output holds beforehand.
pub(super) fn prior(plan: &Plan, cell: u64) -> Option<Word> {
    Some(plan.case().out.values.as_ref()?.words()[cell as usize])
}

/// A cell of the output, as the loop goes.
#[derive(Clone, Copy)]
enum Cell {
    /// No point of the space has reached it.
    Unreached,
    /// Points have reached it, and added nothing.
    Empty,
    /// Its sum so far, in the sums' type.
    Sum(Word),
}

/// Adds up cells.
struct Adder<'a> {
    plan: &'a Plan,
    arith: Arith,
    decoder: Decoder,
    /// What padding adds. For `min` and `max` it is the identity of the input's type, which shows
    /// in a wider output if the cell has no term.
    padding: Option<Word>,
}

impl<'a> Adder<'a> {
    fn new(plan: &'a Plan) -> Self {
        let op = plan.case().op;
        let read = plan.masked_value(0, Rule::Definition);
        let is_extreme = op.is_reduction() && !op.monoid().rounds();
        Self {
            plan,
            arith: Arith::new(op, plan.sum_type, &plan.profile),
            decoder: Decoder::new(plan),
            padding: is_extreme.then(|| arith::cast(read, plan.inputs[0].ty, plan.sum_type)),
        }
    }

    #[inline]
    fn add(&self, number: u64, cell: Cell, contribution: Contribution) -> Cell {
        let [a, b] = match (contribution, self.padding) {
            (Contribution::Term(factors), _) => factors,
            (Contribution::Padding, Some(padding)) => [padding, Word(0)],
            (Contribution::Padding, None) | (Contribution::Skipped, _) => {
                return if let Cell::Unreached = cell { Cell::Empty } else { cell };
            }
        };
        let sum = match cell {
            Cell::Sum(sum) => sum,
            Cell::Unreached | Cell::Empty => match self.start(number) {
                Some(prior) if self.plan.case().out.scale.is_none() => prior,
                Some(_) | None => self.arith.identity(),
            },
        };
        Cell::Sum(self.arith.step(a, b, sum))
    }

    /// What the cell held beforehand, in the sums' type.
    fn start(&self, number: u64) -> Option<Word> {
        Some(arith::cast(prior(self.plan, number)?, self.plan.out.ty, self.arith.ty))
    }

    /// A cell's sum under the output's scale, which leaves what the cell held as it is.
    fn scaled(&self, number: u64, sum: Word) -> Word {
        let Some(scale) = self.plan.case().out.scale else { return sum };
        let scaled = self.decoder.scaled_sum(sum, arith::cast(scale, Type::F32, self.arith.ty));
        self.start(number).map_or(scaled, |prior| self.arith.add(prior, scaled))
    }

    fn finish(&self, number: u64, cell: Cell) -> Word {
        let plan = self.plan;
        let monoid = plan.case().op.monoid();
        let sum = match (cell, prior(plan, number)) {
            (Cell::Unreached, _) => return data::initial(plan, number),
            (Cell::Empty, Some(prior)) => return prior,
            (Cell::Empty, None) if plan.start() == Start::Identity => {
                return data::initial(plan, number);
            }
            (Cell::Empty, None) => arith::identity(monoid, plan.sum_type),
            (Cell::Sum(sum), _) => self.scaled(number, sum),
        };
        let value = arith::cast(sum, plan.sum_type, plan.out.ty);
        if monoid.rounds() || !plan.case().kernel.combine.has_second_launch() {
            return value;
        }
        // A workspace is reduced in the output's type, from that type's identity.
        let seed = prior(plan, number).unwrap_or(arith::identity(monoid, plan.out.ty));
        Arith::new(plan.case().op, plan.out.ty, &plan.profile).add(seed, value)
    }
}

/// The output by definition: each cell's terms in row-major order, added in the sums' type.
/// A cell of the buffer that no point of the space reaches keeps what it held, as in a run.
///
/// # Errors
///
/// The case is past a limit on size or work, or `inputs` were made for a plan of other shapes.
pub fn define(plan: &Plan, inputs: &Inputs) -> Result<Tensor, TooLarge> {
    affordable(plan)?;
    inputs.check_fit(plan)?;
    let adder = Adder::new(plan);
    let mut cells = vec![Cell::Unreached; plan.out.cells() as usize];
    each_point(plan, inputs, |number, contribution| {
        let cell = &mut cells[number as usize];
        *cell = adder.add(number, *cell, contribution);
    });
    Ok(data::tabulate(&plan.out, |number| adder.finish(number, cells[number as usize])))
}

/// Adds up one cell.
fn add_up(adder: &Adder, number: u64, values: &impl Values) -> Cell {
    let plan = adder.plan;
    let mut cell = Cell::Unreached;
    if let Some(point) = plan.point_of(number).filter(|point| plan.holds(&plan.kept, point)) {
        plan.terms_of(&point).each(&plan.contracted, |point| {
            cell = adder.add(number, cell, contribution(plan, &adder.decoder, values, point));
        });
    }
    cell
}

/// One cell by definition.
pub(crate) fn cell(plan: &Plan, number: u64, values: &impl Values) -> Word {
    let adder = Adder::new(plan);
    adder.finish(number, add_up(&adder, number, values))
}

/// The other value that is right for a cell, in a kernel whose schedule is not known: padding is
/// left out, and a cell with no terms holds the identity of the output's type. It differs from
/// [`define`] only where an identity shows.
pub fn alternative(plan: &Plan, inputs: &Inputs, number: u64) -> Word {
    let adder = Adder { padding: None, ..Adder::new(plan) };
    match add_up(&adder, number, inputs) {
        Cell::Sum(sum) => arith::cast(adder.scaled(number, sum), plan.sum_type, plan.out.ty),
        Cell::Unreached | Cell::Empty => {
            prior(plan, number).unwrap_or(arith::identity(plan.case().op.monoid(), plan.out.ty))
        }
    }
}
