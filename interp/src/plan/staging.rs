//! Opens the stages of a plan's inputs and of their scales, and fills in their defaults.

use super::facts::Plan;
use super::invalid::{Flaw, Invalid, at};
use super::layout::Layout;
use super::level::Scope;
use super::quantised::is_decoded_by_its_stage;
use super::stage::Stage;
use crate::algebra;
use crate::model::{Operand, OperandKey, Place, Role};

impl Plan {
    pub(super) fn open_stages(&mut self) -> Result<(), Invalid> {
        let mut case = self.case.clone();
        let mut inputs = self.inputs.clone();
        for input in &mut inputs {
            let Some(operand) = case.operand_mut(input.role) else { continue };
            self.open_stage(operand, input)?;
            for (level, (scale, layout)) in
                operand.scales.iter_mut().zip(&mut input.scales).enumerate()
            {
                self.open_stage(scale, layout).map_err(|invalid| invalid.in_scale(level))?;
            }
        }
        self.case = case;
        self.inputs = inputs;
        Ok(())
    }

    fn open_stage(&self, operand: &mut Operand, layout: &mut Layout) -> Result<(), Invalid> {
        if operand.stage == 0 {
            return Ok(());
        }
        let role = layout.role;
        let outermost = self.partitioning.level_of(Scope::Walk).map(|(level, _)| level);
        operand.stage_at = operand.stage_at.or(outermost);
        let Some(level) = operand.stage_at else {
            return at(Place::OperandKey(role, OperandKey::Stage), Flaw::NoWalkToStage);
        };
        for &depth in [level].iter().chain(&operand.restage_at) {
            self.check_is_walk(depth, Place::OperandKey(role, OperandKey::StageAt))?;
        }
        // Reads past the end are followed only in an operand's first stage, laid out as its source.
        let scale_at = self.case.kernel.scale_at;
        let decodes = operand.codebook.is_some()
            || is_decoded_by_its_stage(operand, layout.term_scales > 0, scale_at);
        let is_followed = layout.level.is_none() && (!decodes || algebra::is_direct(operand));
        for &depth in [level].iter().filter(|_| !is_followed).chain(&operand.restage_at) {
            self.check_nests_evenly(depth, role, layout)?;
        }

        let leaf = &self.partitioning.leaf;
        if operand.stage_layout.has_blocks() {
            let stated = operand.stage_block.take().unwrap_or_default();
            let edge = |axis| stated.iter().copied().find(|&(each, _)| each == axis);
            let block = self.case.space.axes().map(|axis| edge(axis).unwrap_or((axis, leaf[axis])));
            operand.stage_block = Some(block.collect());
        }
        layout.width = match (operand.stage_width, layout.axes.last()) {
            // A stage of words has the lines of its source, whatever is stated.
            _ if operand.packed.is_some() && !decodes => layout.width,
            (Some(padded), _) => padded,
            // A fill that decodes narrows its lines until the leaf is a whole number of them.
            (None, Some(&last)) if decodes => algebra::gcd(operand.width.into(), leaf[last]) as u32,
            (None, _) => layout.width,
        };
        let mut extents = self.levels()[level].child();
        if let Some(axis) = operand.placed_axis() {
            extents[axis] = 1;
        }
        let mut stage = Stage::new(level, &layout.coordinates, &extents, &self.reach(level + 1));
        stage.may_overflow &= is_followed;
        stage.decodes = decodes;
        layout.stage = Some(stage);
        Ok(())
    }

    /// Checks that the leaves under a step of the walk at `depth` stay inside that step's tile.
    fn check_nests_evenly(&self, depth: usize, role: Role, layout: &Layout) -> Result<(), Invalid> {
        let tile = self.levels()[depth].child();
        let reach = self.reach(depth + 1);
        match layout.moving_axes().find(|&axis| reach[axis] > tile[axis]) {
            Some(axis) => {
                let place = Place::OperandKey(role, OperandKey::Stage);
                at(place, Flaw::UnevenStage(self.name(axis).into()))
            }
            None => Ok(()),
        }
    }
}
