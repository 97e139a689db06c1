//! Applies a pure operation across a plane.
//!
//! The commonest operations get a loop each, compiled for the host's widest vectors, over every
//! lane. The others are evaluated one active lane at a time. Both call [`Operation::apply`].

use pulp::{Arch, Simd, WithSimd};

use super::registers::{CHUNK, Registers};
use crate::check::uninitialised::tainting_operand;
use crate::lanes::Lanes;
use crate::number::{Float, FloatOp, IntegerOp};
use crate::program::{Operation, Slot};

/// Computes `output` from three inputs, and gives the steps that it took.
#[inline]
pub fn compute(
    registers: &mut Registers,
    arch: Arch,
    operation: &Operation,
    output: Slot,
    inputs: [Slot; 3],
    active: Lanes,
) -> usize {
    let [a, b, c] = inputs;
    let suspect =
        (registers.undefined(a) | registers.undefined(b) | registers.undefined(c)) & active;
    if suspect.is_empty() {
        registers.define(output);
    } else {
        follow_undefined(registers, *operation, output, inputs, suspect);
    }
    if arch.dispatch(Vectorised { registers, operation, output, inputs }) {
        return 1 + suspect.len() / 2;
    }
    for lane in active {
        let operands = inputs.map(|input| registers.lanes(input)[lane]);
        registers.lanes_mut(output)[lane] = operation.evaluate(operands);
    }
    1 + active.len()
}

#[inline(never)]
fn follow_undefined(
    registers: &mut Registers,
    operation: Operation,
    output: Slot,
    inputs: [Slot; 3],
    suspect: Lanes,
) {
    let undefined = inputs.map(|input| registers.undefined(input));
    let origins = inputs.map(|input| registers.origin(input));
    registers.define(output);
    for lane in suspect {
        let values = inputs.map(|input| registers.lanes(input)[lane]);
        let operand =
            tainting_operand(operation, values, undefined.map(|lanes| lanes.contains(lane)));
        if let Some(operand) = operand {
            registers.undefine(output, Lanes::only(lane), origins[operand]);
        }
    }
}

struct Vectorised<'a> {
    registers: &'a mut Registers,
    operation: &'a Operation,
    output: Slot,
    inputs: [Slot; 3],
}

impl Vectorised<'_> {
    /// Its callers pass a constant, so each gets a loop for that one operation.
    #[inline(always)]
    fn each_lane(self, operation: Operation) {
        let Registers { chunks, values, .. } = self.registers;
        let at = |slot: Slot, chunk: usize| slot.index().wrapping_mul(*chunks).wrapping_add(chunk);
        let [a, b, c] = self.inputs;
        for chunk in 0..*chunks {
            let [a, b, c] = [values[at(a, chunk)], values[at(b, chunk)], values[at(c, chunk)]];
            let mut results = [0; CHUNK];
            let mut lane = 0;
            while lane < CHUNK {
                results[lane] = operation.apply([a[lane], b[lane], c[lane]]);
                lane += 1;
            }
            values[at(self.output, chunk)] = results;
        }
    }
}

impl WithSimd for Vectorised<'_> {
    /// Whether the operation has a loop of its own.
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        macro_rules! specialise {
            (integers: $($integer:ident),*; floats: $($float:ident),*) => {
                match *self.operation {
                    $(Operation::Integer(IntegerOp::$integer, ty) => {
                        self.each_lane(Operation::Integer(IntegerOp::$integer, ty));
                    })*
                    $(Operation::Float(FloatOp::$float, Float::F32) => {
                        self.each_lane(Operation::Float(FloatOp::$float, Float::F32));
                    })*
                    Operation::Select => self.each_lane(Operation::Select),
                    Operation::Index(size) => self.each_lane(Operation::Index(size)),
                    Operation::CheckSlice => self.each_lane(Operation::CheckSlice),
                    _ => return false,
                }
            };
        }
        specialise! {
            integers: Add, Sub, Mul, Min, Max, And, Or, Xor, Not, ShiftLeft, ShiftRight,
                Equal, NotEqual, Less, LessOrEqual;
            floats: Add, Sub, Mul, Fma
        }
        true
    }
}
