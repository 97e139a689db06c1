//! A program's compile-time settings, as Rust expressions of the DSL.

use cubecl::ir::ElemType;
use cubecl::tile::kind::Field;
use cubecl::tile::{Instruction, RegisterBlock, Semiring, StageStorage};
use tilecheck_interp::model::Axis;
use tilecheck_kernels::convert::Unserved;
use tilecheck_kernels::general::{Pair, Stage};

use super::names::Names;
use super::parameter::INPUTS;

pub fn semiring(semiring: Semiring) -> String {
    format!("Semiring::{}", format!("{:?}_{:?}", semiring.add(), semiring.mul()).to_uppercase())
}

pub fn block(block: RegisterBlock) -> String {
    let RegisterBlock { budget, split_edge, component_fanout, partials } = block;
    let mut text = format!("RegisterBlock::new({budget})");
    let settings = [
        (split_edge, "split_edge"),
        (component_fanout, "component_fanout"),
        (partials, "partials"),
    ];
    for (is_set, setting) in settings {
        if is_set {
            text += &format!(".{setting}()");
        }
    }
    text
}

pub fn instruction(instruction: Instruction) -> String {
    match instruction {
        Instruction::Registers { config } => {
            format!("Instruction::Registers {{ config: {} }}", block(config))
        }
        Instruction::Cmma | Instruction::Wgmma => format!("Instruction::{instruction:?}"),
        Instruction::Mma { io, operands } => {
            let loads = [
                ("lhs", io.lhs_load_method),
                ("rhs", io.rhs_load_method),
                ("acc", io.acc_load_method),
            ];
            let loads = loads.map(|(name, load)| {
                format!("{name}_load_method: ops::matmul::LoadMethod::{load:?}")
            });
            let io = format!("ops::matmul::MmaIo {{ {} }}", loads.join(", "));
            format!("Instruction::Mma {{ io: {io}, operands: MmaOperands::{operands:?} }}")
        }
    }
}

pub fn element(element: ElemType) -> String {
    match element {
        ElemType::Float(kind) => format!("ElemType::Float(cubecl::ir::FloatKind::{kind:?})"),
        ElemType::Int(kind) => format!("ElemType::Int(cubecl::ir::IntKind::{kind:?})"),
        other => format!("ElemType::{other:?}"),
    }
}

pub fn field(field: Field) -> Result<String, Unserved> {
    Ok(match field {
        Field::Quant(value) => format!("cubecl::quant::scheme::QuantValue::{value:?}"),
        Field::Fp8(format) => format!("cubecl::ir::types::Fp8Format::{format:?}"),
        Field::Float(kind) => format!("cubecl::ir::FloatKind::{kind:?}"),
        Field::Index { .. } => format!("kind::Field::{field:?}"),
        Field::ConvertedE2M1 | Field::Placed { .. } => return Err(Unserved::new("field", field)),
    })
}

fn storage(names: &Names, storage: &StageStorage) -> String {
    match storage {
        StageStorage::Strided => "StageStorage::Strided".into(),
        StageStorage::Tiled { block, chunks } => {
            let block: Vec<_> = block.iter().map(|&(axis, n)| (Axis(axis.0), n as u64)).collect();
            let block = format!("block: Vec::from({})", names.counts(&block));
            format!(
                "comptime!(StageStorage::Tiled {{ {block}, chunks: stage::RowChunks::{chunks:?} }})"
            )
        }
        StageStorage::Lines { read } => {
            format!("comptime!(StageStorage::Lines {{ read: stage::UnitRead::{read:?} }})")
        }
    }
}

/// An `Option` that is known at compile time.
fn optional(value: Option<String>) -> String {
    value.map_or("None".into(), |value| format!("comptime!(Some({value}))"))
}

/// The stages of both inputs along `walk`.
pub fn pair(names: &Names, pair: &Pair) -> String {
    let storage = storage(names, &pair.storage);
    let decoded = optional(pair.decoded.map(element));
    format!("Stages::smem(&walk, &lhs, &rhs, {storage}, {}usize, {decoded})", pair.depth)
}

/// The stages of one input along `walk`.
pub fn single(names: &Names, stage: &Stage) -> String {
    let input = INPUTS[stage.input];
    let storage = storage(names, &stage.storage);
    let width = optional(stage.width.map(|width| format!("{width}usize")));
    let depth = stage.depth;
    let decoded = optional(stage.decoded.map(element));
    format!("Stages::smem_single_at(&walk, &{input}, {storage}, {width}, {depth}usize, {decoded})")
}
