//! The part of the output that a page covers: all of it, unless the schedule is too long to follow.

use std::borrow::Cow;

use tilecheck_interp::Plan;
use tilecheck_interp::limits::TooLarge;
use tilecheck_interp::point::{Cuboid, Point};

use crate::show::pieces::{self, LEAVES, Piece, STEPS};
use crate::show::survey::Whole;

/// The leaves that each attempt may cover, and the steps that it may take. A count of leaves is
/// only an estimate of the steps, so an attempt can fail.
const ATTEMPTS: [(u64, u64); 3] =
    [(LEAVES / 4, STEPS / 4), (LEAVES / 64, STEPS / 16), (1, STEPS / 2)];
/// The most cells that are offered for a closer look.
const CELLS: u64 = 1 << 14;

pub struct Window<'w> {
    pub region: Cuboid,
    pub pieces: Cow<'w, [Piece]>,
}

impl<'w> Window<'w> {
    /// The largest window that can be afforded and that holds the cell at `point`.
    pub fn around(plan: &Plan, whole: &'w Whole, point: &Point) -> Result<Self, TooLarge> {
        let attempt = |(leaves, steps)| {
            let region = region(plan, point, leaves);
            Ok(Self { region, pieces: pieces::reaching(plan, &region, steps)?.into() })
        };
        let [large, small, least] = ATTEMPTS;
        let window = match whole {
            Whole::Followed(all) => {
                return Ok(Self { region: pieces::hull(plan), pieces: all.into() });
            }
            Whole::TooLong => attempt(large).or_else(|_: TooLarge| attempt(small)),
            Whole::GivenUp => attempt(small),
        };
        window.or_else(|_| attempt(least))
    }

    /// Its cells, or some of them. Any first few are spread over the whole window.
    pub fn cells<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = Point> + 'a {
        let Cuboid { first, last } = self.region;
        let extents = Point(std::array::from_fn(|axis| last.0[axis] - first.0[axis] + 1));
        let total = extents.volume(&plan.kept);
        // A stride that shares no factor with the total meets every cell once.
        let golden = (total as f64 * 0.618) as u64;
        let stride = (golden.max(1)..).find(|&stride| gcd(stride, total) == 1).unwrap_or(1);
        let corner = Point::default().with(&plan.kept, &first);
        (0..total.min(CELLS)).map(move |turn| {
            let from_the_end = u128::from(turn) * u128::from(stride) % u128::from(total);
            corner.stepped(&plan.kept, &extents, total - 1 - from_the_end as u64)
        })
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Halves the output, towards `point`, until it takes at most `leaves` or is one leaf's cells.
fn region(plan: &Plan, point: &Point, leaves: u64) -> Cuboid {
    let mut region = pieces::hull(plan);
    while pieces::leaves(plan, &region) > leaves {
        let along = plan.kept.iter().map(|&axis| (pieces::leaves_along(plan, &region, axis), axis));
        let Some((count @ 2.., axis)) = along.max() else { break };
        let middle = region.first[axis] + count / 2 * plan.partitioning.leaf[axis];
        if point[axis] < middle {
            region.last[axis] = middle - 1;
        } else {
            region.first[axis] = middle;
        }
    }
    region
}
