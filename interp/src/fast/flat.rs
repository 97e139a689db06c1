//! A cell's program, flattened: a list of contracted points, and what to do along it.

use crate::machine::TermRange;
use crate::machine::program::{self, Instruction};
use crate::model::Axis;
use crate::plan::{Entries, Plan};
use crate::point::Point;
use crate::schedule::Site;

/// Consecutive terms that differ only along the last contracted axis, by a fixed stride.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub first: Point,
    pub entries: Entries,
    pub stride: u64,
    pub count: u64,
}

pub(super) struct FlatProgram {
    /// The program, in which each chain takes the next `count` terms of the list.
    pub steps: Vec<Instruction>,
    /// The list of terms.
    pub segments: Vec<Segment>,
    /// Its length.
    pub terms: usize,
    /// The axis that segments run along.
    pub axis: Option<Axis>,
}

impl FlatProgram {
    pub fn new(plan: &Plan, instructions: &[Instruction], calls: &[Site]) -> Self {
        let leaf = &plan.partitioning.leaf;
        let moving = |axis: &&Axis| leaf[**axis] > 1;
        let axis = plan.contracted.iter().rfind(moving).or(plan.contracted.last()).copied();
        let mut program = Self { steps: Vec::new(), segments: Vec::new(), terms: 0, axis };
        // A tensor core's blocks start afresh at each call, so its chains join only at their ends.
        let block = plan.block_model().map_or(1, |model| model.block.into());
        for &step in instructions {
            let Instruction::Chain(call, terms) = step else {
                program.steps.push(step);
                continue;
            };
            match program.steps.last_mut() {
                Some(Instruction::Chain(_, last)) if last.count.is_multiple_of(block) => {
                    last.count += terms.count
                }
                _ => program.steps.push(Instruction::Chain(
                    0,
                    TermRange { first: program.terms as u64, stride: 1, count: terms.count },
                )),
            }
            program.terms += terms.count as usize;
            // Lane runs leave the order of the leaf's rows after every term.
            let row = axis.filter(|_| plan.lane_run_steps().is_none()).map_or(1, |axis| leaf[axis]);
            let mut done = 0;
            while done < terms.count {
                let number = terms.first + done * terms.stride;
                let count = (row - number % row).div_ceil(terms.stride).min(terms.count - done);
                let first = program::point(plan, &calls[call], number, &Point::default());
                program.append(Segment {
                    first,
                    entries: calls[call].entries,
                    stride: terms.stride,
                    count,
                });
                done += count;
            }
        }
        program
    }

    fn append(&mut self, next: Segment) {
        if let (Some(last), Some(axis)) = (self.segments.last_mut(), self.axis) {
            let mut continued = last.first;
            continued[axis] += last.count * last.stride;
            if continued == next.first && (last.stride, last.entries) == (next.stride, next.entries)
            {
                last.count += next.count;
                return;
            }
        }
        self.segments.push(next);
    }
}
