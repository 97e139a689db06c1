//! A tiled product: a unit takes 4 by 4 cells, in a swizzled order, and walks K in stages of 4.

use cubecl::prelude::*;
use tilecheck::Launch;
use tilecheck::problem::Matmul;

use super::{cubes, faults};

faults!(Fault {
    /// cubek 434: the pipeline takes its stages in pairs, and an exact K has no mask.
    DoubleBufferOverrun,
    /// cubek PR 141: the last strip of a swizzle is taken to be as wide as the others.
    SwizzleRemainder,
    /// cubecl PR 307: the order of the cubes is transposed, and their counts are not.
    CubeCountsNotTransposed,
    /// burn 5304: the rhs is taken to be row-major.
    TransposedOperand,
    /// cubecl PR 1312: lines are chosen without a look at the rows' stride.
    LinesOverOverlappingRows,
    /// cubecl PR 1411: a line's number is used as an element's.
    LineIndexInScalars,
    /// cubecl 1641: a launch past some limit is dropped without an error.
    LaunchDropped,
    /// vllm PR 49087: the grid is rounded down.
    GridRoundedDown,
    /// A batch's stride is worked out from the shape, which a broadcast belies.
    BroadcastBatch,
    /// The last, short stage is left out.
    RaggedStageDropped,
    /// The output is taken to be dense, so the gaps of a pitched one are written.
    PitchIgnored,
    /// The sum starts from what the output held.
    OutputNotCleared,
    /// The rows of a ragged tile are all stored.
    RaggedRowsStored,
    /// An input is used as scratch memory.
    InputOverwritten,
});

const TILE: usize = 4;
const DEPTH: usize = 4;
const STRIP: usize = 2;

/// The row and the column of the `flat`th tile: down one strip of columns, and then the next.
#[cube]
fn swizzle(
    flat: usize,
    rows: usize,
    columns: usize,
    #[comptime] fault: Option<Fault>,
) -> (usize, usize) {
    let mut height = rows;
    if comptime!(fault == Some(Fault::CubeCountsNotTransposed)) {
        height = columns;
    }
    let (strip, within) = (flat / (STRIP * height), flat % (STRIP * height));
    let mut width = select(strip * STRIP + 1 == columns, 1usize, STRIP);
    if comptime!(fault == Some(Fault::SwizzleRemainder)) {
        width = STRIP;
    }
    (within / width, strip * STRIP + within % width)
}

#[cube]
fn cell(
    lhs: &Tensor<f32>,
    rhs: &Tensor<f32>,
    batch: usize,
    row: usize,
    column: usize,
    #[comptime] lined: bool,
    #[comptime] fault: Option<Fault>,
) -> f32 {
    let depth = lhs.shape(2);
    let (mut stages, mut end) = (depth.div_ceil(DEPTH), depth);
    if comptime!(fault == Some(Fault::RaggedStageDropped)) {
        stages = depth / DEPTH;
    }
    if comptime!(fault == Some(Fault::DoubleBufferOverrun)) {
        stages = stages.div_ceil(2) * 2;
        end = select(depth / DEPTH * DEPTH == depth, stages * DEPTH, depth);
    }
    let mut left = batch * lhs.stride(0) + row * lhs.stride(1);
    if comptime!(fault == Some(Fault::BroadcastBatch)) && lhs.stride(0) == 0 {
        left += batch * lhs.shape(1) * depth;
    }
    let mut sum = 0f32;
    for k in 0..usize::min(stages * DEPTH, end) {
        let mut a = left + k * lhs.stride(2);
        if comptime!(lined && fault == Some(Fault::LineIndexInScalars)) {
            a = a / DEPTH + k % DEPTH;
        } else if lined {
            a = a / DEPTH * DEPTH + k % DEPTH;
        }
        let mut b = k * rhs.stride(1) + column * rhs.stride(2);
        if comptime!(fault == Some(Fault::TransposedOperand)) && rhs.stride(2) != 1 {
            b = k * rhs.shape(2) + column;
        }
        sum += lhs[a] * rhs[batch * rhs.stride(0) + b];
    }
    sum
}

#[cube(launch)]
fn product(
    lhs: &mut Tensor<f32>,
    rhs: &Tensor<f32>,
    out: &mut Tensor<f32>,
    rows: usize,
    columns: usize,
    #[comptime] lined: bool,
    #[comptime] fault: Option<Fault>,
) {
    let batch = ABSOLUTE_POS / (rows * columns);
    let (down, across) = swizzle(ABSOLUTE_POS % (rows * columns), rows, columns, fault);
    for index in 0..TILE * TILE {
        let (row, column) = (down * TILE + index / TILE, across * TILE + index % TILE);
        let inside = comptime!(fault == Some(Fault::RaggedRowsStored)) || row < out.shape(1);
        if batch < out.shape(0) && inside && column < out.shape(2) {
            let mut at = batch * out.stride(0) + row * out.stride(1) + column * out.stride(2);
            if comptime!(fault == Some(Fault::PitchIgnored)) && out.stride(2) == 1 {
                at = (batch * out.shape(1) + row) * out.shape(2) + column;
            }
            let mut sum = cell(&*lhs, rhs, batch, row, column, lined, fault);
            if comptime!(fault == Some(Fault::OutputNotCleared)) {
                sum += out[at];
            }
            out[at] = sum;
        }
    }
    if comptime!(fault == Some(Fault::InputOverwritten)) && rows * columns * out.shape(0) == 1 {
        lhs[0] = 0f32;
    }
}

pub fn launch(problem: &Matmul, launch: &Launch, fault: Option<Fault>) {
    let [rows, columns] = [problem.m, problem.n].map(|extent| match fault {
        Some(Fault::GridRoundedDown) => (extent / TILE).max(1),
        _ => extent.div_ceil(TILE),
    });
    let strides = launch.lhs().strides();
    let aligned = strides[..2].iter().all(|stride| stride.is_multiple_of(DEPTH));
    let overlooked = fault == Some(Fault::LinesOverOverlappingRows) && strides[1] == 1;
    let lined = strides[2] == 1 && problem.k.is_multiple_of(DEPTH) && (aligned || overlooked);
    if fault == Some(Fault::LaunchDropped) && rows * columns > 256 {
        return;
    }
    let (count, dim) = cubes(launch.client(), problem.batch * rows * columns);
    let (lhs, rhs, out) = (launch.lhs().arg(), launch.rhs().arg(), launch.out().arg());
    product::launch(launch.client(), count, dim, lhs, rhs, out, rows, columns, lined, fault);
}
