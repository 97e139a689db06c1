//! What `lint` reports, as data.

use serde::Serialize;

use crate::limits::TooLarge;
use crate::model::{Axis, Place, Role};
use crate::plan::Plan;
use crate::point::Point;
use crate::schedule::Instance;

crate::keywords! {
    /// A way in which a schedule is wrong.
    Kind {
        /// A coordinate, an address or a count does not fit the kernel's 32-bit integers.
        IndexOverflow = "index-overflow",
        /// Two cells of the output share an address.
        AliasedOutput = "aliased-output",
        /// A `disjoint` dimension's coefficients contradict its axes' extents.
        FalseDisjoint = "false-disjoint",
        /// A `Walk::range` passes the walk's last step.
        RangeOverrun = "range-overrun",
        /// Units work together as a plane that is not the device's.
        PlaneMismatch = "plane-mismatch",
        /// An unmasked access leaves a dimension of a buffer.
        OutOfBounds = "out-of-bounds",
        /// A read passes the end of a stage.
        StageOverflow = "stage-overflow",
        /// Two instances write one cell, and their order can change the result.
        Race = "race",
        /// A value that nothing wrote reaches the output.
        UninitialisedRead = "uninitialised-read",
        /// A destination adds parts that another monoid should combine.
        WrongCombine = "wrong-combine",
        /// No instance writes a cell.
        NeverWritten = "never-written",
        /// A written cell lacks a term of its definition.
        MissingTerm = "missing-term",
        /// A cell holds a term that its definition lacks, or holds one twice.
        ExtraTerm = "extra-term",
        /// A store replaces a cell of the buffer that is outside the space.
        StrayWrite = "stray-write",
        /// A value is multiplied by the scale of another block.
        WrongScale = "wrong-scale",
    }
}

/// A fault of a schedule, with a witness.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The way in which the schedule is wrong.
    pub kind: Kind,
    /// The position in the output's buffer of a cell that shows it.
    pub cell: Option<Vec<i64>>,
    /// The point of the space that shows it: one position for each axis.
    pub point: Option<Vec<u64>>,
    /// The units that do it: both racers of a race, else those that add or write what is wrong.
    pub instances: Vec<Instance>,
    /// What is particular to it.
    #[doc(hidden)]
    #[serde(skip)]
    pub detail: Detail,
}

/// The facts behind a diagnosis.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Detail {
    /// Its kind and its witness say it all.
    None,
    /// `what` reaches `value`, past `limit`.
    Overflow { what: &'static str, value: u64, limit: u64, place: Place },
    /// This other point has the same address.
    Alias { other: Point },
    /// This other cell of the buffer, numbered row-major, has the same address.
    AliasOutside { cell: u64 },
    /// `axis` should step by `radix`.
    Radix { place: Place, axis: Axis, radix: u64 },
    /// A window ends at step `end`, and the walk has `steps`.
    Range { end: u64, steps: u64 },
    /// An access at `position` leaves dimension `dim` of an operand, or of a level of its scales.
    Outside { role: Role, level: Option<usize>, dim: usize, position: Vec<i64> },
    /// A leaf at `origin` reads this level of scales there, along dimension `dim`.
    Scale { role: Role, level: usize, dim: usize, origin: Point },
    /// A read of stage cell `cell` along `dim`, which has `extent`.
    Stage { role: Role, dim: usize, cell: u64, extent: u64 },
    /// Nothing wrote this slab.
    Slab(u64),
    /// The output's earlier value is lost.
    Prior,
    /// The cell holds the definition's term at the point this many times, and maybe another term.
    Held { times: u64, other: bool },
}

impl Diagnosis {
    pub(super) fn new(kind: Kind, detail: Detail) -> Self {
        Self { kind, cell: None, point: None, instances: Vec::new(), detail }
    }

    pub(super) fn at(mut self, plan: &Plan, point: &Point) -> Self {
        self.cell = Some(plan.out.position(point, Default::default()));
        self.point = Some(point.0[..plan.case().space.rank()].to_vec());
        self
    }

    pub(super) fn by(mut self, instances: impl IntoIterator<Item = Instance>) -> Self {
        self.instances = instances.into_iter().collect();
        self
    }

    /// The point of the space that shows the fault.
    #[doc(hidden)]
    pub fn witness(&self) -> Option<Point> {
        let positions = self.point.as_ref()?;
        Some(Point(std::array::from_fn(|axis| positions.get(axis).copied().unwrap_or(0))))
    }
}

/// The first diagnosis of each kind.
#[derive(Clone, Debug, Default)]
pub(super) struct Found(Vec<Diagnosis>);

impl Found {
    pub fn has(&self, kind: Kind) -> bool {
        self.0.iter().any(|found| found.kind == kind)
    }

    pub fn add(&mut self, diagnosis: Diagnosis) {
        if !self.has(diagnosis.kind) {
            self.0.push(diagnosis);
        }
    }

    /// The diagnoses, causes before their symptoms.
    pub fn finish(mut self) -> Vec<Diagnosis> {
        // What a read past a stage gives is open, and an extra term is already a stray write.
        let overflow = self.has(Kind::StageOverflow);
        let extra = self.has(Kind::ExtraTerm);
        self.0.retain(|found| match found.kind {
            Kind::MissingTerm | Kind::ExtraTerm => !overflow,
            Kind::StrayWrite => !overflow && !extra,
            _ => true,
        });
        self.0.sort_by_key(|found| found.kind);
        self.0
    }
}

/// What [`lint`](crate::lint()) found: the faults of a schedule, and whether it looked everywhere.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lint {
    /// The first fault found of each kind.
    pub diagnoses: Vec<Diagnosis>,
    /// The limit that stopped the analysis early. There may then be more faults.
    pub undecided: Option<TooLarge>,
}

impl Lint {
    /// Whether the schedule is proved to equal the definition.
    pub fn is_clean(&self) -> bool {
        self.diagnoses.is_empty() && self.undecided.is_none()
    }

    /// The kind of each diagnosis, causes before their symptoms.
    pub fn kinds(&self) -> Vec<Kind> {
        self.diagnoses.iter().map(|diagnosis| diagnosis.kind).collect()
    }
}
