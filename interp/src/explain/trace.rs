//! Replays one cell's program on its data, faithfully or with a fault put in.

use std::ops::Range;

use super::explanation::Event;
use crate::data::{self, Sources};
use crate::decode::Decoded;
use crate::limits::{self, EXPLAINED_TERMS, TooLarge};
use crate::machine::program::{self, CellProgram, CellPrograms, Instruction};
use crate::machine::{Calculator, CellClasses, CellOutcome, Merge, TermRange};
use crate::model::Word;
use crate::plan::layout::Rule;
use crate::plan::{Plan, Reader};
use crate::point::{Cuboid, Point};
use crate::schedule::{Instance, Site};
use crate::{arith, definition};

/// A fault to put into a replay, to see whether it gives a device's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tamper {
    /// No fault.
    None,
    /// The terms with these numbers, in the order added, are left out.
    Drop(Range<u64>),
    /// Those terms are added twice.
    Double(Range<u64>),
}

impl Tamper {
    /// How many times the term with this number is added.
    fn times(&self, number: u64) -> usize {
        match self {
            Self::Drop(terms) if terms.contains(&number) => 0,
            Self::Double(terms) if terms.contains(&number) => 2,
            Self::None | Self::Drop(_) | Self::Double(_) => 1,
        }
    }
}

/// What a replay reports. A term is left for the observer to describe, which few need.
pub(super) enum Happening<'a> {
    Term { call: &'a Site, point: Point, starts: bool, sum: Option<Word> },
    Other(Event),
}

/// One cell's program, and the data that it reads.
#[derive(Debug)]
pub struct Trace<'a> {
    plan: &'a Plan,
    cell: u64,
    /// The point whose cell it is, if any is.
    pub point: Option<Point>,
    /// How it is written.
    pub outcome: CellOutcome<CellProgram>,
    calls: Vec<Site>,
    pub(super) sources: Sources<'a>,
    calculator: Calculator,
}

/// The point whose cell of the output is `cell`: in the space if one is, else under some leaf.
pub fn point_of(plan: &Plan, cell: u64) -> Option<Point> {
    plan.point_of(cell)
}

impl<'a> Trace<'a> {
    /// The trace of a cell, numbered row-major over the output's shape.
    pub fn new(plan: &'a Plan, cell: u64) -> Result<Self, TooLarge> {
        let hull = Cuboid::new(Point::default(), &plan.hull());
        let mut trace = Self {
            plan,
            cell,
            point: plan.point_of(cell).filter(|point| hull.holds(&plan.kept, point)),
            outcome: CellOutcome::default(),
            calls: Vec::new(),
            sources: Sources::new(plan),
            calculator: Calculator::new(plan),
        };
        let Some(point) = trace.point else { return Ok(trace) };
        let classes = CellClasses::points(plan, &Cuboid { first: point, last: point })?;
        let mut programs = CellPrograms::new(plan, &classes, 2 * EXPLAINED_TERMS)?;
        trace.calls = programs.calls;
        if plan.write(&point, Rule::Schedule).cell().is_some() {
            trace.outcome = programs.outcomes.pop().unwrap_or_default();
        }
        let terms = trace.chains().last().map_or(0, |(terms, _)| terms.end);
        limits::within("the terms of a cell", terms, EXPLAINED_TERMS)?;
        Ok(trace)
    }

    /// The numbers of the terms of each chain, in the order added, and the unit that adds them.
    pub fn chains(&self) -> impl Iterator<Item = (Range<u64>, Instance)> {
        let mut end = 0u64;
        self.outcome.value.iter().flatten().filter_map(move |instruction| {
            let Instruction::Chain(call, terms) = *instruction else { return None };
            let start = end;
            end = end.saturating_add(terms.count);
            Some((start..end, self.calls[call].who))
        })
    }

    /// What a call reads in an input at `point`.
    pub(super) fn read(&self, input: usize, call: &Site, point: &Point) -> Decoded {
        self.calculator.decoder.read(self.plan, &self.sources, call.reading(input), point)
    }

    /// The cell's value with a fault put in, if anything writes it.
    pub fn value(&self, tamper: &Tamper) -> Option<Word> {
        self.replay(tamper, &mut |_| {})
    }

    /// Runs the cell's program, tells `observe` of each step, and gives the value.
    pub(super) fn replay(
        &self,
        tamper: &Tamper,
        observe: &mut dyn FnMut(Happening),
    ) -> Option<Word> {
        let mut replay = Replay {
            trace: self,
            cell: self.point?,
            tamper,
            observe,
            added: 0,
            starts: false,
            run_scale: None,
        };
        let mut stack = Vec::new();
        for &instruction in self.outcome.value.as_ref()? {
            let value = replay.execute(instruction, &mut stack)?;
            stack.push(value);
        }
        stack.pop()
    }

    /// The cell's value by definition.
    pub fn defined(&self) -> Word {
        definition::cell(self.plan, self.cell, &self.sources)
    }
}

/// A replay under way.
struct Replay<'a> {
    trace: &'a Trace<'a>,
    cell: Point,
    tamper: &'a Tamper,
    observe: &'a mut dyn FnMut(Happening),
    /// The number of terms so far.
    added: u64,
    /// Whether the next term is the first of a new partial sum.
    starts: bool,
    /// The scale of the last chain's sum, where the rhs's scales multiply runs.
    run_scale: Option<Word>,
}

impl Replay<'_> {
    /// Pops an instruction's operands, and gives its result.
    fn execute(&mut self, instruction: Instruction, stack: &mut Vec<Word>) -> Option<Word> {
        let calculator = &self.trace.calculator;
        let (result, event) = match instruction {
            Instruction::Identity => return Some(self.start(calculator.leaf.identity())),
            Instruction::OutIdentity => {
                return Some(self.start(calculator.of(Merge::Slab).identity()));
            }
            Instruction::Chain(call, terms) => return Some(self.chain(call, terms, stack.pop()?)),
            Instruction::Initial => {
                let held = data::initial(self.trace.plan, self.trace.cell);
                (held, Event::Initial(held))
            }
            Instruction::Add(why) => {
                let later = stack.pop()?;
                let earlier = stack.pop()?;
                let arith = calculator.of(why);
                let scale = self.run_scale.filter(|_| why == Merge::Run);
                let result = match scale {
                    Some(scale) => calculator.add_scaled_run(earlier, later, scale),
                    None => arith.add(earlier, later),
                };
                (result, Event::Merge { why, parts: [earlier, later], result, ty: arith.ty, scale })
            }
            Instruction::Scale(by) => {
                let Trace { plan, sources, .. } = self.trace;
                let factor = calculator.decoder.sum_factor(plan, sources, by);
                let factor = factor.unwrap_or(data::poison(plan.sum_type));
                let result = calculator.decoder.scaled_sum(stack.pop()?, factor);
                (result, Event::Scale { by, factor, result })
            }
            Instruction::Cast(from, to) => {
                let result = arith::cast(stack.pop()?, from, to);
                (result, Event::Cast(to, result))
            }
        };
        (self.observe)(Happening::Other(event));
        Some(result)
    }

    fn start(&mut self, identity: Word) -> Word {
        self.starts = true;
        identity
    }

    /// Adds some terms of a call to `sum`. A tensor core holds them back until its block is full.
    fn chain(&mut self, call: usize, terms: TermRange, mut sum: Word) -> Word {
        let Trace { plan, calculator, calls, .. } = self.trace;
        let call = &calls[call];
        let mut pending = Vec::new();
        for (count, term) in (1..).zip(terms.numbers()) {
            let point = program::point(plan, call, term, &self.cell);
            let mut factor = |input: usize| {
                let read = self.trace.read(input, call, &point);
                let reader = plan.inputs[input].reader;
                if let (1, Reader::RunSum(_)) = (count, reader) {
                    self.run_scale = Some(read.scale);
                }
                calculator.factor(read.factor, reader.gives())
            };
            let factors = (factor(0), factor(plan.inputs.len() - 1));
            pending.extend(std::iter::repeat_n(factors, self.tamper.times(self.added)));
            let rounds =
                count == terms.count || count % calculator.terms_per_rounding() as u64 == 0;
            if rounds {
                sum = calculator.chain(sum, pending.drain(..));
            }
            let starts = std::mem::take(&mut self.starts);
            (self.observe)(Happening::Term { call, point, starts, sum: rounds.then_some(sum) });
            self.added += 1;
        }
        sum
    }
}
