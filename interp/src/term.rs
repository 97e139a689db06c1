//! A term: what one point of the space adds to a cell.

use crate::model::{Op, Word};
use crate::plan::Plan;
use crate::plan::layout::{Access, Rule};
use crate::plan::table::Entry;
use crate::point::Point;

/// What a point reads in each input. A clamped read is a read of the edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Term {
    /// It changes no result, for any finite data.
    Null,
    /// It reads these cells; `None` reads zero.
    Live([Option<u64>; 2]),
    /// It reads outside a buffer, unmasked.
    Wild,
}

impl Plan {
    /// Whether a masked read of an input leaves its point out, and does not give zero. A stage
    /// is filled with zeros and then read unmasked.
    #[doc(hidden)]
    pub fn skips_masked(&self, input: usize, rule: Rule) -> bool {
        let staged = rule == Rule::Schedule && self.inputs[input].stage.is_some();
        matches!(self.case().op, Op::Prod | Op::Min | Op::Max) && !staged
    }

    /// What a masked read of an input gives, in the input's type.
    #[doc(hidden)]
    pub fn masked_value(&self, input: usize, rule: Rule) -> Word {
        match self.skips_masked(input, rule) {
            true => crate::arith::identity(self.case().op.monoid(), self.inputs[input].ty),
            false => Word(0),
        }
    }

    /// The term that a leaf adds at `point`, with these table entries.
    #[doc(hidden)]
    pub fn term(&self, point: &Point, entries: [Entry; 2], rule: Rule) -> Term {
        let (mut cells, mut null) = ([None; 2], false);
        for (input, layout) in self.inputs.iter().enumerate() {
            match layout.access(point, entries[input], rule) {
                Access::Wild => return Term::Wild,
                Access::Masked => {
                    null |= matches!(self.case().op, Op::SumProd | Op::Sum | Op::Copy)
                        || self.skips_masked(input, rule);
                }
                access => cells[input] = access.cell(),
            }
        }
        if null { Term::Null } else { Term::Live(cells) }
    }

    /// The table entries of the definition at `point`; none past the end of a run, or where
    /// `walk_within` takes no step.
    #[doc(hidden)]
    pub fn defined_entries(&self, point: &Point) -> Option<[Entry; 2]> {
        let mut entries = [Entry::default(); 2];
        for (input, table) in self.tables() {
            entries[input] = table.defined(point);
            let past_run = match table.stated.indexing {
                crate::model::Indexing::Run(axis) => {
                    point[axis] >= table.run_length(entries[input])
                }
                _ => false,
            };
            if past_run || table.stated.walk_within && !table.holds(entries[input]) {
                return None;
            }
        }
        Some(entries)
    }

    /// Whether `point` is in the space along `axes`.
    #[doc(hidden)]
    pub fn holds(&self, axes: &[crate::model::Axis], point: &Point) -> bool {
        axes.iter().all(|&axis| point[axis] < self.extents[axis])
    }

    /// The term that the definition has at `point`.
    #[doc(hidden)]
    pub fn defined_term(&self, point: &Point) -> Term {
        let inside = self.holds(&self.kept, point) && self.holds(&self.contracted, point);
        let entries = self.defined_entries(point).filter(|_| inside);
        entries.map_or(Term::Null, |entries| self.term(point, entries, Rule::Definition))
    }
}
