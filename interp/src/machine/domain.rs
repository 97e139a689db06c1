//! What the machine needs of the values that it runs on.

use crate::limits::TooLarge;
use crate::model::Type;
use crate::plan::Scaling;
use crate::point::Point;
use crate::schedule::Site;

crate::keywords! {
    /// Why two partial results are combined.
    Merge {
        /// A lane of a line is folded in.
        Lane = "lane",
        /// A run of a line's terms is added on.
        Run = "run",
        /// Two units' parts meet in a butterfly.
        Units = "units",
        /// A call's total is added to what the cell held.
        Seed = "seed",
        /// A part is added atomically.
        Atomic = "atomic",
        /// A slab of the workspace is reduced.
        Slab = "slab",
        /// A cube takes its turn in a relay.
        Turn = "turn",
        /// The last arrival adds a share's part.
        Share = "share",
        /// A plane's part is added in shared memory.
        Plane = "plane",
    }
}

/// Partial results, and how they combine.
pub trait Sums {
    /// A partial result.
    type Value: Clone + Default;

    /// An empty sum, in the type that leaves add in.
    fn identity(&self) -> Self::Value;

    /// An empty sum, in the output's type.
    fn out_identity(&self) -> Self::Value;

    /// What a slot of the output holds before the launch.
    fn initial(&self, slot: usize) -> Self::Value;

    /// Combines two partial results.
    fn add(&self, a: Self::Value, b: Self::Value, why: Merge) -> Self::Value;

    /// Converts a partial result.
    fn cast(&self, value: Self::Value, from: Type, to: Type) -> Self::Value;

    /// Multiplies a sum as it is drained. That changes nothing in a value that is no number.
    fn scale(&self, value: Self::Value, _by: Scaling) -> Self::Value {
        value
    }

    /// Whether two values are the same for all data, so that either may be stored last.
    fn same(&self, a: &Self::Value, b: &Self::Value) -> bool;

    /// Whether atomic addends are worth keeping apart.
    fn keeps_addends(&self) -> bool {
        false
    }
}

/// Partial results, and how a leaf makes them.
///
/// A domain follows some of the output, in numbered *slots*. A slot is one cell, or a class of
/// cells that the schedule treats alike.
pub trait Domain: Sums {
    /// The most partial results that are held for a later combine, besides one in each slot.
    const PARTS: u64;

    /// The number of slots.
    fn slots(&self) -> usize;

    /// The first point of a slot's cells.
    fn point(&self, slot: usize) -> Option<Point>;

    /// Makes the leaf at `origin` the current one, and gives the number of its followed cells.
    fn enter(&mut self, origin: &Point) -> usize;

    /// Lists the slot of each followed cell of the current leaf; `None` where a write reaches none.
    fn locate(&mut self, origin: &Point, slots: &mut Vec<Option<usize>>);

    /// Adds the current leaf's terms to the sum of each followed cell. Where a cell keeps several
    /// lanes, they lie side by side in `sums`.
    fn leaf(&mut self, site: &Site, sums: &mut [Self::Value]) -> Result<(), TooLarge>;

    /// Counts the work of handling this many sums, and fails past the domain's budget for it.
    fn charge(&mut self, sums: usize) -> Result<(), TooLarge>;
}
