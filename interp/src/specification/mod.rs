//! The schedule's rules, stated naively: for each cube, plane, unit and level.
//!
//! Read this to learn what a schedule means. It lists every tile and every term, with no pruning,
//! budget or cache, so it suits small cases only. It takes sizes from the plan, and shares no
//! descent with the interpreter. A test holds the interpreter and `lint` to it.
//!
//! A value is here the list of terms that it holds, so the order of rounding is left out. So are
//! the two things that no schedule decides: what a term reads, and which address a cell has.
//!
//! `instances` says who works and on which tiles, `worker` what one unit does, and `writes` what a
//! cell holds once every unit has written it.

mod instances;
mod worker;
mod writes;

use std::collections::BTreeMap;

use instances::{Unit, product, teams, working_planes};
pub use worker::Term;
use worker::{Results, Worker};
pub use writes::Cell;
use writes::{Write, combine};

use crate::plan::Plan;
use crate::point::Point;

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
                    Worker::new(plan, unit, leader, &mut results).start();
                }
                for ((_, cell, whence), terms) in results {
                    let write = Write::new(plan, leader, &whence, terms);
                    writes.entry(cell).or_default().push(write);
                }
            }
        }
    }
    writes.into_iter().filter_map(|(at, writes)| Some((at, combine(plan, &at, &writes)?))).collect()
}
