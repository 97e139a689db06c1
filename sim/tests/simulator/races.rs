//! Planted races.

use cubecl::prelude::barrier::{Barrier, copy_async};
use cubecl::prelude::*;
use tilecheck_sim::{Config, HazardKind, Profile};

use crate::rig::{Rig, arg, planted};

planted! { DataRace:
    no_barrier_before_a_refill(1, 256);
    no_barrier_after_a_fill(1, 64);
    a_plane_sync_in_place_of_a_barrier(1, 64);
    a_reduction_that_skips_a_barrier(1, 128);
    a_refill_with_the_values_that_were_there(1, 64);
    two_cubes_that_write_one_cell(2, 32);
    a_cube_that_reads_its_neighbours_output(2, 32);
    lanes_that_store_to_one_cell_at_once(1, 32);
    a_plain_sum_across_cubes(4, 1, counters);
    a_last_arrival_without_a_release(4, 32, counters);
    halves_of_one_word_read_too_early(1, 64);
    a_masked_read_that_keeps_another_cubes_cell(2, 32);
    a_copy_that_is_read_before_its_wait(1, 32);
    a_small_copy_that_no_barrier_tracks(1, 32);
    a_producer_that_does_not_wait_for_its_consumer(1, 64);
}

/// A product of two 32 × 32 matrices' corners, through tiles of 16 × 16.
#[cube(launch, debug_symbols)]
fn no_barrier_before_a_refill(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut left = Shared::<[f32]>::new_slice(256usize);
    let mut right = Shared::<[f32]>::new_slice(256usize);
    let row = UNIT_POS as usize / 16;
    let column = UNIT_POS as usize % 16;
    let mut sum = 0.0f32;
    for tile in 0..2usize {
        left[row * 16 + column] = input[row * 32 + tile * 16 + column];
        right[row * 16 + column] = input[(tile * 16 + row) * 32 + column]; // here
        sync_cube();
        for term in 0..16usize {
            sum += left[row * 16 + term] * right[term * 16 + column]; // here
        }
        if comptime!(!fault) {
            sync_cube();
        }
    }
    out[UNIT_POS as usize] = sum;
}

#[cube(launch, debug_symbols)]
fn no_barrier_after_a_fill(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f32]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    stage[unit] = input[unit]; // here
    if comptime!(!fault) {
        sync_cube();
    }
    out[unit] = stage[(unit + 1) % 64]; // here
}

#[cube(launch, debug_symbols)]
fn a_plane_sync_in_place_of_a_barrier(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f32]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    stage[unit] = input[unit]; // here
    sync_plane();
    out[unit] = stage[unit ^ comptime!(if fault { 32usize } else { 16usize })]; // here
}

#[cube(launch, debug_symbols)]
fn a_reduction_that_skips_a_barrier(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[f32]>::new_slice(128usize);
    let unit = UNIT_POS as usize;
    stage[unit] = input[unit];
    sync_cube();
    let mut width = 64usize;
    while width > 0 {
        if unit < width {
            stage[unit] += stage[unit + width]; // here
        }
        if width != comptime!(if fault { 64usize } else { 0usize }) {
            sync_cube();
        }
        width /= 2;
    }
    if unit == 0 {
        out[0] = stage[0];
    }
}

/// The values never change, so only happens-before shows it.
#[cube(launch, debug_symbols)]
fn a_refill_with_the_values_that_were_there(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let mut stage = Shared::<[f32]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    for _ in 0..2 {
        stage[unit] = input[0]; // here
        sync_cube();
        out[unit] = stage[63 - unit]; // here
        if comptime!(!fault) {
            sync_cube();
        }
    }
}

#[cube(launch, debug_symbols)]
fn two_cubes_that_write_one_cell(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let stride = comptime!(if fault { 31usize } else { 32usize });
    out[CUBE_POS * stride + UNIT_POS as usize] = input[ABSOLUTE_POS]; // here
}

#[cube(launch, debug_symbols)]
fn a_cube_that_reads_its_neighbours_output(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    out[ABSOLUTE_POS] = input[ABSOLUTE_POS]; // here
    sync_cube();
    let other = ABSOLUTE_POS ^ comptime!(if fault { 32usize } else { 1usize });
    out[64 + ABSOLUTE_POS] = out[other]; // here
}

#[cube(launch, debug_symbols)]
fn lanes_that_store_to_one_cell_at_once(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let source = UNIT_POS as usize * comptime!(usize::from(fault));
    out[0] = input[source]; // here
}

#[cube(launch, debug_symbols)]
fn a_plain_sum_across_cubes(
    _input: &[f32],
    _out: &mut [f32],
    sums: &mut [Atomic<u32>],
    #[comptime] fault: bool,
) {
    if comptime!(fault) {
        let plain = unsafe { sums.downcast_mut_unchecked::<u32>() };
        plain[0] += 1; // here
    } else {
        sums[0].fetch_add(1);
    }
}

#[cube(launch, debug_symbols)]
fn a_last_arrival_without_a_release(
    input: &[f32],
    out: &mut [f32],
    arrivals: &mut [Atomic<u32>],
    #[comptime] fault: bool,
) {
    let mut ticket = Shared::<[u32]>::new_slice(1usize);
    out[ABSOLUTE_POS] = input[ABSOLUTE_POS]; // here
    if comptime!(fault) {
        sync_cube();
    } else {
        sync_storage();
    }
    if UNIT_POS == 0 {
        ticket[0] = arrivals[0].fetch_add(1);
    }
    sync_storage();
    if ticket[0] == 3 {
        let mut sum = 0.0f32;
        for cube in 0..4usize {
            sum += out[cube * 32 + UNIT_POS as usize]; // here
        }
        out[128 + UNIT_POS as usize] = sum;
    }
}

/// Surplus units load cell 0, which cube 0 writes. In the twin, none keeps it.
#[cube(launch, debug_symbols)]
fn a_masked_read_that_keeps_another_cubes_cell(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let is_inside = ABSOLUTE_POS < 60;
    if is_inside {
        out[ABSOLUTE_POS] = input[ABSOLUTE_POS]; // here
    }
    let loaded = out[ABSOLUTE_POS * usize::cast_from(is_inside)]; // here
    let is_kept = ABSOLUTE_POS < comptime!(60 + usize::from(fault));
    out[64 + ABSOLUTE_POS] = select(is_kept, loaded * 2.0f32, 0.0f32);
}

/// Two planes write the halves of each word, which is no race.
#[cube(launch, debug_symbols)]
fn halves_of_one_word_read_too_early(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let mut stage = Shared::<[half::f16]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    let own = unit % 32 * 2 + unit / 32;
    stage[own] = half::f16::cast_from(input[unit]); // here
    out[unit] = f32::cast_from(stage[own ^ comptime!(usize::from(fault))]); // here
}

#[cube(launch, debug_symbols)]
fn a_copy_that_is_read_before_its_wait(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let barrier = Barrier::shared(CUBE_DIM, UNIT_POS == 0);
    let mut stage = Shared::<[f32]>::new_slice(32usize);
    let unit = UNIT_POS as usize;
    barrier.memcpy_async(&input[unit..unit + 1], &mut stage[unit..unit + 1]); // here
    if comptime!(fault) {
        sync_cube();
    } else {
        barrier.arrive_and_wait();
    }
    out[unit] = stage[31 - unit]; // here
}

#[cube(launch, debug_symbols)]
fn a_small_copy_that_no_barrier_tracks(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let barrier = Barrier::shared(CUBE_DIM, UNIT_POS == 0);
    let mut stage = Shared::<[f32]>::new_aligned_slice(128usize, 16usize);
    let first = UNIT_POS as usize * 4;
    copy_async(&input[first..first + 4], &mut stage[first..first + 4], 4u32); // here
    if comptime!(!fault) {
        barrier.commit_copy_async();
    }
    barrier.arrive_and_wait();
    out[first] = stage[first]; // here
}

#[cube(launch, debug_symbols)]
fn a_producer_that_does_not_wait_for_its_consumer(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let first_full = Barrier::shared(32u32, UNIT_POS == 0);
    let second_full = Barrier::shared(32u32, UNIT_POS == 0);
    let empty = Barrier::shared(32u32, UNIT_POS == 0);
    let mut stage = Shared::<[f32]>::new_slice(32usize);
    let lane = UNIT_POS_PLANE as usize;
    if PLANE_POS == 0 {
        stage[lane] = input[lane];
        first_full.arrive();
        if comptime!(!fault) {
            empty.wait_parity(0u32);
        }
        stage[lane] = input[32 + lane]; // here
        second_full.arrive();
    } else {
        first_full.wait_parity(0u32);
        out[lane] = stage[lane]; // here
        empty.arrive();
        second_full.wait_parity(0u32);
        out[32 + lane] = stage[lane];
    }
}

#[cube(launch)]
fn exchange_in_a_plane(out: &mut [f32], #[comptime] syncs: bool) {
    let mut stage = Shared::<[f32]>::new_slice(32usize);
    let unit = UNIT_POS as usize;
    stage[unit] = f32::cast_from(unit);
    if comptime!(syncs) {
        sync_plane();
    }
    out[unit] = stage[31 - unit];
}

#[test]
fn the_lanes_of_a_plane_race_only_under_the_strict_rule_and_without_a_sync() {
    for (strict, syncs, races) in [(false, false, false), (true, true, false), (true, false, true)]
    {
        let rig = Rig::new(Config::new(Profile::Hopper).strict_planes(strict));
        exchange_in_a_plane::launch(
            &rig.client,
            CubeCount::new_single(),
            CubeDim::new_1d(32),
            arg(&rig.out),
            syncs,
        );
        let kinds: Vec<_> = rig.simulator.take_hazards().iter().map(|hazard| hazard.kind).collect();
        assert_eq!(kinds, if races { vec![HazardKind::DataRace] } else { vec![] });
    }
}

#[test]
fn a_kernel_that_assumes_planes_of_32_races_where_their_size_varies() {
    let races = |&seed: &u64| {
        let rig = Rig::new(Config::new(Profile::VariablePlane).seed(seed));
        exchange_in_a_plane::launch(
            &rig.client,
            CubeCount::new_single(),
            CubeDim::new_1d(32),
            arg(&rig.out),
            true,
        );
        !rig.simulator.take_hazards().is_empty()
    };
    assert!((1..20).contains(&(0..20).filter(races).count()));
}

#[cube(launch)]
fn all_write_one_value(out: &mut [f32]) {
    let mut flag = Shared::<[f32]>::new_slice(1usize);
    flag[0] = 7.0f32;
    out[UNIT_POS as usize] = flag[0];
}

#[test]
fn writes_of_one_same_value_are_only_a_note() {
    let rig = Rig::hopper();
    all_write_one_value::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_1d(128),
        arg(&rig.out),
    );
    assert_eq!(rig.simulator.take_hazards(), []);
    assert_eq!(rig.simulator.take_notes()[0].kind, HazardKind::DataRace);
}
