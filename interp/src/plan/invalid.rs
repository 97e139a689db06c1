//! Why a case has no meaning.

use crate::limits::TooLarge;
use crate::model::{Field, Op, Place, Type};

/// A case with no meaning, and the part at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{flaw}")]
#[non_exhaustive]
pub struct Invalid {
    /// Why the case has no meaning.
    pub flaw: Flaw,
    /// The part of the case that is at fault.
    pub place: Place,
}

impl Invalid {
    /// This flaw of an operand, as one of a level of its scales.
    pub(super) fn in_scale(self, level: usize) -> Self {
        Self { place: self.place.in_scale(level), ..self }
    }
}

/// What is wrong with an [`Invalid`] case. Each variant's message describes it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Flaw {
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error("{0} cannot be zero")]
    Zero(&'static str),
    #[error("`{0}` is not an axis name, which is a letter followed by letters, digits or `_`")]
    AxisName(String),
    #[error("axis `{0}` is given twice")]
    AxisTwice(String),
    #[error("axis number {0} is not in the space")]
    AxisOutsideSpace(u8),
    #[error("no operand spans axis `{0}`")]
    AxisUnused(String),
    #[error("`dims` uses axis `{0}`, which `axes` does not list")]
    AxisUnlisted(String),
    #[error("`{0}` takes two inputs, and there is no `[rhs]`")]
    RhsMissing(Op),
    #[error("`{0}` takes one input, so it has no `[rhs]`")]
    RhsUnwanted(Op),
    #[error("{found} are given for {dims} `dims`")]
    Rank { found: usize, dims: usize },
    #[error("an axis that is stored in several dimensions needs a `shape`")]
    TilingWithoutShape,
    #[error("`disjoint` takes static coefficients")]
    DynamicDisjoint,
    #[error("the data has shape {found:?}, and the buffer has shape {expected:?}")]
    DataShape { found: Vec<usize>, expected: Vec<u64> },
    #[error("the data is {found}, and `type` says {expected}")]
    DataType { found: Type, expected: Type },
    #[error("the strides give cells {0} and {1} one address, and their values differ")]
    ValuesDisagree(usize, usize),
    #[error("only an input can have this")]
    InputOnly,
    #[error("there is no level {level}: the schedule has {levels}, counted from 0")]
    NoSuchLevel { level: usize, levels: usize },
    #[error("level {0} is not a walk")]
    NotAWalk(usize),
    #[error("a stage holds the steps of a walk, and the schedule has no walk")]
    NoWalkToStage,
    #[error("`stage` is 0, so there is no stage for this key to describe")]
    NoStage,
    #[error("the steps of level {0} already come from a share or a table")]
    WindowTwice(usize),
    #[error("a memory accumulator has the type of the output, which is {0}")]
    MemoryType(Type),
    #[error("a table's axis must be a bare dimension of its operand, and no key")]
    IndexedAxis,
    #[error("axis `{0}` is placed by a table, so only operands with such a table can span it")]
    PlacedAxisShared(String),
    #[error("a table needs a key, and a table of runs has exactly one")]
    IndexKeys,
    #[error("the table has {found} entries, and its keys need {expected}")]
    IndexEntries { found: usize, expected: u64 },
    #[error("`walk_within` needs a walk just below the level that cuts the keys")]
    NoWalkWithin,
    #[error("a relay needs an outermost cube level that takes one contracted axis `across`")]
    RelayShape,
    #[error("a last arrival needs an outermost cube level that is `shared_by`")]
    LastArrivalShape,
    #[error("a block model needs 1 to 64 products and 10 to 50 bits")]
    BlockModel,
    #[error("{0}")]
    Levels(#[from] LevelFlaw),
    #[error("only the output can have this")]
    OutputOnly,
    #[error("a level of scales cannot have this; give it to the operand")]
    NotOnAScale,
    #[error("packed values are decoded to f32, so leave `type` out")]
    PackedType,
    #[error(
        "a word holds {per_word} values of `{field}`, and {what} is not a whole number of words"
    )]
    PartialWord { field: Field, per_word: u32, what: &'static str },
    #[error("values are packed along the last dimension, so there is one, and its stride is 1")]
    PackedStride,
    #[error("{value}, at place {index} of the data, is no value of the field `{field}`")]
    NotInField { field: Field, index: usize, value: String },
    #[error("a codebook looks up indices, so `packed` must be `u1`, `u2`, `u4` or `u8`")]
    CodebookField,
    #[error("the codebook has {found} entries, and `{field}` needs {expected}")]
    CodebookEntries { field: Field, found: usize, expected: u64 },
    #[error("a scale is read at its value's point, and the values do not span axis `{0}`")]
    ScaleAxis(String),
    #[error(
        "`stage_type` is for scaled or looked-up values in a stage, or packed ones under `cmma`"
    )]
    NothingToDecode,
    #[error("`stage_block` needs a `stage_layout` of `blocks`, `padded` or `swizzled`")]
    NoBlocks,
    #[error("each level of `stage_at` must be further in than the one before")]
    StageOrder,
    #[error("the tiles below this stage pass its end along `{0}`; make them divide its tile")]
    UnevenStage(String),
    #[error("`{0}` and `{1}` cannot both move one operand")]
    MovedTwice(&'static str, &'static str),
    #[error("the sequence and the position must be two axes, each one bare dimension of the pool")]
    PagedAxes,
    #[error("a paged operand needs `shape`, which is its pool's")]
    PoolWithoutShape,
    #[error("a page table lists the same number of pages for each sequence, and at least one")]
    PageRows,
    #[error("`from` has {from} entries, and `until` has {until}")]
    WindowEnds { from: usize, until: usize },
    #[error("a walk is routed over the space's {space} positions, and the buffer has {buffer}")]
    RoutedExtent { space: u64, buffer: u64 },
    #[error("a routed walk always takes its step, so it cannot be `walk_within`")]
    RoutedWithin,
    #[error("no walk below the level that cuts the keys cuts the window's axis")]
    NoWalkAlong,
    #[error("a merge in shared memory needs a level of planes, below any level of cubes")]
    MergeShape,
    #[error(
        "this merge needs an accumulator other than `memory`, opened below the cubes and outside \
         the planes"
    )]
    MergeAccumulator,
    #[error(
        "`scale` multiplies a sum as it is drained, so it needs an `op` that adds, and an \
         accumulator other than `memory` that does not start from the output"
    )]
    ScaleWithoutDrain,
    #[error("`copy` says how a copy is made, and `op` is `{0}`")]
    NotACopy(Op),
    #[error("a `memory` accumulator is not drained")]
    NoDrain,
}

/// A chain of levels that the DSL's builder panics on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum LevelFlaw {
    #[error("this modifies a level, and none is stated yet")]
    NothingToModify,
    #[error("a level below took all of this axis; only `cubes` with `across` can name it again")]
    Closed,
    #[error("a grid has three dimensions; put further axes in `batches`")]
    TooManyCubeAxes,
    #[error("a group has at least two planes")]
    GroupOfOne,
    #[error("this applies to a `cubes` level")]
    NotCubes,
    #[error(
        "the level does not name this axis; name it there too, as in `cubes(m, k).across(k, 4)`"
    )]
    NotNamed,
    #[error("`filled_by` applies to a walk")]
    NotAWalk,
    #[error("only cubes or planes that take every tile, in order, can be shared")]
    NotShareable,
    #[error("only an unshared `cubes` level or a launch-wide one can be reversed")]
    NotReversible,
    #[error("two levels distribute over the same instances")]
    ScopeTwice,
    #[error("a launch-wide level is outermost, with no cubes, fillers or wider instances below")]
    LaunchWidePlace,
    #[error("a launch-wide level needs an axis")]
    LaunchWideEmpty,
    #[error("a swizzle needs two axes")]
    SwizzleAxes,
    #[error("a shared level needs a level below it, whose steps are shared out")]
    NothingBelowShare,
}

/// Attaches a place to a flaw.
pub(crate) fn at<T>(place: Place, flaw: impl Into<Flaw>) -> Result<T, Invalid> {
    Err(Invalid { flaw: flaw.into(), place })
}

pub(crate) fn ensure(holds: bool, place: Place, flaw: impl Into<Flaw>) -> Result<(), Invalid> {
    if holds { Ok(()) } else { at(place, flaw) }
}

pub(crate) fn bounded(what: &'static str, n: u64, most: u64, place: Place) -> Result<(), Invalid> {
    crate::limits::within(what, n, most).or_else(|limit| at(place, limit))
}

/// Checks a number that must be at least 1.
pub(crate) fn positive(what: &'static str, n: u64, place: Place) -> Result<(), Invalid> {
    ensure(n > 0, place, Flaw::Zero(what))?;
    bounded(what, n, crate::limits::NUMBER, place)
}
