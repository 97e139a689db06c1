//! A product whose K is cut into shares. Each leaves a partial in a workspace and counts itself
//! in, and a fix-up waits for the count and adds the partials.

use cubecl::prelude::*;
use tilecheck::problem::Matmul;
use tilecheck::{Launch, Type};

use super::{cubes, faults};

faults!(Fault {
    /// cutlass 2027: the fix-up runs before the last share has.
    FixUpTooEarly,
    /// cutlass 2238: the fix-up waits for a share that has no step, and so never counts itself in.
    WaitsForEmptyShare,
    /// facebookexperimental/triton PR 2860: an empty share leaves its slab as it found it.
    SlabNeverWritten,
    /// Shares are rounded down, so the last steps have no owner.
    SharesRoundedDown,
});

const SHARES: usize = 3;

#[cube(launch)]
fn share(
    lhs: &Tensor<f32>,
    rhs: &Tensor<f32>,
    slabs: &mut Tensor<f32>,
    arrived: &mut [Atomic<u32>],
    share: usize,
    length: usize,
    #[comptime] fault: Option<Fault>,
) {
    let (cells, rows, columns) = (slabs.shape(1), lhs.shape(1), rhs.shape(2));
    let (first, end) = (share * length, usize::min((share + 1) * length, lhs.shape(2)));
    let (line, column) = (ABSOLUTE_POS / columns, ABSOLUTE_POS % columns);
    let left = line / rows * lhs.stride(0) + line % rows * lhs.stride(1);
    let right = line / rows * rhs.stride(0) + column * rhs.stride(2);
    if ABSOLUTE_POS < cells && (first < end || comptime!(fault != Some(Fault::SlabNeverWritten))) {
        let mut sum = 0f32;
        for k in first..end {
            sum += lhs[left + k * lhs.stride(2)] * rhs[right + k * rhs.stride(1)];
        }
        slabs[share * cells + ABSOLUTE_POS] = sum;
    }
    if ABSOLUTE_POS == 0 && (first < end || comptime!(fault != Some(Fault::WaitsForEmptyShare))) {
        arrived[0].fetch_add(1u32);
    }
}

#[cube(launch)]
fn fix_up(slabs: &Tensor<f32>, arrived: &mut [Atomic<u32>], out: &mut Tensor<f32>, awaited: u32) {
    let (cells, rows, columns) = (slabs.shape(1), out.shape(1), out.shape(2));
    let mut seen = 0u32;
    while seen < awaited {
        seen = arrived[0].fetch_add(0u32);
    }
    if ABSOLUTE_POS < cells && seen >= awaited {
        let mut sum = 0f32;
        for share in 0..SHARES {
            sum += slabs[share * cells + ABSOLUTE_POS];
        }
        let (line, column) = (ABSOLUTE_POS / columns, ABSOLUTE_POS % columns);
        let row = line / rows * out.stride(0) + line % rows * out.stride(1);
        let at = row + column * out.stride(2);
        out[at] = sum;
    }
}

pub fn launch(problem: &Matmul, launch: &Launch, fault: Option<Fault>) {
    let client = launch.client();
    let cells = problem.batch * problem.m * problem.n;
    let slabs = launch.workspace(Type::F32, &[SHARES, cells]);
    let counter = client.create_from_slice(&[0; 4]);
    // SAFETY: the counter is one u32.
    let arrived = || unsafe { BufferArg::from_raw_parts(counter.clone(), 1) };
    let length = match fault {
        Some(Fault::SharesRoundedDown) => (problem.k / SHARES).max(1),
        _ => problem.k.div_ceil(SHARES),
    };
    let run = |index| {
        let (count, dim) = cubes(client, cells);
        let [lhs, rhs] = [launch.lhs().arg(), launch.rhs().arg()];
        share::launch(client, count, dim, lhs, rhs, slabs.arg(), arrived(), index, length, fault);
    };
    let awaited = SHARES - usize::from(fault == Some(Fault::FixUpTooEarly));
    (0..awaited).for_each(run);
    let (count, dim) = cubes(launch.client(), cells);
    fix_up::launch(client, count, dim, slabs.arg(), arrived(), launch.out().arg(), awaited as u32);
    (awaited..SHARES).for_each(run);
}
