//! Who owns each part of the output, and of the contraction.

mod page;

use std::collections::BTreeMap;

pub use page::page;
use serde::Serialize;
use tilecheck_interp::limits::TooLarge;
use tilecheck_interp::model::Axis;
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::schedule::{self, Focus, Observer, Site};
use tilecheck_interp::{Instance, Plan};

/// The most rows and columns of a picture, and the owners in its legend.
const SIZE: [u64; 2] = [32, 64];
const LEGEND: usize = 12;
const STEPS: u64 = 1 << 26;
const MARKS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Some axes laid end to end, of which every `step`th point is drawn.
#[derive(Clone, Debug, Serialize)]
pub struct Ruler {
    #[serde(skip)]
    points: Vec<Point>,
    #[serde(skip)]
    axes: Vec<Axis>,
    names: Vec<String>,
    step: u64,
}

impl Ruler {
    fn new(plan: &Plan, axes: &[Axis], most: u64) -> Self {
        let total = plan.extents.volume(axes);
        // A step of whole leaves keeps the picture's pattern from beating against the tiles'.
        let step = total.div_ceil(most).next_multiple_of(if total > 8 * most { 4 } else { 1 });
        let points = (0..total)
            .step_by(step as usize)
            .map(|index| Point::default().stepped(axes, &plan.extents, index))
            .collect();
        Self {
            points,
            axes: axes.into(),
            names: axes.iter().map(|&axis| plan.name(axis).into()).collect(),
            step,
        }
    }

    /// The points that lie in a box.
    fn inside(&self, region: &Cuboid) -> impl Iterator<Item = usize> {
        let key = |point: &Point, corner: &Point| {
            self.axes
                .iter()
                .map(|&axis| point[axis])
                .cmp(self.axes.iter().map(|&axis| corner[axis]))
        };
        let first = self.points.partition_point(|point| key(point, &region.first).is_lt());
        let end = self.points.partition_point(|point| key(point, &region.last).is_le());
        (first..end).filter(|&index| region.holds(&self.axes, &self.points[index]))
    }

    fn caption(&self) -> String {
        let every = if self.step > 1 { format!(", one in {}", self.step) } else { String::new() };
        if self.names.is_empty() {
            "nothing".into()
        } else {
            format!("{}{every}", self.names.join(" and "))
        }
    }
}

/// For each point that is drawn, the numbers of the instances that work on it.
#[derive(Clone, Debug, Serialize)]
pub struct Picture {
    rows: Ruler,
    columns: Ruler,
    owners: Vec<Vec<Vec<usize>>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Owners {
    instances: Vec<Instance>,
    output: Picture,
    contraction: Picture,
    /// The flat steps of each share, where a level is shared.
    shares: Vec<std::ops::Range<u64>>,
}

impl Picture {
    fn new(rows: Ruler, columns: Ruler) -> Self {
        Self {
            owners: vec![vec![Vec::new(); columns.points.len()]; rows.points.len()],
            rows,
            columns,
        }
    }

    fn paint(&mut self, region: &Cuboid, owner: &mut impl FnMut() -> usize) {
        for row in self.rows.inside(region) {
            for column in self.columns.inside(region) {
                let (owners, owner) = (&mut self.owners[row][column], owner());
                if owners.last() != Some(&owner) {
                    owners.push(owner);
                }
            }
        }
    }

    fn text(&self, title: &str) -> String {
        let mark = |owners: &Vec<usize>| match owners[..] {
            [] => "\x1b[1;31m.\x1b[0m".into(),
            [owner] => format!(
                "\x1b[38;5;{}m{}\x1b[0m",
                31 + owner * 37 % 198,
                MARKS[owner % MARKS.len()] as char
            ),
            _ => "*".to_string(),
        };
        let rows: String = self
            .owners
            .iter()
            .map(|row| format!("  {}\n", row.iter().map(mark).collect::<String>()))
            .collect();
        format!("{title}: {} down; {} across\n{rows}", self.rows.caption(), self.columns.caption())
    }
}

struct Painter<'a> {
    plan: &'a Plan,
    owners: Owners,
    numbers: BTreeMap<Instance, usize>,
    last: Option<(Instance, Point)>,
}

impl Observer for Painter<'_> {
    fn leaf(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let Self { plan, owners, numbers, last } = self;
        for site in team {
            let region = Cuboid::new(site.origin, &plan.partitioning.leaf);
            let mut number = || {
                *numbers.entry(site.who).or_insert_with(|| {
                    owners.instances.push(site.who);
                    owners.instances.len() - 1
                })
            };
            let cell = Some((site.who, Point::default().with(&plan.kept, &site.origin)));
            if std::mem::replace(last, cell) != cell {
                owners.output.paint(&region, &mut number);
            }
            owners.contraction.paint(&region, &mut number);
        }
        Ok(())
    }
}

impl Owners {
    pub fn new(plan: &Plan) -> Result<Self, TooLarge> {
        let (rows, columns) = plan.kept.split_at(plan.kept.len().saturating_sub(1));
        let output =
            Picture::new(Ruler::new(plan, rows, SIZE[0]), Ruler::new(plan, columns, SIZE[1]));
        // The contraction has a row for the first cell of each of the first outermost tiles.
        let mut tile = plan.partitioning.leaf;
        plan.levels()
            .iter()
            .rev()
            .flat_map(|level| &level.cuts)
            .for_each(|cut| tile[cut.axis] = cut.tile);
        let tiles = Point(std::array::from_fn(|axis| plan.extents.0[axis].div_ceil(tile.0[axis])));
        let corner = |index| Point::default().stepped(&plan.kept, &tiles, index);
        let firsts = (0..tiles.volume(&plan.kept).min(SIZE[0]))
            .map(|index| Point(std::array::from_fn(|axis| corner(index).0[axis] * tile.0[axis])));
        let names = vec![format!(
            "the first {} of {} tiles of the output",
            firsts.clone().count(),
            tiles.volume(&plan.kept)
        )];
        let rows = Ruler { points: firsts.collect(), axes: plan.kept.clone(), names, step: 1 };
        let contraction = Picture::new(rows, Ruler::new(plan, &plan.contracted, SIZE[1]));

        let shared = plan
            .levels()
            .windows(2)
            .find_map(|pair| Some((pair[0].shared_by?, pair[0].regions(), pair[1].steps())));
        let shares = shared.iter().flat_map(|&(shares, regions, stride)| {
            (0..shares.min(1024))
                .map(move |share| schedule::Portion::new(regions, stride, shares).steps(share))
        });
        let owners = Self { instances: Vec::new(), output, contraction, shares: shares.collect() };
        let mut painter = Painter { plan, owners, numbers: BTreeMap::new(), last: None };
        schedule::run(plan, &Focus::all(plan), STEPS, &mut painter)?;
        Ok(painter.owners)
    }

    pub fn text(&self, plan: &Plan) -> String {
        let ([x, y, z], launch) = (plan.partitioning.cubes, &plan.partitioning);
        let mut text = format!(
            "{x} x {y} x {z} cubes, each of {} x {} units\n{}",
            launch.planes,
            launch.lanes,
            self.output.text("the output")
        );
        if !plan.contracted.is_empty() {
            text += &self.contraction.text("the contraction");
        }
        let legend = self
            .instances
            .iter()
            .zip(MARKS)
            .take(LEGEND)
            .map(|(who, &mark)| format!("{} {who}", mark as char));
        text += &format!("* several; . none; {}", legend.collect::<Vec<_>>().join("; "));
        text += if self.instances.len() > LEGEND {
            "; and so on, with marks used again\n"
        } else {
            "\n"
        };
        for (share, steps) in self.shares.iter().enumerate().take(LEGEND) {
            text += &if steps.is_empty() {
                format!("share {share}: no steps\n")
            } else {
                format!("share {share}: steps {}..{}\n", steps.start, steps.end)
            };
        }
        text
    }
}
