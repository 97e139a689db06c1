//! The separate things that went wrong in a case's launches, as data.
//!
//! A finding accounts for a failure only if it accounts for every symptom.

use tilecheck_interp::Kind;
use tilecheck_interp::model::Tensor;
use tilecheck_kernels::Damage;
use tilecheck_sim::HazardKind;

/// One thing that went wrong.
#[derive(Clone, Copy, Debug)]
pub enum Symptom<'a> {
    /// The schedule, run by the DSL's own rules, has this fault.
    Diagnosis(Kind),
    /// These cells, ascending, differ from the interpreter's.
    WrongValues {
        /// The wrong cells, as row-major positions in the output.
        cells: &'a [u64],
        /// The device's output.
        found: &'a Tensor,
        /// What the output held before the launch.
        before: &'a Tensor,
    },
    /// The launch wrote nothing at all.
    NeverRan,
    /// Two launches that should have given the same bits did not.
    Unsteady,
    /// Memory changed that should not have.
    Damage(Damage),
    /// The simulator saw a hazard that no diagnosis predicts.
    Hazard(HazardKind),
    /// A compiler, the driver or the worker failed, with this message.
    Crash(&'a str),
    /// The DSL panicked with this message, followed by the panic's file and line.
    Panic(&'a str),
    /// The kernel did not end.
    Hang,
}

/// The hazards that a schedule with this fault meets when it runs. They are the same fault, seen
/// from inside the kernel.
pub fn hazards_of(diagnosis: Kind) -> &'static [HazardKind] {
    use HazardKind::{DataRace, OutOfBounds, Uninitialised};
    match diagnosis {
        Kind::Race | Kind::AliasedOutput => &[DataRace],
        Kind::OutOfBounds => &[OutOfBounds, Uninitialised, DataRace],
        Kind::StageOverflow => &[OutOfBounds, Uninitialised],
        Kind::UninitialisedRead => &[Uninitialised],
        // The other faults give wrong values by sound accesses.
        _ => &[],
    }
}
