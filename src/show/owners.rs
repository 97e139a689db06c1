//! A sample of the output and of the contraction that fits a terminal, with each point's owners.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use serde::Serialize;
use tilecheck_interp::limits::TooLarge;
use tilecheck_interp::model::Axis;
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::schedule::Portion;
use tilecheck_interp::{Instance, Kind, Plan};

use super::faults::Faults;
use super::pieces::{self, Piece, STEPS};
use super::survey::{Survey, Whole};

/// The most rows and columns of a picture. A smaller one is drawn if a larger takes too long.
const SIZES: [[u64; 2]; 3] = [[32, 64], [4, 16], [1, 1]];
/// The most shares whose steps are listed.
const SHARES: u64 = 1024;

/// Some axes laid end to end, of which every `step`th point is drawn.
#[derive(Clone, Debug, Serialize)]
pub struct Ruler {
    #[serde(skip)]
    pub points: Vec<Point>,
    #[serde(skip)]
    axes: Vec<Axis>,
    pub names: Vec<String>,
    pub step: u64,
}

impl Ruler {
    fn new(plan: &Plan, axes: &[Axis], most: u64) -> Self {
        let total = plan.extents.volume(axes);
        // A step of whole leaves keeps the picture's pattern from beating against the tiles'.
        let step = total.div_ceil(most).next_multiple_of(if total > 8 * most { 4 } else { 1 });
        let point = |index| Point::default().stepped(axes, &plan.extents, index);
        Self {
            points: (0..total).step_by(step as usize).map(point).collect(),
            axes: axes.into(),
            names: axes.iter().map(|&axis| plan.name(axis).into()).collect(),
            step,
        }
    }

    /// The first cell of each of the first outermost tiles of the output.
    fn of_tiles(plan: &Plan, most: u64) -> Self {
        let mut tile = plan.partitioning.leaf;
        for cut in plan.levels().iter().rev().flat_map(|level| &level.cuts) {
            tile[cut.axis] = cut.tile;
        }
        let tiles = Point(std::array::from_fn(|axis| plan.extents.0[axis].div_ceil(tile.0[axis])));
        let first_cell = |index| {
            let position = Point::default().stepped(&plan.kept, &tiles, index);
            Point(std::array::from_fn(|axis| position.0[axis] * tile.0[axis]))
        };
        let total = tiles.volume(&plan.kept);
        let drawn = total.min(most);
        Self {
            points: (0..drawn).map(first_cell).collect(),
            axes: plan.kept.clone(),
            names: vec![format!("the first {drawn} of {total} tiles of the output")],
            step: 1,
        }
    }

    /// The numbers of its points that lie in a box.
    fn inside(&self, region: &Cuboid) -> impl Iterator<Item = usize> {
        let order = |point: &Point, corner: &Point| {
            let along = |point: Point| self.axes.iter().map(move |&axis| point[axis]);
            along(*point).cmp(along(*corner))
        };
        let first = self.points.partition_point(|point| order(point, &region.first).is_lt());
        let end = self.points.partition_point(|point| order(point, &region.last).is_le());
        (first..end).filter(|&index| region.holds(&self.axes, &self.points[index]))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Picture {
    pub rows: Ruler,
    pub columns: Ruler,
    /// For each row and column, the numbers of the instances that work on its point.
    pub owners: Vec<Vec<Vec<usize>>>,
}

impl Picture {
    fn new(rows: Ruler, columns: Ruler) -> Self {
        let owners = vec![vec![Vec::new(); columns.points.len()]; rows.points.len()];
        Self { rows, columns, owners }
    }

    fn point(&self, row: usize, column: usize) -> Point {
        self.rows.points[row].with(&self.columns.axes, &self.columns.points[column])
    }

    fn paint(&mut self, region: &Cuboid, owner: &mut impl FnMut() -> usize) {
        for row in self.rows.inside(region) {
            for column in self.columns.inside(region) {
                let owners = &mut self.owners[row][column];
                let owner = owner();
                if owners.last() != Some(&owner) {
                    owners.push(owner);
                }
            }
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Owners {
    pub instances: Vec<Instance>,
    pub output: Picture,
    pub contraction: Picture,
    /// The flat steps of the first shares, where a level is shared.
    pub shares: Vec<Range<u64>>,
    /// Whether each drawn cell of the output is wrong, where that is known.
    pub wrong: Vec<Vec<Option<bool>>>,
    /// The kinds of the schedule's faults.
    pub faults: Vec<Kind>,
    /// Whether `lint` stopped before it had looked at the whole schedule.
    pub undecided: bool,
}

impl Owners {
    pub fn new(plan: &Plan, Survey { found, whole }: &Survey) -> Result<Self, TooLarge> {
        let mut owners = Self::sampled(plan, whole)?;
        let output = &owners.output;
        let rows = 0..output.rows.points.len();
        let columns = 0..output.columns.points.len();
        let drawn = rows.clone().cartesian_product(columns.clone());
        let faults = Faults::new(plan, found, drawn.map(|(row, column)| output.point(row, column)));
        let is_wrong = |row, column| faults.is_wrong(&output.point(row, column));
        owners.wrong =
            rows.map(|row| columns.clone().map(|column| is_wrong(row, column)).collect()).collect();
        owners.faults = found.kinds();
        owners.undecided = found.undecided.is_some();
        Ok(owners)
    }

    /// Unless the whole schedule is known, only the cells that are drawn are followed.
    fn sampled(plan: &Plan, whole: &Whole) -> Result<Self, TooLarge> {
        if let Whole::Followed(all) = whole {
            return Ok(Self::blank(plan, SIZES[0]).painted(all));
        }
        let [largest, smaller @ ..] = SIZES;
        let mut drawn = Self::cell_by_cell(plan, largest);
        for size in smaller {
            drawn = drawn.or_else(|_| Self::cell_by_cell(plan, size));
        }
        drawn
    }

    fn cell_by_cell(plan: &Plan, size: [u64; 2]) -> Result<Self, TooLarge> {
        let blank = Self::blank(plan, size);
        let Picture { rows, columns, .. } = &blank.output;
        let drawn = (0..rows.points.len()).cartesian_product(0..columns.points.len());
        let mut cells: BTreeSet<_> =
            drawn.map(|(row, column)| blank.output.point(row, column)).collect();
        cells.extend(&blank.contraction.rows.points);
        let mut all = Vec::new();
        for &cell in &cells {
            let cell = Cuboid::new(cell, &Point::ONES);
            for mut piece in pieces::reaching(plan, &cell, STEPS / 2 / cells.len() as u64)? {
                if piece.points.holds(&plan.kept, &cell.first) {
                    piece.points = piece.points.with(&plan.kept, &cell);
                    all.push(piece);
                }
            }
            pieces::affordable(all.len() as u64)?;
        }
        Ok(blank.painted(&all))
    }

    fn blank(plan: &Plan, [rows, columns]: [u64; 2]) -> Self {
        let (down, across) = plan.kept.split_at(plan.kept.len().saturating_sub(1));
        let output = Picture::new(Ruler::new(plan, down, rows), Ruler::new(plan, across, columns));
        let terms = Ruler::new(plan, &plan.contracted, columns);
        Self {
            instances: Vec::new(),
            output,
            contraction: Picture::new(Ruler::of_tiles(plan, rows), terms),
            shares: shares(plan),
            wrong: Vec::new(),
            faults: Vec::new(),
            undecided: false,
        }
    }

    /// Instances are numbered as they first appear in a picture.
    fn painted(mut self, pieces: &[Piece]) -> Self {
        let mut numbers = BTreeMap::new();
        for piece in pieces {
            let mut number = || {
                *numbers.entry(piece.who).or_insert_with(|| {
                    self.instances.push(piece.who);
                    self.instances.len() - 1
                })
            };
            self.output.paint(&piece.points, &mut number);
            self.contraction.paint(&piece.points, &mut number);
        }
        self
    }
}

fn shares(plan: &Plan) -> Vec<Range<u64>> {
    for [level, below] in plan.levels().array_windows() {
        if let Some(shares) = level.shared_by {
            let portion = Portion::new(level.regions(), below.steps(), shares);
            return (0..shares.min(SHARES)).map(|share| portion.steps(share)).collect();
        }
    }
    Vec::new()
}
