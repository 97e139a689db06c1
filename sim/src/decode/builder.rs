//! Writes a program's instructions. It folds constants, and hands a variable's value straight from
//! a store to the loads that follow it.

use std::collections::HashMap;

use crate::memory::Pointer;
use crate::number::{Integer, IntegerOp};
use crate::program::{Action, Control, Instruction, Operation, Program, Region, Site, Slot, Space};
use crate::stop::Stop;

/// What is known of a slot.
#[derive(Clone, Copy, Debug, Default)]
struct Knowledge {
    constant: Option<u64>,
    /// For a variable's slot: another that holds its value, and the loop where that is so.
    held_by: Option<(Slot, usize)>,
}

/// A block that is open, and what to restore when it ends.
#[derive(Clone, Copy, Debug)]
struct Open {
    remembered: usize,
    outer_loop: usize,
}

/// A program that is being written.
#[derive(Debug, Default)]
pub struct Builder {
    pub program: Program,
    /// The site of the instructions that are emitted next.
    pub site: Site,
    /// What is read once, at the start.
    prologue: Vec<Instruction>,
    knowledge: Vec<Knowledge>,
    constants: HashMap<u64, Slot>,
    /// The variables' slots whose `held_by` has been set, in order.
    remembered: Vec<Slot>,
    open: Vec<Open>,
    /// The number of the innermost loop, or 0; and the number of loops so far.
    current_loop: usize,
    loops: usize,
}

impl Builder {
    pub fn finish(mut self) -> Program {
        self.program.code.splice(..0, self.prologue);
        self.program.slots = self.knowledge.len();
        self.program.compact();
        self.program
    }

    pub fn slot(&mut self) -> Slot {
        self.knowledge.push(Knowledge::default());
        Slot(self.knowledge.len() as u32 - 1)
    }

    /// Consecutive new slots.
    pub fn slots(&mut self, count: usize) -> Vec<Slot> {
        (0..count).map(|_| self.slot()).collect()
    }

    pub fn constant(&mut self, bits: u64) -> Slot {
        if let Some(&slot) = self.constants.get(&bits) {
            return slot;
        }
        let slot = self.slot();
        self.knowledge[slot.index()].constant = Some(bits);
        self.constants.insert(bits, slot);
        self.program.constants.push((slot, bits));
        slot
    }

    pub fn constant_in(&self, slot: Slot) -> Option<u64> {
        self.knowledge[slot.index()].constant
    }

    /// Adds a region, and gives a pointer to it.
    pub fn region(&mut self, region: Region) -> Result<Slot, Stop> {
        let index = self.program.regions.len();
        if index == Pointer::MOST_REGIONS {
            return Err(Stop::unsupported(format_args!("more than {index} variables in a kernel")));
        }
        self.program.regions.push(region);
        Ok(self.constant(Pointer::to_region(index).0))
    }

    /// The region that a constant pointer points into.
    pub fn region_behind(&mut self, pointer: Slot) -> Option<&mut Region> {
        let region = Pointer(self.constant_in(pointer)?).region();
        self.program.regions.get_mut(region)
    }

    pub fn emit(&mut self, action: Action, outputs: &[Slot], inputs: &[Slot]) {
        for &input in inputs {
            // A variable whose address is an operand may be reached through it from now on.
            if let Some(Region { space: Space::Local { pinned, .. }, .. }) =
                self.region_behind(input)
            {
                *pinned = true;
            }
        }
        let instruction = self.program.instruction(action, self.site, outputs, inputs);
        self.program.code.push(instruction);
    }

    /// Emits an instruction, and gives its new outputs.
    pub fn produce(&mut self, action: Action, outputs: usize, inputs: &[Slot]) -> Vec<Slot> {
        let outputs = self.slots(outputs);
        self.emit(action, &outputs, inputs);
        outputs
    }

    /// Emits an instruction whose one output is the same throughout a unit's run.
    pub fn produce_at_start(&mut self, action: Action, inputs: &[Slot]) -> Slot {
        let output = self.slot();
        self.prologue.push(self.program.instruction(action, Site::UNKNOWN, &[output], inputs));
        output
    }

    /// Applies an operation to one, two or three operands.
    pub fn compute(&mut self, operation: Operation, operands: &[Slot]) -> Slot {
        let inputs: [Slot; 3] =
            std::array::from_fn(|index| *operands.get(index).unwrap_or(&operands[0]));
        let constants = inputs.map(|input| self.constant_in(input));
        let [a, b, c] = inputs;
        match (operation, constants) {
            (_, [Some(a), Some(b), Some(c)]) => {
                return self.constant(operation.evaluate([a, b, c]));
            }
            (Operation::Select, [Some(condition), ..]) => {
                return if condition != 0 { b } else { c };
            }
            (
                Operation::Index(_) | Operation::Integer(IntegerOp::Add | IntegerOp::Sub, _),
                [_, Some(0), _],
            )
            | (Operation::Integer(IntegerOp::Mul | IntegerOp::Div, _), [_, Some(1), _]) => {
                return a;
            }
            (Operation::Integer(IntegerOp::Add, _), [Some(0), ..]) => return b,
            (Operation::CheckSlice, [_, Some(index), Some(length)]) if index < length => return a,
            (
                Operation::Integer(op @ (IntegerOp::Div | IntegerOp::Rem), ty),
                [_, Some(divisor), _],
            ) if !ty.signed && divisor.is_power_of_two() => {
                return match op {
                    IntegerOp::Div => {
                        self.with_constant(IntegerOp::ShiftRight, ty, a, divisor.ilog2().into())
                    }
                    _ => self.with_constant(IntegerOp::And, ty, a, divisor - 1),
                };
            }
            _ => {}
        }
        let output = self.slot();
        self.emit(Action::Compute(operation), &[output], &inputs);
        output
    }

    pub fn with_constant(
        &mut self,
        op: IntegerOp,
        ty: Integer,
        operand: Slot,
        constant: u64,
    ) -> Slot {
        let constant = self.constant(constant);
        self.compute(Operation::Integer(op, ty), &[operand, constant])
    }

    /// The same bytes, as scalars of another size.
    pub fn regroup(&mut self, scalars: &[Slot], from: usize, to: usize) -> Vec<Slot> {
        let wide = Integer::U64;
        let mut regrouped = Vec::new();
        if from == to {
            regrouped.extend(scalars);
        } else if from > to {
            for &scalar in scalars {
                for byte in (0..from).step_by(to) {
                    let shifted =
                        self.with_constant(IntegerOp::ShiftRight, wide, scalar, 8 * byte as u64);
                    regrouped.push(self.with_constant(
                        IntegerOp::And,
                        wide,
                        shifted,
                        (1 << (8 * to)) - 1,
                    ));
                }
            }
        } else {
            for parts in scalars.chunks(to / from) {
                let mut whole = parts[0];
                for (index, &part) in parts.iter().enumerate().skip(1) {
                    let shifted = self.with_constant(
                        IntegerOp::ShiftLeft,
                        wide,
                        part,
                        (8 * from * index) as u64,
                    );
                    whole =
                        self.compute(Operation::Integer(IntegerOp::Or, wide), &[whole, shifted]);
                }
                regrouped.push(whole);
            }
        }
        regrouped
    }

    /// The value of a variable's slot now. One that is `pinned` may have changed behind a pointer.
    pub fn read_variable(&mut self, variable: Slot, pinned: bool) -> Slot {
        match self.knowledge[variable.index()].held_by {
            Some((value, in_loop)) if in_loop == self.current_loop && !pinned => value,
            _ => {
                let value = self.slot();
                self.emit(Action::Copy, &[value], &[variable]);
                self.remember(variable, value);
                value
            }
        }
    }

    /// Writes a variable's slot, by `Action::Copy` or `Action::Assign`.
    pub fn write_variable(&mut self, action: Action, variable: Slot, value: Slot) {
        self.emit(action, &[variable], &[value]);
        self.remember(variable, value);
    }

    fn remember(&mut self, variable: Slot, value: Slot) {
        self.knowledge[variable.index()].held_by = Some((value, self.current_loop));
        self.remembered.push(variable);
    }

    /// Emits control flow, and forgets what was learned of variables in a block that it ends.
    pub fn control(&mut self, control: Control, inputs: &[Slot]) {
        self.emit(Action::Control(control), &[], inputs);
        if let Control::Else { .. } | Control::End = control {
            let Open { remembered, outer_loop } = self.open.pop().expect("blocks nest");
            for variable in self.remembered.drain(remembered..) {
                self.knowledge[variable.index()].held_by = None;
            }
            self.current_loop = outer_loop;
        }
        if let Control::If { .. } | Control::Else { .. } | Control::Loop = control {
            self.open
                .push(Open { remembered: self.remembered.len(), outer_loop: self.current_loop });
        }
        if let Control::Loop = control {
            self.loops += 1;
            self.current_loop = self.loops;
        }
    }
}
