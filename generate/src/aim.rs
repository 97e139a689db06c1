//! What a sweep asks of a kernel: a family, and sometimes a route that its sums must take.

use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{Combine, Monoid};
use tilecheck_interp::{Plan, keywords};

use crate::Family;

keywords! {
    /// A way for sums to reach the output, which only some kernels of a family take.
    Route {
        /// A last arrival that merges the parts of several shares, among several boxes.
        LastArrival = "last-arrival",
        /// A relay of several turns, among several boxes.
        Relay = "relay",
        /// A drain of several rows and columns from a promoted accumulator, into a plain output.
        Drain = "drain",
    }
}

impl Route {
    /// The family in which the route is looked for.
    pub fn family(self) -> Family {
        match self {
            Self::LastArrival => Family::StreamK,
            Self::Relay => Family::SplitK,
            Self::Drain => Family::Matmul,
        }
    }

    /// Whether a case takes the route, with enough of everything for a wrong index in it to show.
    pub fn is_taken_by(self, plan: &Plan) -> bool {
        let case = plan.case();
        let combine = case.kernel.combine;
        // A minimum or a maximum is often right with a part missing.
        if case.op.monoid() != Monoid::Sum {
            return false;
        }
        match self {
            Self::LastArrival => {
                combine == Combine::LastArrival && has_several_boxes(plan) && splits_a_box(plan)
            }
            Self::Relay => {
                let takes_turns = plan.relay_cut().is_some_and(|cut| cut.busy() > 1);
                combine == Combine::Relay && has_several_boxes(plan) && takes_turns
            }
            Self::Drain => {
                let mut edges = plan.kept.iter().rev().take(2);
                let is_a_block =
                    edges.all(|&axis| plan.partitioning.leaf[axis].min(plan.extents[axis]) > 1);
                combine == Combine::Store && plan.promoted_at.is_some() && is_a_block
            }
        }
    }
}

/// Whether the outermost level cuts the output.
fn has_several_boxes(plan: &Plan) -> bool {
    plan.levels()[0].cuts.iter().any(|cut| cut.tiles > 1 && plan.kept.contains(&cut.axis))
}

/// Whether some share of the outermost level ends inside a box.
fn splits_a_box(plan: &Plan) -> bool {
    let [shared, walk, ..] = plan.levels() else { return false };
    let Some(shares) = shared.shared_by else { return false };
    let share_length = (shared.regions() * walk.steps()).div_ceil(shares);
    !share_length.is_multiple_of(walk.steps())
}

/// What a kernel is drawn for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aim {
    /// The kernel's family.
    pub family: Family,
    /// A route that every launch of the kernel must take.
    pub route: Option<Route>,
}

impl From<Family> for Aim {
    fn from(family: Family) -> Self {
        Self { family, route: None }
    }
}

impl From<Route> for Aim {
    fn from(route: Route) -> Self {
        Self { family: route.family(), route: Some(route) }
    }
}
