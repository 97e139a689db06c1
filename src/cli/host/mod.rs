//! The commands that need no device, one to a file.

mod explain;
mod export;
mod findings;
mod lint;
mod outlet;
mod progress;
mod run;
mod show;

pub(super) use explain::explain;
pub(super) use export::export;
pub(super) use findings::findings;
pub(super) use lint::lint;
pub(super) use run::run;
pub(super) use show::show;
use tilecheck_interp::{Lint, Plan};

use super::Exit;

/// Says which schedule was picked, if the case stated none.
pub(super) fn plain(plan: &Plan) -> String {
    if plan.is_plain() {
        format!("  = no `levels` is given, so this is used: {}\n", plan.case().levels_text())
    } else {
        String::new()
    }
}

/// How a command ends that has found this of a schedule.
fn exit_of(found: &Lint) -> Exit {
    if !found.diagnoses.is_empty() {
        Exit::Wrong
    } else if found.undecided.is_some() {
        Exit::Unchecked
    } else {
        Exit::Agree
    }
}
