//! The `[kernel]` table: where sums are held, and how they reach the output.

use serde::{Deserialize, Serialize};

use super::Type;

crate::keywords! {
    /// Where a leaf adds its terms.
    #[derive(Default)]
    Accumulator {
        /// In the destination's own cells, and so in its type.
        #[default]
        Memory = "memory",
        /// In a register block that outlives the leaf.
        Registers = "registers",
        /// In the vendor's matrix fragments.
        Cmma = "cmma",
        /// In fragments of the manual matrix instruction.
        Mma = "mma",
        /// In the registers of four planes, under the warpgroup instruction.
        Wgmma = "wgmma",
    }
}

crate::keywords! {
    /// How the partial results of several instances become one cell.
    #[derive(Default)]
    Combine {
        /// Each instance stores its result, which replaces the cell.
        #[default]
        Store = "store",
        /// Each result is added to the cell atomically, in any order.
        Atomic = "atomic",
        /// Each split stores into a slab of its own, and a second launch reduces the slabs.
        Workspace = "workspace",
        /// The last share to finish a tile adds the shares' parts in order.
        LastArrival = "last-arrival",
        /// The cubes of a split take turns to add into a carry.
        Relay = "relay",
        /// The planes of a cube add their parts atomically in shared memory, in any order.
        SharedAtomic = "shared-atomic",
        /// The planes of a cube add their parts in shared memory in rounds, each to another chunk.
        SharedCyclic = "shared-cyclic",
        /// Each plane of a cube stores its part in a slot of shared memory, and the slots are added.
        SharedSlots = "shared-slots",
    }
}

crate::keywords! {
    /// Where an input's scales are applied.
    #[derive(Default)]
    ScaleAt {
        /// Every level multiplies a value where it is first read: by a stage's fill, or by a leaf.
        #[default]
        Read = "read",
        /// The outer levels that are the same for all of a cell's terms multiply its sum instead.
        Sum = "sum",
        /// As `read`, but a stage holds the values as they are stored, and the leaf scales them.
        Leaf = "leaf",
    }
}

crate::keywords! {
    /// Which of the DSL's calls makes a copy. All give the same values.
    #[derive(Default)]
    CopyBy {
        /// One call on the tile: `copy_from`, or `dequantize_from`.
        #[default]
        Tile = "tile",
        /// The cube's units take the lines of `Tile::decoded` in turn.
        Decoded = "decoded",
        /// Each unit copies all of its leaf, cell by cell, through views.
        Units = "units",
        /// `product` of the values and their one level of scales.
        Product = "product",
    }
}

crate::keywords! {
    /// Which of the DSL's calls drains a promoted accumulator. Both give the same values.
    #[derive(Default)]
    Drain {
        /// `drained_into`, which goes down the levels to each block.
        #[default]
        Descend = "descend",
        /// `copy_from`, for an accumulator of one block.
        Copy = "copy",
    }
}

crate::keywords! {
    /// What a leaf call starts from.
    Verb {
        /// The identity: `mm`, or `reduce_axis`.
        Mm = "mm",
        /// What the accumulator holds: `mma`, or `reduce_axis_accumulate`.
        Mma = "mma",
    }
}

crate::keywords! {
    /// How a manual fragment is loaded.
    Load {
        /// Each unit loads its own cells.
        Manual = "manual",
        /// Through `ldmatrix`, where it serves.
        Matrix = "matrix",
    }
}

/// The units in one row of the cube, which the DSL takes for a plane: the `lanes` key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Lanes {
    /// This many units, whatever the device is.
    Count(u32),
    /// The device's plane, as `Grid::FromLevels` launches.
    Plane,
}

/// The DSL's `RegisterBlock`. Only `partials` changes the order of rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RegisterBlock {
    /// The largest block that is unrolled.
    pub budget: u32,
    /// Whether interior tiles get an unchecked path.
    pub split_edge: bool,
    /// Whether the contraction is walked as lines and components.
    pub component_fanout: bool,
    /// Whether a line's lanes are kept apart until the drain.
    pub partials: bool,
}

impl Default for RegisterBlock {
    fn default() -> Self {
        Self { budget: 16, split_edge: false, component_fanout: false, partials: false }
    }
}

/// The DSL's `MmaIo`. It changes no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct MmaIo {
    /// How the lhs is loaded.
    pub lhs: Load,
    /// How the rhs is loaded.
    pub rhs: Load,
    /// How the accumulator is loaded.
    pub acc: Load,
}

impl Default for MmaIo {
    fn default() -> Self {
        Self { lhs: Load::Matrix, rhs: Load::Matrix, acc: Load::Manual }
    }
}

/// A walk level taken as several `Walk::range` windows, one after another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ranges {
    /// The number of the walk, counted from the outermost level, which is 0.
    pub level: usize,
    /// Each window's first flat step and its number of steps, passed at launch.
    pub windows: Vec<(u64, u64)>,
}

/// The choices that a kernel makes beyond its levels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Where a leaf holds its sums while it adds terms.
    pub accumulator: Accumulator,
    /// The type of a promoted accumulator, and of any workspace, slot or carry.
    pub accumulate_in: Option<Type>,
    /// The level just outside which a promoted accumulator is opened and drained. The number of
    /// levels means the leaf.
    pub accumulate_at: Option<usize>,
    /// How the results of instances that split a sum become one cell.
    pub combine: Combine,
    /// What a leaf call starts from.
    pub verb: Option<Verb>,
    /// The units in one row of the cube.
    pub lanes: Option<Lanes>,
    /// The software instruction's settings.
    pub block: RegisterBlock,
    /// The manual instruction's loads.
    pub mma_io: MmaIo,
    /// A walk taken in windows.
    pub ranges: Option<Ranges>,
    /// Where the inputs' scales are applied.
    #[serde(default)]
    pub scale_at: ScaleAt,
    /// The call that makes a copy.
    #[serde(default)]
    pub copy: CopyBy,
    /// The call that drains a promoted accumulator.
    #[serde(default)]
    pub drain: Drain,
}
