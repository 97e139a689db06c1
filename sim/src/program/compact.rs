//! The last steps of decoding: drop unused values, link the jumps, and let values share slots.
//!
//! No access to memory is dropped or moved, so the checks see all that the kernel's source does.

use super::{Action, Control, Program, Slot, Space};

impl Program {
    /// Makes freshly decoded code ready to run.
    pub fn compact(&mut self) {
        let needed = self.drop_unused();
        self.constants.retain(|(slot, _)| needed[slot.index()]);
        self.mask_reads();
        let loop_ends = self.link_jumps();
        self.share_slots(&loop_ends);
    }

    fn pinned_slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        for region in &self.regions {
            if let Space::Local { first, count, pinned: true, .. } = region.space {
                slots.extend((0..count).map(|index| first.plus(index)));
            }
        }
        slots
    }

    /// Drops each pure instruction whose output nothing needs, and says which slots are needed.
    fn drop_unused(&mut self) -> Vec<bool> {
        let mut needed = vec![false; self.slots];
        for slot in self.pinned_slots() {
            needed[slot.index()] = true;
        }
        let mut kept = vec![false; self.code.len()];
        // A loop carries values backwards, so one pass may not find them all.
        let mut found_more = true;
        while found_more {
            found_more = false;
            for (instruction, kept) in self.code.iter().zip(&mut kept).rev() {
                let (outputs, inputs) = self.operands(instruction);
                let is_used = outputs.iter().any(|slot| needed[slot.index()]);
                if *kept || (instruction.action.is_pure() && !is_used) {
                    continue;
                }
                *kept = true;
                found_more = true;
                for slot in inputs {
                    needed[slot.index()] = true;
                }
            }
        }
        let mut kept = kept.into_iter();
        self.code.retain(|_| kept.next() == Some(true));
        needed
    }

    /// Fills in the target of each jump, and gives the end of each loop, by its start.
    fn link_jumps(&mut self) -> Vec<usize> {
        let mut loop_ends = vec![0; self.code.len()];
        // The `If`, `Else`, `Loop` and `While` instructions whose blocks have not ended.
        let mut open = Vec::new();
        for index in 0..self.code.len() {
            let Action::Control(control) = self.code[index].action else { continue };
            match control {
                Control::If { .. } | Control::Loop | Control::While { .. } => open.push(index),
                Control::Else { .. } => {
                    self.close(open.pop(), index);
                    open.push(index);
                }
                Control::Repeat { .. } => {
                    self.close(open.pop(), index + 1);
                    let start = *open.last().expect("a repeat is inside a loop");
                    loop_ends[start] = index;
                    let head = start as u32 + 1;
                    self.code[index].action = Action::Control(Control::Repeat { head });
                }
                Control::End => self.close(open.pop(), index),
            }
        }
        loop_ends
    }

    fn close(&mut self, opener: Option<usize>, target: usize) {
        let opener = &mut self.code[opener.expect("blocks are nested")].action;
        if let Action::Control(
            Control::If { skip } | Control::Else { skip } | Control::While { skip },
        ) = opener
        {
            *skip = target as u32;
        }
    }

    /// The last instruction at which each slot must still hold its value.
    fn last_uses(&self, loop_ends: &[usize]) -> Vec<usize> {
        let mut first_uses = vec![None; self.slots];
        let mut last_uses = vec![0; self.slots];
        let mut open_loops: Vec<usize> = Vec::new();
        for (index, instruction) in self.code.iter().enumerate() {
            match instruction.action {
                Action::Control(Control::Loop) => open_loops.push(index),
                Action::Control(Control::Repeat { .. }) => drop(open_loops.pop()),
                _ => {}
            }
            let (outputs, inputs) = self.operands(instruction);
            for slot in outputs.iter().chain(inputs) {
                let first = *first_uses[slot.index()].get_or_insert(index);
                // A value from outside a loop is needed again in each iteration.
                let outermost = open_loops.iter().find(|&&start| start > first);
                let end = outermost.map_or(index, |&start| loop_ends[start]);
                last_uses[slot.index()] = end.max(last_uses[slot.index()]);
            }
        }
        last_uses
    }

    /// Renumbers the slots, so that a plane's registers are few enough to stay in the cache.
    fn share_slots(&mut self, loop_ends: &[usize]) {
        let last_uses = self.last_uses(loop_ends);
        let mut renamed = vec![None; self.slots];
        let mut permanent = self.pinned_slots();
        permanent.extend(self.constants.iter().map(|&(slot, _)| slot));
        for (index, slot) in (0..).zip(&permanent) {
            renamed[slot.index()] = Some(Slot(index));
        }
        self.slots = permanent.len();

        let mut free = Vec::new();
        let mut expiring = vec![Vec::new(); self.code.len()];
        for (index, instruction) in self.code.iter().enumerate() {
            let count = (instruction.outputs + instruction.inputs) as usize;
            for slot in &mut self.operands[instruction.first as usize..][..count] {
                *slot = *renamed[slot.index()].get_or_insert_with(|| {
                    let new = free.pop().unwrap_or(Slot(self.slots as u32));
                    self.slots = self.slots.max(new.index() + 1);
                    expiring[last_uses[slot.index()]].push(new);
                    new
                });
            }
            free.append(&mut expiring[index]);
        }

        let rename = |slot: &mut Slot| *slot = renamed[slot.index()].unwrap_or(*slot);
        for (slot, _) in &mut self.constants {
            rename(slot);
        }
        for region in &mut self.regions {
            if let Space::Local { first, count: 1.., pinned: true, .. } = &mut region.space {
                rename(first);
            }
        }
    }
}
