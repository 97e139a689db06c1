//! How a device's output differs: how many cells, in what pattern, and by how much.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tilecheck_interp::explain::Trace;
use tilecheck_interp::model::Axis;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Instance, Kind, Plan, arith};

use super::cause::{self, Cause, Launch};
use super::prepared::PreparedCase;

/// The wrong cells that are listed.
const LISTED: usize = 4;
/// The most wrong cells, and the most terms in all, for which each cell's cubes are traced.
const TRACED_CELLS: usize = 4096;
const TRACED_TERMS: u64 = 1 << 26;

/// How a device's values differ from the interpreter's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The number of wrong cells.
    pub wrong: u64,
    /// The number of cells in the output.
    pub cells: u64,
    /// What the wrong cells have in common, in words.
    pub patterns: Vec<String>,
    /// The first few wrong cells, in row-major order.
    pub first: Vec<WrongCell>,
    /// A fault that, put into the interpreter, gives the device's values.
    pub cause: Option<Cause>,
    /// In a check against a reference, which stands for the interpreter here, the output's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

/// One cell that the device got wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WrongCell {
    /// The cell's index along each dimension of the output.
    pub cell: Vec<u64>,
    /// The interpreter's value, in the fewest digits that identify it.
    pub expected: String,
    /// The device's value, likewise.
    pub found: String,
    /// The distance between the two in units of the last place, if both are numbers.
    pub ulps: Option<u64>,
}

impl Mismatch {
    pub(super) fn new(case: &PreparedCase, launch: Launch) -> Self {
        let out = &case.plan.out;
        let listed = |&cell: &u64| {
            let expected = case.expected.tensor.words()[cell as usize];
            let found = launch.found.words()[cell as usize];
            WrongCell {
                cell: out.unravel(cell),
                expected: expected.text(out.ty),
                found: found.text(out.ty),
                ulps: arith::ulps(expected, found, out.ty),
            }
        };
        Self {
            wrong: launch.wrong.len() as u64,
            cells: out.cells(),
            patterns: Vec::new(),
            first: launch.wrong.iter().take(LISTED).map(listed).collect(),
            cause: None,
            output: None,
        }
    }

    /// Looks for the pattern and the cause of the cells that `failed`, one of `launches`, got wrong.
    pub(super) fn explain(
        &mut self,
        case: &PreparedCase,
        failed: Launch,
        launches: &[Launch],
        diagnoses: &[Kind],
    ) {
        self.patterns = patterns(case, failed.wrong);
        self.cause = cause::find(case, failed, launches, diagnoses);
    }
}

fn patterns(case: &PreparedCase, wrong: &[u64]) -> Vec<String> {
    let plan = &case.plan;
    let points: Vec<_> = wrong.iter().filter_map(|&cell| case.point(cell)).collect();
    let all_are_wrong = points.len() as u64 == plan.extents.volume(&plan.kept);
    if points.is_empty() || all_are_wrong {
        return Vec::new();
    }
    let mut patterns: Vec<_> =
        plan.kept.iter().filter_map(|&axis| pattern_along(case, axis, &points)).collect();
    if case.oracle.follows_the_schedule() {
        patterns.extend(common_cube(plan, wrong));
    }
    patterns
}

/// What the wrong points' positions along one axis have in common.
fn pattern_along(case: &PreparedCase, axis: Axis, points: &[Point]) -> Option<String> {
    let plan = &case.plan;
    let name = plan.name(axis);
    let extent = plan.extents[axis];
    let positions: BTreeSet<_> = points.iter().map(|point| point[axis]).collect();
    let first = *positions.first()?;
    let last = *positions.last()?;

    if case.oracle.follows_the_schedule() {
        let cuts = plan.levels().iter().filter_map(|level| level.cut(axis));
        let last_tiles = cuts.map(|cut| (extent - 1) / cut.tile * cut.tile);
        if let Some(start) = last_tiles.filter(|&start| start > 0 && first >= start).max() {
            return Some(format!("all lie in the last tile along {name}, from {name}={start}"));
        }
    }
    if first == last {
        return (extent > 1).then(|| format!("all have {name}={first}"));
    }
    let shares_a_lane = |width: &u64| positions.iter().all(|at| at % width == first % width);
    if let Some(width) = [4, 2].into_iter().find(shares_a_lane) {
        return Some(format!("all lie in lane {} of {width} along {name}", first % width));
    }
    let is_part = last - first + 1 < extent;
    is_part.then(|| format!("all have {name} from {first} to {last}, of {extent}"))
}

/// A cube that adds to every wrong cell, where there are several cubes.
fn common_cube(plan: &Plan, wrong: &[u64]) -> Option<String> {
    let is_traceable = wrong.len() <= TRACED_CELLS && plan.terms() < TRACED_TERMS;
    if plan.partitioning.cubes == [1; 3] || !is_traceable {
        return None;
    }
    let cubes_of = |&cell: &u64| match Trace::new(plan, cell) {
        Ok(trace) => trace.chains().map(|(_, who)| who.cube).collect(),
        Err(_) => BTreeSet::new(),
    };
    let common = wrong.iter().map(cubes_of).reduce(|a, b| &a & &b)?;
    let mut who = Instance::default();
    who.cube = *common.first()?;
    if plan.levels().iter().any(|level| level.shared_by.is_some()) {
        Some(format!("share {} adds to all of them", who.cube[0]))
    } else {
        Some(format!("{who} adds to all of them"))
    }
}
