#![doc = include_str!("../docs/library.md")]

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod findings;

mod compare;
mod export;
mod family;
mod judge;
mod library;
mod output;
mod probe;
mod report;
mod saved;
mod show;
mod sweep;
mod symptom;
mod worker;

pub use export::{ExportError, export};
pub use family::Family;
pub use judge::{Blame, Cause, Comparison, Judgement, Mismatch, Verdict, WrongCell};
pub use library::{
    BackendOutcome, Check, Counterexample, Declined, Launch, Outcome, operations, problem,
    reference, runtime, strategy,
};
pub use ndarray;
pub use proptest;
#[doc(hidden)]
pub use tilecheck_generate as generate;
use tilecheck_generate::shrink;
pub use tilecheck_interp::model::{self, Case, Op, Type};
pub use tilecheck_interp::{
    CaseFile, Diagnosis, ExplainError, Explanation, FileError, Instance, Invalid, Kind, Lint, Plan,
    explain, lint,
};
pub use tilecheck_kernels::import::{ImportError, Tiled, import};
pub use tilecheck_kernels::{Backend, Buffer};
pub use tilecheck_sim::{Hazard, HazardKind};

/// The types in the fields of an [`Explanation`], an [`Invalid`] and a [`FileError`].
pub mod details {
    pub use tilecheck_interp::{
        Addition, Cause as FileCause, Event, Flaw, How, LevelFlaw, Merge, NpyError, Read, TooLarge,
    };
}

/// The devices that the simulator can stand in for, and the hazards that it reports.
pub mod simulator {
    pub use tilecheck_sim::{Hazard, HazardKind, Place, Profile, UnknownProfile};
}

/// What `tilecheck lint` prints for a case, without colour. It is empty if there is nothing to say.
///
/// # Errors
/// If the case is not valid.
pub fn lint_report(file: &CaseFile) -> Result<String, FileError> {
    let plan = file.plan()?;
    let notes: String =
        report::lint::notes(&plan, &lint(&plan)).iter().map(|note| note.render(file)).collect();
    Ok(anstream::adapter::strip_str(&notes).to_string())
}

/// What `tilecheck explain` prints for a cell of the output: each term, and who adds it.
///
/// # Errors
/// If the output has no such cell, or the cell has too many terms to list.
pub fn explain_report(plan: &Plan, cell: &[u64]) -> Result<String, ExplainError> {
    Ok(report::explain::text(plan, &explain(plan, cell)?, false))
}
