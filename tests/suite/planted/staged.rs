//! A plain product of 16 by 16 tiles in shared memory, with faults that leave its values right on
//! most devices. Only the simulator sees them, and it must name the line.

use std::time::Duration;

use cubecl::prelude::*;
use tilecheck::problem::Types;
use tilecheck::simulator::HazardKind;
use tilecheck::{
    Backend, Buffer, Check, Declined, Outcome, Verdict, operations, reference, strategy,
};

use super::faults;
use crate::support::Desk;

faults!(Fault {
    /// The stages are refilled while other units may still read them.
    NoBarrierBeforeRefill,
    /// Rows are padded against bank conflicts, and the array is not grown.
    PaddedRowsOverflow,
    /// A prefetch reads one element past the stage, and the value is never used.
    ReadsOnePast,
    /// SageAttention PR 376: a ragged tail of one stage is never filled, and is multiplied by 0.
    TailNeverFilled,
});

const TILE: usize = 16;

#[cube(launch, debug_symbols)]
fn product(
    lhs: &Tensor<f32>,
    rhs: &Tensor<f32>,
    out: &mut Tensor<f32>,
    #[comptime] fault: Option<Fault>,
) {
    let pitch = comptime!(TILE + usize::from(fault == Some(Fault::PaddedRowsOverflow)));
    let mut left = Shared::<[f32]>::new_slice(TILE * TILE);
    let mut right = Shared::<[f32]>::new_slice(TILE * TILE);
    let (x, y) = (UNIT_POS_X as usize, UNIT_POS_Y as usize);
    let (row, column) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    let batch = CUBE_POS_Z as usize;
    let depth = lhs.shape(2);

    let mut sum = 0f32;
    for stage in 0..depth.div_ceil(TILE) {
        let first = stage * TILE;
        let mut a = 0f32;
        if row < out.shape(1) && first + x < depth {
            a = lhs[batch * lhs.stride(0) + row * lhs.stride(1) + (first + x) * lhs.stride(2)];
        }
        let mut b = 0f32;
        if column < out.shape(2) && first + y < depth {
            b = rhs[batch * rhs.stride(0) + (first + y) * rhs.stride(1) + column * rhs.stride(2)];
        }
        left[y * pitch + x] = a; // PaddedRowsOverflow
        if comptime!(fault != Some(Fault::TailNeverFilled)) || first + y < depth {
            right[y * TILE + x] = b;
        }
        sync_cube();
        let mut next = left[y * pitch];
        #[unroll]
        for k in 0..TILE {
            sum += next * right[k * TILE + x]; // NoBarrierBeforeRefill, TailNeverFilled
            if comptime!(k + 1 < TILE || fault == Some(Fault::ReadsOnePast)) {
                next = left[y * pitch + k + 1]; // ReadsOnePast
            }
        }
        if comptime!(fault != Some(Fault::NoBarrierBeforeRefill)) {
            sync_cube();
        }
    }
    if row < out.shape(1) && column < out.shape(2) {
        let at = batch * out.stride(0) + row * out.stride(1) + column * out.stride(2);
        out[at] = sum;
    }
}

fn launch_on(client: &Client, buffers: [&Buffer; 3], fault: Option<Fault>) {
    let [batch, m, n] = *buffers[2].shape() else { panic!("the output has three dimensions") };
    let count = CubeCount::Static(n.div_ceil(TILE) as u32, m.div_ceil(TILE) as u32, batch as u32);
    let dim = CubeDim::new_2d(TILE as u32, TILE as u32);
    let [lhs, rhs, out] = buffers.map(Buffer::arg);
    product::launch(client, count, dim, lhs, rhs, out, fault);
}

pub fn launch_operation(
    _: &operations::Matmul,
    launch: &reference::Launch,
    fault: Option<Fault>,
) -> Result<(), Declined> {
    launch_on(launch.client(), ["lhs", "rhs", "out"].map(|name| launch.buffer(name)), fault);
    Ok(())
}

fn check(backend: Backend, cases: u64, fault: Option<Fault>) -> Outcome {
    let folder = Desk::new();
    let check = Check::new(strategy::matmul(Types::F32)).backend(backend).cases(cases);
    let check = check.shrink_time(Duration::ZERO).regressions(folder.path(""));
    check.outcome(|_, launch| {
        launch_on(launch.client(), [launch.lhs(), launch.rhs(), launch.out()], fault);
        Ok(())
    })
}

/// The number of the kernel's line that ends in a comment which names `fault`.
fn marked_line(fault: Fault) -> u32 {
    let names_it = |line: &str| {
        line.split_once("; // ").is_some_and(|(_, mark)| mark.contains(&format!("{fault:?}")))
    };
    include_str!("staged.rs").lines().position(names_it).unwrap() as u32 + 1
}

#[test]
fn each_hazard_is_reported_at_its_line() {
    for &fault in Fault::ALL {
        let outcome = check(Backend::Sim, 256, Some(fault));
        let failure = outcome.failure.as_ref().unwrap_or_else(|| panic!("{fault:?}: {outcome}"));
        let kind = match fault {
            Fault::NoBarrierBeforeRefill => HazardKind::DataRace,
            Fault::PaddedRowsOverflow | Fault::ReadsOnePast => HazardKind::OutOfBounds,
            Fault::TailNeverFilled => HazardKind::Uninitialised,
        };
        let hazards = failure.judgement.hazards.iter().filter(|hazard| hazard.kind == kind);
        let lines: Vec<_> = hazards.flat_map(|hazard| &hazard.places).map(|at| at.line).collect();
        assert_eq!(failure.judgement.verdict, Verdict::Hazard, "{outcome}");
        assert!(lines.contains(&marked_line(fault)), "{fault:?}: {outcome}");
        let report = outcome.to_string();
        assert!(
            report.contains("staged.rs:") && report.contains(&format!("{fault:?}")),
            "{report}"
        );
    }
}

#[test]
#[ignore = "a long check"]
fn a_default_check_on_the_simulator_takes_most_of_the_twins_problems() {
    let outcome = check(Backend::Sim, 256, None);
    println!("{outcome}");
    assert!(outcome.passed() && outcome.backends[0].agreed() * 100 >= 85 * 256, "{outcome}");
}

#[cfg(feature = "cpu")]
#[test]
fn cubes_of_256_units_are_unsupported_on_a_smaller_cpu() {
    let outcome = check(Backend::Cpu, 1, None);
    if std::thread::available_parallelism().unwrap().get() < TILE * TILE {
        assert_eq!(outcome.verdicts, [(Verdict::Unsupported, 1)].into(), "{outcome}");
    }
    assert!(outcome.failure.is_none(), "{outcome}");
}
