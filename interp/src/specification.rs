//! The schedule's rules, stated naively: for each cube, plane, unit and level.
//!
//! Read this to learn what a schedule means. It lists every tile and every term, with no pruning,
//! budget or cache, so it suits small cases only. It takes sizes from the plan, and shares no
//! descent with the interpreter. A test holds the interpreter and `lint` to it.
//!
//! A value is here the list of terms that it holds, so the order of rounding is left out. So are
//! the two things that no schedule decides: what a term reads, and which address a cell has.

use std::collections::BTreeMap;

use crate::model::{Axis, Combine, CubeOrder, Op, Verb};
use crate::plan::level::{Count, Cut, Level, Scope};
use crate::plan::{Entries, Plan, Start, UnitShare};
use crate::point::{Cuboid, Point};

/// A point of the space, and the table entries that it is read with.
pub type Term = (Point, Entries);

/// What a cell that is written holds after the launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    /// A value that these terms make.
    Holds {
        /// The terms, in no particular order.
        terms: Vec<Term>,
        /// Whether it also holds what the output held before.
        onto_prior: bool,
        /// Whether its parts were added, whatever the operation's monoid is.
        summed: bool,
    },
    /// A value that depends on the order of two instances.
    Race,
    /// A value made from a slab that nothing wrote.
    Uninitialised,
}

/// Runs the schedule. It gives each cell that is written, by its point along the output's axes.
pub fn cells(plan: &Plan) -> BTreeMap<Point, Cell> {
    let mut writes = BTreeMap::<Point, Vec<Write>>::new();
    if plan.case().kernel.combine.has_second_launch() {
        plan.points().each(&plan.kept, |cell| drop(writes.insert(*cell, Vec::new())));
    }
    let [xs, ys, zs] = plan.partitioning.cubes;
    for cube in product(&[zs, ys, xs]).into_iter().map(|zyx| [zyx[2], zyx[1], zyx[0]]) {
        for plane in working_planes(plan) {
            for team in teams(plan) {
                // The members of a team go in lockstep. What they have for a cell at one moment
                // is folded together, and the first of them writes it.
                let leader = Unit { cube, plane, unit: team[0] };
                let mut results = Results::new();
                for unit in team {
                    let unit = Unit { unit, ..leader };
                    let blocks = BTreeMap::new();
                    Worker { plan, unit, leader, blocks, results: &mut results }.start();
                }
                for ((_, cell, region), terms) in results {
                    let write = Write { by: leader, part: part(plan, leader, region), terms };
                    writes.entry(cell).or_default().push(write);
                }
            }
        }
    }
    writes.into_iter().filter_map(|(at, writes)| Some((at, combine(plan, &at, &writes)?))).collect()
}

/// Every list of digits below `counts`, the last digit fastest.
fn product(counts: &[u64]) -> Vec<Vec<u64>> {
    counts.iter().fold(vec![Vec::new()], |lists, &count| {
        lists
            .iter()
            .flat_map(|list| (0..count).map(|digit| [&list[..], &[digit]].concat()))
            .collect()
    })
}

// Who works

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Unit {
    cube: [u64; 3],
    plane: u64,
    unit: u64,
}

/// Planes that fill a stage do no other work, and the planes of a group make one copy together.
fn working_planes(plan: &Plan) -> Vec<u64> {
    let mut planes: Vec<_> = (0..plan.partitioning.planes).collect();
    for (depth, level) in plan.levels().iter().enumerate().rev() {
        if plan.is_staged_at(depth) {
            planes.truncate(planes.len() - level.fillers as usize);
        }
    }
    for level in plan.levels() {
        if let (Scope::Group(size), Op::Copy) = (level.scope, plan.case().op) {
            planes.retain(|plane| plane % size == 0);
        }
    }
    planes
}

/// The units of a plane, grouped by the cells that they hold parts of.
fn teams(plan: &Plan) -> Vec<Vec<u64>> {
    let mut teams = BTreeMap::<_, Vec<u64>>::new();
    for unit in 0..plan.partitioning.lanes {
        let team = match (plan.unit_share, plan.partitioning.level_of(Scope::Unit)) {
            // The first unit stands for all that repeat it.
            (UnitShare::Repeated, _) | (_, None) if unit > 0 => continue,
            (UnitShare::Repeated | UnitShare::Plane, _) | (_, None) => (0, Point::default()),
            (UnitShare::Whole, _) => (unit, Point::default()),
            (UnitShare::Group, Some((_, level))) => {
                let at = position(plan, level, Unit { cube: [0; 3], plane: 0, unit });
                (unit / level.regions(), Point::default().with(&plan.kept, &at))
            }
        };
        teams.entry(team).or_default().push(unit);
    }
    teams.into_values().collect()
}

// Which tiles an instance takes

/// The number of `who` among the instances that a level deals to. Cubes count along `dim`.
fn hardware_number(level: &Level, who: Unit, dim: usize) -> u64 {
    match level.scope {
        Scope::Walk => 0,
        Scope::Cube => who.cube[dim],
        Scope::Plane => who.plane,
        Scope::Group(planes) => who.plane / planes,
        Scope::Unit => who.unit,
    }
}

/// The instances that share a cut's tiles. At a walk or a shared level, each has them all.
fn instances(plan: &Plan, level: &Level, cut: &Cut) -> u64 {
    match cut.count {
        _ if level.scope == Scope::Walk || level.shared_by.is_some() => 1,
        Count::Across(instances) => instances,
        Count::Distributed(_) => plan.partitioning.lanes,
        Count::Stated(_) | Count::All => cut.tiles,
    }
}

/// The `n`th `[x, y]` of a grid. A swizzle snakes down one strip and up the next.
fn swizzled(order: CubeOrder, n: u64, [xs, ys]: [u64; 2]) -> [u64; 2] {
    let snake = |width: u64, across: u64, along: u64| {
        let mut path = (0..).flat_map(|strip: u64| {
            let left = strip * width;
            let right = if left < across { across.min(left + width) } else { left + width };
            // A narrow strip has as many places as a full one, and runs on past the last row.
            let rows = (0..).flat_map(move |pass: u64| {
                let row = if strip % 2 == 1 && pass < along { along - 1 - pass } else { pass };
                let back =
                    move |column| if pass % 2 == 1 { left + right - 1 - column } else { column };
                (left..right).map(move |column| (back(column), row))
            });
            rows.take((width * along) as usize)
        });
        path.nth(n as usize).unwrap_or_default()
    };
    match order {
        CubeOrder::SwizzleRow(width @ 2..) => snake(width, xs, ys).into(),
        CubeOrder::SwizzleCol(width @ 2..) => {
            let (y, x) = snake(width, ys, xs);
            [x, y]
        }
        CubeOrder::RowMajor | CubeOrder::SwizzleRow(_) | CubeOrder::SwizzleCol(_) => {
            [n % xs, n / xs]
        }
    }
}

/// The position of `who` along each axis of a level. Surplus instances wrap, and repeat work.
fn position(plan: &Plan, level: &Level, mut who: Unit) -> Point {
    let [xs, ys, _] = plan.partitioning.cubes;
    let cube_number = who.cube[0] + who.cube[1] * xs;
    if let Some(cube) = level.launch_wide {
        let in_cube = cube.units.map_or(who.plane, |units| who.plane * units + who.unit);
        return launch_wide_position(level, cube_number * cube.per_cube() + in_cube);
    }
    [who.cube[0], who.cube[1]] = swizzled(level.order, cube_number, [xs, ys]);
    let mut rest = [0, 1, 2].map(|dim| hardware_number(level, who, dim));
    let mut position = Point::default();
    for cut in level.cuts.iter().rev() {
        position[cut.axis] = rest[cut.rides] % instances(plan, level, cut);
        rest[cut.rides] /= instances(plan, level, cut);
    }
    position
}

/// The tile of the `n`th instance of a whole launch. Across blocks the first named axis is fastest,
/// and inside one the last. Surplus instances run off the end.
fn launch_wide_position(level: &Level, n: u64) -> Point {
    let cuts: Vec<_> = level.named_cuts().collect();
    let places = product(&cuts.iter().map(|cut| cut.block).collect::<Vec<_>>());
    let mut block = vec![n / places.len() as u64];
    for cut in &cuts[..cuts.len() - 1] {
        let rest = block.pop().unwrap_or(0);
        block.extend([rest % cut.blocks(), rest / cut.blocks()]);
    }
    if let [x, y, ..] = cuts[..] {
        let number = block[0] + block[1] * x.blocks();
        [block[0], block[1]] = swizzled(level.order, number, [x.blocks(), y.blocks()]);
    }
    let mut position = Point::default();
    for (index, cut) in cuts.iter().enumerate() {
        position[cut.axis] = block[index] * cut.block + places[n as usize % places.len()][index];
    }
    position
}

/// The tiles that `who` takes along one cut, in order.
fn own_tiles(plan: &Plan, level: &Level, cut: &Cut, who: Unit) -> Vec<u64> {
    let position = position(plan, level, who)[cut.axis];
    let instances = instances(plan, level, cut);
    let run = cut.tiles.div_ceil(instances);
    let owner = |tile: u64| if cut.interleaved { tile % instances } else { tile / run };
    let tiles = match level.launch_wide {
        Some(_) => vec![position],
        None => (0..cut.tiles).filter(|&tile| owner(tile) == position).collect(),
    };
    let mirror = |tile| if cut.reversed && tile < cut.tiles { cut.tiles - 1 - tile } else { tile };
    tiles.into_iter().map(mirror).collect()
}

/// The steps through the `tiles` of each cut, as tile numbers. The space's last axis is fastest.
fn steps(level: &Level, tiles: impl Fn(&Cut) -> Vec<u64>) -> Vec<Point> {
    let mut steps = vec![Point::default()];
    for cut in &level.cuts {
        let tiles = tiles(cut);
        let along = |step: Point| tiles.iter().map(move |&tile| with(step, cut.axis, tile));
        steps = steps.into_iter().flat_map(along).collect();
    }
    steps
}

fn with(mut point: Point, axis: Axis, position: u64) -> Point {
    point[axis] = position;
    point
}

// What a unit does

/// A box that a unit is in.
#[derive(Clone, Default)]
struct At {
    origin: Point,
    entries: Entries,
    /// The step taken at each level so far. It orders a unit's writes.
    moment: Vec<usize>,
    /// The tiles taken along the output's axes since the accumulator was opened.
    block: Vec<Point>,
    /// The tile of the outermost level, if that is shared.
    region: u64,
    /// The steps of the next level that a share owns here.
    window: Option<Vec<u64>>,
}

/// What a team writes: the terms for each moment, cell and region.
type Results = BTreeMap<(Vec<usize>, Point, u64), Vec<Term>>;

struct Worker<'a> {
    plan: &'a Plan,
    unit: Unit,
    leader: Unit,
    /// The open accumulator: the terms of each cell of each block.
    blocks: BTreeMap<(Vec<Point>, Point), Vec<Term>>,
    results: &'a mut Results,
}

impl Worker<'_> {
    fn start(&mut self) {
        let plan = self.plan;
        if plan.case().kernel.combine == Combine::Relay
            && let Some(cut) = plan.relay_cut()
            && own_tiles(plan, &plan.levels()[0], cut, self.unit).is_empty()
        {
            return;
        }
        let mut top = At::default();
        for (input, table) in plan.tables() {
            top.entries[input] = table.entry(&Point::default());
        }
        self.compute(0, &top);
    }

    fn compute(&mut self, depth: usize, at: &At) {
        if depth == self.plan.levels().len() {
            self.leaf(at);
        } else {
            for child in self.children(depth, at) {
                self.compute(depth + 1, &child);
            }
        }
        if self.plan.promoted_at == Some(depth) {
            self.drain(depth, at);
            self.blocks.clear();
        }
    }

    /// The boxes of a level that the unit enters, in order.
    fn children(&self, depth: usize, at: &At) -> Vec<At> {
        let plan = self.plan;
        let level = &plan.levels()[depth];
        let mut own = steps(level, |cut| own_tiles(plan, level, cut, self.unit));
        if let Some(shares) = level.shared_by {
            return self.share(depth, at, shares, &own);
        }
        if let Some(window) = &at.window {
            own = window.iter().filter_map(|&step| own.get(step as usize).copied()).collect();
        } else if let Some(windows) = plan.ranges_at(depth) {
            // Past its last step, a walk goes on along its slowest axis that moves.
            let moves = |cut: &&Cut| cut.tiles > 1 || plan.counted_at_launch(depth, cut);
            let step = |n: u64| {
                let mut tiles = own[n as usize % own.len()];
                if let Some(cut) = level.cuts.iter().find(moves) {
                    tiles[cut.axis] += n / own.len() as u64 * cut.tiles;
                }
                tiles
            };
            own =
                windows.iter().flat_map(|&(first, count)| first..first + count).map(step).collect();
        } else if let Some((input, table)) = plan.walked_within(depth) {
            // `walk_within` skips an entry out of range, and ends a dynamic axis with its run.
            let entry = at.entries[input];
            own = steps(level, |cut| {
                let is_run =
                    plan.run_axis(depth) == Some(cut.axis) && plan.counted_at_launch(depth, cut);
                (0..if is_run { table.run_length(entry).div_ceil(cut.tile) } else { cut.tiles })
                    .collect()
            });
            own.retain(|_| table.holds(entry));
        }
        own.iter().enumerate().map(|(step, tiles)| self.child(depth, at, step, tiles)).collect()
    }

    /// A shared level: its regions and the steps below each are one list, cut in equal shares.
    fn share(&self, depth: usize, at: &At, shares: u64, regions: &[Point]) -> Vec<At> {
        let levels = self.plan.levels();
        let below = &levels[depth + 1];
        let stride = steps(below, |cut| own_tiles(self.plan, below, cut, self.leader)).len();
        let all = product(&[regions.len() as u64, stride as u64]);
        let length = all.len().div_ceil(shares as usize).max(1);
        let share = all.chunks(length).nth(hardware_number(&levels[depth], self.unit, 0) as usize);
        let enter = |steps: &[Vec<u64>]| {
            let region = steps[0][0];
            let mut child = self.child(depth, at, region as usize, &regions[region as usize]);
            child.window = Some(steps.iter().map(|step| step[1]).collect());
            child.region = if depth == 0 { region } else { at.region };
            child
        };
        share.unwrap_or_default().chunk_by(|a, b| a[0] == b[0]).map(enter).collect()
    }

    /// The box of the tile with these numbers. It is whole, even at a ragged edge.
    fn child(&self, depth: usize, parent: &At, step: usize, tiles: &Point) -> At {
        let plan = self.plan;
        let mut child = At { window: None, ..parent.clone() };
        child.moment.push(step);
        for cut in &plan.levels()[depth].cuts {
            child.origin[cut.axis] += tiles[cut.axis] * cut.tile;
        }
        if plan.promoted_at.is_some_and(|opened| opened <= depth) {
            child.block.push(Point::default().with(&plan.kept, tiles));
        }
        for (input, table) in plan.tables().filter(|(_, table)| table.level == Some(depth)) {
            child.entries[input] = table.entry(tiles);
        }
        child
    }

    /// The cells of the leaf at `at`.
    fn leaf_cells(&self, at: &At) -> Vec<Point> {
        let plan = self.plan;
        let mut cells = Vec::new();
        let origin = Point::default().with(&plan.kept, &at.origin);
        Cuboid::new(origin, &plan.partitioning.leaf).each(&plan.kept, |cell| cells.push(*cell));
        cells
    }

    fn leaf(&mut self, at: &At) {
        let plan = self.plan;
        for cell in self.leaf_cells(at) {
            let mut terms = Vec::new();
            Cuboid::new(cell.with(&plan.contracted, &at.origin), &plan.partitioning.leaf)
                .each(&plan.contracted, |point| terms.push((*point, at.entries)));
            if plan.promoted_at.is_none() {
                self.write(at, cell, terms);
                continue;
            }
            let held = self.blocks.entry((at.block.clone(), cell)).or_default();
            if plan.verb == Verb::Mm {
                held.clear();
            }
            held.extend(terms);
        }
    }

    /// Writes every block of the accumulator, used or not. It has only the output's axes.
    fn drain(&mut self, depth: usize, at: &At) {
        let plan = self.plan;
        let Some(level) = plan.levels().get(depth) else {
            for cell in self.leaf_cells(at) {
                let terms = self.blocks.remove(&(at.block.clone(), cell)).unwrap_or_default();
                self.write(at, cell, terms);
            }
            return;
        };
        let tiles = |cut: &Cut| {
            let is_kept = plan.kept.contains(&cut.axis);
            if is_kept { own_tiles(plan, level, cut, self.unit) } else { vec![0] }
        };
        for (step, tiles) in steps(level, tiles).iter().enumerate() {
            self.drain(depth + 1, &self.child(depth, at, step, tiles));
        }
    }

    fn write(&mut self, at: &At, cell: Point, terms: Vec<Term>) {
        self.results.entry((at.moment.clone(), cell, at.region)).or_default().extend(terms);
    }
}

// What the writes to a cell leave in it

struct Write {
    by: Unit,
    part: Part,
    terms: Vec<Term>,
}

/// Which of several sums for a cell a write belongs to, and its turn or slab in that sum.
type Part = (Vec<u64>, Vec<u64>);

fn part(plan: &Plan, who: Unit, region: u64) -> Part {
    let along = |level: &Level, cut: &Cut| position(plan, level, who)[cut.axis];
    match plan.case().kernel.combine {
        Combine::Store | Combine::Atomic => Part::default(),
        Combine::LastArrival => (vec![region], vec![who.cube[0]]),
        Combine::Relay => {
            let top = &plan.levels()[0];
            let takes_turns = |cut: &&Cut| matches!(cut.count, Count::Across(_));
            let sum = plan.summed(top).filter(|cut| !takes_turns(cut)).map(|cut| along(top, cut));
            let turn = plan.summed(top).filter(takes_turns).map(|cut| along(top, cut));
            (sum.collect(), turn.collect())
        }
        Combine::Workspace
        | Combine::SharedAtomic
        | Combine::SharedCyclic
        | Combine::SharedSlots => {
            let mut slab = Vec::new();
            for level in plan.splits().map(|(depth, _)| &plan.levels()[depth]) {
                match level.shared_by {
                    Some(_) => slab.push(hardware_number(level, who, 0)),
                    None => slab.extend(plan.summed(level).map(|cut| along(level, cut))),
                }
            }
            (Vec::new(), slab)
        }
    }
}

/// What one place in memory holds after these writes; `None` for a race. If each `adds` by a read
/// and a write, one instance must make them all. If each replaces, all must leave the same.
fn settle(writes: &[&Write], adds: bool) -> Option<Vec<Term>> {
    let mut left = BTreeMap::<Unit, Vec<Term>>::new();
    for write in writes {
        let held = left.entry(write.by).or_default();
        if !adds {
            held.clear();
        }
        held.extend(&write.terms);
        held.sort_unstable();
    }
    let (_, last) = left.pop_last()?;
    left.values().all(|other| !adds && *other == last).then_some(last)
}

/// What a cell holds in the end; `None` if its writes do not reach the output.
fn combine(plan: &Plan, cell: &Point, writes: &[Write]) -> Option<Cell> {
    let combine = plan.case().kernel.combine;
    if combine == Combine::Atomic {
        let terms = writes.iter().flat_map(|write| write.terms.clone()).collect();
        return Some(Cell::Holds { terms, onto_prior: true, summed: true });
    }
    let mut places = BTreeMap::<&Part, Vec<&Write>>::new();
    for write in writes {
        places.entry(&write.part).or_default().push(write);
    }
    // Where a cell has several sums, each replaces it, and the last stays.
    let last_sum = places.keys().last().map(|(sum, _)| sum);
    let has_several_sums = places.keys().any(|(sum, _)| Some(sum) != last_sum);
    let mut races = has_several_sums && writes.iter().any(|write| write.by != writes[0].by);
    let mut terms = Vec::new();
    let mut parts = 0;
    for ((sum, turn), writes) in &places {
        let adds_to_the_carry = combine == Combine::Relay && turn[0] > 0;
        let held = settle(writes, adds_to_the_carry || plan.adds_in_place());
        races |= held.is_none();
        if Some(sum) == last_sum {
            terms.extend(held.unwrap_or_default());
            parts += if adds_to_the_carry { writes.len() } else { 1 };
        }
    }

    // A second launch covers the space. A carry, or a sum of shares, is copied out a cube's box at
    // a time, and that box ends with the space along each axis that the cubes do not cut.
    let is_copied = combine == Combine::Relay || (combine == Combine::LastArrival && parts > 1);
    let is_left_behind = plan.kept.iter().any(|&axis| {
        let ends =
            combine.has_second_launch() || (is_copied && plan.levels()[0].cut(axis).is_none());
        ends && cell[axis] >= plan.extents[axis]
    });
    if is_left_behind {
        return None;
    }
    if races {
        return Some(Cell::Race);
    }
    if combine.has_second_launch() && (parts as u64) < plan.slabs() && !plan.adds_in_place() {
        return Some(Cell::Uninitialised);
    }
    let onto_prior = match combine {
        Combine::Store | Combine::Atomic => plan.adds_in_place(),
        Combine::Workspace => plan.start() == Start::Values,
        Combine::LastArrival | Combine::Relay => false,
        Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => false,
    };
    Some(Cell::Holds { terms, onto_prior, summed: combine.hands_on() && parts > 1 })
}
