//! What the DSL refuses of `mma` leaves that are several instructions deep, and of `wgmma`.
//!
//! Paths here are under `tile/kind/plane` unless they start with another folder of the DSL.

use super::tile::Tile;
use super::{Refusal, Verdict, require, scales, stage};
use crate::model::{Accumulator, Axis, Field, Role, Type};
use crate::plan::Plan;
use crate::plan::level::Scope;

/// The bytes along the sum that the deepest instruction takes.
const STEP_BYTES: u64 = 32;

fn leaf_rule(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Leaf(why))
}

/// The type of each input's fragments. `mma` decodes a packed input to the other's type
/// (ops/matmul/base.rs:143), and `cmma` to the type that it is told (ops/matmul/base.rs:53).
pub(super) fn input_types(plan: &Plan) -> Vec<Type> {
    let case = plan.case();
    let tiles: Vec<_> =
        case.inputs().map(|(role, _)| Tile::of(plan, role, plan.levels().len())).collect();
    let plain = tiles.iter().find(|tile| tile.field.is_none());
    let mut types = Vec::new();
    for (tile, (_, input)) in tiles.iter().zip(case.inputs()) {
        let is_coded = tile.field.is_some() || tile.is_quantised();
        types.push(match (case.kernel.accumulator, plain) {
            (Accumulator::Mma, Some(plain)) if tile.field.is_some() => plain.ty,
            (Accumulator::Cmma, _) if is_coded => input.stage_type.unwrap_or(tile.ty),
            _ => tile.ty,
        });
    }
    types
}

/// The terms that one instruction takes, of a leaf's `depth`. NVIDIA's are 32 or 16 bytes deep, and
/// the DSL takes the deepest that divides the leaf (mma/lane_runs.rs:45).
pub(super) fn instruction_depth(plan: &Plan, depth: u64) -> u64 {
    let deepest = STEP_BYTES / input_types(plan)[0].size() as u64;
    match plan.case().kernel.accumulator {
        Accumulator::Mma | Accumulator::Wgmma if depth.is_multiple_of(deepest) => deepest,
        Accumulator::Mma if depth.is_multiple_of(deepest / 2) => deepest / 2,
        Accumulator::Mma | Accumulator::Wgmma => depth,
        Accumulator::Cmma | Accumulator::Memory | Accumulator::Registers => depth,
    }
}

/// An input of a deep `mma` is loaded one instruction at a time.
pub(super) fn load_in_steps(input: &Tile) -> Verdict {
    // mma/steps.rs:84. A case has no words of block scales.
    leaf_rule(
        input.field.is_none() && input.scales.is_empty(),
        "a deep `mma` of two stages takes neither packed nor scaled values",
    )
}

/// An input of a deep `mma` of `shape` is loaded in a run of the sum for each unit.
pub(super) fn load_in_lane_runs(
    plan: &Plan,
    input: &Tile,
    [rows, columns, depth]: [u64; 3],
    lies_along_the_sum: bool,
) -> Verdict {
    // mma/lane_runs.rs:220, for each of these reasons
    let is_narrow = input_types(plan)[0].size() == 2;
    leaf_rule(
        is_narrow && [rows, columns, instruction_depth(plan, depth)] == [16, 8, 16],
        "a deep `mma` in global memory is made of 16-bit m16n8k16",
    )?;
    leaf_rule(lies_along_the_sum, "a deep `mma` in global memory reads along the sum")?;
    let run = depth / 4;
    if input.field.is_some() || !input.scales.is_empty() {
        let is_exact = |field| matches!(field, Some(Field::E4m3 | Field::Ue8m0));
        leaf_rule(
            input.field == Some(Field::E2m1)
                && matches!(input.scales, [only] if is_exact(only.packed)),
            "a deep `mma` decodes only e2m1, under one level of e4m3 or ue8m0",
        )?;
        // mma/lane_runs.rs:323 and :329
        let is_summed = |&(axis, _): &(Axis, u64)| plan.contracted.contains(&axis);
        return leaf_rule(
            input.load.iter().all(is_summed)
                && run.is_multiple_of(input.values_in_a_load())
                && run.is_multiple_of(16),
            "a unit's run of e2m1 is whole loads, and whole blocks of 16",
        );
    }
    // mma/lane_runs.rs:256
    input.require_one_axis_loads()?;
    leaf_rule(run.is_multiple_of(input.width), "a unit's run of the sum is whole lines")
}

/// The factor that `Tile::dequantized` loads an input of `cmma` as, if it loads it before the leaf
/// does (ops/matmul/base.rs:53). One that spans the output's last axis is taken for the rhs
/// (ops/matmul/leaf/scale.rs:16).
pub(super) fn dequantized_as(plan: &Plan, role: Role, input: &Tile, out: &Tile) -> Option<Role> {
    let names_a_type = plan.case().operand(role).is_some_and(|it| it.stage_type.is_some());
    let side = if out.ends_with_an_axis_of(input) { Role::Rhs } else { Role::Lhs };
    (names_a_type && (input.field.is_some() || input.is_quantised())).then_some(side)
}

/// `cmma` loads an input. One that is coded, or in global memory, first lands in shared memory
/// (ops/matmul/leaf/cmma.rs:117).
pub(super) fn load_for_cmma(plan: &Plan, role: Role, input: &Tile, out: &Tile) -> Verdict {
    if input.is_staged && input.field.is_none() && !input.is_quantised() {
        // tile/kind/memory/access.rs:357
        return leaf_rule(!stage::is_swizzled(plan, role), "`cmma` reads no swizzled stage");
    }
    // ops/matmul/leaf/cmma.rs:275
    let side = dequantized_as(plan, role, input, out).unwrap_or(role);
    let is_column = |axis: Axis| input.spans(axis) == (side == Role::Rhs);
    let mut first_column = out.axes.len() - 1;
    while first_column > 1 && is_column(out.axes[first_column - 1]) {
        first_column -= 1;
    }
    let foreign = match side {
        Role::Rhs => &out.axes[first_column - 1..first_column],
        Role::Lhs | Role::Out => &out.axes[first_column..],
    };
    scales::require_reader(input, foreign)?;
    input.require_addressable_lines()
}

/// The warpgroup instruction, on a leaf of `shape`.
pub(super) fn wgmma(plan: &Plan, [rows, columns, depth]: [u64; 3]) -> Verdict {
    // tile/accumulator/base.rs:524 and :541
    let dealt =
        plan.levels().iter().filter(|level| !matches!(level.scope, Scope::Walk | Scope::Cube));
    let mut scopes = dealt.clone().map(|level| level.scope);
    leaf_rule(
        scopes.next() == Some(Scope::Group(4)) && scopes.next().is_none(),
        "a group of four planes holds the sums of `wgmma`",
    )?;
    let mut summed = dealt.flat_map(|level| plan.summed(level));
    leaf_rule(summed.all(|cut| cut.instances == 1), "groups of planes do not split a sum")?;
    // wgmma.rs:36
    leaf_rule(rows == 64, "`wgmma` computes 64 rows")?;
    // base.rs:258
    leaf_rule(plan.case().out.scale.is_none(), "the sums of `wgmma` are not scaled")?;
    // wgmma.rs:109
    leaf_rule(plan.case().out.width == 1, "`wgmma` drains one element at a time")?;
    for (role, _) in plan.case().inputs() {
        let input = Tile::of(plan, role, plan.levels().len());
        // wgmma.rs:74 and :137
        leaf_rule(
            plan.contracted.len() == 1 && input.last_axis() == Some(plan.contracted[0]),
            "`wgmma` sums over one axis, which is the last of both inputs",
        )?;
        // wgmma.rs:149
        let edge = if role == Role::Lhs { rows } else { columns };
        leaf_rule(
            input.extents.volume(input.axes) == edge.saturating_mul(depth),
            "`wgmma` takes two matrices, and no batch",
        )?;
        // wgmma.rs:82
        let bytes = depth * input.ty.size() as u64;
        leaf_rule(bytes.is_multiple_of(STEP_BYTES), "`wgmma` takes 32 bytes of the sum a step")?;
        // wgmma.rs:203
        leaf_rule(stage::is_swizzled(plan, role), "`wgmma` reads swizzled stages")?;
    }
    Ok(())
}
