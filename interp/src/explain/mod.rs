//! One cell's terms, in the order that they are added, and how its partial results merge.

mod trace;

use std::collections::HashMap;

pub use trace::{Tamper, Trace, point_of};

use crate::limits::{self, EXPLAINED_TERMS, TooLarge};
use crate::model::{Role, Type, Word};
use crate::plan::Plan;
use crate::plan::layout::{Access, Rule};
use crate::point::{Cuboid, Point};
use crate::run::Merge;
use crate::schedule::Instance;
use crate::term::Term;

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

/// How a schedule makes one cell.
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
        let wild = |term: &Addition| term.reads.iter().any(|read| read.how == How::Wild);
        let open = self.race.is_some() || self.unwritten_slab.is_some();
        open || !self.missing.is_empty() || self.terms().any(|term| term.extra || wild(term))
    }
}

/// One thing that happens to a cell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A sum starts from what the output held.
    Initial(Word),
    /// A term is added.
    Term(Addition),
    /// Two partial results are combined.
    #[non_exhaustive]
    Merge {
        /// Why.
        why: Merge,
        /// The two parts.
        parts: [Word; 2],
        /// Their combination.
        result: Word,
        /// Their type.
        ty: Type,
    },
    /// A result is converted to this type.
    Cast(Type, Word),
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

/// One read of one input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Read {
    /// The input.
    pub role: Role,
    /// Its position along each dimension, before any clamp.
    pub position: Vec<i64>,
    /// The offset read, in elements.
    pub address: Option<u64>,
    /// The value read.
    pub value: Word,
    /// How it ends.
    pub how: How,
    /// Whether it goes through a stage.
    pub staged: bool,
}

/// Explains the cell at this position of the output's buffer, without running the others.
pub fn explain(plan: &Plan, cell: &[u64]) -> Result<Explanation, ExplainError> {
    let out = &plan.out;
    if cell.len() != out.shape.len() || cell.iter().zip(&out.shape).any(|(at, extent)| at >= extent)
    {
        return Err(ExplainError::NoSuchCell { cell: cell.into(), shape: out.shape.clone() });
    }
    limits::within("the terms of a cell", plan.extents.volume(&plan.contracted), EXPLAINED_TERMS)?;
    let trace =
        Trace::new(plan, cell.iter().zip(&out.row_major).map(|(at, step)| at * step).sum())?;
    let rank = plan.case().space.rank();
    let (mut events, mut held) = (Vec::new(), HashMap::<_, u64>::new());
    let value = trace.replay(&Tamper::None, &mut |event| {
        events.push(match event {
            trace::Happening::Other(event) => event,
            trace::Happening::Term { call, point, starts, sum } => {
                let term = plan.term(&point, call.entries, Rule::Schedule);
                let defined = plan.defined_term(&point);
                let times = held.entry(point.0[..rank].to_vec()).or_default();
                *times += u64::from(term == defined || term == Term::Wild);
                let extra = matches!(term, Term::Live(_)) && (term != defined || *times > 1);
                let read = |(input, layout): (usize, &crate::plan::layout::Layout)| {
                    let (access, value) = trace.read(input, call, &point);
                    Read {
                        role: layout.role,
                        position: layout.position(&point, call.entries[input]),
                        address: access.cell().map(|cell| layout.address(cell)),
                        value,
                        how: match access {
                            Access::Inside(_) => How::Inside,
                            Access::Clamped(_) => How::Clamped,
                            Access::Masked => How::Masked,
                            Access::Wild => How::Wild,
                        },
                        staged: layout.stage.is_some(),
                    }
                };
                let (reads, point) =
                    (plan.inputs.iter().enumerate().map(read).collect(), point.0[..rank].to_vec());
                Event::Term(Addition {
                    point,
                    reads,
                    instance: call.who,
                    step: call.step,
                    starts,
                    sum,
                    extra,
                })
            }
        });
    });
    let mut missing = Vec::new();
    if let Some(point) = trace.point {
        let terms = Cuboid::new(Point::default(), &plan.extents)
            .with(&plan.kept, &Cuboid::new(point, &Point::ONES));
        terms.each(&plan.contracted, |point| {
            if plan.defined_term(point) != Term::Null
                && held.get(&point.0[..rank]).is_none_or(|&times| times == 0)
            {
                missing.push(point.0[..rank].to_vec());
            }
        });
    }
    let (race, unwritten_slab) = (trace.outcome.race, trace.outcome.unwritten_slab);
    Ok(Explanation {
        cell: cell.into(),
        value,
        defined: trace.defined(),
        events,
        missing,
        race,
        unwritten_slab,
    })
}
