//! The work of a schedule as boxes of the space, each with the instance that computes it.
//!
//! An instance's neighbouring leaves are joined, so a long walk is one piece.

use tilecheck_interp::limits::{self, TooLarge};
use tilecheck_interp::model::Axis;
use tilecheck_interp::plan::table::Entry;
use tilecheck_interp::point::Cuboid;
use tilecheck_interp::schedule::{self, Observer, Site, TileFilter};
use tilecheck_interp::{Instance, Plan};

/// The most leaves, and steps of the schedule, that one drawing follows.
pub const LEAVES: u64 = 1 << 22;
pub const STEPS: u64 = 3 * LEAVES;
/// The most pieces that are kept.
const PIECES: u64 = 1 << 18;
/// The most units in a cube. Each is followed, whatever is drawn.
const UNITS: u64 = 1 << 20;

/// Points that one instance computes.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub who: Instance,
    pub points: Cuboid,
    /// The table entry that moves each input.
    pub entries: [Entry; 2],
}

/// Every point that a leaf may reach, and the space.
pub fn hull(plan: &Plan) -> Cuboid {
    Cuboid::new(Default::default(), &plan.hull())
}

/// The number of leaves that it takes to cover `region` along `axis`.
pub fn leaves_along(plan: &Plan, region: &Cuboid, axis: Axis) -> u64 {
    (region.last[axis] - region.first[axis] + 1).div_ceil(plan.partitioning.leaf[axis])
}

/// About how many leaves the cells of `region` take.
pub fn leaves(plan: &Plan, region: &Cuboid) -> u64 {
    let axes = plan.kept.iter().chain(&plan.contracted);
    axes.map(|&axis| leaves_along(plan, region, axis)).fold(1, u64::saturating_mul)
}

/// The pieces that reach the cells of `region`, in the order of the launch.
pub fn reaching(plan: &Plan, region: &Cuboid, steps: u64) -> Result<Vec<Piece>, TooLarge> {
    let mut joiner = Joiner { plan, done: Vec::new(), team: Vec::new(), count: 0 };
    schedule::run(plan, &TileFilter::on(plan, region), steps, &mut joiner)?;
    joiner.end_team();
    Ok(joiner.done)
}

/// Checks that the plan's cubes are narrow enough to follow.
pub fn narrow_enough(plan: &Plan) -> Result<(), TooLarge> {
    let units = plan.partitioning.planes * plan.partitioning.lanes;
    limits::within("the units of a cube that is drawn", units, UNITS)
}

/// Checks that this many pieces may be kept.
pub fn affordable(pieces: u64) -> Result<(), TooLarge> {
    limits::within("the pieces of work that are drawn", pieces, PIECES)
}

struct Joiner<'a> {
    plan: &'a Plan,
    done: Vec<Piece>,
    /// The pieces of each unit of the team that is at work.
    team: Vec<Vec<Piece>>,
    count: u64,
}

impl Joiner<'_> {
    fn end_team(&mut self) {
        for pieces in &mut self.team {
            self.done.append(pieces);
        }
    }
}

impl Observer for Joiner<'_> {
    fn leaf(&mut self, team: &[Site]) -> Result<(), TooLarge> {
        let leader = self.team.first().and_then(|pieces| pieces.last());
        if leader.is_some_and(|piece| piece.who != team[0].who) {
            self.end_team();
        }
        if self.team.len() < team.len() {
            self.team.resize(team.len(), Vec::new());
        }
        let rank = self.plan.case().space.rank();
        for (site, pieces) in team.iter().zip(&mut self.team) {
            let points = Cuboid::new(site.origin, &self.plan.partitioning.leaf);
            pieces.push(Piece { who: site.who, points, entries: site.entries });
            self.count += 1;
            while let [.., earlier, latest] = &mut pieces[..]
                && earlier.absorb(latest, rank)
            {
                pieces.pop();
                self.count -= 1;
            }
        }
        affordable(self.count)
    }
}

impl Piece {
    /// Grows to hold `other`, if the two make one box.
    fn absorb(&mut self, other: &Self, rank: usize) -> bool {
        let Cuboid { first, last } = &mut self.points;
        let theirs = &other.points;
        let mut differing = (0..rank).filter(|&axis| {
            first.0[axis] != theirs.first.0[axis] || last.0[axis] != theirs.last.0[axis]
        });
        let (Some(axis), None) = (differing.next(), differing.next()) else { return false };
        if self.entries != other.entries {
            false
        } else if last.0[axis] + 1 == theirs.first.0[axis] {
            last.0[axis] = theirs.last.0[axis];
            true
        } else if theirs.last.0[axis] + 1 == first.0[axis] {
            first.0[axis] = theirs.first.0[axis];
            true
        } else {
            false
        }
    }
}
