//! The text and the name of a case that is saved, by a sweep or by the library.

use tilecheck_interp::model::Case;

use crate::judge::{Comparison, Judgement, Oracle, PreparedCase};
use crate::probe::DeviceInfo;
use crate::{output, report};

/// Starts the line that holds the user's own problem, in a file saved from a user's kernel.
pub const PROBLEM: &str = "# problem: ";
/// Starts the line that holds the command which replays such a file.
pub const REPLAY: &str = "# replay: ";

/// A hash that is the same in every release, for names and keys that are written down.
pub fn hash(bytes: impl AsRef<[u8]>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes.as_ref())
}

/// A case as its file, with every value that replaying it needs, under a comment on its judgement.
/// `comparison` is the one that was asked for, which decides the case's data.
pub fn text(
    case: &Case,
    judgement: &Judgement,
    device: &DeviceInfo,
    comparison: Option<Comparison>,
    oracle: Oracle,
) -> String {
    let replayable = match PreparedCase::new(case, device, comparison, oracle) {
        Ok(prepared) => prepared.replayable(),
        Err(_) => case.clone(),
    };
    let comment =
        format!("{} on {device}\n{}", report::headline(judgement), report::details(judgement));
    format!("{}{replayable}", output::commented("#", &comment))
}
