//! Who is working, and where: what a scheduled run tells its observer.

use serde::{Deserialize, Serialize};

use crate::decode::Reading;
use crate::limits::TooLarge;
use crate::plan::{Entries, PerInput};
use crate::point::Point;

/// One unit of a launch, named by its cube, its plane in the cube and its place in the plane.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[non_exhaustive]
pub struct Instance {
    /// Its cube's position in the grid.
    pub cube: [u32; 3],
    /// Its plane in the cube.
    pub plane: u32,
    /// Its position in the plane.
    pub unit: u32,
}

impl std::fmt::Display for Instance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.cube {
            [x, 0, 0] => write!(f, "cube {x}")?,
            [x, y, 0] => write!(f, "cube ({x}, {y})")?,
            [x, y, z] => write!(f, "cube ({x}, {y}, {z})")?,
        }
        if self.plane > 0 {
            write!(f, " plane {}", self.plane)?;
        }
        if self.unit > 0 {
            write!(f, " unit {}", self.unit)?;
        }
        Ok(())
    }
}

/// Where a partial result goes: which of several sums for a cell, and its turn among that sum's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Part {
    /// The shared region, the relay's box, or the number of the cube's merge in shared memory.
    pub sum: u64,
    /// The slab, the share, the turn, the slot or the round.
    pub turn: u64,
}

/// One unit in one box.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The unit.
    pub who: Instance,
    /// Its place in its team.
    pub member: usize,
    /// The box's first point.
    pub origin: Point,
    /// The steps that led here, as one number.
    pub step: u64,
    /// The table entry that moves each input.
    pub entries: Entries,
    /// The origin of the tile in each input's stage.
    pub staged: PerInput<Point>,
    /// Its block of a promoted accumulator: the numbers of the tiles that it has taken along the
    /// output's axes since the accumulator was opened, as the digits of one number.
    pub block: u128,
    /// Where its results go.
    pub part: Part,
}

impl Site {
    /// Where its leaf reads an input.
    #[inline]
    pub(crate) fn reading(&self, input: usize) -> Reading<'_> {
        let staged = &self.staged[input];
        Reading { input, entry: self.entries[input], staged, origin: &self.origin }
    }
}

/// Something that watches a scheduled run.
///
/// Each call names a *team*: units that work in lockstep and fold their parts of a cell together.
/// Where units do not split a sum, a team is one unit.
pub trait Observer {
    /// The team calls a leaf.
    fn leaf(&mut self, team: &[Site]) -> Result<(), TooLarge>;

    /// The team drains one block of its promoted accumulator.
    fn drain(&mut self, _team: &[Site]) -> Result<(), TooLarge> {
        Ok(())
    }

    /// The team has drained every block.
    fn close(&mut self) {}
}
