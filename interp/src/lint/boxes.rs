//! The scheduled run over boxes: a sum is the boxes of contracted points that it holds.

use std::cell::Cell;

use super::diagnosis::Found;
use super::rules;
use crate::limits::{self, Budget, LINTED_STEPS, TooLarge};
use crate::machine::CellClasses;
use crate::machine::{Domain, Merge, Sums};
use crate::model::{Axis, Type};
use crate::plan::layout::Layout;
use crate::plan::table::Entry;
use crate::plan::{Entries, Plan};
use crate::point::{Cuboid, Point};
use crate::schedule::{Instance, Site};

/// The most boxes that are ever made, which bounds memory.
const PIECES: u64 = 1 << 18;
/// The most that are held as the parts of split sums.
const PARTS: u64 = 1 << 20;

/// A box of terms, all read with the same table entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Piece {
    pub entries: Entries,
    /// Its points along the contracted axes; along the others it is at 0.
    pub region: Cuboid,
    /// One of the instances that added it.
    pub who: Instance,
}

impl Piece {
    /// Grows to hold `next` as well, if that continues it along one axis.
    fn absorb(&mut self, next: &Self, axes: &[Axis]) -> bool {
        let own = &mut self.region;
        let other = &next.region;
        let mut differing = axes
            .iter()
            .filter(|&&a| (own.first[a], own.last[a]) != (other.first[a], other.last[a]));
        match (differing.next(), differing.next()) {
            (Some(&axis), None)
                if self.entries == next.entries && own.last[axis] + 1 == other.first[axis] =>
            {
                own.last[axis] = other.last[axis];
                true
            }
            _ => false,
        }
    }
}

/// A multiset of terms.
#[derive(Clone, Debug, Default)]
pub(super) struct Held {
    pub pieces: Vec<Piece>,
    /// The times that it holds the cell's earlier value.
    pub priors: usize,
}

impl Held {
    #[inline]
    fn push(&mut self, piece: &Piece, axes: &[Axis]) {
        if !self.pieces.last_mut().is_some_and(|last| last.absorb(piece, axes)) {
            self.pieces.reserve_exact(usize::from(self.pieces.is_empty()));
            self.pieces.push(*piece);
            return;
        }
        while let [.., before, last] = &mut self.pieces[..]
            && before.absorb(last, axes)
        {
            self.pieces.pop();
        }
    }

    /// The same terms, in as few pieces as sorting finds.
    pub fn merged(&self, axes: &[Axis]) -> Vec<Piece> {
        let mut sorted = self.pieces.clone();
        sorted.sort_unstable();
        let mut merged = Self::default();
        for piece in &sorted {
            merged.push(piece, axes);
        }
        merged.pieces
    }
}

/// Cuts `region` along `axes` wherever a piece starts or ends, and gives `visit` each part with
/// the indices of the pieces that cover it.
pub(super) fn arrange<E>(
    pieces: &[Piece],
    covering: &[usize],
    axes: &[Axis],
    mut region: Cuboid,
    visit: &mut impl FnMut(&Cuboid, &[usize]) -> Result<(), E>,
) -> Result<(), E> {
    let Some((&axis, rest)) = axes.split_first() else { return visit(&region, covering) };
    let ends =
        |&index: &usize| [pieces[index].region.first[axis], pieces[index].region.last[axis] + 1];
    let mut edges: Vec<_> =
        covering.iter().flat_map(ends).chain([region.first[axis], region.last[axis] + 1]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut active = Vec::new();
    let mut waiting = covering.to_vec();
    waiting.sort_by_key(|index| std::cmp::Reverse(ends(index)[0]));
    for pair in edges.windows(2) {
        active.retain(|index| ends(index)[1] > pair[0]);
        while let Some(index) = waiting.pop_if(|index| ends(index)[0] == pair[0]) {
            active.push(index);
        }
        region.first[axis] = pair[0];
        region.last[axis] = pair[1] - 1;
        arrange(pieces, &active, rest, region, visit)?;
    }
    Ok(())
}

/// The domain whose values are multisets of terms. It also reports wild reads as it meets them.
pub(super) struct Boxes<'a> {
    plan: &'a Plan,
    classes: &'a CellClasses,
    /// The last leaf's origin, and the classes under it.
    entered: Option<Point>,
    covered: Vec<Option<usize>>,
    /// Whether any read could be out of bounds, or past a stage.
    hazardous: bool,
    /// Whether any read could be past a stage. No leaf then stands for others.
    stages_may_overflow: bool,
    room: Budget,
    work: Budget,
    /// The pieces that additions into memory have left unmerged.
    unmerged: Cell<u64>,
    pub found: Found,
}

impl<'a> Boxes<'a> {
    pub fn new(plan: &'a Plan, classes: &'a CellClasses) -> Self {
        let hull = Cuboid::new(Point::default(), &plan.hull());
        let stages_may_overflow = plan.inputs.iter().any(Layout::may_overflow_its_stage);
        let may_leave = |input: &Layout| input.wild_corner(&hull, Entry::default()).is_some();
        Self {
            plan,
            classes,
            entered: None,
            covered: Vec::new(),
            hazardous: stages_may_overflow
                || plan.inputs.iter().flat_map(Layout::with_scales).any(may_leave),
            stages_may_overflow,
            room: Budget::new("the boxes of terms", PIECES),
            work: Budget::new("the sums that are followed", 2 * LINTED_STEPS),
            unmerged: Cell::new(0),
            found: Found::default(),
        }
    }
}

impl Sums for Boxes<'_> {
    type Value = Held;

    fn identity(&self) -> Held {
        Held::default()
    }

    fn out_identity(&self) -> Held {
        Held::default()
    }

    fn initial(&self, _: usize) -> Held {
        Held { pieces: Vec::new(), priors: 1 }
    }

    fn add(&self, mut a: Held, b: Held, why: Merge) -> Held {
        let before = a.pieces.len().max(1) as u64;
        for piece in &b.pieces {
            a.push(piece, &self.plan.contracted);
        }
        if matches!(why, Merge::Atomic | Merge::Seed) {
            let after = a.pieces.len().max(1) as u64;
            self.unmerged.set((self.unmerged.get() + after).saturating_sub(before));
        }
        a.priors += b.priors;
        a
    }

    fn cast(&self, value: Held, _: Type, _: Type) -> Held {
        value
    }

    fn same(&self, a: &Held, b: &Held) -> bool {
        let pieces = [&a.pieces[..], &b.pieces].concat();
        let all: Vec<_> = (0..pieces.len()).collect();
        let mut balanced = |_: &Cuboid, covering: &[usize]| {
            let side = |of_a: bool| {
                let indices = covering.iter().filter(|&&index| (index < a.pieces.len()) == of_a);
                let mut entries: Vec<_> = indices.map(|&index| pieces[index].entries).collect();
                entries.sort_unstable();
                entries
            };
            if side(true) == side(false) { Ok(()) } else { Err(()) }
        };
        a.priors == b.priors
            && arrange(&pieces, &all, &self.plan.contracted, Cuboid::default(), &mut balanced)
                .is_ok()
    }
}

impl Domain for Boxes<'_> {
    const PARTS: u64 = PARTS;

    fn slots(&self) -> usize {
        self.classes.count()
    }

    fn point(&self, slot: usize) -> Option<Point> {
        Some(self.classes.region(slot).first)
    }

    fn enter(&mut self, origin: &Point) -> usize {
        let same = |last: &Point| self.plan.kept.iter().all(|&axis| last[axis] == origin[axis]);
        if !self.entered.as_ref().is_some_and(same) {
            self.classes.under(origin, &mut self.covered);
            self.entered = Some(*origin);
        }
        self.covered.len()
    }

    fn locate(&mut self, _: &Point, slots: &mut Vec<Option<usize>>) {
        slots.clone_from(&self.covered);
    }

    fn leaf(&mut self, site: &Site, sums: &mut [Held]) -> Result<(), TooLarge> {
        let plan = self.plan;
        let whole = Cuboid::new(site.origin, &self.classes.stands_for);
        if self.hazardous {
            let leaf = &plan.partitioning.leaf;
            let last_leaf = Point(std::array::from_fn(|i| whole.last.0[i] + 1 - leaf.0[i]));
            for corner in [[&whole.first, &whole.first], [&last_leaf, &whole.last]] {
                rules::check_read(plan, site, corner, self.stages_may_overflow, &mut self.found);
            }
        }
        let piece = Piece {
            entries: site.entries,
            region: Cuboid::default().with(&plan.contracted, &whole),
            who: site.who,
        };
        for sum in sums.iter_mut().step_by(plan.form.kept_lanes()) {
            let before = sum.pieces.len();
            sum.push(&piece, &plan.contracted);
            // A first piece replaces, or is merged into, the cell's; the rest may all be kept.
            self.room.spend(u64::from(before > 0 && sum.pieces.len() > before))?;
        }
        Ok(())
    }

    fn charge(&mut self, sums: usize) -> Result<(), TooLarge> {
        limits::within("the parts of sums that are held", self.unmerged.get(), PARTS)?;
        self.work.spend(sums as u64)
    }
}
