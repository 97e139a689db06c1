//! A program's compile-time settings, as Rust expressions of the DSL.

use cubecl::tile::{Instruction, RegisterBlock, Semiring};
use tilecheck_kernels::general::Stage;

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

/// The stages of both inputs along `walk`.
pub fn pair(slots: usize) -> String {
    format!("Stages::smem(&walk, &lhs, &rhs, StageStorage::Strided, {slots}usize, None)")
}

/// The stages of one input along `walk`.
pub fn single(Stage { input, depth, width }: Stage) -> String {
    let input = INPUTS[input];
    let width = width.map_or("None".into(), |width| format!("comptime!(Some({width}usize))"));
    let storage = "StageStorage::Strided";
    format!("Stages::smem_single_at(&walk, &{input}, {storage}, {width}, {depth}usize, None)")
}
