//! Runs a plane's instructions in order, and follows its control flow.

use super::lanewise;
use super::state::{Block, Status};
use super::turn::Turn;
use crate::check::uninitialised::{Cause, Origin, Use};
use crate::lanes::Lanes;
use crate::program::{Action, Control, Scope, Slot};
use crate::report::Severity;
use crate::stop::Stop;

/// The steps after which a plane that is in a loop lets the others run.
const TURN_STEPS: u64 = 50_000;

impl Turn<'_, '_> {
    /// Runs the plane until it must wait, or its turn or the kernel ends.
    pub fn run(&mut self) -> Result<Status, Stop> {
        let program = self.launch.program;
        let end_of_turn = self.world.steps + TURN_STEPS;
        while let Some(instruction) = program.code.get(self.plane.next) {
            let (outputs, inputs) = program.operands(instruction);
            self.site = instruction.site;
            self.plane.next += 1;
            let active = self.plane.active;
            let registers = &mut self.plane.registers;
            match &instruction.action {
                Action::Compute(operation) => {
                    let inputs = [inputs[0], inputs[1], inputs[2]];
                    let arch = self.world.arch;
                    let steps =
                        lanewise::compute(registers, arch, operation, outputs[0], inputs, active);
                    self.charge(steps);
                    continue;
                }
                Action::Copy => registers.copy(outputs[0], inputs[0]),
                Action::Assign if active == self.plane.live => {
                    registers.copy(outputs[0], inputs[0])
                }
                Action::Assign => registers.assign(outputs[0], inputs[0], active),
                Action::Undefine => {
                    let origin = Origin { site: self.site, cause: Cause::Variable };
                    registers.fill(outputs[0], 0);
                    registers.undefine(outputs[0], Lanes::ALL, origin);
                }
                &Action::Builtin(builtin) => {
                    let plane_size = self.world.plane_size as u64;
                    for (unit, value) in
                        (self.plane.first_unit as u64..).zip(registers.lanes_mut(outputs[0]))
                    {
                        *value = self.launch.builtin(builtin, self.cube.index, unit, plane_size);
                    }
                    registers.define(outputs[0]);
                    self.charge(active.len() / 2);
                }
                &Action::Argument { offset, size } => {
                    self.argument(offset, size, outputs[0], inputs[0])
                }
                &Action::Load { size, reading } => self.load(inputs[0], outputs, size, reading),
                &Action::MaskedRead { size, kept_if } => {
                    self.masked_read(inputs[0], size, &inputs[1..], kept_if)
                }
                &Action::Store { size, atomic } => {
                    self.store(inputs[0], &inputs[1..], size, atomic)
                }
                &Action::Update { size, operation } => {
                    self.update(size, operation, outputs, inputs)
                }
                &Action::CompareExchange { size } => self.compare_exchange(size, outputs, inputs),
                &Action::Control(control) => {
                    self.control(control, inputs);
                    if let Control::Repeat { .. } = control {
                        self.charge(1);
                        if let Some(site) = self.plane.polled.take() {
                            return Ok(Status::Polling(site));
                        }
                        if self.world.steps > end_of_turn {
                            return Ok(Status::Ready);
                        }
                    }
                }
                Action::Sync(Scope::Plane) => {
                    self.require_all_units("`sync_plane()`", Severity::Hazard);
                    self.sync_plane();
                }
                &Action::Sync(scope) => {
                    self.require_all_units("a barrier", Severity::Hazard);
                    self.charge(4);
                    return Ok(Status::Meeting(scope));
                }
                &Action::Collective(collective) => self.collective(collective, outputs, inputs),
                Action::Matrix(matrix) => self.matrix(**matrix, outputs, inputs)?,
                &Action::Async(action) => {
                    if let Some(wait) = self.asynchronous(action, outputs, inputs)? {
                        self.plane.next -= 1;
                        return Ok(Status::Blocked(wait));
                    }
                }
            }
            self.charge(1);
        }
        Ok(Status::Finished)
    }

    fn argument(&mut self, offset: usize, size: usize, output: Slot, index: Slot) {
        self.require_defined(index, Use::Address);
        let registers = &mut self.plane.registers;
        let indices = registers.snapshot(index);
        let first = indices[self.plane.active.lowest()];
        registers.fill(output, self.launch.argument(offset, size, first));
        for lane in self.plane.active.matching(|lane| indices[lane] != first) {
            registers.lanes_mut(output)[lane] = self.launch.argument(offset, size, indices[lane]);
        }
        self.charge(4);
    }

    #[inline]
    fn control(&mut self, control: Control, inputs: &[Slot]) {
        let entered = self.plane.active;
        match control {
            Control::If { skip } => {
                let taken = self.decide(inputs[0]);
                self.plane.blocks.push(Block { entered, others: entered - taken });
                self.activate(taken, skip);
            }
            Control::Else { skip } => {
                let block = self.plane.blocks.last().expect("an else is inside its if");
                self.activate(block.others, skip);
            }
            Control::Loop => self.plane.blocks.push(Block { entered, others: Lanes::NONE }),
            Control::While { skip } => {
                let staying = self.decide(inputs[0]);
                self.activate(staying, skip);
                if staying == self.plane.live {
                    self.plane.iterations += 1;
                } else {
                    for lane in staying {
                        self.plane.own_iterations[lane] += 1;
                    }
                }
            }
            Control::Repeat { head } => self.plane.next = head as usize,
            Control::End => {
                self.plane.active = self.plane.blocks.pop().expect("blocks nest").entered
            }
        }
    }

    /// The active lanes where a condition holds.
    #[inline]
    fn decide(&mut self, condition: Slot) -> Lanes {
        self.require_defined(condition, Use::Branch);
        self.plane.registers.true_lanes(condition) & self.plane.active
    }

    #[inline]
    fn activate(&mut self, lanes: Lanes, skip_if_none: u32) {
        self.plane.active = lanes;
        if lanes.is_empty() {
            self.plane.next = skip_if_none as usize;
        }
    }
}
