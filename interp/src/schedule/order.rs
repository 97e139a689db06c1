//! Which position a hardware instance takes: swizzles, and launch-wide levels.

use super::site::Instance;
use crate::model::CubeOrder;
use crate::plan::level::{Level, Scope};
use crate::plan::partitioning::Partitioning;
use crate::point::Point;

/// The position along each of a level's axes that `who` takes.
pub fn positions(partitioning: &Partitioning, level: &Level, who: Instance) -> Point {
    if let Some(cube) = level.launch_wide {
        let place = match cube.units {
            Some(units) => u64::from(who.plane) * units + u64::from(who.unit),
            None => who.plane.into(),
        };
        return launch_wide(level, flat_cube(partitioning, who) * cube.per_cube() + place);
    }
    let mut grid = who.cube.map(u64::from);
    if level.swizzles() {
        let [along_x, along_y, _] = partitioning.cubes;
        (grid[0], grid[1]) = swizzle(level.order, flat_cube(partitioning, who), along_x, along_y);
    }
    let mut positions = Point::default();
    for cut in &level.cuts {
        let hardware = if level.scope == Scope::Cube { grid[cut.rides] } else { rank(level, who) };
        positions[cut.axis] = hardware / cut.weight % cut.instances;
    }
    positions
}

/// The number of `who` among the instances of a level that deals along one hardware dimension.
pub fn rank(level: &Level, who: Instance) -> u64 {
    match level.scope {
        Scope::Walk => 0,
        Scope::Cube => who.cube[0].into(),
        Scope::Plane => who.plane.into(),
        Scope::Group(planes) => u64::from(who.plane) / planes,
        Scope::Unit => who.unit.into(),
    }
}

fn flat_cube(partitioning: &Partitioning, who: Instance) -> u64 {
    u64::from(who.cube[0]) + u64::from(who.cube[1]) * partitioning.cubes[0]
}

/// The `(x, y)` of the `flat`th cube or block of a grid.
fn swizzle(order: CubeOrder, flat: u64, along_x: u64, along_y: u64) -> (u64, u64) {
    match order {
        CubeOrder::SwizzleRow(width @ 2..) => snake(flat, width, along_x, along_y),
        CubeOrder::SwizzleCol(width @ 2..) => {
            let (y, x) = snake(flat, width, along_y, along_x);
            (x, y)
        }
        CubeOrder::RowMajor | CubeOrder::SwizzleRow(_) | CubeOrder::SwizzleCol(_) => {
            (flat % along_x, flat / along_x)
        }
    }
}

/// Cuts `across` into strips of `width`, and snakes down one strip and up the next.
fn snake(flat: u64, width: u64, across: u64, along: u64) -> (u64, u64) {
    let cells = width.saturating_mul(along);
    let strip = flat / cells;
    let within = flat % cells;
    let left = across.saturating_sub(strip * width);
    let wide = if (1..width).contains(&left) { left } else { width };
    let row = within / wide;
    let column = within % wide;
    let column = if row.is_multiple_of(2) { column } else { wide - 1 - column };
    // A surplus instance can be past the last row of a narrow strip, and stays past it.
    let row = if strip % 2 == 1 && row < along { along - 1 - row } else { row };
    (strip * width + column, row)
}

/// The tile that the `flat`th instance of a launch takes. Across blocks the first named axis is
/// fastest, and inside a block the last.
fn launch_wide(level: &Level, flat: u64) -> Point {
    let cuts: smallvec::SmallVec<[_; 4]> = level.named_cuts().collect();
    let size: u64 = cuts.iter().map(|cut| cut.block).product();
    let mut block = flat / size;
    let mut place = flat % size;
    let mut tiles = Point::default();
    for (index, cut) in cuts.iter().enumerate() {
        tiles[cut.axis] = if index + 1 == cuts.len() { block } else { block % cut.blocks() };
        block /= cut.blocks();
    }
    if let [x, y, ..] = cuts[..] {
        let flat = tiles[x.axis] + tiles[y.axis] * x.blocks();
        (tiles[x.axis], tiles[y.axis]) = swizzle(level.order, flat, x.blocks(), y.blocks());
    }
    for cut in cuts.iter().rev() {
        tiles[cut.axis] = tiles[cut.axis] * cut.block + place % cut.block;
        place /= cut.block;
    }
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swizzle_visits_every_cube_once() {
        for (width, along_x, along_y) in [(2, 4, 3), (3, 7, 2), (4, 2, 5), (2, 5, 1)] {
            for order in [CubeOrder::SwizzleRow(width), CubeOrder::SwizzleCol(width)] {
                let flats = 0..along_x * along_y;
                let mut seen: Vec<_> = flats.map(|f| swizzle(order, f, along_x, along_y)).collect();
                seen.sort_unstable();
                let all: Vec<_> =
                    (0..along_x).flat_map(|x| (0..along_y).map(move |y| (x, y))).collect();
                assert_eq!(seen, all);
            }
        }
    }

    #[test]
    fn a_row_swizzle_snakes_down_one_strip_and_up_the_next() {
        let path: Vec<_> =
            (0..6).map(|flat| swizzle(CubeOrder::SwizzleRow(2), flat, 3, 2)).collect();
        assert_eq!(path, [(0, 0), (1, 0), (1, 1), (0, 1), (2, 1), (2, 0)]);
    }
}
