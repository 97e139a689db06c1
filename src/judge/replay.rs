//! What a replay on the simulator says of a failure on a device.
//!
//! The simulator runs the kernel's own IR with the device's planes and limits. If it fails too, the
//! kernel is at fault. If it agrees, the fault lies below the IR; or the device was only slow, or
//! its driver cut a long loop short.

use std::time::Duration;

use tilecheck_interp::refusal::Unsupported;

use super::judgement::Judgement;
use super::verdict::{Blame, Verdict};

/// The most work that is replayed, which takes the simulator some seconds.
pub const MOST_WORK: u64 = 1 << 26;

/// The least work, and the least of the simulator's steps, that a device does in a second however
/// it is loaded. A launch that could need its whole timeout at these rates is slow, and not hung.
const WORK_A_SECOND: f64 = 1e4;
const STEPS_A_SECOND: f64 = 1e5;

/// Whether a launch of this much work could still be running, rightly, after `waited`.
pub fn could_be_working(work: u64, waited: Duration) -> bool {
    work as f64 > WORK_A_SECOND * waited.as_secs_f64()
}

/// Whether a replay could change a failure's blame.
pub fn could_blame(failure: &Judgement) -> bool {
    let device_departed = failure.mismatch.is_some() || failure.diagnoses.is_empty();
    failure.verdict.is_failure() && device_departed
}

/// Adds a replay's hazards to a device's failure, and says whose fault it is.
pub fn blame(failure: &mut Judgement, replay: &Judgement) {
    failure.hazards.clone_from(&replay.hazards);
    if !failure.diagnoses.is_empty() {
        return;
    }
    if replay.verdict == Verdict::Agree {
        failure.blame = Some(Blame::CompilerOrDriver);
    } else if replay.verdict.is_failure() {
        failure.blame = replay.blame;
    }
}

/// A timeout is only slow if the replay ended, after many steps.
pub fn excuse_long_launch(failure: &mut Judgement, replay: &Judgement, waited: Duration) {
    let steps = replay.effort.map_or(0, |effort| effort.steps);
    let is_long = steps as f64 > STEPS_A_SECOND * waited.as_secs_f64();
    if failure.verdict == Verdict::Timeout && replay.verdict == Verdict::Agree && is_long {
        let reason = format!("a long launch had not ended after {} s", waited.as_secs_f64());
        *failure = Judgement::because(Verdict::Slow, reason);
    }
}

/// Whether a driver's limit on loops could be what a failure comes from. It loses terms and cells,
/// and damages nothing.
pub fn could_be_cut_short(failure: &Judgement) -> bool {
    matches!(failure.verdict, Verdict::Mismatch | Verdict::NeverRan) && failure.reason.is_none()
}

/// A kernel is not blamed for loops that the driver ends after `limit` steps.
///
/// A replay shows how long the kernel's loops really are, and whether it is right when they run to
/// their end. Without one, only a sum of `terms` terms that passes the limit is excused.
pub fn excuse_loop_limit(failure: &mut Judgement, replay: &Judgement, limit: u64, terms: u64) {
    let is_cut_short = match replay.effort {
        _ if replay.verdict.is_failure() => false,
        // The driver also counts each exit from a loop, and the steps of a unit's neighbours.
        Some(effort) if replay.verdict == Verdict::Agree => effort.longest_loop > limit / 2,
        _ => terms >= limit,
    };
    if is_cut_short && could_be_cut_short(failure) {
        *failure = Judgement::because(Verdict::Unsupported, Unsupported::LoopLimit(limit));
    }
}
