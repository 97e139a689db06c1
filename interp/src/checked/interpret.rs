//! Runs the machine over numbers, within limits, and collects the output.

use std::collections::HashMap;

use super::numbers::Numbers;
use super::output::Output;
use crate::data::{self, Inputs};
use crate::limits::{self, Budget, CHECKED_CELLS, CHECKED_TERMS, TooLarge};
use crate::machine;
use crate::plan::{Plan, UnitShare};
use crate::schedule::TileFilter;

/// Checks that a case is within the limits of the checked interpreter.
pub(crate) fn affordable(plan: &Plan) -> Result<(), TooLarge> {
    let partitioning = &plan.partitioning;
    let tiles = plan.layouts().map(|layout| &layout.axes).chain([&plan.contracted]);
    let largest_tile = tiles.map(|axes| partitioning.leaf.volume(axes)).max().unwrap_or(1);
    limits::within("the cells of a leaf", largest_tile, CHECKED_CELLS)?;
    limits::within("the cells of the output", plan.out.cells(), CHECKED_CELLS)?;
    let terms = plan.hull().volume(&[&plan.kept[..], &plan.contracted].concat());
    limits::within("the terms of the schedule", terms, CHECKED_TERMS)?;
    let parts = plan.out.cells().saturating_mul(plan.slabs().min(8));
    limits::within("the parts of the output", parts, CHECKED_CELLS * 2)?;
    let leaves = limits::product(plan.levels().iter().map(|level| level.regions()));
    limits::within("the leaves of the schedule", leaves, CHECKED_TERMS / 32)?;
    // A cube with no tile takes time too, and no count of terms shows it.
    let idle_cubes = limits::product(partitioning.cubes).saturating_sub(terms);
    let followed = if plan.unit_share == UnitShare::Repeated { 1 } else { partitioning.lanes };
    let idle_units = limits::product([idle_cubes, partitioning.planes, followed]);
    limits::within("the units of cubes with no tile", idle_units, limits::IDLE_UNITS)
}

/// Runs the schedule cell by cell, with every access checked.
///
/// # Errors
///
/// The case is past a limit on size or work, or `inputs` were made for a plan of other shapes.
pub fn interpret(plan: &Plan, inputs: &Inputs) -> Result<Output, TooLarge> {
    affordable(plan)?;
    inputs.check_fit(plan)?;
    let mut numbers = Numbers::new(plan, inputs);
    let cells = plan.out.cells() as usize;
    let has_second_launch = plan.case().kernel.combine.has_second_launch();
    let mut reaches_output = vec![!has_second_launch; cells];
    if has_second_launch {
        plan.points().each(&plan.kept, |point| {
            if let Some(cell) = numbers.slot(point) {
                reaches_output[cell] = true;
            }
        });
    }

    let mut words = Vec::with_capacity(cells);
    let mut written = Vec::with_capacity(cells);
    let mut unknown = Vec::new();
    let mut addends = HashMap::new();
    let mut steps = Budget::of_steps(CHECKED_TERMS);
    let all = TileFilter::all(plan);
    machine::execute(plan, &all, &mut steps, &mut numbers, |numbers, slot, outcome| {
        let cell = slot as u64;
        let value = if reaches_output[slot] { outcome.value } else { None };
        written.push(value.is_some());
        let Some(value) = value else {
            words.push(data::initial(plan, cell));
            return Ok(());
        };
        words.push(value.word);
        let is_open = outcome.race.is_some() || outcome.unwritten_slab.is_some();
        if is_open || value.unknown || numbers.clobbered.contains(&cell) {
            unknown.push(cell);
        } else if !outcome.addends.is_empty() {
            addends.insert(cell, outcome.addends.iter().map(|addend| addend.word).collect());
        }
        Ok(())
    })?;
    let tensor = data::filled(&plan.out, words);
    let mut output = Output { tensor, unknown, addends, wild_write: numbers.wild_write };
    output.forget_aliases(&plan.out, |cell| written[cell as usize]);
    Ok(output)
}
