//! How a kernel opens an operand, and what it does to an input on the way to the leaf.

use cubecl::ir::ElemType;
use cubecl::tile::stage::UnitRead;
use cubecl::tile::{Axis, Level};
use tilecheck_interp::model::{Accumulator, Bind, Case, Operand, ScaleAt};

use super::lookup::{Lookup, TableUse};
use crate::convert::{self, Unserved};

/// An operand that is reached through calls, as a fused kernel's is, and has no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Erased {
    pub element: ElemType,
    pub width: usize,
    /// The number of its buffer's dimensions.
    pub rank: usize,
}

impl Erased {
    pub fn of(operand: &Operand) -> Option<Self> {
        (operand.bind == Bind::Erased).then(|| Self {
            element: convert::element(operand.element()),
            width: operand.width as usize,
            rank: operand.dims.len(),
        })
    }
}

/// A level of scales that the kernel holds apart from its values, until the leaf.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LooseScale {
    /// Whether the input's windows move along an axis that it spans.
    pub moves_with_window: bool,
    pub stage: Option<UnitStage>,
}

/// A stage that the units of a plane hold between them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnitStage {
    pub depth: usize,
    pub level: Level,
    pub read: UnitRead,
}

/// Everything that is particular to one input.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reading {
    pub erased: Option<Erased>,
    /// The tables that the kernel reads for it.
    pub lookups: Vec<Lookup>,
    /// The axis along which the kernel places a window on it.
    pub window: Option<Axis>,
    /// Its scales, unless they are bound to its values.
    pub loose_scales: Vec<LooseScale>,
    /// Whether it gives its outer scales up to the sum.
    pub scales_the_sum: bool,
    /// The type that the leaf decodes it to, for the fragments of `cmma`.
    pub dequantized: Option<ElemType>,
}

/// Whether the kernel puts an input's scales on at the leaf, so that a stage holds bare values.
pub fn holds_scales_apart(case: &Case) -> bool {
    case.kernel.scale_at == ScaleAt::Leaf
}

/// Whether an input's stage holds its values decoded.
pub(super) fn stage_decodes(case: &Case, input: &Operand) -> bool {
    let is_scaled = !input.scales.is_empty() && !holds_scales_apart(case);
    let fills_a_word = input.packed.is_some_and(|field| field.per_word() == 1);
    input.stage_at.is_some() && (is_scaled || fills_a_word || input.codebook.is_some())
}

/// Whether an input still has scales or a codebook when it reaches the leaf.
pub(super) fn is_scaled_at_the_leaf(case: &Case, input: &Operand) -> bool {
    let has_loose_scales = !input.scales.is_empty() && holds_scales_apart(case);
    let is_quantised = !input.scales.is_empty() || input.codebook.is_some();
    has_loose_scales || (is_quantised && !stage_decodes(case, input))
}

/// Whether an input is still in words when it reaches the leaf.
pub(super) fn is_packed_at_the_leaf(case: &Case, input: &Operand) -> bool {
    input.packed.is_some() && !stage_decodes(case, input)
}

impl Reading {
    pub(super) fn of(case: &Case, input: &Operand, levels: &[Level]) -> Result<Self, Unserved> {
        let scales_the_sum = match case.kernel.scale_at {
            ScaleAt::Read | ScaleAt::Leaf => false,
            ScaleAt::Sum => !input.scales.is_empty(),
            other => return Err(Unserved::new("scale_at", other)),
        };
        let mut loose_scales = Vec::new();
        if holds_scales_apart(case) {
            for scale in &input.scales {
                let moving =
                    input.within.as_ref().filter(|it| it.from.iter().any(|&from| from > 0));
                loose_scales.push(LooseScale {
                    moves_with_window: moving.is_some_and(|within| scale.spans(within.axis)),
                    stage: unit_stage(scale, levels)?,
                });
            }
        }
        let is_coded = is_scaled_at_the_leaf(case, input) || is_packed_at_the_leaf(case, input);
        let lands = is_coded && case.kernel.accumulator == Accumulator::Cmma;
        let dequantized = input.stage_type.filter(|_| lands).map(convert::element);
        Ok(Self {
            erased: Erased::of(input),
            lookups: Lookup::all(input, levels),
            window: input.within.as_ref().map(|within| convert::axis(within.axis)),
            loose_scales,
            scales_the_sum,
            dequantized,
        })
    }

    /// The lookup for `purpose`, if it is made under `level`, or with none at the kernel's top.
    pub fn lookup(&self, purpose: TableUse, level: Option<usize>) -> Option<Lookup> {
        self.lookups.iter().find(|it| it.purpose == purpose && it.level == level).cloned()
    }
}

impl LooseScale {
    /// Its stage, if that holds a region of level `depth`.
    pub fn stage_at(&self, depth: usize) -> Option<UnitStage> {
        self.stage.clone().filter(|stage| stage.depth == depth)
    }
}

fn unit_stage(scale: &Operand, levels: &[Level]) -> Result<Option<UnitStage>, Unserved> {
    let Some(depth) = scale.stage_at else { return Ok(None) };
    let read = convert::unit_read(scale.stage_layout)?;
    Ok(Some(UnitStage { depth, level: levels[depth].clone(), read }))
}
