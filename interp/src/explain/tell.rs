//! Tells a cell's story: each term with its reads, and which terms are extra or missing.

use super::explanation::{Addition, Event, ExplainError, Explanation, How, Read};
use super::trace::{Happening, Tamper, Trace};
use crate::limits::{self, EXPLAINED_TERMS};
use crate::plan::layout::{Access, Rule};
use crate::plan::{Plan, TermValue};
use crate::point::Point;
use crate::schedule::Site;

/// Explains the cell at this position of the output's buffer, without running the others.
///
/// # Errors
///
/// The output has no such cell, or the cell has more than 2²¹ terms, or the schedule takes too
/// many steps to reach them.
pub fn explain(plan: &Plan, cell: &[u64]) -> Result<Explanation, ExplainError> {
    let mut events = Vec::new();
    let explanation = explain_each(plan, cell, |event| events.push(event))?;
    Ok(Explanation { events, ..explanation })
}

/// As [`explain`], but each event goes to `observe` in turn, and none is kept.
pub fn explain_each(
    plan: &Plan,
    cell: &[u64],
    mut observe: impl FnMut(Event),
) -> Result<Explanation, ExplainError> {
    let out = &plan.out;
    let is_inside = cell.iter().zip(&out.shape).all(|(at, extent)| at < extent);
    if cell.len() != out.shape.len() || !is_inside {
        return Err(ExplainError::NoSuchCell { cell: cell.into(), shape: out.shape.clone() });
    }
    let terms = plan.extents.volume(&plan.contracted);
    limits::within("the terms of a cell", terms, EXPLAINED_TERMS)?;
    let number = cell.iter().zip(&out.row_major).map(|(at, step)| at * step).sum();
    let trace = Trace::new(plan, number)?;
    let mut tally = Tally { plan, added: vec![false; terms as usize] };
    let value = trace.replay(&Tamper::None, &mut |happening| match happening {
        Happening::Other(event) => observe(event),
        Happening::Term { call, point, starts, sum } => {
            let read = |input| read(plan, &trace, input, call, &point);
            observe(Event::Term(Addition {
                point: positions(plan, &point),
                reads: (0..plan.inputs.len()).map(read).collect(),
                instance: call.who,
                step: call.step,
                starts,
                sum,
                extra: tally.add(call, &point),
            }));
        }
    });
    Ok(Explanation {
        cell: cell.into(),
        value,
        defined: trace.defined(),
        events: Vec::new(),
        missing: trace.point.map(|cell| tally.missing(&cell)).unwrap_or_default(),
        race: trace.outcome.race,
        unwritten_slab: trace.outcome.unwritten_slab,
    })
}

fn positions(plan: &Plan, point: &Point) -> Vec<u64> {
    point.0[..plan.case().space.rank()].to_vec()
}

fn read(plan: &Plan, trace: &Trace, input: usize, call: &Site, point: &Point) -> Read {
    let layout = &plan.inputs[input];
    let (access, value) = trace.read(input, call, point);
    Read {
        role: layout.role,
        position: layout.position(point, call.entries[input]),
        address: access.cell().map(|cell| layout.address(cell)),
        value,
        how: match access {
            Access::Inside(_) => How::Inside,
            Access::Clamped(_) => How::Clamped,
            Access::Masked => How::Masked,
            Access::Wild => How::Wild,
        },
        staged: layout.stage.is_some(),
    }
}

/// Which of the definition's terms a cell has been given.
struct Tally<'a> {
    plan: &'a Plan,
    /// One flag for each term, row-major over the contracted axes.
    added: Vec<bool>,
}

impl Tally<'_> {
    /// The number of the term at `point`, if it is in the space along the contracted axes.
    fn number(&self, point: &Point) -> Option<usize> {
        let Plan { contracted, extents, .. } = self.plan;
        let number = || contracted.iter().fold(0, |n, &axis| n * extents[axis] + point[axis]);
        self.plan.holds(contracted, point).then(|| number() as usize)
    }

    /// Notes the term that `call` adds at `point`, and gives whether it is an extra one. A wild
    /// read is reported as that, and not also as a term that is missing.
    fn add(&mut self, call: &Site, point: &Point) -> bool {
        let term = self.plan.term(point, call.entries, Rule::Schedule);
        let is_defined = term == self.plan.defined_term(point);
        let mut is_repeated = false;
        if let Some(number) = self.number(point)
            && (is_defined || term == TermValue::Wild)
        {
            is_repeated = std::mem::replace(&mut self.added[number], true);
        }
        matches!(term, TermValue::Live(_)) && (!is_defined || is_repeated)
    }

    /// The points of the definition's terms that the cell at `cell` has not been given.
    fn missing(&self, cell: &Point) -> Vec<Vec<u64>> {
        let plan = self.plan;
        let mut missing = Vec::new();
        plan.terms_of(cell).each(&plan.contracted, |point| {
            let is_added = self.number(point).is_some_and(|number| self.added[number]);
            if !is_added && plan.defined_term(point) != TermValue::Null {
                missing.push(positions(plan, point));
            }
        });
        missing
    }
}
