//! Tells a cell's story: each term with its reads, and which terms are extra or missing.

use super::explanation::{Addition, Event, ExplainError, Explanation, How, PackedRead, Read};
use super::trace::{Happening, Tamper, Trace};
use crate::arith;
use crate::data::{self, Values};
use crate::limits::{self, EXPLAINED_TERMS};
use crate::model::{Field, Type, Word};
use crate::plan::layout::{Access, Layout, Rule};
use crate::plan::table::Entry;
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
    let entry = call.entries[input];
    let decoded = trace.read(input, call, point);
    let scale = |level| scale_read(plan, trace, input, level, call, point);
    let is_decoded = layout.term_scales > 0 || layout.codebook.is_some();
    let factor = arith::cast(decoded.factor, layout.reader.gives(), Type::F32);
    Read {
        scales: (0..layout.term_scales).map(scale).collect(),
        decoded: (is_decoded && !decoded.is_wild).then_some(factor),
        ..described(layout, point, entry, decoded.access, decoded.stored)
    }
}

fn scale_read(
    plan: &Plan,
    trace: &Trace,
    input: usize,
    level: usize,
    call: &Site,
    point: &Point,
) -> Read {
    let scale = &plan.inputs[input].scales[level];
    let entry = call.entries[input];
    let at = plan.scale_point(input, level, &call.origin, point);
    let access = scale.access(at, entry, Rule::Schedule);
    let value = |cell| trace.sources.scale(input, level, cell);
    let value = data::value_read(access, scale.ty, Word(0), value);
    let defined = scale.access(point, entry, Rule::Definition);
    let is_misread = access != Access::Wild
        && access.cell() != defined.cell()
        && plan.defined_term(point) != TermValue::Null;
    Read {
        defined_position: is_misread.then(|| scale.position(point, entry)),
        ..described(scale, at, entry, access, value)
    }
}

/// A read of one buffer, without its scales.
fn described(layout: &Layout, point: &Point, entry: Entry, access: Access, value: Word) -> Read {
    let address = access.cell().map(|cell| layout.address(cell));
    let in_its_word = |(field, address): (Field, u64)| {
        let per_word = u64::from(field.per_word());
        let code = field.encode(value.f32())?;
        Some(PackedRead {
            field,
            word: address / per_word,
            slot: (address % per_word) as u32,
            code,
        })
    };
    Read {
        role: layout.role,
        position: layout.position(point, entry),
        address,
        value,
        how: match access {
            Access::Inside(_) => How::Inside,
            Access::Clamped(_) => How::Clamped,
            Access::Masked => How::Masked,
            Access::Wild => How::Wild,
        },
        staged: layout.stage.is_some(),
        packed: layout.field.zip(address).and_then(in_its_word),
        page: address.and_then(|_| layout.page(point, entry)),
        scales: Vec::new(),
        decoded: None,
        defined_position: None,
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
