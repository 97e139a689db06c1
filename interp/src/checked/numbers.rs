//! The domain of numbers: each cell of the output is a slot, and holds one value.

use std::collections::HashSet;

use super::tile::Tile;
use crate::arith;
use crate::data::{self, Inputs};
use crate::limits::{self, TooLarge};
use crate::machine::{Calculator, Domain, Merge, Sums, TermRange};
use crate::model::{Type, Word};
use crate::plan::layout::{Access, Rule};
use crate::plan::{Plan, Scaling, SumOrder};
use crate::point::{Cuboid, Point};
use crate::schedule::Site;

/// A value, and whether the rules leave it open.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Number {
    pub word: Word,
    pub unknown: bool,
}

impl From<Word> for Number {
    fn from(word: Word) -> Self {
        Self { word, unknown: false }
    }
}

pub(super) struct Numbers<'a> {
    plan: &'a Plan,
    calculator: Calculator,
    inputs: &'a Inputs,
    tiles: Vec<Tile<'a>>,
    /// Whether some write has been out of bounds.
    pub wild_write: bool,
    /// Cells that a point outside the space shares with another point, through a split axis.
    pub clobbered: HashSet<u64>,
}

impl<'a> Numbers<'a> {
    pub fn new(plan: &'a Plan, inputs: &'a Inputs) -> Self {
        Self {
            plan,
            calculator: Calculator::new(plan),
            inputs,
            tiles: (0..plan.inputs.len()).map(|input| Tile::new(plan, inputs, input)).collect(),
            wild_write: false,
            clobbered: HashSet::new(),
        }
    }

    /// The cell that a write at `point` reaches. It notes a write that is wild, or that clobbers.
    #[inline]
    pub fn slot(&mut self, point: &Point) -> Option<usize> {
        let plan = self.plan;
        if !plan.reaches_output(point) {
            return None;
        }
        let access = plan.write(point, Rule::Schedule);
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

    fn scale(&self, value: Number, by: Scaling) -> Number {
        let decoder = &self.calculator.decoder;
        match decoder.sum_factor(self.plan, self.inputs, by) {
            Some(factor) => Number { word: decoder.scaled_sum(value.word, factor), ..value },
            None => Number { unknown: true, ..value },
        }
    }

    fn same(&self, a: &Number, b: &Number) -> bool {
        a.word == b.word && !a.unknown
    }

    fn keeps_addends(&self) -> bool {
        true
    }
}

impl Domain for Numbers<'_> {
    const PARTS: u64 = limits::CHECKED_PARTS;

    fn slots(&self) -> usize {
        self.plan.out.cells() as usize
    }

    fn point(&self, slot: usize) -> Option<Point> {
        self.plan.point_of(slot as u64)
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
        for tile in &mut self.tiles {
            tile.gather(self.plan, &self.calculator, site);
        }
        pulp::Arch::new().dispatch(Contract { numbers: self, sums });
        Ok(())
    }

    /// The work of a run is bounded beforehand, by its terms.
    fn charge(&mut self, _: usize) -> Result<(), TooLarge> {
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
        // An operation of one input ignores its second factor.
        let lhs = &tiles[0];
        let rhs = &tiles[tiles.len() - 1];
        for (cell, sums) in self.sums.chunks_mut(plan.form.kept_lanes()).enumerate() {
            let a = &lhs.words[lhs.of_cell[cell] as usize..];
            let b = &rhs.words[rhs.of_cell[cell] as usize..];
            let factors =
                |k: u64| (a[lhs.of_term[k as usize] as usize], b[rhs.of_term[k as usize] as usize]);
            sums[0].unknown |= lhs.is_unknown(cell) || rhs.is_unknown(cell);
            if let (SumOrder::Runs(count), [_, ..]) = (plan.form, &rhs.run_scales[..]) {
                let scales = &rhs.run_scales[rhs.of_cell[cell] as usize..];
                for first in (0..rhs.of_term.len() as u64).step_by(count as usize) {
                    let terms = TermRange { first, stride: 1, count }.numbers().map(factors);
                    let run = calculator.chain(calculator.leaf.identity(), terms);
                    let scale = scales[rhs.of_term[first as usize] as usize];
                    sums[0].word = calculator.add_scaled_run(sums[0].word, run, scale);
                }
                continue;
            }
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
