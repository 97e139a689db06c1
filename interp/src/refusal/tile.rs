//! What the DSL knows of an operand at one depth of the descent, while a kernel expands.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{Refusal, Verdict, require};
use crate::algebra;
use crate::model::{Accumulator, Axis, Combine, Field, Map, Operand, Role, ScaleAt, TableBy, Type};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::Level;
use crate::point::Point;

/// An operand's window, or its stage, as it is handed to a level or to the leaf.
pub(super) struct Tile<'a> {
    /// The logical axes. Lines lie along the last.
    pub axes: &'a [Axis],
    /// The box's extents at this launch.
    pub extents: Point,
    /// The axes whose extents are not known until launch.
    pub dynamic: SmallVec<[Axis; 4]>,
    /// The values in a line: the run of a load along its finest axis.
    pub width: u64,
    /// What one load covers along each axis, finest first.
    pub load: SmallVec<[(Axis, u64); 2]>,
    /// The map of each coordinate. The pieces of an axis that is stored in tiles count as one.
    pub maps: SmallVec<[Cow<'a, Map>; 6]>,
    /// Whether two points may read one cell (tile/base.rs:276).
    pub is_gathered: bool,
    pub is_staged: bool,
    /// The type that a reader takes its values at.
    pub ty: Type,
    /// The field that its values are still packed in.
    pub field: Option<Field>,
    /// The scales that its values are still under, innermost first.
    pub scales: &'a [Operand],
    /// Whether its values are still indices into a codebook.
    pub looks_up: bool,
}

impl<'a> Tile<'a> {
    /// The tile of an operand that the plan has, at `depth`. The leaf's depth is the number of levels.
    pub fn of(plan: &'a Plan, role: Role, depth: usize) -> Self {
        let layout = role.input_index().map_or(&plan.out, |input| &plan.inputs[input]);
        let operand = plan.case().operand(role).expect("each layout is that of an operand");
        let mut tile = Self::in_buffer(plan, layout, operand, depth);
        let puts_scales_on_late = plan.case().kernel.scale_at == ScaleAt::Leaf;
        if !puts_scales_on_late {
            tile.scales = split_scales(plan, operand).0;
        }
        if layout.stage.as_ref().is_some_and(|stage| stage.level < depth) {
            tile.stage(plan, layout, operand);
        }
        if puts_scales_on_late && depth == plan.levels().len() {
            tile.scales = &operand.scales;
        }
        tile.place(plan, layout, operand, depth);
        if role == Role::Out {
            tile.stretch_slots(plan, depth);
        }
        tile
    }

    /// The tile of one level of an input's scales.
    pub fn of_scale(plan: &'a Plan, role: Role, level: usize, depth: usize) -> Self {
        let layout = role.input_index().map_or(&plan.out, |input| &plan.inputs[input]);
        let input = plan.case().operand(role).expect("each layout is that of an operand");
        let mut tile = Self::in_buffer(plan, &layout.scales[level], &input.scales[level], depth);
        tile.place(plan, layout, input, depth);
        tile
    }

    /// A window of a buffer, under no scales.
    fn in_buffer(plan: &Plan, layout: &'a Layout, operand: &Operand, depth: usize) -> Self {
        let is_dynamic = |axis: &Axis| plan.is_dynamic_at(depth, *axis);
        let load = load_extents(operand).unwrap_or_default();
        Self {
            axes: &layout.axes,
            extents: plan.partitioning.extents_at(depth),
            dynamic: layout.axes.iter().copied().filter(is_dynamic).collect(),
            width: load.first().map_or(operand.width.into(), |&(_, run)| run),
            load,
            maps: layout.coordinates.iter().map(|each| Cow::Borrowed(&each.map)).collect(),
            is_gathered: algebra::is_gathered(operand),
            is_staged: false,
            ty: operand.element(),
            field: operand.packed,
            scales: &[],
            looks_up: operand.codebook.is_some(),
        }
    }

    /// Whether a stage of it holds its values decoded (tile/base.rs:217).
    pub fn decodes_into_a_stage(&self) -> bool {
        self.is_quantised() || self.field.is_some_and(|field| field.per_word() == 1)
    }

    /// Makes it the operand's stage (stage/staged.rs:93).
    fn stage(&mut self, plan: &Plan, layout: &'a Layout, operand: &Operand) {
        let is_dense = self.decodes_into_a_stage() || self.field.is_some();
        if self.decodes_into_a_stage() {
            let leaf = self.last_axis().map_or(1, |axis| plan.partitioning.leaf[axis]);
            self.width = algebra::gcd(leaf, self.width);
            self.ty = operand.stage_type.unwrap_or(self.ty);
            self.field = None;
            self.scales = &[];
            self.looks_up = false;
        }
        if self.field.is_none() {
            self.width = operand.stage_width.map_or(self.width, u64::from);
        }
        self.load = self.last_axis().map(|axis| (axis, self.width)).into_iter().collect();
        self.maps = match &layout.stage {
            Some(stage) if !is_dense => {
                stage.dims.iter().map(|dim| Cow::Borrowed(&dim.map)).collect()
            }
            Some(_) | None => self.axes.iter().map(|&axis| Cow::Owned(Map::of(axis))).collect(),
        };
        self.is_gathered = !self.maps.iter().all(|map| algebra::is_disjoint(map));
        self.is_staged = true;
    }

    /// Narrows it to one position along the axis that the table of `input` places, once that is read.
    fn place(&mut self, plan: &Plan, layout: &Layout, input: &Operand, depth: usize) {
        let Some(axis) = input.placed_axis() else { return };
        self.extents[axis] = plan.case().space[axis].size;
        if has_read_its_table(plan, layout, depth) {
            self.extents[axis] = 1;
            self.dynamic.retain(|each| *each != axis);
        }
    }

    /// Whether it has scales or a codebook (tile/base.rs:1402).
    pub fn is_quantised(&self) -> bool {
        self.looks_up || !self.scales.is_empty()
    }

    /// The values in one load, over all of its axes.
    pub fn values_in_a_load(&self) -> u64 {
        self.load.iter().map(|&(_, extent)| extent).product()
    }

    /// Most readers ask for a tile's vector size (layout/storage/vector_tile.rs:122).
    pub fn require_one_axis_loads(&self) -> Verdict {
        require(self.load.len() <= 1, Refusal::Load("this reader takes a load along one axis"))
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
fn has_read_its_table(plan: &Plan, layout: &Layout, depth: usize) -> bool {
    let Some(table) = &layout.table else { return true };
    let Some(read_at) = table.level else { return true };
    if table.stated.by == TableBy::Walk {
        let routes = |level: &Level| level.cut(table.stated.indexing.axis()).is_some();
        return plan.levels().iter().position(routes).unwrap_or(read_at) < depth;
    }
    read_at < depth && layout.stage.as_ref().is_none_or(|stage| read_at <= stage.level)
}

/// What one load of an operand covers along each axis, finest first: a line, or the stored tiles
/// that hold as many values (layout/storage/vector_tile.rs:42).
pub(super) fn load_extents(operand: &Operand) -> Result<SmallVec<[(Axis, u64); 2]>, Refusal> {
    let values = u64::from(operand.width);
    if operand.stored_tiles.is_empty() || values == 1 {
        return Ok(operand.logical_axes().last().map(|&axis| (axis, values)).into_iter().collect());
    }
    let mut extents = SmallVec::<[(Axis, u64); 2]>::new();
    let mut held = 1u64;
    for &(axis, count) in operand.stored_tiles.iter().filter(|&&(_, count)| count > 1) {
        if held >= values {
            break;
        }
        held = held.saturating_mul(count);
        match extents.iter().position(|&(taken, _)| taken == axis) {
            None => extents.push((axis, count)),
            Some(at) if at + 1 == extents.len() => {
                extents[at].1 = extents[at].1.saturating_mul(count)
            }
            // layout/storage/vector_tile.rs:69
            Some(_) => return Err(Refusal::Load("it does not come back to an axis")),
        }
    }
    // layout/storage/vector_tile.rs:57 and :78
    require(held == values, Refusal::Load("it is a whole number of the finest stored tiles"))?;
    Ok(extents)
}

/// An input's levels of scales: those that its terms keep, and those that it gives up to the sum
/// (tile/base.rs:1363 and tile/factor.rs:177).
pub(super) fn split_scales<'a>(plan: &Plan, input: &'a Operand) -> (&'a [Operand], &'a [Operand]) {
    let kernel = &plan.case().kernel;
    let scales_in_place = matches!(kernel.accumulator, Accumulator::Registers | Accumulator::Mma);
    if kernel.scale_at != ScaleAt::Sum || !scales_in_place || input.codebook.is_some() {
        return (&input.scales, &[]);
    }
    let varies_in_a_sum = |scale: &&Operand| {
        scale.dims.iter().flat_map(|map| map.axes()).any(|axis| !plan.kept.contains(&axis))
    };
    input.scales.split_at(input.scales.iter().take_while(varies_in_a_sum).count())
}
