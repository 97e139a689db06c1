//! Planted barriers and plane operations that only some units reach.

use cubecl::prelude::*;
use tilecheck_sim::{Config, HazardKind, Profile};

use crate::rig::{Rig, planted};

planted! { DivergentBarrier:
    a_barrier_in_a_branch_that_splits_a_plane(1, 64);
    a_barrier_that_one_plane_skips(1, 64);
    a_barrier_after_some_units_have_ended(1, 64);
    a_barrier_in_a_loop_whose_length_varies(1, 64);
    a_plane_sync_in_a_branch(1, 32);
    a_fragment_that_half_a_plane_stores(1, 32);
}

#[cube(launch, debug_symbols)]
fn a_barrier_in_a_branch_that_splits_a_plane(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    if UNIT_POS < comptime!(if fault { 40u32 } else { 64u32 }) {
        sync_cube(); // here
        out[UNIT_POS as usize] = input[0];
    }
}

#[cube(launch, debug_symbols)]
fn a_barrier_that_one_plane_skips(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    if PLANE_POS < comptime!(if fault { 1u32 } else { 2u32 }) {
        sync_cube(); // here
    }
    out[UNIT_POS as usize] = input[0];
}

#[cube(launch, debug_symbols)]
fn a_barrier_after_some_units_have_ended(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    if comptime!(!fault) {
        sync_cube();
    }
    if UNIT_POS >= 50 {
        terminate!();
    }
    if comptime!(fault) {
        sync_cube(); // here
    }
    out[UNIT_POS as usize] = input[0];
}

#[cube(launch, debug_symbols)]
fn a_barrier_in_a_loop_whose_length_varies(
    input: &[f32],
    out: &mut [f32],
    #[comptime] fault: bool,
) {
    let length = comptime!(if fault { 100usize } else { 128usize });
    for index in range_stepped(UNIT_POS as usize, length, 64) {
        out[index] = input[index];
        sync_cube(); // here
    }
}

#[cube(launch, debug_symbols)]
fn a_plane_sync_in_a_branch(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    if UNIT_POS_PLANE >= comptime!(u32::from(fault)) {
        sync_plane(); // here
        out[UNIT_POS as usize] = input[0];
    }
}

#[cube(launch, debug_symbols)]
fn a_fragment_that_half_a_plane_stores(_input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let layout = cmma::MatrixLayout::RowMajor;
    let sums = cmma::Matrix::<f32>::from_value(
        cmma::MatrixIdent::Accumulator,
        16usize,
        16usize,
        16usize,
        layout,
        1.0f32,
    );
    if UNIT_POS < comptime!(if fault { 16u32 } else { 32u32 }) {
        cmma::store(out, &sums, 16, layout); // here
    }
}

#[cube(launch)]
#[allow(clippy::if_same_then_else)]
fn a_barrier_for_each_role() {
    if UNIT_POS < 32 {
        sync_cube();
    } else {
        sync_cube();
    }
}

#[test]
fn planes_at_different_barriers_are_a_hazard_only_where_the_device_does_not_join_them() {
    for (profile, hazards) in [(Profile::Hopper, 0), (Profile::WebGpu, 1)] {
        let rig = Rig::new(Config::new(profile));
        a_barrier_for_each_role::launch(&rig.client, CubeCount::new_single(), CubeDim::new_1d(64));
        let kinds: Vec<_> = rig.simulator.take_hazards().iter().map(|hazard| hazard.kind).collect();
        assert_eq!(kinds, [HazardKind::DivergentBarrier].repeat(hazards));
    }
}
