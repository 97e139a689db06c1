//! A box of the output that a cube gathers in shared memory, and then writes whole.

use cubecl::tile::space::{ComputeScope, Count, Coverage};
use cubecl::tile::{Axis, Level};
use tilecheck_interp::model::{Case, Combine, Delivery};

use crate::convert::{self, Unserved};

/// How results reach the box.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gathering {
    /// Planes add their parts atomically.
    Atomic,
    /// Planes take turns at each chunk of the box.
    Cyclic(Writers),
    /// Each plane has a copy of the box, and the copies are added in order.
    Slots(Writers),
    /// Results are stored, and a tensor map takes the box.
    BulkStore,
}

/// The planes that hold parts of one sum.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Writers {
    /// The level of planes, or of groups of them.
    pub level: usize,
    /// Each contracted axis that it deals, and its number of parts.
    pub parts: Vec<(Axis, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedBox {
    /// The depth of the output's tile that it stands for.
    pub opens_at: usize,
    pub gathering: Gathering,
}

impl Writers {
    fn of(case: &Case, levels: &[Level]) -> Result<Self, Unserved> {
        let deals_to_planes = |level: &Level| {
            let Coverage::Distribute(scope) = level.coverage() else { return false };
            matches!(scope, ComputeScope::Plane | ComputeScope::PlaneGroup { .. })
        };
        let level = levels.iter().position(deals_to_planes);
        let level = level.ok_or(Unserved::new("combine without planes", case.kernel.combine))?;
        let mut parts = Vec::new();
        for axis in case.space.axes().filter(|&axis| !case.out.spans(axis)).map(convert::axis) {
            match levels[level].count(axis) {
                Some(Count::Stated(count) | Count::AllAcross(count)) => parts.push((axis, count)),
                Some(other @ (Count::All | Count::Distributed(_))) => {
                    return Err(Unserved::new("count of planes", other));
                }
                None => {}
            }
        }
        Ok(Self { level, parts })
    }

    pub fn count(&self) -> usize {
        self.parts.iter().map(|&(_, parts)| parts).product()
    }
}

/// The depth of the smallest box that a whole cube holds, with the whole of each sum in it.
fn smallest_whole_box(case: &Case, levels: &[Level]) -> usize {
    let kept = convert::axes(&case.out.logical_axes());
    let leaves_sums_whole = |level: &&Level| match level.coverage() {
        Coverage::Distribute(scope) => scope == ComputeScope::Cube,
        Coverage::Walk => level.axes().iter().all(|axis| kept.contains(axis)),
    };
    levels.iter().take_while(leaves_sums_whole).count()
}

impl SharedBox {
    pub(super) fn of(case: &Case, levels: &[Level]) -> Result<Option<Self>, Unserved> {
        let writers = || Writers::of(case, levels);
        let (gathering, deepest) = match case.kernel.combine {
            Combine::SharedAtomic => (Gathering::Atomic, writers()?.level),
            Combine::SharedCyclic => (Gathering::Cyclic(writers()?), writers()?.level),
            Combine::SharedSlots => (Gathering::Slots(writers()?), writers()?.level),
            Combine::Store if case.out.delivery == Delivery::Tma => {
                (Gathering::BulkStore, smallest_whole_box(case, levels))
            }
            Combine::Store
            | Combine::Atomic
            | Combine::Workspace
            | Combine::LastArrival
            | Combine::Relay => return Ok(None),
            other => return Err(Unserved::new("combine", other)),
        };
        let opens_at = case.kernel.accumulate_at.map_or(deepest, |opened| opened.min(deepest));
        Ok(Some(Self { opens_at, gathering }))
    }
}
