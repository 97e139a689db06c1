//! Which cells of the output are wrong, by `lint`'s own rules.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use tilecheck_interp::lint::{Detail, lint_cell};
use tilecheck_interp::plan::layout::Rule;
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::{Diagnosis, Explanation, Instance, Kind, Lint, Plan, explain};

/// How long cells are judged one by one. The drawing says which were left.
const PATIENCE: Duration = Duration::from_secs(1);
/// The cells that are judged however long that takes, if a cell is small.
const ALWAYS: usize = 256;
const SMALL_TERMS: u64 = 1 << 16;
/// The most cells whose addresses are compared.
const ADDRESSES: u64 = 1 << 20;

/// What is wrong with one cell. A right cell has no kinds.
#[derive(Clone, Debug, Default)]
pub struct Judged {
    pub kinds: Vec<Kind>,
    pub racers: Vec<Instance>,
}

#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The cells that were judged, each by its point along the output's axes.
    pub cells: BTreeMap<Point, Judged>,
    /// Whether `lint` proves every other cell right.
    pub others_are_right: bool,
}

/// The cells that `lint` names as witnesses, with the kind of each.
pub fn witnesses(plan: &Plan, found: &Lint) -> Vec<(Point, Kind)> {
    let cell = |point: &Point| Point::default().with(&plan.kept, point);
    let mut witnesses = Vec::new();
    for diagnosis in &found.diagnoses {
        if let Detail::Alias { other } = &diagnosis.detail {
            witnesses.push((cell(other), diagnosis.kind));
        }
        if let Some(point) = diagnosis.witness() {
            witnesses.push((cell(&point), diagnosis.kind));
        }
    }
    witnesses
}

impl Faults {
    /// Judges the witnesses of what was `found`, and then as many of `cells` as there is time for.
    pub fn new(plan: &Plan, found: &Lint, cells: impl IntoIterator<Item = Point>) -> Self {
        let witnesses = witnesses(plan, found);
        if witnesses.is_empty() && found.undecided.is_none() {
            return Self { cells: BTreeMap::new(), others_are_right: true };
        }
        let mut faults = Self::default();
        let aliasing = Aliasing::new(plan, found);
        let has_wrong_scales = found.kinds().contains(&Kind::WrongScale);
        let started = Instant::now();
        let always =
            if plan.terms() <= SMALL_TERMS && found.undecided.is_none() { ALWAYS } else { 0 };
        for (index, cell) in witnesses.iter().map(|(cell, _)| *cell).chain(cells).enumerate() {
            if index >= always && started.elapsed() > PATIENCE {
                break;
            }
            if let Some(judged) = judge(plan, &aliasing, has_wrong_scales, &cell) {
                faults.cells.insert(cell, judged);
            }
        }
        for (cell, kind) in witnesses {
            let kinds = &mut faults.cells.entry(cell).or_default().kinds;
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        faults
    }

    /// Whether the cell at `point` is wrong, if that is known.
    pub fn is_wrong(&self, point: &Point) -> Option<bool> {
        match self.cells.get(point) {
            Some(judged) => Some(!judged.kinds.is_empty()),
            None => self.others_are_right.then_some(false),
        }
    }
}

/// The faults of one cell, unless it can be proved neither right nor wrong.
fn judge(plan: &Plan, aliasing: &Aliasing, has_wrong_scales: bool, cell: &Point) -> Option<Judged> {
    let found = lint_cell(plan, cell);
    let mut judged = Judged::default();
    let is_aliased = aliasing.holds(plan, cell);
    if is_aliased == Some(true) {
        judged.kinds.push(Kind::AliasedOutput);
    }
    let explanation = LazyCell::new(|| explanation_of(plan, cell));
    let is_misscaled =
        if has_wrong_scales { explanation.takes_a_wrong_scale() } else { Some(false) };
    if is_misscaled == Some(true) {
        judged.kinds.push(Kind::WrongScale);
    }
    for diagnosis in &found.diagnoses {
        if is_a_neighbours_read(plan, diagnosis, cell) && explanation.is_right() {
            continue;
        }
        if diagnosis.cell.is_some() && diagnosis.kind != Kind::AliasedOutput {
            judged.kinds.push(diagnosis.kind);
        }
        if diagnosis.kind == Kind::Race {
            judged.racers.clone_from(&diagnosis.instances);
        }
    }
    let is_decided = found.undecided.is_none() && is_aliased.is_some() && is_misscaled.is_some();
    (is_decided || !judged.kinds.is_empty()).then_some(judged)
}

/// Whether a diagnosis is of a stray read that the cell's leaf makes for another of its cells.
fn is_a_neighbours_read(plan: &Plan, diagnosis: &Diagnosis, point: &Point) -> bool {
    if !matches!(diagnosis.kind, Kind::OutOfBounds | Kind::StageOverflow) {
        return false;
    }
    let Some(witness) = diagnosis.witness() else { return false };
    plan.kept.iter().any(|&axis| witness[axis] != point[axis])
}

/// What `explain` says of a point of the output.
enum Explained {
    /// The point has no cell in the buffer.
    NoCell,
    Cell(Box<Explanation>),
    Failed,
}

fn explanation_of(plan: &Plan, point: &Point) -> Explained {
    let Some(cell) = plan.write(point, Rule::Definition).cell() else { return Explained::NoCell };
    match explain(plan, &plan.out.unravel(cell)) {
        Ok(explanation) => Explained::Cell(Box::new(explanation)),
        Err(_) => Explained::Failed,
    }
}

impl Explained {
    fn is_right(&self) -> bool {
        matches!(self, Self::Cell(explanation) if !explanation.is_wrong())
    }

    /// Whether some term of the cell takes another block's scale, if that is known.
    fn takes_a_wrong_scale(&self) -> Option<bool> {
        match self {
            Self::NoCell => Some(false),
            Self::Failed => None,
            Self::Cell(explanation) => {
                let reads = explanation.terms().flat_map(|term| &term.reads);
                let mut scales = reads.flat_map(|read| &read.scales);
                Some(scales.any(|scale| scale.defined_position.is_some()))
            }
        }
    }
}

/// Which points of the space share an address of the output.
enum Aliasing {
    None,
    /// The number of points that reach each address.
    Counted(HashMap<u64, u32>),
    TooManyToCount,
}

fn address(plan: &Plan, point: &Point) -> Option<u64> {
    let cell = plan.out.access(point, Default::default(), Rule::Definition).cell()?;
    plan.holds(&plan.kept, point).then(|| plan.out.address(cell))
}

impl Aliasing {
    fn new(plan: &Plan, found: &Lint) -> Self {
        if !found.kinds().contains(&Kind::AliasedOutput) {
            return Self::None;
        }
        if plan.extents.volume(&plan.kept) > ADDRESSES {
            return Self::TooManyToCount;
        }
        let mut counts = HashMap::new();
        Cuboid::new(Point::default(), &plan.extents).each(&plan.kept, |point| {
            if let Some(address) = address(plan, point) {
                *counts.entry(address).or_default() += 1;
            }
        });
        Self::Counted(counts)
    }

    fn holds(&self, plan: &Plan, point: &Point) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Counted(counts) => Some(address(plan, point).is_some_and(|at| counts[&at] > 1)),
            Self::TooManyToCount => None,
        }
    }
}
