//! What a hazard's report says.

use cubecl::prelude::*;
use tilecheck_sim::Hazard;

use crate::rig::{Rig, arg};

#[cube]
fn neighbour(stage: &Shared<[f32]>, unit: usize) -> f32 {
    stage[(unit + 1) % 64]
}

#[cube(launch, debug_symbols)]
fn rotate(input: &[f32], out: &mut [f32]) {
    let mut stage = Shared::<[f32]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    stage[unit] = input[unit];
    out[unit] = neighbour(&stage, unit);
}

fn race() -> Vec<Hazard> {
    let rig = Rig::hopper();
    for _ in 0..3 {
        let dim = CubeDim::new_1d(64);
        rotate::launch(&rig.client, CubeCount::new_single(), dim, arg(&rig.input), arg(&rig.out));
    }
    rig.simulator.take_hazards()
}

#[test]
fn a_race_shows_both_lines_with_their_callers_and_is_listed_once() {
    let report = crate::rig::rendered(&race());
    assert!(report == include_str!("race.stderr"), "it is now:\n{report}");
}

#[test]
fn a_hazard_survives_json() {
    let hazards = race();
    let json = serde_json::to_value(&hazards[0]).unwrap();
    assert_eq!(json["kind"], "data-race");
    assert_eq!(json["places"][0]["file"], "sim/tests/simulator/reports.rs");
    assert_eq!(serde_json::from_value::<Hazard>(json).unwrap(), hazards[0]);
}

#[cube(launch)]
fn overrun(out: &mut [f32]) {
    out[5000] = 1.0f32;
}

#[test]
fn a_kernel_without_locations_is_told_how_to_get_them() {
    let rig = Rig::hopper();
    overrun::launch(&rig.client, CubeCount::new_single(), CubeDim::new_single(), arg(&rig.out));
    let hazard = &rig.simulator.take_hazards()[0];
    assert_eq!(hazard.message, "`out[5000]` is outside `out`, whose length is 1088");
    // A build with debug data has locations in every kernel.
    assert_eq!(hazard.render().contains("debug_symbols"), hazard.places.is_empty());
}
