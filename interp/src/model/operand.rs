//! An operand: its projection, its buffer and how the kernel reads it.

use serde::{Deserialize, Serialize};

use super::{
    Axis, Delivery, Field, Map, PageTable, Prefetch, Space, StageLayout, Tensor, Type, Within, Word,
};

crate::keywords! {
    /// What a read outside the buffer gives.
    Boundary {
        /// Zero, or the identity in a reduction.
        Zero = "zero",
        /// The nearest cell on the buffer's edge.
        Clamp = "clamp",
        /// Nothing is checked.
        Unchecked = "unchecked",
    }
}

crate::keywords! {
    /// How the operand's `TileSpec` is made.
    #[derive(Default)]
    Bind {
        /// By `Launcher::arg`, which derives where the checks go.
        #[default]
        Launcher = "launcher",
        /// Directly, with the stated boundary on every dimension.
        Spec = "spec",
        /// As `spec`, behind calls that read or write each line: a source, or a sink.
        Erased = "erased",
    }
}

crate::keywords! {
    /// What reads an [`IndexTable`].
    #[derive(Default)]
    TableBy {
        /// The operand, which is bound with the table.
        #[default]
        Operand = "operand",
        /// The kernel, which hands an entry to `Walk::routed`, or a run to `Walk::range`.
        Walk = "walk",
    }
}

/// One of a case's two or three buffers, or one level of an input's scales.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Operand {
    /// One map for each dimension. An axis that is several bare dimensions is storage tiled: its
    /// position is split over them in mixed radix, the first most significant.
    pub dims: Vec<Map>,
    /// The logical order of its axes.
    pub axes: Option<Vec<Axis>>,
    /// The buffer's extents. By default, those of `values`, or else the smallest that fit.
    pub shape: Option<Vec<u64>>,
    /// The buffer's strides, in elements. By default they are row-major.
    pub strides: Option<Vec<u64>>,
    /// The element type. By default it is that of `values`, or else f32.
    pub ty: Option<Type>,
    /// What a read outside the buffer gives. By default, what the DSL's launcher derives.
    pub boundary: Option<Boundary>,
    /// How its `TileSpec` is made, which decides the dimensions that are checked.
    pub bind: Bind,
    /// Elements in a line: how many are loaded or stored at once.
    pub width: u32,
    /// Slots in its shared-memory stage; 0 reads it in place.
    pub stage: u32,
    /// The walk level whose steps are staged.
    pub stage_at: Option<usize>,
    /// The width that the stage's lines are padded to.
    pub stage_width: Option<u32>,
    /// The table that places one of its axes. Inputs only.
    pub index: Option<IndexTable>,
    /// Its contents, from `data` or `values`. A flat list stays flat until it is planned.
    pub values: Option<Tensor>,
    /// The field that its values are packed in. Its shape, strides and width still count values,
    /// and `values` holds them decoded, as f32.
    #[serde(default)]
    pub packed: Option<Field>,
    /// The f32 value that each index stands for, where it is packed as indices.
    #[serde(default)]
    pub codebook: Option<Vec<Word>>,
    /// Its levels of scales, innermost first. Each is read at a value's own point, and multiplies
    /// it. A level moves with the operand's `index` or `within` if it spans that axis.
    #[serde(default)]
    pub scales: Vec<Operand>,
    /// The table through which its buffer is read as a pool of pages. A file gives it as `index`.
    #[serde(default)]
    pub pages: Option<PageTable>,
    /// The windows that the kernel places on it.
    #[serde(default)]
    pub within: Option<Within>,
    /// The type that its values are decoded into, for a stage or a fragment.
    #[serde(default)]
    pub stage_type: Option<Type>,
    /// How its stage is laid out.
    #[serde(default)]
    pub stage_layout: StageLayout,
    /// The extents of a block of a stage that is laid out in blocks. By default, the leaf's.
    #[serde(default)]
    pub stage_block: Option<Vec<(Axis, u64)>>,
    /// The walks below `stage_at` at which the stage is staged again, in one slot each. A file
    /// gives them as further items of `stage_at`.
    #[serde(default)]
    pub restage_at: Vec<usize>,
    /// Where its stage's next fill waits.
    #[serde(default)]
    pub prefetch: Prefetch,
    /// Who moves it into its stage; or, for the output, out of shared memory.
    #[serde(default)]
    pub delivery: Delivery,
    /// The storage tiles that its binding states, finest first. A load may then span several axes.
    #[serde(default)]
    pub stored_tiles: Vec<(Axis, u64)>,
    /// An f32 that multiplies each sum as it is drained. The output only.
    #[serde(default)]
    pub scale: Option<Word>,
}

impl Operand {
    /// An operand over `dims`, with every other key at its default.
    pub fn new(dims: Vec<Map>) -> Self {
        Self {
            dims,
            axes: None,
            shape: None,
            strides: None,
            ty: None,
            boundary: None,
            bind: Bind::default(),
            width: 1,
            stage: 0,
            stage_at: None,
            stage_width: None,
            index: None,
            values: None,
            packed: None,
            codebook: None,
            scales: Vec::new(),
            pages: None,
            within: None,
            stage_type: None,
            stage_layout: StageLayout::default(),
            stage_block: None,
            restage_at: Vec::new(),
            prefetch: Prefetch::default(),
            delivery: Delivery::default(),
            stored_tiles: Vec::new(),
            scale: None,
        }
    }

    /// An operand with one bare dimension for each of `axes`.
    pub fn direct(axes: &[Axis]) -> Self {
        Self::new(axes.iter().copied().map(Map::of).collect())
    }

    /// Its axes in logical order: as stated, else by first mention.
    pub fn logical_axes(&self) -> Vec<Axis> {
        if let Some(axes) = &self.axes {
            return axes.clone();
        }
        let mut axes = Vec::new();
        for axis in self.dims.iter().flat_map(Map::axes) {
            if !axes.contains(&axis) {
                axes.push(axis);
            }
        }
        axes
    }

    /// Whether `axis` is one of its logical axes.
    pub fn spans(&self, axis: Axis) -> bool {
        match &self.axes {
            Some(axes) => axes.contains(&axis),
            None => self.dims.iter().flat_map(Map::axes).any(|each| each == axis),
        }
    }

    /// The axis along which its table gives the coordinate.
    pub fn placed_axis(&self) -> Option<Axis> {
        match self.index.as_ref()?.indexing {
            Indexing::Coordinate(axis) => Some(axis),
            Indexing::Run(_) => None,
        }
    }

    /// Its element type: as stated, else the data's, else f32. Packed values are decoded to f32.
    pub fn element(&self) -> Type {
        let data = self.values.as_ref().filter(|_| self.packed.is_none());
        self.ty.or(data.map(Tensor::ty)).unwrap_or(Type::F32)
    }

    /// The table that moves it: its `index`, or its `within` as a table of the windows' ends.
    #[doc(hidden)]
    pub fn table(&self) -> Option<IndexTable> {
        let Some(within) = &self.within else { return self.index.clone() };
        let ends = within.until.clone();
        let mut table = IndexTable::new(Indexing::Run(within.axis), within.keys.clone(), ends);
        table.walk_within = within.walk_within;
        table.by = TableBy::Walk;
        Some(table)
    }

    /// Whether `axis` is one of its dimensions by itself, and is in no other.
    #[doc(hidden)]
    pub fn is_bare_along(&self, axis: Axis) -> bool {
        let mut carriers = self.dims.iter().filter(|map| map.axes().any(|each| each == axis));
        carriers.next().is_some_and(|map| map.identity().is_some()) && carriers.next().is_none()
    }

    /// Whether its values are scaled or looked up, so that what is stored is not what is added.
    #[doc(hidden)]
    pub fn is_quantised(&self) -> bool {
        !self.scales.is_empty() || self.codebook.is_some()
    }

    /// Makes it an operand that is read in place.
    #[doc(hidden)]
    pub fn remove_stage(&mut self) {
        self.stage = 0;
        self.stage_at = None;
        self.stage_width = None;
        self.stage_type = None;
        self.stage_layout = StageLayout::default();
        self.stage_block = None;
        self.restage_at.clear();
        self.prefetch = Prefetch::default();
        self.delivery = Delivery::default();
    }

    /// The operand, and then each level of its scales.
    #[doc(hidden)]
    pub fn with_scales(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::once(self).chain(&self.scales)
    }
}

/// What an entry of an [`IndexTable`] places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Indexing {
    /// The entry is the operand's coordinate along the axis, which is then not summed over.
    Coordinate(Axis),
    /// The entries are the cumulative ends of runs along the axis.
    Run(Axis),
}

impl Indexing {
    /// The axis along which an entry moves the operand.
    pub fn axis(self) -> Axis {
        match self {
            Self::Coordinate(axis) | Self::Run(axis) => axis,
        }
    }
}

/// A table of `u32` that moves an operand's window.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IndexTable {
    /// What an entry places.
    pub indexing: Indexing,
    /// The table's dimensions: each key, and how many of its positions share an entry.
    pub keys: Vec<(Axis, u64)>,
    /// The entries, row-major over `ceil(extent / positions)` of each key.
    pub entries: Vec<u32>,
    /// Whether the walk just below the keys' level is made with `walk_within` this operand.
    pub walk_within: bool,
    /// What reads the table.
    #[serde(default)]
    pub by: TableBy,
}

impl IndexTable {
    /// A table that the kernel reads without `walk_within`.
    pub fn new(indexing: Indexing, keys: Vec<(Axis, u64)>, entries: Vec<u32>) -> Self {
        Self { indexing, keys, entries, walk_within: false, by: TableBy::default() }
    }

    /// The table's extent along each key. It is 0 along a key that validation would refuse: one
    /// that is not in `space`, or whose entries are for 0 positions each.
    pub fn shape(&self, space: &Space) -> Vec<u64> {
        let extent = |&(key, positions): &(Axis, u64)| match space.extents.get(key.index()) {
            Some(extent) if positions > 0 => extent.size.div_ceil(positions),
            _ => 0,
        };
        self.keys.iter().map(extent).collect()
    }
}
