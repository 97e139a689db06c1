//! What `explain` tells of a cell, as data.

use crate::limits::TooLarge;
use crate::machine::Merge;
use crate::model::{Field, Role, Type, Word};
use crate::plan::Scaling;
use crate::plan::pages::PageRead;
use crate::schedule::Instance;

/// Why a cell cannot be explained.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExplainError {
    /// The position is not in the output's buffer.
    #[error("there is no cell {cell:?} in an output of shape {shape:?}")]
    NoSuchCell {
        /// The position asked for.
        cell: Vec<u64>,
        /// The output's shape.
        shape: Vec<u64>,
    },
    /// The cell has too many terms, or the schedule too many steps.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

/// How a schedule makes one cell of the output: every term and merge, in order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The cell's position in the output's buffer.
    pub cell: Vec<u64>,
    /// Its value after the launch, if anything writes it. Under a race, one that it may have.
    pub value: Option<Word>,
    /// Its value by definition.
    pub defined: Word,
    /// What happens to it, in order.
    pub events: Vec<Event>,
    /// The points of the definition's terms that it lacks.
    pub missing: Vec<Vec<u64>>,
    /// Two instances that race to write it.
    pub race: Option<[Instance; 2]>,
    /// A slab of the workspace that reaches it, and that nothing wrote.
    pub unwritten_slab: Option<u64>,
}

impl Explanation {
    /// Its terms, in the order added.
    pub fn terms(&self) -> impl Iterator<Item = &Addition> + Clone {
        self.events
            .iter()
            .filter_map(|event| if let Event::Term(term) = event { Some(term) } else { None })
    }

    /// Whether the cell's terms are not its definition's, or its value is left open.
    pub fn is_wrong(&self) -> bool {
        let open = self.race.is_some() || self.unwritten_slab.is_some();
        open || !self.missing.is_empty() || self.terms().any(Addition::is_wrong)
    }
}

/// One thing that happens to a cell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A sum starts from what the output held.
    Initial(Word),
    /// A term is added to a partial sum.
    Term(Addition),
    /// Two partial results are combined.
    #[non_exhaustive]
    Merge {
        /// The step of the kernel that combines them.
        why: Merge,
        /// The two partial results, the earlier first.
        parts: [Word; 2],
        /// What they give, after rounding.
        result: Word,
        /// The type that they are combined in.
        ty: Type,
        /// The f32 that multiplies the later part first: the rhs's scale of a run.
        scale: Option<Word>,
    },
    /// A result is converted to this type, and then has this value.
    Cast(Type, Word),
    /// A sum is multiplied as it is drained.
    #[non_exhaustive]
    Scale {
        /// What multiplies it.
        by: Scaling,
        /// That number, in the sums' type; poison if it is read out of bounds.
        factor: Word,
        /// What that gives.
        result: Word,
    },
}

/// One term, as it is added.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Addition {
    /// Its position along each axis of the space.
    pub point: Vec<u64>,
    /// What it reads in each input.
    pub reads: Vec<Read>,
    /// The unit that adds it.
    pub instance: Instance,
    /// That unit's step: the number of the leaf's call.
    pub step: u64,
    /// Whether it is the first of a new partial sum.
    pub starts: bool,
    /// The sum after it. A tensor core has one only after a whole block.
    pub sum: Option<Word>,
    /// Whether the definition lacks it, or it is added a second time.
    pub extra: bool,
}

impl Addition {
    /// Whether it is extra, or reads out of bounds, or takes another block's scale.
    pub fn is_wrong(&self) -> bool {
        let mut reads = self.reads.iter().flat_map(|read| read.scales.iter().chain([read]));
        self.extra || reads.any(|read| read.how == How::Wild || read.defined_position.is_some())
    }

    /// Whether a boundary hides one of its reads.
    pub fn is_masked(&self) -> bool {
        self.reads.iter().any(|read| read.how == How::Masked)
    }
}

crate::keywords! {
    /// How a read ends.
    How {
        /// At its coordinates.
        Inside = "inside",
        /// At the nearest edge.
        Clamped = "clamped",
        /// Nowhere: it gives zero, or the identity.
        Masked = "masked",
        /// Outside the buffer, or past the end of its stage.
        Wild = "out-of-bounds",
    }
}

/// One read of one input, or of a level of its scales.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Read {
    /// Which input is read.
    pub role: Role,
    /// Its position along each dimension, before any clamp.
    pub position: Vec<i64>,
    /// The offset read, in elements; `None` if the read is masked or out of bounds.
    pub address: Option<u64>,
    /// The value that the read gives, in the input's type; poison if it is out of bounds.
    pub value: Word,
    /// Whether the read is inside its buffer, and what happens if not.
    pub how: How,
    /// Whether the value comes by way of a stage in shared memory.
    pub staged: bool,
    /// Where the value lies in its word, if the buffer is packed and the read is made.
    pub packed: Option<PackedRead>,
    /// The page that is read, if the buffer is paged and the read is made.
    pub page: Option<PageRead>,
    /// The reads of the scales that multiply the value, innermost first.
    pub scales: Vec<Read>,
    /// The value after its codebook and its scales, as an f32, if it has either. Where a scale
    /// multiplies a run's sum instead, this is without it.
    pub decoded: Option<Word>,
    /// For a scale that is read at the wrong block, the position that the definition reads.
    pub defined_position: Option<Vec<i64>>,
}

/// Where a packed value lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct PackedRead {
    /// The kind of field.
    pub field: Field,
    /// The offset of its word from the start of the buffer, in words.
    pub word: u64,
    /// Which of the word's fields it is, from the low bits.
    pub slot: u32,
    /// The field's bits.
    pub code: u32,
}
