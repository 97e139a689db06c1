//! What a kernel's author owes the DSL, which states it and does not check it.
//!
//! The generators and the shrinker keep to these, and a failure is blamed on upstream only if its
//! case does. They are read off a case's structure, never from `lint`. Each cites where upstream
//! states it, as a path in the `src` of cubecl-tile 0.12.0-pre.1. What upstream does not state is
//! no obligation, and is drawn.

mod buffers;
mod levels;
mod scales;
mod sums;
mod tables;

use tilecheck_interp::{Plan, keywords};

use crate::feature::has_uneven_nest;

keywords! {
    /// One thing that an author owes.
    Obligation {
        /// A stated count is the number of tiles that the axis holds. The DSL takes that many,
        /// whatever the extent (space/partition/count.rs:8).
        TileCounts = "tile-counts",
        /// The `range` windows of a walk take each of its steps once (space/walk/base.rs:447).
        Windows = "windows",
        /// No tile passes the end of the tile that it lies in: a level that takes every tile is the
        /// last to cut its axis (space/partition/levels.rs:13 and :292).
        EvenNest = "even-nest",
        /// A plane has one unit for each tile of a level of units (space/partition/levels.rs:79).
        UnitCount = "unit-count",
        /// Units that fold a cell, share a plane's stage or hold a fragment are one hardware plane
        /// (space/partition/compute_scope.rs:51, launch/base.rs:103).
        WholePlanes = "whole-planes",
        /// Units that repeat each other only store. They do not read a cell and write it back
        /// (tile/accumulator/drain.rs:62, tile/accumulator/accumulate_view.rs:22).
        RepeatedUnitsStore = "repeated-units-store",
        /// The planes of a group add nothing up. A group is for an instruction that its planes
        /// issue together, so under any other they repeat each other (space/partition/levels.rs:103).
        GroupsStore = "groups-store",
        /// A walk with fillers has a stage for them to fill (space/partition/levels.rs:201).
        FillersFill = "fillers-fill",
        /// A sum that takes several calls, or starts from the output's values, is continued with
        /// `mma`. `mm` starts afresh (ops/matmul/base.rs:12 and :139, ops/reduce/base.rs:10 and :40).
        ContinuedSum = "continued-sum",
        /// A destination that replaces is written once for each cell (tile/kind/memory/base.rs:315).
        OneWrite = "one-write",
        /// Sums that are held in memory are split only into a destination that adds, and only sums
        /// go into such a one (tile/kind/memory/base.rs:345). The DSL refuses both. That it does not
        /// for a promoted accumulator is its own fault, so those are drawn.
        AdmittedWrite = "admitted-write",
        /// Every slab of a workspace is written, though an instance may be dealt no tile
        /// (space/partition/levels.rs:116, space/walk/portion.rs:112).
        SlabsWritten = "slabs-written",
        /// A relay's cubes split one axis, and each drains once, into a carry that the first
        /// replaces (launch/arg/relay.rs:10 and :215, tile/kind/memory/base.rs:345).
        RelayTurns = "relay-turns",
        /// A last arrival's parts are the shares of one box, each drained once, and their total
        /// replaces the output (launch/arg/last_arrival.rs:10 and :100).
        ArrivalParts = "arrival-parts",
        /// A coefficient keeps to its declared bound, and a disjoint dimension is tiled by its axes
        /// (layout/projection/axis_map.rs:29 and :156).
        HonestMaps = "honest-maps",
        /// An unchecked access is in bounds (launch/spec/boundary_policy.rs:9), and a map that
        /// passes a buffer's end states a boundary (launch/binding/base.rs:89).
        InBounds = "in-bounds",
        /// Where a tile passes the end of an axis, the buffer ends there and reads as zero. The DSL
        /// takes a dimension's bound for its axis's extent (layout/projection/witness.rs:5), and
        /// applies a stated boundary to the overhang too (launch/spec/boundary_policy.rs:11).
        RaggedEdges = "ragged-edges",
        /// A buffer has the extent of each dynamic axis that the DSL sizes from it
        /// (tile/base.rs:577 and :608).
        DynamicOutputExtent = "dynamic-output-extent",
        /// Lines lie along the last logical axis, which is contiguous, and a buffer has the tiles
        /// that its binding states (layout/projection/base.rs:15, launch/binding/base.rs:117,
        /// launch/spec/base.rs:21).
        ContiguousLines = "contiguous-lines",
        /// No two cells of the output share an address (layout/projection/base.rs:388,
        /// tile/kind/memory/access.rs:617).
        DistinctCells = "distinct-cells",
        /// The batch axes of an input of `cmma` come before its matrix (ops/matmul/mod.rs:1).
        LeadingBatch = "leading-batch",
        /// A table has one entry for each tile of the first level that cuts its keys
        /// (tile/index.rs:4).
        TableKeys = "table-keys",
        /// No run is longer than its axis, which is all that a walk may step through
        /// (tile/index.rs:30).
        RunLength = "run-length",
        /// A cell is given a value even if its walk takes no step (tile/index.rs:414).
        EmptyWalks = "empty-walks",
        /// Each level of scales covers more than the one inside it, so it varies along no axis that
        /// that one does not (tile/factor.rs:3 and :175).
        NestedScales = "nested-scales",
        /// A page table that is said to cover the space does (launch/arg/tensor.rs:519).
        CoveringTable = "covering-table",
        /// The planes of one cube hold all the parts that are merged in its shared memory. In a
        /// cyclic merge, or one in slots, each drains once, and over the whole of its box
        /// (tile/accumulator/smem_cyclic.rs:127, tile/accumulator/smem_slots.rs:44).
        MergedParts = "merged-parts",
        /// Scales are taken out of the terms only of a sum of products (tile/base.rs:1189).
        FactoredSum = "factored-sum",
        /// A routed walk is given a coordinate of its axis (space/walk/base.rs:238). Upstream tests
        /// that another is clamped, so this binds only an operand that is to read zero there.
        RoutedInRange = "routed-in-range",
        /// A stage in a plane's units holds one box for them all, with a unit for each of its lines,
        /// and they read it together (tile/kind/plane/lines.rs:2 and :268).
        HeldLines = "held-lines",
        /// A fragment that is copied out through a scratch meets barriers of the whole cube, so
        /// every plane copies as many (tile/accumulator/base.rs:42).
        EvenBounces = "even-bounces",
    }
}

impl Obligation {
    /// Whether a case meets the obligation.
    pub fn is_met_by(self, plan: &Plan) -> bool {
        match self {
            Self::TileCounts => levels::tile_counts(plan),
            Self::Windows => levels::windows(plan),
            Self::EvenNest => !has_uneven_nest(plan),
            Self::UnitCount => levels::unit_count(plan),
            Self::WholePlanes => levels::whole_planes(plan),
            Self::RepeatedUnitsStore => sums::repeated_units_store(plan),
            Self::GroupsStore => sums::groups_store(plan),
            Self::FillersFill => levels::fillers_fill(plan),
            Self::ContinuedSum => sums::continued(plan),
            Self::OneWrite => sums::one_write(plan),
            Self::AdmittedWrite => sums::admitted_write(plan),
            Self::SlabsWritten => sums::slabs_written(plan),
            Self::RelayTurns => sums::relay_turns(plan),
            Self::ArrivalParts => sums::arrival_parts(plan),
            Self::HonestMaps => buffers::honest_maps(plan),
            Self::InBounds => buffers::in_bounds(plan),
            Self::RaggedEdges => buffers::ragged_edges(plan),
            Self::DynamicOutputExtent => buffers::dynamic_extents(plan),
            Self::ContiguousLines => buffers::contiguous_lines(plan),
            Self::DistinctCells => buffers::distinct_cells(plan),
            Self::LeadingBatch => buffers::leading_batch(plan),
            Self::TableKeys => tables::keys(plan),
            Self::RunLength => tables::run_length(plan),
            Self::EmptyWalks => tables::empty_walks(plan),
            Self::NestedScales => scales::nested(plan),
            Self::CoveringTable => tables::covering(plan),
            Self::MergedParts => sums::merged_parts(plan),
            Self::FactoredSum => scales::factored_sum(plan),
            Self::RoutedInRange => tables::routed_in_range(plan),
            Self::HeldLines => scales::held_lines(plan),
            Self::EvenBounces => levels::even_bounces(plan),
        }
    }
}

/// The obligations that a case does not meet.
pub fn broken(plan: &Plan) -> impl Iterator<Item = Obligation> {
    Obligation::ALL.iter().copied().filter(|obligation| !obligation.is_met_by(plan))
}

/// Whether a case meets every obligation.
pub fn met(plan: &Plan) -> bool {
    broken(plan).next().is_none()
}
