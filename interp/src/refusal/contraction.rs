//! What each of the DSL's four contracting leaves refuses, and how it reads its operands.
//!
//! Paths here are under `ops/matmul` unless they start with another folder of the DSL.

use super::matrix::{self, Groups};
use super::tile::Tile;
use super::{Refusal, Verdict, accumulator, fragments, require, scales};
use crate::model::{Accumulator, Axis, Bind, Op, Role};
use crate::plan::Plan;

fn leaf_rule(holds: bool, why: &'static str) -> Verdict {
    require(holds, Refusal::Leaf(why))
}

pub(super) fn check(plan: &Plan) -> Verdict {
    // space/matrix.rs:81
    leaf_rule(plan.kept.len() >= 2, "a contraction's output has rows and columns")?;
    let leaf = Contraction::at_the_leaf(plan);
    // leaf/memory/shape.rs:51, tile/accumulator/base.rs:28 and layout/storage/vector_tile.rs:203
    for tile in [&leaf.lhs, &leaf.rhs, &leaf.out] {
        tile.require_static()?;
    }
    let accumulator = plan.case().kernel.accumulator;
    // tile/accumulator/base.rs:609
    leaf_rule(
        !accumulator.has_fragments() || plan.case().op == Op::SumProd,
        "fragments sum products",
    )?;
    match accumulator {
        Accumulator::Memory => memory(plan, &leaf),
        Accumulator::Registers => registers(plan, &leaf),
        Accumulator::Cmma => cmma(plan, &leaf),
        Accumulator::Mma => mma(plan, &leaf),
        Accumulator::Wgmma => fragments::wgmma(plan, leaf.shape()),
    }
}

/// Where a leaf reads each input as a batch of matrices: the groups of the lhs, of the rhs with
/// its contracted axes as rows, and of the output.
pub fn matrices(plan: &Plan) -> Option<[Groups<'_>; 3]> {
    if !plan.case().op.is_contraction() {
        return None;
    }
    let leaf = Contraction::at_the_leaf(plan);
    let [lhs, rhs] = match plan.case().kernel.accumulator {
        Accumulator::Memory => leaf.matrices_in_memory(leaf.values_per_step().ok()?)?,
        Accumulator::Registers if leaf.is_gathered() => return None,
        Accumulator::Cmma if leaf.is_gathered_for_cmma(plan) => return None,
        Accumulator::Registers => leaf.input_matrices(false, leaf.rhs_is_transposed())?,
        Accumulator::Cmma | Accumulator::Mma | Accumulator::Wgmma => {
            leaf.input_matrices(leaf.lhs_is_transposed(), leaf.rhs_is_transposed())?
        }
    };
    Some([lhs, rhs, matrix::output_groups(&leaf.out, &leaf.lhs)])
}

/// The three tiles of a contraction, at one depth.
struct Contraction<'a> {
    lhs: Tile<'a>,
    rhs: Tile<'a>,
    out: Tile<'a>,
    /// The contracted axes, the lhs's first (space/base.rs:316). An axis of one position that only
    /// one input has is not among them.
    summed: Vec<Axis>,
    /// The number of terms for each cell.
    depth: u64,
}

impl<'a> Contraction<'a> {
    fn at_the_leaf(plan: &'a Plan) -> Self {
        Self::of(|role| Tile::of(plan, role, plan.levels().len()))
    }

    fn of(tile: impl Fn(Role) -> Tile<'a>) -> Self {
        let [lhs, rhs, out] = [Role::Lhs, Role::Rhs, Role::Out].map(tile);
        let mut summed = Vec::new();
        let mut terms = 1u64;
        for input in [&lhs, &rhs] {
            for &axis in input.axes {
                let counts = (lhs.spans(axis) && rhs.spans(axis)) || !input.is_one_wide(axis);
                if counts && !out.spans(axis) && !summed.contains(&axis) {
                    summed.push(axis);
                    terms = terms.saturating_mul(input.extents[axis]);
                }
            }
        }
        Self { lhs, rhs, out, summed, depth: terms }
    }

    /// The rows and the columns of the output.
    fn size(&self) -> [u64; 2] {
        matrix::output_size(&self.out, &self.lhs)
    }

    /// The rows, the columns and the terms of a cell.
    fn shape(&self) -> [u64; 3] {
        let [rows, columns] = self.size();
        [rows, columns, self.depth]
    }

    fn is_gathered(&self) -> bool {
        self.lhs.is_gathered || self.rhs.is_gathered
    }

    /// As that, but an input that is dequantised first lands in a dense tile.
    fn is_gathered_for_cmma(&self, plan: &Plan) -> bool {
        [(Role::Lhs, &self.lhs), (Role::Rhs, &self.rhs)].into_iter().any(|(role, input)| {
            input.is_gathered && fragments::dequantized_as(plan, role, input, &self.out).is_none()
        })
    }

    /// Whether the DSL takes the lhs's lines to lie along its rows (leaf/mma.rs:119).
    fn lhs_is_transposed(&self) -> bool {
        !self.lhs.ends_with_an_axis_of(&self.rhs)
    }

    /// Whether the DSL takes the rhs's lines to lie along the sum (leaf/mma.rs:123).
    fn rhs_is_transposed(&self) -> bool {
        self.rhs.ends_with_an_axis_of(&self.lhs)
    }

    fn input_matrices(
        &self,
        transposes_lhs: bool,
        transposes_rhs: bool,
    ) -> Option<[Groups<'a>; 2]> {
        let [rows, columns] = self.size();
        Some([
            matrix::oriented_groups(&self.lhs, [rows, self.depth], transposes_lhs)?,
            matrix::oriented_groups(&self.rhs, [self.depth, columns], transposes_rhs)?,
        ])
    }

    /// The inputs' matrices, if a leaf in memory reads them so and not cell by cell
    /// (leaf/memory/base.rs:63).
    fn matrices_in_memory(&self, values_per_step: u64) -> Option<[Groups<'a>; 2]> {
        let sums_lines = values_per_step > 1;
        let lines_are_columns = self.rhs.width == self.out.width && !self.rhs_is_transposed();
        if self.is_gathered() || !(sums_lines || lines_are_columns) {
            return None;
        }
        self.input_matrices(false, sums_lines)
    }

    /// The terms of a cell that one step takes from an input's line (space/base.rs:305).
    fn values_in_a_line(&self, input: &Tile) -> u64 {
        let lies_along_the_sum = input.last_axis() == self.summed.last().copied();
        if lies_along_the_sum && input.holds_whole_lines(input.width) { input.width } else { 1 }
    }

    /// The terms of a cell that one step of a software leaf takes (leaf/memory/base.rs:87).
    fn values_per_step(&self) -> Result<u64, Refusal> {
        let Self { lhs, rhs, out, .. } = self;
        // leaf/memory/base.rs:28 and tile/accumulator/base.rs:560
        lhs.require_one_axis_loads()?;
        // leaf/memory/base.rs:96
        leaf_rule(!self.summed.is_empty(), "a contraction sums over an axis")?;
        if rhs.last_axis() != self.summed.last().copied() {
            // leaf/memory/base.rs:99
            leaf_rule(
                rhs.width == out.width || out.width == 1,
                "the rhs and the output have one width",
            )?;
            return Ok(1);
        }
        // leaf/memory/base.rs:109, :115 and :121
        let values = self.values_in_a_line(rhs);
        leaf_rule(
            values == rhs.width && values == self.values_in_a_line(lhs) && out.width == 1,
            "factors lined along the sum have one width, and a scalar output",
        )?;
        Ok(values)
    }

    /// What the views of both inputs as matrices refuse, and the readers of their scales.
    fn require_views(&self, [lhs, rhs]: [Groups; 2]) -> Verdict {
        matrix::require_view(&self.lhs, lhs)?;
        matrix::require_view(&self.rhs, rhs)?;
        // leaf/registers.rs:28
        leaf_rule(
            self.rhs.load.len() <= 1 || self.rhs_is_transposed(),
            "an rhs whose loads span several axes lies along the sum",
        )?;
        let [_, rows, columns] = matrix::output_groups(&self.out, &self.lhs);
        scales::require_reader(&self.lhs, columns)?;
        scales::require_reader(&self.rhs, rows)
    }
}

fn memory(plan: &Plan, leaf: &Contraction) -> Verdict {
    let values_per_step = leaf.values_per_step()?;
    leaf.out.require_addressable_lines()?;
    match leaf.matrices_in_memory(values_per_step) {
        Some(matrices) => leaf.require_views(matrices),
        None => cell_by_cell(plan, leaf, values_per_step),
    }
}

/// The leaf in memory that addresses each input at the cell (leaf/memory/gather).
fn cell_by_cell(plan: &Plan, leaf: &Contraction, values_per_step: u64) -> Verdict {
    let Contraction { lhs, rhs, out, summed, .. } = leaf;
    // leaf/memory/base.rs:72
    leaf_rule(!lhs.is_quantised() && !rhs.is_quantised(), "a scaled input is read as one matrix")?;
    rhs.require_one_axis_loads()?;
    let column = out.last_axis();
    let last_summed = summed.last().copied();
    // leaf/memory/gather/base.rs:335
    leaf_rule(summed.iter().all(|&axis| lhs.spans(axis)), "the lhs spans every contracted axis")?;
    // leaf/memory/gather/base.rs:343
    let lhs_lies_along_columns = lhs.last_axis() == column;
    leaf_rule(
        lhs_lies_along_columns || lhs.last_axis() == last_summed,
        "the lhs ends with the last contracted axis",
    )?;
    // leaf/memory/gather/base.rs:349
    leaf_rule(
        rhs.width == 1 || rhs.last_axis() == column || rhs.last_axis() == last_summed,
        "the rhs is lined along the columns or the sum",
    )?;
    // leaf/memory/gather/base.rs:355 and :361
    if out.ends_with_an_axis_of(lhs) {
        let rhs_width = if lhs_lies_along_columns { lhs.width } else { 1 };
        leaf_rule(rhs.width == rhs_width, "an lhs that spans the columns is read cell by cell")?;
    }
    // leaf/registers.rs:352
    let [_, columns] = leaf.size();
    let spreads_lines = values_per_step == 1 && rhs.width > out.width;
    let ends_inside_a_line = spreads_lines && !columns.is_multiple_of(rhs.width);
    leaf_rule(
        !(ends_inside_a_line && plan.unit_share.reduces()),
        "units do not fold a block that ends inside a line",
    )?;
    lhs.require_addressable_lines()?;
    rhs.require_addressable_lines()
}

/// A block of registers is shaped for its inputs as they are where it is opened. A stage or a
/// table may change them before the leaf.
fn registers(plan: &Plan, leaf: &Contraction) -> Verdict {
    const WIDTH: &str = "a block of registers has the width of its rhs and its output";
    let opened = Contraction::of(|role| accumulator::opened_on(plan, role));
    // tile/accumulator/base.rs:566
    let values_per_step = opened.values_per_step()?;
    if values_per_step == 1 {
        // tile/accumulator/base.rs:576
        leaf_rule(opened.rhs.width == opened.out.width, WIDTH)?;
        // tile/kind/plane/registers.rs:129
        let [_, columns] = leaf.size();
        leaf_rule(
            columns.is_multiple_of(opened.rhs.width),
            "a block of registers holds whole lines",
        )?;
    }
    // base.rs:376
    let matrices = leaf.input_matrices(false, leaf.rhs_is_transposed());
    let (Some(matrices), false) = (matrices, leaf.is_gathered()) else {
        return Err(Refusal::Leaf("a block of registers takes two plain matrices"));
    };
    // leaf/promoted.rs:32 and :45
    let summed_per_step = if leaf.rhs_is_transposed() { leaf.rhs.width } else { 1 };
    leaf_rule(
        leaf.rhs.width == opened.rhs.width && values_per_step == summed_per_step,
        "a block of registers is opened against the lines that it sums",
    )?;
    // leaf/promoted.rs:55
    leaf_rule(
        values_per_step == 1 || leaf.lhs.width == values_per_step,
        "factors lined along the sum have one width, and a scalar output",
    )?;
    leaf.require_views(matrices)?;
    leaf.out.require_addressable_lines()
}

fn cmma(plan: &Plan, leaf: &Contraction) -> Verdict {
    let Contraction { lhs, rhs, out, .. } = leaf;
    // base.rs:376, which takes only a stage or a fragment to lie transposed (base.rs:398)
    let transposes = |role, input: &Tile, lies_transposed: bool| {
        if let Some(side) = fragments::dequantized_as(plan, role, input, out) {
            // leaf/cmma.rs:96
            return Ok(input.ends_with_an_axis_of(out) == (side == Role::Lhs));
        }
        leaf_rule(!input.is_gathered, "`cmma` takes no gathered input")?;
        Ok(input.is_staged && lies_transposed)
    };
    let transposes_lhs = transposes(Role::Lhs, lhs, leaf.lhs_is_transposed())?;
    let transposes_rhs = transposes(Role::Rhs, rhs, leaf.rhs_is_transposed())?;
    leaf_rule(
        leaf.input_matrices(transposes_lhs, transposes_rhs).is_some(),
        "`cmma` takes two matrices, and a transposed one only from a stage unless it is square",
    )?;
    fragments::load_for_cmma(plan, Role::Lhs, lhs, out)?;
    fragments::load_for_cmma(plan, Role::Rhs, rhs, out)?;
    // A fragment is stored by its row stride, unless its cells need a mask or are added
    // (tile/kind/plane/cmma.rs:341).
    let combine = plan.case().kernel.combine;
    let has_no_address = combine.merges_in_shared_memory() || plan.case().out.bind == Bind::Erased;
    let is_added = combine.adds_on_write() || combine.has_second_launch();
    if !plan.out.checks.is_empty() || is_added || has_no_address {
        // tile/kind/plane/cmma.rs:189
        let [_, columns] = leaf.size();
        leaf_rule(columns.is_multiple_of(out.width), "a fragment drains in whole lines")?;
        out.require_addressable_lines()?;
    }
    Ok(())
}

fn mma(plan: &Plan, leaf: &Contraction) -> Verdict {
    let Contraction { lhs, rhs, out, summed, .. } = leaf;
    // base.rs:410
    let order = |input: &Tile| -> Vec<Axis> {
        input.axes.iter().copied().filter(|axis| summed.contains(axis)).collect()
    };
    leaf_rule(order(lhs) == order(rhs), "both factors list their contracted axes alike")?;
    let [rows, columns] = leaf.size();
    let is_deep = fragments::instruction_depth(plan, leaf.depth) < leaf.depth;
    let inputs = [(lhs, rows, !leaf.lhs_is_transposed()), (rhs, columns, leaf.rhs_is_transposed())];
    for (input, mut edge, lies_along_the_sum) in inputs {
        if !is_deep {
            // base.rs:305
            leaf_rule(!input.is_quantised(), "`mma` of one instruction takes no scales")?;
        } else if lhs.is_staged && rhs.is_staged {
            // leaf/mma.rs:104
            fragments::load_in_steps(input)?;
        } else {
            fragments::load_in_lane_runs(plan, input, leaf.shape(), lies_along_the_sum)?;
            // All that the tile holds counts as its edge (tile/kind/plane/mma/lane_runs.rs:230).
            edge = input.extents.volume(input.axes) / leaf.depth;
        }
        if !is_deep || input.field.is_none() {
            input.require_one_axis_loads()?;
        }
        load_fragment(input, edge, leaf.depth, lies_along_the_sum)?;
    }
    // tile/kind/plane/mma/base.rs:852
    leaf_rule(out.width == 1, "`mma` drains one element at a time")
}

/// Loads an input of `mma`, which has `edge` rows or columns of the output.
fn load_fragment(input: &Tile, edge: u64, depth: u64, lies_along_the_sum: bool) -> Verdict {
    // A tile with fewer is filled up with zeros (tile/kind/plane/mma/base.rs:833).
    let cells = input.extents.volume(input.axes);
    let edge = if cells.is_multiple_of(depth) { edge.min(cells / depth) } else { edge };
    let size = if lies_along_the_sum { [edge, depth] } else { [depth, edge] };
    // space/matrix.rs:158
    let Some([batch, _, columns]) = matrix::groups(input, size) else {
        return Err(Refusal::Leaf("`mma` takes two matrices"));
    };
    // space/matrix.rs:159 and :165
    leaf_rule(input.extents.volume(batch) == 1 && !columns.is_empty(), "`mma` takes no batch")?;
    // space/matrix.rs:170
    leaf_rule(input.holds_whole_lines(input.width), "`mma` reads whole lines")?;
    input.require_addressable_lines()
}
