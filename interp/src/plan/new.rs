//! Makes a plan from a case, one stage after another.

use super::facts::Plan;
use super::invalid::{Invalid, bounded};
use super::level::{Level, Scope};
use super::partitioning::Partitioning;
use super::sums::{SumOrder, UnitShare};
use super::{bind, builder, plain, validate};
use crate::limits::{PRODUCT, UNITS};
use crate::model::{Case, Lanes, Operand, Place, Role, TableBy, Verb};

impl Plan {
    /// Validates a case, and works out what it leaves to defaults.
    ///
    /// # Errors
    ///
    /// The case has no meaning, or a number in it is past a limit. A schedule that is merely
    /// wrong, or that the DSL would refuse, is no error: [`lint`](crate::lint()) reports those.
    pub fn new(case: &Case) -> Result<Self, Invalid> {
        validate::case(case)?;
        let mut case = case.clone();
        if !case.levels.is_empty() {
            return Self::scheduled(case, false);
        }
        plain::schedule(&mut case);
        let plan = Self::scheduled(case.clone(), true)?;
        if plain::keep_boundaries(&plan, &mut case) {
            Self::scheduled(case, true)
        } else {
            Ok(plan)
        }
    }

    fn scheduled(stated: Case, plain: bool) -> Result<Self, Invalid> {
        let mut case = stated.clone();
        let profile = case.arithmetic.clone().unwrap_or_default();
        let levels = builder::build(&case.space, &case.levels)?;
        let lanes = units_in_a_plane(&case, &levels, profile.plane)?;
        let mut partitioning = Partitioning::new(&case.space, levels, lanes)?;
        let space = &stated.space;
        let mut inputs = Vec::new();
        for role in Role::ALL.iter().copied().filter(|role| role.input_index().is_some()) {
            if let Some(operand) = case.operand_mut(role) {
                inputs.push(bind::bind(role, operand, space, &partitioning)?);
            }
        }
        let out = bind::bind(Role::Out, &mut case.out, space, &partitioning)?;

        let mut extents = partitioning.extents_at(0);
        let placed: Vec<_> = case.inputs().filter_map(|(_, input)| input.placed_axis()).collect();
        for &axis in &placed {
            extents[axis] = 1;
            partitioning.leaf[axis] = 1;
        }
        route(&case, &mut partitioning.levels);
        let mut contracted = Vec::new();
        for &axis in inputs.iter().flat_map(|input| &input.axes) {
            if !(out.axes.contains(&axis) || placed.contains(&axis) || contracted.contains(&axis)) {
                contracted.push(axis);
            }
        }
        // Stages and sums are chosen by asking the plan about its walks, so they are set last.
        let mut plan = Self {
            kept: out.axes.clone(),
            sum_type: out.ty,
            verb: Verb::Mm,
            promoted_at: None,
            form: SumOrder::Chain,
            unit_share: UnitShare::Repeated,
            case,
            stated,
            plain,
            profile,
            extents,
            contracted,
            partitioning,
            inputs,
            out,
        };
        plan.check_windows()?;
        plan.check_coordinates()?;
        plan.split_scales();
        plan.open_stages()?;
        plan.choose_summing()?;
        plan.choose_readers();
        Ok(plan)
    }

    /// Checks that the interpreter's own integers hold every coordinate.
    fn check_coordinates(&self) -> Result<(), Invalid> {
        let hull = self.hull();
        bounded("a position", hull.0.into_iter().max().unwrap_or(0), PRODUCT, Place::Levels)?;
        for (role, operand) in self.case.operands() {
            let check = |buffer: &Operand| {
                buffer.dims.iter().enumerate().try_for_each(|(dim, map)| {
                    let largest = bind::largest_sum(map, &hull);
                    bounded("a coordinate", largest, PRODUCT, Place::Dim(role, dim))
                })
            };
            check(operand)?;
            for (level, scale) in operand.scales.iter().enumerate() {
                check(scale).map_err(|invalid| invalid.in_scale(level))?;
            }
        }
        Ok(())
    }
}

/// Makes each walk take one step along an axis that is routed, whatever its extent is.
fn route(case: &Case, levels: &mut [Level]) {
    let by_walk = |input: &Operand| input.index.as_ref().is_some_and(|it| it.by == TableBy::Walk);
    let routed: Vec<_> = case
        .inputs()
        .filter(|(_, it)| by_walk(it))
        .filter_map(|(_, it)| it.placed_axis())
        .collect();
    for walk in levels.iter_mut().filter(|level| level.scope == Scope::Walk) {
        for cut in walk.cuts.iter_mut().filter(|cut| routed.contains(&cut.axis)) {
            cut.tiles = 1;
        }
    }
}

/// The units in a plane: as stated, else what the levels or the instruction need.
fn units_in_a_plane(case: &Case, levels: &[Level], device_plane: u32) -> Result<u64, Invalid> {
    let unit_level = levels.iter().find(|level| level.scope == Scope::Unit);
    let needed = match (case.kernel.lanes, unit_level) {
        (_, Some(level)) if level.launch_wide.is_some() => level.units_needed(),
        (Some(Lanes::Count(units)), _) => Some(units.into()),
        (Some(Lanes::Plane), _) => None,
        (None, Some(level)) => level.units_needed(),
        (None, None) if case.kernel.accumulator.has_fragments() => None,
        (None, None) => Some(1),
    };
    let units = needed.unwrap_or(device_plane.into());
    bounded("the units in a plane", units, UNITS, Place::Levels)?;
    Ok(units)
}
