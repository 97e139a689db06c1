//! Predicts which cases the DSL refuses, by an error or by a panic, and which a device cannot run.
//!
//! A refused case still has a meaning, so the interpreter serves it. The checks follow a general
//! kernel as it expands: it binds its operands, opens its destination, descends through stages and
//! an accumulator, and calls a leaf. Each cites the line that it restates, as a path in the `src`
//! of cubecl-tile 0.12.0-pre.1. A sweep fails on a wrong prediction.

mod accumulator;
mod contraction;
mod destination;
mod device;
mod expressible;
mod fragments;
mod launch;
mod leaf;
mod matrix;
mod operand;
pub mod projection;
mod scales;
mod stage;
mod tile;

pub use contraction::matrices;
pub use device::{Unsupported, stage_bytes, unsupported};
pub use expressible::{no_form, shared_box_at};
pub use matrix::Groups;
pub use operand::{paging_refusal, serves_lines, table_refusal};

use crate::plan::Plan;

/// Why the DSL will not launch a case. Where it has a `Refusal` for the reason, this has its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Refusal {
    #[error("an operand addresses no coordinate")]
    NoCoordinate,
    #[error("the last dimension of an operand read in lines is not its last axis")]
    GatherInnermostNotInLines,
    #[error("an axis is in two dimensions, and not every dimension is a bare axis")]
    GatherAxisAddressedTwice,
    #[error("an operand's strides do not serve its `width`")]
    WidthNotServed,
    #[error("the last dimension of an operand read in lines needs a check")]
    UncheckableVectorEdge,
    #[error("`lanes = \"plane\"` needs a level of units that is the whole plane, or none")]
    GridNotReadOffLevels,
    #[error("a table places an axis that its operand does not span")]
    IndexOfAnAxisNotSpanned,
    #[error("a table has no key, or is keyed by the axis that it places")]
    IndexKeyedByItsAxis,
    #[error("a table of runs has several keys")]
    RunKeyedByMany,
    #[error("a table moves a tiled operand, or a table of runs a gathered one")]
    IndexOfAStatedLayout,
    #[error("a table places the axis that lines lie along")]
    IndexAlongALine,
    #[error("the first level that cuts a table's keys does not cut them all")]
    IndexKeysCutApart,
    #[error("a level cuts the axis that a table places")]
    IndexedAxisCut,
    #[error("a `disjoint` dimension does not match its axes' static extents")]
    Composition,
    #[error("an operand that is written, or the last dimension of one read in lines, clamps")]
    Clamp,
    #[error("the output is gathered, so it cannot be written")]
    GatheredOutput,
    #[error("a tile starts in the middle of a line")]
    MidLine,
    #[error("a dynamic axis is uncut where its extent must be static")]
    DynamicExtent,
    #[error("a count of units is not a power of two")]
    UnitCount,
    #[error("a memory accumulator is split over cubes or planes, and its destination replaces")]
    SplitIntoStore,
    #[error("a destination that adds cannot combine another monoid")]
    MonoidIntoSum,
    #[error("the DSL has no such leaf: {0}")]
    Leaf(&'static str),
    #[error("the DSL has no such accumulator: {0}")]
    Accumulator(&'static str),
    #[error("the DSL has no such stage: {0}")]
    Stage(&'static str),
    #[error("the DSL has no way to say it: {0}")]
    NoForm(&'static str),
    #[error("a swizzle needs an axis on each of the grid's first two dimensions")]
    Swizzle,
    #[error("a tile that is copied is not a whole number of lines")]
    PartialLine,
    #[error("the DSL has no such scales: {0}")]
    Scales(&'static str),
    #[error("a pool of pages is gathered, or stored in tiles")]
    PagingOfAStatedLayout,
    #[error("a pool's pages lie along its last dimension")]
    PagesAlongALine,
    #[error("a pool has scales that span its pages and are not paged themselves")]
    ScalesOfAPoolUnpaged,
    #[error("a page table is keyed by an axis that is no dimension of its pool")]
    PagingOfAnUnlabelledAxis,
    #[error("a page table is keyed twice by one axis")]
    PagingOfOneDim,
    #[error("the DSL has no such window: {0}")]
    Window(&'static str),
    #[error("the DSL has no such load: {0}")]
    Load(&'static str),
    #[error("an erased operand has no address, and an erased output cannot be read")]
    Erased,
}

/// `Ok` if a check lets the case through.
type Verdict = Result<(), Refusal>;

fn require(holds: bool, refusal: Refusal) -> Verdict {
    if holds { Ok(()) } else { Err(refusal) }
}

/// The reason that the DSL is expected to refuse a case for, if it is.
pub fn predict(plan: &Plan) -> Option<Refusal> {
    let checks = [
        no_form,
        launch::check,
        operand::check,
        scales::check,
        destination::check,
        stage::check,
        accumulator::check,
        leaf::check,
    ];
    checks.into_iter().try_for_each(|check| check(plan)).err()
}
