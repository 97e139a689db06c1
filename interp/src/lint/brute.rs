//! `lint` by brute force: every term of every cell, one by one. It checks the analysis by boxes.

use std::collections::BTreeMap;

use super::analysis::with_statics;
use super::diagnosis::{Detail, Diagnosis, Found, Kind, Lint};
use super::rules;
use crate::limits::{self, TooLarge};
use crate::machine::CellClasses;
use crate::machine::program::{self, CellPrograms, Instruction};
use crate::plan::Plan;
use crate::plan::layout::{Access, Rule};
use crate::point::{Cuboid, Point};

/// The most terms that are enumerated.
const TERMS: u64 = 1 << 22;

/// What [`lint`](crate::lint()) should find, on a small case.
pub fn brute_force(plan: &Plan) -> Lint {
    with_statics(plan, |found| enumerate(plan, found))
}

fn enumerate(plan: &Plan, found: &mut Found) -> Result<(), TooLarge> {
    let axes = [&plan.kept[..], &plan.contracted].concat();
    limits::within("the terms that are enumerated", plan.hull().volume(&axes), TERMS)?;
    let mut classes = CellClasses::points(plan, &Cuboid::new(Point::default(), &plan.hull()))?;
    classes.filter = crate::schedule::TileFilter::all(plan);
    let CellPrograms { calls, outcomes } = CellPrograms::new(plan, &classes, TERMS)?;
    let leaf = &plan.partitioning.leaf;
    limits::within(
        "the terms that are enumerated",
        leaf.volume(&axes).saturating_mul(calls.len() as u64),
        TERMS,
    )?;
    for call in &calls {
        Cuboid::new(call.origin, leaf)
            .each(&axes, |point| rules::check_read(plan, call, [&call.origin, point], true, found));
    }
    for (class, outcome) in outcomes.iter().enumerate() {
        let cell = classes.region(class).first;
        let mut terms = BTreeMap::<_, Vec<_>>::new();
        plan.terms_of(&cell).each(&plan.contracted, |point| drop(terms.insert(*point, Vec::new())));
        let (Some(steps), true) = (&outcome.value, plan.reaches_output(&cell)) else {
            if let Some(point) = terms.keys().find(|point| rules::must_be_written(plan, point)) {
                found.add(Diagnosis::new(Kind::NeverWritten, Detail::None).at(plan, point));
            }
            continue;
        };
        match plan.write(&cell, Rule::Schedule) {
            Access::Wild => found.add(rules::outside(
                plan,
                &plan.out,
                &cell,
                Default::default(),
                outcome.writer,
            )),
            Access::Inside(_) => {
                let priors = program::initial_reads(steps);
                if !rules::check_writes(plan, outcome, priors, &cell, found) {
                    continue;
                }
                for step in steps {
                    let Instruction::Chain(call, chain) = *step else { continue };
                    for term in chain.numbers() {
                        let point = program::point(plan, &calls[call], term, &cell);
                        terms
                            .entry(point)
                            .or_default()
                            .push((calls[call].entries, calls[call].who));
                    }
                }
                for (point, held) in &terms {
                    rules::check_terms(plan, point, held.iter().copied(), outcome.writer, found);
                }
            }
            Access::Masked | Access::Clamped(_) => {}
        }
    }
    Ok(())
}
