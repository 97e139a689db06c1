//! The checked interpreter: the scheduled run over numbers.
//!
//! Each leaf gathers its operands through their projections, boundaries and stages, and then adds
//! each cell's terms. A value that the rules leave open is followed to the output as unknown.

use std::collections::{HashMap, HashSet};

use super::{Calculator, Domain, Merge, Sums};
use crate::arith;
use crate::data::{self, Inputs};
use crate::limits::{self, CHECKED_CELLS, CHECKED_TERMS, TooLarge};
use crate::model::{Axis, Combine, Tensor, Type, Word};
use crate::plan::Plan;
use crate::plan::layout::{Access, Layout, Rule};
use crate::point::{Cuboid, Point};
use crate::schedule::{Focus, Site};

/// The output of a scheduled run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// Its values. A cell that nothing writes holds what it did before, which may be poison.
    pub tensor: Tensor,
    /// The cells, ascending, whose value the schedule leaves open: by a race, or by a read of
    /// memory that is out of bounds or uninitialised.
    pub unknown: Vec<u64>,
    /// The addends of each cell that has several atomic writers, which come in any order.
    pub addends: HashMap<u64, Vec<Word>>,
    /// Whether some write is out of bounds, so that it could land anywhere.
    pub wild_write: bool,
}

impl Output {
    /// An output that leaves nothing open.
    pub fn known(tensor: Tensor) -> Self {
        Self { tensor, unknown: Vec::new(), addends: HashMap::new(), wild_write: false }
    }
}

/// Checks that a case is within the limits of the checked interpreter.
pub(crate) fn affordable(plan: &Plan) -> Result<(), TooLarge> {
    let leaf = &plan.partitioning.leaf;
    let tiles = plan
        .layouts()
        .map(|layout| leaf.volume(&layout.axes))
        .chain([leaf.volume(&plan.contracted)]);
    limits::within("the cells of a leaf", tiles.max().unwrap_or(1), CHECKED_CELLS)?;
    limits::within("the cells of the output", plan.out.cells(), CHECKED_CELLS)?;
    let (hull, axes) = (plan.hull(), [&plan.kept[..], &plan.contracted].concat());
    limits::within("the terms of the schedule", hull.volume(&axes), CHECKED_TERMS)?;
    limits::within(
        "the parts of the output",
        plan.out.cells().saturating_mul(plan.slabs().min(8)),
        CHECKED_CELLS * 2,
    )?;
    let calls = plan.levels().iter().map(|level| level.regions());
    limits::within("the leaves of the schedule", limits::product(calls), CHECKED_TERMS / 32)
}

/// Runs the schedule cell by cell, with every access checked.
pub fn interpret(plan: &Plan, inputs: &Inputs) -> Result<Output, TooLarge> {
    affordable(plan)?;
    let mut numbers = Numbers {
        plan,
        calculator: Calculator::new(plan),
        tiles: plan
            .inputs
            .iter()
            .zip(inputs.tensors())
            .map(|(layout, tensor)| Tile::new(plan, layout, tensor))
            .collect(),
        wild_write: false,
        clobbered: HashSet::new(),
    };
    let (mut words, mut unknown, mut addends) = (Vec::new(), Vec::new(), HashMap::new());
    // The second launch of a workspace writes the cells of the space, and no others.
    let mut reduced =
        vec![plan.case().kernel.combine != Combine::Workspace; plan.out.cells() as usize];
    if plan.case().kernel.combine == Combine::Workspace {
        Cuboid::new(Point::default(), &plan.extents).each(&plan.kept, |point| {
            numbers.slot(point).into_iter().for_each(|slot| reduced[slot] = true);
        });
    }
    super::execute(
        plan,
        &Focus::all(plan),
        CHECKED_TERMS,
        &mut numbers,
        |numbers, slot, outcome| {
            let (cell, value) = (slot as u64, outcome.value.filter(|_| reduced[slot]));
            words.push(value.map_or_else(|| data::initial(plan, cell), |value| value.word));
            let open = outcome.race.is_some()
                || outcome.unwritten_slab.is_some()
                || numbers.clobbered.contains(&cell);
            if value.is_some_and(|value| value.unknown || open) {
                unknown.push(cell);
            } else if !outcome.addends.is_empty() {
                addends.insert(cell, outcome.addends.iter().map(|addend| addend.word).collect());
            }
            Ok(())
        },
    )?;
    Ok(Output {
        tensor: data::filled(&plan.out, words),
        unknown,
        addends,
        wild_write: numbers.wild_write,
    })
}

#[derive(Clone, Copy, Debug, Default)]
struct Number {
    word: Word,
    unknown: bool,
}

impl From<Word> for Number {
    fn from(word: Word) -> Self {
        Self { word, unknown: false }
    }
}

/// One input's values in the current leaf, row-major over its logical axes.
struct Tile<'a> {
    layout: &'a Layout,
    buffer: &'a [Word],
    words: Vec<Word>,
    /// Which of them are unknown; empty where none is.
    unknown: Vec<bool>,
    /// Where each cell of the leaf, and each of its terms, finds its factor.
    of_cell: Vec<u32>,
    of_term: Vec<u32>,
    /// How far each value is from the first in the buffer, if that is the same for every leaf.
    offsets: Option<Vec<usize>>,
}

/// For each point of a leaf, row-major over `axes`, the sum of its positions times `step`.
fn offsets(leaf: &Point, axes: &[Axis], step: &Point) -> Vec<u64> {
    let mut offsets = Vec::with_capacity(leaf.volume(axes) as usize);
    let offset = |point: &Point| {
        axes.iter().fold(0u64, |sum, &a| sum.wrapping_add(point[a].wrapping_mul(step[a])))
    };
    Cuboid::new(Point::default(), leaf).each(axes, |point| offsets.push(offset(point)));
    offsets
}

impl<'a> Tile<'a> {
    fn new(plan: &Plan, layout: &'a Layout, tensor: &'a Tensor) -> Self {
        let leaf = &plan.partitioning.leaf;
        let (mut in_tile, mut in_buffer, mut size) = (Point::default(), Some(Point::default()), 1);
        for &axis in layout.axes.iter().rev() {
            in_tile[axis] = size;
            size *= leaf[axis];
            let step = if leaf[axis] > 1 { layout.step(axis) } else { Some(0) };
            in_buffer =
                in_buffer.zip(step).map(|(steps, step)| steps.with(&[axis], &Point([step; _])));
        }
        let local =
            |axes| offsets(leaf, axes, &in_tile).into_iter().map(|offset| offset as u32).collect();
        let spread = |steps| {
            offsets(leaf, &layout.axes, &steps).into_iter().map(|offset| offset as usize).collect()
        };
        Self {
            layout,
            buffer: tensor.words(),
            words: Vec::new(),
            unknown: Vec::new(),
            of_cell: local(&plan.kept),
            of_term: local(&plan.contracted),
            offsets: in_buffer.map(spread),
        }
    }

    fn gather(&mut self, plan: &Plan, calculator: &Calculator, input: usize, site: &Site) {
        let (layout, region) = (self.layout, Cuboid::new(site.origin, &plan.partitioning.leaf));
        let access = |point: &Point| layout.access(point, site.entries[input], Rule::Schedule);
        let stage = layout.stage.as_ref().filter(|stage| stage.may_overflow);
        self.words.clear();
        self.unknown.clear();
        // Coordinates only grow, so a leaf whose corners are inside is all inside.
        if let (Some(offsets), None, Access::Inside(first), Access::Inside(_)) =
            (&self.offsets, stage, access(&region.first), access(&region.last))
        {
            self.words.extend(offsets.iter().map(|offset| self.buffer[first as usize + offset]));
        } else {
            region.each(&layout.axes, |point| {
                let overflow = stage.and_then(|stage| {
                    stage.overflow(&layout.coordinates, &site.staged[input], point)
                });
                let access = if overflow.is_some() { Access::Wild } else { access(point) };
                self.unknown.push(access == Access::Wild);
                self.words.push(match access {
                    Access::Inside(cell) | Access::Clamped(cell) => self.buffer[cell as usize],
                    Access::Masked => plan.masked_value(input, Rule::Schedule),
                    Access::Wild => data::poison(layout.ty),
                });
            });
            if !self.unknown.contains(&true) {
                self.unknown.clear();
            }
        }
        if layout.ty != calculator.leaf.ty {
            self.words.iter_mut().for_each(|word| *word = calculator.factor(*word, layout.ty));
        }
    }

    fn is_unknown(&self, cell: usize) -> bool {
        let unknown = |term: &u32| self.unknown[(self.of_cell[cell] + term) as usize];
        !self.unknown.is_empty() && self.of_term.iter().any(unknown)
    }
}

struct Numbers<'a> {
    plan: &'a Plan,
    calculator: Calculator,
    tiles: Vec<Tile<'a>>,
    wild_write: bool,
    /// Cells that a point outside the space shares with another point, through a split axis.
    clobbered: HashSet<u64>,
}

impl Numbers<'_> {
    fn slot(&mut self, point: &Point) -> Option<usize> {
        let plan = self.plan;
        if plan.case().kernel.combine == Combine::Workspace && !plan.holds(&plan.kept, point) {
            return None;
        }
        let access = plan.out.access(point, Default::default(), Rule::Schedule);
        self.wild_write |= access == Access::Wild;
        if plan.clobbers(point) {
            self.clobbered.extend(access.cell());
        }
        access.cell().map(|cell| cell as usize)
    }
}

impl Sums for Numbers<'_> {
    type Value = Number;

    fn identity(&self) -> Number {
        self.calculator.leaf.identity().into()
    }

    fn out_identity(&self) -> Number {
        self.calculator.of(Merge::Slab).identity().into()
    }

    fn initial(&self, slot: usize) -> Number {
        data::initial(self.plan, slot as u64).into()
    }

    #[inline(always)]
    fn add(&self, a: Number, b: Number, why: Merge) -> Number {
        Number {
            word: self.calculator.of(why).add(a.word, b.word),
            unknown: a.unknown || b.unknown,
        }
    }

    fn cast(&self, value: Number, from: Type, to: Type) -> Number {
        Number { word: arith::cast(value.word, from, to), ..value }
    }

    fn same(&self, a: &Number, b: &Number) -> bool {
        a.word == b.word && !a.unknown
    }

    fn keeps_addends(&self) -> bool {
        true
    }
}

impl Domain for Numbers<'_> {
    fn slots(&self) -> usize {
        self.plan.out.cells() as usize
    }

    fn point(&self, slot: usize) -> Option<Point> {
        crate::explain::point_of(self.plan, slot as u64)
    }

    fn enter(&mut self, _: &Point) -> usize {
        self.tiles[0].of_cell.len()
    }

    fn locate(&mut self, origin: &Point, slots: &mut Vec<Option<usize>>) {
        let plan = self.plan;
        slots.clear();
        Cuboid::new(*origin, &plan.partitioning.leaf)
            .each(&plan.kept, |point| slots.push(self.slot(point)));
    }

    fn leaf(&mut self, site: &Site, sums: &mut [Number]) -> Result<(), TooLarge> {
        for (input, tile) in self.tiles.iter_mut().enumerate() {
            tile.gather(self.plan, &self.calculator, input, site);
        }
        pulp::Arch::new().dispatch(Contract { numbers: self, sums });
        Ok(())
    }
}

/// A leaf's arithmetic, compiled once more for processors that have a fused multiply-add.
struct Contract<'a, 'b> {
    numbers: &'a Numbers<'b>,
    sums: &'a mut [Number],
}

impl pulp::WithSimd for Contract<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Numbers { plan, calculator, tiles, .. } = self.numbers;
        let (lhs, rhs) = (&tiles[0], &tiles[tiles.len() - 1]);
        for (cell, sums) in self.sums.chunks_mut(plan.form.kept_lanes()).enumerate() {
            let (a, b) = (
                &lhs.words[lhs.of_cell[cell] as usize..],
                &rhs.words[rhs.of_cell[cell] as usize..],
            );
            let factors =
                |k: u64| (a[lhs.of_term[k as usize] as usize], b[rhs.of_term[k as usize] as usize]);
            sums[0].unknown |= lhs.is_unknown(cell) || rhs.is_unknown(cell);
            plan.form.apply(
                self.numbers,
                lhs.of_term.len() as u64,
                sums,
                #[inline(always)]
                |sum, terms| Number {
                    word: calculator.chain(sum.word, terms.numbers().map(factors)),
                    ..sum
                },
            );
        }
    }
}
