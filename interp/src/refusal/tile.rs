//! What the DSL knows of an operand at one depth of the descent, while a kernel expands.

use smallvec::SmallVec;

use super::{Refusal, Verdict, require};
use crate::algebra;
use crate::model::{Axis, Combine, Map, Role};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::point::Point;

/// An operand's window, or its stage, as it is handed to a level or to the leaf.
pub(super) struct Tile<'a> {
    /// The logical axes. Lines lie along the last.
    pub axes: &'a [Axis],
    /// The box's extents at this launch.
    pub extents: Point,
    /// The axes whose extents are not known until launch.
    pub dynamic: SmallVec<[Axis; 4]>,
    /// The elements in a line.
    pub width: u64,
    /// The map of each coordinate. The pieces of an axis that is stored in tiles count as one.
    pub maps: SmallVec<[&'a Map; 6]>,
    /// Whether two points may read one cell (tile/base.rs:276).
    pub is_gathered: bool,
    pub is_staged: bool,
}

impl<'a> Tile<'a> {
    /// The tile of an operand that the plan has, at `depth`. The leaf's depth is the number of levels.
    pub fn of(plan: &'a Plan, role: Role, depth: usize) -> Self {
        let layout = role.input_index().map_or(&plan.out, |input| &plan.inputs[input]);
        let operand = plan.case().operand(role).expect("each layout is that of an operand");
        let is_dynamic = |axis: &Axis| plan.is_dynamic_at(depth, *axis);
        let mut tile = Self {
            axes: &layout.axes,
            extents: plan.partitioning.extents_at(depth),
            dynamic: layout.axes.iter().copied().filter(is_dynamic).collect(),
            width: operand.width.into(),
            maps: layout.coordinates.iter().map(|coordinate| &coordinate.map).collect(),
            is_gathered: algebra::is_gathered(operand),
            is_staged: false,
        };
        if let Some(stage) = layout.stage.as_ref().filter(|stage| stage.level < depth) {
            tile.width = layout.width.into();
            tile.maps = stage.dims.iter().map(|dim| &dim.map).collect();
            tile.is_gathered = !tile.maps.iter().all(|map| algebra::is_disjoint(map));
            tile.is_staged = true;
        }
        if let Some(axis) = operand.placed_axis() {
            tile.extents[axis] = plan.case().space[axis].size;
            if has_read_its_table(layout, depth) {
                tile.extents[axis] = 1;
                tile.dynamic.retain(|each| *each != axis);
            }
        }
        if role == Role::Out {
            tile.stretch_slots(plan, depth);
        }
        tile
    }

    /// A last arrival's slots are stacked along the output's first axis, two for each share
    /// (launch/arg/last_arrival.rs:184). Until a level cuts that axis, a slot is as tall as them all.
    fn stretch_slots(&mut self, plan: &Plan, depth: usize) {
        if plan.case().kernel.combine != Combine::LastArrival {
            return;
        }
        let Some(&stacked) = self.axes.first() else { return };
        let Some(shares) = plan.levels()[0].shared_by else { return };
        if plan.levels()[..depth].iter().all(|level| level.cut(stacked).is_none()) {
            self.extents[stacked] = self.extents[stacked].saturating_mul(2 * shares);
        }
    }

    pub fn spans(&self, axis: Axis) -> bool {
        self.axes.contains(&axis)
    }

    /// The axis that lines lie along.
    pub fn last_axis(&self) -> Option<Axis> {
        self.axes.last().copied()
    }

    /// Whether the last axis is one of `other`'s too.
    pub fn ends_with_an_axis_of(&self, other: &Tile) -> bool {
        self.last_axis().is_some_and(|axis| other.spans(axis))
    }

    /// Whether the coordinates are the logical axes, in order (layout/projection/base.rs:217).
    pub fn is_direct(&self) -> bool {
        self.maps.iter().map(|map| map.identity()).eq(self.axes.iter().copied().map(Some))
    }

    /// Whether the kernel is compiled for exactly one position along `axis`.
    pub fn is_one_wide(&self, axis: Axis) -> bool {
        self.extents[axis] == 1 && !self.dynamic.contains(&axis)
    }

    /// Whether the last axis holds whole lines of `width`. A dynamic one is taken to.
    pub fn holds_whole_lines(&self, width: u64) -> bool {
        self.last_axis().is_none_or(|axis| {
            self.dynamic.contains(&axis) || self.extents[axis].is_multiple_of(width)
        })
    }

    /// Asking for the size of a dynamic extent panics (space/extent.rs:18).
    pub fn require_static(&self) -> Verdict {
        require(self.dynamic.is_empty(), Refusal::DynamicExtent)
    }

    /// A read or a write through the tile's maps steps its last coordinate in lines, so every
    /// other axis in that coordinate must step by whole ones (layout/projection/in_kernel.rs:78).
    pub fn require_addressable_lines(&self) -> Verdict {
        let mut terms = self.maps.last().into_iter().flat_map(|map| &map.terms);
        let steps_by_lines = terms.all(|term| {
            Some(term.axis) == self.last_axis() || term.scale.value.is_multiple_of(self.width)
        });
        require(steps_by_lines, Refusal::MidLine)
    }
}

/// Whether an operand's table has been read above `depth`. A stage carries no table
/// (tile/kind/memory/stage.rs:352), so one that was not read before the stage never is.
fn has_read_its_table(layout: &Layout, depth: usize) -> bool {
    let Some(read_at) = layout.table.as_ref().and_then(|table| table.level) else { return true };
    read_at < depth && layout.stage.as_ref().is_none_or(|stage| read_at <= stage.level)
}
