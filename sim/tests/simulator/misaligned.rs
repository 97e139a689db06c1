//! Planted accesses that break a rule of alignment.

use cubecl::prelude::barrier::{Barrier, copy_async};
use cubecl::prelude::*;
use half::f16;
use tilecheck_sim::HazardKind;

use crate::rig::{arg, assert_planted, planted};

planted! { Misaligned:
    a_fragment_whose_rows_are_padded_by_one(1, 32);
    sums_that_are_stored_with_an_odd_stride(1, 32);
    a_copy_from_an_odd_start(1, 1);
}

#[cube(launch, debug_symbols)]
fn a_fragment_whose_rows_are_padded_by_one(
    _input: &[f32],
    _out: &mut [f32],
    #[comptime] fault: bool,
) {
    let stage = Shared::<[f16]>::new_slice(512usize);
    let layout = cmma::MatrixLayout::RowMajor;
    let mut a = cmma::Matrix::<f16>::from_value(
        cmma::MatrixIdent::A,
        16usize,
        16usize,
        16usize,
        layout,
        f16::new(0.0),
    );
    cmma::load(&mut a, stage.as_slice(), comptime!(if fault { 17u32 } else { 24u32 })); // here
}

#[cube(launch, debug_symbols)]
fn sums_that_are_stored_with_an_odd_stride(
    _input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let layout = cmma::MatrixLayout::RowMajor;
    let sums = cmma::Matrix::<f32>::from_value(
        cmma::MatrixIdent::Accumulator,
        16usize,
        16usize,
        16usize,
        layout,
        1.0f32,
    );
    cmma::store(out, &sums, comptime!(if fault { 17u32 } else { 20u32 }), layout); // here
}

#[cube(launch, debug_symbols)]
fn a_copy_from_an_odd_start(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let barrier = Barrier::shared(1u32, UNIT_POS == 0);
    let mut stage = Shared::<[f32]>::new_aligned_slice(4usize, 16usize);
    let first = comptime!(if fault { 2usize } else { 4usize });
    copy_async(&input[first..first + 4], stage.as_mut_slice(), 4u32); // here
    barrier.commit_copy_async();
    barrier.arrive_and_wait();
    out[0] = stage[0];
}

#[cube(launch, debug_symbols)]
fn first_of_a_vector(input: &[Vector<f32, Const<4>>], out: &mut [f32]) {
    out[0] = input[0].extract(0usize); // here
}

#[test]
fn a_vector_from_a_handle_at_an_odd_offset_is_reported() {
    assert_planted(HazardKind::Misaligned, |rig, fault| {
        let input = rig.input.clone().offset_start(if fault { 4 } else { 16 });
        first_of_a_vector::launch(
            &rig.client,
            CubeCount::new_single(),
            CubeDim::new_single(),
            arg(&input),
            arg(&rig.out),
        );
    });
}
