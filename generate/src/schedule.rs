//! Draws a chain of levels, from the leaf outward, and the extents that it cuts.

use tilecheck_interp::model::{
    Accumulator, Axis, Capabilities, Case, Chain, Combine, CubeOrder, Fragment, Lanes, Method, Op,
    PlaneOrder,
};
use tilecheck_interp::point::Point;

use super::{Draw, Family};

/// How a sum is split over cubes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Split {
    None,
    /// One cube for each tile.
    Cubes,
    Across,
    Shares,
}

struct Levels<'a> {
    draw: &'a mut Draw,
    device: &'a Capabilities,
    chain: Chain,
    kept: Vec<Axis>,
    summed: Vec<Axis>,
    /// The axes that a level may cut, and the running tile size along each that one has.
    open: Vec<Axis>,
    sizes: Point,
    /// The axes that a counted level has cut, which some level must still take whole.
    counted: Vec<Axis>,
    units: u64,
    splits: bool,
}

impl Levels<'_> {
    fn push(&mut self, method: Method) {
        self.chain.methods.push(method);
    }

    fn count(
        &mut self,
        method: impl FnOnce(Vec<(Axis, u64)>) -> Method,
        mut counts: Vec<(Axis, u64)>,
    ) {
        for &(axis, count) in &counts {
            self.sizes[axis] *= count;
            self.counted.push(axis);
        }
        if self.draw.wish("level order", 30) {
            self.draw.shuffle(&mut counts);
        } else {
            counts.sort_unstable();
        }
        self.push(method(counts));
    }

    fn close(&mut self, axes: &[Axis]) {
        self.open.retain(|axis| !axes.contains(axis));
    }

    /// One of the last two axes of the output, or else any that is open.
    fn kept_axis(&mut self) -> Option<Axis> {
        let open: Vec<_> =
            self.kept.iter().copied().filter(|axis| self.open.contains(axis)).collect();
        let from = if self.draw.chance(85) { open.len().saturating_sub(2) } else { 0 };
        self.draw.one_of(&open[from..])
    }

    fn summed_axis(&mut self) -> Option<Axis> {
        let open: Vec<_> =
            self.summed.iter().copied().filter(|axis| self.open.contains(axis)).collect();
        if self.draw.chance(75) { open.last().copied() } else { self.draw.one_of(&open) }
    }

    fn walk(&mut self) {
        let axes = [
            self.kept_axis().filter(|_| self.draw.chance(50)),
            self.summed_axis().filter(|_| self.draw.chance(70)),
        ];
        let counts = axes
            .into_iter()
            .flatten()
            .map(|axis| (axis, self.draw.pick(&[1, 2, 2, 2, 3])))
            .collect();
        self.count(Method::Walk, counts);
    }

    fn units(&mut self) -> Option<Lanes> {
        let (plane, most) = (
            u64::from(self.device.plane),
            u64::from(self.device.max_units).min(self.device.plane.max(4).into()),
        );
        let folds = self.device.plane_ops && self.draw.wish("units fold", 55);
        let (kept, summed) = (self.kept_axis(), self.summed_axis().filter(|_| folds));
        let total = if self.draw.wish("whole plane", 30) && plane > 1 {
            plane
        } else {
            self.draw.pick(&[2, 2, 4, 4, 8]).min(1 << most.ilog2())
        };
        self.units = total;
        if self.draw.wish("units distributed", 22) {
            let (axis, count) = (
                summed.or(kept)?,
                self.draw.pick(&[1, 2, 3, total - 1, total, total + 1, 2 * total]).max(1),
            );
            self.count(|_| Method::UnitsDistributed(axis, count), vec![(axis, count)]);
            return Some(if total == plane && self.draw.chance(50) {
                Lanes::Plane
            } else {
                Lanes::Count(total as u32)
            });
        }
        let second = if summed.is_some() {
            kept
        } else {
            self.kept_axis().filter(|&other| Some(other) != kept)
        };
        let counts = match (
            summed.or(kept)?,
            second.filter(|_| total > 2 && self.draw.wish("two unit axes", 45)),
        ) {
            (first, Some(second)) => vec![(first, total / 2), (second, 2)],
            (first, None) => vec![(first, total)],
        };
        self.count(Method::Units, counts);
        (total == plane && self.draw.chance(50)).then_some(Lanes::Plane)
    }

    fn planes(&mut self, may_split: bool) {
        let room = u64::from(self.device.max_units) / self.units;
        let count = self.draw.pick(&[2, 2, 3, 4]).min(room);
        let split = self.summed_axis().filter(|_| may_split && self.draw.wish("planes split", 30));
        let Some(axis) = split.or(self.kept_axis()).filter(|_| count > 1) else { return };
        self.splits |= split.is_some();
        match self.draw.wish_of("plane kind", &[(12, 0), (4, 1), (2, 2)]) {
            1 => {
                self.close(&[axis]);
                self.push(Method::PlanesAcross(axis, count));
                if self.draw.chance(40) {
                    self.push(Method::Interleaved(axis));
                }
            }
            2 => self
                .count(|counts| Method::PlaneGroups(2, counts), vec![(axis, (count / 2).max(1))]),
            _ => {
                let second = self
                    .kept_axis()
                    .filter(|&other| other != axis && room >= 2 * count && self.draw.chance(30));
                self.count(
                    Method::Planes,
                    [(axis, count)].into_iter().chain(second.map(|other| (other, 2))).collect(),
                );
            }
        }
    }

    fn every(&mut self, mut axes: Vec<Axis>) {
        self.close(&axes);
        self.draw.shuffle(&mut axes);
        self.push(Method::WalkEvery(axes));
    }

    fn order(&mut self, axes: usize) -> CubeOrder {
        let width = self.draw.pick(&[1, 2, 2, 3, 4]);
        let swizzle = self.draw.pick(&[CubeOrder::SwizzleRow(width), CubeOrder::SwizzleCol(width)]);
        if axes > 1 && self.draw.wish("swizzle", 25) { swizzle } else { CubeOrder::RowMajor }
    }

    fn reverse(&mut self, axes: &[Axis]) {
        if let Some(axis) = self.draw.one_of(axes).filter(|_| self.draw.wish("reversed", 15)) {
            self.push(Method::Reversed(axis));
        }
    }

    fn launch_wide(&mut self, mut axes: Vec<Axis>, by_units: bool) {
        self.close(&axes);
        self.draw.shuffle(&mut axes);
        let room = u64::from(self.device.max_units) / self.units;
        if by_units {
            let width = self.draw.pick(&[1, 2, 4, 8, self.device.plane.into()]).min(room);
            let planes = self.draw.within(1..=3).min(room / width);
            self.push(Method::LaunchUnits(axes.clone(), width, planes));
        } else {
            let blocked = self.draw.some(&axes, 50).into_iter().take(2);
            let block = blocked.map(|axis| (axis, self.draw.pick(&[1, 2, 2, 3]))).collect();
            let cubes_of = self.draw.chance(40).then(|| self.draw.within(1..=4));
            let order = PlaneOrder { block, order: self.order(axes.len()), cubes_of };
            self.push(Method::LaunchPlanes(axes.clone(), order));
        }
        self.reverse(&axes);
    }

    fn cubes(&mut self, mut axes: Vec<Axis>, split: Split, along: Option<Axis>) {
        self.draw.shuffle(&mut axes);
        let named =
            if self.draw.wish("batches", 20) { axes.len().saturating_sub(1) } else { axes.len() };
        let batches = axes.split_off(named.min(3 - usize::from(along.is_some())));
        // A batch is one position wide.
        self.chain.leaf.retain(|(axis, _)| !batches.contains(axis));
        if let Some(axis) = along {
            axes.insert(self.draw.within(0..=axes.len() as u64) as usize, axis);
        }
        self.close(&[&axes[..], &batches].concat());
        self.push(Method::Cubes(axes.clone()));
        let across = if split == Split::Across {
            along
        } else {
            self.draw
                .one_of(&axes)
                .filter(|_| split == Split::None && self.draw.wish("kept across", 10))
        };
        if let Some(axis) = across {
            let cubes = self.draw.pick(&[1, 2, 2, 3, 3, 4, 5, 7]);
            self.push(Method::Across(axis, cubes));
            if self.draw.wish("interleaved", 35) {
                self.push(Method::Interleaved(axis));
            }
        }
        if split == Split::Shares {
            let shares = self.draw.pick(&[1, 2, 3, 3, 4, 5, 5, 6, 7, 8, 11, 13, 16, 31, 64]);
            self.push(Method::SharedBy(shares));
        } else {
            let order = self.order(axes.len());
            self.chain
                .methods
                .extend((order != CubeOrder::RowMajor).then_some(Method::Ordered(order)));
            self.reverse(&axes);
        }
        self.chain.methods.extend((!batches.is_empty()).then_some(Method::Batches(batches)));
    }
}

fn leaf(
    case: &Case,
    kept: &[Axis],
    summed: &[Axis],
    grain: &Point,
    fragment: Option<Fragment>,
    draw: &mut Draw,
) -> Point {
    let mut leaf = *grain;
    if let Some(Fragment { shape, .. }) = fragment {
        let axes = [kept.iter().rev().nth(1), kept.last(), summed.last()];
        axes.into_iter()
            .zip(shape)
            .for_each(|(axis, size)| axis.into_iter().for_each(|&axis| leaf[axis] = size.into()));
        return leaf;
    }
    let tall = case.kernel.accumulator == Accumulator::Memory || draw.wish("batch in the leaf", 8);
    for (index, &axis) in kept.iter().rev().enumerate() {
        let size = if index < 2 {
            draw.pick(&[1, 1, 2, 2, 3, 4])
        } else if tall {
            draw.pick(&[1, 1, 1, 2])
        } else {
            1
        };
        leaf[axis] *= if leaf.volume(kept) * size <= 12 { size } else { 1 };
    }
    for &axis in summed.iter().rev().filter(|_| case.op != Op::Copy) {
        let size = draw.pick(&[1, 2, 2, 3, 3, 4]);
        leaf[axis] *= if leaf.volume(summed) * size <= 18 { size } else { 1 };
    }
    leaf
}

/// Gives a case its levels, its combine and its extents.
pub(super) fn draw(
    case: &mut Case,
    family: Family,
    grain: &Point,
    fragment: Option<Fragment>,
    device: &Capabilities,
    draw: &mut Draw,
) {
    let placed: Vec<_> = case.inputs().filter_map(|(_, input)| input.placed_axis()).collect();
    let kept = case.out.logical_axes();
    let summed: Vec<_> = case
        .lhs
        .logical_axes()
        .into_iter()
        .filter(|axis| !kept.contains(axis) && !placed.contains(axis))
        .collect();
    let tile = leaf(case, &kept, &summed, grain, fragment, draw);
    let split = match family {
        _ if summed.is_empty() => Split::None,
        Family::SplitK => draw.wish_of("split", &[(1, Split::Cubes), (3, Split::Across)]),
        Family::StreamK => Split::Shares,
        _ => draw.wish_of(
            "split",
            &[(82, Split::None), (4, Split::Cubes), (8, Split::Across), (6, Split::Shares)],
        ),
    };
    let open: Vec<_> = [&kept[..], &summed].concat();
    let chain = Chain::leaf(&open.iter().map(|&axis| (axis, tile[axis])).collect::<Vec<_>>());
    let units = if fragment.is_some() { device.plane.into() } else { 1 };
    let mut levels = Levels {
        draw,
        device,
        chain,
        kept,
        summed,
        open,
        sizes: tile,
        counted: Vec::new(),
        units,
        splits: split != Split::None,
    };
    // The first level that cuts a table's key must cut it into the table's positions.
    let keys: Vec<_> = case
        .inputs()
        .filter_map(|(_, input)| input.index.as_ref())
        .flat_map(|table| &table.keys)
        .map(|&(key, _)| key)
        .collect();
    let runs: Vec<_> = case
        .inputs()
        .filter_map(|(_, input)| Some(input.index.as_ref()?.indexing.axis()))
        .collect();

    if levels.draw.wish("inner walk", 25) {
        levels.walk();
    }
    if fragment.is_none() && device.max_units > 1 && levels.draw.wish("units", 27) {
        case.kernel.lanes = levels.units();
    }
    if levels.draw.wish("middle walk", 10) {
        levels.walk();
    }
    let top = if split == Split::None {
        levels.draw.wish_of("top", &[(30, 0), (52, 1), (10, 2), (8, 3)])
    } else {
        1
    };
    if top < 2 && levels.draw.wish("planes", 22) {
        levels.planes(!device.atomic_add.is_empty());
    }

    let along = levels.summed_axis().filter(|axis| split != Split::None && !runs.contains(axis));
    let top_only = top == 0 && runs.is_empty();
    let mut walked: Vec<_> =
        levels.summed.iter().copied().filter(|axis| levels.open.contains(axis)).collect();
    walked.retain(|axis| {
        levels.counted.contains(axis)
            || case.op == Op::Copy
            || runs.contains(axis)
            || top_only
            || levels.draw.chance(65)
    });
    let free: Vec<_> = levels
        .kept
        .iter()
        .copied()
        .filter(|axis| levels.open.contains(axis) && !keys.contains(axis))
        .collect();
    walked.extend(levels.draw.some(&free, if top_only { 100 } else { 12 }));
    // Under a share the walk is the steps that are shared; it may count them, or take them all.
    let counts_steps = split == Split::Shares && levels.draw.wish("counted steps", 30);
    let along = along.filter(|_| split != Split::Shares || counts_steps);
    if let Some(axis) = along.filter(|_| split != Split::Across || levels.draw.chance(70)) {
        walked.retain(|&each| each != axis);
    }
    if let Some(axis) =
        along.filter(|axis| !walked.contains(axis) && (counts_steps || levels.draw.chance(40)))
    {
        if !walked.is_empty() {
            levels.every(std::mem::take(&mut walked));
        }
        let steps = levels.draw.within(1..=5);
        levels.count(Method::Walk, vec![(axis, steps)]);
    } else if !walked.is_empty() || split == Split::Shares {
        // A cube level that names a walked axis again takes it in tiles of the same size.
        walked.retain(|&each| Some(each) != along);
        levels.every(walked);
    }
    let rest: Vec<_> =
        levels.kept.iter().copied().filter(|axis| levels.open.contains(axis)).collect();
    match top {
        _ if rest.is_empty() && split == Split::None => {}
        0 => levels.every(rest),
        1 => levels.cubes(rest, split, along),
        _ => levels.launch_wide(rest, top == 3),
    }

    let Levels { chain, sizes, open, summed, splits, .. } = levels;
    case.levels = vec![chain];
    for axis in case.space.axes() {
        let whole = open.contains(&axis) || placed.contains(&axis);
        case.space[axis].size =
            if placed.contains(&axis) { draw.within(1..=4) } else { sizes[axis] };
        if !whole {
            // A ragged sum is right only where the last tile's surplus reads as the identity.
            let masks = case.op == Op::SumProd
                || case.op.is_reduction()
                    && case.lhs.dims.iter().any(|map| map.identity() == Some(axis));
            let percent = if summed.contains(&axis) && !masks {
                5
            } else if fragment.is_some() {
                12
            } else {
                50
            };
            let (lines, tiles) =
                (sizes[axis] / grain[axis].min(sizes[axis]), draw.pick(&[1, 2, 2, 3]));
            let ragged = draw.wish(&format!("ragged {}", case.space[axis].name), percent)
                && (grain[axis] == 1 || draw.chance(30));
            case.space[axis].size =
                if ragged { draw.ragged(lines, tiles) * grain[axis] } else { sizes[axis] * tiles };
        }
    }
    case.kernel.combine = combine(split, splits, case, device, draw);
}

fn combine(split: Split, splits: bool, case: &Case, device: &Capabilities, draw: &Draw) -> Combine {
    let (sync, promoted) =
        (u64::from(device.device_sync), case.kernel.accumulator != Accumulator::Memory);
    // Adding another monoid's parts, and storing a split sum, are faults that the DSL should
    // refuse. They are drawn seldom.
    let adds = if case.op.monoid() == tilecheck_interp::model::Monoid::Sum { 30 } else { 1 };
    let weights = [
        (if splits { 1 } else { 400 }, Combine::Store),
        (adds * u64::from(!device.atomic_add.is_empty()), Combine::Atomic),
        (
            if split == Split::Shares {
                0
            } else if promoted {
                30
            } else {
                4
            },
            Combine::Workspace,
        ),
        (adds * sync * u64::from(split == Split::Across), Combine::Relay),
        (2 * adds * sync * u64::from(split == Split::Shares && promoted), Combine::LastArrival),
    ];
    draw.wish_of("combine", &weights)
}
