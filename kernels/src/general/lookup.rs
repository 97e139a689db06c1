//! The tables that a kernel reads itself, to place a window or to choose a walk's steps.
//!
//! A table has a row for each tile of its keys. The DSL's own tables, which an operand carries,
//! are bound with it.

use std::borrow::Cow;

use cubecl::tile::space::Coverage;
use cubecl::tile::{Axis, Level};
use tilecheck_interp::model::{
    self, Case, Chain, IndexTable, Method, Operand, Role, TableBy, Within,
};

use crate::convert::{self, Unserved};
use crate::import;

/// What a kernel does with a row of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableUse {
    /// It gives the row's two numbers to `Tile::within`.
    Window,
    /// It gives the row's two numbers to `Walk::range`.
    Range,
    /// It gives the row's one number to `Walk::routed`.
    Route,
}

/// Where a kernel finds a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub purpose: TableUse,
    /// The table's place among those of its input.
    pub table: usize,
    /// The axes whose tile numbers choose the row.
    pub keys: Vec<Axis>,
    /// The level whose regions give those numbers. With none, the first row is read.
    pub level: Option<usize>,
}

impl Lookup {
    /// The lookup of each table that the kernel reads for an input.
    pub(super) fn all(input: &Operand, levels: &[Level]) -> Vec<Self> {
        let Some(stated) = input.table() else { return Vec::new() };
        let keys: Vec<_> = stated.keys.iter().map(|&(key, _)| convert::axis(key)).collect();
        let level = key_level(&stated.keys, levels);
        let lookup = |(table, purpose)| Self { purpose, table, keys: keys.clone(), level };
        TableUse::all(input).into_iter().enumerate().map(lookup).collect()
    }
}

/// An input's table, if it is bound with it and the DSL reads it.
pub fn bound_table(input: &Operand) -> Option<&IndexTable> {
    input.index.as_ref().filter(|table| table.by == TableBy::Operand)
}

/// An input's table, if the kernel walks by it.
fn walked_table(input: &Operand) -> Option<&IndexTable> {
    input.index.as_ref().filter(|table| table.by == TableBy::Walk)
}

/// The axis that an input's table routes a walk along.
pub(super) fn routed_axis(input: &Operand) -> Option<model::Axis> {
    walked_table(input).and(input.placed_axis())
}

/// The first level that cuts one of `keys`.
pub(super) fn key_level(keys: &[(model::Axis, u64)], levels: &[Level]) -> Option<usize> {
    let cuts_a_key =
        |level: &Level| keys.iter().any(|&(key, _)| level.tile(convert::axis(key)).is_some());
    levels.iter().position(cuts_a_key)
}

/// The walk whose steps an input's table chooses: the first below its keys that cuts its axis.
pub(super) fn steered_walk(input: &Operand, levels: &[Level]) -> Option<usize> {
    let table = input.table()?;
    let axis = convert::axis(table.indexing.axis());
    let below = key_level(&table.keys, levels).map_or(0, |level| level + 1);
    let walks = |level: &Level| level.coverage() == Coverage::Walk && level.tile(axis).is_some();
    (below..levels.len()).find(|&depth| walks(&levels[depth]))
}

impl TableUse {
    /// The tables that the kernel reads for one input.
    pub fn all(input: &Operand) -> Vec<Self> {
        let mut all = Vec::new();
        if let Some(within) = &input.within {
            all.push(Self::Window);
            all.extend(within.walk_within.then_some(Self::Range));
        }
        if routed_axis(input).is_some() {
            all.push(Self::Route);
        } else if walked_table(input).is_some() {
            all.push(Self::Range);
        }
        all
    }

    /// The word that ends the name of the table's buffer.
    pub fn name(self) -> &'static str {
        match self {
            Self::Window => "windows",
            Self::Range => "ranges",
            Self::Route => "routes",
        }
    }

    /// The numbers in a row.
    pub fn columns(self) -> usize {
        match self {
            Self::Window | Self::Range => 2,
            Self::Route => 1,
        }
    }

    /// The shape of this table of `input`, and its numbers.
    pub fn contents(
        self,
        case: &Case,
        input: &Operand,
    ) -> Result<(Vec<usize>, Vec<u32>), Unserved> {
        let (keys, numbers) = match (self, &input.within, walked_table(input)) {
            (Self::Window, Some(within), _) => {
                let rows = within.from.iter().zip(&within.until);
                (&within.keys, rows.flat_map(|(&from, &until)| [from, until]).collect())
            }
            (Self::Range, Some(within), _) => (&within.keys, window_steps(case, input, within)),
            (Self::Range, None, Some(table)) => (&table.keys, run_steps(input, table)),
            (Self::Route, _, Some(table)) => (&table.keys, table.entries.clone()),
            (Self::Window, None, _) | (Self::Range, None, None) | (Self::Route, _, None) => {
                return Err(Unserved::new("table", self));
            }
        };
        let rows = |&(key, positions): &(model::Axis, u64)| {
            case.space[key].size.div_ceil(positions) as usize
        };
        Ok((keys.iter().map(rows).chain([self.columns()]).collect(), numbers))
    }
}

/// The positions that an input holds along `axis`.
fn held_positions(input: &Operand, axis: model::Axis) -> u32 {
    let dim = input.dims.iter().position(|map| map.identity() == Some(axis));
    let extent = dim.zip(input.shape.as_ref()).map_or(0, |(dim, shape)| shape[dim]);
    let extent = match &input.pages {
        Some(pages) if pages.position == axis => extent.saturating_mul(pages.columns),
        Some(pages) if pages.sequence == axis => pages.rows(),
        Some(_) | None => extent,
    };
    extent.try_into().unwrap_or(u32::MAX)
}

/// For each window, the steps of the walk below that cover it.
fn window_steps(case: &Case, input: &Operand, within: &Within) -> Vec<u32> {
    let partitioning = convert::partitioning(case);
    let levels = partitioning.levels();
    let tile =
        steered_walk(input, levels).and_then(|it| levels[it].tile(convert::axis(within.axis)));
    let held = held_positions(input, within.axis);
    let steps = |(&from, &until): (&u32, &u32)| {
        [0, until.min(held).saturating_sub(from).div_ceil(tile.unwrap_or(1) as u32)]
    };
    within.from.iter().zip(&within.until).flat_map(steps).collect()
}

/// For each run, its first position and its length.
fn run_steps(input: &Operand, table: &IndexTable) -> Vec<u32> {
    let held = held_positions(input, table.indexing.axis());
    let starts = std::iter::once(&0).chain(&table.entries);
    let steps = |(&start, &end): (&u32, &u32)| [start, end.min(held).saturating_sub(start)];
    starts.zip(&table.entries).flat_map(steps).collect()
}

/// The case as its kernel spells the tables that a walk reads. A routed axis has a level, and a run
/// that `Walk::range` cannot take by itself is a window.
///
/// A case that is spelt so already is left as it is.
pub fn spelt_out(case: &Case) -> Cow<'_, Case> {
    let mut spelt = Cow::Borrowed(case);
    for (role, input) in case.inputs() {
        let Some(table) = walked_table(input) else { continue };
        let partitioning = convert::partitioning(&spelt);
        let levels = partitioning.levels();
        let axis = table.indexing.axis();
        if routed_axis(input).is_some() {
            if key_level(&[(axis, 1)], levels).is_none() {
                add_routed_level(spelt.to_mut(), table, levels);
            }
        } else if !is_a_plain_range(case, role, axis, levels)
            && let Some(input) = spelt.to_mut().operand_mut(role)
        {
            let mut within = Within::new(axis, table.keys.clone(), table.entries.clone());
            within.from = std::iter::once(0).chain(table.entries.iter().copied()).collect();
            within.from.pop();
            within.walk_within = true;
            input.within = Some(within);
            input.index = None;
        }
    }
    spelt
}

/// Whether a walk can start at a run's first position along `axis`: its steps are single positions,
/// it has one for each in the buffer, and they move no other operand.
fn is_a_plain_range(case: &Case, role: Role, axis: model::Axis, levels: &[Level]) -> bool {
    let Some(input) = case.operand(role) else { return false };
    let cutting: Vec<_> =
        levels.iter().filter_map(|level| level.tile(convert::axis(axis))).collect();
    cutting == [1]
        && case.space[axis].size >= held_positions(input, axis).into()
        && case.operands().all(|(other, operand)| other == role || !operand.spans(axis))
}

/// Adds a walk along a table's axis, just below the level that cuts its keys. The stages of that
/// level move down to the new one, so that they hold what it routes to.
fn add_routed_level(case: &mut Case, table: &IndexTable, levels: &[Level]) {
    let axis = table.indexing.axis();
    let depth = key_level(&table.keys, levels).map_or(0, |level| level + 1);
    case.levels = levels.iter().map(import::level_chain).collect();
    case.levels.insert(depth, Chain::leaf(&[(axis, 1)]).then(Method::WalkEvery(vec![axis])));
    renumber_below(case, depth);
}

/// Renumbers the levels that a case's keys name, after a level was put in at `depth`.
fn renumber_below(case: &mut Case, depth: usize) {
    let ranges = case.kernel.ranges.as_mut().map(|ranges| &mut ranges.level);
    for level in case.kernel.accumulate_at.iter_mut().chain(ranges) {
        *level += usize::from(*level >= depth);
    }
    let move_stages = |operand: &mut Operand| {
        for level in operand.stage_at.iter_mut().chain(&mut operand.restage_at) {
            *level += usize::from(*level + 1 >= depth);
        }
    };
    for input in std::iter::once(&mut case.lhs).chain(&mut case.rhs) {
        move_stages(input);
        input.scales.iter_mut().for_each(move_stages);
    }
}
