//! A recipe flattened for the fast path: a list of contracted points, and what to do along it.

use crate::model::Axis;
use crate::plan::Plan;
use crate::point::Point;
use crate::run::Terms;
use crate::run::recipe::{self, Step};
use crate::schedule::Site;

/// Consecutive terms that differ only along the last contracted axis, by a fixed stride.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub first: Point,
    pub stride: u64,
    pub count: u64,
}

pub(super) struct Program {
    /// The recipe, in which each chain takes the next `count` terms of the list.
    pub steps: Vec<Step>,
    /// The list of terms.
    pub segments: Vec<Segment>,
    /// Its length.
    pub terms: usize,
    /// The axis that segments run along.
    pub axis: Option<Axis>,
}

impl Program {
    pub fn new(plan: &Plan, recipe: &[Step], calls: &[Site]) -> Self {
        let leaf = &plan.partitioning.leaf;
        let moving = |axis: &&Axis| leaf[**axis] > 1;
        let axis = plan.contracted.iter().rfind(moving).or(plan.contracted.last()).copied();
        let mut program = Self { steps: Vec::new(), segments: Vec::new(), terms: 0, axis };
        // A tensor core's blocks start afresh at each call, so its chains join only at their ends.
        let block = plan.block_model().map_or(1, |model| model.block.into());
        for &step in recipe {
            let Step::Chain(call, terms) = step else {
                program.steps.push(step);
                continue;
            };
            match program.steps.last_mut() {
                Some(Step::Chain(_, last)) if last.count.is_multiple_of(block) => {
                    last.count += terms.count
                }
                _ => program.steps.push(Step::Chain(
                    0,
                    Terms { first: program.terms as u64, stride: 1, count: terms.count },
                )),
            }
            program.terms += terms.count as usize;
            let (row, mut done) = (axis.map_or(1, |axis| leaf[axis]), 0);
            while done < terms.count {
                let number = terms.first + done * terms.stride;
                let count = (row - number % row).div_ceil(terms.stride).min(terms.count - done);
                let first = recipe::point(plan, &calls[call], number, &Point::default());
                program.append(Segment { first, stride: terms.stride, count });
                done += count;
            }
        }
        program
    }

    fn append(&mut self, next: Segment) {
        if let (Some(last), Some(axis)) = (self.segments.last_mut(), self.axis) {
            let mut continued = last.first;
            continued[axis] += last.count * last.stride;
            if continued == next.first && last.stride == next.stride {
                return last.count += next.count;
            }
        }
        self.segments.push(next);
    }
}
