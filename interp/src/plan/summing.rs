//! Where a plan's sums are held, what they start from and in what order they are rounded.

use super::facts::Plan;
use super::invalid::{Flaw, Invalid, ensure};
use super::level::{Count, Cut, Level, Scope};
use super::sums::{Start, SumOrder, UnitShare};
use crate::limits;
use crate::model::{
    Accumulator, BlockModel, Combine, CopyBy, KernelKey, Lanes, Monoid, Op, OpKind, OperandKey,
    Place, Role, Type, Verb,
};
use crate::point::Point;

/// The terms that one 16-bit `mma` instruction adds to a cell.
const MMA_DEPTH: u64 = 16;

/// The terms of the instruction that `mma` falls back on, for a leaf whose depth is no multiple of
/// that.
const SHALLOW_MMA_DEPTH: u32 = 8;

impl Plan {
    /// Works out the keys of `[kernel]` that the case leaves to defaults, and writes them into it.
    pub(super) fn choose_summing(&mut self) -> Result<(), Invalid> {
        let kernel = &self.case.kernel;
        let promoted = kernel.accumulator.is_promoted();
        let level = kernel.accumulate_at.unwrap_or(self.usual_opening_level()?);
        let levels = self.levels().len();
        let place = Place::KernelKey(KernelKey::AccumulateAt);
        ensure(level <= levels, place, Flaw::NoSuchLevel { level, levels })?;

        let widens = self.has_fragments() && self.out.ty.is_float();
        let sum_type = kernel.accumulate_in.unwrap_or(if widens { Type::F32 } else { self.out.ty });
        if !promoted && kernel.combine.writes_output_directly() {
            let place = Place::KernelKey(KernelKey::AccumulateIn);
            ensure(sum_type == self.out.ty, place, Flaw::MemoryType(self.out.ty))?;
        }

        let continues = promoted || self.case.out.values.is_some() || self.steps_a_sum();
        self.verb = kernel.verb.unwrap_or(if continues { Verb::Mma } else { Verb::Mm });
        self.promoted_at = promoted.then_some(level);
        self.sum_type = sum_type;
        self.check_drain()?;
        self.form = self.choose_sum_order();
        self.unit_share = self.choose_unit_share();
        let kernel = &mut self.case.kernel;
        kernel.verb = Some(self.verb);
        kernel.accumulate_at = self.promoted_at;
        kernel.accumulate_in = Some(sum_type);
        kernel.lanes.get_or_insert(Lanes::Count(self.partitioning.lanes as u32));
        Ok(())
    }

    /// The default of `accumulate_at`. It also checks that the levels suit the combine.
    fn usual_opening_level(&self) -> Result<usize, Invalid> {
        let place = Place::KernelKey(KernelKey::Combine);
        match self.case.kernel.combine {
            Combine::Relay => {
                ensure(self.relay_cut().is_some(), place, Flaw::RelayShape)?;
                Ok(0)
            }
            Combine::LastArrival => {
                let shared = |top: &Level| top.scope == Scope::Cube && top.shared_by.is_some();
                ensure(self.levels().first().is_some_and(shared), place, Flaw::LastArrivalShape)?;
                Ok(1)
            }
            Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => {
                let planes = self.merging_planes().map(|(depth, _)| depth);
                let below_cubes = self.below_the_cubes();
                ensure(planes.is_some_and(|depth| depth >= below_cubes), place, Flaw::MergeShape)?;
                Ok(below_cubes)
            }
            Combine::Store | Combine::Atomic | Combine::Workspace => {
                let walks_a_sum = |level: &Level| {
                    level.scope == Scope::Walk && self.summed(level).next().is_some()
                };
                Ok(self.levels().iter().position(walks_a_sum).unwrap_or(self.levels().len()))
            }
        }
    }

    /// Checks that there is a drain where a merge or the output's scale needs one.
    fn check_drain(&self) -> Result<(), Invalid> {
        let combine = self.case.kernel.combine;
        if let Some(merged_at) = self.merged_at() {
            let drains_whole =
                self.promoted_at == Some(merged_at) || combine == Combine::SharedAtomic;
            let suits = drains_whole && merged_at >= self.below_the_cubes();
            ensure(suits, Place::KernelKey(KernelKey::Combine), Flaw::MergeAccumulator)?;
        }
        let drains_a_sum = self.promoted_at.is_some()
            && self.case.op.monoid() == Monoid::Sum
            && !self.adds_in_place();
        let place = Place::OperandKey(Role::Out, OperandKey::Scale);
        ensure(drains_a_sum || self.case.out.scale.is_none(), place, Flaw::ScaleWithoutDrain)
    }

    fn below_the_cubes(&self) -> usize {
        self.partitioning.level_of(Scope::Cube).map_or(0, |(depth, _)| depth + 1)
    }

    /// The level whose planes merge their parts in shared memory, and its number.
    #[doc(hidden)]
    pub fn merging_planes(&self) -> Option<(usize, &Level)> {
        if !self.case.kernel.combine.merges_in_shared_memory() {
            return None;
        }
        self.levels().iter().enumerate().find(|(_, level)| {
            matches!(level.scope, Scope::Plane | Scope::Group(_)) && level.launch_wide.is_none()
        })
    }

    /// The depth of the box over which a merge in shared memory is opened.
    #[doc(hidden)]
    pub fn merged_at(&self) -> Option<usize> {
        let (planes, _) = self.merging_planes()?;
        Some(self.promoted_at.map_or(planes, |opened| opened.min(planes)))
    }

    /// The number of planes, or groups of them, that hold a part of each cell of such a merge.
    #[doc(hidden)]
    pub fn merge_writers(&self) -> u64 {
        let Some((_, level)) = self.merging_planes() else { return 1 };
        let parts = limits::product(self.summed(level).map(|cut| cut.instances));
        level.shared_by.unwrap_or(parts)
    }

    /// The number of instructions that one leaf of `mma` takes in lane runs, if it does: when it
    /// is several 16-bit instructions deep, and some input is read from global memory.
    #[doc(hidden)]
    pub fn lane_run_steps(&self) -> Option<u64> {
        if self.case.kernel.accumulator != Accumulator::Mma {
            return None;
        }
        let depth = self.partitioning.leaf.volume(&self.contracted);
        let is_deep = depth > MMA_DEPTH && depth.is_multiple_of(MMA_DEPTH);
        let is_16_bit = self.inputs.iter().all(|input| input.reader.gives().bits() == 16);
        let reads_global = self.inputs.iter().any(|input| input.stage.is_none());
        (is_deep && is_16_bit && reads_global).then_some(depth / MMA_DEPTH)
    }

    /// Where the `nth` term that a leaf adds is in the leaf, row-major over its contracted axes.
    /// In lane runs each quad of units holds a quarter of the depth, and gives each instruction
    /// two pairs from it: one for each half of the instruction.
    #[inline]
    pub(crate) fn term_in_leaf(&self, nth: u64) -> u64 {
        let Some(steps) = self.lane_run_steps() else { return nth };
        let step = nth / MMA_DEPTH;
        let half = nth / 8 % 2;
        let quad = nth / 2 % 4;
        4 * (steps * quad + step) + 2 * half + nth % 2
    }

    /// A level's cuts along contracted axes.
    #[doc(hidden)]
    pub fn summed<'a>(&'a self, level: &'a Level) -> impl Iterator<Item = &'a Cut> + Clone {
        level.cuts.iter().filter(|cut| self.contracted.contains(&cut.axis))
    }

    /// Whether some instance may take more than one step of a sum at level `depth`.
    #[doc(hidden)]
    pub fn steps_a_sum_at(&self, depth: usize) -> bool {
        let level = &self.levels()[depth];
        self.summed(level).any(|cut| {
            let one_each = level.distributes() && cut.count == Count::All;
            !one_each && (cut.steps() > 1 || self.counted_at_launch(depth, cut))
        })
    }

    /// Whether some instance may call more than one leaf for a cell.
    fn steps_a_sum(&self) -> bool {
        (0..self.levels().len()).any(|depth| self.steps_a_sum_at(depth))
    }

    /// Whether a run keeps each cell's atomic addends apart, as the `one-of` comparison needs.
    #[doc(hidden)]
    pub fn keeps_addends(&self) -> bool {
        self.case.kernel.combine.adds_in_any_order() && self.terms() < limits::TERMS_WITH_ADDENDS
    }

    /// Whether what is written for the cell at `point` goes on to the output. The second launch
    /// of a workspace covers the space alone, and so does the box of a merge in shared memory along
    /// each axis that no level above it cuts.
    #[doc(hidden)]
    pub fn reaches_output(&self, point: &Point) -> bool {
        if let Some(depth) = self.merged_at() {
            let is_cut = |axis| self.levels()[..depth].iter().any(|it| it.cut(axis).is_some());
            return self.kept.iter().all(|&axis| point[axis] < self.extents[axis] || is_cut(axis));
        }
        !self.case.kernel.combine.has_second_launch() || self.holds(&self.kept, point)
    }

    fn choose_sum_order(&self) -> SumOrder {
        let kernel = &self.case.kernel;
        let in_registers = match kernel.accumulator {
            Accumulator::Cmma | Accumulator::Mma | Accumulator::Wgmma => return SumOrder::Chain,
            Accumulator::Registers => self.case.op.is_contraction(),
            Accumulator::Memory => false,
        };
        // The order follows the lines of the last input, if they run along the sum.
        let lined = &self.inputs[self.inputs.len() - 1];
        let Some(&axis) = lined.axes.last() else { return SumOrder::Chain };
        let along_the_sum = if in_registers {
            // A block of registers takes any axis of the lhs for one that is summed.
            self.inputs[0].axes.contains(&axis)
        } else {
            self.contracted.last() == Some(&axis)
        };
        if !along_the_sum {
            return SumOrder::Chain;
        }
        let width = u64::from(lined.width);
        let whole_lines =
            self.contracted.contains(&axis) && self.partitioning.leaf[axis].is_multiple_of(width);
        let width = if whole_lines { width } else { 1 };
        if in_registers && kernel.block.partials && width > 1 {
            return SumOrder::KeptLanes(width);
        }
        if in_registers {
            return SumOrder::Runs(width);
        }
        match self.case.op.kind() {
            OpKind::Contraction(_) if width > 1 => SumOrder::Lanes(width),
            OpKind::Reduction if width > 1 => SumOrder::Lines(width),
            OpKind::Contraction(_) | OpKind::Reduction | OpKind::Copy => SumOrder::Chain,
        }
    }

    fn choose_unit_share(&self) -> UnitShare {
        let Some((_, level)) = self.partitioning.level_of(Scope::Unit) else {
            return UnitShare::Repeated;
        };
        if level.launch_wide.is_some() {
            return UnitShare::Whole;
        }
        let is_dealt = |cut: &&Cut| cut.instances > 1 || matches!(cut.count, Count::Distributed(_));
        let dealt = level.cuts.iter().filter(is_dealt).count();
        let summed = self.summed(level).filter(is_dealt).count();
        if dealt == 0 {
            UnitShare::Repeated
        } else if summed == 0 {
            UnitShare::Whole
        } else if summed == dealt {
            UnitShare::Plane
        } else {
            UnitShare::Group
        }
    }

    /// The cut whose cubes take turns in a relay.
    #[doc(hidden)]
    pub fn relay_cut(&self) -> Option<&Cut> {
        let level = self.levels().first().filter(|level| level.scope == Scope::Cube)?;
        self.summed(level).find(|cut| matches!(cut.count, Count::Across(_)))
    }

    /// Whether a matrix instruction holds the sums.
    #[doc(hidden)]
    pub fn has_fragments(&self) -> bool {
        self.case.kernel.accumulator.has_fragments()
    }

    /// Whether the planes of a group share its work, as in a copy or `wgmma`. If not, each does all.
    #[doc(hidden)]
    pub fn planes_of_a_group_work_as_one(&self) -> bool {
        let kernel = &self.case.kernel;
        let copy_together = self.case.op == Op::Copy && kernel.copy != CopyBy::Units;
        copy_together || kernel.accumulator == Accumulator::Wgmma
    }

    /// The model of the tensor cores that add the terms, if they do and it is known.
    #[doc(hidden)]
    pub fn block_model(&self) -> Option<BlockModel> {
        if !self.has_fragments() || self.case.op != Op::SumProd || !self.sum_type.is_float() {
            return None;
        }
        let of = |instruction| {
            self.profile.tensor_cores.iter().copied().find(|model| {
                model.instruction == instruction
                    && model.accumulator == self.sum_type
                    && self.inputs.iter().all(|input| input.reader.gives() == model.input)
            })
        };
        // Where no model of `wgmma` is given, it is taken to round as `mma` does.
        let instruction = self.case.kernel.accumulator;
        let mut model = match instruction {
            Accumulator::Wgmma => of(instruction).or(of(Accumulator::Mma))?,
            _ => of(instruction)?,
        };
        let depth = self.partitioning.leaf.volume(&self.contracted);
        if instruction == Accumulator::Mma && !depth.is_multiple_of(MMA_DEPTH) {
            model.block = model.block.min(SHALLOW_MMA_DEPTH);
        }
        Some(model)
    }

    /// Whether a leaf's result is added to what its destination holds, by a read and a write.
    #[doc(hidden)]
    pub fn adds_in_place(&self) -> bool {
        let seeded = match self.case.kernel.combine {
            Combine::Atomic | Combine::Relay => return false,
            Combine::Store => self.case.out.values.is_some(),
            Combine::Workspace | Combine::LastArrival => false,
            Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => false,
        };
        self.verb == Verb::Mma && (self.promoted_at.is_none() || seeded)
    }

    /// What the output holds before the launch.
    #[doc(hidden)]
    pub fn start(&self) -> Start {
        if self.case.out.values.is_some() {
            return Start::Values;
        }
        match self.case.kernel.combine {
            Combine::Atomic => Start::Identity,
            Combine::Store if self.adds_in_place() => Start::Identity,
            Combine::Store | Combine::Workspace | Combine::LastArrival | Combine::Relay => {
                Start::Poison
            }
            Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => Start::Poison,
        }
    }

    /// The levels that split a sum over cubes or planes, each with its number of parts.
    #[doc(hidden)]
    pub fn splits(&self) -> impl Iterator<Item = (usize, u64)> + Clone {
        self.levels().iter().enumerate().filter_map(|(depth, level)| {
            let parts = limits::product(self.summed(level).map(|cut| cut.instances));
            let parts = level.shared_by.unwrap_or(parts);
            let wide =
                !matches!(level.scope, Scope::Walk | Scope::Unit) || level.launch_wide.is_some();
            (wide && parts > 1).then_some((depth, parts))
        })
    }

    /// The slabs of a workspace: one for each part of a split sum.
    #[doc(hidden)]
    pub fn slabs(&self) -> u64 {
        limits::product(self.splits().map(|(_, parts)| parts))
    }
}
