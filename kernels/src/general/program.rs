//! Every decision about a case's kernel, made once: what the kernel is told when it is compiled.

use cubecl::ir::ElemType;
use cubecl::tile::ops::matmul::{LoadMethod, MmaIo};
use cubecl::tile::space::{ComputeScope, Count, Coverage};
use cubecl::tile::{
    Axis, Instruction, Level, MmaOperands, Monoid, RegisterBlock, Scratch, Semiring, Space,
};
use tilecheck_interp::model::{
    self, Accumulator, Case, Combine, Drain, Load, Op, Type, Verb, Word,
};

use super::copy::CopyCall;
use super::lookup::{TableUse, bound_table, key_level, routed_axis, steered_walk};
use super::reading::{Erased, Reading};
use super::shared_box::{Gathering, SharedBox};
use super::staging::Staging;
use crate::convert::{self, Unserved};

/// What a leaf does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    Contract(Semiring),
    Reduce(Monoid),
    Copy(CopyCall),
}

/// Where partial results go. Each variant has a kernel of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    Store,
    Atomic,
    Workspace,
    Relay,
    LastArrival,
}

/// Which of a level's steps an instance takes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "a kernel has a few steps, made once")]
pub enum Taking {
    /// All that the walk gives it.
    #[default]
    Whole,
    /// The same, unrolled, since each step has a block of the promoted accumulator.
    Unrolled,
    /// Its share of the steps of this level and of the given one, which is next.
    Share(Level),
    /// Those that its share of the level above owns.
    InShare,
    /// This many `range` windows, one after another.
    Windows(usize),
    /// The `range` that a table of this input gives.
    Ranged(usize),
}

/// How one level is walked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Step {
    pub taking: Taking,
    /// The input that it is walked within.
    pub within: Option<usize>,
    /// The input whose table routes it, and the axis along which.
    pub route: Option<(usize, Axis)>,
    pub staging: Staging,
    /// The contracted axes that it splits over the slabs of a workspace.
    pub splits: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub destination: Destination,
    /// One step for each level, outermost first.
    pub steps: Vec<Step>,
    pub inputs: Vec<Reading>,
    pub erased_output: Option<Erased>,
    pub shared_box: Option<SharedBox>,
    pub work: Work,
    /// The type of a promoted accumulator, and of a merge in shared memory.
    pub sum: ElemType,
    /// The f32 that multiplies each sum before it is drained.
    pub output_scale: Option<Word>,
    /// Whether a leaf continues its sum, and does not start it again.
    pub continues: bool,
    pub block: RegisterBlock,
    /// The promoted accumulator's instruction.
    pub instruction: Option<Instruction>,
    /// The depth at which the descent opens and drains the accumulator, unless the kernel of the
    /// destination, a merge or a stage does so itself.
    pub opens_at: Option<usize>,
    /// Whether the descent drains the accumulator with `copy_from`, and not with `drained_into`.
    pub drains_by_copy: bool,
    /// The planes that compute, where others only fill stages.
    pub computing_planes: Option<u32>,
}

impl Work {
    fn of(case: &Case, levels: &[Level]) -> Result<Self, Unserved> {
        Ok(match case.op {
            Op::SumProd => Self::Contract(Semiring::SUM_PROD),
            Op::MinSum => Self::Contract(Semiring::MIN_SUM),
            Op::MaxSum => Self::Contract(Semiring::MAX_SUM),
            Op::Sum => Self::Reduce(Monoid::Sum),
            Op::Prod => Self::Reduce(Monoid::Prod),
            Op::Min => Self::Reduce(Monoid::Min),
            Op::Max => Self::Reduce(Monoid::Max),
            Op::Copy => Self::Copy(CopyCall::of(case, sum_type(case), levels)?),
            other => return Err(Unserved::new("operation", other)),
        })
    }

    /// How two partial results combine. The parts of a copy are added.
    pub fn monoid(self) -> Monoid {
        match self {
            Self::Contract(semiring) => semiring.add(),
            Self::Reduce(monoid) => monoid,
            Self::Copy(_) => Monoid::Sum,
        }
    }
}

impl Destination {
    pub fn of(combine: Combine) -> Result<Self, Unserved> {
        match combine {
            Combine::Store => Ok(Self::Store),
            // The cube stores what its planes have merged.
            Combine::SharedAtomic | Combine::SharedCyclic | Combine::SharedSlots => Ok(Self::Store),
            Combine::Atomic => Ok(Self::Atomic),
            Combine::Workspace => Ok(Self::Workspace),
            Combine::Relay => Ok(Self::Relay),
            Combine::LastArrival => Ok(Self::LastArrival),
            other => Err(Unserved::new("combine", other)),
        }
    }

    /// The depth at which this destination's kernel opens an accumulator itself, if it does.
    fn own_accumulator(self) -> Option<usize> {
        match self {
            Self::Store | Self::Atomic | Self::Workspace => None,
            Self::Relay => Some(0),
            Self::LastArrival => Some(1),
        }
    }

    /// Whether cubes hand their sums on, through scratch memory and counters.
    pub fn hands_on(self) -> bool {
        self.own_accumulator().is_some()
    }
}

/// The type that a case's partial sums are held in.
pub fn sum_type(case: &Case) -> Type {
    case.kernel.accumulate_in.unwrap_or(case.out.element())
}

fn load_method(load: Load) -> Result<LoadMethod, Unserved> {
    match load {
        Load::Manual => Ok(LoadMethod::Manual),
        Load::Matrix => Ok(LoadMethod::LoadMatrix),
        other => Err(Unserved::new("load", other)),
    }
}

fn instruction(
    kernel: &model::Kernel,
    config: RegisterBlock,
) -> Result<Option<Instruction>, Unserved> {
    match kernel.accumulator {
        Accumulator::Memory => Ok(None),
        Accumulator::Registers => Ok(Some(Instruction::Registers { config })),
        Accumulator::Cmma => Ok(Some(Instruction::Cmma)),
        Accumulator::Mma => {
            let io = MmaIo {
                lhs_load_method: load_method(kernel.mma_io.lhs)?,
                rhs_load_method: load_method(kernel.mma_io.rhs)?,
                acc_load_method: load_method(kernel.mma_io.acc)?,
            };
            Ok(Some(Instruction::Mma { io, operands: MmaOperands::Plain }))
        }
        Accumulator::Wgmma => Ok(Some(Instruction::Wgmma)),
        other => Err(Unserved::new("accumulator", other)),
    }
}

/// The input that has a table for `purpose`, with which it steers the walk at `depth`.
fn steering_input(case: &Case, levels: &[Level], depth: usize, purpose: TableUse) -> Option<usize> {
    case.inputs().position(|(_, input)| {
        TableUse::all(input).contains(&purpose) && steered_walk(input, levels) == Some(depth)
    })
}

fn route(case: &Case, levels: &[Level], depth: usize) -> Option<(usize, Axis)> {
    let input = steering_input(case, levels, depth, TableUse::Route)?;
    Some((input, convert::axis(routed_axis(case.inputs().nth(input)?.1)?)))
}

/// Which steps of level `depth` are taken, in a box whose extents are `handed`.
fn taking(case: &Case, levels: &[Level], depth: usize, handed: &Space) -> Taking {
    let level = &levels[depth];
    if level.shared_by().is_some() {
        return Taking::Share(levels[depth + 1].clone());
    }
    if let Some(input) = steering_input(case, levels, depth, TableUse::Range) {
        return Taking::Ranged(input);
    }
    if let Some(ranges) = case.kernel.ranges.as_ref().filter(|ranges| ranges.level == depth) {
        return Taking::Windows(ranges.windows.len());
    }
    if depth > 0 && levels[depth - 1].shared_by().is_some() {
        return Taking::InShare;
    }
    let has_several_tiles = |axis: Axis| match level.count(axis) {
        Some(Count::Stated(count)) => count > 1,
        Some(Count::All | Count::AllAcross(_) | Count::Distributed(_)) | None => {
            level.tile(axis).is_some_and(|tile| tile < handed.extent(axis))
        }
    };
    let promoted = case.kernel.accumulate_at.is_some_and(|opened| opened <= depth);
    let kept = convert::axes(&case.out.logical_axes());
    if level.coverage() == Coverage::Walk && promoted && kept.into_iter().any(has_several_tiles) {
        Taking::Unrolled
    } else {
        Taking::Whole
    }
}

/// The contracted axes that `level` deals to instances which cannot fold their parts together.
fn splits(case: &Case, level: &Level, handed: &Space) -> Vec<Axis> {
    if level.coverage() == Coverage::Distribute(ComputeScope::Unit) && !level.spans_launch() {
        return Vec::new();
    }
    let kept = convert::axes(&case.out.logical_axes());
    handed.axes().filter(|axis| level.distributes(*axis) && !kept.contains(axis)).collect()
}

fn steps(case: &Case, levels: &[Level], destination: Destination) -> Result<Vec<Step>, Unserved> {
    let mut steps = Vec::new();
    let mut handed = convert::concrete(&case.space);
    for (depth, level) in levels.iter().enumerate() {
        let has_slabs = destination == Destination::Workspace;
        steps.push(Step {
            taking: taking(case, levels, depth, &handed),
            within: None,
            route: route(case, levels, depth),
            staging: Staging::of(case, depth, level)?,
            splits: if has_slabs { splits(case, level, &handed) } else { Vec::new() },
        });
        handed = level.child(&handed);
    }
    // The walk just below the level that cuts a table's keys may be made within its input.
    for (input, (_, operand)) in case.inputs().enumerate() {
        let Some(table) = bound_table(operand).filter(|table| table.walk_within) else {
            continue;
        };
        if let Some(depth) = key_level(&table.keys, levels) {
            steps[depth + 1].within = Some(input);
        }
    }
    Ok(steps)
}

impl Program {
    /// The program of a case whose defaults are explicit, and that is
    /// [spelt out](super::spelt_out).
    ///
    /// # Panics
    /// If the DSL refuses the case's levels.
    pub fn new(case: &Case) -> Result<Self, Unserved> {
        convert::check(case)?;
        let kernel = &case.kernel;
        let partitioning = convert::partitioning(case);
        let levels = partitioning.levels();
        let destination = Destination::of(kernel.combine)?;
        let steps = steps(case, levels, destination)?;
        let inputs = case.inputs().map(|(_, input)| Reading::of(case, input, levels));
        let shared_box = SharedBox::of(case, levels)?;

        let model::RegisterBlock { budget, split_edge, component_fanout, partials, .. } =
            kernel.block;
        let block =
            RegisterBlock { budget: budget as usize, split_edge, component_fanout, partials };
        let continues = match kernel.verb {
            Some(Verb::Mma) => true,
            Some(Verb::Mm) | None => false,
            Some(other) => return Err(Unserved::new("verb", other)),
        };
        let drains_by_copy = match kernel.drain {
            Drain::Descend => false,
            Drain::Copy => true,
            other => return Err(Unserved::new("drain", other)),
        };
        let is_asynchronous = |step: &Step| matches!(step.staging, Staging::Asynchronous(_));
        let in_the_descent = |depth: &usize| {
            destination.own_accumulator().is_none_or(|own| *depth > own)
                && !steps.get(*depth).is_some_and(is_asynchronous)
        };
        let staged = levels.iter().zip(&steps).filter(|(_, step)| step.staging != Staging::None);
        let fillers: usize = staged.map(|(level, _)| level.fillers()).sum();
        Ok(Self {
            destination,
            inputs: inputs.collect::<Result<_, _>>()?,
            erased_output: Erased::of(&case.out),
            shared_box,
            work: Work::of(case, levels)?,
            sum: convert::element(sum_type(case)),
            output_scale: case.out.scale,
            continues,
            block,
            instruction: instruction(kernel, block)?,
            opens_at: kernel.accumulate_at.filter(in_the_descent),
            drains_by_copy,
            computing_planes: (fillers > 0)
                .then(|| partitioning.planes_per_cube() - fillers as u32),
            steps,
        })
    }

    /// The program of one level whose leaf folds its input into the output of `case`, in place.
    pub(super) fn reduction(monoid: Monoid, case: &Case) -> Self {
        Self {
            destination: Destination::Store,
            steps: vec![Step::default()],
            inputs: vec![Reading::default()],
            erased_output: None,
            shared_box: None,
            work: Work::Reduce(monoid),
            sum: convert::element(case.out.element()),
            output_scale: None,
            continues: case.out.values.is_some(),
            block: RegisterBlock::new(1),
            instruction: None,
            opens_at: None,
            drains_by_copy: false,
            computing_planes: None,
        }
    }

    /// Whether the leaf has a second input.
    pub fn contracts(&self) -> bool {
        matches!(self.work, Work::Contract(_))
    }

    /// The semiring of a contraction that adds in the destination's own cells.
    pub fn contracts_in_memory(&self) -> Option<Semiring> {
        match self.work {
            Work::Contract(semiring) if self.instruction.is_none() => Some(semiring),
            Work::Contract(_) | Work::Reduce(_) | Work::Copy(_) => None,
        }
    }

    /// Whether level `depth` narrows the destination. A carry or a slot is already one cube's box.
    pub fn narrows_destination(&self, depth: usize) -> bool {
        depth > 0 || !self.destination.hands_on()
    }

    /// How the cube gathers its box at `depth` in shared memory, if it does.
    pub fn gathering_at(&self, depth: usize) -> Option<Gathering> {
        let shared = self.shared_box.as_ref().filter(|shared| shared.opens_at == depth)?;
        Some(shared.gathering.clone())
    }

    /// Whether each leaf waits for its `wgmma`, so that the stage which it read can be filled again.
    pub fn waits_at_the_leaf(&self) -> bool {
        let waits_later = |step: &Step| matches!(step.staging, Staging::Asynchronous(_));
        self.instruction == Some(Instruction::Wgmma) && !self.steps.iter().any(waits_later)
    }

    /// The shared memory that the accumulator needs to be scaled, or to be drained by `copy_from`.
    /// Only `drained_into` opens that itself.
    pub fn scratch(&self) -> Scratch {
        let may_bounce = self.drains_by_copy || self.output_scale.is_some();
        if may_bounce && self.instruction == Some(Instruction::Cmma) {
            Scratch::OneTile
        } else {
            Scratch::None
        }
    }

    /// Whether a relay's cube computes its part in an accumulator before it waits for its turn.
    pub fn computes_before_its_turn(&self) -> bool {
        self.instruction.is_some() && self.opens_at.is_none()
    }
}

impl Step {
    /// The next level, if this one is shared.
    pub fn shared(&self) -> Option<Level> {
        if let Taking::Share(below) = &self.taking { Some(below.clone()) } else { None }
    }
}
