//! What a launch left behind: its outputs, the memory that it damaged, and its hazards.

use cubecl::bytes::Bytes;
use serde::{Deserialize, Serialize};
use tilecheck_sim::Hazard;

use super::halt::Halt;
use super::memory::Placed;
use super::spec::Purpose;

/// Everything that is known of one launch.
#[derive(Clone, Debug)]
pub struct Launched {
    /// What the launch left in memory, or why it gave nothing.
    pub result: Result<Finished, Halt>,
    /// The faults that the simulator saw, with their source places. A device reports none.
    pub hazards: Vec<Hazard>,
    /// How much the kernel did, if it was simulated.
    pub effort: Option<Effort>,
}

impl From<Result<Finished, Halt>> for Launched {
    fn from(result: Result<Finished, Halt>) -> Self {
        Self { result, hazards: Vec::new(), effort: None }
    }
}

/// How much a simulated kernel did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effort {
    /// The simulator's steps.
    pub steps: u64,
    /// The most iterations that one unit made, of all its loops together.
    pub longest_loop: u64,
}

/// The memory of a launch that ran to its end.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The cells of each buffer whose [purpose](Purpose::is_result) is a result, in their order.
    pub outputs: Vec<Vec<u64>>,
    /// Each buffer that changed where it should not have.
    pub changes: Vec<Change>,
    /// A hash that two launches share if they share compiled code.
    pub kernel: u64,
}

/// A change to memory that a launch should have left alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The buffer's position in the launch's list.
    pub buffer: usize,
    /// The buffer's name.
    pub name: String,
    /// The buffer's purpose. If that lets its cells change, the change is in a gap or a margin.
    pub purpose: Purpose,
    /// The first element that changed, counted from the buffer's first cell.
    pub offset: i64,
}

impl Finished {
    /// Compares a launch's buffers with what was uploaded, which it overwrites.
    pub(super) fn read(
        buffers: &[Placed],
        before: &mut [Vec<u8>],
        after: &[Bytes],
        kernel: u64,
    ) -> Self {
        let mut finished = Self { outputs: Vec::new(), changes: Vec::new(), kernel };
        for (buffer, Placed { allocation, slot }) in buffers.iter().enumerate() {
            let after = &after[*allocation];
            if slot.purpose.is_result() {
                finished.outputs.push(slot.cells(after));
            }
            if let Some(offset) = slot.first_forbidden_change(&mut before[*allocation], after) {
                let name = slot.name.clone();
                finished.changes.push(Change { buffer, name, purpose: slot.purpose, offset });
            }
        }
        finished
    }
}
