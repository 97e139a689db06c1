//! Replays one cell's recipe on its data, faithfully or with a fault put in.

use std::ops::Range;

use super::Event;
use crate::arith;
use crate::data::{self, Source};
use crate::limits::{self, EXPLAINED_TERMS, TooLarge};
use crate::model::Word;
use crate::plan::Plan;
use crate::plan::layout::{Access, Rule};
use crate::point::{Cuboid, Point};
use crate::run::atoms::Atoms;
use crate::run::recipe::{self, Recipes, Step};
use crate::run::{Calculator, Merge, Outcome};
use crate::schedule::{Instance, Site};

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

pub(super) enum Happening<'a> {
    Term { call: &'a Site, point: Point, starts: bool, sum: Option<Word> },
    Other(Event),
}

/// One cell's recipe, and the data that it reads.
#[derive(Debug)]
pub struct Trace<'a> {
    plan: &'a Plan,
    cell: u64,
    /// The point whose cell it is, if any is.
    pub point: Option<Point>,
    /// How it is written.
    pub outcome: Outcome<Vec<Step>>,
    calls: Vec<Site>,
    sources: Vec<Source<'a>>,
    calculator: Calculator,
}

/// The point whose cell of the output is `cell`: in the space if one is, else under some leaf.
pub fn point_of(plan: &Plan, cell: u64) -> Option<Point> {
    let position = plan.out.unravel(cell);
    let mut point = Point::default();
    for coordinate in &plan.out.coordinates {
        let value = coordinate
            .dims
            .iter()
            .fold(0, |value, &dim| value * plan.out.shape[dim] + position[dim]);
        let scaled = value
            .checked_mul(coordinate.map.divides_by())?
            .checked_add_signed(-coordinate.map.offset.value);
        let (mut rest, mut terms) = (scaled?, coordinate.map.terms.clone());
        terms.sort_by_key(|term| {
            (std::cmp::Reverse(term.scale.value), plan.extents[term.axis] == 1)
        });
        for term in terms {
            point[term.axis] = rest / term.scale.value;
            rest %= term.scale.value;
        }
    }
    (plan.out.access(&point, Default::default(), Rule::Definition) == Access::Inside(cell))
        .then_some(point)
}

impl<'a> Trace<'a> {
    /// The trace of a cell, numbered row-major over the output's shape.
    pub fn new(plan: &'a Plan, cell: u64) -> Result<Self, TooLarge> {
        let point = point_of(plan, cell)
            .filter(|point| Cuboid::new(Point::default(), &plan.hull()).holds(&plan.kept, point));
        let (mut calls, mut outcome) = (Vec::new(), Outcome::default());
        if let Some(point) = point {
            let mut recipes = Recipes::new(
                plan,
                &Atoms::points(plan, &Cuboid::new(point, &Point::ONES))?,
                2 * EXPLAINED_TERMS,
            )?;
            let lands =
                plan.out.access(&point, Default::default(), Rule::Schedule).cell().is_some();
            (calls, outcome) =
                (recipes.calls, recipes.outcomes.pop().filter(|_| lands).unwrap_or_default());
        }
        let sources = plan.inputs.iter().map(|layout| Source::new(plan, layout)).collect();
        let trace =
            Self { plan, cell, point, outcome, calls, sources, calculator: Calculator::new(plan) };
        limits::within(
            "the terms of a cell",
            trace.chains().last().map_or(0, |(terms, _)| terms.end),
            EXPLAINED_TERMS,
        )?;
        Ok(trace)
    }

    /// The numbers of the terms of each chain, in the order added, and the unit that adds them.
    pub fn chains(&self) -> impl Iterator<Item = (Range<u64>, Instance)> {
        self.outcome
            .value
            .iter()
            .flatten()
            .scan(0u64, |next, step| {
                let Step::Chain(call, terms) = *step else { return Some(None) };
                let first = std::mem::replace(next, next.saturating_add(terms.count));
                Some(Some((first..*next, self.calls[call].who)))
            })
            .flatten()
    }

    /// What a call reads in an input at `point`.
    pub(super) fn read(&self, input: usize, call: &Site, point: &Point) -> (Access, Word) {
        let layout = &self.plan.inputs[input];
        let overflow = layout
            .stage
            .as_ref()
            .and_then(|stage| stage.overflow(&layout.coordinates, &call.staged[input], point));
        match layout.access(point, call.entries[input], Rule::Schedule) {
            access if access == Access::Wild || overflow.is_some() => {
                (Access::Wild, data::poison(layout.ty))
            }
            access => {
                let masked = || self.plan.masked_value(input, Rule::Schedule);
                (access, access.cell().map_or_else(masked, |cell| self.sources[input].value(cell)))
            }
        }
    }

    /// The cell's value with a fault put in, if anything writes it.
    pub fn value(&self, tamper: &Tamper) -> Option<Word> {
        self.replay(tamper, &mut |_| {})
    }

    pub(super) fn replay(
        &self,
        tamper: &Tamper,
        observe: &mut dyn FnMut(Happening),
    ) -> Option<Word> {
        let (plan, calculator, cell) = (self.plan, &self.calculator, self.point?);
        let (mut stack, mut number, mut starts) = (Vec::new(), 0, false);
        for &step in self.outcome.value.as_ref()? {
            let value = match step {
                Step::Identity | Step::OutIdentity => {
                    starts = true;
                    calculator
                        .of(if step == Step::Identity { Merge::Lane } else { Merge::Slab })
                        .identity()
                }
                Step::Initial => {
                    observe(Happening::Other(Event::Initial(data::initial(plan, self.cell))));
                    data::initial(plan, self.cell)
                }
                Step::Chain(call, terms) => {
                    let (call, mut sum, mut pending) =
                        (&self.calls[call], stack.pop()?, Vec::new());
                    for (index, term) in (1..).zip(terms.numbers()) {
                        let point = recipe::point(plan, call, term, &cell);
                        let factor = |input: usize| {
                            calculator
                                .factor(self.read(input, call, &point).1, plan.inputs[input].ty)
                        };
                        let times = match tamper {
                            Tamper::Drop(terms) if terms.contains(&number) => 0,
                            Tamper::Double(terms) if terms.contains(&number) => 2,
                            _ => 1,
                        };
                        pending.extend(std::iter::repeat_n(
                            (factor(0), factor(plan.inputs.len() - 1)),
                            times,
                        ));
                        let rounds = index == terms.count
                            || index % calculator.terms_per_rounding() as u64 == 0;
                        if rounds {
                            sum = calculator.chain(sum, pending.drain(..));
                        }
                        observe(Happening::Term {
                            call,
                            point,
                            starts: std::mem::take(&mut starts),
                            sum: rounds.then_some(sum),
                        });
                        number += 1;
                    }
                    sum
                }
                Step::Add(why) => {
                    let (b, a, arith) = (stack.pop()?, stack.pop()?, calculator.of(why));
                    let result = arith.add(a, b);
                    observe(Happening::Other(Event::Merge {
                        why,
                        parts: [a, b],
                        result,
                        ty: arith.ty,
                    }));
                    result
                }
                Step::Cast(from, to) => {
                    let result = arith::cast(stack.pop()?, from, to);
                    observe(Happening::Other(Event::Cast(to, result)));
                    result
                }
            };
            stack.push(value);
        }
        stack.pop()
    }

    /// The cell's value by definition.
    pub fn defined(&self) -> Word {
        let plan = self.plan;
        let region = self.point.filter(|point| plan.holds(&plan.kept, point)).map(|point| {
            Cuboid::new(Point::default(), &plan.extents)
                .with(&plan.kept, &Cuboid::new(point, &Point::ONES))
        });
        crate::definition::cell(plan, self.cell, region, |input, cell| {
            self.sources[input].value(cell)
        })
    }
}
