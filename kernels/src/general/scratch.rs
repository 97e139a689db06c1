//! The memory that a general kernel needs beyond its operands, by name.

use tilecheck_interp::model::{Case, Role};

use super::lookup::{TableUse, bound_table};
use super::program::{Destination, Program, sum_type};
use super::workspace::Workspace;
use crate::convert::{self, Unserved};
use crate::inputs::InputName;
use crate::{Buffer, Failure, Scratch};

/// One buffer of scratch memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScratchName {
    /// A slab for each part of a split sum.
    Workspace,
    /// The partial sums that a relay's cubes pass on.
    Carry,
    /// The shares' parts of a tile, which the last arrival adds.
    Slots,
    /// Whose turn it is in a relay.
    Turns,
    /// How many shares have finished each tile.
    Arrivals,
    /// The output of a second launch, which shows that the first left its counters fit for use.
    SecondOutput,
    /// An input's index table.
    Table(Role),
    /// The page table of an input's values, or of its scales.
    Pages(InputName),
    /// A table that the kernel reads itself, for an input.
    Rows(Role, TableUse),
}

impl std::fmt::Display for ScratchName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Workspace => f.write_str("workspace"),
            Self::Carry => f.write_str("carry"),
            Self::Slots => f.write_str("slots"),
            Self::Turns => f.write_str("turns"),
            Self::Arrivals => f.write_str("arrivals"),
            Self::SecondOutput => f.write_str("second_out"),
            Self::Table(role) => write!(f, "{role}_table"),
            Self::Pages(pool) => write!(f, "{pool}_pages"),
            Self::Rows(role, purpose) => write!(f, "{role}_{}", purpose.name()),
        }
    }
}

/// Whether a tile can pass the end of a last arrival's slot. A slot is as large as a cube's box,
/// so that takes an axis of the output which the cubes do not cut.
pub fn slots_may_overhang(case: &Case) -> bool {
    let partitioning = convert::partitioning(case);
    let kept = convert::axes(&case.out.logical_axes());
    kept.into_iter().any(|axis| partitioning.level(0).tile(axis).is_none())
}

fn sizes(numbers: impl IntoIterator<Item = u64>) -> Vec<usize> {
    numbers.into_iter().map(|number| number as usize).collect()
}

impl ScratchName {
    /// Every scratch buffer of a case.
    pub fn all(case: &Case, destination: Destination) -> Vec<Self> {
        let mut names = match destination {
            Destination::Store | Destination::Atomic => Vec::new(),
            Destination::Workspace => vec![Self::Workspace],
            Destination::Relay => vec![Self::Carry, Self::Turns, Self::SecondOutput],
            Destination::LastArrival => vec![Self::Slots, Self::Arrivals, Self::SecondOutput],
        };
        let indexed = case.inputs().filter(|(_, input)| bound_table(input).is_some());
        names.extend(indexed.map(|(role, _)| Self::Table(role)));
        let is_paged = |name: &InputName| name.operand(case).is_some_and(|it| it.pages.is_some());
        names.extend(InputName::all(case).into_iter().filter(is_paged).map(Self::Pages));
        for (role, input) in case.inputs() {
            names.extend(TableUse::all(input).into_iter().map(|purpose| Self::Rows(role, purpose)));
        }
        names
    }

    /// Whether it is a table, which a kernel only reads.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Table(_) | Self::Pages(_) | Self::Rows(..))
    }

    /// The buffer's shape, and what it holds at first.
    pub(super) fn memory(self, case: &Case, program: &Program) -> Result<Scratch, Unserved> {
        let concrete = || convert::concrete_partitioning(case);
        let poisoned = |shape| Scratch::Dense(sum_type(case), shape, None);
        Ok(match self {
            Self::Workspace => {
                let workspace = Workspace::new(case, program)?;
                Scratch::Dense(sum_type(case), workspace.stacked(), workspace.fill)
            }
            Self::Carry => poisoned(sizes(case.out.shape.iter().flatten().copied())),
            Self::Slots => {
                let kept = convert::axes(&case.out.logical_axes());
                poisoned(concrete().arrival_slots(&kept).to_vec())
            }
            Self::Turns => Scratch::Counters(concrete().relay_counters()),
            Self::Arrivals => Scratch::Counters(concrete().arrival_counters()),
            Self::SecondOutput => Scratch::SecondOutput,
            Self::Table(role) => {
                let table = case.operand(role).and_then(|input| input.index.as_ref());
                let table = table.ok_or_else(|| Unserved::new("scratch buffer", self))?;
                Scratch::Table(sizes(table.shape(&case.space)), table.entries.clone())
            }
            Self::Pages(pool) => {
                let pages = pool.operand(case).and_then(|pool| pool.pages.as_ref());
                let pages = pages.ok_or_else(|| Unserved::new("scratch buffer", self))?;
                Scratch::Table(sizes([pages.rows(), pages.columns]), pages.entries.clone())
            }
            Self::Rows(role, purpose) => {
                let input =
                    case.operand(role).ok_or_else(|| Unserved::new("scratch buffer", self))?;
                let (shape, numbers) = purpose.contents(case, input)?;
                Scratch::Table(shape, numbers)
            }
        })
    }
}

/// A launch's scratch buffers, each with its name.
pub(super) struct NamedScratch<'a>(Vec<(ScratchName, &'a Buffer)>);

impl<'a> NamedScratch<'a> {
    /// Names the buffers that were allocated for [`ScratchName::all`].
    pub fn new(case: &Case, destination: Destination, buffers: &'a [Buffer]) -> Self {
        Self(ScratchName::all(case, destination).into_iter().zip(buffers).collect())
    }

    pub fn get(&self, wanted: ScratchName) -> Result<&'a Buffer, Failure> {
        match self.0.iter().find(|(name, _)| *name == wanted) {
            Some((_, buffer)) => Ok(buffer),
            None => Err(Failure::Broken(format!("the launch was given no `{wanted}` buffer"))),
        }
    }
}
