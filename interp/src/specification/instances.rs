//! Who works, and which tiles each instance takes.

use std::collections::BTreeMap;

use crate::model::{Accumulator, Axis, CopyBy, CubeOrder, Op};
use crate::plan::level::{Count, Cut, Level, Scope};
use crate::plan::{Plan, UnitShare};
use crate::point::Point;

/// Every list of digits below `counts`, the last digit fastest.
pub(super) fn product(counts: &[u64]) -> Vec<Vec<u64>> {
    counts.iter().fold(vec![Vec::new()], |lists, &count| {
        lists
            .iter()
            .flat_map(|list| (0..count).map(|digit| [&list[..], &[digit]].concat()))
            .collect()
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Unit {
    pub cube: [u64; 3],
    pub plane: u64,
    pub unit: u64,
}

/// Planes that fill a stage do no other work, and the planes of a group make one copy, or one
/// `wgmma`, together.
pub(super) fn working_planes(plan: &Plan) -> Vec<u64> {
    let mut planes: Vec<_> = (0..plan.partitioning.planes).collect();
    for (depth, level) in plan.levels().iter().enumerate().rev() {
        if plan.is_staged_at(depth) {
            planes.truncate(planes.len() - level.fillers as usize);
        }
    }
    let kernel = &plan.case().kernel;
    let copies_a_tile = plan.case().op == Op::Copy && kernel.copy != CopyBy::Units;
    let together = copies_a_tile || kernel.accumulator == Accumulator::Wgmma;
    for level in plan.levels() {
        if let (Scope::Group(size), true) = (level.scope, together) {
            planes.retain(|plane| plane % size == 0);
        }
    }
    planes
}

/// The units of a plane, grouped by the cells that they hold parts of.
pub(super) fn teams(plan: &Plan) -> Vec<Vec<u64>> {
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

/// The number of `who` among the instances that a level deals to. Cubes count along `dim`.
pub(super) fn hardware_number(level: &Level, who: Unit, dim: usize) -> u64 {
    match level.scope {
        Scope::Walk => 0,
        Scope::Cube => who.cube[dim],
        Scope::Plane => who.plane,
        Scope::Group(planes) => who.plane / planes,
        Scope::Unit => who.unit,
    }
}

/// The instances that share a cut's tiles. At a walk or a shared level, each has them all.
pub(super) fn instances(plan: &Plan, level: &Level, cut: &Cut) -> u64 {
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
pub(super) fn position(plan: &Plan, level: &Level, mut who: Unit) -> Point {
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
pub(super) fn own_tiles(plan: &Plan, level: &Level, cut: &Cut, who: Unit) -> Vec<u64> {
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
pub(super) fn steps(level: &Level, tiles: impl Fn(&Cut) -> Vec<u64>) -> Vec<Point> {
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
