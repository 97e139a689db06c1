//! Where a plan's sums are held, what they start from and in what order they are rounded.

use super::Plan;
use super::invalid::{Flaw, Invalid, ensure};
use super::layout::Rule;
use super::level::{Count, Cut, Level, Scope};
use crate::limits;
use crate::model::{
    Accumulator, Axis, BlockModel, Combine, KernelKey, Lanes, Op, Place, Type, Verb,
};
use crate::point::Point;

/// The order in which one call of a leaf adds a cell's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One chain from the seed.
    Chain,
    /// A chain in each lane, the first from the seed; the lanes are folded after each call.
    Lanes(u64),
    /// A chain from the identity for each run of this many terms, which is then added on.
    Runs(u64),
    /// A chain in each lane, kept from call to call and folded at the drain.
    KeptLanes(u64),
    /// A chain in each lane from the identity; the fold of the lanes is added to the seed.
    Lines(u64),
}

/// How the units of a plane share a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitShare {
    /// All do the same work.
    Repeated,
    /// Each has cells of its own.
    Whole,
    /// All hold parts of one cell.
    Plane,
    /// Groups of them hold parts of one cell.
    Group,
}

impl UnitShare {
    /// Whether units fold their parts together.
    pub fn reduces(self) -> bool {
        matches!(self, Self::Plane | Self::Group)
    }
}

/// What a destination holds before the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// The values that the case gives.
    Values,
    /// The identity.
    Identity,
    /// Poison.
    Poison,
}

impl Plan {
    pub(super) fn choose_summing(&mut self) -> Result<(), Invalid> {
        let kernel = &self.case.kernel;
        let key = Place::KernelKey;
        let first = self.levels().first().filter(|level| level.scope == Scope::Cube);
        let promoted = kernel.accumulator != Accumulator::Memory;
        let opened = match kernel.combine {
            Combine::Relay => {
                ensure(self.relay_cut().is_some(), key(KernelKey::Combine), Flaw::RelayShape)?;
                0
            }
            Combine::LastArrival => {
                let shared = first.is_some_and(|level| level.shared_by.is_some());
                ensure(shared, key(KernelKey::Combine), Flaw::LastArrivalShape)?;
                1
            }
            _ => {
                let sums = |level: &Level| {
                    level.scope == Scope::Walk && self.summed(level).next().is_some()
                };
                self.levels().iter().position(sums).unwrap_or(self.levels().len())
            }
        };
        let (level, levels) = (kernel.accumulate_at.unwrap_or(opened), self.levels().len());
        ensure(level <= levels, key(KernelKey::AccumulateAt), Flaw::NoSuchLevel { level, levels })?;

        let usual =
            if self.has_fragments() && self.out.ty.is_float() { Type::F32 } else { self.out.ty };
        let sum_type = kernel.accumulate_in.unwrap_or(usual);
        let in_place = !promoted && matches!(kernel.combine, Combine::Store | Combine::Atomic);
        let fits = !in_place || sum_type == self.out.ty;
        ensure(fits, key(KernelKey::AccumulateIn), Flaw::MemoryType(self.out.ty))?;

        let continues = promoted || self.case.out.values.is_some() || self.steps_a_sum();
        self.verb = kernel.verb.unwrap_or(if continues { Verb::Mma } else { Verb::Mm });
        self.promoted_at = promoted.then_some(level);
        self.sum_type = sum_type;
        self.form = self.choose_form();
        self.unit_share = self.choose_unit_share();
        let kernel = &mut self.case.kernel;
        kernel.verb = Some(self.verb);
        kernel.accumulate_at = self.promoted_at;
        kernel.accumulate_in = Some(sum_type);
        kernel.lanes.get_or_insert(Lanes::Count(self.partitioning.lanes as u32));
        Ok(())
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
        self.case.kernel.combine == Combine::Atomic && self.terms() < limits::TERMS_WITH_ADDENDS
    }

    /// Whether what is written for the cell at `point` goes on to the output. The second launch
    /// of a workspace covers the space alone.
    #[doc(hidden)]
    pub fn reaches_output(&self, point: &Point) -> bool {
        !self.case.kernel.combine.has_second_launch() || self.holds(&self.kept, point)
    }

    fn choose_form(&self) -> Form {
        let (kernel, lined) = (&self.case.kernel, &self.inputs[self.inputs.len() - 1]);
        let registers =
            kernel.accumulator == Accumulator::Registers && self.case.op.is_contraction();
        // A block of registers takes any axis of the lhs for one that is summed.
        let along = |axis: &&Axis| match registers {
            true => self.inputs[0].axes.contains(axis),
            false => Some(*axis) == self.contracted.last(),
        };
        let Some(&axis) = lined.axes.last().filter(along) else { return Form::Chain };
        let width = u64::from(lined.width);
        let whole =
            self.contracted.contains(&axis) && self.partitioning.leaf[axis].is_multiple_of(width);
        let width = if whole { width } else { 1 };
        match (self.case.op, width) {
            _ if self.has_fragments() => Form::Chain,
            (_, 2..) if registers && kernel.block.partials => Form::KeptLanes(width),
            _ if registers => Form::Runs(width),
            (Op::Copy, _) | (_, 1) => Form::Chain,
            (op, _) if op.is_reduction() => Form::Lines(width),
            _ => Form::Lanes(width),
        }
    }

    fn choose_unit_share(&self) -> UnitShare {
        let Some((_, level)) = self.partitioning.level_of(Scope::Unit) else {
            return UnitShare::Repeated;
        };
        let dealt = |cut: &&Cut| cut.instances > 1 || matches!(cut.count, Count::Distributed(_));
        let (summed, all) =
            (self.summed(level).filter(dealt).count(), level.cuts.iter().filter(dealt).count());
        match (summed, all) {
            _ if level.launch_wide.is_some() => UnitShare::Whole,
            (_, 0) => UnitShare::Repeated,
            (0, _) => UnitShare::Whole,
            _ if summed == all => UnitShare::Plane,
            _ => UnitShare::Group,
        }
    }

    /// Whether a write at `point`, outside the space, lands on another point's cell through a
    /// split axis. Atomic adds from two points commute, so they do no harm.
    pub(crate) fn clobbers(&self, point: &Point) -> bool {
        let anothers = |cell| {
            let owner = crate::explain::point_of(self, cell);
            owner.is_none_or(|owner| self.kept.iter().any(|&axis| owner[axis] != point[axis]))
        };
        !self.holds(&self.kept, point)
            && self.case.kernel.combine != Combine::Atomic
            && self.out.coordinates.iter().any(|each| each.map.terms.len() > 1)
            && self
                .out
                .access(point, Default::default(), Rule::Schedule)
                .cell()
                .is_some_and(anothers)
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

    /// The model of the tensor cores that add the terms, if they do and it is known.
    #[doc(hidden)]
    pub fn block_model(&self) -> Option<BlockModel> {
        let fits = |model: &BlockModel| {
            let same = (model.instruction, model.accumulator)
                == (self.case.kernel.accumulator, self.sum_type);
            same && self.inputs.iter().all(|input| input.ty == model.input)
        };
        let applies =
            self.has_fragments() && self.case.op == Op::SumProd && self.sum_type.is_float();
        self.profile.tensor_cores.iter().copied().find(fits).filter(|_| applies)
    }

    /// Whether a leaf's result is added to what its destination holds, by a read and a write.
    #[doc(hidden)]
    pub fn adds_in_place(&self) -> bool {
        let seeded = match self.case.kernel.combine {
            Combine::Atomic | Combine::Relay => return false,
            Combine::Store => self.case.out.values.is_some(),
            Combine::Workspace | Combine::LastArrival => false,
        };
        self.verb == Verb::Mma && (self.promoted_at.is_none() || seeded)
    }

    /// What the output holds before the launch.
    #[doc(hidden)]
    pub fn start(&self) -> Start {
        match self.case.kernel.combine {
            _ if self.case.out.values.is_some() => Start::Values,
            Combine::Atomic => Start::Identity,
            Combine::Store if self.adds_in_place() => Start::Identity,
            _ => Start::Poison,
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
