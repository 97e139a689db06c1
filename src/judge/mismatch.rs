//! How a device's output differs: how many cells, in what pattern, and by how much.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tilecheck_interp::explain::{Trace, point_of};
use tilecheck_interp::model::Tensor;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Instance, Plan, arith};

use super::{Trial, cause};

/// The wrong cells that are listed.
const LISTED: usize = 4;

/// How a device's values differ from the interpreter's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The number of wrong cells.
    pub wrong: u64,
    /// The number of cells.
    pub cells: u64,
    /// What the wrong cells have in common, in words.
    pub patterns: Vec<String>,
    /// The first few.
    pub first: Vec<WrongCell>,
    /// A fault that, put into the interpreter, gives the device's values.
    pub cause: Option<cause::Cause>,
}

/// One wrong cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WrongCell {
    /// Its position in the output.
    pub cell: Vec<u64>,
    /// The interpreter's value.
    pub expected: String,
    /// The device's.
    pub found: String,
    /// Their distance in units of the last place, if both are numbers.
    pub ulps: Option<u64>,
}

/// The point of the space whose cell this is.
pub(super) fn point(plan: &Plan, cell: u64) -> Option<Point> {
    point_of(plan, cell).filter(|point| plan.holds(&plan.kept, point))
}

impl Mismatch {
    pub(super) fn new(
        trial: &Trial,
        before: &Tensor,
        found: &Tensor,
        wrong: &[u64],
        explains: bool,
    ) -> Self {
        let (out, ty) = (&trial.plan.out, trial.plan.out.ty);
        let listed = |&cell: &u64| {
            let [expected, found] =
                [&trial.expected.tensor, found].map(|tensor| tensor.words()[cell as usize]);
            WrongCell {
                cell: out.unravel(cell),
                expected: expected.text(ty),
                found: found.text(ty),
                ulps: arith::ulps(expected, found, ty),
            }
        };
        let explains = explains && !wrong.is_empty();
        Self {
            wrong: wrong.len() as u64,
            cells: out.cells(),
            patterns: if explains { patterns(trial, wrong) } else { Vec::new() },
            first: wrong.iter().take(LISTED).map(listed).collect(),
            cause: explains.then(|| cause::find(trial, before, found, wrong)).flatten(),
        }
    }
}

fn patterns(trial: &Trial, wrong: &[u64]) -> Vec<String> {
    let plan = &trial.plan;
    let points: Vec<_> = wrong.iter().filter_map(|&cell| point(plan, cell)).collect();
    if points.is_empty() {
        return vec!["all lie outside the space".into()];
    }
    if points.len() as u64 == plan.extents.volume(&plan.kept) {
        return Vec::new();
    }
    let mut patterns = Vec::new();
    for &axis in &plan.kept {
        let (name, extent) = (plan.name(axis), plan.extents[axis]);
        let positions: BTreeSet<_> = points.iter().map(|point| point[axis]).collect();
        let (Some(&first), Some(&last)) = (positions.first(), positions.last()) else { continue };
        let cuts =
            plan.levels().iter().filter_map(|level| level.cut(axis)).filter(|_| trial.scheduled);
        let last_tile = cuts
            .map(|cut| (extent - 1) / cut.tile * cut.tile)
            .filter(|&start| start > 0 && first >= start)
            .max();
        let lane = [4, 2].into_iter().find(|width| {
            positions.len() > 1 && positions.iter().all(|at| at % width == first % width)
        });
        patterns.extend(match (last_tile, lane) {
            (Some(start), _) => {
                Some(format!("all lie in the last tile along {name}, from {name}={start}"))
            }
            (_, Some(width)) => {
                Some(format!("all lie in lane {} of {width} along {name}", first % width))
            }
            _ if first == last && extent > 1 => Some(format!("all have {name}={first}")),
            _ if last - first + 1 < extent => {
                Some(format!("all have {name} from {first} to {last}, of {extent}"))
            }
            _ => None,
        });
    }
    if trial.scheduled
        && plan.partitioning.cubes != [1; 3]
        && wrong.len() <= 4096
        && plan.terms() < 1 << 26
    {
        let cubes = |&cell: &u64| {
            let cube = |(_, who): (_, Instance)| who.cube;
            Trace::new(plan, cell)
                .map(|trace| trace.chains().map(cube).collect::<BTreeSet<_>>())
                .unwrap_or_default()
        };
        if let Some(&cube) =
            wrong.iter().map(cubes).reduce(|a, b| &a & &b).as_ref().and_then(BTreeSet::first)
        {
            let shared = plan.levels().iter().any(|level| level.shared_by.is_some());
            let mut who = Instance::default();
            who.cube = cube;
            patterns.push(if shared {
                format!("share {} adds to all of them", cube[0])
            } else {
                format!("{who} adds to all of them")
            });
        }
    }
    patterns
}
