//! What a page knows of single cells: their faults, and their terms as `explain` lists them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};
use tilecheck_interp::explain::point_of;
use tilecheck_interp::point::Point;
use tilecheck_interp::{ExplainError, Plan, explain};

use crate::report;
use crate::show::faults::Faults;
use crate::show::pieces::hull;

/// The most terms that are traced in all, and the most bytes that their tables take.
const TERMS: u64 = 1 << 17;
const BYTES: usize = 2 << 20;
/// The most terms of a case whose tables are not folded.
const UNFOLDED: u64 = 1 << 13;
/// How long the cells of a larger case are traced.
const PATIENCE: Duration = Duration::from_millis(500);

/// The point of the output's cell at `position`. If no leaf reaches that cell, the first point.
pub fn point_at(plan: &Plan, position: &[u64]) -> Result<Point, ExplainError> {
    let out = &plan.out;
    let is_inside = position.iter().zip(&out.shape).all(|(at, extent)| at < extent);
    if position.len() != out.shape.len() || !is_inside {
        return Err(ExplainError::NoSuchCell { cell: position.into(), shape: out.shape.clone() });
    }
    let cell = position.iter().zip(&out.row_major).map(|(at, step)| at * step).sum();
    let point = point_of(plan, cell).filter(|point| hull(plan).holds(&plan.kept, point));
    Ok(point.unwrap_or_default())
}

/// A cell's position along each of the output's axes.
pub fn listed(plan: &Plan, point: &Point) -> Vec<u64> {
    plan.kept.iter().map(|&axis| point[axis]).collect()
}

/// What the script looks a cell up by.
fn key(plan: &Plan, point: &Point) -> String {
    listed(plan, point).iter().join(",")
}

pub fn judged(plan: &Plan, faults: &Faults) -> Value {
    let cells = faults.cells.iter().map(|(point, judged)| {
        let racers: Vec<_> = judged.racers.iter().map(ToString::to_string).collect();
        (key(plan, point), json!({ "kinds": judged.kinds, "racers": racers }))
    });
    cells.collect()
}

/// The tables of as many of `cells` as can be afforded.
pub fn terms(plan: &Plan, cells: impl Iterator<Item = Point>) -> BTreeMap<String, String> {
    let launch = &plan.partitioning;
    let units = launch.cubes.into_iter().fold(launch.planes * launch.lanes, u64::saturating_mul);
    let is_small = plan.terms() <= UNFOLDED && units <= 256;
    let affordable = TERMS / plan.hull().volume(&plan.contracted);
    let started = Instant::now();
    let mut tables = BTreeMap::new();
    let mut bytes = 0;
    for point in cells.unique().take(affordable as usize) {
        if !is_small && started.elapsed() > PATIENCE {
            break;
        }
        let position = plan.out.position(&point, Default::default());
        let position: Vec<_> = position.into_iter().map(i64::cast_unsigned).collect();
        // A point outside the buffer, or one of several that share a cell, has no table of its own.
        if point_at(plan, &position) != Ok(point) {
            continue;
        }
        let Ok(cell) = explain(plan, &position) else { break };
        let table = report::explain::text(plan, &cell, plan.terms() <= UNFOLDED);
        bytes += table.len();
        if bytes > BYTES {
            break;
        }
        tables.insert(key(plan, &point), table);
    }
    tables
}
