//! Planted deadlocks, and launches that never end.

use cubecl::prelude::barrier::Barrier;
use cubecl::prelude::*;
use tilecheck_sim::Stop;

use crate::rig::{Rig, arg, planted};

planted! { Deadlock:
    a_barrier_that_expects_too_many_arrivals(1, 64);
    a_barrier_that_expects_too_many_bytes(1, 32);
    a_wait_for_the_wrong_parity(1, 32);
    a_relay_whose_first_turn_never_comes(6, 32, counters);
}

#[cube(launch, debug_symbols)]
fn a_barrier_that_expects_too_many_arrivals(
    _input: &[f32],
    _out: &mut [f32],
    #[comptime] fault: bool,
) {
    let barrier = Barrier::shared(CUBE_DIM + comptime!(u32::from(fault)), UNIT_POS == 0);
    barrier.arrive_and_wait(); // here
}

#[cube(launch, debug_symbols)]
fn a_barrier_that_expects_too_many_bytes(input: &[f32], out: &mut [f32], #[comptime] fault: bool) {
    let barrier = Barrier::shared(CUBE_DIM, UNIT_POS == 0);
    let mut stage = Shared::<[f32]>::new_aligned_slice(32usize, 16usize);
    if UNIT_POS == 0 {
        barrier.expect_tx(comptime!(if fault { 256u32 } else { 128u32 }));
        barrier.memcpy_async_tx(&input[0..32], stage.as_mut_slice());
    }
    barrier.arrive_and_wait(); // here
    out[UNIT_POS as usize] = stage[UNIT_POS as usize];
}

#[cube(launch, debug_symbols)]
fn a_wait_for_the_wrong_parity(_input: &[f32], _out: &mut [f32], #[comptime] fault: bool) {
    let barrier = Barrier::shared(CUBE_DIM, UNIT_POS == 0);
    barrier.arrive();
    barrier.wait_parity(comptime!(u32::from(fault))); // here
}

/// Each cube waits for its turn, adds to the output, and hands on.
#[cube(launch, debug_symbols)]
fn a_relay_whose_first_turn_never_comes(
    input: &[f32],
    out: &mut [f32],
    turn: &mut [Atomic<u32>],
    #[comptime] fault: bool,
) {
    let unit = UNIT_POS as usize;
    if unit == 0 {
        let own = CUBE_POS_X + comptime!(u32::from(fault));
        while turn[0].load() != own {} // here
    }
    sync_storage();
    let mut sum = input[ABSOLUTE_POS];
    if CUBE_POS > 0 {
        sum += out[unit];
    }
    out[unit] = sum;
    sync_storage();
    if unit == 0 {
        turn[0].fetch_add(1);
    }
}

#[test]
fn a_deadlock_stops_the_launch_and_fails_the_read() {
    let rig = Rig::hopper();
    a_wait_for_the_wrong_parity::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_1d(32),
        arg(&rig.input),
        arg(&rig.out),
        true,
    );
    assert!(rig.client.read_one(rig.out.clone()).is_err());
    assert_eq!(rig.simulator.take_stop(), Some(Stop::Deadlock));
}

#[cube(launch)]
fn count_up(out: &mut [f32], step: u32) {
    let mut count = 0u32;
    while count < 1000 * (UNIT_POS + 1) {
        count += step;
    }
    out[UNIT_POS as usize] = f32::cast_from(count);
}

#[test]
fn the_step_budget_ends_an_endless_loop_and_the_next_launch_runs() {
    let rig = Rig::hopper();
    rig.simulator.set_step_budget(100_000);
    let launch = |step| {
        count_up::launch(
            &rig.client,
            CubeCount::new_single(),
            CubeDim::new_1d(3),
            arg(&rig.out),
            step,
        )
    };
    launch(0);
    assert!(rig.client.read_one(rig.out.clone()).is_err());
    assert_eq!(rig.simulator.take_stop(), Some(Stop::StepBudget(100_000)));

    launch(10);
    assert_eq!(rig.output()[..3], [1000.0, 2000.0, 3000.0]);
    assert_eq!(rig.simulator.take_stop(), None);
    assert_eq!(rig.simulator.longest_loop(), 300);
    assert!((100_000..200_000).contains(&rig.simulator.steps()));
}
