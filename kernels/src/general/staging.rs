//! How the steps of each level are staged.

use cubecl::ir::ElemType;
use cubecl::tile::{Level, StageStorage};
use tilecheck_interp::model::{Accumulator, Case, Operand, Prefetch};

use super::reading::stage_decodes;
use crate::convert::{self, Unserved};

/// One input's stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    pub input: usize,
    /// The number of its slots.
    pub depth: usize,
    /// The width that its lines are padded to.
    pub width: Option<usize>,
    pub storage: StageStorage,
    /// The type that it holds, if its fill decodes.
    pub decoded: Option<ElemType>,
}

/// The stages of both inputs, in one pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    /// The number of its slots.
    pub depth: usize,
    pub storage: StageStorage,
    pub decoded: Option<ElemType>,
}

/// How a level's steps are staged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Staging {
    #[default]
    None,
    /// Both inputs, in one pipeline.
    Pair(Pair),
    /// As `Pair`, but the next fill waits in registers.
    Prefetched(Pair),
    /// As `Pair`, but some planes only fill the stage, and the others only consume it.
    Roles(Pair),
    /// As `Roles`, for `wgmma`, whose reads of a slot outlast the call that makes them. The planes
    /// that consume open the accumulator themselves.
    Asynchronous(Pair),
    /// One input, in a pipeline.
    Single(Stage),
    /// The first input in a pipeline, and the second in one slot of its own.
    Apart(Stage, Stage),
}

impl Stage {
    /// The stage that an input has at level `depth`. Only its outermost stage pads or decodes.
    fn of(
        case: &Case,
        input: usize,
        operand: &Operand,
        depth: usize,
    ) -> Result<Option<Self>, Unserved> {
        if operand.stage_at != Some(depth) && !operand.restage_at.contains(&depth) {
            return Ok(None);
        }
        let storage = convert::stage_storage(operand)?;
        let mut stage = Self { input, depth: 1, width: None, storage, decoded: None };
        if operand.stage_at == Some(depth) {
            stage.depth = operand.stage as usize;
            stage.width = operand.stage_width.map(|width| width as usize);
            if stage_decodes(case, operand) {
                stage.decoded =
                    Some(convert::element(operand.stage_type.unwrap_or(operand.element())));
            }
        }
        Ok(Some(stage))
    }
}

impl Pair {
    /// The one pipeline that serves both stages, if one does.
    fn of(deeper: &Stage, other: &Stage) -> Option<Self> {
        if deeper.width.is_some() || other.width.is_some() {
            return None;
        }
        if other.depth == 1 && deeper.depth > 1 {
            return None;
        }
        if deeper.decoded.zip(other.decoded).is_some_and(|(one, another)| one != another) {
            return None;
        }
        let decoded = deeper.decoded.or(other.decoded);
        let pair = Self { depth: deeper.depth, storage: deeper.storage.clone(), decoded };
        (deeper.storage == other.storage).then_some(pair)
    }
}

impl Staging {
    pub(super) fn of(case: &Case, depth: usize, level: &Level) -> Result<Self, Unserved> {
        let mut stages = Vec::new();
        let mut prefetches = false;
        for (input, (_, operand)) in case.inputs().enumerate() {
            stages.extend(Stage::of(case, input, operand, depth)?);
            match operand.prefetch {
                Prefetch::None => {}
                Prefetch::Registers => prefetches |= operand.stage_at == Some(depth),
                other => return Err(Unserved::new("prefetch", other)),
            }
        }
        stages.sort_by_key(|stage| std::cmp::Reverse(stage.depth));
        let staging = match &stages[..] {
            [] => Self::None,
            [only] => Self::Single(only.clone()),
            [deeper, other, ..] => match Pair::of(deeper, other) {
                None => Self::Apart(deeper.clone(), Stage { depth: 1, ..other.clone() }),
                Some(pair) if prefetches => return Ok(Self::Prefetched(pair)),
                Some(pair) if level.fillers() == 0 => Self::Pair(pair),
                Some(pair) if case.kernel.accumulator == Accumulator::Wgmma => {
                    Self::Asynchronous(pair)
                }
                Some(pair) => Self::Roles(pair),
            },
        };
        if prefetches {
            return Err(Unserved::new("prefetch outside a pair of stages", Prefetch::Registers));
        }
        Ok(staging)
    }
}
