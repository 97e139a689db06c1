//! Structured inputs: small spaces, projections and chains, with every choice taken from the bytes.

use arbitrary::Unstructured;
use tilecheck_interp::model::{
    Accumulator, Axis, Bind, Case, Chain, Combine, CopyBy, CubeOrder, Delivery, Drain, Field,
    IndexTable, Indexing, Load, Map, Method, Op, Operand, PageTable, PlaneOrder, Prefetch, ScaleAt,
    Space, StageLayout, TableBy, Type, Within, Word,
};

pub struct Input<'a>(Unstructured<'a>);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    /// A number from `least` to `most`. When the bytes run out it is the least.
    pub fn number(&mut self, least: u64, most: u64) -> u64 {
        self.0.int_in_range(least..=most).unwrap_or(least)
    }

    /// True one time in `times`.
    pub fn rarely(&mut self, times: u64) -> bool {
        self.number(1, times) == times
    }

    /// One of some items. When the bytes run out it is the first.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.number(0, items.len() as u64 - 1) as usize]
    }

    pub fn space(&mut self, largest: u64) -> Space {
        let mut space = Space::default();
        (0..self.number(1, 5))
            .for_each(|index| _ = space.push(format!("a{index}"), self.number(1, largest)));
        space
    }

    pub fn axis(&mut self, space: &Space) -> Axis {
        Axis(self.number(0, space.rank() as u64 - 1) as u8)
    }

    /// Up to `most` axes, each once.
    pub fn axes(&mut self, space: &Space, most: u64) -> Vec<Axis> {
        let mut left: Vec<_> = space.axes().collect();
        let count = (self.number(1, most + 1) % (most + 1)).min(left.len() as u64);
        (0..count).map(|_| left.remove(self.number(0, left.len() as u64 - 1) as usize)).collect()
    }

    fn map(&mut self, space: &Space, axes: &[Axis]) -> Map {
        let mut map = Map::affine(&axes.iter().map(|&axis| (axis, 1)).collect::<Vec<_>>());
        match self.number(0, 3) {
            0 | 1 if axes.len() == 1 => return map,
            1 => {
                let radix = |later: &[Axis]| later.iter().map(|&axis| space[axis].size).product();
                map.terms
                    .iter_mut()
                    .enumerate()
                    .for_each(|(at, term)| term.scale.value = radix(&axes[at + 1..]));
                map.terms
                    .iter_mut()
                    .filter(|_| self.rarely(12))
                    .for_each(|term| term.scale.value += 1);
                map.disjoint = true;
                if !self.rarely(8) {
                    return map;
                }
            }
            _ => {
                for scale in map.terms.iter_mut().map(|term| &mut term.scale) {
                    scale.value = self.number(1, 6);
                    scale.max = self.rarely(5).then(|| scale.value + self.number(0, 2));
                }
            }
        }
        map.offset.value = if self.rarely(2) { 3 - self.number(0, 9) as i64 } else { 0 };
        map.offset.dynamic = self.rarely(6);
        if self.rarely(3) {
            map = map.over(self.number(1, 6));
            map.divisor.iter_mut().for_each(|divisor| {
                divisor.min = self.rarely(3).then(|| self.number(1, divisor.value))
            });
        }
        map
    }

    /// An operand whose dimensions mostly share no axis.
    pub fn operand(&mut self, space: &Space) -> Operand {
        let (mut left, mut dims) = (self.axes(space, 5), Vec::new());
        while !left.is_empty() {
            let taken = (self.number(1, 5).saturating_sub(2).max(1) as usize).min(left.len());
            let axes: Vec<_> = left.drain(..taken).collect();
            dims.push(self.map(space, &axes));
            if self.rarely(10) {
                let again = self.axes(space, 1);
                dims.push(self.map(space, &again));
            }
        }
        let mut operand = Operand::new(dims);
        let mut axes = operand.logical_axes();
        if self.rarely(4) && !axes.is_empty() {
            let by = self.number(0, axes.len() as u64 - 1) as usize;
            axes.rotate_left(by);
        }
        operand.axes = Some(axes);
        operand.width = [1, 1, 2, 4][self.number(0, 3) as usize];
        operand
    }

    /// A table of a few pages for each position of `sequence`. Some are outside a pool of 4.
    pub fn pages(&mut self, space: &Space, sequence: Axis, position: Axis) -> PageTable {
        let columns = self.number(1, 3);
        let rows = (space[sequence].size + self.number(1, 3)).saturating_sub(2).max(1);
        let entries = (0..rows * columns).map(|_| self.number(0, 5) as u32).collect();
        let mut table = PageTable::new(sequence, position, columns, entries);
        table.covering = self.rarely(4);
        table
    }

    /// Gives an input some of the keys that pack, scale, page and stage it, whether or not they
    /// suit it or each other.
    pub fn add_keys(&mut self, space: &Space, operand: &mut Operand) {
        if self.rarely(4) {
            let field = self.pick(Field::ALL);
            operand.packed = Some(field);
            operand.width *= field.per_word();
            if field.is_index() && self.rarely(2) {
                let entry = |index| Word::from_f32(index as f32 / 3.0);
                operand.codebook = Some((0..1 << field.bits()).map(entry).collect());
            }
        }
        for _ in 0..self.number(0, 4).saturating_sub(2) {
            let mut scale = if self.rarely(4) {
                self.operand(space)
            } else {
                let mut axes = operand.logical_axes();
                axes.retain(|_| self.rarely(2));
                Operand::direct(&axes)
            };
            scale.packed = self.rarely(4).then(|| self.pick(Field::ALL));
            operand.scales.push(scale);
        }
        if self.rarely(6) {
            let sequence = self.axis(space);
            let position = self.axis(space);
            operand.pages = Some(self.pages(space, sequence, position));
            operand.shape = Some(vec![4; operand.dims.len()]);
        }
        if self.rarely(6) {
            let mut within =
                Within::new(self.axis(space), Vec::new(), vec![self.number(0, 9) as u32]);
            within.from = vec![self.number(0, 4) as u32];
            within.walk_within = self.rarely(4);
            operand.within = Some(within);
        }
        if self.rarely(6) {
            operand.stage = self.number(1, 2) as u32;
            operand.stage_layout = self.pick(StageLayout::ALL);
            operand.stage_block = self.rarely(3).then(|| self.counts(space));
            operand.prefetch = self.pick(Prefetch::ALL);
            operand.delivery = self.pick(Delivery::ALL);
        }
        if self.rarely(12) {
            operand.stored_tiles = self.counts(space);
        }
    }

    /// Gives a case an operation and some of the keys that bind, restage, combine and drain, whether
    /// or not they suit it or each other.
    pub fn add_kernel_keys(&mut self, case: &mut Case) {
        case.op = self.pick(Op::ALL);
        if case.op.is_contraction() {
            let mut rhs = if self.rarely(4) {
                self.operand(&case.space)
            } else {
                Operand::direct(&self.axes(&case.space, 3))
            };
            if self.rarely(2) {
                self.add_keys(&case.space, &mut rhs);
            }
            case.rhs = Some(rhs);
        }
        let mut kept: Vec<_> = case.space.axes().collect();
        kept.retain(|&axis| !case.lhs.spans(axis) || self.rarely(2));
        case.out = Operand::direct(&kept);
        case.out.scale = self.rarely(8).then(|| Word::from_f32(0.5));
        self.sometimes(&mut case.out.bind, Bind::ALL);
        self.sometimes(&mut case.out.delivery, Delivery::ALL);
        for input in std::iter::once(&mut case.lhs).chain(&mut case.rhs) {
            self.add_reading_keys(&case.space, input);
        }
        let kernel = &mut case.kernel;
        self.sometimes(&mut kernel.accumulator, Accumulator::ALL);
        self.sometimes(&mut kernel.combine, Combine::ALL);
        self.sometimes(&mut kernel.scale_at, ScaleAt::ALL);
        self.sometimes(&mut kernel.copy, CopyBy::ALL);
        self.sometimes(&mut kernel.drain, Drain::ALL);
        self.sometimes(&mut kernel.mma_io.lhs, Load::ALL);
        self.sometimes(&mut kernel.mma_io.rhs, Load::ALL);
    }

    fn add_reading_keys(&mut self, space: &Space, input: &mut Operand) {
        self.sometimes(&mut input.bind, Bind::ALL);
        input.stage_type = self.rarely(12).then(|| self.pick(Type::ALL));
        if input.stage > 0 && self.rarely(2) {
            let level = self.number(0, 2) as usize;
            input.stage_at = Some(level);
            input.restage_at = self.rarely(2).then_some(level + 1).into_iter().collect();
            input.stage_width = self.rarely(4).then_some(4);
        }
        if input.pages.is_none() && self.rarely(8) {
            let axis = self.axis(space);
            let indexing = self.pick(&[Indexing::Coordinate(axis), Indexing::Run(axis)]);
            let key = self.axis(space);
            let entries = (0..space[key].size).map(|_| self.number(0, 9) as u32).collect();
            let mut table = IndexTable::new(indexing, vec![(key, 1)], entries);
            table.by = self.pick(TableBy::ALL);
            input.index = Some(table);
        }
    }

    /// Seldom changes a key to one of `choices`.
    fn sometimes<T: Copy>(&mut self, key: &mut T, choices: &[T]) {
        if self.rarely(6) {
            *key = self.pick(choices);
        }
    }

    fn counts(&mut self, space: &Space) -> Vec<(Axis, u64)> {
        self.axes(space, 2).into_iter().map(|axis| (axis, self.number(1, 4))).collect()
    }

    fn order(&mut self) -> CubeOrder {
        let width = self.number(1, 3);
        [CubeOrder::RowMajor, CubeOrder::SwizzleRow(width), CubeOrder::SwizzleCol(width)]
            [self.number(0, 2) as usize]
    }

    /// Any calls, in any order.
    pub fn chain(&mut self, space: &Space) -> Chain {
        let mut chain = Chain::leaf(&self.counts(space));
        for _ in 0..self.number(0, 4) {
            let (axis, count) = (self.axis(space), self.number(1, 5));
            chain.methods.push(match self.number(0, 23) {
                0..=2 => Method::Walk(self.counts(space)),
                3..=5 => Method::WalkEvery(self.axes(space, 2)),
                6..=9 => Method::Cubes(self.axes(space, 4)),
                10 => Method::Units(self.counts(space)),
                11 => Method::UnitsDistributed(axis, count),
                12 => Method::Planes(self.counts(space)),
                13 => Method::PlaneGroups(count, self.counts(space)),
                14 => Method::PlanesAcross(axis, count),
                15 => {
                    let order = PlaneOrder {
                        block: self.counts(space),
                        order: self.order(),
                        cubes_of: self.rarely(2).then_some(count),
                    };
                    Method::LaunchPlanes(self.axes(space, 4), order)
                }
                16 => Method::LaunchUnits(self.axes(space, 3), count, self.number(1, 3)),
                17 => Method::Across(axis, count),
                18 => Method::SharedBy(count),
                19 => Method::Ordered(self.order()),
                20 => Method::FilledBy(count - 1),
                21 => Method::Batches(self.axes(space, 2)),
                22 => Method::Interleaved(axis),
                _ => Method::Reversed(axis),
            });
        }
        chain
    }
}

/// A case that sums an operand into an output over the whole space.
pub fn case_of(space: Space, operand: Operand) -> Case {
    let out = Operand::direct(&space.axes().collect::<Vec<_>>());
    Case::new(Op::Sum, space, operand, None, out)
}
