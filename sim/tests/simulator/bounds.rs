//! Planted overruns.

use cubecl::prelude::barrier::Barrier;
use cubecl::prelude::*;
use half::f16;
use tilecheck_sim::{Content, Declaration, HazardKind};

use crate::rig::{Rig, arg, assert_planted, planted};

planted! { OutOfBounds:
    padded_rows_in_an_array_that_was_not_grown(1, 256);
    a_read_one_past_a_shared_array(1, 64);
    a_store_into_the_margin(1, 32);
    a_load_from_the_margin(1, 32);
    a_masked_load_that_keeps_the_margin(1, 32);
    a_masked_load_that_keeps_what_is_past_its_slice(1, 32);
    a_store_past_the_binding(1, 32);
    an_index_that_wraps_below_zero(1, 32);
    an_index_past_a_slice_but_inside_its_buffer(1, 32);
    an_unchecked_index_past_a_row_of_its_buffer(1, 32);
    an_unchecked_index_past_the_buffer_of_a_short_slice(1, 32);
    an_index_past_a_local_array(1, 32);
    a_fragment_that_hangs_over_its_array(1, 32);
    a_copy_that_is_longer_than_its_destination(1, 1);
}

#[cube(launch, debug_symbols)]
fn padded_rows_in_an_array_that_was_not_grown(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let mut tile = Shared::<[f32]>::new_slice(comptime!(if fault { 256usize } else { 272usize }));
    let row = UNIT_POS as usize / 16;
    let column = UNIT_POS as usize % 16;
    tile[row * 17 + column] = input[UNIT_POS as usize]; // here
    sync_cube();
    out[UNIT_POS as usize] = tile[column * 17 + row];
}

/// The value is never used, so no output shows it.
#[cube(launch, debug_symbols)]
fn a_read_one_past_a_shared_array(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f32]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    stage[unit] = input[unit];
    sync_cube();
    let last = comptime!(if fault { 64usize } else { 63usize });
    let next = stage[(unit + 1).min(last)]; // here
    out[unit] = select(unit < 63, next, 0.0f32);
}

#[cube(launch, debug_symbols)]
fn a_store_into_the_margin(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let unit = UNIT_POS as usize;
    out[992 + unit + comptime!(usize::from(fault))] = input[unit]; // here
}

#[cube(launch, debug_symbols)]
fn a_load_from_the_margin(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let unit = UNIT_POS as usize;
    out[unit] = input[992 + unit + comptime!(usize::from(fault))]; // here
}

/// Half of the units load from the margin, as a `View`'s checked read does. In the twin, none keeps it.
#[cube(launch, debug_symbols)]
fn a_masked_load_that_keeps_the_margin(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let unit = UNIT_POS as usize;
    let loaded = input[1008 + unit]; // here
    out[unit] = select(unit < comptime!(16 + usize::from(fault)), loaded, 0.0f32);
}

#[cube(launch, debug_symbols)]
fn a_masked_load_that_keeps_what_is_past_its_slice(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let unit = UNIT_POS as usize;
    let row = &input[0..16];
    let loaded = row[unit]; // here
    out[unit] = select(unit < comptime!(16 + usize::from(fault)), loaded, 0.0f32);
}

#[cube(launch, debug_symbols)]
fn a_store_past_the_binding(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let unit = UNIT_POS as usize;
    out[unit + comptime!(if fault { 5000usize } else { 500usize })] = input[unit]; // here
}

#[cube(launch, debug_symbols)]
fn an_index_that_wraps_below_zero(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let unit = UNIT_POS as usize;
    if unit >= comptime!(usize::from(!fault)) {
        out[unit] = input[unit - 1]; // here
    }
}

#[cube(launch, debug_symbols)]
fn an_index_past_a_slice_but_inside_its_buffer(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let unit = UNIT_POS as usize;
    let row = &input[unit * 8..unit * 8 + 8];
    out[unit] = row[7 + comptime!(usize::from(fault))]; // here
}

#[cube(launch, debug_symbols)]
fn an_unchecked_index_past_a_row_of_its_buffer(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let unit = UNIT_POS as usize;
    let row = &input[unit * 8..unit * 8 + 8];
    let last = 7 + comptime!(usize::from(fault));
    // SAFETY: the simulator makes no access outside a binding.
    out[unit] = unsafe { *row.get_unchecked(last) }; // here
}

/// The twin leaves the slice and stays in the buffer, as a view of a pitched virtual tensor does.
#[cube(launch, debug_symbols)]
fn an_unchecked_index_past_the_buffer_of_a_short_slice(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let unit = UNIT_POS as usize;
    let cells = &input[0..input.len() / 2];
    let index = 992 + unit + comptime!(usize::from(fault));
    // SAFETY: the simulator makes no access outside a binding.
    out[unit] = unsafe { *cells.get_unchecked(index) }; // here
}

#[cube(launch, debug_symbols)]
fn an_index_past_a_local_array(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut sums = Array::<f32>::new(4usize);
    for index in 0..4 + comptime!(usize::from(fault)) {
        sums[index] = input[index]; // here
    }
    out[UNIT_POS as usize] = sums[UNIT_POS as usize % 4];
}

#[cube(launch, debug_symbols)]
fn a_fragment_that_hangs_over_its_array(_input: &[f32], _out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f16]>::new_slice(256usize);
    let layout = cmma::MatrixLayout::RowMajor;
    let sums = cmma::Matrix::<f16>::from_value(
        cmma::MatrixIdent::Accumulator,
        16usize,
        16usize,
        16usize,
        layout,
        f16::new(1.0),
    );
    let stride = comptime!(if fault { 24u32 } else { 16u32 });
    cmma::store(stage.as_mut_slice(), &sums, stride, layout); // here
}

#[cube(launch, debug_symbols)]
fn a_copy_that_is_longer_than_its_destination(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let barrier = Barrier::local();
    let mut stage = Shared::<[f32]>::new_slice(16usize);
    let length = 16 + comptime!(usize::from(fault));
    barrier.memcpy_async(&input[0..length], stage.as_mut_slice()); // here
    barrier.arrive_and_wait();
    out[0] = stage[15];
}

#[cube(launch_unchecked, debug_symbols)]
fn fill_rows(out: &mut [f32], columns: usize) {
    for column in 0..columns {
        out[UNIT_POS as usize * 32 + column] = 1.0f32; // here
    }
}

#[test]
fn a_store_into_a_gap_is_reported_under_an_unchecked_launch_too() {
    assert_planted(HazardKind::OutOfBounds, |rig, fault| {
        rig.simulator
            .declare(&rig.out, Declaration::new("out", 32, &[32, 30], &[32, 1], Content::Output));
        let columns = 30 + usize::from(fault);
        // SAFETY: the simulator makes no access outside a binding.
        unsafe {
            fill_rows::launch_unchecked(
                &rig.client,
                CubeCount::new_single(),
                CubeDim::new_1d(32),
                arg(&rig.out),
                columns,
            );
        }
    });
}

#[cube(launch)]
fn masked_reads(input: &[Vector<f32, Const<4>>], out: &mut [f32]) {
    let unit = UNIT_POS as usize;
    // The row's last vector covers two cells and two of padding.
    let tail = input[unit * 8 + 7];
    let clamped = cubecl::io::read_checked(input, 5000 + unit);
    let masked = cubecl::io::read_masked(false, &input[0..0], unit, Vector::new(0.0f32));
    out[unit] = tail.extract(1usize) + clamped.extract(0usize) + masked.extract(0usize);
}

#[test]
fn masked_reads_and_vectors_over_padding_are_no_fault() {
    let rig = Rig::hopper();
    rig.simulator
        .declare(&rig.input, Declaration::new("input", 32, &[32, 30], &[32, 1], Content::Given));
    masked_reads::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_1d(32),
        arg(&rig.input),
        arg(&rig.out),
    );
    assert_eq!(crate::rig::rendered(&rig.simulator.take_hazards()), "");
    assert_eq!(rig.output()[..2], [30.0, 62.0]);
}
