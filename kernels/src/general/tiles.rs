//! The operands of a general kernel, as it opens them and narrows them to a box.

use cubecl::prelude::*;
use cubecl::std::tensor::{ErasedTensor, WriteOnly};
use cubecl::tile::kind::{GlobalOperand, Write};
use cubecl::tile::layout::RuntimeGeometry;
use cubecl::tile::{Axis, Factor, Partitioning, Region, StageStorage, Tile, TileArg};

use super::lookup::{Lookup, TableUse};
use super::program::{Program, Work};
use super::reading::{Erased, Reading};

/// An input as it is launched.
#[derive(CubeType, CubeLaunch)]
pub struct InputArg {
    pub values: TileArg<'static>,
    /// The scales that are not bound to the values.
    pub loose_scales: Sequence<TileArg<'static>>,
    /// The tables that the kernel reads itself.
    pub tables: Sequence<OwnedTensor<u32>>,
}

/// An input, narrowed to one box.
#[derive(CubeType, Clone)]
#[expand(derive(Clone))]
pub struct Input {
    pub values: Tile,
    pub loose_scales: Sequence<Tile>,
    /// The scales that it gave up to the sum.
    outer_scales: ComptimeOption<Factor>,
    tables: Sequence<OwnedTensor<u32>>,
    /// The first step that its table gives a walk, or the coordinate that it routes one to.
    pub first: usize,
    /// The number of steps that its table gives a walk.
    pub steps: usize,
}

/// The operands, narrowed to one box. With one input, `rhs` is unused.
#[derive(CubeType, Clone)]
#[expand(derive(Clone))]
pub struct Tiles {
    pub lhs: Input,
    pub rhs: Input,
    pub destination: Tile,
}

/// An input that is read through calls.
#[cube]
fn source(arg: &TileArg<'_>, space: &Partitioning, #[comptime] erased: Erased) -> Tile {
    let define!(Element) = erased.element;
    let size!(Width) = erased.width;
    let lines = arg.lines::<Element, Width>();
    let operand = GlobalOperand::source::<Element>(
        ErasedTensor::<Element, ReadOnly>::of_tensor::<Width>(lines),
        RuntimeGeometry::of_tensor::<Vector<Element, Width>>(lines, erased.rank),
        erased.width,
        comptime!(space.space().clone()),
        comptime!(arg.spec.clone()),
    );
    operand.tile::<Element>(comptime!(space.levels().to_vec()))
}

/// An output that is written through calls.
#[cube]
pub fn sink(arg: &mut TileArg<'_>, space: &Partitioning, #[comptime] erased: Erased) -> Tile {
    let define!(Element) = erased.element;
    let size!(Width) = erased.width;
    let lines = arg.lines::<Element, Width>();
    let operand = GlobalOperand::sink::<Element>(
        ErasedTensor::<Element, WriteOnly>::of_tensor::<Width>(lines),
        RuntimeGeometry::of_tensor::<Vector<Element, Width>>(lines, erased.rank),
        erased.width,
        comptime!(space.space().clone()),
        comptime!(arg.spec.clone()),
        Write::Replace,
    );
    operand.tile::<Element>(comptime!(space.levels().to_vec()))
}

#[cube]
impl Input {
    fn open(
        arg: &InputArg,
        space: &Partitioning,
        destination: &Tile,
        #[comptime] program: Program,
        #[comptime] input: usize,
    ) -> Input {
        let reading = comptime!(program.inputs[input].clone());
        let values = match comptime!(reading.erased) {
            Some(erased) => source(&arg.values, space, erased),
            None => arg.values.tile(space),
        };
        let (values, outer_scales) =
            match comptime!(program.instruction.filter(|_| reading.scales_the_sum)) {
                Some(instruction) => {
                    let (inner, outer) = values.factor(destination.space(), instruction);
                    (inner, ComptimeOption::new_Some(outer))
                }
                None => (values, ComptimeOption::new_None()),
            };
        let mut loose_scales = Sequence::<Tile>::new();
        #[unroll]
        for level in 0..comptime!(reading.loose_scales.len()) {
            loose_scales.push(arg.loose_scales.index(level).tile(space));
        }
        let whole = Input {
            values,
            loose_scales,
            outer_scales,
            tables: arg.tables.clone(),
            first: 0usize,
            steps: 0usize,
        };
        whole.after_tables(&ComptimeOption::new_None(), reading, comptime!(None))
    }

    fn with(&self, values: &Tile, loose_scales: &Sequence<Tile>) -> Input {
        Input {
            values: values.clone(),
            loose_scales: loose_scales.clone(),
            outer_scales: self.outer_scales.clone(),
            tables: self.tables.clone(),
            first: self.first,
            steps: self.steps,
        }
    }

    /// Number `column` of the row that `region` has in a table. Past the end, it has the last row.
    fn look_up(
        &self,
        region: &ComptimeOption<Region>,
        #[comptime] lookup: Lookup,
        #[comptime] column: usize,
    ) -> usize {
        let table = self.tables.index(lookup.table);
        let mut row = 0usize;
        #[comptime]
        match region {
            ComptimeOption::Some(region) =>
            {
                #[unroll]
                for dim in 0..comptime!(lookup.keys.len()) {
                    row += region.coord(comptime!(lookup.keys[dim])) * table.stride(dim);
                }
            }
            ComptimeOption::None => {}
        }
        let last = table.len() - comptime!(lookup.purpose.columns());
        table[min(row, last) + column] as usize
    }

    /// The input, with the walk that its table steers.
    fn steering(&self, first: usize, steps: usize) -> Input {
        Input {
            values: self.values.clone(),
            loose_scales: self.loose_scales.clone(),
            outer_scales: self.outer_scales.clone(),
            tables: self.tables.clone(),
            first,
            steps,
        }
    }

    /// The input once it has read the tables that are read under `level`.
    fn after_tables(
        &self,
        region: &ComptimeOption<Region>,
        #[comptime] reading: Reading,
        #[comptime] level: Option<usize>,
    ) -> Input {
        let routed = match comptime!(reading.lookup(TableUse::Route, level)) {
            None => self.clone(),
            Some(lookup) => self.steering(self.look_up(region, lookup, 0usize), 1usize),
        };
        let ranged = match comptime!(reading.lookup(TableUse::Range, level)) {
            None => routed,
            Some(lookup) => {
                let first = self.look_up(region, comptime!(lookup.clone()), 0usize);
                self.steering(first, self.look_up(region, lookup, 1usize))
            }
        };
        match comptime!(reading.lookup(TableUse::Window, level).zip(reading.window)) {
            None => ranged,
            Some((lookup, axis)) => {
                let from = self.look_up(region, comptime!(lookup.clone()), 0usize);
                ranged.within(axis, from, self.look_up(region, lookup, 1usize), reading)
            }
        }
    }

    fn within(
        &self,
        #[comptime] axis: Axis,
        from: usize,
        until: usize,
        #[comptime] reading: Reading,
    ) -> Input {
        let mut loose_scales = Sequence::<Tile>::new();
        #[unroll]
        for number in 0..comptime!(reading.loose_scales.len()) {
            let scale = self.loose_scales.index(number);
            if comptime!(reading.loose_scales[number].moves_with_window) {
                loose_scales.push(scale.within(axis, from, until));
            } else {
                loose_scales.push(scale.clone());
            }
        }
        self.with(&self.values.within(axis, from, until), &loose_scales)
    }

    /// The input in a region of level `depth`.
    fn at(&self, region: &Region, #[comptime] reading: Reading, #[comptime] depth: usize) -> Input {
        let mut loose_scales = Sequence::<Tile>::new();
        #[unroll]
        for number in 0..comptime!(reading.loose_scales.len()) {
            let scale = self.loose_scales.index(number);
            match comptime!(reading.loose_scales[number].stage_at(depth)) {
                None => loose_scales.push(scale.at(region)),
                Some(stage) => {
                    let storage = comptime!(StageStorage::Lines { read: stage.read });
                    let mut lines = scale.stage(comptime!(stage.level.clone()), storage);
                    lines.copy_from(&scale.at(region));
                    loose_scales.push(lines);
                }
            }
        }
        let narrowed = self.with(&self.values.at(region), &loose_scales);
        narrowed.after_tables(
            &ComptimeOption::new_Some(region.clone()),
            reading,
            comptime!(Some(depth)),
        )
    }

    /// The values under the first `levels` of the loose scales.
    fn scaled(&self, #[comptime] levels: usize) -> Tile {
        if comptime!(levels == 0) {
            self.values.clone()
        } else {
            let inner = comptime!(levels - 1);
            self.scaled(inner).mul(self.loose_scales.index(inner))
        }
    }

    /// What the leaf that adds into `sums` is given.
    pub fn for_leaf(&self, sums: &Tile, #[comptime] reading: Reading) -> Tile {
        let scaled = self.scaled(comptime!(reading.loose_scales.len()));
        match comptime!(reading.dequantized) {
            Some(element) => sums.dequantized(&scaled, element),
            None => scaled,
        }
    }

    /// `sums` under the scales that this input gave up.
    fn scale_sums(&self, sums: &Tile) -> Tile {
        #[comptime]
        match &self.outer_scales {
            ComptimeOption::Some(factor) => sums.scaled(factor),
            ComptimeOption::None => sums.clone(),
        }
    }
}

#[cube]
impl Tiles {
    /// The whole operands.
    pub fn open(
        lhs: &InputArg,
        rhs: &InputArg,
        destination: &Tile,
        space: &Partitioning,
        #[comptime] program: Program,
    ) -> Tiles {
        let first = Input::open(lhs, space, destination, comptime!(program.clone()), 0usize);
        let second = if comptime!(program.contracts()) {
            Input::open(rhs, space, destination, program, 1usize)
        } else {
            first.clone()
        };
        Tiles { lhs: first, rhs: second, destination: destination.clone() }
    }

    pub fn input(&self, #[comptime] input: usize) -> Input {
        if comptime!(input == 0) { self.lhs.clone() } else { self.rhs.clone() }
    }

    /// The same inputs, with another destination.
    pub fn writing_to(&self, destination: &Tile) -> Tiles {
        Tiles { lhs: self.lhs.clone(), rhs: self.rhs.clone(), destination: destination.clone() }
    }

    /// The same operands, but that one input's values are in `stage`.
    pub fn staged(&self, #[comptime] input: usize, stage: &Tile) -> Tiles {
        let destination = self.destination.clone();
        if comptime!(input == 0) {
            let lhs = self.lhs.with(stage, &self.lhs.loose_scales);
            Tiles { lhs, rhs: self.rhs.clone(), destination }
        } else {
            let rhs = self.rhs.with(stage, &self.rhs.loose_scales);
            Tiles { lhs: self.lhs.clone(), rhs, destination }
        }
    }

    /// The tiles of a region of level `depth`.
    pub fn at(
        &self,
        region: &Region,
        #[comptime] program: Program,
        #[comptime] depth: usize,
    ) -> Tiles {
        let lhs = self.lhs.at(region, comptime!(program.inputs[0].clone()), depth);
        let rhs = if comptime!(program.contracts()) {
            self.rhs.at(region, comptime!(program.inputs[1].clone()), depth)
        } else {
            self.rhs.clone()
        };
        let destination = if comptime!(program.narrows_destination(depth)) {
            self.destination.at(region)
        } else {
            self.destination.clone()
        };
        Tiles { lhs, rhs, destination }
    }

    /// The same inputs, with a promoted accumulator for the destination in its area.
    pub fn promoted(&self, #[comptime] program: Program) -> Tiles {
        let define!(Sum) = program.sum;
        let (lhs, rhs) = (&self.lhs.values, &self.rhs.values);
        let sums = match comptime!((program.work, program.instruction)) {
            (Work::Contract(semiring), Some(instruction)) => {
                self.destination.accumulator::<Sum>(lhs, rhs, instruction, semiring)
            }
            (Work::Reduce(monoid), _) => {
                self.destination.block_reducer::<Sum>(lhs, comptime!(program.block), monoid)
            }
            (Work::Contract(_), None) => panic!("a memory accumulator is not promoted"),
            (Work::Copy(_), _) => panic!("a copy has no accumulator"),
        };
        self.writing_to(&sums)
    }

    /// The promoted accumulator that is the destination, scaled and ready to drain.
    pub fn finished(&self, #[comptime] program: Program) -> Tile {
        let mut sums = self.destination.clone().with_scratch(comptime!(program.scratch()));
        if comptime!(program.output_scale.is_some()) {
            sums.scale_by::<f32>(comptime!(program.output_scale.unwrap().f32()).runtime());
        }
        let sums = self.lhs.scale_sums(&sums);
        if comptime!(program.contracts()) { self.rhs.scale_sums(&sums) } else { sums }
    }
}
