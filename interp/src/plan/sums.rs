//! The kinds of summing that a plan can have. `summing` chooses among them.

/// The order in which one call of a leaf adds a cell's terms.
///
/// A *chain* adds terms to a sum one by one. A *lane* here is one element of a line, not a unit:
/// with lines of `w`, lane `l` takes the terms `l`, `l + w`, and so on. The *seed* is what the
/// call starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SumOrder {
    /// One chain from the seed.
    Chain,
    /// A chain in each lane, the first from the seed; the lanes are folded after each call.
    Lanes(u64),
    /// A chain from the identity for each run of this many terms, which is then added on.
    Runs(u64),
    /// A chain in each lane, kept from call to call and folded at the drain.
    KeptLanes(u64),
    /// A chain in each lane from the identity; the fold of the lanes is added to the seed.
    Lines(u64),
}

/// How the units of a plane share a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitShare {
    /// All do the same work.
    Repeated,
    /// Each has cells of its own.
    Whole,
    /// All hold parts of one cell.
    Plane,
    /// Groups of them hold parts of one cell.
    Group,
}

impl UnitShare {
    /// Whether units fold their parts together.
    pub fn reduces(self) -> bool {
        matches!(self, Self::Plane | Self::Group)
    }
}

/// What a destination holds before the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// The values that the case gives.
    Values,
    /// The identity.
    Identity,
    /// Poison.
    Poison,
}
