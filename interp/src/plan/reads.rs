//! What a point of the space reads and writes, in the definition and in the schedule.

use super::facts::Plan;
use super::layout::{Access, Rule};
use super::table::Entry;
use crate::arith;
use crate::limits::INPUTS;
use crate::model::{Axis, Combine, Indexing, Word};
use crate::point::{Cuboid, Point};

/// One value for each of a plan's inputs, in their order. Places past the last input are unused.
/// It has a fixed length so that the interpreter's inner loops copy it and never allocate.
pub type PerInput<T> = [T; INPUTS];

/// The table entry that moves each input; the default where it has no table.
pub type Entries = PerInput<Entry>;

/// What one point adds to its cell, for any data. A clamped read is a read of the edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TermValue {
    /// Nothing: it changes no result, for any finite data.
    Null,
    /// The term of these places of the inputs, before any page table; `None` reads zero.
    Live(PerInput<Option<u64>>),
    /// Anything: it reads outside a buffer, unmasked.
    Wild,
}

#[doc(hidden)]
impl Plan {
    /// Whether a masked read of an input gives the identity, and not zero. A stage is filled with
    /// zeros and then read unmasked.
    pub fn skips_masked(&self, input: usize, rule: Rule) -> bool {
        let staged = rule == Rule::Schedule && self.inputs[input].stage.is_some();
        self.case.op.is_reduction() && !self.case.op.ignores_zeros() && !staged
    }

    /// What a masked read of an input gives, in the input's type.
    pub fn masked_value(&self, input: usize, rule: Rule) -> Word {
        if self.skips_masked(input, rule) {
            arith::identity(self.case.op.monoid(), self.inputs[input].ty)
        } else {
            Word(0)
        }
    }

    /// Whether a masked read can change a cell that has no other term. It gives the identity of its
    /// input's type, which for `min` and `max` is an ordinary value of a wider type.
    pub fn masked_reads_show(&self) -> bool {
        let monoid = self.case.op.monoid();
        let empty = arith::identity(monoid, self.out.ty);
        let arithmetic = arith::Arith::new(self.case.op, self.out.ty, &self.profile);
        self.inputs.iter().enumerate().any(|(input, layout)| {
            let read = self.masked_value(input, Rule::Schedule);
            let added = arith::cast(read, layout.ty, self.sum_type);
            let stored = arith::cast(added, self.sum_type, self.out.ty);
            self.skips_masked(input, Rule::Schedule) && arithmetic.add(empty, stored) != empty
        })
    }

    /// The term that a leaf adds at `point`, with these table entries.
    pub fn term(&self, point: &Point, entries: Entries, rule: Rule) -> TermValue {
        let mut cells = PerInput::default();
        let mut null = false;
        for (input, layout) in self.inputs.iter().enumerate() {
            let entry = entries[input];
            match layout.place(point, entry, rule) {
                Access::Wild => return TermValue::Wild,
                Access::Masked => {
                    null |= self.case.op.ignores_zeros() || self.skips_masked(input, rule);
                }
                Access::Inside(cell) | Access::Clamped(cell) => cells[input] = Some(cell),
            }
            // A level that is read at a leaf's origin has a rule of its own in `lint`.
            let scales = layout.scales[..layout.term_scales].iter().enumerate();
            for (_, scale) in scales.filter(|&(level, _)| !layout.reader.reads_at_origin(level)) {
                match scale.place(point, entry, rule) {
                    Access::Wild => return TermValue::Wild,
                    Access::Masked => {
                        null |= self.case.op.ignores_zeros();
                        cells[input] = None;
                    }
                    Access::Inside(_) | Access::Clamped(_) => {}
                }
            }
        }
        if null { TermValue::Null } else { TermValue::Live(cells) }
    }

    /// The table entries of the definition at `point`; none past the end of a run, or where
    /// `walk_within` takes no step.
    pub fn defined_entries(&self, point: &Point) -> Option<Entries> {
        let mut entries = Entries::default();
        for (input, table) in self.tables() {
            let entry = table.defined(point);
            let past_run = match table.stated.indexing {
                Indexing::Run(axis) => point[axis] >= table.run_length(entry),
                Indexing::Coordinate(_) => false,
            };
            if past_run || (table.stated.walk_within && !table.holds(entry)) {
                return None;
            }
            entries[input] = entry;
        }
        Some(entries)
    }

    /// The point at which a leaf at `origin` reads a level of an input's scales, for the value at
    /// `point`.
    #[inline]
    pub fn scale_point<'p>(
        &self,
        input: usize,
        level: usize,
        origin: &'p Point,
        point: &'p Point,
    ) -> &'p Point {
        if self.inputs[input].reader.reads_at_origin(level) { origin } else { point }
    }

    /// Whether `point` is in the space along `axes`.
    pub fn holds(&self, axes: &[Axis], point: &Point) -> bool {
        axes.iter().all(|&axis| point[axis] < self.extents[axis])
    }

    /// The term that the definition has at `point`.
    pub fn defined_term(&self, point: &Point) -> TermValue {
        if !self.holds(&self.kept, point) || !self.holds(&self.contracted, point) {
            return TermValue::Null;
        }
        match self.defined_entries(point) {
            Some(entries) => self.term(point, entries, Rule::Definition),
            None => TermValue::Null,
        }
    }

    /// Every point of the space.
    pub fn points(&self) -> Cuboid {
        Cuboid::new(Point::default(), &self.extents)
    }

    /// The points of the space whose terms the definition gives to the cell at `cell`.
    pub fn terms_of(&self, cell: &Point) -> Cuboid {
        self.points().with(&self.kept, &Cuboid { first: *cell, last: *cell })
    }

    /// What a write of the cell at `point` reaches.
    #[inline]
    pub fn write(&self, point: &Point, rule: Rule) -> Access {
        self.out.access(point, Entry::default(), rule)
    }

    /// The point whose cell of the output is `cell`: in the space if one is, else past its end.
    pub fn point_of(&self, cell: u64) -> Option<Point> {
        let position = self.out.unravel(cell);
        let mut point = Point::default();
        for coordinate in &self.out.coordinates {
            let dims = coordinate.dims.iter();
            let value = dims.fold(0, |value, &dim| value * self.out.shape[dim] + position[dim]);
            let numerator = value.checked_mul(coordinate.map.divides_by())?;
            let mut rest = numerator.checked_add_signed(-coordinate.map.offset.value)?;
            // The largest coefficient takes all that it can. Of two equal ones, an axis that
            // moves goes first.
            let mut terms = coordinate.map.terms.clone();
            terms.sort_by_key(|term| {
                (std::cmp::Reverse(term.scale.value), self.extents[term.axis] == 1)
            });
            for term in terms {
                point[term.axis] = rest / term.scale.value;
                rest %= term.scale.value;
            }
        }
        (self.write(&point, Rule::Definition) == Access::Inside(cell)).then_some(point)
    }

    /// Whether a write at `point`, outside the space, lands on another point's cell through a
    /// split axis. Atomic adds from two points commute, so they do no harm.
    pub(crate) fn clobbers(&self, point: &Point) -> bool {
        if self.holds(&self.kept, point) || self.case.kernel.combine == Combine::Atomic {
            return false;
        }
        if self.out.coordinates.iter().all(|each| each.map.terms.len() <= 1) {
            return false;
        }
        let Some(cell) = self.write(point, Rule::Schedule).cell() else { return false };
        let is_another = |owner: Point| self.kept.iter().any(|&axis| owner[axis] != point[axis]);
        self.point_of(cell).is_none_or(is_another)
    }
}
