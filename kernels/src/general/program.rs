//! What the general kernels are told when they are compiled.

use cubecl::tile::ops::matmul::{LoadMethod, MmaIo};
use cubecl::tile::space::{ComputeScope, Count, Coverage};
use cubecl::tile::{
    Axis, Instruction, Level, MmaOperands, Monoid, Partitioning, RegisterBlock, Semiring,
};
use tilecheck_interp::model::{self, Accumulator, Case, Combine, Load, Op, Verb};

use crate::convert;

/// What a leaf does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    Contract(Semiring),
    Reduce(Monoid),
    /// `copy_from`, which the whole cube does together.
    Copy,
    /// `copy_cast_from`, which the holder of the tile does.
    Cast,
}

/// One input's stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    pub input: usize,
    pub depth: usize,
    pub width: Option<usize>,
}

/// How a level's steps are staged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Staging {
    #[default]
    None,
    /// Both inputs, in one pipeline of this depth.
    Pair(usize),
    /// One input in a pipeline, and maybe the other in a slot of its own.
    Single(Stage, Option<Stage>),
}

/// How one level is walked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Step {
    /// The level below, if this one is shared.
    pub shared: Option<Level>,
    /// Whether the level above is shared.
    pub in_share: bool,
    /// The number of `range` windows, if it is taken in windows.
    pub windows: Option<usize>,
    /// The input that it is walked within.
    pub within: Option<usize>,
    pub unrolled: bool,
    pub staging: Staging,
    /// Whether it has planes that only fill its stages.
    pub fillers: bool,
    /// The contracted axes that it splits over instances.
    pub splits: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub steps: Vec<Step>,
    pub work: Work,
    /// Whether a leaf continues its sum, and does not start it again.
    pub continues: bool,
    pub block: RegisterBlock,
    /// The promoted accumulator's instruction.
    pub instruction: Option<Instruction>,
    /// The depth at which the descent opens and drains it.
    pub opens_at: Option<usize>,
    /// The depth that the destination is already narrowed to.
    pub destination_depth: usize,
    /// The planes that compute, where others only fill stages.
    pub computing_planes: Option<u32>,
}

fn instruction(kernel: &model::Kernel, config: RegisterBlock) -> Option<Instruction> {
    let load =
        |load| if load == Load::Manual { LoadMethod::Manual } else { LoadMethod::LoadMatrix };
    let io = MmaIo {
        lhs_load_method: load(kernel.mma_io.lhs),
        rhs_load_method: load(kernel.mma_io.rhs),
        acc_load_method: load(kernel.mma_io.acc),
    };
    match kernel.accumulator {
        Accumulator::Registers => Some(Instruction::Registers { config }),
        Accumulator::Cmma => Some(Instruction::Cmma),
        Accumulator::Mma => Some(Instruction::Mma { io, operands: MmaOperands::Plain }),
        _ => None,
    }
}

fn work(case: &Case, levels: &[Level]) -> Work {
    let narrow = |level: &Level| {
        !matches!(level.coverage(), Coverage::Walk | Coverage::Distribute(ComputeScope::Cube))
    };
    match case.op {
        Op::SumProd => Work::Contract(Semiring::SUM_PROD),
        Op::MinSum => Work::Contract(Semiring::MIN_SUM),
        Op::MaxSum => Work::Contract(Semiring::MAX_SUM),
        Op::Sum => Work::Reduce(Monoid::Sum),
        Op::Prod => Work::Reduce(Monoid::Prod),
        Op::Min => Work::Reduce(Monoid::Min),
        Op::Max => Work::Reduce(Monoid::Max),
        _ if case.lhs.element() != case.out.element() || levels.iter().any(narrow) => Work::Cast,
        _ => Work::Copy,
    }
}

fn staging(case: &Case, depth: usize) -> Staging {
    let staged = case.inputs().enumerate().filter(|(_, (_, input))| input.stage_at == Some(depth));
    let mut stages = staged.map(|(input, (_, operand))| Stage {
        input,
        depth: operand.stage as usize,
        width: operand.stage_width.map(|width| width as usize),
    });
    match (stages.next(), stages.next()) {
        (Some(a), Some(b))
            if a.width.or(b.width).is_none()
                && (a.depth == b.depth || a.depth.min(b.depth) > 1) =>
        {
            Staging::Pair(a.depth.max(b.depth))
        }
        (Some(a), Some(b)) if b.depth > a.depth => Staging::Single(b, Some(a)),
        (Some(a), b) => Staging::Single(a, b),
        (None, _) => Staging::None,
    }
}

impl Program {
    pub fn new(case: &Case, partitioning: &Partitioning) -> Self {
        let (kernel, levels) = (&case.kernel, partitioning.levels());
        let model::RegisterBlock { budget, split_edge, component_fanout, partials, .. } =
            kernel.block;
        let block =
            RegisterBlock { budget: budget as usize, split_edge, component_fanout, partials };
        let kept = convert::axes(&case.out.logical_axes());
        let mut steps = vec![Step::default(); levels.len()];
        let mut handed = convert::concrete(&case.space);
        for (depth, (step, level)) in steps.iter_mut().zip(levels).enumerate() {
            let walks = level.coverage() == Coverage::Walk;
            let cuts = |&axis: &Axis| match (level.count(axis), level.tile(axis)) {
                (Some(Count::Stated(count)), _) => count > 1,
                (_, tile) => tile.is_some_and(|tile| tile < handed.extent(axis)),
            };
            step.shared = level.shared_by().map(|_| levels[depth + 1].clone());
            step.in_share = depth > 0 && levels[depth - 1].shared_by().is_some();
            step.windows = kernel
                .ranges
                .as_ref()
                .filter(|ranges| ranges.level == depth)
                .map(|ranges| ranges.windows.len());
            step.unrolled = walks
                && kernel.accumulate_at.is_some_and(|opened| opened <= depth)
                && kept.iter().any(cuts);
            step.staging = staging(case, depth);
            step.fillers = level.fillers() > 0 && step.staging != Staging::None;
            let wide = level.spans_launch()
                || level.coverage() != Coverage::Distribute(ComputeScope::Unit);
            if wide && kernel.combine == Combine::Workspace {
                step.splits = handed
                    .axes()
                    .filter(|axis| level.distributes(*axis) && !kept.contains(axis))
                    .collect();
            }
            handed = level.child(&handed);
        }
        for (input, (_, operand)) in case.inputs().enumerate() {
            let Some(table) = operand.index.as_ref().filter(|table| table.walk_within) else {
                continue;
            };
            let keyed = |level: &Level| {
                table.keys.iter().any(|&(key, _)| level.tile(convert::axis(key)).is_some())
            };
            levels
                .iter()
                .position(keyed)
                .into_iter()
                .for_each(|depth| steps[depth + 1].within = Some(input));
        }
        let idle: usize = steps
            .iter()
            .zip(levels)
            .filter(|(step, _)| step.fillers)
            .map(|(_, level)| level.fillers())
            .sum();
        let handed_on = matches!(kernel.combine, Combine::Relay | Combine::LastArrival);
        Self {
            steps,
            work: work(case, levels),
            continues: kernel.verb == Some(Verb::Mma),
            block,
            instruction: instruction(kernel, block),
            opens_at: kernel.accumulate_at.filter(|&depth| {
                !handed_on || depth > usize::from(kernel.combine == Combine::LastArrival)
            }),
            destination_depth: usize::from(handed_on),
            computing_planes: (idle > 0).then(|| partitioning.planes_per_cube() - idle as u32),
        }
    }

    /// Whether the leaf has a second input.
    pub fn contracts(&self) -> bool {
        matches!(self.work, Work::Contract(_))
    }
}
