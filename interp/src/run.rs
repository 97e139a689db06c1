//! Runs a plan's schedule on its inputs, by the quickest way that gives the right bits.

use crate::checked::{Output, interpret};
use crate::data::Inputs;
use crate::fast::fast;
use crate::limits::TooLarge;
pub use crate::machine::{Calculator, Merge};
use crate::plan::Plan;

/// Below this many terms, the fast path's packing costs more than it saves.
const WORTH_PACKING: u64 = 1 << 20;

/// Runs the schedule, and gives the bits that [`interpret`] gives. A large sum of products whose
/// schedule lints clean takes a fast path.
///
/// # Errors
///
/// The case is past a limit on size or work, or `inputs` were made for a plan of other shapes.
pub fn run(plan: &Plan, inputs: &Inputs) -> Result<Output, TooLarge> {
    // Only the checked interpreter keeps atomic addends apart.
    if plan.terms() >= WORTH_PACKING
        && !plan.keeps_addends()
        && let Some(output) = fast(plan, inputs)?
    {
        return Ok(output);
    }
    interpret(plan, inputs)
}
