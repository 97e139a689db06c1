//! Planted uses of values that nothing wrote.

use cubecl::prelude::barrier::Barrier;
use cubecl::prelude::*;
use half::f16;
use tilecheck_sim::{Content, Declaration, HazardKind};

use crate::rig::{Rig, arg, assert_planted, planted};

planted! { Uninitialised:
    unwritten_shared_memory_times_zero(1, 64);
    a_branch_on_an_unwritten_cell(1, 32);
    an_address_from_an_unwritten_cell(1, 32);
    a_sum_into_an_output_that_was_not_cleared(1, 32);
    a_shuffle_from_an_idle_lane(1, 32);
    a_plane_sum_over_padding(1, 32);
    a_fragment_with_an_unwritten_row(1, 32);
    a_barrier_that_nothing_initialises(1, 32);
}

#[cube(launch, debug_symbols)]
fn unwritten_shared_memory_times_zero(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f32]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    let is_inside = unit < 60;
    if is_inside {
        stage[unit] = input[unit];
    }
    let staged = stage[unit]; // here
    if comptime!(fault) {
        out[unit] = staged * f32::cast_from(is_inside); // here
    } else {
        out[unit] = select(is_inside, staged, 0.0f32);
    }
}

#[cube(launch, debug_symbols)]
fn a_branch_on_an_unwritten_cell(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f32]>::new_slice(32usize);
    let unit = UNIT_POS as usize;
    if unit >= comptime!(usize::from(fault)) {
        stage[unit] = input[unit];
    }
    let is_large = stage[unit] > 3.0f32; // here
    if is_large {
        out[unit] = 1.0f32;
    }
}

#[cube(launch, debug_symbols)]
fn an_address_from_an_unwritten_cell(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut order = Shared::<[u32]>::new_slice(32usize);
    let unit = UNIT_POS as usize;
    if unit >= comptime!(usize::from(fault)) {
        order[unit] = 31 - UNIT_POS;
    }
    let source = order[unit] as usize % 32; // here
    out[unit] = input[source]; // here
}

#[cube(launch, debug_symbols)]
fn a_sum_into_an_output_that_was_not_cleared(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let unit = UNIT_POS as usize;
    if comptime!(!fault) {
        out[unit] = 0.0f32;
    }
    out[unit] += input[unit]; // here
}

#[cube(launch, debug_symbols)]
fn a_shuffle_from_an_idle_lane(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let value = input[UNIT_POS as usize];
    if UNIT_POS < 16 {
        let other = plane_shuffle_xor(value, comptime!(if fault { 16u32 } else { 8u32 })); // here
        out[UNIT_POS as usize] = other; // here
    }
}

#[cube(launch, debug_symbols)]
fn a_plane_sum_over_padding(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f32]>::new_slice(32usize);
    let unit = UNIT_POS as usize;
    if unit < 30 {
        stage[unit] = input[unit];
    }
    let staged = stage[unit]; // here
    let term = select(unit < comptime!(if fault { 31usize } else { 30usize }), staged, 0.0f32);
    out[unit] = plane_sum(term); // here
}

#[cube(launch, debug_symbols)]
fn a_fragment_with_an_unwritten_row(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f16]>::new_slice(256usize);
    for index in
        range_stepped(UNIT_POS as usize, comptime!(if fault { 240usize } else { 256usize }), 32)
    {
        stage[index] = f16::cast_from(input[index]);
    }
    sync_cube();
    let layout = cmma::MatrixLayout::RowMajor;
    let zero = f16::new(0.0);
    let a = cmma::Matrix::<f16>::from_value(
        cmma::MatrixIdent::A,
        16usize,
        16usize,
        16usize,
        layout,
        zero,
    );
    let mut b = cmma::Matrix::<f16>::from_value(
        cmma::MatrixIdent::B,
        16usize,
        16usize,
        16usize,
        layout,
        zero,
    );
    let c = cmma::Matrix::<f32>::from_value(
        cmma::MatrixIdent::Accumulator,
        16usize,
        16usize,
        16usize,
        layout,
        0.0f32,
    );
    cmma::load(&mut b, stage.as_slice(), 16); // here
    cmma::execute(&a, &b, &c, &c);
    cmma::store(out, &c, 16, layout); // here
}

#[cube(launch, debug_symbols)]
fn a_barrier_that_nothing_initialises(_input: &[f32], _out: &mut [f32], #[comptime] fault: bool) {
    let barrier = Barrier::shared_uninit();
    if UNIT_POS == comptime!(if fault { 99u32 } else { 0u32 }) {
        barrier.init_manual(CUBE_DIM);
    }
    sync_cube();
    barrier.arrive_and_wait(); // here
}

#[cube(launch, debug_symbols)]
fn sum_rows(input: &[f32], out: &mut [f32], columns: usize) {
    let row = UNIT_POS as usize;
    let mut sum = 0.0f32;
    for column in 0..columns {
        sum += input[row * 32 + column]; // here
    }
    out[row] = sum; // here
}

fn launch_sum_rows(rig: &Rig, columns: usize) {
    rig.simulator
        .declare(&rig.input, Declaration::new("input", 32, &[32, 30], &[32, 1], Content::Given));
    sum_rows::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_1d(32),
        arg(&rig.input),
        arg(&rig.out),
        columns,
    );
}

#[test]
fn a_sum_over_a_gap_is_reported_although_bytes_were_uploaded_there() {
    assert_planted(HazardKind::Uninitialised, |rig, fault| {
        launch_sum_rows(rig, 30 + usize::from(fault))
    });
}

#[test]
fn garbage_is_no_fault_in_scratch_or_once_a_later_launch_replaces_it() {
    let rig = Rig::hopper();
    launch_sum_rows(&rig, 31);
    launch_sum_rows(&rig, 30);
    assert_eq!(rig.simulator.take_hazards(), []);

    rig.simulator.declare(&rig.out, Declaration::new("scratch", 32, &[32], &[1], Content::Scratch));
    launch_sum_rows(&rig, 31);
    assert_eq!(rig.simulator.take_hazards(), []);
}
