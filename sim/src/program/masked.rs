//! Finds masked reads: loads whose values are used only as one arm of a selection.
//!
//! CubeCL masks a read by loading some cell that is in bounds, and then selecting. The lanes that
//! select the other arm never see what they loaded, so they must not count as racing for that cell.

use super::{Action, Instruction, Operation, Program, Reading, Slot};

/// The most instructions between a value and its last selection.
const REACH: usize = 256;

/// The most masks that are followed, one after another.
const MOST_MASKS: usize = 8;

/// Selections that all uses of some values go through.
struct Mask {
    /// The index of the first.
    start: usize,
    condition: Slot,
    /// The value that the condition has where the values are kept.
    kept_if: bool,
    outputs: Vec<Slot>,
}

impl Program {
    /// Makes each masked load silent, and adds an instruction for its read once its masks are known.
    pub(super) fn mask_reads(&mut self) {
        let mut uses = vec![0; self.slots];
        for instruction in &self.code {
            for slot in self.operands(instruction).1 {
                uses[slot.index()] += 1;
            }
        }
        let mut added: Vec<(usize, Instruction)> = Vec::new();
        for index in 0..self.code.len() {
            let load = &self.code[index];
            let Action::Load { size, reading: Reading::Plain } = load.action else { continue };
            let (outputs, inputs) = self.operands(load);
            let first = self.mask_of(outputs, index, &uses);
            let next = |mask: &Mask| self.mask_of(&mask.outputs, mask.start, &uses);
            let masks: Vec<_> = std::iter::successors(first, next).take(MOST_MASKS).collect();
            let Some(last) = masks.last() else { continue };

            let kept_if =
                masks.iter().rev().fold(0, |bits, mask| (bits << 1) | u8::from(mask.kept_if));
            let read = Action::MaskedRead { size: size * outputs.len(), kept_if };
            let mut inputs = inputs.to_vec();
            inputs.extend(masks.iter().map(|mask| mask.condition));
            added.push((last.start, self.instruction(read, load.site, &[], &inputs)));
            self.code[index].action = Action::Load { size, reading: Reading::Masked };
        }

        added.sort_by_key(|&(before, _)| before);
        let mut added = added.into_iter().peekable();
        for (index, instruction) in std::mem::take(&mut self.code).into_iter().enumerate() {
            while let Some((_, read)) = added.next_if(|&(before, _)| before == index) {
                self.code.push(read);
            }
            self.code.push(instruction);
        }
    }

    /// The mask that every use of some values passes after an instruction, with no branch, barrier
    /// or store on the way.
    fn mask_of(&self, values: &[Slot], after: usize, uses: &[usize]) -> Option<Mask> {
        // The values and those that are computed from them, and their uses still to be met.
        let mut derived = values.to_vec();
        let mut unmet: usize = derived.iter().map(|slot| uses[slot.index()]).sum();
        let mut mask = None;
        for (index, instruction) in self.code.iter().enumerate().skip(after + 1).take(REACH) {
            let is_load = matches!(instruction.action, Action::Load { .. });
            if unmet == 0 || !(instruction.action.is_pure() || is_load) {
                break;
            }
            let (outputs, inputs) = self.operands(instruction);
            let met = inputs.iter().filter(|slot| derived.contains(slot)).count();
            if met == 0 {
                continue;
            }
            unmet = unmet.checked_sub(met)?;
            match instruction.action {
                Action::Compute(Operation::Select) if met == 1 && !derived.contains(&inputs[0]) => {
                    let condition = inputs[0];
                    let kept_if = derived.contains(&inputs[1]);
                    let mask = mask.get_or_insert(Mask {
                        start: index,
                        condition,
                        kept_if,
                        outputs: Vec::new(),
                    });
                    if (mask.condition, mask.kept_if) != (condition, kept_if) {
                        return None;
                    }
                    mask.outputs.push(outputs[0]);
                }
                Action::Compute(_) => {
                    derived.push(outputs[0]);
                    unmet += uses[outputs[0].index()];
                }
                _ => return None,
            }
        }
        if unmet == 0 { mask } else { None }
    }
}
